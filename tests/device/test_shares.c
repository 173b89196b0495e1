/* The policy that divides a card, on worked cases and on random histories of arrivals and ends. */
#include "device/sharing/shares.h"
#include "support/support.h"

enum {
    ROOM = 1000,
    MAX_CLAIMS = 12,
};

typedef struct {
    QnClaim claims[MAX_CLAIMS]; /* Oldest first. */
    size_t count;
    uint64_t clock;
    uint64_t unlent;
} Card;

static void arrive(Card *card, uint64_t least, uint64_t useful, uint64_t granted)
{
    card->claims[card->count++] = (QnClaim){.ticket = card->clock++,
                                            .least = least,
                                            .useful = useful,
                                            .granted = granted,
                                            .budget = UINT64_MAX};
}

static void leave(Card *card, size_t index)
{
    memmove(&card->claims[index], &card->claims[index + 1],
            (--card->count - index) * sizeof(QnClaim));
}

static QnShare share_of(const Card *card, size_t index)
{
    return qn_share_of(card->claims, card->count, index, ROOM, card->unlent);
}

static void test_loans(void)
{
    Card card = {0};
    arrive(&card, 100, 5000, 0);
    g_assert_cmpuint(share_of(&card, 0).bytes, ==, ROOM);
    card.claims[0].granted = ROOM;
    arrive(&card, 200, 250, 0);
    arrive(&card, 50, 5000, 0);
    g_assert_cmpint(share_of(&card, 1).state, ==, QN_SHARE_LOANS);
    g_assert_true(share_of(&card, 1).blocker == &card.claims[0] && share_of(&card, 0).recalled);
    /* 650 is spare: the second can use 50 of it, and the others get 300 each. */
    static const uint64_t shares[] = {400, 250, 350};
    for (size_t i = 0; i < 3; i++) {
        g_assert_cmpuint(share_of(&card, i).bytes, ==, shares[i]);
        card.claims[i].granted = shares[i];
    }
    g_assert_false(share_of(&card, 0).recalled);
}

/* It has its least, so it does not wait; but it must not stay on crumbs. */
static void test_latecomer(void)
{
    Card card = {0};
    arrive(&card, 100, 5000, 800);
    arrive(&card, 100, 5000, 200);
    g_assert_true(share_of(&card, 0).recalled);
    g_assert_cmpuint(share_of(&card, 0).bytes, ==, ROOM / 2);
    card.claims[0].granted = 700;
    card.claims[1].granted = 300;
    g_assert_false(share_of(&card, 0).recalled);
}

static void test_unlent(void)
{
    Card card = {.unlent = 50};
    arrive(&card, 100, 5000, 0);
    g_assert_cmpuint(share_of(&card, 0).bytes, ==, 950);
    /* One that gets by on what is left leaves as much. */
    card.claims[0].granted = 600;
    arrive(&card, 100, 5000, 0);
    g_assert_cmpuint(share_of(&card, 1).bytes, ==, 350);
    card.claims[1].granted = 350;
    arrive(&card, 50, 5000, 0);
    g_assert_cmpint(share_of(&card, 2).state, ==, QN_SHARE_READY);
    g_assert_cmpuint(share_of(&card, 2).bytes, ==, 50);
}

static void test_reservation(void)
{
    Card card = {0};
    arrive(&card, 400, 400, 400);
    arrive(&card, 900, 900, 0);
    arrive(&card, 101, 101, 0);
    arrive(&card, 100, 100, 0);
    g_assert_cmpint(share_of(&card, 1).state, ==, QN_SHARE_FULL);
    g_assert_cmpint(share_of(&card, 2).state, ==, QN_SHARE_RESERVED);
    g_assert_true(share_of(&card, 2).blocker == &card.claims[1]);
    g_assert_cmpint(share_of(&card, 3).state, ==, QN_SHARE_READY);

    /* What only other programs keep out reserves nothing. */
    g_assert_cmpint(qn_share_of(card.claims, 3, 1, 899, 0).state, ==, QN_SHARE_FOREIGN);
    g_assert_cmpint(qn_share_of(card.claims, 3, 2, 899, 0).state, ==, QN_SHARE_READY);
    card.claims[1].reserves = TRUE;
    g_assert_cmpint(qn_share_of(card.claims, 3, 2, 899, 0).state, ==, QN_SHARE_RESERVED);
}

