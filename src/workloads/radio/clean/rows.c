#include "workloads/radio/clean/rows.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/parallel.h"
#include "base/random.h"
#include "workloads/radio/clean/reader.h"
#include "workloads/radio/clean/reference.h"

extern const QnSource qn_cl_radio_clean;

enum {
    WINDOW,
    DATA,
    ROW_OF,
    SCALES,
    CHANNELS,
    STRIPS,
    CELLS,
    SUMS,
    RESTORED,
    COMMON,
    PLACES,
    GATHERED,
    BUFFERS,
};

enum {
    SURVEY,
    EQUALISE,
    CORRECT,
    GATHER,
    KERNELS,
};

enum {
    WORD = 4,
    ALIGNMENT = 1024,
    EQUALISED = 128,   /* The spectra of a work-group. */
    CHECK_EVERY = 128, /* One launch of each pass in so many is compared, from the first on. */
};

struct QnRows {
    const QnTools *tools;
    const QnObservation *observation;
    const QnCleanPlan *plan;
    uint32_t load, pitch;
    QnBuffer *buffers[BUFFERS];
    QnKernel *kernels[KERNELS];
    QnReader *reader;
    QnCleaner *cleaner;

    uint64_t samples;
    /* The window starts at `origin`. It is clean from `clean_from` to `clean_to`, and has had the
     * first pass up to `loaded_to`. */
    int64_t origin, clean_from;
    uint64_t clean_to, loaded_to;
    uint64_t loads, corrections;
    uint64_t *kept; /* For each stretch of the window, in a ring. */

    /* The host's copies of the buffers of these names. */
    QnStrip *strips;
    QnCell *cells;
    uint32_t *sums;
    float *restored, *common;
};

/* Sizes */

/* The stretches that one load may complete. */
static uint32_t most_stretches(const QnCleanPlan *plan, uint32_t load)
{
    return (load * plan->block + plan->stretch - 1) / plan->stretch;
}

/* The span's end is rounded up to a stretch, whose correction needs the next one. */
static uint64_t pitch_of(const QnCleanPlan *plan, const QnRowSizes *sizes)
{
    return qn_round_up(
        sizes->span + 2 * (uint64_t)plan->stretch + (uint64_t)sizes->load * plan->block, ALIGNMENT);
}

static void size_up(const QnObservation *observation, const QnRowSizes *sizes, uint64_t *bytes)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    const QnRecording *head = observation->head;
    const uint64_t spectra = (uint64_t)sizes->load * plan->block;
    const uint64_t corrected = (uint64_t)most_stretches(plan, sizes->load) * plan->stretch;
    bytes[WINDOW] = pitch_of(plan, sizes) * plan->rows;
    bytes[DATA] = qn_packed_bytes(head, spectra);
    bytes[ROW_OF] = sizeof(uint32_t) * spectra;
    bytes[SCALES] =
        sizeof(float) * MAX(qn_packed_most_rows(head, spectra) * qn_packed_row_floats(head), 2);
    bytes[CHANNELS] = bytes[PLACES] = sizeof(uint32_t) * plan->rows;
    bytes[STRIPS] = sizeof(QnStrip) * QN_STRIPS * sizes->load * plan->rows;
    bytes[CELLS] = sizeof(QnCell) * sizes->load * plan->rows;
    bytes[SUMS] = sizeof(uint32_t) * spectra * plan->bands;
    bytes[RESTORED] = sizeof(float) * corrected / plan->block * plan->rows;
    bytes[COMMON] = sizeof(float) * corrected * plan->bands;
    bytes[GATHERED] = (uint64_t)QN_MOST_GATHERED * plan->rows;
}

void qn_rows_need(const QnObservation *observation, const QnRowSizes *sizes, QnNeed *need)
{
    uint64_t bytes[BUFFERS];
    size_up(observation, sizes, bytes);
    qn_need_add(need, bytes, BUFFERS);
    qn_reader_need(observation->head, (size_t)sizes->load * observation->clean_plan.block, need);
}

