/* app_config.h: BOINC's app_config.xml, which also sets the shares of quern's own queue. */
#pragma once

#include <glib.h>

#define QN_APP_CONFIG_FILE "app_config.xml"

typedef enum {
    QN_READ_AS_MEANT, /* Whatever has one clear meaning takes effect. */
    QN_READ_AS_BOINC, /* What BOINC drops is dropped. */
} QnConfigReading;

/* Its strings are safe to print, and belong to the configuration or the client that holds it. */
typedef struct {
    const char *file; /* NULL if no file is at fault. */
    unsigned line;    /* 0 if no line is at fault. */
    const char *problem, *cure;
} QnConfigWarning;

typedef struct {
    unsigned max_concurrent; /* 0 for no limit. */
    double gpus, cpus;       /* Negative if the file does not set them. */
    const char *cmdline;     /* NULL if unset. The configuration owns it. */
} QnAppSettings;

typedef struct QnAppConfig QnAppConfig;

/* `name` is for messages. A NULL `file` sets nothing. Read as meant, it fails with QN_ERROR_INPUT,
 * naming the line, if the file cannot be made out; read as BOINC does, it never fails. */
QnAppConfig *qn_app_config_new(GBytes *file, const char *name, QnConfigReading reading,
                               GError **error);
void qn_app_config_free(QnAppConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnAppConfig, qn_app_config_free)

/* An array of QnConfigWarning, in the order of their lines. */
const GArray *qn_app_config_warnings(const QnAppConfig *config);

/* Adds a warning for each app that the file names and `known`, which ends with NULL, does not. */
void qn_app_config_check_apps(QnAppConfig *config, const char *const *known);

unsigned qn_app_config_max_tasks(const QnAppConfig *config); /* 0 for no limit. */

/* The settings of an app of quern's queue. It has one version, which matches any plan class. */
QnAppSettings qn_app_config_settings(const QnAppConfig *config, const char *app);

/* The rest of this header is for BOINC's apps, which have versions. */

enum {
    QN_APP_CONFIG_MAX_BYTES = 1 << 20,
};

typedef struct {
    const char *app;
    const char *plan_class; /* NULL if unknown. A GPU version then matches any plan class. */
    gboolean on_gpu;
} QnAppVersion;

typedef struct {
    QnAppSettings values;
    gboolean barred;                           /* max_concurrent is negative, so no task starts. */
    unsigned limit_line, gpus_line, cpus_line; /* The lines that set the values, or 0. */
} QnVersionSettings;

QnVersionSettings qn_app_config_version_settings(const QnAppConfig *config,
                                                 const QnAppVersion *version);

/* Adds a warning for each entry that misses these versions. `all` says that the project has no
 * other versions; without it, only an entry that is plainly meant for one of them is warned of. */
void qn_app_config_check_versions(QnAppConfig *config, const QnAppVersion *versions, size_t count,
                                  gboolean all);

/* Whether BOINC ignores the file for a fault in it. */
gboolean qn_app_config_is_void(const QnAppConfig *config);
