/* resampling.h: how a series is moved to a clock that runs at another pace. The samples keep their
 * length, so now and then one is left out or repeated. A NULL resampling changes nothing. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    QN_SHIFT_BITS = 16, /* The kernel `resample` has this too. */
};

/* A new sample comes from the old one that lies a shift later. The shift is given at evenly spaced
 * knots, in units of 2^-QN_SHIFT_BITS samples, and is linear in between. */
typedef struct {
    uint32_t spacing_bits;
    size_t count;
    int64_t shifts[];
} QnResampling;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnResampling, g_free)

/* The old sample that a new one takes. */
uint64_t qn_resampled_from(const QnResampling *resampling, uint64_t sample);
/* How many new samples come from the first `count` old ones. */
uint64_t qn_resampled_count(const QnResampling *resampling, uint64_t count);
