/* page.h: what all pages share: the sheet and its heading, the layout, and the scaling of rows of
 * data for the eye. */
#pragma once

#include "io/plot.h"
#include "workloads/radio/candidates.h"

/* What a search has found of one sort. Both arrays have the best first. */
typedef struct {
    const QnSearch *search;
    QnSort sort;
    const GArray *candidates; /* QnCandidate. */
    const GArray *detections; /* QnDetection; NULL for the candidates of a list. */
} QnFindings;

/* A point (DM, S/N) for each trial that has a detection of which `is_near` holds. */
GArray *qn_findings_by_dm(const QnFindings *findings, const QnCandidate *candidate,
                          gboolean (*is_near)(const QnSearch *search, const QnCandidate *candidate,
                                              const QnDetection *detection));

/* The sheet */

typedef struct {
    QnPicture *picture;
    unsigned facts; /* How many the heading has. */
} QnPage;

/* Starts a page with the facts of the observation. `recording` is the file that the page shows, or
 * NULL for all. The heading has room for eight more facts. */
QnPage qn_page_new(const QnObservation *observation, const QnRecording *recording,
                   const char *title, ...) G_GNUC_PRINTF(3, 4);
void qn_page_fact(QnPage *page, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A column of the sheet has a low panel above a tall one, and may have a narrow one at its side. */
typedef struct {
    QnRect upper, lower, side, corner; /* `corner` is above `side`. */
    QnRect whole;                      /* In the place of `upper` and `lower`. */
} QnPageColumn;

QnPageColumn qn_page_column(unsigned index, unsigned columns, double side_width);
/* What is left of an upper panel's frame if its x axis has a label. */
QnRect qn_rect_above_label(QnRect frame);

#define QN_DM_LABEL "DM (pc/cm³)"

/* Draws a curve of S/N against DM, over the grey points of a search, and marks `dm`. The range
 * `dms` may be empty. */
void qn_page_draw_dms(QnPicture *picture, QnRect frame, const GArray *curve, const GArray *found,
                      const double dms[2], double dm);
/* Draws an S/N for each row of the image that lies beside the frame. */
void qn_page_draw_side(QnPicture *picture, QnRect frame, const char *title, const double *snrs,
                       const QnImage *image);

/* Points */

GArray *qn_curve_new(void);
void qn_curve_add(GArray *points, double x, double y);
/* The outline of a histogram of `count` values between two ends. If `upright`, the ends are y's. */
GArray *qn_curve_of_steps(const double *values, size_t count, const double ends[2],
                          gboolean upright);
/* The series borrows the points. */
QnSeries qn_series_of(const GArray *points, gboolean joined);

/* Rows of data, in which a NaN stands for no data */

/* Neighbouring columns. The slice goes on at the row's start if it passes the row's end. */
typedef struct {
    size_t first, count;
} QnSlice;

typedef struct {
    double level, deviation;
} QnNoise;

/* The noise outside `pulse`, without outliers. A row with no data there has a level of NaN. */
QnNoise qn_row_noise(const double *row, size_t columns, QnSlice pulse);
/* Turns each row into deviations from its level outside `pulse`, and a constant row into NaNs. */
void qn_rows_standardise(double *values, size_t rows, size_t columns, QnSlice pulse);
/* The S/N of a boxcar on a standardised row. */
double qn_row_snr(const double *row, size_t columns, QnSlice boxcar);
/* How many rows, up to `most`, a signal can be spread over and still be seen in each. */
size_t qn_rows_for(double snr, size_t most);

/* Shades from the noise to the brightest value, so that nothing saturates. */
QnShades qn_image_shades(const QnImage *image, const char *label);

/* The lower and the upper edge of the band. */
void qn_page_band(const QnObservation *observation, double mhz[2]);
