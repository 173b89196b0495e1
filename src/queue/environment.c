#include "queue/environment.h"

#include <glib/gstdio.h>

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "cap/cap.h"

#define SUFFIX "environment"

/* The body has each NAME=VALUE, with a zero after it. */
static const QnSealFormat FORMAT = {"environment", 1};

static const char *const OF_THE_RUN[] = {
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "OCL_ICD_VENDORS",   "OCL_ICD_FILENAMES",
    "POCL_DEVICES",         "QUERN_LEDGER_DIR",     "QUERN_VRAM_BUDGET",
};

gboolean qn_job_environment_save(const QnFolder *folder, const char *token, char **environment,
                                 GError **error)
{
    GString *settings = g_string_new(NULL);
    for (char **setting = environment; *setting; setting++)
        g_string_append_len(settings, *setting, (gssize)strlen(*setting) + 1);
    g_autoptr(GBytes) body = g_string_free_to_bytes(settings);
    g_autoptr(json_t) header = json_object();
    g_autoptr(GBytes) file = qn_seal(&FORMAT, header, &body, 1);
    g_autofree char *path = qn_folder_job_file(folder, token, SUFFIX);
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_PRIVATE);
    if (fd < 0 || qn_file_injected(folder->rt, path) ||
        !qn_fd_write_durably(fd, g_bytes_get_data(file, NULL), g_bytes_get_size(file)))
        return qn_file_fail("write", path, error);
    qn_folder_sync_around(path);
    return TRUE;
}

char **qn_job_environment_load(const QnFolder *folder, const char *token, char **of_run,
                               GError **error)
{
    g_autofree char *path = qn_folder_job_file(folder, token, SUFFIX);
    g_autoptr(GError) failure = NULL;
    g_auto(QnSealed) file = {0};
    if (!qn_unseal_file(&FORMAT, path, &file, &failure)) {
        qn_error_set(
            error, QN_ERROR_INPUT,
            "the environment that it was added with cannot be used (%s). Only the user who added "
            "the job may read that; add the job again, with --no-env for any user's run",
            failure->message);
        return NULL;
    }
    gsize size = 0;
    const char *body = g_bytes_get_data(file.body, &size);
    g_autoptr(GStrvBuilder) settings = g_strv_builder_new();
    for (size_t at = 0; at < size;) {
        g_autofree char *setting = g_strndup(body + at, strnlen(body + at, size - at));
        g_strv_builder_add(settings, setting);
        at += strlen(setting) + 1;
    }
    char **environment = g_strv_builder_end(settings);
    for (size_t i = 0; i < G_N_ELEMENTS(OF_THE_RUN); i++) {
        const char *value = g_environ_getenv(of_run, OF_THE_RUN[i]);
        environment = value ? g_environ_setenv(environment, OF_THE_RUN[i], value, TRUE)
                            : g_environ_unsetenv(environment, OF_THE_RUN[i]);
    }
    return qn_cap_environment_like(of_run, environment);
}

void qn_job_environment_remove(const QnFolder *folder, const char *token)
{
    g_autofree char *path = qn_folder_job_file(folder, token, SUFFIX);
    g_unlink(path);
}

/* The transaction keeps out a job whose file is there, and whose row is about to be. */
void qn_job_environments_sweep(const QnFolder *folder, QnStore *store)
{
    g_autoptr(GPtrArray) tokens = qn_folder_list_stems(folder, SUFFIX);
    if (tokens->len == 0 || !qn_store_begin(store, NULL))
        return;
    for (guint i = 0; i < tokens->len; i++) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(QnEntry) entry = qn_store_get(store, 0, tokens->pdata[i], &failure);
        if (entry ? entry->state == QN_JOB_DONE : qn_error_is(failure, QN_ERROR_MISSING))
            qn_job_environment_remove(folder, tokens->pdata[i]);
    }
    qn_store_end(store, TRUE, NULL);
}
