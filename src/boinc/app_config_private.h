/* app_config_private.h: what app_config.c shares with the reading that imitates BOINC. */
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
    const char *app, *plan_class, *cmdline; /* Each may be NULL. */
    QnSetting max_concurrent, gpus, cpus;
} QnConfigEntry;

struct QnAppConfig {
    const char *name; /* The file's name, for warnings. */
    GStringChunk *strings;
    GPtrArray *entries;
    unsigned max_tasks;
    gboolean is_void;
    GArray *warnings;
};

/* The configuration owns the result. */
QnConfigEntry *qn_app_config_add_entry(QnAppConfig *config, gboolean is_version, unsigned line);

/* A string that lives as long as the configuration, and is safe to print. */
const char *qn_app_config_text(QnAppConfig *config, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a warning. `cure` is plain text, and `problem` is a format. */
void qn_app_config_warn(QnAppConfig *config, unsigned line, const char *cure, const char *problem,
                        ...) G_GNUC_PRINTF(4, 5);

void qn_app_config_read_as_boinc(QnAppConfig *config, GBytes *file);

/* A cure for a tag that is unknown, or in the wrong place. */
const char *qn_app_config_place_of(const char *tag);
