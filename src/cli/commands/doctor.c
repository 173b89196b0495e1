/* doctor.c: `quern doctor` says why OpenCL does not work, and `quern probe` is its child. */
#include "doctor/doctor.h"
#include "base/files.h"
#include "cli/session.h"
#include "doctor/probe.h"
#include "io/output.h"
#include "io/text.h"

enum {
    MAX_SAVED_BYTES = 4 << 20,
};

static const QnOption OPTIONS[] = {
    {"unit", "NAME", "examine a systemd service's settings, by its name or file, and not the host",
     QN_TEXT},
    {"save", "FILE", "also write the findings to FILE, as --json prints them", QN_TEXT},
    {"compare", "FILE", "also list how the findings that FILE has saved differ from these",
     QN_TEXT},
    {"timeout", "S", "a driver has hung after S seconds, or 10 S while it compiles",
     QN_REAL(1, 3600), .preset = "15"},
    {0},
};

static const char *text_or_dash(const json_t *object, const char *key)
{
    return qn_json_get_text(object, key) ? qn_json_get_text(object, key) : "-";
}

/* A cure is not wrapped, so that it can be pasted. */
static void print_finding(Console *console, const json_t *finding, gboolean quiet)
{
    const char *status = text_or_dash(finding, "status");
    const gboolean is_ok = g_str_equal(status, "ok");
    if (is_ok && quiet)
        return;
    g_autofree char *label = is_ok ? g_strdup(status) : g_ascii_strup(status, -1);
    g_autofree char *lead =
        g_strdup_printf("%-7.7s %-10.20s ", label, text_or_dash(finding, "check"));
    console_print_wrapped(console, lead, text_or_dash(finding, "detail"));
    const char *fix = qn_json_get_text(finding, "fix");
    g_auto(GStrv) lines = g_strsplit(fix ? fix : "", "\n", -1);
    if (*lines)
        console_print(console, "%19sTo mend it:", "");
    for (char **line = lines; *line; line++)
        console_print(console, "%21s%s", "", *line);
}

static void print_findings(Console *console, const json_t *report, gboolean quiet)
{
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        print_finding(console, json_array_get(findings, i), quiet);
}

static void print_differences(Console *console, const char *path, const json_t *saved,
                              const json_t *differences)
{
    console_print(console,
                  json_array_size(differences) ? "\nWhere %s differs from here:"
                                               : "\nNothing in %s differs from here.",
                  path);
    for (size_t i = 0; i < json_array_size(differences); i++) {
        const json_t *difference = json_array_get(differences, i);
        console_print(console, "  %-22s there: %s", text_or_dash(difference, "fact"),
                      text_or_dash(difference, "saved"));
        console_print(console, "%25shere:  %s", "", text_or_dash(difference, "here"));
    }
    if (!json_is_false(json_object_get(saved, "ok")))
        return;
    console_print(console, "\nWhat failed there:");
    print_findings(console, saved, TRUE);
}

static char *verdict_of(const json_t *report, gboolean is_of_unit)
{
    const json_t *findings = json_object_get(report, "findings");
    size_t warnings = 0;
    size_t failures = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *status = qn_json_get_text(json_array_get(findings, i), "status");
        warnings += g_str_equal(status, "warning") ? 1 : 0;
        failures += g_str_equal(status, "failed") ? 1 : 0;
    }
    const char *good =
        is_of_unit ? "None of its settings is known to break OpenCL" : "OpenCL works here";
    if (failures)
        return g_strdup_printf("%zu check%s failed", failures, failures > 1 ? "s have" : " has");
    return warnings ? g_strdup_printf("%s, but see the warning%s", good, warnings > 1 ? "s" : "")
                    : g_strdup(good);
}

static void print_trial(Console *console, const char *command)
{
    console_print(
        console,
        "\nTo examine the host as that service sees it, and set that beside this shell's view:\n"
        "  %s --json > service.json\n  quern doctor --compare service.json",
        command);
    if (g_regex_match_simple(" '?/(home|root|tmp)/[^=]* doctor$", command, G_REGEX_RAW, 0))
        console_print(console, "The service may not see this copy of quern; `sudo make install` "
                               "puts one where it does.");
}

