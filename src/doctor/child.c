#include "doctor/child.h"

#include "base/error.h"

static const double TICK_S = 0.02;

enum {
    MOST_BYTES = 1 << 20,
};

void qn_child_run_clear(QnChildRun *run)
{
    if (run->out)
        g_string_free(run->out, TRUE);
    if (run->err)
        g_string_free(run->err, TRUE);
}

static void keep_end(GString *text)
{
    if (text->len > MOST_BYTES)
        g_string_erase(text, 0, MOST_BYTES / 2);
}

/* Time is added up from short ticks, so that a suspended machine is not taken for a hang. */
static void listen_to(const QnRuntime *rt, const QnChildOrder *order, QnCapture *child,
                      QnChildRun *run)
{
    while (!run->hung && !qn_stop_wanted(rt)) {
        const double start_s = qn_now_s();
        const size_t heard = run->out->len;
        if (!qn_capture_read(child, TICK_S, run->out, run->err))
            return;
        const gboolean spoke = run->out->len > heard;
        keep_end(run->out);
        keep_end(run->err);
        run->silent_s = spoke ? 0 : run->silent_s + MIN(qn_now_s() - start_s, 10 * TICK_S);
        run->hung =
            run->silent_s > (order->limit_after ? order->limit_after(run->out->str, order->limit_s)
                                                : order->limit_s);
    }
}

gboolean qn_child_run(QnRuntime *rt, const QnChildOrder *order, QnChildRun *run, GError **error)
{
    *run = (QnChildRun){.out = g_string_new(NULL), .err = g_string_new(NULL)};
    g_autoptr(GError) failure = NULL;
    QnCapture *child = qn_capture_start(&order->spawn, &failure);
    if (!child)
        return qn_fail(error, QN_ERROR_MISSING, "%s", failure->message);
    listen_to(rt, order, child, run);
    run->end = qn_capture_end(child);
    return qn_not_stopped(rt, error);
}
