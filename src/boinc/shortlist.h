/* shortlist.h: BOINC's first step. It lists just enough tasks to fill the host, by a rougher
 * reckoning than the one that then starts them, and never comes back for more. */
#pragma once

#include "boinc/client.h"

/* The indices (guint) of the listed tasks, in the order in which BOINC tries to start them. */
GArray *qn_shortlist(const QnClient *client);
