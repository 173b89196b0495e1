#include "cli/session.h"

#include <signal.h>

#include "base/units.h"
#include "queue/exec_runner.h"
#include "queue/store.h"
#include "run/environment.h"
#include "run/line_index.h"
#include "run/workfile.h"

void session_init(Session *session, const CommandLine *line)
{
    *session = (Session){
        .command = command_of(line),
        .args = &line->args,
        .json = qn_args_has(&line->args, "json"),
        .cache_dir = qn_environment_cache_dir(),
        .opened = g_ptr_array_new_with_free_func((GDestroyNotify)qn_device_free),
        .lines = qn_line_index_new(),
        .output = json_object(),
    };
    console_init(&session->console, qn_args_has(&line->args, "quiet"));
    session->rt.log = console_log;
    session->rt.user = &session->console;
    session->rt.cache_dir = session->cache_dir;
    session->run_options = (QnRunOptions){.progress = console_progress, .user = &session->console};
}

void session_clear(Session *session)
{
    qn_boinc_free(session->boinc);
    g_ptr_array_unref(session->opened);
    g_clear_pointer(&session->devices, g_ptr_array_unref);
    qn_folder_free(session->folder);
    qn_line_index_free(session->lines);
    json_decref(session->output);
    g_free(session->cache_dir);
    console_clear(&session->console);
}

gboolean session_configure(Session *session, GError **error)
{
    qn_run_options_read(&session->run_options, session->args);
    return qn_environment_read(&session->rt, &session->run_options, error);
}

static void tell_boinc(void *user, const QnProgress *progress)
{
    qn_boinc_progress(user, progress);
}

gboolean session_join_boinc(Session *session, GError **error)
{
    session->boinc = qn_boinc_new(&session->rt, error);
    if (!session->boinc)
        return FALSE;
    session->rt.resolve = qn_boinc_resolve;
    /* No progress is printed, since BOINC puts stderr into the task's report. */
    session->run_options.progress = tell_boinc;
    session->run_options.user = session->boinc;
    const double period_s = qn_boinc_checkpoint_s(session->boinc);
    if (period_s > 0 && !qn_args_get(session->args, "checkpoint-every"))
        session->run_options.checkpoint_s = CLAMP(period_s, 1, 600);
    return TRUE;
}

const char *session_dir(const Session *session)
{
    const char *dir = qn_args_get(session->args, "dir");
    return dir ? dir : ".";
}

QnFolder *session_folder(Session *session, GError **error)
{
    if (session->folder)
        return session->folder;
    session->folder = qn_folder_new(&session->rt, session_dir(session), session->lines, error);
    if (!session->folder)
        return NULL;
    g_autofree char *log = qn_folder_file(session->folder, QN_LOG_FILE);
    console_log_to(&session->console, log);
    qn_workfile_shield_all(session->folder);
    if (session->former_dir && !qn_folder_add_former(session->folder, session->former_dir, error))
        return NULL;
    return session->folder;
}

QnFolder *session_old_folder(Session *session, GError **error)
{
    if (g_file_test(session_dir(session), G_FILE_TEST_IS_DIR))
        return qn_folder_at(&session->rt, session_dir(session), session->lines);
    qn_error_set(error, QN_ERROR_INPUT, "--dir: there is no folder '%s'", session_dir(session));
    return NULL;
}

GArray *session_job_ids(const Session *session, gboolean needs_one, GError **error)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (const char *const *word = session->args->operands; *word; word++) {
        uint64_t id = 0;
        if (!qn_parse_uint("the job's id", *word, 0, G_MAXINT64, &id, error))
            return NULL;
        g_array_append_val(ids, id);
    }
    if (ids->len > 0 || !needs_one)
        return g_steal_pointer(&ids);
    qn_error_set(error, QN_ERROR_INPUT, "%s takes a job's id from `quern status`, as in: %s",
                 session->command->name, session->command->example);
    return NULL;
}

const GPtrArray *session_devices(Session *session, GError **error)
{
    if (!session->devices)
        session->devices = qn_devices_discover(&session->rt, error);
    return session->devices;
}

