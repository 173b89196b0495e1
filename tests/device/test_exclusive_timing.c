/* Clearing the card while a task times its kernels. */
#include "device/stream.h"
#include "device/variants.h"
#include "support/support.h"

/* A task with a claim on the rig's card. */
typedef struct {
    QnDevice *device;
    QnReservation *reservation;
    QnStream *stream;
    _Atomic unsigned waits; /* That it has got through. */
    _Atomic gboolean is_over;
} Tenant;

static void tenant_move_in(Tenant *tenant, Rig *rig)
{
    tenant->device = qn_device_share(rig->device, &rig->rt);
    tenant->reservation = qn_device_reservation_new(tenant->device, "tenant");
    qn_reservation_hold(tenant->reservation, 1, 1, 1);
    const QnStreamOptions options = {1, 0.05, 600, FALSE, tenant->reservation};
    tenant->stream = qn_stream_new(tenant->device, &options, NULL);
}

static void tenant_clear(Tenant *tenant)
{
    qn_stream_free(tenant->stream);
    qn_reservation_free(tenant->reservation);
    qn_device_free(tenant->device);
}

static void *keep_busy(void *data)
{
    for (Tenant *tenant = data; !tenant->is_over; tenant->waits++) {
        g_assert_true(qn_stream_finish(tenant->stream, NULL));
        g_usleep(1000);
    }
    return NULL;
}

/* One task that times its variants, and another on the same card. */
typedef struct {
    Scratch *dir;
    Rig *rig;
    Tenant timer, neighbour;
    unsigned opened;    /* Variants. */
    unsigned disturbed; /* Runs of them during which the neighbour went on. */
} Card;

static void set_up(Card *card, const void *unused)
{
    (void)unused;
    card->dir = scratch_new();
    card->rig = rig_new();
    card->rig->rt.ledger_dir = card->rig->rt.cache_dir = card->dir;
    tenant_move_in(&card->timer, card->rig);
    tenant_move_in(&card->neighbour, card->rig);
}

static void tear_down(Card *card, const void *unused)
{
    (void)unused;
    tenant_clear(&card->neighbour);
    tenant_clear(&card->timer);
    rig_free(card->rig);
    scratch_free(card->dir);
}

static void *open_listener(void *card, QnStream *stream, const char *variant, GError **error)
{
    (void)stream, (void)variant, (void)error;
    ((Card *)card)->opened++;
    return card;
}

static gboolean run_listener(void *data, uint64_t units, GError **error)
{
    (void)units, (void)error;
    Card *card = data;
    const unsigned before = card->neighbour.waits;
    g_usleep(80000);
    card->disturbed += card->neighbour.waits - before > 1;
    return TRUE;
}

static void close_listener(void *card)
{
    (void)card;
}

/* Chooses among so many variants, and returns how many it has timed. */
static unsigned choose_among(Card *card, unsigned count)
{
    static const QnFamily family = {
        .open = open_listener, .run = run_listener, .close = close_listener};
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(names, g_strdup_printf("%u", i));
    const QnVariants variants = {&family, card, names, "sources", NULL};
    card->opened = 0;
    g_assert_nonnull(qn_variants_choose(card->timer.stream, &variants, NULL));
    return card->opened;
}

/* Together these timings last longer than a task pauses for a single one. */
static void test_variants_are_timed_alone(Card *card, const void *unused)
{
    (void)unused;
    GThread *thread = g_thread_new(NULL, keep_busy, &card->neighbour);
    g_assert_cmpuint(choose_among(card, 5), ==, 5);
    g_assert_false(qn_ledger_is_exclusive(qn_reservation_ledger(card->neighbour.reservation)));
    card->neighbour.is_over = TRUE;
    g_thread_join(thread);
    g_assert_cmpuint(card->disturbed, ==, 0);
    g_assert_cmpuint(card->neighbour.waits, >, 0);
}

static void keep_exclusive(const Tenant *tenant)
{
    QnExclusiveTiming exclusive = QN_EXCLUSIVE_ALONE;
    g_assert_true(qn_exclusive_timing_begin(tenant->stream, &exclusive, NULL));
    g_assert_cmpint(exclusive, ==, QN_EXCLUSIVE_GRANTED);
}

static void test_suspended_timer_holds_up_once(Card *card, const void *unused)
{
    (void)unused;
    keep_exclusive(&card->timer);
    g_assert_true(qn_exclusive_timing_heed(card->neighbour.stream));
    g_assert_cmpfloat(qn_stream_paused_s(card->neighbour.stream), >=, 2);
    g_assert_false(qn_exclusive_timing_heed(card->neighbour.stream));
}

static void test_stop_ends_the_waits(Card *card, const void *unused)
{
    (void)unused;
    keep_exclusive(&card->neighbour);
    qn_stop_request(&card->rig->rt);
    g_assert_false(qn_exclusive_timing_heed(card->timer.stream));
    g_autoptr(GError) error = NULL;
    g_assert_false(qn_exclusive_timing_begin(card->timer.stream, &(QnExclusiveTiming){0}, &error));
    assert_error_code(error, QN_ERROR_STOPPED);
}

static void test_choice_on_shared_card_is_forgotten(Card *card, const void *unused)
{
    (void)unused;
    keep_exclusive(&card->neighbour);
    g_assert_cmpuint(choose_among(card, 2), ==, 2);
    qn_exclusive_timing_end(card->neighbour.stream);
    g_assert_cmpuint(choose_among(card, 2), ==, 2);
    g_assert_cmpuint(choose_among(card, 2), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/exclusive-timing/timed-alone", Card, NULL, set_up, test_variants_are_timed_alone,
               tear_down);
    g_test_add("/exclusive-timing/suspended", Card, NULL, set_up,
               test_suspended_timer_holds_up_once, tear_down);
    g_test_add("/exclusive-timing/stop", Card, NULL, set_up, test_stop_ends_the_waits, tear_down);
    if (g_test_slow())
        g_test_add("/exclusive-timing/refused", Card, NULL, set_up,
                   test_choice_on_shared_card_is_forgotten, tear_down);
    return g_test_run();
}
