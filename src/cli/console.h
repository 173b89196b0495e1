/* console.h: results on stdout, messages and progress on stderr, and the log file. Safe from
 * several threads. A stderr that takes nothing, such as a paused terminal, costs messages but never
 * holds up work. No control character reaches the terminal, so callers need not clean names. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "base/runtime.h"
#include "cli/outlet.h"
#include "task/run_options.h"

typedef struct {
    GMutex mutex;
    gboolean quiet;
    gboolean terminal;
    gboolean bar_shown;
    Outlet *out, *err;
    QnFd log;
    double last_progress_s;
} Console;

void console_init(Console *console, gboolean quiet);
void console_clear(Console *console);

/* From now on, messages also go to this file, with the time. A log is never worth failing for. */
void console_log_to(Console *console, const char *path);

/* For QnRuntime.log and QnRunOptions.progress; `user` is a Console. */
void console_log(void *user, QnLogLevel level, const char *message);
void console_progress(void *user, const QnProgress *progress);

void console_error(Console *console, const char *message);

/* Prints the lines that wait and takes the progress bar off the terminal, before something is
 * written to stdout. */
void console_make_way(Console *console);

/* Prints a line on stdout at once. This call waits, since results are never dropped. Only the
 * format may have newlines; if a value has one, all but the leading newlines become "?". */
void console_print(Console *console, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For a result while other work goes on: if stdout takes nothing now, the line waits in memory. */
void console_print_soon(Console *console, const char *line);
/* Waits until the waiting lines are printed. FALSE if stdout has failed at any time. */
gboolean console_finish(Console *console);
/* console_print for a paragraph, which stands to the right of `lead`. */
void console_print_wrapped(Console *console, const char *lead, const char *text);
/* console_print for several lines, such as the help. */
void console_print_text(Console *console, const char *text);
void console_print_json(Console *console, const json_t *object);
/* Copies a file, if it is there, from *offset on, and moves *offset to its end. A file that has
 * shrunk is copied from its start. On a terminal, its control characters are replaced. */
void console_print_file(Console *console, const char *path, uint64_t *offset);
