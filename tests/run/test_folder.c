/* Nothing in a work folder is lost: not to an output, an edit of the work file, or a stream that is
 * blocked or closed. test_sharing_a_folder.sh has the cases that need root. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "support/queues.h"

#define PAIRS "pairs d.txt --bins lin:0:10:2"

/* Outputs */

static Scratch *folder_with_points(void)
{
    Scratch *dir = scratch_new();
    quern_do(dir, "mock 300 -o d.txt");
    return dir;
}

static void test_own_files(void)
{
    static const char *const own[] = {
        "results.txt",  "results-3.txt",  "worktodo.txt",      "./x/../worktodo-0.txt",
        "queue.db",     "quern.log",      "proof/521-1.proof", "checkpoints/prp-607.ckpt",
        "logs/1.out",   "app_config.xml", "g12_1534.proof",    "alias",
        "elsewhere.txt"};
    g_autoptr(Scratch) dir = folder_with_points();
    quern_do(dir, "prp 521");
    write_file(dir, "x/.keep", "", -1);
    write_file(dir, "logs/.keep", "", -1);
    write_file(dir, "elsewhere.txt", "PRP=607\n", -1);
    g_auto(QnFd) folder = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_assert_no_errno(symlinkat("results.txt", folder, "alias"));
    g_assert_no_errno(symlinkat("elsewhere.txt", folder, "worktodo.txt"));
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        quern_fails(2, "own files", dir, "mock 10 -o %s", own[i]);
    quern_fails(2, "own files", dir, PAIRS " -o results.txt");
    quern_fails(2, "own files", dir, PAIRS " --dir x -o results.txt");
    quern_fails(2, "own files", dir, "add -- " PAIRS " -o results.txt");
    assert_results(dir, EXPONENTS(521));
    assert_file(dir, "worktodo.txt", "PRP=607\n");
    quern_fails(2, "own files", dir, "mock 10 -o x/results.txt"); /* It is a work folder by now. */
    write_file(dir, "y/.keep", "", -1);
    quern_do(dir, "mock 10 -o y/results.txt");
    quern_do(dir, "mock 10 -o logs/points.txt");
}

static void test_outputs_of_open_jobs(void)
{
    g_autoptr(Scratch) dir = folder_with_points();
    add_job(dir, "-- " PAIRS " -o w.txt");
    quern_fails(2, "w.txt is the output of job 1", dir, "add -- pairs d.txt --bins 1,2 -o ./w.txt");
    quern_fails(2, "w.txt is the output of job 1", dir, "add -- " PAIRS " -o w.txt");
    quern_fails(2, "w.txt is the output of job 1", dir, "pairs d.txt --bins 1,2 -o w.txt");
    quern_fails(2, "w.txt is the output of job 1", dir, "mock 10 -o w.txt");
    quern_do(dir, "cancel 1");
    add_job(dir, "-- pairs d.txt --bins 1,2 -o w.txt");
    quern_fails(2, "w.txt is the output of job 2", dir, "retry 1");
    quern_do(dir, "run");
    assert_states(dir, "cd");
    quern_do(dir, "retry 1");
}

/* A job for all devices is a command of its own, and its name follows its input. */
static void test_job_may_write_its_own_output(void)
{
    g_autoptr(Scratch) dir = folder_with_points();
    add_job(dir, "--device all -- " PAIRS " -o w.txt");
    quern_do(dir, "mock 200 --seed 9 -o d.txt");
    quern_do(dir, "run");
    assert_states(dir, "d");
}

static void test_outputs_of_running_commands(void)
{
    g_autoptr(Scratch) dir = folder_with_points();
    g_autoptr(Quern) first = quern_start(dir, "QUERN_INJECT=stall:1 " PAIRS " -o w.txt");
    quern_await(first, "stalls after");
    quern_fails(2, "another job that is running", dir, "pairs d.txt --bins 1,2 -o w.txt --dir b");
    quern_do(dir, "pairs d.txt --bins 1,2 -o v.txt");
    quern_kill_after(first, "stalls after");
    quern_do(dir, "pairs d.txt --bins 1,2 -o w.txt");
}

/* Work lines */

static void append(int fd, const char *line)
{
    g_assert_true(qn_fd_write(fd, line, strlen(line)));
}

