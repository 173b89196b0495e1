#include "device/sharing/reservation.h"

#include "base/error.h"
#include "base/units.h"

/* Left to the desktop, to the driver's own needs and to its rounding of buffers. */
static const uint64_t RESERVE_BYTES = 64 << 20;
/* Loans leave this much more, as a context grows with its tasks' kernels before it is measured. */
static const uint64_t UNLENT_BYTES = 256 << 20;
/* On a card that drives a display, loans leave a quarter, up to this much, for the next window. */
static const uint64_t DESKTOP_BYTES = UINT64_C(2) << 30;
/* The time for tasks to mend a damaged ledger. A working task writes its claim twice a second. */
static const double MENDING_S = 3;
/* The time for a driver to free the memory of a process that has ended. */
static const double FREEING_S = 5;
/* Room must have been free or lacking this long before a task reopens. Each move doubles it. */
static const double FIRST_CALM_S = 3;
static const double MOST_CALM_S = 600;

struct QnReservation {
    QnRuntime *rt;
    const QnDeviceInfo *info;
    const QnTelemetry *telemetry;
    QnLedger *ledger; /* NULL if there is to be none. */
    QnClaim claim;
    double unreadable_since_s, misfit_since_s; /* Or 0. */
    double hopeful_until_s;
    double calm_s;
    gboolean lends_freely;
};

typedef struct {
    GArray *claims; /* This reservation's claim is the last. */
    unsigned unreadable;
    uint64_t foreign; /* What other programs take. */
    uint64_t capacity;
    uint64_t room;
    gboolean nearly_full;
    QnShare share;
} View;

static void view_clear(View *view)
{
    g_array_unref(view->claims);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

static uint64_t capacity_of(uint64_t total_bytes)
{
    return total_bytes - MIN(RESERVE_BYTES, total_bytes / 16);
}

uint64_t qn_budget_on(const QnRuntime *rt, const QnDeviceInfo *info)
{
    if (rt->vram_budget == 0)
        return UINT64_MAX;
    return info->type == QN_DEVICE_CPU ? rt->vram_budget : capacity_of(rt->vram_budget);
}

QnReservation *qn_reservation_new(QnRuntime *rt, const QnDeviceInfo *info,
                                  const QnTelemetry *telemetry, const char *name)
{
    QnReservation *reservation = g_new(QnReservation, 1);
    *reservation =
        (QnReservation){.rt = rt, .info = info, .telemetry = telemetry, .calm_s = FIRST_CALM_S};
    reservation->ledger = rt->ledger_dir ? qn_ledger_new(rt->ledger_dir, info->id) : NULL;
    reservation->claim.ticket = qn_ticket_now();
    reservation->claim.pid = (uint32_t)qn_process_id();
    reservation->claim.budget = qn_budget_on(rt, info);
    g_strlcpy(reservation->claim.name, name, sizeof reservation->claim.name);
    return reservation;
}

uint64_t qn_ticket_now(void)
{
    return (uint64_t)qn_host_clock_us();
}

void qn_reservation_set_ticket(QnReservation *reservation, uint64_t ticket)
{
    reservation->claim.ticket = ticket;
}

void qn_reservation_lend_freely(QnReservation *reservation)
{
    reservation->lends_freely = TRUE;
}

void qn_reservation_free(QnReservation *reservation)
{
    if (!reservation)
        return;
    qn_ledger_free(reservation->ledger);
    g_free(reservation);
}

static char *need_in_words(uint64_t bytes, uint64_t context)
{
    g_autofree char *beside =
        g_strdup_printf(", beside %s for the driver's context", qn_format_size(context).text);
    return g_strdup_printf("%s of device memory%s", qn_format_size(bytes).text,
                           context ? beside : "");
}

gboolean qn_reservation_could_hold(const QnReservation *reservation, uint64_t bytes,
                                   uint64_t context, GError **error)
{
    const uint64_t capacity = capacity_of(qn_telemetry_memory(reservation->telemetry).total_bytes);
    g_autofree char *need = need_in_words(bytes, context);
    if (bytes + context > capacity)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "the job needs %s, and %s has %s to give; choose another with --device",
                       need, reservation->info->name, qn_format_size(capacity).text);
    if (bytes + context > reservation->claim.budget)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "the job needs %s, and QUERN_VRAM_BUDGET allows %s; raise that limit", need,
                       qn_format_size(reservation->claim.budget).text);
    return TRUE;
}

