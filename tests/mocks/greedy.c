/* A program for `quern cap` to hold. It takes 44 MiB at a time until it is refused, but at most ten
 * times, and prints how often it got them and the device's size in MiB. It does that twice, and
 * releases all between.
 *
 *     greedy [buffer|image|svm] [hold]      with hold, it keeps them until the file "go" exists */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#ifdef BY_DLOPEN
#define CL(name) ((__typeof__(&(name)))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))
#else
#define CL(name) (name)
#endif

enum {
    MIB = 1 << 20,
    BYTES = 44 * MIB,
    MOST = 10,
};

static void *take(cl_context context, const char *kind)
{
    const cl_image_format format = {CL_RGBA, CL_FLOAT};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                 .image_width = 2048,
                                 .image_height = BYTES / 2048 / 16};
    if (strcmp(kind, "svm") == 0)
        return CL(clSVMAlloc)(context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_int status = 0;
    cl_mem memory =
        strcmp(kind, "image") == 0
            ? CL(clCreateImage)(context, CL_MEM_READ_WRITE, &format, &shape, NULL, &status)
            : CL(clCreateBuffer)(context, CL_MEM_READ_WRITE, BYTES, NULL, &status);
    if (!memory && status != CL_MEM_OBJECT_ALLOCATION_FAILURE)
        printf("error %d: ", status);
    return memory;
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "buffer";
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_ulong size = 0;
    if (CL(clGetPlatformIDs)(1, &platform, NULL) ||
        CL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) ||
        CL(clGetDeviceInfo)(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof size, &size, NULL))
        return 1;
    cl_context context = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    for (int round = 0; round < 2; round++) {
        void *taken[MOST];
        int count = 0;
        while (count < MOST && (taken[count] = take(context, kind)))
            count++;
        printf("%d ", count);
        if (round == 1 && argc > 2)
            fputs("holding\n", stderr);
        while (round == 1 && argc > 2 && access("go", F_OK) != 0)
            usleep(10000);
        while (count-- > 0) {
            if (strcmp(kind, "svm") == 0)
                CL(clSVMFree)(context, taken[count]);
            else
                CL(clReleaseMemObject)(taken[count]);
        }
    }
    printf("of %lu\n", size / MIB);
    return CL(clReleaseContext)(context) != CL_SUCCESS;
}
