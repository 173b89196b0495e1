/* explain.c: `quern explain` tells what a BOINC client would run, and why not the rest. */
#include <inttypes.h>

#include "base/units.h"
#include "boinc/forecast.h"
#include "boinc/options.h"
#include "cli/session.h"

enum {
    MAX_ID_COLUMNS = 40,
};

static const QnBoincTask *task_at(const QnClient *client, guint index)
{
    return &g_array_index(client->tasks, QnBoincTask, index);
}

static QnCardSet cards_of(const QnProspect *prospect)
{
    return prospect->fate == QN_FATE_RUNS ? prospect->verdict.cards : 0;
}

/* As JSON */

static json_t *describe_task(const QnClient *client, guint index, const QnProspect *prospect)
{
    const QnBoincTask *task = task_at(client, index);
    const QnVersion *version = task->version;
    json_t *devices = json_array();
    for (guint i = 0; i < client->gpus->len; i++) {
        if (cards_of(prospect) & QN_CARD(i))
            json_array_append_new(devices,
                                  json_integer(g_array_index(client->gpus, QnGpu, i).number));
    }
    json_t *job =
        qn_json_pack("{sI ss ss sO? ss?}", "id", (json_int_t)index + 1, "app", version->app,
                     "state", prospect->fate == QN_FATE_RUNS ? "running" : "waiting", "device",
                     json_array_get(devices, 0), "reason", prospect->reason);
    json_object_update_new(job, qn_json_pack("{so sf sf ss? ss?}", "devices", devices, "gpu_usage",
                                             version->gpus, "cpu_usage", version->cpus, "cmdline",
                                             version->cmdline, "plan_class", version->plan_class));
    if (client->knows_all_apps)
        json_object_update_new(job,
                               qn_json_pack("{ss? ss ss?}", "name", task->name, "project",
                                            version->project->name, "gpu_type", version->gpu_type));
    return job;
}

static void describe(json_t *output, const QnClient *client, const QnProspect *prospects)
{
    json_t *jobs = json_array();
    for (guint i = 0; i < client->tasks->len; i++)
        json_array_append_new(jobs, describe_task(client, i, &prospects[i]));
    json_t *warnings = json_array();
    for (guint i = 0; i < client->warnings->len; i++) {
        const QnConfigWarning *advice = &g_array_index(client->warnings, QnConfigWarning, i);
        json_array_append_new(warnings,
                              qn_json_pack("{ss? so? ss ss}", "file", advice->file, "line",
                                           advice->line ? json_integer(advice->line) : NULL,
                                           "problem", advice->problem, "cure", advice->cure));
    }
    json_t *assumptions = json_array();
    for (guint i = 0; i < client->assumptions->len; i++)
        json_array_append_new(assumptions, qn_json_text(client->assumptions->pdata[i]));
    json_t *host = qn_json_pack("{si sf si si so?}", "cpus", (int)client->cpus, "cpu_percent",
                                client->cpu_percent, "usable_cpus",
                                (int)qn_cpus_at_percent(client->cpus, client->cpu_percent), "gpus",
                                (int)client->gpus->len, "ram_bytes",
                                client->ram ? json_integer((json_int_t)client->ram) : NULL);
    json_object_update_new(output, qn_json_pack("{so so so so}", "host", host, "jobs", jobs,
                                                "warnings", warnings, "assumptions", assumptions));
}

/* As text */

static const char *plural(double count)
{
    return count > 1 || count == 0 ? "s" : "";
}

static void print_host(Console *console, const QnClient *client)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "BOINC may use %u of %u CPU%s (%g %%), %u GPU%s",
                    qn_cpus_at_percent(client->cpus, client->cpu_percent), client->cpus,
                    plural(client->cpus), client->cpu_percent, client->gpus->len,
                    plural(client->gpus->len));
    if (client->ram)
        g_string_append_printf(line, " and %s of RAM", qn_format_size(client->ram).text);
    console_print(console, "%s.", line->str);
    for (guint i = 0; i < client->projects->len; i++) {
        const QnProject *project = client->projects->pdata[i];
        console_print(console, "%s: %s%s", *project->name ? project->name : "Settings",
                      project->config_path ? project->config_path : "no " QN_APP_CONFIG_FILE,
                      qn_app_config_is_void(project->config) ? ", which BOINC IGNORES (see below)"
                                                             : "");
    }
}

/* Groups the tasks that run, or that wait. Each group is a GArray of like tasks' indices. */
static GPtrArray *group_tasks(const QnClient *client, const QnProspect *prospects, gboolean running)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < client->tasks->len; i++) {
        if ((prospects[i].fate == QN_FATE_RUNS) != running)
            continue;
        g_autofree char *key =
            g_strdup_printf("%p %" PRIx64 " %s", (const void *)task_at(client, i)->version,
                            cards_of(&prospects[i]), running ? "" : prospects[i].reason);
        GArray *group = g_hash_table_lookup(by_key, key);
        if (!group) {
            g_ptr_array_add(groups, group = g_array_new(FALSE, FALSE, sizeof(guint)));
            g_hash_table_insert(by_key, g_steal_pointer(&key), group);
        }
        g_array_append_val(group, i);
    }
    return groups;
}

