#include "workloads/radio/ffa/ffa.h"

#include <math.h>

#include "base/error.h"
#include "workloads/radio/ffa/tables.h"

extern const QnSource qn_cl_ffa_flatten, qn_cl_ffa_fold, qn_cl_ffa_peaks;

enum {
    MEANS,
    MEDIANS,
    SUMS,
    TOTALS,
    BASES,
    WORK,
    LEVELS,
    CELLS,
    DETECTIONS,
    BEST,
    BUFFERS,
};

enum {
    AVERAGE,
    MEDIAN,
    FLATTEN,
    SPANS,
    DOWNSAMPLE,
    LEVEL,
    FIT,
    SURVEY,
    PICK,
    KERNELS,
};

enum {
    MERGE,
    SCORE,
    MEASURE,
    RANGE_KERNELS,
};

enum {
    SPAN = 2048, /* This constant and the next two must match the kernels. */
    AVERAGING_TEAM = 32,
    CELL_BYTES = 16,
    POLYNOMIAL_BYTES = 4 * sizeof(float),
    KEPT_IN_ALL = 4096, /* Peaks kept of a series, unless that leaves a stratum very few. */
};

typedef struct {
    const QnFfaRange *plan;
    QnFfaShape shape;
    uint32_t first_stratum;
    GBytes *steps, *folds;
    QnBuffer *tables[QN_FFA_TABLES], *snr, *redness, *polynomials;
    QnKernel *kernels[RANGE_KERNELS];
} Range;

struct QnFfa {
    const QnTools *tools;
    const QnFfaPlan *plan;
    uint32_t area, strata, kept;
    double least_snr; /* Of the last search. */
    QnBuffer *buffers[BUFFERS];
    QnKernel *kernels[KERNELS];
    Range ranges[];
};

void qn_ffa_areas(const QnFfaPlan *plan, uint64_t *least, uint64_t *whole)
{
    *least = *whole = 0;
    for (guint i = 0; i < plan->ranges->len; i++) {
        const QnFfaShape shape = qn_ffa_shape(plan, i);
        *least = MAX(*least, shape.least_area);
        *whole = MAX(*whole, shape.whole_area);
    }
}

static uint32_t spans_of(const QnFfaPlan *plan)
{
    return (plan->samples + SPAN - 1) / SPAN;
}

static uint32_t kept_of(uint32_t strata)
{
    return CLAMP(KEPT_IN_ALL / MAX(strata, 1), 4, 64);
}

static uint64_t snr_bytes(const QnFfaRange *range)
{
    return sizeof(float) * range->n_widths * range->trials;
}

static uint64_t redness_bytes(const QnFfaRange *range, const QnFfaShape *shape)
{
    return sizeof(float) * range->n_widths * MAX(shape->measured, 1);
}

static QnFfaMedian median_of(const QnFfaRange *range, guint fold)
{
    return g_array_index(range->steps, QnFfaStep, g_array_index(range->folds, QnFfaFold, fold).step)
        .median;
}

/* Adds the ranges' own buffers to `need`. */
static void size_up(const QnFfaPlan *plan, uint32_t slots, uint32_t area, uint64_t *bytes,
                    QnNeed *need)
{
    uint32_t strata = 0;
    for (guint i = 0; i < plan->ranges->len; i++) {
        const QnFfaRange *range = &g_array_index(plan->ranges, QnFfaRange, i);
        const QnFfaShape shape = qn_ffa_shape(plan, i);
        qn_need_add(need, shape.bytes, QN_FFA_TABLES);
        qn_need_add(need,
                    (uint64_t[]){snr_bytes(range), redness_bytes(range, &shape),
                                 (uint64_t)POLYNOMIAL_BYTES * range->n_widths},
                    3);
        bytes[LEVELS] = MAX(bytes[LEVELS], sizeof(float) * range->n_widths * MAX(shape.runs, 1));
        bytes[CELLS] = MAX(bytes[CELLS], (uint64_t)CELL_BYTES * range->n_widths * shape.cells);
        bytes[DETECTIONS] = MAX(bytes[DETECTIONS], sizeof(QnDeviceDetection) * shape.cells);
        strata += shape.cells / QN_RADIO_ITEMS;
    }
    bytes[MEANS] = bytes[MEDIANS] =
        sizeof(float) *
        (plan->samples / median_of(&g_array_index(plan->ranges, QnFfaRange, 0), 0).run);
    bytes[SUMS] = sizeof(float) * SPAN * spans_of(plan);
    bytes[TOTALS] = bytes[BASES] = sizeof(int64_t) * (spans_of(plan) + 1);
    bytes[WORK] = 3 * sizeof(float) * area;
    bytes[BEST] = qn_best_bytes((uint64_t)slots * strata, kept_of(strata));
}

