/* expression_parser.c: from an expression's text to its steps, by the shunting-yard method. */
#include <math.h>

#include "base/error.h"
#include "table/expression_private.h"

enum {
    SHOWN_BYTES = 24,
};

/* How tightly an operator binds. */
typedef enum {
    BRACKET,
    EITHER,
    BOTH,
    BAR,
    AMPERSAND,
    DENIAL,
    CHAIN, /* The 'and' that a < b < c implies. */
    COMPARISON,
    SUM,
    PRODUCT,
    SIGN,
    POWER,
} Rank;

typedef struct {
    const char *text;
    QnExpressionOp op;
    Rank rank;
} Operator;

/* An operator stands before any other that it begins with. */
static const Operator INFIXES[] = {
    {"or", QN_OP_OR, EITHER},           {"||", QN_OP_OR, EITHER},
    {"and", QN_OP_AND, BOTH},           {"&&", QN_OP_AND, BOTH},
    {"|", QN_OP_BIT_OR, BAR},           {"&", QN_OP_BIT_AND, AMPERSAND},
    {"<=", QN_OP_AT_MOST, COMPARISON},  {"<", QN_OP_LESS, COMPARISON},
    {">=", QN_OP_AT_LEAST, COMPARISON}, {">", QN_OP_MORE, COMPARISON},
    {"==", QN_OP_EQUAL, COMPARISON},    {"=", QN_OP_EQUAL, COMPARISON},
    {"!=", QN_OP_UNEQUAL, COMPARISON},  {"+", QN_OP_ADD, SUM},
    {"-", QN_OP_SUBTRACT, SUM},         {"**", QN_OP_POWER, POWER},
    {"^", QN_OP_POWER, POWER},          {"*", QN_OP_MULTIPLY, PRODUCT},
    {"/", QN_OP_DIVIDE, PRODUCT},       {"%", QN_OP_MODULO, PRODUCT},
};

static const Operator PREFIXES[] = {
    {"not", QN_OP_NOT, DENIAL},
    {"!", QN_OP_NOT, DENIAL},
    {"~", QN_OP_NOT, DENIAL},
    {"-", QN_OP_NEGATE, SIGN},
};

static double is_finite(double value)
{
    return isfinite(value) ? 1 : 0;
}

static double is_missing(double value)
{
    return isnan(value) ? 1 : 0;
}

static const struct {
    const char *name;
    QnExpressionStep step;
} FUNCTIONS[] = {
    {"abs", {QN_OP_FUNCTION, .function = fabs}},
    {"sqrt", {QN_OP_FUNCTION, .function = sqrt}},
    {"exp", {QN_OP_FUNCTION, .function = exp}},
    {"log", {QN_OP_FUNCTION, .function = log}},
    {"log10", {QN_OP_FUNCTION, .function = log10}},
    {"floor", {QN_OP_FUNCTION, .function = floor}},
    {"isfinite", {QN_OP_FUNCTION, .function = is_finite}},
    {"isnan", {QN_OP_FUNCTION, .function = is_missing}},
    {"min", {.op = QN_OP_MIN}},
    {"max", {.op = QN_OP_MAX}},
};

/* An operator that waits for its right operand, or an open bracket. */
typedef struct {
    QnExpressionStep step; /* A bracket has its function's step, or else QN_OP_NUMBER. */
    Rank rank;
    const char *place;
    gboolean after_condition; /* The left operand is a condition. */
    gboolean needs_comma;
} Pending;

typedef struct {
    const char *text, *at;
    QnExpression *expression;
    Pending pending[QN_EXPRESSION_MAX_DEPTH];
    size_t depth;
    gboolean wants_operand;
    GError **error;
} Parser;

static gboolean refuse(const Parser *parser, const char *place, const char *reason)
{
    if (!*place)
        return qn_fail(parser->error, QN_ERROR_INPUT, "at its end, %s", reason);
    g_autofree char *rest = g_utf8_make_valid(place, (gssize)MIN(strlen(place), SHOWN_BYTES));
    return qn_fail(parser->error, QN_ERROR_INPUT, "at character %td ('%s%s'), %s",
                   place - parser->text + 1, rest, strlen(place) > SHOWN_BYTES ? "..." : "",
                   reason);
}

