/* input.h: arrays in a program's memory that stand in for a file. A job's inputs are a table from
 * names to QnInput, and a name there hides any file of that path. */
#pragma once

#include "base/sealed.h"
#include "table/npy.h"

/* Borrowed numbers in rows and columns. An array of one dimension has one column. */
typedef struct QnInputArray {
    char *name;
    char *unit; /* Or NULL. */
    QnNpyField field;
    const char *data;
    size_t rows, columns;
    ptrdiff_t row_stride, column_stride; /* In bytes. */
} QnInputArray;

typedef struct {
    GArray *arrays;   /* Of QnInputArray. */
    GHashTable *keys; /* From names in lower case to their values. */
    /* What a workload has made of the input, and may use again in a later job. */
    GMutex lock;
    void *kept;
    GDestroyNotify free_kept;
} QnInput;

QnInput *qn_input_new(void);
void qn_input_free(QnInput *input);

/* Copies the array's texts, and sets its field from a NumPy type such as "<f8". These two functions
 * fail with QN_ERROR_INPUT. */
gboolean qn_input_add_array(QnInput *input, QnInputArray array, const char *type, GError **error);
/* `text` is KEY=VALUE. */
gboolean qn_input_add_key(QnInput *input, const char *text, GError **error);

/* NULL if `path` is a file's. `inputs` may be NULL. */
QnInput *qn_input_named(GHashTable *inputs, const char *path);

const QnInputArray *qn_input_array(const QnInput *input, const char *name); /* Or NULL. */

static inline const char *qn_input_at(const QnInputArray *array, size_t row, size_t column)
{
    return array->data + (ptrdiff_t)row * array->row_stride +
           (ptrdiff_t)column * array->column_stride;
}

/* As qn_table_open_extension, for a path that may name an input. Its arrays are the columns. */
QnTable *qn_input_open_table(GHashTable *inputs, const char *path, const char *preferred,
                             GError **error);

/* As qn_unseal_file, for a path that may name an input. Its one array has the file's bytes. */
gboolean qn_input_unseal(GHashTable *inputs, const QnSealFormat *format, const char *path,
                         QnSealed *sealed, GError **error);
