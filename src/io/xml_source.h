/* xml_source.h: what xml.c needs done to a file's text before Expat gets it. */
#pragma once

#include "io/xml.h"

enum {
    QN_XML_MAX_DEPTH = 31,
};

/* Sets QN_ERROR_INPUT, and returns FALSE. */
gboolean qn_xml_refuse_depth(const char *name, unsigned line, GError **error);

/* What Expat would refuse is escaped or left out, and every line keeps its number. The result opens
 * an element for the file, and leaves it open. Fails with QN_ERROR_INPUT. */
char *qn_xml_mend(GBytes *file, const char *name, const QnXmlRules *rules, GError **error);