static gboolean is_in_name(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

static const char *after_blanks(const char *at)
{
    return at + strspn(at, " \t\r\n");
}

/* Whether the text at `at` begins with this sign, or with this whole word in any case. */
static gboolean begins_with(const char *at, const char *token)
{
    const size_t length = strlen(token);
    return g_ascii_strncasecmp(at, token, length) == 0 &&
           !(is_in_name(*token) && is_in_name(at[length]));
}

static const Operator *operator_at(const char *at, const Operator *list, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (begins_with(at, list[i].text))
            return &list[i];
    }
    return NULL;
}

static void emit(Parser *parser, QnExpressionStep step)
{
    g_array_append_val(parser->expression->steps, step);
}

static gboolean has_just_made_condition(const Parser *parser)
{
    const GArray *steps = parser->expression->steps;
    const QnExpressionStep *last = &g_array_index(steps, QnExpressionStep, steps->len - 1);
    if (last->op == QN_OP_FUNCTION)
        return last->function == is_finite || last->function == is_missing;
    return last->op == QN_OP_NOT || last->op >= QN_OP_AND;
}

static gboolean push(Parser *parser, Pending pending)
{
    if (parser->depth == QN_EXPRESSION_MAX_DEPTH)
        return refuse(parser, pending.place, "it is nested too deeply; the limit is 64 levels");
    parser->pending[parser->depth++] = pending;
    parser->wants_operand = TRUE;
    return TRUE;
}

/* Emits the waiting operators of this rank or above. C and Python bind & and | differently, so a
 * text that the two would read differently is refused. */
static gboolean settle(Parser *parser, Rank rank)
{
    while (parser->depth > 0 && parser->pending[parser->depth - 1].rank >= rank) {
        Pending pending = parser->pending[--parser->depth];
        if (pending.rank == BAR || pending.rank == AMPERSAND) {
            if (pending.after_condition != has_just_made_condition(parser))
                return refuse(parser, pending.place,
                              "a number is joined with a condition; write 'and' or 'or', or test "
                              "bits as in (FLAGS & 4) == 0");
            if (pending.after_condition)
                pending.step.op = pending.rank == BAR ? QN_OP_OR : QN_OP_AND;
        }
        emit(parser, pending.step);
    }
    return TRUE;
}

/* Operands */

static gboolean take_number(Parser *parser)
{
    const char *start = parser->at;
    char *end = NULL;
    const double number = g_ascii_strtod(start, &end);
    if (end == start || is_in_name(*end) || *end == '.' || !isfinite(number))
        return refuse(parser, start,
                      "this is not a number; a name that starts with a digit needs double quotes");
    const gboolean whole =
        g_ascii_tolower(start[1]) == 'x' || start + strspn(start, "0123456789") == end;
    if (whole && number >= QN_EXACT_WHOLE_BOUND)
        return refuse(parser, start, "a whole number of 2^53 or more would be rounded");
    emit(parser, (QnExpressionStep){QN_OP_NUMBER, .number = number});
    parser->at = end;
    parser->wants_operand = FALSE;
    return TRUE;
}

/* Takes the name, and the text that the column is compared with or NULL. */
static void emit_column(Parser *parser, char *name, char *text)
{
    GPtrArray *columns = parser->expression->columns;
    GPtrArray *texts = parser->expression->texts;
    guint index = 0;
    while (index < columns->len &&
           !(g_str_equal(columns->pdata[index], name) && g_strcmp0(texts->pdata[index], text) == 0))
        index++;
    if (index == columns->len) {
        g_ptr_array_add(columns, g_steal_pointer(&name));
        g_ptr_array_add(texts, g_steal_pointer(&text));
    }
    g_free(name);
    g_free(text);
    emit(parser, (QnExpressionStep){QN_OP_COLUMN, .column = index});
}

/* The quote that opens a text, if == or != and a text follow the column that was just read. */
static const char *compared_text(const Parser *parser, QnExpressionOp *op)
{
    const char *at = after_blanks(parser->at);
    const Operator *infix = operator_at(at, INFIXES, G_N_ELEMENTS(INFIXES));
    if (!infix || infix->op < QN_OP_EQUAL ||
        (parser->depth > 0 && parser->pending[parser->depth - 1].rank >= COMPARISON))
        return NULL;
    *op = infix->op;
    at = after_blanks(at + strlen(infix->text));
    return *at == '\'' || *at == '"' ? at : NULL;
}

