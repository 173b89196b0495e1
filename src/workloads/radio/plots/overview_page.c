/* overview_page.c: all candidates of one sort, by time or period and by DM. */
#include <math.h>

#include "base/units.h"
#include "workloads/radio/plots/pages.h"

enum {
    SIDE_WIDTH = 170,
    MOST_MARKS = 1500,
    MOST_DOTS = 4000,
    HISTOGRAM_BINS = 40,
};

/* Where a candidate or a detection lies. */
typedef struct {
    double x;     /* Its time or its period. */
    double y;     /* Its DM; or its width, if there is one DM. */
    double width; /* In the unit of the key. */
    double snr;
} Spot;

typedef struct {
    const QnFindings *findings;
    const guint *paged;
    size_t pages;
    gboolean has_dms;
    double sample; /* A sample's length, in the unit of bursts' widths. */
    double x[2], y[2], snr[2];
    QnShades shades;
    QnPicture *picture;
} Drawing;

static gboolean is_of_bursts(const Drawing *drawing)
{
    return drawing->findings->sort == QN_BURSTS;
}

static Spot spot_of(const Drawing *drawing, const QnCandidate *candidate)
{
    const QnObservation *observation = drawing->findings->search->observation;
    Spot spot = {.snr = candidate->best.snr};
    if (is_of_bursts(drawing)) {
        spot.x = qn_burst_middle(candidate) * observation->head->sample_s;
        spot.width = candidate->width * drawing->sample;
    } else {
        spot.x = candidate->period_s;
        spot.width = 100.0 * candidate->width / candidate->bins;
    }
    spot.y = drawing->has_dms ? qn_trial_dm(observation, candidate->best.trial) : spot.width;
    return spot;
}

static Spot spot_at(const Drawing *drawing, guint rank)
{
    return spot_of(drawing, &g_array_index(drawing->findings->candidates, QnCandidate, rank));
}

static void widen(double ends[2], double share, gboolean log)
{
    const double factor = pow(ends[1] / ends[0], share);
    const double margin = (ends[1] - ends[0]) * share;
    ends[0] = log ? ends[0] / factor : ends[0] - margin;
    ends[1] = log ? ends[1] * factor : ends[1] + margin;
}

/* The axes cover what was searched, so that empty places mean something. */
static void choose_axes(Drawing *drawing)
{
    const QnSearch *search = drawing->findings->search;
    const QnObservation *observation = search->observation;
    QnShades *shades = &drawing->shades;
    if (is_of_bursts(drawing)) {
        const gboolean is_fast = observation->head->sample_s < 1e-5;
        drawing->sample = observation->head->sample_s * (is_fast ? 1e6 : 1e3);
        drawing->x[1] = (double)observation->samples * observation->head->sample_s;
        shades->label = is_fast ? "width (µs)" : "width (ms)";
        shades->low = search->boxcars.widths[0] * drawing->sample;
        shades->high = search->boxcars.widths[search->boxcars.n_widths - 1] * drawing->sample;
    } else {
        const QnSpan periods_s = qn_search_periods_s(search);
        drawing->x[0] = periods_s.low;
        drawing->x[1] = periods_s.high;
        *shades = (QnShades){"width (% of a turn)",
                             search->ffa ? INFINITY : 50.0 / search->fourier_request.harmonics,
                             search->ffa ? 100 * search->widest_share : 50, 0};
        for (guint i = 0; search->ffa && i < search->ffa->ranges->len; i++)
            shades->low =
                fmin(shades->low,
                     100.0 / g_array_index(search->ffa->ranges, QnFfaRange, i).range.max_bins);
    }
    shades->high = fmax(shades->high, 2 * shades->low);
    shades->knee = shades->low / 10;
    drawing->y[0] = drawing->has_dms ? qn_trial_dm(observation, 0) : shades->low;
    drawing->y[1] =
        drawing->has_dms ? qn_trial_dm(observation, observation->dms->len - 1) : shades->high;
    drawing->snr[0] = is_of_bursts(drawing) ? search->boxcars.least : qn_search_least_snr(search);
    drawing->snr[1] = 2 * drawing->snr[0];
    for (guint rank = 0; rank < drawing->findings->candidates->len; rank++) {
        const Spot spot = spot_at(drawing, rank);
        drawing->x[0] = fmin(drawing->x[0], spot.x);
        drawing->x[1] = fmax(drawing->x[1], spot.x);
        drawing->y[1] = fmax(drawing->y[1], spot.y);
        drawing->snr[1] = fmax(drawing->snr[1], spot.snr);
    }
    widen(drawing->x, 0.015, !is_of_bursts(drawing));
    widen(drawing->y, 0.05, !drawing->has_dms);
    widen(drawing->snr, 0.08, TRUE);
}

