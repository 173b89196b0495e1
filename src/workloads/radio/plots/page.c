#include "workloads/radio/plots/page.h"

#include <math.h>

#include "base/order.h"
#include "base/units.h"
#include "io/display.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/samples.h"

static const double OUTLIER = 3.5; /* In deviations. */

/* A row with less than this share of the usual noise is mostly masked. */
static const double QUIETEST = 0.05;

enum {
    WIDTH = 1414, /* The sheet has the proportions of A4. */
    HEIGHT = 1000,
    MARGIN = 24,
    FACT_ROWS = 4,
    OWN_FACTS = 2 * FACT_ROWS, /* The observation's facts come after a page's own. */
    LONGEST_FACT = 34,
    LONGEST_NAME = 130,
    AXIS_ROOM = 86,  /* For the numbers and the label to the left of a panel. */
    LABEL_ROOM = 36, /* For the same below a panel, beyond the room between two panels. */
    GAP = 22,
    UPPER_TOP = 208,
    UPPER_BOTTOM = 408,
    LOWER_TOP = 452,
    LOWER_BOTTOM = HEIGHT - 60,

    CLIPPING_ROUNDS = 5,
    TRUSTED_COLUMNS = 48, /* So many columns of noise give a row's deviation to a tenth. */
    FEWEST_ROWS = 8,
};

GArray *qn_findings_by_dm(const QnFindings *findings, const QnCandidate *candidate,
                          gboolean (*is_near)(const QnSearch *search, const QnCandidate *candidate,
                                              const QnDetection *detection))
{
    const QnObservation *observation = findings->search->observation;
    g_autofree gboolean *seen = g_new0(gboolean, observation->dms->len);
    GArray *points = qn_curve_new();
    for (guint i = 0; i < findings->detections->len; i++) {
        const QnDetection *detection = &g_array_index(findings->detections, QnDetection, i);
        if (seen[detection->trial] || !is_near(findings->search, candidate, detection))
            continue;
        seen[detection->trial] = TRUE;
        qn_curve_add(points, qn_trial_dm(observation, detection->trial), detection->snr);
    }
    g_array_sort(points, qn_compare_doubles); /* By x. */
    return points;
}

/* The sheet */

void qn_page_fact(QnPage *page, const char *name, const char *format, ...)
{
    static const double lefts[] = {MARGIN, 340, 660, 1030};
    g_assert(page->facts < G_N_ELEMENTS(lefts) * FACT_ROWS);
    va_list args;
    va_start(args, format);
    g_autofree char *value = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *shown = qn_text_shorten(value, LONGEST_FACT);
    const double x = lefts[page->facts / FACT_ROWS];
    const double y = 94 + 21 * (page->facts++ % FACT_ROWS);
    qn_picture_text(page->picture, x, y, QN_TEXT_FAINT, name);
    qn_picture_text(page->picture, x + 88, y, QN_TEXT_PLAIN, shown);
}

/* Puts colons into an angle that is written as ddmmss.s. */
static QnFigure sexagesimal(double packed, int decimals)
{
    const double unit = pow(10, decimals);
    char digits[16];
    g_snprintf(digits, sizeof digits, "%0*.*f", 7 + decimals, decimals,
               floor(fabs(packed) * unit + 1e-3) / unit);
    QnFigure figure;
    g_snprintf(figure.text, sizeof figure.text, "%.2s:%.2s:%s", digits, digits + 2, digits + 4);
    return figure;
}

static void add_sky(QnPage *page, const QnObservation *observation, const QnRecording *file)
{
    qn_page_fact(page, "Source", "%s", *file->source ? file->source : "unknown");
    if (qn_recording_has_position(file))
        qn_page_fact(page, "RA, Dec", "%s  %c%s", sexagesimal(file->ra, 2).text,
                     file->dec < 0 ? '-' : '+', sexagesimal(file->dec, 1).text);
    else
        qn_page_fact(page, "RA, Dec", "unknown");
    qn_page_fact(page, "Telescope", "%s", *file->telescope ? file->telescope : "unknown");
    if (isnan(qn_epoch_mjd(observation, 0)))
        qn_page_fact(page, "Start MJD", "unknown");
    else
        qn_page_fact(page, "Start MJD", "%.9f", qn_epoch_mjd(observation, 0));
}

