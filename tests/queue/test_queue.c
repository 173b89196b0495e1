/* The queue's commands, its store, and what its jobs leave behind. */
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>

#include "support/queues.h"

#define BINS "--bins 0.5,1.5,2.5"
/* On the equator: two pairs 1 degree apart, and one 2 degrees. */
#define POINTS "10 0\n11 0\n12 0\n"

static void test_each_kind_of_job(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "points.txt", POINTS, -1);
    write_file(dir, "worktodo.txt", "PRP=131\n", -1);
    add_job(dir, "-- prp 127 --user ann");
    add_job(dir, "quern prp 2207 --iters 100");
    add_job(dir, "-- pairs points.txt " BINS);
    add_job(dir, "-- pairs points.txt " BINS " -o w.txt"); /* The same task as the last. */
    add_job(dir, "-- pairs points.txt " BINS " -o all.txt --device all");
    add_job(dir, "-- mock 5 -o mock.txt");
    add_job(dir, "--exec --app hello -- sh -c 'echo out; echo err >&2'");
    assert_states(dir, "wwwwwwww");
    g_autoptr(Quern) run = quern_run(dir, TWO_DEVICES "run --json --user bob");
    assert_status(run, 0);
    g_assert_cmpuint(json_array_size(json_object_get(run->json, "results")), ==, 8);
    assert_states(dir, "dddddddd");
    assert_results_in_any_order(dir, EXPONENTS(127, 131));
    assert_listing(dir, "checkpoints", "prp-2207.ckpt");
    g_assert_true(file_exists(dir, "mock.txt"));

    g_autoptr(Quern) own = quern_run(dir, "log 1 --json");
    g_assert_cmpstr(qn_json_get_text(json_object_get(own->json, "result"), "user"), ==, "ann");
    g_autoptr(Quern) line = quern_run(dir, "log 8 --json");
    g_assert_cmpstr(qn_json_get_text(json_object_get(line->json, "result"), "user"), ==, "bob");
    g_autoptr(Quern) paused = quern_run(dir, "log 2");
    g_autofree char *res64 = oracle_res64(2207, 100);
    assert_contains(paused->out, res64);
    g_autoptr(Quern) table = quern_run(dir, "log 3 --json");
    const char *printed = qn_json_get_text(table->json, "output");
    assert_contains(printed, "\n0.5 1.5 2 nan");
    assert_contains(printed, "\n1.5 2.5 1 nan");
    assert_file(dir, "w.txt", printed);
    assert_file(dir, "all.txt", printed);
    g_autoptr(Quern) program = quern_run(dir, "log 7");
    assert_contains(program->out, "\nerr\n");
    g_assert_true(g_str_has_suffix(program->out, "\nout\n"));

    g_autoptr(Quern) again = quern_run(dir, "run");
    assert_contains(again->err, "nothing to do");
}

static void test_only_like_jobs_share_a_worker(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "-- prp 216091");
    add_job(dir, "-- prp 216103");
    add_job(dir, "-- prp 859433");
    add_job(dir, "-- ll 216091");
    write_file(dir, "worktodo.txt", "PRP=110503\nPRP=756839\n", -1);
    write_file(dir, "app_config.xml",
               "<app_config><app><name>prp</name>" SHARE("0.1") "</app>"
                                                                "<app><name>ll</name>" SHARE(
                                                                    "0.1") "</app></app_config>",
               -1);
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    const char want[] = "aabcdd";
    json_int_t pids[sizeof want - 1];
    for (size_t i = 0; want[i]; i++) {
        pids[i] = await_key(dir, (json_int_t)i + 1, "pid");
        for (size_t k = 0; k < i; k++)
            g_assert_cmpint(pids[k] == pids[i], ==, want[k] == want[i]);
    }
    kill(run->pid, SIGKILL);
    quern_wait(run);
    assert_no_process_is_left();
}

