/* png.h: pictures with a palette, in the PNG format. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* `pixels` are indices into `palette`, with the top row first. The palette has the red, green and
 * blue of each of at most 256 colours. */
GBytes *qn_png_encode(const uint8_t *pixels, uint32_t width, uint32_t height,
                      const uint8_t *palette, size_t colours);
