#include "boinc/tokens.h"

#include "io/text.h"

#define SPACE " \t\n\v\f\r"

enum {
    MAX_TAG_BYTES = 4096,
};

static void token_clear(void *token)
{
    g_free(((QnToken *)token)->text);
}

static char *tag_of(const char *start, const char *end)
{
    GString *tag = g_string_new(NULL);
    gboolean in_first_word = TRUE;
    for (const char *at = start; at < end && tag->len < MAX_TAG_BYTES; at++) {
        in_first_word &= !strchr(SPACE, *at);
        if (in_first_word || *at == '/')
            g_string_append_c(tag, *at);
    }
    return g_string_free(tag, FALSE);
}

/* Sets *c to what the reference at `at` stands for, and returns its length; 0 if there is none. */
static size_t read_reference(const char *at, char *c)
{
    static const char *const names[] = {"&lt;", "&gt;", "&quot;", "&apos;", "&amp;"};
    static const char meanings[] = "<>\"'&";
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (strncmp(at, names[i], strlen(names[i])) == 0) {
            *c = meanings[i];
            return strlen(names[i]);
        }
    }
    if (at[0] != '&' || at[1] != '#' || !g_ascii_isdigit(at[2]))
        return 0;
    char *end = NULL;
    const guint64 code = g_ascii_strtoull(at + 2, &end, 10);
    if (*end != ';' || code == 0 || code > G_MAXUINT8)
        return 0;
    *c = (char)code;
    return (size_t)(end + 1 - at);
}

static char *text_of(const char *start, const char *end, gboolean escaped)
{
    GString *text = g_string_new(NULL);
    for (const char *at = start; at < end;) {
        char c = *at;
        const size_t length = escaped && c == '&' ? read_reference(at, &c) : 0;
        g_string_append_c(text, c);
        at += MAX(length, 1);
    }
    return g_strstrip(g_string_free(text, FALSE));
}

/* Returns where the token ends, or NULL if it never ends. A comment leaves token->text NULL. */
static const char *scan(const char *at, QnToken *token)
{
    static const char cdata[] = "<![CDATA[";
    const char *end = NULL;
    if (*at != '<') {
        end = at + strcspn(at, "<");
        token->bytes = (size_t)(end - at);
        token->text = text_of(at, end, TRUE);
        return end;
    }
    if (strncmp(at, "<!--", strlen("<!--")) == 0) {
        end = strstr(at + strlen("<!--"), "-->");
        return end ? end + strlen("-->") : NULL;
    }
    if (strncmp(at, cdata, strlen(cdata)) == 0) {
        end = strstr(at, "]]>");
        token->text = end ? text_of(at + strlen(cdata), end, FALSE) : NULL;
        token->bytes = end ? (size_t)(end - at) : 0;
        return end ? end + strlen("]]>") : NULL;
    }
    end = strchr(at, '>');
    token->is_tag = TRUE;
    token->text = end ? tag_of(at + 1, end) : NULL;
    return end ? end + 1 : NULL;
}

GArray *qn_tokens_scan(const char *text, unsigned *cut_line)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(QnToken));
    g_array_set_clear_func(tokens, token_clear);
    QnToken token = {.line = 1};
    const char *counted = text;
    const char *at = text;
    while (at && *(at += strspn(at, SPACE))) {
        token = (QnToken){.line = token.line};
        token.line += qn_text_count_endings(counted, (size_t)(at - counted));
        counted = at;
        at = scan(at, &token);
        if (token.text)
            g_array_append_val(tokens, token);
    }
    *cut_line = at ? 0 : token.line;
    return tokens;
}

gboolean qn_token_is(const QnToken *token, const char *before, const char *tag, const char *after)
{
    return token && token->is_tag && g_str_has_prefix(token->text, before) &&
           g_str_has_prefix(token->text + strlen(before), tag) &&
           g_str_equal(token->text + strlen(before) + strlen(tag), after);
}
