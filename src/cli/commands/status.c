/* status.c: `quern status` prints how the jobs stand. */
#include "cli/overview.h"
#include "cli/session.h"
#include "queue/view.h"

static gboolean print_status(Session *session, GError **error)
{
    g_autoptr(QnFolder) folder = session_old_folder(session, error);
    g_autoptr(json_t) view = folder ? qn_view(folder, error) : NULL;
    if (!view)
        return FALSE;
    json_object_update(session->output, view);
    if (session->json)
        return TRUE;
    g_auto(Overview) overview = overview_new(view, 0, qn_args_has(session->args, "all"));
    for (guint i = 0; i < overview.rows->len; i++)
        console_print(&session->console, "%s", g_array_index(overview.rows, Row, i).text);
    return TRUE;
}

const QnOption listing_options[] = {
    {"all", NULL, "list every done or cancelled job, and not only the last ten", QN_FLAG}, {0}};

const Command status_command = {
    .name = "status",
    .summary = "List the queue's jobs, with their progress or why they wait",
    .example = "quern status --json",
    .only_informs = TRUE,
    .options = listing_options,
    .run = print_status,
};
