/* npy.h: the header of a NumPy .npy file, of versions 1 to 3, which says where the numbers lie. */
#pragma once

#include "table/table.h"

#define QN_NPY_MAGIC "\x93NUMPY"

enum {
    QN_NPY_MOST_HEADER_BYTES = 1 << 20, /* With the magic and the length before it. */
    QN_NPY_MOST_ROW_BYTES = 1 << 20,
};

typedef struct {
    char kind;    /* NumPy's letter: f, i, u or b for numbers, and S or U for text. */
    size_t bytes; /* Of one number or text. */
    gboolean big_endian;
    size_t offset; /* Within a row. */
} QnNpyField;

typedef struct {
    uint64_t start; /* Of the data in the file. */
    uint64_t rows;
    size_t row_bytes;
    gboolean by_column; /* Each column is contiguous, and starts at its offset times `rows`. */
    GArray *fields;     /* A QnNpyField for each column. Free it, also after a failure. */
} QnNpy;

/* `head` is the start of the file. Appends its columns to `columns`. Fails with QN_ERROR_INPUT, and
 * leaves it to the caller to name the file. */
gboolean qn_npy_parse(const char *head, size_t size, QnNpy *npy, GArray *columns, GError **error);

/* The field's number at `at`, and its bits if it has 8 bytes. */
double qn_npy_number(const QnNpyField *field, const void *at);
uint64_t qn_npy_word(const QnNpyField *field, const void *at);

/* Whether the field at `at`, which is of bytes or of Unicode, is this UTF-8 text but for padding.
 */
gboolean qn_npy_holds_text(const QnNpyField *field, const char *at, const char *text);
