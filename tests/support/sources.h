/* sources.h: made-up photons and SFTs, in files that are written without quern's code. */
#pragma once

#include <complex.h>

#include "support/signals.h"

/* A FITS table of doubles. `columns` is like "TIME SC_POSITION:3", `keys` as for add_fits_header,
 * and `values` has row after row. */
void write_table(const char *dir, const char *name, const char *columns, const char *keys,
                 const double *values, size_t rows);

typedef struct {
    const char *detector;
    int32_t gps_s;
    double duration_s;
    int32_t first_bin, bins;
    gboolean is_big_endian;
} SftHead;

void append_sft(GString *file, const SftHead *head, const float complex *bins);

#define CLOCK "EXTNAME='EVENTS';MJDREFI=56000;MJDREFF=0;"
#define BARYCENTRED CLOCK "TIMEREF='SOLARSYSTEM';TIMESYS='TDB'"
#define GEOCENTRIC CLOCK "TIMEREF='GEOCENTRIC';TIMESYS='TT'"

typedef struct {
    size_t photons;
    double span_s, pulsed_share;
    double freq, f1dot; /* At TIME 0. */
    double a1, pb_s, tasc_s;
    double other_freq; /* Of a second pulsar with broad pulses, which takes the other photons. */
} Source;

/* Writes a.fits. Its photons are in no order, and have two unequal peaks in a turn. */
void write_events(const char *dir, const char *keys, const Source *source);

enum {
    START_GPS_S = 1000000000,
    SFT_S = 1800,
    SPACING_S = 3 * SFT_S,
    FIRST_BIN = 100 * SFT_S - 100,
    BINS = 256,
};

/* Its frequency and derivatives at START_GPS_S. It lies at 1 and 0.5 rad. */
static const double SIGNAL[] = {100.01, -2e-9, 1e-15};

typedef struct {
    const char *detector;
    int sfts;
    double noise, signal, line; /* Amplitudes, where noise of --sqrt-sn 1e-23 has 1. */
    gboolean is_split;          /* Into two bands, in files of either byte order. */
} Recipe;

/* Writes DETECTOR.sft, and perhaps DETECTOR-high.sft. Returns the signal's share of 2F. */
double write_sfts(const char *dir, Recipe recipe);

/* How a signal differs from the recipe's. */
typedef struct {
    double factor, hz, ra, dec;
} Wave;

double write_waves(const char *dir, Recipe recipe, const Wave *waves, size_t count);
