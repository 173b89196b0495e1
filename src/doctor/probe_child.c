/* probe_child.c: the steps of a probe. */
#include "base/error.h"
#include "base/units.h"
#include "doctor/probe.h"
#include "task/grant.h"
#include "workloads/workloads.h"

extern const QnSource qn_cl_doctor_fill;

enum {
    ITEMS = 64,
    WORDS_AN_ITEM = 64,
    GROUP_BYTES = ITEMS * WORDS_AN_ITEM * sizeof(uint32_t),
    LEAST_BYTES = 16 << 20,
    USEFUL_BYTES = 256 << 20,
};

static const uint32_t FACTOR = 2654435761;

typedef struct {
    QnRuntime *rt;
    int fd;
    GError *error;
    QnStream *stream;
} Child;

static void say(const Child *child, json_t *message)
{
    g_autofree char *line = qn_json_line(message);
    g_autofree char *text = g_strconcat(line, "\n", NULL);
    qn_fd_write(child->fd, text, strlen(text));
    json_decref(message);
}

static void begin(const Child *child, const char *step, gboolean slow)
{
    say(child, qn_json_pack("{ss sb}", "step", step, "slow", slow));
}

static gboolean end(const Child *child, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Reports the step's end. The text is used only if the step has passed. */
static gboolean end(const Child *child, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *detail = g_strdup_vprintf(format, args);
    va_end(args);
    say(child, qn_json_pack("{so sb}", child->error ? "failed" : "passed",
                            qn_json_text(child->error ? child->error->message : detail),
                            "call_failed", qn_error_is(child->error, QN_ERROR_DEVICE)));
    return !child->error;
}

/* Drivers */

static gboolean load(Child *child, const char *library)
{
    begin(child, "library", FALSE);
    g_autofree char *reason = NULL;
    void *handle = qn_library_open(library, &reason);
    if (!handle)
        qn_error_set(&child->error, QN_ERROR_NO_DEVICE, "%s", reason);
    else if (!qn_library_function(handle, "clGetExtensionFunctionAddress") &&
             !qn_library_function(handle, "clIcdGetPlatformIDsKHR"))
        qn_error_set(&child->error, QN_ERROR_NO_DEVICE, "it is a library, but no OpenCL driver");
    return end(child, "it loads");
}

static GPtrArray *discover(Child *child)
{
    begin(child, "platform", FALSE);
    if (qn_platforms_count(child->rt) == 0)
        qn_error_set(&child->error, QN_ERROR_NO_DEVICE,
                     "it offers no platform (OpenCL error -1001)");
    if (!end(child, "it answers"))
        return NULL;
    begin(child, "devices", FALSE);
    GPtrArray *devices =
        qn_devices_discover(child->rt, g_getenv(QN_VISIBLE_DEVICES) ? &child->error : NULL);
    if (!devices && !child->error)
        qn_error_set(&child->error, QN_ERROR_NO_DEVICE, "it offers no device");
    end(child, "it lists them");
    return devices;
}

static void list(Child *child, const char *wanted)
{
    g_autoptr(GPtrArray) devices = discover(child);
    if (!devices)
        return;
    begin(child, "choice", FALSE);
    g_autoptr(GPtrArray) chosen = qn_devices_choose_all(devices, wanted, &child->error);
    for (guint i = 0; i < devices->len; i++) {
        const QnDeviceInfo *info = devices->pdata[i];
        say(child,
            qn_json_pack("{s{ss ss sb ss* ss sb}}", "device", "id", info->id, "name", info->name,
                         "gpu", info->type == QN_DEVICE_GPU, "pci", info->pci, "driver",
                         info->driver, "chosen", chosen && g_ptr_array_find(chosen, info, NULL)));
    }
    end(child, "it is there");
}

/* A device */

static gboolean fill(const Child *child, QnKernel *kernel, const QnBuffer *buffer, size_t groups,
                     GError **error)
{
    const QnArg args[] = {QN_BUFFER(buffer), QN_NUMBER(WORDS_AN_ITEM), QN_NUMBER(FACTOR)};
    return qn_stream_launch(child->stream, kernel, groups, args, G_N_ELEMENTS(args), error) &&
           qn_stream_finish(child->stream, error);
}

static gboolean holds_fill(QnBuffer *buffer, size_t offset, GError **error)
{
    uint32_t words[GROUP_BYTES / sizeof(uint32_t)];
    if (!qn_buffer_read(buffer, offset, words, sizeof words, error))
        return FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        const uint32_t expected = (uint32_t)(offset / sizeof *words + i + 1) * FACTOR;
        if (words[i] != expected)
            return qn_fail(error, QN_ERROR_CHECK, "byte %zu has 0x%08x in the place of 0x%08x",
                           offset + i * sizeof *words, words[i], expected);
    }
    return TRUE;
}

static gboolean try_small(Child *child, QnKernel *kernel)
{
    begin(child, "run", TRUE);
    g_autoptr(QnBuffer) buffer = qn_buffer_new(child->stream, GROUP_BYTES, &child->error);
    if (buffer)
        fill(child, kernel, buffer, 1, &child->error);
    if (!end(child, "the kernel runs"))
        return FALSE;
    begin(child, "read-back", FALSE);
    holds_fill(buffer, 0, &child->error);
    return end(child, "its results are right");
}

