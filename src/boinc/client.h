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
    const char *folder;      /* The project's URL as the name of its folder; "" if unknown. */
    const char *config_path; /* NULL if there is no app_config.xml. */
    QnAppConfig *config;
} QnProject;

typedef struct {
    const QnProject *project;
    const char *app;
    const char *plan_class; /* As in QnAppVersion. */
    const char *number, *platform;
    const char *gpu_type; /* NULL for a CPU version. */
    double gpus, cpus;
    const char *cmdline;  /* May be NULL. */
    gboolean always_runs; /* The app is "not CPU intensive". */
    /* qn_client_settle sets the fields below, and applies the settings to those above. */
    QnVersionSettings settings;
    QnCardSet allowed;
    QnCardSet excluded; /* The GPUs of any type that are excluded for the app. */
} QnVersion;

typedef enum {
    QN_TASK_NEW,
    QN_TASK_STARTED,
    QN_TASK_RUNNING,
} QnTaskStage;

typedef struct {
    const char *name; /* May be NULL. */
    const QnVersion *version;
    uint64_t ram;
    double received;
    QnTaskStage stage;
    const char *held; /* Why the task is not ready to run, or NULL. */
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
    /* The RAM for tasks while the computer is idle, and while it is in use; 0 for no limit. */
    uint64_t ram, ram_in_use;
    gboolean knows_all_apps;
    GArray *gpus; /* Holds QnGpu. The GPUs of one type are together. */
    GPtrArray *projects, *versions;
    GArray *tasks; /* Holds QnBoincTask, in order of arrival. */
    GArray *exclusions;
    GArray *warnings;       /* Holds QnConfigWarning. */
    GPtrArray *assumptions; /* Holds sentences. */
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
/* Fails with QN_ERROR_INPUT beyond QN_MAX_VERSIONS. `where` is for the message. */
QnVersion *qn_client_add_version(QnClient *client, const QnVersion *version, const char *where,
                                 GError **error);

/* Replaces the GPUs of `type`, up to QN_MAX_CARDS in all. NULL `numbers` counts from 0. */
void qn_client_set_gpus(QnClient *client, const char *type, const unsigned *numbers, size_t count);
QnCardSet qn_client_gpus_of(const QnClient *client, const char *type);

/* Reads the project's app_config.xml. Fails for a file that is unreadable or beyond a limit. */
gboolean qn_client_read_config(QnClient *client, QnProject *project, const char *path,
                               GError **error);

/* Puts the app_config.xml files and the exclusions into effect. Call it once, when all is known. */
void qn_client_settle(QnClient *client);
