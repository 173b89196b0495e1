/* xml.h: an XML file as people and BOINC write them, as a tree. The file may be in UTF-16, and have
 * stray bytes, a bare & or <, any comment, text around its root, and no end tag for the root. */
#pragma once

#include <glib.h>

typedef struct QnElement QnElement;

struct QnElement {
    const char *tag;
    const char *name; /* The value of its attribute "name", or NULL. */
    const char *text; /* Valid UTF-8 on one line, with no space at either end. */
    unsigned line;
    gboolean closed;  /* Only the root can be left open. */
    QnElement *child; /* The first child. */
    QnElement *next;
};

typedef struct QnXml QnXml;

/* `name` is for messages. The content of the elements whose tags are in `opaque` is passed over;
 * that list ends with NULL, or is NULL. Fails with QN_ERROR_UNSUPPORTED for a file that is nested
 * too deeply, has too many elements or declares entities, and else with QN_ERROR_INPUT. */
QnXml *qn_xml_new(GBytes *file, const char *name, const char *const *opaque, GError **error);
void qn_xml_free(QnXml *xml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnXml, qn_xml_free)

/* An element that stands for the file: its children are the outermost elements. */
const QnElement *qn_xml_top(const QnXml *xml);

gboolean qn_xml_is(const QnElement *element, const char *tag);

/* The last child with `tag`, or NULL; and that child's text, or "". `parent` may be NULL. */
const QnElement *qn_xml_child(const QnElement *parent, const char *tag);
const char *qn_xml_text(const QnElement *parent, const char *tag);
