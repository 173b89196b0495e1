/* assignment.h: GIMPS's work lines. docs/mersenne.md has the grammar. */
#pragma once

#include "workloads/mersenne/fields.h"
#include "workloads/mersenne/pm1/bounds.h"

enum {
    QN_AID_DIGITS = 32,
};

typedef enum {
    QN_WORK_NONE, /* The line is not one of GIMPS's. */
    QN_WORK_PRP,
    QN_WORK_LL,
    QN_WORK_CERT,
    QN_WORK_PM1, /* Also for a test that still needs P-1 first. */
} QnWork;

typedef enum {
    QN_RESIDUE_FERMAT = 1,  /* 3^(M-1) */
    QN_RESIDUE_EULER = 2,   /* 3^((M-1)/2) */
    QN_RESIDUE_LAST = 3,    /* 3^(M+1) */
    QN_RESIDUE_BEFORE = 4,  /* 3^((M+1)/2) */
    QN_RESIDUE_COFACTOR = 5 /* 3^(M-1), for a test of M over its known factors. */
} QnResidueType;

/* Whether the type's residue comes from the iteration before the last. */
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
    char **factors;      /* Or NULL. */
    uint64_t iterations; /* A certificate's squarings, or the value of --iters; else 0. */
    QnFactoring pm1;
    /* For a test that owes P-1: the index of the field that says so, and its text after P-1. */
    unsigned debt_field;
    const char *debt_paid;
} QnAssignment;

void qn_assignment_clear(QnAssignment *assignment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnAssignment, qn_assignment_clear)

/* Call it once the factors are set. A `type` of 0 stands for the usual type. */
gboolean qn_assignment_set_type(QnAssignment *assignment, unsigned type, GError **error);

/* Fails with QN_ERROR_INPUT, or with QN_ERROR_UNSUPPORTED for a line that asks for more than this
 * version can do: no part of a line is ever dropped. Clear *assignment either way. */
gboolean qn_assignment_parse(const char *line, QnAssignment *assignment, GError **error);

/* Returns the line of a test that owes P-1, changed to say that P-1 is done. Else NULL. */
char *qn_assignment_settle_debt(const char *line);
