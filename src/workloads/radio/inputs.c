/* inputs.c: from the files of a command to an observation's recordings and mask. */
#include "base/error.h"
#include "workloads/radio/observation.h"

static gboolean read_mask(QnObservation *observation, const QnRuntime *rt, QnSources *sources,
                          GError **error)
{
    QnCleaning *cleaning = &observation->cleaning;
    if (observation->head->kind != QN_FILTERBANK)
        return qn_fail(error, QN_ERROR_INPUT, "--mask %s is for a filterbank, and %s is none",
                       cleaning->mask_path, observation->head->path);
    qn_sources_add(sources, cleaning->mask_path, FALSE);
    cleaning->mask = qn_mask_read(rt, cleaning->mask_path, observation->head, error);
    return cleaning->mask != NULL;
}

gboolean qn_observation_open(QnObservation *observation, QnRuntime *rt, char *const *paths,
                             QnSources *sources, GError **error)
{
    for (char *const *path = paths; *path; path++) {
        qn_sources_add(sources, *path, TRUE);
        QnRecording *recording = qn_recording_open(rt, *path, error);
        if (!recording || !qn_observation_add(observation, recording, error) ||
            !qn_not_stopped(rt, error))
            return FALSE;
    }
    return !observation->cleaning.mask_path || read_mask(observation, rt, sources, error);
}
