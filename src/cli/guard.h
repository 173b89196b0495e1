/* guard.h: the thread that takes signals, and that ends the process when the main thread cannot:
 * if a stop is not over in ten seconds, or a call into the driver never returns. The process may
 * end at any moment, since every file is written to survive a crash. */
#pragma once

#include "cli/session.h"

typedef struct Guard Guard;

/* Call it before a library starts threads, so that all threads inherit the blocked signals. */
Guard *guard_start(Session *session);

/* The outcome has been printed: from now on, a forced end is silent and has this status. */
void guard_set_status(Guard *guard, int status);

void guard_stop(Guard *guard);
