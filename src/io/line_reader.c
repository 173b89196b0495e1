#include "io/line_reader.h"

#include <errno.h>
#include <zlib.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "io/text.h"

enum {
    RUN_BYTES = 8 << 20,
    FIRST_RUN_BYTES = 2 << 20, /* The first run is enough to refuse most bad files. */
    RAW_BYTES = 64 << 10,
    GROWTH = 2, /* The most that conversion to UTF-8 multiplies a size by. */
};

struct QnLineReader {
    char *path;
    gzFile file;
    gboolean at_end;
    const char *charset; /* NULL for UTF-8. */
    char raw[RAW_BYTES];
    size_t raw_size;
    char *text; /* Room for RUN_BYTES, and a last newline. */
    size_t size;
    size_t given; /* The size of the last run, which is at the start of `text`. */
};

void qn_line_reader_free(QnLineReader *reader)
{
    if (!reader)
        return;
    if (reader->file)
        gzclose(reader->file);
    g_free(reader->text);
    g_free(reader->path);
    g_free(reader);
}

static gboolean read_bytes(QnLineReader *reader, char *to, size_t room, size_t *size,
                           GError **error)
{
    const int count = gzread(reader->file, to, (unsigned)room);
    const int cause = errno;
    int status = Z_OK;
    gzerror(reader->file, &status);
    if (status == Z_ERRNO)
        return qn_fail(error, QN_ERROR_INPUT, "cannot read %s: %s", reader->path,
                       g_strerror(cause));
    if (status != Z_OK || count < 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s: the gzip data is %s; copy or fetch it again",
                       reader->path, status == Z_BUF_ERROR ? "cut short" : "damaged");
    *size += (size_t)count;
    reader->at_end = (size_t)count < room;
    return TRUE;
}

/* Moves UTF-16 from `raw` to `text`. A character that is cut in two stays behind. */
static gboolean decode_raw(QnLineReader *reader, GError **error)
{
    size_t used = 0;
    size_t length = 0;
    g_autofree char *utf8 =
        qn_text_convert(reader->charset, reader->raw, reader->raw_size, &used, &length);
    if (!utf8 || (reader->at_end && used < reader->raw_size))
        return qn_fail(error, QN_ERROR_INPUT, "%s: this is not valid UTF-16; save it as UTF-8",
                       reader->path);
    memcpy(reader->text + reader->size, utf8, length);
    reader->size += length;
    reader->raw_size -= used;
    memmove(reader->raw, reader->raw + used, reader->raw_size);
    return TRUE;
}

QnLineReader *qn_line_reader_open(const char *path, GError **error)
{
    g_autoptr(QnLineReader) reader = g_new0(QnLineReader, 1);
    reader->path = g_strdup(path);
    reader->text = g_malloc(RUN_BYTES + 1);
    reader->file = gzopen(path, "rbe");
    if (!reader->file)
        return qn_file_read_failed(path, error);
    gzbuffer(reader->file, RAW_BYTES);
    size_t size = 0;
    size_t mark = 0;
    if (!read_bytes(reader, reader->raw, RAW_BYTES, &size, error))
        return NULL;
    reader->charset = qn_text_charset(reader->raw, size, &mark);
    memmove(reader->charset ? reader->raw : reader->text, reader->raw + mark, size - mark);
    *(reader->charset ? &reader->raw_size : &reader->size) = size - mark;
    return !reader->charset || decode_raw(reader, error) ? g_steal_pointer(&reader) : NULL;
}

gboolean qn_line_reader_starts_with(const QnLineReader *reader, const char *magic)
{
    return reader->size >= strlen(magic) && memcmp(reader->text, magic, strlen(magic)) == 0;
}

gboolean qn_line_reader_is_gzipped(const QnLineReader *reader)
{
    return !gzdirect(reader->file);
}

GBytes *qn_line_reader_whole(QnLineReader *reader, size_t max_bytes, GError **error)
{
    size_t size = reader->size;
    g_autofree char *whole = g_memdup2(reader->text, size);
    while (!reader->at_end) {
        char *larger = size < max_bytes ? g_try_realloc(whole, size + RUN_BYTES) : NULL;
        if (!larger) {
            qn_error_set(error, QN_ERROR_NO_FIT,
                         "%s unpacks to over %s, which the host has no memory for; gunzip it first",
                         reader->path, qn_format_size(size).text);
            return NULL;
        }
        whole = larger;
        if (!read_bytes(reader, whole + size, RUN_BYTES, &size, error))
            return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&whole), size);
}

static gboolean fill(QnLineReader *reader, size_t room, GError **error)
{
    if (!reader->charset)
        return reader->at_end || read_bytes(reader, reader->text + reader->size,
                                            room - reader->size, &reader->size, error);
    while (!reader->at_end && room - reader->size >= GROWTH * RAW_BYTES) {
        if (!read_bytes(reader, reader->raw + reader->raw_size, RAW_BYTES - reader->raw_size,
                        &reader->raw_size, error) ||
            !decode_raw(reader, error))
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

gboolean qn_line_reader_next(QnLineReader *reader, const char **lines, size_t *size, GError **error)
{
    const size_t room = reader->given ? RUN_BYTES : FIRST_RUN_BYTES;
    reader->size -= reader->given;
    memmove(reader->text, reader->text + reader->given, reader->size);
    reader->given = 0;
    if (!fill(reader, room, error))
        return FALSE;
    *lines = reader->text;
    *size = 0;
    if (reader->size == 0)
        return TRUE;
    if (reader->at_end && reader->text[reader->size - 1] != '\n')
        reader->text[reader->size++] = '\n';
    replace_returns(reader->text, reader->size);
    reader->given = reader->size;
    while (reader->given > 0 && reader->text[reader->given - 1] != '\n')
        reader->given--;
    if (reader->given == 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: a line is millions of characters long, so this is not a table",
                       reader->path);
    *size = reader->given;
    return TRUE;
}
