#include "workloads/radio/fold/device_fold.h"

#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/random.h"
#include "workloads/radio/clean/rows.h"
#include "workloads/radio/host_series.h"
#include "workloads/radio/sizes.h"

extern const QnSource qn_cl_radio_fold;

/* The additions in a launch: 50 ms on a weak card, or on a CPU. */
static const double GPU_SUMS = 5e9;
static const double CPU_SUMS = 5e7;

enum {
    CANDIDATES,
    DELAYS,
    SUMS,
    BUFFERS,
};

enum {
    TILE = 8192,
    WORDS = QN_FOLD_CELLS + QN_FOLD_MOST_BINS + 2,
    PIECE_VALUES = 1 << 26,
    LONGEST_PIECE = 1 << 16,
    CHECK_EVERY = 16,
};

/* As the kernel has it. */
typedef struct {
    QnTurns turns;
    uint32_t bins, bands;
    uint32_t ends[QN_CUBE_MOST_BANDS];
} Candidate;

struct QnDeviceFold {
    GPtrArray *cubes;
    const QnObservation *observation;
    QnTools tools;
    QnRows *rows;
    QnKernel *kernel;
    QnBuffer *buffers[BUFFERS];
    /* The host's copies of the buffers. */
    Candidate *candidates;
    uint32_t *delays;
    int32_t *sums;
    uint64_t first; /* Of the piece that `sums` is for. */
};

static const QnCube *first_of(const GPtrArray *cubes)
{
    return cubes->pdata[0];
}

/* A piece has no more values than the kernel's 32-bit sums can hold, if an eighth of the rows is in
 * one band, and all of the piece is in one bin. */
static uint64_t piece_of(const QnObservation *observation)
{
    return MIN(PIECE_VALUES / MAX(observation->live->len, 1), LONGEST_PIECE);
}

static uint32_t reach_of(const GPtrArray *cubes)
{
    uint32_t reach = 0;
    for (guint i = 0; i < cubes->len; i++) {
        const QnCube *cube = cubes->pdata[i];
        reach = MAX(reach, qn_shortfall(cube->observation, cube->dm));
    }
    return reach;
}

static void size_up(const GPtrArray *cubes, uint64_t *bytes)
{
    bytes[CANDIDATES] = sizeof(Candidate) * cubes->len;
    bytes[DELAYS] = sizeof(uint32_t) * cubes->len * first_of(cubes)->observation->live->len;
    bytes[SUMS] = sizeof(int32_t) * WORDS * cubes->len;
}

/* The window starts at a multiple of the longest piece, and slides the less often for its room. */
static QnRowSizes row_sizes(const GPtrArray *cubes, gboolean is_ample)
{
    const QnObservation *observation = first_of(cubes)->observation;
    const uint64_t span = piece_of(observation) + reach_of(cubes) + QN_FEED_ALIGNMENT;
    return (QnRowSizes){is_ample ? 2 * span : span, is_ample ? qn_sizes_most_load(observation) : 1};
}

static uint64_t bytes_for(const GPtrArray *cubes, gboolean is_ample)
{
    uint64_t bytes[BUFFERS];
    QnNeed need = {0};
    const QnRowSizes sizes = row_sizes(cubes, is_ample);
    size_up(cubes, bytes);
    qn_need_add(&need, bytes, BUFFERS);
    qn_rows_need(first_of(cubes)->observation, &sizes, &need);
    return need.total;
}

void qn_device_fold_need(const GPtrArray *cubes, uint64_t *least, uint64_t *useful)
{
    *least = bytes_for(cubes, FALSE);
    *useful = bytes_for(cubes, TRUE);
}

static void describe(QnDeviceFold *fold, guint index)
{
    const QnObservation *observation = fold->observation;
    const QnCube *cube = fold->cubes->pdata[index];
    Candidate *candidate = &fold->candidates[index];
    *candidate = (Candidate){.bins = cube->bins, .bands = cube->bands};
    for (uint32_t row = 0; row < observation->live->len; row++) {
        const double mhz = qn_row_mhz(observation, row);
        fold->delays[(size_t)index * observation->live->len + row] =
            qn_delay(observation, cube->dm, mhz);
        for (uint32_t band = qn_band_at(observation, mhz, cube->bands); band < cube->bands; band++)
            candidate->ends[band] = row + 1;
    }
}

