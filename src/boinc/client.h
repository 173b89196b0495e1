/* client.h: what a BOINC client knows when it chooses tasks, and what there is to say about it.
 * The client owns every string and object in it. */
#pragma once

#include "boinc/app_config.h"
#include "placement/placement.h"

enum {
    QN_MAX_VERSIONS = 2000,
    QN_MAX_BOINC_CPUS = 1 << 16,
};

typedef struct {
    const char *name;
    const char *folder;      /* Its URL in the form that names its folder; "" if unknown. */
    const char *config_path; /* Or NULL. */
    QnAppConfig *config;
} QnProject;

typedef struct {
    const QnProject *project;
    const char *app;
    const char *plan_class; /* As in QnAppVersion. */
    const char *number, *platform;
    const char *gpu_type; /* NULL for a CPU version. */
    double gpus, cpus;
    const char *cmdline;  /* Or NULL. */
    gboolean always_runs; /* It is "not CPU intensive". */
    /* qn_client_settle sets these, and applies the settings to the fields above. */
    QnVersionSettings settings;
    QnCardSet allowed;
    QnCardSet excluded; /* For its app, of whatever type. */
} QnVersion;

typedef enum {
    QN_TASK_NEW,
    QN_TASK_STARTED,
    QN_TASK_RUNNING,
} QnTaskStage;

typedef struct {
    const char *name; /* Or NULL. */
    const QnVersion *version;
    uint64_t ram;
    double received;
    QnTaskStage stage;
    const char *held; /* Why it is not ready to run, or NULL. */
} QnBoincTask;

typedef struct {
    const char *type;
    unsigned number;
} QnGpu;

typedef struct {
    const char *folder, *type, *app; /* "" for all. */
    int number;                      /* Negative for all. */
    const char *file;                /* NULL for the command line. */
    unsigned line;
} QnExclusion;

typedef struct {
    unsigned cpus;
    double cpu_percent;
    uint64_t ram, ram_in_use; /* For tasks, on an idle computer and a busy one; 0 for no limit. */
    gboolean knows_all_apps;
    GArray *gpus; /* Of QnGpu; those of a type are together. */
    GPtrArray *projects, *versions;
    GArray *tasks; /* Of QnBoincTask, in order of arrival. */
    GArray *exclusions;
    GArray *warnings;       /* Holds QnConfigWarning. */
    GPtrArray *assumptions; /* Sentences. */
    GStringChunk *strings;
} QnClient;

QnClient *qn_client_new(void);
void qn_client_free(QnClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnClient, qn_client_free)

/* A string that lives as long as the client, and is safe to print. */
const char *qn_client_text(QnClient *client, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a warning. `cure` is plain text, and `problem` is a format. */
void qn_client_warn(QnClient *client, const char *file, unsigned line, const char *cure,
                    const char *problem, ...) G_GNUC_PRINTF(5, 6);
void qn_client_assume(QnClient *client, const char *sentence);

QnProject *qn_client_add_project(QnClient *client, const char *name, const char *folder);
/* `where` is for the message: it fails with QN_ERROR_INPUT beyond all that a real client has. */
QnVersion *qn_client_add_version(QnClient *client, const QnVersion *version, const char *where,
                                 GError **error);

/* Replaces the GPUs of that type, up to QN_MAX_CARDS in all. NULL `numbers` counts from 0. */
void qn_client_set_gpus(QnClient *client, const char *type, const unsigned *numbers, size_t count);
QnCardSet qn_client_gpus_of(const QnClient *client, const char *type);

/* Reads the project's app_config.xml. Fails for a file that is unreadable or out of all bounds. */
gboolean qn_client_read_config(QnClient *client, QnProject *project, const char *path,
                               GError **error);

/* Puts the app_config.xml files and the exclusions into effect. Call it once, when all is known. */
void qn_client_settle(QnClient *client);
