/* trials.h: the tests of a round of stress, and what they run on. */
#pragma once

#include "stress/arena.h"

/* One run of one test. */
typedef struct QnTrial QnTrial;

struct QnTrial {
    QnStream *stream;
    QnArena *arena;
    QnScoreKeeper *score;
    unsigned round;
    gboolean damaged; /* The test is to flip one bit (QUERN_INJECT). */
    /* Called between pieces of work. FALSE once time is up; the test then still ends properly. */
    gboolean (*goes_on)(QnTrial *trial);
    void *user;

    /* What the test gives: */
    double work, seconds; /* Both 0 if it is not timed. */
    QnScore found;
    char detail[160]; /* What it ran. */
};

typedef struct {
    const char *name;
    const char *unit; /* The unit of the test's rate; NULL if it has none. */
    double scale;     /* The work a second that makes one unit. */
    gboolean is_of_memory;
    gboolean needs_fp64;
    /* An error of the device's is in the trial's score, or else QN_ERROR_CHECK. */
    gboolean (*run)(QnTrial *trial, int variant, GError **error);
    int variant;
} QnStressTest;

enum {
    QN_STRESS_TESTS = 10,
};

/* In the order in which they must run. */
extern const QnStressTest qn_stress_tests[QN_STRESS_TESTS];

/* The memory that the tests need beside the arena. */
#define QN_STRESS_OWN_BYTES (64 << 10)