void qn_ffa_need(const QnFfaPlan *plan, uint32_t slots, uint32_t area, QnNeed *need)
{
    uint64_t bytes[BUFFERS] = {0};
    size_up(plan, slots, area, bytes, need);
    qn_need_add(need, bytes, BUFFERS);
}

static gboolean open_range(QnFfa *ffa, uint32_t index, GError **error)
{
    QnStream *stream = ffa->tools->stream;
    Range *range = &ffa->ranges[index];
    range->plan = &g_array_index(ffa->plan->ranges, QnFfaRange, index);
    range->shape = qn_ffa_shape(ffa->plan, index);
    range->first_stratum = ffa->strata;
    ffa->strata += range->shape.cells / QN_RADIO_ITEMS;
    g_autoptr(GPtrArray) tables = qn_ffa_tables(ffa->plan, index);
    range->steps = g_bytes_ref(tables->pdata[QN_FFA_STEPS]);
    range->folds = g_bytes_ref(tables->pdata[QN_FFA_FOLDS]);
    for (QnFfaTable table = 0; table < QN_FFA_TABLES; table++) {
        range->tables[table] = qn_buffer_new_from(stream, tables->pdata[table], error);
        if (!range->tables[table])
            return FALSE;
    }
    g_autoptr(GString) options = g_string_new(NULL);
    g_string_printf(options, "-DTEAM=%u -DMOST_BINS=%u", range->shape.team,
                    range->plan->range.max_bins);
    qn_define_widths(options, range->plan->widths, range->plan->n_widths);
    return (range->snr = qn_buffer_new(stream, snr_bytes(range->plan), error)) &&
           (range->redness =
                qn_buffer_new(stream, redness_bytes(range->plan, &range->shape), error)) &&
           (range->polynomials =
                qn_buffer_new(stream, (size_t)POLYNOMIAL_BYTES * range->plan->n_widths, error)) &&
           qn_buffer_fill(range->polynomials, 0, error) &&
           qn_kernels_new(stream, &qn_cl_radio_group, &qn_cl_ffa_fold, options->str,
                          (const char *const[]){"merge_rows", "score_rows", "measure_folds", NULL},
                          range->kernels, error);
}

QnFfa *qn_ffa_new(const QnTools *tools, const QnFfaPlan *plan, uint32_t slots, uint32_t area,
                  GError **error)
{
    static const char *const flattening[] = {"average_runs", "find_medians", "sum_flattened",
                                             "sum_spans",    "downsample",   NULL};
    static const char *const peaks[] = {"level_runs", "fit_levels", "survey_cells", "pick_peaks",
                                        NULL};
    g_autoptr(QnFfa) ffa = g_malloc0(sizeof(QnFfa) + plan->ranges->len * sizeof(Range));
    ffa->tools = tools;
    ffa->plan = plan;
    ffa->area = area;
    if (!qn_kernels_new(tools->stream, &qn_cl_radio_group, &qn_cl_ffa_flatten, "", flattening,
                        ffa->kernels, error) ||
        !qn_kernels_new(tools->stream, &qn_cl_radio_group, &qn_cl_ffa_peaks, "", peaks,
                        ffa->kernels + LEVEL, error))
        return NULL;
    for (guint i = 0; i < plan->ranges->len; i++) {
        if (!open_range(ffa, i, error))
            return NULL;
    }
    ffa->kept = kept_of(ffa->strata);
    uint64_t bytes[BUFFERS] = {0};
    size_up(plan, slots, area, bytes, &(QnNeed){0});
    return qn_buffers_new(tools->stream, bytes, BUFFERS, ffa->buffers, error)
               ? g_steal_pointer(&ffa)
               : NULL;
}

