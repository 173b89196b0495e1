/* holding.h: holds a mutex from here to the end of the scope. */
#pragma once

#include <glib.h>

#define QN_HOLD(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(mutex)
#define QN_HOLD_RECURSIVE(mutex)                                                                   \
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) held = g_rec_mutex_locker_new(mutex)