/* The three panels that show the candidates themselves. */
typedef enum {
    Y_BY_X,
    SNR_BY_X,
    Y_BY_SNR,
} View;

static QnPlotPoint place_in(View view, Spot spot)
{
    return (QnPlotPoint){view == Y_BY_SNR ? spot.snr : spot.x, view == SNR_BY_X ? spot.snr : spot.y,
                         NAN};
}

/* The best candidates, and those that have pages. */
static GArray *marks_of(const Drawing *drawing, View view)
{
    const GArray *candidates = drawing->findings->candidates;
    GArray *marks = g_array_new(FALSE, FALSE, sizeof(QnMark));
    size_t page = 0;
    for (guint rank = 0; rank < candidates->len; rank++) {
        const gboolean has_page = page < drawing->pages && drawing->paged[page] == rank;
        if (rank >= MOST_MARKS && !has_page)
            continue;
        const Spot spot = spot_at(drawing, rank);
        const QnPlotPoint point = place_in(view, spot);
        const double size = fmin(log2(fmax(spot.snr / drawing->snr[0], 1)), 5);
        QnMark mark = {.x = point.x,
                       .y = point.y,
                       .radius = view == Y_BY_X ? 2.5 + 3 * size : 3.5,
                       .value = spot.width,
                       .is_hollow =
                           qn_candidate_is_flagged(&g_array_index(candidates, QnCandidate, rank))};
        if (has_page && view == Y_BY_X)
            g_snprintf(mark.label, sizeof mark.label, "%zu", page);
        page += has_page ? 1 : 0;
        g_array_append_val(marks, mark);
    }
    return marks;
}

/* An even sample of the detections. */
static GArray *dots_of(const Drawing *drawing, View view)
{
    const QnFindings *findings = drawing->findings;
    GArray *dots = qn_curve_new();
    for (guint i = 0; i < findings->detections->len;
         i += findings->detections->len / MOST_DOTS + 1) {
        const QnCandidate own = qn_candidate_of(
            findings->search, findings->sort, &g_array_index(findings->detections, QnDetection, i));
        const QnPlotPoint point = place_in(view, spot_of(drawing, &own));
        g_array_append_val(dots, point);
    }
    return dots;
}

static void draw_view(const Drawing *drawing, View view, QnRect frame)
{
    g_autoptr(GArray) marks = marks_of(drawing, view);
    g_autoptr(GArray) dots = dots_of(drawing, view);
    QnPlot plot = {.log_x = view == Y_BY_SNR || !is_of_bursts(drawing),
                   .log_y = view == SNR_BY_X || !drawing->has_dms,
                   .marks = (const QnMark *)marks->data,
                   .n_marks = marks->len,
                   .shades = drawing->shades,
                   .backdrop = qn_series_of(dots, FALSE)};
    memcpy(plot.x, view == Y_BY_SNR ? drawing->snr : drawing->x, sizeof plot.x);
    memcpy(plot.y, view == SNR_BY_X ? drawing->snr : drawing->y, sizeof plot.y);
    if (view == Y_BY_X) {
        plot.title = is_of_bursts(drawing)
                         ? "Size: S/N. Number: page. Grey: detections"
                         : "Size: S/N. Number: page. Ring: flagged. Grey: detections";
        plot.x_label = is_of_bursts(drawing) ? "time (s)" : "period (s)";
        plot.y_label = drawing->has_dms ? QN_DM_LABEL : drawing->shades.label;
    } else {
        *(view == SNR_BY_X ? &plot.y_label : &plot.x_label) = "S/N";
        plot.shades.label = NULL;
    }
    qn_picture_plot(drawing->picture, frame, &plot);
}

