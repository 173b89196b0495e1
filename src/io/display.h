/* display.h: text of any origin, made fit for a terminal, a log or a shell. */
#pragma once

#include <glib.h>

/* A copy that is safe on a terminal and in a log: one line, with no control character and no
 * character that turns the direction of writing. */
char *qn_text_printable(const char *text);

/* A printable copy of a text, or of a formatted one, that `strings` owns. NULL gives NULL. */
const char *qn_text_keep(GStringChunk *strings, const char *text);
const char *qn_text_keep_format(GStringChunk *strings, const char *format, va_list args)
    G_GNUC_PRINTF(2, 0);

/* A copy in valid UTF-8, no longer than `characters`. It ends with "..." if it was cut. */
char *qn_text_shorten(const char *text, size_t characters);

/* A line for a log file: the local time, then the prefix and the message, made printable. */
char *qn_log_line(const char *prefix, const char *message);

/* Breaks at spaces. A word that is longer than a line stays whole. */
GStrv qn_text_wrap(const char *text, size_t columns);

/* A copy of the word, quoted for a shell if it needs to be. */
char *qn_shell_word(const char *word);
