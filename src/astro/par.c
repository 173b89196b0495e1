#include "astro/par.h"

#include <math.h>

#include "astro/angles.h"
#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "io/text.h"

/* The keys of a fit, of its noise model and of its clocks, and effects of under a microsecond. */
static const char HARMLESS[] =
    "^(DMX|DMX(EP|F1|F2)_\\d+|DM(DATA|JUMP|RES)|(DM|T2|TN)?(EFAC|EQUAD|EF|EQ|ECORR)|"
    "TN(?!SUBTRACT)\\w+|RN(AMP|IDX)|TRES|NTOA|NITS|NPRNT|IBOOT|CHI2R?|MODE|INFO|TRACK|CLK|CLOCK|"
    "TIMEEPH|T2CMETHOD|DIA?LATEFREQ|PLANET_SHAPIRO|CORRECT_TROPOSPHERE|RM|SWEPOCH)$";
/* These keys delay radio waves, and so matter only if the phase reference is a radio arrival. */
static const char OF_RADIO[] = "^(DM\\w+|CM(\\d*|EPOCH|IDX|X\\w+|WX\\w+)|SWX\\w+|NE_SW\\w+|"
                               "FD\\d*JUMP\\w*|TNSUBTRACT\\w+)$";

enum {
    MOST_UNUSED = 40, /* The most keys that a message lists. */
    MOST_REFUSED = 12,
    MOST_NAME_LENGTH = 40,
};

