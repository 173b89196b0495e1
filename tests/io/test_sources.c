/* A job's result belongs to one version of its input files. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "io/sources.h"
#include "support/queues.h"
#include "support/samples.h"
#include "support/signals.h"

enum {
    SERIES = 130, /* So many that a job's name comes from only the two ends of each. */
    SERIES_SAMPLES = 140000,
    BURST = 70000,
};

/* Keeps the file's size and its time of change, as `touch -r` would. */
static void edit_in_place(const char *dir, const char *name, off_t from_end, const char *bytes)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_auto(QnFd) fd = open(path, O_WRONLY | O_CLOEXEC);
    struct stat before;
    g_assert_no_errno(fstat(fd, &before));
    g_usleep(20000); /* Past the tick of the kernel's clock. */
    g_assert_no_errno((int)pwrite(fd, bytes, strlen(bytes), before.st_size - from_end));
    g_assert_no_errno(futimens(fd, (struct timespec[]){before.st_atim, before.st_mtim}));
}

static void test_stamps(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "a", NULL);
    for (int change = 0; change < 3; change++) {
        write_file(dir, "a", "same", -1);
        QnSources *sources = qn_sources_new();
        qn_sources_add(sources, path, FALSE);
        qn_sources_add(sources, dir, FALSE); /* What is no plain file has no stamp. */
        g_assert_true(qn_sources_are_unchanged(sources, NULL));
        if (change == 0)
            write_file(dir, "a", "same", -1);
        else if (change == 1)
            edit_in_place(dir, "a", 1, "x");
        else
            remove_file(dir, "a");
        g_autoptr(GError) error = NULL;
        g_assert_false(qn_sources_are_unchanged(sources, &error));
        assert_error_code(error, QN_ERROR_CHANGED);
        qn_sources_keep_streamed(sources);
        g_assert_true(qn_sources_are_unchanged(sources, NULL));
        qn_sources_free(sources);
    }
}

/* A folder in which beam.fil is noise of another level, and "next" is the sample's own file. */
static Scratch *folder_with_a_replacement(void)
{
    Scratch *dir = sample_folder();
    gsize size = 0;
    g_autofree char *beam = read_file(dir, "beam.fil", &size);
    write_file(dir, "next", beam, (gssize)size);
    for (gsize i = 1000; i < size; i++)
        beam[i] = (char)g_test_rand_int_range(0, 16);
    write_file(dir, "beam.fil", beam, (gssize)size);
    return dir;
}

/* While the job is named, and while it works. */
static void test_replaced_during_the_run(const void *workload)
{
    const Sample *sample = sample_of(workload);
    for (int after = 100000; after < 3000000; after += 1900000) {
        g_autoptr(Scratch) dir = folder_with_a_replacement();
        g_autoptr(Quern) quern =
            quern_run(dir, "%s MEDDLE_AFTER=%d %s %s --json", preload("meddler"), after,
                      sample->workload, sample->words);
        g_autofree char *result = sample_result(quern, dir);
        assert_answer(sample, result);
        assert_contains(quern->err, "beam.fil was changed or replaced");
        g_assert_null(strstr(quern->err, "going back"));
    }
}

static void test_replaced_in_the_queue(void)
{
    g_autoptr(Scratch) dir = folder_with_a_replacement();
    add_job(dir, "-- bursts %s", sample_of("bursts")->words);
    g_autoptr(Quern) run = quern_run(dir, "%s MEDDLE_AFTER=2000000 run --json", preload("meddler"));
    assert_status(run, 0);
    assert_contains(run->err, "beam.fil was changed or replaced");
    assert_contains(run->out, "\"sample\": 123456");
}

static void test_file_that_keeps_growing(void)
{
    g_autoptr(Scratch) dir = sample_folder();
    quern_fails(2, "an input keeps changing", dir, "%s MEDDLE_AFTER=1 KEEP_MEDDLING=1 fold %s",
                preload("meddler"), sample_of("fold")->words);
}

/* Returns the job's words. It is killed after most series. */
static char *begin_many_series(const char *dir)
{
    GString *job = g_string_new("bursts --snr 12 --widths 1 --json");
    g_autofree uint8_t *noise = g_malloc(SERIES_SAMPLES);
    for (int i = 0; i < SERIES_SAMPLES; i++)
        noise[i] = (uint8_t)(60 + __builtin_popcount(g_test_rand_int()));
    for (int i = 0; i < SERIES; i++) {
        g_autofree char *name = g_strdup_printf("%d.tim", i);
        g_autofree char *header =
            g_strdup_printf("nchans:i=1 data_type:i=2 refdm:d=%d tsamp:d=1e-3 nbits:i=8", i);
        write_sigproc(dir, name, header, noise, SERIES_SAMPLES);
        g_string_append_printf(job, " %s", name);
    }
    g_autoptr(Quern) killed =
        quern_start(dir, "QUERN_INJECT=stall:%d %s --checkpoint-every 0.01 --slice 0.0001",
                    SERIES - 2, job->str);
    quern_kill_after(killed, "stalls after");
    return g_string_free(job, FALSE);
}

static void test_between_stop_and_resume(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *job = begin_many_series(dir);
    g_autoptr(Scratch) copy = scratch_copy(dir);
    g_autoptr(Quern) moved = quern_run(copy, "%s", job);
    assert_status(moved, 0);
    assert_contains(moved->err, "resuming from");
    g_assert_cmpuint(json_array_size(json_object_get(moved->json, "candidates")), ==, 0);

    edit_in_place(dir, "2.tim", SERIES_SAMPLES - BURST, "\xFF");
    g_autoptr(Quern) edited = quern_run(dir, "%s", job);
    assert_status(edited, 0);
    assert_contains(edited->err, "2.tim has changed since");
    g_assert_null(strstr(edited->err, "resuming from"));
    const json_t *found = json_array_get(json_object_get(edited->json, "candidates"), 0);
    g_assert_cmpint(get_int(found, "sample"), ==, BURST);
}

static gboolean has_sum(QnSources *sources)
{
    g_autoptr(json_t) record = qn_sources_record(sources);
    return json_is_integer(json_object_iter_value(json_object_iter(record)));
}

/* The sources that have not earned a sum ask first, so theirs would be done before the others'. */
static void test_large_file_earns_its_sum(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "holes", NULL);
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_CREATE);
    g_assert_true(qn_fd_truncate(fd, 300 << 20));
    QnSources *all[3];
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        all[i] = qn_sources_new();
        qn_sources_add(all[i], path, TRUE);
        qn_sources_start_summing(all[i], i == 0 ? 10 : 600);
        while (i > 0 && !has_sum(all[i]))
            qn_sleep(0.01);
    }
    g_assert_false(has_sum(all[0]));
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        qn_sources_free(all[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sources/stamps", test_stamps);
    g_test_add_data_func("/sources/replaced/fold", "fold", test_replaced_during_the_run);
    g_test_add_data_func("/sources/replaced/bursts", "bursts", test_replaced_during_the_run);
    g_test_add_data_func("/sources/replaced/dedisperse", "dedisperse",
                         test_replaced_during_the_run);
    g_test_add_func("/sources/replaced/in-the-queue", test_replaced_in_the_queue);
    g_test_add_func("/sources/growing", test_file_that_keeps_growing);
    g_test_add_func("/sources/stop-and-resume", test_between_stop_and_resume);
    g_test_add_func("/sources/large-file", test_large_file_earns_its_sum);
    return g_test_run();
}
