/* help.h: what the tables of commands and options say, for people and for shells. A NULL command
 * stands for the program as a whole. */
#pragma once

#include "cli/command.h"
#include "cli/compat/compat.h"

#define PROGRAM_SUMMARY "Runs long science jobs on a GPU, checked and resumable"

/* As in "quern prp [OPTION...] P". */
char *help_usage(const Command *command);
/* As in "--dir DIR" or "-n N". */
char *help_option(const QnOption *option);
char *help_option_text(const QnOption *option); /* The option's help, with its default. */
const char *help_example(const Command *command);

/* Each Command that the help lists. Those of compat/ have only a name, operands and a summary. */
GArray *help_commands(void);

char *help_text(const Command *command);

char *bash_completion(void);
