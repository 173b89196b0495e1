#include "cli/help/help.h"

#include "io/display.h"
#include "workloads/workloads.h"

enum {
    COLUMNS = 80,
    TEXT_COLUMN = 25,
};

char *help_usage(const Command *command)
{
    if (!command)
        return g_strdup("quern COMMAND [OPTION...]");
    return g_strconcat("quern ", command->name, " [OPTION...]", command->operands ? " " : NULL,
                       command->operands, NULL);
}

char *help_option(const QnOption *option)
{
    return g_strconcat(option->name[1] ? "--" : "-", option->name, option->placeholder ? " " : NULL,
                       option->placeholder, NULL);
}

char *help_option_text(const QnOption *option)
{
    return option->preset ? g_strdup_printf("%s (default: %s)", option->help, option->preset)
                          : g_strdup(option->help);
}

const char *help_example(const Command *command)
{
    return command ? command->example : qn_workloads[0]->example;
}

GArray *help_commands(void)
{
    GArray *commands = all_commands();
    for (guint i = commands->len; i-- > 0;) {
        if (g_array_index(commands, Command, i).hidden)
            g_array_remove_index(commands, i);
    }
    for (const Compat *const *compat = compat_commands; *compat; compat++) {
        const Command command = {
            .name = (*compat)->names[0], .operands = "FLAG...", .summary = (*compat)->summary};
        g_array_append_val(commands, command);
    }
    return commands;
}

/* Takes `term`. */
static void append_entry(GString *help, char *term, const char *text)
{
    g_auto(GStrv) lines = qn_text_wrap(text, COLUMNS - TEXT_COLUMN);
    const int gap = TEXT_COLUMN - 2 - (int)strlen(term);
    g_string_append_printf(help, "  %s%s", term, gap < 1 ? "\n" : "");
    for (char **line = lines; *line; line++)
        g_string_append_printf(help, "%*s%s\n", line == lines && gap > 0 ? gap : TEXT_COLUMN, "",
                               *line);
    g_free(term);
}

char *help_text(const Command *command)
{
    GString *help = g_string_new(NULL);
    g_autofree char *usage = help_usage(command);
    g_string_printf(help, "Usage: %s\n%s.\n", usage, command ? command->summary : PROGRAM_SUMMARY);
    if (!command) {
        g_string_append(help, "\nCommands (each has its own --help):\n");
        g_autoptr(GArray) commands = help_commands();
        for (guint i = 0; i < commands->len; i++) {
            const Command *each = &g_array_index(commands, Command, i);
            append_entry(help, g_strjoin(" ", each->name, each->operands, NULL), each->summary);
        }
    }
    g_string_append(help, "\nOptions:\n");
    g_autoptr(GPtrArray) options = command_options(command);
    for (guint i = 0; i < options->len; i++) {
        const QnOption *option = options->pdata[i];
        g_autofree char *text = help_option_text(option);
        append_entry(help, help_option(option), text);
    }
    g_string_append_printf(help, "\nExample:\n  %s\n", help_example(command));
    return g_string_free(help, FALSE);
}
