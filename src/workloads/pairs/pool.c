#include "workloads/pairs/pool.h"

#include <math.h>

#include "base/parallel.h"
#include "workloads/pairs/setup.h"

enum {
    STAGED_BLOCKS = 32, /* Blocks that are packed side by side, and sent in one transfer. */
    PACKED_TILES = 8,   /* What a core packs at a time. */
};

static const uint32_t NONE = UINT32_MAX;

/* As in pair_data.cl. The weights, the directions and the bits follow, each only if the survey
 * needs them. */
typedef struct {
    float centre[3];
    float radius;
    float extent[3];
    uint32_t count;
    float offset[3][QN_TILE_POINTS];
    double exact[3][QN_TILE_POINTS];
} Tile;

typedef struct {
    uint32_t block; /* Or NONE. */
    _Atomic uint32_t sum;
} Place;

typedef struct {
    uint32_t place; /* Or NONE. */
    uint64_t set;   /* The last set that the block was in. */
} Whereabouts;

struct QnPairsPool {
    const QnSurvey *survey;
    QnBuffer *buffer;
    uint32_t n_places;
    Place *places;
    Whereabouts *blocks;
    uint64_t set;
    GArray *members; /* The blocks of the current set. */
    char *staging;
    QnStream *lender; /* Of the staging memory; NULL if the pool owns it. */
    uint32_t most_staged;
    uint32_t first_staged; /* The place that `staging` starts at. */
};

static size_t tile_bytes(const QnSurvey *survey)
{
    const size_t words = (survey->weighted ? 1 : 0) + (qn_count_needs_directions(survey) ? 3 : 0) +
                         survey->factors.bit_words;
    return sizeof(Tile) + words * QN_TILE_POINTS * sizeof(uint64_t);
}

size_t qn_pool_block_bytes(const QnSurvey *survey)
{
    return QN_BLOCK_TILES * tile_bytes(survey);
}

QnPairsPool *qn_pool_new(QnStream *stream, const QnSurvey *survey, uint32_t places, GError **error)
{
    QnBuffer *buffer = qn_buffer_new(stream, places * qn_pool_block_bytes(survey), error);
    if (!buffer)
        return NULL;
    QnPairsPool *pool = g_new(QnPairsPool, 1);
    *pool = (QnPairsPool){
        .survey = survey,
        .buffer = buffer,
        .n_places = places,
        .places = g_new(Place, places),
        .blocks = g_new(Whereabouts, survey->blocks->len),
        .members = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .staging = qn_pinned_borrow(stream),
        .most_staged = MIN(places, STAGED_BLOCKS),
    };
    if (pool->staging) {
        pool->lender = stream;
        pool->most_staged =
            (uint32_t)MIN(pool->most_staged, QN_PINNED_BYTES / qn_pool_block_bytes(survey));
    } else {
        pool->staging = g_malloc_n(pool->most_staged, qn_pool_block_bytes(survey));
    }
    for (uint32_t place = 0; place < places; place++)
        pool->places[place] = (Place){NONE, 0};
    for (guint block = 0; block < survey->blocks->len; block++)
        pool->blocks[block] = (Whereabouts){NONE, 0};
    return pool;
}

void qn_pool_free(QnPairsPool *pool)
{
    if (!pool)
        return;
    qn_buffer_free(pool->buffer);
    g_free(pool->places);
    g_free(pool->blocks);
    g_array_unref(pool->members);
    if (pool->lender)
        qn_pinned_return(pool->lender);
    else
        g_free(pool->staging);
    g_free(pool);
}

void qn_pool_begin(QnPairsPool *pool)
{
    pool->set++;
    g_array_set_size(pool->members, 0);
}

static gboolean is_member(const QnPairsPool *pool, uint32_t block)
{
    return block != NONE && pool->blocks[block].set == pool->set;
}

gboolean qn_pool_admit(QnPairsPool *pool, uint32_t a, uint32_t b)
{
    const uint32_t added = (is_member(pool, a) ? 0 : 1) + (b == a || is_member(pool, b) ? 0 : 1);
    if (pool->members->len + added > pool->n_places)
        return FALSE;
    const uint32_t both[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        if (!is_member(pool, both[i]))
            g_array_append_val(pool->members, both[i]);
        pool->blocks[both[i]].set = pool->set;
    }
    return TRUE;
}

uint32_t qn_sum_words(const void *words, size_t bytes)
{
    uint32_t sum = 0;
    for (size_t at = 0; at < bytes; at += sizeof sum) {
        uint32_t word = 0;
        memcpy(&word, (const char *)words + at, sizeof word);
        sum += word;
    }
    return sum;
}

static float at_least(double value)
{
    return nextafterf((float)value, INFINITY);
}

