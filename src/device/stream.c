#include <math.h>

#include "base/parallel.h"
#include "base/units.h"
#include "device/opencl.h"

enum {
    FIRST_BATCH = 4,
    MAX_BATCH = 400, /* NVIDIA's enqueue spins once about 1030 launches are pending. */
    GAP_POLLS = 4, /* Between two exclusive timings, so that no task takes them for one long one. */
};

static const double MIN_SLEEP_S = 20e-6;
static const double MAX_SLEEP_S = 10e-3;

/* For exclusive timing. */
static const double POLL_S = 0.01;
static const double LONGEST_EXCLUSIVE_S = 2;
static const double LONGEST_LINE_S = 10;
/* A task pauses only when a batch ends, and has one more batch in flight by then. */
static const double DRAINING_S = 0.25;

QnStream *qn_stream_new(QnDevice *device, const QnStreamOptions *options, GError **error)
{
    g_autoptr(QnStream) stream = g_new0(QnStream, 1);
    stream->device = device;
    stream->options = *options;
    stream->batch_groups = UINT64_MAX;
    stream->profile = g_array_new(FALSE, FALSE, sizeof(QnKernelTime));
    if (!qn_device_connect(device, error) ||
        !QN_CL_NEW(device->rt, error, stream->commands, clCreateCommandQueue,
                   device->shared->context, device->info->handle,
                   options->profile ? CL_QUEUE_PROFILING_ENABLE : 0))
        return NULL;
    return g_steal_pointer(&stream);
}

void qn_stream_free(QnStream *stream)
{
    if (!stream)
        return;
    g_assert(stream->used_bytes == 0);
    if (stream->commands)
        qn_stream_finish(stream, NULL);
    QN_CL_RELEASE(stream->device, clReleaseEvent, stream->in_flight);
    QN_CL_RELEASE(stream->device, clReleaseCommandQueue, stream->commands);
    g_array_unref(stream->profile);
    g_free(stream);
}

QnDevice *qn_stream_device(const QnStream *stream)
{
    return stream->device;
}

double qn_stream_slice_s(const QnStream *stream)
{
    return stream->options.slice_s;
}

double qn_stream_paused_s(const QnStream *stream)
{
    return stream->paused_s;
}

uint64_t qn_stream_room_bytes(const QnStream *stream)
{
    return stream->options.grant_bytes - stream->used_bytes;
}

uint64_t qn_stream_peak_bytes(const QnStream *stream)
{
    return stream->peak_bytes;
}

void qn_stream_feign_stall(QnStream *stream)
{
    stream->stalled = TRUE;
}

static gboolean may_be_compiling(const QnStream *stream)
{
    return stream->compiling_waits > 0 && !stream->stalled;
}

static double timeout_of(const QnStream *stream)
{
    const double timeout_s = stream->options.timeout_s;
    return may_be_compiling(stream) ? qn_build_timeout_s(timeout_s) : timeout_s;
}

/* Polls until the event is complete, the deadline has passed (*done stays FALSE) or the driver
 * reports a failure. Time is added up from the sleeps, so a suspended process is not taken for a
 * hung device. */
static cl_int poll_event(QnStream *stream, cl_event event, double first_sleep_s, gboolean stoppable,
                         gboolean *done)
{
    QnRuntime *rt = stream->device->rt;
    const double alert_until_s =
        rt->has_many_jobs && first_sleep_s < QN_ALERT_S ? qn_now_s() + QN_ALERT_S : 0;
    for (double waited_s = 0; waited_s < timeout_of(stream);) {
        cl_int state = CL_QUEUED;
        const cl_int status =
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (status != CL_SUCCESS || state < 0)
            return status != CL_SUCCESS ? status : state;
        *done = state == CL_COMPLETE && !stream->stalled;
        if (*done || (stoppable && !qn_may_go_on(rt, NULL)))
            break;
        if (qn_now_s() < alert_until_s) {
            qn_thread_give_way();
            continue;
        }
        const double sleep_s = CLAMP(fmax(first_sleep_s, waited_s / 64), MIN_SLEEP_S, MAX_SLEEP_S);
        rt->driver_calls_ended++;
        qn_sleep(sleep_s);
        rt->driver_calls_begun++;
        waited_s += sleep_s;
    }
    return CL_SUCCESS;
}

static gboolean await(QnStream *stream, cl_event event, double first_sleep_s, gboolean stoppable,
                      GError **error)
{
    QnDevice *device = stream->device;
    gboolean done = FALSE;
    device->rt->device_waits++;
    const gboolean compiling = may_be_compiling(stream);
    if (compiling)
        device->rt->builds_under_way++;
    const gboolean ok =
        QN_CL(device->rt, error, clFlush, stream->commands) &&
        QN_CL(device->rt, error, poll_event, stream, event, first_sleep_s, stoppable, &done);
    if (compiling)
        device->rt->builds_under_way--;
    device->rt->device_waits--;
    if (done) {
        device->rt->signs_of_life++;
        if (stream->compiling_waits > 0)
            stream->compiling_waits--;
        if (qn_exclusive_timing_heed(stream))
            stream->batch_end_s = 0;
    }
    if (done || !ok)
        return ok;
    device->hung = TRUE;
    return qn_may_go_on(device->rt, error) &&
           qn_fail(error, QN_ERROR_HUNG,
                   "%s has stopped answering: nothing finished in %s. Look for driver errors in "
                   "dmesg; the card may need a reset or a reboot",
                   device->info->name, qn_format_duration(timeout_of(stream)).text);
}