static size_t kept_length(const QnRows *rows)
{
    return rows->pitch / rows->plan->stretch + 2;
}

static gboolean open_kernels(QnRows *rows, GError **error)
{
    static const char *const names[] = {"survey_strips", "equalise", "correct", "gather", NULL};
    const QnRecording *head = rows->observation->head;
    const QnCleanPlan *plan = rows->plan;
    g_autofree char *options = g_strdup_printf(
        "-DCHANNELS=%u -DPOLARISATIONS=%u -DSUMMED=%u -DBITS=%u -DSIGNED=%d -DHIGHEST_FIRST=%d "
        "-DSCALED=%d -DROWS=%u -DBANDS=%u -DBLOCK=%u -DSTRETCH=%u",
        head->channels, head->polarisations, head->summed, head->bits, head->is_signed != 0,
        head->is_highest_first != 0, head->rows.spectra > 0, plan->rows, plan->bands, plan->block,
        plan->stretch);
    return qn_kernels_new(rows->tools->stream, &qn_cl_radio_group, &qn_cl_radio_clean, options,
                          names, rows->kernels, error);
}

QnRows *qn_rows_new(const QnTools *tools, const QnObservation *observation, const QnRowSizes *sizes,
                    GError **error)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    uint64_t bytes[BUFFERS];
    size_up(observation, sizes, bytes);
    QnRows *rows = g_new(QnRows, 1);
    *rows = (QnRows){.tools = tools,
                     .observation = observation,
                     .plan = plan,
                     .load = sizes->load,
                     .pitch = (uint32_t)pitch_of(plan, sizes),
                     .cleaner = qn_cleaner_new(observation, sizes->load),
                     .samples = observation->samples,
                     .strips = g_malloc(bytes[STRIPS]),
                     .cells = g_malloc(bytes[CELLS]),
                     .sums = g_malloc(bytes[SUMS]),
                     .restored = g_malloc(bytes[RESTORED]),
                     .common = g_malloc(bytes[COMMON])};
    rows->kept = g_new0(uint64_t, kept_length(rows));
    if (!open_kernels(rows, error) ||
        !qn_buffers_new(tools->stream, bytes, BUFFERS, rows->buffers, error) ||
        !qn_buffer_write(rows->buffers[CHANNELS], 0, observation->live->data, bytes[CHANNELS],
                         error) ||
        !(rows->reader = qn_reader_new(tools->stream, observation->head,
                                       (size_t)sizes->load * plan->block, error)))
        g_clear_pointer(&rows, qn_rows_free);
    return rows;
}

void qn_rows_free(QnRows *rows)
{
    if (!rows)
        return;
    qn_reader_free(rows->reader);
    qn_buffers_free(rows->buffers, BUFFERS);
    qn_kernels_free(rows->kernels, KERNELS);
    qn_cleaner_free(rows->cleaner);
    g_free(rows->kept);
    qn_landing_free(rows->tools->stream, rows->strips);
    g_free(rows->cells);
    qn_landing_free(rows->tools->stream, rows->sums);
    g_free(rows->restored);
    g_free(rows->common);
    g_free(rows);
}

QnRowWindow qn_rows_window(const QnRows *rows)
{
    return (QnRowWindow){rows->buffers[WINDOW], rows->pitch, rows->origin};
}

uint64_t qn_rows_samples(const QnRows *rows)
{
    return rows->samples;
}

uint64_t qn_rows_kept(const QnRows *rows, uint64_t stretch)
{
    return rows->kept[stretch % kept_length(rows)];
}