static gboolean try_large(Child *child, QnKernel *kernel)
{
    const QnDeviceInfo *info = qn_device_info(qn_stream_device(child->stream));
    const size_t groups =
        MIN(qn_stream_room_bytes(child->stream), info->max_buffer_bytes) / GROUP_BYTES;
    begin(child, "allocation", TRUE);
    g_autoptr(QnBuffer) buffer = qn_buffer_new(child->stream, groups * GROUP_BYTES, &child->error);
    if (buffer && fill(child, kernel, buffer, groups, &child->error) &&
        holds_fill(buffer, 0, &child->error))
        holds_fill(buffer, (groups - 1) * GROUP_BYTES, &child->error);
    return end(child, "%s of its %s were taken and written",
               qn_format_size(groups * GROUP_BYTES).text, qn_format_size(info->vram_bytes).text);
}

static gboolean try_kernel(Child *child)
{
    const QnProgram program = {(const QnSource *const[]){&qn_cl_doctor_fill, NULL}, "", 0};
    begin(child, "compile", TRUE);
    g_autoptr(QnKernel) kernel =
        qn_kernel_new(qn_stream_device(child->stream), &program, "fill", ITEMS, &child->error);
    return end(child, "a kernel compiles") && try_small(child, kernel) && try_large(child, kernel);
}

static gboolean verify_variant(const QnWorkload *workload, QnStream *stream, GError **error)
{
    const char *const operands[] = {*workload->bench.on_cpu, NULL};
    g_autoptr(QnJob) job = qn_workload_bench_job(workload, operands, &(QnArgs){0}, error);
    g_auto(QnVariants) variants = {0};
    return job &&
           workload->bench.variants(job, qn_device_info(qn_stream_device(stream)), &variants,
                                    error) &&
           qn_variant_trial(stream, &variants, variants.names->pdata[0], TRUE, 0, &(double){0},
                            error);
}

static void try_workloads(Child *child)
{
    for (const QnWorkload *const *each = qn_workloads; *each && !child->error; each++) {
        const QnWorkload *workload = *each;
        if (!workload->bench.variants && !workload->bench.known_answer)
            continue;
        begin(child, workload->name, TRUE);
        if (workload->bench.variants)
            verify_variant(workload, child->stream, &child->error);
        else
            workload->bench.known_answer(child->stream, &child->error);
        /* A build that lacks a library says nothing against the device. */
        g_autoptr(GError) lack =
            qn_error_is(child->error, QN_ERROR_UNSUPPORTED) ? g_steal_pointer(&child->error) : NULL;
        if (lack)
            end(child, "it is not tried, since %s", lack->message);
        else
            end(child, "its kernels give the known answer");
    }
}

/* Loans come back within seconds. Any other wait could take days. */
static gboolean may_wait(void *user, const QnWait *wait)
{
    Child *child = user;
    if (wait->state != QN_SHARE_LOANS)
        qn_error_set(&child->error, QN_ERROR_NO_FIT, "%s", wait->reason);
    return !child->error;
}

static void try_device(Child *child, const QnRunOptions *given, const char *id)
{
    g_autoptr(GPtrArray) devices = qn_devices_discover(child->rt, &child->error);
    const QnDeviceInfo *info = devices ? qn_devices_choose(devices, id, &child->error) : NULL;
    g_autoptr(QnDevice) device = info ? qn_device_new(child->rt, info) : NULL;
    QnRunOptions run_options = *given;
    run_options.may_wait = may_wait;
    run_options.user = child;
    g_autoptr(QnGrant) grant = device ? qn_grant_new(device, &run_options, "doctor") : NULL;
    const QnPlan plan = {
        .least_vram = MIN(LEAST_BYTES, run_options.max_vram ? run_options.max_vram : LEAST_BYTES),
        .useful_vram = USEFUL_BYTES};
    g_autoptr(GError) failure = NULL;
    begin(child, "grant", TRUE);
    if (grant && !qn_grant_take(grant, &plan, &failure) && !child->error)
        child->error = g_steal_pointer(&failure);
    if (!end(child, "the ledger has room"))
        return;
    begin(child, "context", FALSE);
    qn_device_connect(device, &child->error);
    if (!end(child, "a context is made"))
        return;
    begin(child, "queue", TRUE); /* ROCm compiles kernels for a new queue. */
    g_autoptr(QnStream) stream = child->stream =
        qn_grant_stream(grant, &plan, FALSE, &child->error);
    if (stream)
        qn_stream_finish(stream, &child->error);
    if (end(child, "a queue is made, and answers") && try_kernel(child))
        try_workloads(child);
}

void qn_probe_serve(QnRuntime *rt, const QnRunOptions *run_options, const char *const *words,
                    int fd)
{
    Child child = {.rt = rt, .fd = fd};
    if (g_strcmp0(words[0], "all") == 0)
        list(&child, words[1]);
    else if (g_strcmp0(words[0], "driver") == 0 && words[1] && load(&child, words[1]))
        list(&child, NULL);
    else if (g_strcmp0(words[0], "device") == 0 && words[1])
        try_device(&child, run_options, words[1]);
    say(&child, qn_json_pack("{sb}", "over", TRUE));
    g_clear_error(&child.error);
}
