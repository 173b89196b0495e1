#include "device/sharing/reservation.h"

#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

/* Left to the desktop, to the driver's own needs and to its rounding of buffers. */
static const uint64_t RESERVE_BYTES = 64 << 20;
/* Loans leave so much more, as a context grows with its tasks' kernels before that is measured. */
static const uint64_t UNLENT_BYTES = 256 << 20;
/* For makers to mend their claims in a damaged ledger. Those at work do so twice a second. */
static const double MENDING_S = 3;
/* For a driver to free the memory of a process that has ended. */
static const double FREEING_S = 5;
/* Room must have been free or lacking so long before a task reopens. Each time doubles that. */
static const double FIRST_CALM_S = 3;
static const double MOST_CALM_S = 600;

struct QnSeat {
    QnRuntime *rt;
    const QnDeviceInfo *info;
    const QnTelemetry *telemetry;
    QnLedger *ledger; /* NULL if there is to be none. */
    QnClaim claim;
    double unreadable_since_s, misfit_since_s; /* Or 0. */
    double hopeful_until_s;
    double calm_s;
};

typedef struct {
    GArray *claims; /* This seat's is the last. */
    unsigned unreadable;
    uint64_t foreign; /* What other programs take. */
    uint64_t capacity;
    uint64_t room;
    gboolean crammed;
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

QnSeat *qn_seat_new(QnRuntime *rt, const QnDeviceInfo *info, const QnTelemetry *telemetry,
                    const char *name)
{
    QnSeat *seat = g_new(QnSeat, 1);
    *seat = (QnSeat){.rt = rt, .info = info, .telemetry = telemetry, .calm_s = FIRST_CALM_S};
    seat->ledger = rt->ledger_dir ? qn_ledger_new(rt->ledger_dir, info->id) : NULL;
    seat->claim.ticket = qn_ticket_now();
    seat->claim.pid = (uint32_t)getpid();
    seat->claim.budget = qn_budget_on(rt, info);
    g_strlcpy(seat->claim.name, name, sizeof seat->claim.name);
    return seat;
}

uint64_t qn_ticket_now(void)
{
    return (uint64_t)g_get_monotonic_time();
}

void qn_seat_set_ticket(QnSeat *seat, uint64_t ticket)
{
    seat->claim.ticket = ticket;
}

void qn_seat_free(QnSeat *seat)
{
    if (!seat)
        return;
    qn_ledger_free(seat->ledger);
    g_free(seat);
}

static char *need_in_words(uint64_t bytes, uint64_t context)
{
    g_autofree char *beside =
        g_strdup_printf(", beside %s for the driver's context", qn_format_size(context).text);
    return g_strdup_printf("%s of device memory%s", qn_format_size(bytes).text,
                           context ? beside : "");
}

gboolean qn_seat_could_hold(const QnSeat *seat, uint64_t bytes, uint64_t context, GError **error)
{
    const uint64_t capacity = capacity_of(qn_telemetry_memory(seat->telemetry).total_bytes);
    g_autofree char *need = need_in_words(bytes, context);
    if (bytes + context > capacity)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "the job needs %s, and %s has %s to give; choose another with --device",
                       need, seat->info->name, qn_format_size(capacity).text);
    if (bytes + context > seat->claim.budget)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "the job needs %s, and QUERN_VRAM_BUDGET allows %s; raise that limit", need,
                       qn_format_size(seat->claim.budget).text);
    return TRUE;
}

char *qn_seat_describe_wait(const QnSeat *seat, uint64_t bytes, uint64_t context,
                            const char *reason)
{
    g_autofree char *need = need_in_words(bytes, context);
    return g_strdup_printf("waiting for %s, on %s: %s", need, seat->info->name, reason);
}

QnLedger *qn_seat_ledger(const QnSeat *seat)
{
    return seat->ledger;
}

const QnClaim *qn_seat_claim(const QnSeat *seat)
{
    return &seat->claim;
}

static void publish(QnSeat *seat)
{
    g_autoptr(GError) error = NULL;
    if (seat->ledger && !qn_ledger_write(seat->ledger, &seat->claim, &error) &&
        !atomic_exchange(&seat->rt->ledger_missed, TRUE))
        qn_log(seat->rt, QN_LOG_WARNING,
               "%s; going by the driver's readings alone, so jobs that start together may overfill "
               "the card. QUERN_LEDGER_DIR names another folder, and a service needs "
               "ReadWritePaths=/run/lock",
               error->message);
}

