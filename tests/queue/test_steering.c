/* What an operator does with a queue: pauses, priorities, prerequisites, waiting and clearing. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/queues.h"

#define NOTE_ID "sh -c 'echo $QUERN_JOB >>order'"

static gboolean is_suspended(json_int_t pid)
{
    QnProcess process;
    g_assert_true(qn_process_read((QnPid)pid, &process));
    return process.suspended;
}

static void await_no_claim(const char *dir)
{
    for (int poll = 0;; poll++, g_usleep(20000)) {
        g_autoptr(Quern) devices = quern_run(dir, ONE_DEVICE "devices");
        if (!strstr(devices->out, " holds "))
            return;
        g_assert_cmpint(poll, <, 1000);
    }
}

static void test_paused_task_frees_the_card(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--gpus 1 -- prp 216091");
    add_job(dir, "--gpus 1 -- prp 127");
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    await_key(dir, 1, "done");
    quern_do(dir, "pause 1");
    await_states(dir, "pd");
    await_no_claim(dir);
    g_assert_true(file_exists(dir, "checkpoints/prp-216091.ckpt"));
    quern_fails(2, "job 2 is done, so it cannot be resumed", dir, "resume 1 2");
    quern_do(dir, "resume");
    assert_states(dir, "pd");
    g_autoptr(Quern) resumed = quern_run(dir, "resume 1");
    g_assert_cmpstr(resumed->out, ==, "job 1 is resumed\n");
    quern_await(run, "prp-216091: resuming from");

    quern_do(dir, "pause");
    await_states(dir, "wd");
    await_reason(dir, 1, "the queue is paused");
    await_no_claim(dir);
    stop_run(run);
    g_assert_cmpint(await_key(dir, 1, "restarts"), ==, 0);
}

/* The pause is longer than both of the timeouts by which the program could stall. */
static void test_paused_program_is_suspended(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec --stall-timeout 1 -- sh -c 'echo >>starts; setsid sleep 999 & "
                 "echo $! >new; mv new pid; until test -e go; do echo; sleep 0.02; done'");
    g_autoptr(Quern) run = quern_start(dir, "run --stall-timeout 1");
    await_file(dir, "pid");
    g_autofree char *pid = read_file(dir, "pid", NULL);
    quern_do(dir, "pause");
    await_states(dir, "p");
    write_file(dir, "go", "", -1);
    g_usleep(2 * G_TIME_SPAN_SECOND);
    g_assert_true(is_suspended(g_ascii_strtoll(pid, NULL, 10)));
    assert_states(dir, "p");
    quern_do(dir, "resume");
    assert_status(quern_wait(run), 0);
    assert_file(dir, "starts", "\n");
    assert_no_process_is_left();
}

static void test_pause_outlasts_the_run(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=127\n", -1);
    quern_do(dir, "pause");
    g_autoptr(Quern) run = quern_start(dir, "run");
    quern_await(run, "job 1 is waiting, as the queue is paused");
    add_job(dir, "--exec -- " UNTIL_GO);
    quern_do(dir, "resume");
    await_states(dir, "dr");
    quern_do(dir, "pause 2");
    await_states(dir, "dp");
    stop_run(run);
    assert_no_process_is_left();
    assert_states(dir, "dp");
    quern_do(dir, "cancel 2");
    quern_do(dir, "retry 2");
    assert_states(dir, "dw");
}

static void test_suspended_run_is_the_reason(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) run = quern_start(dir, "run --watch");
    add_job(dir, "--exec --gpus 9 -- true");
    await_reason(dir, 1, "it needs 9");
    kill(run->pid, SIGSTOP);
    await_reason(dir, 1, "`quern run` is suspended");
    kill(run->pid, SIGCONT);
    stop_run(run);
    await_reason(dir, 1, "no `quern run` is working");
}

enum {
    JOBS = 24,
};

typedef struct {
    int priority;
    int after[2]; /* Ids, or 0. */
    gboolean fails;
    char state;
} Plan;

