/* fuzz_sandbox.h: the made-up machine on which the readers run. The linker puts it between quern
 * and the real one, by the --wrap flags in CMakeLists.txt.
 *
 * No program starts, and no signal or notice to systemd is sent. /proc and /sys are proc and sys in
 * the current folder. There are two cards and a CPU, on which no context can be made. The clock
 * moves only as it is read or waited on, and a wait takes no time. */
#pragma once

#include "base/files.h"
#include "device/info.h"

/* __wrap_NAME gets the calls of NAME, and __real_NAME is what they would have reached. */
#define WRAPPED(name) __typeof__(name) __wrap_##name, __real_##name

/* A worker that the supervisor believes it has started. */
typedef struct {
    QnFd channel; /* Its end, or -1 once it has died. */
    int status;   /* For waitpid. */
    gboolean is_buried;
} MockWorker;

enum {
    MOST_WORKERS = 16,
};

typedef struct {
    QnRuntime *rt;               /* Of the command that runs. */
    void (*on_poll)(void *user); /* May be NULL. */
    void *user;
    GBytes *answers; /* If set, the devices are those of the driver in fuzz_drivers.c. */
    MockWorker workers[MOST_WORKERS];
    unsigned n_workers;
} Sandbox;

/* All zero at the start of each reader. */
extern Sandbox sandbox;
void sandbox_clear(void);

GPtrArray *real_devices(QnRuntime *rt);

/* For a QnRuntime, so that its messages are at least formatted. */
void drop_message(void *user, QnLogLevel level, const char *message);
