/* uncapped.h: claims cards in the ledger for a program whose memory is not known. */
#pragma once

#include "device/sharing/reservation.h"

typedef struct QnUncapped QnUncapped;

/* Claims nothing yet. Borrows `rt` and `cards`, of QnDeviceInfo. `ticket` is the place in line, or
 * 0. Unless the program `takes_cards`, its claims only say that it is there. */
QnUncapped *qn_uncapped_new(QnRuntime *rt, const GPtrArray *cards, const char *name,
                            uint64_t ticket, gboolean takes_cards);
void qn_uncapped_free(QnUncapped *uncapped); /* Accepts NULL. */

/* One try for the claims. Once they are made, ask about once a second to renew them. */
QnAnswer qn_uncapped_ask(QnUncapped *uncapped);

/* The environment for the program. Takes `environment`. */
char **qn_uncapped_environment(const QnUncapped *uncapped, char **environment);
