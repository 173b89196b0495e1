#include "doctor/findings.h"

static const char *const STATUS_NAMES[] = {"ok", "warning", "failed"};

static void finding_free(void *data)
{
    QnFinding *finding = data;
    g_free(finding->detail);
    g_free(finding->fix);
    g_free(finding);
}

QnFindings qn_findings_new(void)
{
    return (QnFindings){g_ptr_array_new_with_free_func(finding_free), json_object()};
}

void qn_findings_clear(QnFindings *findings)
{
    g_ptr_array_unref(findings->list);
    json_decref(findings->view);
}

QnFinding *qn_find(QnFindings *findings, const char *check, QnFindingStatus status,
                   const char *format, ...)
{
    va_list args;
    va_start(args, format);
    QnFinding *finding = g_new(QnFinding, 1);
    *finding =
        (QnFinding){.check = check, .status = status, .detail = g_strdup_vprintf(format, args)};
    va_end(args);
    g_ptr_array_add(findings->list, finding);
    return finding;
}

QnFinding *qn_finding_cure(QnFinding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_free(finding->fix);
    finding->fix = g_strdup_vprintf(format, args);
    va_end(args);
    return finding;
}

QnFinding *qn_finding_explains(QnFinding *finding, unsigned makers, unsigned stages)
{
    finding->makers = makers;
    finding->stages = stages;
    return finding;
}

/* The cause is the first of the worst findings that fit. */
gboolean qn_findings_blame(QnFindings *findings, unsigned maker, unsigned stage,
                           const char *symptom)
{
    QnFinding *cause = NULL;
    for (guint i = 0; i < findings->list->len; i++) {
        QnFinding *each = findings->list->pdata[i];
        if (each->makers & maker && each->stages & stage &&
            (!cause || each->status > cause->status))
            cause = each;
    }
    if (!cause)
        return FALSE;
    g_autofree char *detail = cause->detail;
    cause->detail = g_strdup_printf("%s. The effect: %s", detail, symptom);
    cause->status = QN_FINDING_FAILED;
    return TRUE;
}

void qn_findings_note(QnFindings *findings, const char *fact, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *value = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *key = g_utf8_make_valid(fact, -1);
    json_object_set_new(findings->view, key, qn_json_text(value));
}

static QnFindingStatus worst_of(const QnFindings *findings, const char *check)
{
    QnFindingStatus worst = QN_FINDING_OK;
    for (guint i = 0; i < findings->list->len; i++) {
        const QnFinding *finding = findings->list->pdata[i];
        worst = !check || g_str_equal(check, finding->check) ? MAX(worst, finding->status) : worst;
    }
    return worst;
}

gboolean qn_findings_have_failed(const QnFindings *findings)
{
    return worst_of(findings, NULL) == QN_FINDING_FAILED;
}

json_t *qn_findings_report(const QnFindings *findings)
{
    json_t *list = json_array();
    json_t *view = json_copy(findings->view);
    for (guint i = 0; i < findings->list->len; i++) {
        const QnFinding *finding = findings->list->pdata[i];
        json_array_append_new(
            list,
            qn_json_pack("{ss ss so so}", "check", finding->check, "status",
                         STATUS_NAMES[finding->status], "detail", qn_json_text(finding->detail),
                         "fix", qn_json_text(finding->status && finding->fix ? finding->fix : "")));
        g_autofree char *fact = g_strconcat("check ", finding->check, NULL);
        if (worst_of(findings, finding->check))
            json_object_set_new(view, fact,
                                qn_json_text(STATUS_NAMES[worst_of(findings, finding->check)]));
    }
    return qn_json_pack("{sb so so}", "ok", !qn_findings_have_failed(findings), "findings", list,
                        "view", view);
}

json_t *qn_reports_compare(const json_t *saved, const json_t *here)
{
    json_t *theirs = json_object_get(saved, "view");
    json_t *ours = json_object_get(here, "view");
    g_autoptr(json_t) both = json_copy(ours);
    json_object_update_missing(both, theirs);
    json_t *differences = json_array();
    for (void *each = json_object_iter(both); each; each = json_object_iter_next(both, each)) {
        const char *fact = json_object_iter_key(each);
        if (g_strcmp0(qn_json_get_text(theirs, fact), qn_json_get_text(ours, fact)) != 0)
            json_array_append_new(differences, qn_json_pack("{ss ss? ss?}", "fact", fact, "saved",
                                                            qn_json_get_text(theirs, fact), "here",
                                                            qn_json_get_text(ours, fact)));
    }
    return differences;
}
