/* dispatch.c: puts the jobs to placement.h, and carries out its verdicts. */
#include "base/files.h"
#include "base/order.h"
#include "queue/supervisor/private.h"

static const double CPUS_BESIDE_A_GPU = 0.1; /* A task sleeps while it waits for its card. */

/* app_config.xml can be changed while the job waits, so it has the last word. */
static double gpus_of(const Item *item)
{
    const double own = item->entry->gpus;
    const double set = item->profile->settings.gpus;
    const gboolean is_task = item->entry->kind != QN_KIND_PROGRAM;
    if (set < 0 || own == 0 || own == QN_ALL_GPUS)
        return own;
    return is_task ? (set > 0 ? MIN(set, 1) : own) : set;
}

/* A program that declares no memory cannot be kept from overfilling a card that it shares. */
gboolean qn_item_is_tuned(const Supervisor *sv, const Item *item)
{
    const QnEntry *entry = item->entry;
    return gpus_of(item) == QN_NOT_SET && (entry->kind != QN_KIND_PROGRAM || entry->vram > 0 ||
                                           sv->cards[0].info->type == QN_DEVICE_CPU);
}

/* In one context, a task that often waits for its card starves beside a task that does not. Work
 * lines are prime tests, which seldom wait and gain by overlapping. */
unsigned qn_item_context(const Item *item)
{
    return item->entry->kind == QN_KIND_LINE ? 0 : 1 + item->profile->number;
}

/* Two contexts with one bit make too low a guess, which the ledger mends. */
static uint64_t context_bit(const Item *item)
{
    return item->entry->kind == QN_KIND_PROGRAM || item->alone
               ? 0
               : UINT64_C(1) << qn_item_context(item) % 64;
}

/* A task's buffers are host memory too, if they are so on every card that it may get. */
static uint64_t ram_of(const Supervisor *sv, const Item *item)
{
    const QnEntry *entry = item->entry;
    gboolean on_host = entry->kind != QN_KIND_PROGRAM && !item->attempt.heartbeat.is_off_card;
    for (size_t i = 0; on_host && i < sv->machine.n_cards; i++)
        on_host = sv->cards[i].info->shares_host_memory || !(qn_item_allowed(item) & QN_CARD(i));
    return MAX((uint64_t)entry->ram, item->attempt.heartbeat.host_bytes) +
           (on_host ? (uint64_t)entry->vram : 0);
}

QnCardSet qn_item_allowed(const Item *item)
{
    return item->wanted & ~item->profile->excluded & ~item->unfit;
}

gboolean qn_item_has_prospects(const Supervisor *sv, const Item *item)
{
    return (sv->leaves_cards_out && !item->entry->wanted) || item->wanted & item->profile->excluded;
}

static QnDemand demand_of(const Supervisor *sv, const Item *item)
{
    const QnEntry *entry = item->entry;
    const QnAppSettings *settings = &item->profile->settings;
    const QnCardSet allowed = qn_item_allowed(item);
    const QnCardSet usable = allowed & qn_cards_usable(sv);
    const gboolean on_card = !item->attempt.heartbeat.is_off_card;
    double gpus = gpus_of(item);
    if (gpus < 0)
        gpus = gpus == QN_ALL_GPUS ? MAX(__builtin_popcountll(usable), 1) : 1;
    const double cpus = settings->cpus >= 0 ? settings->cpus : entry->cpus;
    return (QnDemand){
        .name = item->name,
        .app = entry->app,
        .max_concurrent = settings->max_concurrent,
        .gpus = on_card ? gpus : 0,
        .tuned = on_card && qn_item_is_tuned(sv, item) ? item->profile->counts : NULL,
        .cpus = cpus >= 0  ? cpus
                : gpus > 0 ? CPUS_BESIDE_A_GPU
                           : 1,
        .vram = on_card ? (uint64_t)entry->vram : 0,
        .shared_context = context_bit(item),
        .has_own_context = entry->kind == QN_KIND_PROGRAM ? entry->vram > 0 : item->alone,
        .ram = ram_of(sv, item),
        .allowed = usable & ~item->avoided ? allowed & ~item->avoided : allowed,
        .running = item->attempt.child != NULL,
        .running_on = item->attempt.child && on_card ? item->attempt.child->cards : 0,
        .priority = entry->priority,
        .is_paused = entry->is_paused,
        .stays = entry->program != NULL,
        .is_unbounded = entry->program && entry->vram == 0,
        .after = entry->after ? &g_array_index(entry->after, QnPrerequisite, 0) : NULL,
        .n_after = entry->after ? entry->after->len : 0,
    };
}

