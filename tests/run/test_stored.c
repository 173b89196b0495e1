/* What each release has stored still opens, and goes on to the right result. An archive
 * fixtures/release-VERSION.tar.gz holds work folders as that release left them, and is never
 * changed:
 *
 *     WORKLOAD.PHASE   its job of samples.c, killed in that phase (QUERN_INJECT=stall:N)
 *     journal          `prp 4423`, which could not write its result (QUERN_INJECT=write:N)
 *     counts           rr.saved, from the job of `pairs` with --save-rr
 *     queue            the jobs that test_queue names */
#include "support/queues.h"
#include "support/samples.h"

typedef struct {
    char *archive;
    char *member;
} Stored;

static void free_stored(void *data)
{
    Stored *stored = data;
    g_free(stored->archive);
    g_free(stored->member);
    g_free(stored);
}

static Scratch *unpack(const Stored *stored)
{
    Scratch *dir = sample_folder();
    unpack_fixture(stored->archive, stored->member, dir);
    return dir;
}

static Quern *complete(const char *dir, const char *workload, const char *options)
{
    const Sample *sample = sample_of(workload);
    Quern *quern = quern_run(dir, "%s %s --json %s", workload, sample->words, options);
    g_autofree char *result = sample_result(quern, dir);
    assert_answer(sample, result);
    g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, 0);
    g_assert_null(strstr(quern->err, "warning"));
    assert_listing(dir, "checkpoints", "");
    return quern;
}

static void test_checkpoint(const void *data)
{
    const Stored *stored = data;
    g_autoptr(Scratch) dir = unpack(stored);
    g_autofree char *workload = g_strndup(stored->member, strcspn(stored->member, "."));
    g_autoptr(Quern) quern = complete(dir, workload, "");
    assert_contains(quern->err, "resuming from");
}

static void test_journal(const void *stored)
{
    g_autoptr(Scratch) dir = unpack(stored);
    g_autoptr(Quern) quern = complete(dir, "prp", "");
    g_assert_null(strstr(quern->err, "checked"));
    assert_results(dir, EXPONENTS(4423));
}

static void test_counts(const void *stored)
{
    g_autoptr(Scratch) dir = unpack(stored);
    quern_free(complete(dir, "pairs", "--load-rr rr.saved"));
}

/* Done: prp 521. Failed: a program. Cancelled: prp 607. Running when the run was killed: prp 4423,
 * with its checkpoint. Waiting: the job of `pairs`, and the work line of 1279. */
static void test_queue(const void *stored)
{
    g_autoptr(Scratch) dir = unpack(stored);
    assert_states(dir, "dfcwww");
    write_file(dir, "go", "", -1);
    quern_do(dir, "retry 2 3");
    quern_do(dir, "run");
    assert_states(dir, "dddddd");
    assert_results_in_any_order(dir, EXPONENTS(521, 607, 1279, 4423));
    g_autoptr(Quern) resumed = quern_run(dir, "log 4");
    assert_contains(resumed->out, "resuming from");
    g_autoptr(Quern) counted = quern_run(dir, "log 5");
    assert_contains(counted->out, "675734");
}

static void add_tests(const char *archive)
{
    g_autofree char *listing = NULL;
    g_spawn_sync(FIXTURES, (char *[]){"tar", "-tf", (char *)archive, "--exclude=*/*", NULL}, NULL,
                 G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL, NULL, NULL);
    g_auto(GStrv) members = g_strsplit(listing, "/\n", -1);
    g_assert_cmpuint(g_strv_length(members), >, 3);
    for (char **member = members; **member; member++) {
        const Stored stored = {g_strdup(archive), g_strdup(*member)};
        g_autofree char *name = g_strjoin("/", "/stored", archive, *member, NULL);
        g_test_add_data_func_full(name, g_memdup2(&stored, sizeof stored),
                                  g_str_equal(*member, "journal")  ? test_journal
                                  : g_str_equal(*member, "counts") ? test_counts
                                  : g_str_equal(*member, "queue")  ? test_queue
                                                                   : test_checkpoint,
                                  free_stored);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GDir) fixtures = g_dir_open(FIXTURES, 0, NULL);
    unsigned releases = 0;
    for (const char *name; (name = g_dir_read_name(fixtures));) {
        if (g_str_has_prefix(name, "release-") && ++releases)
            add_tests(name);
    }
    g_assert_cmpuint(releases, >, 0);
    return g_test_run();
}
