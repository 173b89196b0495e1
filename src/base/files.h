/* files.h: whole-file reads, and writes that survive a crash or a power cut.
 * Each function that changes a file counts as one write of QUERN_INJECT=write:N (qn_file_replace as
 * two), and fails with QN_ERROR_WRITE. */
#pragma once

#include "base/runtime.h"

/* Whether the path leads to the open file. */
gboolean qn_fd_is_at(QnFd fd, const char *path);

/* Writes all of `data` and syncs the file, or leaves the cause in errno. */
gboolean qn_fd_write_durably(QnFd fd, const char *data, size_t size);

/* Appends to a log, which it creates if need be. A log is never worth failing or waiting for. */
void qn_file_append_log(const char *path, const char *text);

/* Fails with QN_ERROR_MISSING, or QN_ERROR_INPUT if it is unreadable or above `max_bytes`. */
GBytes *qn_file_read(const char *path, size_t max_bytes, GError **error);

/* Reads at most the first `bytes`, so that a header can be held against the file's size. */
GBytes *qn_file_read_start(const char *path, size_t bytes, size_t *file_bytes, GError **error);
/* Sets QN_ERROR_MISSING or QN_ERROR_INPUT from errno, and returns NULL. */
void *qn_file_read_failed(const char *path, GError **error);

/* Creates the folder and its parents. */
gboolean qn_folder_make(QnRuntime *rt, const char *path, GError **error);

/* Creates or overwrites the file, and syncs it. A failure leaves no file. */
gboolean qn_file_write(QnRuntime *rt, const char *path, GBytes *content, GError **error);

gboolean qn_file_rename(QnRuntime *rt, const char *from, const char *to, GError **error);

/* Puts the file `fresh` in the place of `path`, with the old file's permissions. A mount point
 * cannot be replaced, and so is overwritten. A failure removes `fresh`. */
gboolean qn_file_swap_in(QnRuntime *rt, const char *fresh, const char *path, GError **error);

/* Swaps in new content at one stroke, by way of PATH.quern-new. Keeps the file's mode and follows a
 * symbolic link. Writers of one path must exclude each other, or checksum the content. */
gboolean qn_file_replace(QnRuntime *rt, const char *path, GBytes *content, GError **error);

/* How a file stood before a line was to be appended to it. All 0 stands for an empty file. */
typedef struct {
    size_t start, size; /* The stretch that was then the file's end. */
    uint32_t crc;       /* The stretch's checksum. */
    size_t copies;      /* How often the stretch held the line. */
} QnFileMark;

/* Reads only the file's end, and gives all 0 if it cannot. `line` may hold several lines. */
QnFileMark qn_file_mark(const char *path, const char *line);

/* Appends `line` and a newline, unless the file has gained a copy of it since `mark`. It reads from
 * the marked stretch on if that is still in its place, and else the whole file. Completes a copy
 * that a crash cut short. A failure leaves the file as it was; a file above 1 GiB fails. */
gboolean qn_file_append_once(QnRuntime *rt, const char *path, const char *line,
                             const QnFileMark *mark, GError **error);

/* Removes a folder with all that is in it, as far as it can. It follows no link. */
void qn_folder_remove_tree(const char *path);

/* A file that is not there counts as removed. */
gboolean qn_file_remove(QnRuntime *rt, const char *path, GError **error);
/* The same, but a power cut may undo it until a later change in its folder has been synced. */
gboolean qn_file_remove_unsynced(QnRuntime *rt, const char *path, GError **error);

/* Counts a write. If the write is to fail, logs the fault and sets errno as a full disk does. */
gboolean qn_file_injected(QnRuntime *rt, const char *path);

/* Sets QN_ERROR_WRITE from errno, with the likely cure, and returns FALSE. */
gboolean qn_file_fail(const char *verb, const char *path, GError **error);

/* The absolute path, with links followed if the file exists. */
char *qn_path_absolute(const char *path);
