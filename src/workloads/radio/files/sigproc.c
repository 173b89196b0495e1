/* sigproc.c: .fil and .tim headers. Values carry no size, so the size of an unknown key's value has
 * to be told from where the next key starts. */
#include "base/error.h"
#include "workloads/radio/files/formats.h"

enum {
    MAX_HEADER_BYTES = 2 << 20, /* A list of channels takes 20 bytes a channel. */
    MAX_TEXT = 4096,
    MAX_KEY = 63,
    TEXT = -1, /* In the place of a size. */
};

typedef struct {
    const QnRecording *recording;
    const GByteArray *bytes; /* The file's start, which grows if the file is a pipe. */
    size_t at;
    char unknown[64]; /* The first of the unknown keys. */
    unsigned unknowns;
} Cursor;

typedef struct {
    int32_t nbits, nchans, nifs, nsamples, data_type, barycentric;
    double fch1, foff, fchannel;
    uint8_t is_signed;
} Header;

typedef struct {
    const char *key;
    int size;
    void *value; /* NULL if the value is not needed. */
} Field;

static gboolean look_ahead(const Cursor *cursor, size_t size, GError **error)
{
    return !cursor->recording->is_pipe ||
           qn_pipe_peek(cursor->recording->pipe, MIN(cursor->at + size, MAX_HEADER_BYTES), error);
}

static gboolean take(Cursor *cursor, void *out, size_t size, GError **error)
{
    if (!look_ahead(cursor, size, error))
        return FALSE;
    if (cursor->at + size > cursor->bytes->len)
        return cursor->bytes->len == MAX_HEADER_BYTES
                   ? qn_fail(error, QN_ERROR_INPUT,
                             "its header has no end within %d MiB, which is the limit",
                             MAX_HEADER_BYTES >> 20)
                   : qn_fail(error, QN_ERROR_INPUT, "its header has no end; it has been cut short");
    if (out)
        memcpy(out, cursor->bytes->data + cursor->at, size);
    cursor->at += size;
    return TRUE;
}

static gboolean take_text(Cursor *cursor, char text[64], GError **error)
{
    int32_t size = 0;
    char whole[MAX_TEXT + 1] = "";
    if (!take(cursor, &size, sizeof size, error))
        return FALSE;
    if (size < 0 || size > MAX_TEXT)
        return qn_fail(error, QN_ERROR_INPUT, "its header is damaged: it has a name of %d bytes",
                       size);
    const gboolean ok = take(cursor, whole, (size_t)size, error);
    qn_name_copy(text, whole);
    return ok;
}

