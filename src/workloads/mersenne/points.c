#include "workloads/mersenne/points.h"

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "residue/kept.h"
#include "workloads/mersenne/compat/prpll.h"

static const QnSealFormat FORMAT = {"proof residue", 1};

/* The keys of the phase's notes. */
static const char STATED[] = "proof_stated";
static const char SHORT_SINCE[] = "short_of_room_since_s";

struct QnPoints {
    QnPhaseContext *ctx;
    uint32_t p;
    unsigned power;

    /* The point that is being written. */
    QnKeptWriter writer;
    uint32_t iteration;
    GBytes *residue;
};

static QnKeptLabel label_of(const QnPhaseContext *ctx, uint32_t iteration)
{
    QnKeptLabel label = {.format = &FORMAT,
                         .header = qn_json_pack("{sI sI}", "exponent",
                                                (json_int_t)qn_mersenne_params(ctx)->p, "iteration",
                                                (json_int_t)iteration)};
    g_snprintf(label.name, sizeof label.name, "proof-%u", iteration);
    return label;
}

static char *path_of(const QnPhaseContext *ctx, uint32_t iteration)
{
    const QnKeptLabel label = label_of(ctx, iteration);
    json_decref(label.header);
    return qn_side_path(ctx, label.name);
}

/* Returns the path of PRPLL's file for a point that quern has no file for; or NULL. */
static char *stand_in_for(const QnPhaseContext *ctx, uint32_t iteration)
{
    g_autofree char *ours = path_of(ctx, iteration);
    return g_file_test(ours, G_FILE_TEST_EXISTS) ? NULL : qn_owl_point_find(ctx, iteration);
}

static gboolean is_kept(const QnPhaseContext *ctx, uint32_t iteration)
{
    g_autofree char *theirs = stand_in_for(ctx, iteration);
    g_autofree char *ours = path_of(ctx, iteration);
    return theirs || g_file_test(ours, G_FILE_TEST_IS_REGULAR);
}

static uint32_t leaves_up_to(uint32_t p, unsigned level, uint64_t done)
{
    uint32_t count = 0;
    for (uint32_t stride = 1U << level; stride > 0; stride /= 2) {
        if (count + stride <= 1U << level && qn_proof_point(p, level, count + stride - 1) <= done)
            count += stride;
    }
    return count;
}

unsigned qn_points_power(const QnPhaseContext *ctx, uint64_t done)
{
    const QnMersenneParams *params = qn_mersenne_params(ctx);
    for (unsigned level = 0; level < params->proof_power; level++) {
        for (uint32_t leaf = leaves_up_to(params->p, level, done); leaf-- > 0;) {
            if (!is_kept(ctx, qn_proof_point(params->p, level, leaf)))
                return level;
        }
    }
    return params->proof_power;
}

GBytes *qn_point_read(const QnPhaseContext *ctx, uint32_t iteration, GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    g_autofree char *theirs = stand_in_for(ctx, iteration);
    if (!theirs)
        return qn_kept_read(ctx, label_of(ctx, iteration), qn_residue_size(p), error);
    GBytes *residue = qn_owl_point_read(theirs, p, error);
    g_prefix_error(error, "%s: ", theirs);
    return residue;
}

gboolean qn_point_replace(QnPhaseContext *ctx, uint32_t iteration, GBytes *residue, GError **error)
{
    return qn_kept_write(ctx, label_of(ctx, iteration), residue, error);
}

/* Room on the disk */

/* Counts the points to come, the proof, and the three checkpoints that hold its making. A test that
 * an audit has sent back only replaces its points. */
static uint64_t bytes_to_come(const QnPoints *points, uint64_t done)
{
    uint64_t residues = 7 * (points->power + 1);
    for (unsigned level = 0; level < points->power && !points->ctx->input; level++)
        residues += (1U << level) - leaves_up_to(points->p, level, done);
    return residues * qn_residue_size(points->p);
}

void qn_points_delete_level(const QnPhaseContext *ctx, unsigned level)
{
    for (uint32_t leaf = 0; leaf < 1U << level; leaf++) {
        g_autofree char *path =
            path_of(ctx, qn_proof_point(qn_mersenne_params(ctx)->p, level, leaf));
        qn_file_remove(ctx->rt, path, NULL);
    }
}

static void warn_of_power(const QnPoints *points, const char *why)
{
    g_autofree char *outcome = points->power
                                   ? g_strdup_printf("the proof will be of power %u", points->power)
                                   : g_strdup("there will be no proof");
    qn_log(points->ctx->rt, QN_LOG_WARNING, "%s: %s, so %s", points->ctx->job->id, why, outcome);
}

