#include "io/display.h"

/* Unicode's line separators and its overrides of the direction count as controls too. */
static gboolean is_control(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

char *qn_text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar c = g_utf8_get_char(at);
        g_string_append_unichar(safe, is_control(c) ? '?' : c);
    }
    return g_string_free(safe, FALSE);
}

const char *qn_text_keep(GStringChunk *strings, const char *text)
{
    g_autofree char *safe = text ? qn_text_printable(text) : NULL;
    return safe ? g_string_chunk_insert_const(strings, safe) : NULL;
}

const char *qn_text_keep_format(GStringChunk *strings, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    return qn_text_keep(strings, text);
}

char *qn_text_shorten(const char *text, size_t characters)
{
    static const char dots[] = "...";
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    if ((size_t)g_utf8_strlen(valid, -1) <= characters)
        return g_steal_pointer(&valid);
    const size_t kept = characters - MIN(characters, strlen(dots));
    *g_utf8_offset_to_pointer(valid, (glong)kept) = '\0';
    return g_strdup_printf("%s%.*s", valid, (int)(characters - kept), dots);
}

char *qn_log_line(const char *prefix, const char *message)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%Y-%m-%d %H:%M:%S");
    g_autofree char *safe = qn_text_printable(message);
    return g_strdup_printf("%s %s%s\n", time, prefix, safe);
}

GStrv qn_text_wrap(const char *text, size_t columns)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    while (*text) {
        size_t length = strcspn(text, " ");
        while (text[length] && length + 1 + strcspn(text + length + 1, " ") <= columns)
            length += 1 + strcspn(text + length + 1, " ");
        g_autofree char *line = g_strndup(text, length);
        g_strv_builder_add(lines, line);
        text += text[length] ? length + 1 : length;
    }
    return g_strv_builder_end(lines);
}

char *qn_shell_word(const char *word)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-+=.,:/@%";
    return *word && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}
