/* Fuzzes what a phase goes on from: its input and its state in a checkpoint, its side files, and
 * other programs' files. */
#include <unistd.h>

#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "fuzz/fuzz_sandbox.h"
#include "run/line_index.h"
#include "support/samples.h"
#include "support/signals.h"
#include "task/stepper.h"
#include "workloads/workloads.h"

enum {
    EXPONENT = 4423,
    MOST_HOST_BYTES = 256 << 10, /* Of P-1, whose bounds may rightly ask for minutes of work. */
};

static const struct {
    const char *name;
    const char *sample; /* Of samples.c, whose states are in fixtures/. */
    const char *words;  /* After the sample's. With none, a command or a work line. */
    gboolean reads_input_file;
} JOBS[] = {
    {"prp", "prp", "", FALSE},
    {"prp-half", "prp", " --residue-type 2", FALSE},
    {"ll", "ll", "", FALSE},
    {"pm1", "pm1", "", FALSE},
    {"cert", NULL, "Cert=1,2,4423,-1,10", FALSE},
    {"gfn", "gfn", "", FALSE},
    {"gfn-prime", "gfn", " --no-proof --prove-prime", FALSE},
    {"make-cert", "gfn", " --no-proof --make-cert", TRUE},
    {"run-cert", "gfn", " --no-proof --run-cert", TRUE},
    {"verify", "verify", "", FALSE},
    {"pairs", "pairs", " --plot plot.svg", FALSE},
    {"dedisperse", "dedisperse", "", FALSE},
    {"short", NULL, "quern dedisperse short.fil --dm 0 -o out.dat", FALSE},
    {"bursts", "bursts", "", FALSE},
    {"ffa", "ffa", "", FALSE},
    {"fourier", "fourier", " --fold 1", FALSE},
    {"fold", "fold", " --bins 4 --plot plot.svg", FALSE},
    {"gamma", "gamma", " --plot plot.svg", FALSE},
    {"waves", "waves", " --plot plot.svg", FALSE},
};

/* Made on first use, and kept: that takes far longer than a run. */
static struct {
    QnRuntime rt;
    Scratch *inputs;
    QnJob *jobs[G_N_ELEMENTS(JOBS)];
    GPtrArray *devices;
    QnDevice *device;
} kept = {.rt.log = drop_message};

static void remove_inputs(void)
{
    scratch_free(kept.inputs);
}

void link_inputs(void)
{
    if (!kept.inputs) {
        kept.inputs = sample_folder();
        write_sigproc(kept.inputs, "short.fil",
                      "nchans:i=2 fch1:d=99 foff:d=-1 tsamp:d=1 nbits:i=8",
                      (const uint8_t[128]){1, 2, 3}, 128);
        atexit(remove_inputs);
    }
    g_autoptr(GDir) dir = g_dir_open(kept.inputs, 0, NULL);
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(kept.inputs, name, NULL);
        g_assert_no_errno(symlink(path, name));
    }
}

static QnJob *prepared_job(const char *sample, const char *words)
{
    g_autofree char *text =
        sample ? g_strconcat("quern ", sample, " ", sample_of(sample)->words, words, NULL)
               : g_strdup(words);
    if (!g_str_has_prefix(text, "quern "))
        return qn_workloads_parse_line(text, &(QnArgs){0}, NULL);
    g_auto(GStrv) argv = split_words(text);
    g_auto(CommandLine) line;
    g_autoptr(GError) error = NULL;
    g_autoptr(QnJob) job =
        command_line_parse(&line, argv, &error) && command_line_parse_values(&line, &error)
            ? line.command.workload->parse(line.command.workload, &line.args, &error)
            : NULL;
    g_assert_no_error(error);
    g_assert(job);
    return !job->workload->prepare ||
                   answered(job->workload->prepare(job, &kept.rt, &error), &error)
               ? g_steal_pointer(&job)
               : NULL;
}

const QnJob *job_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(JOBS); i++) {
        if (!g_str_equal(name, JOBS[i].name))
            continue;
        if (JOBS[i].reads_input_file)
            g_clear_pointer(&kept.jobs[i], qn_job_free);
        if (!kept.jobs[i])
            kept.jobs[i] = prepared_job(JOBS[i].sample, JOBS[i].words);
        g_assert(kept.jobs[i] || JOBS[i].reads_input_file);
        return kept.jobs[i];
    }
    return NULL;
}

/* NULL if it is empty, as in a checkpoint. */
static GBytes *phase_bytes(GBytes *input, unsigned index)
{
    g_autoptr(GBytes) part = input_part(input, index);
    if (starts_with(part, "quern "))
        return with_checksum(g_steal_pointer(&part));
    return g_bytes_get_size(part) ? g_steal_pointer(&part) : NULL;
}

static void finish_phase(const QnPhase *phase, QnPhaseContext *ctx, GBytes *state, uint64_t done)
{
    g_autoptr(GError) error = NULL;
    QnOutcome outcome = {0};
    if (answered(phase->finish(ctx, state, done, &outcome, &error), &error))
        g_assert(outcome.next || (outcome.result && outcome.summary));
    g_bytes_unref(outcome.output);
    qn_report_clear(&(QnReport){.result = outcome.result,
                                .summary = outcome.summary,
                                .record = outcome.record,
                                .products = outcome.products});
}

