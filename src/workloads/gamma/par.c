#include "workloads/gamma/par.h"

#include <math.h>

#include "astro/angles.h"
#include "base/error.h"
#include "base/number.h"
#include "io/text.h"

static const double MAS_A_YEAR = G_PI / 180 / 3600e3 / (365.25 * QN_DAY_S);

/* Keys that move no photon's phase by more than ERFA's own error, apart from a constant. */
static const char HARMLESS[] =
    "^(DM\\w*|FD\\d+|JUMP|T?[2N]?(EFAC|EQUAD|EF|EQ)|ECORR|TN\\w+|RN(AMP|IDX)|NE_SW|SOLARN0|SWM|"
    "START|FINISH|TZR\\w+|TRES|NTOA|NITS|CHI2R?|MODE|INFO|TRACK|EPHEM|CLK|CLOCK|TIMEEPH|"
    "T2CMETHOD|DILATEFREQ|PLANET_SHAPIRO|CORRECT_TROPOSPHERE|ECL|PX|RM)$";

enum {
    MOST_NAMES = 40, /* The most keys that a message lists. */
    MOST_NAME_LENGTH = 40,
};

typedef enum {
    F0,
    RAJ = F0 + QN_SPIN_TERMS,
    DECJ,
    PEPOCH,
    POSEPOCH,
    PMRA,
    PMDEC,
    EPHVER,
    PB,
    FB0,
    A1,
    TASC,
    EPS1,
    EPS2,
    BINARY,
    UNITS,
    KEYS,
} Key;

static const struct {
    const char *name;
    double least, most;
    const char *word; /* The key's one value, if the key takes no number. */
} RULES[KEYS] = {
    {"F0", 1e-9, 1e5, NULL},
    {"F1", -1e-3, 1e-3, NULL},
    {"F2", -1e-9, 1e-9, NULL},
    {"F3", -1e-9, 1e-9, NULL},
    {"F4", -1e-9, 1e-9, NULL},
    {"F5", -1e-9, 1e-9, NULL},
    {"F6", -1e-9, 1e-9, NULL},
    {"F7", -1e-9, 1e-9, NULL},
    {"F8", -1e-9, 1e-9, NULL},
    {"F9", -1e-9, 1e-9, NULL},
    {"F10", -1e-9, 1e-9, NULL},
    {"F11", -1e-9, 1e-9, NULL},
    [RAJ] = {"RAJ", 0, 0, NULL},
    [DECJ] = {"DECJ", 0, 0, NULL},
    [PEPOCH] = {"PEPOCH", QN_FIRST_MJD, QN_LAST_MJD, NULL},
    [POSEPOCH] = {"POSEPOCH", QN_FIRST_MJD, QN_LAST_MJD, NULL},
    [PMRA] = {"PMRA", -1e5, 1e5, NULL},
    [PMDEC] = {"PMDEC", -1e5, 1e5, NULL},
    [EPHVER] = {"EPHVER", 0, 100, NULL},
    [PB] = {"PB", 1e-3, 1e6, NULL},
    [FB0] = {"FB0", 1e-11, 1e-2, NULL},
    [A1] = {"A1", 0, 1e4, NULL},
    [TASC] = {"TASC", QN_FIRST_MJD, QN_LAST_MJD, NULL},
    [EPS1] = {"EPS1", -0.1, 0.1, NULL},
    [EPS2] = {"EPS2", -0.1, 0.1, NULL},
    [BINARY] = {"BINARY", 0, 0, "ELL1"},
    [UNITS] = {"UNITS", 0, 0, "TDB"},
};

struct QnPar {
    long double values[KEYS]; /* An epoch or a frequency has more digits than a double holds. */
    gboolean has[KEYS];
    char *unused;
};

void qn_par_free(QnPar *par)
{
    if (!par)
        return;
    g_free(par->unused);
    g_free(par);
}

static long double read_precisely(char *number)
{
    QN_USE_C_LOCALE();
    return strtold(g_strdelimit(number, "dD", 'e'), NULL);
}