/* A histogram of S/N, in which noise gives a steep line, and signals give a tail. */
static void draw_counts(const Drawing *drawing, QnRect frame)
{
    const double ratio = drawing->snr[1] / drawing->snr[0];
    double counts[HISTOGRAM_BINS] = {0};
    for (guint rank = 0; rank < drawing->findings->candidates->len; rank++) {
        const double share = log(spot_at(drawing, rank).snr / drawing->snr[0]) / log(ratio);
        counts[(size_t)fmin(fmax(share * HISTOGRAM_BINS, 0), HISTOGRAM_BINS - 1)]++;
    }
    g_autoptr(GArray) points = qn_curve_of_steps(counts, HISTOGRAM_BINS, (double[]){0, 1}, FALSE);
    double most = 10;
    for (guint i = 0; i < points->len; i++) {
        QnPlotPoint *point = &g_array_index(points, QnPlotPoint, i);
        *point = (QnPlotPoint){drawing->snr[0] * pow(ratio, point->x), fmax(point->y, 0.5), NAN};
        most = fmax(most, point->y);
    }
    const QnSeries series = qn_series_of(points, TRUE);
    qn_picture_plot(drawing->picture, frame,
                    &(QnPlot){.title = "Candidates by S/N",
                              .y_label = "",
                              .log_x = TRUE,
                              .log_y = TRUE,
                              .series = &series,
                              .n_series = 1,
                              .x = {drawing->snr[0], drawing->snr[1]},
                              .y = {0.6, 1.5 * most}});
}

/* Interference piles candidates up at one DM. */
static void draw_dm_counts(const Drawing *drawing, QnRect frame)
{
    const double *y = drawing->y;
    double counts[HISTOGRAM_BINS] = {0};
    double most = 2;
    for (guint rank = 0; rank < drawing->findings->candidates->len; rank++) {
        const double share = (spot_at(drawing, rank).y - y[0]) / (y[1] - y[0]);
        most =
            fmax(most, ++counts[(size_t)fmin(fmax(share * HISTOGRAM_BINS, 0), HISTOGRAM_BINS - 1)]);
    }
    g_autoptr(GArray) points = qn_curve_of_steps(counts, HISTOGRAM_BINS, y, TRUE);
    const QnSeries series = qn_series_of(points, TRUE);
    qn_picture_plot(drawing->picture, frame,
                    &(QnPlot){.x_label = "candidates",
                              .series = &series,
                              .n_series = 1,
                              .x = {0, 1.1 * most},
                              .y = {y[0], y[1]}});
}

static QnPicture *start_page(const Drawing *drawing)
{
    const QnFindings *findings = drawing->findings;
    const QnSearch *search = findings->search;
    const QnObservation *observation = search->observation;
    const guint count = findings->candidates->len;
    const guint trials = observation->dms->len;
    const char *noun = is_of_bursts(drawing) ? "burst" : "period";
    QnPage page = count == 0 ? qn_page_new(observation, NULL, "No %s was found", noun)
                             : qn_page_new(observation, NULL, "%u candidate %s%s", count, noun,
                                           count > 1 ? "s" : "");
    if (drawing->has_dms)
        qn_page_fact(&page, "DMs", "%u, from %.6g to %.6g",
                     is_of_bursts(drawing) ? trials : qn_search_folded_before(search, trials),
                     qn_trial_dm(observation, 0), qn_trial_dm(observation, trials - 1));
    else
        qn_page_fact(&page, "DM", "%.6g", qn_trial_dm(observation, 0));
    qn_page_fact(&page, "Threshold", "S/N %.3g",
                 is_of_bursts(drawing) ? search->boxcars.least : qn_search_least_snr(search));
    qn_page_fact(&page, "Detections", "%u", findings->detections->len);
    if (count > 0)
        qn_page_fact(&page, "Best S/N", "%.1f", spot_at(drawing, 0).snr);
    if (count > MOST_MARKS)
        qn_page_fact(&page, "Drawn", "the best %d", MOST_MARKS);
    return page.picture;
}

GBytes *qn_overview_page(const QnFindings *findings, const guint *paged, size_t pages)
{
    const QnObservation *observation = findings->search->observation;
    Drawing drawing = {.findings = findings,
                       .paged = paged,
                       .pages = pages,
                       .has_dms = qn_trial_dm(observation, observation->dms->len - 1) >
                                  qn_trial_dm(observation, 0)};
    choose_axes(&drawing);
    drawing.picture = start_page(&drawing);
    QnPageColumn column = qn_page_column(0, 1, 2 * SIDE_WIDTH);
    QnRect by_dm = column.side;
    column.side.left += 40; /* The corner's numbers need room. */
    column.corner.left += 40;
    if (drawing.has_dms) {
        by_dm.right = by_dm.left + SIDE_WIDTH * 0.6;
        column.side.left = column.corner.left = by_dm.right + 16;
        draw_dm_counts(&drawing, by_dm);
    }
    draw_view(&drawing, Y_BY_X, column.lower);
    draw_view(&drawing, SNR_BY_X, column.upper);
    draw_view(&drawing, Y_BY_SNR, column.side);
    draw_counts(&drawing, column.corner);
    return qn_picture_free_to_svg(drawing.picture);
}
