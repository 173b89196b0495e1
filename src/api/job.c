/* job.c: a job as the calling program sees it, while another thread runs it. */
#include <math.h>

#include "api/private.h"
#include "base/error.h"
#include "base/parallel.h"

enum {
    MOST_MESSAGES = 1000, /* If nobody takes them, the oldest are dropped. */
};

typedef struct {
    gboolean is_warning;
    char text[];
} Message;

struct QuernJob {
    QuernContext *context;
    QnRequest request;
    QnRuntime rt;
    gboolean is_started, is_forked;
    Message *taken;

    GMutex lock; /* Guards the next three. */
    GQueue messages;
    QuernProgress progress;
    _Atomic gboolean is_over;
    GCond ended;

    /* The job's thread has these from the start until the job is over. */
    GError *error;
    QnReport report;
    char *json;
    QuernArray *arrays;
};

static void keep_message(void *user, QnLogLevel level, const char *text)
{
    QuernJob *job = user;
    if (level == QN_LOG_DETAIL)
        return;
    const size_t bytes = strlen(text) + 1;
    Message *message = g_malloc(sizeof *message + bytes);
    message->is_warning = level == QN_LOG_WARNING;
    memcpy(message->text, text, bytes);
    QN_HOLD(&job->lock);
    g_queue_push_tail(&job->messages, message);
    if (job->messages.length > MOST_MESSAGES)
        g_free(g_queue_pop_head(&job->messages));
}

static void keep_progress(void *user, const QnProgress *progress)
{
    QuernJob *job = user;
    QN_HOLD(&job->lock);
    job->progress =
        (QuernProgress){progress->phase, progress->unit, progress->done, progress->total};
}

QuernJob *quern_job_new(QuernContext *context, const char *command)
{
    QuernJob *job = g_new0(QuernJob, 1);
    job->context = context;
    job->rt.log = keep_message;
    job->rt.user = job;
    g_mutex_init(&job->lock);
    g_cond_init(&job->ended);
    qn_request_init(&job->request, command, &job->error);
    return job;
}

void quern_job_set(QuernJob *job, const char *option, const char *value)
{
    if (!job->is_started && !job->error)
        qn_request_set(&job->request, option, value, &job->error);
}

void quern_job_add_input(QuernJob *job, const char *name, QuernInput *input)
{
    if (!job->is_started && !job->error)
        qn_request_add_input(&job->request, name, input, &job->error);
}

/* Running */

static QuernArray array_of(const QnResultArray *given)
{
    QuernArray array = {.name = given->name,
                        .type = given->type,
                        .data = g_bytes_get_data(given->content, NULL),
                        .rank = given->rank};
    size_t stride = (size_t)g_ascii_digit_value(given->type[2]);
    for (size_t axis = array.rank; axis-- > 0; stride *= array.shape[axis]) {
        array.shape[axis] = given->shape[axis];
        array.strides[axis] = (ptrdiff_t)stride;
    }
    return array;
}

static void present(QuernJob *job)
{
    const GArray *arrays = job->report.arrays;
    g_autoptr(json_t) object = qn_report_object(&job->report);
    json_object_set_new(object, "summary", qn_json_text(job->report.summary));
    job->json = qn_json_exact_line(object);
    job->arrays = g_new(QuernArray, arrays ? arrays->len : 0);
    for (guint i = 0; arrays && i < arrays->len; i++)
        job->arrays[i] = array_of(&g_array_index(arrays, QnResultArray, i));
}

static void run(void *data)
{
    QuernJob *job = data;
    const QnRunOptions options = {.progress = keep_progress, .user = job};
    if (qn_request_complete(&job->request, &job->error) &&
        qn_request_run(&job->request, job->context, &job->rt, options, &job->report, &job->error))
        present(job);
}

static void announce(void *data)
{
    QuernJob *job = data;
    QN_HOLD(&job->lock);
    job->is_over = TRUE;
    g_cond_broadcast(&job->ended);
}

void quern_job_start(QuernJob *job)
{
    if (job->is_started)
        return;
    job->is_started = TRUE;
    job->is_forked = !job->error && qn_context_is_forked(job->context);
    if (job->is_forked)
        qn_error_set(&job->error, QN_ERROR_NO_DEVICE,
                     "quern was used before this process was forked, and no OpenCL driver survives "
                     "a fork; start new processes without fork, or fork before the first job");
    if (job->error ||
        !qn_context_hand_over(job->context, (QnErrand){run, announce, job}, &job->error))
        job->is_over = TRUE;
}

static QuernStatus status_of(const QuernJob *job)
{
    if (!job->error)
        return QUERN_OK;
    if (job->is_forked)
        return QUERN_FORKED;
    switch (qn_error_status(job->error)) {
    case QN_STATUS_NO_DEVICE:
        return QUERN_NO_DEVICE;
    case QN_STATUS_DEVICE:
        return QUERN_DEVICE_FAILED;
    case QN_STATUS_WRITE:
        return QUERN_WRITE_FAILED;
    case QN_STATUS_SIGNAL:
        return QUERN_CANCELLED;
    default:
        return QUERN_BAD_INPUT;
    }
}

QuernStatus quern_job_wait(QuernJob *job, double seconds, QuernProgress *progress)
{
    quern_job_start(job);
    const gint64 end_us =
        g_get_monotonic_time() + (gint64)(fmin(fmax(seconds, 0), 1e9) * G_USEC_PER_SEC);
    QN_HOLD(&job->lock);
    while (!job->is_over && g_cond_wait_until(&job->ended, &job->lock, end_us))
        continue;
    if (progress)
        *progress = job->progress;
    return job->is_over ? status_of(job) : QUERN_RUNNING;
}

void quern_job_cancel(QuernJob *job)
{
    qn_stop_request(&job->rt);
}

/* Results */

const char *quern_job_next_message(QuernJob *job, int *is_warning)
{
    QN_HOLD(&job->lock);
    g_free(job->taken);
    job->taken = g_queue_pop_head(&job->messages);
    if (is_warning)
        *is_warning = job->taken && job->taken->is_warning;
    return job->taken ? job->taken->text : NULL;
}

const char *quern_job_error(const QuernJob *job)
{
    return job->is_over && job->error ? job->error->message : NULL;
}

const char *quern_job_json(const QuernJob *job)
{
    return job->is_over ? job->json : NULL;
}

const QuernArray *quern_job_array(const QuernJob *job, size_t index)
{
    return job->is_over && job->arrays && index < job->report.arrays->len ? &job->arrays[index]
                                                                          : NULL;
}

/* A job that was running at a fork has no thread in the child, and is abandoned there. */
void quern_job_free(QuernJob *job)
{
    if (!job || (job->is_started && !job->is_over && qn_context_is_forked(job->context)))
        return;
    if (job->is_started) {
        quern_job_cancel(job);
        quern_job_wait(job, INFINITY, NULL);
    }
    qn_request_clear(&job->request);
    qn_report_clear(&job->report);
    g_queue_clear_full(&job->messages, g_free);
    g_clear_error(&job->error);
    g_mutex_clear(&job->lock);
    g_cond_clear(&job->ended);
    g_free(job->taken);
    g_free(job->json);
    g_free(job->arrays);
    g_free(job);
}
