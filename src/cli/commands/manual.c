/* manual.c: `quern manual DIR` writes the man pages and bash's completion, for the build. */
#include "base/files.h"
#include "cli/help/help.h"
#include "cli/session.h"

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
    .run = run_manual,
};
