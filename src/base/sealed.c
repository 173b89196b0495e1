#include "base/sealed.h"

#include <zlib.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

enum {
    TRAILER_BYTES = sizeof(uint32_t),
    TITLE_BYTES = 64,
    LARGE_BYTES = 16 << 20,
};

/* The largest file, about 5 GB, is the checkpoint of a power-13 proof for an exponent of 10^9. */
static const size_t MAX_BYTES = (size_t)16 << 30;

void qn_sealed_clear(QnSealed *sealed)
{
    g_clear_pointer(&sealed->header, json_decref);
    g_clear_pointer(&sealed->body, g_bytes_unref);
}

uint32_t qn_crc32(const void *data, size_t size)
{
    return (uint32_t)crc32_z(0, data, size);
}

GBytes *qn_seal(const QnSealFormat *format, const json_t *header, GBytes *const *parts,
                size_t n_parts)
{
    g_autofree char *line = qn_json_line(header);
    GString *file = g_string_new(NULL);
    g_string_printf(file, "quern %s %u\n%s\n", format->kind, format->version, line);
    for (size_t i = 0; i < n_parts; i++) {
        gsize size = 0;
        const char *data = parts[i] ? g_bytes_get_data(parts[i], &size) : NULL;
        g_string_append_len(file, data, (gssize)size);
    }
    const uint32_t crc = GUINT32_TO_LE(qn_crc32(file->str, file->len));
    g_string_append_len(file, (const char *)&crc, TRAILER_BYTES);
    return g_string_free_to_bytes(file);
}

static gboolean check_title(const QnSealFormat *format, const char *title, GError **error)
{
    g_autofree char *prefix = g_strdup_printf("quern %s ", format->kind);
    guint64 version = 0;
    if (!g_str_has_prefix(title, prefix) ||
        !g_ascii_string_to_unsigned(title + strlen(prefix), 10, 1, G_MAXUINT, &version, NULL))
        return qn_fail(error, QN_ERROR_DAMAGED, "it is not a quern %s", format->kind);
    if (version > format->version)
        return qn_fail(
            error, QN_ERROR_UNSUPPORTED,
            "a later quern wrote it (format %u; this one reads up to %u), so use that one",
            (unsigned)version, format->version);
    return TRUE;
}

gboolean qn_unseal(const QnSealFormat *format, GBytes *file, QnSealed *sealed, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    if (size <= TRAILER_BYTES)
        return qn_fail(error, QN_ERROR_DAMAGED, "it is empty or cut short");
    size -= TRAILER_BYTES;
    const uint32_t crc = GUINT32_TO_LE(qn_crc32(data, size));
    if (memcmp(&crc, data + size, TRAILER_BYTES) != 0)
        return qn_fail(error, QN_ERROR_DAMAGED, "its checksum is wrong");

    const char *end = data + size;
    const char *title_end = memchr(data, '\n', size);
    const char *header_end =
        title_end ? memchr(title_end + 1, '\n', (size_t)(end - title_end - 1)) : NULL;
    if (!header_end)
        return qn_fail(error, QN_ERROR_DAMAGED, "it has no header");
    g_autofree char *title = g_strndup(data, (size_t)(title_end - data));
    if (!check_title(format, title, error))
        return FALSE;
    g_autoptr(json_t) header = json_loadb(title_end, (size_t)(header_end - title_end), 0, NULL);
    if (!json_is_object(header))
        return qn_fail(error, QN_ERROR_DAMAGED, "its header is not a JSON object");
    const size_t start = (size_t)(header_end + 1 - data);
    sealed->header = g_steal_pointer(&header);
    sealed->body = g_bytes_new_from_bytes(file, start, size - start);
    return TRUE;
}

/* Refuses a large file by its title or its size, before it takes any memory. */
static gboolean check_if_large(const QnSealFormat *format, const char *path, GError **error)
{
    size_t size = 0;
    g_autoptr(GBytes) start = qn_file_read_start(path, TITLE_BYTES, &size, error);
    if (!start || size <= LARGE_BYTES)
        return start != NULL;
    g_autofree char *title = g_strndup(g_bytes_get_data(start, NULL), g_bytes_get_size(start));
    title[strcspn(title, "\n")] = '\0';
    /* Any version passes here, as only the checksum tells a later version from damage. */
    if (!check_title(&(QnSealFormat){format->kind, G_MAXUINT}, title, error))
        return FALSE;
    return size <= MAX_BYTES ||
           qn_fail(error, QN_ERROR_DAMAGED, "it has %s, and the limit for such a file is %s",
                   qn_format_size(size).text, qn_format_size(MAX_BYTES).text);
}

GBytes *qn_sealed_read(const QnSealFormat *format, const char *path, GError **error)
{
    return check_if_large(format, path, error) ? qn_file_read(path, MAX_BYTES, error) : NULL;
}

gboolean qn_unseal_file(const QnSealFormat *format, const char *path, QnSealed *sealed,
                        GError **error)
{
    g_autoptr(GBytes) file = qn_sealed_read(format, path, error);
    return file && qn_unseal(format, file, sealed, error);
}
