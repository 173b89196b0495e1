/* data_dir_host.c: the computer, the preferences and cc_config.xml of a data folder. */
#include <math.h>

#include "boinc/data_dir_private.h"

enum {
    MODE_NEVER = 3, /* Of the Activity menu. */
};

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
static void add_detected_gpus(QnDataDir *dir, const QnElement *coprocs, const QnElement *options,
                              const Vendor *vendor)
{
    const size_t count = (size_t)qn_data_file_number(
        &dir->state, qn_xml_child(coprocs, vendor->tag), "count", 0, QN_MAX_CARDS, 0);
    unsigned numbers[QN_MAX_CARDS];
    unsigned number = 0;
    for (size_t i = 0; i < count; i++) {
        while (number < QN_MAX_CARDS && is_ignored(options, vendor, number))
            number++;
        numbers[i] = number++;
    }
    qn_client_set_gpus(dir->client, vendor->type, numbers, count);
}

static void add_declared_gpus(QnDataDir *dir, QnDataFile *file, const QnElement *parent)
{
    for (const QnElement *each = parent ? parent->child : NULL; each; each = each->next) {
        if (!qn_xml_is(each, "coproc"))
            continue;
        const size_t count = (size_t)qn_data_file_number(file, each, "count", 0, QN_MAX_CARDS, 0);
        unsigned numbers[QN_MAX_CARDS];
        const char *at = qn_xml_text(each, "device_nums");
        for (unsigned i = 0; i < count; i++) {
            char *end = NULL;
            const guint64 number = g_ascii_strtoull(at, &end, 10);
            numbers[i] = end > at ? (unsigned)MIN(number, G_MAXINT) : i;
            at = end;
        }
        qn_client_set_gpus(dir->client, qn_data_dir_gpu_type(dir, qn_xml_text(each, "type")),
                           numbers, count);
    }
}

static void add_exclusion(QnDataDir *dir, QnDataFile *file, const QnElement *element)
{
    QnClient *client = dir->client;
    const QnExclusion exclusion = {
        .folder = qn_data_dir_folder_of(dir, qn_xml_text(element, "url")),
        .type = qn_client_text(client, "%s", qn_xml_text(element, "type")),
        .app = qn_client_text(client, "%s", qn_xml_text(element, "app")),
        .number = (int)qn_data_file_number(file, element, "device_num", -1, G_MAXINT, -1),
        .file = qn_client_text(client, "%s", file->path),
        .line = element->line,
    };
    if (*exclusion.folder)
        g_array_append_vals(client->exclusions, &exclusion, 1);
    else
        qn_client_warn(client, file->path, element->line,
                       "this <exclude_gpu> has no <url>, so BOINC ignores it\fadd <url> with the "
                       "project's URL");
}

static gboolean read_cc_config(QnDataDir *dir, const QnElement *host, GError **error)
{
    QnClient *client = dir->client;
    g_auto(QnDataFile) file = {0};
    if (!qn_data_file_open(dir, dir->path, "cc_config.xml", "cc_config", &file, error))
        return FALSE;
    const QnElement *options = qn_xml_child(file.root, "options");
    const double cpus =
        qn_data_file_number(&file, options, "ncpus", G_MININT, QN_MAX_BOINC_CPUS, 0);
    client->cpus = cpus >= 1 ? (unsigned)cpus : client->cpus;
    const QnElement *coprocs = qn_xml_child(host, "coprocs");
    if (!qn_data_file_flag(options, "no_gpus")) {
        for (size_t i = 0; i < G_N_ELEMENTS(VENDORS); i++)
            add_detected_gpus(dir, coprocs, options, &VENDORS[i]);
        add_declared_gpus(dir, &dir->state, coprocs);
        add_declared_gpus(dir, &file, options);
    } else {
        qn_client_warn(client, file.path, qn_xml_child(options, "no_gpus")->line,
                       "<no_gpus> turns off every GPU\fremove it to use them, and restart BOINC");
    }
    for (const QnElement *each = options ? options->child : NULL; each; each = each->next) {
        if (qn_xml_is(each, "exclude_gpu"))
            add_exclusion(dir, &file, each);
    }
    return qn_data_file_check(&file, error);
}

static gboolean read_preferences(QnDataFile *file, const QnElement *set, Preferences *values,
                                 GError **error)
{
    *values = (Preferences){
        qn_data_file_number(file, set, "max_ncpus_pct", -1e9, 1e9, values->cpu_percent),
        qn_data_file_number(file, set, "ram_max_used_busy_pct", 0, 1e3, values->busy_ram_percent),
        qn_data_file_number(file, set, "ram_max_used_idle_pct", 0, 1e3, values->idle_ram_percent),
    };
    return qn_data_file_check(file, error);
}

/* The set for the computer's location takes the place of the general one. */
static const QnElement *set_for(const QnElement *preferences, const char *venue)
{
    for (const QnElement *each = preferences ? preferences->child : NULL; each; each = each->next) {
        if (qn_xml_is(each, "venue") && g_strcmp0(each->name, venue) == 0)
            return each;
    }
    return preferences;
}

static gboolean read_limits(QnDataDir *dir, double ram, GError **error)
{
    static const char root[] = "global_preferences";
    g_auto(QnDataFile) web = {0};
    g_auto(QnDataFile) local = {0};
    if (!qn_data_file_open(dir, dir->path, "global_prefs.xml", root, &web, error) ||
        !qn_data_file_open(dir, dir->path, "global_prefs_override.xml", root, &local, error))
        return FALSE;
    const char *venue = qn_xml_text(local.root, "host_venue");
    venue = *venue ? venue : qn_xml_text(dir->state.root, "host_venue");
    Preferences values = {100, 50, 90};
    if (!read_preferences(&web, set_for(web.root, venue), &values, error) ||
        !read_preferences(&local, local.root, &values, error))
        return FALSE;
    QnClient *client = dir->client;
    client->cpu_percent = values.cpu_percent > 0 ? fmin(values.cpu_percent, 100) : 100;
    client->ram = (uint64_t)(ram * values.idle_ram_percent / 100);
    client->ram_in_use = (uint64_t)(ram * values.busy_ram_percent / 100);
    if (client->ram != client->ram_in_use)
        qn_client_assume(client, "The computer is not in use; that sets the limit on RAM.");
    return TRUE;
}

static void check_activity(QnDataDir *dir, const char *tag, const char *what)
{
    if (qn_data_file_number(&dir->state, dir->state.root, tag, 0, G_MAXINT, 0) == MODE_NEVER)
        qn_client_warn(dir->client, dir->state.path, qn_xml_child(dir->state.root, tag)->line,
                       "%s is suspended, so the tasks shown for it run only once it is resumed"
                       "\fresume it in BOINC Manager's Activity menu",
                       what);
}

gboolean qn_data_dir_read_host(QnDataDir *dir, GError **error)
{
    const QnElement *host = qn_xml_child(dir->state.root, "host_info");
    dir->client->cpus =
        (unsigned)qn_data_file_number(&dir->state, host, "p_ncpus", 0, QN_MAX_BOINC_CPUS, 0);
    check_activity(dir, "user_run_request", "computing");
    check_activity(dir, "user_gpu_request", "GPU computing");
    return read_cc_config(dir, host, error) &&
           read_limits(dir, qn_data_file_number(&dir->state, host, "m_nbytes", 0, 1e17, 0), error);
}
