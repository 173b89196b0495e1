/* routes.h: the three ways in which a program's OpenCL calls come to the functions of calls.c.
 *
 *     linked      The library is preloaded, so its functions come before the loader's.
 *     dlsym       Being preloaded, it also answers look-ups of the loader's functions.
 *     a layer     A loader that knows OPENCL_LAYERS calls them, however it was reached itself.
 *
 * A call comes through once: a layer passes it on to what lies below the loader. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#pragma GCC visibility push(default)
#include <CL/cl_layer.h>
#pragma GCC visibility pop

/* Where a call goes on to. A function that the loader lacks is NULL. */
const cl_icd_dispatch *cap_next(void);
