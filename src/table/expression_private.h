/* expression_private.h: the steps of a stack machine, which expression_parser.c makes and
 * expression.c runs. */
#pragma once

#include "table/expression.h"

/* A double holds every whole number below this bound. */
#define QN_EXACT_WHOLE_BOUND 0x1p53

typedef enum {
    QN_OP_NUMBER,
    QN_OP_COLUMN,
    /* These take one operand. */
    QN_OP_FUNCTION,
    QN_OP_NEGATE,
    QN_OP_NOT,
    /* The rest take two. */
    QN_OP_ADD,
    QN_OP_SUBTRACT,
    QN_OP_MULTIPLY,
    QN_OP_DIVIDE,
    QN_OP_MODULO,
    QN_OP_POWER,
    QN_OP_MIN,
    QN_OP_MAX,
    QN_OP_BIT_AND,
    QN_OP_BIT_OR,
    QN_OP_AND,
    QN_OP_OR,
    QN_OP_LESS,
    QN_OP_AT_MOST,
    QN_OP_MORE,
    QN_OP_AT_LEAST,
    QN_OP_EQUAL,
    QN_OP_UNEQUAL,
} QnExpressionOp;

typedef struct {
    QnExpressionOp op;
    gboolean keeps_right; /* In a < b < c, the first comparison leaves b above its result. */
    union {
        double number;
        size_t column;
        double (*function)(double);
    };
} QnExpressionStep;

struct QnExpression {
    GArray *steps;
    GPtrArray *columns; /* It ends with NULL once the text is parsed. */
    GPtrArray *texts;   /* For each column, its text or NULL. */
};
