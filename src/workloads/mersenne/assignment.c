#include "workloads/mersenne/assignment.h"

#include "base/error.h"
#include "base/units.h"
#include "residue/digits.h"

#define DIGITS "0123456789"

enum {
    MAX_FACTORS_BYTES = 4096,
};

static const struct {
    const char *keyword;
    QnWork work;
    const char *unsupported; /* What the line asks for, if this version cannot do it. */
} KINDS[] = {
    {"PRP", QN_WORK_PRP, NULL},
    {"PRPDC", QN_WORK_PRP, NULL},
    {"Cert", QN_WORK_CERT, NULL},
    {"Test", QN_WORK_LL, NULL},
    {"DoubleCheck", QN_WORK_LL, NULL},
    {"Pfactor", QN_WORK_NONE, "P-1 factoring"},
    {"Pminus1", QN_WORK_NONE, "P-1 factoring"},
    {"Factor", QN_WORK_NONE, "trial factoring"},
    {"Pplus1", QN_WORK_NONE, "P+1 factoring"},
    {"ECM", QN_WORK_NONE, "elliptic curve factoring"},
    {"ECM2", QN_WORK_NONE, "elliptic curve factoring"},
};

void qn_assignment_clear(QnAssignment *assignment)
{
    g_clear_pointer(&assignment->factors, g_strfreev);
}

static uint32_t smallest_factor(uint32_t n)
{
    for (uint32_t divisor = 2; divisor * divisor <= n; divisor += 1 + divisor % 2) {
        if (n % divisor == 0)
            return divisor;
    }
    return n;
}

gboolean qn_exponent_parse(const char *text, uint32_t *p, GError **error)
{
    uint64_t value = 0;
    if (!qn_parse_uint("exponent", text, 3, QN_MAX_EXPONENT, &value, error))
        return FALSE;
    *p = (uint32_t)value;
    const uint32_t factor = smallest_factor(*p);
    if (factor != *p)
        return qn_fail(error, QN_ERROR_INPUT,
                       "exponent: %u is divisible by %u, so 2^%u - 1 is composite with no test; "
                       "check it for a typing error",
                       *p, factor, *p);
    return TRUE;
}

static gboolean unsupported(const char *what, const char *cure, GError **error)
{
    return qn_fail(error, QN_ERROR_UNSUPPORTED, "this version does no %s%s", what, cure);
}

static gboolean is_number(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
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
        if (!(*fields)[1] || (is_number(first) && length < QN_AID_DIGITS / 2))
            return TRUE;
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is not an assignment ID, which is 32 hexadecimal digits or N/A",
                       first);
    }
    (*fields)++;
    return TRUE;
}

/* k,b,n,c for k b^n + c. */
static gboolean read_number(char **fields, QnAssignment *assignment, GError **error)
{
    const char *k = fields[0];
    const char *b = fields[1];
    const char *c = fields[3];
    if (!is_number(k) || !is_number(b) || !is_number(fields[2]) ||
        !is_number(c + (*c == '-' || *c == '+')))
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
        if (!qn_parse_real(names[i], fields[i], 0, 255, &values[i], error))
            return FALSE;
    }
    if (values[1] > 0)
        return unsupported("P-1 factoring",
                           ", which this line owes before its test; to test without it, set the "
                           "tests saved (the second field after -1) to 0",
                           error);
    if (values[2] != 0 && values[2] != 3)
        return unsupported("PRP test to a base other than 3", "", error);
    if (values[3] != (unsigned)values[3] || values[3] > QN_RESIDUE_COFACTOR)
        return qn_fail(error, QN_ERROR_INPUT, "residue type: %g is none of 1 to 5", values[3]);
    return qn_assignment_set_type(assignment, (unsigned)values[3], error);
}

/* Without the empty ones at the end that a spreadsheet adds. */
static GStrv split_fields(const char *text)
{
    GStrv fields = g_strsplit(text, ",", -1);
    guint count = g_strv_length(fields);
    for (guint i = 0; i < count; i++)
        g_strstrip(fields[i]);
    while (count > 0 && !*fields[count - 1]) {
        g_free(fields[--count]);
        fields[count] = NULL;
    }
    return fields;
}

void qn_factors_product(mpz_t product, char *const *factors)
{
    g_auto(QnInt) factor;
    mpz_init(factor);
    mpz_set_ui(product, 1);
    for (char *const *text = factors; text && *text; text++) {
        mpz_set_str(factor, *text, 10);
        mpz_mul(product, product, factor);
    }
}

/* `factors` ends with the one that is new. */
static gboolean divides_what_is_left(char *const *factors, const char *last, uint32_t p,
                                     GError **error)
{
    g_auto(QnInt) product;
    g_auto(QnInt) power;
    mpz_init(product);
    mpz_init_set_ui(power, 2);
    qn_factors_product(product, factors);
    mpz_powm_ui(power, power, p, product);
    if (mpz_cmp_ui(power, 1) != 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "known factors: %s does not divide 2^%u - 1%s; check it for a typing error",
                       last, p, factors[1] ? " together with those before it" : "");
    if (mpz_popcount(product) == p && mpz_sizeinbase(product, 2) == p)
        return qn_fail(error, QN_ERROR_INPUT,
                       "known factors: together they are 2^%u - 1, so nothing is left to test", p);
    return TRUE;
}

