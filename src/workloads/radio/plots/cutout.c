/* The bands are dedispersed at the burst's DM. Shifting them gives the DMs nearby, since a band is
 * too narrow to be smeared by the difference. Time series have no bands, but may have neighbours.
 */
#include "workloads/radio/plots/cutout.h"

#include <math.h>

#include "workloads/radio/host_series.h"

static const double SHOWN_S = 4;  /* Wide bursts are shown with fewer widths, to read less. */
static const double MARGIN_S = 1; /* This is on each side. */

enum {
    MOST_BANDS = 128,
    FEWEST_WIDTHS = 16,
    MOST_WIDTHS = 64,
    MOST_SHOWN = 256, /* This and the next count columns, as near as whole samples allow. */
    MOST_MARGIN = 256,
    SMEAR_SHARE = 3, /* The plane's last DM smears the burst over a third of what is shown. */
    STEPS = 32,      /* The plane's rows on each side of the burst's DM. */
    PIECE_VALUES = 1 << 24,
};

/* A cutout in the making. */
typedef struct {
    QnObservation *observation;
    const QnCandidate *burst;
    QnCutout *cutout;
    double *variances; /* Each band's. */
    /* The power of a part of one channel's band changes slowly: so many samples count as one. */
    size_t blur;
} Cutter;

/* A bright burst is cut finely enough to show its shape. */
static double columns_in_width(double snr)
{
    return snr >= 50 ? 8 : snr >= 25 ? 4 : 2;
}

static void lay_out(Cutter *cutter)
{
    const QnRecording *head = cutter->observation->head;
    QnCutout *cutout = cutter->cutout;
    cutout->bands = head->kind == QN_VOLTAGES ? qn_bands_of(cutter->observation)
                                              : MIN(head->channels, MOST_BANDS);
    cutter->blur = head->channels == 1 ? cutout->bands : 1;
    const size_t width = cutter->burst->width;
    const double seen = (double)MAX(width, MAX(cutter->blur, 2));
    const double in_width = columns_in_width(cutter->burst->best.snr);
    const double widths = CLAMP(SHOWN_S / (seen * head->sample_s), FEWEST_WIDTHS,
                                fmin(MOST_WIDTHS, MOST_SHOWN / in_width));
    cutout->each =
        (size_t)fmax((double)width / fmax(in_width, 2 * widths < MOST_WIDTHS ? 4 : 2), 1);
    const size_t boxcar = (width + cutout->each / 2) / cutout->each;
    const size_t before = (size_t)(widths * seen / (double)cutout->each - (double)boxcar) / 2;
    const size_t shown = 2 * before + boxcar;
    const size_t margin =
        MAX((size_t)fmin(MARGIN_S / ((double)cutout->each * head->sample_s), MOST_MARGIN),
            shown / SMEAR_SHARE / 2 + boxcar);
    cutout->columns = shown + 2 * margin;
    cutout->shown = (QnSlice){margin, shown};
    cutout->boxcar = (QnSlice){margin + before, boxcar};
    cutout->near = (QnSlice){cutout->boxcar.first - boxcar, 4 * boxcar};
    cutout->first = cutter->burst->start - (int64_t)(cutout->boxcar.first * cutout->each);
}

/* Reading */

/* The delay of a band's lowest channel, or of its highest. Bands are counted from the bottom. */
static int64_t delay_of(const QnObservation *observation, const QnExcerpt *excerpt, size_t band,
                        gboolean of_highest)
{
    const QnRecording *file = excerpt->recording;
    double mhz[2];
    qn_page_band(observation, mhz);
    const gboolean is_channel = file->kind == QN_FILTERBANK && excerpt->bands == file->channels;
    const double place = (double)band + (is_channel ? 0.5 : of_highest ? 1 : 0);
    const double edge = mhz[0] + (mhz[1] - mhz[0]) * place / excerpt->bands;
    return file->kind == QN_SERIES
               ? 0
               : qn_delay(observation, excerpt->dm, CLAMP(edge, file->low_mhz, file->high_mhz));
}