static void test_idle_worker_takes_any_job(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--gpus 1 -- prp 216091");
    add_job(dir, "--gpus 1 -- ll 216091");
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    const json_int_t worker = await_key(dir, 1, "pid");
    quern_do(dir, "cancel 1");
    g_assert_cmpint(await_key(dir, 2, "pid"), ==, worker);
    stop_run(run);
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"add", "takes a command"},
        {"add -- prp 128", "128"},
        {"add -- prp 127 --iter 5", "--iter"},
        {"add -- prp 127 --slice 9", "--slice"},
        {"add -- prp 127 --dir /", "its queue's folder"},
        {"add -- prp 127 --device all", "does not divide"},
        {"add -- pairs missing.txt " BINS, "missing.txt"},
        {"add -- pairs bad.txt " BINS, "bad.txt:2"},
        {"add -- pairs /dev/stdin " BINS, "name a file"},
        {"add -- mock many", "many"},
        {"add -- bench sieve", "not a workload"},
        {"add -- run", "cannot be in it"},
        {"add -- sleep 1", "--exec"},
        {"add -- PRP=1,2,127,-1", "a work line goes into worktodo.txt"},
        {"add prp 127 --app mine", "--app is an option of add; put it before"},
        {"run --cpu-percent 150%", "150 is out of range"},
        {"cap --vram 1G -- true", "takes a size and a program"},
        {"add --exec -- 'sleep 1'", "no program 'sleep 1'"},
        {"add --exec --vram 5 -- true", "--vram"},
        {"add --gpus 2 -- prp 127", "--gpus"},
        {"add --ram 1G -- prp 127", "--ram"},
        {"add --priority 1.5 -- prp 127", "--priority: '1.5' is not a whole number"},
        {"add --priority -1001 -- prp 127", "--priority"},
        {"add --after 1 -- prp 127", "no queue"},
        {"add --no-env -- prp 127", "--exec"},
        {"run --max-temp hot", "--max-temp"},
        {"reorder 1", "needs --priority"},
        {"pause all", "the job's id"},
        {"pause 1", "no queue"},
        {"wait 1", "no job 1"},
        {"cancel 1", "no queue"},
        {"log", "takes a job's id"},
        {"status --dir nowhere", "no folder"},
        {"worker", "starts its own"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "bad.txt", "10 0\n11 north\n12 0\n", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "%s", cases[i][0]);
        assert_status(quern, 2);
        assert_contains(quern->err, cases[i][1]);
    }
    g_autoptr(Quern) no_device = quern_run(dir, "add --device 99 -- prp 127");
    assert_status(no_device, 3);
    assert_states(dir, "");
    assert_listing(dir, ".", "bad.txt");
}

/* Characters of every length lie across any place where it may be cut into pieces. */
static void test_long_log_as_json(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) log = g_string_new(NULL);
    g_autoptr(GString) want = g_string_new(NULL);
    while (log->len < 1 << 20) {
        g_string_append(log, "\"\u00E9\u20AC\U0001F52D\xE9\n\033");
        g_string_append(want, "\"\u00E9\u20AC\U0001F52D\uFFFD\n\033");
    }
    add_job(dir, "--exec -- true");
    write_file(dir, "logs/1.log", log->str, -1);
    g_autofree char *out = g_strnfill((16 << 20) + 1, 'x');
    write_file(dir, "logs/1.out", memcpy(out, "ab", 2), -1);
    g_autoptr(Quern) quern = quern_run(dir, "log 1 --json");
    assert_status(quern, 0);
    g_assert_cmpstr(qn_json_get_text(quern->json, "state"), ==, "waiting");
    g_assert_true(g_str_equal(qn_json_get_text(quern->json, "log"), want->str));
    g_assert_true(g_str_equal(qn_json_get_text(quern->json, "output"), out + 1));
    g_assert_true(json_is_null(json_object_get(quern->json, "result")));
}

static void test_words_arrive_as_given(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir,
            "--exec -- printf '[%%s]' '' 'a b' \"it's\" '$HOME' '#*' 'x\ny' caf\xE9 '\033[2J'");
    g_autoptr(Quern) run = quern_run(dir, "run");
    assert_status(run, 0);
    assert_file(dir, "logs/1.out", "[][a b][it's][$HOME][#*][x\ny][caf\xE9][\033[2J]");
    g_autoptr(Quern) status = quern_run(dir, "status");
    g_assert_null(strchr(status->out, '\033'));
    g_assert_null(strchr(run->out, '\033'));
    assert_states(dir, "d");
}

