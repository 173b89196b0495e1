#include "astro/spin.h"

#include <complex.h>
#include <math.h>

#include "astro/barycentre.h"

/* The turns from a step in the phase, the frequency and two derivatives, whose keys follow
 * `phase_key`. */
static long double after_step(const QnPar *par, QnParKey phase_key, unsigned number,
                              long double since_s)
{
    long double turns = 0;
    for (unsigned order = 4; order-- > 0;)
        turns = qn_par_entry(par, phase_key + order, number).value + turns * since_s / (order + 1);
    return turns;
}

static long double of_glitches(const QnPar *par, long double mjd)
{
    long double turns = 0;
    for (unsigned i = 0; i < par->keys[QN_PAR_GLEP_N].end; i++) {
        const QnParEntry epoch = qn_par_entry(par, QN_PAR_GLEP_N, i);
        const long double since_s = (mjd - epoch.value) * QN_DAY_S;
        if (!epoch.is_given || since_s <= 0)
            continue;
        turns += after_step(par, QN_PAR_GLPH_N, i, since_s);
        const double decay_s = qn_par_term(par, QN_PAR_GLTD_N, i) * QN_DAY_S;
        if (decay_s > 0)
            turns -=
                qn_par_term(par, QN_PAR_GLF0D_N, i) * decay_s * expm1((double)-since_s / decay_s);
    }
    return turns;
}

static long double of_pieces(const QnPar *par, long double mjd)
{
    long double turns = 0;
    for (unsigned i = 0; i < par->keys[QN_PAR_PWEP_N].end; i++) {
        if (mjd >= qn_par_entry(par, QN_PAR_PWSTART_N, i).value &&
            mjd < qn_par_entry(par, QN_PAR_PWSTOP_N, i).value)
            turns += after_step(par, QN_PAR_PWPH_N, i,
                                (mjd - qn_par_entry(par, QN_PAR_PWEP_N, i).value) * QN_DAY_S);
    }
    return turns;
}

static double waves_s(const QnPar *par, long double mjd)
{
    if (!qn_par_has(par, QN_PAR_WAVE_N))
        return 0;
    const double days = (double)(mjd - qn_par_epoch(par, QN_PAR_WAVEEPOCH));
    const double complex once = cexp(I * qn_par_value(par, QN_PAR_WAVE_OM) * days);
    double complex wave = 1;
    double sum_s = 0;
    for (unsigned k = 1; k < par->keys[QN_PAR_WAVE_N].end; k++) {
        const QnParEntry pair = qn_par_entry(par, QN_PAR_WAVE_N, k);
        wave *= once;
        sum_s += (double)pair.value * cimag(wave) + pair.second * creal(wave);
    }
    return sum_s;
}

/* The points are numbered from 1, in order of time. The end values hold outside. */
static double interpolated_s(const QnPar *par, long double mjd)
{
    if (!qn_par_has(par, QN_PAR_IFUNC_N))
        return 0;
    const QnParEntry *low = par->keys[QN_PAR_IFUNC_N].entries + 1;
    const QnParEntry *high = low + par->keys[QN_PAR_IFUNC_N].end - 2;
    if (mjd <= low->value || mjd >= high->value)
        return mjd <= low->value ? low->second : high->second;
    while (high - low > 1) {
        const QnParEntry *middle = low + (high - low) / 2;
        if (middle->value <= mjd)
            low = middle;
        else
            high = middle;
    }
    const double share = (double)((mjd - low->value) / (high->value - low->value));
    return low->second + share * (high->second - low->second);
}

long double qn_spin_turns(const QnPar *par, long double mjd)
{
    const long double since_s = (mjd - qn_par_epoch(par, QN_PAR_PEPOCH)) * QN_DAY_S;
    return qn_par_taylor_integral(par, QN_PAR_F_N, since_s) + of_glitches(par, mjd) +
           of_pieces(par, mjd) +
           qn_par_value(par, QN_PAR_F_N) * (waves_s(par, mjd) + interpolated_s(par, mjd));
}
