/* command.h: a command of the program, and its command line. */
#pragma once

#include "task/workload.h"

typedef struct Session Session;
typedef struct Command Command;

/* How `quern add` takes a command. */
typedef enum {
    QUEUED_NEVER,
    QUEUED_ON_HOST,
    QUEUED_ON_DEVICE,
} Queued;

struct Command {
    const char *name;
    const char *operands; /* For the help; NULL if it takes none. */
    const char *summary;
    const char *example;
    const QnWorkload *workload; /* If the command is one. */
    Queued queued;
    gboolean hidden;          /* From the help. */
    gboolean takes_command;   /* So its own options end at that command's first word. */
    unsigned own_operands;    /* Before that. */
    gboolean has_child;       /* It stands in for another program, and passes more signals on. */
    gboolean outlives_hangup; /* SIGHUP is counted in the session, and is no stop. */
    /* Refuses what it can without doing anything, for `quern add`. May be NULL. */
    gboolean (*check)(const QnArgs *args, GError **error);
    const QnOption *options; /* Its own, or NULL. */
    /* Adds the lists of QnOption that it shares with some others. May be NULL. */
    void (*add_options)(const Command *command, GPtrArray *lists);
    /* May fail and still leave session->output. */
    gboolean (*run)(const Command *command, Session *session, GError **error);
};

extern const Command add_command;
extern const Command bench_command;
extern const Command cancel_command;
extern const Command cap_command;
extern const Command devices_command;
extern const Command doctor_command;
extern const Command explain_command;
extern const Command log_command;
extern const Command manual_command;
extern const Command mock_command;
extern const Command probe_command;
extern const Command retry_command;
extern const Command run_command;
extern const Command status_command;
extern const Command stress_command;
extern const Command top_command;
extern const Command worker_command;
Command workload_command(const QnWorkload *workload);

/* Every Command, hidden ones too. */
GArray *all_commands(void);
/* Each QnOption that it takes, its own first. For NULL, the common ones. */
GArray *command_options(const Command *command);

/* Of the commands that launch kernels. */
extern const QnOption slice_options[];
/* Of those that list the queue. */
extern const QnOption status_options[];

/* Adds the options of the commands that run tasks. */
void add_task_options(GPtrArray *lists);
/* Those, and all that `quern run` passes on to its jobs. */
void add_job_options(GPtrArray *lists);

typedef struct {
    gboolean has_command;
    Command command;
    GPtrArray *operands;
    QnArgs args;
} CommandLine;

/* Options may stand anywhere, but before the command only the common ones. */
gboolean command_line_parse(CommandLine *line, int argc, char **argv, GError **error);
void command_line_clear(CommandLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)

const Command *command_of(const CommandLine *line); /* NULL if it has none. */
