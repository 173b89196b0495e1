#include "io/xml_source.h"

#include "base/error.h"
#include "base/number.h"
#include "base/units.h"
#include "io/text.h"

enum {
    MAX_MARKUP = 2000000,
    MAX_UTF16_BYTES = 16 << 20, /* It must be decoded before its other bounds can be checked. */
};

/* UTF-8, which need not be valid nor end in a zero. */
typedef struct {
    const char *start, *end;
    const char *name;
    const QnXmlRules *rules;
} Source;

char *qn_xml_decode(GBytes *file, const char *name, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    if (size == 0)
        return g_strdup("");
    size_t mark = 0;
    const char *charset = qn_text_charset(data, size, &mark);
    if (!charset)
        return g_utf8_make_valid(data + mark, (gssize)(size - mark));
    g_autofree char *utf8 =
        g_convert(data + mark, (gssize)(size - mark), "UTF-8", charset, NULL, &size, NULL);
    if (utf8)
        return g_utf8_make_valid(utf8, (gssize)size);
    qn_error_set(error, QN_ERROR_INPUT, "%s:1: this is not valid %s; save the file as UTF-8", name,
                 charset);
    return NULL;
}

static gboolean starts(const Source *source, const char *at, const char *prefix)
{
    for (; *prefix && at < source->end && *at == *prefix; at++)
        prefix++;
    return !*prefix;
}

/* Just past the next `text`, or NULL. */
static const char *past(const Source *source, const char *at, const char *text)
{
    const char *found = memmem(at, (size_t)(source->end - at), text, strlen(text));
    return found ? found + strlen(text) : NULL;
}

static unsigned line_at(const Source *source, const char *at)
{
    unsigned line = 1;
    for (const char *text = source->start; text < at; text++)
        line += *text == '\n';
    return line;
}

/* For the < at `at`. */
static gboolean is_tag(const Source *source, const char *at)
{
    at += 1 + starts(source, at, "</");
    if (at == source->end || (!g_ascii_isalpha(*at) && *at != '_'))
        return FALSE;
    while (at < source->end && *at != '<' && *at != '>')
        at++;
    return starts(source, at, ">");
}

/* Where a stretch that starts with the < at `at`, and holds no elements, ends: `at` if there is
 * none, and NULL if it has no end. */
static const char *end_of_gap(const Source *source, const char *at)
{
    static const char *const gaps[][2] = {
        {"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", ">"}, {"<!DOCTYPE", ">"}};
    if (starts(source, at, "</"))
        return at;
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
        if (starts(source, at, gaps[i][0]))
            return past(source, at + strlen(gaps[i][0]), gaps[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(source->rules->opaque); i++) {
        const char *tag = source->rules->opaque[i];
        if (!tag || !starts(source, at + 1, tag) || !starts(source, at + 1 + strlen(tag), ">"))
            continue;
        g_autofree char *end_tag = g_strconcat("</", tag, ">", NULL);
        return past(source, at, end_tag);
    }
    return at;
}

/* The bounds */

typedef struct {
    const char *start;
    size_t size;
} Name;

typedef struct {
    Name open[QN_XML_MAX_DEPTH];
    size_t depth;
    gboolean is_lost; /* At a fault, where Expat will stop and say what is wrong. */
    unsigned counts[G_N_ELEMENTS((QnXmlRules){0}.quotas)];
} Nesting;

static Name name_at(const char *start)
{
    const char *end = start;
    while (*end != '>' && *end != '/' && (guchar)*end > ' ')
        end++;
    return (Name){start, (size_t)(end - start)};
}

static gboolean are_equal(Name a, Name b)
{
    return a.size == b.size && memcmp(a.start, b.start, a.size) == 0;
}

static gboolean is_named(Name name, const char *tag)
{
    return are_equal(name, (Name){tag, strlen(tag)});
}

/* The > of the start tag at `at`, which is not one within quotes; or NULL. */
static const char *end_of_tag(const Source *source, const char *at)
{
    char quote = 0;
    for (at++; at < source->end && *at != '<'; at++) {
        if (quote)
            quote = *at == quote ? 0 : quote;
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (*at == '>')
            return at;
    }
    return NULL;
}

gboolean qn_xml_refuse_depth(const char *name, unsigned line, GError **error)
{
    return qn_fail(error, QN_ERROR_INPUT,
                   "%s:%u: the elements are nested too deeply, over %d; is this the right file?",
                   name, line, QN_XML_MAX_DEPTH);
}

static gboolean check_quotas(const Source *source, Name name, Nesting *nesting, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(nesting->counts); i++) {
        const QnXmlQuota *quota = &source->rules->quotas[i];
        if (quota->tag && is_named(name, quota->tag) && ++nesting->counts[i] > quota->most)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s:%u: there are over %u %s, which is more than quern explains",
                           source->name, line_at(source, name.start), quota->most, quota->plural);
    }
    return TRUE;
}

