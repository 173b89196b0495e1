/* unit.h: the settings of a systemd service, from systemd or from its files. */
#pragma once

#include "base/runtime.h"

typedef struct {
    char *name;           /* With the suffix .service. */
    char *source;         /* Where the settings come from, for people. */
    GHashTable *settings; /* For each key, a GPtrArray of its values since the last empty value. */
} QnUnit;

void qn_unit_free(QnUnit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnUnit, qn_unit_free)

/* `name` may be a file's path. Fails with QN_ERROR_INPUT or QN_ERROR_MISSING. */
QnUnit *qn_unit_read(QnRuntime *rt, const char *name, double limit_s, GError **error);

const GPtrArray *qn_unit_values(const QnUnit *unit, const char *key); /* Or NULL. */
const char *qn_unit_text(const QnUnit *unit, const char *key);        /* The last value, or "". */
gboolean qn_unit_is_on(const QnUnit *unit, const char *key); /* Set, and not to a false value. */
GStrv qn_unit_words(const QnUnit *unit, const char *key);    /* The words of all the values. */
/* The soft part of a limit. All ones if the limit is not set, or is a percentage. */
uint64_t qn_unit_limit(const QnUnit *unit, const char *key);
char *qn_unit_variable(const QnUnit *unit, const char *name); /* From Environment=, or NULL. */

/* The line that runs `program doctor` under the settings that bear on OpenCL. */
char *qn_unit_trial_command(const QnUnit *unit, const char *program);