gboolean qn_stream_await_transfer(QnStream *stream, cl_event event, GError **error)
{
    const gboolean ok = await(stream, event, 0, FALSE, error);
    if (!ok && !stream->device->hung)
        await(stream, event, 0, FALSE, NULL); /* The wait failed; the transfer may be running. */
    QN_CL_RELEASE(stream->device, clReleaseEvent, event);
    return ok;
}

gboolean qn_stream_finish(QnStream *stream, GError **error)
{
    QnDevice *device = stream->device;
    cl_event marker = NULL;
    const gboolean ok =
        qn_device_connect(device, error) &&
        QN_CL(device->rt, error, clEnqueueMarkerWithWaitList, stream->commands, 0, NULL, &marker) &&
        await(stream, marker, 0, TRUE, error);
    QN_CL_RELEASE(device, clReleaseEvent, marker);
    QN_CL_RELEASE(device, clReleaseEvent, stream->in_flight);
    stream->gathered = 0;
    stream->gathered_groups = 0;
    stream->compiling_waits = 0;
    stream->batch_end_s = 0;
    return ok;
}

static gboolean shares_context(const QnStream *stream)
{
    QnContext *shared = stream->device->shared;
    QN_HOLD_RECURSIVE(&shared->mutex);
    return shared->users > 1;
}

/* Steers the batch toward one slice, gently, since the time measured is two batches old.
 *
 * NVIDIA reports the events of a context in the order of their making, so all its streams see one
 * and the same time, and a newcomer's batches would stay small for ever. Adding one launch to each
 * batch evens the streams out. */
static void resize_batch(QnStream *stream, uint64_t last_groups, unsigned last_launches)
{
    const double now_s = qn_now_s();
    if (stream->batch_end_s > 0) {
        stream->batch_s = now_s - stream->batch_end_s;
        const double factor = sqrt(stream->options.slice_s / fmax(stream->batch_s, 1e-6));
        const double groups = (double)MIN(stream->batch_groups, last_groups);
        stream->batch_groups = (uint64_t)fmax(1, round(groups * CLAMP(factor, 0.25, 2))) +
                               (shares_context(stream) ? last_groups / last_launches : 0);
    }
    stream->batch_end_s = now_s;
}

/* Sends off the batch that ends with `event`, and waits for the batch before. Takes `event`. */
static gboolean end_batch(QnStream *stream, cl_event event, GError **error)
{
    QnDevice *device = stream->device;
    cl_event earlier = stream->in_flight;
    const uint64_t groups = stream->gathered_groups;
    const unsigned launches = stream->gathered;
    stream->in_flight = event;
    stream->gathered = 0;
    stream->gathered_groups = 0;
    if (!earlier)
        return QN_CL(device->rt, error, clFlush, stream->commands);
    const gboolean ok = await(stream, earlier, stream->batch_s / 4, TRUE, error);
    QN_CL_RELEASE(device, clReleaseEvent, earlier);
    resize_batch(stream, groups, launches);
    return ok && qn_may_go_on(device->rt, error);
}

gboolean qn_stream_end_batch(QnStream *stream, GError **error)
{
    cl_event marker = NULL;
    const gboolean ok =
        stream->gathered == 0 || (QN_CL(stream->device->rt, error, clEnqueueMarkerWithWaitList,
                                        stream->commands, 0, NULL, &marker) &&
                                  end_batch(stream, marker, error));
    stream->batch_groups = UINT64_MAX;
    return ok;
}

static void add_to_profile(GArray *profile, const char *kernel, double seconds)
{
    guint i = 0;
    while (i < profile->len && !g_str_equal(g_array_index(profile, QnKernelTime, i).kernel, kernel))
        i++;
    if (i == profile->len)
        g_array_append_vals(profile, &(QnKernelTime){.kernel = kernel}, 1);
    g_array_index(profile, QnKernelTime, i).launches++;
    g_array_index(profile, QnKernelTime, i).seconds += seconds;
}

/* Takes `event`. */
static gboolean time_launch(QnStream *stream, const QnKernel *kernel, cl_event event,
                            GError **error)
{
    gboolean ok = await(stream, event, 0, TRUE, error);
    const cl_profiling_info moments[] = {CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END};
    cl_ulong ns[2] = {0};
    for (size_t i = 0; ok && i < 2; i++)
        ok = QN_CL(stream->device->rt, error, clGetEventProfilingInfo, event, moments[i],
                   sizeof ns[i], &ns[i], NULL);
    if (ok)
        add_to_profile(stream->profile, kernel->name, (double)(ns[1] - ns[0]) * 1e-9);
    QN_CL_RELEASE(stream->device, clReleaseEvent, event);
    return ok;
}

