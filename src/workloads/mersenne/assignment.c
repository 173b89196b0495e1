#include "workloads/mersenne/assignment.h"

#include "base/error.h"
#include "base/number.h"

#define DIGITS "0123456789"

void qn_assignment_clear(QnAssignment *assignment)
{
    g_clear_pointer(&assignment->factors, g_strfreev);
}

static gboolean unsupported(const char *what, const char *cure, GError **error)
{
    return qn_fail(error, QN_ERROR_UNSUPPORTED, "this version does no %s%s", what, cure);
}

/* Steps over the assignment ID, if the fields start with one. */
static gboolean read_aid(char ***fields, QnAssignment *assignment, GError **error)
{
    const char *first = **fields;
    const size_t length = strlen(first);
    if (length == QN_AID_DIGITS && !first[strspn(first, DIGITS "abcdefABCDEF")]) {
        for (size_t i = 0; i < length; i++)
            assignment->aid[i] = g_ascii_toupper(first[i]);
    } else if (g_ascii_strcasecmp(first, "N/A") != 0 && !g_str_equal(first, "0")) {
        if (!(*fields)[1] || (qn_is_digits(first) && length < QN_AID_DIGITS / 2))
            return TRUE;
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is not an assignment ID, which is 32 hexadecimal digits or N/A",
                       first);
    }
    (*fields)++;
    return TRUE;
}

/* Reads k,b,n,c, which stands for k b^n + c. */
static gboolean read_number(char **fields, QnAssignment *assignment, GError **error)
{
    const char *k = fields[0];
    const char *b = fields[1];
    const char *c = fields[3];
    if (!qn_is_digits(k) || !qn_is_digits(b) || !qn_is_digits(fields[2]) ||
        !qn_is_digits(*c == '-' || *c == '+' ? c + 1 : c))
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s,%s,%s,%s' is not four whole numbers; 2^P - 1 is written 1,2,P,-1", k, b,
                       fields[2], c);
    if (!g_str_equal(k, "1") || !g_str_equal(b, "2") || !g_str_equal(c, "-1"))
        return unsupported("work on numbers other than 2^P - 1", ", written 1,2,P,-1", error);
    return qn_exponent_parse(fields[2], &assignment->p, error);
}

/* [tf_bits[,tests_saved[,base[,residue_type]]]]. A base or type of 0 means the default. */
static gboolean read_details(char **fields, QnAssignment *assignment, GError **error)
{
    static const char *const names[] = {"bits factored", "tests saved", "base", "residue type"};
    double values[G_N_ELEMENTS(names)] = {0};
    for (size_t i = 0; fields[i]; i++) {
        if (i == G_N_ELEMENTS(names))
            return qn_fail(error, QN_ERROR_INPUT,
                           "'%s' is one field too many; known factors go in double quotes",
                           fields[i]);
        if (!qn_parse_number(names[i], fields[i], 0, 255, &values[i], error))
            return FALSE;
    }
    assignment->pm1.bits_factored = values[0];
    assignment->pm1.tests_saved = values[1];
    if (values[2] != 0 && values[2] != 3)
        return unsupported("PRP test to a base other than 3", "", error);
    if (values[3] != (unsigned)values[3] || values[3] > QN_RESIDUE_COFACTOR)
        return qn_fail(error, QN_ERROR_INPUT, "residue type: %g is none of 1 to 5", values[3]);
    return qn_assignment_set_type(assignment, (unsigned)values[3], error);
}

/* A cofactor's other types are powers by the cofactor itself, which squarings cannot give. */
gboolean qn_assignment_set_type(QnAssignment *assignment, unsigned type, GError **error)
{
    const gboolean is_usual = type == 0 || type == QN_RESIDUE_COFACTOR;
    if (assignment->factors && !is_usual)
        return unsupported("cofactor test with a residue type other than 5", "", error);
    assignment->residue_type = assignment->factors ? QN_RESIDUE_COFACTOR
                               : is_usual          ? QN_RESIDUE_FERMAT
                                                   : (QnResidueType)type;
    return TRUE;
}

/* A line's fields after its assignment ID. */
typedef struct {
    char **fields;
    guint count;
    guint skipped;
    const char *factors; /* What stood in double quotes; or NULL. */
} Fields;

/* Reads 1,2,P,-1 or, as people type, just P. Sets *rest to the fields after the number. */
static gboolean read_subject(const Fields *line, const char *form, QnAssignment *assignment,
                             char ***rest, GError **error)
{
    if (line->count != 1 && line->count < 4)
        return qn_fail(error, QN_ERROR_INPUT, "the line is incomplete; write %s", form);
    *rest = line->fields + MIN(line->count, 4);
    return (line->count == 1 ? qn_exponent_parse(line->fields[0], &assignment->p, error)
                             : read_number(line->fields, assignment, error)) &&
           (!line->factors ||
            qn_factors_parse(line->factors, assignment->p, &assignment->factors, error));
}