/* Returns a trial's sums as [band][column] from the sample `first` on, the lowest band first. */
static double *read_columns(const Cutter *cutter, uint32_t trial, size_t bands, int64_t first,
                            GError **error)
{
    const size_t each = cutter->cutout->each;
    const size_t columns = cutter->cutout->columns;
    QnExcerpt excerpt = qn_excerpt_of(cutter->observation, trial, 0, 0);
    const gboolean has_channels = excerpt.recording->kind == QN_FILTERBANK;
    excerpt.first = has_channels ? first : MAX(first, 0);
    excerpt.bands = (uint32_t)bands;
    const int64_t end = MIN(first + (int64_t)(columns * each), (int64_t)excerpt.recording->samples);
    g_autofree double *sums = g_new0(double, bands *columns);
    for (; excerpt.first < end; excerpt.first += (int64_t)excerpt.count) {
        excerpt.count = MIN(PIECE_VALUES / bands, (size_t)(end - excerpt.first));
        g_autofree float *series = qn_not_stopped(cutter->observation->rt, error)
                                       ? qn_host_series(cutter->observation, &excerpt, error)
                                       : NULL;
        if (!series)
            return NULL;
        const size_t done = (size_t)(excerpt.first - first);
        for (size_t band = 0; band < bands; band++) {
            for (size_t i = 0; i < excerpt.count; i++)
                sums[(bands - 1 - band) * columns + (done + i) / each] +=
                    series[band * excerpt.count + i];
        }
    }
    for (size_t band = 0; band < bands; band++) {
        const int64_t band_start =
            has_channels ? -delay_of(cutter->observation, &excerpt, band, TRUE) : 0;
        const int64_t band_end = (int64_t)excerpt.recording->samples -
                                 delay_of(cutter->observation, &excerpt, band, FALSE);
        for (size_t column = 0; column < columns; column++) {
            const int64_t start = first + (int64_t)(column * each);
            if (start < band_start || start + (int64_t)each > band_end)
                sums[band * columns + column] = NAN;
        }
    }
    return g_steal_pointer(&sums);
}

/* A trial's whole band, in deviations. */
static double *read_series(const Cutter *cutter, uint32_t trial, int64_t first, GError **error)
{
    double *row = read_columns(cutter, trial, 1, first, error);
    if (row)
        qn_rows_standardise(row, 1, cutter->cutout->columns, cutter->cutout->near);
    return row;
}

/* Other DMs */

/* The sum of the bands as if the DM were `more_dm` higher, in deviations. The middle of the sweep
 * stays in its place. */
static double *add_bands(const Cutter *cutter, double more_dm)
{
    const QnObservation *observation = cutter->observation;
    const QnCutout *cutout = cutter->cutout;
    const size_t columns = cutout->columns;
    double *sums = g_new0(double, columns);
    g_autofree double *variances = g_new0(double, columns);
    for (size_t band = 0; band < cutout->bands; band++) {
        const double mhz =
            qn_band_mhz(observation, (uint32_t)(cutout->bands - 1 - band), (uint32_t)cutout->bands);
        const double lag =
            more_dm == 0 ? 0
                         : qn_lag(observation, more_dm, mhz) - more_dm * qn_sweep(observation) / 2;
        const size_t shift = (size_t)lround(lag / (double)cutout->each); /* It may wrap. */
        for (size_t i = 0; i < columns; i++) {
            const double value =
                i + shift < columns ? cutout->by_band[band * columns + i + shift] : NAN;
            sums[i] += isnan(value) ? 0 : value;
            variances[i] += isnan(value) ? 0 : cutter->variances[band];
        }
    }
    for (size_t i = 0; i < columns; i++)
        sums[i] = variances[i] > 0 ? sums[i] / sqrt(variances[i]) : NAN;
    return sums;
}

static uint32_t nearest_trial(const QnObservation *observation, double dm)
{
    uint32_t trial = 0;
    while (trial + 1 < observation->dms->len &&
           qn_trial_dm(observation, trial + 1) - dm < dm - qn_trial_dm(observation, trial))
        trial++;
    return trial;
}

/* How far the plane reaches from the burst's DM. Time series must reach their neighbours. */
static double reach_of(const Cutter *cutter)
{
    const QnObservation *observation = cutter->observation;
    const QnCutout *cutout = cutter->cutout;
    const double smear = (double)(cutout->shown.count * cutout->each) / SMEAR_SHARE;
    const double reach = qn_sweep(observation) > 0 ? smear / qn_sweep(observation) : 0;
    if (observation->head->kind != QN_SERIES)
        return cutout->bands > 1 ? reach : 0;
    const uint32_t trial = cutter->burst->best.trial;
    const uint32_t trials = reach > 0 ? 2 : STEPS / 2;
    const double dm = qn_trial_dm(observation, trial);
    const double neighbours =
        fmax(dm - qn_trial_dm(observation, trial - MIN(trial, trials)),
             qn_trial_dm(observation, MIN(trial + trials, observation->dms->len - 1)) - dm);
    return neighbours > 0 ? fmax(reach, neighbours) : 0;
}

