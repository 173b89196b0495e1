/* fuzz_input.h: turns the fuzzer's bytes into what a reader needs. Paths are from the current
 * folder.
 */
#pragma once

#include "base/files.h"
#include "cli/command.h"
#include "support.h"

/* An input may hold several things, with a line of "~~" between. One that it lacks is empty. */
GBytes *input_part(GBytes *input, unsigned index);
char *input_text(GBytes *input, unsigned index);

gboolean starts_with(GBytes *bytes, const char *start);

/* These take their bytes. The first also makes the file's folder. */
void put_file(const char *path, GBytes *content);
/* With a true CRC-32 in the last four, or no input would get past it. */
GBytes *with_checksum(GBytes *bytes);
/* With no slash that could lead a path out of the folder. */
GBytes *confined(GBytes *bytes);

/* A FITS file from the parts of `input`: in turn a header, with a card on each line, and data. */
GBytes *as_fits(GBytes *input);

/* Locks the file as its live maker would, until the descriptor is closed. */
QnFd hold_file(const char *path);

/* Words have spaces between them, and a tab stands for a space within one. */
GStrv split_words(const char *text);
/* Runs the line's command in this process. */
void run_command_line(const CommandLine *line);

/* A call either succeeds or says why not. Clears *error, and returns `ok`. */
static inline gboolean answered(gboolean ok, GError **error)
{
    if (ok && *error)
        g_error("a success with the error: %s", (*error)->message);
    g_assert(ok || *error);
    if (!ok)
        qn_error_status(*error);
    g_clear_error(error);
    return ok;
}
