/* checks.h: the checks of the FFA. They fail with QN_ERROR_CHECK. */
#pragma once

#include "workloads/radio/ffa/ffa.h"

typedef struct {
    const QnTools *tools;
    const QnFfaPlan *plan;
    QnFfa *ffa;
    QnRow room;       /* For a made-up series. */
    GArray *expected; /* The planted pulsar's S/Ns, once the host has scored it. */
} QnFfaChecked;

/* Searches a made-up pulsar of that S/N. *best is its best detection, with a score of 0 for none.
 */
gboolean qn_ffa_plant(const QnFfaChecked *checked, double snr, QnDetection *best, GError **error);
gboolean qn_ffa_finds_planted(const QnFfaChecked *checked, GError **error);

/* Scores the QnDetection of one series again on the host. */
gboolean qn_ffa_rescore(const QnFfaPlan *plan, const float *series, const GArray *detections,
                        GError **error);
