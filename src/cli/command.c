#include "cli/command.h"

#include "base/error.h"
#include "base/number.h"
#include "queue/entry.h"
#include "workloads/workloads.h"

static const QnOption COMMON_OPTIONS[] = {
    {"dir", "DIR", "the work folder, for checkpoints, results and the log", QN_TEXT, .preset = "."},
    QN_DEVICE_OPTIONS,
    {"json", NULL, "print one JSON object on stdout, also on failure", QN_FLAG},
    {"quiet", NULL, "print only results, warnings and errors", QN_FLAG},
    {"help", NULL, "show this help", QN_FLAG},
    {"version", NULL, "show the version", QN_FLAG},
    {0},
};

static const QnOption LIST_OPTIONS[] = {
    {"at-once", "N", "with --list, run N jobs at a time (default: as many as fill the device)",
     QN_COUNT(1, 64)},
    {0},
};

static const QnOption BOINC_OPTIONS[] = {
    {"boinc", NULL, "run as a BOINC task (default: only in a slot of BOINC's client)", QN_FLAG},
    {0},
};

GArray *all_commands(void)
{
    static const Command *const others[] = {
        &combine_command, &mock_command,    &run_command,    &add_command,    &status_command,
        &top_command,     &log_command,     &wait_command,   &pause_command,  &resume_command,
        &reorder_command, &cancel_command,  &retry_command,  &clear_command,  &worker_command,
        &explain_command, &devices_command, &bench_command,  &doctor_command, &probe_command,
        &stress_command,  &cap_command,     &manual_command,
    };
    GArray *commands = g_array_new(FALSE, FALSE, sizeof(Command));
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        const Command command = workload_command(*workload);
        if ((*workload)->parse)
            g_array_append_val(commands, command);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_array_append_vals(commands, others[i], 1);
    return commands;
}

GPtrArray *command_options(const Command *command)
{
    const QnWorkload *own = command ? command->workload : NULL;
    const SharedOptions shares = command ? command->shares : SHARES_COMMON_OPTIONS;
    GPtrArray *options = g_ptr_array_new();
    qn_options_add(options, command ? command->options : NULL);
    qn_options_add(options, own && own->list.read ? LIST_OPTIONS : NULL);
    qn_options_add(options, shares == SHARES_KERNEL_OPTIONS ? qn_slice_options : NULL);
    for (const QnWorkload *const *each = qn_workloads; *each; each++) {
        if (shares < SHARES_KERNEL_OPTIONS || (own && own != *each))
            continue;
        qn_options_add(options, shares == SHARES_JOB_OPTIONS ? (*each)->lines.options : NULL);
        qn_options_add(options, (*each)->kernel_options);
    }
    qn_options_add(options, shares == SHARES_JOB_OPTIONS ? qn_task_options : NULL);
    qn_options_add(options, shares >= SHARES_SLICE_OPTIONS ? qn_slice_options : NULL);
    qn_options_add(options, own ? BOINC_OPTIONS : NULL);
    qn_options_add(options, COMMON_OPTIONS);
    return options;
}

gboolean is_job_option(const char *name)
{
    g_autoptr(GPtrArray) options = command_options(&(Command){.shares = SHARES_JOB_OPTIONS});
    return qn_option_named(COMMON_OPTIONS, name) ? g_str_equal(name, "vram")
                                                 : qn_options_find(options, name) != NULL;
}

static void set_flag(CommandLine *line, const char *name)
{
    qn_args_add(&line->args, qn_option_named(COMMON_OPTIONS, name), "");
}

const Command *command_of(const CommandLine *line)
{
    return line->has_command ? &line->command : NULL;
}

static gboolean set_command(CommandLine *line, const char *name, GError **error)
{
    if (g_str_equal(name, "help")) {
        set_flag(line, "help");
        return TRUE;
    }
    g_autoptr(GArray) commands = all_commands();
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < commands->len; i++) {
        const Command *command = &g_array_index(commands, Command, i);
        if (g_str_equal(command->name, name)) {
            line->command = *command;
            line->has_command = TRUE;
            return TRUE;
        }
        if (!command->hidden)
            g_string_append_printf(known, "%s%s", i ? ", " : "", command->name);
    }
    return qn_fail(error, QN_ERROR_INPUT, "'%s' is not a command; there are %s", name, known->str);
}

