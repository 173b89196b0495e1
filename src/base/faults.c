#include "base/faults.h"

#include "base/error.h"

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
