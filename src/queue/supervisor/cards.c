/* cards.c: the supervisor's cards: what they have to give, and which are set aside. */
#include <math.h>

#include "device/device.h"
#include "queue/supervisor/private.h"

static const double SET_ASIDE_S = 3600;
static const uint64_t NOTICEABLE_BYTES = 16 << 20;

enum {
    MAX_FAILED_JOBS = 3,
    MAX_GENERATIONS = 32,
};

static double temperature_of(const Card *card)
{
    return qn_card_monitor_read(card->monitor).sensors.temperature_c;
}

gboolean qn_cards_open(Supervisor *sv, GError **error)
{
    if (sv->devices)
        return TRUE;
    sv->devices = qn_devices_discover(sv->rt, error);
    g_autoptr(GPtrArray) chosen =
        sv->devices ? qn_devices_choose_all(sv->devices, sv->how->devices, error) : NULL;
    if (!chosen)
        return FALSE;
    QnMachine *machine = &sv->machine;
    machine->cards = sv->limits;
    machine->n_cards = MIN(chosen->len, QN_MAX_CARDS);
    g_autoptr(GPtrArray) every = qn_devices_choose_all(sv->devices, NULL, NULL);
    for (guint i = 0; i < every->len; i++)
        sv->leaves_cards_out |= !g_ptr_array_find(chosen, every->pdata[i], NULL);
    for (size_t i = 0; i < machine->n_cards; i++) {
        const QnDeviceInfo *info = chosen->pdata[i];
        qn_device_announce(sv->rt, info, sv->how->devices != NULL);
        sv->cards[i] = (Card){.info = info,
                              .monitor = qn_card_monitor_new(sv->rt, info),
                              .failed_jobs = g_hash_table_new(NULL, NULL)};
        sv->limits[i] = (QnCard){.number = info->index, .context = qn_context_estimate(info)};
        if (machine->max_temp_c > 0 && isnan(temperature_of(&sv->cards[i])))
            qn_log(
                sv->rt, QN_LOG_WARNING,
                "--max-temp: device %u (%s) reports no temperature, so the limit cannot hold there",
                info->index, info->name);
    }
    if (sv->bad_work_file) /* With no other work, the run would have ended with this error. */
        qn_log(sv->rt, QN_LOG_WARNING, "%s", sv->bad_work_file->message);
    if (!qn_settings_parse_exclusions(sv, error))
        return FALSE;
    qn_settings_check_apps(sv);
    qn_cards_watch_heat(sv);
    return TRUE;
}

void qn_cards_close(Supervisor *sv)
{
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        Card *card = &sv->cards[i];
        qn_reservation_free(card->place_in_line);
        qn_card_monitor_free(card->monitor);
        g_hash_table_unref(card->failed_jobs);
        g_free(card->set_aside);
    }
    g_clear_pointer(&sv->devices, g_ptr_array_unref);
}

gboolean qn_cards_matching(const Supervisor *sv, const char *wanted, QnCardSet *cards,
                           GError **error)
{
    *cards = 0;
    g_autoptr(GPtrArray) chosen = qn_devices_choose_all(sv->devices, wanted, error);
    for (size_t i = 0; chosen && i < sv->machine.n_cards; i++)
        *cards |= g_ptr_array_find(chosen, sv->cards[i].info, NULL) ? QN_CARD(i) : 0;
    return chosen != NULL;
}

QnCardSet qn_cards_usable(const Supervisor *sv)
{
    QnCardSet cards = 0;
    for (size_t i = 0; i < sv->machine.n_cards; i++)
        cards |= sv->cards[i].set_aside ? 0 : QN_CARD(i);
    return cards;
}

size_t qn_first_card(QnCardSet cards)
{
    g_assert(cards);
    return (size_t)__builtin_ctzll(cards);
}

/* Memory */

/* An exec runner adopts its program's orphans, so it stays their ancestor. */
static gboolean is_within_program(const Supervisor *sv, QnPid pid)
{
    QnProcess process = {.parent = pid};
    for (int depth = 0; depth < MAX_GENERATIONS && qn_process_read(process.parent, &process);
         depth++) {
        if (qn_child_by_pid(sv, process.parent))
            return TRUE;
    }
    return FALSE;
}

/* Sets what the claims from elsewhere take of a card. Loans count as free: a job that starts has
 * the loans called back. TRUE if anything has changed. */
