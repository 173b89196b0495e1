/* expression.c: evaluates an expression. */
#include <float.h>
#include <math.h>
#include <stdint.h>

#include "base/error.h"
#include "table/expression_private.h"

void qn_expression_free(QnExpression *expression)
{
    if (!expression)
        return;
    g_array_unref(expression->steps);
    g_ptr_array_unref(expression->columns);
    g_ptr_array_unref(expression->texts);
    g_free(expression);
}

const char *const *qn_expression_columns(const QnExpression *expression)
{
    return (const char *const *)expression->columns->pdata;
}

const char *qn_expression_text(const QnExpression *expression, size_t column)
{
    return expression->texts->pdata[column];
}

/* Either step is NULL if its operand is the result of arithmetic. */
static void round_beside(QnExpressionStep *constant, const QnExpressionStep *other, size_t column)
{
    if (constant && constant->op == QN_OP_NUMBER && constant->number <= FLT_MAX && other &&
        other->op == QN_OP_COLUMN && other->column == column)
        constant->number = (float)constant->number;
}

/* Follows the steps with a stack of where each value comes from. A change of sign is exact. */
void qn_expression_compare_as_floats(QnExpression *expression, size_t column)
{
    QnExpressionStep *origins[QN_EXPRESSION_MAX_DEPTH + 1] = {NULL};
    size_t height = 0;
    for (guint i = 0; i < expression->steps->len; i++) {
        QnExpressionStep *step = &g_array_index(expression->steps, QnExpressionStep, i);
        if (step->op <= QN_OP_COLUMN) {
            origins[height++] = step;
        } else if (step->op <= QN_OP_NOT) {
            g_assert(height > 0);
            if (step->op != QN_OP_NEGATE && step->function != fabs)
                origins[height - 1] = NULL;
        } else {
            g_assert(height > 1);
            if (step->op >= QN_OP_LESS) {
                round_beside(origins[height - 2], origins[height - 1], column);
                round_beside(origins[height - 1], origins[height - 2], column);
            }
            origins[height - 2] = NULL;
            height -= step->keeps_right ? 0 : 1;
        }
    }
}

static double unless_missing(double a, double b, double result)
{
    return isunordered(a, b) ? NAN : result;
}

static gboolean is_true(double value)
{
    return islessgreater(value, 0);
}

static double combine_bits(QnExpressionOp op, double a, double b)
{
    if (isunordered(a, b))
        return NAN;
    return (double)(op == QN_OP_BIT_AND ? (int64_t)a & (int64_t)b : (int64_t)a | (int64_t)b);
}

static gboolean has_bits(double value, GError **error)
{
    return isnan(value) || (fabs(value) < QN_EXACT_WHOLE_BOUND && value == floor(value)) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "& and | take whole numbers below 2^53, and not %.17g; between conditions, "
                   "write 'and' or 'or'",
                   value);
}

/* The remainder has the divisor's sign, as in Python, so that RA % 360 is never negative. */
static double modulo(double a, double b)
{
    const double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static double combine(QnExpressionOp op, double a, double b)
{
    switch (op) {
    case QN_OP_ADD:
        return a + b;
    case QN_OP_SUBTRACT:
        return a - b;
    case QN_OP_MULTIPLY:
        return a * b;
    case QN_OP_DIVIDE:
        return a / b;
    case QN_OP_MODULO:
        return modulo(a, b);
    case QN_OP_POWER:
        return unless_missing(a, b, b == 2 ? a * a : pow(a, b));
    case QN_OP_MIN:
        return unless_missing(a, b, MIN(a, b));
    case QN_OP_MAX:
        return unless_missing(a, b, MAX(a, b));
    case QN_OP_AND:
        return a == 0 || b == 0 ? 0 : unless_missing(a, b, 1);
    case QN_OP_OR:
        return is_true(a) || is_true(b) ? 1 : unless_missing(a, b, 0);
    case QN_OP_LESS:
        return unless_missing(a, b, a < b);
    case QN_OP_AT_MOST:
        return unless_missing(a, b, a <= b);
    case QN_OP_MORE:
        return unless_missing(a, b, a > b);
    case QN_OP_AT_LEAST:
        return unless_missing(a, b, a >= b);
    case QN_OP_EQUAL:
        return unless_missing(a, b, a == b);
    case QN_OP_UNEQUAL:
        return unless_missing(a, b, a != b);
    default:
        return combine_bits(op, a, b);
    }
}

/* The top of the stack is kept in `top`. Each value below it waits for an open operator, but for
 * the first, which is a filler. */
gboolean qn_expression_evaluate(const QnExpression *expression, const double *values,
                                double *result, GError **error)
{
    double stack[QN_EXPRESSION_MAX_DEPTH + 1];
    size_t height = 0;
    double top = 0;
    for (guint i = 0; i < expression->steps->len; i++) {
        const QnExpressionStep *step = &g_array_index(expression->steps, QnExpressionStep, i);
        if (step->op <= QN_OP_COLUMN) {
            stack[height++] = top;
            top = step->op == QN_OP_NUMBER ? step->number : values[step->column];
        } else if (step->op == QN_OP_FUNCTION) {
            top = step->function(top);
        } else if (step->op <= QN_OP_NOT) {
            top = step->op == QN_OP_NEGATE ? -top : unless_missing(top, 0, top == 0);
        } else {
            g_assert(height > 0);
            const double left = stack[height - 1];
            if ((step->op == QN_OP_BIT_AND || step->op == QN_OP_BIT_OR) &&
                !(has_bits(left, error) && has_bits(top, error)))
                return FALSE;
            stack[height - 1] = combine(step->op, left, top);
            top = step->keeps_right ? top : stack[--height];
        }
    }
    *result = top;
    return TRUE;
}