char *qn_reservation_describe_wait(const QnReservation *reservation, uint64_t bytes,
                                   uint64_t context, const char *reason)
{
    g_autofree char *need = need_in_words(bytes, context);
    return g_strdup_printf("waiting for %s, on %s: %s", need, reservation->info->name, reason);
}

QnLedger *qn_reservation_ledger(const QnReservation *reservation)
{
    return reservation->ledger;
}

const QnClaim *qn_reservation_claim(const QnReservation *reservation)
{
    return &reservation->claim;
}

static void publish(QnReservation *reservation)
{
    g_autoptr(GError) error = NULL;
    if (reservation->ledger && !qn_ledger_write(reservation->ledger, &reservation->claim, &error) &&
        !atomic_exchange(&reservation->rt->ledger_missed, TRUE))
        qn_log(reservation->rt, QN_LOG_WARNING,
               "%s; going by the driver's readings alone, so jobs that start together may overfill "
               "the card. QUERN_LEDGER_DIR names another folder, which must be the same for all "
               "jobs",
               error->message);
}

/* The most that all claims may come to by loans. Where the card's memory is the host's, that is
 * half of what the host could spare if the claims held nothing. */
static uint64_t lending_limit(const QnReservation *reservation, const View *view, uint64_t used)
{
    const QnTelemetry *telemetry = reservation->telemetry;
    if (reservation->info->shares_host_memory) {
        const uint64_t host = qn_host_memory_bytes();
        return MIN(MIN(qn_telemetry_host_spare_bytes(telemetry), host) + used, host) / 2;
    }
    const uint64_t desktop =
        qn_telemetry_drives_display(telemetry) ? MIN(view->capacity / 4, DESKTOP_BYTES) : 0;
    return view->room - MIN(desktop, view->room);
}

static uint64_t unlent_bytes(const QnReservation *reservation, const View *view,
                             uint64_t total_bytes, uint64_t used)
{
    const QnClaim *claim = &reservation->claim;
    const uint64_t for_contexts = reservation->info->type == QN_DEVICE_CPU
                                      ? 0
                                      : MIN(UNLENT_BYTES, MIN(total_bytes, claim->budget) / 32);
    if (claim->least == claim->useful || reservation->lends_freely)
        return for_contexts;
    const uint64_t room = MIN(view->room, claim->budget);
    return MAX(for_contexts, room - MIN(lending_limit(reservation, view, used), room));
}

static View look(const QnReservation *reservation)
{
    View view = {0};
    view.claims = reservation->ledger ? qn_ledger_read(reservation->ledger, &view.unreadable)
                                      : g_array_new(FALSE, FALSE, sizeof(QnClaim));
    g_array_append_val(view.claims, reservation->claim);
    const QnClaim *claims = &g_array_index(view.claims, QnClaim, 0);
    const QnMemory memory = qn_telemetry_memory(reservation->telemetry);
    view.foreign = memory.total_bytes - MIN(memory.free_bytes, memory.total_bytes);
    uint64_t used = 0;
    for (guint i = 0; i < view.claims->len; i++)
        used += claims[i].used;
    view.foreign -= MIN(used, view.foreign);
    view.capacity = capacity_of(memory.total_bytes);
    view.room = view.capacity - MIN(view.foreign, view.capacity);
    view.nearly_full = memory.free_bytes < memory.total_bytes / 32;
    view.share = qn_share_of(claims, view.claims->len, view.claims->len - 1, view.room,
                             unlent_bytes(reservation, &view, memory.total_bytes, used));
    return view;
}

static gboolean is_overfull(const View *view, uint64_t budget)
{
    uint64_t granted = 0;
    for (guint i = 0; i < view->claims->len; i++)
        granted += g_array_index(view->claims, QnClaim, i).granted;
    return granted > MIN(view->room, budget);
}