static void add_data(QnPage *page, const QnObservation *observation, const QnRecording *file)
{
    const char *frame = qn_epoch_frame(observation);
    if (isnan(qn_epoch_mhz(observation)))
        qn_page_fact(page, "Times", "%s, frequency unknown", frame);
    else
        qn_page_fact(page, "Times", "%s, at %.8g MHz", frame, qn_epoch_mhz(observation));
    double mhz[2];
    qn_page_band(observation, mhz);
    if (file->high_mhz > 0)
        qn_page_fact(page, "Band", "%.6g to %.6g MHz", mhz[0], mhz[1]);
    else
        qn_page_fact(page, "Band", "unknown");
    qn_page_fact(
        page, "Length", "%s, in samples of %s",
        qn_format_duration((double)MIN(file->samples, observation->samples) * file->sample_s).text,
        qn_format_duration(file->sample_s).text);
    const char *cleaning = observation->cleaning.is_auto ? "auto" : "none";
    if (file->kind == QN_FILTERBANK)
        qn_page_fact(page, "Data", "%u of %u channels, clean %s", observation->live->len,
                     file->channels, cleaning);
    else
        qn_page_fact(page, "Data", "%s, clean %s",
                     file->kind == QN_SERIES ? "time series" : "voltages", cleaning);
}

QnPage qn_page_new(const QnObservation *observation, const QnRecording *recording,
                   const char *title, ...)
{
    QnPage page = {qn_picture_new(WIDTH, HEIGHT), OWN_FACTS};
    va_list args;
    va_start(args, title);
    g_autofree char *heading = g_strdup_vprintf(title, args);
    va_end(args);
    qn_picture_text(page.picture, MARGIN, 38, QN_TEXT_HEADING, heading);

    const QnRecording *file = recording ? recording : observation->head;
    const guint series = recording ? 1 : observation->recordings->len;
    const guint others = (file->files ? file->files->len : series) - 1;
    g_autofree char *name = g_path_get_basename(file->path ? file->path : "made-up data");
    g_autofree char *shown = qn_text_shorten(name, LONGEST_NAME);
    g_autofree char *files = others ? g_strdup_printf("%s and %u more", shown, others) : NULL;
    qn_picture_text(page.picture, MARGIN, 64, QN_TEXT_PLAIN, files ? files : shown);
    add_sky(&page, observation, file);
    add_data(&page, observation, file);
    page.facts = 0;
    return page;
}

QnPageColumn qn_page_column(unsigned index, unsigned columns, double side_width)
{
    const double width = (WIDTH - 8.0) / columns;
    const double left = 8 + width * index + AXIS_ROOM;
    const double end = 8 + width * (index + 1) - MARGIN;
    const double right = side_width > 0 ? end - side_width - GAP : end;
    return (QnPageColumn){.upper = {left, UPPER_TOP, right, UPPER_BOTTOM},
                          .lower = {left, LOWER_TOP, right, LOWER_BOTTOM},
                          .side = {right + GAP, LOWER_TOP, end, LOWER_BOTTOM},
                          .corner = {right + GAP, UPPER_TOP, end, UPPER_BOTTOM},
                          .whole = {left, UPPER_TOP, right, LOWER_BOTTOM}};
}

QnRect qn_rect_above_label(QnRect frame)
{
    frame.bottom -= LABEL_ROOM;
    return frame;
}

/* Panels */

void qn_page_draw_dms(QnPicture *picture, QnRect frame, const GArray *curve, const GArray *found,
                      const double dms[2], double dm)
{
    const QnSeries series = qn_series_of(curve, TRUE);
    QnPlot plot = {.title = found->len ? "S/N against DM. Grey: the search's detections"
                                       : "S/N against DM",
                   .x_label = QN_DM_LABEL,
                   .y_label = "S/N",
                   .series = &series,
                   .n_series = 1,
                   .backdrop = qn_series_of(found, FALSE),
                   .stripe = {dm, nextafter(dm, INFINITY)},
                   .x = {dms[0], dms[1]}};
    for (size_t i = 0; i < series.count; i++)
        plot.y[1] = fmax(plot.y[1], 1.08 * series.points[i].y);
    for (size_t i = 0; i < plot.backdrop.count; i++)
        plot.y[1] = fmax(plot.y[1], 1.08 * plot.backdrop.points[i].y);
    qn_picture_plot(picture, frame.bottom < LOWER_TOP ? qn_rect_above_label(frame) : frame, &plot);
}

void qn_page_draw_side(QnPicture *picture, QnRect frame, const char *title, const double *snrs,
                       const QnImage *image)
{
    g_autoptr(GArray) points = qn_curve_of_steps(snrs, image->rows, image->y, TRUE);
    const QnSeries series = qn_series_of(points, TRUE);
    QnPlot plot = {.title = title,
                   .x_label = "S/N",
                   .series = &series,
                   .n_series = 1,
                   .x = {0, 2},
                   .y = {image->y[0], image->y[1]}};
    for (size_t row = 0; row < image->rows; row++) {
        plot.x[0] = fmin(plot.x[0], 1.1 * snrs[row]);
        plot.x[1] = fmax(plot.x[1], 1.1 * snrs[row]);
    }
    qn_picture_plot(picture, frame, &plot);
}