static void test_budget(void)
{
    Card card = {0};
    arrive(&card, 100, 800, 800);
    arrive(&card, 100, 100, 0);
    g_assert_false(share_of(&card, 0).recalled);
    card.claims[1].budget = 500;
    g_assert_cmpint(share_of(&card, 1).state, ==, QN_SHARE_LOANS);
    g_assert_true(share_of(&card, 0).recalled);
    g_assert_cmpuint(share_of(&card, 0).bytes, ==, 400);

    /* One that waits on its own small budget holds up no other. */
    card.claims[1].budget = 150;
    arrive(&card, 150, 150, 0);
    g_assert_cmpint(share_of(&card, 1).state, ==, QN_SHARE_FULL);
    g_assert_cmpint(share_of(&card, 2).state, ==, QN_SHARE_READY);
}

/* One claim acts as a task would. TRUE if that changed anything. */
static gboolean act(Card *card, size_t index)
{
    QnClaim *claim = &card->claims[index];
    const QnShare share = share_of(card, index);
    if (share.state != QN_SHARE_READY ||
        (claim->granted && !share.recalled && 2 * share.bytes < 3 * claim->granted))
        return FALSE;
    g_assert_true(share.bytes >= claim->least && share.bytes <= claim->useful &&
                  share.bytes != claim->granted);
    const gboolean borrows_more = share.bytes > MAX(claim->granted, claim->least);
    claim->granted = share.bytes;
    uint64_t granted = 0;
    for (size_t i = 0; i < card->count; i++)
        granted += card->claims[i].granted;
    g_assert_cmpuint(granted, <=, borrows_more ? ROOM - card->unlent : ROOM);
    return TRUE;
}

static void settle(Card *card)
{
    for (int round = 0;; round++) {
        g_assert_cmpint(round, <, 100);
        gboolean changed = FALSE;
        const size_t start = g_test_rand_int_range(0, MAX_CLAIMS);
        for (size_t i = 0; i < card->count; i++)
            changed |= act(card, (start + i) % card->count);
        if (!changed)
            return;
    }
}

static void assert_no_needless_wait(const Card *card)
{
    uint64_t leasts = 0;
    for (size_t i = 0; i < card->count; i++)
        leasts += card->claims[i].granted ? card->claims[i].least : 0;
    for (size_t i = 0; i < card->count; i++) {
        if (card->claims[i].granted || leasts + card->claims[i].least > ROOM)
            continue;
        const QnShare share = share_of(card, i);
        g_assert_cmpint(share.state, ==, QN_SHARE_RESERVED);
        g_assert_true(share.blocker->ticket < card->claims[i].ticket &&
                      share.blocker->granted == 0);
    }
}

/* No starving: once a claim is the oldest, it is served whatever came after it. */
static void assert_oldest_is_served(const Card *card, uint64_t since)
{
    gboolean passed_early = FALSE; /* Before it was first in line, and so before it reserved. */
    for (size_t i = 1; i < card->count; i++)
        passed_early |= card->claims[i].ticket < since;
    g_assert_true(card->count == 0 || card->claims[0].granted || passed_early);
}

static void test_histories(void)
{
    for (int history = 0; history < 300; history++) {
        Card card = {.unlent = history % 2 ? ROOM / 32 : 0};
        uint64_t since = 0;
        for (int event = 0; event < 200; event++) {
            if (card.count < MAX_CLAIMS && (card.count == 0 || g_test_rand_bit())) {
                const uint64_t least = g_test_rand_int_range(1, g_test_rand_bit() ? ROOM + 1 : 150);
                arrive(&card, least, least + g_test_rand_bit() * g_test_rand_int_range(0, 2 * ROOM),
                       0);
            } else {
                const size_t index = g_test_rand_int_range(0, (gint32)card.count);
                since = index == 0 ? card.clock : since;
                leave(&card, index);
            }
            /* Events also fall in the middle of a change. */
            for (int i = g_test_rand_int_range(0, 4); i > 0 && card.count > 0; i--)
                act(&card, g_test_rand_int_range(0, (gint32)card.count));
            if (g_test_rand_bit())
                continue;
            settle(&card);
            assert_no_needless_wait(&card);
            assert_oldest_is_served(&card, since);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/shares/loans", test_loans);
    g_test_add_func("/shares/latecomer", test_latecomer);
    g_test_add_func("/shares/unlent", test_unlent);
    g_test_add_func("/shares/reservation", test_reservation);
    g_test_add_func("/shares/budget", test_budget);
    g_test_add_func("/shares/histories", test_histories);
    return g_test_run();
}
