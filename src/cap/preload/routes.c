#include "cap/preload/routes.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define WRAPPED(name)                                                                              \
    {                                                                                              \
#name, offsetof(cl_icd_dispatch, name), (void (*)(void))(name)                             \
    }

typedef struct {
    const char *name;
    size_t offset;
    void (*own)(void); /* NULL for a function that is only called. */
} Function;

static const Function FUNCTIONS[] = {
    WRAPPED(clGetDeviceInfo),
    WRAPPED(clCreateBuffer),
    WRAPPED(clCreateBufferWithProperties),
    WRAPPED(clCreateImage),
    WRAPPED(clCreateImageWithProperties),
    WRAPPED(clCreateImage2D),
    WRAPPED(clCreateImage3D),
    WRAPPED(clCreatePipe),
    WRAPPED(clSVMAlloc),
    WRAPPED(clSVMFree),
    WRAPPED(clEnqueueSVMFree),
    {"clGetMemObjectInfo", offsetof(cl_icd_dispatch, clGetMemObjectInfo), NULL},
    {"clReleaseMemObject", offsetof(cl_icd_dispatch, clReleaseMemObject), NULL},
    {"clSetMemObjectDestructorCallback",
     offsetof(cl_icd_dispatch, clSetMemObjectDestructorCallback), NULL},
    {NULL, 0, NULL},
};

static cl_icd_dispatch of_loader, below_layer, of_layer;
static const cl_icd_dispatch *_Atomic next;

typedef void *(*Lookup)(void *handle, const char *name);

/* The C library's dlsym, by the versions that it has had. */
static Lookup true_dlsym(void)
{
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.27"};
    static _Atomic Lookup found;
    for (size_t i = 0; !found && i < sizeof versions / sizeof *versions; i++)
        found = (Lookup)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    return found;
}

/* Python's packages rename their copy of the loader, to a name like libOpenCL-1a2b3c.so. */
static bool is_loader(const char *path)
{
    const char *slash = strrchr(path, '/');
    return strncmp(slash ? slash + 1 : path, "libOpenCL", strlen("libOpenCL")) == 0;
}

static int note_loader(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    return is_loader(object->dlpi_name) && snprintf(path, PATH_MAX, "%s", object->dlpi_name) > 0;
}

/* A loader that came with dlopen is not among the libraries that RTLD_NEXT searches. */
static void *loader_handle(void)
{
    char path[PATH_MAX];
    if (true_dlsym()(RTLD_NEXT, FUNCTIONS[0].name) || !dl_iterate_phdr(note_loader, path))
        return RTLD_NEXT;
    void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? handle : RTLD_NEXT;
}

/* Threads that race here write the same values, and a lock could deadlock with the linker's. */
const cl_icd_dispatch *cap_next(void)
{
    if (next)
        return next;
    void *loader = loader_handle();
    for (const Function *function = FUNCTIONS; function->name; function++) {
        void *symbol = true_dlsym()(loader, function->name);
        memcpy((char *)&of_loader + function->offset, &symbol, sizeof symbol);
    }
    dlerror();
    const cl_icd_dispatch *none = NULL;
    if (of_loader.clGetDeviceInfo)
        atomic_compare_exchange_strong(&next, &none, &of_loader);
    return next ? next : &of_loader;
}

/* By dlsym */

static const Function *wrapped_named(const char *name)
{
    const Function *function = FUNCTIONS;
    if (name[0] != 'c' || name[1] != 'l')
        return NULL;
    while (function->own && strcmp(function->name, name) != 0)
        function++;
    return function->own ? function : NULL;
}

/* A driver's functions of the same names are for the loader, and stay as they are. */
static __attribute__((noinline)) void *look_up(void *handle, const Function *function)
{
    Dl_info place;
    void *symbol = true_dlsym()(handle, function->name);
    return symbol && dladdr(symbol, &place) && is_loader(place.dli_fname) ? (void *)function->own
                                                                          : symbol;
}

/* RTLD_NEXT and RTLD_DEFAULT depend on who asks, which dlsym tells by its return address. So the
 * last call must be compiled to a jump, and this file is always optimised. */
__attribute__((visibility("default"))) void *dlsym(void *restrict handle, const char *restrict name)
{
    const Function *function =
        handle != RTLD_NEXT && handle != RTLD_DEFAULT ? wrapped_named(name) : NULL;
    if (function)
        return look_up(handle, function);
    return true_dlsym()(handle, name);
}

/* As a layer */

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "quern cap";
    const bool is_name = param_name == CL_LAYER_NAME;
    const size_t size = is_name ? sizeof name : sizeof version;
    if ((!is_name && param_name != CL_LAYER_API_VERSION) ||
        (param_value && param_value_size < size))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, is_name ? (const void *)name : &version, size);
    if (param_value_size_ret)
        *param_value_size_ret = size;
    return CL_SUCCESS;
}

/* The loader fills the gaps of a layer's table from the table below. */
cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    /* Listed twice, this layer would lie below itself. */
    if (!target_dispatch || !num_entries_ret || !layer_dispatch_ret || next == &below_layer)
        return CL_INVALID_VALUE;
    const size_t known = sizeof(cl_icd_dispatch) / sizeof(void *);
    *num_entries_ret = num_entries < known ? num_entries : (cl_uint)known;
    memcpy(&below_layer, target_dispatch, *num_entries_ret * sizeof(void *));
    for (const Function *function = FUNCTIONS; function->own; function++)
        memcpy((char *)&of_layer + function->offset, &function->own, sizeof function->own);
    *layer_dispatch_ret = &of_layer;
    next = &below_layer;
    return CL_SUCCESS;
}
