/* launch.h: shorthand for workloads with many small kernels and buffers. */
#pragma once

#include "base/units.h"
#include "device/stream.h"

#define QN_LAUNCH(stream, kernel, groups, error, ...)                                              \
    qn_stream_launch(stream, kernel, groups, (const QnArg[]){__VA_ARGS__},                         \
                     sizeof((const QnArg[]){__VA_ARGS__}) / sizeof(QnArg), error)

QnArg qn_float_arg(double value);
/* How many work-groups of QN_PORTABLE_ITEMS hold `items`. */
uint32_t qn_groups_for(uint64_t items);

/* Two arguments, the low half first. */
#define QN_ARG_U64(n) QN_NUMBER((uint32_t)(n)), QN_NUMBER((uint32_t)((n) >> 32))

/* Buffers that are sized, made and freed together. */
typedef struct {
    uint64_t total, largest;
} QnNeed;

void qn_need_add(QnNeed *need, const uint64_t *sizes, size_t count);
/* A size of 0 gives a NULL buffer. */
gboolean qn_buffers_new(QnStream *stream, const uint64_t *sizes, size_t count, QnBuffer **buffers,
                        GError **error);
void qn_buffers_free(QnBuffer **buffers, size_t count);

/* Makes the named kernels of `common` followed by `source`, for groups of QN_PORTABLE_ITEMS. The
 * names end with NULL. */
gboolean qn_kernels_new(QnStream *stream, const QnSource *common, const QnSource *source,
                        const char *options, const char *const *names, QnKernel **kernels,
                        GError **error);
void qn_kernels_free(QnKernel **kernels, size_t count);