static void owe_pm1(QnAssignment *assignment, unsigned field, const char *paid)
{
    assignment->work = QN_WORK_PM1;
    assignment->debt_field = field;
    assignment->debt_paid = paid;
}

static gboolean read_prp(const Fields *line, QnAssignment *assignment, GError **error)
{
    char **rest = NULL;
    if (!read_subject(line, "PRP=[AID,]1,2,P,-1 or just PRP=P", assignment, &rest, error) ||
        !read_details(rest, assignment, error))
        return FALSE;
    if (assignment->pm1.tests_saved > 0)
        owe_pm1(assignment, line->skipped + 5, "0");
    return TRUE;
}

static gboolean read_bits(const char *text, QnAssignment *assignment, GError **error)
{
    return qn_parse_number("bits factored", text, 0, 255, &assignment->pm1.bits_factored, error);
}

static gboolean read_ll(const Fields *line, QnAssignment *assignment, GError **error)
{
    char **fields = line->fields;
    if (line->count < 1 || line->count > 3 || line->factors)
        return qn_fail(error, QN_ERROR_INPUT, "write it as Test=[AID,]P[,BITS_FACTORED[,P1_DONE]]");
    uint64_t pm1_done = 1;
    if (!qn_exponent_parse(fields[0], &assignment->p, error) ||
        (line->count > 1 && !read_bits(fields[1], assignment, error)) ||
        (line->count > 2 && !qn_parse_uint("P-1 done", fields[2], 0, 1, &pm1_done, error)))
        return FALSE;
    if (!pm1_done)
        owe_pm1(assignment, line->skipped + 2, "1");
    return TRUE;
}

/* A first LL test will have to be repeated, so a factor saves two. */
static gboolean read_first_ll(const Fields *line, QnAssignment *assignment, GError **error)
{
    assignment->pm1.tests_saved = 2;
    return read_ll(line, assignment, error);
}

static gboolean read_cert(const Fields *line, QnAssignment *assignment, GError **error)
{
    if (line->count != 5 || line->factors)
        return qn_fail(error, QN_ERROR_INPUT, "write it as Cert=[AID,]1,2,P,-1,SQUARINGS");
    return read_number(line->fields, assignment, error) &&
           qn_parse_uint("squarings", line->fields[4], 1, assignment->p, &assignment->iterations,
                         error);
}

static gboolean read_pfactor(const Fields *line, QnAssignment *assignment, GError **error)
{
    static const char form[] = "Pfactor=[AID,]1,2,P,-1,BITS_FACTORED,TESTS_SAVED or just Pfactor=P";
    char **rest = NULL;
    if (line->count > 6)
        return qn_fail(error, QN_ERROR_INPUT, "the line has too many fields; write %s", form);
    return read_subject(line, form, assignment, &rest, error) &&
           read_details(rest, assignment, error);
}

static gboolean read_b1(const char *text, QnAssignment *assignment, GError **error)
{
    return g_str_equal(text, "0") ||
           qn_bound_parse("B1", text, QN_MIN_B1, QN_MAX_B1, &assignment->pm1.bounds.b1, error);
}

static gboolean read_b2(const char *text, QnAssignment *assignment, GError **error)
{
    return qn_bound_parse("B2", text, 0, QN_MAX_B2, &assignment->pm1.bounds.b2, error);
}

static gboolean read_pminus1(const Fields *line, QnAssignment *assignment, GError **error)
{
    static const char form[] = "Pminus1=[AID,]1,2,P,-1,B1,B2[,BITS_FACTORED[,B2_START]]";
    QnFactoring *pm1 = &assignment->pm1;
    char **rest = NULL;
    if (line->count < 6 || line->count > 8 || pm1->bounds.b1 || pm1->bounds.b2)
        return qn_fail(error, QN_ERROR_INPUT, "write it as %s", form);
    pm1->exhaustive = TRUE;
    return read_subject(line, form, assignment, &rest, error) &&
           read_b1(rest[0], assignment, error) && read_b2(rest[1], assignment, error) &&
           (line->count < 7 || read_bits(rest[2], assignment, error)) &&
           (line->count < 8 ||
            qn_bound_parse("B2 start", rest[3], 0, pm1->bounds.b2, &pm1->b2_start, error));
}

typedef struct {
    const char *keyword;
    QnWork work;
    gboolean (*read)(const Fields *line, QnAssignment *assignment, GError **error);
    const char *unsupported; /* What the line asks for, if this version cannot do it. */
} Kind;

