/* view.h: a work folder's jobs as they stand, from the store, the status files and the work file.
 * It changes nothing, and waits for no run. */
#pragma once

#include "queue/entry.h"

/* The object of `quern status --json`; see docs/queue.md. */
json_t *qn_view(const QnFolder *folder, GError **error);
