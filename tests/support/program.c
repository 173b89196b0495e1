#include "support/program.h"
#include "os/os.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/files.h"

/* A failed test must not leave its quern running. Few descriptors make a leak of them show. */
static void set_up_child(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, 128});
}

static QnFd create_stream(const Quern *quern, const char *name)
{
    g_autofree char *path = g_build_filename(quern->streams, name, NULL);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

char *built_library(const char *name)
{
    return g_canonicalize_filename(g_test_get_filename(G_TEST_BUILT, name, NULL), NULL);
}

const char *preload(const char *name)
{
    g_autofree char *file = g_strdup_printf("lib%s.so", name);
    g_autofree char *path = built_library(file);
    g_autofree char *setting = g_strdup_printf("'LD_PRELOAD=%s'", path);
    return g_intern_string(setting);
}

void add_mock_card(const char *dir)
{
    g_autofree char *driver = built_library("libmock_driver.so");
    write_file(dir, "vendors/mock.icd", driver, -1);
}

char *on_mock_card(const char *dir)
{
    g_autofree char *nvml = built_library("nvml");
    add_mock_card(dir);
    return g_strdup_printf("MOCK_DRIVER=gpu OCL_ICD_VENDORS=%s/vendors/ LD_LIBRARY_PATH=%s", dir,
                           nvml);
}

Quern *quern_start(const char *dir, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_auto(GStrv) words = NULL;
    g_assert_true(g_shell_parse_argv(line, NULL, &words, NULL));
    g_auto(GStrv) environment = g_get_environ();
    char **word = words;
    for (; *word && g_ascii_isupper(**word) && strchr(*word, '='); word++) {
        g_auto(GStrv) setting = g_strsplit(*word, "=", 2);
        environment = g_environ_setenv(environment, setting[0], setting[1], TRUE);
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "quern");
    g_strv_builder_addv(builder, (const char **)word);
    g_auto(GStrv) argv = g_strv_builder_end(builder);

    Quern *quern = g_new0(Quern, 1);
    quern->streams = scratch_new();
    g_auto(QnFd) out = create_stream(quern, "out");
    g_auto(QnFd) err = create_stream(quern, "err");
    g_autoptr(GError) error = NULL;
    g_spawn_async_with_fds(dir, argv, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                           set_up_child, NULL, &quern->pid, -1, out, err, &error);
    g_assert_no_error(error);
    return quern;
}

Quern *quern_wait(Quern *quern)
{
    int status = 0;
    struct rusage usage;
    g_assert_cmpint(wait4(quern->pid, &status, 0, &usage), ==, quern->pid);
    quern->status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    quern->peak_kib = usage.ru_maxrss;
    quern->out = read_file(quern->streams, "out", NULL);
    quern->err = read_file(quern->streams, "err", NULL);
    quern->json = json_loads(quern->out, JSON_REJECT_DUPLICATES, NULL);
    if (strstr(quern->err, "Sanitizer") || strstr(quern->err, "runtime error") ||
        strstr(quern->err, "GLib-"))
        g_error("quern reported a bug:\n%s", quern->err);
    return quern;
}

gboolean quern_says(const Quern *quern, const char *text)
{
    for (;; g_usleep(2000)) {
        siginfo_t ended = {0};
        g_assert_no_errno(waitid(P_PID, quern->pid, &ended, WEXITED | WNOHANG | WNOWAIT));
        g_autofree char *said = read_file(quern->streams, "err", NULL);
        if (strstr(said, text) || ended.si_pid)
            return strstr(said, text) != NULL;
    }
}

void quern_await(const Quern *quern, const char *text)
{
    if (!quern_says(quern, text))
        g_error("quern ended without saying '%s':\n%s", text,
                read_file(quern->streams, "err", NULL));
}

void quern_kill_after(Quern *quern, const char *text)
{
    quern_await(quern, text);
    kill(quern->pid, SIGKILL);
    assert_status(quern_wait(quern), -SIGKILL);
}

GArray *quern_descendants(const Quern *quern)
{
    g_autoptr(GArray) processes = qn_process_descendants(quern->pid);
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(GPid));
    for (guint i = 0; i < processes->len; i++)
        g_array_append_val(pids, g_array_index(processes, QnProcess, i).pid);
    return pids;
}

void quern_signal_all(const Quern *quern, int signal)
{
    g_autoptr(GArray) pids = quern_descendants(quern);
    g_array_append_val(pids, quern->pid);
    for (guint i = 0; i < pids->len; i++)
        kill(g_array_index(pids, GPid, i), signal);
}

void quern_free(Quern *quern)
{
    scratch_free(quern->streams);
    json_decref(quern->json);
    g_free(quern->out);
    g_free(quern->err);
    g_free(quern);
}

