/* prepare.c: from a fold's options and files to what it folds at. */
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "table/table.h"
#include "workloads/radio/fold/list.h"
#include "workloads/radio/radio.h"

static gboolean read_list(QnJob *job, QnRuntime *rt, GChecksum *hash, GError **error)
{
    QnRadioParams *params = job->params;
    QnFrameRequest *frame = &params->search.observation->frame;
    g_auto(QnList) list = {0};
    qn_table_add_source(job->sources, params->list_path);
    if (!qn_list_read(rt, params->list_path, params->folds, &list, error))
        return FALSE;
    if (list.barycentric >= 0 && !params->has_frame)
        frame->choice = list.barycentric ? QN_BARYCENTRIC : QN_TOPOCENTRIC;
    params->listed = g_steal_pointer(&list.candidates);
    params->listed_dms = g_steal_pointer(&list.dms);
    params->folds = params->listed->len;
    const double *dms = (const double *)params->listed_dms->data;
    params->dms = (QnDmRequest){TRUE, FALSE, dms[0], dms[params->listed_dms->len - 1],
                                .listed = params->listed_dms};
    for (guint i = 0; i < params->listed->len; i++) {
        const QnCandidate *candidate = &g_array_index(params->listed, QnCandidate, i);
        const double values[] = {candidate->period_s, candidate->fdot, candidate->best.trial,
                                 candidate->width};
        qn_hash_encoded(&qn_double_encoding, values, G_N_ELEMENTS(values), hash);
        params->dms.slowest_s = fmax(params->dms.slowest_s, candidate->period_s);
    }
    return TRUE;
}

gboolean qn_fold_read_files(QnJob *job, QnRuntime *rt, GChecksum *hash, GError **error)
{
    QnRadioParams *params = job->params;
    if (params->list_path)
        return read_list(job, rt, hash, error);
    if (!params->model.path)
        return TRUE;
    if (!qn_pulsar_model_read(&params->model, job->sources, &params->search.observation->frame,
                              hash, error))
        return FALSE;
    params->dms.is_suggested = !params->dms.is_given && qn_par_has(params->model.par, QN_PAR_DM);
    if (params->dms.is_suggested)
        params->dms.low = params->dms.high = fmax(qn_par_value(params->model.par, QN_PAR_DM), 0);
    params->dms.is_given |= params->dms.is_suggested;
    return TRUE;
}

/* `what` is the option that has given the rotation. */
static gboolean fits(const QnObservation *observation, const char *what, double period_s,
                     double fdot, uint32_t bins, GError **error)
{
    const double samples = period_s / observation->head->sample_s;
    const double length_s = (double)qn_shortest_samples(observation) * observation->head->sample_s;
    if (samples < MAX(bins, 2))
        return qn_fail(error, QN_ERROR_INPUT, "%s: %g s is %.4g samples, too few for %u bins", what,
                       period_s, samples, MAX(bins, 2));
    if (period_s > length_s)
        return qn_fail(error, QN_ERROR_INPUT, "%s: %g s is longer than the %s of %s", what,
                       period_s, qn_format_duration(length_s).text, observation->head->path);
    return fabs(fdot) * length_s * period_s < 0.5 ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s: the derivative would change a period of %g s by half within %s", what,
                   period_s, observation->head->path);
}

gboolean qn_fold_settle(QnRadioParams *params, GError **error)
{
    const QnObservation *observation = params->search.observation;
    for (guint i = 0; params->listed && i < params->listed->len; i++) {
        const QnCandidate *candidate = &g_array_index(params->listed, QnCandidate, i);
        if (!fits(observation, "--candidates", candidate->period_s, candidate->fdot, 0, error))
            return FALSE;
    }
    if (params->listed)
        return TRUE;
    if (params->model.par &&
        !qn_pulsar_model_apply(&params->model, observation, &params->rotation, error))
        return FALSE;
    const double period_s = params->model.par ? 1 / params->rotation.freq : params->period_s;
    if (!fits(observation, params->model.par ? "--par" : "--period", period_s,
              params->rotation.fdot, params->bins, error))
        return FALSE;
    params->bins =
        params->bins ? params->bins : (uint32_t)fmin(period_s / observation->head->sample_s, 256);
    return TRUE;
}
