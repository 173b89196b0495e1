/* engine.c: the blind search as a QnScanner: the scan on the device, and the host's check. */
#include "astro/turns.h"
#include "base/error.h"
#include "device/fft.h"
#include "workloads/gamma/gamma.h"

extern const QnSource qn_cl_gamma_scan;

enum {
    GAINS = 1024, /* Steps in the table of gains, from the band's middle to the FFT's edge. */
    HELD_TEMPLATES = 4096, /* The templates between two waits for the device. */
    GPU_POINTS = 1 << 24,  /* FFT points in a batch. With fewer, launches keep the host busy. */
    CPU_POINTS = 1 << 16,
    RESCORED = 8, /* A check rescores this many best new detections, and as many others. */
};

/* Fermi's orbit gives a pulsar sidebands at multiples of 1.75e-4 Hz. */
static const double SIDEBANDS_HZ = 6e-4;
/* The shape of the window exp(SHARPNESS (sqrt(1 - x^2) - 1)); the best for 6 taps and 3/4 of the
 * band. */
static const double SHARPNESS = 11.4;
/* A band goes without the edges of good time if they take less than this from the mean of S. */
static const double LEAST_LEAK = 1e-4;

typedef struct {
    int64_t time;
    float complex weight;
    int32_t place[3];
    QnPartners partners;
} Photon;

typedef struct {
    uint64_t half_f1dot, orbit_hz;
    int64_t tasc, a1;
    int32_t offset[3];
} Template;

enum {
    PLACE_PHOTONS,
    SPREAD_PAIRS,
    TO_FLOATS,
    ADD_EDGES,
    KEEP_CELL_BEST,
    KERNELS
};
enum {
    PHOTONS,
    TEMPLATES,
    PLACED,
    POINTS,
    GAIN_TABLE,
    BEST,
    EDGE_PARTNERS, /* As PHOTONS, with other partners. A grid without edges lacks these two. */
    EDGE_POINTS,
    BUFFERS
};

typedef struct {
    const QnScan *scan;
    const QnGammaGrid *grid;
    QnStream *stream;
    uint32_t lines, bits;
    uint32_t count;    /* Of the photons and the edges. */
    double scale;      /* The scale of the integer sums. */
    double edge_scale; /* The edges' weights are times this, so that their sums are no larger. */
    double f2dot;      /* What the weights on the device are turned by; NaN if they are stale. */
    GArray *runs[QN_PHOTON_PAIR_KINDS];
    QnKernel *kernels[KERNELS];
    QnBuffer *buffers[BUFFERS];
    QnFft *fft, *edge_fft;
} Engine;

static const QnGammaParams *params_of(const QnScan *scan)
{
    return (const QnGammaParams *)scan;
}

static void size_buffers(const QnGammaGrid *grid, uint64_t lines, uint64_t *sizes)
{
    sizes[PHOTONS] = sizeof(Photon) * qn_pairs_points(grid->pairs);
    sizes[TEMPLATES] = sizeof(Template) * HELD_TEMPLATES;
    sizes[PLACED] = 16 * lines * qn_pairs_points(grid->pairs);
    sizes[POINTS] = 2 * sizeof(float) * lines * grid->length;
    sizes[GAIN_TABLE] = sizeof(float) * (GAINS + 1);
    sizes[BEST] = sizeof(QnScanDetection) * (grid->bins / grid->cell_bins);
    sizes[EDGE_PARTNERS] = grid->pairs->edge_partners ? sizes[PHOTONS] : 0;
    sizes[EDGE_POINTS] = grid->pairs->edge_partners ? sizes[POINTS] : 0;
}

static void add_need(const QnScan *scan, uint32_t lines, QnNeed *need)
{
    const QnGammaGrid *grid = &params_of(scan)->grid;
    uint64_t sizes[BUFFERS];
    size_buffers(grid, lines, sizes);
    qn_need_add(need, sizes, BUFFERS);
    need->total += (grid->pairs->edge_partners ? 2 : 1) * qn_fft_bytes(grid->length, lines);
}

static uint32_t useful_lines(const QnScan *scan, const QnDeviceInfo *device)
{
    const QnGammaGrid *grid = &params_of(scan)->grid;
    const uint64_t work = MAX(grid->length, MAX(2 * (grid->pairs->count + grid->pairs->edge_count),
                                                qn_pairs_points(grid->pairs)));
    return (uint32_t)CLAMP((device->type == QN_DEVICE_GPU ? GPU_POINTS : CPU_POINTS) / work, 1,
                           grid->rows_in_band);
}