void assert_status_at(const char *where, const Quern *quern, int want)
{
    if (quern->status != want)
        g_error("%s: status %d, not %d:\n%s%s", where, quern->status, want, quern->err, quern->out);
}

void quern_done_at(const char *where, Quern *quern)
{
    assert_status_at(where, quern, 0);
    quern_free(quern);
}

void quern_failed_at(const char *where, Quern *quern, int status, const char *text)
{
    assert_status_at(where, quern, status);
    assert_contains_at(where, quern->err, text);
    if (*quern->out)
        g_error("%s: it failed, yet printed:\n%s", where, quern->out);
    quern_free(quern);
}

json_int_t get_int(const json_t *object, const char *key)
{
    g_assert_true(json_is_integer(json_object_get(object, key)));
    return json_integer_value(json_object_get(object, key));
}

double get_number(const json_t *object, const char *key)
{
    g_assert_true(json_is_number(json_object_get(object, key)));
    return qn_json_get_number(object, key);
}

const char *get_text(const json_t *object, const char *key)
{
    g_assert_cmpuint(json_string_length(json_object_get(object, key)), >, 0);
    return qn_json_get_text(object, key);
}

double bin_value(const Quern *quern, size_t bin, const char *key)
{
    const json_t *value =
        json_object_get(json_array_get(json_object_get(quern->json, "bins"), bin), key);
    g_assert_true(json_is_number(value) || json_is_null(value));
    return json_is_null(value) ? NAN : json_number_value(value);
}

json_t *read_results(const char *dir)
{
    json_t *results = json_array();
    g_autofree char *text = read_file(dir, "results.txt", NULL);
    for (const char *line = text; line && *line; line = strchr(line, '\n') + 1) {
        g_assert_nonnull(strchr(line, '\n'));
        json_t *result = json_loadb(line, strcspn(line, "\n"), JSON_REJECT_DUPLICATES, NULL);
        g_assert_nonnull(result);
        json_array_append_new(results, result);
    }
    return results;
}

static void assert_verdict(const json_t *result, uint32_t p)
{
    g_autofree char *want = oracle_res64(p, 0);
    g_assert_cmpint(get_int(result, "exponent"), ==, p);
    g_assert_cmpstr(qn_json_get_text(result, "res64"), ==, want);
    g_assert_cmpstr(qn_json_get_text(result, "status"), ==,
                    g_str_equal(want, "0000000000000001") ? "P" : "C");
}

static int by_exponent(const void *first, const void *second)
{
    return (int)(get_int(*(json_t *const *)first, "exponent") -
                 get_int(*(json_t *const *)second, "exponent"));
}

static void assert_verdicts(const char *dir, const uint32_t *exponents, gboolean sort)
{
    g_autoptr(json_t) results = read_results(dir);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(results); i++)
        g_ptr_array_add(list, json_array_get(results, i));
    if (sort)
        g_ptr_array_sort(list, by_exponent);
    size_t count = 0;
    for (; exponents[count] && count < list->len; count++)
        assert_verdict(list->pdata[count], exponents[count]);
    g_assert_cmpuint(exponents[count], ==, 0);
    g_assert_cmpuint(list->len, ==, count);
}

void assert_results(const char *dir, const uint32_t *exponents)
{
    assert_verdicts(dir, exponents, FALSE);
}

void assert_results_in_any_order(const char *dir, const uint32_t *exponents)
{
    assert_verdicts(dir, exponents, TRUE);
}

void assert_res64(const Quern *quern, uint32_t p, uint64_t iterations)
{
    assert_status(quern, 0);
    if (iterations == 0) {
        assert_verdict(quern->json, p);
        return;
    }
    g_autofree char *want = oracle_res64(p, iterations);
    g_assert_cmpuint(get_int(quern->json, "iterations"), ==, iterations);
    g_assert_cmpstr(qn_json_get_text(quern->json, "res64"), ==, want);
}

const json_t *assert_findings(const Quern *quern, const char *want)
{
    const json_t *findings = json_object_get(quern->json, "findings");
    const json_t *last = NULL;
    g_autoptr(GString) got = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (g_str_equal(qn_json_get_text(finding, "status"), "ok"))
            continue;
        g_string_append_printf(got, "%s%s %s", got->len ? ", " : "",
                               qn_json_get_text(finding, "check"),
                               qn_json_get_text(finding, "status"));
        g_assert_nonnull(get_text(finding, "fix"));
        last = finding;
    }
    if (!findings || !g_str_equal(got->str, want))
        g_error("found '%s', not '%s':\n%s%s", got->str, want, quern->out, quern->err);
    assert_status(quern, strstr(want, "failed") != NULL);
    g_assert_cmpint(json_is_true(json_object_get(quern->json, "ok")), ==, quern->status == 0);
    return last;
}
