/* par_checks.c: whether the keys of a par file make one whole model. */
#include <math.h>

#include "astro/barycentre.h"
#include "astro/par.h"
#include "base/error.h"
#include "base/units.h"

/* A key that is given, and is not 0, needs another. In a family, the other has the same number. */
static const QnParKey NEEDS[][2] = {
    {QN_PAR_RAJ, QN_PAR_DECJ},
    {QN_PAR_DECJ, QN_PAR_RAJ},
    {QN_PAR_ELONG, QN_PAR_ELAT},
    {QN_PAR_ELAT, QN_PAR_ELONG},
    {QN_PAR_GLPH_N, QN_PAR_GLEP_N},
    {QN_PAR_GLF0_N, QN_PAR_GLEP_N},
    {QN_PAR_GLF1_N, QN_PAR_GLEP_N},
    {QN_PAR_GLF2_N, QN_PAR_GLEP_N},
    {QN_PAR_GLF0D_N, QN_PAR_GLEP_N},
    {QN_PAR_GLF0D_N, QN_PAR_GLTD_N},
    {QN_PAR_PWPH_N, QN_PAR_PWEP_N},
    {QN_PAR_PWF0_N, QN_PAR_PWEP_N},
    {QN_PAR_PWF1_N, QN_PAR_PWEP_N},
    {QN_PAR_PWF2_N, QN_PAR_PWEP_N},
    {QN_PAR_PWEP_N, QN_PAR_PWSTART_N},
    {QN_PAR_PWEP_N, QN_PAR_PWSTOP_N},
    {QN_PAR_WAVE_N, QN_PAR_WAVE_OM},
    {QN_PAR_IFUNC_N, QN_PAR_SIFUNC},
    {QN_PAR_PBDOT, QN_PAR_PB},
    {QN_PAR_XPBDOT, QN_PAR_PB},
    {QN_PAR_ORBWAVEC_N, QN_PAR_ORBWAVE_OM},
    {QN_PAR_ORBWAVES_N, QN_PAR_ORBWAVE_OM},
    {QN_PAR_ORBWAVE_OM, QN_PAR_ORBWAVE_EPOCH},
    {QN_PAR_H4, QN_PAR_H3},
    {QN_PAR_DMX_N, QN_PAR_DMXR1_N},
    {QN_PAR_DMX_N, QN_PAR_DMXR2_N},
};

/* Neither key of a pair can be honoured if both are given and are not 0. */
static const QnParKey CLASHES[][2] = {
    {QN_PAR_RAJ, QN_PAR_ELONG},  {QN_PAR_RAJ, QN_PAR_PMELONG}, {QN_PAR_RAJ, QN_PAR_PMELAT},
    {QN_PAR_ELONG, QN_PAR_PMRA}, {QN_PAR_ELONG, QN_PAR_PMDEC}, {QN_PAR_PB, QN_PAR_FB_N},
    {QN_PAR_H4, QN_PAR_STIGMA},
};

static QnFigure name_of(QnParKey key, unsigned number)
{
    const QnParRule *rule = qn_par_rule(key);
    QnFigure name;
    g_snprintf(name.text, sizeof name.text, rule->end > 0 ? "%s%u" : "%s", rule->names[0], number);
    return name;
}

static gboolean counts(const QnPar *par, QnParKey key, unsigned number)
{
    const QnParEntry entry = qn_par_entry(par, key, number);
    const gboolean is_position =
        key == QN_PAR_RAJ || key == QN_PAR_DECJ || key == QN_PAR_ELONG || key == QN_PAR_ELAT;
    return entry.value != 0 || entry.second != 0 || (entry.is_given && is_position);
}

static gboolean has_line(const QnPar *par, QnParKey key, GError **error)
{
    return qn_par_entry(par, key, 0).is_given ||
           qn_fail(error, QN_ERROR_INPUT, "it has no line for %s", name_of(key, 0).text);
}

static gboolean is_within(const QnPar *par, QnParKey key, unsigned number, double least,
                          double most, GError **error)
{
    const double value = qn_par_term(par, key, number);
    return (value >= least && value <= most) ||
           qn_fail(error, QN_ERROR_INPUT, "%s is %g, and must be from %g to %g",
                   name_of(key, number).text, value, least, most);
}

static gboolean keys_agree(const QnPar *par, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CLASHES); i++) {
        const QnParKey *pair = CLASHES[i];
        if (counts(par, pair[0], 0) && counts(par, pair[1], 0))
            return qn_fail(error, QN_ERROR_INPUT, "it has both %s and %s; keep one",
                           name_of(pair[0], 0).text, name_of(pair[1], 0).text);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(NEEDS); i++) {
        const QnParKey *pair = NEEDS[i];
        for (unsigned number = 0; number < par->keys[pair[0]].end; number++) {
            const unsigned other = qn_par_rule(pair[1])->end > 0 ? number : 0;
            if (counts(par, pair[0], number) && !qn_par_entry(par, pair[1], other).is_given)
                return qn_fail(error, QN_ERROR_INPUT, "it has %s, but no line for %s",
                               name_of(pair[0], number).text, name_of(pair[1], other).text);
        }
    }
    return TRUE;
}

