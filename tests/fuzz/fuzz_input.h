/* fuzz_input.h: turns the fuzzer's bytes into what a reader needs. Paths are from the current
 * folder.
 */
#pragma once

#include "base/files.h"
#include "cli/command.h"
#include "support/support.h"

#define BETWEEN_PARTS "\n~~\n"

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
/* With no slash and no "..", for words that a command will act on. */
GBytes *without_paths(GBytes *bytes);
GString *string_of(GBytes *bytes);
/* As a file of PRPLL's for that exponent, with a true checksum if it has one before its residue. */
GBytes *with_owl_checksum(GBytes *bytes, uint32_t p);
/* As a proof or certificate of genefer's, with a true trailer. */
GBytes *with_trailer(GBytes *bytes, gboolean is_cert);

/* A FITS file from the parts of `input`: in turn a header, with a card on each line, and data. */
GBytes *as_fits(GBytes *input);

/* queue.db, with the jobs and the throughput records of the first two parts: a row on each line,
 * with bars between its values, of which an empty one is NULL. A loose one takes any value in any
 * column. */
void put_store(GBytes *input, gboolean is_loose);

/* Links to the input files of samples.c; and then the job of that name in fuzz_phases.c, which
 * stays until the next call for it. NULL if there is none, or if it refuses its files. */
void link_inputs(void);
const QnJob *job_named(const char *name);

/* Locks the file as its live maker would, until the descriptor is closed. */
QnFd hold_file(const char *path);

/* Words have spaces between them, and a tab stands for a space within one. */
GStrv split_words(const char *text);
/* Runs the line's command in this process. */
void run_command_line(const CommandLine *line);
/* The same, if the words make a command line. */
void run_words(const char *text);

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
