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

/* The columns that the expression names, and then NULL: "z", "pos[2]", or "3" for $3. A column
 * stands once for its number, and once for each text that it is compared with. */
const char *const *qn_expression_columns(const QnExpression *expression);

/* The text that one of the columns is compared with, or NULL. With a text, the column's value must
 * be 1 if the column holds the text, and else 0. */
const char *qn_expression_text(const QnExpression *expression, size_t column);

/* Rounds to single precision each constant that the column is compared with, as NumPy does. A
 * stored 0.45 is then not below the constant 0.45. */
void qn_expression_compare_as_floats(QnExpression *expression, size_t column);

/* `values` has a value for each of the expression's columns. Fails with QN_ERROR_INPUT if & or |
 * meets a number whose bits a double does not hold. */
gboolean qn_expression_evaluate(const QnExpression *expression, const double *values,
                                double *result, GError **error);
