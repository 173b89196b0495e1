/* unit.h: the settings of a systemd service, from systemd or from its files. */
#pragma once

#include "base/runtime.h"

typedef struct {
    char *name;           /* With its suffix. */
    char *source;         /* For people. */
    GHashTable *settings; /* Key to a GPtrArray of its values, since the last empty one. */
} QnUnit;

QnUnit *qn_unit_new(const char *name);
void qn_unit_free(QnUnit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnUnit, qn_unit_free)

/* `name` may be a file's path. Fails with QN_ERROR_INPUT or QN_ERROR_MISSING. */
QnUnit *qn_unit_read(QnRuntime *rt, const char *name, double limit_s, GError **error);

/* Adds a unit file or a drop-in, or with `is_shown` what `systemctl show` has printed. */
gboolean qn_unit_add(QnUnit *unit, GBytes *file, const char *path, gboolean is_shown,
                     GError **error);

const GPtrArray *qn_unit_values(const QnUnit *unit, const char *key); /* Or NULL. */
const char *qn_unit_text(const QnUnit *unit, const char *key);        /* The last, or "". */
gboolean qn_unit_is_on(const QnUnit *unit, const char *key); /* Any value but a false one. */
GStrv qn_unit_words(const QnUnit *unit, const char *key);    /* Of a list. */
/* Of a limit with a suffix or none: its soft part. All ones for none, or a percentage. */
uint64_t qn_unit_limit(const QnUnit *unit, const char *key);
char *qn_unit_variable(const QnUnit *unit, const char *name); /* Of Environment=, or NULL. */

/* The line that runs `program doctor` under the settings that bear on OpenCL. */
char *qn_unit_trial_command(const QnUnit *unit, const char *program);