gboolean qn_factors_parse(const char *text, uint32_t p, char ***factors, GError **error)
{
    if (strlen(text) > MAX_FACTORS_BYTES)
        return qn_fail(error, QN_ERROR_INPUT, "known factors: they may have %d digits in all",
                       MAX_FACTORS_BYTES);
    g_auto(GStrv) fields = split_fields(text);
    g_auto(GStrv) known = g_new0(char *, g_strv_length(fields) + 1);
    for (size_t i = 0; fields[i]; i++) {
        known[i] = g_strdup(fields[i] + strspn(fields[i], "0"));
        if (!is_number(known[i]) || g_str_equal(known[i], "1"))
            return qn_fail(error, QN_ERROR_INPUT,
                           "known factors: '%s' is not a whole number above 1, in digits",
                           fields[i]);
        if (!divides_what_is_left(known, known[i], p, error))
            return FALSE;
    }
    *factors = *known ? g_steal_pointer(&known) : NULL;
    return TRUE;
}

/* The other types of a cofactor are powers by the cofactor itself, which no run of squarings is. */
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

static gboolean read_prp(char *text, QnAssignment *assignment, GError **error)
{
    char *factors = strchr(text, '"');
    if (factors)
        *factors++ = '\0';
    const char *closing = factors ? strchr(factors, '"') : "\"";
    if (!closing || closing[1 + strspn(closing + 1, ", ")])
        return qn_fail(error, QN_ERROR_INPUT, "known factors go last, within double quotes");
    g_auto(GStrv) all = split_fields(text);
    char **fields = all;
    if (*fields && !read_aid(&fields, assignment, error))
        return FALSE;
    const guint count = g_strv_length(fields);
    if (count != 1 && count < 4)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the line is incomplete; write PRP=[AID,]1,2,P,-1 or just PRP=P");
    if (count == 1 ? !qn_exponent_parse(fields[0], &assignment->p, error)
                   : !read_number(fields, assignment, error))
        return FALSE;
    return (!factors || qn_factors_parse(g_strdelimit(factors, "\"", ' '), assignment->p,
                                         &assignment->factors, error)) &&
           read_details(fields + MIN(count, 4), assignment, error);
}

static gboolean read_ll(const char *text, QnAssignment *assignment, GError **error)
{
    g_auto(GStrv) all = split_fields(text);
    char **fields = all;
    if (*fields && !read_aid(&fields, assignment, error))
        return FALSE;
    const guint count = g_strv_length(fields);
    if (count < 1 || count > 3)
        return qn_fail(error, QN_ERROR_INPUT, "write it as Test=[AID,]P[,BITS_FACTORED[,P1_DONE]]");
    uint64_t pm1_done = 1;
    if (!qn_exponent_parse(fields[0], &assignment->p, error) ||
        (count > 1 && !qn_parse_real("bits factored", fields[1], 0, 255, &(double){0}, error)) ||
        (count > 2 && !qn_parse_uint("P-1 done", fields[2], 0, 1, &pm1_done, error)))
        return FALSE;
    return pm1_done ||
           unsupported("P-1 factoring",
                       ", which this line owes before its test; to test without it, set "
                       "its last field to 1",
                       error);
}

static gboolean read_cert(const char *text, QnAssignment *assignment, GError **error)
{
    g_auto(GStrv) all = split_fields(text);
    char **fields = all;
    if (*fields && !read_aid(&fields, assignment, error))
        return FALSE;
    if (g_strv_length(fields) != 5)
        return qn_fail(error, QN_ERROR_INPUT, "write it as Cert=[AID,]1,2,P,-1,SQUARINGS");
    uint64_t squarings = 0;
    const gboolean ok = read_number(fields, assignment, error) &&
                        qn_parse_uint("squarings", fields[4], 1, assignment->p, &squarings, error);
    assignment->squarings = (uint32_t)squarings;
    return ok;
}

/* Drops a trailing comment, the quotes that Windows' echo keeps, and bounds before the keyword,
 * which matter only to a line that owes P-1. */
static char *bare_line(char *line)
{
    line[strcspn(line, "#")] = '\0';
    g_strstrip(line);
    const size_t length = strlen(line);
    if (length >= 2 && strchr("\"'", line[0]) && line[length - 1] == line[0]) {
        line[length - 1] = '\0';
        line++;
    }
    while (g_ascii_toupper(line[0]) == 'B' && g_ascii_isdigit(line[1]) && strchr(line, ';'))
        line = g_strchug(strchr(line, ';') + 1);
    return line;
}

gboolean qn_assignment_parse(const char *line, QnAssignment *assignment, GError **error)
{
    *assignment = (QnAssignment){0};
    g_autofree char *copy = g_strdup(line);
    char *keyword = bare_line(copy);
    char *fields = strchr(keyword, '=');
    if (!fields)
        return TRUE;
    *fields++ = '\0';
    g_strstrip(keyword);
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if (g_ascii_strcasecmp(keyword, KINDS[i].keyword) != 0)
            continue;
        if (KINDS[i].unsupported)
            return unsupported(KINDS[i].unsupported, "", error);
        assignment->work = KINDS[i].work;
        if (assignment->work == QN_WORK_LL)
            return read_ll(fields, assignment, error);
        return assignment->work == QN_WORK_CERT ? read_cert(fields, assignment, error)
                                                : read_prp(fields, assignment, error);
    }
    return TRUE;
}