/* A claim is also unreadable for the instant in which it is written. */
static gboolean awaits_mending(QnReservation *reservation, const View *view)
{
    if (view->unreadable == 0 || reservation->unreadable_since_s == 0)
        reservation->unreadable_since_s = view->unreadable ? qn_now_s() : 0;
    if (view->unreadable == 0 || qn_now_s() - reservation->unreadable_since_s < MENDING_S)
        return view->unreadable > 0;
    if (!atomic_exchange(&reservation->rt->ledger_missed, TRUE))
        qn_log(reservation->rt, QN_LOG_WARNING,
               "%u claims in %s are damaged or lost; going by the driver's readings for those",
               view->unreadable, qn_ledger_path(reservation->ledger));
    return FALSE;
}

/* The process that holds most, as one claim: its contexts and jobs together, by a job's name. */
static QnClaim largest_process(const View *view)
{
    const QnClaim *claims = &g_array_index(view->claims, QnClaim, 0);
    QnClaim largest = {0};
    for (guint i = 0; i < view->claims->len; i++) {
        QnClaim whole = claims[i];
        for (guint k = 0; k < view->claims->len; k++) {
            if (k != i && claims[k].pid == whole.pid &&
                g_str_equal(claims[k].name, QN_CONTEXT_CLAIM))
                whole.granted += claims[k].granted;
        }
        largest = claims[i].granted && whole.granted > largest.granted ? whole : largest;
    }
    return largest;
}

static char *reason_for(const View *view)
{
    const QnShare *share = &view->share;
    const QnClaim largest = largest_process(view);
    const QnClaim *other = share->blocker ? share->blocker : largest.granted ? &largest : NULL;
    GString *reason = g_string_new(NULL);
    g_string_printf(reason, "%s is free", qn_format_size(share->free_bytes).text);
    if (other && share->state == QN_SHARE_RESERVED)
        g_string_append_printf(
            reason, ", but it is reserved for %s (pid %u), which has waited longer for %s",
            other->name, other->pid, qn_format_size(other->least).text);
    else if (other && share->state == QN_SHARE_LOANS)
        g_string_append_printf(reason, ", and %s (pid %u) is to give back some of its %s",
                               other->name, other->pid, qn_format_size(other->granted).text);
    else if (other)
        g_string_append_printf(reason, ", and the most is held by %s (pid %u), with %s",
                               other->name, other->pid, qn_format_size(other->granted).text);
    if (view->foreign > RESERVE_BYTES || share->state == QN_SHARE_FOREIGN)
        g_string_append_printf(reason, "; other programs hold %s",
                               qn_format_size(view->foreign).text);
    return g_string_free(reason, FALSE);
}

/* Takes the share, unless it then turns out that another claim took the same memory meanwhile. */
static gboolean take(QnReservation *reservation, uint64_t bytes)
{
    const uint64_t before = reservation->claim.granted;
    reservation->claim.granted = bytes;
    publish(reservation);
    if (bytes <= before)
        return TRUE;
    g_auto(View) after = look(reservation);
    if (!is_overfull(&after, reservation->claim.budget) && !awaits_mending(reservation, &after))
        return TRUE;
    reservation->claim.granted = before;
    publish(reservation);
    return FALSE;
}

QnAnswer qn_reservation_ask(QnReservation *reservation, uint64_t least, uint64_t useful)
{
    const uint64_t kept =
        reservation->claim.granted >= least ? MIN(reservation->claim.granted, useful) : 0;
    reservation->claim.used = 0;
    reservation->claim.reserves = qn_now_s() < reservation->hopeful_until_s;
    reservation->misfit_since_s = 0;
    qn_reservation_hold(reservation, least, useful, kept);
    g_auto(View) view = look(reservation);
    if (view.share.state != QN_SHARE_FOREIGN)
        reservation->hopeful_until_s = qn_now_s() + FREEING_S;
    if (view.share.state != QN_SHARE_READY)
        return (QnAnswer){view.share.state, reason_for(&view)};
    if ((!awaits_mending(reservation, &view) && take(reservation, view.share.bytes)) || kept)
        return (QnAnswer){QN_SHARE_READY, NULL};
    return (QnAnswer){QN_SHARE_LOANS, g_strdup("the ledger is changing")};
}