gboolean qn_rows_gather(QnRows *rows, int64_t first, const uint32_t *delays, uint32_t count,
                        uint8_t *out, GError **error)
{
    const size_t bytes = (size_t)count * rows->plan->rows;
    g_autofree uint32_t *places = g_new(uint32_t, rows->plan->rows);
    for (uint32_t row = 0; row < rows->plan->rows; row++)
        places[row] = (uint32_t)(first - rows->origin) + (delays ? delays[row] : 0);
    return qn_buffer_write(rows->buffers[PLACES], 0, places, sizeof *places * rows->plan->rows,
                           error) &&
           QN_LAUNCH(rows->tools->stream, rows->kernels[GATHER], qn_groups_for(bytes), error,
                     QN_BUFFER(rows->buffers[WINDOW]), QN_NUMBER(rows->pitch / WORD),
                     QN_BUFFER(rows->buffers[PLACES]), QN_NUMBER(count),
                     QN_BUFFER(rows->buffers[GATHERED])) &&
           qn_buffer_read(rows->buffers[GATHERED], 0, out, bytes, error);
}

/* The first pass */

static gboolean check_load(QnRows *rows, const QnPacked *packed, GError **error)
{
    const QnCleanPlan *plan = rows->plan;
    const size_t length = plan->block / QN_STRIPS;
    const size_t strip = qn_random_below((packed->count + length - 1) / length);
    const size_t block = strip / QN_STRIPS;
    const uint32_t count = (uint32_t)MIN(length, QN_MOST_GATHERED);
    g_autofree uint8_t *bytes = g_malloc((size_t)count * plan->rows);
    const QnFirstPass made = {.run = {rows->loaded_to + strip * length, count, bytes},
                              .strips = rows->strips + strip * plan->rows,
                              .cells = rows->cells + block * plan->rows,
                              .sums = rows->sums + block * plan->bands * plan->block +
                                      strip % QN_STRIPS * length};
    return qn_rows_gather(rows, (int64_t)made.run.first, NULL, count, bytes, error) &&
           qn_first_pass_agrees(rows->observation, packed, strip * length, &made, error);
}

static void judge_block(void *data, size_t index)
{
    const QnRows *rows = data;
    const size_t count = rows->plan->rows;
    const QnBlock *block =
        qn_cleaner_judge(rows->cleaner, rows->loaded_to / rows->plan->block + index,
                         rows->strips + index * QN_STRIPS * count);
    memcpy(rows->cells + index * count, block->cells, count * sizeof *rows->cells);
}

static void add_up_block(void *data, size_t index)
{
    const QnRows *rows = data;
    const uint64_t block = rows->loaded_to / rows->plan->block + index;
    const size_t count = (size_t)rows->plan->bands * rows->plan->block;
    memcpy(qn_cleaner_block(rows->cleaner, block)->sums, rows->sums + index * count,
           count * sizeof *rows->sums);
    qn_cleaner_add_up(rows->cleaner, block);
}

/* Beyond the file's end there is no load, and all spectra are absent. */
static gboolean send_load(QnRows *rows, const QnPacked *packed, GError **error)
{
    const QnRecording *head = rows->observation->head;
    QnBuffer *const *buffers = rows->buffers;
    if (!packed || packed->count == 0)
        return qn_buffer_fill(buffers[ROW_OF], 0xFF, error);
    return qn_buffer_write(buffers[DATA], 0, packed->data, qn_packed_bytes(head, packed->count),
                           error) &&
           qn_buffer_write(buffers[ROW_OF], 0, packed->row_of, qn_buffer_bytes(buffers[ROW_OF]),
                           error) &&
           (packed->rows == 0 ||
            qn_buffer_write(buffers[SCALES], 0, packed->scales,
                            sizeof(float) * packed->rows * qn_packed_row_floats(head), error));
}

#define PACKED_ARGS(buffers)                                                                       \
    QN_BUFFER((buffers)[DATA]), QN_BUFFER((buffers)[ROW_OF]), QN_BUFFER((buffers)[SCALES]),        \
        QN_BUFFER((buffers)[CHANNELS])

