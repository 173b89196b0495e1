/* What every workload owes its users: the promises of docs/internals/workloads.md, the common
 * options, the exit statuses and the JSON. It runs over the list of workloads, so a new one must
 * have a sample.
 */
#include <signal.h>

#include "base/units.h"
#include "support/queues.h"
#include "support/samples.h"
#include "workloads/workloads.h"

typedef struct {
    const QnWorkload *workload;
    const Sample *sample;
    char *drivers;
    char *want; /* The sample_result of a run that nothing disturbed. */
    gsize launches;
    uint64_t least_bytes;
} Subject;

static Quern *start(const Subject *subject, const char *dir, const char *settings,
                    const char *options)
{
    write_file(dir, "totals", (char[16]){0}, 16); /* For counting_driver.c. */
    g_test_message("%s %s", settings, options);
    return quern_start(dir, "'LD_PRELOAD=%s' %s %s %s --json %s", subject->drivers, settings,
                       subject->workload->name, subject->sample->words, options);
}

static Quern *run(const Subject *subject, const char *dir, const char *settings,
                  const char *options)
{
    return quern_wait(start(subject, dir, settings, options));
}

/* The result is the usual one, recorded at most once; and no checkpoint is left. */
static Quern *assert_completes(const Subject *subject, const char *dir, const char *settings,
                               const char *options)
{
    Quern *quern = run(subject, dir, settings, options);
    g_autofree char *got = sample_result(quern, dir);
    g_assert_cmpstr(got, ==, subject->want);
    g_autofree char *results = read_file(dir, "results.txt", NULL);
    g_assert_true(!results || strchr(results, '\n') == strrchr(results, '\n'));
    assert_listing(dir, "checkpoints", "");
    return quern;
}

static void assert_fails(const Subject *subject, const char *dir, const char *settings,
                         const char *options, int status, const char *cause)
{
    g_autoptr(Quern) quern = run(subject, dir, settings, options);
    assert_status(quern, status);
    g_assert_cmpint(get_int(quern->json, "status"), ==, status);
    assert_contains(qn_json_get_text(quern->json, "error"), cause);
    assert_contains(quern->err, cause);
    assert_file(dir, "results.txt", NULL);
    assert_file(dir, "out.tim", NULL);
}

static void assert_held_at_most(const char *dir, uint64_t bytes)
{
    g_autofree uint64_t *totals = (uint64_t *)(void *)read_file(dir, "totals", NULL);
    g_assert_cmpuint(totals[0], ==, 0);
    g_assert_cmpuint(totals[1], >=, MIN(bytes, 1));
    g_assert_cmpuint(totals[1], <=, bytes);
}

static void check_answer(Subject *subject)
{
    g_autoptr(Scratch) dir = sample_folder();
    g_autoptr(Quern) quern = run(subject, dir, "", "--quiet --slice 0.0001");
    subject->want = sample_result(quern, dir);
    assert_answer(subject->sample, subject->want);
    g_assert_cmpstr(quern->err, ==, "");
    g_auto(GStrv) keys = g_strsplit(subject->sample->keys, " ", -1);
    for (char **key = keys; *key; key++) {
        g_autofree char *quoted = g_strdup_printf("\"%s\": ", *key);
        assert_contains(quern->out, quoted);
    }
    g_assert_nonnull(qn_json_get_text(quern->json, "device"));
    g_assert_true(json_is_real(json_object_get(quern->json, "seconds")));
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    assert_held_at_most(dir, get_int(quern->json, "peak_vram_bytes"));
    g_free(read_file(dir, "launches", &subject->launches));
    /* A job with no launch is spared some checks, so it must have taken no device memory. */
    g_assert_true((subject->launches > 0) == (get_int(quern->json, "peak_vram_bytes") > 0));
}

static void check_options(const Subject *subject)
{
    g_autoptr(Scratch) dir = sample_folder();
    g_autoptr(Quern) help = quern_run(dir, "%s --help", subject->workload->name);
    assert_status(help, 0);
    g_autofree char *example = g_strdup_printf("Example:\n  quern %s ", subject->workload->name);
    assert_contains(help->out, example);
    assert_fails(subject, dir, "", "--no-such-option", 2, "--no-such-option");
    assert_fails(subject, dir, "", "--vram lots", 2, "'lots'");
    assert_fails(subject, dir, "", "--device 99", 3, "'99'");
    assert_fails(subject, dir, "", "--dir data.txt/below", 5, "data.txt/below");
    remove_file(dir, "quern.log");
    g_autoptr(Quern) bare = quern_run(dir, "%s", subject->workload->name);
    assert_status(bare, 2);
    g_assert_cmpstr(bare->out, ==, "");
    g_autoptr(Quern) plain = quern_run(dir, "%s %s --dir elsewhere --device 0 --gentle",
                                       subject->workload->name, subject->sample->words);
    assert_status(plain, 0);
    g_assert_cmpstr(plain->out, !=, "");
    g_assert_null(plain->json);
    g_assert_true(file_exists(dir, "elsewhere/quern.log"));
    assert_file(dir, "quern.log", NULL);
}

