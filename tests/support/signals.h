/* signals.h: radio files for tests, written without quern's own code. */
#pragma once

#include "support/program.h"

double normal_deviate(GRand *random);

/* `keys` is like "nbits:i=8 tsamp:d=1e-3 signed:b=1 source_name:s=x FREQUENCY_START". */
GByteArray *sigproc_header(const char *keys);
void write_sigproc(const char *dir, const char *name, const char *keys, const void *data,
                   size_t size);
/* NAME.dat and NAME.inf, of a band from 1200 to 1500 MHz. */
void write_series(const char *dir, const char *name, const float *series, size_t count,
                  double sample_s, double dm);
void write_dada(const char *dir, const char *name, const char *lines, const void *data,
                size_t size);

/* A filterbank of bytes, from 1500 MHz down in steps of 10, with a sample every millisecond. */
enum {
    CHANNELS = 32,
};
#define BAND "nchans:i=32 fch1:d=1500 foff:d=-10 tsamp:d=1e-3 "
size_t delay_of(double dm, size_t channel);
uint8_t *noisy_spectra(size_t samples); /* About 100, with a deviation of 10. */
void add_pulse(uint8_t *spectra, size_t start, size_t width, double dm, int amplitude);

/* Whether a pulsar is on at `time`, from 0 to 1, if it makes r turns in all and gains z of them a
 * unit of time. Its pulse starts each turn, and one at time 0. */
gboolean is_on(double time, double r, double z, double duty);

/* The rows of one of the peers' CSV files, as GStrv, without its header; or NULL, and the test is
 * skipped. */
GPtrArray *peers_rows(const char *name);

void assert_same_candidates(const Quern *quern, const Quern *other);

/* Of the object that a search printed, or of its `bursts`. A missing one is NaN. */
double candidate_value(const json_t *result, size_t rank, const char *key);
