/* Counts the pairs between blocks of points, exactly as rule.c would.
 *
 * A piece of work is a run of tiles of a task's first block against all of its second. For each
 * tile, the group drops the tiles that are out of reach, then the points that are, and counts them
 * as beyond the last edge. The rest pass through local memory. Each work-item holds HELD points of
 * the first tile in registers, so that one load serves as many pairs. A pair costs about 16
 * single-precision instructions on one axis; about one in 10^4 is too near an edge for those, and
 * is decided in double precision.
 *
 * With WINDOWS, the histogram holds only some of the bins of the first axis, and each such window
 * is a piece of work of its own. The inner windows cost little, as few points are in their reach.
 */

/* The work-items of a slice hold different points. Slices hold the same, and share out the second
 * tile. A bundle of neighbouring work-items holds neighbouring points, which are often all out of
 * the window. Bundles that follow each other are of different slices, so that each of a card's
 * schedulers gets near and far points alike. */
#define LANES (ITEMS < TILE_POINTS / HELD ? ITEMS : TILE_POINTS / HELD)
#define SLICES (ITEMS / LANES)
#define BUNDLE (LANES < 32 ? LANES : 32)
#define RUNS (BLOCK_TILES / RUN_TILES)
#define ORDERS (LOS == ONE_POINT ? 2 : 1) /* The passes for a window. */

typedef struct {
    float edges[MAX_EDGES + MAX_SIDE_EDGES];
    float4 points[TILE_POINTS];  /* Of the second tile, those in reach, */
    ushort indices[TILE_POINTS]; /* and where they are in it. */
#if WEIGHTED
    int2 weights[TILE_POINTS];
#endif
#if MEANS
    ulong exact[TILE_POINTS][3];
#endif
    uint n_points[BLOCK_TILES]; /* A counter for each turn, so that none has to be reset. */
    uint tiles[BLOCK_TILES];
    uint n_tiles;
} Shared;

typedef struct {
    global const Setup *setup;
    global const Tile *tile;
    uint factors;
    uint first; /* The index of the first point held; the others are BUNDLE apart. */
    float4 points[HELD];
    int2 weights[HELD];
    ulong exact[HELD][3];
} Held;

INLINE void hold_points(Held *held)
{
    FOR_UNROLLED (h, 0, HELD) {
        const uint i = held->first + h * BUNDLE;
        held->points[h] = first_form(offset_of(held->tile, i), vector_at(held->tile->centre));
#if WEIGHTED
        held->weights[h] = held->tile->weight[i];
#endif
        if (MEANS)
            load_vector(held->tile->exact, i, held->exact[h]);
    }
}

#if WEIGHTED
/* Adds to the sums of a slot, for the point `h` that is held and the point `k` that is listed. */
INLINE void weigh_pair(const Setup *setup, const Pass *pass, local const Shared *shared,
                       const Held *held, uint h, global const Tile *other, uint k, int2 weight,
                       SHARED uint *count)
{
    long product = weight_product(held->weights[h], weight);
    if ((BIT_WORDS || ANGULAR) && held->factors)
        product = with_factors(held->setup, held->factors, held->tile, held->first + h * BUNDLE,
                               other, shared->indices[k], product);
    add_to_sum(count, 0, product);
#if MEANS
    const ulong point[3] = {shared->exact[k][0], shared->exact[k][1], shared->exact[k][2]};
    const ulong separation = exact_separation(held->setup, setup->separation_scale, held->exact[h],
                                              point, pass->reversed);
    add_to_sum(count, 1, weight_times(product, separation));
#endif
}
#endif

INLINE bool all_outside(const Setup *setup, const Errors *errors, const Held *held, float4 point)
{
    bool outside = true;
    FOR_UNROLLED (h, 0, HELD) {
        outside &= is_outside(setup, errors, held->points[h], point);
    }
    return outside;
}

/* The inner loop. If `ragged`, only some of the points held take part. Returns the number of pairs
 * that it passed over as outside the window. */
