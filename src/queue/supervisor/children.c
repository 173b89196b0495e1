/* children.c: the worker processes: starting them, talking to them and burying them. */
#include "base/files.h"
#include "os/os.h"
#include "queue/supervisor/private.h"

static const double EXIT_POLL_S = 0.005;
static const double FINISHER_POLL_S = 0.02;

void qn_child_free(Child *child)
{
    qn_channel_free(child->channel);
    g_ptr_array_unref(child->items);
    g_free(child->directory);
    g_free(child);
}

Child *qn_child_by_pid(const Supervisor *sv, QnPid pid)
{
    for (guint i = 0; i < sv->children->len; i++) {
        if (((const Child *)sv->children->pdata[i])->pid == pid)
            return sv->children->pdata[i];
    }
    return NULL;
}

/* Starting */

/* The directory from which the job was added, or NULL if this process is there too. */
static char *directory_of(const Supervisor *sv, const QnEntry *entry)
{
    if (!entry->directory)
        return NULL;
    g_autofree char *folder = qn_path_absolute(sv->folder->path);
    g_autofree char *directory = g_canonicalize_filename(entry->directory, folder);
    g_autofree char *own = qn_path_absolute(".");
    return g_str_equal(directory, own) ? NULL : g_steal_pointer(&directory);
}

static char **command_of(const Supervisor *sv, const Child *child)
{
    g_autofree char *folder =
        child->directory ? qn_path_absolute(sv->folder->path) : g_strdup(sv->folder->path);
    g_autofree char *dir = g_strconcat("--dir=", folder, NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "quern", "worker", dir, NULL);
    if (child->is_exec_runner)
        g_strv_builder_add(words, "--keep");
    else
        g_strv_builder_add_many(words, "--device", sv->cards[qn_first_card(child->cards)].info->id,
                                NULL);
    g_strv_builder_addv(words, (const char **)sv->how->worker_words);
    return g_strv_builder_end(words);
}

static char **with_absolute(char **environment, const char *variable)
{
    const char *value = g_environ_getenv(environment, variable);
    g_autofree char *path = value && *value ? qn_path_absolute(value) : NULL;
    return path ? g_environ_setenv(environment, variable, path, TRUE) : environment;
}

static gboolean spawn(Supervisor *sv, Child *child, GError **error)
{
    QnFd ends[2];
    if (!qn_link_new(ends))
        return qn_fail(error, QN_ERROR_NO_DEVICE, "cannot start a worker: %s; check `ulimit -n`",
                       g_strerror(errno));
    child->channel = qn_channel_new(ends[0]);
    g_auto(QnFd) far_end = ends[1];
    g_auto(GStrv) words = command_of(sv, child);
    g_auto(GStrv) environment = with_absolute(
        with_absolute(g_strdupv(sv->environment), "QUERN_LEDGER_DIR"), "QUERN_CACHE_DIR");
    g_autoptr(GError) failure = NULL;
    const QnSpawn worker = {qn_process_program(), (const char *const *)words, environment,
                            child->directory};
    /* If the supervisor dies, an exec runner still has a program to end. */
    if (qn_process_start_linked(&worker, far_end, child->is_exec_runner, &child->pid, &failure))
        return TRUE;
    if (g_error_matches(failure, G_SPAWN_ERROR, G_SPAWN_ERROR_CHDIR))
        return qn_fail(error, QN_ERROR_INPUT, "cannot enter %s, from where it was added",
                       child->directory);
    return qn_fail(error, QN_ERROR_NO_DEVICE, "cannot start a worker: %s", failure->message);
}

/* Returns a worker with tasks like the item, else an idle worker, else a new one. Threads share
 * their working directory, so tasks added from elsewhere cannot share a worker. */
