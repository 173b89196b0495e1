/* os.h: what quern needs of the operating system and GLib does not offer. Each system implements it
 * in a folder of its own, so no type or constant of a system appears here. A function that can fail
 * and takes no GError leaves the cause in errno. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdint.h>

/* Paths */

typedef enum {
    QN_FILE_NONE, /* The file is absent or out of reach. */
    QN_FILE_PLAIN,
    QN_FILE_FOLDER,
    QN_FILE_PIPE,
    QN_FILE_OTHER,
} QnFileKind;

typedef struct {
    QnFileKind kind;
    uint64_t bytes;
    uint64_t volume, number; /* The file's identity, whatever its name. */
} QnFileInfo;

QnFileInfo qn_file_info(const char *path);
gboolean qn_file_is_same(QnFileInfo first, QnFileInfo second); /* FALSE for absent files. */
/* A text that any edit or replacement changes, and a reboot does not. NULL unless the path leads to
 * a plain file. */
char *qn_file_stamp(const char *path);
/* The absolute path with its links followed, or NULL. */
char *qn_path_real(const char *path);
gboolean qn_file_is_readable(const char *path);
gboolean qn_file_is_writable(const char *path);
/* What the file system of `path` has left for this user; all ones if it does not say. */
uint64_t qn_disk_free_bytes(const char *path);

/* Whether the file is that of a user other than this one and root. */
gboolean qn_file_is_another_users(const char *path);

/* Makes one folder, whose owner is chosen as for QN_OPEN_CREATE. */
gboolean qn_folder_create(const char *path);
/* A folder that every user and every service of the host sees alike, and may create files in. The
 * system may delete a user's files there when that user logs out. */
const char *qn_folder_of_all_users(void);
/* Makes one folder in which every user may create files, as in /tmp. */
void qn_folder_create_public(const char *path);
/* Makes the changes in the folder that holds `path` durable, on file systems that can. */
void qn_folder_sync_around(const char *path);
/* Gives a file a second name, which must be free. */
gboolean qn_file_link(const char *path, const char *second);
/* Exchanges two files at one stroke, on file systems that can. */
gboolean qn_file_exchange(const char *first, const char *second);
/* Whether no hard link or mount holds on to the file, so that renaming another over it is safe. */
gboolean qn_file_has_one_name(const char *path);
/* Only root may give a file away, so for other users the owner is a best effort. */
void qn_file_copy_permissions(const char *from, const char *to);
/* Closes a plain file or a folder to the users who may not read `model`. If that changes the mode,
 * it sets *mode and returns TRUE. */
gboolean qn_file_make_as_private(const char *path, const char *model, unsigned *mode);

/* Open files */

/* An open file, or -1. It can close itself: `g_auto(QnFd) fd = qn_file_open(...)`. */
typedef int QnFd;
void qn_fd_close(QnFd *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnFd, qn_fd_close)

enum {
    QN_OPEN_READ = 1 << 0,
    QN_OPEN_WRITE = 1 << 1,
    QN_OPEN_APPEND = 1 << 2,
    QN_OPEN_TRUNCATE = 1 << 3,
    /* Creates the file if need be. What root creates in another user's folder becomes that user's,
     * so that one run under sudo does not shut the owner out. */
    QN_OPEN_CREATE = 1 << 4,
    QN_OPEN_NEW = 1 << 5,     /* Creates the file in the same way, or fails with EEXIST. */
    QN_OPEN_PRIVATE = 1 << 6, /* Creates a new file that only this user may open. */
    QN_OPEN_NO_WAIT = 1 << 7, /* A named pipe in the file's place holds up nothing. */
    QN_OPEN_FOLDER = 1 << 8,
};

/* `how` combines the QN_OPEN flags. No child process inherits the file. */
QnFd qn_file_open(const char *path, unsigned how);
/* Creates a file to write, and puts letters of its choice in the place of the XXXXXX of `path`.
 * Only this user may open a private file. */
QnFd qn_file_open_unique(char *path, gboolean is_private);
/* Opens a plain file that every user may read and write. It fails for any other file, since a link
 * that was put in the file's place must not lead to a private file of this user's. */
QnFd qn_file_open_public(const char *path, gboolean may_create);

QnFileInfo qn_fd_info(QnFd fd);
/* The count of bytes read, which is 0 at the end; or -1. */
int64_t qn_fd_read(QnFd fd, void *data, size_t size);
/* The count of bytes read, which is short of `size` only at the end; or -1. */
int64_t qn_fd_read_at(QnFd fd, void *data, size_t size, uint64_t offset);
/* Sleeps for `seconds` at most, until a read would return at once, and says whether it would. A
 * named pipe that has had no writer yet counts as empty, and not as ended. */
gboolean qn_fd_await_input(QnFd fd, double seconds);
gboolean qn_fd_write(QnFd fd, const void *data, size_t size);
gboolean qn_fd_write_at(QnFd fd, const void *data, size_t size, uint64_t offset);
gboolean qn_fd_truncate(QnFd fd, uint64_t size);
/* Waits until the content is on the disk. A file that cannot be synced counts as synced. */
gboolean qn_fd_sync(QnFd fd);