static gboolean read_value(QnPar *par, Key key, char *text, GError **error)
{
    const char *name = RULES[key].name;
    const gboolean had = par->has[key];
    const long double before = par->values[key];
    double value = 0;
    par->has[key] = TRUE;
    if (!text)
        return qn_fail(error, QN_ERROR_INPUT, "%s has no value", name);
    if (RULES[key].word)
        return g_ascii_strcasecmp(text, RULES[key].word) == 0 ||
               qn_fail(error, QN_ERROR_INPUT, "%s %.40s is not implemented; only %s is%s", name,
                       text, RULES[key].word,
                       key == UNITS ? ", and PINT's tcb2tdb converts the file" : "");
    const gboolean is_angle = key == RAJ || key == DECJ;
    if (!(is_angle ? qn_parse_angle(name, text, key == RAJ ? QN_RIGHT_ASCENSION : QN_DECLINATION,
                                    &value, error)
                   : qn_parse_number(name, text, RULES[key].least, RULES[key].most, &value, error)))
        return FALSE;
    par->values[key] = is_angle ? value : read_precisely(text);
    return !had || par->values[key] == before ||
           qn_fail(error, QN_ERROR_INPUT, "%s is given again, with another value", name);
}

/* `names` ends with NULL. */
static void remember(GStringChunk *strings, char **names, const char *name)
{
    g_autofree char *brief =
        g_utf8_substring(name, 0, MIN(g_utf8_strlen(name, -1), MOST_NAME_LENGTH));
    const guint count = g_strv_length(names);
    if (count < MOST_NAMES && !g_strv_contains((const char *const *)names, brief))
        names[count] = g_string_chunk_insert(strings, brief);
}

static gboolean is_zero(const char *text)
{
    double value = 1;
    return text && qn_number_read(text, text + strlen(text), '.', &value) && value == 0;
}

typedef struct {
    QnPar *par;
    const char *const *skipped;
    const GRegex *harmless;
    GStringChunk *strings;
    char *unused[MOST_NAMES + 1], *refused[MOST_NAMES + 1];
} Reading;

static gboolean read_line(void *user, char *line, GError **error)
{
    Reading *reading = user;
    char *rest = NULL;
    g_autofree char *name = g_ascii_strup(strtok_r(line, " ", &rest), -1);
    char *value = strtok_r(NULL, " ", &rest);
    if (g_strv_contains((const char *const[]){"C", "PSR", "PSRJ", "PSRB", NULL}, name))
        return TRUE;
    const gboolean is_skipped = reading->skipped && g_strv_contains(reading->skipped, name);
    for (Key key = 0; key < KEYS && !is_skipped; key++) {
        if (g_str_equal(name, RULES[key].name))
            return read_value(reading->par, key, value, error);
    }
    const gboolean is_idle = is_zero(value) && is_zero(*rest ? strtok_r(NULL, " ", &rest) : "0");
    const gboolean is_unused =
        is_skipped || is_idle || g_regex_match(reading->harmless, name, 0, NULL);
    remember(reading->strings, is_unused ? reading->unused : reading->refused, name);
    return TRUE;
}

static gboolean is_whole(const QnPar *par, char **refused_keys, GError **error)
{
    const gboolean *has = par->has;
    g_autofree char *refused = g_strjoinv(",", refused_keys);
    gboolean has_orbit = FALSE;
    for (Key key = PB; key <= BINARY; key++)
        has_orbit |= has[key];
    const struct {
        gboolean is_needed;
        Key key;
    } needs[] = {
        {TRUE, F0},          {TRUE, PEPOCH},  {has[DECJ], RAJ},  {has[RAJ], DECJ},
        {has_orbit, BINARY}, {has_orbit, A1}, {has_orbit, TASC}, {has_orbit && !has[FB0], PB}};
    if (*refused && has[F0])
        return qn_fail(error, QN_ERROR_INPUT,
                       "these keys are not implemented, and may move the phases: %s. To fold "
                       "without them, add --skip-keys %s",
                       refused, refused);
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        if (needs[i].is_needed && !has[needs[i].key])
            return qn_fail(error, QN_ERROR_INPUT, "it has no line for %s",
                           RULES[needs[i].key].name);
    }
    if (has[PB] && has[FB0])
        return qn_fail(error, QN_ERROR_INPUT, "it has both PB and FB0; keep one");
    return has[UNITS] || par->values[EPHVER] < 5 ||
           qn_fail(error, QN_ERROR_INPUT,
                   "EPHVER 5 with no UNITS means TCB, which is not implemented; convert the file "
                   "with PINT's tcb2tdb, or add UNITS TDB if that is right");
}

