/* expression.h: arithmetic and conditions on the columns of a row, as docs/catalogues.md defines
 * them. A condition is 1 or 0. NaN stands for a missing value, and makes a condition on it NaN
 * unless the condition is settled without it, as SQL's NULL does. Threads may share an expression.
 */
#pragma once

#include <glib.h>

typedef struct QnExpression QnExpression;

enum {
    QN_EXPRESSION_MAX_LENGTH = 4096,
    QN_EXPRESSION_MAX_DEPTH = 64, /* Of the brackets and operators that are open at one place. */
};

/* Fails with QN_ERROR_INPUT, naming the place in the text. An expression must name a column. */
QnExpression *qn_expression_parse(const char *text, GError **error);
void qn_expression_free(QnExpression *expression);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnExpression, qn_expression_free)

/* The columns that the expression names, each once, and then NULL: "z", "pos[2]", or "3" for $3. */
const char *const *qn_expression_columns(const QnExpression *expression);

/* `values` has a value for each of the expression's columns. Fails with QN_ERROR_INPUT if & or |
 * meets a number whose bits a double does not hold. */
gboolean qn_expression_evaluate(const QnExpression *expression, const double *values,
                                double *result, GError **error);