void qn_ffa_free(QnFfa *ffa)
{
    if (!ffa)
        return;
    qn_buffers_free(ffa->buffers, BUFFERS);
    qn_kernels_free(ffa->kernels, KERNELS);
    for (Range *range = ffa->ranges; range < ffa->ranges + ffa->plan->ranges->len; range++) {
        qn_buffers_free(range->tables, QN_FFA_TABLES);
        qn_buffer_free(range->snr);
        qn_buffer_free(range->redness);
        qn_buffer_free(range->polynomials);
        qn_kernels_free(range->kernels, G_N_ELEMENTS(range->kernels));
        g_bytes_unref(range->steps);
        g_bytes_unref(range->folds);
    }
    g_free(ffa);
}

static QnArg arg(const QnFfa *ffa, int buffer)
{
    return QN_BUFFER(ffa->buffers[buffer]);
}

static gboolean flatten(const QnFfa *ffa, QnRow series, QnFfaMedian median, GError **error)
{
    const QnFfaPlan *plan = ffa->plan;
    QnStream *stream = ffa->tools->stream;
    const uint32_t count = plan->samples / median.run;
    return QN_LAUNCH(stream, ffa->kernels[AVERAGE], qn_groups_for((uint64_t)count * AVERAGING_TEAM),
                     error, QN_BUFFER(series.buffer), QN_NUMBER(series.offset),
                     QN_NUMBER(median.run), QN_NUMBER(count), arg(ffa, MEANS)) &&
           QN_LAUNCH(stream, ffa->kernels[MEDIAN], count, error, arg(ffa, MEANS), QN_NUMBER(count),
                     QN_NUMBER(median.window), arg(ffa, MEDIANS)) &&
           QN_LAUNCH(stream, ffa->kernels[FLATTEN], spans_of(plan), error, QN_BUFFER(series.buffer),
                     QN_NUMBER(series.offset), QN_NUMBER(plan->samples), arg(ffa, MEDIANS),
                     QN_NUMBER(median.run), QN_NUMBER(count), arg(ffa, SUMS), arg(ffa, TOTALS)) &&
           QN_LAUNCH(stream, ffa->kernels[SPANS], 1, error, arg(ffa, TOTALS),
                     QN_NUMBER(spans_of(plan)), QN_NUMBER(plan->samples), arg(ffa, BASES));
}

/* Where the downsampled series of a fold ends. */
static uint32_t series_end(const Range *range, guint fold)
{
    const QnDeviceStep *steps = g_bytes_get_data(range->steps, NULL);
    return steps[g_array_index(range->plan->folds, QnFfaFold, fold).step + 1].start;
}

/* The downsampled series of the folds from `first` up to `end` must be in the work area. */
static gboolean measure_redness(const QnFfa *ffa, const Range *range, guint first, guint end,
                                GError **error)
{
    const QnDeviceFold *folds = g_bytes_get_data(range->folds, NULL);
    const uint32_t first_trial = range->plan->trials - range->shape.measured;
    guint few = end;
    while (few > first && folds[few - 1].first_trial >= first_trial)
        few--;
    return few == end ||
           QN_LAUNCH(ffa->tools->stream, range->kernels[MEASURE], end - few, error, arg(ffa, WORK),
                     QN_BUFFER(range->tables[QN_FFA_FOLDS]), QN_NUMBER(few),
                     QN_NUMBER(folds[first].series), QN_NUMBER(first_trial),
                     QN_NUMBER(range->shape.measured), QN_BUFFER(range->redness));
}

