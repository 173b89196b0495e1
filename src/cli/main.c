/* main.c: from the command line to a command, and from its outcome to the exit status. */
#include <math.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/front.h"
#include "cli/guard.h"

static const double LEAVING_S = 10;

static int run_guarded(const Command *command, Session *session)
{
    g_autoptr(GError) error = NULL;
    Guard *guard = guard_start(session, command->outlives_hangup);
    command->run(command, session, &error);
    const int status = session_conclude(session, error);
    guard_set_status(guard, status);
    /* Only the first rank knows the status with which to end the others. */
    qn_cluster_leave(session->cluster, status, session->rank.rank ? INFINITY : LEAVING_S);
    /* A driver's exit handlers may wait for work that was given up on. */
    for (guint i = 0; i < session->opened->len; i++) {
        if (qn_device_is_hung(session->opened->pdata[i]))
            _exit(status);
    }
    g_ptr_array_set_size(session->opened, 0);
    guard_stop(guard);
    return status;
}

static int run(CommandLine *line, const Translation *translation, Session *session, GError **error)
{
    if (*error)
        return session_conclude(session, *error);
    if (translation->help) {
        console_print(&session->console, "%s", translation->help);
        return QN_STATUS_DONE;
    }
    const gboolean help = qn_args_get(&line->args, "help") != NULL;
    if (help || qn_args_get(&line->args, "version")) {
        g_autofree char *text = help ? command_line_help(line) : g_strdup("quern " QN_VERSION);
        console_print(&session->console, "%s", g_strchomp(text));
        return QN_STATUS_DONE;
    }
    if (!line->has_command) {
        g_autofree char *text = command_line_help(line);
        fprintf(stderr, "%s\n", text);
        qn_error_set(error, QN_ERROR_INPUT, "name a command");
    }
    if (*error || !session_configure(session, error))
        return session_conclude(session, *error);
    for (guint i = 0; i < translation->remarks->len; i++)
        qn_log(&session->rt, QN_LOG_WARNING, "%s", (const char *)translation->remarks->pdata[i]);
    return run_guarded(&line->command, session);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    (void)argc;
    g_auto(Translation) translation;
    const gboolean translated = front_translate(argv, &translation, &error);
    CommandLine line;
    command_line_parse(&line, (int)translation.words->len - 1, (char **)translation.words->pdata,
                       translated ? &error : NULL);
    Session session;
    session_init(&session, &line.args);
    const int status = run(&line, &translation, &session, &error);
    session_clear(&session);
    command_line_clear(&line);
    return status;
}
