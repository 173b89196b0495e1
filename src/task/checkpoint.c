#include "task/checkpoint.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"

static const QnSealFormat FORMAT = {"checkpoint", 2};

#define NEWEST "ckpt"
#define OLDER "ckpt.old"
#define UNFINISHED "ckpt.new"
#define SIDE "side."

void qn_checkpoint_clear(QnCheckpoint *checkpoint)
{
    g_bytes_unref(checkpoint->input);
    g_bytes_unref(checkpoint->state);
    g_bytes_unref(checkpoint->witness);
    json_decref(checkpoint->side_files);
    json_decref(checkpoint->sources);
    *checkpoint = (QnCheckpoint){0};
}

static json_int_t size_of(GBytes *part)
{
    return part ? (json_int_t)g_bytes_get_size(part) : 0;
}

GBytes *qn_checkpoint_encode(const QnJob *job, const QnCheckpoint *checkpoint)
{
    GBytes *const parts[] = {checkpoint->input, checkpoint->witness, checkpoint->state};
    g_autoptr(json_t) header = qn_json_pack(
        "{ss sO ss sI sO sI sI sf sI sI sO*}", "job", job->id, "inputs", job->inputs, "phase",
        checkpoint->phase->name, "done", (json_int_t)checkpoint->done, "side_files",
        checkpoint->side_files, "rollbacks", (json_int_t)checkpoint->rollbacks, "failed_checks",
        (json_int_t)checkpoint->failed_checks, "seconds", checkpoint->seconds, "input_bytes",
        size_of(checkpoint->input), "witness_bytes", size_of(checkpoint->witness), "sources",
        checkpoint->sources);
    return qn_seal(&FORMAT, header, parts, G_N_ELEMENTS(parts));
}

static GBytes *part_or_null(GBytes *body, size_t start, size_t size)
{
    return size ? g_bytes_new_from_bytes(body, start, size) : NULL;
}

gboolean qn_checkpoint_decode(const QnJob *job, GBytes *file, QnCheckpoint *checkpoint,
                              GError **error)
{
    g_auto(QnSealed) sealed = {0};
    if (!qn_unseal(&FORMAT, file, &sealed, error))
        return FALSE;
    const char *id = NULL;
    const char *phase_name = NULL;
    json_t *inputs = NULL;
    json_t *side_files = NULL;
    json_int_t done = 0;
    json_int_t rollbacks = 0;
    json_int_t failed_checks = 0;
    json_int_t input_bytes = 0;
    json_int_t witness_bytes = 0;
    json_t *sources = NULL;
    double seconds = 0;
    const size_t size = g_bytes_get_size(sealed.body);
    if (json_unpack(sealed.header, "{ss so ss sI so sI sI sF sI s?I s?o}", "job", &id, "inputs",
                    &inputs, "phase", &phase_name, "done", &done, "side_files", &side_files,
                    "rollbacks", &rollbacks, "failed_checks", &failed_checks, "seconds", &seconds,
                    "input_bytes", &input_bytes, "witness_bytes", &witness_bytes, "sources",
                    &sources) != 0 ||
        (done | rollbacks | failed_checks | input_bytes | witness_bytes) < 0 ||
        (size_t)input_bytes + (size_t)witness_bytes > size || !json_is_object(side_files))
        return qn_fail(error, QN_ERROR_DAMAGED, "its header is incomplete");
    if (!g_str_equal(id, job->id) || !json_equal(inputs, job->inputs))
        return qn_fail(error, QN_ERROR_DAMAGED, "it belongs to another job (%s%s)", id,
                       g_str_equal(id, job->id) ? " with other inputs" : "");
    const QnPhase *phase = qn_phase_named(job->workload, phase_name);
    if (!phase)
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "a later quern wrote it (phase '%s'), so use that one", phase_name);
    const size_t state_start = (size_t)input_bytes + (size_t)witness_bytes;
    *checkpoint = (QnCheckpoint){
        .phase = phase,
        .done = (uint64_t)done,
        .input = part_or_null(sealed.body, 0, (size_t)input_bytes),
        .state = part_or_null(sealed.body, state_start, size - state_start),
        .witness = part_or_null(sealed.body, (size_t)input_bytes, (size_t)witness_bytes),
        .sources = json_incref(sources),
        .side_files = json_incref(side_files),
        .rollbacks = (uint64_t)rollbacks,
        .failed_checks = (uint64_t)failed_checks,
        .seconds = seconds,
    };
    return TRUE;
}