/* With O_APPEND, as `>>` opens it; and with a place of its own, as `>` does. */
static void test_feeder_keeps_the_file_open(const void *flags)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "worktodo.txt", NULL);
    g_auto(QnFd) feeder = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | GPOINTER_TO_INT(flags), 0666);
    write_file(dir, "worktodo.txt.new", "PRP=607\n", -1);
    append(feeder, "# mine\nPRP=127\n");
    quern_do(dir, "run");
    append(feeder, "Test=N/A,131,30,0\nPRP=3\n");
    quern_do(dir, "run --max-tasks 1");
    assert_file(dir, "worktodo.txt", "# mine\n#done  \n#done            \n#done\n");
    append(feeder, "PRP=521\n");
    qn_fd_close(&feeder);
    quern_do(dir, "run");
    g_autoptr(json_t) results = read_results(dir);
    g_assert_cmpuint(json_array_size(results), ==, 4);
    assert_file(dir, "worktodo.txt", "# mine\n");
    assert_file(dir, "worktodo.txt.new", "PRP=607\n");
}

/* Short files and long ones are shortened in different ways. Each line that is appended while quern
 * works must be there in the end, once. */
static void test_appending_all_the_while(const void *padding)
{
    static const uint32_t exponents[] = {3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 0};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *comment = g_strnfill(GPOINTER_TO_SIZE(padding), '#');
    g_autoptr(GString) lines = g_string_new(NULL);
    for (const uint32_t *p = exponents; *p; p++)
        g_string_append_printf(lines, "PRP=%u\n", *p);
    g_autoptr(GString) want = g_string_append_c(g_string_new(comment), '\n');
    write_file(dir, "worktodo.txt", g_string_append(lines, want->str)->str, -1);
    g_autofree char *path = g_build_filename(dir, "worktodo.txt", NULL);
    g_autoptr(Quern) run = quern_start(dir, "run");
    for (gboolean is_over = FALSE; !is_over; g_usleep(2000)) {
        g_auto(QnFd) fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
        append(fd, "#\n");
        g_string_append(want, "#\n");
        qn_fd_close(&fd);
        g_autofree char *said = read_file(run->streams, "err", NULL);
        is_over = strstr(said, " done, ") != NULL;
    }
    assert_status(quern_wait(run), 0);
    assert_results_in_any_order(dir, exponents);
    g_autofree char *left = read_file(dir, "worktodo.txt", NULL);
    g_autoptr(GRegex) done = g_regex_new("#done *\n", 0, 0, NULL);
    g_autofree char *kept = g_regex_replace_literal(done, left, -1, 0, "", 0, NULL);
    g_assert_cmpstr(kept, ==, want->str);
}

#define RESULT(type, p, status, aid)                                                               \
    "{\"status\":\"" status "\", \"exponent\":" p ", \"worktype\":\"" type "\", \"aid\":\"" aid    \
    "\"}\n"

static void test_assignment_with_a_result(void)
{
    static const struct {
        const char *line, *result;
        const char *done; /* What is then appended; or NULL. */
    } cases[] = {
        {"PRP=" AID ",1,2,127,-1\n", RESULT("PRP-3", "127", "P", AID), NULL},
        {"Test=" AID ",127,30,1\n", RESULT("LL", "\"127\"", "P", AID), NULL},
        {"PRP=" AID ",1,2,127,-1,30,1\n", RESULT("PRP-3", "127", "P", AID), NULL},
        {"PRP=" AID ",1,2,131,-1,7,1\n", RESULT("PM1", "131", "F", AID), NULL},
        {"PRP=" AID ",1,2,127,-1,30,1\n", RESULT("P-1", "127", "NF", AID), "PRP-3"},
        {"PRP=" AID ",1,2,127,-1\n", RESULT("P-1", "127", "NF", AID), "PRP-3"},
        {"PRP=" AID ",1,2,127,-1\n", RESULT("PRP-3", "131", "C", AID), "PRP-3"},
        {"PRPDC=" AID ",1,2,127,-1\n",
         RESULT("PRP-3", "127", "P", "FEDCBA9876543210FEDCBA9876543210"), "PRP-3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", cases[i].line, -1);
        write_file(dir, "results.txt", cases[i].result, -1);
        quern_do(dir, "run");
        assert_file(dir, "worktodo.txt", "");
        g_autoptr(json_t) results = read_results(dir);
        g_assert_cmpuint(json_array_size(results), ==, cases[i].done ? 2 : 1);
        g_assert_cmpstr(qn_json_get_text(json_array_get(results, 1), "worktype"), ==,
                        cases[i].done);
    }
}

