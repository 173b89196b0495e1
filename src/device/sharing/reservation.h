/* reservation.h: one claim on a card's memory, kept in its ledger and weighed against the driver's
 * readings. Where there is no ledger, the readings alone decide. One thread per object. */
#pragma once

#include "device/sharing/ledger.h"
#include "device/sharing/telemetry.h"

typedef struct QnReservation QnReservation;

#define QN_CONTEXT_CLAIM "a context" /* The name of a claim that is no job's. */

/* What QUERN_VRAM_BUDGET leaves for all claims on the device; UINT64_MAX if it is not set. */
uint64_t qn_budget_on(const QnRuntime *rt, const QnDeviceInfo *info);

/* Claims nothing yet. Borrows all but `name`. */
QnReservation *qn_reservation_new(QnRuntime *rt, const QnDeviceInfo *info,
                                  const QnTelemetry *telemetry, const char *name);
void qn_reservation_free(QnReservation *reservation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnReservation, qn_reservation_free)

/* A claim's place in line; the lower is served first. A new reservation has the present ticket. */
uint64_t qn_ticket_now(void);
/* The ticket counts from the next time that the claim is written. */
void qn_reservation_set_ticket(QnReservation *reservation, uint64_t ticket);

/* For a job that sees to it itself that a desktop and the host have room beside its loan. */
void qn_reservation_lend_freely(QnReservation *reservation);

/* Fails with QN_ERROR_NO_FIT, giving both numbers, if the card or the budget can never suffice. */
gboolean qn_reservation_could_hold(const QnReservation *reservation, uint64_t bytes,
                                   uint64_t context, GError **error);
/* `reason` comes from a QnAnswer. */
char *qn_reservation_describe_wait(const QnReservation *reservation, uint64_t bytes,
                                   uint64_t context, const char *reason);

const QnClaim *qn_reservation_claim(const QnReservation *reservation);
QnLedger *qn_reservation_ledger(const QnReservation *reservation); /* Or NULL. */

typedef struct {
    QnShareState state;
    char *reason; /* For people, with numbers; NULL if ready. Free with g_free. */
} QnAnswer;

/* One try for a fair share from `least` to `useful`. A reservation that holds `least` keeps at
 * least as much; any other gives up what it holds, and waits until it asks again or is freed. */
QnAnswer qn_reservation_ask(QnReservation *reservation, uint64_t least, uint64_t useful);

/* One try for the whole card, which no other job may be on. Other programs are no obstacle. Asking
 * again renews the claim. */
QnAnswer qn_reservation_ask_for_card(QnReservation *reservation);

/* One try to be on the card, for a program whose memory is not known. The claim is of
 * QN_UNKNOWN_BYTES, which only keeps the card from being taken whole. It waits in no line. Asking
 * again renews the claim. */
#define QN_UNKNOWN_BYTES 1
QnAnswer qn_reservation_ask_to_join(QnReservation *reservation);

/* Waits in line without asking, for a job that is to ask later. A claim `for_card` holds back the
 * younger claims even while other programs have some of the `bytes`. */
void qn_reservation_keep_place(QnReservation *reservation, uint64_t bytes, gboolean for_card);

/* States the claim without asking: to lower it, or for memory that is taken already. */
void qn_reservation_hold(QnReservation *reservation, uint64_t least, uint64_t useful,
                         uint64_t granted);

/* States a claim to `bytes`, all of them allocated. */
void qn_reservation_occupy(QnReservation *reservation, uint64_t bytes);

/* Raise `used` after allocating, and lower it before freeing. */
void qn_reservation_set_used(QnReservation *reservation, uint64_t used);

typedef struct {
    uint64_t capacity;
    uint64_t foreign;     /* What other programs take. */
    unsigned holders;     /* Tasks with a grant, this one too. */
    gboolean nearly_full; /* The driver has next to nothing left, and may spill to the host. */
} QnCardUsage;

QnCardUsage qn_reservation_card_usage(const QnReservation *reservation);

/* Whether a holder should ask again: its loan is wanted, or for a while it could have had much
 * more, or the claims have not fitted. */
gboolean qn_reservation_should_move(QnReservation *reservation);
