#include "cli/batch.h"

#include "base/holding.h"

typedef struct {
    Session *session;
    const QnWorkload *workload;
    const GArray *list;
    unsigned most; /* At once; 0 leaves it to the workload. */
    JobRunner run;
    GMutex mutex; /* Guards the rest, and the flags of its lanes. */
    GCond changed;
    GPtrArray *lanes; /* The oldest first. */
    GError *error;    /* The first. */
} Team;

typedef struct {
    Team *team;
    QnJob *job;
    unsigned most;
    QnDevice *device;
    json_t **output; /* Set if it succeeds under --json. */
    GThread *thread;
    gboolean has_stepped, has_ended;
} Lane;

/* There is one bar, which follows the oldest job. */
static void on_progress(void *data, const QnProgress *progress)
{
    Lane *lane = data;
    Team *team = lane->team;
    QN_HOLD(&team->mutex);
    if (!lane->has_stepped)
        g_cond_signal(&team->changed);
    lane->has_stepped = TRUE;
    if (lane == team->lanes->pdata[0])
        team->session->host.progress(team->session->host.user, progress);
}

/* Call it with the mutex held. Takes `error`, which may be NULL. */
static void note_failure(Team *team, GError *error)
{
    if (error && !team->error) {
        team->error = g_steal_pointer(&error);
        qn_stop_request(&team->session->rt);
    }
    g_clear_error(&error);
}

/* Likewise. */
static void end_lane(Lane *lane, GError *error)
{
    note_failure(lane->team, error);
    lane->has_ended = TRUE;
    g_cond_signal(&lane->team->changed);
}

static void *run_lane(void *data)
{
    Lane *lane = data;
    Team *team = lane->team;
    QnHost host = team->session->host;
    host.progress = on_progress;
    host.user = lane;
    g_autoptr(json_t) output = json_object();
    GError *error = NULL;
    QnJob *job = lane->job;
    if (qn_job_prepare(job, &team->session->rt, &error) &&
        team->run(team->session, job, lane->device, &host, output, &error) && team->session->json)
        *lane->output = g_steal_pointer(&output);
    QN_HOLD(&team->mutex);
    end_lane(lane, error);
    return NULL;
}

/* Takes `job`. */
static void start_lane(Team *team, QnJob *job, unsigned most, json_t **output)
{
    Session *session = team->session;
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){.team = team,
                   .job = job,
                   .most = most,
                   .device = qn_device_share(session->device, &session->rt),
                   .output = output};
    g_ptr_array_add(team->lanes, lane);
    lane->thread = g_thread_try_new("quern-task", run_lane, lane, NULL);
    if (lane->thread)
        return;
    GError *error = NULL;
    qn_error_set(&error, QN_ERROR_NO_DEVICE, "cannot start a thread; check `ulimit -u`");
    end_lane(lane, error);
}

static void remove_ended(Team *team)
{
    for (guint i = team->lanes->len; i-- > 0;) {
        Lane *lane = team->lanes->pdata[i];
        if (!lane->has_ended)
            continue;
        if (lane->thread)
            g_thread_join(lane->thread);
        if (qn_device_is_hung(lane->device)) /* The program's end must know. */
            g_ptr_array_add(team->session->opened, lane->device);
        else
            qn_device_free(lane->device);
        qn_job_free(lane->job);
        g_free(g_ptr_array_steal_index(team->lanes, i));
    }
}

/* One job opens at a time, so that the first of a size times its kernels for the others. */
static gboolean has_room(const Team *team, unsigned most)
{
    for (guint i = 0; i < team->lanes->len; i++) {
        const Lane *lane = team->lanes->pdata[i];
        if (!lane->has_stepped || team->lanes->len >= MIN(lane->most, most))
            return FALSE;
    }
    return TRUE;
}

static QnJob *job_at(Team *team, guint index)
{
    GError *error = NULL;
    QnJob *job = index < team->list->len
                     ? team->workload->listed_job(team->session->args, team->list, index, &error)
                     : NULL;
    note_failure(team, error);
    return job;
}

static void run_team(Team *team, json_t **outputs)
{
    const QnDeviceInfo *device = qn_device_info(team->session->device);
    QN_HOLD(&team->mutex);
    g_autoptr(QnJob) job = job_at(team, 0);
    for (guint next = 0;;) {
        remove_ended(team);
        const gboolean has_more = job && !team->error;
        if (!has_more && team->lanes->len == 0)
            return;
        const unsigned most =
            team->most || !has_more ? team->most : team->workload->jobs_abreast(job, device);
        if (has_more && has_room(team, most)) {
            start_lane(team, g_steal_pointer(&job), most, &outputs[next]);
            job = job_at(team, ++next);
        } else {
            g_cond_wait(&team->changed, &team->mutex);
        }
    }
}

gboolean run_abreast(Session *session, const QnWorkload *workload, const GArray *list,
                     unsigned most, JobRunner run, GError **error)
{
    json_t *results = json_array();
    json_object_set_new(session->output, "results", results);
    if (list->len == 0)
        return TRUE;
    if (!session_device(session, error))
        return FALSE;
    g_autoptr(GPtrArray) lanes = g_ptr_array_new();
    g_autofree json_t **outputs = g_new0(json_t *, list->len);
    Team team = {.session = session,
                 .workload = workload,
                 .list = list,
                 .most = most,
                 .run = run,
                 .lanes = lanes};
    g_mutex_init(&team.mutex);
    g_cond_init(&team.changed);
    run_team(&team, outputs);
    g_cond_clear(&team.changed);
    g_mutex_clear(&team.mutex);
    for (guint i = 0; i < list->len; i++) {
        if (outputs[i])
            json_array_append_new(results, outputs[i]);
    }
    return !team.error || qn_fail_with(error, &team.error);
}