/* Reads --NAME, --NAME=VALUE, --NAME VALUE, -L VALUE or -LVALUE at *words, and moves past it. There
 * are no abbreviations, since a later option could break them. */
static gboolean read_option(CommandLine *line, char ***words, GError **error)
{
    const char *word = *(*words)++;
    const gboolean is_long = word[1] == '-';
    const size_t length = is_long ? strcspn(word + 2, "=") : 1;
    g_autofree char *name =
        word[1] == 'o' ? g_strdup("output") : g_strndup(word + (is_long ? 2 : 1), length);
    g_autoptr(GPtrArray) options = command_options(command_of(line));
    const QnOption *option = qn_options_find(options, name);
    if (!option)
        return qn_fail(error, QN_ERROR_INPUT, "'%s' is not an option here; see `quern %s%s--help`",
                       word, line->has_command ? line->command.name : "",
                       line->has_command ? " " : "");
    const char *rest = is_long ? word + 2 + length : word + 2;
    if (!option->placeholder && *rest)
        return qn_fail(error, QN_ERROR_INPUT, "--%s takes no value", name);
    const char *text = is_long && *rest ? rest + 1 : rest;
    if (option->placeholder && !*rest && **words)
        text = *(*words)++;
    if (option->placeholder && (!*text || (g_str_has_prefix(text, "--") && !strchr(word, '='))))
        return qn_fail(error, QN_ERROR_INPUT, "--%s needs a value, as in --%s %s", name, name,
                       option->placeholder);
    qn_args_add(&line->args, option, text);
    return TRUE;
}

static gboolean read_words(CommandLine *line, char **words, GError **error)
{
    gboolean options_end = FALSE;
    while (*words) {
        char *word = *words;
        if (options_end) {
            g_ptr_array_add(line->operands, word);
        } else if (g_str_equal(word, "--")) {
            options_end = TRUE;
        } else if (g_str_equal(word, "-h")) {
            set_flag(line, "help");
        } else if (word[0] == '-' && word[1]) {
            if (!read_option(line, &words, error))
                return FALSE;
            continue;
        } else if (line->has_command) {
            options_end =
                line->command.takes_command && line->operands->len >= line->command.own_operands;
            g_ptr_array_add(line->operands, word);
        } else if (!set_command(line, word, error)) {
            return FALSE;
        }
        words++;
    }
    return TRUE;
}

gboolean command_line_parse(CommandLine *line, char **argv, GError **error)
{
    *line = (CommandLine){.operands = g_ptr_array_new()};
    if (!read_words(line, argv + 1, error)) {
        /* The error must come as JSON even if the parser never got as far as --json. */
        if (g_strv_contains((const char *const *)argv, "--json"))
            set_flag(line, "json");
        return FALSE;
    }
    g_ptr_array_add(line->operands, NULL);
    line->args.operands = (const char *const *)line->operands->pdata;
    if (line->has_command && !line->command.operands && line->args.operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "%s takes no '%s'; see `quern %s --help`",
                       line->command.name, line->args.operands[0], line->command.name);
    return TRUE;
}

gboolean command_line_parse_values(CommandLine *line, GError **error)
{
    g_autoptr(GPtrArray) options = command_options(command_of(line));
    return qn_args_parse(&line->args, options, error);
}

void command_line_clear(CommandLine *line)
{
    g_clear_pointer(&line->operands, g_ptr_array_unref);
    qn_args_clear(&line->args);
}

gboolean parse_priority(QnOptionValue *value, const char *what, GError **error)
{
    return qn_parse_number(what, value->text, -QN_MAX_PRIORITY, QN_MAX_PRIORITY, &value->number,
                           error) &&
           (value->number == (int)value->number ||
            qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not a whole number", what, value->text));
}

char *program_path(const char *name, GError **error)
{
    char *path = g_find_program_in_path(name);
    if (!path && g_file_test(name, G_FILE_TEST_IS_REGULAR))
        qn_error_set(error, QN_ERROR_INPUT,
                     "the file '%s' cannot be run; it needs `chmod +x`, and ./ if it is here",
                     name);
    else if (!path)
        qn_error_set(error, QN_ERROR_INPUT,
                     "there is no program '%s' that may be run; give each argument as a word of "
                     "its own, or use sh -c",
                     name);
    return path;
}