/* Two attempts at one task would share their checkpoints. */
static const Item *running_twin(const Supervisor *sv, const Item *item)
{
    for (guint i = 0; item->entry->task && i < sv->running->len; i++) {
        const Item *other = sv->running->pdata[i];
        if (other != item && g_strcmp0(other->entry->task, item->entry->task) == 0)
            return other;
    }
    return NULL;
}

static gboolean takes_part(const Supervisor *sv, const Item *item, double now_s)
{
    return item->attempt.child || (qn_item_is_waiting(item) && !running_twin(sv, item) &&
                                   !(item->busy && now_s < item->retry_s));
}

static size_t rank_of(const Item *line)
{
    return line->line.turn + (line->profile->goes_first ? 0 : SIZE_MAX / 2);
}

static int by_line(const void *first, const void *second)
{
    const size_t a = rank_of(*(Item *const *)first);
    const size_t b = rank_of(*(Item *const *)second);
    return QN_ORDER(a, b);
}

/* Within a priority, jobs go by arrival, but lines go in their files' order, and lines with a
 * deadline go first. */
static GPtrArray *items_in_turn(Supervisor *sv)
{
    GPtrArray *turns = g_ptr_array_new();
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    const double now_s = qn_now_s();
    for (guint i = 0; i < sv->items->len; i++) {
        Item *item = sv->items->pdata[i];
        if (sv->placed_head_only && !item->is_in_head && !item->attempt.child)
            continue;
        qn_settings_apply(sv, item);
        item->place = SIZE_MAX;
        item->verdict = (QnVerdict){0};
        if (!takes_part(sv, item, now_s))
            continue;
        g_ptr_array_add(turns, item);
        if (item->line.number)
            g_ptr_array_add(lines, item);
    }
    g_ptr_array_sort(lines, by_line);
    for (guint i = 0, next = 0; i < turns->len; i++) {
        if (((const Item *)turns->pdata[i])->line.number)
            turns->pdata[i] = lines->pdata[next++];
    }
    return turns;
}

char *qn_item_reason(const Supervisor *sv, const Item *item)
{
    if (sv->trouble)
        return g_strdup(sv->trouble->message);
    const Item *twin = running_twin(sv, item);
    if (twin)
        return g_strdup_printf("%s is doing the same work, %s", twin->name, item->entry->task);
    if (item->entry->after) /* The demand's list may have been replaced since. */
        return qn_entry_after_reason(item->entry);
    if (item->place == SIZE_MAX || item->verdict.limit == QN_LIMIT_AFTER ||
        (item->wait_reason && (!item->verdict.limit || (item->unfit && item->verdict.for_good))))
        return g_strdup(item->wait_reason ? item->wait_reason : "it is about to start");
    if (!item->wanted && item->verdict.limit != QN_LIMIT_PAUSED)
        return g_strdup_printf("GPUs: it is for --device %s, which is none of this run's %zu",
                               item->entry->wanted, sv->machine.n_cards);
    return qn_verdict_reason(&sv->machine, &g_array_index(sv->demands, QnDemand, 0), item->place,
                             &item->verdict);
}