/* The result has no key if the key is unknown. */
static Field field_named(const char *key, Header *header, QnRecording *recording)
{
    const Field fields[] = {{"telescope_id", 4, &recording->telescope_id},
                            {"machine_id", 4, &recording->machine_id},
                            {"data_type", 4, &header->data_type},
                            {"barycentric", 4, &header->barycentric},
                            {"pulsarcentric", 4, NULL},
                            {"nbits", 4, &header->nbits},
                            {"nsamples", 4, &header->nsamples},
                            {"nchans", 4, &header->nchans},
                            {"nifs", 4, &header->nifs},
                            {"nbeams", 4, NULL},
                            {"ibeam", 4, &recording->beam},
                            {"tstart", 8, &recording->mjd_fraction},
                            {"tsamp", 8, &recording->sample_s},
                            {"fch1", 8, &header->fch1},
                            {"foff", 8, &header->foff},
                            {"refdm", 8, &recording->dm},
                            {"src_raj", 8, &recording->ra},
                            {"src_dej", 8, &recording->dec},
                            {"az_start", 8, NULL},
                            {"za_start", 8, NULL},
                            {"period", 8, NULL},
                            {"fchannel", 8, &header->fchannel},
                            {"signed", 1, &header->is_signed},
                            {"source_name", TEXT, recording->source},
                            {"rawdatafile", TEXT, NULL},
                            {"FREQUENCY_START", 0, NULL},
                            {"FREQUENCY_END", 0, NULL},
                            {"HEADER_START", 0, NULL},
                            {"HEADER_END", 0, NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (g_str_equal(key, fields[i].key))
            return fields[i];
    }
    return (Field){0};
}

/* Whether a key may start `skipped` bytes ahead. If so, it is copied. */
static gboolean has_key_after(Cursor cursor, size_t skipped, char key[64])
{
    static const char letters[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.";
    int32_t size = 0;
    memset(key, 0, 64);
    return take(&cursor, NULL, skipped, NULL) && take(&cursor, &size, sizeof size, NULL) &&
           size >= 1 && size <= MAX_KEY && take(&cursor, key, (size_t)size, NULL) &&
           g_ascii_isalpha(*key) && strspn(key, letters) == (size_t)size;
}

/* A text looks like a key too. It makes no difference which it is, unless that key is known. */
static gboolean skip_unknown(Cursor *cursor, const char *key, Header *header,
                             QnRecording *recording, GError **error)
{
    char next[64];
    if (cursor->unknowns++ == 0)
        qn_name_copy(cursor->unknown, key);
    const gboolean may_be_bare = has_key_after(*cursor, 0, next);
    if (may_be_bare && field_named(next, header, recording).key)
        return TRUE;
    Cursor text = *cursor;
    const size_t sizes[] = {1, 2, 4, 8, take_text(&text, next, NULL) ? text.at - cursor->at : 1};
    size_t found = 0;
    gboolean is_clear = TRUE;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        if (!has_key_after(*cursor, sizes[i], next))
            continue;
        is_clear = is_clear && (found == 0 || found == sizes[i]);
        found = sizes[i];
    }
    if (is_clear && (found > 0 || may_be_bare))
        return take(cursor, NULL, found, error);
    return look_ahead(cursor, MAX_TEXT, error) &&
           qn_fail(error, QN_ERROR_INPUT,
                   "its header has the unknown key '%s', and the size of its value at byte %zu "
                   "cannot be told; unless the file is damaged, cut the key and the value out "
                   "with a hex editor",
                   key, cursor->at);
}

static gboolean take_value(Cursor *cursor, const char *key, Header *header, QnRecording *recording,
                           GError **error)
{
    const Field field = field_named(key, header, recording);
    if (!field.key)
        return skip_unknown(cursor, key, header, recording, error);
    return field.size == TEXT ? take_text(cursor, field.value ? field.value : (char[64]){0}, error)
                              : take(cursor, field.value, (size_t)field.size, error);
}

static gboolean set_band(QnRecording *recording, const Header *header, const GArray *listed,
                         GError **error)
{
    const gboolean is_series = header->data_type == 2 || header->nchans == 1;
    recording->kind = is_series ? QN_SERIES : QN_FILTERBANK;
    if (header->data_type < 0 || header->data_type > 2)
        return qn_fail(error, QN_ERROR_INPUT,
                       "its data_type is %d, which is neither a filterbank nor a time series",
                       header->data_type);
    if (!qn_recording_set_channels(recording, is_series ? 1 : header->nchans, error))
        return FALSE;
    if (!is_series && listed->len && listed->len != recording->channels)
        return qn_fail(error, QN_ERROR_INPUT, "its header lists %u frequencies for %u channels",
                       listed->len, recording->channels);
    for (uint32_t c = 0; c < recording->channels; c++)
        recording->mhz[c] =
            listed->len ? g_array_index(listed, double, c) : header->fch1 + c * header->foff;
    recording->dm = is_series ? recording->dm : 0;
    return TRUE;
}

gboolean qn_sigproc_read(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    g_autoptr(GByteArray) start = g_byte_array_new();
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(double));
    Cursor cursor = {.recording = recording,
                     .bytes = recording->is_pipe ? qn_pipe_peek(recording->pipe, 0, NULL) : start};
    Header header = {.nifs = 1};
    g_byte_array_set_size(start, (guint)MIN(MAX_HEADER_BYTES, recording->file_bytes));
    if (!recording->is_pipe && !qn_recording_bytes(recording, 0, start->len, start->data, error))
        return FALSE;
    for (char key[64] = ""; !g_str_equal(key, "HEADER_END");) {
        if (!take_text(&cursor, key, error) || !take_value(&cursor, key, &header, recording, error))
            return FALSE;
        if (g_str_equal(key, "fchannel"))
            g_array_append_val(listed, header.fchannel);
    }
    recording->data_start = cursor.at;
    recording->samples = (uint64_t)MAX(header.nsamples, 0);
    recording->bits = (uint32_t)header.nbits;
    recording->is_signed = header.is_signed && header.nbits >= 8;
    recording->barycentric = header.barycentric != 0;
    recording->polarisations = header.nifs ? (uint32_t)header.nifs : 1;
    recording->summed = MIN(recording->polarisations, 2);
    if (cursor.unknowns > 0)
        qn_log(rt, QN_LOG_WARNING, "%s: passing over the unknown key '%s'%s in its header",
               recording->path, cursor.unknown, cursor.unknowns > 1 ? " and others" : "");
    return set_band(recording, &header, listed, error);
}

static void put_text(GByteArray *out, const char *text)
{
    const guint size = (guint)strlen(text);
    g_byte_array_append(out, (const guint8 *)&size, sizeof size);
    g_byte_array_append(out, (const guint8 *)text, size);
}

GBytes *qn_sigproc_header(const QnRecording *from, double dm)
{
    const Field fields[] = {{"telescope_id", 4, &(int32_t){from->telescope_id}},
                            {"machine_id", 4, &(int32_t){from->machine_id}},
                            {"data_type", 4, &(int32_t){2}},
                            {"barycentric", 4, &(int32_t){from->barycentric}},
                            {"nbits", 4, &(int32_t){32}},
                            {"nchans", 4, &(int32_t){1}},
                            {"nifs", 4, &(int32_t){1}},
                            {"src_raj", 8, &(double){from->ra}},
                            {"src_dej", 8, &(double){from->dec}},
                            {"tstart", 8, &(double){from->mjd_day + from->mjd_fraction}},
                            {"tsamp", 8, &(double){from->sample_s}},
                            {"fch1", 8, &(double){qn_recording_top_mhz(from)}},
                            {"refdm", 8, &dm}};
    GByteArray *out = g_byte_array_new();
    put_text(out, "HEADER_START");
    put_text(out, "source_name");
    put_text(out, *from->source ? from->source : "unknown");
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        put_text(out, fields[i].key);
        g_byte_array_append(out, fields[i].value, (guint)fields[i].size);
    }
    put_text(out, "HEADER_END");
    return g_byte_array_free_to_bytes(out);
}