/* Appends "3 x APP (tasks 1-2, 5)". */
static void append_group(GString *line, const QnVersion *version, const GArray *group)
{
    const guint *tasks = &g_array_index(group, guint, 0);
    const guint count = group->len;
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && tasks[last + 1] == tasks[last] + 1)
            last++;
        g_string_append(ids, ids->len ? ", " : "");
        if (ids->len > MAX_ID_COLUMNS) {
            g_string_append(ids, "...");
            break;
        }
        g_string_append_printf(ids, last > first ? "%u-%u" : "%u", tasks[first] + 1,
                               tasks[last] + 1);
    }
    const gboolean has_class = version->plan_class && *version->plan_class;
    g_string_append_printf(line, "%u x %s%s%s (task%s %s)", count, version->app,
                           has_class ? ":" : "", has_class ? version->plan_class : "",
                           plural(count), ids->str);
}

static void append_usage(GString *line, const QnClient *client, const QnVersion *version,
                         QnCardSet cards)
{
    const char *lead = " on ";
    for (guint i = 0; i < client->gpus->len; i++) {
        const QnGpu *gpu = &g_array_index(client->gpus, QnGpu, i);
        if (cards & QN_CARD(i)) {
            g_string_append_printf(line, "%s%s %u", lead, gpu->type, gpu->number);
            lead = " and ";
        }
    }
    g_string_append(line, ", at ");
    if (version->gpu_type)
        g_string_append_printf(line, "%g GPU%s + ", version->gpus, plural(version->gpus));
    g_string_append_printf(line, "%g CPU%s", version->cpus, plural(version->cpus));
}

static void print_tasks(Console *console, const QnClient *client, const QnProspect *prospects,
                        gboolean running)
{
    const guint total = client->tasks->len;
    g_autoptr(GPtrArray) groups = group_tasks(client, prospects, running);
    unsigned count = 0;
    for (guint k = 0; k < groups->len; k++)
        count += ((const GArray *)groups->pdata[k])->len;
    if (running || count > 0)
        console_print(console, "\nWould %s: %u of %u task%s", running ? "run" : "wait", count,
                      total, plural(total));
    for (guint k = 0; k < groups->len; k++) {
        const GArray *group = groups->pdata[k];
        const guint i = g_array_index(group, guint, 0);
        const QnVersion *version = task_at(client, i)->version;
        g_autoptr(GString) line = g_string_new(NULL);
        append_group(line, version, group);
        append_usage(line, client, version, cards_of(&prospects[i]));
        console_print(console, "  %s", line->str);
        if (!running)
            console_print_wrapped(console, "      ", prospects[i].reason);
        else if (version->cmdline)
            console_print(console, "      command line: %s", version->cmdline);
    }
}

static void print_warnings(Console *console, const GArray *warnings)
{
    if (warnings->len == 0)
        console_print(console, "\nNothing else to remark.");
    for (guint i = 0; i < warnings->len; i++) {
        const QnConfigWarning *advice = &g_array_index(warnings, QnConfigWarning, i);
        if (advice->line)
            console_print(console, "\nWarning: %s, line %u", advice->file, advice->line);
        else
            console_print(console, "\nWarning:%s%s", advice->file ? " " : "",
                          advice->file ? advice->file : "");
        console_print_wrapped(console, "  Problem: ", advice->problem);
        console_print_wrapped(console, "  Cure:    ", advice->cure);
    }
}

static void print(Console *console, const QnClient *client, const QnProspect *prospects)
{
    print_host(console, client);
    if (client->tasks->len > 0) {
        print_tasks(console, client, prospects, TRUE);
        print_tasks(console, client, prospects, FALSE);
    } else {
        console_print(console,
                      "\nThere are no tasks; name some with --queue to see what would run.");
    }
    print_warnings(console, client->warnings);
    console_print(console, "\nAssumed:");
    for (guint i = 0; i < client->assumptions->len; i++)
        console_print_wrapped(console, "  - ", client->assumptions->pdata[i]);
}

static gboolean run_explain(Session *session, GError **error)
{
    const QnArgs *args = session->args;
    const char *const *files = args->operands;
    if (files[0] ? files[1] != NULL
                 : !qn_args_get(args, "queue") && !qn_args_get(args, "boinc-dir"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "explain takes one " QN_APP_CONFIG_FILE
                       ", --queue or --boinc-dir, as in: %s",
                       session->command->example);
    if (files[0] && g_file_test(files[0], G_FILE_TEST_IS_DIR))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is a folder; name the file in it, or a data folder with --boinc-dir",
                       files[0]);
    g_autoptr(QnClient) client = qn_client_from_args(args, error);
    if (!client)
        return FALSE;
    g_autofree QnProspect *prospects = qn_forecast(client);
    qn_forecast_advise(client, prospects);
    if (session->json)
        describe(session->output, client, prospects);
    else
        print(&session->console, client, prospects);
    return TRUE;
}

const Command explain_command = {
    .name = "explain",
    .operands = "[FILE]",
    .summary = "Tell what BOINC would run under an app_config.xml, and why the rest would wait",
    .example = "quern explain app_config.xml --cpus 4 --queue einstein_O2MDF,einstein_O2MDF",
    .queued = QUEUED_ON_HOST,
    .options = qn_client_options,
    .only_informs = TRUE,
    .run = run_explain,
};
