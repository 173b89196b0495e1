/* par.h: the values of a par file of TEMPO, TEMPO2 or PINT. docs/timing.md lists the keys. */
#pragma once

#include "astro/par_keys.h"

typedef struct {
    long double value; /* An epoch or a frequency has more digits than a double holds. */
    double second;     /* Of a pair. */
    gboolean is_given;
} QnParEntry;

typedef struct {
    char *name; /* Of the file, for messages. */
    struct {
        QnParEntry *entries; /* By their numbers; a single key has number 0. */
        unsigned end;        /* One above the highest number that is given. */
        char *text;          /* Of a key of the form QN_PAR_TEXT. */
    } keys[QN_PAR_KEYS];
    char *unused; /* Some of the keys that were passed over, with commas between; perhaps "". */
} QnPar;

/* `name` is for messages. `skipped`, which may be NULL, has keys in capitals to pass over. A
 * family's name stands for all its keys, and "UNKNOWN" for all that are not implemented.
 *
 * Fails with QN_ERROR_INPUT, also for a key that may move the phases and is not implemented, and
 * for keys that make no whole model. */
QnPar *qn_par_parse(GBytes *file, const char *name, const char *const *skipped, GError **error);
/* Parses a file, and adds it and the skipped keys to `hash`. Commas or blanks part those keys,
 * which are in any case and may be NULL. Also fails with QN_ERROR_MISSING. */
QnPar *qn_par_read(const char *path, const char *skipped, GChecksum *hash, GError **error);
void qn_par_free(QnPar *par); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPar, qn_par_free)

/* All 0 for a key that is not given. */
static inline QnParEntry qn_par_entry(const QnPar *par, QnParKey key, unsigned number)
{
    return number < par->keys[key].end ? par->keys[key].entries[number] : (QnParEntry){0};
}

/* For a family, whether it has any key. */
static inline gboolean qn_par_has(const QnPar *par, QnParKey key)
{
    return par->keys[key].end > 0;
}

static inline double qn_par_term(const QnPar *par, QnParKey key, unsigned number)
{
    return (double)qn_par_entry(par, key, number).value;
}

static inline double qn_par_value(const QnPar *par, QnParKey key)
{
    return qn_par_term(par, key, 0);
}

/* The MJD of a single key, or PEPOCH if the key is not given. */
static inline long double qn_par_epoch(const QnPar *par, QnParKey key)
{
    return qn_par_entry(par, qn_par_has(par, key) ? key : QN_PAR_PEPOCH, 0).value;
}

/* A family's sum of term[k] x^k / k!, counting k from the key with the number `first`. */
long double qn_par_taylor(const QnPar *par, QnParKey key, unsigned first, long double x);
/* The integral from 0 to x of that sum, with `first` at 0. */
long double qn_par_taylor_integral(const QnPar *par, QnParKey key, long double x);

void qn_par_set(QnPar *par, QnParKey key, unsigned number, QnParEntry entry);

/* The last step of qn_par_parse: fills in what the keys imply, and checks that they fit together.
 */
gboolean qn_par_settle(QnPar *par, GError **error);
