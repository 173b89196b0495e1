/* entry.h: a job as the queue's store holds it. */
#pragma once

#include "placement/placement.h"
#include "task/folder.h"
#include "task/workload.h"

typedef enum {
    QN_JOB_WAITING,
    QN_JOB_RUNNING,
    QN_JOB_PAUSED, /* Only for showing: the store has a paused job as waiting or running. */
    QN_JOB_DONE,
    QN_JOB_FAILED,
    QN_JOB_CANCELLED,
} QnJobState;

typedef enum {
    QN_KIND_COMMAND, /* A workload's command, run as a task in a worker. */
    QN_KIND_LINE,    /* A line of the work file, also run as a task. */
    QN_KIND_PROGRAM, /* A process of its own. */
} QnJobKind;

/* The names of the values, ending with NULL. */
extern const char *const qn_job_states[];
extern const char *const qn_job_kinds[];

#define QN_NOT_SET (-1)
#define QN_ALL_GPUS (-2)

enum {
    QN_MAX_COMMAND_BYTES = 64 << 10,
    QN_MAX_PRIORITY = 1000, /* The lowest priority is its negative. */
};

typedef struct {
    int64_t id;
    char *token; /* Names the job outside the store: unlike the id, it is never used again. */

    /* What was asked for. */
    QnJobKind kind;
    char *app;
    char *command;   /* Quoted as for a shell; or the line. */
    char *program;   /* The program's path; NULL for quern itself. */
    char *directory; /* Where it runs, relative to the work folder; NULL for a line. */
    char *wanted;    /* The value of --device, or NULL. */
    double gpus, cpus;
    double silence_s; /* A program that prints nothing for this long has stalled; or 0. */
    double work;      /* This field and the next are from the job's QnForecast. */
    int64_t size;
    gboolean has_environment; /* The program has an environment of its own (environment.h). */

    /* How it is steered. */
    int priority;
    gboolean is_paused;
    GArray *after; /* Its QnPrerequisites; or NULL if it has none that is not done. */

    /* How the job stands. */
    char *task;        /* The name of its checkpoints, if it has any. */
    int64_t vram, ram; /* As declared or last planned; 0 if not known. */
    QnJobState state;
    char *run;      /* The status file of the run that has it. */
    int64_t device; /* The index of the last device that it ran on, or QN_NOT_SET. */
    char *reason;   /* Why it failed, or was left waiting; or its result in a line. */
    int64_t restarts, rollbacks;
    double seconds;
} QnEntry;

QnEntry *qn_entry_new(QnJobKind kind, const char *app, const char *command);
void qn_entry_free(QnEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnEntry, qn_entry_free)

/* Takes over the job's name and forecast. */
void qn_entry_describe(QnEntry *entry, const QnJob *job);

gboolean qn_entry_is_open(const QnEntry *entry); /* Whether it is waiting or running. */

/* The name of its state, which is "paused" for an open job that is. */
const char *qn_entry_state_name(const QnEntry *entry);

/* Notes how another job stands, if that job is a prerequisite of the entry's. */
void qn_entry_follow(QnEntry *entry, const QnEntry *other);
/* Why a job that has a prerequisite cannot start. Free with g_free. */
char *qn_entry_after_reason(const QnEntry *entry);
/* A prerequisite whose job has this state, which is not QN_JOB_DONE. */
QnPrerequisite qn_prerequisite_of(int64_t id, QnJobState state);

/* Makes a failed or cancelled job wait again, with a clean record. */
void qn_entry_reopen(QnEntry *entry);

/* Jobs within a factor of two in size are measured together. */
int qn_entry_size_class(const QnEntry *entry);

/* Replaces a string member with a copy of `text`, which may be NULL. */
void qn_entry_set(char **member, const char *text);

/* The words as one command, which g_shell_parse_argv takes apart again. */
char *qn_command_quote(const char *const *words);

/* Where a job's messages (suffix "log") and its stdout ("out") are kept. */
char *qn_entry_file(const QnFolder *folder, int64_t id, const char *suffix);
