/* fields.h: a walk along the tokens of an app_config.xml, which reads single fields as BOINC does
 * and warns of each that it would drop. */
#pragma once

#include "boinc/app_config_private.h"
#include "boinc/tokens.h"

#define QN_SILENTLY "so BOINC drops it without a message"
#define QN_VOIDS "so BOINC ignores the whole file"

typedef struct {
    QnAppConfig *config;
    const GArray *tokens;
    guint next;
    gboolean end_explained; /* A warning says why the tokens end too soon. */
} QnWalk;

/* These are NULL at the end. */
const QnToken *qn_walk_peek(const QnWalk *walk);
const QnToken *qn_walk_take(QnWalk *walk);

/* Voids the file, because the element that `start` opens has no end. */
void qn_walk_unclosed(QnWalk *walk, const QnToken *start);

/* Goes past the end of the element that `start` opens, which may use up the file. */
void qn_walk_skip(QnWalk *walk, const QnToken *start);

/* These read the field that `start` opens. After a FALSE, BOINC is somewhere within or past it. */
gboolean qn_walk_text(QnWalk *walk, const QnToken *start, char **text);
gboolean qn_walk_number(QnWalk *walk, const QnToken *start, gboolean whole, QnSetting *setting);
gboolean qn_walk_flag(QnWalk *walk, const QnToken *start);
