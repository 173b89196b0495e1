#include "workloads/gamma/fold.h"

#include <math.h>

#include "astro/reference.h"
#include "base/error.h"
#include "base/parallel.h"
#include "workloads/gamma/phases.h"

gboolean qn_fold_parse(const QnArgs *args, QnFold *fold, GError **error)
{
    const char *skipped = qn_args_get(args, "skip-keys");
    const char *output = qn_args_get(args, "output");
    fold->par_path = g_strdup(qn_args_get(args, "par"));
    fold->skipped_keys = g_strdup(skipped);
    if (!fold->par_path)
        return !skipped || qn_fail(error, QN_ERROR_INPUT, "--skip-keys needs --par");
    return !output || qn_phases_choose_form(output, &fold->form, error);
}

void qn_fold_clear(QnFold *fold)
{
    g_free(fold->par_path);
    g_free(fold->skipped_keys);
    qn_par_free(fold->par);
    g_free(fold->folded.phases);
    g_clear_pointer(&fold->events_with_phases, g_bytes_unref);
}

static void fold_block(void *data, size_t block)
{
    const QnFolded *folded = data;
    for (size_t i = block * QN_BLOCK; i < MIN((block + 1) * QN_BLOCK, folded->photons->count);
         i++) {
        const QnArrival arrival = qn_photon_arrival(folded->photons, i);
        folded->phases[i] = qn_timing_phase(&folded->timing, &arrival);
    }
}

static gboolean find_phases(const QnRuntime *rt, QnFold *fold, const QnPhotons *photons,
                            GError **error)
{
    fold->folded.phases = g_try_new(double, photons->count);
    if (!fold->folded.phases)
        return qn_fail(error, QN_ERROR_NO_FIT, "the host has no memory for %zu phases",
                       photons->count);
    fold->folded.photons = photons;
    if (!qn_parallel_until_stopped(rt, qn_photon_blocks(photons), fold_block, &fold->folded, error))
        return FALSE;
    for (size_t i = 0; i < photons->count; i++) {
        if (isnan(fold->folded.phases[i]))
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s gives no phase at MJD %.0f, or one of too many cycles to be held; "
                           "check its epochs, F0 and the derivatives of the spin and the orbit",
                           fold->par_path, qn_photon_mjd(photons, i));
    }
    return TRUE;
}

static void warn_of_strays(const QnRuntime *rt, const QnPar *par, const QnPhotons *photons)
{
    const double start = qn_par_value(par, QN_PAR_START);
    const double finish = qn_par_value(par, QN_PAR_FINISH);
    size_t early = 0;
    size_t late = 0;
    for (size_t i = 0; i < photons->count; i++) {
        early += qn_photon_mjd(photons, i) < start ? 1 : 0;
        late += finish > 0 && qn_photon_mjd(photons, i) > finish ? 1 : 0;
    }
    const struct {
        size_t count;
        const char *side;
        double mjd, days;
    } ends[] = {
        {early, "before START", start, start - qn_photon_mjd(photons, 0)},
        {late, "after FINISH", finish, qn_photon_mjd(photons, photons->count - 1) - finish}};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        if (ends[i].count > 0)
            qn_log(rt, QN_LOG_WARNING,
                   "%s: %zu of the %zu photons come %s (MJD %.2f), by up to %.4g days; the model "
                   "was not fitted there, and its phases may have drifted",
                   par->name, ends[i].count, photons->count, ends[i].side, ends[i].mjd,
                   ends[i].days);
    }
}

gboolean qn_fold_prepare(QnRuntime *rt, QnFold *fold, QnPhotonSource *source, QnPhotons *photons,
                         GChecksum *hash, GError **error)
{
    if (!(fold->par = qn_par_read(fold->par_path, fold->skipped_keys, hash, error)) ||
        !qn_photons_read(rt, source, photons, hash, error))
        return FALSE;
    fold->folded.timing = qn_timing_of(fold->par);
    const QnBarycentring data = {source->events, source->spk, photons->are_barycentred,
                                 photons->series};
    if (!qn_timing_anchor(rt, &fold->folded.timing, &data, error) ||
        !qn_photons_observe(rt, photons, error) || !find_phases(rt, fold, photons, error))
        return FALSE;
    fold->model = qn_model_of_fold(&fold->folded);
    if (*fold->par->unused)
        qn_log(rt, QN_LOG_INFO, "%s: these keys are not used: %s", fold->par_path,
               fold->par->unused);
    warn_of_strays(rt, fold->par, photons);
    return qn_phases_prepare(rt, fold, source->events, photons, error);
}