/* Each weight is turned back by the phase of the second derivative. With `planted`, the photons are
 * also put in phase with that model, and the edges are left out. */
static gboolean send_photons(Engine *engine, double f2dot, const QnModel *planted, GError **error)
{
    const QnPhotonPairs *pairs = engine->grid->pairs;
    const size_t count = pairs->photons->count;
    const size_t bytes = engine->count * sizeof(Photon);
    g_autofree double *phases =
        planted ? qn_model_phases(planted, pairs->photons) : g_new0(double, count);
    g_autofree Photon *photons = g_new0(Photon, engine->count);
    const double complex of_edge = planted ? 0 : -I * engine->edge_scale;
    for (size_t i = 0; i < engine->count; i++) {
        const QnPhoton *photon = qn_pairs_point(pairs, i);
        const double t = pairs->times_s[i];
        const double complex turn = qn_phasor((i < count ? phases[i] : 0) - f2dot * t * t * t / 6);
        photons[i].time = llround(t * 0x1p32);
        photons[i].weight = (float complex)(photon->weight * sqrt(engine->scale) *
                                            (i < count ? turn : of_edge * turn));
        photons[i].partners = i < count ? pairs->partners[i] : (QnPartners){0};
        for (int axis = 0; axis < 3; axis++)
            photons[i].place[axis] = (int32_t)lround(photon->observer.place[axis] * 0x1p21);
    }
    engine->f2dot = planted ? NAN : f2dot;
    return qn_buffer_write(engine->buffers[PHOTONS], 0, photons, bytes, error);
}

static gboolean open_edges(Engine *engine, GError **error)
{
    const QnGammaGrid *grid = engine->grid;
    const double *heaviest = grid->heaviest_lags;
    engine->edge_scale = fmin(heaviest[0] / heaviest[1], sqrt(heaviest[0] / heaviest[2]));
    g_autofree Photon *points = g_new0(Photon, engine->count);
    for (size_t i = 0; i < engine->count; i++)
        points[i].partners = grid->pairs->edge_partners[i];
    engine->edge_fft = qn_fft_new(engine->buffers[EDGE_POINTS], grid->length, engine->lines, error);
    return engine->edge_fft && qn_buffer_write(engine->buffers[EDGE_PARTNERS], 0, points,
                                               engine->count * sizeof(Photon), error);
}

/* The gains turn the FFT's output into S. The window's transform is by the midpoint rule. */
static gboolean send_gains(const Engine *engine, GError **error)
{
    enum {
        NODES = 64
    };
    float gains[GAINS + 1];
    for (int i = 0; i <= GAINS; i++) {
        double transform = 0;
        for (int node = 0; node < NODES; node++) {
            const double x = (node + 0.5) / NODES;
            transform += exp(SHARPNESS * (sqrt(1 - x * x) - 1)) *
                         cos(G_PI * QN_GAMMA_TAPS * x * i / (2 * GAINS)) * QN_GAMMA_TAPS / NODES;
        }
        gains[i] = (float)(engine->grid->pairs->scale / (2 * engine->scale * transform));
    }
    return qn_buffer_write(engine->buffers[GAIN_TABLE], 0, gains, sizeof gains, error);
}

static void close_engine(void *data)
{
    Engine *engine = data;
    qn_fft_free(engine->fft);
    qn_fft_free(engine->edge_fft);
    qn_buffers_free(engine->buffers, BUFFERS);
    qn_kernels_free(engine->kernels, KERNELS);
    for (int kind = 0; kind < QN_PHOTON_PAIR_KINDS; kind++)
        g_array_unref(engine->runs[kind]);
    g_free(engine);
}

static void *open_engine(const QnScan *scan, QnStream *stream, uint32_t lines, GError **error)
{
    static const char *const names[] = {"place_photons", "spread_pairs",   "to_floats",
                                        "add_edges",     "keep_cell_best", NULL};
    const QnGammaGrid *grid = &params_of(scan)->grid;
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){.scan = scan,
                       .grid = grid,
                       .stream = stream,
                       .lines = lines,
                       .bits = g_bit_storage(grid->length - 1),
                       .count = (uint32_t)qn_pairs_points(grid->pairs),
                       .scale = 0x1p30 / grid->heaviest_lags[0],
                       .f2dot = NAN};
    for (int kind = 0; kind < QN_PHOTON_PAIR_KINDS; kind++)
        engine->runs[kind] = qn_gamma_runs(qn_pairs_of_kind(grid->pairs, kind), lines);
    g_autofree char *options =
        g_strdup_printf("-DTAPS=%d -DGAINS=%d -DSHARPNESS=%.1ff", QN_GAMMA_TAPS, GAINS, SHARPNESS);
    uint64_t sizes[BUFFERS];
    size_buffers(grid, lines, sizes);
    if (qn_kernels_new(stream, &qn_cl_turns, &qn_cl_gamma_scan, options, names, engine->kernels,
                       error) &&
        qn_buffers_new(stream, sizes, BUFFERS, engine->buffers, error))
        engine->fft = qn_fft_new(engine->buffers[POINTS], grid->length, lines, error);
    if (!engine->fft || !send_gains(engine, error) ||
        (grid->pairs->edge_partners && !open_edges(engine, error)))
        g_clear_pointer(&engine, close_engine);
    return engine;
}

