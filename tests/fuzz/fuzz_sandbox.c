#include "fuzz/fuzz_sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "device/opencl.h"

WRAPPED(clCreateContext);
WRAPPED(g_dir_open);
WRAPPED(g_file_get_contents);
WRAPPED(g_get_monotonic_time);
WRAPPED(g_spawn_async);
WRAPPED(g_spawn_async_with_fds);
WRAPPED(g_spawn_async_with_pipes_and_fds);
WRAPPED(g_usleep);
WRAPPED(kill);
WRAPPED(poll);
WRAPPED(qn_devices_discover);
WRAPPED(sendto);
WRAPPED(waitpid);

enum {
    FIRST_PID = 100,
};

Sandbox sandbox;

void sandbox_clear(void)
{
    for (unsigned i = 0; i < sandbox.n_workers; i++)
        qn_fd_close(&sandbox.workers[i].channel);
    sandbox = (Sandbox){0};
}

void drop_message(void *user, QnLogLevel level, const char *message)
{
    (void)user, (void)level, (void)message;
}

/* Time */

/* So far ahead of the real clock that a condition's wait never runs out. */
static _Atomic gint64 now_us = G_GINT64_CONSTANT(1) << 48;

gint64 __wrap_g_get_monotonic_time(void)
{
    return atomic_fetch_add(&now_us, 10);
}

void __wrap_g_usleep(gulong microseconds)
{
    now_us += (gint64)microseconds;
    sched_yield();
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
    if (sandbox.on_poll)
        sandbox.on_poll(sandbox.user);
    __wrap_g_usleep(1000UL * MAX(milliseconds, 0));
    return __real_poll(fds, count, 0);
}

/* Files */

static const char *within(const char *path)
{
    return path + (g_str_has_prefix(path, "/proc") || g_str_has_prefix(path, "/sys/"));
}

gboolean __wrap_g_file_get_contents(const char *path, char **content, gsize *size, GError **error)
{
    return __real_g_file_get_contents(within(path), content, size, error);
}

GDir *__wrap_g_dir_open(const char *path, guint flags, GError **error)
{
    return __real_g_dir_open(within(path), flags, error);
}

/* Devices */

#define DEVICE(number, kind, maker, called, address)                                               \
    {                                                                                              \
        .index = (number), .ordinal = (number), .type = (kind), .vendor = (maker),                 \
        .name = (called), .id = (called), .pci = (address), .platform = "mock", .driver = "1",     \
        .vram_bytes = UINT64_C(4) << 30, .max_buffer_bytes = 1 << 30, .local_bytes = 32 << 10,     \
        .max_items = 256, .compute_units = 4, .fp64 = (number) != 1                                \
    }

GPtrArray *__wrap_qn_devices_discover(QnRuntime *rt, GError **error)
{
    if (sandbox.answers)
        return __real_qn_devices_discover(rt, error);
    static QnDeviceInfo devices[] = {
        DEVICE(0, QN_DEVICE_GPU, QN_VENDOR_AMD, "first", "0000:03:00.0"),
        DEVICE(1, QN_DEVICE_GPU, QN_VENDOR_AMD, "second", "0000:04:00.0"),
        DEVICE(2, QN_DEVICE_CPU, QN_VENDOR_OTHER, "host", NULL),
    };
    GPtrArray *found = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
        g_ptr_array_add(found, &devices[i]);
    return found;
}

GPtrArray *real_devices(QnRuntime *rt)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *devices = __real_qn_devices_discover(rt, &error);
    g_assert_no_error(error);
    return devices;
}

cl_context __wrap_clCreateContext(const cl_context_properties *properties, cl_uint count,
                                  const cl_device_id *devices,
                                  void (*notify)(const char *, const void *, size_t, void *),
                                  void *user, cl_int *status)
{
    *status = CL_DEVICE_NOT_AVAILABLE;
    return *devices && !sandbox.answers
               ? __real_clCreateContext(properties, count, devices, notify, user, status)
               : NULL;
}

/* Other processes. These must have the parameters of what they stand in for. */

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static gboolean refuse_to_spawn(GError **error)
{
    g_set_error_literal(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "not here");
    return FALSE;
}

gboolean __wrap_g_spawn_async(const char *folder, char **words, char **environment,
                              GSpawnFlags flags, GSpawnChildSetupFunc set_up, void *user, GPid *pid,
                              GError **error)
{
    return refuse_to_spawn(error);
}

gboolean __wrap_g_spawn_async_with_fds(const char *folder, char **words, char **environment,
                                       GSpawnFlags flags, GSpawnChildSetupFunc set_up, void *user,
                                       GPid *pid, int in, int out, int err, GError **error)
{
    return refuse_to_spawn(error);
}

gboolean __wrap_g_spawn_async_with_pipes_and_fds(const char *folder, const char *const *words,
                                                 const char *const *environment, GSpawnFlags flags,
                                                 GSpawnChildSetupFunc set_up, void *user, int in,
                                                 int out, int err, const int *fds,
                                                 const int *places, gsize n_fds, GPid *pid,
                                                 int *in_pipe, int *out_pipe, int *err_pipe,
                                                 GError **error)
{
    if (sandbox.n_workers == MOST_WORKERS)
        return refuse_to_spawn(error);
    *pid = FIRST_PID + (GPid)sandbox.n_workers;
    sandbox.workers[sandbox.n_workers++] = (MockWorker){.channel = fcntl(*fds, F_DUPFD_CLOEXEC, 0)};
    return TRUE;
}

pid_t __wrap_waitpid(pid_t pid, int *status, int options)
{
    for (unsigned i = 0; i < sandbox.n_workers; i++) {
        MockWorker *worker = &sandbox.workers[i];
        if (worker->channel >= 0 || worker->is_buried)
            continue;
        worker->is_buried = TRUE;
        *status = worker->status;
        return FIRST_PID + (pid_t)i;
    }
    return 0;
}

int __wrap_kill(pid_t pid, int signal)
{
    return 0;
}

ssize_t __wrap_sendto(int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
                      socklen_t to_bytes)
{
    errno = ECONNREFUSED;
    return -1;
}
/* NOLINTEND(misc-unused-parameters) */