static uint64_t free_bytes(const QnPoints *points)
{
    return qn_disk_free_bytes(points->ctx->folder->state_path);
}

/* Other programs may be filling the same disk, and may free it again. So the room is checked at
 * every point, and only a lasting lack lowers the power. */
static void fit_to_disk(QnPoints *points, uint64_t done)
{
    const QnPhaseContext *ctx = points->ctx;
    if (points->power == 0 || bytes_to_come(points, done) <= free_bytes(points)) {
        json_object_del(ctx->notes, SHORT_SINCE);
        return;
    }
    g_autofree char *why = g_strdup_printf(
        "a proof of power %u needs %s more of the disk, and %s is free", points->power,
        qn_format_size(bytes_to_come(points, done)).text, qn_format_size(free_bytes(points)).text);
    if (!json_object_get(ctx->notes, SHORT_SINCE)) {
        json_object_set_new(ctx->notes, SHORT_SINCE, json_real(qn_now_s()));
        qn_log(ctx->rt, QN_LOG_WARNING, "%s: %s; make room within %s, or the power is lowered",
               ctx->job->id, why, qn_format_duration(ctx->patience_s).text);
    }
    if (qn_now_s() - qn_json_get_number(ctx->notes, SHORT_SINCE) < ctx->patience_s)
        return;
    json_object_del(ctx->notes, SHORT_SINCE);
    while (points->power > 0 && bytes_to_come(points, done) > free_bytes(points))
        qn_points_delete_level(points->ctx, --points->power);
    warn_of_power(points, why);
}

QnPoints *qn_points_new(QnPhaseContext *ctx, uint64_t done)
{
    const QnMersenneParams *params = qn_mersenne_params(ctx);
    QnPoints *points = g_new(QnPoints, 1);
    *points = (QnPoints){
        .ctx = ctx, .p = params->p, .power = ctx->detached ? 0 : qn_points_power(ctx, done)};
    const gboolean keeps_any =
        !params->iterations || qn_points_next(points, done) <= params->iterations;
    if (!keeps_any || json_object_get(ctx->notes, STATED))
        return points;
    json_object_set_new(ctx->notes, STATED, json_true());
    if (points->power < params->proof_power)
        warn_of_power(points, "residues of earlier iterations were not kept");
    fit_to_disk(points, done);
    if (points->power > 0)
        qn_log(ctx->rt, QN_LOG_INFO,
               "%s: its proof, of power %u, needs %s %sof the disk, and %s is free", ctx->job->id,
               points->power, qn_format_size(bytes_to_come(points, done)).text, done ? "more " : "",
               qn_format_size(free_bytes(points)).text);
    return points;
}

/* A residue that is still being written has not been checked, and will be kept again. */
void qn_points_free(QnPoints *points)
{
    if (!points)
        return;
    qn_kept_wait(&points->writer, 0, NULL);
    g_bytes_unref(points->residue);
    g_free(points);
}

/* Writing */

uint64_t qn_points_next(const QnPoints *points, uint64_t done)
{
    uint64_t next = UINT64_MAX;
    for (unsigned level = 0; level < points->power; level++) {
        const uint32_t leaf = leaves_up_to(points->p, level, done);
        next = leaf < 1U << level ? MIN(next, qn_proof_point(points->p, level, leaf)) : next;
    }
    return next;
}

static void write_if_wanted(QnPoints *points)
{
    if (qn_points_next(points, points->iteration - 1) == points->iteration)
        qn_kept_start(&points->writer, points->ctx, label_of(points->ctx, points->iteration),
                      points->residue);
}

/* The highest level is half of all the files, so dropping it makes room for a second try. */
gboolean qn_points_flush(QnPoints *points, GError **error)
{
    g_autoptr(GError) failure = NULL;
    gboolean is_written = qn_kept_wait(&points->writer, points->ctx->patience_s, &failure);
    if (qn_error_is(failure, QN_ERROR_STOPPED))
        return qn_fail_with(error, &failure);
    while (!is_written) {
        qn_points_delete_level(points->ctx, --points->power);
        write_if_wanted(points);
        is_written = qn_kept_wait(&points->writer, 0, NULL);
    }
    if (failure)
        warn_of_power(points, failure->message);
    g_clear_pointer(&points->residue, g_bytes_unref);
    return TRUE;
}

gboolean qn_points_keep(QnPoints *points, uint32_t iteration, GBytes *residue, GError **error)
{
    if (!qn_points_flush(points, error))
        return FALSE;
    fit_to_disk(points, iteration - 1);
    points->iteration = iteration;
    points->residue = g_bytes_ref(residue);
    write_if_wanted(points);
    return TRUE;
}
