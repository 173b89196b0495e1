/* arena.h: the memory under test, as one range of addresses over several buffers. */
#pragma once

#include "stress/score.h"

typedef struct QnArena QnArena;

typedef enum {
    QN_PATTERN_ADDRESS, /* Each word has its own number, exclusive-or the seed. */
    QN_PATTERN_SOLID,   /* Each word has the seed. */
    QN_PATTERN_WALKING, /* The seed, turned by one more bit in each word. */
    QN_PATTERN_RANDOM,
} QnPattern;

typedef enum {
    QN_UPWARD,
    QN_DOWNWARD,
    QN_SCATTERED,
} QnDirection;

typedef struct {
    QnPattern pattern;
    QnDirection direction;
    gboolean checks, writes;
    uint32_t old_seed, new_seed;
} QnSweep;

/* The arena starts empty. Borrows `stream` and `score`. */
QnArena *qn_arena_new(QnStream *stream, QnScoreKeeper *score, GError **error);
void qn_arena_free(QnArena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnArena, qn_arena_free)

/* Takes up to `bytes` more of the grant, or as much as the driver gives. */
gboolean qn_arena_grow(QnArena *arena, uint64_t bytes, GError **error);
/* Frees the arena's end, until the stream has room for `bytes`. The rest keeps its content. */
void qn_arena_make_room(QnArena *arena, uint64_t bytes);
uint64_t qn_arena_bytes(const QnArena *arena);

/* Queues a sweep, in launches that are sized by time. */
gboolean qn_arena_sweep(QnArena *arena, const QnSweep *sweep, GError **error);

gboolean qn_arena_flip(QnArena *arena, uint64_t address, unsigned bit, GError **error);
