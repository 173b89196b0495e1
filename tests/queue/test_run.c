/* `quern run`: work files, the locks shared with other programs, and long lists. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/program.h"

#define LISTING "checkpoints logs quern.log queue.db results.txt worktodo.txt"

static void test_files_as_people_save_them(void)
{
    static const char *const cases[][2] = {
        {"PRP=1,2,127,-1\nPRP=1,2,131,-1\n", ""},
        {"PRP=1,2,127,-1\r\nPRP=1,2,131,-1\r\n", ""},
        {"PRP=1,2,127,-1\rPRP=1,2,131,-1\r", ""},
        {"\xEF\xBB\xBFPRP=1,2,127,-1\nPRP=1,2,131,-1", "\xEF\xBB\xBF"},
        {"PRP=1,2,127,\u22121\nPRP=1,2,131,\u20131\u00A0\n", ""}, /* Pasted from a web page. */
        {"\n \t\r\n  PRP = 1, 2, 127, -1 \n\n\tprp=n/a,1,2,131,-1,60,0\t", "\n \t\r\n\n"},
        {"[Worker #1]\n# caf\xE9\nPrp=127 # soon\n;PRP=521\nPRPDC=131\n",
         "[Worker #1]\n# caf\xE9\n;PRP=521\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_file(dir, "worktodo.txt", cases[i][0], -1);
        g_autoptr(Quern) quern = quern_run(dir, "run --quiet");
        assert_status(quern, 0);
        g_assert_cmpstr(quern->err, ==, "");
        assert_results(dir, EXPONENTS(127, 131));
        assert_file(dir, "worktodo.txt", cases[i][1]);
        assert_listing(dir, ".", LISTING);
    }
}

static void test_lines_that_stay(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt",
               "Factor=" AID ",57600769,74,75\nPRP=127\nPRP=1,2,521,-1,60,0,5\n", -1);
    g_autoptr(Quern) first = quern_run(dir, "run");
    assert_status(first, 0);
    assert_contains(first->err, "worktodo.txt:1: leaving 'Factor=");
    assert_contains(first->err,
                    "worktodo.txt:3: leaving 'PRP=1,2,521,-1,60,0,5': this version does no PRP");
    assert_file(dir, "worktodo.txt", "Factor=" AID ",57600769,74,75\nPRP=1,2,521,-1,60,0,5\n");

    write_file(dir, "worktodo.txt", "PRP=129\nPRP=131\nPRP=4296225083\n\033[2Jwhat\n", -1);
    g_autoptr(Quern) second = quern_run(dir, "run --json");
    assert_status(second, 2);
    g_assert_cmpuint(json_array_size(json_object_get(second->json, "results")), ==, 1);
    g_assert_cmpuint(json_array_size(json_object_get(second->json, "left")), ==, 3);
    g_assert_null(strchr(second->err, '\033'));
    assert_file(dir, "worktodo.txt", "PRP=129\nPRP=4296225083\n\033[2Jwhat\n");
    assert_results(dir, EXPONENTS(127, 131));
}

static void test_failed_job_does_not_end_the_run(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=136279841\nPRP=127\n", -1);
    g_autoptr(Quern) quern = quern_run(dir, "run --vram 1M");
    assert_status(quern, 1);
    assert_contains(quern->err, "--vram allows 1 MiB");
    assert_results(dir, EXPONENTS(127));
    assert_file(dir, "worktodo.txt", "PRP=136279841\n");
}

static void test_notice_for_assignments(void)
{
    static const char notice[] = "must list the program name 'quern'";
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=N/A,1,2,113,-1\n", -1);
    g_autoptr(Quern) unassigned = quern_run(dir, "run");
    assert_status(unassigned, 0);
    g_assert_null(strstr(unassigned->err, notice));

    write_file(dir, "worktodo.txt", "PRP=" AID ",1,2,127,-1\nTest=" AID ",131,60,1\n", -1);
    g_autoptr(Quern) assigned = quern_run(dir, "run");
    assert_status(assigned, 0);
    assert_contains(assigned->err, notice);
    const char *said = strstr(assigned->err, notice);
    g_assert_null(strstr(said + 1, notice));
    g_assert_true(said < strstr(assigned->err, "transform of"));
}

