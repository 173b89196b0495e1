/* tokens.h: a file as BOINC's parser sees it: a flat run of tags and texts. That parser knows no
 * encodings and no nesting, so it takes files that XML forbids and refuses some that XML allows. */
#pragma once

#include <glib.h>

typedef struct {
    gboolean is_tag;
    char *text;   /* A tag's first word and its slashes: "app", "/app", "flag/". */
    size_t bytes; /* The size of a text in the file, with any space after it. */
    unsigned line;
} QnToken;

/* An array of QnToken. It stops at the end of `text`, or at a tag or comment that never ends.
 * *cut_line is the line of that tag or comment, or 0. */
GArray *qn_tokens_scan(const char *text, unsigned *cut_line);

/* Whether `token`, which may be NULL, is the tag `before` + `tag` + `after`. */
gboolean qn_token_is(const QnToken *token, const char *before, const char *tag, const char *after);