static Child *child_for(Supervisor *sv, const Item *item, QnCardSet cards, GError **error)
{
    const Child wanted = {.is_exec_runner = item->entry->kind == QN_KIND_PROGRAM,
                          .is_private = item->alone,
                          .cards = cards};
    g_autofree char *directory = directory_of(sv, item->entry);
    Child *idle = NULL;
    for (guint i = 0; !wanted.is_exec_runner && !wanted.is_private && i < sv->children->len; i++) {
        Child *child = sv->children->pdata[i];
        if (child->is_exec_runner || child->is_private || child->retiring ||
            child->cards != cards || qn_channel_is_closed(child->channel) ||
            g_strcmp0(child->directory, directory) != 0)
            continue;
        if (child->items->len > 0 &&
            qn_item_context(child->items->pdata[0]) == qn_item_context(item))
            return child;
        if (child->items->len == 0 && !idle)
            idle = child;
    }
    if (idle)
        return idle;
    Child *child = g_memdup2(&wanted, sizeof wanted);
    child->items = g_ptr_array_new();
    child->directory = g_steal_pointer(&directory);
    if (!spawn(sv, child, error)) {
        qn_child_free(child);
        return NULL;
    }
    g_ptr_array_add(sv->children, child);
    return child;
}

gboolean qn_child_start(Supervisor *sv, Item *item, QnCardSet cards, GError **error)
{
    Child *child = child_for(sv, item, cards, error);
    if (!child)
        return FALSE;
    g_autoptr(GString) ids = g_string_new(NULL);
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        if (cards & QN_CARD(i))
            g_string_append_printf(ids, "%s%s", ids->len ? "\n" : "", sv->cards[i].info->id);
    }
    const QnEntry *entry = item->entry;
    const QnDemand *demand = &g_array_index(sv->demands, QnDemand, item->place);
    const gboolean takes_cards = cards && qn_takes_card(demand, qn_first_card(cards));
    /* A trial of two programs starts beside one that has taken the card, and must not wait. */
    const gboolean joins_cards = demand->is_unbounded && !takes_cards && !demand->tuned;
    const QnMessage order = {
        .type = QN_MESSAGE_START,
        .job = entry->id,
        .order = {entry->kind, item->ticket, sv->how->watch, (uint64_t)entry->vram,
                  entry->silence_s, takes_cards, joins_cards, entry->has_environment},
        .texts = {entry->token, entry->command, item->profile->settings.cmdline, entry->program,
                  ids->str},
    };
    qn_channel_send(child->channel, &order);
    /* A worker's first task also pays for its context. */
    item->attempt = (Attempt){.child = child,
                              .heartbeat.timeout_s = sv->how->stall_timeout_s,
                              .unusual = !child->is_exec_runner && !child->heard};
    g_ptr_array_add(sv->running, item);
    g_ptr_array_add(child->items, item);
    child->waited_s = 0;
    child->usual_resident = 0;
    return TRUE;
}

/* Stopping */

void qn_child_stop_item(Item *item, Stop stop, const char *why)
{
    Attempt *attempt = &item->attempt;
    if (!attempt->stop)
        qn_channel_send(attempt->child->channel,
                        &(QnMessage){.type = QN_MESSAGE_STOP, .job = item->entry->id});
    if (stop <= attempt->stop)
        return;
    attempt->stop = stop;
    qn_entry_set(&attempt->why, why);
}

void qn_child_hold_item(const Supervisor *sv, Item *item, const char *why)
{
    Attempt *attempt = &item->attempt;
    const gboolean changes = !why != !attempt->held_for;
    qn_entry_set(&attempt->held_for, why);
    if (!changes || attempt->stop)
        return;
    qn_item_log(sv, item, QN_LOG_INFO, why ? "suspending it; %s" : "%s", why ? why : "it goes on");
    qn_channel_send(attempt->child->channel,
                    &(QnMessage){.type = why ? QN_MESSAGE_SUSPEND : QN_MESSAGE_CONTINUE,
                                 .job = item->entry->id});
    attempt->unusual = TRUE;
}

void qn_child_retire(Child *child)
{
    if (!child->retiring)
        child->waited_s = 0;
    child->retiring = TRUE;
    for (guint i = 0; i < child->items->len; i++)
        qn_child_stop_item(child->items->pdata[i], STOP_TO_WAIT, NULL);
}

