/* args.h: the options that a command or a workload takes, and those that it was given. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const char
        *name; /* Without the dashes, of which one letter needs only one. NULL ends a list. */
    const char *value; /* Its placeholder in the help; NULL if the option takes none. */
    const char *help;  /* NULL leaves it to another option's. */
} QnOption;

typedef struct {
    const char *const *operands; /* Ends with NULL. */
    GHashTable *options;         /* Name to value, which is "" for an option that takes none. */
    GPtrArray *history;          /* Name, value, name, ... of all that were given; or NULL. */
} QnArgs;

const char *qn_args_get(const QnArgs *args, const char *name); /* NULL if it was not given. */
/* Borrowed pointers to each value of an option that may be repeated. */
GPtrArray *qn_args_get_all(const QnArgs *args, const char *name);
/* These take the option with its dashes, and leave the value as it is if it was not given. */
gboolean qn_args_number(const QnArgs *args, const char *option, double min, double max,
                        double *value, GError **error);
gboolean qn_args_count(const QnArgs *args, const char *option, uint32_t min, uint32_t max,
                       uint32_t *count, GError **error);
