/* gamma.h: `quern gamma`, which folds photons or searches them for a pulsar. */
#pragma once

#include "search/scan.h"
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
    char *outputs[QN_GAMMA_FILES];

    char *par_path; /* The timing model to fold with; NULL for a search. */
    GStrv skipped_keys;
    gboolean wants_phases, wants_arrays;
    QnModel model;

    QnGammaBox box;
    gboolean has_position;
    uint32_t followed;
    QnGammaGrid grid;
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
QnPulsar qn_follow_up(const QnGammaGrid *grid, const QnGammaBox *box, QnModel model, QnRuntime *rt);

/* `pulsars` is an array of QnPulsar, or NULL for a fold. */
void qn_gamma_report(const QnScan *scan, const GArray *pulsars, QnOutcome *outcome);