static void test_names_and_long_words(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "a\033\n\xC2\x9B\xE9", "", -1);
    g_autoptr(Quern) named = quern_run(dir, "explain 'a\033\n\xC2\x9B\xE9'");
    assert_contains(named->out, "Settings: a???\uFFFD\n");
    g_autofree char *word = g_strnfill(100000, 'x');
    g_autoptr(Quern) refused = quern_run(dir, "bench %s", word);
    assert_contains(refused->err, "quern: 'xxx");
    assert_contains(refused->err, "xxx' is not a workload");
    g_assert_cmpuint(strlen(refused->err), <, 3000);
}

/* One job is added from within the folder, which is then moved, and one from outside. */
static void test_directories(void)
{
    g_autoptr(Scratch) top = scratch_new();
    g_autofree char *inside = g_build_filename(top, "first", "data", NULL);
    g_autofree char *first = g_build_filename(top, "first", NULL);
    g_autofree char *second = g_build_filename(top, "second", NULL);
    write_file(inside, "points.txt", POINTS, -1);
    write_file(top, "points.txt", POINTS "13 0\n", -1);
    add_job(inside, "--dir .. -- pairs points.txt " BINS " -o w.txt");
    add_job(top, "--dir first -- pairs points.txt " BINS " -o w.txt");
    g_assert_no_errno(rename(first, second));
    g_autoptr(Quern) run = quern_run("/", "run --dir %s", second);
    assert_status(run, 0);
    g_autofree char *three = read_file(second, "data/w.txt", NULL);
    g_autofree char *four = read_file(top, "w.txt", NULL);
    assert_contains(three, "\n0.5 1.5 2 nan");
    assert_contains(four, "\n0.5 1.5 3 nan");
}

static void test_failures_and_retry(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "points.txt", POINTS, -1);
    add_job(dir, "--exec -- test -e go");
    add_job(dir, "-- pairs points.txt " BINS);
    add_job(dir, "--exec --vram 2G -- true");
    add_job(dir, "-- prp 127");
    remove_file(dir, "points.txt");
    g_autoptr(Quern) first = quern_run(dir, ONE_DEVICE "run");
    assert_status(first, 1);
    assert_states(dir, "fffd");
    await_reason(dir, 1, "status 1");
    await_reason(dir, 2, "cannot read points.txt");
    await_reason(dir, 3, "needs 2 GiB, and the largest card, device 0, has 960 MiB");

    g_autoptr(Quern) with_done = quern_run(dir, "retry 1 4");
    assert_status(with_done, 2);
    g_autoptr(Quern) unknown = quern_run(dir, "retry 1 9");
    assert_contains(unknown->err, "no job 9");
    assert_states(dir, "fffd");
    write_file(dir, "go", "", -1);
    write_file(dir, "points.txt", POINTS, -1);
    quern_do(dir, "retry 1 2");
    g_autoptr(Quern) second = quern_run(dir, ONE_DEVICE "run");
    assert_status(second, 0);
    assert_states(dir, "ddfd");
}

static void test_cancel(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) run = quern_start(dir, TWO_DEVICES "run --watch");
    add_job(dir, "-- prp 216091");
    add_job(dir,
            "--exec -- sh -c 'trap \"touch ended\" TERM; touch begun; setsid sleep 999 & wait'");
    add_job(dir, "-- prp 127");
    add_job(dir, "-- prp 131");
    await_key(dir, 1, "done");
    await_file(dir, "begun");
    quern_do(dir, "cancel 3 1 2");
    await_states(dir, "cccd");
    await_file(dir, "ended");
    quern_await(run, "goes on from the checkpoint");
    quern_do(dir, "retry 1");
    quern_await(run, "prp-216091: resuming from");
    stop_run(run);
    assert_states(dir, "wccd");
    assert_results(dir, EXPONENTS(131));
    assert_no_process_is_left();
}