static gboolean equalise(QnRows *rows, GError **error)
{
    const QnCleanPlan *plan = rows->plan;
    QnStream *stream = rows->tools->stream;
    QnBuffer *const *buffers = rows->buffers;
    const uint32_t strips = QN_STRIPS * rows->load;
    if (!QN_LAUNCH(stream, rows->kernels[SURVEY], qn_groups_for((uint64_t)strips * plan->rows),
                   error, PACKED_ARGS(buffers), QN_NUMBER(strips), QN_BUFFER(buffers[STRIPS])) ||
        !qn_buffer_read_directly(buffers[STRIPS], 0, rows->strips, qn_buffer_bytes(buffers[STRIPS]),
                                 error))
        return FALSE;
    qn_parallel_for(rows->load, judge_block, rows);
    if (!qn_buffer_write(buffers[CELLS], 0, rows->cells, qn_buffer_bytes(buffers[CELLS]), error) ||
        !QN_LAUNCH(stream, rows->kernels[EQUALISE],
                   (size_t)rows->load * (plan->block / EQUALISED) * plan->bands, error,
                   PACKED_ARGS(buffers), QN_BUFFER(buffers[CELLS]), QN_BUFFER(buffers[WINDOW]),
                   QN_NUMBER(rows->pitch / WORD),
                   QN_NUMBER((uint32_t)((rows->loaded_to - rows->origin) / WORD)),
                   QN_NUMBER((uint32_t)(rows->loaded_to / WORD)), QN_BUFFER(buffers[SUMS])) ||
        !qn_buffer_read_directly(buffers[SUMS], 0, rows->sums, qn_buffer_bytes(buffers[SUMS]),
                                 error))
        return FALSE;
    qn_parallel_for(rows->load, add_up_block, rows);
    return TRUE;
}

/* Makes room, if need be, by dropping what lies before `needed`. */
static gboolean load(QnRows *rows, int64_t needed, GError **error)
{
    const uint64_t spectra = (uint64_t)rows->load * rows->plan->block;
    if (rows->loaded_to + spectra - rows->origin > rows->pitch) {
        const int64_t origin = MIN(needed, (int64_t)MIN(rows->clean_to, rows->loaded_to));
        g_assert(rows->loaded_to + spectra - origin <= rows->pitch);
        if (!qn_tools_slide(rows->tools, rows->buffers[WINDOW], rows->plan->rows, rows->pitch,
                            origin - rows->origin, rows->loaded_to - origin, error))
            return FALSE;
        rows->origin = origin;
    }
    const QnPacked *packed = NULL;
    if (rows->loaded_to < rows->samples &&
        !(packed = qn_reader_take(rows->reader, rows->loaded_to, error)))
        return FALSE;
    if (packed && packed->count < spectra)
        rows->samples = rows->loaded_to + packed->count;
    const gboolean is_checked = packed && packed->count > 0 && rows->loads++ % CHECK_EVERY == 0;
    if (!send_load(rows, packed, error) || !equalise(rows, error) ||
        (is_checked && !check_load(rows, packed, error)))
        return FALSE;
    if (packed)
        qn_reader_release(rows->reader);
    rows->loaded_to += spectra;
    return TRUE;
}

/* The second pass */

static QnCorrection correction_at(const QnRows *rows, size_t index)
{
    const QnCleanPlan *plan = rows->plan;
    return (QnCorrection){rows->restored + index * (plan->stretch / plan->block) * plan->rows,
                          rows->common + index * plan->stretch * plan->bands, 0};
}

static void correct_stretch(void *data, size_t index)
{
    const QnRows *rows = data;
    const uint64_t stretch = rows->clean_to / rows->plan->stretch + index;
    QnCorrection correction = correction_at(rows, index);
    qn_cleaner_correct(rows->cleaner, stretch, &correction);
    rows->kept[stretch % kept_length(rows)] = correction.kept;
}