/* The state of the first prerequisite that has failed or waits, or else 'd'. */
static char state_before(const Plan *plans, int id, int *culprit)
{
    char state = 'd';
    for (int i = 0; i < 2; i++) {
        const int other = plans[id].after[i];
        if (other && plans[other].state != 'd' && state != 'f') {
            state = plans[other].state;
            *culprit = other;
        }
    }
    return state;
}

/* What one job at a time must do: the ids in the order of their starts. */
static char *simulate(Plan *plans)
{
    GString *order = g_string_new(NULL);
    for (;;) {
        int next = 0;
        for (int id = 1; id <= JOBS; id++) {
            const char before = state_before(plans, id, &(int){0});
            if (plans[id].state == 'w' && before == 'f')
                plans[id].state = 'f';
            if (plans[id].state == 'w' && before == 'd' &&
                (!next || plans[id].priority > plans[next].priority))
                next = id;
        }
        if (!next)
            return g_string_free(order, FALSE);
        g_string_append_printf(order, "%d\n", next);
        plans[next].state = plans[next].fails ? 'f' : 'd';
    }
}

static void test_random_order(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    Plan plans[JOBS + 1] = {{0}};
    for (int id = 1; id <= JOBS; id++) {
        Plan *plan = &plans[id];
        *plan = (Plan){g_test_rand_int_range(-1, 3), {0}, g_test_rand_int_range(0, 7) == 0, 'w'};
        g_autoptr(GString) after = g_string_new(NULL);
        for (int i = 0; i < 2 && id > 1 && g_test_rand_bit(); i++) {
            plan->after[i] = g_test_rand_int_range(1, id);
            g_string_append_printf(after, " --after %d", plan->after[i]);
        }
        add_job(dir, "--exec --gpus 0 --priority %d%s -- sh -c 'echo $QUERN_JOB >>order; exit %d'",
                plan->priority, after->str, plan->fails);
    }
    plans[JOBS].priority = 9;
    quern_do(dir, "reorder --priority 9 %d", JOBS);
    quern_free(quern_run(dir, "run --max-tasks 1"));
    g_autofree char *order = simulate(plans);
    assert_file(dir, "order", order);
    g_autoptr(json_t) status = read_status(dir);
    for (int id = 1; id <= JOBS; id++) {
        g_assert_cmpint(*get_text(job_in(status, id), "state"), ==, plans[id].state);
        if (state_before(plans, id, &(int){0}) != 'f')
            continue;
        const char *reason = get_text(job_in(status, id), "reason");
        g_assert_true(g_pattern_match_simple("--after: job * has failed", reason));
        const int named = (int)g_ascii_strtoll(reason + strlen("--after: job "), NULL, 10);
        g_assert_true(named == plans[id].after[0] || named == plans[id].after[1]);
        g_assert_cmpint(plans[named].state, ==, 'f');
    }
}

static void test_prerequisite_makes_the_input(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "source", "10 0\n11 0\n12 0\n", -1);
    add_job(dir, "--exec -- sh -c 'test -e go && cp source points && cp /bin/true tool'");
    quern_fails(2, "cannot read points", dir, "add -- pairs points --bins 0.5,1.5");
    quern_fails(2, "--mode", dir, "add --after 1 -- pairs points --bins 0.5,1.5 --mode x");
    quern_fails(2, "--after: there is no job 2", dir, "add --after 2 -- prp 127");
    add_job(dir, "--after 1 -- pairs points --bins 0.5,1.5");
    add_job(dir, "--after 2 --exec -- ./tool");
    await_reason(dir, 3, "--after: job 2 is not done yet");
    quern_fails(1, "0 done, 3 failed", dir, "run");
    await_reason(dir, 3, "--after: job 2 has failed");
    write_file(dir, "go", "", -1);
    quern_do(dir, "retry 3 2 1");
    quern_do(dir, "run");
    g_autofree char *table = read_file(dir, "logs/2.out", NULL);
    assert_contains(table, "\n0.5 1.5 2 nan");
    assert_states(dir, "ddd");
}

