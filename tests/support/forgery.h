/* forgery.h: a checkpoint in pieces that a test may change, and then seal with a right checksum. */
#pragma once

#include "support/support.h"

typedef struct {
    char *path;
    unsigned version;
    json_t *header;
    GString *input, *witness, *state;
} Forgery;

/* Of the one newest checkpoint in the work folder. */
Forgery forgery_read(const char *dir);
void forgery_write(const Forgery *forgery);
void forgery_clear(Forgery *forgery);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Forgery, forgery_clear)

/* Makes it a checkpoint of version 1, which had no witness. */
void forgery_drop_witness(Forgery *forgery);
