/* data.h: a job's SFTs, whitened, in the band that it needs, and as its point of the sky sees them.
 * Times are at the barycentre, in seconds from the reference time. */
#pragma once

#include <complex.h>

#include "search/axis.h"
#include "workloads/waves/detectors.h"

#define QN_LARGEST_DOPPLER 1.0595e-4

enum {
    QN_SPINS = 3,       /* The frequency and its derivatives. */
    QN_SINC_TERMS = 8,  /* The bins that demodulation takes on each side. */
    QN_BLIND_TWO_F = 4, /* The mean of 2F in noise. */
    QN_GAIN_BINS = 16,  /* An SFT's noise is kept for one bin of so many. */
};

typedef struct {
    double of[QN_SPINS];
} QnSpin;

/* The phase in cycles. */
static inline double qn_spin_phase(const QnSpin *spin, double t)
{
    return t * (spin->of[0] + t / 2 * (spin->of[1] + t / 3 * spin->of[2]));
}

static inline double qn_spin_freq(const QnSpin *spin, double t)
{
    return spin->of[0] + t * (spin->of[1] + t / 2 * spin->of[2]);
}

/* What says where a source is. The first two are its offsets in the patch of sky, in radians. The
 * rest are LALSuite's elements of an orbit. */
enum {
    QN_EAST,
    QN_NORTH,
    QN_ASINI,
    QN_PERIOD,
    QN_TP,
    QN_ECC,
    QN_ARGP,
    QN_AIMS,
};

/* The numbers are part of a job's name. */
typedef enum {
    QN_METHOD_AUTO = 0,
    QN_RESAMPLING = 1,
    QN_DEMODULATION = 2,
} QnWavesMethod;

/* The space to search, as the user gives it. */
typedef struct {
    double ra, dec, reference_gps_s;
    double radius;
    QnFrame centre;
    QnRange aims[QN_AIMS];
    QnRange spins[QN_SPINS];
    double mismatch;
    double segment_s; /* 0 if no length was given. */
    uint32_t sft_s;   /* For strain; 0 if no length was given. */
    double sqrt_sn[QN_DETECTORS];
    uint32_t n_sqrt_sn; /* 0 to measure the noise. */
    uint32_t method;
    gboolean is_plain; /* The list is the loudest templates, and there is one cell. */
} QnWavesBox;

static inline gboolean qn_has_orbit(const QnWavesBox *box)
{
    return box->aims[QN_ASINI].high > 0;
}

/* It is seen from the centre of the patch, and with no orbit. */
typedef struct {
    double gps_s;  /* When the SFT starts. */
    double time_s; /* The time of the SFT's middle. */
    double rate;
    double place[3], velocity[3]; /* As in QnView. */
    double weight;                /* Of its noise; the mean is 1. */
    double a, b; /* The antenna patterns, times the root of the SFT's noise weight. */
    /* Combinations of a and b with which its segment's 2F is the power of two sums. */
    double filters[2];
    uint32_t detector;
    uint32_t segment;
} QnSft;

typedef struct {
    size_t first, end;     /* The range of the segment's SFTs. */
    double start_s, end_s; /* They hold for every aim of the box. */
    gboolean is_blind;     /* Its SFTs cannot tell a from b, and its 2F is QN_BLIND_TWO_F. */
} QnSegment;

typedef struct {
    QnSft *sfts; /* By segment, detector and time. */
    size_t count;
    GArray *segments;
    uint32_t blind_segments;
    gboolean has_detector[QN_DETECTORS];
    gboolean is_plain; /* As the box's. */
    double duration_s; /* The duration of one SFT. */
    uint32_t first_bin, width;
    float complex *bins; /* `width` for each SFT. In noise, their mean power is 1. */
    float *gains;   /* qn_gains_each for each SFT: the factors by which its bins were whitened. */
    double loudest; /* The largest magnitude of a bin. */
} QnWavesData;

void qn_waves_data_clear(QnWavesData *data);

static inline size_t qn_gains_each(const QnWavesData *data)
{
    return (data->width - 1) / QN_GAIN_BINS + 1;
}

double qn_middle_s(const QnWavesData *data);
double qn_longest_segment_s(const QnWavesData *data);

/* A caller sets the SFTs' starts, detectors and segments, and the duration. This function then
 * makes the segments, views and band. Fails with QN_ERROR_INPUT or QN_ERROR_STOPPED. */
gboolean qn_waves_data_lay_out(QnWavesData *data, const QnWavesBox *box, const QnRuntime *rt,
                               GError **error);
/* Makes room for the bins, or fails with QN_ERROR_NO_FIT. */
gboolean qn_waves_data_reserve(QnWavesData *data, GError **error);
/* The last step, once the bins are in. `weights` are in inverse proportion to each SFT's noise. */
gboolean qn_waves_data_weigh(QnWavesData *data, const double *weights, GError **error);

/* The least and greatest frequency that the box's derivatives add at `time_s`. */
QnRange qn_spin_drift(const QnWavesBox *box, double time_s);
/* The fastest that a signal of the box can change its frequency at a detector, in Hz/s. */
double qn_fastest_sweep(const QnWavesBox *box, double time_s);

/* The sums of a^2, b^2 and ab. */
typedef struct {
    double aa, bb, ab;
} QnAntenna;

static inline void qn_antenna_add(QnAntenna *antenna, const QnSft *sft)
{
    antenna->aa += sft->a * sft->a;
    antenna->bb += sft->b * sft->b;
    antenna->ab += sft->a * sft->b;
}

gboolean qn_antenna_is_blind(const QnAntenna *antenna);
