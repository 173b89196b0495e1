/* assignment.h: GIMPS's work lines. docs/mersenne.md has the grammar. */
#pragma once

#include "workloads/mersenne/fields.h"
#include "workloads/mersenne/pm1/bounds.h"

enum {

    QN_AID_DIGITS = 32,
};

typedef enum {
    QN_WORK_NONE, /* The line is not a GIMPS one. */
    QN_WORK_PRP,
    QN_WORK_LL,
    QN_WORK_CERT,
    QN_WORK_PM1, /* Also for a test that owes it. */
} QnWork;

typedef enum {
    QN_RESIDUE_FERMAT = 1,  /* 3^(M-1) */
    QN_RESIDUE_EULER = 2,   /* 3^((M-1)/2) */
    QN_RESIDUE_LAST = 3,    /* 3^(M+1) */
    QN_RESIDUE_BEFORE = 4,  /* 3^((M+1)/2) */
    QN_RESIDUE_COFACTOR = 5 /* As the first, for a test of M over its known factors. */
} QnResidueType;

/* Such a type comes from the iteration before the last. */
static inline gboolean qn_residue_is_of_half_power(QnResidueType type)
{
    return type == QN_RESIDUE_EULER || type == QN_RESIDUE_BEFORE;
}

/* What is asked of P-1. Whatever is 0 is left to quern. */
typedef struct {
    QnPm1Bounds bounds;
    uint64_t b2_start;
    double bits_factored, tests_saved;
    gboolean exhaustive; /* A factor from stage 1 is not the end. */
} QnFactoring;

typedef struct {
    QnWork work;
    uint32_t p;
    char aid[QN_AID_DIGITS + 1]; /* The assignment ID in upper case, or empty. */
    QnResidueType residue_type;
    char **factors; /* Or NULL. */
    uint32_t squarings;
    QnFactoring pm1;
    /* For a test that owes P-1: the field that says so, from 0, and what it says once that is done.
     */
    unsigned debt_field;
    const char *debt_paid;
} QnAssignment;

void qn_assignment_clear(QnAssignment *assignment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnAssignment, qn_assignment_clear)

/* Once it has its factors. A `type` of 0 stands for the usual one. */
gboolean qn_assignment_set_type(QnAssignment *assignment, unsigned type, GError **error);

/* Fails with QN_ERROR_INPUT, or with QN_ERROR_UNSUPPORTED for a line that asks for more than this
 * version can do: no part of a line is ever dropped. Clear *assignment either way. */
gboolean qn_assignment_parse(const char *line, QnAssignment *assignment, GError **error);

/* The line of a test that owes P-1, as it is once that is done. NULL for any other line. */
char *qn_assignment_settle_debt(const char *line);