static const Kind KINDS[] = {
    {"PRP", QN_WORK_PRP, read_prp, NULL},
    {"PRPDC", QN_WORK_PRP, read_prp, NULL},
    {"Cert", QN_WORK_CERT, read_cert, NULL},
    {"Test", QN_WORK_LL, read_first_ll, NULL},
    {"DoubleCheck", QN_WORK_LL, read_ll, NULL},
    {"Pfactor", QN_WORK_PM1, read_pfactor, NULL},
    {"Pminus1", QN_WORK_PM1, read_pminus1, NULL},
    {"Factor", QN_WORK_NONE, NULL, "trial factoring"},
    {"Pplus1", QN_WORK_NONE, NULL, "P+1 factoring"},
    {"ECM", QN_WORK_NONE, NULL, "elliptic curve factoring"},
    {"ECM2", QN_WORK_NONE, NULL, "elliptic curve factoring"},
};

static gboolean read_fields(const Kind *kind, char *text, QnAssignment *assignment, GError **error)
{
    char *factors = strchr(text, '"');
    if (factors)
        *factors++ = '\0';
    const char *closing = factors ? strchr(factors, '"') : "\"";
    if (!closing || closing[1 + strspn(closing + 1, ", ")])
        return qn_fail(error, QN_ERROR_INPUT, "known factors go last, within double quotes");
    g_auto(GStrv) all = qn_fields_split(text);
    char **fields = all;
    if (*fields && !read_aid(&fields, assignment, error))
        return FALSE;
    const Fields line = {fields, g_strv_length(fields), (guint)(fields - all),
                         factors ? g_strdelimit(factors, "\"", ' ') : NULL};
    assignment->work = kind->work;
    return kind->read(&line, assignment, error);
}

/* Reads the B1=N,B2=N; that may stand before the keyword. */
static gboolean read_prefix(const char *text, QnAssignment *assignment, GError **error)
{
    g_auto(GStrv) settings = g_strsplit_set(text, ",;", -1);
    for (char **setting = settings; *setting; setting++) {
        char *value = strchr(*setting, '=');
        if (value)
            *value++ = '\0';
        const char *name = g_strstrip(*setting);
        const gboolean is_b1 = g_ascii_strcasecmp(name, "B1") == 0;
        if (!value && !*name)
            continue;
        if (!value || (!is_b1 && g_ascii_strcasecmp(name, "B2") != 0))
            return qn_fail(error, QN_ERROR_INPUT,
                           "'%s' is no bound; those go first, as in B1=500000,B2=15000000;", name);
        if (!(is_b1 ? read_b1 : read_b2)(g_strstrip(value), assignment, error))
            return FALSE;
    }
    return TRUE;
}

/* The parts of a line, as offsets. The line may have a trailing comment, and the quotes that
 * Windows' echo keeps. */
typedef struct {
    size_t prefix, keyword, fields, end;
} Parts;

static Parts parts_of(const char *line)
{
    Parts parts = {.prefix = strspn(line, " \t"), .end = strcspn(line, "#")};
    while (parts.end > parts.prefix && g_ascii_isspace(line[parts.end - 1]))
        parts.end--;
    if (parts.end >= parts.prefix + 2 && strchr("\"'", line[parts.prefix]) &&
        line[parts.end - 1] == line[parts.prefix]) {
        parts.prefix++;
        parts.end--;
    }
    const char *at = line + parts.prefix;
    while (g_ascii_toupper(at[0]) == 'B' && g_ascii_isdigit(at[1]) &&
           at + strcspn(at, ";") < line + parts.end) {
        at += strcspn(at, ";") + 1;
        at += strspn(at, " ");
    }
    parts.keyword = (size_t)(at - line);
    parts.fields = parts.keyword + strcspn(at, "=") + 1;
    return parts;
}

gboolean qn_assignment_parse(const char *line, QnAssignment *assignment, GError **error)
{
    *assignment = (QnAssignment){0};
    const Parts parts = parts_of(line);
    if (parts.fields > parts.end)
        return TRUE;
    g_autofree char *prefix = g_strndup(line + parts.prefix, parts.keyword - parts.prefix);
    g_autofree char *keyword =
        g_strstrip(g_strndup(line + parts.keyword, parts.fields - 1 - parts.keyword));
    g_autofree char *fields = g_strndup(line + parts.fields, parts.end - parts.fields);
    for (const Kind *kind = KINDS; kind < KINDS + G_N_ELEMENTS(KINDS); kind++) {
        if (g_ascii_strcasecmp(keyword, kind->keyword) != 0)
            continue;
        return kind->read ? read_prefix(prefix, assignment, error) &&
                                read_fields(kind, fields, assignment, error)
                          : unsupported(kind->unsupported, "", error);
    }
    return TRUE;
}

char *qn_assignment_settle_debt(const char *line)
{
    g_auto(QnAssignment) assignment;
    if (!qn_assignment_parse(line, &assignment, NULL) || !assignment.debt_paid)
        return NULL;
    const char *field = line + parts_of(line).fields;
    for (unsigned i = 0; i < assignment.debt_field; i++)
        field += strcspn(field, ",") + 1;
    field += strcspn(field, DIGITS ".");
    return g_strdup_printf("%.*s%s%s", (int)(field - line), line, assignment.debt_paid,
                           field + strspn(field, DIGITS "."));
}
