/* request.c: collects a job's operands, options and inputs. */
#include "api/private.h"
#include "base/error.h"

/* What these options write would be deleted with a temporary folder. */
static const char *const NEEDING_A_FOLDER[] = {"proof", "proof-power", "old-form"};

gboolean qn_request_init(QnRequest *request, const char *command, GError **error)
{
    *request = (QnRequest){.workload = qn_library_command(command),
                           .operands = g_ptr_array_new(),
                           .texts = g_string_chunk_new(1024),
                           .args.inputs = g_hash_table_new(g_str_hash, g_str_equal)};
    if (!request->workload)
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is not a command of the library; quern_describe lists them",
                       command ? command : "");
    request->known = qn_library_options(request->workload);
    return TRUE;
}

void qn_request_clear(QnRequest *request)
{
    g_hash_table_unref(request->args.inputs);
    qn_args_clear(&request->args);
    g_clear_pointer(&request->known, g_ptr_array_unref);
    g_ptr_array_unref(request->operands);
    g_string_chunk_free(request->texts);
}

gboolean qn_request_set(QnRequest *request, const char *option, const char *value, GError **error)
{
    char *text = g_string_chunk_insert(request->texts, value ? value : "");
    if (!option) {
        g_ptr_array_add(request->operands, text);
        return value || qn_fail(error, QN_ERROR_INPUT, "an operand is NULL");
    }
    const QnOption *known = qn_options_find(request->known, option);
    if (!known)
        return qn_fail(error, QN_ERROR_INPUT, "'%s' is not an option of %s", option,
                       request->workload->name);
    if (!known->placeholder != !value)
        return qn_fail(error, QN_ERROR_INPUT, "--%s %s", option,
                       value ? "is a flag, and takes no value" : "needs a value");
    qn_args_add(&request->args, known, text);
    return TRUE;
}

gboolean qn_request_add_input(QnRequest *request, const char *name, QuernInput *input,
                              GError **error)
{
    if (!name || !input)
        return qn_fail(error, QN_ERROR_INPUT, "an input or its name is NULL");
    if (input->flaw)
        return qn_fail(error, QN_ERROR_INPUT, "%s: %s", name, input->flaw->message);
    g_hash_table_insert(request->args.inputs, g_string_chunk_insert(request->texts, name),
                        input->input);
    return TRUE;
}

static gboolean do_without_folder(QnRequest *request, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(NEEDING_A_FOLDER); i++) {
        if (qn_args_has(&request->args, NEEDING_A_FOLDER[i]))
            return qn_fail(error, QN_ERROR_INPUT, "--%s writes to a work folder; give --dir",
                           NEEDING_A_FOLDER[i]);
    }
    return !qn_options_find(request->known, "proof-power") ||
           qn_request_set(request, "no-proof", NULL, error);
}

gboolean qn_request_complete(QnRequest *request, GError **error)
{
    g_ptr_array_add(request->operands, NULL);
    request->args.operands = (const char *const *)request->operands->pdata;
    return (qn_args_has(&request->args, "dir") || do_without_folder(request, error)) &&
           qn_args_parse(&request->args, request->known, error);
}
