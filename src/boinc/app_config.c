#include "boinc/app_config.h"

#include "boinc/app_config_private.h"
#include "io/display.h"

enum {
    MAX_WARNINGS = 100,
};

static void entry_free(void *data)
{
    QnConfigEntry *entry = data;
    g_free(entry->app);
    g_free(entry->plan_class);
    g_free(entry->cmdline);
    g_free(entry);
}

static void warning_clear(void *data)
{
    QnConfigWarning *warning = data;
    g_free(warning->problem);
    g_free(warning->cure);
}

static QnAppConfig *config_new(void)
{
    QnAppConfig *config = g_new0(QnAppConfig, 1);
    config->entries = g_ptr_array_new_with_free_func(entry_free);
    config->warnings = g_array_new(FALSE, FALSE, sizeof(QnConfigWarning));
    g_array_set_clear_func(config->warnings, warning_clear);
    return config;
}

void qn_app_config_free(QnAppConfig *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->entries);
    g_array_unref(config->warnings);
    g_free(config);
}

QnConfigEntry *qn_app_config_add_entry(QnAppConfig *config, gboolean is_version, unsigned line)
{
    QnConfigEntry *entry = g_new(QnConfigEntry, 1);
    *entry = (QnConfigEntry){.is_version = is_version, .line = line};
    g_ptr_array_add(config->entries, entry);
    return entry;
}

void qn_app_config_warn(QnAppConfig *config, unsigned line, const char *format, ...)
{
    GArray *warnings = config->warnings;
    if (warnings->len > MAX_WARNINGS)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *text =
        warnings->len < MAX_WARNINGS
            ? g_strdup_vprintf(format, args)
            : g_strdup("there are more faults than are shown\fmend these, and try again");
    va_end(args);
    char *cure = strchr(text, '\f');
    *cure++ = '\0';
    const QnConfigWarning warning = {line, qn_text_printable(text), qn_text_printable(cure)};
    guint place = warnings->len;
    while (place > 0 && g_array_index(warnings, QnConfigWarning, place - 1).line > line)
        place--;
    g_array_insert_vals(warnings, place, &warning, 1);
}

const char *qn_app_config_place_of(const char *tag)
{
    static const char *const places[][2] = {
        {" app app_version project_max_concurrent ",
         "put it directly inside <app_config>; an end tag before it may be missing"},
        {" name ", "put it directly inside <app>; an <app_version> takes <app_name>"},
        {" max_concurrent ", "put it directly inside an <app>, or use <project_max_concurrent>"},
        {" gpu_versions fraction_done_exact ", "put it directly inside an <app>"},
        {" gpu_usage cpu_usage ",
         "put <gpu_usage> and <cpu_usage> inside <gpu_versions>, in <app>"},
        {" app_name ", "put it inside <app_version>; an <app> takes <name>"},
        {" plan_class avg_ncpus ngpus cmdline ", "put it inside an <app_version>"},
        {" cc_config options exclude_gpu ncpus use_all_gpus ", "put it in cc_config.xml"},
    };
    g_autofree char *word = g_strdup_printf(" %s ", tag);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (strstr(places[i][0], word))
            return places[i][1];
    }
    return "check its spelling (tags are in lower case, with _ between words), or remove it";
}

static void check_entries(QnAppConfig *config)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < config->entries->len; i++) {
        QnConfigEntry *entry = config->entries->pdata[i];
        if (!entry->app) {
            qn_app_config_warn(config, entry->line,
                               "this entry names no app, so it is ignored\fadd <%s> with the app's "
                               "short name",
                               entry->is_version ? "app_name" : "name");
        } else if (!entry->is_version) {
            const QnConfigEntry *earlier = g_hash_table_lookup(seen, entry->app);
            if (earlier)
                qn_app_config_warn(config, entry->line,
                                   "this second <app> for %.60s replaces the one of line %u%s"
                                   "\fmerge the two into one <app>",
                                   entry->app, earlier->line,
                                   earlier->max_concurrent.line && !entry->max_concurrent.line
                                       ? ", whose max_concurrent is lost"
                                       : "");
            g_hash_table_insert(seen, entry->app, entry);
        }
    }
}