static gboolean is_stray(const QnProcess *process, const void *data)
{
    const Supervisor *sv = data;
    gboolean known = process->parent != qn_process_id() || process->pid == sv->finisher ||
                     qn_child_by_pid(sv, process->pid);
    for (guint i = 0; i < sv->inherited->len; i++)
        known |= g_array_index(sv->inherited, QnProcess, i).pid == process->pid;
    return !known;
}

void qn_children_kill_strays(const Supervisor *sv)
{
    qn_process_kill_all(is_stray, sv);
}

/* Listening */

static void take_heartbeat(Supervisor *sv, Item *item, const QnMessage *message)
{
    Attempt *attempt = &item->attempt;
    QnEntry *entry = item->entry;
    const QnHeartbeat *heartbeat = &message->heartbeat;
    if (heartbeat->least_vram && (int64_t)heartbeat->least_vram != entry->vram) {
        entry->vram = (int64_t)heartbeat->least_vram;
        sv->changed = TRUE;
    }
    /* Host memory must have grown by an eighth, so that a program's every allocation is not a new
     * pass. */
    sv->changed |=
        item->place != SIZE_MAX && heartbeat->host_bytes - heartbeat->host_bytes / 8 >
                                       g_array_index(sv->demands, QnDemand, item->place).ram;
    sv->changed |= item->ticket && heartbeat->granted_vram && !attempt->heartbeat.granted_vram;
    const gboolean is_program = entry->kind == QN_KIND_PROGRAM;
    sv->changed |= (item->ticket || is_program) && heartbeat->stage != attempt->heartbeat.stage;
    sv->changed |= heartbeat->is_off_card != attempt->heartbeat.is_off_card;
    attempt->heartbeat = *heartbeat;
    attempt->unusual |= heartbeat->compiling || heartbeat->first > 0;
    if (*message->texts[QN_HEARTBEAT_TASK])
        qn_entry_set(&entry->task, message->texts[QN_HEARTBEAT_TASK]);
    qn_entry_set(&attempt->unit, message->texts[QN_HEARTBEAT_UNIT]);
    qn_entry_set(&attempt->wait, message->texts[QN_HEARTBEAT_WAIT]);
}

static void receive_messages(Supervisor *sv, Child *child)
{
    qn_channel_flush(child->channel);
    for (QnMessage *next = NULL; (next = qn_channel_receive(child->channel));) {
        g_autofree QnMessage *message = next;
        child->heard = child->just_heard = TRUE;
        Item *item = NULL;
        for (guint i = 0; i < child->items->len; i++) {
            Item *each = child->items->pdata[i];
            item = each->entry->id == message->job ? each : item;
        }
        if (item && message->type == QN_MESSAGE_HEARTBEAT)
            take_heartbeat(sv, item, message);
        else if (item && message->type == QN_MESSAGE_LOG)
            qn_item_write_log(sv, item, message->level, message->texts[0]);
        else if (item && message->type == QN_MESSAGE_END)
            qn_ending_report(sv, item, &message->end, message->texts[0]);
    }
}

void qn_children_listen(Supervisor *sv, double seconds)
{
    g_autofree QnFd *links = g_new(QnFd, sv->children->len + 1);
    for (guint i = 0; i < sv->children->len; i++) {
        const Child *child = sv->children->pdata[i];
        links[i] = qn_channel_fd(child->channel);
        if (qn_channel_is_closed(child->channel) && !child->given_up)
            seconds = MIN(seconds, EXIT_POLL_S);
    }
    qn_links_await(links, sv->children->len,
                   sv->finisher ? MIN(seconds, FINISHER_POLL_S) : seconds);
    for (guint i = 0; i < sv->children->len; i++)
        receive_messages(sv, sv->children->pdata[i]);
    QnExit end;
    for (QnPid pid = 0; (pid = qn_process_reap_next(&end));) {
        Child *child = qn_child_by_pid(sv, pid);
        if (pid == sv->finisher)
            qn_on_finish_ended(sv, end);
        if (!child)
            continue;
        receive_messages(sv, child);
        qn_ending_of_child(sv, child, end);
        g_ptr_array_remove(sv->children, child);
        sv->changed = TRUE;
    }
}
