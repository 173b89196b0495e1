/* dedisperse_phase.c: one pass over the file for all trial DMs. A unit is a block of samples. The
 * series grow one after another in a side file, and the state is the CRC-32 of each series. */
#include <inttypes.h>
#include <math.h>
#include <zlib.h>

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "base/units.h"
#include "io/output.h"
#include "task/outputs.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/files/formats.h"
#include "workloads/radio/fourier/plan.h"
#include "workloads/radio/radio.h"
#include "workloads/radio/sizes.h"

static const char SIDE_FILE[] = "series";

enum {
    LONGEST_FACTOR = 4,      /* Padding may make a series so many times as long as the recording. */
    LEVEL_SAMPLES = 1 << 14, /* Padding has the mean of so many samples before it. */
};

typedef struct {
    QnPhaseContext *ctx;
    QnObservation *observation;
    QnSizes sizes;
    QnTools tools;
    QnFeed *feed;
    char *path;
    QnFd fd;
    uint64_t *offsets; /* Where each trial's file starts in the side file, and the last ends. */
    uint32_t *sums;
    uint64_t written, wanted; /* Both count samples. */
} State;

static const QnRadioParams *params_of(const QnPhaseContext *ctx)
{
    return ctx->job->params;
}

static gboolean is_tim(const QnRadioParams *params)
{
    return g_str_has_suffix(params->outputs[QN_RADIO_OUTPUT], ".tim");
}

static QnSeriesShape shape_of(const QnRadioParams *params, uint32_t trial)
{
    const QnObservation *observation = params->search.observation;
    const double dm = qn_trial_dm(observation, trial);
    const QnResampling *resampling = params->search.resampling;
    const uint64_t samples = qn_resampled_count(resampling, qn_trial_samples(observation, trial));
    const uint64_t length = params->length ? params->length : samples;
    return (QnSeriesShape){dm, MIN(samples, length), length, qn_shortfall(observation, dm),
                           resampling};
}

static gboolean settle_length(QnRadioParams *params, GError **error)
{
    const QnObservation *observation = params->search.observation;
    if (params->length == QN_LENGTH_AUTO)
        params->length = qn_smooth_length(
            qn_resampled_count(params->search.resampling, qn_trial_samples(observation, 0)), 2);
    return params->length <= LONGEST_FACTOR * observation->samples ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--length: %" PRIu64 " is over %d times the %" PRIu64 " samples of %s; try auto",
                   params->length, LONGEST_FACTOR, observation->samples, observation->head->path);
}

static char *path_of(const QnRadioParams *params, uint32_t trial, int decimals)
{
    const char *path = params->outputs[QN_RADIO_OUTPUT];
    const char *ending = strrchr(path, '.');
    if (params->dms.low == params->dms.high)
        return g_strdup(path);
    return g_strdup_printf("%.*s_DM%.*f%s", (int)(ending - path), path, decimals,
                           qn_trial_dm(params->search.observation, trial), ending);
}

static gboolean is_free(const QnRadioParams *params, const char *path, GError **error)
{
    const char *mask = params->search.observation->cleaning.mask_path;
    gboolean is_input = mask && qn_output_is_same(path, mask);
    for (char **input = params->paths; *input && qn_file_info(path).kind; input++)
        is_input = is_input || qn_output_is_same(path, *input);
    return is_input ? qn_fail(error, QN_ERROR_INPUT,
                              "--output would overwrite %s, which this command reads", path)
                    : qn_output_check(path, error);
}

gboolean qn_dedisperse_settle_outputs(const QnJob *job, GError **error)
{
    if (!settle_length(job->params, error))
        return FALSE;
    const QnRadioParams *params = job->params;
    const QnObservation *observation = params->search.observation;
    const int decimals = qn_dm_decimals(observation);
    for (guint trial = 0; trial < observation->dms->len; trial++) {
        g_autofree char *path = path_of(params, trial, decimals);
        g_autofree char *inf = qn_presto_inf_path(path);
        if (!is_free(params, path, error) || (!is_tim(params) && !is_free(params, inf, error)))
            return FALSE;
        qn_outputs_add(job->outputs, path);
        if (!is_tim(params))
            qn_outputs_add(job->outputs, inf);
    }
    return TRUE;
}