static void test_prerequisite_is_writing_the_input(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "points", "10 0\n11", -1);
    add_job(dir, "--exec -- sh -c 'echo \" 0\" >>points'");
    quern_fails(2, "too short", dir, "add -- pairs points --bins 0.5,1.5");
    add_job(dir, "--after 1 -- pairs points --bins 0.5,1.5");
    quern_do(dir, "run");
    g_autofree char *table = read_file(dir, "logs/2.out", NULL);
    assert_contains(table, "\n0.5 1.5 1 nan");
}

/* A job that is cleared takes its outcome with it: only a done one lets its dependants start. */
static void test_prerequisites_that_never_come(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- true");
    quern_do(dir, "run");
    add_job(dir, "--exec -- true");
    add_job(dir, "--exec -- true");
    add_job(dir, "--exec --gpus 9 -- true");
    for (int id = 1; id <= 4; id++)
        add_job(dir, "--exec --after %d -- " NOTE_ID, id);
    quern_do(dir, "cancel 2 3");
    quern_do(dir, "clear 1 3");
    g_autoptr(Quern) run = quern_run(dir, "run");
    assert_file(dir, "order", "5\n");
    assert_contains(run->err, "job 6: failed: --after: job 2 was cancelled");
    assert_contains(run->err, "job 7: failed: --after: job 3 has left the queue undone");
    assert_contains(run->err, "job 8 is left waiting: --after: job 4 is not done yet");
}

static void test_wait_and_follow(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- sh -c 'echo one; until test -e go; do sleep 0.02; done; echo two'");
    add_job(dir, "--exec -- false");
    g_autoptr(Quern) first = quern_start(dir, "wait 1 --json");
    g_autoptr(Quern) all = quern_start(dir, "wait");
    g_autoptr(Quern) follower = quern_start(dir, "log --follow 1");
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    for (gboolean has_printed = FALSE; !has_printed; g_usleep(20000)) {
        g_autofree char *out = read_file(follower->streams, "out", NULL);
        has_printed = strstr(out, "\none\n") != NULL;
    }
    g_assert_cmpint(waitpid(first->pid, NULL, WNOHANG), ==, 0);
    write_file(dir, "go", "", -1);
    assert_status(quern_wait(first), 0);
    g_assert_cmpstr(get_text(json_array_get(json_object_get(first->json, "jobs"), 0), "state"), ==,
                    "done");
    assert_status(quern_wait(all), 1);
    assert_contains(all->err, "job 2 has failed: it ended with status 1");
    assert_status(quern_wait(follower), 0);
    assert_contains(follower->out, "\ntwo\n");
    g_assert_true(strstr(follower->out, "\none\n") == g_strrstr(follower->out, "\none\n"));
    quern_wait(run);
}

static void test_clear(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- echo result");
    add_job(dir, "--exec -- false");
    write_file(dir, "worktodo.txt", "PRP=999999937\n", -1);
    quern_free(quern_run(dir, "run --vram 1M"));
    add_job(dir, "--exec -- true");
    assert_states(dir, "dffw");
    quern_fails(2, "job 4 is waiting, so it cannot be cleared", dir, "clear 1 4");
    quern_fails(2, "while its line is in the work file", dir, "clear 3");
    quern_do(dir, "clear");
    assert_states(dir, "ffw");
    assert_file(dir, "logs/1.out", "result\n");
    quern_do(dir, "cancel 4");
    quern_do(dir, "clear --all");
    assert_states(dir, "f");
    assert_listing(dir, "checkpoints", "");
    g_assert_cmpint(add_job(dir, "--exec -- true"), ==, 5);
}