QnPar *qn_par_read(const char *path, const char *skipped, GChecksum *hash, GError **error)
{
    g_autofree char *capitals = g_ascii_strup(skipped ? skipped : "", -1);
    g_auto(GStrv) keys = g_strsplit_set(capitals, ", ", -1);
    g_autoptr(GBytes) file = qn_file_read(path, QN_LIST_BYTES, error);
    if (!file)
        return NULL;
    g_checksum_update(hash, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
    for (char **key = keys; *key; key++)
        g_checksum_update(hash, (const guchar *)*key, (gssize)strlen(*key) + 1);
    return qn_par_parse(file, path, (const char *const *)keys, error);
}

void qn_par_free(QnPar *par)
{
    if (!par)
        return;
    for (QnParKey key = 0; key < QN_PAR_KEYS; key++) {
        g_free(par->keys[key].entries);
        g_free(par->keys[key].text);
    }
    g_free(par->name);
    g_free(par->unused);
    g_free(par);
}

void qn_par_set(QnPar *par, QnParKey key, unsigned number, QnParEntry entry)
{
    if (!par->keys[key].entries)
        par->keys[key].entries = g_new0(QnParEntry, MAX(qn_par_rule(key)->end, 1));
    entry.is_given = TRUE;
    par->keys[key].entries[number] = entry;
    par->keys[key].end = MAX(par->keys[key].end, number + 1);
}

/* The sum of term[first + k] x^k shift! / (k + shift)!. */
static long double series(const QnPar *par, QnParKey key, unsigned first, unsigned shift,
                          long double x)
{
    long double sum = 0;
    for (unsigned number = par->keys[key].end; number-- > first;)
        sum = par->keys[key].entries[number].value + sum * x / (number - first + 1 + shift);
    return sum;
}

long double qn_par_taylor(const QnPar *par, QnParKey key, unsigned first, long double x)
{
    return series(par, key, first, 0, x);
}

long double qn_par_taylor_integral(const QnPar *par, QnParKey key, long double x)
{
    return x * series(par, key, 0, 1, x);
}

/* Values */

/* A line's key and the first two words after it. A word that is missing is NULL. */
typedef struct {
    const char *name;
    char *value, *second;
} Line;

static gboolean read_number(const QnParRule *rule, Line line, long double *value, GError **error)
{
    if (!qn_parse_number(line.name, line.value, rule->least, rule->most, &(double){0}, error))
        return FALSE;
    QN_USE_C_LOCALE();
    *value = strtold(g_strdelimit(line.value, "dD", 'e'), NULL);
    if (rule->form == QN_PAR_RATE && fabsl(*value) > 1e-7)
        *value *= 1e-12L;
    return TRUE;
}

static gboolean read_word(const QnParRule *rule, Line line, long double *value, GError **error)
{
    for (size_t i = 0; rule->words[i]; i++) {
        *value = rule->values ? rule->values[i] : (double)i;
        if (g_ascii_strcasecmp(line.value, rule->words[i]) == 0)
            return TRUE;
    }
    g_autofree char *words = g_strjoinv(", ", (char **)rule->words);
    return qn_fail(error, QN_ERROR_INPUT, "%s %.40s is not implemented; quern has %s", line.name,
                   line.value, words);
}

static gboolean read_angle(QnAngleKind kind, Line line, long double *value, GError **error)
{
    double radians = 0;
    const gboolean ok = qn_parse_angle(line.name, line.value, kind, &radians, error);
    *value = radians;
    return ok;
}

static gboolean read_entry(const QnParRule *rule, Line line, QnParEntry *entry, GError **error)
{
    switch (rule->form) {
    case QN_PAR_RIGHT_ASCENSION:
        return read_angle(QN_RIGHT_ASCENSION, line, &entry->value, error);
    case QN_PAR_DECLINATION:
        return read_angle(QN_DECLINATION, line, &entry->value, error);
    case QN_PAR_WORD:
        return read_word(rule, line, &entry->value, error);
    case QN_PAR_TEXT:
        return TRUE;
    case QN_PAR_MHZ:
        return g_ascii_strcasecmp(line.value, "inf") == 0 ||
               read_number(rule, line, &entry->value, error);
    case QN_PAR_PAIR:
        if (!line.second)
            return qn_fail(error, QN_ERROR_INPUT, "%s needs two numbers", line.name);
        return read_number(rule, line, &entry->value, error) &&
               qn_parse_number(line.name, line.second, -1e12, 1e12, &entry->second, error);
    default:
        return read_number(rule, line, &entry->value, error);
    }
}

static gboolean read_key(QnPar *par, QnParKey key, guint64 number, Line line, GError **error)
{
    const QnParRule *rule = qn_par_rule(key);
    if (rule->end > 0 && (number < rule->first || number >= rule->end))
        return qn_fail(error, QN_ERROR_INPUT, "%.40s: the number must be from %u to %u", line.name,
                       rule->first, rule->end - 1);
    if (!line.value)
        return qn_fail(error, QN_ERROR_INPUT, "%s has no value", line.name);
    if (key == QN_PAR_SINI && g_ascii_strcasecmp(line.value, "KIN") == 0)
        return TRUE; /* TEMPO2 writes this where KIN gives the inclination. */
    QnParEntry entry = {0};
    if (!read_entry(rule, line, &entry, error))
        return FALSE;
    const QnParEntry before = qn_par_entry(par, key, (unsigned)number);
    char **text = &par->keys[key].text;
    if (before.is_given && (before.value != entry.value || before.second != entry.second ||
                            (*text && g_ascii_strcasecmp(*text, line.value) != 0)))
        return qn_fail(error, QN_ERROR_INPUT, "%s is given again, with another value", line.name);
    if (rule->form == QN_PAR_TEXT && !*text)
        *text = g_strdup(line.value);
    qn_par_set(par, key, (unsigned)number, entry);
    return TRUE;
}

/* Keys that are not used */

typedef struct {
    QnPar *par;
    const char *const *skipped;
    GRegex *harmless, *of_radio;
    GPtrArray *unused, *refused, *radio; /* Of names. */
} Reading;

/* A list holds one name more than a message shows. */
static void remember(GPtrArray *names, const char *name)
{
    if (names->len <= MOST_UNUSED &&
        !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, g_strdup(name));
}

static char *join(const GPtrArray *names, guint most, const char *between)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, most); i++) {
        const char *name = names->pdata[i];
        g_autofree char *brief =
            g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MOST_NAME_LENGTH));
        g_string_append_printf(text, "%s%s", i ? between : "", brief);
    }
    if (names->len > most)
        g_string_append(text, " and more");
    return g_string_free(text, FALSE);
}

static gboolean is_skipped(const Reading *reading, const char *name)
{
    return reading->skipped && g_strv_contains(reading->skipped, name);
}

static gboolean read_plain(const char *text, double *value)
{
    return text && qn_number_read(text, text + strlen(text), '.', value);
}

static gboolean is_zero(const char *text)
{
    double value = 1;
    return read_plain(text, &value) && value == 0;
}

