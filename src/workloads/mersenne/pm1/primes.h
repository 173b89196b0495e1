/* primes.h: primes in rising order, from primesieve. */
#pragma once

#include <glib.h>
#include <primesieve.h>

typedef primesieve_iterator QnPrimes;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnPrimes, primesieve_free_iterator)

/* primesieve_next_prime then gives the first prime above `low`. `high` is only a hint. */
static inline void qn_primes_init(QnPrimes *primes, uint64_t low, uint64_t high)
{
    primesieve_init(primes);
    primesieve_jump_to(primes, low + 1, high);
}
