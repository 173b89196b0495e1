#include "stress/arena.h"

#include "base/error.h"
#include "base/units.h"
#include "device/launch.h"

extern const QnSource qn_cl_stress_memory;

enum {
    ITEMS = 256,
    MOST_TILES = 1 << 16, /* In a buffer: the kernel multiplies two such numbers. */
    PAGE_TILES = 128,     /* NVIDIA rounds buffers up to whole pages. */
    FIRST_SPAN = 256,
    SPARE_TILES = 4096, /* Left to the other tests by a driver that has run out. */
    /* As the kernel has them. */
    CHECKS = 1,
    WRITES = 2,
};

static const uint32_t SCATTERING_PRIME = 2654435761;

typedef struct {
    QnBuffer *buffer;
    uint32_t first, tiles;
} Chunk;

struct QnArena {
    QnStream *stream;
    QnScoreKeeper *score;
    QnKernel *kernel;
    GArray *chunks;
    uint32_t tiles;
    uint32_t span;       /* Tiles in a launch. */
    unsigned sweeps;     /* So far. */
    uint32_t most_tiles; /* Lowered once the driver has refused more. */
};

static void chunk_clear(void *chunk)
{
    qn_buffer_free(((Chunk *)chunk)->buffer);
}

void qn_arena_free(QnArena *arena)
{
    if (!arena)
        return;
    g_array_unref(arena->chunks);
    qn_kernel_free(arena->kernel);
    g_free(arena);
}

QnArena *qn_arena_new(QnStream *stream, QnScoreKeeper *score, GError **error)
{
    const QnProgram program = {
        (const QnSource *const[]){&qn_cl_stress_score, &qn_cl_stress_memory, NULL}, "", 0};
    g_autoptr(QnArena) arena = g_new(QnArena, 1);
    *arena = (QnArena){.stream = stream,
                       .score = score,
                       .chunks = g_array_new(FALSE, FALSE, sizeof(Chunk)),
                       .span = FIRST_SPAN,
                       .most_tiles = UINT32_MAX};
    g_array_set_clear_func(arena->chunks, chunk_clear);
    arena->kernel = qn_kernel_new(qn_stream_device(stream), &program, "sweep", ITEMS, error);
    return arena->kernel ? g_steal_pointer(&arena) : NULL;
}

uint64_t qn_arena_bytes(const QnArena *arena)
{
    return (uint64_t)arena->tiles * QN_TILE_BYTES;
}

static void drop_chunk(QnArena *arena)
{
    arena->tiles -= g_array_index(arena->chunks, Chunk, arena->chunks->len - 1).tiles;
    g_array_set_size(arena->chunks, arena->chunks->len - 1);
}

/* No buffer is more than a quarter of the arena, so that making room leaves most of it. */
gboolean qn_arena_grow(QnArena *arena, uint64_t bytes, GError **error)
{
    const QnDevice *device = qn_stream_device(arena->stream);
    uint32_t goal = (uint32_t)MIN(arena->most_tiles,
                                  arena->tiles + MIN(bytes, qn_stream_room_bytes(arena->stream)) /
                                                     QN_TILE_BYTES);
    const uint32_t grain = goal < 4 * PAGE_TILES ? 1 : PAGE_TILES;
    uint32_t tiles = (uint32_t)MIN(MIN(MOST_TILES, MAX(goal / 4, 1)),
                                   qn_device_info(device)->max_buffer_bytes / QN_TILE_BYTES);
    while ((tiles = MIN(tiles, goal - arena->tiles) / grain * grain) > 0) {
        g_autoptr(GError) failure = NULL;
        const Chunk chunk = {qn_buffer_new(arena->stream, (size_t)tiles * QN_TILE_BYTES, &failure),
                             arena->tiles, tiles};
        if (chunk.buffer) {
            g_array_append_val(arena->chunks, chunk);
            arena->tiles += tiles;
            continue;
        }
        if (!qn_error_is(failure, QN_ERROR_DEVICE) || (arena->tiles == 0 && tiles / 2 < grain))
            return qn_fail_with(error, &failure);
        tiles /= 2;
        if (tiles >= grain)
            continue;
        goal = arena->most_tiles = arena->tiles - MIN(SPARE_TILES, arena->tiles / 4);
        while (arena->tiles > goal)
            drop_chunk(arena);
        tiles = goal - arena->tiles;
        qn_log(qn_device_runtime(device), QN_LOG_WARNING,
               "testing only %s, as the driver gives no more: %s",
               qn_format_size((uint64_t)goal * QN_TILE_BYTES).text, failure->message);
    }
    return TRUE;
}

