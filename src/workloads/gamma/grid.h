/* grid.h: the templates of a blind search, and how they are cut into rows and cells. */
#pragma once

#include "search/axis.h"
#include "workloads/gamma/statistics.h"

enum {
    QN_GAMMA_TAPS = 6, /* The cells of lag that a pair is spread over. */
};

/* Below this frequency, the comings and goings of the exposure look like pulses. */
#define QN_GAMMA_LOWEST_HZ 0.01

typedef struct {
    double ra, dec;
} QnSkyPoint;

/* The space to search, as the user gives it. */
typedef struct {
    QnRange freq, f1dot;
    QnSkyPoint centre;
    double radius;
    QnRange a1, pb_days, tasc_mjd; /* All 0 for no orbit. */
    double window_s, mismatch;
} QnGammaBox;

typedef struct {
    QnPhotonPairs *pairs;
    QnModel centre;
    QnAxis freq, f1dot, a1, tasc, orbit_hz;
    GArray *sky; /* An array of QnSkyPoint. */
    /* A row is one FFT of `length` points, which gives a band of `bins` frequencies. Its number is
     * band * rows_in_band and the place in the other axes. */
    uint32_t length, bins;
    uint64_t bands, rows_in_band;
    /* Each cell of frequencies keeps its best template. A band has a whole number of cells. */
    uint32_t cell_bins, cells;
    double heaviest_lag; /* A bound on what the pairs add to one point of the FFT. */
} QnGammaGrid;

/* Borrows `photons`. `length` is 0 to choose one. Fails with QN_ERROR_INPUT. */
gboolean qn_gamma_grid_init(QnGammaGrid *grid, const QnPhotons *photons, const QnGammaBox *box,
                            uint32_t length, GError **error);
void qn_gamma_grid_clear(QnGammaGrid *grid);

QnModel qn_gamma_template(const QnGammaGrid *grid, uint64_t row, uint32_t bin);

/* The photons whose pairs one launch spreads, and the work-items for each photon. */
typedef struct {
    uint32_t first, count, team;
} QnPhotonRun;

/* Cuts the photons into QnPhotonRun by their numbers of pairs, as a flare may have most pairs. */
GArray *qn_gamma_runs(const QnPhotonPairs *pairs, uint32_t lines);
