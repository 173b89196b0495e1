#pragma once

#include <stddef.h>
#include <stdint.h>

/* Takes the input for a par file, for a list of segments and for SFTs. */
void fuzz_scans(const uint8_t *data, size_t size);
