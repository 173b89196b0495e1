/* stress.c: `quern stress` tests a card's memory and arithmetic, and gives a verdict. */
#include "stress/stress.h"
#include "base/units.h"
#include "cli/session.h"

enum {
    SHOWN_FAULTS = 8,
};

static const QnOption OPTIONS[] = {
    {"minutes", "M", "test for about M minutes, and at least one round", QN_REAL(0, 100000),
     .preset = "5"},
    {"stall-timeout", "S", "a device that finishes nothing for S seconds has hung",
     QN_STALL_SECONDS, .preset = QN_USUAL_STALL_S},
    {0},
};

/* A test's name, its heading and its unit. One memory test stands for all the memory tests. */
static const char *const COLUMNS[][3] = {
    {"inversions", "memory", "GB/s"}, {"fp32", "fp32", "GFLOP/s"}, {"fp64", "fp64", "GFLOP/s"},
    {"integer", "integer", "GOP/s"},  {"fft", "fft", "it/s"},      {"ntt", "ntt", "it/s"},
};

static void append_figure(GString *line, int width, const json_t *figure)
{
    const double value = json_number_value(figure);
    if (json_is_number(figure))
        g_string_append_printf(line, " %*.*f", width, value < 99.95 ? 1 : 0, value);
    else
        g_string_append_printf(line, " %*s", width, "-");
}

static void print_heading(Console *console)
{
    for (size_t row = 1; row <= 2; row++) {
        g_autoptr(GString) line = g_string_new(NULL);
        g_string_printf(line, "%8s %6s %6s", row == 1 ? "time" : "", row == 1 ? "temp" : "C",
                        row == 1 ? "power" : "W");
        for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++)
            g_string_append_printf(line, " %8s", COLUMNS[i][row]);
        console_print(console, "%s", line->str);
    }
}

static void print_round(void *user, const json_t *report, const json_t *round)
{
    Session *session = user;
    if (session->json)
        return;
    if (json_array_size(json_object_get(report, "rounds")) == 1)
        print_heading(&session->console);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%8s", qn_format_duration(qn_json_get_number(round, "seconds")).text);
    append_figure(line, 6, json_object_get(round, "temperature_c"));
    append_figure(line, 6, json_object_get(round, "power_w"));
    for (size_t i = 0; i < G_N_ELEMENTS(COLUMNS); i++)
        append_figure(line, 8, json_object_get(json_object_get(round, "rates"), COLUMNS[i][0]));
    console_print(&session->console, "%s%s", line->str,
                  json_is_true(json_object_get(round, "shared")) ? "  (shared)" : "");
}

static void print_errors(Console *console, const json_t *test)
{
    const char *name = qn_json_get_text(test, "name");
    const char *said = qn_json_get_text(test, json_object_get(test, "crash") ? "crash" : "error");
    const double errors = qn_json_get_number(test, "errors");
    const json_t *faults = json_object_get(test, "faults");
    if (said)
        console_print(console, "%s: %s", name, said);
    else if (!faults)
        console_print(console, "%s: %.0f wrong result%s", name, errors, errors > 1 ? "s" : "");
    if (faults)
        console_print(console, "%s: %.0f wrong word%s between %s and %s, in the bits %s", name,
                      errors, errors > 1 ? "s" : "", qn_json_get_text(test, "from"),
                      qn_json_get_text(test, "to"), qn_json_get_text(test, "bits"));
    for (size_t i = 0; i < MIN(json_array_size(faults), SHOWN_FAULTS); i++) {
        const json_t *fault = json_array_get(faults, i);
        console_print(console, "    at %s: wrote %s, read %s", qn_json_get_text(fault, "address"),
                      qn_json_get_text(fault, "expected"), qn_json_get_text(fault, "found"));
    }
}

static void print_verdict(Console *console, const json_t *report)
{
    const json_t *tests = json_object_get(report, "tests");
    for (size_t i = 0; i < json_array_size(tests); i++) {
        if (qn_json_get_number(json_array_get(tests, i), "errors") > 0)
            print_errors(console, json_array_get(tests, i));
    }
    console_print(console, "\n%s.", qn_json_get_text(report, "verdict"));
    const json_t *advice = json_object_get(report, "advice");
    for (size_t i = 0; i < json_array_size(advice); i++)
        console_print_wrapped(console, "  - ", json_string_value(json_array_get(advice, i)));
}

static gboolean run(Session *session, GError **error)
{
    const double minutes = qn_args_number(session->args, "minutes");
    QnDevice *device = session_device(session, error);
    if (!device)
        return FALSE;
    const QnStress how = {device, &session->run_options, 60 * minutes, print_round, session};
    const gboolean ok = qn_stress_run(&how, session->output, error);
    const char *verdict = qn_json_get_text(session->output, "verdict");
    if (verdict && !session->json)
        print_verdict(&session->console, session->output);
    if (ok && !json_is_true(json_object_get(session->output, "ok")))
        session_reject(session, verdict);
    return ok;
}

const Command stress_command = {
    .name = "stress",
    .summary = "Test a card's memory and arithmetic under full load, as after overclocking",
    .example = "quern stress --minutes 10",
    .queued = QUEUED_ON_DEVICE,
    .options = OPTIONS,
    .shares = SHARES_SLICE_OPTIONS,
    .run = run,
};
