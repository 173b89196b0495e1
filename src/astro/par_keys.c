#include "astro/par_keys.h"

#include "astro/barycentre.h"

enum {
    ELL1 = 1 << QN_ORBIT_ELL1,
    ELL1H = 1 << QN_ORBIT_ELL1H,
    DD = 1 << QN_ORBIT_DD,
    DDK = 1 << QN_ORBIT_DDK,
    ROUND = ELL1 | ELL1H,
    ECCENTRIC = 1 << QN_ORBIT_BT | DD | DDK,
    ANY = ROUND | ECCENTRIC,
};

#define WITHIN(bound) .least = -(bound), .most = (bound)
#define FROM(low, high) .least = (low), .most = (high)
#define MJD FROM(QN_FIRST_MJD, QN_LAST_MJD)
#define NUMBERED(low, high) .first = (low), .end = (high) + 1
#define EVENTS NUMBERED(0, 999)
#define WORDS(...)                                                                                 \
    .form = QN_PAR_WORD, .words = (const char *const[])                                            \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

/* The bounds are far beyond any pulsar's values. They catch a wrong unit or column. */
static const QnParRule RULES[QN_PAR_KEYS] = {
    [QN_PAR_F_N] = {{"F"}, WITHIN(1e5), NUMBERED(0, 30)},
    [QN_PAR_PEPOCH] = {{"PEPOCH"}, MJD},
    [QN_PAR_PHOFF] = {{"PHOFF"}, WITHIN(1e9)},
    [QN_PAR_START] = {{"START"}, FROM(0, 1e6)},
    [QN_PAR_FINISH] = {{"FINISH"}, FROM(0, 1e6)},
    [QN_PAR_UNITS] = {{"UNITS"},
                      WORDS("TDB", "TCB", "SI"),
                      .values = (const double[]){QN_UNITS_TDB, QN_UNITS_TCB, QN_UNITS_TCB}},
    [QN_PAR_EPHVER] = {{"EPHVER"}, FROM(0, 100)},
    [QN_PAR_EPHEM] = {{"EPHEM"}, .form = QN_PAR_TEXT},

    [QN_PAR_RAJ] = {{"RAJ", "RA"}, .form = QN_PAR_RIGHT_ASCENSION},
    [QN_PAR_DECJ] = {{"DECJ", "DEC"}, .form = QN_PAR_DECLINATION},
    [QN_PAR_PMRA] = {{"PMRA"}, WITHIN(1e5)},
    [QN_PAR_PMDEC] = {{"PMDEC"}, WITHIN(1e5)},
    [QN_PAR_ELONG] = {{"ELONG", "LAMBDA"}, WITHIN(360)},
    [QN_PAR_ELAT] = {{"ELAT", "BETA"}, WITHIN(90)},
    [QN_PAR_PMELONG] = {{"PMELONG", "PMLAMBDA"}, WITHIN(1e5)},
    [QN_PAR_PMELAT] = {{"PMELAT", "PMBETA"}, WITHIN(1e5)},
    /* The value is the obliquity, in arcseconds. */
    [QN_PAR_ECL] = {{"ECL"},
                    WORDS("IERS2010", "IAU2005", "IERS2003", "IERS1992", "DE403", "IAU1976"),
                    .values = (const double[]){84381.406, 84381.406, 84381.4059, 84381.412,
                                               84381.412, 84381.448}},
    [QN_PAR_POSEPOCH] = {{"POSEPOCH"}, MJD},
    [QN_PAR_PX] = {{"PX"}, WITHIN(1e4)},

    [QN_PAR_GLEP_N] = {{"GLEP_"}, MJD, EVENTS},
    [QN_PAR_GLPH_N] = {{"GLPH_"}, WITHIN(1e12), EVENTS},
    [QN_PAR_GLF0_N] = {{"GLF0_"}, WITHIN(1), EVENTS},
    [QN_PAR_GLF1_N] = {{"GLF1_"}, WITHIN(1e-3), EVENTS},
    [QN_PAR_GLF2_N] = {{"GLF2_"}, WITHIN(1e-9), EVENTS},
    [QN_PAR_GLF0D_N] = {{"GLF0D_"}, WITHIN(1), EVENTS},
    [QN_PAR_GLTD_N] = {{"GLTD_"}, FROM(0, 1e9), EVENTS},
    [QN_PAR_PWEP_N] = {{"PWEP_"}, MJD, EVENTS},
    [QN_PAR_PWSTART_N] = {{"PWSTART_"}, MJD, EVENTS},
    [QN_PAR_PWSTOP_N] = {{"PWSTOP_"}, MJD, EVENTS},
    [QN_PAR_PWPH_N] = {{"PWPH_"}, WITHIN(1e12), EVENTS},
    [QN_PAR_PWF0_N] = {{"PWF0_"}, WITHIN(1e5), EVENTS},
    [QN_PAR_PWF1_N] = {{"PWF1_"}, WITHIN(1e-3), EVENTS},
    [QN_PAR_PWF2_N] = {{"PWF2_"}, WITHIN(1e-9), EVENTS},
    [QN_PAR_WAVE_OM] = {{"WAVE_OM"}, FROM(0, 1e4)},
    [QN_PAR_WAVEEPOCH] = {{"WAVEEPOCH"}, MJD},
    [QN_PAR_WAVE_N] = {{"WAVE"}, .form = QN_PAR_PAIR, WITHIN(1e12), NUMBERED(1, 999)},
    [QN_PAR_SIFUNC] = {{"SIFUNC"}, WORDS("2")},
    [QN_PAR_IFUNC_N] = {{"IFUNC"}, .form = QN_PAR_PAIR, MJD, NUMBERED(1, 65535)},

    [QN_PAR_BINARY] = {{"BINARY"}, WORDS("ELL1", "ELL1H", "BT", "DD", "DDK", "T2")},
    [QN_PAR_PB] = {{"PB"}, FROM(1e-3, 1e6), .orbits = ANY},
    [QN_PAR_PBDOT] = {{"PBDOT"}, .form = QN_PAR_RATE, WITHIN(1e8), .orbits = ANY},
    [QN_PAR_XPBDOT] = {{"XPBDOT"}, .form = QN_PAR_RATE, WITHIN(1e8), .orbits = ANY},
    [QN_PAR_FB_N] = {{"FB"}, WITHIN(1e-2), NUMBERED(0, 50), .orbits = ANY},
    [QN_PAR_A1] = {{"A1"}, FROM(0, 1e5), .orbits = ANY},
    [QN_PAR_A1DOT] = {{"A1DOT", "XDOT"}, .form = QN_PAR_RATE, WITHIN(1e8), .orbits = ANY},
    [QN_PAR_ORBWAVE_OM] = {{"ORBWAVE_OM"}, FROM(0, 1e-3), .orbits = ANY},
    [QN_PAR_ORBWAVE_EPOCH] = {{"ORBWAVE_EPOCH"}, MJD, .orbits = ANY},
    [QN_PAR_ORBWAVEC_N] = {{"ORBWAVEC"}, WITHIN(1e3), NUMBERED(0, 999), .orbits = ANY},
    [QN_PAR_ORBWAVES_N] = {{"ORBWAVES"}, WITHIN(1e3), NUMBERED(0, 999), .orbits = ANY},
    [QN_PAR_TASC] = {{"TASC"}, MJD, .orbits = ROUND},
    [QN_PAR_EPS1] = {{"EPS1"}, WITHIN(0.1), .orbits = ROUND},
    [QN_PAR_EPS2] = {{"EPS2"}, WITHIN(0.1), .orbits = ROUND},
    [QN_PAR_EPS1DOT] = {{"EPS1DOT"}, .form = QN_PAR_RATE, WITHIN(1e4), .orbits = ROUND},
    [QN_PAR_EPS2DOT] = {{"EPS2DOT"}, .form = QN_PAR_RATE, WITHIN(1e4), .orbits = ROUND},
    [QN_PAR_T0] = {{"T0"}, MJD, .orbits = ECCENTRIC},
    [QN_PAR_ECC] = {{"ECC", "E"}, FROM(0, 0.9999), .orbits = ECCENTRIC},
    [QN_PAR_EDOT] = {{"EDOT", "ECCDOT"}, .form = QN_PAR_RATE, WITHIN(1e4), .orbits = ECCENTRIC},
    [QN_PAR_OM] = {{"OM"}, WITHIN(720), .orbits = ECCENTRIC},
    [QN_PAR_OMDOT] = {{"OMDOT"}, WITHIN(1e4), .orbits = ECCENTRIC},
    [QN_PAR_GAMMA] = {{"GAMMA"}, WITHIN(100), .orbits = ECCENTRIC},
    [QN_PAR_M2] = {{"M2"}, WITHIN(1e7), .orbits = ELL1 | DD | DDK},
    [QN_PAR_SINI] = {{"SINI"}, FROM(0, 1), .orbits = ELL1 | DD},
    [QN_PAR_H3] = {{"H3"}, WITHIN(1e-2), .orbits = ELL1H},
    [QN_PAR_H4] = {{"H4"}, WITHIN(1e-2), .orbits = ELL1H},
    [QN_PAR_STIGMA] = {{"STIGMA", "STIG", "VARSIGMA"}, FROM(0, 10), .orbits = ELL1H},
    [QN_PAR_NHARMS] = {{"NHARMS", "NHARM"}, FROM(0, 100), .orbits = ELL1H},
    [QN_PAR_KIN] = {{"KIN"}, FROM(0.01, 179.99), .orbits = DDK},
    [QN_PAR_KOM] = {{"KOM"}, WITHIN(720), .orbits = DDK},
    [QN_PAR_K96] = {{"K96"},
                    WORDS("0", "1", "N", "Y", "F", "T"),
                    .values = (const double[]){0, 1, 0, 1, 0, 1},
                    .orbits = DDK},

    [QN_PAR_TZRMJD] = {{"TZRMJD"}, MJD},
    [QN_PAR_TZRSITE] = {{"TZRSITE"}, .form = QN_PAR_TEXT},
    [QN_PAR_TZRFRQ] = {{"TZRFRQ"}, .form = QN_PAR_MHZ, FROM(0, 1e30)},
    [QN_PAR_DM] = {{"DM"}, WITHIN(1e5)},
    [QN_PAR_DM_N] = {{"DM"}, WITHIN(1e5), NUMBERED(1, 30)},
    [QN_PAR_DMEPOCH] = {{"DMEPOCH"}, FROM(0, 1e6)},
    [QN_PAR_DMX_N] = {{"DMX_"}, WITHIN(1e5), NUMBERED(0, 9999)},
    [QN_PAR_DMXR1_N] = {{"DMXR1_"}, FROM(0, 1e6), NUMBERED(0, 9999)},
    [QN_PAR_DMXR2_N] = {{"DMXR2_"}, FROM(0, 1e6), NUMBERED(0, 9999)},
    [QN_PAR_NE_SW] = {{"NE_SW", "SOLARN0", "NE1AU"}, WITHIN(1e4)},
    [QN_PAR_SWM] = {{"SWM"}, FROM(0, 1)},
    [QN_PAR_SWP] = {{"SWP"}, FROM(1.01, 10)},
    [QN_PAR_FD_N] = {{"FD"}, WITHIN(10), NUMBERED(1, 30)},
};

const QnParRule *qn_par_rule(QnParKey key)
{
    return &RULES[key];
}

static gboolean is_named(const QnParRule *rule, const char *known, const char *name,
                         guint64 *number)
{
    *number = 0;
    if (!known || !g_str_has_prefix(name, known))
        return FALSE;
    const char *rest = name + strlen(known);
    return rule->end > 0 ? g_ascii_string_to_unsigned(rest, 10, 0, G_MAXUINT64, number, NULL)
                         : *rest == '\0';
}

gboolean qn_par_key_named(const char *name, QnParKey *key, guint64 *number)
{
    for (*key = 0; *key < QN_PAR_KEYS; ++*key) {
        for (size_t i = 0; i < G_N_ELEMENTS(RULES->names); i++) {
            if (is_named(&RULES[*key], RULES[*key].names[i], name, number))
                return TRUE;
        }
    }
    return FALSE;
}
