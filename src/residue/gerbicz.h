/* gerbicz.h: a chain of squarings under Gerbicz's check.
 *
 * From a checked value b, let d be the product of x at the start of each block of L squarings. At
 * the end of a block, d x = b d^(2^L). The chain starts anew after every check, so L may change.
 * With b and d as its witness, x can be checked again at any time, in about L squarings. Both b and
 * the value being checked are the host's copies, so the check covers the transfers too.
 *
 * Li's form allows the modulus's base a as a factor after any squaring: with each block's factors
 * as the bits of a number, and s the sum of these numbers, the right side gains a^s. */
#pragma once

#include "residue/ring.h"

enum {
    QN_GERBICZ_REGISTERS = 3,
};

typedef struct QnGerbicz QnGerbicz;

/* Borrows `ring`, and takes over its first registers. `start` is trusted. */
QnGerbicz *qn_gerbicz_new(QnRing *ring, const mpz_t start, GError **error);
void qn_gerbicz_free(QnGerbicz *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnGerbicz, qn_gerbicz_free)

/* From now on each squaring takes the next bit of `bits`, from the one below `end` down, and is
 * multiplied by the base if the bit is set. Borrows `bits`. Call it before any squaring. */
void qn_gerbicz_follow(QnGerbicz *chain, mpz_srcptr bits, uint64_t end);

/* The cheapest block for a check after `squarings`, but at most `longest`. */
uint64_t qn_gerbicz_best_block(double squarings, double longest);

/* `block` counts only for the first squarings after a check. */
gboolean qn_gerbicz_square(QnGerbicz *chain, uint64_t times, uint64_t block, GError **error);

/* The present value. The chain goes on from the host's copy, so the next check covers the copy. */
gboolean qn_gerbicz_peek(QnGerbicz *chain, mpz_t value, GError **error);

/* How many squarings a check now would have to do and then throw away. */
uint64_t qn_gerbicz_slack(const QnGerbicz *chain);

/* Checks the squarings since the last check, and fails with QN_ERROR_CHECK if one went wrong; the
 * chain is then of no more use. *health is set in both cases. */
gboolean qn_gerbicz_check(QnGerbicz *chain, QnHealth *health, GError **error);

/* The shape of a check: d has `blocks` blocks, and the last ends `slack` squarings after x. */
typedef struct {
    uint64_t block, blocks, slack;
} QnBlocks;

typedef struct {
    QnBlocks shape;
    mpz_srcptr start, product; /* b and d. */
} QnWitness;

/* The witness of the last checked value, until the next check. Its block is 0 if there is none. */
QnWitness qn_gerbicz_witness(const QnGerbicz *chain);

/* With no squaring unchecked: makes `x` the chain's checked value, and works out both sides of its
 * witness's equation. They are equal and not zero, once reduced, if x is right. */
gboolean qn_gerbicz_replay(QnGerbicz *chain, const mpz_t x, const QnWitness *witness, mpz_t left,
                           mpz_t right, GError **error);

/* Finds x from the product d of a chain that started from 3, in blocks of `block`, and checks it.
 * It uses the first registers, so no chain may be open. */
gboolean qn_gerbicz_recover(QnRing *ring, const mpz_t d, uint32_t block, mpz_t x, gboolean *agree,
                            GError **error);

/* The last value that passed. */
mpz_srcptr qn_gerbicz_checked(const QnGerbicz *chain);

gboolean qn_gerbicz_damage(QnGerbicz *chain, GError **error);