static QnDevice *open_device(Session *session, const QnDeviceInfo *info, gboolean was_named)
{
    qn_device_announce(&session->rt, info, was_named);
    g_ptr_array_add(session->opened, qn_device_new(&session->rt, info));
    return session->device = session->opened->pdata[0];
}

QnDevice *session_device(Session *session, GError **error)
{
    if (session->device)
        return session->device;
    /* BOINC's client may append a --device of its own, in another numbering. */
    const char *wanted = session->boinc ? NULL : qn_args_get(session->args, "device");
    const gboolean all = wanted && g_ascii_strcasecmp(wanted, "all") == 0;
    if (all && !session->divides) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "--device all: this work does not divide; start one quern for each device");
        return NULL;
    }
    const GPtrArray *devices = session_devices(session, error);
    if (devices && session->boinc) {
        const QnDeviceInfo *info = qn_boinc_device(session->boinc, devices, error);
        return info ? open_device(session, info, TRUE) : NULL;
    }
    g_autoptr(GPtrArray) chosen = devices ? qn_devices_choose_all(devices, wanted, error) : NULL;
    for (guint i = 0; chosen && i < (all && !session->cluster ? chosen->len : 1); i++)
        open_device(session, chosen->pdata[(session->rank.local_rank + i) % chosen->len],
                    wanted != NULL);
    return session->device;
}

gboolean session_spare_queued_outputs(Session *session, const GPtrArray *outputs, const char *task,
                                      GError **error)
{
    g_autoptr(QnFolder) folder = qn_folder_at(&session->rt, session_dir(session), NULL);
    /* A queue that cannot be read is no reason to refuse a job outside it. */
    g_autoptr(QnStore) store = outputs->len ? qn_store_open(folder, QN_STORE_READ, NULL) : NULL;
    return !store || qn_store_check_outputs(store, outputs, task, qn_process_job_id(), error);
}

QnOutputLock *session_claim_outputs(Session *session, const GPtrArray *outputs, const char *task,
                                    gboolean makes_proofs, GError **error)
{
    return session_spare_queued_outputs(session, outputs, task, error)
               ? qn_outputs_claim(outputs, session_dir(session), makes_proofs, error)
               : NULL;
}

QnOutputLock *session_claim_output(Session *session, const char *path, GError **error)
{
    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func(g_free);
    if (path)
        qn_outputs_add(outputs, path);
    return session_claim_outputs(session, outputs, session->command->name, FALSE, error);
}

json_t *session_show_report(Session *session, const QnReport *report)
{
    qn_log(&session->rt, QN_LOG_DETAIL, "%s", report->summary);
    if (!session->json) {
        console_print_soon(&session->console, report->summary);
        return NULL;
    }
    return qn_report_object(report);
}

void session_reject(Session *session, const char *verdict)
{
    session->status = QN_STATUS_FAILED;
    json_object_set_new(session->output, "error", qn_json_text(verdict));
    json_object_set_new(session->output, "status", json_integer(session->status));
}

gboolean session_print_json(Session *session)
{
    if (session->json && !session->output_printed)
        console_print_json(&session->console, session->output);
    session->output_printed = TRUE;
    return console_finish(&session->console);
}

int session_conclude(Session *session, const GError *error)
{
    int status = (int)session->status;
    if (error) {
        status = (int)(session->status ? session->status : qn_error_status(error));
        if (status == QN_STATUS_SIGNAL) /* With no signal here, another rank had it. */
            status += session->signal ? session->signal : SIGTERM;
        console_error(&session->console, error->message);
        json_object_set_new(session->output, "error", qn_json_text(error->message));
        json_object_set_new(session->output, "status", json_integer(status));
    }
    const gboolean has_printed = session_print_json(session);
    const gboolean has_had_enough =
        session->command && session->command->only_informs && qn_fd_has_lost_reader(QN_STDOUT);
    if (!has_printed && !has_had_enough && status == QN_STATUS_DONE) {
        console_error(&session->console, "cannot write to standard output");
        status = QN_STATUS_WRITE;
    }
    return status;
}
