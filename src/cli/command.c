#include "cli/command.h"

#include <getopt.h>

#include "base/error.h"
#include "workloads/workloads.h"

static const QnOption COMMON_OPTIONS[] = {
    {"dir", "DIR", "the work folder, for checkpoints, results and the log (default: .)"},
    {"device", "WHICH",
     "an index, gpu, cpu, part of a name, a PCI address or a UUID; or all, for work that divides"},
    {"vram", "SIZE", "use at most this much device memory, such as 512M or 8G"},
    {"json", NULL, "print one JSON object on stdout, also on failure"},
    {"quiet", NULL, "print only results, warnings and errors"},
    {"help", NULL, "show this help"},
    {"version", NULL, "show the version"},
    {NULL, NULL, NULL},
};

static const QnOption TASK_OPTIONS[] = {
    {"checkpoint-every", "S", "check and save the work every S seconds (default: 300)"},
    {"stall-timeout", "S", "a job that gets nowhere for S seconds has stalled (default: 120)"},
    {NULL, NULL, NULL},
};

const QnOption slice_options[] = {
    {"gentle", NULL, "queue less work at a time, to keep a desktop smooth"},
    {"slice", "S", "queue S seconds of work at a time (default: 0.05, or 0.015 if gentle)"},
    {NULL, NULL, NULL},
};

enum {
    OPERAND = 1, /* What getopt_long returns for one, and for a long option plus its index. */
    FIRST_OPTION = 256,
};

void add_task_options(GPtrArray *lists)
{
    g_ptr_array_add(lists, (void *)TASK_OPTIONS);
    g_ptr_array_add(lists, (void *)slice_options);
}

void add_job_options(GPtrArray *lists)
{
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        g_ptr_array_add(lists, (void *)(*workload)->line_options);
        g_ptr_array_add(lists, (void *)(*workload)->kernel_options);
    }
    add_task_options(lists);
}

GArray *all_commands(void)
{
    static const Command *const others[] = {
        &mock_command,    &run_command,    &add_command,    &status_command, &top_command,
        &log_command,     &cancel_command, &retry_command,  &worker_command, &explain_command,
        &devices_command, &bench_command,  &doctor_command, &probe_command,  &stress_command,
        &cap_command,     &manual_command,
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

GArray *command_options(const Command *command)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    g_ptr_array_add(lists, command ? (void *)command->options : NULL);
    if (command && command->add_options)
        command->add_options(command, lists);
    g_ptr_array_add(lists, (void *)COMMON_OPTIONS);
    GArray *options = g_array_new(FALSE, FALSE, sizeof(QnOption));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < lists->len; i++) {
        for (const QnOption *option = lists->pdata[i]; option && option->name; option++) {
            if (g_hash_table_add(names, (void *)option->name)) /* Workloads may share one. */
                g_array_append_vals(options, option, 1);
        }
    }
    return options;
}

const Command *command_of(const CommandLine *line)
{
    return line->has_command ? &line->command : NULL;
}

static gboolean set_command(CommandLine *line, const char *name, GError **error)
{
    if (g_str_equal(name, "help")) {
        g_hash_table_insert(line->args.options, (void *)"help", (void *)"");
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

static gboolean refuse_option(const CommandLine *line, const char *word, GError **error)
{
    return qn_fail(error, QN_ERROR_INPUT, "'%s' is not an option here; see `quern %s%s--help`",
                   word, line->has_command ? line->command.name : "", line->has_command ? " " : "");
}

/* `word` is what was typed. getopt_long takes abbreviations, but a later option could break them.
 */
static gboolean set_option(CommandLine *line, const QnOption *option, const char *word,
                           const char *value, GError **error)
{
    if (word[1] == '-' && strcspn(word + 2, "=") != strlen(option->name))
        return refuse_option(line, word, error);
    if (option->value &&
        (!value || !*value || (g_str_has_prefix(value, "--") && !strchr(word, '='))))
        return qn_fail(error, QN_ERROR_INPUT, "--%s needs a value, as in --%s %s", option->name,
                       option->name, option->value);
    if (!option->value && strchr(word, '='))
        return qn_fail(error, QN_ERROR_INPUT, "--%s takes no value", option->name);
    value = value ? value : "";
    g_hash_table_insert(line->args.options, (void *)option->name, (void *)value);
    g_ptr_array_add(line->args.history, (void *)option->name);
    g_ptr_array_add(line->args.history, (void *)value);
    return TRUE;
}

/* Reads the word at optind, and its value if it takes one. Sets *more while there are others. */
static gboolean read_word(CommandLine *line, int argc, char **argv, gboolean *more, GError **error)
{
    g_autoptr(GArray) options = command_options(command_of(line));
    g_autofree struct option *table = g_new0(struct option, options->len + 1);
    for (guint i = 0; i < options->len; i++) {
        const QnOption *option = &g_array_index(options, QnOption, i);
        table[i] = (struct option){option->name, option->value ? required_argument : no_argument,
                                   NULL, FIRST_OPTION + (int)i};
    }
    const char *word = argv[MAX(optind, 1)];
    const int found = getopt_long(argc, argv, "-:ho:n:b:", table, NULL);
    *more = found != -1 && !(found == OPERAND && line->command.takes_command &&
                             line->operands->len >= line->command.own_operands);
    if (found == 'h' || (found == OPERAND && !line->has_command))
        return set_command(line, found == 'h' ? "help" : optarg, error);
    if (found == OPERAND)
        g_ptr_array_add(line->operands, optarg);
    if (found == OPERAND || found == -1)
        return TRUE;
    const gboolean misused = found == ':' || found == '?';
    int known = misused ? optopt : found;
    const char letter[] = {(char)known, '\0'};
    for (guint i = 0; known < FIRST_OPTION && i < options->len; i++)
        known = g_str_equal(table[i].name, known == 'o' ? "output" : letter) ? table[i].val : known;
    if (known < FIRST_OPTION)
        return refuse_option(line, word, error);
    return set_option(line, &g_array_index(options, QnOption, known - FIRST_OPTION), word,
                      misused ? NULL : optarg, error);
}

gboolean command_line_parse(CommandLine *line, int argc, char **argv, GError **error)
{
    *line = (CommandLine){.operands = g_ptr_array_new()};
    line->args.options = g_hash_table_new(g_str_hash, g_str_equal);
    line->args.history = g_ptr_array_new();
    optind = 0; /* That has getopt forget any earlier line. */
    for (gboolean more = TRUE; more;) {
        if (read_word(line, argc, argv, &more, error))
            continue;
        /* The error must come as JSON even if the parser never got as far as that option. */
        if (g_strv_contains((const char *const *)argv, "--json"))
            g_hash_table_insert(line->args.options, (void *)"json", (void *)"");
        return FALSE;
    }
    for (int i = optind; i < argc; i++) /* After "--". */
        g_ptr_array_add(line->operands, argv[i]);
    g_ptr_array_add(line->operands, NULL);
    line->args.operands = (const char *const *)line->operands->pdata;
    if (line->has_command && !line->command.operands && line->args.operands[0])
        return qn_fail(error, QN_ERROR_INPUT, "%s takes no '%s'; see `quern %s --help`",
                       line->command.name, line->args.operands[0], line->command.name);
    return TRUE;
}

void command_line_clear(CommandLine *line)
{
    g_ptr_array_unref(line->operands);
    g_hash_table_unref(line->args.options);
    g_ptr_array_unref(line->args.history);
}