QnDeviceFold *qn_device_fold_new(QnStream *stream, GPtrArray *cubes, GError **error)
{
    uint64_t bytes[BUFFERS];
    size_up(cubes, bytes);
    QnDeviceFold *fold = g_new(QnDeviceFold, 1);
    *fold = (QnDeviceFold){.cubes = cubes,
                           .observation = first_of(cubes)->observation,
                           .candidates = g_malloc(bytes[CANDIDATES]),
                           .delays = g_malloc(bytes[DELAYS]),
                           .sums = g_malloc(bytes[SUMS])};
    for (guint i = 0; i < cubes->len; i++)
        describe(fold, i);
    const QnRowSizes sizes =
        row_sizes(cubes, bytes_for(cubes, TRUE) <= qn_stream_room_bytes(stream));
    if (!qn_tools_open(&fold->tools, stream, error) ||
        !qn_kernels_new(stream, &qn_cl_radio_group, &qn_cl_radio_fold, "",
                        (const char *const[]){"fold_rows", NULL}, &fold->kernel, error) ||
        !qn_buffers_new(stream, bytes, BUFFERS, fold->buffers, error) ||
        !qn_buffer_write(fold->buffers[DELAYS], 0, fold->delays, bytes[DELAYS], error) ||
        !(fold->rows = qn_rows_new(&fold->tools, fold->observation, &sizes, error)))
        g_clear_pointer(&fold, qn_device_fold_free);
    return fold;
}

void qn_device_fold_free(QnDeviceFold *fold)
{
    if (!fold)
        return;
    qn_rows_free(fold->rows);
    qn_buffers_free(fold->buffers, BUFFERS);
    qn_kernel_free(fold->kernel);
    qn_landing_free(fold->tools.stream, fold->sums);
    qn_tools_clear(&fold->tools);
    g_free(fold->candidates);
    g_free(fold->delays);
    g_free(fold);
}

/* Leaves the sums of so many samples in `sums`. */
static gboolean fold_samples(QnDeviceFold *fold, uint64_t first, uint32_t count, GError **error)
{
    QnStream *stream = fold->tools.stream;
    QnBuffer *const *buffers = fold->buffers;
    const uint32_t rows = fold->observation->live->len;
    const uint32_t all = fold->cubes->len;
    const gboolean is_gpu = qn_device_info(qn_stream_device(stream))->type == QN_DEVICE_GPU;
    const uint32_t most = (uint32_t)CLAMP((is_gpu ? GPU_SUMS : CPU_SUMS) / count / rows, 1, all);
    const QnRowWindow window = qn_rows_window(fold->rows);
    for (guint i = 0; i < all; i++) {
        const QnCube *cube = fold->cubes->pdata[i];
        fold->candidates[i].turns =
            qn_rotation_span(&cube->rotation, fold->observation, first, count);
    }
    fold->first = first;
    gboolean ok = qn_buffer_write(buffers[CANDIDATES], 0, fold->candidates,
                                  qn_buffer_bytes(buffers[CANDIDATES]), error) &&
                  qn_buffer_fill(buffers[SUMS], 0, error);
    for (uint32_t done = 0; ok && done < all; done += most) {
        const uint32_t together = MIN(most, all - done);
        ok = QN_LAUNCH(stream, fold->kernel, (size_t)together * ((count + TILE - 1) / TILE), error,
                       QN_BUFFER(window.buffer), QN_NUMBER(window.pitch), QN_NUMBER(rows),
                       QN_NUMBER((uint32_t)((int64_t)first - window.origin)), QN_NUMBER(count),
                       QN_BUFFER(buffers[CANDIDATES]), QN_BUFFER(buffers[DELAYS]),
                       QN_NUMBER(together), QN_NUMBER(done), QN_BUFFER(buffers[SUMS]));
    }
    return ok && qn_buffer_read_directly(buffers[SUMS], 0, fold->sums,
                                         qn_buffer_bytes(buffers[SUMS]), error);
}