static void test_on_finish(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec --app '$(touch a) `touch b`' -- echo '$(touch c)'");
    add_job(dir, "--exec --after 1 -- false");
    write_file(dir, "hook",
               "sleep 0.1; echo \"$QUERN_JOB_ID|$QUERN_JOB_STATE|$QUERN_JOB_APP|$QUERN_JOB_COMMAND|"
               "$QUERN_JOB_MESSAGE|$(cat \"$QUERN_JOB_OUTPUT\")\" >>\"$QUERN_JOB_FOLDER/told\"\n"
               "echo said; test $QUERN_JOB_ID != 2 || { quern add -- prp 127; exit 7; }\n",
               -1);
    g_autoptr(Quern) run = quern_run(dir, "run --json --on-finish '. ./hook'");
    g_assert_nonnull(run->json);
    assert_file(dir, "told",
                "1|done|$(touch a) `touch b`|echo '$(touch c)'||$(touch c)\n"
                "2|failed|false|false|it ended with status 1; see `quern log 2`|\n"
                "3|done|prp|prp 127|2^127 - 1 is a probable prime|\n");
    g_assert_false(file_exists(dir, "a") || file_exists(dir, "b") || file_exists(dir, "c"));
    assert_contains(run->err, "job 2: the command of --on-finish ended with status 7");
    g_autofree char *log = read_file(dir, "logs/1.log", NULL);
    assert_contains(log, "\nsaid\n");
}

