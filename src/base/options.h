/* options.h: the options that a command or a workload takes, and the values that it was given.
 *
 * A table of QnOption states each option's type, range, default and help once. Parsing, --help, the
 * manual pages and the shell's completion all come from it. To add an option, add a row such as
 *
 *     {"window", "S", "pair photons S seconds apart", QN_REAL(16, 1e6), .preset = "1024"},
 *
 * and call qn_args_number(args, "window") where the value is needed. Names have no dashes.
 * A value that changes the result must also go into the job's name: see docs/architecture.md. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct QnOption QnOption;

typedef struct {
    const QnOption *option;
    const char *text;   /* As it was typed; "" for a flag. */
    gboolean is_preset; /* The option was not given, and this value is its default. */
    double number;      /* A number, an angle, or the low end of a range. */
    double high, step;  /* The rest of a range. */
    uint64_t count;     /* A count, a size in bytes, or the index of a choice. */
} QnOptionValue;

/* A type of option. It reads value->text, and names the option as `what` in its error. */
typedef gboolean QnOptionParser(QnOptionValue *value, const char *what, GError **error);

struct QnOption {
    const char *name;        /* NULL ends a table. A name of one letter is typed with one dash. */
    const char *placeholder; /* For the value in the help; NULL for a flag. */
    const char *help;
    QnOptionParser *parse; /* NULL for a flag or a text. */
    double min, max, least_step;
    const char *const *choices; /* Ends with NULL. */
    const char *preset;         /* The default, as it would be typed; NULL if the code decides. */
    const char *needs;          /* Another option, without which this one is refused. */
};

QnOptionParser qn_number_option, qn_percent_option, qn_count_option, qn_size_option,
    qn_choice_option;

#define QN_FLAG .parse = NULL
#define QN_TEXT .parse = NULL
#define QN_REAL(low, high) .parse = qn_number_option, .min = (low), .max = (high)
#define QN_PERCENT(low) .parse = qn_percent_option, .min = (low), .max = 100
#define QN_COUNT(low, high) .parse = qn_count_option, .min = (low), .max = (double)(high)
#define QN_SIZE .parse = qn_size_option
#define QN_CHOICE(...) .parse = qn_choice_option, .choices = (__VA_ARGS__)

/* The option of that name in a table, or NULL. The table may be NULL. */
const QnOption *qn_option_named(const QnOption *table, const char *name);
/* These two work on an array of QnOption pointers. Of two options with one name, the first counts.
 * The table may be NULL. */
void qn_options_add(GPtrArray *options, const QnOption *table);
const QnOption *qn_options_find(const GPtrArray *options, const char *name); /* Or NULL. */
/* The default of an option that is a number or a count. */
double qn_option_default(const QnOption *table, const char *name);

/* A zeroed QnArgs has no operands and no options. It borrows all texts. */
typedef struct {
    const char *const *operands; /* Ends with NULL. */
    GArray *values;              /* An array of QnOptionValue, in the order given. */
    GHashTable *inputs;          /* The same as the runtime's, for what a parser opens. */
} QnArgs;

void qn_args_clear(QnArgs *args);

void qn_args_add(QnArgs *args, const QnOption *option, const char *text);
/* Puts the values of `parent` first, so that they count where `args` gives none. */
void qn_args_inherit(QnArgs *args, const QnArgs *parent);
/* Call it once all is added. It adds the defaults of `known`, an array of QnOption pointers, and
 * parses the last value of each option. Fails with QN_ERROR_INPUT. */
gboolean qn_args_parse(QnArgs *args, const GPtrArray *known, GError **error);

/* The text that was given last, or NULL if the option was not given. */
const char *qn_args_get(const QnArgs *args, const char *name);
gboolean qn_args_has(const QnArgs *args, const char *name);
/* Borrowed pointers to each text of an option that may be repeated. */
GPtrArray *qn_args_get_all(const QnArgs *args, const char *name);

/* The value that was given last, or else the option's default, or else zeros. */
QnOptionValue qn_args_value(const QnArgs *args, const char *name);
double qn_args_number(const QnArgs *args, const char *name);
uint32_t qn_args_count(const QnArgs *args, const char *name);
uint64_t qn_args_size(const QnArgs *args, const char *name);
/* The number or count that was given, or else a default that the caller has worked out. */
double qn_args_or(const QnArgs *args, const char *name, double otherwise);