static void test_cancelled_line_stays(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=216091\nPRP=127\n", -1);
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    quern_await(run, "transform of");
    quern_do(dir, "cancel 1");
    assert_status(quern_wait(run), 0);
    assert_contains(run->err, "its job was cancelled");
    assert_states(dir, "cd");
    assert_file(dir, "worktodo.txt", "PRP=216091\n");
    remove_file(dir, "worktodo.txt"); /* As an editor may, for a moment. */
    quern_do(dir, "run");
    write_file(dir, "worktodo.txt", "PRP=216091\n", -1);
    assert_states(dir, "cd");
}

static void test_each_write_fails(void)
{
    unsigned n = 1;
    for (gboolean fired = TRUE; fired; n++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "points.txt", POINTS, -1);
        add_job(dir, "-- prp 131");
        add_job(dir, "-- pairs points.txt " BINS);
        g_autoptr(Quern) faulty = quern_run(dir, "QUERN_INJECT=write:%u run", n);
        fired = strstr(faulty->err, "injected fault") != NULL;
        if (faulty->status != 0)
            assert_status(faulty, 5);
        g_autoptr(Quern) again = quern_run(dir, "run");
        assert_status(again, 0);
        assert_states(dir, "dd");
        assert_results(dir, EXPONENTS(131));
        g_autofree char *table = read_file(dir, "logs/2.out", NULL);
        assert_contains(table, "\n0.5 1.5 2 nan");
        assert_listing(dir, "checkpoints", "");
    }
    g_assert_cmpuint(n, >, 10);
}

static void run_sql(const char *dir, const char *sql)
{
    g_autofree char *path = g_build_filename(dir, "queue.db", NULL);
    sqlite3 *db = NULL;
    g_assert_cmpint(sqlite3_open(path, &db), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(db, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    sqlite3_close(db);
}

/* Built from docs/formats.md alone, so a change that would strand users' queues fails here. */
static void test_store_format(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    run_sql(dir, "CREATE TABLE jobs (id INTEGER PRIMARY KEY, token, kind, app, command, program,"
                 " directory, wanted, gpus DEFAULT -1, cpus DEFAULT -1, silence_s DEFAULT 0,"
                 " work DEFAULT 1, size DEFAULT 0, task, vram DEFAULT 0, ram DEFAULT 0, state, run,"
                 " device DEFAULT -1, reason, result, restarts DEFAULT 0, rollbacks DEFAULT 0,"
                 " seconds DEFAULT 0);"
                 "CREATE TABLE lessons (app, size_class, device_id, driver, device, measured_at,"
                 " seconds_per_work, rates);"
                 "INSERT INTO jobs (token, kind, app, command, directory, state, run) VALUES"
                 " ('a1', 'command', 'prp', 'prp 127', '.', 'running', 'run-0');"
                 "INSERT INTO jobs (token, kind, app, command, program, directory, state) VALUES"
                 " ('a2', 'program', 'sh', 'sh -c ''touch ran''', '/bin/sh', '.', 'waiting');"
                 "INSERT INTO lessons VALUES ('sh', 0, 'card', '1', 0, 0, 90, '[2, 3, 1]');"
                 "PRAGMA application_id = 0x7175726e; PRAGMA user_version = 3;");
    g_autoptr(Quern) later = quern_run(dir, "run");
    assert_status(later, 2);
    assert_contains(later->err, "a later quern wrote it");

    run_sql(dir, "PRAGMA user_version = 1");
    g_autoptr(Quern) status = quern_run(dir, "status");
    assert_contains(status->out, "1m 30s left");
    assert_contains(status->out, "1 at a time: 100 %, 2: 150 %, 3: 50 %; keeping 2");
    g_autoptr(Quern) run = quern_run(dir, "run");
    assert_status(run, 0);
    assert_results(dir, EXPONENTS(127));
    g_assert_true(file_exists(dir, "ran"));

    /* A throughput record as old as can be is only measured again. */
    run_sql(dir, "UPDATE lessons SET measured_at = -9223372036854775807 - 1;"
                 "UPDATE jobs SET state = 'waiting' WHERE app = 'sh'");
    remove_file(dir, "ran");
    quern_do(dir, "run");
    g_assert_true(file_exists(dir, "ran"));

    static const char *const losses[] = {
        "UPDATE jobs SET gpus = 0", "UPDATE jobs SET gpus = -1, task = '../a'",
        "UPDATE jobs SET task = NULL, id = id - 1", "UPDATE jobs SET id = id + 9, app = NULL",
        "DELETE FROM jobs; UPDATE lessons SET app = NULL"};
    for (size_t i = 0; i < G_N_ELEMENTS(losses); i++) {
        run_sql(dir, losses[i]);
        g_autoptr(Quern) damaged = quern_run(dir, "status");
        assert_status(damaged, 2);
        assert_contains(damaged->err, "queue.db is damaged (a value in a row is missing or wrong)");
    }
}

static void test_unusable_store_is_left_alone(void)
{
    static const char text[] = "a file of that name, with more than a header's worth of text in it";
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "queue.db", text, -1);
    g_autoptr(Quern) damaged = quern_run(dir, "add -- prp 127");
    assert_status(damaged, 2);
    assert_contains(damaged->err, "queue.db is damaged");
    assert_file(dir, "queue.db", text);
    remove_file(dir, "queue.db");
    run_sql(dir, "CREATE TABLE jobs (title)");
    g_autoptr(Quern) foreign = quern_run(dir, "run");
    assert_status(foreign, 2);
    assert_contains(foreign->err, "another program's database");
}

static void test_status_tells_of_unreadable_work_file(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "\xFF\xFE\x01\xD8", -1); /* Half a character of UTF-16. */
    g_autoptr(Quern) status = quern_run(dir, "status");
    assert_contains(status->out, "1 failed");
    assert_contains(status->out, "worktodo.txt:1: this is not valid UTF-16LE");
}

