/* command.h: a command of the program, its command line and its help. */
#pragma once

#include "task/workload.h"

typedef struct Session Session;
typedef struct Command Command;

struct Command {
    const char *name;
    const char *operands; /* For the help; NULL if it takes none. */
    const char *summary;
    const char *example;
    const QnWorkload *workload; /* If the command is one. */
    /* Adds the lists of QnOption that it takes beyond the common ones. May be NULL. */
    void (*add_options)(const Command *command, GPtrArray *lists);
    /* May fail and still leave session->output. */
    gboolean (*run)(const Command *command, Session *session, GError **error);
};

extern const Command bench_command;
extern const Command devices_command;
extern const Command explain_command;
extern const Command mock_command;
extern const Command run_command;
Command workload_command(const QnWorkload *workload);

/* Of the commands that launch kernels. */
extern const QnOption slice_options[];

/* Adds the options of the commands that run tasks. */
void add_task_options(GPtrArray *lists);

typedef struct {
    gboolean has_command;
    Command command;
    GPtrArray *operands;
    QnArgs args;
} CommandLine;

/* Options may stand anywhere, but before the command only the common ones. */
gboolean command_line_parse(CommandLine *line, int argc, char **argv, GError **error);
void command_line_clear(CommandLine *line);

/* For the command, or for the program if there is none. */
char *command_line_help(const CommandLine *line);
