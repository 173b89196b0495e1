/* kernel.c: builds programs, and keeps them in memory and in the cache. */
#include "base/cache.h"
#include "base/parallel.h"
#include "device/opencl.h"

extern const QnSource qn_cl_prelude; /* Made from prelude.cl by cmake/embed.cmake. */

static const char CACHE_KIND[] = "kernels";

static char *full_source(const QnProgram *program)
{
    GString *text = g_string_new(qn_cl_prelude.text);
    for (const QnSource *const *source = program->sources; *source; source++)
        g_string_append_printf(text, "#line 1 \"%s\"\n%s\n", (*source)->name, (*source)->text);
    return g_string_free(text, FALSE);
}

static char *full_options(const QnDeviceInfo *info, const QnProgram *program)
{
    GString *options = g_string_new("-cl-std=CL1.2 -w ");
    g_string_append(options, program->options);
    if (info->compiler == QN_VENDOR_NVIDIA)
        g_string_append(options, " -DQN_NVIDIA");
    if (info->compiler == QN_VENDOR_NVIDIA && program->max_registers)
        g_string_append_printf(options, " -cl-nv-maxrregcount=%u", program->max_registers);
    return g_string_free(options, FALSE);
}

static cl_int build_program(QnDevice *device, cl_program program, const char *options)
{
    cl_device_id id = device->info->handle;
    device->rt->builds_under_way++;
    const cl_int status = clBuildProgram(program, 1, &id, options, NULL, NULL);
    device->rt->builds_under_way--;
    return status;
}

static void log_build(QnDevice *device, cl_program program)
{
    size_t size = 0;
    cl_device_id id = device->info->handle;
    if (!QN_CL(device->rt, NULL, clGetProgramBuildInfo, program, id, CL_PROGRAM_BUILD_LOG, 0, NULL,
               &size))
        return;
    g_autofree char *text = g_malloc0(size + 1);
    if (!QN_CL(device->rt, NULL, clGetProgramBuildInfo, program, id, CL_PROGRAM_BUILD_LOG, size,
               text, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (**line)
            qn_log(device->rt, QN_LOG_WARNING, "compiler: %s", *line);
    }
}

static cl_program from_source(QnDevice *device, const char *source, const char *options,
                              GError **error)
{
    cl_program program = NULL;
    if (!QN_CL_NEW(device->rt, error, program, clCreateProgramWithSource, device->shared->context,
                   1, &source, NULL))
        return NULL;
    if (!QN_CL(device->rt, error, build_program, device, program, options)) {
        if (!device->is_probing)
            log_build(device, program);
        QN_CL_RELEASE(device, clReleaseProgram, program);
    }
    return program;
}

/* The cache has verified the binary's checksum: some drivers abort on a damaged one. */
static cl_program from_cache(QnDevice *device, const char *key, const char *options)
{
    g_autoptr(GBytes) binary = qn_cache_get(device->rt, CACHE_KIND, key);
    if (!binary)
        return NULL;
    gsize size = 0;
    const unsigned char *data = g_bytes_get_data(binary, &size);
    cl_device_id id = device->info->handle;
    cl_program program = NULL;
    if (QN_CL_NEW(device->rt, NULL, program, clCreateProgramWithBinary, device->shared->context, 1,
                  &id, &size, &data, NULL) &&
        !QN_CL(device->rt, NULL, build_program, device, program, options))
        QN_CL_RELEASE(device, clReleaseProgram, program);
    return program;
}

static void to_cache(QnDevice *device, const char *key, cl_program program)
{
    size_t size = 0;
    device->rt->builds_under_way++; /* PoCL compiles once more to answer this. */
    const gboolean ok = QN_CL(device->rt, NULL, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES,
                              sizeof size, &size, NULL);
    device->rt->builds_under_way--;
    if (!ok || size == 0)
        return;
    unsigned char *data = g_malloc(size);
    g_autoptr(GBytes) binary = g_bytes_new_take(data, size);
    if (QN_CL(device->rt, NULL, clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof data, &data,
              NULL))
        qn_cache_put(device->rt, CACHE_KIND, key, binary);
}

/* OpenCL asks every driver to allow concurrent builds, but Oclgrind's compiler crashes, and only
 * NVIDIA's has been seen to work. It runs one build's front end beside the others' back ends. */
static gboolean builds_side_by_side(const QnDevice *device)
{
    return device->info->nvidia_generation > 0;
}

/* Returns the built program; or NULL, and then the caller builds it while other callers wait. */
static cl_program find_or_begin(const QnDevice *device, const char *key)
{
    QnContext *shared = device->shared;
    QN_HOLD(&shared->building);
    for (;; g_cond_wait(&shared->built, &shared->building)) {
        void *program = NULL;
        const gboolean is_begun =
            g_hash_table_lookup_extended(shared->programs, key, NULL, &program);
        if (program)
            return program;
        if (!is_begun && (shared->builds == 0 || builds_side_by_side(device)))
            break;
    }
    g_hash_table_insert(shared->programs, g_strdup(key), NULL);
    shared->builds++;
    return NULL;
}

static void end_building(QnContext *shared, const char *key, cl_program program)
{
    QN_HOLD(&shared->building);
    if (program)
        g_hash_table_insert(shared->programs, g_strdup(key), program);
    else
        g_hash_table_remove(shared->programs, key);
    shared->builds--;
    g_cond_broadcast(&shared->built);
}

static cl_program build(QnDevice *device, const QnProgram *recipe, const char *options,
                        GError **error)
{
    const QnDeviceInfo *info = device->info;
    g_autofree char *source = full_source(recipe);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, source, -1);
    g_autofree char *key =
        g_strjoin("\n", info->platform, info->name, info->driver, options, hash, NULL);
    cl_program program = from_cache(device, key, options);
    if (program)
        return program;
    program = from_source(device, source, options, error);
    if (program && device->rt->cache_dir)
        to_cache(device, key, program);
    return program;
}