static void test_nothing_to_do(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "run");
    assert_status(quern, 0);
    assert_contains(quern->err, "nothing to do");
    assert_file(dir, "worktodo.txt", NULL);
}

static void test_waits_for_another_programs_lock(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=127\n", -1);
    write_file(dir, "results.txt.lck", "", -1);
    g_autoptr(Quern) quern = quern_start(dir, "run");
    quern_await(quern, "waiting for results.txt.lck");
    assert_file(dir, "results.txt", NULL);
    write_file(dir, "worktodo.txt.lck", "", -1);
    remove_file(dir, "results.txt.lck");
    quern_await(quern, "waiting for worktodo.txt.lck");
    write_file(dir, "worktodo.txt", "PRP=127\nPRP=131\n", -1);
    remove_file(dir, "worktodo.txt.lck");
    quern_wait(quern);
    assert_status(quern, 0);
    assert_results(dir, EXPONENTS(127, 131));
}

static void test_clears_its_own_stale_lock(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=127\n", -1);
    write_file(dir, "worktodo.txt.lck", "quern lock\n", -1);
    write_file(dir, "results.txt.lck", "quern lock\n", -1);
    g_autoptr(Quern) quern = quern_run(dir, "run");
    assert_status(quern, 0);
    assert_results(dir, EXPONENTS(127));
    assert_listing(dir, ".", LISTING);
}

/* Returns with the program suspended in mid-job, but not in a transaction, for which any other
 * quern in the folder would wait. */
static Quern *start_and_suspend(const char *dir, const char *options)
{
    Quern *quern = quern_start(dir, "run %s", options);
    quern_await(quern, "transform of");
    g_autofree char *queue = g_build_filename(dir, "queue.db", NULL);
    const int fd = open(queue, O_RDWR | O_CLOEXEC);
    const struct flock whole = {.l_type = F_WRLCK};
    g_assert_no_errno(fcntl(fd, F_OFD_SETLKW, &whole));
    quern_signal_all(quern, SIGSTOP);
    siginfo_t stopped;
    g_assert_no_errno(waitid(P_PID, (id_t)quern->pid, &stopped, WSTOPPED));
    close(fd);
    return quern;
}

static void resume_to_the_end(Quern *quern)
{
    quern_signal_all(quern, SIGCONT);
    quern_wait(quern);
    assert_status(quern, 0);
}

static void test_line_rewritten_meanwhile(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=19937\n", -1);
    g_autoptr(Quern) quern = start_and_suspend(dir, "");
    write_file(dir, "worktodo.txt", "PRP=127\nPRP=" AID ",1,2,19937,-1,60,0\n", -1);
    resume_to_the_end(quern);
    assert_results(dir, EXPONENTS(19937, 127));
    g_autoptr(json_t) results = read_results(dir);
    g_assert_cmpstr(qn_json_get_text(json_array_get(results, 0), "aid"), ==, AID);
    assert_file(dir, "worktodo.txt", "");
}

static void test_command_completes_a_line(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=127\nPRP=" AID ",1,2,131,-1\n", -1);
    g_autoptr(Quern) quern = quern_run(dir, "prp 131 --json");
    assert_res64(quern, 131, 0);
    g_assert_cmpstr(qn_json_get_text(quern->json, "aid"), ==, AID);
    assert_file(dir, "worktodo.txt", "PRP=127\n");
}

static void test_result_is_shown_if_it_cannot_be_written(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=19949\n", -1);
    g_autoptr(Quern) quern = start_and_suspend(dir, "--no-proof");
    g_autofree char *checkpoints = g_build_filename(dir, "checkpoints", NULL);
    g_autofree char *elsewhere = g_build_filename(dir, "elsewhere", NULL);
    g_assert_no_errno(rename(checkpoints, elsewhere));
    write_file(dir, "checkpoints", "nothing can be written below a file", -1);
    quern_signal_all(quern, SIGCONT);
    quern_wait(quern);
    assert_status(quern, 5);
    assert_contains(
        quern->err,
        "\"exponent\": 19949, \"worktype\": \"PRP-3\", \"res64\": \"318883dd60290bba\"");
    assert_file(dir, "worktodo.txt", "PRP=19949\n");
}

