#include "astro/turns.h"

extern const QnSource qn_cl_turns;

gboolean qn_turns_kernels(QnStream *stream, const QnSource *source, const char *options,
                          const char *const *names, QnKernel **kernels, GError **error)
{
    const QnProgram program = {(const QnSource *const[]){&qn_cl_turns, source, NULL}, options, 0};
    for (size_t i = 0; names[i]; i++) {
        kernels[i] =
            qn_kernel_new(qn_stream_device(stream), &program, names[i], QN_PORTABLE_ITEMS, error);
        if (!kernels[i])
            return FALSE;
    }
    return TRUE;
}
