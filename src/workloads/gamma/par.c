#include "workloads/gamma/par.h"

#include "astro/angles.h"
#include "astro/turns.h"
#include "base/number.h"

enum {
    LIKE_ERFA = 421, /* The JPL ephemeris that is closest to the built-in one. */
};

GBytes *qn_par_write(const QnModel *model, const QnPhotons *photons)
{
    const double epoch_mjd = photons->epoch_mjd;
    const double *of = model->of;
    const QnFigure ra = qn_format_angle(of[QN_RA], QN_RIGHT_ASCENSION);
    const QnFigure dec = qn_format_angle(of[QN_DEC], QN_DECLINATION);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "PSRJ J%.2s%.2s%.3s%.2s\nRAJ %s\nDECJ %s\n", ra.text, ra.text + 3,
                           dec.text, dec.text + 4, ra.text, dec.text);
    g_string_append_printf(text, "F0 %.18g\nF1 %s\nPEPOCH %s\nUNITS TDB\nEPHEM DE%d\n", of[QN_FREQ],
                           qn_format_number(of[QN_F1DOT]).text, qn_format_number(epoch_mjd).text,
                           photons->series ? photons->series : LIKE_ERFA);
    if (model->higher[0] != 0)
        g_string_append_printf(text, "F2 %s\n", qn_format_number(model->higher[0]).text);
    if (of[QN_A1] != 0)
        g_string_append_printf(text, "BINARY ELL1\nPB %s\nA1 %s\nTASC %.12Lf\nEPS1 0\nEPS2 0\n",
                               qn_format_number(1 / of[QN_ORBIT_HZ] / QN_DAY_S).text,
                               qn_format_number(of[QN_A1]).text,
                               epoch_mjd + (long double)of[QN_TASC] / QN_DAY_S);
    /* The pulse that has phase 0 leaves at the epoch, and arrives after the orbit's delay. */
    const double arrived_s = of[QN_A1] * cimag(qn_phasor(-of[QN_ORBIT_HZ] * of[QN_TASC]));
    g_string_append_printf(text, "TZRMJD %.14Lf\nTZRSITE @\nTZRFRQ 0\n",
                           epoch_mjd + (long double)arrived_s / QN_DAY_S);
    return g_string_free_to_bytes(text);
}
