#pragma once

#include <stddef.h>
#include <stdint.h>

/* Takes the input for each kind of radio file, and for a list of channels. */
void fuzz_radio(const uint8_t *data, size_t size);