GArray *qn_stream_take_profile(QnStream *stream)
{
    GArray *profile = stream->profile;
    stream->profile = g_array_new(FALSE, FALSE, sizeof(QnKernelTime));
    return profile;
}

/* Sets only what changed since the last launch: small transforms are bound by the host's calls. */
static gboolean set_args(QnKernel *kernel, const QnArg *args, size_t n_args, GError **error)
{
    g_assert(n_args <= QN_KERNEL_MAX_ARGS);
    for (cl_uint i = 0; i < n_args; i++) {
        const QnBuffer *buffer = args[i].buffer;
        const uint64_t setting = buffer ? buffer->serial : args[i].number + UINT64_C(1);
        if (setting == kernel->args[i])
            continue;
        gsize size = buffer ? sizeof(cl_mem) : sizeof(cl_uint);
        const void *value = buffer             ? &buffer->memory
                            : args[i].constant ? g_bytes_get_data(args[i].constant, &size)
                                               : &args[i].number;
        if (!QN_CL(kernel->device->rt, error, clSetKernelArg, kernel->kernel, i, size, value))
            return FALSE;
        kernel->args[i] = setting;
    }
    return TRUE;
}

gboolean qn_stream_launch(QnStream *stream, QnKernel *kernel, size_t groups, const QnArg *args,
                          size_t n_args, GError **error)
{
    const size_t items = groups * kernel->items;
    if (!kernel->launched)
        stream->batch_groups = MIN(stream->batch_groups, FIRST_BATCH * groups);
    stream->gathered_groups += groups;
    const gboolean watched = stream->options.profile || ++stream->gathered >= MAX_BATCH ||
                             stream->gathered_groups >= stream->batch_groups;
    cl_event event = NULL;
    /* PoCL compiles a kernel for its group's size at the first launch. */
    if (!kernel->launched && stream->device->info->type == QN_DEVICE_CPU)
        stream->compiling_waits = 2;
    kernel->launched = TRUE;
    if (!set_args(kernel, args, n_args, error) ||
        !QN_CL(stream->device->rt, error, clEnqueueNDRangeKernel, stream->commands, kernel->kernel,
               1, NULL, &items, &kernel->items, 0, NULL, watched ? &event : NULL)) {
        g_prefix_error(error, "launching %s: ", kernel->name);
        return FALSE;
    }
    if (stream->options.profile)
        return time_launch(stream, kernel, event, error);
    return !watched || end_batch(stream, event, error);
}

/* Exclusive timing */

static QnLedger *ledger_of(const QnStream *stream)
{
    return stream->options.reservation ? qn_reservation_ledger(stream->options.reservation) : NULL;
}

gboolean qn_exclusive_timing_begin(QnStream *stream, QnExclusiveTiming *exclusive, GError **error)
{
    QnRuntime *rt = stream->device->rt;
    QnLedger *ledger = ledger_of(stream);
    *exclusive = QN_EXCLUSIVE_ALONE;
    if (!ledger || (qn_reservation_card_usage(stream->options.reservation).holders < 2 &&
                    qn_ledger_set_exclusive(ledger, TRUE)))
        return TRUE;
    *exclusive = QN_EXCLUSIVE_REFUSED;
    const double end_s = qn_now_s() + LONGEST_LINE_S;
    for (int polls_free = 0; polls_free < GAP_POLLS || !qn_ledger_set_exclusive(ledger, TRUE);) {
        if (qn_now_s() > end_s)
            return TRUE;
        if (!qn_pause(rt, POLL_S, error))
            return FALSE;
        polls_free = qn_ledger_is_exclusive(ledger) ? 0 : polls_free + 1;
    }
    *exclusive = QN_EXCLUSIVE_GRANTED;
    return qn_pause(rt, DRAINING_S, error);
}

void qn_exclusive_timing_end(QnStream *stream)
{
    if (ledger_of(stream))
        qn_ledger_set_exclusive(ledger_of(stream), FALSE);
}

gboolean qn_exclusive_timing_heed(QnStream *stream)
{
    const QnLedger *ledger = ledger_of(stream);
    gboolean paused = FALSE;
    while (ledger && qn_ledger_is_exclusive(ledger)) {
        const double start_s = qn_now_s();
        if (stream->held_back_s >= LONGEST_EXCLUSIVE_S ||
            !qn_pause(stream->device->rt, POLL_S, NULL))
            return paused;
        stream->held_back_s += POLL_S;
        stream->paused_s += qn_now_s() - start_s;
        paused = TRUE;
    }
    stream->held_back_s = 0;
    return paused;
}