static GBytes *header_of(const QnRadioParams *params, uint32_t trial)
{
    const QnObservation *observation = params->search.observation;
    const QnRecording header = qn_epoch_of_series(observation, trial);
    return is_tim(params) ? qn_sigproc_header(&header, qn_trial_dm(observation, trial))
                          : g_bytes_new(NULL, 0);
}

static uint64_t *offsets_of(const QnRadioParams *params)
{
    const QnObservation *observation = params->search.observation;
    g_autoptr(GBytes) header = header_of(params, 0);
    uint64_t *offsets = g_new0(uint64_t, observation->dms->len + 1);
    for (guint trial = 0; trial < observation->dms->len; trial++)
        offsets[trial + 1] = offsets[trial] + g_bytes_get_size(header) +
                             sizeof(float) * shape_of(params, trial).length;
    return offsets;
}

static uint32_t unit_samples(const QnPhaseContext *ctx)
{
    return qn_search_unit(&params_of(ctx)->search);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)error;
    const QnSearch *search = &params_of(ctx)->search;
    out->units = qn_resampled_from(search->resampling, shape_of(params_of(ctx), 0).samples - 1) /
                     unit_samples(ctx) +
                 1;
    qn_sizes_plan(search, ctx->device, QN_WHOLE_SEARCH, out);
    return TRUE;
}

static void close_state(void *data)
{
    State *state = data;
    qn_feed_free(state->feed);
    qn_tools_clear(&state->tools);
    qn_fd_close(&state->fd);
    g_free(state->path);
    g_free(state->offsets);
    g_free(state->sums);
    g_free(state);
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    const QnSearch *search = &params_of(ctx)->search;
    State *state = g_new(State, 1);
    *state = (State){.ctx = ctx,
                     .observation = search->observation,
                     .sizes = qn_sizes_choose(search, ctx->device, QN_WHOLE_SEARCH,
                                              qn_stream_room_bytes(ctx->stream)),
                     .path = qn_side_file(ctx, SIDE_FILE),
                     .fd = -1,
                     .offsets = offsets_of(params_of(ctx)),
                     .sums = g_new0(uint32_t, search->observation->dms->len)};
    if (!qn_tools_open(&state->tools, ctx->stream, error) ||
        !(state->feed =
              qn_feed_new(&state->tools, state->observation, &state->sizes.feed, error)) ||
        !qn_feed_try(state->feed, state->observation->dms->len - 1, error))
        g_clear_pointer(&state, close_state);
    return state;
}

static gboolean put(State *state, uint32_t trial, uint64_t offset, const void *data, size_t size,
                    GError **error)
{
    state->sums[trial] = (uint32_t)crc32_z(state->sums[trial], data, size);
    return (!qn_file_injected(state->ctx->rt, state->path) &&
            qn_fd_write_at(state->fd, data, size, offset)) ||
           qn_file_fail("write", state->path, error);
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    State *state = data;
    const QnPhaseContext *ctx = state->ctx;
    const guint trials = state->observation->dms->len;
    state->written = state->wanted = done * unit_samples(ctx);
    if (saved && g_bytes_get_size(saved) != trials * sizeof *state->sums)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint is for other DMs");
    if (saved)
        memcpy(state->sums, g_bytes_get_data(saved, NULL), trials * sizeof *state->sums);
    if (!qn_folder_make(ctx->rt, ctx->folder->state_path, error))
        return FALSE;
    if (!saved && state->offsets[trials] > qn_disk_free_bytes(ctx->folder->state_path))
        return qn_fail(error, QN_ERROR_WRITE,
                       "the series take %s, first in %s and then at their own paths; make "
                       "room, or give --dir on a larger disk",
                       qn_format_size(state->offsets[trials]).text, ctx->folder->state_path);
    state->fd = qn_file_open(state->path, QN_OPEN_READ | QN_OPEN_WRITE | QN_OPEN_CREATE);
    gboolean ok = state->fd >= 0 || qn_file_fail("write", state->path, error);
    for (guint trial = 0; ok && !saved && is_tim(params_of(ctx)) && trial < trials; trial++) {
        g_autoptr(GBytes) header = header_of(params_of(ctx), trial);
        ok = put(state, trial, state->offsets[trial], g_bytes_get_data(header, NULL),
                 g_bytes_get_size(header), error);
    }
    return ok;
}

