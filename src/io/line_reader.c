#include "io/line_reader.h"

#include <errno.h>
#include <zlib.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "io/text.h"

enum {
    RUN_BYTES = 8 << 20,
    FIRST_RUN_BYTES = 2 << 20, /* Less, as the first shows most files that must be refused. */
    RAW_BYTES = 64 << 10,
    /* Catalogues shrink 3 to 20 times, and gzip at most 1032 times. */
    MOST_RATIO = 200,
    GROWTH = 2, /* The most that conversion to UTF-8 multiplies a size by. */
};

struct QnStream {
    char *path;
    gzFile file;
    gboolean at_end;
    GIConv converter; /* NULL for UTF-8. */
    char raw[RAW_BYTES];
    size_t raw_size;
    char *text; /* Room for RUN_BYTES, and a last newline. */
    size_t size;
    size_t given; /* The start of `text` that the last run was. */
};

void qn_stream_free(QnStream *stream)
{
    if (!stream)
        return;
    if (stream->file)
        gzclose(stream->file);
    if (stream->converter)
        g_iconv_close(stream->converter);
    g_free(stream->text);
    g_free(stream->path);
    g_free(stream);
}

static gboolean read_bytes(QnStream *stream, char *to, size_t room, size_t *size, GError **error)
{
    const int count = gzread(stream->file, to, (unsigned)room);
    const int cause = errno;
    int status = Z_OK;
    gzerror(stream->file, &status);
    if (status == Z_ERRNO)
        return qn_fail(error, QN_ERROR_INPUT, "cannot read %s: %s", stream->path,
                       g_strerror(cause));
    if (status != Z_OK || count < 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s: the gzip data is %s; copy or fetch it again",
                       stream->path, status == Z_BUF_ERROR ? "cut short" : "damaged");
    const z_off_t packed = gzoffset(stream->file); /* -1 for a pipe. */
    if (packed > 0 && gztell(stream->file) >= RUN_BYTES &&
        gztell(stream->file) / packed > MOST_RATIO)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s unpacks to over %d times its size; if that is right, gunzip it first",
                       stream->path, MOST_RATIO);
    *size += (size_t)count;
    stream->at_end = (size_t)count < room;
    return TRUE;
}

static gboolean read_raw(QnStream *stream, GError **error)
{
    return read_bytes(stream, stream->raw + stream->raw_size, RAW_BYTES - stream->raw_size,
                      &stream->raw_size, error);
}

/* Moves what it can from `raw` to `text`. A character cut in two stays behind. */
static gboolean decode_raw(QnStream *stream, size_t skip, GError **error)
{
    char *from = stream->raw + skip;
    char *to = stream->text + stream->size;
    gsize left = stream->raw_size - skip;
    gsize room = RUN_BYTES - stream->size;
    if (!stream->converter) {
        to = mempcpy(to, from, left);
        left = 0;
    } else if (g_iconv(stream->converter, &from, &left, &to, &room) == (gsize)-1 &&
               (errno != EINVAL || stream->at_end)) {
        return qn_fail(error, QN_ERROR_INPUT, "%s: this is not valid UTF-16; save it as UTF-8",
                       stream->path);
    }
    memmove(stream->raw, from, left);
    stream->raw_size = left;
    stream->size = (size_t)(to - stream->text);
    return TRUE;
}

QnStream *qn_stream_open(const char *path, GError **error)
{
    g_autoptr(QnStream) stream = g_new0(QnStream, 1);
    stream->path = g_strdup(path);
    stream->text = g_malloc(RUN_BYTES + 1);
    stream->file = gzopen(path, "rbe");
    if (!stream->file)
        return qn_file_read_failed(path, error);
    gzbuffer(stream->file, RAW_BYTES);
    if (!read_raw(stream, error))
        return NULL;
    size_t mark_bytes = 0;
    const char *charset = qn_text_charset(stream->raw, stream->raw_size, &mark_bytes);
    stream->converter = charset ? g_iconv_open("UTF-8", charset) : NULL;
    if ((intptr_t)stream->converter == -1) {
        stream->converter = NULL;
        qn_error_set(error, QN_ERROR_INPUT, "%s: this host cannot read %s; save it as UTF-8", path,
                     charset);
        return NULL;
    }
    return decode_raw(stream, mark_bytes, error) ? g_steal_pointer(&stream) : NULL;
}

gboolean qn_stream_starts_with(const QnStream *stream, const char *magic)
{
    return stream->size >= strlen(magic) && memcmp(stream->text, magic, strlen(magic)) == 0;
}

gboolean qn_stream_is_gzipped(const QnStream *stream)
{
    return !gzdirect(stream->file);
}

GBytes *qn_stream_whole(QnStream *stream, size_t max_bytes, GError **error)
{
    size_t size = stream->size;
    g_autofree char *whole = g_memdup2(stream->text, size);
    while (!stream->at_end) {
        char *larger = size < max_bytes ? g_try_realloc(whole, size + RUN_BYTES) : NULL;
        if (!larger) {
            qn_error_set(error, QN_ERROR_NO_FIT,
                         "%s unpacks to over %s, which the host has no memory for; gunzip it first",
                         stream->path, qn_format_size(size).text);
            return NULL;
        }
        whole = larger;
        if (!read_bytes(stream, whole + size, RUN_BYTES, &size, error))
            return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&whole), size);
}

static gboolean fill(QnStream *stream, size_t room, GError **error)
{
    if (!stream->converter)
        return stream->at_end || read_bytes(stream, stream->text + stream->size,
                                            room - stream->size, &stream->size, error);
    while (!stream->at_end && room - stream->size >= GROWTH * RAW_BYTES) {
        if (!read_raw(stream, error) || !decode_raw(stream, 0, error))
            return FALSE;
    }
    return TRUE;
}

/* The last byte is left as it is: a newline may be about to follow it. */
static void replace_returns(char *text, size_t size)
{
    const char *last = text + size - 1;
    for (char *at = text; at < last && (at = memchr(at, '\r', (size_t)(last - at))); at++)
        *at = at[1] == '\n' ? ' ' : '\n';
}

gboolean qn_stream_next(QnStream *stream, const char **lines, size_t *size, GError **error)
{
    const size_t room = stream->given ? RUN_BYTES : FIRST_RUN_BYTES;
    stream->size -= stream->given;
    memmove(stream->text, stream->text + stream->given, stream->size);
    stream->given = 0;
    if (!fill(stream, room, error))
        return FALSE;
    *lines = stream->text;
    *size = 0;
    if (stream->size == 0)
        return TRUE;
    if (stream->at_end && stream->text[stream->size - 1] != '\n')
        stream->text[stream->size++] = '\n';
    replace_returns(stream->text, stream->size);
    const char *last = memrchr(stream->text, '\n', stream->size);
    if (!last)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: a line is millions of characters long, so this is not a table",
                       stream->path);
    *size = stream->given = (size_t)(last + 1 - stream->text);
    return TRUE;
}