QnPar *qn_par_parse(GBytes *file, const char *name, const char *const *skipped, GError **error)
{
    g_autoptr(GRegex) harmless = g_regex_new(HARMLESS, 0, 0, NULL);
    g_autoptr(QnPar) par = g_new0(QnPar, 1);
    g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
    Reading reading = {par, skipped, harmless, .strings = strings};
    if (!qn_lines_parse(file, name, "#", read_line, &reading, error))
        return NULL;
    if (!is_whole(par, reading.refused, error)) {
        g_prefix_error(error, "%s: ", name);
        return NULL;
    }
    par->unused = g_strjoinv(", ", reading.unused);
    return g_steal_pointer(&par);
}

const char *qn_par_unused(const QnPar *par)
{
    return par->unused;
}

gboolean qn_par_has_position(const QnPar *par)
{
    return par->has[RAJ];
}

/* A derivative of the phase, `time_s` after PEPOCH. */
static long double derivative(const QnPar *par, int order, long double time_s)
{
    long double sum = 0;
    for (int k = QN_SPIN_TERMS; k >= order; k--)
        sum = (k ? par->values[F0 + k - 1] : 0) + sum * time_s / (k - order + 1);
    return sum;
}

QnModel qn_par_model(const QnPar *par, double epoch_mjd)
{
    const long double *values = par->values;
    const long double since_s = (epoch_mjd - values[PEPOCH]) * QN_DAY_S;
    QnModel model = {
        .of = {(double)derivative(par, 1, since_s), (double)derivative(par, 2, since_s),
               (double)values[RAJ], (double)values[DECJ], (double)values[A1]},
        .phase = (double)fmodl(derivative(par, 0, since_s), 1),
        .motion = {(double)values[PMRA] * MAS_A_YEAR, (double)values[PMDEC] * MAS_A_YEAR},
        .position_s =
            (double)(values[par->has[POSEPOCH] ? POSEPOCH : PEPOCH] - epoch_mjd) * QN_DAY_S,
        .eps1 = (double)values[EPS1],
        .eps2 = (double)values[EPS2],
    };
    for (int k = 0; k < QN_SPIN_TERMS - 2; k++)
        model.higher[k] = (double)derivative(par, k + 3, since_s);
    if (par->has[BINARY]) {
        const long double period_s = par->has[PB] ? values[PB] * QN_DAY_S : 1 / values[FB0];
        model.of[QN_ORBIT_HZ] = (double)(1 / period_s);
        model.of[QN_TASC] = (double)remainderl((values[TASC] - epoch_mjd) * QN_DAY_S, period_s);
    }
    return model;
}

GBytes *qn_par_write(const QnModel *model, const QnPhotons *photons)
{
    const double epoch_mjd = photons->epoch_mjd;
    const double *of = model->of;
    const QnFigure ra = qn_format_angle(of[QN_RA], QN_RIGHT_ASCENSION);
    const QnFigure dec = qn_format_angle(of[QN_DEC], QN_DECLINATION);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "PSRJ J%.2s%.2s%.3s%.2s\nRAJ %s\nDECJ %s\n", ra.text, ra.text + 3,
                           dec.text, dec.text + 4, ra.text, dec.text);
    g_string_append_printf(text, "F0 %.18g\nF1 %s\nPEPOCH %s\nUNITS TDB\nEPHEM DE421\n",
                           of[QN_FREQ], qn_format_number(of[QN_F1DOT]).text,
                           qn_format_number(epoch_mjd).text);
    if (model->higher[0] != 0)
        g_string_append_printf(text, "F2 %s\n", qn_format_number(model->higher[0]).text);
    if (of[QN_A1] != 0)
        g_string_append_printf(text, "BINARY ELL1\nPB %s\nA1 %s\nTASC %.12Lf\nEPS1 0\nEPS2 0\n",
                               qn_format_number(1 / of[QN_ORBIT_HZ] / QN_DAY_S).text,
                               qn_format_number(of[QN_A1]).text,
                               epoch_mjd + (long double)of[QN_TASC] / QN_DAY_S);
    return g_string_free_to_bytes(text);
}
