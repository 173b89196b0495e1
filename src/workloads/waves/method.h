/* method.h: what the engine asks of a way to compute 2F on the device. */
#pragma once

#include "astro/turns.h"
#include "workloads/waves/fstat.h"

/* What a method borrows from the engine. */
typedef struct {
    const QnWavesGrid *grid;
    QnStream *stream;
    uint32_t lines;   /* Coarse rows at a time. */
    uint32_t groups;  /* Work-groups for a row of scores, which is padded to whole groups. */
    QnBuffer *slices; /* The band's bins of each SFT. */
    QnBuffer *scores;
} QnFstatRig;

typedef struct {
    void (*need)(const QnWavesGrid *grid, uint32_t lines, QnNeed *need);
    void *(*open)(const QnFstatRig *rig, GError **error);
    /* Called when the slices or the aim have changed. */
    gboolean (*start_aim)(void *method, uint64_t band, const QnEmission *emissions, GError **error);
    /* Queues the scores of rows from `first` of the aim on. It may lower *count. */
    gboolean (*score)(void *method, uint32_t first, uint32_t *count, GError **error);
    void (*close)(void *method);
} QnFstatMethod;

extern const QnFstatMethod qn_resampling, qn_demodulation;

/* What the blind segments add to each score. */
static inline QnArg qn_blind_part(const QnWavesGrid *grid)
{
    return qn_float_arg(QN_BLIND_TWO_F * grid->data->blind_segments);
}
