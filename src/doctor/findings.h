/* findings.h: what an examination has found, and which cause a failure goes back to.
 *
 * A check of the host states which failures its finding would explain. When a driver then fails in
 * such a way, that is added to the cause as its effect, and is no finding of its own. */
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
    QN_IN_LISTING = 2, /* Its platform and devices. */
    QN_IN_WORKING = 4,
    QN_IN_ANY = 7,
};

typedef struct {
    const char *check; /* Static. */
    QnFindingStatus status;
    char *detail;
    char *fix; /* For a shell; or NULL. It is shown only if the status is not OK. */
    unsigned makers, stages;
} QnFinding;

typedef struct {
    GPtrArray *list;
    json_t *view; /* Facts as text, which two examinations are compared by. */
} QnFindings;

QnFindings qn_findings_new(void);
void qn_findings_clear(QnFindings *findings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnFindings, qn_findings_clear)

QnFinding *qn_find(QnFindings *findings, const char *check, QnFindingStatus status,
                   const char *format, ...) G_GNUC_PRINTF(4, 5);
/* These two return the finding. */
QnFinding *qn_finding_cure(QnFinding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
QnFinding *qn_finding_explains(QnFinding *finding, unsigned makers, unsigned stages);

/* TRUE if the symptom has gone to a known cause, which has then failed. */
gboolean qn_findings_blame(QnFindings *findings, unsigned maker, unsigned stage,
                           const char *symptom);

void qn_findings_note(QnFindings *findings, const char *fact, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

gboolean qn_findings_have_failed(const QnFindings *findings);

/* The keys `ok`, `findings` and `view`. */
json_t *qn_findings_report(const QnFindings *findings);

/* [{fact, saved, here}] of the facts in which two reports differ. */
json_t *qn_reports_compare(const json_t *saved, const json_t *here);
