#include "boinc/data_dir.h"

#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "io/text.h"
#include "io/xml.h"

#define STATE_FILE "client_state.xml"

enum {
    MAX_FILE_BYTES = 64 << 20,
    MAX_PROJECTS = 1000,
    MODE_NEVER = 3,   /* "Suspend" in the Activity menu. */
    RESULT_READY = 2, /* A result in a lower state is downloading, and one in a higher is over. */
    PROCESS_EXECUTING = 1,
};

static const double MAX_RAM_BYTES = 1e18;

/* BOINC copies these elements from programs and servers as they are. */
static const char *const OPAQUE_TAGS[] = {"stderr_out",    "command_line",     "gui_urls",
                                          "code_sign_key", "project_specific", NULL};

typedef struct {
    QnClient *client;
    const char *path;
    gboolean case_counts; /* Letter case counts in file names on the folder's own computer. */
    GError *error;        /* The first fault. No file is read after it. */
} Folder;

typedef struct {
    Folder *dir;
    char *path;
    GBytes *content;
    QnXml *xml;
    const QnElement *root; /* NULL if the file is missing, empty or faulty. */
} File;

static void file_clear(File *file)
{
    g_free(file->path);
    g_bytes_unref(file->content);
    qn_xml_free(file->xml);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(File, file_clear)

static char *find_in_any_case(const char *parent, const char *name)
{
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *each = NULL; listing && (each = g_dir_read_name(listing));) {
        if (g_ascii_strcasecmp(each, name) == 0)
            return g_build_filename(parent, each, NULL);
    }
    return NULL;
}

