/* console.h: messages and progress on stderr, and the log file. Safe from several threads. */
#pragma once

#include <stdio.h>

#include "task/driver.h"

typedef struct {
    GMutex mutex;
    gboolean quiet;
    gboolean terminal;
    gboolean bar_shown;
    FILE *file;
    double last_progress_s;
} Console;

void console_init(Console *console, gboolean quiet);
void console_clear(Console *console);

/* From now on, messages also go to this file, with the time. A log is never worth failing for. */
void console_log_to(Console *console, const char *path);

/* For QnRuntime.log and QnHost.progress; `user` is a Console. */
void console_log(void *user, QnLogLevel level, const char *message);
void console_progress(void *user, const QnProgress *progress);

void console_error(Console *console, const char *message);

/* Prints a line on stdout at once. */
void console_print(Console *console, const char *format, ...) G_GNUC_PRINTF(2, 3);