/* Later folds have no more rows than earlier ones, so the folds that need a pass come first. */
static gboolean fold_together(const QnFfa *ffa, const Range *range, guint first, guint end,
                              GError **error)
{
    QnStream *stream = ffa->tools->stream;
    const QnDeviceFold *folds = g_bytes_get_data(range->folds, NULL);
    const QnDeviceFold *head = folds + first;
    if (!QN_LAUNCH(
            stream, ffa->kernels[DOWNSAMPLE],
            qn_groups_for(series_end(range, end - 1) - head->series), error, arg(ffa, SUMS),
            arg(ffa, BASES), QN_NUMBER(ffa->plan->samples), QN_BUFFER(range->tables[QN_FFA_STEPS]),
            QN_NUMBER(g_array_index(range->plan->folds, QnFfaFold, first).step), arg(ffa, WORK)) ||
        !measure_redness(ffa, range, first, end, error))
        return FALSE;
    guint reach = first;
    for (uint32_t pass = head->passes; pass-- > 0;) {
        while (reach < end && folds[reach].passes > pass)
            reach++;
        const QnArg args[] = {arg(ffa, WORK),
                              QN_NUMBER(ffa->area),
                              QN_BUFFER(range->tables[QN_FFA_FOLDS]),
                              QN_BUFFER(range->tables[QN_FFA_TILES]),
                              QN_NUMBER(head->first_tile),
                              QN_NUMBER(head->series),
                              QN_NUMBER(head->work),
                              pass ? QN_NUMBER(pass) : QN_BUFFER(range->snr),
                              QN_NUMBER(range->plan->trials)};
        if (!qn_stream_launch(stream, range->kernels[pass ? MERGE : SCORE],
                              folds[reach].first_tile - head->first_tile, args,
                              G_N_ELEMENTS(args) - (pass ? 1 : 0), error))
            return FALSE;
    }
    return TRUE;
}

