/* findings.h: what an examination has found, and which cause a failure goes back to.
 *
 * A check of the host states which failures its finding would explain. When a driver then fails in
 * one of those ways, the failure is added to the finding as its effect, and is no new finding. */
#pragma once

#include "base/json.h"

typedef enum {
    QN_FINDING_OK,
    QN_FINDING_WARNING,
    QN_FINDING_FAILED,
} QnFindingStatus;

/* Kinds of driver, as bits. */
enum {
    QN_BY_NVIDIA = 1,
    QN_BY_ROCM = 2,
    QN_BY_INTEL = 4,
    QN_BY_MESA = 8,
    QN_BY_POCL = 16,
    QN_BY_OTHER = 32,
    QN_BY_ANY = 63,
};

/* When a driver fails, as bits. */
enum {
    QN_IN_LOADING = 1,
    QN_IN_LISTING = 2, /* While it lists its platform and devices. */
    QN_IN_WORKING = 4,
    QN_IN_ANY = 7,
};

typedef struct {
    const char *check; /* The check's name, a static string. */
    QnFindingStatus status;
    char *detail;
    char *fix; /* Shell commands, or NULL. They are shown only if the status is not OK. */
    unsigned makers, stages; /* The failures that this finding would explain. */
} QnFinding;

typedef struct {
    GPtrArray *list;
    json_t *view; /* Facts as text, by which two examinations are compared. */
} QnFindings;

QnFindings qn_findings_new(void);
void qn_findings_clear(QnFindings *findings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnFindings, qn_findings_clear)

/* Adds a finding, which `findings` owns. */
QnFinding *qn_find(QnFindings *findings, const char *check, QnFindingStatus status,
                   const char *format, ...) G_GNUC_PRINTF(4, 5);
/* These two return the finding. */
QnFinding *qn_finding_cure(QnFinding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
QnFinding *qn_finding_explains(QnFinding *finding, unsigned makers, unsigned stages);

/* Adds the symptom to a finding that explains it, which then has failed. FALSE if none does. */
gboolean qn_findings_blame(QnFindings *findings, unsigned maker, unsigned stage,
                           const char *symptom);

void qn_findings_note(QnFindings *findings, const char *fact, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

gboolean qn_findings_have_failed(const QnFindings *findings);

/* An object with the keys `ok`, `findings` and `view`. */
json_t *qn_findings_report(const QnFindings *findings);

/* [{fact, saved, here}] of the facts in which two reports differ. */
json_t *qn_reports_compare(const json_t *saved, const json_t *here);