/* Whether the innermost open element is the one that the range is for. */
static gboolean is_in_range_element(const Nesting *nesting, const QnXmlRange *range)
{
    size_t steps = 0;
    while (steps < G_N_ELEMENTS(range->path) && range->path[steps])
        steps++;
    if (steps == 0 || nesting->depth != steps + 1)
        return FALSE;
    while (steps > 0 && (*range->path[steps - 1] == '*' ||
                         is_named(nesting->open[steps], range->path[steps - 1])))
        steps--;
    return steps == 0;
}

/* `text` follows the start tag. What is no plain number is left to the reader of the tree. */
static gboolean check_range(const Source *source, const char *text, Name name,
                            const QnXmlRange *range, GError **error)
{
    const char *end = memchr(text, '<', MIN((size_t)(source->end - text), QN_NUMBER_MAX_LENGTH));
    g_autofree char *number = g_strstrip(g_strndup(text, end ? (gsize)(end - text) : 0));
    double value = 0;
    if (!qn_number_read(number, strchr(number, '\0'), '.', &value) || !(value > range->max))
        return TRUE;
    g_autofree char *what = g_strdup_printf(
        "%s:%u: <%.*s>", source->name, line_at(source, name.start), (int)name.size, name.start);
    return qn_parse_number(what, number, range->min, range->max, &value, error);
}

static gboolean follow_tag(const Source *source, const char *at, Nesting *nesting, GError **error)
{
    if (at[1] == '/') {
        nesting->is_lost =
            nesting->depth == 0 || !are_equal(nesting->open[--nesting->depth], name_at(at + 2));
        return TRUE;
    }
    const char *end = end_of_tag(source, at);
    nesting->is_lost = !end;
    if (!end)
        return TRUE;
    if (nesting->depth == QN_XML_MAX_DEPTH)
        return qn_xml_refuse_depth(source->name, line_at(source, at), error);
    const Name name = name_at(at + 1);
    if (nesting->depth == 1 && !check_quotas(source, name, nesting, error))
        return FALSE;
    if (end[-1] == '/')
        return TRUE;
    nesting->open[nesting->depth++] = name;
    for (size_t i = 0; i < G_N_ELEMENTS(source->rules->ranges); i++) {
        const QnXmlRange *range = &source->rules->ranges[i];
        if (is_in_range_element(nesting, range))
            return check_range(source, end + 1, name, range, error);
    }
    return TRUE;
}

/* It takes the text apart as the mending does. */
static gboolean check_elements(const Source *source, GError **error)
{
    Nesting nesting = {0};
    for (const char *at = source->start;
         at && (at = memchr(at, '<', (size_t)(source->end - at)));) {
        const char *end = end_of_gap(source, at);
        if (end && end > at && starts(source, at, "<!DOCTYPE") &&
            memchr(at, '[', (size_t)(end - at)))
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s:%u: entities cannot be declared here; remove the <!DOCTYPE>",
                           source->name, line_at(source, at));
        if (end == at && !nesting.is_lost && is_tag(source, at) &&
            !follow_tag(source, at, &nesting, error))
            return FALSE;
        at = end == at ? at + 1 : end;
    }
    return TRUE;
}

