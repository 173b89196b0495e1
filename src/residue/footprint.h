/* footprint.h: what the work-groups of a shape's passes take of a device, and how their kernels
 * make use of what is left. */
#pragma once

#include "residue/shape.h"

typedef enum {
    QN_COLUMNS,
    QN_ROWS,
} QnSide;

typedef struct {
    uint32_t items;
    uint32_t held;        /* Points in a work-item. */
    unsigned channels;    /* As in kernels/groups.cl. */
    gboolean whole;       /* Local memory holds whole points. */
    size_t staged;        /* Bytes of twiddles in local memory. */
    gboolean has_weights; /* Local memory holds the weights. */
    unsigned registers;   /* For compilers that take a limit. */
    uint32_t ahead;       /* How many groups further on it fetches; 0 for none. */
} QnFootprint;

/* The footprint of one side's pass, in a kernel of its own or in the fused kernel. */
QnFootprint qn_footprint(const QnDeviceInfo *device, const QnShape *shape, QnSide side,
                         gboolean fused);

/* Whether the groups of the fused kernel draw their turns (kernels/fused.cl). */
gboolean qn_shape_draws_turns(const QnDeviceInfo *device, const QnShape *shape);

/* Whether the shape keeps to these limits, with the least local memory that its kernels need. */
gboolean qn_shape_fits(const QnShape *shape, uint32_t max_items, uint64_t local_bytes);
