/* par_keys.h: the keys of a par file that the timing model uses, and what each may hold. */
#pragma once

#include <glib.h>

/* A key that ends in _N is a family with a number, such as F0, F1 and F2. */
typedef enum {
    QN_PAR_F_N,
    QN_PAR_PEPOCH,
    QN_PAR_PHOFF,
    QN_PAR_START,
    QN_PAR_FINISH,
    QN_PAR_UNITS,
    QN_PAR_EPHVER,
    QN_PAR_EPHEM,

    QN_PAR_RAJ,
    QN_PAR_DECJ,
    QN_PAR_PMRA,
    QN_PAR_PMDEC,
    QN_PAR_ELONG,
    QN_PAR_ELAT,
    QN_PAR_PMELONG,
    QN_PAR_PMELAT,
    QN_PAR_ECL,
    QN_PAR_POSEPOCH,
    QN_PAR_PX,

    QN_PAR_GLEP_N,
    QN_PAR_GLPH_N,
    QN_PAR_GLF0_N,
    QN_PAR_GLF1_N,
    QN_PAR_GLF2_N,
    QN_PAR_GLF0D_N,
    QN_PAR_GLTD_N,
    QN_PAR_PWEP_N,
    QN_PAR_PWSTART_N,
    QN_PAR_PWSTOP_N,
    QN_PAR_PWPH_N,
    QN_PAR_PWF0_N,
    QN_PAR_PWF1_N,
    QN_PAR_PWF2_N,
    QN_PAR_WAVE_OM,
    QN_PAR_WAVEEPOCH,
    QN_PAR_WAVE_N,
    QN_PAR_SIFUNC,
    QN_PAR_IFUNC_N,

    QN_PAR_BINARY,
    QN_PAR_PB,
    QN_PAR_PBDOT,
    QN_PAR_XPBDOT,
    QN_PAR_FB_N,
    QN_PAR_A1,
    QN_PAR_A1DOT,
    QN_PAR_ORBWAVE_OM,
    QN_PAR_ORBWAVE_EPOCH,
    QN_PAR_ORBWAVEC_N,
    QN_PAR_ORBWAVES_N,
    QN_PAR_TASC,
    QN_PAR_EPS1,
    QN_PAR_EPS2,
    QN_PAR_EPS1DOT,
    QN_PAR_EPS2DOT,
    QN_PAR_T0,
    QN_PAR_ECC,
    QN_PAR_EDOT,
    QN_PAR_OM,
    QN_PAR_OMDOT,
    QN_PAR_GAMMA,
    QN_PAR_M2,
    QN_PAR_SINI,
    QN_PAR_H3,
    QN_PAR_H4,
    QN_PAR_STIGMA,
    QN_PAR_NHARMS,
    QN_PAR_KIN,
    QN_PAR_KOM,
    QN_PAR_K96,

    QN_PAR_TZRMJD,
    QN_PAR_TZRSITE,
    QN_PAR_TZRFRQ,
    QN_PAR_DM,
    QN_PAR_DM_N,
    QN_PAR_DMEPOCH,
    QN_PAR_DMX_N,
    QN_PAR_DMXR1_N,
    QN_PAR_DMXR2_N,
    QN_PAR_NE_SW,
    QN_PAR_SWM,
    QN_PAR_SWP,
    QN_PAR_FD_N,

    QN_PAR_KEYS,
} QnParKey;

/* The values of BINARY, in the order of its words. */
typedef enum {
    QN_ORBIT_ELL1,
    QN_ORBIT_ELL1H,
    QN_ORBIT_BT,
    QN_ORBIT_DD,
    QN_ORBIT_DDK,
    QN_ORBIT_T2, /* The reader replaces it by the model that the other keys imply. */
} QnOrbitKind;

typedef enum {
    QN_UNITS_TDB,
    QN_UNITS_TCB,
} QnParUnits;

typedef enum {
    QN_PAR_NUMBER,
    QN_PAR_PAIR,            /* Two numbers, of which the first has the bounds. */
    QN_PAR_RATE,            /* Per second, but a magnitude above 1e-7 counts in units of 1e-12. */
    QN_PAR_MHZ,             /* "inf" becomes 0. */
    QN_PAR_RIGHT_ASCENSION, /* These two become radians. */
    QN_PAR_DECLINATION,
    QN_PAR_WORD, /* Becomes the index of the word, or its entry in `values`. */
    QN_PAR_TEXT,
} QnParForm;

typedef struct {
    const char *names[3]; /* Without the number. Messages give the first. */
    double least, most;
    unsigned first, end; /* The numbers of a family; both 0 for a single key. */
    const char *const *words;
    const double *values;
    QnParForm form;
    unsigned orbits; /* For a key of the orbit, a bit for each QnOrbitKind that has the key. */
} QnParRule;

const QnParRule *qn_par_rule(QnParKey key);

/* Finds a name in capitals. `number` is 0 for a single key, and may lie outside a family's. */
gboolean qn_par_key_named(const char *name, QnParKey *key, guint64 *number);