/* The level of the series' end leaves no step, as its overall mean would after a drift. */
static gboolean pad(State *state, uint32_t trial, QnSeriesShape shape, GError **error)
{
    const uint64_t end = state->offsets[trial + 1];
    uint64_t at = end - sizeof(float) * (shape.length - shape.samples);
    const size_t count = MIN(shape.samples, LEVEL_SAMPLES);
    g_autofree float *values = g_new0(float, LEVEL_SAMPLES);
    if (qn_fd_read_at(state->fd, values, sizeof(float) * count, at - sizeof(float) * count) < 0)
        return qn_file_fail("read", state->path, error);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    for (size_t i = 0; i < LEVEL_SAMPLES; i++)
        values[i] = (float)(sum / (double)count);
    for (; at < end; at += sizeof(float) * LEVEL_SAMPLES) {
        state->ctx->rt->signs_of_life++;
        if (!put(state, trial, at, values, MIN(sizeof(float) * LEVEL_SAMPLES, end - at), error) ||
            !qn_may_go_on(state->ctx->rt, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean write_batch(State *state, uint32_t first, uint32_t count, uint64_t end,
                            GError **error)
{
    const QnResampling *resampling = params_of(state->ctx)->search.resampling;
    const uint64_t done = qn_resampled_count(resampling, state->written);
    const uint64_t reached = qn_resampled_count(resampling, end);
    g_autofree float *values = g_new(float, end - state->written);
    g_autofree float *moved = resampling ? g_new(float, reached - done) : NULL;
    for (uint32_t trial = first; trial < first + count; trial++) {
        const QnSeriesShape shape = shape_of(params_of(state->ctx), trial);
        const QnRow row = qn_feed_row(state->feed, trial - first);
        if (shape.samples <= done)
            continue;
        const size_t taken = MIN(reached, shape.samples) - done;
        const size_t read = qn_resampled_from(resampling, done + taken - 1) + 1 - state->written;
        if (!qn_buffer_read(row.buffer, sizeof(float) * row.offset, values, sizeof(float) * read,
                            error))
            return FALSE;
        for (size_t i = 0; moved && i < taken; i++)
            moved[i] = values[qn_resampled_from(resampling, done + i) - state->written];
        if (!put(state, trial, state->offsets[trial + 1] - sizeof(float) * (shape.length - done),
                 moved ? moved : values, sizeof(float) * taken, error) ||
            (reached >= shape.samples && shape.length > shape.samples &&
             !pad(state, trial, shape, error)))
            return FALSE;
    }
    return qn_feed_compare(state->feed, (uint32_t)g_random_int_range(0, (gint32)count), error);
}

static gboolean catch_up(State *state, gboolean wholly, GError **error)
{
    const uint32_t trials = state->observation->dms->len;
    while (state->wanted - state->written >= (wholly ? 1 : state->sizes.segment)) {
        const uint64_t end = MIN(state->wanted, state->written + state->sizes.segment);
        for (uint32_t first = 0; first < trials; first += state->sizes.feed.batch) {
            const uint32_t count = MIN(state->sizes.feed.batch, trials - first);
            if (!qn_feed_choose(state->feed, first, count, error) ||
                !qn_feed_fill(state->feed, state->written, state->sizes.segment, error) ||
                !write_batch(state, first, count, end, error))
                return FALSE;
        }
        state->written = end;
    }
    return TRUE;
}

static gboolean step(void *data, const QnStep *request, GError **error)
{
    State *state = data;
    state->wanted += request->units * unit_samples(state->ctx);
    return catch_up(state, request->units == request->units_left, error);
}

/* Each batch of each segment is compared as it is written. */
static gboolean check(void *data, QnChecked *checked, GError **error)
{
    (void)checked;
    State *state = data;
    return catch_up(state, TRUE, error) &&
           (qn_fd_sync(state->fd) || qn_file_fail("write", state->path, error));
}

static GBytes *save(void *data)
{
    const State *state = data;
    return g_bytes_new(state->sums, state->observation->dms->len * sizeof *state->sums);
}

/* The last unit of the first trial is written again, from a buffer that has been overwritten. */
static gboolean damage(void *data, GError **error)
{
    State *state = data;
    if (!catch_up(state, TRUE, error))
        return FALSE;
    state->written -= unit_samples(state->ctx);
    return qn_feed_choose(state->feed, 0, 1, error) &&
           qn_feed_fill(state->feed, state->written, state->sizes.segment, error) &&
           qn_buffer_fill(qn_feed_row(state->feed, 0).buffer, 0x55, error) &&
           write_batch(state, 0, 1, state->wanted, error);
}

/* NULL unless the side file holds just what was written. */
static GBytes *map_series(QnPhaseContext *ctx, GBytes *saved, const uint64_t *offsets)
{
    const guint trials = params_of(ctx)->search.observation->dms->len;
    g_autofree char *path = qn_side_file(ctx, SIDE_FILE);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file || !saved || g_mapped_file_get_length(file) != offsets[trials] ||
        g_bytes_get_size(saved) != trials * sizeof(uint32_t))
        return NULL;
    for (guint trial = 0; trial < trials; trial++) {
        const uint32_t sum = qn_crc32(g_mapped_file_get_contents(file) + offsets[trial],
                                      offsets[trial + 1] - offsets[trial]);
        ctx->rt->signs_of_life++;
        if (memcmp(&sum, (const char *)g_bytes_get_data(saved, NULL) + trial * sizeof sum,
                   sizeof sum) != 0)
            return NULL;
    }
    return g_mapped_file_get_bytes(file);
}

static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    (void)done, (void)error;
    const QnRadioParams *params = params_of(ctx);
    const QnObservation *observation = params->search.observation;
    g_autofree uint64_t *offsets = offsets_of(params);
    g_autoptr(GBytes) all = map_series(ctx, saved, offsets);
    if (!all) {
        qn_log(ctx->rt, QN_LOG_WARNING, "%s: its side file is lost or damaged; starting again",
               ctx->job->id);
        *outcome = (QnOutcome){.next = &qn_dedisperse_phase, .goes_back = TRUE};
        return TRUE;
    }
    json_t *series = json_array();
    const int decimals = qn_dm_decimals(observation);
    for (guint trial = 0; trial < observation->dms->len; trial++) {
        g_autofree char *path = path_of(params, trial, decimals);
        g_autofree char *inf = qn_presto_inf_path(path);
        const QnSeriesShape shape = shape_of(params, trial);
        qn_outcome_add(
            outcome, path,
            g_bytes_new_from_bytes(all, offsets[trial], offsets[trial + 1] - offsets[trial]));
        const QnRecording header = qn_epoch_of_series(observation, trial);
        if (!is_tim(params))
            qn_outcome_add(outcome, inf, qn_presto_inf(&header, path, shape));
        json_array_append_new(series,
                              qn_json_pack("{sf sI so}", "dm", shape.dm, "samples",
                                           (json_int_t)shape.length, "file", qn_json_text(path)));
    }
    outcome->summary = g_strdup_printf("%zu series, of %" PRIu64 " samples in %s%s",
                                       json_array_size(series), shape_of(params, 0).length,
                                       qn_json_get_text(json_array_get(series, 0), "file"),
                                       json_array_size(series) > 1 ? " and so on" : "");
    outcome->result =
        qn_json_pack("{sf so}", "sample_s", observation->head->sample_s, "series", series);
    qn_epoch_add(observation, outcome->result);
    return TRUE;
}

const QnPhase qn_dedisperse_phase = {
    .name = "dedisperse",
    .unit = "block",
    .plan = plan,
    .open = open_state,
    .load = load,
    .step = step,
    .check = check,
    .save = save,
    .damage = damage,
    .close = close_state,
    .finish = finish,
};
