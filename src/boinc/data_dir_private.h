/* data_dir_private.h: what the readers of a data folder's files share. */
#pragma once

#include "boinc/data_dir.h"
#include "io/xml.h"

typedef struct {
    char *path;
    QnXml *xml;
    const QnElement *root; /* NULL if there is no such file. */
    GError *error;         /* The first that its values have given. */
} QnDataFile;

void qn_data_file_clear(QnDataFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnDataFile, qn_data_file_clear)

typedef struct {
    QnClient *client;
    const char *path;
    gboolean case_counts; /* In file names, on the computer that the folder is from. */
    QnDataFile state;
} QnDataDir;

/* The path at which BOINC finds `name`, or NULL. It warns of a near miss. `parent` may be NULL. */
char *qn_data_dir_find(const QnDataDir *dir, const char *parent, const char *name);

/* A file that is not there is no error. */
gboolean qn_data_file_open(const QnDataDir *dir, const char *parent, const char *name,
                           const char *root, QnDataFile *file, GError **error);

/* The number in a child of `parent`, or `otherwise`. A bad one sets file->error. */
double qn_data_file_number(QnDataFile *file, const QnElement *parent, const char *tag, double min,
                           double max, double otherwise);
gboolean qn_data_file_flag(const QnElement *parent, const char *tag);

/* Fails with file->error, if there is one. */
gboolean qn_data_file_check(QnDataFile *file, GError **error);

/* The client owns these: a URL as the name of a project's folder, and a GPU type's present name. */
const char *qn_data_dir_folder_of(const QnDataDir *dir, const char *url);
const char *qn_data_dir_gpu_type(const QnDataDir *dir, const char *name);

gboolean qn_data_dir_read_host(QnDataDir *dir, GError **error);
gboolean qn_data_dir_read_projects(QnDataDir *dir, GError **error);
