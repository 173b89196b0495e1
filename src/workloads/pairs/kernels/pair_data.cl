/* What the host gives the pair counter. program.h, program.c and pool.c mirror it in C. */

#define TILE_POINTS 256
#define BLOCK_TILES 32

#define THETA_OR_R 0 /* Values of SIGHT. */
#define S_MU 1
#define RP_PI 2

/* Offsets from a nearby centre keep far more of a position in a float than coordinates would. */
typedef struct {
    float centre[3];
    float radius;    /* Bounds the length of every offset, */
    float extent[3]; /* and these each of its components. */
    uint count;      /* 0 for a tile beyond the block's end. */
    float offset[3][TILE_POINTS];
    ulong exact[3][TILE_POINTS]; /* The bits of the doubles that the rule is applied to. */
#if WEIGHTED
    int2 weight[TILE_POINTS];
#endif
} Tile;

typedef struct {
    uint a, b; /* The places of two blocks in the pool. */
    uint n_rows;
    uint rows[3]; /* Of the tally, that their pairs go to. */
} Task;

/* The n_bins + n_sight + 2 thresholds of the rule follow it, and then n_bins + 1 as floats. */
typedef struct {
    ulong exact_box[3];
    uint n_bins, n_sight;
    float box[3];
    float limit;                                   /* Points further apart are in no bin. */
    float sight_scale;                             /* From mu or pi to its bin. */
    float scale, offset, terms[5], margin, spread; /* See guess.h. */
    uint tally_words;
} Setup;

INLINE global const ulong *thresholds_of(global const Setup *setup)
{
    return (global const ulong *)(setup + 1);
}

INLINE global const float *edges_of(global const Setup *setup)
{
    return (global const float *)(thresholds_of(setup) + setup->n_bins + setup->n_sight + 2);
}

INLINE float3 vector_at(global const float *components)
{
    return (float3)(components[0], components[1], components[2]);
}

INLINE float3 offset_of(global const Tile *tile, uint point)
{
    return (float3)(tile->offset[0][point], tile->offset[1][point], tile->offset[2][point]);
}

/* Bounded, so that damaged memory cannot make a loop long. */
INLINE uint count_of(global const Tile *tile)
{
    return min(tile->count, (uint)TILE_POINTS);
}

/* From the ranks of a pair on the two axes; see rule.h. */
INLINE uint slot_from(const Setup *setup, uint bin, uint column)
{
    if (SIGHT == THETA_OR_R)
        return bin;
    if (bin > setup->n_bins || column >= setup->n_sight)
        return setup->n_bins * setup->n_sight + 1;
    return bin == 0 ? 0 : 1 + (bin - 1) * setup->n_sight + column;
}
