/* variants.h: the one harness that checks and times kernel variants, for `quern bench`, for the
 * tests, and for picking the fastest on first use. */
#pragma once

#include "device/queue.h"

/* Kernels that do one job in several ways, each way known by a name. */
typedef struct {
    /* Builds the variant, fills its buffers and runs its quick known-answer test. */
    void *(*open)(void *problem, QnQueue *queue, const char *variant, GError **error);
    /* Compares a whole result with plain C's, however slow. Fails with QN_ERROR_CHECK. */
    gboolean (*verify)(void *problem, void *instance, GError **error);
    /* Queues units of work on realistic data. */
    gboolean (*run)(void *instance, uint64_t units, GError **error);
    void (*close)(void *instance);
    void (*free_problem)(void *problem); /* NULL if it is the job's. */
    /* Optional: variants of one kind, a number below 8, are about as fast as each other. */
    int (*kind_of)(const char *variant);
    /* Optional: its launches in a unit of work, which keep the host busy and count against it. */
    unsigned (*launches_of)(const char *variant);
} QnFamily;

typedef struct {
    const QnFamily *family;
    void *problem;
    GPtrArray *names;  /* Likeliest to be fastest first. */
    char *fingerprint; /* Of the kernels' sources. */
} QnVariants;

void qn_variants_clear(QnVariants *variants);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnVariants, qn_variants_clear)

/* Seconds a unit of work, over about `seconds`. */
gboolean qn_variant_time(QnQueue *queue, const QnFamily *family, void *instance, double seconds,
                         double *unit_s, GError **error);

/* Opens one variant, verifies it if asked to, times it and closes it. The queue's profile then
 * covers the timing alone. */
gboolean qn_variant_trial(QnQueue *queue, const QnVariants *variants, const char *name,
                          gboolean verify, double seconds, double *unit_s, GError **error);

/* The name of the fastest variant that works. The first time, that takes some seconds of trials;
 * the choice is then remembered for this device, driver and list of names. */
const char *qn_variants_choose(QnQueue *queue, const QnVariants *variants, GError **error);

void *qn_variants_open_best(QnQueue *queue, const QnVariants *variants, GError **error);
