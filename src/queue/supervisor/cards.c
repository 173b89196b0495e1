/* cards.c: the supervisor's cards: what they have to give, and which are set aside. */
#include "device/device.h"
#include "queue/supervisor/private.h"

static const double SET_ASIDE_S = 3600;
static const uint64_t NOTICEABLE_BYTES = 16 << 20;

enum {
    MAX_FAILED_JOBS = 3,
};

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
    }
    if (sv->bad_work_file) /* With no other work, the run would have ended with this error. */
        qn_log(sv->rt, QN_LOG_WARNING, "%s", sv->bad_work_file->message);
    if (!qn_settings_parse_exclusions(sv, error))
        return FALSE;
    qn_settings_check_apps(sv);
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

/* Loans count as free: a job that starts has the loans called back. */
static uint64_t claimed_elsewhere(const Supervisor *sv, const Card *card)
{
    g_autoptr(GArray) claims = qn_card_monitor_claims(card->monitor);
    uint64_t bytes = 0;
    for (guint i = 0; i < claims->len; i++) {
        const QnClaim *claim = &g_array_index(claims, QnClaim, i);
        bytes += claim->granted && !qn_child_by_pid(sv, (QnPid)claim->pid) ? claim->least : 0;
    }
    return bytes;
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
        const uint64_t claimed = claimed_elsewhere(sv, &sv->cards[i]);
        /* A desktop's use flickers, and the driver has a little of its own. */
        if (MAX(foreign, limits->foreign) - MIN(foreign, limits->foreign) > NOTICEABLE_BYTES) {
            limits->foreign = foreign;
            changed = TRUE;
        }
        changed |= claimed != limits->claimed;
        limits->claimed = claimed;
    }
    return changed;
}

/* The bytes for which the job waits on the card, or is about to ask; or 0. */
static uint64_t awaited_bytes(const Supervisor *sv, const Item *item, size_t card)
{
    const QnVerdict *verdict = &item->verdict;
    if (item->place == SIZE_MAX || item->entry->vram == 0)
        return 0;
    if (verdict->limit == QN_LIMIT_VRAM)
        return verdict->card == card && !verdict->for_good ? (uint64_t)verdict->need : 0;
    const gboolean is_its = verdict->limit == QN_LIMIT_SHARE
                                ? verdict->card == card
                                : (verdict->cards & QN_CARD(card)) != 0;
    if (!item->ticket || !is_its || item->attempt.heartbeat.granted_vram)
        return 0;
    return (uint64_t)item->entry->vram + sv->limits[card].context;
}

/* Jobs from elsewhere must not starve this run's jobs. So the oldest job that they keep waiting has
 * a claim in the ledger, just behind the ticket with which its worker will ask. */
void qn_cards_keep_places(Supervisor *sv)
{
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        Card *card = &sv->cards[i];
        Item *oldest = NULL;
        uint64_t bytes = 0;
        for (guint k = 0;
             (sv->limits[i].claimed || card->place_in_line) && !bytes && k < sv->items->len; k++) {
            oldest = sv->items->pdata[k];
            bytes = awaited_bytes(sv, oldest, i);
        }
        if (!bytes) {
            g_clear_pointer(&card->place_in_line, qn_reservation_free);
            continue;
        }
        oldest->ticket = oldest->ticket ? oldest->ticket : qn_ticket_now();
        if (card->place_in_line &&
            !g_str_equal(qn_reservation_claim(card->place_in_line)->name, oldest->name))
            g_clear_pointer(&card->place_in_line, qn_reservation_free);
        if (!card->place_in_line)
            card->place_in_line = qn_reservation_new(sv->rt, card->info, NULL, oldest->name);
        qn_reservation_set_ticket(card->place_in_line, oldest->ticket + 1);
        qn_reservation_hold(card->place_in_line, bytes, bytes, 0);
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