static void pack_tile(const QnPairsBlock *block, uint32_t index, Tile *tile)
{
    const QnPairsBounds *bounds = &block->tiles[index];
    const QnPoint *points = block->points + index * QN_TILE_POINTS;
    tile->count = qn_points_in_tile(block, index);
    for (int axis = 0; axis < 3; axis++) {
        tile->centre[axis] = (float)((bounds->low[axis] + bounds->high[axis]) / 2);
        tile->extent[axis] = at_least(
            MAX(bounds->high[axis] - tile->centre[axis], tile->centre[axis] - bounds->low[axis]));
    }
    double radius2 = 0;
    for (uint32_t i = 0; i < tile->count; i++) {
        double length2 = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double offset = points[i].at[axis] - tile->centre[axis];
            tile->offset[axis][i] = (float)offset;
            tile->exact[axis][i] = points[i].at[axis];
            length2 += offset * offset;
        }
        radius2 = MAX(radius2, length2);
    }
    tile->radius = at_least(sqrt(radius2));
}

static void pack_extras(const QnSurvey *survey, const QnPairsBlock *block, uint32_t index,
                        Tile *tile)
{
    const QnPoint *points = block->points + index * QN_TILE_POINTS;
    const gboolean has_directions = qn_count_needs_directions(survey);
    const uint32_t bit_words = MIN(block->catalogue->bit_words, survey->factors.bit_words);
    QnPairsWeight *weights = (QnPairsWeight *)(tile + 1);
    double *directions = (void *)(weights + (survey->weighted ? QN_TILE_POINTS : 0));
    uint64_t *bits = (void *)(directions + (has_directions ? 3 * QN_TILE_POINTS : 0));
    for (uint32_t i = 0; i < tile->count && survey->weighted; i++)
        weights[i] = qn_weight_of(&points[i], block->weight_scale);
    for (uint32_t i = 0; i < tile->count && has_directions; i++) {
        double direction[3];
        qn_direction_of(points[i].at, direction);
        for (uint32_t axis = 0; axis < 3; axis++)
            directions[axis * QN_TILE_POINTS + i] = direction[axis];
    }
    for (uint32_t word = 0; word < bit_words; word++) {
        for (uint32_t i = 0; i < tile->count; i++)
            bits[word * QN_TILE_POINTS + i] = qn_point_bits(block->catalogue, &points[i])[word];
    }
}

static void pack_tiles(void *data, size_t index)
{
    const QnPairsPool *pool = data;
    const QnSurvey *survey = pool->survey;
    Place *place = &pool->places[pool->first_staged + index * PACKED_TILES / QN_BLOCK_TILES];
    const QnPairsBlock *block = qn_survey_block(survey, place->block);
    const uint32_t first = index * PACKED_TILES % QN_BLOCK_TILES;
    const size_t bytes = PACKED_TILES * tile_bytes(survey);
    char *packed = memset(pool->staging + index * bytes, 0, bytes);
    for (uint32_t k = first; k < MIN(first + PACKED_TILES, qn_block_tiles(block)); k++) {
        Tile *tile = (void *)(packed + (k - first) * tile_bytes(survey));
        pack_tile(block, k, tile);
        pack_extras(survey, block, k, tile);
    }
    place->sum += qn_sum_words(packed, bytes);
}

static gboolean upload(QnPairsPool *pool, uint32_t count, GError **error)
{
    const size_t bytes = qn_pool_block_bytes(pool->survey);
    for (uint32_t i = 0; i < count; i++)
        pool->places[pool->first_staged + i].sum = 0;
    qn_parallel_for((size_t)count * QN_BLOCK_TILES / PACKED_TILES, pack_tiles, pool);
    return count == 0 || qn_buffer_write(pool->buffer, pool->first_staged * bytes, pool->staging,
                                         count * bytes, error);
}

/* Places are taken in order, so the places in use are always the first ones. */
gboolean qn_pool_fill(QnPairsPool *pool, GError **error)
{
    uint32_t missing = 0;
    for (guint i = 0; i < pool->members->len; i++)
        missing += pool->blocks[g_array_index(pool->members, uint32_t, i)].place == NONE ? 1 : 0;
    const uint32_t used = qn_pool_used(pool, &(uint32_t){0});
    uint32_t place = used + missing <= pool->n_places ? used : 0;
    uint32_t staged = 0;
    for (guint i = 0; i < pool->members->len; i++) {
        const uint32_t block = g_array_index(pool->members, uint32_t, i);
        if (pool->blocks[block].place != NONE)
            continue;
        while (is_member(pool, pool->places[place].block))
            place++;
        if (staged == pool->most_staged || place != pool->first_staged + staged) {
            if (!upload(pool, staged, error))
                return FALSE;
            pool->first_staged = place;
            staged = 0;
        }
        if (pool->places[place].block != NONE)
            pool->blocks[pool->places[place].block].place = NONE;
        pool->places[place].block = block;
        pool->blocks[block].place = place;
        staged++;
    }
    return upload(pool, staged, error);
}

uint32_t qn_pool_place(const QnPairsPool *pool, uint32_t block)
{
    return pool->blocks[block].place;
}

QnBuffer *qn_pool_buffer(const QnPairsPool *pool)
{
    return pool->buffer;
}

uint32_t qn_pool_used(const QnPairsPool *pool, uint32_t *sum)
{
    uint32_t used = 0;
    for (; used < pool->n_places && pool->places[used].block != NONE; used++)
        *sum += pool->places[used].sum;
    return used;
}
