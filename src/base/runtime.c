#include "base/runtime.h"

#include "base/error.h"

/* A stop takes at most 10 s. The rest of that time is for the checkpoint's write. */
static const double STOP_GRACE_S = 7;

void qn_log(const QnRuntime *rt, QnLogLevel level, const char *format, ...)
{
    if (!rt->log)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    rt->log(rt->user, level, message);
}

double qn_now_s(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

double qn_build_timeout_s(double stall_timeout_s)
{
    return MAX(stall_timeout_s, 600);
}

void qn_stop_request(QnRuntime *rt)
{
    int64_t none = 0;
    atomic_compare_exchange_strong(&rt->stop_wanted_us, &none, g_get_monotonic_time());
}

gboolean qn_stop_wanted(const QnRuntime *rt)
{
    return rt->stop_wanted_us != 0;
}

gboolean qn_not_stopped(const QnRuntime *rt, GError **error)
{
    return !qn_stop_wanted(rt) || qn_fail(error, QN_ERROR_STOPPED, "stopped");
}

gboolean qn_pause(QnRuntime *rt, double seconds, GError **error)
{
    const double end_s = qn_now_s() + seconds;
    while (!qn_stop_wanted(rt)) {
        rt->signs_of_life++;
        const double left_s = end_s - qn_now_s();
        if (left_s <= 0)
            return TRUE;
        qn_sleep(MIN(left_s, 0.05));
    }
    return qn_fail(error, QN_ERROR_STOPPED, "stopped");
}

gboolean qn_may_go_on(const QnRuntime *rt, GError **error)
{
    const double asked_s = (double)rt->stop_wanted_us / G_USEC_PER_SEC;
    if (asked_s > 0 && qn_now_s() > asked_s + STOP_GRACE_S)
        return qn_fail(error, QN_ERROR_STOPPED, "stopped");
    return TRUE;
}

char *qn_path_resolve(const QnRuntime *rt, char *path)
{
    return rt && rt->resolve ? rt->resolve(path) : path;
}

/* Faults on demand */

static gboolean parse_fault(QnFaults *faults, const char *text)
{
    static const char *const prefixes[QN_FAULT_KINDS] = {"corrupt:", "stall:", "device:", "write:"};
    for (int kind = 0; kind < QN_FAULT_KINDS; kind++) {
        if (!g_str_has_prefix(text, prefixes[kind]))
            continue;
        const char *when = text + strlen(prefixes[kind]);
        faults->always[kind] = g_str_equal(when, "always");
        return faults->always[kind] ||
               g_ascii_string_to_unsigned(when, 10, 1, G_MAXINT64, &faults->at[kind], NULL);
    }
    return FALSE;
}

gboolean qn_faults_parse(QnFaults *faults, const char *text, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++) {
        if (!parse_fault(faults, g_strstrip(*item)))
            return qn_fail(error, QN_ERROR_INPUT,
                           "QUERN_INJECT: '%s' is not a fault; use corrupt:N, stall:N, device:N or "
                           "write:N, with N from 1 or 'always'",
                           *item);
    }
    return TRUE;
}

gboolean qn_faults_count(QnFaults *faults, QnFaultKind kind)
{
    return ++faults->seen[kind] == faults->at[kind] || faults->always[kind];
}

uint64_t qn_faults_pending(const QnFaults *faults, QnFaultKind kind)
{
    return faults->seen[kind] ? 0 : faults->at[kind];
}

gboolean qn_faults_reached(QnFaults *faults, QnFaultKind kind, uint64_t done)
{
    const uint64_t at = qn_faults_pending(faults, kind);
    return faults->always[kind] || (at && done >= at && faults->seen[kind]++ == 0);
}
