/* Counts the pairs between blocks of points, exactly as rule.c would.
 *
 * A piece of work is one tile of a task's first block against all of its second. The group drops
 * the tiles that are out of reach, then the points that are, and counts them as beyond the last
 * edge. The rest pass through local memory. Each work-item holds HELD points of the first tile in
 * registers, so that one load serves as many pairs. A pair costs about 16 single-precision
 * instructions; about one in 10^4 is too near an edge for those, and is decided in double
 * precision. */

/* The work-items of a slice hold different points. Slices hold the same, and share out the second
 * tile. */
#define LANES (ITEMS < TILE_POINTS / HELD ? ITEMS : TILE_POINTS / HELD)
#define SLICES (ITEMS / LANES)

typedef struct {
    float edges[MAX_EDGES];
    float4 points[TILE_POINTS];  /* Of the second tile, those in reach, */
    ushort indices[TILE_POINTS]; /* and where they are in it. */
#if WEIGHTED
    int2 weights[TILE_POINTS];
#endif
    uint n_points[BLOCK_TILES]; /* A counter for each turn, so that none has to be reset. */
    uint tiles[BLOCK_TILES];
    uint n_tiles;
    uint digest;
} Shared;

typedef struct {
    global const Setup *exact;
    global const Tile *tile;
    uint first; /* The index of the first point held; the others are LANES apart. */
    float4 points[HELD];
    int2 weights[HELD];
} Held;

INLINE void hold_points(Held *held)
{
    FOR_UNROLLED (h, 0, HELD) {
        held->points[h] = first_form(offset_of(held->tile, held->first + h * LANES));
#if WEIGHTED
        held->weights[h] = held->tile->weight[held->first + h * LANES];
#endif
    }
}

/* The inner loop. If `ragged`, only some of the points held take part. */
INLINE void count_points(const Setup *setup, local const Shared *shared, SHARED uint *copy,
                         const Held *held, global const Tile *other, uint n_points, bool ragged)
{
    const Errors errors = errors_of(setup, held->tile, other);
#if WEIGHTED
    const uint beyond = SLOT_BYTES * (setup->n_bins * setup->n_sight + 1);
#endif
    for (uint k = get_local_id(0) / LANES; k < n_points; k += SLICES) {
        const float4 point = shared->points[k];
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
            places[h] = SLOT_BYTES * slot_of(setup, shared->edges, &errors, held->points[h], point,
                                             &clearances[h]);
            least = min(least, clearances[h]);
        }
        if (least <= errors.square) {
            FOR_UNROLLED (h, 0, HELD) {
                if (clearances[h] <= errors.square && held->first + h * LANES < end)
                    places[h] =
                        SLOT_BYTES * exact_slot(held->exact, held->tile, held->first + h * LANES,
                                                other, shared->indices[k]);
            }
        }
        FOR_UNROLLED (h, 0, HELD) {
            if (ragged && held->first + h * LANES >= end)
                continue;
            INCREMENT(count_at(copy, places[h]));
#if WEIGHTED
            if (places[h] != beyond)
                add_weight(count_at(copy, places[h]), weight_product(held->weights[h], weight));
#endif
        }
    }
}

/* What the position of a point of `b`, relative to the centre of `a`, may be off by. */
INLINE float placing_error(global const Tile *a, global const Tile *b)
{
    const float3 apart = fabs(vector_at(b->centre) - vector_at(a->centre));
    return 16 * ROUNDOFF * (apart.x + apart.y + apart.z + a->radius + b->radius);
}

/* Lists the tiles of the block from `first` on that are in reach. Returns this work-item's share of
 * the points in the others. */
INLINE uint list_tiles(const Setup *setup, local Shared *shared, global const Tile *tile,
                       global const Tile *block, uint first)
{
    uint dropped = 0;
    for (uint t = first + get_local_id(0); t < BLOCK_TILES && count_of(tile) > 0; t += ITEMS) {
        global const Tile *other = block + t;
        if (other != tile && out_of_reach(setup, vector_at(other->centre) - vector_at(tile->centre),
                                          vector_at(other->extent) + vector_at(tile->extent),
                                          placing_error(tile, other)))
            dropped += count_of(other);
        else if (count_of(other) > 0)
            shared->tiles[INCREMENT(&shared->n_tiles)] = t;
    }
    return dropped;
}