/* The path at which BOINC finds `name`, or NULL. Warns of a near miss. `parent` may be NULL. */
static char *find_path(const Folder *dir, const char *parent, const char *name)
{
    if (!parent)
        return NULL;
    g_autofree char *exact = g_build_filename(parent, name, NULL);
    if (g_file_test(exact, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&exact);
    g_autofree char *near = find_in_any_case(parent, name);
    if (near && !dir->case_counts)
        return g_steal_pointer(&near);
    static const char *const endings[] = {".txt", ".xml"};
    for (size_t i = 0; !near && i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *longer = g_strconcat(name, endings[i], NULL);
        near = find_in_any_case(parent, longer);
    }
    if (near)
        qn_client_warn(
            dir->client, near, 0,
            qn_client_text(dir->client,
                           "rename it to exactly %s; Notepad adds an ending, and Explorer hides it",
                           name),
            "BOINC does not read a file of this name");
    return NULL;
}

/* A file that is not there is no fault. */
static File open_file(Folder *dir, const char *parent, const char *name, const char *root)
{
    File file = {dir, .path = dir->error ? NULL : find_path(dir, parent, name)};
    file.content = file.path ? qn_file_read(file.path, MAX_FILE_BYTES, &dir->error) : NULL;
    file.xml = file.content ? qn_xml_new(file.content, file.path, OPAQUE_TAGS, &dir->error) : NULL;
    const QnElement *top = file.xml ? qn_xml_top(file.xml) : NULL;
    file.root = qn_xml_child(top, root);
    if (top && !file.root && (top->child || *top->text))
        qn_error_set(&dir->error, QN_ERROR_INPUT, "%s:1: there is no <%s>; is this the right file?",
                     file.path, root);
    return file;
}

/* The number in a child of `parent`, or `otherwise`. A bad number sets the folder's error. */
static double number_in(const File *file, const QnElement *parent, const char *tag, double min,
                        double max, double otherwise)
{
    const QnElement *element = qn_xml_child(parent, tag);
    if (!element || !*element->text || file->dir->error)
        return otherwise;
    g_autofree char *what = g_strdup_printf("%s:%u: <%s>", file->path, element->line, tag);
    double value = 0;
    return qn_parse_number(what, element->text, min, max, &value, &file->dir->error) ? value
                                                                                     : otherwise;
}

static gboolean flag_in(const QnElement *parent, const char *tag)
{
    const QnElement *element = qn_xml_child(parent, tag);
    return element && !g_str_equal(element->text, "0");
}

/* The text of a child of `parent`, which the client then owns. */
static const char *keep(QnClient *client, const QnElement *parent, const char *tag)
{
    return qn_client_text(client, "%s", qn_xml_text(parent, tag));
}

/* A project's URL as the name of its folder. */
static const char *folder_of(QnClient *client, const char *url)
{
    const char *scheme_end = strstr(url, "://");
    g_autofree char *name = g_strdup(scheme_end ? scheme_end + strlen("://") : url);
    for (size_t length = strlen(name); length > 0 && name[length - 1] == '/';)
        name[--length] = '\0';
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_", '_');
    return qn_client_text(client, "%s", name);
}

/* The type of a <coproc>, by its present name. */
static const char *gpu_type_of(QnClient *client, const QnElement *coproc)
{
    const char *name = qn_xml_text(coproc, "type");
    return qn_client_text(client, "%s", g_str_equal(name, "CUDA") ? "NVIDIA" : name);
}

/* The computer, the preferences and cc_config.xml */

typedef struct {
    double cpu_percent, busy_ram_percent, idle_ram_percent;
} Preferences;

typedef struct {
    const char *tag, *type;
    const char *ignore_tags[2];
} Vendor;

static const Vendor VENDORS[] = {
    {"coproc_cuda", "NVIDIA", {"ignore_nvidia_dev", "ignore_cuda_dev"}},
    {"coproc_ati", "ATI", {"ignore_ati_dev"}},
    {"coproc_intel_gpu", "intel_gpu", {"ignore_intel_dev"}},
    {"coproc_apple_gpu", "apple_gpu", {NULL}},
};

static gboolean is_ignored(const QnElement *options, const Vendor *vendor, unsigned number)
{
    for (const QnElement *each = options ? options->child : NULL; each; each = each->next) {
        if ((g_strcmp0(each->tag, vendor->ignore_tags[0]) == 0 ||
             g_strcmp0(each->tag, vendor->ignore_tags[1]) == 0) &&
            g_ascii_strtoll(each->text, NULL, 10) == number)
            return TRUE;
    }
    return FALSE;
}

/* The state counts the GPUs in use, so the ignored ones only leave gaps in their numbers. */
static void add_detected_gpus(const File *state, const QnElement *coprocs, const QnElement *options,
                              const Vendor *vendor)
{
    const size_t count =
        (size_t)number_in(state, qn_xml_child(coprocs, vendor->tag), "count", 0, QN_MAX_CARDS, 0);
    unsigned numbers[QN_MAX_CARDS];
    unsigned number = 0;
    for (size_t i = 0; i < count; i++) {
        while (number < QN_MAX_CARDS && is_ignored(options, vendor, number))
            number++;
        numbers[i] = number++;
    }
    qn_client_set_gpus(state->dir->client, vendor->type, numbers, count);
}

static void add_declared_gpus(const File *file, const QnElement *parent)
{
    QnClient *client = file->dir->client;
    for (const QnElement *each = parent ? parent->child : NULL; each; each = each->next) {
        if (!qn_xml_is(each, "coproc"))
            continue;
        const size_t count = (size_t)number_in(file, each, "count", 0, QN_MAX_CARDS, 0);
        unsigned numbers[QN_MAX_CARDS];
        const char *at = qn_xml_text(each, "device_nums");
        for (unsigned i = 0; i < count; i++) {
            char *end = NULL;
            const guint64 number = g_ascii_strtoull(at, &end, 10);
            numbers[i] = end > at ? (unsigned)MIN(number, G_MAXINT) : i;
            at = end;
        }
        qn_client_set_gpus(client, gpu_type_of(client, each), numbers, count);
    }
}

static void add_exclusion(const File *file, const QnElement *element)
{
    QnClient *client = file->dir->client;
    const QnExclusion exclusion = {
        .folder = folder_of(client, qn_xml_text(element, "url")),
        .type = keep(client, element, "type"),
        .app = keep(client, element, "app"),
        .number = (int)number_in(file, element, "device_num", -1, G_MAXINT, -1),
        .file = qn_client_text(client, "%s", file->path),
        .line = element->line,
    };
    if (*exclusion.folder)
        g_array_append_vals(client->exclusions, &exclusion, 1);
    else
        qn_client_warn(client, file->path, element->line, "add <url> with the project's URL",
                       "this <exclude_gpu> has no <url>, so BOINC ignores it");
}

static void read_cc_config(const File *state, const QnElement *host)
{
    QnClient *client = state->dir->client;
    g_auto(File) file = open_file(state->dir, state->dir->path, "cc_config.xml", "cc_config");
    size_t mark = 0;
    if (file.root)
        qn_text_charset(g_bytes_get_data(file.content, NULL), g_bytes_get_size(file.content),
                        &mark);
    if (mark) {
        qn_client_warn(client, file.path, 1,
                       "save it as ANSI, or as UTF-8 without a byte order mark",
                       "the file starts with a byte order mark, so BOINC ignores it as a whole");
        file.root = NULL;
    }
    const QnElement *options = qn_xml_child(file.root, "options");
    const double cpus = number_in(&file, options, "ncpus", G_MININT, QN_MAX_BOINC_CPUS, 0);
    client->cpus = cpus >= 1 ? (unsigned)cpus : client->cpus;
    const QnElement *coprocs = qn_xml_child(host, "coprocs");
    if (!flag_in(options, "no_gpus")) {
        for (size_t i = 0; i < G_N_ELEMENTS(VENDORS); i++)
            add_detected_gpus(state, coprocs, options, &VENDORS[i]);
        add_declared_gpus(state, coprocs);
        add_declared_gpus(&file, options);
    } else {
        qn_client_warn(client, file.path, qn_xml_child(options, "no_gpus")->line,
                       "remove it to use them, and restart BOINC", "<no_gpus> turns off every GPU");
    }
    for (const QnElement *each = options ? options->child : NULL; each; each = each->next) {
        if (qn_xml_is(each, "exclude_gpu"))
            add_exclusion(&file, each);
    }
}

static void read_preferences(const File *file, const QnElement *set, Preferences *values)
{
    *values = (Preferences){
        number_in(file, set, "max_ncpus_pct", -1e9, 1e9, values->cpu_percent),
        number_in(file, set, "ram_max_used_busy_pct", 0, 1e3, values->busy_ram_percent),
        number_in(file, set, "ram_max_used_idle_pct", 0, 1e3, values->idle_ram_percent),
    };
}

/* The preferences for the computer's location take the place of the general ones. */
static const QnElement *set_for(const QnElement *preferences, const char *venue)
{
    for (const QnElement *each = preferences ? preferences->child : NULL; each; each = each->next) {
        if (qn_xml_is(each, "venue") && g_strcmp0(each->name, venue) == 0)
            return each;
    }
    return preferences;
}

static void read_limits(const File *state, double ram)
{
    static const char root[] = "global_preferences";
    Folder *dir = state->dir;
    g_auto(File) web = open_file(dir, dir->path, "global_prefs.xml", root);
    g_auto(File) local = open_file(dir, dir->path, "global_prefs_override.xml", root);
    const char *venue = qn_xml_text(local.root, "host_venue");
    venue = *venue ? venue : qn_xml_text(state->root, "host_venue");
    Preferences values = {100, 50, 90};
    read_preferences(&web, set_for(web.root, venue), &values);
    read_preferences(&local, local.root, &values);
    QnClient *client = dir->client;
    client->cpu_percent = values.cpu_percent > 0 ? fmin(values.cpu_percent, 100) : 100;
    client->ram = (uint64_t)(ram * values.idle_ram_percent / 100);
    client->ram_in_use = (uint64_t)(ram * values.busy_ram_percent / 100);
    if (client->ram != client->ram_in_use)
        qn_client_assume(client, "The computer is not in use; that sets the limit on RAM.");
}

static void check_activity(const File *state, const char *tag, const char *what)
{
    if (number_in(state, state->root, tag, 0, G_MAXINT, 0) == MODE_NEVER)
        qn_client_warn(state->dir->client, state->path, qn_xml_child(state->root, tag)->line,
                       "resume it in BOINC Manager's Activity menu",
                       "%s is suspended, so the tasks shown for it run only once it is resumed",
                       what);
}

static void read_host(const File *state)
{
    const QnElement *host = qn_xml_child(state->root, "host_info");
    state->dir->client->cpus = (unsigned)number_in(state, host, "p_ncpus", 0, QN_MAX_BOINC_CPUS, 0);
    check_activity(state, "user_run_request", "computing");
    check_activity(state, "user_gpu_request", "GPU computing");
    read_cc_config(state, host);
    read_limits(state, number_in(state, host, "m_nbytes", 0, 1e17, 0));
}

/* Projects, apps and tasks. In client_state.xml, all that follows a <project> belongs to it. */

typedef struct {
    QnClient *client;
    const File *state;
    GHashTable *active;      /* From a result's name to its <active_task>. */
    GHashTable *largest_ram; /* From a version to the most RAM of its started tasks, a double. */
    /* The other fields belong to the project at hand. */
    QnProject *project;
    const QnElement *header;
    GHashTable *apps, *workunits; /* From a name to its element. */
} Reader;

static void index_by(GHashTable *table, const QnElement *first, const char *tag, const char *key)
{
    for (const QnElement *each = first; each && !qn_xml_is(each, "project"); each = each->next) {
        if (qn_xml_is(each, tag))
            g_hash_table_insert(table, (void *)qn_xml_text(each, key), (void *)each);
    }
}

static void add_versions(Reader *reader, const File *file, const QnElement *first)
{
    QnClient *client = reader->client;
    for (const QnElement *each = first; each && !qn_xml_is(each, "project"); each = each->next) {
        if (!qn_xml_is(each, "app_version"))
            continue;
        const QnElement *coproc = qn_xml_child(each, "coproc");
        const QnElement *app = g_hash_table_lookup(reader->apps, qn_xml_text(each, "app_name"));
        QnVersion version = {
            .project = reader->project,
            .app = keep(client, each, "app_name"),
            .plan_class = keep(client, each, "plan_class"),
            .number = keep(client, each, "version_num"),
            .platform = keep(client, each, "platform"),
            .gpus = number_in(file, coproc, "count", 0, G_MAXDOUBLE, 0),
            .cpus = number_in(file, each, "avg_ncpus", 0, G_MAXDOUBLE, 1),
            .cmdline = *qn_xml_text(each, "cmdline") ? keep(client, each, "cmdline") : NULL,
            .always_runs =
                flag_in(reader->header, "non_cpu_intensive") || flag_in(app, "non_cpu_intensive"),
        };
        if (version.gpus > 0)
            version.gpu_type = gpu_type_of(client, coproc);
        g_autofree char *where = g_strdup_printf("%s:%u", file->path, each->line);
        if (!file->dir->error)
            qn_client_add_version(client, &version, where, &file->dir->error);
    }
}

/* The version that matches the task best, as app_info.xml may have changed since the task came. */
static const QnVersion *version_of(const Reader *reader, const QnElement *result, const char *app)
{
    const GPtrArray *versions = reader->client->versions;
    const char *plan_class = qn_xml_text(result, "plan_class");
    const char *number = qn_xml_text(result, "version_num");
    const char *platform = qn_xml_text(result, "platform");
    const QnVersion *best = NULL;
    int best_score = -1;
    for (guint i = 0; i < versions->len; i++) {
        const QnVersion *version = versions->pdata[i];
        if (version->project != reader->project || !g_str_equal(version->app, app))
            continue;
        const int score = (g_str_equal(version->plan_class, plan_class) ? 4 : 0) +
                          (g_str_equal(version->number, number) ? 2 : 0) +
                          (g_str_equal(version->platform, platform) ? 1 : 0);
        best = score > best_score ? version : best;
        best_score = MAX(score, best_score);
    }
    return best;
}

static const char *why_held(const Reader *reader, const QnElement *result, double state)
{
    if (flag_in(reader->header, "suspended_via_gui"))
        return "suspended: its project was suspended by the user";
    if (flag_in(result, "suspended_via_gui"))
        return "suspended: the task was suspended by the user";
    return state < RESULT_READY ? "downloading: its files have not all arrived" : NULL;
}

static void note_start(Reader *reader, QnBoincTask *task, const QnElement *active)
{
    const File *file = reader->state;
    const double state = number_in(file, active, "active_task_state", 0, G_MAXINT, 0);
    const double ram = number_in(file, active, "working_set_size_smoothed", 0, MAX_RAM_BYTES, 0);
    task->stage = state == PROCESS_EXECUTING ? QN_TASK_RUNNING : QN_TASK_STARTED;
    task->ram = ram >= 1 ? (uint64_t)ram : task->ram;
    const double *largest = g_hash_table_lookup(reader->largest_ram, task->version);
    if (ram >= 1 && (!largest || ram > *largest))
        g_hash_table_insert(reader->largest_ram, (void *)task->version,
                            g_memdup2(&ram, sizeof ram));
}

static void add_task(Reader *reader, const QnElement *result)
{
    const File *file = reader->state;
    const double state = number_in(file, result, "state", 0, G_MAXINT, 0);
    if (state > RESULT_READY || flag_in(result, "ready_to_report"))
        return;
    const QnElement *unit = g_hash_table_lookup(reader->workunits, qn_xml_text(result, "wu_name"));
    QnBoincTask task = {
        .name = keep(reader->client, result, "name"),
        .version = version_of(reader, result, qn_xml_text(unit, "app_name")),
        .ram = (uint64_t)number_in(file, unit, "rsc_memory_bound", 0, MAX_RAM_BYTES, 0),
        .received = number_in(file, result, "received_time", 0, G_MAXDOUBLE, 0),
        .held = why_held(reader, result, state),
    };
    if (!task.version) {
        qn_client_warn(reader->client, file->path, result->line,
                       "if the project has an app_info.xml, add the app to it",
                       "task %.80s has no workunit or no app version, so BOINC discards it",
                       task.name);
        return;
    }
    const QnElement *active = g_hash_table_lookup(reader->active, qn_xml_text(result, "name"));
    if (active)
        note_start(reader, &task, active);
    g_array_append_val(reader->client->tasks, task);
}

/* An app_info.xml takes the place of the versions in the state. */
static void read_apps(Reader *reader, const char *folder)
{
    g_auto(File) own = open_file(reader->state->dir, folder, "app_info.xml", "app_info");
    const QnElement *first = own.root ? own.root->child : reader->header->next;
    index_by(reader->apps, first, "app", "name");
    add_versions(reader, own.root ? &own : reader->state, first);
    g_hash_table_remove_all(reader->apps);
}

static void read_project(Reader *reader, const char *projects)
{
    Folder *dir = reader->state->dir;
    if (dir->client->projects->len == MAX_PROJECTS) {
        qn_error_set(&dir->error, QN_ERROR_INPUT,
                     "%s:%u: there are over %d projects, which is more than quern explains",
                     reader->state->path, reader->header->line, MAX_PROJECTS);
        return;
    }
    const char *url = qn_xml_text(reader->header, "master_url");
    const char *name = qn_xml_text(reader->header, "project_name");
    reader->project =
        qn_client_add_project(dir->client, *name ? name : url, folder_of(dir->client, url));
    g_autofree char *folder = find_path(dir, projects, reader->project->folder);
    g_autofree char *config = find_path(dir, folder, QN_APP_CONFIG_FILE);
    read_apps(reader, folder);
    if (dir->error ||
        (config && !qn_client_read_config(dir->client, reader->project, config, &dir->error)))
        return;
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
}

/* Among tasks that came together, BOINC goes by a hash of the name. */
static int by_arrival(const void *first, const void *second)
{
    const QnBoincTask *a = first;
    const QnBoincTask *b = second;
    if (a->received != b->received)
        return a->received < b->received ? -1 : 1;
    if (a->received == 0)
        return 0;
    g_autofree char *hash_a = g_compute_checksum_for_string(G_CHECKSUM_MD5, a->name, -1);
    g_autofree char *hash_b = g_compute_checksum_for_string(G_CHECKSUM_MD5, b->name, -1);
    return strcmp(hash_a, hash_b);
}

static void read_projects(const File *state)
{
    Folder *dir = state->dir;
    QnClient *client = dir->client;
    g_autoptr(GHashTable) active = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) largest_ram = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) apps = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) workunits = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {client, state, active, largest_ram, .apps = apps, .workunits = workunits};
    const QnElement *started = qn_xml_child(state->root, "active_task_set");
    index_by(active, started ? started->child : NULL, "active_task", "result_name");
    g_autofree char *projects = find_path(dir, dir->path, "projects");
    for (const QnElement *each = state->root->child; each && !dir->error; each = each->next) {
        reader.header = each;
        if (qn_xml_is(each, "project"))
            read_project(&reader, projects);
    }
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
}

