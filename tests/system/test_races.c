/* Two threads count up, each under the same lock or, with an argument, under a lock of its own.
 * ThreadSanitizer must pass the first and report the second. */
#include "base/parallel.h"

static unsigned count;

static void *count_up(void *mutex)
{
    QN_HOLD(mutex);
    count++;
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    static GMutex mutexes[2];
    GThread *other = g_thread_new("other", count_up, &mutexes[argc > 1]);
    g_usleep(G_USEC_PER_SEC / 10); /* It can miss two accesses at the very same time. */
    count_up(&mutexes[0]);
    g_thread_join(other);
    return count == 2 ? 0 : 1;
}
