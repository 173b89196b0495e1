/* cap.h: holds another program to a grant on each of its cards. See docs/cap.md.
 *
 * The library of preload/ refuses the program's buffers beyond the grant. This side claims the
 * grant in the ledger, and reads from the driver what the program really takes. */
#pragma once

#include "device/sharing/reservation.h"

typedef struct QnCap QnCap;

/* Claims nothing yet. Borrows `rt` and `cards`, of QnDeviceInfo. Each card's claim is `bytes` and a
 * context. `ticket` is the cap's place in line, or 0. Fails with QN_ERROR_NO_FIT if a claim could
 * never fit. */
QnCap *qn_cap_new(QnRuntime *rt, const GPtrArray *cards, uint64_t bytes, const char *name,
                  uint64_t ticket, GError **error);
void qn_cap_free(QnCap *cap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCap, qn_cap_free)

/* One try for the claims. The reason is a whole sentence. */
QnAnswer qn_cap_ask(QnCap *cap);

/* The environment for the program. Takes `environment`. */
char **qn_cap_environment(const QnCap *cap, char **environment);
/* Puts `environment` under the cap that `model` is under, or under none. Takes `environment`. */
char **qn_cap_environment_like(char **model, char **environment);

/* Call it about once a second, with the QnProcess of each of the program's processes. It warns of a
 * process that escapes the library, and fails with QN_ERROR_NO_FIT once the processes have taken
 * too much for a while. */
gboolean qn_cap_watch(QnCap *cap, const GArray *family, GError **error);

typedef struct {
    gboolean in_force; /* The library has answered, and no process was seen to escape it. */
    uint64_t peak_bytes, refusals;
} QnCapOutcome;

/* For when the program is over. It logs what its user should know. */
QnCapOutcome qn_cap_conclude(const QnCap *cap);

/* The environment in which a program sees only `cards` of `all`, which are arrays of QnDeviceInfo.
 * Takes `environment`. */
char **qn_environment_for_cards(char **environment, const GPtrArray *cards, const GPtrArray *all);