static gboolean send_templates(const Engine *engine, uint64_t first, uint32_t count, GError **error)
{
    const QnGammaGrid *grid = engine->grid;
    const QnFrame centre = qn_frame_at(grid->centre.of[QN_RA], grid->centre.of[QN_DEC]);
    g_autofree Template *templates = g_new0(Template, count);
    for (uint32_t i = 0; i < count; i++) {
        const QnModel model = qn_gamma_template(grid, first + i, 0);
        const QnFrame frame = qn_frame_at(model.of[QN_RA], model.of[QN_DEC]);
        const double orbit_hz = model.of[QN_ORBIT_HZ];
        const double tasc_s = orbit_hz > 0 ? remainder(model.of[QN_TASC], 1 / orbit_hz) : 0;
        templates[i] = (Template){.half_f1dot = qn_turns(model.of[QN_F1DOT] / 2),
                                  .orbit_hz = qn_turns(orbit_hz),
                                  .tasc = llround(tasc_s * 0x1p32),
                                  .a1 = llround(model.of[QN_A1] * 0x1p36)};
        for (int axis = 0; axis < 3; axis++)
            templates[i].offset[axis] =
                (int32_t)lround((frame.out[axis] - centre.out[axis]) * 0x1p30);
    }
    return qn_buffer_write(engine->buffers[TEMPLATES], 0, templates, count * sizeof(Template),
                           error);
}

/* Leaves the spectra of one kind of pairs in POINTS, or with edges in EDGE_POINTS. */
static gboolean transform_pairs(const Engine *engine, int kind, uint32_t lines, GError **error)
{
    QnBuffer *partners = engine->buffers[kind ? EDGE_PARTNERS : PHOTONS];
    QnBuffer *points = engine->buffers[kind ? EDGE_POINTS : POINTS];
    gboolean ok = qn_buffer_fill(points, 0, error);
    for (guint i = 0; ok && i < engine->runs[kind]->len; i++) {
        const QnPhotonRun run = g_array_index(engine->runs[kind], QnPhotonRun, i);
        ok =
            QN_LAUNCH(engine->stream, engine->kernels[SPREAD_PAIRS],
                      qn_groups_for((uint64_t)lines * run.count * run.team), error,
                      QN_BUFFER(partners), QN_NUMBER(engine->count), QN_NUMBER(run.first),
                      QN_NUMBER(run.count), QN_NUMBER(run.team), QN_BUFFER(engine->buffers[PLACED]),
                      QN_NUMBER(lines), QN_NUMBER(engine->bits), QN_BUFFER(points));
    }
    return ok &&
           QN_LAUNCH(engine->stream, engine->kernels[TO_FLOATS],
                     qn_groups_for((uint64_t)lines * engine->grid->length / 2), error,
                     QN_BUFFER(points)) &&
           qn_fft_run(kind ? engine->edge_fft : engine->fft, error);
}

/* An edge's weight depends on the frequency, so each kind of pair needs an FFT of its own. */
static gboolean add_edges(const Engine *engine, uint64_t row, uint32_t held, uint32_t lines,
                          GError **error)
{
    const QnGammaGrid *grid = engine->grid;
    const uint32_t middle = grid->bins / 2;
    const uint32_t bins = qn_scan_bins_in(engine->scan, row);
    const double first_hz = qn_gamma_template(grid, row, 0).of[QN_FREQ];
    if (grid->pairs->leak < LEAST_LEAK * first_hz * first_hz)
        return TRUE;
    gboolean ok = TRUE;
    for (uint32_t kind = 1; ok && kind < QN_PHOTON_PAIR_KINDS; kind++)
        ok = transform_pairs(engine, (int)kind, lines, error) &&
             QN_LAUNCH(engine->stream, engine->kernels[ADD_EDGES],
                       qn_groups_for((uint64_t)lines * bins), error,
                       QN_BUFFER(engine->buffers[EDGE_POINTS]), QN_NUMBER(kind),
                       QN_BUFFER(engine->buffers[TEMPLATES]), QN_NUMBER(held), QN_NUMBER(lines),
                       QN_NUMBER(engine->bits), QN_NUMBER(middle), QN_NUMBER(bins),
                       qn_float_arg(first_hz), qn_float_arg(grid->freq.step),
                       qn_float_arg(qn_pairs_middle_s(grid->pairs)),
                       qn_float_arg(1 / (2 * G_PI * engine->edge_scale)),
                       qn_float_arg(QN_GAMMA_LOWEST_HZ / 2), QN_BUFFER(engine->buffers[POINTS]));
    return ok;
}

