/* shape.h: how a transform of N words is cut into passes. See docs/internals/transform.md.
 *
 * N / 2 points = column length x middle x row length. Written `8.16.16x2f2:1:16.16.8:chained`: the
 * columns' radices, lanes and weave, after `f` if they are folded and else `w`; the middle; the
 * rows' radices; `split`, `chained` or `fused`; and the field's ending, unless it is FP64. */
#pragma once

#include "device/variants.h"

enum {
    QN_MAX_STAGES = 6,
    QN_MAX_RADIX = 16,
};

typedef enum {
    QN_FIELD_FP64,
    QN_FIELD_TWO_PRIMES, /* Integers modulo primes below 2^30, for b^N + 1. */
    QN_FIELD_THREE_PRIMES,
    QN_FIELD_FITTED_2, /* Gaussian integers modulo the primes of primes.h, for 2^p - 1. */
    QN_FIELD_FITTED_3,
    QN_FIELD_FITTED_4,
    QN_FIELD_TWO_WIDE_PRIMES, /* As the two for b^N + 1 above, with primes below 2^31. */
    QN_FIELD_THREE_WIDE_PRIMES,
    QN_FIELDS,
} QnField;

gboolean qn_field_is_fermats(QnField field);
gboolean qn_field_is_fitted(QnField field);
gboolean qn_field_is_wide(QnField field);
unsigned qn_field_primes(QnField field);
const char *qn_field_ending(QnField field); /* The end of a shape's name. */
size_t qn_point_bytes(QnField field);
size_t qn_carry_bytes(QnField field); /* Also the size of a point's part in a column. */
/* In how many pieces, each of one prime, the row pass and the middle pass take a point. */
unsigned qn_field_channels(QnField field);

/* What one work-group transforms (kernels/tile.cl). */
typedef struct {
    uint32_t stages;
    uint32_t radix[QN_MAX_STAGES];
    uint32_t lanes;
    gboolean paired; /* The two lanes are a row and its mirror. */
    gboolean folded; /* As kernels/tile.cl has it. Each row then lies beside its mirror. */
} QnTile;

typedef struct {
    QnTile columns;
    uint32_t weave; /* Rows interleaved in memory. */
    uint32_t middle;
    QnTile rows;
    gboolean chained; /* One kernel carries, with groups that wait for each other. */
    gboolean fused;   /* Also, one launch does many squarings. */
    QnField field;
    QnTier tier; /* The planner's advice, and no part of the name. */
} QnShape;

typedef struct {
    char text[64];
} QnShapeName;

uint32_t qn_tile_length(const QnTile *tile);
uint32_t qn_tile_points(const QnTile *tile);
uint32_t qn_tile_held(const QnTile *tile);  /* Most points in one work-item. */
uint32_t qn_tile_items(const QnTile *tile); /* The fewest work-items that hold no more. */
uint32_t qn_tile_held_by(const QnTile *tile, uint32_t items); /* Most points in one of `items`. */
uint32_t qn_tile_cells(const QnTile *tile); /* Cells of local memory: points or half points. */

uint32_t qn_shape_words(const QnShape *shape);
uint32_t qn_shape_tiles(const QnShape *shape);      /* Work-groups of the column pass. */
uint32_t qn_shape_row_groups(const QnShape *shape); /* Work-groups of the row pass. */
uint32_t qn_shape_pitch(const QnShape *shape);      /* Points from one band of rows to the next. */

/* Whether the kernels are written for this shape. */
gboolean qn_shape_is_valid(const QnShape *shape);

/* Whether the device starts work-groups in order and keeps volatile accesses coherent. */
gboolean qn_device_may_chain(const QnDeviceInfo *device);
/* Whether the device also has a fence between work-groups. */
gboolean qn_device_may_fuse(const QnDeviceInfo *device);

/* Fails with QN_ERROR_INPUT. */
gboolean qn_shape_parse(const char *text, QnShape *shape, GError **error);
QnShapeName qn_shape_name(const QnShape *shape);
QnShapeName qn_length_name(uint32_t words); /* "7680K", or "960" if it is no multiple of 1024. */
