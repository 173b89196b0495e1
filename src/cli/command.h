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

/* The tables of options that a command shares with others. Each value includes the previous. */
typedef enum {
    SHARES_COMMON_OPTIONS,
    SHARES_SLICE_OPTIONS,
    SHARES_KERNEL_OPTIONS, /* Of the command's own workload, or else of every workload. */
    SHARES_JOB_OPTIONS,    /* All options that `quern run` passes on to its jobs. */
} SharedOptions;

struct Command {
    const char *name;
    const char *operands; /* For the help; NULL if it takes none. */
    const char *summary;
    const char *example;
    const QnWorkload *workload; /* NULL unless the command runs a workload's job. */
    Queued queued;
    gboolean hidden;          /* The help does not list the command. */
    gboolean takes_command;   /* Another command line follows, and ends this one's options. */
    unsigned own_operands;    /* How many operands come before that command line. */
    gboolean has_child;       /* The command runs another program, and passes signals on. */
    gboolean outlives_hangup; /* SIGHUP is counted in the session, and is no stop. */
    gboolean only_informs;    /* Its stdout is no result, so a reader may leave before the end. */
    /* Optional, for `quern add`: refuses bad arguments without doing the work. */
    gboolean (*check)(const QnArgs *args, GError **error);
    const QnOption *options; /* The command's own options, or NULL. */
    SharedOptions shares;
    /* May fail and still leave keys in session->output. */
    gboolean (*run)(Session *session, GError **error);
};

extern const Command add_command;
extern const Command bench_command;
extern const Command cancel_command;
extern const Command cap_command;
extern const Command clear_command;
extern const Command combine_command;
extern const Command devices_command;
extern const Command doctor_command;
extern const Command explain_command;
extern const Command log_command;
extern const Command manual_command;
extern const Command mock_command;
extern const Command pause_command;
extern const Command probe_command;
extern const Command reorder_command;
extern const Command resume_command;
extern const Command retry_command;
extern const Command run_command;
extern const Command status_command;
extern const Command stress_command;
extern const Command top_command;
extern const Command wait_command;
extern const Command worker_command;
Command workload_command(const QnWorkload *workload);

/* Every Command, hidden ones too. */
GArray *all_commands(void);
/* Pointers to each QnOption that a command takes, its own first. For NULL, the common options. */
GPtrArray *command_options(const Command *command);
/* Whether `quern run` passes the option on to its jobs. */
gboolean is_job_option(const char *name);

typedef struct {
    gboolean has_command;
    Command command;
    GPtrArray *operands;
    QnArgs args;
} CommandLine;

/* Options may stand anywhere, but only the common options may come before the command. */
gboolean command_line_parse(CommandLine *line, char **argv, GError **error);
/* Parses the options' values, and adds the defaults. --help and --version do not need it. */
gboolean command_line_parse_values(CommandLine *line, GError **error);
void command_line_clear(CommandLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)

const Command *command_of(const CommandLine *line); /* NULL if the line names no command. */

extern const QnOption listing_options[]; /* Of `status` and `top`. */

/* The option --priority of `add` and `reorder`. */
QnOptionParser parse_priority;
#define PRIORITY_OPTION                                                                            \
    "priority", "N", "jobs with a higher N start first; from -1000 to 1000", .parse = parse_priority

/* The path of the program that an operand names. */
char *program_path(const char *name, GError **error);