/* Takes `content`, and mends its checksum. A path that no job reads is left out. */
static void put_phase_file(const char *path, GBytes *content)
{
    g_autoptr(GBytes) file = content;
    if (g_str_has_prefix(path, "side.") && strlen(path) < 20 && !strchr(path, '/'))
        put_file(path, starts_with(file, "quern ") ? with_checksum(g_bytes_ref(file))
                                                   : g_bytes_ref(file));
    else if (g_str_equal(path, "M4423.cert"))
        put_file(path, g_bytes_ref(file));
    else if (g_str_equal(path, "g8_278.proof") || g_str_equal(path, "g8_278.cert"))
        put_file(path, with_trailer(g_bytes_ref(file), g_str_has_suffix(path, ".cert")));
    else if (g_str_equal(path, "4423/4423-unverified.prp") ||
             g_str_equal(path, "4423/proof/2212") || g_str_equal(path, "ll-4423/4423-9.ll"))
        put_file(path, with_owl_checksum(g_bytes_ref(file), EXPONENT));
}

/* All that the driver or a distributor would do with it, short of opening a device. */
static void resume_on_host(QnStepper *stepper, GBytes *state)
{
    const QnPhase *phase = stepper->phase;
    finish_phase(phase, &stepper->ctx, state, stepper->plan.units);
    if (!phase->merge || !state)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) both = phase->merge(&stepper->ctx, state, state, &error);
    answered(both != NULL, &error);
    if (!stepper->plan.least_vram && qn_stepper_open(stepper, NULL))
        answered(phase->load(stepper->state, state, stepper->plan.units, &error), &error);
}

/* As the driver does it, up to the first check. */
static void resume_on_device(QnStepper *stepper, GBytes *state)
{
    const QnPhase *phase = stepper->phase;
    const uint64_t last = stepper->plan.units;
    const gboolean is_pm1 = g_str_equal(stepper->ctx.job->workload->name, "pm1");
    if (stepper->done >= last || (is_pm1 && stepper->plan.host_bytes > MOST_HOST_BYTES))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) adopted = NULL;
    if (!answered(qn_stepper_open(stepper, &error) &&
                      (!phase->adopt ||
                       phase->adopt(stepper->state, last, &stepper->done, &adopted, &error)) &&
                      phase->load(stepper->state, adopted ? adopted : state, stepper->done, &error),
                  &error))
        return;
    g_assert(stepper->done < last);
    const uint64_t units = phase->merge ? 1 : 8; /* Those of work that divides are large. */
    QnChecked checked = {0};
    if (!answered(qn_stepper_advance(stepper, MIN(stepper->done + units, last), &checked,
                                     &(double){0}, &error),
                  &error) ||
        checked.is_pending)
        return;
    g_autoptr(GBytes) saved = phase->save(stepper->state);
    qn_stepper_close(stepper);
    if (stepper->done == last || checked.is_enough)
        finish_phase(phase, &stepper->ctx, saved, last);
}

/* The name of a job and that of its phase; the phase's input, its state and its count of units
 * done; and a file's path and content. */
static void resume(GBytes *input, QnDevice *device, void (*go_on)(QnStepper *, GBytes *))
{
    link_inputs();
    g_autofree char *job_name = input_text(input, 0);
    g_autofree char *phase_name = input_text(input, 1);
    g_autoptr(GBytes) handed = phase_bytes(input, 2);
    g_autoptr(GBytes) state = phase_bytes(input, 3);
    g_autofree char *done = input_text(input, 4);
    g_autofree char *path = input_text(input, 5);
    put_phase_file(path, input_part(input, 6));
    const QnJob *job = job_named(job_name);
    const QnPhase *phase = job ? qn_phase_named(job->workload, phase_name) : NULL;
    if (!phase)
        return;
    g_autoptr(QnLineIndex) lines = qn_line_index_new();
    g_autoptr(QnFolder) folder = qn_folder_new(&kept.rt, ".", lines, NULL);
    const QnRunOptions run_options = {.checkpoint_s = 600, .slice_s = 0.05, .stall_timeout_s = 1e9};
    g_auto(QnStepper) stepper = qn_stepper_new(job, device, &run_options, g_strdup("side."));
    qn_stepper_begin(&stepper, phase);
    stepper.ctx.folder = folder;
    stepper.ctx.input = handed;
    stepper.done = g_ascii_strtoull(done, NULL, 10);
    g_autoptr(GError) error = NULL;
    if (answered(qn_stepper_plan(&stepper, &error), &error))
        go_on(&stepper, state);
}

void fuzz_states(GBytes *input)
{
    g_autoptr(GPtrArray) devices = qn_devices_discover(&kept.rt, NULL);
    g_autoptr(QnDevice) device = qn_device_new(&kept.rt, qn_devices_choose(devices, "cpu", NULL));
    resume(input, device, resume_on_host);
}

static void resume_on_cpu(GBytes *input)
{
    if (!kept.device) {
        kept.rt.cache_dir = g_getenv("FUZZ_CACHE_DIR");
        kept.devices = real_devices(&kept.rt);
        const QnDeviceInfo *cpu = qn_devices_choose(kept.devices, "cpu", NULL);
        g_assert_nonnull(cpu);
        kept.device = qn_device_new(&kept.rt, cpu);
    }
    resume(input, kept.device, resume_on_device);
}

/* The searches open far more slowly, and would leave the others few runs. */
static gboolean is_of_search(GBytes *input)
{
    static const char *const searches[] = {"pairs",   "dedisperse", "short", "bursts", "ffa",
                                           "fourier", "fold",       "gamma", "waves",  NULL};
    g_autofree char *name = input_text(input, 0);
    return g_strv_contains(searches, name);
}

void fuzz_prime_resumes(GBytes *input)
{
    if (!is_of_search(input))
        resume_on_cpu(input);
}

void fuzz_search_resumes(GBytes *input)
{
    if (is_of_search(input))
        resume_on_cpu(input);
}
