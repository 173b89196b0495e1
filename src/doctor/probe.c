#include "doctor/probe.h"

#include <inttypes.h>

#include "base/units.h"
#include "device/info.h"
#include "doctor/child.h"

static const double SLOW_FACTOR = 10; /* For a step that may wait for a compiler. */
static const double LEAVING_S = 2;

enum {
    QUOTED_LINES = 3,
    QUOTED_BYTES = 300,
};

void qn_probe_clear(QnProbe *probe)
{
    json_decref(probe->passed);
    json_decref(probe->devices);
    g_free(probe->step);
    g_free(probe->symptom);
}

static double limit_after(const char *out, double limit_s)
{
    if (g_str_has_suffix(out, "{\"over\": true}\n"))
        return LEAVING_S;
    return g_str_has_suffix(out, "\"slow\": true}\n") ? SLOW_FACTOR * limit_s : limit_s;
}

/* Debian's loader takes a library in the first variable, and Khronos' loader in the second. */
static char **environment_for(const char *library, const char *without)
{
    char **environment = g_get_environ();
    if (without)
        environment = g_environ_unsetenv(environment, without);
    if (!library)
        return environment;
    environment = g_environ_setenv(environment, "OCL_ICD_VENDORS", library, TRUE);
    environment = g_environ_setenv(environment, "OCL_ICD_FILENAMES", library, TRUE);
    return g_environ_unsetenv(environment, QN_VISIBLE_DEVICES);
}

static gboolean is_device(const json_t *device)
{
    return qn_json_get_text(device, "id") && qn_json_get_text(device, "name") &&
           qn_json_get_text(device, "driver");
}

/* TRUE if the child has got to its end. */
static gboolean read_messages(const char *out, QnProbe *probe)
{
    g_auto(GStrv) lines = g_strsplit(out, "\n", -1);
    gboolean over = FALSE;
    for (char **line = lines; *line; line++) {
        g_autoptr(json_t) message = json_loads(*line, 0, NULL);
        if (qn_json_get_text(message, "step")) {
            g_free(probe->step);
            probe->step = g_strdup(qn_json_get_text(message, "step"));
        }
        if (qn_json_get_text(message, "passed"))
            json_array_append_new(probe->passed,
                                  qn_json_pack("{ss ss}", "step", probe->step, "detail",
                                               qn_json_get_text(message, "passed")));
        if (!probe->symptom)
            probe->symptom = g_strdup(qn_json_get_text(message, "failed"));
        if (is_device(json_object_get(message, "device")))
            json_array_append(probe->devices, json_object_get(message, "device"));
        probe->call_failed |= json_is_true(json_object_get(message, "call_failed"));
        over |= json_object_get(message, "over") != NULL;
    }
    return over;
}

static char *describe_end(const QnChildRun *run)
{
    if (run->hung)
        return g_strdup_printf("it hangs: no answer in %s",
                               qn_format_duration((double)(int)run->silent_s).text);
    if (run->end.signal)
        return g_strdup_printf("it crashes, with signal %d (%s)", run->end.signal,
                               g_strsignal(run->end.signal));
    return g_strdup_printf("it crashes, with status %d", run->end.status);
}

static void quote_last_words(GString *err, char **symptom)
{
    g_auto(GStrv) lines = g_strsplit(g_strstrip(err->str), "\n", -1);
    const guint count = g_strv_length(lines);
    g_autofree char *last = g_strjoinv(" / ", lines + count - MIN(count, QUOTED_LINES));
    g_autofree char *before = *last ? *symptom : NULL;
    if (before)
        *symptom = g_strdup_printf("%s, after printing \"%.*s\"", before, QUOTED_BYTES, last);
}

gboolean qn_probe_run(const QnExamination *how, const char *library, const char *without,
                      const char *what, const char *operand, QnProbe *probe, GError **error)
{
    *probe = (QnProbe){.passed = json_array(), .devices = json_array(), .step = g_strdup("start")};
    g_auto(GStrv) environment = environment_for(library, without);
    g_autofree char *vram = g_strdup_printf("--vram=%" PRIu64 "K", (how->max_vram + 1023) / 1024);
    const char *const words[] = {
        "quern", QN_PROBE_COMMAND, how->max_vram ? vram : "--quiet", "--", what, operand, NULL};
    const QnChildOrder order = {
        {qn_process_program(), words, environment, NULL}, how->limit_s, limit_after};
    g_auto(QnChildRun) run;
    g_autoptr(GError) failure = NULL;
    if (!qn_child_run(how->rt, &order, &run, &failure)) {
        probe->symptom = g_strdup(failure->message);
        return qn_not_stopped(how->rt, error);
    }
    if (!read_messages(run.out->str, probe) && !probe->symptom) {
        probe->hung = run.hung;
        probe->crashed = !run.hung;
        probe->symptom = describe_end(&run);
    }
    if (probe->symptom)
        quote_last_words(run.err, &probe->symptom);
    else
        g_clear_pointer(&probe->step, g_free);
    return TRUE;
}
