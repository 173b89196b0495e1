#include "support/queues.h"
#include "os/os.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_US = 20000,
    POLLS = 6000, /* No test of speed: it only turns a hang into a message. */
};

json_int_t add_job(const char *dir, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *words = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(Quern) quern = quern_run(dir, "add --json %s", words);
    assert_status(quern, 0);
    return get_int(quern->json, "id");
}

void configure_app(const char *dir, const char *app, const char *tags)
{
    g_autofree char *text =
        g_strdup_printf("<app_config><app><name>%s</name>%s</app></app_config>\n", app, tags);
    write_file(dir, "app_config.xml", text, -1);
}

json_t *read_status(const char *dir)
{
    g_autoptr(Quern) quern = quern_run(dir, "status --json");
    assert_status(quern, 0);
    return json_incref(quern->json);
}

const json_t *job_in(const json_t *status, json_int_t id)
{
    return json_array_get(json_object_get(status, "jobs"), (size_t)id - 1);
}

static char *states_in(const json_t *status)
{
    GString *states = g_string_new(NULL);
    for (json_int_t id = 1; job_in(status, id); id++)
        g_string_append_c(states, *qn_json_get_text(job_in(status, id), "state"));
    return g_string_free(states, FALSE);
}

void assert_states(const char *dir, const char *want)
{
    g_autoptr(json_t) status = read_status(dir);
    g_autofree char *states = states_in(status);
    if (!g_str_equal(states, want))
        g_error("the states are not %s: %s", want, qn_json_line(status));
}

/* Returns the first status that has all of these which are not NULL. */
static json_t *await_status(const char *dir, const char *states, json_int_t id, const char *key,
                            const char *part)
{
    for (int poll = 0;; poll++, g_usleep(POLL_US)) {
        g_autoptr(json_t) status = read_status(dir);
        g_autofree char *now = states_in(status);
        const json_t *value = key ? json_object_get(job_in(status, id), key) : NULL;
        if ((!states || g_str_equal(now, states)) && (!key || value) &&
            (!part || (json_is_string(value) && strstr(json_string_value(value), part))))
            return g_steal_pointer(&status);
        if (poll == POLLS / 2)
            g_error("waited in vain for %s: %s",
                    states ? states
                    : part ? part
                           : key,
                    qn_json_line(status));
    }
}

void await_states(const char *dir, const char *want)
{
    json_decref(await_status(dir, want, 0, NULL, NULL));
}

void await_reason(const char *dir, json_int_t id, const char *part)
{
    json_decref(await_status(dir, NULL, id, "reason", part));
}

json_int_t await_key(const char *dir, json_int_t id, const char *key)
{
    g_autoptr(json_t) status = await_status(dir, NULL, id, key, NULL);
    return (json_int_t)json_number_value(json_object_get(job_in(status, id), key));
}

void await_file(const char *dir, const char *name)
{
    for (int poll = 0; !file_exists(dir, name); poll++, g_usleep(POLL_US))
        g_assert_cmpint(poll, <, POLLS);
}

void stop_run(Quern *run)
{
    kill(run->pid, SIGTERM);
    assert_status(quern_wait(run), 128 + SIGTERM);
}

void adopt_orphans(void)
{
    g_assert_no_errno(prctl(PR_SET_CHILD_SUBREAPER, 1));
}

void assert_no_process_is_left(void)
{
    for (int poll = 0;; poll++, g_usleep(POLL_US)) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        g_autoptr(GArray) left = qn_process_descendants(getpid());
        if (left->len == 0)
            return;
        if (poll == POLLS / 4)
            g_error("process %d is left", g_array_index(left, QnProcess, 0).pid);
    }
}