INLINE uint count_points(const Setup *setup, const Pass *pass, local const Shared *shared,
                         SHARED uint *copy, const Held *held, global const Tile *other,
                         uint n_points, bool ragged)
{
    const Errors errors = errors_of(setup, pass, held->tile, other);
    uint passed = 0;
    for (uint k = get_local_id(0) / BUNDLE % SLICES; k < n_points; k += SLICES) {
        const float4 point = shared->points[k];
        if (!PLAIN && !ragged && all_outside(setup, &errors, held, point)) {
            passed += HELD;
            continue;
        }
#if WEIGHTED
        const int2 weight = shared->weights[k];
#endif
        const uint end = !ragged               ? TILE_POINTS
                         : other == held->tile ? shared->indices[k]
                                               : count_of(held->tile);
        uint places[HELD];
        float clearances[HELD];
        float least = INFINITY;
        FOR_UNROLLED (h, 0, HELD) {
            places[h] = SLOT_BYTES * slot_of(setup, pass, shared->edges, &errors, held->points[h],
                                             point, &clearances[h]);
            least = min(least, clearances[h]);
        }
        if (least <= errors.square) {
            FOR_UNROLLED (h, 0, HELD) {
                const uint i = held->first + h * BUNDLE;
                if (clearances[h] <= errors.square && i < end) {
                    const uint ranks = exact_ranks(held->setup, held->tile, i, other,
                                                   shared->indices[k], pass->reversed);
                    places[h] = SLOT_BYTES * slot_from(setup, pass, unpack_ranks(ranks));
                }
            }
        }
        FOR_UNROLLED (h, 0, HELD) {
            if (ragged && held->first + h * BUNDLE >= end)
                continue;
            INCREMENT(count_at(copy, places[h]));
#if WEIGHTED
            if (places[h] - SLOT_BYTES < (pass->last_slot - 1) * SLOT_BYTES)
                weigh_pair(setup, pass, shared, held, h, other, k, weight,
                           count_at(copy, places[h]));
#endif
        }
    }
    return passed;
}

/* What the position of a point of `b`, relative to the centre of `a`, may be off by. */
INLINE float placing_error(global const Tile *a, global const Tile *b)
{
    const float3 apart = fabs(vector_at(b->centre) - vector_at(a->centre));
    return 16 * ROUNDOFF * (apart.x + apart.y + apart.z + a->radius + b->radius);
}

/* Lists the tiles of the block from `first` on that are in reach. Returns this work-item's share of
 * the points in the others. */
INLINE uint list_tiles(const Setup *setup, const Pass *pass, local Shared *shared,
                       global const Tile *tile, global const Tile *block, uint first)
{
    uint dropped = 0;
    for (uint t = first + get_local_id(0); t < BLOCK_TILES && count_of(tile) > 0; t += ITEMS) {
        global const Tile *other = block + t;
        if (other != tile &&
            out_of_reach(setup, pass, vector_at(other->centre) - vector_at(tile->centre),
                         vector_at(other->extent) + vector_at(tile->extent),
                         placing_error(tile, other)))
            dropped += count_of(other);
        else if (count_of(other) > 0)
            shared->tiles[INCREMENT(&shared->n_tiles)] = t;
    }
    return dropped;
}

/* The same for the points of one tile. */
INLINE uint list_points(const Setup *setup, const Pass *pass, local Shared *shared,
                        global const Tile *tile, global const Tile *other, local uint *n_points)
{
    const float3 apart = vector_at(other->centre) - vector_at(tile->centre);
    const float error = placing_error(tile, other);
    uint dropped = 0;
    for (uint j = get_local_id(0); j < count_of(other); j += ITEMS) {
        const float3 point = apart + offset_of(other, j);
        if (other != tile && out_of_reach(setup, pass, point, vector_at(tile->extent), error)) {
            dropped++;
            continue;
        }
        const uint k = INCREMENT(n_points);
        shared->points[k] = second_form(point, vector_at(tile->centre));
        shared->indices[k] = (ushort)j;
#if WEIGHTED
        shared->weights[k] = other->weight[j];
#endif
#if MEANS
        FOR_UNROLLED (axis, 0, 3) {
            shared->exact[k][axis] = other->exact[axis][j];
        }
#endif
    }
    return dropped;
}

