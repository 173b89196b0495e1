/* Fuzzes the sealed files that a job keeps for itself, and the states of phases within them. */
#include <unistd.h>

#include "base/cache.h"
#include "fuzz_input.h"
#include "fuzz_readers.h"
#include "residue/kept.h"
#include "samples.h"
#include "task/checkpoint.h"
#include "task/journal.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/saved_rr.h"
#include "workloads/workloads.h"

/* The jobs of samples.c, whose states are in fixtures/. */
static const struct {
    const char *name, *workload, *more_words;
} JOBS[] = {
    {"prp", "prp", ""},
    {"ll", "ll", ""},
    {"pm1", "pm1", ""},
    {"gfn", "gfn", ""},
    {"gfn-prime", "gfn", " --no-proof --prove-prime"},
    {"verify", "verify", ""},
    {"pairs", "pairs", " --plot plot.svg"},
    {"dedisperse", "dedisperse", ""},
    {"bursts", "bursts", ""},
    {"ffa", "ffa", ""},
    {"fold", "fold", " --bins 4 --plot plot.svg"},
    {"gamma", "gamma", " --plot plot.svg"},
    {"waves", "waves", " --plot plot.svg"},
};

static const QnDeviceInfo DEVICE = {.type = QN_DEVICE_CPU,
                                    .name = "none",
                                    .vram_bytes = 1 << 30,
                                    .max_buffer_bytes = 1 << 30,
                                    .local_bytes = 32 << 10,
                                    .max_items = 256,
                                    .compute_units = 1,
                                    .fp64 = TRUE};

/* Made on first use, and kept: that takes far longer than a run. */
static struct {
    QnRuntime rt;
    Scratch *inputs;
    QnJob *jobs[G_N_ELEMENTS(JOBS)];
} kept;

static void remove_inputs(void)
{
    scratch_free(kept.inputs);
}

static void link_inputs(void)
{
    if (!kept.inputs) {
        kept.inputs = sample_folder();
        atexit(remove_inputs);
    }
    g_autoptr(GDir) dir = g_dir_open(kept.inputs, 0, NULL);
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(kept.inputs, name, NULL);
        g_assert_no_errno(symlink(path, name));
    }
}

static QnJob *prepared_job(const char *workload, const char *more_words)
{
    g_autofree char *text =
        g_strconcat("quern ", workload, " ", sample_of(workload)->words, more_words, NULL);
    g_auto(GStrv) argv = split_words(text);
    g_auto(CommandLine) line;
    g_autoptr(GError) error = NULL;
    QnJob *job = command_line_parse(&line, (int)g_strv_length(argv), argv, &error)
                     ? line.command.workload->parse(&line.args, &error)
                     : NULL;
    if (job && job->workload->prepare)
        job->workload->prepare(job, &kept.rt, &error);
    g_assert_no_error(error);
    return job;
}

/* NULL if there is none of that name. */
static const QnJob *job_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(JOBS); i++) {
        if (!g_str_equal(name, JOBS[i].name))
            continue;
        if (!kept.jobs[i])
            kept.jobs[i] = prepared_job(JOBS[i].workload, JOBS[i].more_words);
        return kept.jobs[i];
    }
    return NULL;
}

static void read_cache_entry(GBytes *file)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, "key", -1);
    g_autofree char *path = g_strdup_printf("%.32s.kind", hash);
    put_file(path, g_bytes_ref(file));
    g_bytes_unref(qn_cache_get(&(QnRuntime){.cache_dir = "."}, "kind", "key"));
}

/* A checkpoint, saved counts, a residue that was kept for a proof, or an entry of the cache. */
void fuzz_sealed_files(GBytes *input)
{
    link_inputs();
    g_autoptr(GBytes) file = with_checksum(g_bytes_ref(input));
    g_autoptr(GError) error = NULL;
    g_auto(QnCheckpoint) checkpoint = {0};
    answered(qn_checkpoint_decode(job_named("prp"), file, &checkpoint, &error), &error);
    put_file("file", g_bytes_ref(file));
    const QnPairsParams *pairs = job_named("pairs")->params;
    g_autoptr(QnTally) counts = qn_rr_load("file", pairs->survey, &error);
    answered(counts != NULL, &error);
    const QnKeptLabel label = {&(QnSealFormat){"residue", 1}, "file", json_object()};
    g_autoptr(GBytes) residue =
        qn_kept_read(&(QnPhaseContext){.side_prefix = ""}, label, 8, &error);
    answered(residue != NULL, &error);
    read_cache_entry(file);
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

/* All that the driver or a dealer would do with it, short of opening a device. */
static void resume_phase(const QnPhase *phase, QnPhaseContext *ctx, GBytes *state)
{
    g_autoptr(GError) error = NULL;
    QnPlan plan = {0};
    if (!answered(phase->plan(ctx, &plan, &error), &error))
        return;
    finish_phase(phase, ctx, state, plan.units);
    if (!phase->merge || !state)
        return;
    g_autoptr(GBytes) both = phase->merge(ctx, state, state, &error);
    answered(both != NULL, &error);
    void *opened = plan.least_vram ? NULL : phase->open(ctx, NULL);
    if (opened) {
        answered(phase->load(opened, state, plan.units, &error), &error);
        phase->close(opened);
    }
}

/* The name of a job, that of its phase, the phase's input and its state. */
void fuzz_states(GBytes *input)
{
    link_inputs();
    g_autofree char *job_name = input_text(input, 0);
    g_autofree char *phase_name = input_text(input, 1);
    const QnJob *job = job_named(job_name);
    const QnPhase *phase = job ? qn_phase_named(job->workload, phase_name) : NULL;
    if (!phase)
        return;
    g_autoptr(QnFolder) folder = qn_folder_new(&kept.rt, ".", &qn_workloads_lines, NULL);
    g_autoptr(GBytes) handed = phase_bytes(input, 2);
    g_autoptr(GBytes) state = phase_bytes(input, 3);
    g_autoptr(json_t) notes = json_object();
    g_autoptr(json_t) side_files = json_object();
    QnPhaseContext ctx = {.rt = &kept.rt,
                          .job = job,
                          .device = &DEVICE,
                          .folder = folder,
                          .input = handed,
                          .notes = notes,
                          .side_prefix = "side.",
                          .side_files = side_files};
    resume_phase(phase, &ctx, state);
}

/* A journal, which is also taken for a receipt; the work file; and the results. */
void fuzz_journals(GBytes *input)
{
    g_autoptr(GBytes) file = with_checksum(confined(input_part(input, 0)));
    g_autofree char *text = input_text(file, 0);
    if (strstr(text, "u002")) /* It could hide a slash. */
        return;
    put_file("checkpoints/prp-4423.done", g_bytes_ref(file));
    put_file("checkpoints/a.receipt", g_bytes_ref(file));
    put_file(QN_WORK_FILE, input_part(input, 1));
    put_file("results.txt", input_part(input, 2));
    QnRuntime rt = {0};
    g_autoptr(QnFolder) folder = qn_folder_at(&rt, ".", &qn_workloads_lines);
    g_auto(QnReport) receipt = {0};
    if (qn_receipt_read(folder, "a", &receipt))
        json_decref(qn_report_object(&receipt));
    g_autoptr(GArray) reports = qn_reports_new();
    g_autoptr(GError) error = NULL;
    answered(qn_journal_replay_all(folder, reports, &error), &error);
}