static gboolean send_corrections(QnRows *rows, uint32_t stretches, GError **error)
{
    const QnCleanPlan *plan = rows->plan;
    QnBuffer *const *buffers = rows->buffers;
    const size_t spectra = (size_t)stretches * plan->stretch;
    return qn_buffer_write(buffers[RESTORED], 0, rows->restored,
                           sizeof(float) * spectra / plan->block * plan->rows, error) &&
           qn_buffer_write(buffers[COMMON], 0, rows->common, sizeof(float) * spectra * plan->bands,
                           error) &&
           QN_LAUNCH(rows->tools->stream, rows->kernels[CORRECT],
                     qn_groups_for(spectra / WORD * plan->rows), error, QN_BUFFER(buffers[WINDOW]),
                     QN_NUMBER(rows->pitch / WORD),
                     QN_NUMBER((uint32_t)((rows->clean_to - rows->origin) / WORD)),
                     QN_NUMBER((uint32_t)(rows->clean_to / WORD)),
                     QN_NUMBER((uint32_t)(spectra / WORD)), QN_BUFFER(buffers[RESTORED]),
                     QN_BUFFER(buffers[COMMON]));
}

static gboolean correct(QnRows *rows, uint32_t stretches, GError **error)
{
    const QnCleanPlan *plan = rows->plan;
    const uint64_t first = rows->clean_to;
    qn_parallel_for(stretches, correct_stretch, rows);
    if (rows->corrections++ % CHECK_EVERY)
        return send_corrections(rows, stretches, error);
    const size_t size = (size_t)QN_MOST_GATHERED * plan->rows;
    g_autofree uint8_t *want = g_malloc(2 * size);
    const uint64_t held =
        CLAMP(rows->samples - MIN(first, rows->samples), 1, stretches * (uint64_t)plan->stretch);
    const QnRun run = {first + qn_random_below(held) / QN_MOST_GATHERED * QN_MOST_GATHERED,
                       QN_MOST_GATHERED, want};
    if (!qn_rows_gather(rows, (int64_t)run.first, NULL, QN_MOST_GATHERED, want, error) ||
        !send_corrections(rows, stretches, error) ||
        !qn_rows_gather(rows, (int64_t)run.first, NULL, QN_MOST_GATHERED, want + size, error))
        return FALSE;
    const QnCorrection correction = correction_at(rows, (run.first - first) / plan->stretch);
    qn_correct_run(plan, &correction, &run);
    return qn_run_agrees(plan, &run, want + size, "cleaned", error);
}

/* After a jump, the blocks that come before the first stretch are read only for their levels. */
static gboolean jump(QnRows *rows, int64_t first, GError **error)
{
    const uint64_t stretch = (uint64_t)MAX(first, 0) / rows->plan->stretch;
    uint64_t block = 0;
    uint64_t end = 0;
    qn_cleaner_needs(rows->plan, stretch, &block, &end);
    rows->loaded_to = block * rows->plan->block;
    rows->clean_to = stretch * rows->plan->stretch;
    rows->origin = MIN(first, (int64_t)rows->loaded_to);
    rows->clean_from = MIN(first, (int64_t)rows->clean_to);
    return first >= 0 || qn_buffer_fill(rows->buffers[WINDOW], QN_CLEAN_ZERO, error);
}

gboolean qn_rows_cover(QnRows *rows, int64_t first, int64_t end, GError **error)
{
    const uint64_t stretch = rows->plan->stretch;
    if ((first < MAX(rows->origin, rows->clean_from) || first > (int64_t)rows->clean_to) &&
        !jump(rows, first, error))
        return FALSE;
    while ((int64_t)rows->clean_to < end) {
        while (rows->loaded_to < rows->clean_to + 2 * stretch) {
            if (!load(rows, first, error))
                return FALSE;
        }
        const uint64_t ready = (rows->loaded_to - rows->clean_to) / stretch - 1;
        const uint32_t count = (uint32_t)MIN(ready, most_stretches(rows->plan, rows->load));
        if (!correct(rows, count, error))
            return FALSE;
        rows->clean_to += count * stretch;
    }
    return TRUE;
}
