/* Fuzzes the sealed files that a job keeps for itself. */
#include "base/cache.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "residue/kept.h"
#include "run/journal.h"
#include "run/line_index.h"
#include "task/checkpoint.h"
#include "workloads/pairs/counts_file.h"
#include "workloads/pairs/pairs.h"
#include "workloads/pairs/rr_file.h"
#include "workloads/workloads.h"

static void read_cache_entry(GBytes *file)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, "key", -1);
    g_autofree char *path = g_strdup_printf("%.32s.kind", hash);
    put_file(path, g_bytes_ref(file));
    g_bytes_unref(qn_cache_get(&(QnRuntime){.cache_dir = "."}, "kind", "key"));
}

static void read_counts(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnCounts) counts = qn_counts_load(NULL, "file", &error);
    answered(counts != NULL, &error);
    if (!counts)
        return;
    QnOutcome outcome = {0};
    qn_counts_report(counts, (char *[QN_FILES]){"t", "p", "c", "s", "n"}, FALSE, &outcome);
    json_decref(outcome.result);
    g_free(outcome.summary);
    g_array_unref(outcome.products);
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
    QnSurvey survey = *pairs->survey; /* Loading marks its terms. */
    g_autoptr(QnTally) rr = NULL;
    answered(qn_rr_load(&(QnRuntime){0}, "file", &survey, &rr, &error), &error);
    read_counts();
    const QnKeptLabel label = {&(QnSealFormat){"residue", 1}, "file", json_object()};
    g_autoptr(GBytes) residue =
        qn_kept_read(&(QnPhaseContext){.side_prefix = ""}, label, 8, &error);
    answered(residue != NULL, &error);
    read_cache_entry(file);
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
    g_autoptr(QnLineIndex) lines = qn_line_index_new();
    g_autoptr(QnFolder) folder = qn_folder_at(&rt, ".", lines);
    g_auto(QnReport) receipt = {0};
    if (qn_receipt_read(folder, "a", &receipt)) {
        g_assert(json_is_object(receipt.result));
        json_decref(qn_report_object(&receipt));
    }
    g_autoptr(GArray) reports = qn_reports_new();
    g_autoptr(GError) error = NULL;
    answered(qn_journal_replay_all(folder, reports, &error), &error);
}
