/* app_config_private.h: what the two readings of app_config.xml fill in. */
#pragma once

#include "boinc/app_config.h"

typedef struct {
    double value;
    unsigned line; /* 0 if it is not set. */
} QnSetting;

/* An <app> or an <app_version>. */
typedef struct {
    gboolean is_version;
    unsigned line, app_line, plan_class_line;
    char *app, *plan_class, *cmdline; /* Each may be NULL. */
    QnSetting max_concurrent, gpus, cpus;
} QnConfigEntry;

struct QnAppConfig {
    GPtrArray *entries;
    unsigned max_tasks;
    gboolean is_void;
    GArray *warnings;
};

/* The configuration owns the result. */
QnConfigEntry *qn_app_config_add_entry(QnAppConfig *config, gboolean is_version, unsigned line);

gboolean qn_config_entry_has_plan_class(const QnAppVersion *version, const QnConfigEntry *entry);

/* `format` gives the problem, a '\f' and the cure. */
void qn_app_config_warn(QnAppConfig *config, unsigned line, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

void qn_app_config_read_as_boinc(QnAppConfig *config, GBytes *file);
gboolean qn_app_config_read_as_meant(QnAppConfig *config, GBytes *file, const char *name,
                                     GError **error);

/* A cure for a tag that is unknown, or in the wrong place. */
const char *qn_app_config_place_of(const char *tag);
