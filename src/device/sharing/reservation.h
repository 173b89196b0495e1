/* reservation.h: one claim on a card's memory, kept in its ledger and weighed against the driver's
 * readings. Where there is no ledger, those readings alone decide. One thread per object. */
#pragma once

#include "device/sharing/ledger.h"
#include "device/sharing/telemetry.h"

typedef struct QnSeat QnSeat;

#define QN_CONTEXT_CLAIM "a context" /* The name of a claim that is no job's. */

/* What QUERN_VRAM_BUDGET leaves for all claims on that device; UINT64_MAX if it is not set. */
uint64_t qn_budget_on(const QnRuntime *rt, const QnDeviceInfo *info);

/* Claims nothing yet. Borrows all but `name`. */
QnSeat *qn_seat_new(QnRuntime *rt, const QnDeviceInfo *info, const QnTelemetry *telemetry,
                    const char *name);
void qn_seat_free(QnSeat *seat);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnSeat, qn_seat_free)

/* A claim's place in line; the lower is served first. A new seat has the present one. */
uint64_t qn_ticket_now(void);
/* It counts from the seat's next entry on. */
void qn_seat_set_ticket(QnSeat *seat, uint64_t ticket);

/* Fails with QN_ERROR_NO_FIT, giving both numbers, if the card or the budget is too small for ever.
 */
gboolean qn_seat_could_hold(const QnSeat *seat, uint64_t bytes, uint64_t context, GError **error);
/* `reason` is an answer's. */
char *qn_seat_describe_wait(const QnSeat *seat, uint64_t bytes, uint64_t context,
                            const char *reason);

const QnClaim *qn_seat_claim(const QnSeat *seat);
QnLedger *qn_seat_ledger(const QnSeat *seat); /* Or NULL. */

typedef struct {
    QnShareState state;
    char *reason; /* For people, with numbers; NULL if ready. Free with g_free. */
} QnAnswer;

/* One try for a fair share between the two. A seat that holds `least` or more keeps at least that;
 * any other gives up what it holds, and is in line until it asks again or is freed. */
QnAnswer qn_seat_ask(QnSeat *seat, uint64_t least, uint64_t useful);

/* States the claim without asking: to lower it, or for memory that is taken already. */
void qn_seat_hold(QnSeat *seat, uint64_t least, uint64_t useful, uint64_t granted);

/* States a claim to so much, all of it allocated. */
void qn_seat_occupy(QnSeat *seat, uint64_t bytes);

/* Raise it after allocating, and lower it before freeing. */
void qn_seat_set_used(QnSeat *seat, uint64_t used);

typedef struct {
    uint64_t capacity;
    uint64_t foreign; /* What other programs take. */
    unsigned holders; /* Tasks with a grant, this one too. */
    gboolean crammed; /* The driver has next to nothing left, and may be spilling to the host. */
} QnCompany;

QnCompany qn_seat_company(const QnSeat *seat);

/* Whether a holder should ask again: its loan is wanted, or for a while it could have had much
 * more, or the claims have not fitted. */
gboolean qn_seat_should_move(QnSeat *seat);