static char *only_file_in(const char *dir, const char *subfolder)
{
    g_autofree char *path = g_build_filename(dir, subfolder, NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    char *file = g_build_filename(path, g_dir_read_name(listing), NULL);
    g_assert_null(g_dir_read_name(listing));
    return file;
}

static void test_environment(void)
{
    static const char show[] = "sh -c 'echo \"$WORD|${OTHER-unset}|$CUDA_VISIBLE_DEVICES\"'";
    g_autoptr(Scratch) dir = scratch_new();
    const mode_t mask = umask(0);
    quern_do(dir, "'WORD=se cret\n\xE9=$x' CUDA_VISIBLE_DEVICES=7 add --exec -- %s", show);
    umask(mask);
    g_autofree char *kept = only_file_in(dir, "checkpoints");
    struct stat info;
    g_assert_no_errno(stat(kept, &info));
    g_assert_cmpint(info.st_mode & 0777, ==, 0600);
    gsize size = 0;
    g_autofree char *store = read_file(dir, "queue.db", &size);
    g_assert_null(memmem(store, size, "se cret", strlen("se cret")));
    quern_do(dir, "WORD=mine add --exec --no-env -- %s", show);
    write_file(dir, "checkpoints/0123.environment", "of an add that was killed", -1);
    quern_do(dir, "WORD=run OTHER=set run");
    assert_file(dir, "logs/1.out", "se cret\n\xE9=$x|unset|0\n");
    assert_file(dir, "logs/2.out", "run|set|0\n");
    assert_listing(dir, "checkpoints", "");

    /* Another environment could give another result. */
    add_job(dir, "--exec -- touch ran");
    g_autofree char *lost = only_file_in(dir, "checkpoints");
    g_assert_no_errno(truncate(lost, 100));
    quern_fails(1, "the environment that it was added with cannot be used", dir, "run");
    g_assert_false(file_exists(dir, "ran"));
}

/* root's other files go to the folder's owner. */
static void test_environment_of_root(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    if (geteuid() != 0 || chown(dir, 61001, 61001) != 0) {
        g_test_skip("only root can give a folder away");
        return;
    }
    g_autoptr(Quern) added = quern_run(dir, "add --exec -- true");
    assert_contains(added->err, "job 1 will fail under the `quern run` of the folder's owner");
    g_autofree char *kept = only_file_in(dir, "checkpoints");
    struct stat info;
    g_assert_no_errno(stat(kept, &info));
    g_assert_cmpint(info.st_uid, ==, 0);
    g_assert_cmpint(info.st_mode & 0777, ==, 0600);
}

static void test_environment_under_a_cap(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- sh -c 'grep -q libquern-cap /proc/$$/maps && echo $QUERN_CAP_BYTES'");
    quern_do(dir, ONE_DEVICE "cap 300M -- quern run");
    assert_file(dir, "logs/1.out", "314572800\n");
}

static int status_into_closed_pipe(const char *dir, const char *command)
{
    int ends[2];
    g_assert_no_errno(pipe(ends));
    close(ends[0]);
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    GPid pid = 0;
    g_assert_true(g_spawn_async_with_fds(dir, words, NULL,
                                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                             G_SPAWN_STDERR_TO_DEV_NULL,
                                         NULL, NULL, &pid, -1, ends[1], -1, NULL));
    close(ends[1]);
    int status = 0;
    g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* As after `| head`. A result that nobody has read is still a failure. */
static void test_reader_leaves(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- true");
    g_assert_cmpint(status_into_closed_pipe(dir, "quern status"), ==, 0);
    g_assert_cmpint(status_into_closed_pipe(dir, "quern log --follow 1"), ==, 0);
    g_assert_cmpint(status_into_closed_pipe(dir, "quern devices --json"), ==, 0);
    g_assert_cmpint(status_into_closed_pipe(dir, "quern mock 5"), ==, 5);
}

/* Runs `quern top` on a terminal, with a file of keys as its keyboard. */
static void press(const char *dir, const char *keys)
{
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    g_assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    g_auto(QnFd) screen = qn_file_open(ptsname(terminal), QN_OPEN_READ | QN_OPEN_WRITE);
    write_file(dir, "keys", keys, -1);
    g_autofree char *path = g_build_filename(dir, "keys", NULL);
    g_auto(QnFd) keyboard = qn_file_open(path, QN_OPEN_READ);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "TERM", "vt100", TRUE);
    GPid pid = 0;
    g_assert_true(g_spawn_async_with_fds(dir, (char *[]){"quern", "top", NULL}, environment,
                                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                         NULL, &pid, keyboard, screen, -1, NULL));
    qn_fd_close(&screen);
    char shown[4096];
    while (read(terminal, shown, sizeof shown) > 0)
        continue;
    int status = -1;
    g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
    g_assert_cmpint(status, ==, 0);
    close(terminal);
}

static void test_keys_of_top(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (int i = 0; i < 3; i++)
        add_job(dir, "--exec -- true");
    press(dir, "pcjjpq");
    assert_states(dir, "wpw");
    press(dir, "jpjcnq");
    assert_states(dir, "www");
    press(dir, "jjjkcyPq");
    assert_states(dir, "wcw");
    await_reason(dir, 1, "the queue is paused");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    adopt_orphans();
    g_test_add_func("/steering/paused-task", test_paused_task_frees_the_card);
    g_test_add_func("/steering/paused-program", test_paused_program_is_suspended);
    g_test_add_func("/steering/pause-outlasts-the-run", test_pause_outlasts_the_run);
    g_test_add_func("/steering/suspended-run", test_suspended_run_is_the_reason);
    g_test_add_func("/steering/random-order", test_random_order);
    g_test_add_func("/steering/prerequisite-makes-the-input", test_prerequisite_makes_the_input);
    g_test_add_func("/steering/half-written-input", test_prerequisite_is_writing_the_input);
    g_test_add_func("/steering/prerequisites-that-never-come", test_prerequisites_that_never_come);
    g_test_add_func("/steering/wait-and-follow", test_wait_and_follow);
    g_test_add_func("/steering/clear", test_clear);
    g_test_add_func("/steering/on-finish", test_on_finish);
    g_test_add_func("/steering/environment", test_environment);
    g_test_add_func("/steering/environment-of-root", test_environment_of_root);
    g_test_add_func("/steering/environment-under-a-cap", test_environment_under_a_cap);
    g_test_add_func("/steering/reader-leaves", test_reader_leaves);
    g_test_add_func("/steering/keys-of-top", test_keys_of_top);
    return g_test_run();
}
