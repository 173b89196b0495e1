#include "io/xml.h"

#include <expat.h>

#include "base/error.h"
#include "io/text.h"
#include "io/xml_source.h"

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
    Level levels[QN_XML_MAX_DEPTH + 1];
    size_t depth;
    GString *text; /* Of the open elements, one after another. */
    gboolean too_deep;
} Builder;

static void start_element(void *user, const char *tag, const char **attributes)
{
    Builder *builder = user;
    QnXml *xml = builder->xml;
    if (builder->depth == G_N_ELEMENTS(builder->levels)) {
        builder->too_deep = TRUE;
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
    if (builder->too_deep)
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
        return qn_xml_refuse_depth(name, line, error);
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

QnXml *qn_xml_new(GBytes *file, const char *name, const QnXmlRules *rules, GError **error)
{
    g_autofree char *mended = qn_xml_check_bounds(file, name, rules, error)
                                  ? qn_xml_mend(file, name, rules, error)
                                  : NULL;
    if (!mended)
        return NULL;
    g_autoptr(QnXml) xml = g_new(QnXml, 1);
    *xml = (QnXml){g_ptr_array_new_with_free_func(g_free), g_string_chunk_new(4096)};
    Builder builder = {.xml = xml, .parser = XML_ParserCreate("UTF-8"), .text = g_string_new(NULL)};
    XML_SetUserData(builder.parser, &builder);
    XML_SetElementHandler(builder.parser, start_element, end_element);
    XML_SetCharacterDataHandler(builder.parser, add_text);
    XML_Parse(builder.parser, mended, (int)MIN(strlen(mended), G_MAXINT), XML_TRUE);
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
