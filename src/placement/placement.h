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
    uint64_t claimed;  /* The memory that quern jobs outside the workers take. */
    uint64_t
        claimed_by_programs; /* The part of `claimed` that the running programs have started. */
    uint64_t context;        /* The memory that one context takes. */
    unsigned guests;         /* The quern jobs from elsewhere that have memory on it. */
    gboolean is_taken;       /* One of those jobs has the card to itself. */
    gboolean set_aside;
    gboolean is_hot;
} QnCard;

typedef struct {
    const QnCard *cards;
    size_t n_cards;
    unsigned cpus;
    uint64_t ram; /* This field and the next two are 0 for no limit. */
    unsigned max_tasks;
    unsigned max_per_card;
    const char *max_tasks_name; /* The setting's name; NULL for project_max_concurrent. */
    double max_temp_c;          /* The temperature above which a card is hot. */
    gboolean is_paused;
} QnMachine;

/* A card that was hot has cooled once it is this far below the limit. */
#define QN_COOLING_C 5

typedef enum {
    QN_AWAITED_OPEN, /* It may yet be done. */
    QN_AWAITED_FAILED,
    QN_AWAITED_CANCELLED,
    QN_AWAITED_GONE,
} QnAwaitedState;

/* A job that must be done before another may start, and is not done. */
typedef struct {
    int64_t id;
    QnAwaitedState state;
    gboolean is_running;
} QnPrerequisite;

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
    int priority;
    gboolean is_paused;
    gboolean stays;        /* It cannot be saved, so it keeps its place while it is held. */
    gboolean is_unbounded; /* Its memory is not known. With a whole share, it takes the card. */
    const QnPrerequisite *after;
    size_t n_after;
} QnDemand;

typedef enum {
    QN_LIMIT_NONE,
    QN_LIMIT_CARDS, /* Too few cards are allowed to the job and not set aside. */
    QN_LIMIT_HEAT,
    QN_LIMIT_GUESTS, /* Either the job or a job from elsewhere must have the card to itself. */
    QN_LIMIT_VRAM,
    QN_LIMIT_CARD_TASKS,
    QN_LIMIT_SHARE,
    QN_LIMIT_APP_TASKS,
    QN_LIMIT_TASKS,
    QN_LIMIT_CPUS,
    QN_LIMIT_RAM,
    QN_LIMIT_RESERVED,
    QN_LIMIT_PAUSED, /* The job or the queue is paused. */
    QN_LIMIT_AFTER,  /* A prerequisite is not done; for good if it never will be. */
} QnLimit;

typedef struct {
    QnLimit limit;           /* The limit that binds. A running job with one is to make way. */
    gboolean for_good;       /* The limit would bind on an empty machine too. */
    QnCardSet cards;         /* Where the job runs, or is to run. */
    size_t card;             /* For a limit of one card: the card on which the job comes nearest. */
    double need, used, most; /* In the limit's unit. */
    size_t older;            /* For QN_LIMIT_RESERVED: the job that has the reservation. */
    size_t turn;             /* The count of jobs with an earlier turn that are not held back. */
} QnVerdict;

/* Turns go by priority, and then by the order of `jobs`; "older" means with an earlier turn. A job
 * that is paused or has a prerequisite is held back, and stands in no other job's way. Any other
 * job that fits starts, on the emptiest card, unless it would keep out an older job even after all
 * jobs before the older one have ended. So no large job starves. */
void qn_place(const QnMachine *machine, const QnDemand *jobs, size_t count, QnVerdict *verdicts);

/* What BOINC 7.20 does with the same limits when nothing runs yet. It fills one card before the
 * next, hands out the shares before it looks at any other limit, and knows no VRAM. */
void qn_place_as_boinc(const QnMachine *machine, const QnDemand *jobs, size_t count,
                       QnVerdict *verdicts);

#define QN_JOB_IS_PAUSED "it is paused until `quern resume` names it"
#define QN_QUEUE_IS_PAUSED "the queue is paused until `quern resume`"

/* Why jobs[index] waits, with numbers. Free with g_free. */
char *qn_verdict_reason(const QnMachine *machine, const QnDemand *jobs, size_t index,
                        const QnVerdict *verdict);

/* Why a job with these prerequisites cannot start; `count` is not 0. Free with g_free. */
char *qn_prerequisites_reason(const QnPrerequisite *after, size_t count);

/* Whether the job, were it to start on cards[card], must have that card to itself. */
gboolean qn_takes_card(const QnDemand *job, size_t card);

/* The CPUs that "use at most `percent` % of the CPUs" leaves, and at least one. */
unsigned qn_cpus_at_percent(unsigned cpus, double percent);