/* Each may become an element or be escaped. */
static gboolean check_markup(const Source *source, GError **error)
{
    size_t count = 0;
    for (const char *at = source->start; at + 1 < source->end && count <= MAX_MARKUP; at++)
        count += (*at == '<' && (at[1] != '/' || !is_tag(source, at))) || *at == '&' ||
                 (*at == ']' && at[1] == ']');
    return count <= MAX_MARKUP ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s:1: there are over %d elements and references; is this the right file?",
                   source->name, MAX_MARKUP);
}

gboolean qn_xml_check_bounds(GBytes *file, const char *name, const QnXmlRules *rules,
                             GError **error)
{
    gsize size = 0;
    const char *text = g_bytes_get_data(file, &size);
    const gboolean is_utf16 = size > 0 && qn_text_charset(text, size, &(size_t){0});
    if (is_utf16 && size > MAX_UTF16_BYTES)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s:1: a file in UTF-16 may have %s, and this has %s; save it as UTF-8",
                       name, qn_format_size(MAX_UTF16_BYTES).text, qn_format_size(size).text);
    g_autofree char *decoded = is_utf16 ? qn_xml_decode(file, name, NULL) : NULL;
    if (size == 0 || (is_utf16 && !decoded))
        return TRUE;
    const Source source = {decoded ? decoded : text, decoded ? strchr(decoded, '\0') : text + size,
                           name, rules};
    return check_markup(&source, error) && check_elements(&source, error);
}

/* Mending, for which the text is valid and ends in a zero */

static gboolean is_reference(const Source *source, const char *at)
{
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (starts(source, at, names[i]))
            return TRUE;
    }
    if (at[1] != '#')
        return FALSE;
    char *end = NULL;
    const gboolean hex = at[2] == 'x';
    const guint64 code = g_ascii_strtoull(at + 2 + hex, &end, hex ? 16 : 10);
    return *end == ';' && code >= ' ' && code < 0xD800;
}

static void append_plain(GString *out, char c)
{
    g_string_append_c(out, (unsigned char)c < ' ' && c != '\n' && c != '\r' ? ' ' : c);
}

/* Returns where the next piece starts, or NULL if this one has no end. */
static const char *mend_piece(const Source *source, const char *at, GString *out)
{
    const char *end = *at == '<' ? end_of_gap(source, at) : at;
    if (end != at) {
        const gboolean verbatim = starts(source, at, "<![CDATA[");
        for (; end && at < end; at++) {
            if (verbatim || *at == '\n')
                append_plain(out, *at);
        }
        return end;
    }
    if ((*at == '&' && !is_reference(source, at)) || (*at == '<' && !is_tag(source, at)) ||
        starts(source, at, "]]>"))
        g_string_append_printf(out, "&#%d;", *at);
    else
        append_plain(out, *at);
    return at + 1;
}

char *qn_xml_mend(GBytes *file, const char *name, const QnXmlRules *rules, GError **error)
{
    g_autofree char *text = qn_xml_decode(file, name, error);
    if (!text)
        return NULL;
    const Source source = {text, strchr(text, '\0'), name, rules};
    g_autoptr(GString) out = g_string_new("<quern.file>");
    for (const char *at = text, *next = NULL; *at; at = next) {
        next = mend_piece(&source, at, out);
        if (!next) {
            qn_error_set(error, QN_ERROR_INPUT,
                         "%s:%u: the %s that starts here never ends; close it", name,
                         line_at(&source, at), starts(&source, at, "<!--") ? "comment" : "section");
            return NULL;
        }
    }
    g_string_append_c(out, '\n');
    return g_string_free(g_steal_pointer(&out), FALSE);
}
