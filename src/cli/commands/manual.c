/* manual.c: `quern manual DIR` writes the man pages and bash's completion, for the build. */
#include "base/files.h"
#include "base/version.h"
#include "cli/help/help.h"
#include "cli/session.h"

static const char *const STATUSES[][2] = {
    {"0", "Done. A composite number, or a search that finds nothing, is done."},
    {"1", "A verdict of failure: a proof, a check or a queued job has failed."},
    {"2", "Bad usage or input."},
    {"3", "No usable device, or the job could never fit."},
    {"4", "The device keeps failing."},
    {"5", "A file could not be written."},
    {"128 + signal", "Stopped. The same command goes on from its checkpoint."},
};

static const char *const VARIABLES[][2] = {
    {"QUERN_VRAM_BUDGET", "The most that all jobs on a card may take together, such as 16G."},
    {"QUERN_LEDGER_DIR", "Where they keep account of that (default: /dev/shm)."},
    {"QUERN_VISIBLE_DEVICES", "The ids of the only devices to be found, with ; between."},
    {"QUERN_MPI", "If off, a job that an MPI launcher has started runs by itself."},
    {"QUERN_HIDE_FP64", "If 1, every device seems to have no double precision."},
    {"QUERN_CACHE_DIR", "Where built kernels and timings are kept (default: ~/.cache/quern)."},
    {"QUERN_INJECT", "Provokes a fault: corrupt:N, stall:N, device:N or write:N."},
};

/* Appends the text and a newline. Text between backticks is bold. */
static void append_text(GString *page, const char *text)
{
    gboolean is_bold = FALSE;
    for (const char *c = text; *c; c++) {
        if ((c == text || c[-1] == '\n') && *c == '.')
            g_string_append(page, "\\&");
        if (*c == '`')
            is_bold = !is_bold;
        const char *escaped = *c == '`'    ? (is_bold ? "\\fB" : "\\fR")
                              : *c == '-'  ? "\\-"
                              : *c == '\\' ? "\\e"
                              : *c == '\'' ? "\\(aq"
                              : *c == '^'  ? "\\(ha"
                              : *c == '~'  ? "\\(ti"
                                           : (char[]){*c, '\0'};
        g_string_append(page, escaped);
    }
    g_string_append_c(page, '\n');
}

static void append_section(GString *page, const char *title, const char *text)
{
    g_string_append_printf(page, ".SH %s\n", title);
    if (text)
        append_text(page, text);
}

static void append_entry(GString *page, const char *term, const char *text)
{
    g_autofree char *bold = g_strdup_printf("`%s`", term);
    g_string_append(page, ".TP\n");
    append_text(page, bold);
    append_text(page, text);
}

static void append_overview(GString *page)
{
    append_section(page, "COMMANDS", "Each has a page of its own, such as `quern-prp`(1).");
    g_autoptr(GArray) commands = help_commands();
    for (guint i = 0; i < commands->len; i++) {
        const Command *each = &g_array_index(commands, Command, i);
        g_autofree char *term = g_strjoin(" ", each->name, each->operands, NULL);
        append_entry(page, term, each->summary);
    }
}

static void append_options(GString *page, const Command *command)
{
    append_section(page, "OPTIONS", NULL);
    g_autoptr(GPtrArray) options = command_options(command);
    for (guint i = 0; i < options->len; i++) {
        const QnOption *option = options->pdata[i];
        g_autofree char *term = help_option(option);
        g_autofree char *text = help_option_text(option);
        g_autofree char *ranged =
            g_strdup_printf("%s; the range is %.10g to %.10g", text, option->min, option->max);
        append_entry(page, term, option->max > option->min ? ranged : text);
    }
}

static void append_conventions(GString *page)
{
    append_section(page, "EXIT STATUS", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(STATUSES); i++)
        append_entry(page, STATUSES[i][0], STATUSES[i][1]);
    append_section(page, "ENVIRONMENT", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++)
        append_entry(page, VARIABLES[i][0], VARIABLES[i][1]);
}

/* A command of compat/ lays out its own help. */
static void append_compat(GString *page, const Command *command)
{
    g_auto(Translation) translation;
    compat_translate((char *[]){"quern", (char *)command->name, "--help", NULL}, &translation,
                     NULL);
    g_assert(translation.help);
    g_string_append(page, ".SH DESCRIPTION\n.nf\n");
    append_text(page, g_strchomp(translation.help));
    g_string_append(page, ".fi\n");
}

/* The page in roff. A NULL command stands for the program as a whole. */
static char *manual_page(const Command *command)
{
    GString *page = g_string_new(NULL);
    g_autofree char *name = g_strjoin("-", "quern", command ? command->name : NULL, NULL);
    g_autofree char *title = g_ascii_strup(name, -1);
    g_autofree char *summary =
        g_strjoin(" - ", name, command ? command->summary : PROGRAM_SUMMARY, NULL);
    g_string_printf(page, ".TH %s 1 \"\" \"quern " QN_VERSION "\"\n.nh\n.ad l\n", title);
    append_section(page, "NAME", summary);
    if (command && !command->run) {
        append_compat(page, command);
    } else {
        g_autofree char *usage = help_usage(command);
        append_section(page, "SYNOPSIS", usage);
        if (!command)
            append_overview(page);
        append_options(page, command);
        if (!command)
            append_conventions(page);
        append_section(page, "EXAMPLE", help_example(command));
    }
    append_section(page, "SEE ALSO", command ? "`quern`(1), and the manual in" : "The manual in");
    append_text(page, "`share/doc/quern` of the installation, which starts with README.md.");
    return g_string_free(page, FALSE);
}

/* Takes `text`. */
static gboolean write_text(QnRuntime *rt, const char *dir, const char *name, char *text,
                           GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return qn_folder_make(rt, dir, error) && qn_file_write(rt, path, content, error);
}

static gboolean run_manual(Session *session, GError **error)
{
    const char *dir = session->args->operands[0];
    if (!dir)
        return qn_fail(error, QN_ERROR_INPUT, "name a folder, as in: %s",
                       session->command->example);
    g_autofree char *pages = g_build_filename(dir, "man1", NULL);
    g_autoptr(GArray) commands = help_commands();
    for (guint i = 0; i < commands->len; i++) {
        const Command *each = &g_array_index(commands, Command, i);
        g_autofree char *name = g_strdup_printf("quern-%s.1", each->name);
        if (!write_text(&session->rt, pages, name, manual_page(each), error))
            return FALSE;
    }
    return write_text(&session->rt, pages, "quern.1", manual_page(NULL), error) &&
           write_text(&session->rt, dir, "quern.bash", bash_completion(), error);
}

const Command manual_command = {
    .name = "manual",
    .operands = "DIR",
    .summary = "Write the man pages and bash's completion",
    .example = "quern manual build/manual",
    .hidden = TRUE,
    .only_informs = TRUE,
    .run = run_manual,
};