/* The claim asks for all the room that contexts leave, which is to be had only if no job has a
 * grant. A budget would make that room less than the card's. */
QnAnswer qn_reservation_ask_for_card(QnReservation *reservation)
{
    if (reservation->claim.granted) {
        publish(reservation);
        return (QnAnswer){QN_SHARE_READY, NULL};
    }
    reservation->claim.budget = UINT64_MAX;
    g_auto(View) view = look(reservation);
    uint64_t bytes = view.room;
    for (guint i = 0; i < view.claims->len; i++) {
        const QnClaim *claim = &g_array_index(view.claims, QnClaim, i);
        bytes -= g_str_equal(claim->name, QN_CONTEXT_CLAIM) ? MIN(claim->granted, bytes) : 0;
    }
    const QnAnswer answer = qn_reservation_ask(reservation, MAX(bytes, 1), MAX(bytes, 1));
    if (answer.state == QN_SHARE_READY)
        qn_reservation_occupy(reservation, view.capacity);
    else
        qn_reservation_keep_place(reservation, view.capacity, TRUE);
    return answer;
}

QnAnswer qn_reservation_ask_to_join(QnReservation *reservation)
{
    reservation->claim.budget = UINT64_MAX;
    reservation->claim.least = reservation->claim.useful = QN_UNKNOWN_BYTES;
    if (take(reservation, QN_UNKNOWN_BYTES))
        return (QnAnswer){QN_SHARE_READY, NULL};
    g_auto(View) view = look(reservation);
    return (QnAnswer){view.unreadable ? QN_SHARE_LOANS : QN_SHARE_FULL, reason_for(&view)};
}

void qn_reservation_keep_place(QnReservation *reservation, uint64_t bytes, gboolean for_card)
{
    reservation->claim.reserves = (uint32_t)for_card;
    qn_reservation_hold(reservation, bytes, bytes, 0);
}

void qn_reservation_hold(QnReservation *reservation, uint64_t least, uint64_t useful,
                         uint64_t granted)
{
    reservation->claim.least = least;
    reservation->claim.useful = useful;
    reservation->claim.granted = granted;
    qn_reservation_set_used(reservation, reservation->claim.used);
}

void qn_reservation_occupy(QnReservation *reservation, uint64_t bytes)
{
    reservation->claim.used = bytes;
    qn_reservation_hold(reservation, bytes, bytes, bytes);
}

void qn_reservation_set_used(QnReservation *reservation, uint64_t used)
{
    reservation->claim.used = MIN(used, reservation->claim.granted);
    publish(reservation);
}

QnCardUsage qn_reservation_card_usage(const QnReservation *reservation)
{
    g_auto(View) view = look(reservation);
    QnCardUsage card_usage = {view.capacity, view.foreign, 0, view.nearly_full};
    for (guint i = 0; i < view.claims->len; i++) {
        const QnClaim *claim = &g_array_index(view.claims, QnClaim, i);
        if (claim->granted && !g_str_equal(claim->name, QN_CONTEXT_CLAIM))
            card_usage.holders++;
    }
    return card_usage;
}

gboolean qn_reservation_should_move(QnReservation *reservation)
{
    const QnClaim *claim = &reservation->claim;
    if (claim->least == claim->useful)
        return FALSE;
    g_auto(View) view = look(reservation);
    const gboolean misfits =
        view.unreadable == 0 &&
        (view.share.bytes >= claim->granted + claim->granted / 2 ||
         (view.share.bytes < claim->granted && is_overfull(&view, claim->budget)));
    if (!misfits || reservation->misfit_since_s == 0)
        reservation->misfit_since_s = misfits ? qn_now_s() : 0;
    const gboolean calm =
        misfits && qn_now_s() - reservation->misfit_since_s >= reservation->calm_s;
    if (calm)
        reservation->calm_s = MIN(2 * reservation->calm_s, MOST_CALM_S);
    return view.share.recalled || calm;
}
