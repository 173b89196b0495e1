/* resampling.c: the host's side of kernels/waves_resample.cl. */
#include "device/fft.h"
#include "workloads/waves/method.h"

extern const QnSource qn_cl_waves_resample;

enum {
    HELD_POLYNOMIALS = 1 << 13, /* About how many are used between two waits. */
    LAUNCH_TERMS = 1 << 27,     /* Samples times bins; about the most in one launch. */
};

typedef struct {
    uint64_t share, share_step, phase, phase_step;
    float filters[2];
    uint32_t first, count, sft, unused;
} Piece;

typedef struct {
    int64_t shift;
    uint32_t first, count;
} Segment;

typedef struct {
    uint64_t linear, square, cube_high, cube_low;
} Polynomial;

enum {
    RESAMPLE,
    SPIN_DOWN,
    ADD_POWERS,
    SUM_SEGMENTS,
    KERNELS
};
enum {
    PIECES,
    SEGMENTS,
    POLYNOMIALS,
    SERIES,
    LINES,
    POWERS,
    BUFFERS
};

/* A range of coarse rows. */
typedef struct {
    uint64_t first, end;
} Held;

typedef struct {
    QnFstatRig rig;
    uint32_t bits, n_segments;
    Segment *segments;
    Held polynomials, powers;
    QnKernel *kernels[KERNELS];
    QnBuffer *buffers[BUFFERS];
    QnFft *fft;
} Method;

static uint64_t held_rows(const QnWavesGrid *grid, uint32_t lines)
{
    return qn_round_up(HELD_POLYNOMIALS / grid->data->segments->len + 1, lines);
}

static void size_buffers(const QnWavesGrid *grid, uint32_t lines, uint64_t *sizes)
{
    const uint64_t segments = grid->data->segments->len;
    sizes[PIECES] = sizeof(Piece) * grid->data->count;
    sizes[SEGMENTS] = sizeof(Segment) * segments;
    sizes[POLYNOMIALS] = sizeof(Polynomial) * segments * held_rows(grid, lines);
    sizes[SERIES] = 4 * sizeof(float) * grid->samples;
    sizes[POWERS] = sizeof(float) * lines * segments * grid->length;
    sizes[LINES] = 4 * sizes[POWERS];
}

static void need(const QnWavesGrid *grid, uint32_t lines, QnNeed *need)
{
    uint64_t sizes[BUFFERS];
    size_buffers(grid, lines, sizes);
    qn_need_add(need, sizes, BUFFERS);
    need->total += qn_fft_bytes(grid->length, 2 * lines * grid->data->segments->len);
}

static void close_method(void *data)
{
    Method *method = data;
    qn_fft_free(method->fft);
    qn_buffers_free(method->buffers, BUFFERS);
    qn_kernels_free(method->kernels, KERNELS);
    g_free(method->segments);
    g_free(method);
}

static void *open_method(const QnFstatRig *rig, GError **error)
{
    static const char *const names[] = {"resample", "spin_down", "add_powers", "sum_segments",
                                        NULL};
    const QnWavesGrid *grid = rig->grid;
    const GArray *segments = grid->data->segments;
    Method *method = g_new(Method, 1);
    *method = (Method){.rig = *rig,
                       .bits = g_bit_storage(grid->length - 1),
                       .n_segments = segments->len,
                       .segments = g_new(Segment, segments->len)};
    for (uint32_t i = 0, first = 0; i < segments->len; first += method->segments[i++].count)
        method->segments[i] =
            (Segment){qn_segment_shift(grid, i), first,
                      qn_segment_samples(grid, &g_array_index(segments, QnSegment, i))};
    uint64_t sizes[BUFFERS];
    size_buffers(grid, rig->lines, sizes);
    if (qn_kernels_new(rig->stream, &qn_cl_turns, &qn_cl_waves_resample, "", names, method->kernels,
                       error) &&
        qn_buffers_new(rig->stream, sizes, BUFFERS, method->buffers, error))
        method->fft =
            qn_fft_new(method->buffers[LINES], grid->length, 2 * rig->lines * segments->len, error);
    if (!method->fft ||
        !qn_buffer_write(method->buffers[SEGMENTS], 0, method->segments, sizes[SEGMENTS], error))
        g_clear_pointer(&method, close_method);
    return method;
}

