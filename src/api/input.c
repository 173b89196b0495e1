/* input.c: from a program's description of its arrays to a QnInput. */
#include "api/private.h"
#include "base/error.h"

static gboolean add_array(QnInput *input, const QuernArray *array, GError **error)
{
    if (!array->name || !array->type)
        return qn_fail(error, QN_ERROR_INPUT, "an array has no name or no type");
    if (array->rank < 1 || array->rank > 2)
        return qn_fail(error, QN_ERROR_INPUT, "%s has %zu dimensions; give one or two", array->name,
                       array->rank);
    const QnInputArray borrowed = {
        .name = (char *)array->name,
        .unit = (char *)array->unit,
        .data = array->data,
        .rows = array->shape[0],
        .columns = array->rank == 2 ? array->shape[1] : 1,
        .row_stride = array->strides[0],
        .column_stride = array->rank == 2 ? array->strides[1] : 0,
    };
    return qn_input_add_array(input, borrowed, array->type, error);
}

QuernInput *quern_input_new(const QuernArray *arrays, size_t count, const char *const *keys)
{
    QuernInput *input = g_new(QuernInput, 1);
    *input = (QuernInput){qn_input_new(), NULL};
    for (size_t i = 0; i < count && !input->flaw; i++)
        add_array(input->input, &arrays[i], &input->flaw);
    for (const char *const *key = keys; key && *key && !input->flaw; key++)
        qn_input_add_key(input->input, *key, &input->flaw);
    return input;
}

void quern_input_free(QuernInput *input)
{
    if (!input)
        return;
    qn_input_free(input->input);
    g_clear_error(&input->flaw);
    g_free(input);
}