/* Locks. Each belongs to one QnFd, ends with the QnFd, and hinders no read or write. */

typedef enum {
    QN_UNLOCKED,
    QN_SHARED,
    QN_EXCLUSIVE,
} QnLockMode;

/* Locking never waits: it fails with EAGAIN if another holder is in the way. A whole file's lock
 * is exclusive and knows nothing of ranges. A range of 0 bytes has no end. */
gboolean qn_fd_lock(QnFd fd);
gboolean qn_range_lock(QnFd fd, uint64_t start, uint64_t bytes, QnLockMode mode);
/* Whether another holder would be in the way of a lock on the range. */
gboolean qn_range_is_taken(QnFd fd, uint64_t start, uint64_t bytes, QnLockMode mode);

/* A lease is granted only if the file is open nowhere else, and makes others wait to open it. */
gboolean qn_fd_take_lease(QnFd fd);
/* TRUE if there was no lease, or another program was waiting for its end. */
gboolean qn_fd_end_lease(QnFd fd);

/* The standard streams */

enum {
    QN_STDIN = 0,
    QN_STDOUT = 1,
    QN_STDERR = 2,
};

/* Connects each closed stream to nothing. Its number would else go to the next file that is opened,
 * and its text with it. */
void qn_streams_open_closed(void);
/* Sends what is printed on stdout to stderr from now on, and returns the former stdout. */
QnFd qn_stdout_divert(void);
gboolean qn_fd_is_terminal(QnFd fd);
int qn_terminal_columns(QnFd fd); /* 0 if they are not known. */
/* Whether a short write would return at once. */
gboolean qn_fd_has_room(QnFd fd);
/* Whether the file is a pipe whose reader has gone. */
gboolean qn_fd_has_lost_reader(QnFd fd);

/* Links: connections between two processes that keep messages whole. Only qn_links_await waits. */

gboolean qn_link_new(QnFd ends[2]);
/* FALSE if there is no room just now. A message to an end that has gone counts as sent. */
gboolean qn_link_send(QnFd link, const void *data, size_t size);
/* The size of the next message; 0 if none will come any more; -1 if there is none yet. */
int64_t qn_link_receive(QnFd link, void *data, size_t room);
void qn_link_hang_up(QnFd link); /* Tells the other end that no more will come. */
/* Sleeps until one of the links has news, for `seconds` at most. It skips links that are -1. */
void qn_links_await(const QnFd *links, size_t count, double seconds);

/* Processes */

typedef int QnPid;

typedef struct {
    QnPid pid, parent;
    gboolean suspended, ended;
    uint64_t resident_bytes;
} QnProcess;

typedef struct {
    int signal; /* The signal that ended the process, or 0 if it exited. */
    int status; /* Its exit status, if it exited. */
} QnExit;

QnPid qn_process_id(void);
/* A path to this very program, even after an upgrade. */
const char *qn_process_program(void);
gboolean qn_process_read(QnPid pid, QnProcess *process);
/* What the system's file of that name says of the process, or NULL. `size` may be NULL. */
char *qn_process_file(QnPid pid, const char *name, gsize *size);
/* The QnProcess of each living descendant of `root`. */
GArray *qn_process_descendants(QnPid root);

void qn_process_kill(QnPid pid);
/* Kills each process that is `chosen`, and all of its descendants. */
void qn_process_kill_all(gboolean (*chosen)(const QnProcess *process, const void *user),
                         const void *user);

/* From now on, a descendant whose parent dies becomes this process's child. */
void qn_process_adopt_orphans(void);
/* Buries one child that has ended, and returns its id; or 0 if there is none. */
QnPid qn_process_reap_next(QnExit *end);
/* Buries every child that has ended. If `child` is among them, it sets *end and returns TRUE. */
gboolean qn_process_reap(QnPid child, QnExit *end);
/* Ends all descendants of a process that adopts orphans. It asks them to, and kills them after some
 * seconds or once `pause`, which waits a little, returns FALSE. */
void qn_process_end_family(gboolean (*pause)(void *user), void *user);

/* Suspends all descendants of this process, or has them go on. */
void qn_process_suspend_family(gboolean suspends);

/* Has this process killed when its parent dies. */
void qn_process_die_with_parent(void);
/* For a child before its exec: calls qn_process_die_with_parent, and unblocks all signals. */
void qn_process_follow_parent(void);

typedef struct {
    const char *program;      /* Looked for on the PATH. */
    const char *const *words; /* From the program's name on. */
    char **environment;
    const char *directory; /* Or NULL for this process's. */
} QnSpawn;

/* Starts a child that has `link` to this process, no stdout, and no care for hangups. The child
 * dies with this process, unless it `cleans_up`: then it is only woken, and gets no Ctrl-C. Fails
 * with a G_SPAWN_ERROR. */
