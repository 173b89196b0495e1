#include "io/png.h"

#include <zlib.h>

enum {
    WITH_PALETTE = 3, /* The header's colour type. */
    AS_IT_IS = 0,     /* This filter and the next start a row. */
    LESS_ROW_ABOVE = 2,
};

static void put_word(uint8_t *out, uint32_t value)
{
    memcpy(out, &(uint32_t){GUINT32_TO_BE(value)}, sizeof value);
}

static void add_chunk(GByteArray *file, const char *type, const uint8_t *data, size_t size)
{
    uint8_t word[4];
    put_word(word, (uint32_t)size);
    const guint start = g_byte_array_append(file, word, sizeof word)->len;
    g_byte_array_append(file, (const uint8_t *)type, 4);
    g_byte_array_append(file, data, (guint)size);
    put_word(word, (uint32_t)crc32(0, file->data + start, file->len - start));
    g_byte_array_append(file, word, sizeof word);
}

GBytes *qn_png_encode(const uint8_t *pixels, uint32_t width, uint32_t height,
                      const uint8_t *palette, size_t colours)
{
    const size_t pitch = (size_t)width + 1;
    g_autofree uint8_t *rows = g_malloc0(pitch * height);
    for (size_t y = 0; y < height; y++) {
        const uint8_t *row = pixels + y * width;
        const gboolean repeats = y > 0 && memcmp(row, row - width, width) == 0;
        rows[y * pitch] = repeats ? LESS_ROW_ABOVE : AS_IT_IS;
        if (!repeats)
            memcpy(rows + y * pitch + 1, row, width);
    }
    uLongf size = compressBound(pitch * height);
    g_autofree uint8_t *packed = g_malloc(size);
    if (compress(packed, &size, rows, pitch * height) != Z_OK)
        g_error("zlib has no memory"); /* GLib's own allocations end in the same way. */

    uint8_t header[13] = {[8] = 8, [9] = WITH_PALETTE};
    put_word(header, width);
    put_word(header + 4, height);
    GByteArray *file =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)"\x89PNG\r\n\x1A\n", 8);
    add_chunk(file, "IHDR", header, sizeof header);
    add_chunk(file, "PLTE", palette, 3 * colours);
    add_chunk(file, "IDAT", packed, size);
    add_chunk(file, "IEND", header, 0);
    return g_byte_array_free_to_bytes(file);
}