/* Fills a row of the plane from a series in deviations, and adds its point to the curve. */
static void add_row(const Cutter *cutter, size_t row, const double *series, double dm)
{
    QnCutout *cutout = cutter->cutout;
    const QnSlice shown = cutout->shown;
    const size_t blur = MAX(cutter->blur / cutout->each, 1);
    const size_t narrowest = MAX(cutout->boxcar.count, blur);
    const double scale = 1 / sqrt((double)blur);
    cutout->lateness = narrowest % 2 ? 0 : -0.5;
    for (size_t i = 0; i < shown.count; i++) {
        const QnSlice boxcar = {shown.first + i - narrowest / 2, narrowest};
        cutout->plane[row * shown.count + i] = scale * qn_row_snr(series, cutout->columns, boxcar);
    }
    const double more_dm = dm - qn_trial_dm(cutter->observation, cutter->burst->best.trial);
    const double smear = fabs(more_dm) * qn_sweep(cutter->observation) / (double)cutout->each;
    const size_t smeared = narrowest + MIN((size_t)ceil(smear), shown.count / SMEAR_SHARE);
    const size_t middle = cutout->boxcar.first + cutout->boxcar.count / 2;
    double best = NAN;
    for (size_t width = narrowest; width <= smeared; width += MAX(width / 4, 1)) {
        for (size_t at = middle - smeared / 2 - 1; at + width <= middle + smeared / 2 + 2; at++)
            best = fmax(best, qn_row_snr(series, cutout->columns, (QnSlice){at, width}));
    }
    qn_curve_add(cutout->by_dm, dm, scale * best);
}

/* `noise` is that of the bands' sum. */
static gboolean make_plane(const Cutter *cutter, QnNoise noise, GError **error)
{
    const QnObservation *observation = cutter->observation;
    QnCutout *cutout = cutter->cutout;
    const gboolean has_bands = observation->head->kind != QN_SERIES;
    const double dm = qn_trial_dm(observation, cutter->burst->best.trial);
    const double step = reach_of(cutter) / STEPS;
    if (!isnormal(step))
        return TRUE;
    const double lowest = has_bands ? 0 : qn_trial_dm(observation, 0);
    const double highest =
        has_bands ? INFINITY : qn_trial_dm(observation, observation->dms->len - 1);
    const double below = fmin(round((dm - lowest) / step), STEPS);
    const double above = fmin(round((highest - dm) / step), STEPS);
    cutout->rows = (size_t)(below + above) + 1;
    cutout->dms[0] = dm - (below + 0.5) * step;
    cutout->dms[1] = dm + (above + 0.5) * step;
    cutout->plane = g_new(double, cutout->rows * cutout->shown.count);
    for (size_t row = 0; row < cutout->rows; row++) {
        double more_dm = ((double)row - below) * step;
        g_autofree double *series = NULL;
        if (has_bands) {
            series = add_bands(cutter, more_dm);
            for (size_t i = 0; i < cutout->columns; i++)
                series[i] = (series[i] - noise.level) / noise.deviation;
        } else {
            const uint32_t trial = nearest_trial(observation, dm + more_dm);
            more_dm = qn_trial_dm(observation, trial) - dm;
            const double early = CLAMP(more_dm * qn_sweep(observation) / 2, -1e15, 1e15);
            series = read_series(cutter, trial, cutout->first - llround(early), error);
        }
        if (!series)
            return FALSE;
        add_row(cutter, row, series, dm + more_dm);
    }
    return TRUE;
}

QnCutout *qn_cutout_new(QnObservation *observation, const QnCandidate *burst, GError **error)
{
    g_autoptr(QnCutout) cutout = g_new0(QnCutout, 1);
    double variances[MOST_BANDS];
    Cutter cutter = {observation, burst, cutout, variances, 0};
    cutout->by_dm = qn_curve_new();
    lay_out(&cutter);
    cutout->by_band = read_columns(&cutter, burst->best.trial, cutout->bands, cutout->first, error);
    if (!cutout->by_band)
        return NULL;
    for (size_t band = 0; band < cutout->bands; band++) {
        double *row = cutout->by_band + band * cutout->columns;
        const QnNoise noise = qn_row_noise(row, cutout->columns, cutout->near);
        variances[band] = noise.deviation * noise.deviation;
        for (size_t i = 0; i < cutout->columns; i++)
            row[i] -= noise.level;
    }
    cutout->pulse = add_bands(&cutter, 0);
    const QnNoise noise = qn_row_noise(cutout->pulse, cutout->columns, cutout->near);
    qn_rows_standardise(cutout->pulse, 1, cutout->columns, cutout->near);
    if (cutter.blur > 1) { /* The whole band is sharper than its parts. */
        g_free(cutout->pulse);
        cutout->pulse = read_series(&cutter, burst->best.trial, cutout->first, error);
    }
    return cutout->pulse && make_plane(&cutter, noise, error) ? g_steal_pointer(&cutout) : NULL;
}

void qn_cutout_free(QnCutout *cutout)
{
    if (!cutout)
        return;
    g_free(cutout->by_band);
    g_free(cutout->pulse);
    g_free(cutout->plane);
    g_array_unref(cutout->by_dm);
    g_free(cutout);
}
