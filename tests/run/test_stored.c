/* What each release has stored still opens, and goes on to the right result. An archive
 * fixtures/release-VERSION.tar.gz holds work folders as that release left them, and is never
 * changed:
 *
 *     WORKLOAD.PHASE   its job of samples.c, killed in that phase (QUERN_INJECT=stall:N)
 *     journal          `prp 4423`, which could not write its result (QUERN_INJECT=write:N)
 *     counts           rr.saved, from the job of `pairs` with --save-rr
 *     queue            the jobs that test_queue names */
#include <signal.h>
#include <sqlite3.h>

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
static void complete_queue(const char *dir)
{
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

static void test_queue(const void *stored)
{
    g_autoptr(Scratch) dir = unpack(stored);
    complete_queue(dir);
}

static int add_row(void *text, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++)
        g_string_append_printf(text, "%s=%s\n", names[i], values[i] ? values[i] : "NULL");
    return 0;
}

/* What these queries give, as text. */
static char *query_store(const char *dir, const char *sql)
{
    g_autofree char *path = g_build_filename(dir, "queue.db", NULL);
    GString *text = g_string_new(NULL);
    sqlite3 *db = NULL;
    g_assert_cmpint(sqlite3_open(path, &db), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(db, sql, add_row, text, NULL), ==, SQLITE_OK);
    sqlite3_close(db);
    return g_string_free(text, FALSE);
}

#define FIRST_CONTENT                                                                              \
    "PRAGMA integrity_check; SELECT * FROM lessons; SELECT * FROM sqlite_sequence;"                \
    "SELECT id, token, kind, app, command, program, directory, wanted, gpus, cpus, silence_s, "    \
    "work, size, task, vram, ram, state, run, device, reason, restarts, rollbacks, seconds, "      \
    "result FROM jobs;"
#define WHOLE_CONTENT                                                                              \
    FIRST_CONTENT "PRAGMA user_version; SELECT sql FROM sqlite_schema; SELECT * FROM jobs;"        \
                  "SELECT * FROM queue"

/* After a kill at any write, the next command leaves the very store that test_queue completes. The
 * mode `slow` completes each. */
static void test_killed_migration(const void *stored)
{
    g_autoptr(Scratch) old = unpack(stored);
    g_autofree char *before = sha256_of(old, "queue.db");
    assert_states(old, "dfcwww");
    quern_do(old, "log 1");
    g_autofree char *after = sha256_of(old, "queue.db");
    g_assert_cmpstr(after, ==, before);

    g_autoptr(Scratch) clean = scratch_copy(old);
    quern_do(clean, "resume");
    g_autofree char *rows = query_store(old, FIRST_CONTENT);
    g_autofree char *want = query_store(clean, WHOLE_CONTENT);
    g_assert_true(g_str_has_prefix(want, rows));
    unsigned kills = 0;
    for (;; kills++) {
        g_autoptr(Scratch) dir = scratch_copy(old);
        g_autoptr(Quern) killed = quern_run(dir, "%s KILL_AT_WRITES=1 KILL_AT=%u resume",
                                            preload("fatal_disk"), kills + 1);
        if (killed->status == 0)
            break;
        assert_status(killed, -SIGKILL);
        assert_states(dir, "dfcwww");
        quern_do(dir, "resume");
        g_autofree char *got = query_store(dir, WHOLE_CONTENT);
        g_assert_cmpstr(got, ==, want);
        if (g_test_slow())
            complete_queue(dir);
    }
    g_test_message("killed at each of %u writes", kills);
    g_assert_cmpuint(kills, >, 15);
}

/* A locked status file is how a run of any release shows that it lives. */
static void test_migration_beside_a_run(const void *stored)
{
    g_autoptr(Scratch) dir = unpack(stored);
    g_autofree char *path = g_build_filename(dir, "checkpoints", "run-1.board", NULL);
    g_auto(QnFd) run = qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_NEW);
    g_assert_true(qn_range_lock(run, 0, 0, QN_EXCLUSIVE));
    quern_fails(2, "an earlier release's `quern run` is working", dir, "pause");
    g_autofree char *version = query_store(dir, "PRAGMA user_version");
    g_assert_cmpstr(version, ==, "user_version=1\n");
}

static void add_test(const char *archive, const char *member, const char *ending,
                     GTestDataFunc test)
{
    const Stored stored = {g_strdup(archive), g_strdup(member)};
    g_autofree char *name = g_strconcat("/stored/", archive, "/", member, ending, NULL);
    g_test_add_data_func_full(name, g_memdup2(&stored, sizeof stored), test, free_stored);
}

static void add_tests(const char *archive)
{
    g_autofree char *listing = NULL;
    g_spawn_sync(FIXTURES, (char *[]){"tar", "-tf", (char *)archive, "--exclude=*/*", NULL}, NULL,
                 G_SPAWN_SEARCH_PATH, NULL, NULL, &listing, NULL, NULL, NULL);
    g_auto(GStrv) members = g_strsplit(listing, "/\n", -1);
    g_assert_cmpuint(g_strv_length(members), >, 3);
    for (char **member = members; **member; member++)
        add_test(archive, *member, "",
                 g_str_equal(*member, "journal")  ? test_journal
                 : g_str_equal(*member, "counts") ? test_counts
                 : g_str_equal(*member, "queue")  ? test_queue
                                                  : test_checkpoint);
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
    add_test("release-0.1.tar.gz", "queue", "-killed-migration", test_killed_migration);
    add_test("release-0.1.tar.gz", "queue", "-beside-a-run", test_migration_beside_a_run);
    return g_test_run();
}
