#include "table/fits_copy.h"

#include "base/error.h"
#include "table/table_private.h"

static GBytes *no_fits_table(const QnTable *table, GError **error)
{
    qn_error_set(error, QN_ERROR_INPUT,
                 "%s is not a binary table of a FITS file, so it cannot be "
                 "copied as one; write CSV instead",
                 table->path);
    return NULL;
}

#ifndef QN_HAVE_CFITSIO

GBytes *qn_fits_copy_with_column(const QnTable *table, const char *name, const double *values,
                                 size_t rows, GError **error)
{
    (void)name, (void)values, (void)rows;
    return no_fits_table(table, error);
}

#else

#include "table/fits.h"

/* Copies the file's bytes from `start` to `end`, and leaves `out` as it is beyond the file's end.
 */
static gboolean copy_bytes(const QnFits *fits, size_t start, size_t end, char *out, GError **error)
{
    const size_t size = MIN(end, fits->size) - MIN(start, fits->size);
    if (fits->memory && size > 0)
        memcpy(out, (const char *)fits->memory + start, size);
    return fits->memory || qn_fd_read_at(fits->fd, out, size, start) == (int64_t)size ||
           qn_fits_fail(READ_ERROR, error);
}

static size_t end_of_table(fitsfile *file, int *status)
{
    LONGLONG end = 0;
    fits_get_hduaddrll(file, NULL, NULL, &end, status);
    return (size_t)end;
}

static void put_column(fitsfile *file, const char *name, const double *values, size_t rows,
                       int *status)
{
    int column = 0;
    if (fits_get_colnum(file, CASEINSEN, (char *)name, &column, &(int){0}) == 0) {
        fits_delete_col(file, column, status);
    } else {
        fits_get_num_cols(file, &column, status);
        column++;
    }
    fits_insert_col(file, column, (char *)name, "D", status);
    fits_write_col(file, TDOUBLE, column, 1, 1, (LONGLONG)rows, (double *)values, status);
    char card[FLEN_CARD];
    if (fits_read_card(file, "CHECKSUM", card, &(int){0}) == 0 ||
        fits_read_card(file, "DATASUM", card, &(int){0}) == 0)
        fits_write_chksum(file, status);
}

/* CFITSIO gets the file only up to the table's end, since the later headers have not been checked.
 */
GBytes *qn_fits_copy_with_column(const QnTable *table, const char *name, const double *values,
                                 size_t rows, GError **error)
{
    QN_HOLD_CFITSIO();
    const QnFits *fits = table->source;
    int status = 0;
    int type = 0;
    int number = 0;
    if (table->free_source == (GDestroyNotify)qn_fits_free)
        fits_get_hdu_type(fits->file, &type, &status);
    if (type != BINARY_TBL)
        return no_fits_table(table, error);
    fits_get_hdu_num(fits->file, &number);
    const size_t old_end = end_of_table(fits->file, &status);
    if (old_end >= fits->size + QN_FITS_BLOCK_BYTES) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "%s ends before its table's heap does, so it has been cut short", table->path);
        return NULL;
    }
    size_t size = old_end;
    g_autofree void *copy = g_try_malloc0(size);
    if (copy && !copy_bytes(fits, 0, old_end, copy, error))
        return NULL;
    fitsfile *file = NULL;
    size_t new_end = 0;
    if (copy && !fits_open_memfile(&file, "copy", READWRITE, &copy, &size, rows * sizeof *values,
                                   g_try_realloc, &status)) {
        fits_movabs_hdu(file, number, NULL, &status);
        put_column(file, name, values, rows, &status);
        new_end = end_of_table(file, &status);
        fits_close_file(file, &status);
    }
    if (status && status != MEMORY_ALLOCATION) {
        qn_fits_fail(status, error);
        g_prefix_error(error, "copying %s: ", table->path);
        return NULL;
    }
    const size_t rest = fits->size - MIN(old_end, fits->size);
    char *whole = copy && !status ? g_try_realloc(copy, new_end + rest) : NULL;
    if (!whole) {
        qn_error_set(error, QN_ERROR_NO_FIT, "the host has no memory for a copy of %s",
                     table->path);
        return NULL;
    }
    copy = whole;
    return copy_bytes(fits, old_end, fits->size, whole + new_end, error)
               ? g_bytes_new_take(g_steal_pointer(&copy), new_end + rest)
               : NULL;
}

#endif
