/* Preloaded into quern, this gives it an ailment. The first process to find a file of that name in
 * its directory takes the file, and suffers until it ends:
 *
 *     slow     each launch takes long        leak       launches use up host memory
 *     crash    a launch aborts               compile    a build takes three seconds
 *     think    so does some host arithmetic    fault      a launch fails
 *     cramp    buffers are refused beyond 100 MiB
 *
 * While the file that CRAWL_WHILE names exists, the device works at a fiftieth of its speed.
 * With a file "bad-device", each worker for device 0 computes wrongly. The host always seems
 * idle, since quern would excuse a slowdown on a busy one. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <glib.h>
#include <gmp.h>

#include "mocks/preload.h"

enum {
    LONG_S = 3,
    CRAWL_FACTOR = 50,
    CRAMPED_BYTES = 100 << 20,
    LEAK_BYTES = 700 << 20,
};

static int catches(const char *ailment)
{
    return unlink(ailment) == 0;
}

__attribute__((constructor)) static void spoil_device(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc && access("bad-device", F_OK) == 0; i++) {
        const char *ordinal = strrchr(argv[i + 1], '/');
        if (strcmp(argv[i], "--device") == 0 && ordinal && strcmp(ordinal, "/0") == 0)
            setenv("QUERN_INJECT", "corrupt:always", 1);
    }
}

gboolean g_file_get_contents(const gchar *filename, gchar **contents, gsize *length, GError **error)
{
    const char *path = g_str_equal(filename, "/proc/loadavg") ? "/dev/null" : filename;
    return NEXT(g_file_get_contents)(path, contents, length, error);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    static _Atomic int slow;
    slow = slow || catches("slow");
    if (slow)
        usleep(3000);
    if (catches("leak"))
        (void)!mmap(NULL, LEAK_BYTES, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (catches("fault"))
        return CL_OUT_OF_RESOURCES;
    if (catches("crash")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        abort();
    }
    const gint64 start_us = g_get_monotonic_time();
    const cl_int status = NEXT(clEnqueueNDRangeKernel)(
        command_queue, kernel, work_dim, global_work_offset, global_work_size, local_work_size,
        num_events_in_wait_list, event_wait_list, event);
    const char *crawl = getenv("CRAWL_WHILE");
    if (crawl && access(crawl, F_OK) == 0 && clFinish(command_queue) == CL_SUCCESS)
        g_usleep(MIN(CRAWL_FACTOR * (g_get_monotonic_time() - start_us), G_USEC_PER_SEC / 2));
    return status;
}

static _Atomic size_t taken;

static void give_back(cl_mem memory, void *unused)
{
    (void)unused;
    size_t size = 0;
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    taken -= size;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    static _Atomic int cramped;
    cramped = cramped || catches("cramp");
    /* Small ones come free, until the large have taken all. */
    if (cramped &&
        (taken >= CRAMPED_BYTES || (size > CRAMPED_BYTES / 100 && taken + size > CRAMPED_BYTES))) {
        *errcode_ret = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem memory = NEXT(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret);
    if (cramped && memory && size > CRAMPED_BYTES / 100 &&
        clSetMemObjectDestructorCallback(memory, give_back, NULL) == CL_SUCCESS)
        taken += size;
    return memory;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *), void *user_data)
{
    if (catches("compile"))
        sleep(LONG_S);
    return NEXT(clBuildProgram)(program, num_devices, device_list, options, pfn_notify, user_data);
}

mp_srcptr mpz_limbs_read(mpz_srcptr x)
{
    for (const time_t end = catches("think") ? time(NULL) + LONG_S : 0; time(NULL) <= end;)
        continue;
    return NEXT(mpz_limbs_read)(x);
}
