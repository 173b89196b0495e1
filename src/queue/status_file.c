#include "queue/status_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/sealed.h"

static const QnSealFormat FORMAT = {"board", 1};

#define SUFFIX "board"

enum {
    READ_TRIES = 10,
    READ_PAUSE_US = 2000,
};

struct QnBoard {
    char *name, *path;
    QnFd fd;
};

gboolean qn_board_is_live(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
    g_auto(QnFd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* One that is only just being made may be removed too; its maker then makes another. */
static void remove_if_dead(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
    g_auto(QnFd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0)
        unlink(path);
}

QnBoard *qn_board_new(const QnFolder *folder, GError **error)
{
    g_autoptr(GPtrArray) names = qn_folder_list_stems(folder, SUFFIX);
    for (guint i = 0; i < names->len; i++)
        remove_if_dead(folder, names->pdata[i]);
    for (;;) {
        g_autofree char *name = g_strdup_printf("run-%08x", g_random_int());
        g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
        g_auto(QnFd) fd = qn_file_create(path, O_RDWR | O_EXCL);
        struct stat info;
        if (fd < 0 || fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) != 0) {
            qn_file_fail("create", path, error);
            return NULL;
        }
        if (stat(path, &info) != 0)
            continue;
        const QnBoard board = {g_steal_pointer(&name), g_steal_pointer(&path), g_steal_fd(&fd)};
        return g_memdup2(&board, sizeof board);
    }
}

void qn_board_free(QnBoard *board)
{
    if (!board)
        return;
    unlink(board->path);
    qn_fd_close(&board->fd);
    g_free(board->name);
    g_free(board->path);
    g_free(board);
}

const char *qn_board_name(const QnBoard *board)
{
    return board->name;
}

void qn_board_write(QnBoard *board, const json_t *state, GBytes *reasons)
{
    g_autoptr(GBytes) file = qn_seal(&FORMAT, state, &reasons, 1);
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    if (pwrite(board->fd, data, size, 0) > 0)
        (void)!ftruncate(board->fd, (off_t)size);
}

/* A read that meets a write fails the checksum. */
static json_t *read_board(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_job_file(folder, name, SUFFIX);
    for (int try = 0; try < READ_TRIES; try++, g_usleep(READ_PAUSE_US)) {
        g_auto(QnSealed) board = {0};
        if (!qn_unseal_file(&FORMAT, path, &board, NULL))
            continue;
        gsize size = 0;
        const char *reasons = g_bytes_get_data(board.body, &size);
        json_object_set_new(board.header, "reasons",
                            size ? json_loadb(reasons, size, 0, NULL) : json_array());
        return json_incref(board.header);
    }
    return json_object();
}

json_t *qn_boards_read(const QnFolder *folder)
{
    json_t *boards = json_object();
    g_autoptr(GPtrArray) names = qn_folder_list_stems(folder, SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        if (qn_board_is_live(folder, names->pdata[i]))
            json_object_set_new(boards, names->pdata[i], read_board(folder, names->pdata[i]));
    }
    return boards;
}
