/* on_finish.c: runs the command of --on-finish for each job that has ended, one at a time and
 * beside the jobs. A job's facts reach the command as variables, so no shell ever reads them as
 * words. */
#include <inttypes.h>

#include "base/files.h"
#include "io/display.h"
#include "queue/supervisor/private.h"

enum {
    MOST_CHARACTERS = 16 << 10, /* A variable may have 128 KiB. */
};

typedef struct {
    int64_t id;
    GPtrArray *facts; /* Names and values, in turn. */
} Finished;

static void finished_free(Finished *finished)
{
    g_ptr_array_unref(finished->facts);
    g_free(finished);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finished, finished_free)

/* Takes `value`. */
static void add_fact(GPtrArray *facts, const char *name, char *value)
{
    g_ptr_array_add(facts, g_strdup(name));
    g_ptr_array_add(facts, value);
}

static char *absolute_file(const Supervisor *sv, int64_t id, const char *suffix)
{
    g_autofree char *path = qn_entry_file(sv->folder, id, suffix);
    return qn_path_absolute(path);
}

void qn_on_finish_add(Supervisor *sv, const Item *item)
{
    if (!sv->how->on_finish)
        return;
    const QnEntry *entry = item->entry;
    GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
    add_fact(facts, "QUERN_JOB_ID", g_strdup_printf("%" PRId64, entry->id));
    add_fact(facts, "QUERN_JOB_STATE", g_strdup(qn_job_states[entry->state]));
    add_fact(facts, "QUERN_JOB_APP", g_strdup(entry->app));
    add_fact(facts, "QUERN_JOB_COMMAND", qn_text_shorten(entry->command, MOST_CHARACTERS));
    add_fact(facts, "QUERN_JOB_MESSAGE",
             qn_text_shorten(entry->reason ? entry->reason : "", MOST_CHARACTERS));
    add_fact(facts, "QUERN_JOB_SECONDS", g_strdup_printf("%.0f", entry->seconds));
    add_fact(facts, "QUERN_JOB_LOG", absolute_file(sv, entry->id, "log"));
    add_fact(facts, "QUERN_JOB_OUTPUT", absolute_file(sv, entry->id, "out"));
    add_fact(facts, "QUERN_JOB_FOLDER", qn_path_absolute(sv->folder->path));
    g_queue_push_tail(&sv->finished, g_memdup2(&(Finished){entry->id, facts}, sizeof(Finished)));
}

/* Takes the first job off the list. `fault` is NULL if its command has ended well. */
static void conclude(Supervisor *sv, const char *fault)
{
    g_autoptr(Finished) finished = g_queue_pop_head(&sv->finished);
    sv->finisher = 0;
    if (fault)
        qn_log(sv->rt, QN_LOG_WARNING, "job %" PRId64 ": the command of --on-finish %s",
               finished->id, fault);
}

static gboolean start(Supervisor *sv, const Finished *finished, GError **error)
{
    g_auto(GStrv) environment = g_strdupv(sv->environment);
    for (guint i = 0; i < finished->facts->len; i += 2)
        environment = g_environ_setenv(environment, finished->facts->pdata[i],
                                       finished->facts->pdata[i + 1], TRUE);
    g_autofree char *path = qn_entry_file(sv->folder, finished->id, "log");
    g_auto(QnFd) log = qn_file_open(path, QN_OPEN_APPEND | QN_OPEN_CREATE | QN_OPEN_NO_WAIT);
    /* With no log, what it prints must still stay out of the run's results. */
    return qn_process_start_shell(sv->how->on_finish, environment, log >= 0 ? log : QN_STDERR,
                                  &sv->finisher, error);
}

void qn_on_finish_tick(Supervisor *sv)
{
    g_autoptr(GError) error = NULL;
    if (sv->finisher || !sv->finished.head || start(sv, sv->finished.head->data, &error))
        return;
    g_autofree char *fault = g_strconcat("cannot be started: ", error->message, NULL);
    conclude(sv, fault);
}

void qn_on_finish_ended(Supervisor *sv, QnExit end)
{
    g_autofree char *fault =
        g_strdup_printf("ended with %s %d; the job's log has what it printed",
                        end.signal ? "signal" : "status", end.signal ? end.signal : end.status);
    conclude(sv, end.signal || end.status ? fault : NULL);
}

static gboolean is_finisher(const QnProcess *process, const void *sv)
{
    return process->pid == ((const Supervisor *)sv)->finisher;
}

void qn_on_finish_abandon(Supervisor *sv)
{
    if (sv->finisher) {
        qn_process_kill_all(is_finisher, sv);
        conclude(sv, "was killed, as the run is ending");
    }
    while (sv->finished.head)
        conclude(sv, "was not run, as the run is ending");
}