/* The store decides between two runs that want one job, and between a start and a cancelling. */
static gboolean claim(Supervisor *sv, Item *item, QnCardSet cards, GError **error)
{
    QnEntry claimed = *item->entry;
    claimed.state = QN_JOB_RUNNING;
    claimed.run = sv->status_file.name;
    claimed.reason = NULL;
    claimed.device = cards ? (int64_t)sv->cards[qn_first_card(cards)].info->index : QN_NOT_SET;
    g_autofree char *logs = qn_folder_file(sv->folder, QN_LOGS_FOLDER);
    gboolean saved = FALSE;
    if (!qn_folder_make(sv->rt, logs, error))
        return FALSE;
    qn_workfile_shield(sv->folder, QN_LOGS_FOLDER);
    if (!qn_store_update(sv->store, &claimed, QN_JOB_WAITING, &saved, error) || !saved)
        return FALSE;
    item->entry->state = claimed.state;
    item->entry->device = claimed.device;
    qn_entry_set(&item->entry->run, claimed.run);
    qn_entry_set(&item->entry->reason, NULL);
    return TRUE;
}

static void start(Supervisor *sv, Item *item, QnCardSet cards)
{
    g_autoptr(GError) error = NULL;
    if (!claim(sv, item, cards, &error)) {
        sv->items_stale = sv->changed = TRUE;
        if (error)
            qn_note_trouble(sv, &error);
    } else if (qn_child_start(sv, item, cards, &error)) {
        item->told = item->told == QN_LIMIT_PAUSED ? QN_LIMIT_NONE : item->told;
        g_autofree char *where =
            cards ? g_strdup_printf(" on device %d", (int)item->entry->device) : g_strdup("");
        qn_item_log(sv, item, item->tries ? QN_LOG_DETAIL : QN_LOG_INFO, "starting%s: %s", where,
                    item->entry->command);
    } else if (qn_error_is(error, QN_ERROR_INPUT)) {
        qn_ending_fail(sv, item, QN_STATUS_INPUT, error->message);
    } else {
        qn_ending_requeue(sv, item);
        qn_note_trouble(sv, &error);
    }
}

/* The status of a job that can never start, or 0. */
static QnStatus doom_of(const Supervisor *sv, const Item *item)
{
    const QnLimit limit = item->verdict.for_good ? item->verdict.limit : QN_LIMIT_NONE;
    if (limit == QN_LIMIT_RAM || (limit == QN_LIMIT_VRAM && !qn_item_has_prospects(sv, item)))
        return QN_STATUS_NO_DEVICE;
    return limit == QN_LIMIT_AFTER ? QN_STATUS_FAILED : QN_STATUS_DONE;
}

static void fail_for_good(Supervisor *sv, Item *item)
{
    g_autofree char *reason = qn_item_reason(sv, item);
    qn_ending_fail(sv, item, doom_of(sv, item), reason);
}

/* Another program cannot be saved, so it keeps its place to its end, and a hold only suspends it.
 * quern's own programs are stopped for a hold, but not for a limit that has shrunk. */
static void steer_running(Supervisor *sv, Item *item)
{
    const QnEntry *entry = item->entry;
    const QnLimit limit = item->verdict.limit;
    const gboolean is_held = limit == QN_LIMIT_PAUSED || limit == QN_LIMIT_HEAT;
    const gboolean makes_way = is_held || (limit && entry->kind != QN_KIND_PROGRAM);
    g_autofree char *reason =
        makes_way ? qn_verdict_reason(&sv->machine, &g_array_index(sv->demands, QnDemand, 0),
                                      item->place, &item->verdict)
                  : NULL;
    if (entry->program) {
        qn_child_hold_item(sv, item, reason);
    } else if (makes_way && !item->attempt.stop) {
        qn_item_log(sv, item, QN_LOG_INFO, "saving its work to wait; %s", reason);
        qn_child_stop_item(item, STOP_TO_WAIT, reason);
    }
}

