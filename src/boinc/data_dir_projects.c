/* data_dir_projects.c: the projects, apps and tasks of a data folder. In client_state.xml, all that
 * follows a <project> belongs to it. */
#include "base/error.h"
#include "boinc/data_dir_private.h"

enum {
    MAX_PROJECTS = 1000,
    RESULT_READY = 2, /* Before that it is downloading, and after that it is over. */
    PROCESS_EXECUTING = 1,
};

static const double MAX_BYTES = 1e18;

typedef struct {
    QnDataDir *dir;
    GHashTable *active;      /* Of <active_task>, by the result's name. */
    GHashTable *largest_ram; /* Of a version's started tasks, as a double. */
    /* The rest is of the project at hand. */
    QnProject *project;
    const QnElement *header;
    GHashTable *apps, *workunits; /* By name. */
} Reader;

static const char *keep(const Reader *reader, const QnElement *parent, const char *tag)
{
    return qn_client_text(reader->dir->client, "%s", qn_xml_text(parent, tag));
}

static void index_by(GHashTable *table, const QnElement *first, const char *tag, const char *key)
{
    for (const QnElement *each = first; each && !qn_xml_is(each, "project"); each = each->next) {
        if (qn_xml_is(each, tag))
            g_hash_table_insert(table, (void *)qn_xml_text(each, key), (void *)each);
    }
}

static void add_versions(Reader *reader, QnDataFile *file, const QnElement *first)
{
    QnClient *client = reader->dir->client;
    for (const QnElement *each = first; each && !qn_xml_is(each, "project"); each = each->next) {
        if (!qn_xml_is(each, "app_version"))
            continue;
        const QnElement *coproc = qn_xml_child(each, "coproc");
        const QnElement *app = g_hash_table_lookup(reader->apps, qn_xml_text(each, "app_name"));
        QnVersion version = {
            .project = reader->project,
            .app = keep(reader, each, "app_name"),
            .plan_class = keep(reader, each, "plan_class"),
            .number = keep(reader, each, "version_num"),
            .platform = keep(reader, each, "platform"),
            .gpus = qn_data_file_number(file, coproc, "count", 0, G_MAXDOUBLE, 0),
            .cpus = qn_data_file_number(file, each, "avg_ncpus", 0, G_MAXDOUBLE, 1),
            .cmdline = *qn_xml_text(each, "cmdline") ? keep(reader, each, "cmdline") : NULL,
            .always_runs = qn_data_file_flag(reader->header, "non_cpu_intensive") ||
                           qn_data_file_flag(app, "non_cpu_intensive"),
        };
        if (version.gpus > 0)
            version.gpu_type = qn_data_dir_gpu_type(reader->dir, qn_xml_text(coproc, "type"));
        g_autofree char *where = g_strdup_printf("%s:%u", file->path, each->line);
        if (!file->error)
            qn_client_add_version(client, &version, where, &file->error);
    }
}

/* The nearest match, as app_info.xml may have changed since the task came. */
static const QnVersion *version_of(const Reader *reader, const QnElement *result, const char *app)
{
    const GPtrArray *versions = reader->dir->client->versions;
    const char *plan_class = qn_xml_text(result, "plan_class");
    const char *number = qn_xml_text(result, "version_num");
    const char *platform = qn_xml_text(result, "platform");
    const QnVersion *best = NULL;
    int best_score = -1;
    for (guint i = 0; i < versions->len; i++) {
        const QnVersion *version = versions->pdata[i];
        if (version->project != reader->project || !g_str_equal(version->app, app))
            continue;
        const int score = 4 * g_str_equal(version->plan_class, plan_class) +
                          2 * g_str_equal(version->number, number) +
                          g_str_equal(version->platform, platform);
        best = score > best_score ? version : best;
        best_score = MAX(score, best_score);
    }
    return best;
}

static const char *why_held(const Reader *reader, const QnElement *result, double state)
{
    if (qn_data_file_flag(reader->header, "suspended_via_gui"))
        return "suspended: its project was suspended by the user";
    if (qn_data_file_flag(result, "suspended_via_gui"))
        return "suspended: the task was suspended by the user";
    return state < RESULT_READY ? "downloading: its files have not all arrived" : NULL;
}

static void note_start(Reader *reader, QnBoincTask *task, const QnElement *active)
{
    QnDataFile *file = &reader->dir->state;
    const double state = qn_data_file_number(file, active, "active_task_state", 0, G_MAXINT, 0);
    const double ram =
        qn_data_file_number(file, active, "working_set_size_smoothed", 0, MAX_BYTES, 0);
    task->stage = state == PROCESS_EXECUTING ? QN_TASK_RUNNING : QN_TASK_STARTED;
    task->ram = ram >= 1 ? (uint64_t)ram : task->ram;
    const double *largest = g_hash_table_lookup(reader->largest_ram, task->version);
    if (ram >= 1 && (!largest || ram > *largest))
        g_hash_table_insert(reader->largest_ram, (void *)task->version,
                            g_memdup2(&ram, sizeof ram));
}

