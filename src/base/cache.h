/* cache.h: things that are slow to make and safe to lose, kept under the runtime's cache folder.
 * A missing, damaged or unwritable entry only costs time. */
#pragma once

#include "base/runtime.h"

/* `key` holds everything that the content depends on. NULL if there is no sound entry. */
GBytes *qn_cache_get(const QnRuntime *rt, const char *kind, const char *key);
void qn_cache_put(QnRuntime *rt, const char *kind, const char *key, GBytes *content);