static Piece piece_of(const Method *method, uint64_t band, const QnEmission *emissions,
                      size_t index)
{
    const QnWavesGrid *grid = method->rig.grid;
    const QnSft *sft = &grid->data->sfts[index];
    const QnSamples samples = qn_samples_in(grid, emissions, index);
    const double freq = qn_axis_at(&grid->axes[0], band * grid->bins);
    const double start = qn_slice_start(grid, band, sft);
    return (Piece){.share = qn_turns(samples.share),
                   .share_step = qn_turns(samples.share_step),
                   .phase = qn_turns(start * samples.share) - qn_turns(freq * samples.time_s),
                   .phase_step = qn_turns(start * samples.share_step - freq * grid->sample_s),
                   .filters = {(float)(sft->filters[0] * samples.share_step),
                               (float)(sft->filters[1] * samples.share_step)},
                   .first = method->segments[sft->segment].first + samples.first,
                   .count = samples.count,
                   .sft = (uint32_t)index};
}

/* A launch has one detector's pieces, as two detectors' pieces would add to the same samples. */
static gboolean start_aim(void *data, uint64_t band, const QnEmission *emissions, GError **error)
{
    Method *method = data;
    const QnFstatRig *rig = &method->rig;
    const QnWavesData *sfts = rig->grid->data;
    g_autofree Piece *pieces = g_new(Piece, sfts->count);
    uint32_t ends[QN_DETECTORS];
    uint32_t count = 0;
    uint32_t groups = 1;
    for (uint32_t detector = 0; detector < QN_DETECTORS; ends[detector++] = count) {
        for (size_t i = 0; i < sfts->count; i++) {
            if (sfts->sfts[i].detector != detector)
                continue;
            pieces[count] = piece_of(method, band, emissions, i);
            groups = MAX(groups, qn_groups_for(pieces[count].count));
            count++;
        }
    }
    method->powers = (Held){0};
    gboolean ok =
        qn_buffer_write(method->buffers[PIECES], 0, pieces, count * sizeof *pieces, error) &&
        qn_buffer_fill(method->buffers[SERIES], 0, error);
    const uint32_t each = LAUNCH_TERMS / QN_PORTABLE_ITEMS / groups / rig->grid->slice + 1;
    for (uint32_t detector = 0, first = 0; detector < QN_DETECTORS; first = ends[detector++]) {
        for (; ok && first < ends[detector]; first += each)
            ok = QN_LAUNCH(rig->stream, method->kernels[RESAMPLE],
                           MIN(each, ends[detector] - first) * groups, error,
                           QN_BUFFER(method->buffers[PIECES]), QN_NUMBER(first), QN_NUMBER(groups),
                           QN_BUFFER(rig->slices), QN_NUMBER(rig->grid->slice),
                           QN_BUFFER(method->buffers[SERIES]));
    }
    return ok;
}

static Polynomial polynomial_of(const QnSpin *spin, double start_s, double sample_s)
{
    const double cube = remainder(spin->of[2] * pow(sample_s, 3) * 256 / 6, 1) * 0x1p64;
    const double high = trunc(cube);
    const uint64_t low = (uint64_t)(fabs(cube - high) * 0x1p64);
    const gboolean borrows = cube < 0 && low > 0;
    return (Polynomial){qn_turns(qn_spin_freq(spin, start_s) * sample_s),
                        qn_turns((spin->of[1] + spin->of[2] * start_s) * sample_s * sample_s / 2),
                        qn_turns(high * 0x1p-64) - (borrows ? 1 : 0), borrows ? -low : low};
}

