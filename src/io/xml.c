#include "io/xml.h"

#include <expat.h>

#include "base/error.h"
#include "io/text.h"

enum {
    MAX_DEPTH = 31,
    MAX_ELEMENTS = 2000000,
};

struct QnXml {
    GPtrArray *elements; /* The element that stands for the file comes first. */
    GStringChunk *strings;
};

/* Mending: what Expat would refuse is escaped or left out, and every line keeps its number. */

static gboolean starts(const char *at, const char *prefix)
{
    return strncmp(at, prefix, strlen(prefix)) == 0;
}

/* The place just past the next `text`, or NULL. */
static const char *past(const char *at, const char *text)
{
    const char *found = strstr(at, text);
    return found ? found + strlen(text) : NULL;
}

/* Whether the < at `at` begins a tag. */
static gboolean is_tag(const char *at)
{
    at += at[1] == '/' ? 2 : 1;
    return (g_ascii_isalpha(*at) || *at == '_') && at[strcspn(at, "<>")] == '>';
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
    const guint64 code =
        at[2] == 'x' ? g_ascii_strtoull(at + 3, &end, 16) : g_ascii_strtoull(at + 2, &end, 10);
    return *end == ';' && code >= ' ' && code < 0xD800;
}

/* A gap is a stretch that holds no elements. Returns the end of the gap that the < at `at` begins:
 * `at` if it begins none, and NULL if the gap never ends. */
static const char *end_of_gap(const char *at, const char *const *opaque)
{
    static const char *const gaps[][2] = {
        {"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<?", ">"}, {"<!DOCTYPE", ">"}};
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++) {
        if (starts(at, gaps[i][0]))
            return past(at + strlen(gaps[i][0]), gaps[i][1]);
    }
    for (; opaque && *opaque; opaque++) {
        if (starts(at + 1, *opaque) && at[1 + strlen(*opaque)] == '>') {
            g_autofree char *end_tag = g_strconcat("</", *opaque, ">", NULL);
            return past(at, end_tag);
        }
    }
    return at;
}

static void append_plain(GString *out, char c)
{
    g_string_append_c(out, (unsigned char)c < ' ' && c != '\n' && c != '\r' ? ' ' : c);
}

/* Appends the character at `at`, escaped if Expat would mistake it for markup. */
static void append_escaped(GString *out, const char *at)
{
    if (*at == '&' && !is_reference(at))
        g_string_append(out, "&amp;");
    else if (*at == '<' && !is_tag(at))
        g_string_append(out, "&lt;");
    else if (*at == ']' && starts(at, "]]>"))
        g_string_append(out, "&#93;");
    else
        append_plain(out, *at);
}

/* Appends the mended file to `out`. */
static gboolean mend(GBytes *file, const char *name, const char *const *opaque, GString *out,
                     GError **error)
{
    g_autoptr(GBytes) decoded = qn_text_decode(file, name, error);
    if (!decoded)
        return FALSE;
    gsize size = 0;
    const char *data = g_bytes_get_data(decoded, &size);
    g_autofree char *text = g_utf8_make_valid(size ? data : "", (gssize)size);
    for (const char *at = text; *at;) {
        const char *end = *at == '<' ? end_of_gap(at, opaque) : at;
        if (end == at) {
            append_escaped(out, at++);
            continue;
        }
        if (!end)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s:%u: the %s that starts here never ends; close it", name,
                           1 + qn_text_count_endings(text, (size_t)(at - text)),
                           starts(at, "<!--") ? "comment" : "section");
        if (starts(at, "<!DOCTYPE") && memchr(at, '[', (size_t)(end - at)))
            return qn_fail(error, QN_ERROR_UNSUPPORTED,
                           "%s:%u: entities cannot be declared here; remove the <!DOCTYPE>", name,
                           1 + qn_text_count_endings(text, (size_t)(at - text)));
        for (const gboolean verbatim = starts(at, "<![CDATA["); at < end; at++) {
            if (verbatim || *at == '\n')
                append_plain(out, *at);
        }
    }
    g_string_append_c(out, '\n');
    return TRUE;
}

/* Building the tree */

typedef struct {
    QnElement *element;
    QnElement *last_child;
    size_t text_start;
} Level;

typedef struct {
    QnXml *xml;
    XML_Parser parser;
    Level levels[MAX_DEPTH + 1];
    size_t depth;
    GString *text; /* The texts of the open elements, one after another. */
    gboolean too_deep, too_many;
} Builder;

static void start_element(void *user, const char *tag, const char **attributes)
{
    Builder *builder = user;
    QnXml *xml = builder->xml;
    builder->too_deep = builder->depth > MAX_DEPTH;
    builder->too_many = xml->elements->len > MAX_ELEMENTS;
    if (builder->too_deep || builder->too_many) {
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
    if (builder->too_deep || builder->too_many)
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
    if (builder->too_deep)
        return qn_fail(
            error, QN_ERROR_UNSUPPORTED,
            "%s:%u: the elements are nested too deeply, over %d; is this the right file?", name,
            line, MAX_DEPTH);
    if (builder->too_many)
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "%s:%u: there are over %d elements; is this the right file?", name, line,
                       MAX_ELEMENTS);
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

QnXml *qn_xml_new(GBytes *file, const char *name, const char *const *opaque, GError **error)
{
    /* This element stands for the file, and is left open. */
    g_autoptr(GString) mended = g_string_new("<quern.file>");
    if (!mend(file, name, opaque, mended, error))
        return NULL;
    g_autoptr(QnXml) xml = g_new(QnXml, 1);
    *xml = (QnXml){g_ptr_array_new_with_free_func(g_free), g_string_chunk_new(4096)};
    Builder builder = {.xml = xml, .parser = XML_ParserCreate("UTF-8"), .text = g_string_new(NULL)};
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, start_element, end_element);
    XML_SetCharacterDataHandler(builder.parser, add_text);
    XML_Parse(builder.parser, mended->str, (int)MIN(mended->len, G_MAXINT), XML_TRUE);
    const gboolean ok = judge_end(&builder, name, error);
    while (ok && builder.depth > 0)
        end_element(&builder, NULL);
    XML_ParserFree(builder.parser);
    g_string_free(builder.text, TRUE);
    return ok ? g_steal_pointer(&xml) : NULL;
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
