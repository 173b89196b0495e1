/* search.h: what a search looks for, and what it has found. */
#pragma once

#include "search/top.h"
#include "workloads/radio/ffa/plan.h"
#include "workloads/radio/fourier/plan.h"
#include "workloads/radio/scales.h"

typedef struct {
    QnObservation *observation;
    gboolean has_bursts;
    QnBoxcarPlan boxcars; /* It has all widths, in samples of the file. */
    QnScales scales;

    GArray *ranges; /* QnPeriodRange, with no bins if they are left to quern; empty for no FFA. */
    GArray *zapped; /* QnSpan of Hz; or NULL. */
    double least_snr, widest_share;
    double median_s; /* 0 to follow the period. */
    uint32_t every;  /* One trial DM in `every` is folded; 0 until it is chosen. */
    uint32_t summed; /* Samples that are added up before folding; a power of two. */
    QnFfaPlan *ffa;

    QnFourierRequest fourier_request;
    gboolean lists_every_dm; /* A signal is measured at each DM that has a detection of it. */
    QnFourierPlan *fourier;

    /* The sums that are gathered of each series for a search of periods, or 0; and how they, or the
     * samples of any other job, are moved to the barycentre. */
    uint32_t gathered;
    QnResampling *resampling;
} QnSearch;

QnSearch qn_search_new(void);
void qn_search_clear(QnSearch *search);

/* Call it once the observation has its recordings. Fails with QN_ERROR_INPUT. */
gboolean qn_search_settle(QnSearch *search, QnRuntime *rt, QnDmRequest request, GError **error);

/* Whether all trials are searched in one pass over the file (sweep_phase.c). */
gboolean qn_search_sweeps(const QnSearch *search);
/* A segment's start and length are multiples of so many samples. */
uint32_t qn_search_unit(const QnSearch *search);

/* For a search of periods: the length of the series that it searches, and its range. */
double qn_search_duration_s(const QnSearch *search);
QnSpan qn_search_periods_s(const QnSearch *search);
/* The lowest S/N that a detection of a period can have. */
double qn_search_least_snr(const QnSearch *search);

/* The number of trials before `trial` that are searched for periods. */
uint32_t qn_search_folded_before(const QnSearch *search, uint32_t trial);

typedef enum {
    QN_BURSTS,
    QN_PERIODS,
    QN_SORTS,
} QnSort;

typedef struct {
    const QnSearch *search;
    QnTop *all[QN_SORTS];
    QnTop *fresh[QN_SORTS]; /* The best few detections since these were last taken. */
    uint64_t values, kept;  /* What cleaning was given, and what it has not masked. */
    GArray *measured; /* The QnMeasurement of a Fourier search's targets, once they are made. */
} QnDetections;

QnDetections qn_detections_new(const QnSearch *search);
void qn_detections_clear(QnDetections *detections);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnDetections, qn_detections_clear)

void qn_detections_add(QnDetections *detections, QnSort sort, QnDetection detection);
GArray *qn_detections_take_fresh(QnDetections *detections, QnSort sort);

GBytes *qn_detections_save(const QnDetections *detections);
/* Adds the saved detections. `saved` may be NULL. Fails with QN_ERROR_DAMAGED. */
gboolean qn_detections_load(QnDetections *detections, GBytes *saved, GError **error);
/* Takes the encoded measurements of all targets. This function and the next fail likewise. */
gboolean qn_detections_add_measured(QnDetections *detections, GBytes *saved, GError **error);
/* For what a finished search has saved, which includes any measurements. */
gboolean qn_detections_load_measured(QnDetections *detections, GBytes *saved, GError **error);
