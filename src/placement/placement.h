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
    unsigned number;   /* As people know it. */
    uint64_t capacity; /* Of memory: the most that the jobs could ever have. */
    uint64_t foreign;  /* What other programs take of that, */
    uint64_t claimed;  /* and quern jobs from elsewhere. */
    uint64_t context;  /* What each takes. */
    gboolean set_aside;
} QnCard;

typedef struct {
    const QnCard *cards;
    size_t n_cards;
    unsigned cpus;
    uint64_t ram; /* These three are 0 for no limit. */
    unsigned max_tasks;
    unsigned max_per_card;
    const char *max_tasks_name; /* Of the setting, if it is not project_max_concurrent. */
} QnMachine;

typedef struct {
    const char *name; /* For reasons, such as "job 12". */
    const char *app;
    double gpus;          /* A share of one card, a number of whole ones, or 0. */
    const uint8_t *tuned; /* If not NULL, its share of cards[i] is 1 / tuned[i] instead. */
    double cpus;
    uint64_t vram;
    uint64_t ram;
    QnCardSet allowed, running_on;
    uint64_t shared_context; /* One bit, or none. The jobs on a card with that bit have one. */
    gboolean has_own_context;
    gboolean running;
    unsigned max_concurrent; /* Of its app; 0 for no limit. */
} QnDemand;

typedef enum {
    QN_LIMIT_NONE,
    QN_LIMIT_CARDS, /* Too few are allowed to it, or not set aside. */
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
    QnLimit limit;     /* The one that binds. A running job has one if the limits have shrunk. */
    gboolean for_good; /* It would bind on an empty machine too. */
    QnCardSet cards;   /* Where it runs, or is to. */
    size_t card;       /* For a limit of one card: the one that comes nearest. */
    double need, used, most; /* In that limit's unit. */
    size_t older;            /* The job that it is reserved for. */
} QnVerdict;

/* `jobs` are oldest first. One that fits starts, on the emptiest card, unless an older one would
 * then not fit once the jobs before that one have ended. So large jobs do not starve. */
void qn_place(const QnMachine *machine, const QnDemand *jobs, size_t count, QnVerdict *verdicts);

/* What BOINC 7.20 does with the same limits when nothing runs yet. It fills one card before the
 * next, hands out the shares before it looks at any other limit, and knows no VRAM. */
void qn_place_as_boinc(const QnMachine *machine, const QnDemand *jobs, size_t count,
                       QnVerdict *verdicts);

/* Why jobs[index] waits, with numbers. Free with g_free. */
char *qn_verdict_reason(const QnMachine *machine, const QnDemand *jobs, size_t index,
                        const QnVerdict *verdict);

/* The CPUs that "use at most `percent` % of the CPUs" leaves, and at least one. */
unsigned qn_usable_cpus(unsigned cpus, double percent);
