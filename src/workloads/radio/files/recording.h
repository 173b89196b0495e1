/* recording.h: radio data in any of the formats of docs/radio.md, from one file or from several in
 * a row. It is read in pieces, from any thread, and holds no file open but a pipe. Functions fail
 * with QN_ERROR_INPUT. */
#pragma once

#include <math.h>

#include "base/runtime.h"

typedef enum {
    QN_SERIES, /* Already dedispersed. */
    QN_FILTERBANK,
    QN_VOLTAGES,
} QnRecordingKind;

/* Where a column of PSRFITS has its numbers in a row. */
typedef struct {
    uint64_t offset;
    uint32_t count; /* 0 if the column is missing. */
    uint32_t bytes; /* The size of each number. */
} QnFitsColumn;

typedef struct {
    uint32_t spectra; /* The spectra in a row; 0 for any other format. */
    uint64_t bytes, data_offset;
    QnFitsColumn weights, scales, offsets, times;
    float zero;
    double before; /* NSUBOFFS: the rows of the observation that earlier files hold. */
} QnFitsRows;

/* Made-up data: see qn_synthetic_series. */
typedef struct {
    uint32_t seed, step, width;
    float amplitude, level;
} QnRecipe;

typedef struct QnPipe QnPipe;

typedef struct {
    char *path; /* That of the first file; NULL for a made-up recording. */
    QnRecordingKind kind;
    uint64_t samples;
    double sample_s;
    uint32_t channels; /* 1 for a series. */
    double *mhz;       /* The centre of each channel. */
    /* The band, also of a series. All 0 if it is not known. */
    double low_mhz, high_mhz; /* The outer channels' centres; for voltages, the edges. */
    double channel_mhz;
    gboolean is_lower_sideband;
    double dm; /* The DM of a series. */

    double mjd_day, mjd_fraction;
    gboolean barycentric;
    char source[64], telescope[64];
    double ra, dec;   /* As hhmmss.s and ddmmss.s. */
    double site_m[3]; /* Where the header puts the telescope, in the Earth's own frame; or 0. */
    int32_t telescope_id, machine_id, beam;

    uint64_t file_bytes, data_start;
    uint32_t bits;
    uint32_t polarisations, summed; /* The power is the sum of the first `summed`. */
    gboolean is_power_known;        /* The header says what the polarisations are. */
    gboolean is_signed;
    /* Whether a byte's first sample is in its highest bits, and a number's first byte its highest.
     * Otherwise both are the lowest. */
    gboolean is_highest_first;
    QnFitsRows rows;
    QnRecipe recipe;
    const struct QnInputArray *array; /* The samples, if they are in memory. */
    uint64_t array_sum;
    GArray *stretches; /* QnStretch, end to end; NULL if the file holds data for every sample. */
    uint64_t lost;     /* The samples of all lost stretches. */
    GPtrArray
        *files; /* The QnRecording of each file, in the order of time; or NULL for one file. */
    /* A pipe has QN_PIPE_SAMPLES samples, as its end is not known. Only qn_recording_read_packed
     * reads it, from one thread at a time, and each read starts where the last one ended. */
    gboolean is_pipe;
    QnPipe *pipe;
} QnRecording;

#define QN_PIPE_SAMPLES (UINT64_C(1) << 40)

typedef enum {
    QN_OBSERVED,
    QN_PADDING, /* The file has numbers there, but they were not observed. */
    QN_LOST,
} QnStretchKind;

/* A run of a recording's samples that are all of one kind. */
typedef struct {
    QnStretchKind kind;
    uint64_t first, count;
    const QnRecording *file; /* Unless the stretch is lost, it starts at sample `stored` of this. */
    uint64_t stored;
} QnStretch;

enum {
    QN_MAX_CHANNELS = 1 << 16,
};

#define QN_STDIN_PATH "/dev/stdin"

/* Warns of what it repairs. A pipe borrows `rt`. Also fails with QN_ERROR_MISSING,
 * QN_ERROR_UNSUPPORTED and QN_ERROR_STOPPED. */
QnRecording *qn_recording_open(QnRuntime *rt, const char *path, GError **error);
/* join.c: makes one recording of filterbanks that follow each other, in any order. Takes `files`,
 * which must free its recordings. */
QnRecording *qn_recordings_join(const QnRuntime *rt, GPtrArray *files, GError **error);

typedef enum {
    QN_IFS_FROM_DATA,
    QN_IFS_IQUV,
    QN_IFS_AABB,
} QnIfs;