/* Counts against the tiles listed, and returns this work-item's share of the pairs dropped. */
INLINE uint count_tiles(const Setup *setup, const Pass *pass, local Shared *shared,
                        SHARED uint *copy, Held *held, global const Tile *block)
{
    const uint n_tiles = shared->n_tiles;
    const uint item = get_local_id(0);
    uint dropped = 0;
    for (uint turn = 0; turn < n_tiles; turn++) {
        global const Tile *other = block + shared->tiles[turn];
        dropped += count_of(held->tile) *
                   list_points(setup, pass, shared, held->tile, other, &shared->n_points[turn]);
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint n_points = shared->n_points[turn];
        for (uint base = 0; base < count_of(held->tile); base += LANES * HELD) {
            held->first = base + item / (BUNDLE * SLICES) * (BUNDLE * HELD) + item % BUNDLE;
            if (LANES * HELD < TILE_POINTS || turn == 0)
                hold_points(held);
            if (other == held->tile || count_of(held->tile) < TILE_POINTS)
                dropped += count_points(setup, pass, shared, copy, held, other, n_points, true);
            else
                dropped += count_points(setup, pass, shared, copy, held, other, n_points, false);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return dropped;
}

/* Adds the pairs of the tile held with the block's tiles from `first` on. The histogram's slots
 * from `in_use` on hold counts; it clears more of them if it must, and returns the new `in_use`. */
INLINE uint count_block(const Setup *setup, const Pass *pass, local Shared *shared,
                        SHARED uint *histogram, uint in_use, Held *held, global const Tile *block,
                        uint first)
{
    const uint item = get_local_id(0);
    for (uint t = item; t < BLOCK_TILES; t += ITEMS)
        shared->n_points[t] = 0;
    if (item == 0)
        shared->n_tiles = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint dropped = count_of(held->tile) * list_tiles(setup, pass, shared, held->tile, block, first);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint needed = shared->n_tiles ? 0 : pass->last_slot;
    clear_slots(histogram, needed, in_use);
    barrier(FENCES);
    SHARED uint *copy = histogram + item % COPIES;
    dropped += count_tiles(setup, pass, shared, copy, held, block);
    if (dropped)
        ADD(count_at(copy, pass->last_slot * SLOT_BYTES), dropped);
    barrier(FENCES);
    return min(needed, in_use);
}

INLINE void copy_edges(local float *to, uint places, global const float *from, uint count)
{
    for (uint k = get_local_id(0); k < places; k += ITEMS)
        to[k] = k < count ? from[k] : INFINITY;
}

/* Any number of groups; they share out the `pieces` of work, which are RUNS for each task, order
 * and window. Unless IN_LOCAL, `scratch` has a histogram for each group. `sides` is a mask of the
 * two tallies to add to; if it is 2, the blocks swap roles. The digest of the tile `watched`,
 * counted over all the tasks, is added to digests[digest_index]. No barrier stands in a branch,
 * which PoCL 3.1 miscompiles. */
KERNEL_OF(ITEMS)
void count_pairs(global const Tile *pool, global const Setup *exact, global const Task *tasks,
                 uint first_task, uint n_tasks, uint pieces, global uint *tallies, uint sides,
                 global uint *scratch, global uint *digests, uint watched, uint digest_index)
{
    local Shared shared;
#if IN_LOCAL
    local uint histogram[HISTOGRAM_WORDS];
    (void)scratch;
#else
    global uint *histogram = scratch + get_group_id(0) * HISTOGRAM_WORDS;
#endif
    const Setup setup = *exact;
    global const float *edges = edges_of(exact);
    copy_edges(shared.edges, MAX_EDGES, edges, setup.n_bins + 1);
    if (MAX_SIDE_EDGES)
        copy_edges(shared.edges + MAX_EDGES, MAX_SIDE_EDGES, edges + setup.n_bins + 1,
                   setup.n_sides + 1);

    for (uint piece = get_group_id(0); piece < pieces; piece += get_num_groups(0)) {
        const uint sweep = WINDOWS || ORDERS > 1 ? piece / (n_tasks * RUNS) : 0;
        const uint start = (piece - sweep * n_tasks * RUNS) * RUN_TILES;
        global const Task *task = tasks + first_task + start / BLOCK_TILES;
        const Pass pass = pass_of(&setup, edges, task, sweep / ORDERS, sweep % ORDERS, sides == 2);
        global const Tile *first = pool + (size_t)(sides == 2 ? task->b : task->a) * BLOCK_TILES;
        global const Tile *second = pool + (size_t)(sides == 2 ? task->a : task->b) * BLOCK_TILES;
        const uint end = start + (sweep == 0 || pass.n_bins ? RUN_TILES : 0);
        const uint n_slots = pass.last_slot + 1;
        uint in_use = n_slots;
        for (uint tile = start; tile < end; tile++) {
            Held held;
            held.setup = exact;
            held.tile = first + tile % BLOCK_TILES;
            held.factors = task->factors;
            in_use = count_block(&setup, &pass, &shared, histogram, in_use, &held, second,
                                 first == second ? tile % BLOCK_TILES : 0);
            /* The tile that is watched has the histogram to itself. */
            const bool flushes = tile + 1 == end || tile == watched || tile + 1 == watched;
            uint digest = 0;
            for (uint slot = (flushes ? in_use : n_slots) + get_local_id(0); slot < n_slots;
                 slot += ITEMS)
                digest += flush_slot(&setup, &pass, histogram, slot, task, tallies, sides);
            in_use = flushes ? n_slots : in_use;
            if (tile == watched && digest)
                atomic_add(digests + digest_index, digest);
            barrier(FENCES);
        }
    }
}

/* Adds `count` runs of `run` words, from the start of `words`, to *total. Any number of groups. */
KERNEL_OF(ITEMS)
void add_words(global const uint *words, uint count, uint run, global uint *total)
{
    local uint group_sum;
    if (get_local_id(0) == 0)
        group_sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = 0;
    for (size_t index = get_group_id(0); index < count; index += get_num_groups(0)) {
        for (uint at = get_local_id(0); at < run; at += ITEMS)
            sum += words[index * run + at];
    }
    ADD(&group_sum, sum);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        atomic_add(total, group_sum);
}