static void add_to_cube(void *data, size_t index)
{
    const QnDeviceFold *fold = data;
    QnCube *cube = fold->cubes->pdata[index];
    const int32_t *sums = fold->sums + index * WORDS;
    const size_t part = fold->first * cube->parts / cube->samples;
    for (size_t i = 0; i < (size_t)cube->bands * cube->bins; i++)
        qn_cube_sums(cube, part, 0)[i] += sums[i];
    for (size_t bin = 0; bin < cube->bins; bin++)
        qn_cube_counts(cube, part)[bin] += sums[QN_FOLD_CELLS + bin];
    cube->values[0] += (uint32_t)sums[WORDS - 2] + ldexp((uint32_t)sums[WORDS - 1], 32);
}

static gboolean check_strip(QnDeviceFold *fold, uint64_t first, uint32_t count, GError **error)
{
    const size_t rows = fold->observation->live->len;
    const size_t index = qn_random_below(fold->cubes->len);
    const Candidate *candidate = &fold->candidates[index];
    g_autofree uint8_t *bytes = g_malloc(rows * count);
    g_autofree int32_t *want = g_new0(int32_t, WORDS);
    if (!fold_samples(fold, first, count, error) ||
        !qn_rows_gather(fold->rows, (int64_t)first, fold->delays + index * rows, count, bytes,
                        error))
        return FALSE;
    uint64_t squares = 0;
    for (size_t time = 0; time < count; time++) {
        const size_t bin = qn_turns_bin(&candidate->turns, time, candidate->bins);
        int64_t total = 0;
        for (uint32_t row = 0; row < rows; row++) {
            const size_t band =
                qn_band_at(fold->observation, qn_row_mhz(fold->observation, row), candidate->bands);
            want[band * candidate->bins + bin] += bytes[(size_t)row * count + time] - QN_CLEAN_ZERO;
            total += bytes[(size_t)row * count + time] - QN_CLEAN_ZERO;
        }
        want[QN_FOLD_CELLS + bin]++;
        squares += (uint64_t)(total * total);
    }
    want[WORDS - 2] = (int32_t)(uint32_t)squares;
    want[WORDS - 1] = (int32_t)(squares >> 32);
    return memcmp(want, fold->sums + index * WORDS, WORDS * sizeof *want) == 0 ||
           qn_fail(error, QN_ERROR_CHECK, "its fold of candidate %zu is not the host's", index);
}

gboolean qn_device_fold_run(QnDeviceFold *fold, GError **error)
{
    const uint64_t samples = first_of(fold->cubes)->samples;
    const uint32_t reach = reach_of(fold->cubes);
    for (uint64_t first = 0, pieces = 0; first < samples; pieces++) {
        const uint64_t part = first * QN_CUBE_MOST_PARTS / samples;
        const uint64_t end =
            MIN(first + piece_of(fold->observation),
                ((part + 1) * samples + QN_CUBE_MOST_PARTS - 1) / QN_CUBE_MOST_PARTS);
        const uint32_t count = (uint32_t)(end - first);
        const uint32_t strip = MIN(count, QN_MOST_GATHERED);
        if (!qn_may_go_on(fold->observation->rt, error) ||
            !qn_rows_cover(fold->rows, (int64_t)(first - first % QN_FEED_ALIGNMENT),
                           (int64_t)(end + reach), error) ||
            !fold_samples(fold, first, count, error))
            return FALSE;
        qn_parallel_for(fold->cubes->len, add_to_cube, fold);
        if (pieces % CHECK_EVERY == 0 &&
            !check_strip(fold, first + qn_random_below(count - strip + 1), strip, error))
            return FALSE;
        first = end;
    }
    for (guint i = 0; i < fold->cubes->len; i++)
        qn_cube_centre(fold->cubes->pdata[i]);
    return TRUE;
}
