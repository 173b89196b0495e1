/* command.h: a command of the program, and its command line. */
#pragma once

#include "task/run_options.h"
#include "task/workload.h"

typedef struct Session Session;
typedef struct Command Command;

/* How `quern add` takes a command. */
typedef enum {
    QUEUED_NEVER,
    QUEUED_ON_HOST,
    QUEUED_ON_DEVICE,
} Queued;

/* The tables of options that a command shares with others. Each value includes the one before. */
typedef enum {
    SHARES_COMMON_OPTIONS,
    SHARES_SLICE_OPTIONS,
    SHARES_KERNEL_OPTIONS, /* Those of every workload, or of the command's own workload. */
    SHARES_JOB_OPTIONS,    /* All that `quern run` passes on to its jobs. */
} SharedOptions;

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
    SharedOptions shares;
    /* May fail and still leave session->output. */
    gboolean (*run)(Session *session, GError **error);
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
/* Pointers to each QnOption that a command takes, its own first. For NULL, the common ones. */
GPtrArray *command_options(const Command *command);
/* Whether `quern run` passes the option on to its jobs. */
gboolean is_job_option(const char *name);

extern const QnOption status_options[]; /* For the commands that list the queue. */

typedef struct {
    gboolean has_command;
    Command command;
    GPtrArray *operands;
    QnArgs args;
} CommandLine;

/* Options may stand anywhere, but before the command only the common ones. */
gboolean command_line_parse(CommandLine *line, char **argv, GError **error);
/* Parses the options' values, and adds the defaults. --help and --version do without. */
gboolean command_line_parse_values(CommandLine *line, GError **error);
void command_line_clear(CommandLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)

const Command *command_of(const CommandLine *line); /* NULL if it has none. */

/* The path of the program that an operand names. */
char *program_path(const char *name, GError **error);
