#include "queue/xml.h"

#include <expat.h>

#include "base/error.h"
#include "base/text.h"

enum {
    MAX_DEPTH = 32,
    MAX_MARKUP = 2000000,
};

struct QnXml {
    GPtrArray *elements; /* The top comes first. */
    GStringChunk *strings;
};

typedef struct {
    QnElement *element;
    QnElement *last_child;
    size_t text_start;
} Level;

typedef struct {
    QnXml *xml;
    XML_Parser parser;
    Level levels[MAX_DEPTH];
    size_t depth;
    GString *text;      /* Of the open elements, one after another. */
    gboolean in_excess; /* The file breaks a bound. */
} Builder;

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

/* Mending: what Expat would refuse is escaped or left out, and every line keeps its number. */

static gboolean starts(const char *at, const char *prefix)
{
    return strncmp(at, prefix, strlen(prefix)) == 0;
}

static gboolean is_reference(const char *at)
{
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (starts(at, names[i]))
            return TRUE;
    }
    if (at[1] != '#')
        return FALSE;
    char *end = NULL;
    const gboolean hex = at[2] == 'x';
    const guint64 code = g_ascii_strtoull(at + 2 + hex, &end, hex ? 16 : 10);
    return *end == ';' && code >= ' ' && code < 0xD800;
}

static gboolean is_tag(const char *at)
{
    const char *name = at + 1 + (at[1] == '/');
    return (g_ascii_isalpha(*name) || *name == '_') && name[strcspn(name, "<>")] == '>';
}

/* Where a stretch that starts at `at` and is to be left out ends: `at` if there is none, and NULL
 * if it has no end. */
static const char *end_of_gap(const char *at, const char *const *opaque)
{
    static const char *const gaps[][2] = {{"<!--", "-->"}, {"<?", ">"}, {"<!DOCTYPE", ">"}};
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
        if (!starts(at, gaps[i][0]))
            continue;
        const char *end = strstr(at + strlen(gaps[i][0]), gaps[i][1]);
        return end ? end + strlen(gaps[i][1]) : NULL;
    }
    for (; opaque && *opaque; opaque++) {
        if (!starts(at + 1, *opaque) || at[1 + strlen(*opaque)] != '>')
            continue;
        g_autofree char *end_tag = g_strdup_printf("</%s>", *opaque);
        const char *end = strstr(at, end_tag);
        return end ? end + strlen(end_tag) : NULL;
    }
    return at;
}

static void append_plain(GString *out, char c)
{
    g_string_append_c(out, (unsigned char)c < ' ' && c != '\n' && c != '\r' ? ' ' : c);
}

/* Returns where the next piece starts, or NULL if this one has no end. */
static const char *mend_piece(GString *out, const char *at, const char *const *opaque)
{
    if (*at != '<' && *at != '&' && *at != ']') {
        append_plain(out, *at);
        return at + 1;
    }
    const gboolean verbatim = starts(at, "<![CDATA[");
    const char *end = verbatim ? strstr(at, "]]>") : *at == '<' ? end_of_gap(at, opaque) : at;
    if (!end)
        return NULL;
    if (end > at) {
        for (end += verbatim ? strlen("]]>") : 0; at < end; at++) {
            if (verbatim || *at == '\n')
                append_plain(out, *at);
        }
        return end;
    }
    if ((*at == '&' && !is_reference(at)) || (*at == '<' && !is_tag(at)) || starts(at, "]]>"))
        g_string_append_printf(out, "&#%d;", *at);
    else
        append_plain(out, *at);
    return at + 1;
}

