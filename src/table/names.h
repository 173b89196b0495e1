/* names.h: the names and units of a text table's columns, in the ways that files give them. Each
 * function works on an array of QnColumn. */
#pragma once

#include "table/table.h"

/* An empty array of QnColumn, which frees their texts. */
GArray *qn_columns_new(void);

/* Replaces the columns by the ones that a header line names. A header is often not delimited as its
 * rows are, so if `delimiter` does not give `width` names, other delimiters are tried. A `width` of
 * 0 takes any number of names. */
void qn_names_from_header(const char *line, char delimiter, size_t width, GArray *columns);

/* How many columns have a usual name of a coordinate or of a bin's edge. */
unsigned qn_names_known(const GArray *columns);

/* Whether the line is a row of units for the columns. If so, the columns take the units. */
gboolean qn_names_take_units(const char *line, char delimiter, GArray *columns);

/* A comment of ECSV, such as "- {name: ra, unit: rad}", gives that column its unit. */
void qn_names_take_ecsv(const char *comment, GArray *columns);

/* A comment of SExtractor's, such as "2 ALPHA_J2000 Right ascension [deg]", names that column. */
void qn_names_take_numbered(const char *comment, GArray *columns);
