/* gamma.h: `quern gamma`, which folds photons or searches them for a pulsar. */
#pragma once

#include "search/scan.h"
#include "workloads/gamma/fold.h"
#include "workloads/gamma/grid.h"

enum {
    QN_GAMMA_SPARES = 40, /* The most detections to follow up beyond the number asked for. */
};

typedef enum {
    QN_GAMMA_OUTPUT,
    QN_GAMMA_PLOT,
    QN_GAMMA_PAR_OUT,
    QN_GAMMA_FILES,
} QnGammaFile;

typedef struct {
    QnScan scan;
    QnPhotonSource source;
    QnPhotons photons;
    gboolean heeds_good_time;
    QnExposure exposure;
    char *outputs[QN_GAMMA_FILES];

    QnFold fold; /* Its `par_path` is NULL for a search. */
    gboolean wants_arrays;

    QnGammaBox box;
    gboolean has_position;
    uint32_t followed;
    QnGammaGrid grid;
    GArray *aliases; /* From qn_aliases_of. */
} QnGammaParams;

extern const QnWorkload qn_gamma_workload;
extern const QnOption qn_gamma_options[];
extern const QnScanner qn_gamma_scanner;
extern const QnEncoding qn_pulsar_encoding;

gboolean qn_gamma_parse_options(const QnArgs *args, QnGammaParams *params, GError **error);

typedef struct {
    double h;
    QnModel model;
    double s;        /* The exact S at the scan's template. */
    double harmonic; /* Which harmonic of the pulsar the scan found. */
} QnPulsar;

/* Turns a detection of the scan into a coherent timing model, on the host. Gives up if qn_may_go_on
 * fails. */
QnPulsar qn_follow_up(const QnGammaParams *params, QnModel model, QnRuntime *rt);

/* Whether the model lies at the box's point of the sky, or within its circle. */
gboolean qn_keeps_to_position(const QnGammaBox *box, const QnModel *model);

typedef struct {
    QnPulsar pulsar;
    QnPulsation pulsation;
    double log_false_alarms;  /* Of the count of candidates as good that noise gives this search. */
    gboolean is_coherent;     /* The model holds the pulses' phase over the whole span. */
    double errors[QN_FITTED]; /* NaN for a parameter that is held. */
} QnGammaCandidate;

/* Makes an array of QnGammaCandidate of an array of QnPulsar, with the most significant first. */
GArray *qn_gamma_rank(const QnGammaParams *params, const GArray *pulsars);

/* `pulsars` is an array of QnPulsar, or NULL for a fold. */
void qn_gamma_report(const QnScan *scan, const GArray *pulsars, QnOutcome *outcome);