static unsigned line_at(const char *text, const char *at)
{
    unsigned line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

/* The result opens an element for the file, and leaves it open. */
static char *mend(Builder *builder, const char *text, const char *name, const char *const *opaque,
                  GError **error)
{
    g_autoptr(GString) out = g_string_new("<quern.file>");
    for (const char *at = text, *next = NULL; *at; at = next) {
        next = mend_piece(out, at, opaque);
        if (!next) {
            qn_error_set(error, QN_ERROR_INPUT,
                         "%s:%u: the %s that starts here never ends; close it", name,
                         line_at(text, at), starts(at, "<!--") ? "comment" : "section");
            return NULL;
        }
        if (starts(at, "<!DOCTYPE") && memchr(at, '[', (size_t)(next - at))) {
            builder->in_excess = TRUE;
            qn_error_set(error, QN_ERROR_INPUT,
                         "%s:%u: entities cannot be declared here; remove the <!DOCTYPE>", name,
                         line_at(text, at));
            return NULL;
        }
    }
    g_string_append_c(out, '\n');
    return g_string_free(g_steal_pointer(&out), FALSE);
}

/* Building the tree */

static void start_element(void *user, const char *tag, const char **attributes)
{
    Builder *builder = user;
    QnXml *xml = builder->xml;
    if (builder->depth == MAX_DEPTH) {
        builder->in_excess = TRUE;
        XML_StopParser(builder->parser, XML_FALSE);
        return;
    }
    QnElement *element = g_new(QnElement, 1);
    *element = (QnElement){.tag = g_string_chunk_insert_const(xml->strings, tag),
                           .text = "",
                           .line = (unsigned)XML_GetCurrentLineNumber(builder->parser)};
    for (; *attributes; attributes += 2) {
        if (g_str_equal(attributes[0], "name"))
            element->name = g_string_chunk_insert(xml->strings, attributes[1]);
    }
    g_ptr_array_add(xml->elements, element);
    if (builder->depth > 0) {
        Level *parent = &builder->levels[builder->depth - 1];
        *(parent->last_child ? &parent->last_child->next : &parent->element->child) = element;
        parent->last_child = element;
    }
    builder->levels[builder->depth++] = (Level){element, NULL, builder->text->len};
}

static void add_text(void *user, const char *text, int size)
{
    g_string_append_len(((Builder *)user)->text, text, size);
}

static void end_element(void *user, const char *tag)
{
    Builder *builder = user;
    if (builder->in_excess)
        return;
    const Level *level = &builder->levels[--builder->depth];
    g_autofree char *text = qn_text_tidy(builder->text->str + level->text_start,
                                         builder->text->len - level->text_start);
    level->element->text = g_string_chunk_insert(builder->xml->strings, g_strstrip(text));
    level->element->closed = tag != NULL;
    g_string_truncate(builder->text, level->text_start);
}

static gboolean judge_end(const Builder *builder, const char *name, GError **error)
{
    const enum XML_Error code = XML_GetErrorCode(builder->parser);
    const unsigned line = (unsigned)XML_GetCurrentLineNumber(builder->parser);
    const QnElement *open = builder->depth > 1 ? builder->levels[builder->depth - 1].element : NULL;
    if (builder->in_excess)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "%s:%u: the elements are nested too deeply, over %d; is this the right file?", name,
            line, MAX_DEPTH - 1);
    if (code == XML_ERROR_NO_ELEMENTS && builder->depth <= 2)
        return TRUE;
    if (open && code == XML_ERROR_NO_ELEMENTS)
        return qn_fail(error, QN_ERROR_INPUT, "%s:%u: <%.40s> is never closed; add </%.40s>", name,
                       open->line, open->tag, open->tag);
    if (open && code == XML_ERROR_TAG_MISMATCH)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s:%u: this end tag does not close the <%.40s> of line %u; put </%.40s> "
                       "there first, or remove it",
                       name, line, open->tag, open->line, open->tag);
    return qn_fail(error, QN_ERROR_INPUT, "%s:%u: %s; check the tags on that line", name, line,
                   code ? XML_ErrorString(code) : "an end tag too many");
}

/* Each may become an element or be escaped, so they are counted before anything is made. */
static gboolean check_markup(Builder *builder, GBytes *file, const char *name, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    size_t count = 0;
    for (size_t i = 0; i + 1 < size && count <= MAX_MARKUP; i++)
        count += (data[i] == '<' && data[i + 1] != '/') || data[i] == '&' ||
                 (data[i] == ']' && data[i + 1] == ']');
    builder->in_excess = count > MAX_MARKUP;
    return !builder->in_excess ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s:1: there are over %d elements and references; is this the right file?", name,
                   MAX_MARKUP);
}

static QnXml *build(Builder *builder, GBytes *file, const char *name, const char *const *opaque,
                    GError **error)
{
    char *text = check_markup(builder, file, name, error) ? qn_xml_decode(file, name, error) : NULL;
    g_autofree char *mended = text ? mend(builder, text, name, opaque, error) : NULL;
    g_free(text);
    if (!mended)
        return NULL;
    g_autoptr(QnXml) xml = g_new(QnXml, 1);
    *xml = (QnXml){g_ptr_array_new_with_free_func(g_free), g_string_chunk_new(4096)};
    builder->xml = xml;
    builder->text = g_string_new(NULL);
    builder->parser = XML_ParserCreate("UTF-8");
    XML_SetUserData(builder->parser, builder);
    XML_SetElementHandler(builder->parser, start_element, end_element);
    XML_SetCharacterDataHandler(builder->parser, add_text);
    XML_Parse(builder->parser, mended, (int)MIN(strlen(mended), G_MAXINT), XML_TRUE);
    const gboolean ok = judge_end(builder, name, error);
    while (ok && builder->depth > 0)
        end_element(builder, NULL);
    XML_ParserFree(builder->parser);
    g_string_free(builder->text, TRUE);
    return ok ? g_steal_pointer(&xml) : NULL;
}

QnXml *qn_xml_new(GBytes *file, const char *name, const char *const *opaque, GError **error)
{
    return build(&(Builder){0}, file, name, opaque, error);
}

gboolean qn_xml_check_bounds(GBytes *file, const char *name, GError **error)
{
    Builder builder = {0};
    g_autoptr(GError) cause = NULL;
    qn_xml_free(build(&builder, file, name, NULL, &cause));
    return !builder.in_excess || qn_fail_with(error, &cause);
}

void qn_xml_free(QnXml *xml)
{
    if (!xml)
        return;
    g_ptr_array_unref(xml->elements);
    g_string_chunk_free(xml->strings);
    g_free(xml);
}

const QnElement *qn_xml_top(const QnXml *xml)
{
    return xml->elements->pdata[0];
}

gboolean qn_xml_is(const QnElement *element, const char *tag)
{
    return g_str_equal(element->tag, tag);
}

const QnElement *qn_xml_child(const QnElement *parent, const char *tag)
{
    const QnElement *found = NULL;
    for (const QnElement *child = parent ? parent->child : NULL; child; child = child->next)
        found = qn_xml_is(child, tag) ? child : found;
    return found;
}

const char *qn_xml_text(const QnElement *parent, const char *tag)
{
    const QnElement *child = qn_xml_child(parent, tag);
    return child ? child->text : "";
}
