/* sigproc.c: .fil and .tim headers. Values carry no size, so each key must be known. */
#include "base/error.h"
#include "workloads/radio/files/formats.h"

enum {
    MAX_HEADER_BYTES = 2 << 20, /* A list of channels takes 20 bytes a channel. */
    MAX_TEXT = 4096,
};

typedef struct {
    const char *at, *end;
    gboolean is_limited; /* The file goes on after `end`. */
} Cursor;

typedef struct {
    int32_t nbits, nchans, nifs, nsamples, data_type, barycentric;
    double fch1, foff, fchannel;
    uint8_t is_signed;
} Header;

typedef struct {
    const char *key;
    size_t size;
    void *value; /* NULL if the value is not needed. */
} Field;

static gboolean take(Cursor *cursor, void *out, size_t size, GError **error)
{
    if ((size_t)(cursor->end - cursor->at) < size)
        return cursor->is_limited
                   ? qn_fail(error, QN_ERROR_INPUT,
                             "its header has no end within %d MiB, which is the limit",
                             MAX_HEADER_BYTES >> 20)
                   : qn_fail(error, QN_ERROR_INPUT, "its header has no end; it has been cut short");
    if (out)
        memcpy(out, cursor->at, size);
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

static gboolean take_value(Cursor *cursor, const char *key, Header *header, QnRecording *recording,
                           GError **error)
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
                            {"ibeam", 4, NULL},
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
                            {"FREQUENCY_START", 0, NULL},
                            {"FREQUENCY_END", 0, NULL},
                            {"HEADER_START", 0, NULL},
                            {"HEADER_END", 0, NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (g_str_equal(key, fields[i].key))
            return take(cursor, fields[i].value, fields[i].size, error);
    }
    if (g_str_equal(key, "source_name"))
        return take_text(cursor, recording->source, error);
    if (g_str_equal(key, "rawdatafile"))
        return take_text(cursor, (char[64]){0}, error);
    return qn_fail(error, QN_ERROR_INPUT,
                   "its header has the unknown key '%s', and the format gives no way to skip one; "
                   "write the file without it",
                   key);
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
    const size_t size = MIN(MAX_HEADER_BYTES, recording->file_bytes);
    g_autofree char *start = g_malloc(size);
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(double));
    Cursor cursor = {start, start + size, size < recording->file_bytes};
    Header header = {.nifs = 1};
    if (!qn_recording_bytes(recording, 0, size, start, error))
        return FALSE;
    for (char key[64] = ""; !g_str_equal(key, "HEADER_END");) {
        if (!take_text(&cursor, key, error) || !take_value(&cursor, key, &header, recording, error))
            return FALSE;
        if (g_str_equal(key, "fchannel"))
            g_array_append_val(listed, header.fchannel);
    }
    recording->data_start = (uint64_t)(cursor.at - start);
    recording->samples = (uint64_t)MAX(header.nsamples, 0);
    recording->bits = (uint32_t)header.nbits;
    recording->is_signed = header.is_signed && header.nbits >= 8;
    recording->barycentric = header.barycentric != 0;
    recording->polarisations = header.nifs ? (uint32_t)header.nifs : 1;
    recording->summed = MIN(recording->polarisations, 2);
    if (header.nifs == 3 || header.nifs == 4)
        qn_log(rt, QN_LOG_WARNING, "%s has %d IFs; taking the sum of the first two as its power",
               recording->path, header.nifs);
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
                            {"fch1", 8, &(double){from->high_mhz}},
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
