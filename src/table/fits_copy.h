/* fits_copy.h: a FITS file again, with one more column in a table. */
#pragma once

#include "table/table.h"

/* The whole file of `table`, unpacked, in which the table has a column `name` of doubles. The
 * column takes the place of all that have its name, in any case. `values` has one for each of the
 * table's `rows`. The other extensions keep their bytes. Fails with QN_ERROR_INPUT, also for a
 * table that is not a binary one of a FITS file, and with QN_ERROR_NO_FIT. */
GBytes *qn_fits_copy_with_column(const QnTable *table, const char *name, const double *values,
                                 size_t rows, GError **error);
