/* What the host gives the pair counter. program.h, program.c and pool.c mirror it in C. */

#define TILE_POINTS 256
#define BLOCK_TILES 32

#define THETA_OR_R 0 /* Values of SIGHT. */
#define S_MU 1
#define RP_PI 2

#define MIDPOINT 0 /* Values of LOS. */
#define ONE_POINT 1
#define AXIS 2

#define BY_BITS 1 /* A task's factors, as QnFactorKinds. */
#define BY_ANGLE_DD 2
#define BY_ANGLE_DR 4

#define ARC_TERMS 8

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
#if DIRECTIONS
    ulong direction[3][TILE_POINTS]; /* Doubles, as qn_direction_of gives them. */
#endif
#if BIT_WORDS
    ulong bits[BIT_WORDS][TILE_POINTS];
#endif
} Tile;

typedef struct {
    uint a, b;    /* The places of two blocks in the pool. */
    uint orders;  /* As qn_term_orders. */
    uint factors; /* What multiplies the weights of their pairs. */
    uint n_rows;
    uint rows[3]; /* Of the tally, that their pairs go to. */
} Task;

/* Tables of doubles follow the setup, and then one of floats. */
typedef struct {
    ulong exact_box[3];
    ulong exact_theta, exact_rp; /* The thresholds of the cuts. */
    ulong separation_scale, arc_terms[ARC_TERMS];
    uint n_bins;
    uint n_sides;   /* The bins of |mu| or |pi|. */
    uint los_index; /* The axis; or 0 for the first point, and 1 for the second. */
    float box[3];
    float limit; /* Points further apart are in no bin. */
    float depth; /* The square of the top edge of pi, or 0. */
    float theta_threshold, rp_threshold;
    float sight_scale;                             /* From mu or pi to its bin. */
    float scale, offset, terms[5], margin, spread; /* See guess.h. */
    uint tally_words;
    uint thresholds_at, bits_at, angles_at[2], floats_at; /* Where tables start, in bytes. */
    uint n_nodes[2];
} Setup;

/* A piece of work counts the pairs in a window of the bins, in one of their orders. */
typedef struct {
    uint first_bin, n_bins;
    /* A row of the histogram has the bins of |mu| or |pi|. If it has them for each sign, the
     * negative ones start at `negative_column`, which is else 0. */
    uint n_columns, negative_column;
    uint last_slot;
    bool reversed;        /* The points that are held are the second ones of their pairs. */
    bool is_top;          /* The window has the last bin, and counts the pairs that are in none. */
    float nearest, limit; /* Pairs that are closer or further are not for this window. */
} Pass;

INLINE global const void *table_at(global const Setup *setup, uint offset)
{
    return (global const char *)setup + offset;
}

/* The n_bins + 1 thresholds, and then the n_sides + 1 edges of |mu| or |pi|. */
INLINE global const float *edges_of(global const Setup *setup)
{
    return table_at(setup, setup->floats_at);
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

/* Where a pair lies. A pair that is cut lies beyond the last bin. */
typedef struct {
    uint bin;  /* How many edges of the first axis the pair has reached. */
    uint side; /* Its bin of |mu| or |pi|; n_sides or more for none. */
    bool negative;
} Ranks;

/* The slots of a window are laid out as the rule's: the first is for the pairs below the window,
 * and the last for the others outside it. */
INLINE uint slot_from(const Setup *setup, const Pass *pass, Ranks ranks)
{
    if (SIGHT == THETA_OR_R && !WINDOWS)
        return ranks.bin;
    const int row = (int)ranks.bin - (int)pass->first_bin - 1;
    if (row >= (int)pass->n_bins || ranks.side >= setup->n_sides)
        return pass->last_slot;
    const uint column = ranks.side + (SIGNED && ranks.negative ? pass->negative_column : 0);
    return row < 0 ? 0 : 1 + (uint)row * pass->n_columns + column;
}

/* Windows are numbered from the last bin down, as the outer bins have the most pairs. A task that
 * counts both orders of a mirrored rule needs one pass and one sign, and so has taller windows. A
 * pass that the task does not need has no bins. */
INLINE Pass pass_of(const Setup *setup, global const float *edges, global const Task *task,
                    uint window, uint order, bool swapped)
{
    Pass pass;
    pass.negative_column = !SIGNED || (LOS != ONE_POINT && task->orders == 2) ? 0 : setup->n_sides;
    pass.n_columns = SIGHT == THETA_OR_R ? 1 : setup->n_sides + pass.negative_column;
    const uint height = WINDOWS ? (MAX_SLOTS - 2) / pass.n_columns : setup->n_bins;
    const uint end = setup->n_bins - min(window * height, setup->n_bins);
    pass.n_bins = order == 0 || task->orders == 2 ? min(height, end) : 0;
    pass.first_bin = WINDOWS ? end - pass.n_bins : 0;
    pass.last_slot = pass.n_bins * pass.n_columns + 1;
    pass.reversed = swapped != (order == 1);
    pass.is_top = !WINDOWS || window == 0;
    pass.nearest =
        pass.is_top || pass.first_bin == 0 ? 0 : sqrt(edges[pass.first_bin]) * (1 - 2e-6f);
    pass.limit = pass.is_top ? setup->limit : sqrt(edges[end] + setup->depth) * (1 + 2e-6f);
    return pass;
}