static void check_state(const File *state)
{
    Folder *dir = state->dir;
    if (!state->path) {
        qn_error_set(&dir->error, QN_ERROR_MISSING,
                     "--boinc-dir: found no " STATE_FILE " in %s; name BOINC's data folder, such "
                     "as /var/lib/boinc-client or a copy of C:\\ProgramData\\BOINC",
                     dir->path);
    } else if (state->root && state->root->closed) {
        const char *system = qn_xml_text(qn_xml_child(state->root, "host_info"), "os_name");
        gsize size = 0;
        const char *data = g_bytes_get_data(state->content, &size);
        dir->case_counts = g_str_has_prefix(system, "Linux") && !memchr(data, '\r', MIN(size, 80));
    } else if (!dir->error) {
        qn_error_set(&dir->error, QN_ERROR_INPUT,
                     "%s:%u: <client_state> is missing or cut short; copy the file again",
                     state->path, state->root ? state->root->line : 1);
    }
}

gboolean qn_data_dir_read(QnClient *client, const char *dir, GError **error)
{
    Folder folder = {.client = client, .path = dir};
    client->knows_all_apps = TRUE;
    g_auto(File) state = open_file(&folder, dir, STATE_FILE, "client_state");
    check_state(&state);
    if (state.root) {
        read_host(&state);
        read_projects(&state);
    }
    if (folder.error)
        return qn_fail_with(error, &folder.error);
    g_autofree char *misplaced = find_in_any_case(dir, QN_APP_CONFIG_FILE);
    if (misplaced)
        qn_client_warn(client, misplaced, 0, "move it into its project's folder, under projects",
                       "BOINC does not look for this file here");
    return TRUE;
}