/* The name is from `start` to `end`. An element such as [2] may follow, from `rest`. */
static gboolean take_column(Parser *parser, const char *start, const char *end, const char *rest)
{
    const size_t digits = *rest == '[' ? strspn(rest + 1, "0123456789") : 0;
    if (*rest == '[' && (digits == 0 || rest[digits + 1] != ']'))
        return refuse(parser, rest, "an element's number is needed, as in Position[3]");
    const int element = digits ? (int)digits + 2 : 0;
    parser->at = rest + element;
    parser->wants_operand = FALSE;
    QnExpressionOp op = QN_OP_EQUAL;
    const char *open = compared_text(parser, &op);
    const char *close = open ? strchr(open + 1, *open) : NULL;
    if (open && !close)
        return refuse(parser, open, "this quote is not closed");
    emit_column(parser, g_strdup_printf("%.*s%.*s", (int)(end - start), start, element, rest),
                open ? g_strstrip(g_strndup(open + 1, close - open - 1)) : NULL);
    if (!open)
        return TRUE;
    parser->at = close + 1;
    /* The column's value is already the answer to ==. Two negations mark it as a condition. */
    emit(parser, (QnExpressionStep){.op = QN_OP_NOT});
    if (op == QN_OP_EQUAL)
        emit(parser, (QnExpressionStep){.op = QN_OP_NOT});
    return TRUE;
}

static gboolean take_function(Parser *parser, const char *bracket)
{
    const char *name = parser->at;
    parser->at = bracket + 1;
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++) {
        const QnExpressionStep step = FUNCTIONS[i].step;
        if (begins_with(name, FUNCTIONS[i].name))
            return push(parser,
                        (Pending){step, BRACKET, name, .needs_comma = step.op != QN_OP_FUNCTION});
    }
    g_autoptr(GString) reason = g_string_new("there is no such function; there are");
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++)
        g_string_append_printf(reason, "%s %s", i ? "," : "", FUNCTIONS[i].name);
    return refuse(parser, name, reason->str);
}

static gboolean take_name(Parser *parser)
{
    const char *start = parser->at;
    const char *end = start + 1;
    if (*start == '"' || *start == '`') {
        end = strchr(end, *start);
        return end ? take_column(parser, start + 1, end, end + 1)
                   : refuse(parser, start, "this quote is not closed");
    }
    if (*start == '$') {
        end += strspn(end, "0123456789");
        return end > start + 1 ? take_column(parser, start + 1, end, end)
                               : refuse(parser, start, "a column's number is needed, as in $3");
    }
    while (is_in_name(*end))
        end++;
    return *after_blanks(end) == '(' ? take_function(parser, after_blanks(end))
                                     : take_column(parser, start, end, end);
}

/* Takes an operand, or what may stand before one. */
static gboolean take_operand(Parser *parser)
{
    const char *at = parser->at;
    const Operator *prefix = operator_at(at, PREFIXES, G_N_ELEMENTS(PREFIXES));
    if (prefix) {
        parser->at += strlen(prefix->text);
        return push(parser, (Pending){.step.op = prefix->op, .rank = prefix->rank, .place = at});
    }
    if (*at == '(' || *at == '+') {
        parser->at++;
        return *at == '+' || push(parser, (Pending){.rank = BRACKET, .place = at});
    }
    if (g_ascii_isdigit(*at) || *at == '.')
        return take_number(parser);
    if (*at && (is_in_name(*at) || strchr("\"`$", *at)) &&
        !operator_at(at, INFIXES, G_N_ELEMENTS(INFIXES)))
        return take_name(parser);
    return refuse(parser, at,
                  *at == '\'' ? "a text must follow a column and == or !=, as in TYPE == 'QSO'"
                              : "a column, a number or a bracket is needed");
}

/* Operators */

/* 1 for < and <=, -1 for > and >=, and otherwise 0. */
static int direction_of(QnExpressionOp op)
{
    return (op == QN_OP_LESS || op == QN_OP_AT_MOST) - (op == QN_OP_MORE || op == QN_OP_AT_LEAST);
}

