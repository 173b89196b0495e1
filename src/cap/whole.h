/* whole.h: claims whole cards in the ledger, for a program whose memory is not known. */
#pragma once

#include "device/sharing/reservation.h"

typedef struct QnWholeCards QnWholeCards;

/* Claims nothing yet. Borrows `rt` and `cards`, of QnDeviceInfo. `ticket` is the place in line, or
 * 0. */
QnWholeCards *qn_whole_cards_new(QnRuntime *rt, const GPtrArray *cards, const char *name,
                                 uint64_t ticket);
void qn_whole_cards_free(QnWholeCards *whole); /* Accepts NULL. */

/* One try for the claims. Once they are made, ask about once a second to renew them. */
QnAnswer qn_whole_cards_ask(QnWholeCards *whole);

/* The environment for the program. Takes `environment`. */
char **qn_whole_cards_environment(const QnWholeCards *whole, char **environment);