static void test_store_is_taken_away(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "-- prp 216091");
    g_autoptr(Quern) run = quern_start(dir, "run --watch");
    await_key(dir, 1, "done");
    remove_file(dir, "queue.db");
    assert_status(quern_wait(run), 5);
    assert_contains(run->err, "queue.db has been moved or deleted");
    g_assert_true(file_exists(dir, "checkpoints/prp-216091.ckpt"));
}

static void test_adders_and_runs_together(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)quern_free);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < (round ? 3 : 12); i++)
            g_ptr_array_add(all,
                            quern_start(dir, round ? "run" : "add --exec -- sh -c 'echo >>ran'"));
        for (guint i = 0; i < all->len; i++)
            assert_status(quern_wait(all->pdata[i]), 0);
        g_ptr_array_set_size(all, 0);
    }
    assert_states(dir, "dddddddddddd");
    assert_file(dir, "ran", "\n\n\n\n\n\n\n\n\n\n\n\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    adopt_orphans();
    g_test_add_func("/queue/each-kind-of-job", test_each_kind_of_job);
    g_test_add_func("/queue/like-jobs-share-a-worker", test_only_like_jobs_share_a_worker);
    g_test_add_func("/queue/idle-worker", test_idle_worker_takes_any_job);
    g_test_add_func("/queue/refusals", test_refusals);
    g_test_add_func("/queue/words-arrive-as-given", test_words_arrive_as_given);
    g_test_add_func("/queue/long-log-as-json", test_long_log_as_json);
    g_test_add_func("/queue/names-and-long-words", test_names_and_long_words);
    g_test_add_func("/queue/directories", test_directories);
    g_test_add_func("/queue/failures-and-retry", test_failures_and_retry);
    g_test_add_func("/queue/cancel", test_cancel);
    g_test_add_func("/queue/cancelled-line-stays", test_cancelled_line_stays);
    g_test_add_func("/queue/each-write", test_each_write_fails);
    g_test_add_func("/queue/store-format", test_store_format);
    g_test_add_func("/queue/unusable-store", test_unusable_store_is_left_alone);
    g_test_add_func("/queue/unreadable-work-file", test_status_tells_of_unreadable_work_file);
    g_test_add_func("/queue/store-is-taken-away", test_store_is_taken_away);
    g_test_add_func("/queue/adders-and-runs-together", test_adders_and_runs_together);
    return g_test_run();
}
