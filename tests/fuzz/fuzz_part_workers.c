/* Fuzzes the messages between a task and its workers, on a job that does nothing. */
#include "base/sealed.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "task/distributor.h"
#include "task/part_worker.h"

enum {
    UNITS = 3,
};

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    (void)ctx, (void)error;
    out->units = UNITS;
    return TRUE;
}

static void *open_state(QnPhaseContext *ctx, GError **error)
{
    (void)ctx, (void)error;
    return g_malloc(1);
}

static gboolean split(void *state, uint64_t first, uint64_t end, GError **error)
{
    (void)state, (void)error;
    g_assert(first < end && end <= UNITS);
    return TRUE;
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    (void)state, (void)request, (void)error;
    return TRUE;
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    (void)state, (void)checked, (void)error;
    return TRUE;
}

static GBytes *save(void *state)
{
    (void)state;
    return g_bytes_new(NULL, 0);
}

static GBytes *merge(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error)
{
    (void)ctx, (void)later, (void)error;
    return g_bytes_ref(earlier);
}

static const QnPhase PHASE = {.name = "idle",
                              .unit = "unit",
                              .plan = plan,
                              .open = open_state,
                              .step = step,
                              .check = check,
                              .save = save,
                              .close = g_free,
                              .split = split,
                              .merge = merge};

static const QnWorkload WORKLOAD = {
    .name = "idle", .free_params = g_free, .phases = (const QnPhase *const[]){&PHASE, NULL}};

typedef struct {
    GBytes *input;
    unsigned next;
    gboolean has_heard; /* It speaks only in answer. */
} Peer;

static void hear(void *end, GBytes *message)
{
    (void)message;
    ((Peer *)end)->has_heard = TRUE;
}

/* The empty part beyond the last is no message, and so ends the talk. */
static GBytes *speak(void *end)
{
    Peer *peer = end;
    return peer->has_heard ? with_checksum(input_part(peer->input, peer->next++)) : NULL;
}

/* A message in each part, for a worker and then for a distributor. */
void fuzz_messages(GBytes *input)
{
    QnRuntime rt = {0};
    const QnDeviceInfo info = {.type = QN_DEVICE_CPU, .name = "none"};
    g_autoptr(QnDevice) device = qn_device_new(&rt, &info);
    g_autoptr(QnJob) job = qn_job_new(&WORKLOAD, "idle", json_object(), NULL);
    QnRunOptions run_options = {.checkpoint_s = 300, .slice_s = 0.05, .stall_timeout_s = 120};
    Peer peer = {input, 0, TRUE};
    const QnLink link = {hear, speak, &peer, "peer"};
    qn_part_worker_serve(&link, job, device, &run_options);

    peer = (Peer){input, 0, FALSE};
    g_autoptr(GArray) part_workers = g_array_new(FALSE, FALSE, sizeof link);
    run_options.part_workers = g_array_append_vals(part_workers, &link, 1);
    g_auto(QnStepper) stepper = qn_stepper_new(job, device, &run_options, NULL);
    qn_stepper_begin(&stepper, &PHASE);
    g_autoptr(QnDistributor) distributor = qn_distributor_new(&stepper);
    qn_distributor_begin(distributor, NULL, UNITS);
    g_autoptr(GError) error = NULL;
    answered(qn_distributor_run(distributor, 60, &error), &error);
    json_decref(qn_distributor_usage(distributor));
}