/* `taken` is the median that the series was last flattened with. */
static gboolean fold_range(const QnFfa *ffa, const Range *range, QnRow series, QnFfaMedian *taken,
                           GError **error)
{
    const QnDeviceFold *folds = g_bytes_get_data(range->folds, NULL);
    const guint count = range->plan->folds->len;
    for (guint first = 0, end = 1; first < count; first = end++) {
        const QnFfaMedian median = median_of(range->plan, first);
        if (!qn_ffa_median_equal(median, *taken) && !flatten(ffa, series, median, error))
            return FALSE;
        *taken = median;
        while (end < count && qn_ffa_median_equal(median, median_of(range->plan, end)) &&
               folds[end + 1].work - folds[first].work <= ffa->area &&
               series_end(range, end) - folds[first].series <= ffa->area)
            end++;
        if (!fold_together(ffa, range, first, end, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean find_peaks(const QnFfa *ffa, const Range *range, uint32_t slot, GError **error)
{
    QnStream *stream = ffa->tools->stream;
    const QnFfaShape *shape = &range->shape;
    const uint32_t widths = range->plan->n_widths;
    const uint32_t trials = range->plan->trials;
    const uint32_t strata = shape->cells / QN_RADIO_ITEMS;
    if (shape->runs && (!QN_LAUNCH(stream, ffa->kernels[LEVEL], (size_t)widths * shape->runs, error,
                                   QN_BUFFER(range->snr), QN_NUMBER(trials), QN_NUMBER(shape->runs),
                                   QN_NUMBER(trials / shape->runs), arg(ffa, LEVELS)) ||
                        !QN_LAUNCH(stream, ffa->kernels[FIT], widths, error, arg(ffa, LEVELS),
                                   QN_NUMBER(shape->runs), QN_BUFFER(range->tables[QN_FFA_WEIGHTS]),
                                   QN_BUFFER(range->polynomials))))
        return FALSE;
    return QN_LAUNCH(stream, ffa->kernels[SURVEY], (size_t)widths * strata, error,
                     QN_BUFFER(range->snr), QN_NUMBER(trials),
                     QN_BUFFER(range->tables[QN_FFA_TRIALS]),
                     QN_BUFFER(range->tables[QN_FFA_CELL_STARTS]), QN_NUMBER(shape->cells),
                     QN_BUFFER(range->polynomials), qn_float_arg(ffa->least_snr),
                     QN_BUFFER(range->redness), QN_NUMBER(shape->measured), arg(ffa, CELLS)) &&
           QN_LAUNCH(stream, ffa->kernels[PICK], strata, error, arg(ffa, CELLS),
                     QN_NUMBER(shape->cells), QN_NUMBER(widths), arg(ffa, DETECTIONS)) &&
           qn_tools_keep_best(ffa->tools, ffa->buffers[DETECTIONS], strata, ffa->buffers[BEST],
                              slot * ffa->strata + range->first_stratum, ffa->kept, error);
}

gboolean qn_ffa_search(QnFfa *ffa, QnRow series, double least_snr, uint32_t slot, GError **error)
{
    gboolean ok = TRUE;
    QnFfaMedian taken = {0};
    ffa->least_snr = least_snr;
    for (const Range *range = ffa->ranges; ok && range < ffa->ranges + ffa->plan->ranges->len;
         range++)
        ok = fold_range(ffa, range, series, &taken, error) && find_peaks(ffa, range, slot, error);
    return ok;
}

gboolean qn_ffa_collect(QnFfa *ffa, uint32_t count, uint32_t first, uint32_t stride, QnSink *sink,
                        GError **error)
{
    g_autoptr(GArray) list =
        qn_best_read(ffa->buffers[BEST], count * ffa->strata, ffa->kept, sink, error);
    for (guint i = 0; list && i < list->len; i++) {
        QnDetection detection = g_array_index(list, QnDetection, i);
        const uint32_t stratum = detection.trial;
        uint32_t range = ffa->plan->ranges->len - 1;
        while (ffa->ranges[range].first_stratum > stratum % ffa->strata)
            range--;
        detection.place = qn_ffa_place(range, (uint32_t)detection.place);
        detection.trial = first + stratum / ffa->strata * stride;
        if (!qn_ffa_has(ffa->plan, detection.place, detection.detail % QN_PEAK_DETAIL))
            return qn_fail(error, QN_ERROR_CHECK, "it found a period that it has not tried");
        sink->take(sink->user, detection);
    }
    return list != NULL;
}

gboolean qn_ffa_peek(QnFfa *ffa, uint64_t place, uint32_t width, float *snr, float *threshold,
                     GError **error)
{
    const Range *range = &ffa->ranges[place >> 32];
    const size_t index = (size_t)width * range->plan->trials + (uint32_t)place;
    const float x = qn_ffa_device_trial(ffa->plan, place).x;
    const uint32_t from_end = range->plan->trials - (uint32_t)place;
    float fit[4];
    float redness = 0;
    if (!qn_buffer_read(range->snr, sizeof *snr * index, snr, sizeof *snr, error) ||
        !qn_buffer_read(range->polynomials, sizeof fit * width, fit, sizeof fit, error) ||
        (from_end <= range->shape.measured &&
         !qn_buffer_read(range->redness,
                         sizeof redness * ((width + 1) * range->shape.measured - from_end),
                         &redness, sizeof redness, error)))
        return FALSE;
    *threshold = fmaxf(fit[0] + x * (fit[1] + x * fit[2]), (float)ffa->least_snr * redness);
    return TRUE;
}
