#include "residue/kept.h"

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

static const double RETRY_S = 0.25;

static void *write_residue(void *data)
{
    QnKeptWriter *writer = data;
    g_autoptr(GBytes) file =
        qn_seal(writer->label.format, writer->label.header, &writer->residue, 1);
    qn_file_write(writer->ctx->rt, writer->path, file, &writer->failure);
    return NULL;
}

void qn_kept_start(QnKeptWriter *writer, QnPhaseContext *ctx, QnKeptLabel label, GBytes *residue)
{
    g_assert(!writer->path);
    *writer = (QnKeptWriter){.ctx = ctx,
                             .label = label,
                             .path = qn_side_file(ctx, label.name),
                             .residue = g_bytes_ref(residue)};
    writer->thread = qn_thread_start("quern-proof", write_residue, writer);
    if (!writer->thread)
        write_residue(writer);
}

static void try_again(QnKeptWriter *writer, double patience_s)
{
    const QnPhaseContext *ctx = writer->ctx;
    qn_log(ctx->rt, QN_LOG_WARNING,
           "%s: waiting up to %s until a residue for its proof can be written: %s", ctx->job->id,
           qn_format_duration(patience_s).text, writer->failure->message);
    const double end_s = qn_now_s() + patience_s;
    while (qn_error_is(writer->failure, QN_ERROR_WRITE) && qn_now_s() < end_s) {
        g_clear_error(&writer->failure);
        if (qn_pause(ctx->rt, RETRY_S, &writer->failure))
            write_residue(writer);
    }
}

gboolean qn_kept_wait(QnKeptWriter *writer, double patience_s, GError **error)
{
    if (writer->thread)
        g_thread_join(writer->thread);
    if (writer->failure && patience_s > 0)
        try_again(writer, patience_s);
    json_decref(writer->label.header);
    g_free(writer->path);
    g_bytes_unref(writer->residue);
    GError *failure = writer->failure;
    *writer = (QnKeptWriter){0};
    return !failure || qn_fail_with(error, &failure);
}

gboolean qn_kept_write(QnPhaseContext *ctx, QnKeptLabel label, GBytes *residue, GError **error)
{
    QnKeptWriter writer = {0};
    qn_kept_start(&writer, ctx, label, residue);
    return qn_kept_wait(&writer, ctx->patience_s, error);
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
