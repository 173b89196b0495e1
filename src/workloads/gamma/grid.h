/* grid.h: the templates of a blind search, and how they are cut into rows and cells. */
#pragma once

#include "search/axis.h"
#include "workloads/gamma/metric.h"

enum {
    QN_GAMMA_TAPS = 6, /* The cells of lag that a pair is spread over. */
};

#define QN_GAMMA_MOST_F1DOT 1e-8
#define QN_GAMMA_MOST_F2DOT 1e-15
#define QN_GAMMA_SHORTEST_WINDOW_S 16
#define QN_GAMMA_USUAL_WINDOW_S 524288

typedef struct {
    double ra, dec;
} QnSkyPoint;

/* The space to search, as the user gives it. */
typedef struct {
    QnRange freq, f1dot, f2dot;
    QnSkyPoint centre;
    double radius;
    QnRange a1, pb_days, tasc_mjd; /* All 0 for no orbit. */
    double window_s, mismatch;
} QnGammaBox;

/* The box in the model's own parameters. The circle on the sky gives a square. */
void qn_gamma_box_ranges(const QnGammaBox *box, double epoch_mjd, QnRange ranges[QN_FITTED]);

/* The usual window, halved until a scan can afford its pairs. */
double qn_gamma_choose_window(const QnExposure *exposure, const QnGammaBox *box);

typedef struct {
    QnPhotonPairs *pairs;
    QnModel centre;
    QnAxis freq, f1dot, f2dot, a1, tasc, orbit_hz;
    GArray *sky; /* An array of QnSkyPoint. */
    /* A row is one FFT of `length` points, which gives a band of `bins` frequencies. Its number is
     * band * rows_in_band and the place in the other axes. */
    uint32_t length, bins;
    uint64_t bands, rows_in_band;
    uint64_t rows_in_f2dot; /* The rows in a run that shares its band and its second derivative. */
    /* Each cell of frequencies keeps its best template. A band has a whole number of cells. */
    uint32_t cell_bins, cells;
    /* A bound on what the pairs of each kind add to one point of the FFT. */
    double heaviest_lags[QN_PHOTON_PAIR_KINDS];
} QnGammaGrid;

/* Borrows the photons. `length` is 0 to choose one. Fails with QN_ERROR_INPUT. */
gboolean qn_gamma_grid_init(QnGammaGrid *grid, const QnExposure *exposure, const QnGammaBox *box,
                            uint32_t length, GError **error);
void qn_gamma_grid_clear(QnGammaGrid *grid);

QnModel qn_gamma_template(const QnGammaGrid *grid, uint64_t row, uint32_t bin);

/* The points whose pairs one launch spreads, and the work-items for each point. */
typedef struct {
    uint32_t first, count, team;
} QnPhotonRun;

/* Cuts the points into QnPhotonRun by their numbers of pairs, as a flare may have most pairs. */
GArray *qn_gamma_runs(QnPairsOfKind pairs, uint32_t lines);
