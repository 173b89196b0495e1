#include "task/output_options.h"

#include "io/output.h"
#include "table/table.h"
#include "task/outputs.h"

gboolean qn_outputs_parse(const QnArgs *args, const char *const *names, char **paths, size_t count,
                          const char *const *inputs, size_t n_inputs, GError **error)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *operand = args->operands; *operand; operand++)
        g_ptr_array_add(taken, qn_table_file(*operand));
    for (size_t i = 0; i < n_inputs; i++) {
        if (inputs[i])
            g_ptr_array_add(taken, qn_table_file(inputs[i]));
    }
    for (size_t i = 0; i < count; i++) {
        const char *path = qn_args_get(args, names[i]);
        if (!path || (g_str_has_suffix(names[i], "output") && qn_output_is_stdout(path)))
            continue;
        if (!qn_output_claim(names[i], path, taken, error))
            return FALSE;
        paths[i] = g_strdup(path);
    }
    return TRUE;
}

gboolean qn_outputs_check(const QnJob *job, const QnRuntime *rt, char *const *paths, size_t count,
                          GError **error)
{
    for (size_t i = 0; i < count && !job->is_copy; i++) {
        if (!paths[i])
            continue;
        if (!qn_output_check(paths[i], error))
            return FALSE;
        qn_outputs_add(job->outputs, paths[i]);
        if (g_regex_match_simple("\\.(png|pdf|jpe?g|e?ps)$", paths[i],
                                 G_REGEX_CASELESS | G_REGEX_RAW, 0))
            qn_log(rt, QN_LOG_WARNING,
                   "%s will not be what its name says: plots are SVG, which rsvg-convert converts",
                   paths[i]);
    }
    return TRUE;
}

void qn_outputs_clear(char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_clear_pointer(&paths[i], g_free);
}
