/* xml.h: an XML file as people and BOINC write them, as a tree. It may be in UTF-16, and have stray
 * bytes, a bare & or <, any comment, text around its root, and no end tag for the root. */
#pragma once

#include <glib.h>

typedef struct QnElement QnElement;

struct QnElement {
    const char *tag;
    const char *name; /* Its attribute of that name, or NULL. */
    const char *text; /* Valid UTF-8 on one line, with no space at either end. */
    unsigned line;
    gboolean closed;  /* Only the root can be left open. */
    QnElement *child; /* The first. */
    QnElement *next;
};

typedef struct QnXml QnXml;

/* How many elements of one tag the root may hold. */
typedef struct {
    const char *tag;
    const char *plural; /* For the message. */
    unsigned most;
} QnXmlQuota;

/* The range of a number that says how large the job is. */
typedef struct {
    const char *path[4]; /* The tags from below the root down to it. "*" stands for any. */
    double min, max;
} QnXmlRange;

/* What one kind of file has of its own. The places that are not needed are left empty. */
typedef struct {
    const char *opaque[5]; /* The content of these elements is passed over. */
    QnXmlQuota quotas[2];
    QnXmlRange ranges[4];
} QnXmlRules;

/* `name` is for messages. Fails with QN_ERROR_INPUT. */
QnXml *qn_xml_new(GBytes *file, const char *name, const QnXmlRules *rules, GError **error);
void qn_xml_free(QnXml *xml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnXml, qn_xml_free)

/* The first step of qn_xml_new, which builds nothing. It fails only for the file's depth, its count
 * of elements, its entities, or a number above its range. */
gboolean qn_xml_check_bounds(GBytes *file, const char *name, const QnXmlRules *rules,
                             GError **error);

/* Stands for the file: its children are the outermost elements. */
const QnElement *qn_xml_top(const QnXml *xml);

gboolean qn_xml_is(const QnElement *element, const char *tag);

/* The last child with that tag, or NULL, and its text, or "". They accept a NULL `parent`. */
const QnElement *qn_xml_child(const QnElement *parent, const char *tag);
const char *qn_xml_text(const QnElement *parent, const char *tag);

/* The file as valid UTF-8 with no byte order mark. Fails with QN_ERROR_INPUT. */
char *qn_xml_decode(GBytes *file, const char *name, GError **error);
