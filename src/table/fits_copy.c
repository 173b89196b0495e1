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

enum {
    CARD_BYTES = 80,
    PCOUNT_CARD = 5, /* The standard fixes its place in a table's header. */
};

/* Where the parts of a table lie in its file. A gap may lie between the rows and the heap. */
typedef struct {
    size_t header, rows_end, heap, heap_end;
} Extent;

static size_t in_whole_blocks(size_t bytes)
{
    return (bytes + QN_FITS_BLOCK_BYTES - 1) / QN_FITS_BLOCK_BYTES * QN_FITS_BLOCK_BYTES;
}

static size_t size_in_key(fitsfile *file, const char *key, size_t otherwise)
{
    LONGLONG value = 0;
    return fits_read_key(file, TLONGLONG, key, &value, NULL, &(int){0}) ? otherwise : (size_t)value;
}

static Extent extent_of(fitsfile *file, int *status)
{
    LONGLONG header = 0;
    LONGLONG data = 0;
    fits_get_hduaddrll(file, &header, &data, NULL, status);
    const size_t rows = size_in_key(file, "NAXIS1", 0) * size_in_key(file, "NAXIS2", 0);
    const size_t whole = rows + MIN(size_in_key(file, "PCOUNT", 0), SIZE_MAX / 2);
    const size_t heap = size_in_key(file, "THEAP", rows);
    return (Extent){(size_t)header, (size_t)data + rows, (size_t)data + CLAMP(heap, rows, whole),
                    (size_t)data + whole};
}

/* A file in memory, up to the end of a table. CFITSIO gets no more, since the later headers have
 * not been checked. It also loses track of a heap when rows change their width, so it edits the
 * table without its heap. */
typedef struct {
    void *bytes;
    size_t size;
    int number; /* Of the table. */
    Extent extent;
    int status;
} Copy;

/* The bytes from `kept` on become zeros. */
static gboolean resize(Copy *copy, size_t kept, size_t size)
{
    char *bytes = copy->status ? NULL : g_try_realloc(copy->bytes, size);
    if (!bytes) {
        copy->status = copy->status ? copy->status : MEMORY_ALLOCATION;
        return FALSE;
    }
    memset(bytes + kept, 0, size - kept);
    copy->bytes = bytes;
    copy->size = size;
    return TRUE;
}

/* NULL if the copy's status has become an error. */
static fitsfile *open_table(Copy *copy, size_t heap_bytes, size_t growth)
{
    char card[CARD_BYTES + 1];
    g_snprintf(card, sizeof card, "PCOUNT  = %20zu%50s", heap_bytes, "");
    memcpy((char *)copy->bytes + copy->extent.header + (size_t)PCOUNT_CARD * CARD_BYTES, card,
           CARD_BYTES);
    fitsfile *file = NULL;
    if (fits_open_memfile(&file, "copy", READWRITE, &copy->bytes, &copy->size, growth,
                          g_try_realloc, &copy->status))
        return NULL;
    fits_movabs_hdu(file, copy->number, NULL, &copy->status);
    return file;
}

/* The column takes the place of the first that has its name. Returns whether any column that stays
 * has its values in the heap. */
static gboolean put_column(Copy *copy, const char *name, const double *values, size_t rows)
{
    int *status = &copy->status;
    fitsfile *file = open_table(copy, 0, rows * sizeof *values);
    if (!file)
        return FALSE;
    fits_delete_key(file, "THEAP", &(int){0});
    fits_set_hdustruc(file, status);
    int columns = 0;
    fits_get_num_cols(file, &columns, status);
    int place = columns + 1;
    gboolean needs_heap = FALSE;
    for (int column = columns; column > 0; column--) {
        char own[FLEN_VALUE] = "";
        int type = 0;
        fits_get_bcolparms(file, column, own, NULL, NULL, NULL, NULL, NULL, NULL, NULL, status);
        fits_get_coltype(file, column, &type, NULL, NULL, status);
        if (g_ascii_strcasecmp(g_strstrip(own), name) == 0)
            fits_delete_col(file, place = column, status);
        else
            needs_heap |= type < 0;
    }
    fits_insert_col(file, place, (char *)name, "D", status);
    fits_write_col(file, TDOUBLE, place, 1, 1, (LONGLONG)rows, (double *)values, status);
    copy->extent = extent_of(file, status);
    fits_close_file(file, status);
    return needs_heap;
}

static void close_table(Copy *copy, size_t heap_bytes)
{
    fitsfile *file = open_table(copy, heap_bytes, QN_FITS_BLOCK_BYTES);
    if (!file)
        return;
    char card[FLEN_CARD];
    if (fits_read_card(file, "CHECKSUM", card, &(int){0}) == 0 ||
        fits_read_card(file, "DATASUM", card, &(int){0}) == 0)
        fits_write_chksum(file, &copy->status);
    copy->extent = extent_of(file, &copy->status);
    fits_close_file(file, &copy->status);
}

/* Fails with an error, or with the copy's status. */
static gboolean make_copy(const QnFits *fits, Copy *copy, const char *name, const double *values,
                          size_t rows, GError **error)
{
    const Extent old = copy->extent;
    if (!resize(copy, 0, in_whole_blocks(old.rows_end)) ||
        !copy_bytes(fits, 0, old.rows_end, copy->bytes, error))
        return FALSE;
    const size_t heap_bytes = put_column(copy, name, values, rows) ? old.heap_end - old.heap : 0;
    const size_t heap = copy->extent.rows_end;
    if (!resize(copy, heap, in_whole_blocks(heap + heap_bytes)) ||
        !copy_bytes(fits, old.heap, old.heap + heap_bytes, (char *)copy->bytes + heap, error))
        return FALSE;
    close_table(copy, heap_bytes);
    const size_t old_end = in_whole_blocks(old.heap_end);
    const size_t end = in_whole_blocks(copy->extent.heap_end);
    return resize(copy, end, end + (fits->size - MIN(old_end, fits->size))) &&
           copy_bytes(fits, old_end, fits->size, (char *)copy->bytes + end, error);
}

GBytes *qn_fits_copy_with_column(const QnTable *table, const char *name, const double *values,
                                 size_t rows, GError **error)
{
    QN_HOLD_CFITSIO();
    const QnFits *fits = table->source;
    Copy copy = {0};
    int type = 0;
    if (table->free_source == (GDestroyNotify)qn_fits_free)
        fits_get_hdu_type(fits->file, &type, &copy.status);
    if (type != BINARY_TBL)
        return no_fits_table(table, error);
    fits_get_hdu_num(fits->file, &copy.number);
    copy.extent = extent_of(fits->file, &copy.status);
    if (copy.extent.heap_end > fits->size) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "%s ends before its table's heap does, so it has been cut short", table->path);
        return NULL;
    }
    if (make_copy(fits, &copy, name, values, rows, error))
        return g_bytes_new_take(copy.bytes, copy.size);
    g_free(copy.bytes);
    if (copy.status == MEMORY_ALLOCATION) {
        qn_error_set(error, QN_ERROR_NO_FIT, "the host has no memory for a copy of %s",
                     table->path);
    } else if (copy.status) {
        qn_fits_fail(copy.status, error);
        g_prefix_error(error, "copying %s: ", table->path);
    }
    return NULL;
}

#endif