/* Queues the held templates from `held` on. `row` is any row of their band. */
static gboolean run_batch(const Engine *engine, uint64_t row, uint32_t held, uint32_t lines,
                          GError **error)
{
    const QnGammaGrid *grid = engine->grid;
    QnBuffer *const *buffers = engine->buffers;
    const uint32_t middle = grid->bins / 2;
    const uint32_t bins = qn_scan_bins_in(engine->scan, row);
    const uint64_t freq =
        (uint64_t)llround(qn_gamma_template(grid, row, middle).of[QN_FREQ] * 0x1p32);
    const uint64_t step = qn_turns(grid->freq.step);
    return QN_LAUNCH(engine->stream, engine->kernels[PLACE_PHOTONS],
                     qn_groups_for((uint64_t)lines * engine->count), error,
                     QN_BUFFER(buffers[PHOTONS]), QN_NUMBER(engine->count),
                     QN_BUFFER(buffers[TEMPLATES]), QN_NUMBER(held), QN_NUMBER(lines),
                     QN_ARG_U64(freq), QN_ARG_U64(step), QN_BUFFER(buffers[PLACED])) &&
           transform_pairs(engine, 0, lines, error) && add_edges(engine, row, held, lines, error) &&
           QN_LAUNCH(engine->stream, engine->kernels[KEEP_CELL_BEST],
                     (bins - 1) / grid->cell_bins + 1, error, QN_BUFFER(buffers[POINTS]),
                     QN_NUMBER(lines), QN_NUMBER(engine->bits), QN_BUFFER(buffers[GAIN_TABLE]),
                     QN_NUMBER(middle), QN_NUMBER(bins), QN_NUMBER(grid->cell_bins),
                     QN_NUMBER(held), QN_BUFFER(buffers[BEST]));
}

/* The best template of each cell, in some rows of one band. */
static QnScanDetection *best_of(const Engine *engine, uint64_t first, uint32_t count,
                                uint32_t *cells, GError **error)
{
    const uint32_t bins = qn_scan_bins_in(engine->scan, first);
    gboolean ok = send_templates(engine, first, count, error);
    for (uint32_t held = 0; ok && held < count; held += engine->lines)
        ok = run_batch(engine, first, held, MIN(engine->lines, count - held), error);
    *cells = (bins - 1) / engine->grid->cell_bins + 1;
    g_autofree QnScanDetection *best = g_new(QnScanDetection, *cells);
    ok = ok && qn_buffer_read(engine->buffers[BEST], 0, best, *cells * sizeof *best, error);
    for (uint32_t cell = 0; ok && cell < *cells; cell++)
        ok = qn_scan_detection_is_sound(&best[cell], bins, count, error);
    return ok ? g_steal_pointer(&best) : NULL;
}

static gboolean run(void *data, uint64_t first, uint64_t count, QnTop *top, GError **error)
{
    Engine *engine = data;
    const QnGammaGrid *grid = engine->grid;
    for (const uint64_t end = first + count; first < end; first += count) {
        count = MIN(MIN(end - first, HELD_TEMPLATES),
                    grid->rows_in_f2dot - first % grid->rows_in_f2dot);
        const double f2dot = qn_gamma_template(grid, first, 0).higher[0];
        if (f2dot != engine->f2dot && !send_photons(engine, f2dot, NULL, error))
            return FALSE;
        uint32_t cells = 0;
        g_autofree QnScanDetection *best = best_of(engine, first, (uint32_t)count, &cells, error);
        if (!best)
            return FALSE;
        const uint64_t before = first / grid->rows_in_band * (grid->bins / grid->cell_bins);
        for (uint32_t cell = 0; cell < cells; cell++)
            qn_top_offer(top, &(QnDetection){.score = best[cell].score,
                                             .place = first + best[cell].row,
                                             .trial = best[cell].bin,
                                             .zone = (uint16_t)(before + cell)});
    }
    return TRUE;
}

