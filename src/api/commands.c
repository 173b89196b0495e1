/* commands.c: the commands that the library runs, their options, and a description of both. */
#include "api/private.h"
#include "base/version.h"
#include "workloads/pairs/regions.h"
#include "workloads/workloads.h"

static const QnOption LIBRARY_OPTIONS[] = {
    {"dir", "DIR", "a work folder, for checkpoints, proofs and results (default: none)", QN_TEXT},
    QN_DEVICE_OPTIONS,
    {0},
};

static GPtrArray *list_commands(void)
{
    GPtrArray *commands = g_ptr_array_new();
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        if ((*workload)->parse)
            g_ptr_array_add(commands, (void *)*workload);
    }
    g_ptr_array_add(commands, (void *)&qn_combine_workload);
    return commands;
}

const QnWorkload *qn_library_command(const char *name)
{
    g_autoptr(GPtrArray) commands = list_commands();
    for (guint i = 0; i < commands->len; i++) {
        if (g_strcmp0(((const QnWorkload *)commands->pdata[i])->name, name) == 0)
            return commands->pdata[i];
    }
    return NULL;
}

GPtrArray *qn_library_options(const QnWorkload *workload)
{
    const QnOption *const tables[] = {workload->options,        workload->lines.options,
                                      workload->kernel_options, LIBRARY_OPTIONS,
                                      qn_task_options,          qn_slice_options};
    GPtrArray *options = g_ptr_array_new();
    /* Combining needs no device, and has no work to save. */
    for (size_t i = 0; i < (workload == &qn_combine_workload ? 1 : G_N_ELEMENTS(tables)); i++)
        qn_options_add(options, tables[i]);
    return options;
}

static json_t *describe_options(const QnWorkload *workload)
{
    g_autoptr(GPtrArray) options = qn_library_options(workload);
    json_t *described = json_object();
    for (guint i = 0; i < options->len; i++) {
        const QnOption *option = options->pdata[i];
        json_object_set_new(described, option->name,
                            qn_json_pack("{ss? ss ss?}", "value", option->placeholder, "help",
                                         option->help, "default", option->preset));
    }
    return described;
}

char *qn_library_describe(void)
{
    g_autoptr(GPtrArray) commands = list_commands();
    json_t *described = json_object();
    for (guint i = 0; i < commands->len; i++) {
        const QnWorkload *workload = commands->pdata[i];
        json_object_set_new(described, workload->name,
                            qn_json_pack("{ss ss? so}", "summary", workload->summary, "operands",
                                         workload->operands, "options",
                                         describe_options(workload)));
    }
    g_autoptr(json_t) all = qn_json_pack("{ss so}", "version", QN_VERSION, "commands", described);
    return qn_json_line(all);
}
