/* private.h: the supervisor's state, and what its files do for each other. One thread only. */
#pragma once

#include "boinc/app_config.h"
#include "queue/card_monitor.h"
#include "queue/channel.h"
#include "queue/service.h"
#include "queue/status_file.h"
#include "queue/store.h"
#include "queue/supervisor.h"
#include "run/workfile.h"

enum {
    QN_LONG_QUEUE = 1000, /* In jobs or lines. */
};

typedef struct {
    const QnDeviceInfo *info;
    QnCardMonitor *monitor;
    QnReservation *place_in_line; /* For a job that waits for quern jobs from elsewhere; or NULL. */
    gboolean has_uncapped_guest;  /* A program from elsewhere shares it, with no cap. */
    char *set_aside;              /* Why the card is set aside; or NULL. */
    double set_aside_s;
    GHashTable *failed_jobs; /* The ids of the jobs that have failed since the last success. */
} Card;

/* What the jobs of one app and size have in common. */
typedef struct {
    char *app;
    int size_class;
    unsigned number; /* In order of appearance. */
    gboolean goes_first;
    QnAppSettings settings;
    QnCardSet excluded;
    QnThroughputRecord *throughput[QN_MAX_CARDS];
    uint8_t counts[QN_MAX_CARDS]; /* Jobs at a time, as each tuner advises. */
} Profile;

/* A worker process. */
typedef struct {
    QnPid pid;
    QnChannel *channel;
    GPtrArray *items;                    /* The Items that it runs. */
    gboolean is_exec_runner, is_private; /* Either way, it takes only one job. */
    QnCardSet cards;
    char *directory; /* Or NULL for this process's. */
    gboolean heard, just_heard;
    double silent_s;
    gboolean retiring, killed, given_up;
    double waited_s;         /* Since it fell idle, began to retire, or was killed. */
    uint64_t usual_resident; /* Its host memory with its present tasks and kernels; or 0. */
} Child;

/* Why a job has been told to stop. */
typedef enum {
    STOP_NONE,
    STOP_TO_WAIT,
    STOP_TO_RESTART,
    STOP_TO_FAIL,
} Stop;

/* One attempt at a job, in a worker. */
typedef struct {
    Child *child; /* NULL if there is none. */
    QnHeartbeat heartbeat;
    char *unit, *wait;
    double seconds;
    Stop stop;
    char *why;
    gboolean stuck; /* It will not stop by itself. */
    char *held_for; /* Why the program has been told to be suspended; or NULL. */
    double stopping_s;
    double card_s;    /* Its part of the card's time. */
    gboolean unusual; /* Its time says nothing about other jobs of its profile. */
    gboolean shares_with_other_kinds;
    QnHeartbeat mark;      /* Its heartbeat at the last measurement. */
    unsigned mark_sharing; /* The number of jobs on its card then. */
    double relearn_s;
} Attempt;

/* A job that is waiting or running. */
typedef struct {
    QnEntry *entry;
    char name[32];
    QnLinePlace line;
    Profile *profile;
    QnCardSet wanted;
    QnCardSet avoided; /* Cards to shun while other cards will do. */
    QnCardSet unfit;
    gboolean alone;    /* It gets a worker of its own: to trace a fault to it, or for fairness. */
    unsigned kills;    /* Its workers killed since it last made progress. */
    uint64_t ticket;   /* Its place in the ledger's line, or 0. */
    char *wait_reason; /* Why its last start came to nothing; or NULL. */
    gboolean busy;     /* The reason was that another quern was running it. */
    unsigned tries;    /* Starts in a row that came to nothing. */
    double retry_s;
    gboolean unrecorded;     /* The store has yet to learn how its attempt ended. */
    QnJobState stored_state; /* Its state in the store meanwhile. */
    QnVerdict verdict;
    size_t place;        /* Its index among the demands, or SIZE_MAX. */
    gboolean is_in_head; /* Its last place was among the first QN_LONG_QUEUE. */
    QnLimit told;        /* The last limit that was logged. */
    Attempt attempt;
} Item;