static gboolean count_guests(Supervisor *sv, size_t card, uint64_t capacity)
{
    g_autoptr(GArray) claims = qn_card_monitor_claims(sv->cards[card].monitor);
    QnCard *limits = &sv->limits[card];
    const QnCard before = *limits;
    limits->claimed = limits->claimed_by_programs = limits->guests = limits->is_taken = 0;
    sv->cards[card].has_uncapped_guest = FALSE;
    for (guint i = 0; i < claims->len; i++) {
        const QnClaim *claim = &g_array_index(claims, QnClaim, i);
        if (!claim->granted || qn_child_by_pid(sv, (QnPid)claim->pid))
            continue;
        const uint64_t bytes = claim->least == QN_UNKNOWN_BYTES ? 0 : claim->least;
        sv->cards[card].has_uncapped_guest |= claim->least == QN_UNKNOWN_BYTES;
        limits->claimed += bytes;
        limits->claimed_by_programs += is_within_program(sv, (QnPid)claim->pid) ? bytes : 0;
        limits->guests += g_str_equal(claim->name, QN_CONTEXT_CLAIM) ? 0 : 1;
        limits->is_taken |= claim->least >= capacity;
    }
    return limits->claimed != before.claimed || limits->guests != before.guests;
}

gboolean qn_cards_refresh(Supervisor *sv)
{
    gboolean changed = FALSE;
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        QnCard *limits = &sv->limits[i];
        const QnReading reading = qn_card_monitor_read(sv->cards[i].monitor);
        const uint64_t room = reading.capacity - MIN(reading.foreign, reading.capacity);
        limits->capacity = MIN(reading.capacity, qn_budget_on(sv->rt, sv->cards[i].info));
        const uint64_t foreign = limits->capacity - MIN(room, limits->capacity);
        /* A desktop's use flickers, and the driver has a little of its own. */
        if (MAX(foreign, limits->foreign) - MIN(foreign, limits->foreign) > NOTICEABLE_BYTES) {
            limits->foreign = foreign;
            changed = TRUE;
        }
        changed |= count_guests(sv, i, reading.capacity);
    }
    return changed;
}

static gboolean takes_card(const Supervisor *sv, const Item *item, size_t card)
{
    return qn_takes_card(&g_array_index(sv->demands, QnDemand, item->place), card);
}

/* A program with no cap may start a quern, which would stand behind a place in line. */
static gboolean runs_uncapped_program(const Supervisor *sv, size_t card)
{
    for (guint i = 0; i < sv->running->len; i++) {
        const Item *item = sv->running->pdata[i];
        const Child *child = item->attempt.child;
        if (child->is_exec_runner && child->cards & QN_CARD(card) && item->entry->vram == 0)
            return TRUE;
    }
    return FALSE;
}

/* The bytes for which the job waits on the card, or is about to ask; or 0. A need that is not known
 * counts as a byte, which is enough to keep a younger job from taking the whole card. */
static uint64_t awaited_bytes(const Supervisor *sv, const Item *item, size_t card)
{
    const QnVerdict *verdict = &item->verdict;
    const QnHeartbeat *heartbeat = &item->attempt.heartbeat;
    if (item->place >= sv->demands->len || heartbeat->granted_vram ||
        heartbeat->stage > QN_STAGE_WAITING)
        return 0;
    if (verdict->limit == QN_LIMIT_VRAM)
        return verdict->card == card && !verdict->for_good && item->entry->vram
                   ? (uint64_t)verdict->need
                   : 0;
    const gboolean is_its = verdict->limit == QN_LIMIT_SHARE || verdict->limit == QN_LIMIT_GUESTS
                                ? verdict->card == card
                                : (verdict->cards & QN_CARD(card)) != 0;
    if (!is_its || !(item->ticket || verdict->limit == QN_LIMIT_GUESTS))
        return 0;
    if (verdict->limit == QN_LIMIT_SHARE && runs_uncapped_program(sv, card))
        return 0; /* The job waits for that program, which must not wait for the job. */
    if (takes_card(sv, item, card)) /* The same holds for such a program from elsewhere. */
        return sv->cards[card].has_uncapped_guest ? 0 : sv->limits[card].capacity;
    return item->entry->vram ? (uint64_t)item->entry->vram + sv->limits[card].context : 1;
}

static Item *first_to_await(const Supervisor *sv, size_t card)
{
    Item *first = NULL;
    for (guint i = 0; i < sv->items->len; i++) {
        Item *item = sv->items->pdata[i];
        if ((item->is_in_head || !sv->placed_head_only) &&
            (!first || item->verdict.turn < first->verdict.turn) && awaited_bytes(sv, item, card))
            first = item;
    }
    return first;
}

