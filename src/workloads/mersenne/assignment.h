/* assignment.h: GIMPS exponents, known factors and work lines. docs/mersenne.md has the grammar. */
#pragma once

#include <glib.h>
#include <gmp.h>
#include <stdint.h>

enum {
    QN_MAX_EXPONENT = 1000000000,
    QN_AID_DIGITS = 32,
};

typedef enum {
    QN_WORK_NONE, /* The line is not a GIMPS one. */
    QN_WORK_PRP,
    QN_WORK_LL,
    QN_WORK_CERT,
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

typedef struct {
    QnWork work;
    uint32_t p;
    char aid[QN_AID_DIGITS + 1]; /* The assignment ID in upper case, or empty. */
    QnResidueType residue_type;
    char **factors; /* Or NULL. */
    uint32_t squarings;
} QnAssignment;

void qn_assignment_clear(QnAssignment *assignment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnAssignment, qn_assignment_clear)

/* A prime from 3 to QN_MAX_EXPONENT. */
gboolean qn_exponent_parse(const char *text, uint32_t *p, GError **error);

/* Numbers with commas between, whose product divides 2^p - 1 and leaves something of it. *factors
 * stays NULL if there are none. */
gboolean qn_factors_parse(const char *text, uint32_t p, char ***factors, GError **error);
void qn_factors_product(mpz_t product, char *const *factors); /* 1 for NULL. */

/* Once it has its factors. A `type` of 0 stands for the usual one. */
gboolean qn_assignment_set_type(QnAssignment *assignment, unsigned type, GError **error);

/* Fails with QN_ERROR_INPUT, or with QN_ERROR_UNSUPPORTED for a line that asks for more than this
 * version can do: no part of a line is ever dropped. Clear *assignment either way. */
gboolean qn_assignment_parse(const char *line, QnAssignment *assignment, GError **error);