typedef struct {
    const QnSupervision *how;
    const QnFolder *folder;
    QnRuntime *rt;
    QnTotals *totals;
    QnStore *store;
    QnStatusFile status_file;
    QnService service;
    char **environment; /* From before OpenCL starts: some loaders cut up what they read. */

    QnAppConfig *config;
    unsigned hangups_seen;
    char *work_stamp; /* Changes with any work file. */
    gboolean lines_stale, items_stale;
    double next_sync_s;     /* Before then, stale lines wait unless there is nothing else to do. */
    double lines_locked_s;  /* How long another program has locked a work file. */
    GHashTable *line_of;    /* From a job's id to its QnLinePlace. */
    GHashTable *left_lines; /* The texts of the lines that are left undone. */
    const char *notice;     /* The last notice that a line has given. */
    GError *bad_work_file;

    GPtrArray *devices; /* NULL until there is work. */
    gboolean leaves_cards_out;
    Card cards[QN_MAX_CARDS];
    QnCard limits[QN_MAX_CARDS]; /* The same cards, as placement sees them. */
    QnMachine machine;
    GArray *exclusions;
    GHashTable *profiles;
    GPtrArray *throughput;

    GPtrArray *items;   /* By id. */
    GPtrArray *running; /* The items that have a child. */
    gboolean has_unrecorded;
    GPtrArray *children;
    GArray *inherited; /* The QnProcess of each child that the run started with. */
    uint64_t oom_kills;

    GQueue finished; /* The jobs whose --on-finish command is due, or is running for the first. */
    QnPid finisher;  /* That command, or 0. */

    gboolean changed;   /* Placement is due. */
    double placement_s; /* What the last whole pass took. */
    double next_placement_s;
    /* If set, the jobs outside the head have old verdicts, and their places must not be used. */
    gboolean placed_head_only;
    GArray *demands;
    GBytes *reasons; /* Why the jobs wait, for the status file. */
    gboolean reasons_stale;
    double published_s;

    GError *trouble; /* A fault of the folder. No job starts while it lasts. */
    double trouble_s;
    char *last_trouble;
    GError *fatal;
} Supervisor;

/* loop.c */

/* When a pass over `count` jobs or lines, which began at `start_s` and has just ended, may be done
 * again. Passes over a long queue get a hundredth of the time, so a job costs the same in any
 * queue. */
double qn_next_whole_pass_s(double start_s, size_t count);

/* Takes *error. */
void qn_note_trouble(Supervisor *sv, GError **error);

/* intake.c: the jobs, from the folder's files. */