/* Each refusal names what a phase needs, and with that much the result is the same. */
static void check_it_fits(Subject *subject)
{
    g_autoptr(Scratch) dir = sample_folder();
    assert_fails(subject, dir, "QUERN_VRAM_BUDGET=1K", "", 3, "QUERN_VRAM_BUDGET");
    g_autoptr(GRegex) need = g_regex_new("needs ([0-9.]+ .iB)", 0, 0, NULL);
    for (uint64_t bytes = 1 << 10;;) {
        g_autofree char *option = g_strdup_printf("--vram %" G_GUINT64_FORMAT "B", bytes);
        g_autoptr(Quern) quern = run(subject, dir, "", option);
        if (quern->status != 3) {
            g_autofree char *got = sample_result(quern, dir);
            g_assert_cmpstr(got, ==, subject->want);
            assert_held_at_most(dir, bytes);
            subject->least_bytes = bytes;
            return;
        }
        g_auto(GStrv) parts = g_regex_split(need, qn_json_get_text(quern->json, "error"), 0);
        uint64_t needed = 0;
        g_assert_true(parts[1] && qn_parse_size("", parts[1], &needed, NULL));
        needed += needed / 100 + 1024; /* It was rounded. */
        g_assert_cmpuint(needed, >, bytes);
        bytes = needed;
    }
}

static char *fault(const Subject *subject, const char *kind)
{
    return g_strdup_printf("QUERN_INJECT=%s:%u", kind, subject->sample->middle);
}

static void check_it_stays_responsive(const Subject *subject)
{
    g_autoptr(Scratch) dir = sample_folder();
    g_autofree char *stall = fault(subject, "stall");
    assert_fails(subject, dir, stall, "--stall-timeout 1", 4, "stopped answering");
    /* A signal in the last step lets the job end, and one in the self-test leaves nothing to save.
     * Little memory makes for short steps. */
    g_autofree char *options =
        g_strdup_printf("--slice 0.0001 --vram %" G_GUINT64_FORMAT "B", subject->least_bytes);
    for (gsize launch = subject->launches; (launch = launch * 3 / 4) > 0;) {
        g_autoptr(Scratch) other = sample_folder();
        g_autofree char *stop = g_strdup_printf("STOP_AT=%zu", launch);
        g_autoptr(Quern) stopped = run(subject, other, stop, options);
        if (stopped->status == 0)
            continue;
        assert_status(stopped, 128 + SIGTERM);
        g_assert_cmpint(get_int(stopped->json, "status"), ==, 128 + SIGTERM);
        g_autoptr(Quern) resumed = assert_completes(subject, other, "", "");
        if (strstr(resumed->err, "resuming from"))
            return;
    }
    g_error("no signal left work to resume");
}

static void check_it_is_checked(const Subject *subject)
{
    g_autoptr(Scratch) dir = sample_folder();
    assert_fails(subject, dir, "QUERN_INJECT=corrupt:always", "", 4, "in a row");
    g_autoptr(Scratch) other = sample_folder();
    g_autofree char *corrupt = fault(subject, "corrupt");
    g_autoptr(Quern) quern = assert_completes(subject, other, corrupt, "");
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 1);
}

static void check_it_loses_nothing(const Subject *subject)
{
    g_autoptr(Scratch) dir = sample_folder();
    if (!g_str_equal(subject->workload->name, "verify")) /* It goes on without a folder. */
        assert_fails(subject, dir, "QUERN_INJECT=write:always", "", 5, "space");
    g_autofree char *stall = fault(subject, "stall");
    g_autoptr(Quern) killed = start(subject, dir, stall, "--checkpoint-every 0.01 --slice 0.0001");
    quern_kill_after(killed, "stalls after");
    quern_free(assert_completes(subject, dir, "", ""));
}

/* With other launches, on two devices if it divides, and as a job of the queue. */
static void check_it_repeats(const Subject *subject)
{
    g_autoptr(Scratch) dir = sample_folder();
    quern_free(assert_completes(subject, dir, TWO_DEVICES,
                                qn_workload_divides(subject->workload) ? "--slice 2 --device all"
                                                                       : "--slice 2"));
    g_autoptr(Scratch) stream = sample_folder();
    add_job(stream, "-- %s %s", subject->workload->name, subject->sample->words);
    g_autoptr(Quern) quern =
        quern_run(stream, "'LD_PRELOAD=%s' run --json", strchr(subject->drivers, ' ') + 1);
    json_t *result = json_incref(json_array_get(json_object_get(quern->json, "results"), 0));
    json_decref(quern->json);
    quern->json = result;
    json_object_del(result, "job");
    g_autofree char *got = sample_result(quern, stream);
    g_assert_cmpstr(got, ==, subject->want);
}

/* That it is portable is checked throughout, by strict_driver.c. */
static void test_workload(const void *workload)
{
    g_autofree char *counting = built_library("libcounting_driver.so");
    g_autofree char *strict = built_library("libstrict_driver.so");
    Subject subject = {.workload = workload, .drivers = g_strjoin(" ", counting, strict, NULL)};
    subject.sample = sample_of(subject.workload->name);
    check_answer(&subject);
    check_options(&subject);
    if (subject.launches > 0) { /* Else all of it is done on the host. */
        check_it_fits(&subject);
        check_it_stays_responsive(&subject);
        check_it_loses_nothing(&subject);
    }
    check_it_is_checked(&subject);
    check_it_repeats(&subject);
    g_free(subject.drivers);
    g_free(subject.want);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        g_autofree char *name = g_strconcat("/conformance/", (*workload)->name, NULL);
        /* Certificates come only as work lines, and test_proofs.c has them. */
        if (!g_str_equal((*workload)->name, "cert"))
            g_test_add_data_func(name, *workload, test_workload);
    }
    return g_test_run();
}