/* The same for the points of one tile. */
INLINE uint list_points(const Setup *setup, local Shared *shared, global const Tile *tile,
                        global const Tile *other, local uint *n_points)
{
    const float3 apart = vector_at(other->centre) - vector_at(tile->centre);
    const float error = placing_error(tile, other);
    uint dropped = 0;
    for (uint j = get_local_id(0); j < count_of(other); j += ITEMS) {
        const float3 point = apart + offset_of(other, j);
        if (other != tile && out_of_reach(setup, point, vector_at(tile->extent), error)) {
            dropped++;
            continue;
        }
        const uint k = INCREMENT(n_points);
        shared->points[k] = second_form(point);
        shared->indices[k] = (ushort)j;
#if WEIGHTED
        shared->weights[k] = other->weight[j];
#endif
    }
    return dropped;
}

/* Counts against the tiles listed, and returns this work-item's share of the points dropped. */
INLINE uint count_tiles(const Setup *setup, local Shared *shared, SHARED uint *copy, Held *held,
                        global const Tile *block)
{
    const uint n_tiles = shared->n_tiles;
    uint dropped = 0;
    for (uint turn = 0; turn < n_tiles; turn++) {
        global const Tile *other = block + shared->tiles[turn];
        dropped += list_points(setup, shared, held->tile, other, &shared->n_points[turn]);
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint n_points = shared->n_points[turn];
        for (uint base = 0; base < count_of(held->tile); base += LANES * HELD) {
            held->first = base + get_local_id(0) % LANES;
            if (LANES * HELD < TILE_POINTS || turn == 0)
                hold_points(held);
            if (other == held->tile || count_of(held->tile) < TILE_POINTS)
                count_points(setup, shared, copy, held, other, n_points, true);
            else
                count_points(setup, shared, copy, held, other, n_points, false);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return dropped;
}

/* Any number of groups; they share out the n_tasks * BLOCK_TILES pieces of work. Unless IN_LOCAL,
 * `scratch` has a histogram for each. `sides` is a mask of the two tallies to add to; if it is 2,
 * the blocks swap roles. The digest of the piece `watched` goes to digests[digest_index]. No
 * barrier stands in a branch, which PoCL 3.1 miscompiles. */
KERNEL_OF(ITEMS)
void count_pairs(global const Tile *pool, global const Setup *exact, global const Task *tasks,
                 uint first_task, uint n_tasks, global uint *tallies, uint sides,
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
    const uint item = get_local_id(0);
    const uint beyond = setup.n_bins * setup.n_sight + 1;
    for (uint k = item; k < MAX_EDGES; k += ITEMS)
        shared.edges[k] = k <= setup.n_bins ? edges_of(exact)[k] : INFINITY;

    for (uint work = get_group_id(0); work < n_tasks * BLOCK_TILES; work += get_num_groups(0)) {
        global const Task *task = tasks + first_task + work / BLOCK_TILES;
        global const Tile *block = pool + (size_t)(sides == 2 ? task->a : task->b) * BLOCK_TILES;
        Held held;
        held.exact = exact;
        held.tile =
            pool + (size_t)(sides == 2 ? task->b : task->a) * BLOCK_TILES + work % BLOCK_TILES;
        for (uint t = item; t < BLOCK_TILES; t += ITEMS)
            shared.n_points[t] = 0;
        if (item == 0)
            shared.n_tiles = shared.digest = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint first_tile = task->a == task->b ? work % BLOCK_TILES : 0;
        uint dropped = list_tiles(&setup, &shared, held.tile, block, first_tile);
        barrier(CLK_LOCAL_MEM_FENCE);

        const uint first_slot = shared.n_tiles ? 0 : beyond;
        for (uint at = first_slot * WORDS * COPIES + item; at < (beyond + 1) * WORDS * COPIES;
             at += ITEMS)
            histogram[at] = 0;
        barrier(FENCES);
        SHARED uint *copy = histogram + item % COPIES;
        dropped += count_tiles(&setup, &shared, copy, &held, block);
        if (dropped)
            ADD(count_at(copy, beyond * SLOT_BYTES), dropped * count_of(held.tile));
        barrier(FENCES);

        uint digest = 0;
        for (uint slot = first_slot + item; slot <= beyond; slot += ITEMS)
            digest += flush_slot(&setup, histogram, slot, task, tallies, sides);
        if (work == watched)
            ADD(&shared.digest, digest);
        barrier(FENCES);
        if (work == watched && item == 0)
            digests[digest_index] = shared.digest;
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