static gboolean hold_polynomials(Method *method, Held wanted, GError **error)
{
    const QnWavesGrid *grid = method->rig.grid;
    if (wanted.first >= method->polynomials.first && wanted.end <= method->polynomials.end)
        return TRUE;
    const uint64_t rows = MIN(held_rows(grid, method->rig.lines),
                              grid->coarse_f1dots * grid->axes[2].count - wanted.first);
    const size_t count = rows * method->n_segments;
    g_autofree Polynomial *polynomials = g_new(Polynomial, count);
    for (size_t i = 0; i < count; i++) {
        const QnSpin spin = qn_coarse_spin(grid, wanted.first + i / method->n_segments);
        const QnSegment *segment =
            &g_array_index(grid->data->segments, QnSegment, i % method->n_segments);
        polynomials[i] = polynomial_of(&spin, segment->start_s, grid->sample_s);
    }
    method->polynomials = (Held){wanted.first, wanted.first + rows};
    return qn_buffer_write(method->buffers[POLYNOMIALS], 0, polynomials,
                           count * sizeof *polynomials, error);
}

/* Computes the powers of as many coarse rows from `first` on as there are lines. */
static gboolean make_powers(Method *method, uint64_t first, GError **error)
{
    const QnFstatRig *rig = &method->rig;
    QnBuffer *const *buffers = method->buffers;
    const uint64_t rows =
        MIN(rig->lines, rig->grid->coarse_f1dots * rig->grid->axes[2].count - first);
    const uint32_t groups = qn_groups_for(rows * method->n_segments * rig->grid->length);
    method->powers = (Held){first, first + rows};
    return hold_polynomials(method, method->powers, error) &&
           QN_LAUNCH(rig->stream, method->kernels[SPIN_DOWN], groups, error,
                     QN_BUFFER(buffers[SERIES]), QN_BUFFER(buffers[SEGMENTS]),
                     QN_NUMBER(method->n_segments), QN_BUFFER(buffers[POLYNOMIALS]),
                     QN_NUMBER((uint32_t)(first - method->polynomials.first) * method->n_segments),
                     QN_NUMBER(method->bits), QN_BUFFER(buffers[LINES])) &&
           qn_fft_run(method->fft, error) &&
           QN_LAUNCH(rig->stream, method->kernels[ADD_POWERS], groups, error,
                     QN_BUFFER(buffers[LINES]), QN_NUMBER(method->bits),
                     QN_BUFFER(buffers[POWERS]));
}

static gboolean score(void *data, uint32_t first, uint32_t *count, GError **error)
{
    Method *method = data;
    const QnFstatRig *rig = &method->rig;
    const QnWavesGrid *grid = rig->grid;
    const uint64_t coarse = qn_coarse_row(grid, first);
    if ((coarse < method->powers.first || coarse >= method->powers.end) &&
        !make_powers(method, coarse, error))
        return FALSE;
    const uint64_t end = method->powers.end / grid->coarse_f1dots * grid->axes[1].count +
                         method->powers.end % grid->coarse_f1dots * grid->refinement;
    *count = (uint32_t)MIN(*count, end - first);
    return QN_LAUNCH(rig->stream, method->kernels[SUM_SEGMENTS], *count * rig->groups, error,
                     QN_BUFFER(method->buffers[POWERS]), QN_BUFFER(method->buffers[SEGMENTS]),
                     QN_NUMBER(method->n_segments), QN_NUMBER(method->bits), QN_NUMBER(first),
                     QN_NUMBER((uint32_t)method->powers.first),
                     QN_NUMBER((uint32_t)grid->axes[1].count), QN_NUMBER(grid->refinement),
                     QN_NUMBER(rig->groups), qn_blind_part(grid), QN_BUFFER(rig->scores));
}

const QnFstatMethod qn_resampling = {need, open_method, start_aim, score, close_method};