/* It is no news that jobs wait for their turn, but a card left idle needs a word. */
static void tell_of_wait(Supervisor *sv, Item *item)
{
    const QnLimit limit = item->verdict.limit;
    const gboolean may_last =
        sv->how->watch || limit == QN_LIMIT_GUESTS || limit == QN_LIMIT_PAUSED;
    if (limit == item->told || (limit != QN_LIMIT_VRAM && !(may_last && !sv->running->len)))
        return;
    item->told = limit;
    g_autofree char *reason = qn_item_reason(sv, item);
    const gboolean is_pause = limit == QN_LIMIT_PAUSED;
    qn_log(sv->rt, sv->running->len || is_pause ? QN_LOG_INFO : QN_LOG_WARNING,
           "%s is waiting%s %s", item->name, is_pause ? ", as" : " for", reason);
}

/* The log tells of a prerequisite's own wait, and of a hot card. */
static gboolean is_told_of_elsewhere(const QnVerdict *verdict)
{
    return !verdict->for_good &&
           (verdict->limit == QN_LIMIT_AFTER || verdict->limit == QN_LIMIT_HEAT);
}

/* Jobs are held even while the folder has trouble. */
static void carry_out(Supervisor *sv, const GPtrArray *turns)
{
    Item *first_waiting = NULL;
    for (guint i = 0; i < turns->len; i++) {
        Item *item = turns->pdata[i];
        const QnVerdict *verdict = &item->verdict;
        if (item->attempt.child)
            steer_running(sv, item);
        else if (sv->trouble || is_told_of_elsewhere(verdict))
            continue;
        else if (doom_of(sv, item))
            fail_for_good(sv, item);
        else if (verdict->limit)
            first_waiting = first_waiting && first_waiting->verdict.turn <= verdict->turn
                                ? first_waiting
                                : item;
        else if (running_twin(sv, item))
            sv->changed = TRUE;
        else if (qn_now_s() >= item->retry_s)
            start(sv, item, verdict->cards);
    }
    if (first_waiting && !sv->trouble)
        tell_of_wait(sv, first_waiting);
}

/* A job's verdict does not depend on the waiting jobs behind it. So while a long queue has work at
 * its head, the rest of the queue is placed only now and then, as the work file is read. */
void qn_dispatch(Supervisor *sv)
{
    const double start_s = qn_now_s();
    const gboolean all_are_due = start_s >= sv->next_placement_s ||
                                 (sv->placed_head_only && !sv->changed && sv->running->len == 0);
    if (!sv->changed && !(sv->placed_head_only && all_are_due))
        return;
    sv->changed = FALSE;
    sv->placed_head_only = !all_are_due;
    qn_cards_refresh(sv);
    g_autoptr(GPtrArray) turns = items_in_turn(sv);
    g_array_set_size(sv->demands, turns->len);
    QnDemand *demands = (QnDemand *)(void *)sv->demands->data;
    for (guint i = 0; i < turns->len; i++)
        demands[i] = demand_of(sv, turns->pdata[i]);
    g_autofree QnVerdict *verdicts = g_new(QnVerdict, turns->len);
    qn_place(&sv->machine, demands, turns->len, verdicts);
    for (guint i = 0; i < turns->len; i++) {
        Item *item = turns->pdata[i];
        item->place = i;
        item->is_in_head = verdicts[i].turn < QN_LONG_QUEUE &&
                           verdicts[i].limit != QN_LIMIT_AFTER &&
                           verdicts[i].limit != QN_LIMIT_PAUSED;
        item->verdict = verdicts[i];
    }
    if (all_are_due) {
        sv->reasons_stale = TRUE;
        sv->placement_s = qn_now_s() - start_s;
        sv->next_placement_s = qn_next_whole_pass_s(start_s, sv->items->len);
    }
    carry_out(sv, turns);
    qn_cards_keep_places(sv);
}