gboolean qn_process_start_linked(const QnSpawn *spawn, QnFd link, gboolean cleans_up, QnPid *pid,
                                 GError **error);
/* In a linked child: takes `name` for the lists of processes, and returns the link. Else -1. */
QnFd qn_process_join_parent(const char *name);

/* Has the system's shell run a command line in a child that reads nothing, prints to `out`, and
 * dies with this process. Fails with a G_SPAWN_ERROR. */
gboolean qn_process_start_shell(const char *command, char **environment, QnFd out, QnPid *pid,
                                GError **error);

/* A child whose stdout and stderr are collected. It dies with this process, and dumps no core. */
typedef struct QnCapture QnCapture;
QnCapture *qn_capture_start(const QnSpawn *spawn, GError **error); /* Fails with a G_SPAWN_ERROR. */
/* Appends what the child prints within `seconds`. FALSE once it has ended and has nothing left. */
gboolean qn_capture_read(QnCapture *capture, double seconds, GString *out, GString *err);
/* Kills the child and what it has started, and frees `capture`. */
QnExit qn_capture_end(QnCapture *capture);

/* Signals. Their numbers show in exit statuses, so they are Linux's on every system. */

enum {
    QN_SIGNAL_HANGUP = 1,
    QN_SIGNAL_KILL = 9,
};

/* From now on, the signals that ask for a stop only arrive through qn_signals_wait, and a write to
 * a closed pipe or beyond a size limit just fails. A hangup that was ignored stays so unless
 * `wants_hangups`. `for_child` adds the other signals that a user may send to a program. Call it
 * before a library starts threads, and free the result with g_free. */
typedef struct QnSignals QnSignals;
QnSignals *qn_signals_take(gboolean wants_hangups, gboolean for_child);
/* Only one thread may wait. Returns the signal's number; 0 if no signal came in time; or -1 after
 * qn_signals_end_waits. */
int qn_signals_wait(QnSignals *signals, double seconds);
void qn_signals_end_waits(QnSignals *signals);
/* Ends this process as Ctrl-C does, since no other end makes a shell leave its loop or script. */
void qn_process_die_of_interrupt(void);

/* Threads and clocks */

/* QN_USE_C_LOCALE() has this thread print and parse as in the locale "C" until the scope ends,
 * whatever a host program has asked of setlocale. */
typedef struct QnLocale QnLocale;
QnLocale *qn_locale_use_c(void); /* Returns the former locale. */
void qn_locale_restore(QnLocale *former);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnLocale, qn_locale_restore)
#define QN_USE_C_LOCALE() G_GNUC_UNUSED g_autoptr(QnLocale) former_locale = qn_locale_use_c()

/* Every thread of quern's starts here, so that it uses the locale "C" and is sent none of the
 * process's signals. NULL if no thread is to be had. */
GThread *qn_thread_start(const char *name, GThreadFunc run, void *data);

/* For a thread that polls: leaves the core, and a core that shares its units, to others. */
void qn_thread_give_way(void);

/* A sleep's error must be small beside 20 us, since the waits for a device add up their sleeps. */
void qn_sleep(double seconds);

/* Microseconds of a monotonic clock that is the same for all processes of the host, even for those
 * in a container with a clock of its own. */
int64_t qn_host_clock_us(void);

/* A clock of the processor time used. A thread's clock may be read by others while it runs. */
typedef int64_t QnCpuClock;
QnCpuClock qn_cpu_clock_of_process(void);
QnCpuClock qn_cpu_clock_of_thread(void);
double qn_cpu_seconds(QnCpuClock clock);

/* The host */

typedef enum {
    QN_GROUP_MEMORY,
    QN_GROUP_TASKS,
    QN_GROUP_CORES, /* Rounded up. */
} QnGroupLimit;

/* What a container, a batch system or a service's unit allows this process; UINT64_MAX for all. */
uint64_t qn_group_limit(QnGroupLimit kind);

/* Unlike GLib's count, this heeds a batch system's binding, and the group's limit at the first
 * call. */
size_t qn_usable_cores(void);
/* Whether more threads want a core just now than the machine has. */
gboolean qn_host_is_overloaded(void);
uint64_t qn_host_memory_bytes(void); /* It heeds the group's limit likewise. */
/* Hints that all of a block is about to be written, so that large pages would serve it faster. */
void qn_memory_expect_use(void *block, size_t bytes);
/* How many processes the kernel has killed for lack of memory since it started. */
uint64_t qn_host_oom_kills(void);
char *qn_host_architecture(void); /* Such as "x86_64". */

/* Libraries, which stay loaded for good */

/* NULL on failure, with the linker's words in *reason unless `reason` is NULL. */
void *qn_library_open(const char *name, char **reason);
void *qn_library_function(void *library, const char *name); /* Or NULL. */
/* These two treat a library as if quern had been linked to it: a function of the same name in a
 * preloaded library comes first. */
void *qn_library_link(const char *name, char **reason);
void *qn_library_linked_function(const char *name);
