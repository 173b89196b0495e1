/* drm_usage.h: what the kernel says that a process takes of an AMD or Intel card. */
#pragma once

#include "os/os.h"

/* `root` holds proc/ and sys/. FALSE if the process does not have the card open, or the kernel does
 * not say. */
gboolean qn_drm_process_memory(const char *root, const char *pci, QnPid pid, uint64_t *bytes);