/* Jobs from elsewhere must not starve this run's jobs. So the first job that they keep waiting has
 * a claim in the ledger, just behind the ticket with which its worker will ask. */
void qn_cards_keep_places(Supervisor *sv)
{
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        Card *card = &sv->cards[i];
        Item *first = sv->limits[i].claimed || card->place_in_line ? first_to_await(sv, i) : NULL;
        if (card->place_in_line &&
            (!first || !g_str_equal(qn_reservation_claim(card->place_in_line)->name, first->name)))
            g_clear_pointer(&card->place_in_line, qn_reservation_free);
        if (!first)
            continue;
        first->ticket = first->ticket ? first->ticket : qn_ticket_now();
        if (!card->place_in_line)
            card->place_in_line = qn_reservation_new(sv->rt, card->info, NULL, first->name);
        qn_reservation_set_ticket(card->place_in_line, first->ticket + 1);
        qn_reservation_keep_place(card->place_in_line, awaited_bytes(sv, first, i),
                                  takes_card(sv, first, i));
    }
}

/* Heat */

/* A reading that is missing changes nothing. */
void qn_cards_watch_heat(Supervisor *sv)
{
    const double most_c = sv->machine.max_temp_c;
    for (size_t i = 0; most_c > 0 && i < sv->machine.n_cards; i++) {
        QnCard *limits = &sv->limits[i];
        const double now_c = temperature_of(&sv->cards[i]);
        if (!(limits->is_hot ? now_c <= most_c - QN_COOLING_C : now_c > most_c))
            continue;
        limits->is_hot = !limits->is_hot;
        sv->changed = TRUE;
        sv->next_placement_s = 0;
        if (limits->is_hot)
            qn_log(sv->rt, QN_LOG_WARNING,
                   "device %u is at %.0f C, above --max-temp %g; its jobs are held until it has "
                   "cooled to %g C",
                   limits->number, now_c, most_c, most_c - QN_COOLING_C);
        else
            qn_log(sv->rt, QN_LOG_INFO, "device %u has cooled to %.0f C; its jobs go on",
                   limits->number, now_c);
    }
}

/* Setting aside */

void qn_cards_set_aside(Supervisor *sv, QnCardSet cards, const char *why)
{
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        Card *card = &sv->cards[i];
        if (!(cards & QN_CARD(i)) || card->set_aside)
            continue;
        card->set_aside = g_strdup(why);
        card->set_aside_s = qn_now_s();
        sv->limits[i].set_aside = TRUE;
        qn_log(sv->rt, QN_LOG_WARNING,
               "device %u (%s) is set aside, as %s. Look for driver errors in dmesg; it is tried "
               "again in an hour, or on SIGHUP",
               card->info->index, card->info->name, why);
    }
    for (guint i = 0; i < sv->children->len; i++) {
        Child *child = sv->children->pdata[i];
        if (child->cards & cards)
            qn_child_retire(child);
    }
    sv->changed = TRUE;
}

void qn_card_count_failed_job(Supervisor *sv, size_t card, const Item *item)
{
    GHashTable *failed_jobs = sv->cards[card].failed_jobs;
    g_hash_table_add(failed_jobs, GSIZE_TO_POINTER(item->entry->id));
    if (g_hash_table_size(failed_jobs) >= MAX_FAILED_JOBS)
        qn_cards_set_aside(sv, QN_CARD(card), "three jobs in a row have failed on it");
}

void qn_cards_restore(Supervisor *sv, gboolean all)
{
    QnCardSet with_stuck_worker = 0;
    for (guint i = 0; i < sv->children->len; i++) {
        const Child *child = sv->children->pdata[i];
        with_stuck_worker |= child->given_up ? child->cards : 0;
    }
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        Card *card = &sv->cards[i];
        if (!card->set_aside || with_stuck_worker & QN_CARD(i) ||
            (!all && qn_now_s() - card->set_aside_s < SET_ASIDE_S))
            continue;
        g_clear_pointer(&card->set_aside, g_free);
        g_hash_table_remove_all(card->failed_jobs);
        sv->limits[i].set_aside = FALSE;
        sv->changed = TRUE;
        qn_log(sv->rt, QN_LOG_INFO, "device %u is tried again", card->info->index);
    }
}