static gboolean spin_is_whole(const QnPar *par, GError **error)
{
    if (!has_line(par, QN_PAR_F_N, error) || !has_line(par, QN_PAR_PEPOCH, error) ||
        !is_within(par, QN_PAR_F_N, 0, 1e-9, 1e5, error))
        return FALSE;
    for (unsigned number = 1; number < par->keys[QN_PAR_F_N].end; number++) {
        const double bound = number == 1 ? 1e-3 : 1e-9;
        if (!is_within(par, QN_PAR_F_N, number, -bound, bound, error))
            return FALSE;
    }
    for (unsigned number = 1; number < par->keys[QN_PAR_IFUNC_N].end; number++) {
        if (qn_par_term(par, QN_PAR_IFUNC_N, number) <=
            qn_par_term(par, QN_PAR_IFUNC_N, number - 1))
            return qn_fail(error, QN_ERROR_INPUT,
                           "IFUNC%u is missing, or is no later than the point before it", number);
    }
    return TRUE;
}

static void set_value(QnPar *par, QnParKey key, long double value)
{
    qn_par_set(par, key, 0, (QnParEntry){.value = value});
}

/* TEMPO2's general model also counts KIN and KOM the other way round. */
static void resolve_t2(QnPar *par)
{
    QnOrbitKind kind = qn_par_has(par, QN_PAR_KIN) ? QN_ORBIT_DDK : QN_ORBIT_DD;
    if (qn_par_has(par, QN_PAR_TASC))
        kind = qn_par_has(par, QN_PAR_H3) ? QN_ORBIT_ELL1H : QN_ORBIT_ELL1;
    set_value(par, QN_PAR_BINARY, kind);
    if (kind != QN_ORBIT_DDK || !qn_par_has(par, QN_PAR_KOM))
        return;
    set_value(par, QN_PAR_KIN, 180 - qn_par_value(par, QN_PAR_KIN));
    set_value(par, QN_PAR_KOM, 90 - qn_par_value(par, QN_PAR_KOM));
}

static gboolean orbit_has_its_keys(const QnPar *par, GError **error)
{
    const gboolean has_orbit = qn_par_has(par, QN_PAR_BINARY);
    const unsigned kind = (unsigned)qn_par_value(par, QN_PAR_BINARY);
    for (QnParKey key = 0; key < QN_PAR_KEYS; key++) {
        const unsigned orbits = qn_par_rule(key)->orbits;
        if (orbits == 0 || (has_orbit && orbits >> kind & 1))
            continue;
        for (unsigned number = 0; number < par->keys[key].end; number++) {
            const QnFigure name = name_of(key, number);
            if (counts(par, key, number) && !has_orbit)
                return qn_fail(error, QN_ERROR_INPUT, "it has %s, but no line for BINARY",
                               name.text);
            if (counts(par, key, number))
                return qn_fail(error, QN_ERROR_INPUT,
                               "%s is not implemented in the orbit %s, and may move the phases. To "
                               "fold without it, add --skip-keys %s",
                               name.text, qn_par_rule(QN_PAR_BINARY)->words[kind], name.text);
        }
    }
    return TRUE;
}

static gboolean orbit_is_whole(const QnPar *par, GError **error)
{
    if (!qn_par_has(par, QN_PAR_BINARY))
        return TRUE;
    const QnOrbitKind kind = (QnOrbitKind)qn_par_value(par, QN_PAR_BINARY);
    const gboolean is_round = kind == QN_ORBIT_ELL1 || kind == QN_ORBIT_ELL1H;
    return has_line(par, QN_PAR_A1, error) &&
           has_line(par, is_round ? QN_PAR_TASC : QN_PAR_T0, error) &&
           (counts(par, QN_PAR_FB_N, 0) ? is_within(par, QN_PAR_FB_N, 0, 1e-11, 1e-2, error)
                                        : has_line(par, QN_PAR_PB, error)) &&
           (!counts(par, QN_PAR_ECC, 0) || has_line(par, QN_PAR_OM, error)) &&
           (kind != QN_ORBIT_DDK ||
            (has_line(par, QN_PAR_KIN, error) && has_line(par, QN_PAR_KOM, error)));
}

gboolean qn_par_settle(QnPar *par, GError **error)
{
    /* TEMPO2 marks its files with EPHVER 5, and names their units only if they are not its own. */
    if (!qn_par_has(par, QN_PAR_UNITS) && qn_par_value(par, QN_PAR_EPHVER) >= 5)
        set_value(par, QN_PAR_UNITS, QN_UNITS_TCB);
    if (qn_par_value(par, QN_PAR_BINARY) == QN_ORBIT_T2)
        resolve_t2(par);
    if (!spin_is_whole(par, error) || !orbit_has_its_keys(par, error) ||
        !orbit_is_whole(par, error) || !keys_agree(par, error))
        return FALSE;
    if (qn_par_has(par, QN_PAR_PB))
        set_value(par, QN_PAR_FB_N, 1 / (qn_par_entry(par, QN_PAR_PB, 0).value * QN_DAY_S));
    return TRUE;
}