static void test_one_job_runs_once_in_a_folder(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=19937\nPRP=127\n", -1);
    g_autoptr(Quern) first = start_and_suspend(dir, "");
    quern_fails(2, "another quern is running prp-19937", dir, "prp 19937");
    g_autoptr(Quern) second = quern_run(dir, "run");
    assert_status(second, 0);
    g_assert_null(strstr(second->err, "warning"));
    resume_to_the_end(first);
    assert_results(dir, EXPONENTS(127, 19937));
    assert_file(dir, "worktodo.txt", "");
}

/* Runs every `stride`th of the first 200 odd primes in one process, and returns its peak memory.
 * Each stride has jobs of all sizes, so each touches the same pages of the libraries. */
static long run_many(size_t stride)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    const size_t count = 200 / stride;
    g_autofree uint32_t *exponents = g_new0(uint32_t, count + 1);
    mpz_t prime;
    mpz_init_set_ui(prime, 2);
    for (size_t i = 0; i < count; i++) {
        for (size_t step = 0; step < stride; step++)
            mpz_nextprime(prime, prime);
        exponents[i] = (uint32_t)mpz_get_ui(prime);
        g_string_append_printf(lines, "PRP=%u\n", exponents[i]);
    }
    mpz_clear(prime);
    write_file(dir, "worktodo.txt", lines->str, -1);
    g_autoptr(Quern) quern = quern_run(dir, "run --quiet --max-tasks 1");
    assert_status(quern, 0);
    assert_results(dir, exponents);
    return quern->peak_kib;
}

static void test_memory_stays_flat(void)
{
#ifdef __SANITIZE_ADDRESS__
    run_many(1); /* Freed memory is held back here; the leak check takes the figure's place. */
#else
    const long few_kib = run_many(5);
    const long many_kib = run_many(1);
    g_test_message("peak memory: %ld KiB after 40 jobs, %ld KiB after 200", few_kib, many_kib);
    g_assert_cmpint(many_kib - few_kib, <, 3000); /* One leaked ring a job would be 6000. */
#endif
}

/* The supervisor looks at the whole of a long file only now and then. Still, no line that has been
 * taken out is done after that, and a new line is. */
static void test_long_file_replaced(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(lines, "Test=%032X,%d,60,1\n", i + 1, i % 2 ? 131 : 137);
    write_file(dir, "worktodo.txt", lines->str, -1);
    g_autoptr(Quern) quern = quern_start(dir, "run");
    quern_await(quern, "job 4: starting");
    write_file(dir, "worktodo.txt", "PRP=1,2,127,-1\n", -1);
    assert_status(quern_wait(quern), 0);
    g_autoptr(json_t) results = read_results(dir);
    const size_t count = json_array_size(results);
    g_assert_cmpuint(count, <, 3000);
    size_t new_ones = 0;
    for (size_t i = 0; i < count; i++)
        new_ones += get_int(json_array_get(results, i), "exponent") == 127 ? 1 : 0;
    g_assert_cmpuint(new_ones, ==, 1);
    g_autofree char *left = read_file(dir, "worktodo.txt", NULL);
    g_assert_cmpstr(left, ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/run/files-as-people-save-them", test_files_as_people_save_them);
    g_test_add_func("/run/lines-that-stay", test_lines_that_stay);
    g_test_add_func("/run/failed-job", test_failed_job_does_not_end_the_run);
    g_test_add_func("/run/notice-for-assignments", test_notice_for_assignments);
    g_test_add_func("/run/nothing-to-do", test_nothing_to_do);
    g_test_add_func("/run/another-programs-lock", test_waits_for_another_programs_lock);
    g_test_add_func("/run/stale-lock", test_clears_its_own_stale_lock);
    g_test_add_func("/run/line-rewritten", test_line_rewritten_meanwhile);
    g_test_add_func("/run/command-completes-a-line", test_command_completes_a_line);
    g_test_add_func("/run/unwritable-result", test_result_is_shown_if_it_cannot_be_written);
    g_test_add_func("/run/once-in-a-folder", test_one_job_runs_once_in_a_folder);
    g_test_add_func("/run/long-file-replaced", test_long_file_replaced);
    g_test_add_func("/run/memory-stays-flat", test_memory_stays_flat);
    return g_test_run();
}
