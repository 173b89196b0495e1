/* fields.h: a text header of names and values, as .inf and PSRDADA files have. */
#pragma once

#include <glib.h>

/* Names, in lower case, to values. With a `separator` of ' ', any blank is one and # starts a
 * comment. The first value of a name counts. */
GHashTable *qn_fields_read(GBytes *text, const char *path, char separator, GError **error);

/* The value of that name, or else of one that begins with it and a blank; or "". */
const char *qn_fields_text(GHashTable *fields, const char *name);

/* One that is missing leaves *value as it is, and is an error if that is NaN. */
gboolean qn_fields_number(GHashTable *fields, const char *name, double min, double max,
                          double *value, GError **error);