Item *qn_item_new(QnEntry *entry); /* Takes `entry`. */
void qn_item_free(Item *item);
void qn_attempt_clear(Attempt *attempt);
gboolean qn_item_is_waiting(const Item *item);
/* These two write to the job's log, and to the supervisor's log. */
void qn_item_write_log(const Supervisor *sv, const Item *item, QnLogLevel level, const char *text);
void qn_item_log(const Supervisor *sv, const Item *item, QnLogLevel level, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

gboolean qn_intake_begin(Supervisor *sv, GError **error);
void qn_intake_update(Supervisor *sv, double passed_s);
void qn_intake_adopt_orphans(Supervisor *sv);
void qn_intake_leave_line(Supervisor *sv, QnLinePlace place, const char *line, QnLogLevel level,
                          const char *reason);

/* settings.c */

gboolean qn_settings_read(Supervisor *sv, GError **error);
gboolean qn_settings_parse_exclusions(Supervisor *sv, GError **error);
void qn_settings_check_apps(Supervisor *sv);
/* Gives the item its profile and its wanted cards, if it has none. */
void qn_settings_apply(Supervisor *sv, Item *item);
void qn_profile_free(Profile *profile);

/* cards.c */

gboolean qn_cards_open(Supervisor *sv, GError **error);
void qn_cards_close(Supervisor *sv);
gboolean qn_cards_matching(const Supervisor *sv, const char *wanted, QnCardSet *cards,
                           GError **error);
QnCardSet qn_cards_usable(const Supervisor *sv);
size_t qn_first_card(QnCardSet cards);
/* TRUE if a card's free memory has changed. */
gboolean qn_cards_refresh(Supervisor *sv);
void qn_cards_keep_places(Supervisor *sv);
void qn_cards_watch_heat(Supervisor *sv);
void qn_cards_set_aside(Supervisor *sv, QnCardSet cards, const char *why);
/* Puts back in use the cards whose time is up, or all cards. */
void qn_cards_restore(Supervisor *sv, gboolean all);
void qn_card_count_failed_job(Supervisor *sv, size_t card, const Item *item);

/* dispatch.c */

void qn_dispatch(Supervisor *sv);
gboolean qn_item_is_tuned(const Supervisor *sv, const Item *item);
/* Tasks with the same number may share a worker. */
unsigned qn_item_context(const Item *item);
QnCardSet qn_item_allowed(const Item *item);
/* Whether a run with other options could give the job a card that this run cannot. */
gboolean qn_item_has_prospects(const Supervisor *sv, const Item *item);
char *qn_item_reason(const Supervisor *sv, const Item *item);

/* children.c */

/* Hands the job to a worker, which it starts if need be. */
gboolean qn_child_start(Supervisor *sv, Item *item, QnCardSet cards, GError **error);
void qn_child_free(Child *child);
Child *qn_child_by_pid(const Supervisor *sv, QnPid pid); /* Or NULL. */
void qn_child_stop_item(Item *item, Stop stop, const char *why);
/* Has a program suspended for that reason, or for NULL has it go on. */
void qn_child_hold_item(const Supervisor *sv, Item *item, const char *why);
/* Has the worker's jobs saved and stopped, and then ends the worker. */
void qn_child_retire(Child *child);
/* Kills what has been left to this process by an exec runner that was killed. */
void qn_children_kill_strays(const Supervisor *sv);
/* Waits for `seconds` at most, and deals with the workers' messages and deaths. */
void qn_children_listen(Supervisor *sv, double seconds);

/* endings.c */

void qn_ending_report(Supervisor *sv, Item *item, const QnEnd *end, const char *reason);
/* For the jobs of a worker that has ended, or has been given up. */
void qn_ending_of_child(Supervisor *sv, Child *child, QnExit end);
/* For a job that did not reach a worker, or whose attempt was killed. */
void qn_ending_fail(Supervisor *sv, Item *item, QnStatus status, const char *reason);
void qn_ending_requeue(Supervisor *sv, Item *item);
/* Stores how the jobs have ended, and forgets the jobs that are over. */
void qn_endings_record(Supervisor *sv);

/* publishing.c */

void qn_publish(Supervisor *sv);

/* on_finish.c */

/* For a job that has been stored as done or failed. */
void qn_on_finish_add(Supervisor *sv, const Item *item);
/* Starts the next command, unless one is running. */
void qn_on_finish_tick(Supervisor *sv);
void qn_on_finish_ended(Supervisor *sv, QnExit end);
/* Ends the running command, and warns of each job whose command has not run to its end. */
void qn_on_finish_abandon(Supervisor *sv);

/* fairness.c */

void qn_fairness_tick(Supervisor *sv);

/* watchdog.c */

void qn_watchdog_tick(Supervisor *sv, double passed_s);

/* learning.c */

void qn_learning_prepare(Supervisor *sv, Profile *profile);
void qn_learning_tick(Supervisor *sv, double passed_s);
void qn_learning_measure(Supervisor *sv, double passed_s); /* About once a second. */
void qn_learning_from_job(Supervisor *sv, const Item *item);
