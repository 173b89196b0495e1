/* candidates.h: detections that are one signal, merged over time or period, width and DM. */
#pragma once

#include "workloads/radio/search.h"

typedef struct {
    QnDetection best;
    uint32_t width; /* In samples, or in bins. */
    uint32_t members;
    /* The sample at which a burst starts at the top of the band, which may be before the file does,
     * and the samples that its members cover. */
    int64_t start, first, last;
    double period_s;
    uint32_t bins;
    /* For a harmonic, its frequency over the frequency of the candidate `fundamental`; else 0. */
    uint32_t numerator, denominator, fundamental;
    double mains_hz; /* The frequency of the mains, if the candidate comes from them; else 0. */

    /* For the Fourier search, whose `period_s` is of the mean frequency. Its width and bins give
     * the duty cycle that suits its harmonics. */
    uint32_t harmonics;
    double fdot, power;
    guint target;        /* Its measurement. */
    gboolean ignores_dm; /* It is about as bright at the lowest DM. */
    gboolean is_whole;   /* No harmonic's multiples account for its power. */
} QnCandidate;

/* A detection as a candidate of its own. */
QnCandidate qn_candidate_of(const QnSearch *search, QnSort sort, const QnDetection *detection);

/* Whether the candidate is a harmonic, or comes from the mains. */
static inline gboolean qn_candidate_is_flagged(const QnCandidate *candidate)
{
    return candidate->numerator > 0 || candidate->mains_hz > 0;
}

/* Whether another signal could give the candidate at a fraction of its frequency with this
 * denominator. In a sum of powers, only the denominator's multiples would then be bright. */
static inline gboolean qn_candidate_may_be_fraction(const QnCandidate *candidate,
                                                    double denominator)
{
    return !candidate->harmonics || denominator == 1 ||
           (denominator <= candidate->harmonics && !candidate->is_whole);
}

/* In samples of the file. */
static inline double qn_burst_middle(const QnCandidate *burst)
{
    const int64_t middle = burst->start + burst->width / 2;
    return (double)middle;
}

/* The width of a periodic candidate's pulse. */
static inline double qn_candidate_width_s(const QnCandidate *candidate)
{
    return candidate->period_s * candidate->width / candidate->bins;
}

double qn_candidate_sigma(const QnCandidate *candidate); /* For the Fourier search. */
/* In m/s^2, and positive for a rising frequency. */
double qn_candidate_acceleration(const QnCandidate *candidate);

typedef struct {
    GArray *list; /* An array of QnCandidate, best first, but with the mains' last. */
    uint64_t dropped;
} QnCandidates;

QnCandidates qn_candidates_of(const QnDetections *detections, QnSort sort);
void qn_candidates_clear(QnCandidates *candidates);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnCandidates, qn_candidates_clear)

/* The guint ranks of the best `most` candidates that are not flagged. */
GArray *qn_candidates_best(const GArray *list, size_t most);