/* stokes.c: sets `summed` where the header does not say what the polarisations are. */
gboolean qn_recording_find_power(const QnRuntime *rt, QnRecording *recording, QnIfs given,
                                 GError **error);

void qn_recording_free(QnRecording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnRecording, qn_recording_free)

gboolean qn_recording_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out,
                            GError **error);

/* The frequency that the times are for, or 0. A .tim file gives one, but no band. */
double qn_recording_top_mhz(const QnRecording *recording);

static inline gboolean qn_recording_has_position(const QnRecording *recording)
{
    return recording->ra >= 0 && recording->ra < 240000 && fabs(recording->dec) <= 900000 &&
           (recording->ra != 0 || recording->dec != 0);
}

/* The whole stretch that holds a sample of the recording. */
QnStretch qn_stretch_around(const QnRecording *recording, uint64_t sample);
/* The part of it from the sample on, and before `end`. */
QnStretch qn_stretch_from(const QnRecording *recording, uint64_t sample, uint64_t end);

/* An absent value is a NaN that can be told from the NaNs in a file. */
float qn_absent_value(void);
gboolean qn_is_absent(float value);

/* Reads a series or a filterbank into out[time][channel]. `first` is a multiple of 8. Lost samples
 * and cells of weight 0 are absent values, and padding is given as it is stored. */
gboolean qn_recording_spectra(const QnRecording *recording, uint64_t first, size_t count,
                              float *out, GError **error);

/* Spectra as they are stored, for a device to unpack. */
typedef struct {
    size_t count;     /* How many of the spectra lie before the recording's end. */
    uint8_t *data;    /* [time][polarisation][channel], of `bits` bits each; 0 where absent. */
    uint32_t *row_of; /* For each spectrum QN_ABSENT, or else its row of `scales` or 0. */
    /* Only PSRFITS has scales: [row][polarisation < summed][channel] pairs of a factor and an
     * offset. The power is the sum of raw * factor + offset. A cell of weight 0 has NaNs. */
    float *scales;
    size_t rows; /* The rows of `scales` that are filled. */
    void *own_data;
} QnPacked;

#define QN_ABSENT UINT32_MAX

/* The room that `count` spectra need in `data`, and in rows of `scales`, which may be none. */
size_t qn_packed_bytes(const QnRecording *recording, size_t count);
size_t qn_packed_most_rows(const QnRecording *recording, size_t count);
/* Makes room for `count` spectra. It borrows `data`, unless that is NULL. */
QnPacked qn_packed_new(const QnRecording *recording, size_t count, void *data);
void qn_packed_clear(QnPacked *packed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnPacked, qn_packed_clear)
/* The floats in a row of `scales`. */
size_t qn_packed_row_floats(const QnRecording *recording);

/* `first` is a multiple of 8. Spectra beyond the end are absent. A wait for a pipe counts as a
 * sign of life, and a stop ends the pipe. */
gboolean qn_recording_read_packed(const QnRecording *recording, uint64_t first, size_t count,
                                  QnPacked *into, GError **error);
/* Has a read of the pipe, in another thread, give up. */
void qn_recording_cut_off(const QnRecording *recording);
/* Unpacks the first `count` spectra into out[time][channel], with NaN for what is absent. Each
 * product and sum is rounded to a float, one polarisation after the other. */
void qn_packed_unpack(const QnRecording *recording, const QnPacked *packed, size_t count,
                      float *out);

/* Adds the header and `pieces` pieces of the data, evenly spread, to the hash. */
gboolean qn_recording_hash(const QnRecording *recording, unsigned pieces, GChecksum *hash,
                           GError **error);

/* Made-up recordings, for checks and benchmarks. Their noise is SplitMix64's. Sample i of a series
 * is the sum of the bytes of word i less 1020, whose deviation is 209, plus the level, and the
 * amplitude more if i * step mod 2^32 < width. Other kinds have the words themselves as data. */
QnRecording *qn_synthetic_series(uint64_t samples, double sample_s, QnRecipe recipe);
/* The samples are bytes, from 1582 down to 1182 MHz, every 64 us. */
QnRecording *qn_synthetic_filterbank(uint64_t samples, uint32_t channels);
/* The samples have one bit, in a band of 2.5 MHz at 1420 MHz. */
QnRecording *qn_synthetic_voltages(uint64_t samples);

void qn_synthetic_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out);
