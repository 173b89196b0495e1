/* tokens.h: a file as BOINC's parser sees it: a flat run of tags and texts. That parser knows no
 * encodings and no nesting, so it takes files that XML forbids and refuses some that XML allows. */
#pragma once

#include <glib.h>

typedef struct {
    gboolean is_tag;
    char *text;   /* A tag's first word and its slashes: "app", "/app", "flag/". */
    size_t bytes; /* That a text takes in the file, with any space after it. */
    unsigned line;
} QnToken;

/* Of QnToken, up to the end of `text` or a tag or comment that has none. *cut_line is that one's
 * line, or 0. */
GArray *qn_tokens_scan(const char *text, unsigned *cut_line);

/* Whether `token`, which may be NULL, is the tag `before` + `tag` + `after`. */
gboolean qn_token_is(const QnToken *token, const char *before, const char *tag, const char *after);