static View look(const QnSeat *seat)
{
    View view = {0};
    view.claims = seat->ledger ? qn_ledger_read(seat->ledger, &view.unreadable)
                               : g_array_new(FALSE, FALSE, sizeof(QnClaim));
    g_array_append_val(view.claims, seat->claim);
    const QnClaim *claims = &g_array_index(view.claims, QnClaim, 0);
    const QnMemory memory = qn_telemetry_memory(seat->telemetry);
    view.foreign = memory.total_bytes - MIN(memory.free_bytes, memory.total_bytes);
    for (guint i = 0; i < view.claims->len; i++)
        view.foreign -= MIN(claims[i].used, view.foreign);
    view.capacity = capacity_of(memory.total_bytes);
    view.room = view.capacity - MIN(view.foreign, view.capacity);
    view.crammed = memory.free_bytes < memory.total_bytes / 32;
    const uint64_t unlent =
        seat->info->type == QN_DEVICE_CPU
            ? 0
            : MIN(UNLENT_BYTES, MIN(memory.total_bytes, seat->claim.budget) / 32);
    view.share = qn_share_of(claims, view.claims->len, view.claims->len - 1, view.room, unlent);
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
static gboolean awaits_mending(QnSeat *seat, const View *view)
{
    if (view->unreadable == 0 || seat->unreadable_since_s == 0)
        seat->unreadable_since_s = view->unreadable ? qn_now_s() : 0;
    if (view->unreadable == 0 || qn_now_s() - seat->unreadable_since_s < MENDING_S)
        return view->unreadable > 0;
    if (!atomic_exchange(&seat->rt->ledger_missed, TRUE))
        qn_log(seat->rt, QN_LOG_WARNING,
               "%u claims in %s are damaged; going by the driver's readings for those",
               view->unreadable, qn_ledger_path(seat->ledger));
    return FALSE;
}

/* The process that holds most, as one claim: its contexts and jobs together, by a job's name. */
static QnClaim largest_process(const View *view)
{
    const QnClaim *claims = &g_array_index(view->claims, QnClaim, 0);
    QnClaim largest = {0};
    for (guint i = 0; i < view->claims->len; i++) {
        QnClaim whole = claims[i];
        for (guint k = 0; k < view->claims->len; k++)
            whole.granted += k != i && claims[k].pid == whole.pid &&
                                     g_str_equal(claims[k].name, QN_CONTEXT_CLAIM)
                                 ? claims[k].granted
                                 : 0;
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

/* Takes the share, unless it then turns out that another took the same memory meanwhile. */
static gboolean take(QnSeat *seat, uint64_t bytes)
{
    const uint64_t before = seat->claim.granted;
    seat->claim.granted = bytes;
    publish(seat);
    if (bytes <= before)
        return TRUE;
    g_auto(View) after = look(seat);
    if (!is_overfull(&after, seat->claim.budget) && !awaits_mending(seat, &after))
        return TRUE;
    seat->claim.granted = before;
    publish(seat);
    return FALSE;
}

QnAnswer qn_seat_ask(QnSeat *seat, uint64_t least, uint64_t useful)
{
    const uint64_t kept = seat->claim.granted >= least ? MIN(seat->claim.granted, useful) : 0;
    seat->claim.used = 0;
    seat->claim.reserves = qn_now_s() < seat->hopeful_until_s;
    seat->misfit_since_s = 0;
    qn_seat_hold(seat, least, useful, kept);
    g_auto(View) view = look(seat);
    if (view.share.state != QN_SHARE_FOREIGN)
        seat->hopeful_until_s = qn_now_s() + FREEING_S;
    if (view.share.state != QN_SHARE_READY)
        return (QnAnswer){view.share.state, reason_for(&view)};
    if ((!awaits_mending(seat, &view) && take(seat, view.share.bytes)) || kept)
        return (QnAnswer){QN_SHARE_READY, NULL};
    return (QnAnswer){QN_SHARE_LOANS, g_strdup("the ledger is changing")};
}

void qn_seat_hold(QnSeat *seat, uint64_t least, uint64_t useful, uint64_t granted)
{
    seat->claim.least = least;
    seat->claim.useful = useful;
    seat->claim.granted = granted;
    qn_seat_set_used(seat, seat->claim.used);
}

void qn_seat_occupy(QnSeat *seat, uint64_t bytes)
{
    seat->claim.used = bytes;
    qn_seat_hold(seat, bytes, bytes, bytes);
}

void qn_seat_set_used(QnSeat *seat, uint64_t used)
{
    seat->claim.used = MIN(used, seat->claim.granted);
    publish(seat);
}

QnCompany qn_seat_company(const QnSeat *seat)
{
    g_auto(View) view = look(seat);
    QnCompany company = {view.capacity, view.foreign, 0, view.crammed};
    for (guint i = 0; i < view.claims->len; i++) {
        const QnClaim *claim = &g_array_index(view.claims, QnClaim, i);
        company.holders += claim->granted && !g_str_equal(claim->name, QN_CONTEXT_CLAIM);
    }
    return company;
}

gboolean qn_seat_should_move(QnSeat *seat)
{
    const QnClaim *claim = &seat->claim;
    if (claim->least == claim->useful)
        return FALSE;
    g_auto(View) view = look(seat);
    const gboolean misfits =
        view.unreadable == 0 &&
        (view.share.bytes >= claim->granted + claim->granted / 2 ||
         (view.share.bytes < claim->granted && is_overfull(&view, claim->budget)));
    if (!misfits || seat->misfit_since_s == 0)
        seat->misfit_since_s = misfits ? qn_now_s() : 0;
    const gboolean calm = misfits && qn_now_s() - seat->misfit_since_s >= seat->calm_s;
    if (calm)
        seat->calm_s = MIN(2 * seat->calm_s, MOST_CALM_S);
    return view.share.recalled || calm;
}