static gboolean find_planted(void *data, uint64_t row, GError **error)
{
    Engine *engine = data;
    const QnGammaGrid *grid = engine->grid;
    const uint32_t bin = g_random_int() % qn_scan_bins_in(engine->scan, row);
    const QnModel model = qn_gamma_template(grid, row, bin);
    uint32_t cells = 0;
    g_autofree QnScanDetection *best = send_photons(engine, model.higher[0], &model, error)
                                           ? best_of(engine, row, 1, &cells, error)
                                           : NULL;
    if (!best)
        return FALSE;
    const double found = best[bin / grid->cell_bins].score;
    return fabs(found / grid->pairs->greatest - 1) < 0.02 ||
           qn_fail(error, QN_ERROR_CHECK, "a planted pulsar has S = %.4g, and should have %.4g",
                   found, grid->pairs->greatest);
}

/* The host's side */

static QnModel template_of(const QnScan *scan, const QnDetection *detection)
{
    return qn_gamma_template(&params_of(scan)->grid, detection->place, detection->trial);
}

static gboolean rescore(const QnScan *scan, const GArray *detections, GError **error)
{
    const QnPhotonPairs *pairs = params_of(scan)->grid.pairs;
    for (guint i = 0; i < MIN(detections->len, 2 * RESCORED); i++) {
        const QnDetection *detection = &g_array_index(
            detections, QnDetection, i < RESCORED ? i : g_random_int() % detections->len);
        const QnModel model = template_of(scan, detection);
        const double exact = qn_semicoherent(pairs, &model, NULL);
        /* The spreading's error grows with the power at 0 Hz. */
        if (!(fabs(detection->score - exact) <=
              0.05 + 0.005 * fabs(exact) + 1e-3 * pairs->greatest))
            return qn_fail(error, QN_ERROR_CHECK, "it gives S = %.4g at %.9g Hz, and the host %.4g",
                           detection->score, model.of[QN_FREQ], exact);
    }
    return TRUE;
}

static gboolean may_share_a_pulsar(double freq, double other, double step)
{
    for (int harmonic = 1; harmonic <= QN_HARMONICS; harmonic++) {
        if (fabs(remainder(freq, other / harmonic)) < 2 * step * (1 + freq / other))
            return TRUE;
    }
    return FALSE;
}

/* Keeps the best detections that are not sidebands of a better one. A sharp pulsar has harmonics
 * enough to take every place, so a detection that may be a harmonic is followed as a spare. Many
 * peaks of noise may be harmonics if the steps are wide, so a spare must stand above the noise. */
static void choose(const QnScan *scan, GArray *detections)
{
    const QnGammaParams *params = params_of(scan);
    const double step = params->grid.freq.step;
    QnDetection *list = (QnDetection *)detections->data;
    const double noise = sqrt(2 * log(scan->templates));
    guint chosen = 0;
    guint spares = 0;
    for (guint i = 0; i < detections->len && chosen - spares < params->followed; i++) {
        const double freq = template_of(scan, &list[i]).of[QN_FREQ];
        gboolean is_sideband = FALSE;
        gboolean is_spare = FALSE;
        for (guint better = 0; better < chosen && !is_sideband; better++) {
            const double other = template_of(scan, &list[better]).of[QN_FREQ];
            is_sideband = fabs(other - freq) <= fmax(SIDEBANDS_HZ, 4 * step);
            is_spare = is_spare || (spares < QN_GAMMA_SPARES && list[i].score > noise &&
                                    may_share_a_pulsar(freq, other, step));
        }
        if (!is_sideband) {
            list[chosen++] = list[i];
            spares += is_spare ? 1 : 0;
        }
    }
    g_array_set_size(detections, chosen);
}

static void refine(const QnScan *scan, QnRuntime *rt, const QnDetection *detection, void *record)
{
    *(QnPulsar *)record = qn_follow_up(params_of(scan), template_of(scan, detection), rt);
}

static double score_again(const QnScan *scan, const void *record)
{
    return qn_pulsation_of(&((const QnPulsar *)record)->model, &params_of(scan)->exposure, NULL).h;
}

const QnScanner qn_gamma_scanner = {
    .need = add_need,
    .useful_lines = useful_lines,
    .open = open_engine,
    .run = run,
    .close = close_engine,
    .find_planted = find_planted,
    .rescore = rescore,
    .choose = choose,
    .record = &qn_pulsar_encoding,
    .refine = refine,
    .score_again = score_again,
    .report = qn_gamma_report,
};
