#include "queue/status_file.h"

#include <glib/gstdio.h>

#include "base/files.h"
#include "base/sealed.h"

static const QnSealFormat FORMAT = {"board", 1};

#define SUFFIX "board"

enum {
    MOST_TRIES = 10, /* To create a status file. */
    READ_TRIES = 10,
    READ_PAUSE_US = 2000,
};

gboolean qn_status_file_is_live(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_READ | QN_OPEN_NO_WAIT);
    return qn_range_is_taken(fd, 0, 0, QN_SHARED);
}

/* A file that is only just being made may be removed too; its maker then makes another. */
static void remove_if_dead(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_READ | QN_OPEN_NO_WAIT);
    if (qn_range_lock(fd, 0, 0, QN_SHARED))
        g_unlink(path);
}

gboolean qn_status_file_make(QnStatusFile *status_file, const QnFolder *folder, GError **error)
{
    g_autoptr(GPtrArray) names = qn_folder_list_stems(folder, SUFFIX);
    for (guint i = 0; i < names->len; i++)
        remove_if_dead(folder, names->pdata[i]);
    /* Another run may take a new file for a dead run's, and lock or remove it. */
    for (int tries = 1;; tries++) {
        g_autofree char *name = g_strdup_printf("run-%08x", g_random_int());
        g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
        g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_WRITE | QN_OPEN_NEW);
        const gboolean is_locked = fd >= 0 && qn_range_lock(fd, 0, 0, QN_EXCLUSIVE);
        if (!is_locked && (fd < 0 || errno != EAGAIN || tries >= MOST_TRIES))
            return qn_file_fail("create", path, error);
        if (is_locked && qn_fd_is_at(fd, path)) {
            *status_file =
                (QnStatusFile){g_steal_pointer(&name), g_steal_pointer(&path), g_steal_fd(&fd)};
            return TRUE;
        }
    }
}

void qn_status_file_clear(QnStatusFile *status_file)
{
    if (!status_file->path)
        return;
    g_unlink(status_file->path);
    qn_fd_close(&status_file->fd);
    g_free(status_file->name);
    g_free(status_file->path);
}

void qn_status_file_write(QnStatusFile *status_file, const json_t *state, GBytes *reasons)
{
    g_autoptr(GBytes) file = qn_seal(&FORMAT, state, &reasons, 1);
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    if (qn_fd_write_at(status_file->fd, data, size, 0))
        qn_fd_truncate(status_file->fd, size);
}

/* A read that meets a write fails the checksum. */
static json_t *read_status_file(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
    for (int try = 0; try < READ_TRIES; try++, g_usleep(READ_PAUSE_US)) {
        g_auto(QnSealed) status_file = {0};
        if (!qn_unseal_file(&FORMAT, path, &status_file, NULL))
            continue;
        gsize size = 0;
        const char *reasons = g_bytes_get_data(status_file.body, &size);
        json_object_set_new(status_file.header, "reasons",
                            size ? json_loadb(reasons, size, 0, NULL) : json_array());
        return json_incref(status_file.header);
    }
    return json_object();
}

json_t *qn_status_files_read(const QnFolder *folder)
{
    json_t *status_files = json_object();
    g_autoptr(GPtrArray) names = qn_folder_list_stems(folder, SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        if (qn_status_file_is_live(folder, names->pdata[i]))
            json_object_set_new(status_files, names->pdata[i],
                                read_status_file(folder, names->pdata[i]));
    }
    return status_files;
}
