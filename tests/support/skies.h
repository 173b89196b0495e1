/* skies.h: made-up filterbanks with signals and with the dirt of real data. Values are in
 * deviations of a channel's noise until they are written. */
#pragma once

#include "support/signals.h"

typedef struct {
    size_t samples, channels;
    double sample_s;
    float *values; /* [time][channel], from 1500 MHz down over 256 MHz. */
    float *gains;
    GRand *random;
} Sky;

Sky *sky_new(size_t samples, size_t channels, double sample_s);
void sky_free(Sky *sky);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sky, sky_free)

double sky_lag(const Sky *sky, double dm, size_t channel); /* In samples. */

/* Each S/N is that of a matched filter on the clean data. */
void sky_add_burst(Sky *sky, size_t start, size_t width, double dm, double snr);
/* The burst fills the channels [first, end), and may start before the sky does. */
void sky_add_part_of_burst(Sky *sky, double start, size_t width, double dm, double snr,
                           size_t first, size_t end);
void sky_add_pulsar(Sky *sky, double period_s, double duty, double dm, double snr);

typedef enum {
    DIRT_SLOPE = 1,   /* The gain falls by two thirds across the band. */
    DIRT_HOT = 2,     /* Three channels are three times as noisy. */
    DIRT_NARROW = 4,  /* Three channels have strong interference for a seventh of the time. */
    DIRT_SPIKES = 8,  /* Undispersed spikes, half of them in a third of the band. */
    DIRT_SWELLS = 16, /* Faint undispersed swells of 256 samples. */
    DIRT_MAINS = 32,
    DIRT_RED = 64,
    DIRT_DROPS = 128, /* Zeros in whole spectra, and in a quarter of the band. */
    DIRT_USUAL = 255,
    DIRT_PLATEAUS = 256, /* A transmitter comes on for two seconds, in a part of the band. */
    DIRT_TILTS = 512,    /* The level steps, by more in the lower channels. */
    DIRT_BUZZ = 1024,    /* Mains whose single pulses stand out. */
    DIRT_ALL = 2047,
} Dirt;

void sky_add_dirt(Sky *sky, Dirt dirt);

/* Bytes have a mean of 100 and a deviation of 8; fewer bits are spread about their middle. */
void sky_write(const Sky *sky, const char *dir, const char *name, unsigned bits);