/* An editor may have changed the file's encoding, or a redirection put text around the JSON. */
static json_t *read_saved(const char *path, GError **error)
{
    g_autoptr(GBytes) file = qn_file_read(path, MAX_SAVED_BYTES, error);
    g_autoptr(QnText) text = file ? qn_text_new(file, path, error) : NULL;
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; text && i < qn_text_lines(text); i++) {
        if (all->len || *qn_text_line(text, i) == '{')
            g_string_append(all, qn_text_line(text, i));
    }
    g_autoptr(json_t) saved = json_loads(all->str, JSON_DISABLE_EOF_CHECK, NULL);
    if (json_is_object(json_object_get(saved, "view")))
        return g_steal_pointer(&saved);
    if (text)
        qn_error_set(error, QN_ERROR_INPUT,
                     "--compare: %s is not what `quern doctor --save` or `--json` writes", path);
    return NULL;
}

static gboolean save(Session *session, const char *path, GError **error)
{
    g_autofree char *line = qn_json_line(session->output);
    char *text = g_strconcat(line, "\n", NULL);
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    g_autoptr(QnOutputLock) lock = session_claim_output(session, path, error);
    return lock && qn_output_write(&session->rt, path, content, error);
}

static gboolean conclude(Session *session, const json_t *saved, const char *trial, GError **error)
{
    const QnArgs *args = session->args;
    g_autofree char *verdict = verdict_of(session->output, trial != NULL);
    g_autoptr(json_t) differences = saved ? qn_reports_compare(saved, session->output) : NULL;
    if (!session->json) {
        print_findings(&session->console, session->output, session->console.quiet);
        console_print(&session->console, session->console.quiet ? "%s." : "\n%s.", verdict);
        if (trial)
            print_trial(&session->console, trial);
        if (saved)
            print_differences(&session->console, qn_args_get(args, "compare"), saved, differences);
    }
    if (qn_args_get(args, "save") && !save(session, qn_args_get(args, "save"), error))
        return FALSE;
    json_object_update_new(session->output,
                           qn_json_pack("{so* sO*}", "command", trial ? qn_json_text(trial) : NULL,
                                        "differences", differences));
    if (!json_is_true(json_object_get(session->output, "ok")))
        session_reject(session, verdict);
    return TRUE;
}

static gboolean run(Session *session, GError **error)
{
    const QnArgs *args = session->args;
    const char *unit = qn_args_get(args, "unit");
    QnExamination how = {&session->rt, qn_args_get(args, "device"), qn_args_number(args, "timeout"),
                         session->run_options.max_vram};
    if (unit && qn_args_get(args, "compare"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--unit reads settings, and --compare needs a whole examination; --unit "
                       "alone prints the commands for that");
    g_autoptr(json_t) saved =
        qn_args_get(args, "compare") ? read_saved(qn_args_get(args, "compare"), error) : NULL;
    if (*error || (qn_args_get(args, "save") && !qn_output_check(qn_args_get(args, "save"), error)))
        return FALSE;
    g_auto(QnFindings) findings = qn_findings_new();
    g_autofree char *trial = NULL;
    if (!(unit ? qn_examine_unit(&how, unit, &findings, &trial, error)
               : qn_examine_host(&how, &findings, error)))
        return FALSE;
    json_object_update_new(session->output, qn_findings_report(&findings));
    return conclude(session, saved, trial, error);
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "Find out whether OpenCL works, why not, and how to mend it; it changes nothing",
    .example = "quern doctor; quern doctor --unit boinc-client",
    .queued = QUEUED_ON_DEVICE,
    .options = OPTIONS,
    .only_informs = TRUE,
    .run = run,
};

/* What a driver prints must not get between the messages. */
static gboolean serve(Session *session, GError **error)
{
    (void)error;
    g_auto(QnFd) messages = qn_stdout_divert();
    session->rt.cache_dir = NULL; /* The compiler is under test. */
    session->rt.ledger_missed = TRUE;
    qn_probe_serve(&session->rt, &session->run_options, session->args->operands, messages);
    return TRUE;
}

const Command probe_command = {
    .name = QN_PROBE_COMMAND,
    .operands = "WHAT [WHICH]",
    .summary = "Call a driver for `quern doctor`",
    .example = "quern " QN_PROBE_COMMAND " all",
    .hidden = TRUE,
    .run = serve,
};