/* Makes a < b < c mean a < b and b < c. */
static gboolean chain(Parser *parser, Pending *before, QnExpressionOp op, const char *place)
{
    if (direction_of(op) * direction_of(before->step.op) != 1)
        return refuse(parser, place,
                      "comparisons in a row must point one way, as in 0.4 <= Z < 0.6; join others "
                      "with 'and'");
    before->step.keeps_right = TRUE;
    emit(parser, before->step);
    *before = (Pending){.step.op = QN_OP_AND, .rank = CHAIN, .place = place};
    return TRUE;
}

static gboolean take_infix(Parser *parser)
{
    const char *place = parser->at;
    const Operator *infix = operator_at(place, INFIXES, G_N_ELEMENTS(INFIXES));
    if (!infix)
        return refuse(parser, place,
                      "an operator is needed; a name with blanks or signs needs double quotes");
    parser->at += strlen(infix->text);
    const gboolean from_left = infix->rank != POWER && infix->rank != COMPARISON;
    if (!settle(parser, from_left ? infix->rank : infix->rank + 1))
        return FALSE;
    Pending *before = parser->depth ? &parser->pending[parser->depth - 1] : NULL;
    if (infix->rank == COMPARISON && before && before->rank == COMPARISON &&
        !chain(parser, before, infix->op, place))
        return FALSE;
    return push(parser, (Pending){.step.op = infix->op,
                                  .rank = infix->rank,
                                  .place = place,
                                  .after_condition = has_just_made_condition(parser)});
}

/* Takes a comma or a closing bracket. */
static gboolean take_end_of_argument(Parser *parser)
{
    const char *place = parser->at++;
    const gboolean is_comma = *place == ',';
    if (!settle(parser, EITHER))
        return FALSE;
    Pending *bracket = parser->depth ? &parser->pending[parser->depth - 1] : NULL;
    if (is_comma && !(bracket && bracket->needs_comma))
        return refuse(parser, place,
                      "a comma is out of place; decimals take a point, and conditions 'and'");
    if (is_comma) {
        bracket->needs_comma = FALSE;
        parser->wants_operand = TRUE;
        return TRUE;
    }
    if (!bracket)
        return refuse(parser, place, "this bracket was never opened");
    if (bracket->needs_comma)
        return refuse(parser, bracket->place, "this function takes two numbers");
    if (bracket->step.op != QN_OP_NUMBER)
        emit(parser, bracket->step);
    parser->depth--;
    return TRUE;
}

static gboolean take_all(Parser *parser)
{
    if (strlen(parser->text) > QN_EXPRESSION_MAX_LENGTH)
        return qn_fail(parser->error, QN_ERROR_INPUT, "it has %zu characters, and may have %d",
                       strlen(parser->text), QN_EXPRESSION_MAX_LENGTH);
    while (*(parser->at = after_blanks(parser->at)) || parser->wants_operand) {
        if (!(parser->wants_operand       ? take_operand(parser)
              : strchr(",)", *parser->at) ? take_end_of_argument(parser)
                                          : take_infix(parser)))
            return FALSE;
    }
    if (!settle(parser, EITHER))
        return FALSE;
    if (parser->depth > 0)
        return refuse(parser, parser->pending[parser->depth - 1].place,
                      "this bracket is not closed");
    return parser->expression->columns->len > 0 ||
           qn_fail(parser->error, QN_ERROR_INPUT,
                   "it names no column; write $3 for the third, within single quotes in a shell");
}

QnExpression *qn_expression_parse(const char *text, GError **error)
{
    g_autoptr(QnExpression) expression = g_new(QnExpression, 1);
    expression->steps = g_array_new(FALSE, FALSE, sizeof(QnExpressionStep));
    expression->columns = g_ptr_array_new_with_free_func(g_free);
    expression->texts = g_ptr_array_new_with_free_func(g_free);
    Parser parser = {text, text, expression, .wants_operand = TRUE, .error = error};
    if (!take_all(&parser))
        return NULL;
    g_ptr_array_add(expression->columns, NULL);
    return g_steal_pointer(&expression);
}
