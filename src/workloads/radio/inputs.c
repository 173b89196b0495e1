/* inputs.c: from the files of a command to an observation's recordings and mask. */
#include "base/error.h"
#include "table/input.h"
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

/* Adds to `files` each that it has opened. */
static gboolean open_files(QnRuntime *rt, char *const *paths, QnSources *sources, GPtrArray *files,
                           GError **error)
{
    for (char *const *path = paths; *path; path++) {
        if (!qn_input_named(rt->inputs, *path))
            qn_sources_add(sources, *path, TRUE);
        QnRecording *file = qn_recording_open(rt, *path, error);
        if (!file)
            return FALSE;
        g_ptr_array_add(files, file);
        const QnRecording *first = files->pdata[0];
        if (file != first && (file->kind != first->kind || file->kind == QN_VOLTAGES))
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s and %s: only time series, or the filterbanks of one observation, go "
                           "together; give each a command of its own",
                           first->path, file->path);
        if (!qn_not_stopped(rt, error))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_observation_open(QnObservation *observation, QnRuntime *rt, char *const *paths,
                             QnSources *sources, GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)qn_recording_free);
    if (!open_files(rt, paths, sources, files, error))
        return FALSE;
    const gboolean joins =
        files->len > 1 && ((QnRecording *)files->pdata[0])->kind == QN_FILTERBANK;
    while (files && files->len > 0) {
        QnRecording *recording = joins ? qn_recordings_join(rt, g_steal_pointer(&files), error)
                                       : g_ptr_array_steal_index(files, 0);
        if (!recording || !qn_observation_add(observation, recording, error) ||
            !qn_recording_find_power(rt, recording, observation->cleaning.ifs, error))
            return FALSE;
    }
    return (!observation->cleaning.mask_path || read_mask(observation, rt, sources, error)) &&
           qn_motion_settle(rt, &observation->frame, observation->recordings, &observation->motion,
                            error);
}