static void add_task(Reader *reader, const QnElement *result)
{
    QnDataFile *file = &reader->dir->state;
    const double state = qn_data_file_number(file, result, "state", 0, G_MAXINT, 0);
    if (state > RESULT_READY || qn_data_file_flag(result, "ready_to_report"))
        return;
    const QnElement *unit = g_hash_table_lookup(reader->workunits, qn_xml_text(result, "wu_name"));
    QnBoincTask task = {
        .name = keep(reader, result, "name"),
        .version = version_of(reader, result, qn_xml_text(unit, "app_name")),
        .ram = (uint64_t)qn_data_file_number(file, unit, "rsc_memory_bound", 0, MAX_BYTES, 0),
        .received = qn_data_file_number(file, result, "received_time", 0, G_MAXDOUBLE, 0),
        .held = why_held(reader, result, state),
    };
    if (!task.version) {
        qn_client_warn(reader->dir->client, file->path, result->line,
                       "task %.80s has no workunit or no app version, so BOINC discards it\fif the "
                       "project has an app_info.xml, add the app to it",
                       task.name);
        return;
    }
    const QnElement *active = g_hash_table_lookup(reader->active, qn_xml_text(result, "name"));
    if (active)
        note_start(reader, &task, active);
    g_array_append_val(reader->dir->client->tasks, task);
}

/* An app_info.xml takes the place of the versions in the state. */
static gboolean read_apps(Reader *reader, const char *folder, GError **error)
{
    g_auto(QnDataFile) own = {0};
    if (!qn_data_file_open(reader->dir, folder, "app_info.xml", "app_info", &own, error))
        return FALSE;
    const QnElement *first = own.root ? own.root->child : reader->header->next;
    index_by(reader->apps, first, "app", "name");
    add_versions(reader, own.root ? &own : &reader->dir->state, first);
    g_hash_table_remove_all(reader->apps);
    return qn_data_file_check(&own, error);
}

static gboolean read_project(Reader *reader, const char *projects, GError **error)
{
    QnDataDir *dir = reader->dir;
    if (dir->client->projects->len == MAX_PROJECTS)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s:%u: there are over %d projects, which is more than quern explains",
                       dir->state.path, reader->header->line, MAX_PROJECTS);
    const char *url = qn_xml_text(reader->header, "master_url");
    const char *name = qn_xml_text(reader->header, "project_name");
    reader->project =
        qn_client_add_project(dir->client, *name ? name : url, qn_data_dir_folder_of(dir, url));
    g_autofree char *folder = qn_data_dir_find(dir, projects, reader->project->folder);
    g_autofree char *config = qn_data_dir_find(dir, folder, QN_APP_CONFIG_FILE);
    if (!read_apps(reader, folder, error) ||
        (config && !qn_client_read_config(dir->client, reader->project, config, error)))
        return FALSE;
    if (!folder)
        qn_client_assume(dir->client,
                         qn_client_text(dir->client,
                                        "%s has no app_config.xml, as projects/%s is not there.",
                                        reader->project->name, reader->project->folder));
    const QnElement *first = reader->header->next;
    g_hash_table_remove_all(reader->workunits);
    index_by(reader->workunits, first, "workunit", "name");
    for (const QnElement *each = first; each && !qn_xml_is(each, "project"); each = each->next) {
        if (qn_xml_is(each, "result"))
            add_task(reader, each);
    }
    return TRUE;
}

/* Among tasks that came together, BOINC goes by a hash of the name. */
static int by_arrival(const void *first, const void *second)
{
    const QnBoincTask *a = first;
    const QnBoincTask *b = second;
    if (a->received != b->received || a->received == 0)
        return (a->received > b->received) - (a->received < b->received);
    g_autofree char *hash_a = g_compute_checksum_for_string(G_CHECKSUM_MD5, a->name, -1);
    g_autofree char *hash_b = g_compute_checksum_for_string(G_CHECKSUM_MD5, b->name, -1);
    return strcmp(hash_a, hash_b);
}

gboolean qn_data_dir_read_projects(QnDataDir *dir, GError **error)
{
    g_autoptr(GHashTable) active = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) largest_ram = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) apps = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) workunits = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {dir, active, largest_ram, .apps = apps, .workunits = workunits};
    const QnElement *started = qn_xml_child(dir->state.root, "active_task_set");
    index_by(active, started ? started->child : NULL, "active_task", "result_name");
    g_autofree char *projects = qn_data_dir_find(dir, dir->path, "projects");
    for (reader.header = dir->state.root->child; reader.header;
         reader.header = reader.header->next) {
        if (qn_xml_is(reader.header, "project") && !read_project(&reader, projects, error))
            return FALSE;
    }
    QnClient *client = dir->client;
    for (guint i = 0; i < client->tasks->len; i++) {
        QnBoincTask *task = &g_array_index(client->tasks, QnBoincTask, i);
        const double *largest = g_hash_table_lookup(largest_ram, task->version);
        task->ram = largest && task->stage == QN_TASK_NEW ? (uint64_t)*largest : task->ram;
    }
    g_array_sort(client->tasks, by_arrival);
    qn_client_assume(client, "What no app_config.xml sets is as BOINC last recorded it; that can "
                             "stem from an earlier app_config.xml.");
    if (client->projects->len > 1)
        qn_client_assume(client, "Tasks that have started come first, then the oldest. Resource "
                                 "shares between projects are not modelled.");
    return TRUE;
}
