#include "residue/kept.h"

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

static const double RETRY_S = 0.25;

static void *write_residue(void *data)
{
    QnScribe *scribe = data;
    g_autoptr(GBytes) file =
        qn_seal(scribe->label.format, scribe->label.header, &scribe->residue, 1);
    qn_file_write(scribe->ctx->rt, scribe->path, file, &scribe->failure);
    return NULL;
}

void qn_scribe_start(QnScribe *scribe, QnPhaseContext *ctx, QnKeptLabel label, GBytes *residue)
{
    g_assert(!scribe->path);
    *scribe = (QnScribe){.ctx = ctx,
                         .label = label,
                         .path = qn_side_file(ctx, label.name),
                         .residue = g_bytes_ref(residue)};
    scribe->thread = qn_thread_start("quern-proof", write_residue, scribe);
    if (!scribe->thread)
        write_residue(scribe);
}

static void try_again(QnScribe *scribe, double patience_s)
{
    const QnPhaseContext *ctx = scribe->ctx;
    qn_log(ctx->rt, QN_LOG_WARNING,
           "%s: waiting up to %s until a residue for its proof can be written: %s", ctx->job->id,
           qn_format_duration(patience_s).text, scribe->failure->message);
    const double end_s = qn_now_s() + patience_s;
    while (qn_error_is(scribe->failure, QN_ERROR_WRITE) && qn_now_s() < end_s) {
        g_clear_error(&scribe->failure);
        if (qn_pause(ctx->rt, RETRY_S, &scribe->failure))
            write_residue(scribe);
    }
}

gboolean qn_scribe_wait(QnScribe *scribe, double patience_s, GError **error)
{
    if (scribe->thread)
        g_thread_join(scribe->thread);
    if (scribe->failure && patience_s > 0)
        try_again(scribe, patience_s);
    json_decref(scribe->label.header);
    g_free(scribe->path);
    g_bytes_unref(scribe->residue);
    GError *failure = scribe->failure;
    *scribe = (QnScribe){0};
    return !failure || qn_fail_with(error, &failure);
}

gboolean qn_kept_write(QnPhaseContext *ctx, QnKeptLabel label, GBytes *residue, GError **error)
{
    QnScribe scribe = {0};
    qn_scribe_start(&scribe, ctx, label, residue);
    return qn_scribe_wait(&scribe, ctx->patience_s, error);
}

GBytes *qn_kept_read(const QnPhaseContext *ctx, QnKeptLabel label, size_t size, GError **error)
{
    g_autoptr(json_t) header = label.header;
    g_autofree char *path = qn_side_path(ctx, label.name);
    g_auto(QnSealed) file = {0};
    if (qn_unseal_file(label.format, path, &file, error) &&
        (!json_equal(file.header, header) || g_bytes_get_size(file.body) != size))
        qn_error_set(error, QN_ERROR_DAMAGED, "it holds another residue");
    if (qn_error_is(*error, QN_ERROR_DAMAGED) || qn_error_is(*error, QN_ERROR_UNSUPPORTED))
        g_prefix_error(error, "%s: ", path);
    return *error ? NULL : g_bytes_ref(file.body);
}
