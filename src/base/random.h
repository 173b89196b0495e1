/* random.h: random numbers, for made-up data and for checks. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The finaliser of splitmix64. */
static inline uint64_t qn_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/* Splitmix64's output number `index`, from 0. */
static inline uint64_t qn_splitmix(uint64_t seed, uint64_t index)
{
    return qn_mix(seed + (index + 1) * 0x9E3779B97F4A7C15);
}

/* A number below `end` that differs from run to run. */
static inline uint64_t qn_random_below(uint64_t end)
{
    return ((uint64_t)g_random_int() << 32 | g_random_int()) % end;
}