gboolean qn_set_aside(const QnFolder *folder, const char *path, const char *reason, GError **error)
{
    g_autofree char *aside = g_strconcat(path, ".bad", NULL);
    for (unsigned n = 2; g_file_test(aside, G_FILE_TEST_EXISTS); n++) {
        g_free(aside);
        aside = g_strdup_printf("%s.%u.bad", path, n);
    }
    qn_log(folder->rt, QN_LOG_WARNING, "not using %s: %s; it is kept as %s", path, reason, aside);
    return qn_file_rename(folder->rt, path, aside, error);
}

GBytes *qn_checkpoint_load(const QnFolder *folder, const QnJob *job, char **found, GError **error)
{
    *found = NULL;
    static const char *const suffixes[] = {NEWEST, OLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *path = qn_folder_job_file(folder, job->id, suffixes[i]);
        g_autoptr(GError) failure = NULL;
        g_autoptr(GBytes) file = qn_sealed_read(&FORMAT, path, &failure);
        g_auto(QnCheckpoint) checkpoint = {0};
        if (file && qn_checkpoint_decode(job, file, &checkpoint, &failure)) {
            *found = g_steal_pointer(&path);
            return g_steal_pointer(&file);
        }
        if (qn_error_is(failure, QN_ERROR_DAMAGED)) {
            if (!qn_set_aside(folder, path, failure->message, error))
                return NULL;
        } else if (!qn_error_is(failure, QN_ERROR_MISSING)) {
            /* The file may be sound, and starting afresh would overwrite it. */
            if (file)
                g_prefix_error(&failure, "cannot use %s: ", path);
            qn_fail_with(error, &failure);
            return NULL;
        }
    }
    g_auto(QnCheckpoint) start = {.phase = job->first_phase, .side_files = json_object()};
    return qn_checkpoint_encode(job, &start);
}

char *qn_checkpoint_store(const QnFolder *folder, const QnJob *job, GBytes *file,
                          gboolean is_same_state, GError **error)
{
    g_autofree char *unfinished = qn_folder_job_file(folder, job->id, UNFINISHED);
    g_autofree char *newest = qn_folder_job_file(folder, job->id, NEWEST);
    g_autofree char *older = qn_folder_job_file(folder, job->id, OLDER);
    const gboolean ok = qn_folder_make(folder->rt, folder->state_path, error) &&
                        qn_file_write(folder->rt, unfinished, file, error) &&
                        (is_same_state || !g_file_test(newest, G_FILE_TEST_EXISTS) ||
                         qn_file_rename(folder->rt, newest, older, error)) &&
                        qn_file_rename(folder->rt, unfinished, newest, error);
    return ok ? g_steal_pointer(&newest) : NULL;
}

char *qn_checkpoint_side_prefix(const QnFolder *folder, const char *id)
{
    return qn_folder_job_file(folder, id, SIDE);
}

gboolean qn_checkpoint_delete(const QnFolder *folder, const char *id, GError **error)
{
    /* Side files are found by name, since a crash may have come before a checkpoint listed one. */
    g_autofree char *side_prefix = g_strconcat(id, "." SIDE, NULL);
    g_autoptr(GPtrArray) names = qn_folder_list_state(folder, side_prefix, "");
    const guint sides = names->len; /* They are many, and a checkpoint's removal syncs them all. */
    g_ptr_array_add(names, g_strconcat(id, "." UNFINISHED, NULL));
    g_ptr_array_add(names, g_strconcat(id, "." OLDER, NULL));
    g_ptr_array_add(names, g_strconcat(id, "." NEWEST, NULL));
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder->state_path, names->pdata[i], NULL);
        if (!(i < sides ? qn_file_remove_unsynced : qn_file_remove)(folder->rt, path, error))
            return FALSE;
    }
    return TRUE;
}
