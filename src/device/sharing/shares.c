#include "device/sharing/shares.h"

typedef struct {
    const QnClaim *claim;
    QnShareState state; /* Ready for a holder, and for a waiter whose least is to be had. */
    const QnClaim *reserver;
} Entry;

typedef struct {
    Entry *entries; /* Oldest first. */
    size_t count;
    uint64_t room, unlent;
} Card;

static uint64_t less(uint64_t a, uint64_t b)
{
    return a - MIN(a, b);
}

static int by_age(const void *first, const void *second)
{
    const QnClaim *a = ((const Entry *)first)->claim;
    const QnClaim *b = ((const Entry *)second)->claim;
    if (a->ticket != b->ticket)
        return a->ticket < b->ticket ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static uint64_t room_for(const Card *card, const Entry *entry)
{
    return MIN(card->room, entry->claim->budget);
}

static gboolean is_admitted_waiter(const Entry *entry)
{
    return entry->state == QN_SHARE_READY && !entry->claim->granted;
}

/* Counts the ready entries from `first` on. */
static uint64_t sum_of_leasts(const Card *card, const Entry *first)
{
    uint64_t sum = 0;
    for (const Entry *entry = first; entry < card->entries + card->count; entry++)
        sum += entry->state == QN_SHARE_READY ? entry->claim->least : 0;
    return sum;
}

/* An older waiter must still fit once the tasks that were there before it have ended. Its own
 * budget is no reason to hold back a task that has a larger budget. */
static void admit(const Card *card, Entry *waiter)
{
    const uint64_t least = waiter->claim->least;
    if (least > room_for(card, waiter)) {
        waiter->state = QN_SHARE_FOREIGN;
        return;
    }
    if (sum_of_leasts(card, card->entries) + least > room_for(card, waiter))
        return;
    for (const Entry *older = card->entries; older < waiter; older++) {
        const gboolean reserves = older->state == QN_SHARE_FULL ||
                                  (older->state == QN_SHARE_FOREIGN && older->claim->reserves);
        const uint64_t room = MAX(room_for(card, older), room_for(card, waiter));
        if (reserves && older->claim->least + sum_of_leasts(card, older) + least > room) {
            *waiter = (Entry){waiter->claim, QN_SHARE_RESERVED, older->claim};
            return;
        }
    }
    waiter->state = QN_SHARE_READY;
}

/* What is left beyond the leasts goes out in equal parts, to each as much as it can use. */
static uint64_t fair_share(const Card *card, const Entry *self)
{
    uint64_t pool = room_for(card, self);
    for (const Entry *entry = card->entries; entry < card->entries + card->count; entry++)
        pool = is_admitted_waiter(entry) ? MIN(pool, room_for(card, entry)) : pool;
    const uint64_t spare = less(pool, card->unlent + sum_of_leasts(card, card->entries));
    uint64_t low = 0;
    for (uint64_t high = less(self->claim->useful, self->claim->least); low < high;) {
        const uint64_t level = high - (high - low) / 2;
        uint64_t taken = 0;
        for (const Entry *entry = card->entries; entry < card->entries + card->count; entry++) {
            if (entry->state == QN_SHARE_READY)
                taken += MIN(level, less(entry->claim->useful, entry->claim->least));
        }
        if (taken <= spare)
            low = level;
        else
            high = level - 1;
    }
    return self->claim->least + low;
}

/* What `self` could hold now, leaving the least of the waiters that come before it. Every waiter
 * comes before a holder. */
static uint64_t within_reach(const Card *card, const Entry *self)
{
    uint64_t taken = 0;
    for (const Entry *entry = card->entries; entry < card->entries + card->count; entry++) {
        const gboolean before = is_admitted_waiter(entry) && (entry < self || self->claim->granted);
        taken += entry == self ? 0 : before ? entry->claim->least : entry->claim->granted;
    }
    return less(room_for(card, self), taken);
}

/* What `self` could hold now with a loan, but no less than it holds or needs. */
static uint64_t most_with_loan(const Card *card, const Entry *self)
{
    const QnClaim *claim = self->claim;
    return MAX(less(within_reach(card, self), card->unlent), MAX(claim->granted, claim->least));
}

static gboolean loans_are_wanted(const Card *card)
{
    for (const Entry *entry = card->entries; entry < card->entries + card->count; entry++) {
        const QnClaim *claim = entry->claim;
        if (is_admitted_waiter(entry) && within_reach(card, entry) < claim->least)
            return TRUE;
        /* A holder that came late, and got by on what was left. */
        if (claim->granted && claim->granted < claim->useful / 2 &&
            most_with_loan(card, entry) < fair_share(card, entry) / 2)
            return TRUE;
    }
    return FALSE;
}

static const QnClaim *largest_borrower(const Card *card)
{
    const QnClaim *found = NULL;
    uint64_t most = 0;
    for (const Entry *entry = card->entries; entry < card->entries + card->count; entry++) {
        const uint64_t loan = less(entry->claim->granted, entry->claim->least);
        found = loan > most ? entry->claim : found;
        most = MAX(loan, most);
    }
    return found;
}

static QnShare verdict(const Card *card, const Entry *self)
{
    const QnClaim *claim = self->claim;
    QnShare share = {.state = self->state, .free_bytes = room_for(card, self)};
    for (const Entry *entry = card->entries; entry < card->entries + card->count; entry++)
        share.free_bytes = less(share.free_bytes, entry->claim->granted);
    if (self->state == QN_SHARE_READY && !claim->granted && within_reach(card, self) < claim->least)
        share.state = QN_SHARE_LOANS;
    if (share.state != QN_SHARE_READY) {
        share.blocker = share.state == QN_SHARE_LOANS ? largest_borrower(card) : self->reserver;
        return share;
    }
    /* No holder goes below its fair share for a waiter: another holder is then above its share. */
    share.bytes = MIN(fair_share(card, self), most_with_loan(card, self));
    share.recalled = claim->granted > share.bytes && loans_are_wanted(card);
    return share;
}

QnShare qn_share_of(const QnClaim *claims, size_t count, size_t self, uint64_t room,
                    uint64_t unlent)
{
    g_autofree Entry *entries = g_new(Entry, count);
    for (size_t i = 0; i < count; i++)
        entries[i] = (Entry){&claims[i], claims[i].granted ? QN_SHARE_READY : QN_SHARE_FULL, NULL};
    qsort(entries, count, sizeof *entries, by_age);
    const Card card = {entries, count, room, unlent};
    const Entry *own = entries;
    for (Entry *entry = entries; entry < entries + count; entry++) {
        if (!entry->claim->granted)
            admit(&card, entry);
        own = entry->claim == &claims[self] ? entry : own;
    }
    return verdict(&card, own);
}