/* The device owns the result. Several threads may call this with one handle. In memory, sources go
 * by their addresses, since hashing their text would take a good part of a short job. */
static cl_program get_program(QnDevice *device, const QnProgram *recipe, GError **error)
{
    g_autofree char *options = full_options(device->info, recipe);
    g_autoptr(GString) key = g_string_new(options);
    for (const QnSource *const *source = recipe->sources; *source; source++)
        g_string_append_printf(key, " %p", (const void *)(*source)->text);
    cl_program program = find_or_begin(device, key->str);
    if (program)
        return program;
    program = build(device, recipe, options, error);
    end_building(device->shared, key->str, program);
    return program;
}

typedef struct {
    QnDevice *device;
    const QnProgram *programs;
    GError **errors;
} Builds;

static void build_one(void *data, size_t index)
{
    const Builds *builds = data;
    get_program(builds->device, &builds->programs[index], &builds->errors[index]);
}

gboolean qn_programs_build(QnDevice *device, const QnProgram *programs, size_t count,
                           GError **error)
{
    if (!builds_side_by_side(device))
        return TRUE;
    g_autofree GError **errors = g_new0(GError *, count);
    gboolean ok = qn_device_connect(device, error) &&
                  qn_parallel_until_stopped(device->rt, count, build_one,
                                            &(Builds){device, programs, errors}, error);
    for (size_t i = 0; i < count; i++) {
        if (ok && errors[i]) {
            ok = qn_fail_with(error, &errors[i]);
            qn_error_mark_refused(error);
        }
        g_clear_error(&errors[i]);
    }
    return ok;
}

QnKernel *qn_kernel_new(QnDevice *device, const QnProgram *program, const char *name, size_t items,
                        GError **error)
{
    if (!qn_not_stopped(device->rt, error) || !qn_device_connect(device, error))
        return NULL;
    g_autoptr(QnKernel) kernel = g_new0(QnKernel, 1);
    *kernel = (QnKernel){.device = device, .name = name, .items = items};
    cl_program built = get_program(device, program, error);
    if (!built || !QN_CL_NEW(device->rt, error, kernel->kernel, clCreateKernel, built, name)) {
        qn_error_mark_refused(error);
        g_prefix_error(error, "building %s: ", name);
        return NULL;
    }
    return g_steal_pointer(&kernel);
}

void qn_kernel_free(QnKernel *kernel)
{
    if (!kernel)
        return;
    QN_CL_RELEASE(kernel->device, clReleaseKernel, kernel->kernel);
    g_free(kernel);
}
