/* assignment.h: GIMPS exponents and work lines. docs/mersenne.md has the grammar. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    QN_MAX_EXPONENT = 1000000000,
    QN_AID_DIGITS = 32,
};

typedef struct {
    uint32_t p;                  /* 0 if the line is not a GIMPS one. */
    char aid[QN_AID_DIGITS + 1]; /* The assignment ID in upper case, or empty. */
} QnAssignment;

/* A prime from 3 to QN_MAX_EXPONENT. */
gboolean qn_exponent_parse(const char *text, uint32_t *p, GError **error);

/* Fails with QN_ERROR_INPUT, or with QN_ERROR_UNSUPPORTED for a line that asks for more than a
 * plain PRP test: no part of a line is ever dropped. */
gboolean qn_assignment_parse(const char *line, QnAssignment *assignment, GError **error);