/* Points */

GArray *qn_curve_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(QnPlotPoint));
}

void qn_curve_add(GArray *points, double x, double y)
{
    g_array_append_vals(points, &(QnPlotPoint){x, y, NAN}, 1);
}

GArray *qn_curve_of_steps(const double *values, size_t count, const double ends[2],
                          gboolean upright)
{
    GArray *points = qn_curve_new();
    for (size_t i = 0; i < count; i++) {
        for (size_t edge = i; edge <= i + 1; edge++) {
            const double at = ends[0] + (ends[1] - ends[0]) * (double)edge / (double)count;
            qn_curve_add(points, upright ? values[i] : at, upright ? at : values[i]);
        }
    }
    return points;
}

QnSeries qn_series_of(const GArray *points, gboolean joined)
{
    return (QnSeries){NULL, (const QnPlotPoint *)points->data, points->len, joined};
}

/* Rows */

QnNoise qn_row_noise(const double *row, size_t columns, QnSlice pulse)
{
    QnNoise noise = {NAN, 0};
    for (int round = 0; round < CLIPPING_ROUNDS; round++) {
        double count = 0;
        double mean = 0;
        double squares = 0;
        for (size_t i = pulse.count; i < columns; i++) {
            const double value = row[(pulse.first + i) % columns];
            if (isnan(value) || fabs(value - noise.level) > OUTLIER * noise.deviation)
                continue;
            const double step = value - mean;
            mean += step / ++count;
            squares += step * (value - mean);
        }
        if (count == 0 || (round > 0 && squares == 0))
            break;
        noise = (QnNoise){mean, sqrt(squares / fmax(count - 1, 1))};
    }
    return noise;
}

static gboolean is_constant(const double *row, size_t columns)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < columns; i++) {
        low = fmin(low, row[i]);
        high = fmax(high, row[i]);
    }
    return !(low < high);
}

/* A few columns may be quiet by chance, so short rows count as no quieter than the median row. */
void qn_rows_standardise(double *values, size_t rows, size_t columns, QnSlice pulse)
{
    g_autofree QnNoise *noises = g_new(QnNoise, rows);
    g_autofree double *deviations = g_new(double, rows);
    size_t noisy = 0;
    for (size_t row = 0; row < rows; row++) {
        noises[row] = qn_row_noise(values + row * columns, columns, pulse);
        if (noises[row].deviation > 0)
            deviations[noisy++] = noises[row].deviation;
    }
    const double usual = noisy > 0 ? qn_median(deviations, noisy) : 1;
    for (size_t row = 0; row < rows; row++) {
        double *first = values + row * columns;
        const QnNoise noise = noises[row];
        const gboolean is_trusted =
            columns - pulse.count >= TRUSTED_COLUMNS && noise.deviation > QUIETEST * usual;
        const double unit = is_constant(first, columns) ? NAN
                            : is_trusted                ? noise.deviation
                                                        : fmax(noise.deviation, usual);
        for (size_t i = 0; i < columns; i++)
            first[i] = (first[i] - noise.level) / unit;
    }
}

double qn_row_snr(const double *row, size_t columns, QnSlice boxcar)
{
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < boxcar.count; i++) {
        const double value = row[(boxcar.first + i) % columns];
        sum += isnan(value) ? 0 : value;
        count += isnan(value) ? 0 : 1;
    }
    return count > 0 ? sum / sqrt(count) : NAN;
}

/* Each of the rows has an S/N of about 3 or more. */
size_t qn_rows_for(double snr, size_t most)
{
    size_t rows = FEWEST_ROWS;
    while (rows < most && 2 * (double)rows <= snr * snr / 8)
        rows *= 2;
    return MIN(rows, most);
}

QnShades qn_image_shades(const QnImage *image, const char *label)
{
    QnShades shades = {.label = label, .low = -2, .high = 4, .knee = 8};
    for (size_t i = 0; i < image->rows * image->columns; i++)
        shades.high = fmax(shades.high, image->values[i]);
    return shades;
}

void qn_page_band(const QnObservation *observation, double mhz[2])
{
    const double middle = qn_band_mhz(observation, 0, 1);
    const double half = 2 * (qn_band_mhz(observation, 0, 2) - middle);
    mhz[0] = middle - half;
    mhz[1] = middle + half;
}
