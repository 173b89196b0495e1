/* variants.h: the one harness that checks and times kernel variants, for `quern bench`, for the
 * tests, and for picking the fastest on first use. */
#pragma once

#include "device/stream.h"

/* Kernels that do one job in several ways, each way known by a name. */
typedef struct {
    /* Builds the variant, fills its buffers and runs its quick known-answer test. Fails with
     * QN_ERROR_NO_DEVICE if it turns out not to be for this device, which is no fault. */
    void *(*open)(void *problem, QnStream *stream, const char *variant, GError **error);
    /* Compares a whole result with plain C's, however slow. Fails with QN_ERROR_CHECK. */
    gboolean (*verify)(void *problem, void *instance, GError **error);
    /* Queues units of work on realistic data. */
    gboolean (*run)(void *instance, uint64_t units, GError **error);
    void (*close)(void *instance);
    void (*free_problem)(void *problem); /* NULL if the job owns the problem. */
    /* Optional: variants of one kind, a number below 8, are about as fast as each other. */
    int (*kind_of)(const char *variant);
    /* Optional: launches in a unit of work. They keep the host busy, and count as time. */
    unsigned (*launches_of)(const char *variant);
} QnFamily;

/* When a variant is tried. A variant of a later tier is also tried if no earlier one works. */
typedef enum {
    QN_TIER_FIRST,
    QN_TIER_LATER,   /* Once a job has shown that it is long enough to gain by more trials. */
    QN_TIER_RESERVE, /* Never, as it cannot be the fastest. */
} QnTier;

typedef struct {
    const QnFamily *family;
    void *problem;
    GPtrArray *names;  /* Likeliest to be fastest first. */
    char *fingerprint; /* A hash of the kernels' sources. */
    GArray *tiers;     /* A rising QnTier for each name; or NULL if all are in the first. */
} QnVariants;

void qn_variants_clear(QnVariants *variants);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnVariants, qn_variants_clear)

/* Measures the seconds that a unit of work takes, over about `seconds`. */
gboolean qn_variant_time(QnStream *stream, const QnFamily *family, void *instance, double seconds,
                         double *unit_s, GError **error);

/* Opens one variant, verifies it if asked to, times it and closes it. The stream's profile then
 * covers the timing alone. */
gboolean qn_variant_trial(QnStream *stream, const QnVariants *variants, const char *name,
                          gboolean verify, double seconds, double *unit_s, GError **error);

/* Adds a penalty for launches to a time. The result is nearly the time in which the launches would
 * take a modest share of a host's core, but at most 1.25 times `seconds`; or 1.05 times, if only a
 * slow host would be so busy. */
double qn_time_with_launches(double seconds, unsigned launches);

/* The name of the fastest variant that works, the reserve aside. The first call takes some seconds
 * of trials; the choice is then remembered for this device, driver and list of names. */
const char *qn_variants_choose(QnStream *stream, const QnVariants *variants, GError **error);

/* Opens the fastest variant. If none is remembered and *tier is QN_TIER_FIRST, the first tier's
 * fastest will do. *tier becomes QN_TIER_LATER unless more trials might find a faster variant. */
void *qn_variants_open_best(QnStream *stream, const QnVariants *variants, QnTier *tier,
                            GError **error);
