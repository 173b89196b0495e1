/* main.c: from the command line to a command, and from its outcome to the exit status. */
#include "base/version.h"
#include "cli/compat/compat.h"
#include "cli/guard.h"
#include "cli/help/help.h"

static const double LEAVING_S = 10;

static int run_guarded(Session *session, gboolean *stopped)
{
    g_autoptr(GError) error = NULL;
    Guard *guard = guard_start(session);
    if (session->boinc)
        qn_boinc_start(session->boinc);
    session->command->run(session, &error);
    int status = session_conclude(session, error);
    *stopped = status >= QN_STATUS_SIGNAL;
    if (session->boinc)
        status = qn_boinc_conclude(session->boinc, status, error ? error->message : NULL);
    guard_set_status(guard, status);
    qn_cluster_leave(session->cluster, status, LEAVING_S);
    /* A driver's exit handlers may wait for work that was given up on. */
    for (guint i = 0; i < session->opened->len; i++) {
        if (qn_device_is_hung(session->opened->pdata[i]))
            _Exit(status);
    }
    g_ptr_array_set_size(session->opened, 0);
    guard_stop(guard);
    if (session->was_interrupted)
        qn_process_die_of_interrupt();
    return status;
}

/* Sets *again if BOINC has suspended the task and then resumed it. */
static int run(CommandLine *line, const Translation *translation, Session *session, gboolean *again,
               GError **error)
{
    const gboolean help = qn_args_has(&line->args, "help");
    if (!*error && (translation->help || help || qn_args_get(&line->args, "version"))) {
        g_autofree char *text = translation->help ? g_strdup(translation->help)
                                : help            ? help_text(session->command)
                                                  : g_strdup("quern " QN_VERSION);
        console_print_text(&session->console, g_strchomp(text));
        /* Without this note, BOINC's client would start the task again and again. */
        if (qn_args_get(&line->args, "boinc") && qn_boinc_is_slot(TRUE))
            qn_boinc_note_finish(QN_STATUS_DONE);
        return QN_STATUS_DONE;
    }
    if (!*error && !line->has_command) {
        g_autofree char *text = help_text(session->command);
        fprintf(stderr, "%s\n", text);
        qn_error_set(error, QN_ERROR_INPUT, "name a command");
    }
    const gboolean is_boincs =
        line->command.workload && qn_boinc_is_slot(qn_args_has(&line->args, "boinc"));
    if (*error || !command_line_parse_values(line, error) || !session_configure(session, error) ||
        (is_boincs && !session_join_boinc(session, error)))
        return session_conclude(session, *error);
    for (guint i = 0; i < translation->remarks->len; i++)
        qn_log(&session->rt, QN_LOG_WARNING, "%s", (const char *)translation->remarks->pdata[i]);
    gboolean stopped = FALSE;
    const int status = run_guarded(session, &stopped);
    *again = stopped && session->boinc && qn_boinc_await_resume(session->boinc);
    return status;
}

/* In a BOINC slot, a word may name a soft link to the file that is meant. */
static void resolve_links(GPtrArray *words)
{
    for (guint i = 1; words->pdata[i] && qn_boinc_is_slot(TRUE); i++) {
        g_autofree char *word = words->pdata[i];
        const int start =
            g_str_has_prefix(word, "--") && strchr(word, '=') ? (int)strcspn(word, "=") + 1 : 0;
        g_autofree char *path = qn_boinc_resolve(g_strdup(word + start));
        words->pdata[i] = g_strdup_printf("%.*s%s", start, word, path);
    }
}

static int run_once(char **argv, gboolean *again)
{
    g_autoptr(GError) error = NULL;
    g_auto(Translation) translation;
    const gboolean translated = compat_translate(argv, &translation, &error);
    resolve_links(translation.words);
    g_auto(CommandLine) line;
    command_line_parse(&line, (char **)translation.words->pdata, translated ? &error : NULL);
    Session session;
    session_init(&session, &line);
    session.former_dir = translation.former_dir;
    const int status = run(&line, &translation, &session, again, &error);
    session_clear(&session);
    return status;
}

int main(int argc, char **argv)
{
    (void)argc;
    qn_streams_open_closed();
    for (;;) {
        gboolean again = FALSE;
        const int status = run_once(argv, &again);
        if (!again)
            return status;
    }
}