void qn_arena_make_room(QnArena *arena, uint64_t bytes)
{
    const uint64_t refused =
        arena->most_tiles == UINT32_MAX ? 0 : qn_stream_room_bytes(arena->stream);
    while (arena->chunks->len > 0 && qn_stream_room_bytes(arena->stream) < refused + bytes)
        drop_chunk(arena);
}

static gboolean sweep_chunk(QnArena *arena, const Chunk *chunk, const QnSweep *sweep,
                            GError **error)
{
    const uint32_t strides[] = {[QN_UPWARD] = 1,
                                [QN_DOWNWARD] = chunk->tiles - 1,
                                [QN_SCATTERED] = SCATTERING_PRIME % chunk->tiles};
    const uint32_t stride = strides[sweep->direction];
    for (uint32_t done = 0; done < chunk->tiles; done += arena->span) {
        const uint32_t groups = MIN(arena->span, chunk->tiles - done);
        const uint32_t start =
            (uint32_t)((uint64_t)(done + (sweep->direction == QN_DOWNWARD ? 1 : 0)) * stride %
                       chunk->tiles);
        const uint32_t mode = (sweep->checks ? CHECKS : 0) | (sweep->writes ? WRITES : 0);
        arena->score->groups += groups;
        if (!QN_LAUNCH(arena->stream, arena->kernel, groups, error, QN_BUFFER(chunk->buffer),
                       QN_BUFFER(arena->score->buffer), QN_NUMBER(chunk->first),
                       QN_NUMBER(chunk->tiles), QN_NUMBER(start), QN_NUMBER(stride),
                       QN_NUMBER(mode), QN_NUMBER(sweep->pattern), QN_NUMBER(sweep->old_seed),
                       QN_NUMBER(sweep->new_seed)))
            return FALSE;
    }
    return TRUE;
}

/* The second sweep sizes the launches: the first may have waited for a compiler. */
gboolean qn_arena_sweep(QnArena *arena, const QnSweep *sweep, GError **error)
{
    const double start_s = qn_now_s();
    const guint count = arena->chunks->len;
    for (guint i = 0; i < count; i++) {
        const guint index = sweep->direction == QN_DOWNWARD ? count - 1 - i : i;
        if (!sweep_chunk(arena, &g_array_index(arena->chunks, Chunk, index), sweep, error))
            return FALSE;
    }
    if (++arena->sweeps > 2)
        return TRUE;
    if (!qn_stream_finish(arena->stream, error))
        return FALSE;
    const double tiles =
        arena->tiles * qn_stream_slice_s(arena->stream) / 4 / (qn_now_s() - start_s + 1e-6);
    if (arena->sweeps == 2)
        arena->span = (uint32_t)CLAMP(tiles, 1, MOST_TILES);
    return TRUE;
}

gboolean qn_arena_flip(QnArena *arena, uint64_t address, unsigned bit, GError **error)
{
    const Chunk *chunk = &g_array_index(arena->chunks, Chunk, 0);
    g_assert(address < qn_arena_bytes(arena));
    while (address / QN_TILE_BYTES >= chunk->first + chunk->tiles)
        chunk++;
    return qn_buffer_flip_bit(chunk->buffer, address - (uint64_t)chunk->first * QN_TILE_BYTES, bit,
                              error);
}
