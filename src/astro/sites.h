/* sites.h: telescopes, with the names and numbers that pulsar programs know them by. */
#pragma once

#include <stdint.h>

typedef struct {
    const char *names[6]; /* PRESTO's comes first, if it has one. */
    int32_t sigproc_id;   /* 0 if SIGPROC has no number for the telescope. */
    char tempo_code;      /* Or 0. */
    double fixed_m[3];    /* In the Earth's own frame. */
} QnSite;

/* Names are in any case. Each function returns NULL for a telescope that is not known. */
const QnSite *qn_site_named(const char *name);
const QnSite *qn_site_of_sigproc(int32_t id);
/* Takes a name or TEMPO's code, as arrival times and par files give them. */
const QnSite *qn_site_of_tempo(const char *word);