/* What BOINC would drop has taken effect, unless there is a warning on that line already. */
static void note_differences(QnAppConfig *config, GBytes *file)
{
    g_autoptr(QnAppConfig) boinc = config_new();
    qn_app_config_read_as_boinc(boinc, file);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    for (guint i = 0; i < config->warnings->len; i++) {
        const unsigned *line = &g_array_index(config->warnings, QnConfigWarning, i).line;
        g_hash_table_add(lines, g_memdup2(line, sizeof *line));
    }
    for (guint i = 0; i < boinc->warnings->len; i++) {
        const QnConfigWarning *warning = &g_array_index(boinc->warnings, QnConfigWarning, i);
        if (!g_hash_table_contains(lines, &warning->line))
            qn_app_config_warn(config, warning->line, "%s; quern reads the file as meant\f%s",
                               warning->problem, warning->cure);
    }
}

QnAppConfig *qn_app_config_new(GBytes *file, const char *name, QnConfigReading reading,
                               GError **error)
{
    g_autoptr(QnAppConfig) config = config_new();
    if (!file)
        return g_steal_pointer(&config);
    if (reading == QN_READ_AS_BOINC)
        qn_app_config_read_as_boinc(config, file);
    else if (qn_app_config_read_as_meant(config, file, name, error))
        note_differences(config, file);
    else
        return NULL;
    if (config->is_void)
        g_ptr_array_set_size(config->entries, 0);
    check_entries(config);
    return g_steal_pointer(&config);
}

const GArray *qn_app_config_warnings(const QnAppConfig *config)
{
    return config->warnings;
}

unsigned qn_app_config_max_tasks(const QnAppConfig *config)
{
    return config->max_tasks;
}

gboolean qn_app_config_is_void(const QnAppConfig *config)
{
    return config->is_void;
}

/* Settings */

gboolean qn_config_entry_has_plan_class(const QnAppVersion *version, const QnConfigEntry *entry)
{
    if (!version->plan_class)
        return entry->plan_class || !version->on_gpu;
    return g_str_equal(version->plan_class, entry->plan_class ? entry->plan_class : "");
}

static void apply(QnVersionSettings *settings, const QnConfigEntry *entry, gboolean on_gpu)
{
    if (!entry->is_version || entry->max_concurrent.line) {
        settings->values.max_concurrent = (unsigned)MAX(entry->max_concurrent.value, 0);
        settings->barred = entry->max_concurrent.value < 0;
        settings->limit_line = entry->max_concurrent.line;
    }
    if (entry->gpus.line && on_gpu) {
        settings->values.gpus = entry->gpus.value;
        settings->gpus_line = entry->gpus.line;
    }
    if (entry->cpus.line && (on_gpu || entry->is_version)) {
        settings->values.cpus = entry->cpus.value;
        settings->cpus_line = entry->cpus.line;
    }
    if (entry->cmdline)
        settings->values.cmdline = entry->cmdline;
}

/* Every <app> comes before any <app_version>. */
static QnVersionSettings settings_of(const QnAppConfig *config, const QnAppVersion *version,
                                     gboolean any_plan_class)
{
    QnVersionSettings settings = {.values = {.gpus = -1, .cpus = -1}};
    for (gboolean versions = FALSE; versions <= TRUE; versions++) {
        for (guint i = 0; i < config->entries->len; i++) {
            const QnConfigEntry *entry = config->entries->pdata[i];
            if (entry->is_version == versions && g_strcmp0(entry->app, version->app) == 0 &&
                (!versions || any_plan_class || qn_config_entry_has_plan_class(version, entry)))
                apply(&settings, entry, version->on_gpu);
        }
    }
    return settings;
}

QnAppSettings qn_app_config_settings(const QnAppConfig *config, const char *app)
{
    return settings_of(config, &(QnAppVersion){app, NULL, TRUE}, TRUE).values;
}

QnVersionSettings qn_app_config_version_settings(const QnAppConfig *config,
                                                 const QnAppVersion *version)
{
    return settings_of(config, version, FALSE);
}
