/* With leaks.supp, LeakSanitizer must pass over PoCL's compiler, and over no leak of ours. */
#include "device/opencl.h"
#include "support/support.h"

static const char *const LOSSES[] = {"nothing", "memory", "buffer", "kernel", "program", "event"};

/* In a thread of its own, so that no stack is left to point to what was lost. */
static void *compile_and_lose(void *loss)
{
    static const QnSource source = {"one.cl", "KERNEL_OF(8) void one(global uint *words)\n"
                                              "{ words[get_global_id(0)] = 1; }"};
    const QnProgram program = {(const QnSource *const[]){&source, NULL}, "", 0};
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnKernel) kernel = qn_kernel_new(rig->device, &program, "one", 8, NULL);
    uint32_t words[8];
    g_autoptr(QnBuffer) buffer = qn_buffer_new(rig->stream, sizeof words, NULL);
    g_assert_true(kernel && buffer &&
                  qn_stream_launch(rig->stream, kernel, 1, &QN_BUFFER(buffer), 1, NULL) &&
                  qn_buffer_read(buffer, 0, words, sizeof words, NULL));

    cl_context context = rig->device->shared->context;
    if (g_str_equal(loss, "memory"))
        g_assert_nonnull(g_string_new(NULL));
    if (g_str_equal(loss, "buffer"))
        g_assert_nonnull(clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL));
    if (g_str_equal(loss, "kernel"))
        g_assert_cmpint(clRetainKernel(kernel->kernel), ==, CL_SUCCESS);
    if (g_str_equal(loss, "program"))
        g_assert_nonnull(clCreateProgramWithSource(context, 1, &(const char *){""}, NULL, NULL));
    if (g_str_equal(loss, "event"))
        g_assert_nonnull(clCreateUserEvent(context, NULL));
    return NULL;
}

static void test_loss(const void *loss)
{
    if (g_test_subprocess()) {
        g_thread_join(g_thread_new("loser", compile_and_lose, (void *)loss));
        return;
    }
    g_autoptr(Scratch) empty_cache = scratch_new();
    g_setenv("POCL_CACHE_DIR", empty_cache, TRUE);
    g_test_trap_subprocess(NULL, 0, 0);
    if (g_str_equal(loss, "nothing")) {
        g_test_trap_assert_passed();
        g_test_trap_assert_stderr("");
    } else {
        g_test_trap_assert_failed();
        g_test_trap_assert_stderr("*LeakSanitizer: detected memory leaks*");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(LOSSES); i++) {
        g_autofree char *path = g_strconcat("/leaks/", LOSSES[i], NULL);
        g_test_add_data_func(path, LOSSES[i], test_loss);
    }
    return g_test_run();
}
