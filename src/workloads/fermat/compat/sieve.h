/* sieve.h: the headings with which sieves and spreadsheets say what the lines of a list mean: ABC,
 * ABCD, NewPGen, and the names of columns. docs/fermat.md has the forms. */
#pragma once

#include "workloads/fermat/numbers.h"

enum {
    QN_SIEVE_VARIABLES = 4,
};

/* What the headings so far have said. It starts as zeros, and its owner frees `expression`. */
typedef struct {
    char *expression;   /* With $a, $b, ... for a line's numbers. */
    gboolean has_steps; /* A line has what is to be added to `values`. */
    int64_t values[QN_SIEVE_VARIABLES];
    unsigned columns; /* If the columns are named: their count, and b's and n's, from 1. */
    unsigned b_column, n_column;
    const char *separators;
    gboolean has_begun;
} QnSieveForm;

/* Reads the next line that is no comment. Sets *is_candidate, and for a candidate *number. `n` is
 * the value of -n, or NULL. Fails with QN_ERROR_INPUT. */
gboolean qn_sieve_read_line(QnSieveForm *form, const char *line, const char *n, QnModulus *number,
                            gboolean *is_candidate, GError **error);