static mode_t mode_of(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    struct stat info;
    g_assert_no_errno(stat(path, &info));
    return info.st_mode & 0777;
}

static void test_private_work_file(void)
{
    static const char *const holders[] = {"quern.log", "queue.db", "results.txt", "logs",
                                          "checkpoints"};
    umask(002);
    for (mode_t mode = 0600; mode <= 0644; mode = mode == 0600 ? 0640 : mode + 4) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", "PRP=" AID ",1,2,127,-1\n", -1);
        g_autofree char *path = g_build_filename(dir, "worktodo.txt", NULL);
        g_assert_no_errno(chmod(path, mode));
        quern_do(dir, "run");
        for (size_t i = 0; i < G_N_ELEMENTS(holders); i++) {
            g_assert_cmpuint(mode_of(dir, holders[i]) & 0044, ==, mode & 0044);
            g_assert_cmpuint(mode_of(dir, holders[i]) & 0020, ==, mode & 0040 ? 0020 : 0);
        }
        g_assert_cmpuint(mode_of(dir, "worktodo.txt"), ==, mode);
    }
}

/* Streams */

static void test_blocked_stdout(const void *command)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "GFN=5,30\nGFN=5,54\nGFN=5,96\n", -1);
    write_file(dir, "list", "5,30\n5,54\n5,96\n", -1);
    int ends[2];
    g_assert_no_errno(pipe2(ends, O_CLOEXEC));
    g_auto(QnFd) unread = ends[0];
    g_auto(QnFd) full = ends[1];
    const int room = fcntl(full, F_SETPIPE_SZ, 4096);
    g_autofree char *filling = g_strnfill(room, '\n');
    append(full, filling);
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    GPid pid = 0;
    g_assert_true(g_spawn_async_with_fds(dir, words, NULL,
                                         G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                         NULL, &pid, -1, full, full, NULL));
    qn_fd_close(&full);
    for (gboolean has_all = FALSE; !has_all; g_usleep(10000)) {
        g_autofree char *results = read_file(dir, "results.txt", NULL);
        has_all =
            results && strstr(results, "30^") && strstr(results, "54^") && strstr(results, "96^");
    }
    g_autoptr(GString) printed = g_string_new(NULL);
    char piece[256];
    for (ssize_t count; (count = read(unread, piece, sizeof piece)) > 0;)
        g_string_append_len(printed, piece, count);
    int status = -1;
    g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
    g_assert_cmpint(status, ==, 0);
    assert_contains(printed->str, "\n30^{2^5} + 1 is a probable prime");
    assert_contains(printed->str, "\n96^{2^5} + 1 is a probable prime");
}

static void test_closed_streams(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    int status = -1;
    char *script = "QUERN_LEDGER_DIR=ledger quern prp 521 <&- >&- 2>&- && "
                   "! grep -rq -e transform -e probable ledger && ! grep -q '^prp-521' quern.log";
    g_spawn_sync(dir, (char *[]){"sh", "-c", script, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                 NULL, NULL, &status, NULL);
    g_assert_cmpint(status, ==, 0);
    assert_results(dir, EXPONENTS(521));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/folder/outputs/own-files", test_own_files);
    g_test_add_func("/folder/outputs/open-jobs", test_outputs_of_open_jobs);
    g_test_add_func("/folder/outputs/running-commands", test_outputs_of_running_commands);
    g_test_add_data_func("/folder/lines/appending-feeder", GINT_TO_POINTER(O_APPEND),
                         test_feeder_keeps_the_file_open);
    g_test_add_data_func("/folder/lines/writing-feeder", NULL, test_feeder_keeps_the_file_open);
    g_test_add_data_func("/folder/lines/short-file", GSIZE_TO_POINTER(1),
                         test_appending_all_the_while);
    g_test_add_data_func("/folder/lines/long-file", GSIZE_TO_POINTER(5000),
                         test_appending_all_the_while);
    g_test_add_func("/folder/lines/answered", test_assignment_with_a_result);
    g_test_add_data_func("/folder/streams/blocked-run", "quern run --max-tasks 1",
                         test_blocked_stdout);
    g_test_add_data_func("/folder/streams/blocked-list", "quern gfn --list list",
                         test_blocked_stdout);
    g_test_add_func("/folder/streams/closed", test_closed_streams);
    g_test_add_func("/folder/private-work-file", test_private_work_file);
    g_test_add_func("/folder/own-output", test_job_may_write_its_own_output);
    return g_test_run();
}
