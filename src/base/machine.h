/* machine.h: the host's cores and memory. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Unlike GLib's count, this heeds a batch system's binding. */
size_t qn_usable_cores(void);

/* Whether more threads want a core just now than the machine has. */
gboolean qn_host_is_overloaded(void);

uint64_t qn_host_memory_bytes(void);
