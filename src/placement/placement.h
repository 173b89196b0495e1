/* placement.h: which jobs run where, and why the others wait. A pure function of the machine, its
 * limits and the jobs. See docs/queue.md. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    QN_MAX_CARDS = 64,
};

typedef uint64_t QnCardSet; /* Bit i stands for cards[i]. */
#define QN_CARD(i) ((QnCardSet)1 << (i))
#define QN_ANY_CARD UINT64_MAX

typedef struct {
    unsigned number;   /* The device's number, as people know it. */
    uint64_t capacity; /* The most memory that the jobs could ever have. */
    uint64_t foreign;  /* The memory that other programs take. */
    uint64_t claimed;  /* The memory that quern jobs from elsewhere take. */
    uint64_t context;  /* The memory that one context takes. */
    gboolean set_aside;
} QnCard;

typedef struct {
    const QnCard *cards;
    size_t n_cards;
    unsigned cpus;
    uint64_t ram; /* This field and the next two are 0 for no limit. */
    unsigned max_tasks;
    unsigned max_per_card;
    const char *max_tasks_name; /* The setting's name; NULL for project_max_concurrent. */
} QnMachine;

typedef struct {
    const char *name; /* Names the job in reasons, as in "job 12". */
    const char *app;
    double gpus;          /* A share of one card, a number of whole ones, or 0. */
    const uint8_t *tuned; /* If not NULL, the share of cards[i] is 1 / tuned[i] instead. */
    double cpus;
    uint64_t vram;
    uint64_t ram;
    QnCardSet allowed, running_on;
    uint64_t shared_context; /* A bit, or 0. Jobs with the same bit share a card's context. */
    gboolean has_own_context;
    gboolean running;
    unsigned max_concurrent; /* The limit on the app's tasks; 0 for none. */
} QnDemand;

typedef enum {
    QN_LIMIT_NONE,
    QN_LIMIT_CARDS, /* Too few cards are allowed to the job and not set aside. */
    QN_LIMIT_VRAM,
    QN_LIMIT_CARD_TASKS,
    QN_LIMIT_SHARE,
    QN_LIMIT_APP_TASKS,
    QN_LIMIT_TASKS,
    QN_LIMIT_CPUS,
    QN_LIMIT_RAM,
    QN_LIMIT_RESERVED,
} QnLimit;

typedef struct {
    QnLimit limit;           /* The limit that binds. A running job has one if the limits shrank. */
    gboolean for_good;       /* The limit would bind on an empty machine too. */
    QnCardSet cards;         /* Where the job runs, or is to run. */
    size_t card;             /* For a limit of one card: the card on which the job comes nearest. */
    double need, used, most; /* In the limit's unit. */
    size_t older;            /* For QN_LIMIT_RESERVED: the job that has the reservation. */
} QnVerdict;

/* `jobs` are in the order of their turns, which the caller decides; "older" means earlier there. A
 * job that fits starts, on the emptiest card, unless it would keep out an older job even after all
 * jobs before the older one have ended. So no large job starves. */
void qn_place(const QnMachine *machine, const QnDemand *jobs, size_t count, QnVerdict *verdicts);

/* What BOINC 7.20 does with the same limits when nothing runs yet. It fills one card before the
 * next, hands out the shares before it looks at any other limit, and knows no VRAM. */
void qn_place_as_boinc(const QnMachine *machine, const QnDemand *jobs, size_t count,
                       QnVerdict *verdicts);

/* Why jobs[index] waits, with numbers. Free with g_free. */
char *qn_verdict_reason(const QnMachine *machine, const QnDemand *jobs, size_t index,
                        const QnVerdict *verdict);

/* The CPUs that "use at most `percent` % of the CPUs" leaves, and at least one. */
unsigned qn_cpus_at_percent(unsigned cpus, double percent);
