/* pairing.h: which multiplications stage 2 makes.
 *
 * Take a span D that 6 divides. A number with no factor in common with D is b D + j or b D - j for
 * just one block b and one baby j, which is below D and 1 modulo 6. A factor whose order divides
 * either number divides x^((bD)^2) - x^(j^2). So one pair serves two numbers if both are prime,
 * and a small prime is served by the pair of any multiple. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    QN_BABY_STRIDE = 6,
    QN_MAX_SPAN = 510510,
};

typedef struct {
    uint32_t span;
    uint32_t first_block, blocks;
    uint32_t n_babies;
    uint32_t *babies; /* Ascending. */
    uint64_t pairs;
    uint8_t *bits;
} QnPairing;

/* The cheapest span with no prime factor above b1. */
uint32_t qn_pairing_span(uint64_t b1, uint64_t low, uint64_t high);

/* Whether a stored span can serve the primes above b1. */
gboolean qn_pairing_span_fits(uint32_t span, uint64_t b1);

/* Pairs the primes above `low` and up to `high`. The same arguments must always give the same
 * pairs, as checkpoints depend on them. */
QnPairing *qn_pairing_new(uint32_t span, uint64_t low, uint64_t high);
void qn_pairing_free(QnPairing *pairing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPairing, qn_pairing_free)

/* `block` and `baby` count from 0. */
gboolean qn_pairing_has(const QnPairing *pairing, uint32_t block, uint32_t baby);

/* Each batch of babies that is held at once takes a pass over the blocks. With a batch of the
 * returned size, half the batch would cost 2 % more, and no larger batch could save as much. */
uint32_t qn_useful_batch(uint32_t span, uint64_t low, uint64_t high, uint64_t pairs);
