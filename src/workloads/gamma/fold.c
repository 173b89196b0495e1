#include "workloads/gamma/fold.h"

#include "base/error.h"
#include "base/files.h"
#include "io/text.h"
#include "workloads/gamma/par.h"

gboolean qn_fold_parse(const QnArgs *args, QnFold *fold, GError **error)
{
    const char *skipped = qn_args_get(args, "skip-keys");
    g_autofree char *keys = g_ascii_strup(skipped ? skipped : "", -1);
    fold->par_path = g_strdup(qn_args_get(args, "par"));
    fold->skipped_keys = g_strsplit_set(keys, ", ", -1);
    fold->wants_phases = qn_args_has(args, "output");
    return fold->par_path || !skipped || qn_fail(error, QN_ERROR_INPUT, "--skip-keys needs --par");
}

void qn_fold_clear(QnFold *fold)
{
    g_free(fold->par_path);
    g_strfreev(fold->skipped_keys);
}

gboolean qn_fold_prepare(QnRuntime *rt, QnFold *fold, const QnPhotonSource *source,
                         QnPhotons *photons, GChecksum *hash, GError **error)
{
    const char *path = fold->par_path;
    g_autoptr(GBytes) file = qn_file_read(path, QN_LIST_BYTES, error);
    g_autoptr(QnPar) par =
        file ? qn_par_parse(file, path, (const char *const *)fold->skipped_keys, error) : NULL;
    if (!par || !qn_photons_read(rt, source, photons, hash, error))
        return FALSE;
    if (!qn_par_has_position(par) && !photons->are_barycentred)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has no RAJ and DECJ, which these photons need to be barycentred", path);
    if (!qn_photons_observe(rt, photons, error))
        return FALSE;
    fold->model = qn_par_model(par, photons->epoch_mjd);
    if (!qn_model_is_precise(&fold->model, photons))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: the phase reaches over 10^13 cycles at these photons; check F0, its "
                       "derivatives and PEPOCH",
                       path);
    if (*qn_par_unused(par))
        qn_log(rt, QN_LOG_INFO, "%s: these keys are not used: %s", path, qn_par_unused(par));
    g_checksum_update(hash, g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
    g_checksum_update(hash, (const guchar *)qn_par_unused(par), -1);
    return TRUE;
}