/* A JUMP moves the arrivals that it selects. No photon has a flag or a name, and none is at a radio
 * frequency or telescope, but every photon has an MJD. */
static GPtrArray *list_for_jump(const Reading *reading, const char *selector)
{
    if (!selector || *selector == '-' || g_ascii_strcasecmp(selector, "NAME") == 0 ||
        read_plain(selector, &(double){0}))
        return reading->unused;
    return g_ascii_strcasecmp(selector, "MJD") == 0 ? reading->refused : reading->radio;
}

static GPtrArray *list_for(const Reading *reading, Line line)
{
    if (is_skipped(reading, line.name) || is_skipped(reading, "UNKNOWN") ||
        (is_zero(line.value) && (!line.second || is_zero(line.second))) ||
        g_regex_match(reading->harmless, line.name, 0, NULL))
        return reading->unused;
    if (g_str_equal(line.name, "JUMP"))
        return list_for_jump(reading, line.value);
    return g_regex_match(reading->of_radio, line.name, 0, NULL) ? reading->radio : reading->refused;
}

/* Some programs write an epoch or an angle that they lack as 0, which is outside the key's bounds.
 */
static gboolean is_placeholder(QnParKey key, Line line)
{
    const QnParRule *rule = qn_par_rule(key);
    return rule->form == QN_PAR_NUMBER && rule->least > 0 && key != QN_PAR_PEPOCH &&
           is_zero(line.value);
}

static gboolean read_line(void *user, char *text, GError **error)
{
    Reading *reading = user;
    char *rest = NULL;
    g_autofree char *name = g_ascii_strup(strtok_r(text, " ", &rest), -1);
    Line line = {name, strtok_r(NULL, " ", &rest), NULL};
    line.second = strtok_r(NULL, " ", &rest);
    if (g_strv_contains((const char *const[]){"C", "PSR", "PSRJ", "PSRB", NULL}, name))
        return TRUE;
    QnParKey key = 0;
    guint64 number = 0;
    if (!qn_par_key_named(name, &key, &number))
        remember(list_for(reading, line), name);
    else if (is_skipped(reading, name) || is_skipped(reading, qn_par_rule(key)->names[0]) ||
             is_placeholder(key, line))
        remember(reading->unused, name);
    else
        return read_key(reading->par, key, number, line, error);
    return TRUE;
}

/* A file with no F0 is no par file at all, and gets that message instead. */
static gboolean refuses_none(const Reading *reading, GError **error)
{
    const QnPar *par = reading->par;
    const gboolean has_radio_reference =
        qn_par_has(par, QN_PAR_TZRMJD) && qn_par_value(par, QN_PAR_TZRFRQ) > 0;
    for (guint i = 0; i < reading->radio->len; i++)
        remember(has_radio_reference ? reading->refused : reading->unused,
                 reading->radio->pdata[i]);
    if (reading->refused->len == 0 || !qn_par_has(par, QN_PAR_F_N))
        return TRUE;
    g_autofree char *keys = join(reading->refused, MOST_REFUSED, ",");
    return qn_fail(error, QN_ERROR_INPUT,
                   "these keys are not implemented, and may move the phases: %s. To fold without "
                   "them, add --skip-keys %s",
                   keys, reading->refused->len > MOST_REFUSED ? "unknown" : keys);
}

QnPar *qn_par_parse(GBytes *file, const char *name, const char *const *skipped, GError **error)
{
    g_autoptr(GRegex) harmless = g_regex_new(HARMLESS, 0, 0, NULL);
    g_autoptr(GRegex) of_radio = g_regex_new(OF_RADIO, 0, 0, NULL);
    g_autoptr(GPtrArray) unused = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) refused = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) radio = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(QnPar) par = g_new0(QnPar, 1);
    par->name = g_strdup(name);
    Reading reading = {par, skipped, harmless, of_radio, unused, refused, radio};
    if (!qn_lines_parse(file, name, "#", read_line, &reading, error))
        return NULL;
    if (!refuses_none(&reading, error) || !qn_par_settle(par, error)) {
        g_prefix_error(error, "%s: ", name);
        return NULL;
    }
    par->unused = join(unused, MOST_UNUSED, ", ");
    return g_steal_pointer(&par);
}
