#include "cli/session.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/units.h"
#include "task/journal.h"
#include "workloads/workloads.h"

void session_init(Session *session, const QnArgs *args)
{
    const char *cache = g_getenv("QUERN_CACHE_DIR");
    *session = (Session){
        .args = args,
        .json = qn_args_get(args, "json") != NULL,
        .cache_dir =
            cache ? g_strdup(cache) : g_build_filename(g_get_user_cache_dir(), "quern", NULL),
        .opened = g_ptr_array_new_with_free_func((GDestroyNotify)qn_device_free),
        .output = json_object(),
    };
    console_init(&session->console, qn_args_get(args, "quiet") != NULL);
    session->rt.log = console_log;
    session->rt.user = &session->console;
    session->rt.cache_dir = *session->cache_dir ? session->cache_dir : NULL;
    const char *ledger = g_getenv("QUERN_LEDGER_DIR");
    session->rt.ledger_dir = ledger && *ledger ? ledger : "/run/lock";
    if (ledger && mkdir(ledger, 0777) == 0)
        chmod(ledger, 01777);
    session->host = (QnHost){
        .progress = console_progress,
        .user = &session->console,
        .checkpoint_s = 300,
        .slice_s = qn_args_get(args, "gentle") ? 0.015 : 0.05,
        .stall_timeout_s = 120,
    };
}

void session_clear(Session *session)
{
    g_ptr_array_unref(session->opened);
    g_clear_pointer(&session->devices, g_ptr_array_unref);
    qn_folder_free(session->folder);
    json_decref(session->output);
    g_free(session->cache_dir);
    console_clear(&session->console);
}

static gboolean read_size(const char *name, const char *text, uint64_t *bytes, GError **error)
{
    return !text || !*text || qn_parse_size(name, text, bytes, error);
}

static gboolean read_seconds(const Session *session, const char *option, double min, double max,
                             double *seconds, GError **error)
{
    const char *text = qn_args_get(session->args, option + strlen("--"));
    return !text || qn_parse_real(option, text, min, max, seconds, error);
}

gboolean session_configure(Session *session, GError **error)
{
    QnHost *host = &session->host;
    if (!read_size("--vram", qn_args_get(session->args, "vram"), &host->max_vram, error) ||
        !read_size("QUERN_VRAM_BUDGET", g_getenv("QUERN_VRAM_BUDGET"), &session->rt.vram_budget,
                   error) ||
        !read_seconds(session, "--checkpoint-every", 0.01, 600, &host->checkpoint_s, error) ||
        !read_seconds(session, "--stall-timeout", 1, 86400, &host->stall_timeout_s, error) ||
        !read_seconds(session, "--slice", 0.0001, 2, &host->slice_s, error))
        return FALSE;
    const char *inject = g_getenv("QUERN_INJECT");
    if (!inject || !*inject)
        return TRUE;
    if (!qn_faults_parse(&session->rt.faults, inject, error))
        return FALSE;
    qn_log(&session->rt, QN_LOG_WARNING, "QUERN_INJECT=%s: faults will be provoked on purpose",
           inject);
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
    session->folder =
        qn_folder_new(&session->rt, session_dir(session), qn_workloads_job_of_line, error);
    if (session->folder) {
        g_autofree char *log = qn_folder_file(session->folder, QN_LOG_FILE);
        console_log_to(&session->console, log);
    }
    return session->folder;
}

const GPtrArray *session_devices(Session *session, GError **error)
{
    if (!session->devices)
        session->devices = qn_devices_discover(&session->rt, error);
    return session->devices;
}

static void open_device(Session *session, const QnDeviceInfo *info, gboolean wanted)
{
    if (!wanted && info->type == QN_DEVICE_CPU)
        qn_log(&session->rt, QN_LOG_INFO,
               "no GPU was found, so this runs on the CPU (%s), which is far slower", info->name);
    else
        qn_log(&session->rt, QN_LOG_INFO, "device %u: %s, driver %s", info->index, info->name,
               info->driver);
    g_ptr_array_add(session->opened, qn_device_new(&session->rt, info));
}

QnDevice *session_device(Session *session, GError **error)
{
    if (session->device)
        return session->device;
    const char *wanted = qn_args_get(session->args, "device");
    const gboolean all = wanted && g_ascii_strcasecmp(wanted, "all") == 0;
    if (all && !session->divides) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "--device all: this work does not divide; start one quern for each device");
        return NULL;
    }
    const GPtrArray *devices = session_devices(session, error);
    g_autoptr(GPtrArray) chosen = devices ? qn_devices_choose_all(devices, wanted, error) : NULL;
    if (!chosen)
        return NULL;
    for (guint i = 0; i < (all && !session->cluster ? chosen->len : 1); i++)
        open_device(session, chosen->pdata[(session->rank.local_rank + i) % chosen->len],
                    wanted != NULL);
    session->device = session->opened->pdata[0];
    return session->device;
}

gboolean session_commit(Session *session, const QnJob *job, const char *line, QnReport *report,
                        GError **error)
{
    const QnWorkOrigin origin = qn_workfile_find(session->folder, job->id, line);
    g_autofree char *found = origin.line;
    g_autoptr(QnJob) assigned = found ? qn_workloads_parse_line(found, session->args, NULL) : NULL;
    if (found && g_strcmp0(found, line) != 0)
        qn_log(&session->rt, QN_LOG_INFO, "%s: the result completes the line '%s' of " QN_WORK_FILE,
               job->id, found);
    return qn_journal_commit(session->folder, job->id, report, (assigned ? assigned : job)->labels,
                             &origin, error);
}

json_t *session_show_report(Session *session, const QnReport *report)
{
    qn_log(&session->rt, QN_LOG_DETAIL, "%s", report->summary);
    if (!session->json) {
        console_print(&session->console, "%s", report->summary);
        return NULL;
    }
    json_t *object = json_copy(report->result);
    json_object_update(object, report->usage);
    return object;
}

gboolean session_print_json(Session *session)
{
    if (session->json && !session->output_printed) {
        g_autofree char *line = qn_json_line(session->output);
        console_print(&session->console, "%s", line);
    }
    session->output_printed = TRUE;
    return !ferror(stdout);
}

int session_conclude(Session *session, const GError *error)
{
    int status = QN_STATUS_DONE;
    if (error) {
        status = (int)(session->status ? session->status : qn_error_status(error));
        if (status == QN_STATUS_SIGNAL) /* With none here, another rank had it. */
            status += session->signal ? session->signal : SIGTERM;
        console_error(&session->console, error->message);
        json_object_set_new(session->output, "error", qn_json_text(error->message));
        json_object_set_new(session->output, "status", json_integer(status));
    }
    if (!session_print_json(session) && status == QN_STATUS_DONE) {
        console_error(&session->console, "cannot write to standard output");
        status = QN_STATUS_WRITE;
    }
    return status;
}
