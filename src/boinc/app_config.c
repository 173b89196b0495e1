#include "boinc/app_config.h"

#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "boinc/app_config_private.h"
#include "io/display.h"
#include "io/xml.h"

enum {
    MAX_WARNINGS = 100,
    MAX_NAMES_SHOWN = 20,
};

static QnAppConfig *config_new(const char *name)
{
    QnAppConfig *config = g_new0(QnAppConfig, 1);
    config->strings = g_string_chunk_new(1024);
    config->name = qn_text_keep(config->strings, name);
    config->entries = g_ptr_array_new_with_free_func(g_free);
    config->warnings = g_array_new(FALSE, FALSE, sizeof(QnConfigWarning));
    return config;
}

void qn_app_config_free(QnAppConfig *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->entries);
    g_array_unref(config->warnings);
    g_string_chunk_free(config->strings);
    g_free(config);
}

QnConfigEntry *qn_app_config_add_entry(QnAppConfig *config, gboolean is_version, unsigned line)
{
    QnConfigEntry *entry = g_new(QnConfigEntry, 1);
    *entry = (QnConfigEntry){.is_version = is_version, .line = line};
    g_ptr_array_add(config->entries, entry);
    return entry;
}

const char *qn_app_config_text(QnAppConfig *config, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = qn_text_keep_format(config->strings, format, args);
    va_end(args);
    return text;
}

void qn_app_config_warn(QnAppConfig *config, unsigned line, const char *cure, const char *problem,
                        ...)
{
    GArray *warnings = config->warnings;
    if (warnings->len > MAX_WARNINGS)
        return;
    QnConfigWarning warning = {config->name, line, "there are more faults than are shown",
                               "mend these, and try again"};
    if (warnings->len < MAX_WARNINGS) {
        va_list args;
        va_start(args, problem);
        warning.problem = qn_text_keep_format(config->strings, problem, args);
        va_end(args);
        warning.cure = qn_text_keep(config->strings, cure);
    }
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

/* Reading the file for what its author plainly means */

typedef enum {
    COUNT,
    GPUS,
    CPUS,
} Kind;

static const double MAX_VALUE = 1e9;

static void ignore(QnAppConfig *config, const QnElement *element)
{
    if (qn_xml_is(element, "fraction_done_exact") ||
        qn_xml_is(element, "report_results_immediately"))
        return;
    qn_app_config_warn(config, element->line, qn_app_config_place_of(element->tag),
                       "<%.60s> means nothing here, and is ignored", element->tag);
}

static void read_setting(QnAppConfig *config, const QnElement *element, Kind kind,
                         QnSetting *setting)
{
    static const char *const wanted[] = {
        [COUNT] = "a whole number such as 2, or 0 for no limit",
        [GPUS] = "a number above 0, such as 0.5",
        [CPUS] = "a number from 0, such as 1 or 0.2",
    };
    const char *text = element->text;
    const char mark = kind != COUNT && strchr(text, ',') ? ',' : '.';
    double value = 0;
    if (qn_number_read(text, text + strlen(text), mark, &value) && value >= 0 &&
        value <= MAX_VALUE && (kind != GPUS || value > 0) &&
        (kind != COUNT || value == floor(value)))
        *setting = (QnSetting){value, element->line};
    else
        qn_app_config_warn(config, element->line,
                           qn_app_config_text(config, "give %s", wanted[kind]),
                           "%s cannot be '%.60s', so it is ignored", element->tag, text);
}

static const char *text_or_null(QnAppConfig *config, const QnElement *element)
{
    return *element->text ? g_string_chunk_insert(config->strings, element->text) : NULL;
}

/* A field has one meaning wherever it stands in its entry. */
static void read_field(QnAppConfig *config, QnConfigEntry *entry, const QnElement *field)
{
    if (qn_xml_is(field, "name") || qn_xml_is(field, "app_name")) {
        entry->app = text_or_null(config, field);
        entry->app_line = field->line;
    } else if (qn_xml_is(field, "max_concurrent")) {
        read_setting(config, field, COUNT, &entry->max_concurrent);
    } else if (qn_xml_is(field, "gpu_usage") || qn_xml_is(field, "ngpus")) {
        read_setting(config, field, GPUS, &entry->gpus);
    } else if (qn_xml_is(field, "cpu_usage") || qn_xml_is(field, "avg_ncpus")) {
        read_setting(config, field, CPUS, &entry->cpus);
    } else if (qn_xml_is(field, "cmdline")) {
        entry->cmdline = text_or_null(config, field);
    } else if (qn_xml_is(field, "plan_class")) {
        entry->plan_class = text_or_null(config, field);
        entry->plan_class_line = field->line;
    } else {
        ignore(config, field);
        return;
    }
    for (const QnElement *child = field->child; child; child = child->next)
        ignore(config, child);
}

static void read_entry(QnAppConfig *config, const QnElement *element)
{
    QnConfigEntry *entry =
        qn_app_config_add_entry(config, qn_xml_is(element, "app_version"), element->line);
    for (const QnElement *field = element->child; field; field = field->next) {
        if (!qn_xml_is(field, "gpu_versions")) {
            read_field(config, entry, field);
            continue;
        }
        for (const QnElement *usage = field->child; usage; usage = usage->next)
            read_field(config, entry, usage);
    }
}

static void read_part(QnAppConfig *config, const QnElement *part)
{
    if (qn_xml_is(part, "app") || qn_xml_is(part, "app_version")) {
        read_entry(config, part);
    } else if (qn_xml_is(part, "project_max_concurrent")) {
        QnSetting limit = {.value = config->max_tasks};
        read_setting(config, part, COUNT, &limit);
        config->max_tasks = (unsigned)limit.value;
    } else {
        ignore(config, part);
    }
}

static gboolean read_as_meant(QnAppConfig *config, GBytes *file, const char *name, GError **error)
{
    if (g_bytes_get_size(file) > QN_APP_CONFIG_MAX_BYTES)
        return qn_fail(error, QN_ERROR_INPUT, "%s:1: %s is too large; is this the right file?",
                       name, qn_format_size(g_bytes_get_size(file)).text);
    g_autoptr(QnXml) xml = qn_xml_new(file, name, NULL, error);
    if (!xml)
        return FALSE;
    const QnElement *top = qn_xml_top(xml);
    if ((top->child || *top->text) && !qn_xml_child(top, "app_config"))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s:%u: there is no <app_config>; put the settings between <app_config> and "
                       "</app_config>",
                       name, top->child ? top->child->line : 1);
    for (const QnElement *root = top->child; root; root = root->next) {
        if (!qn_xml_is(root, "app_config")) {
            read_part(config, root);
            continue;
        }
        for (const QnElement *part = root->child; part; part = part->next)
            read_part(config, part);
    }
    return TRUE;
}

/* Warns wherever BOINC would read the file otherwise, unless the line has a warning already. */
static void note_differences(QnAppConfig *config, GBytes *file)
{
    g_autoptr(QnAppConfig) boinc = config_new(config->name);
    qn_app_config_read_as_boinc(boinc, file);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_int_hash, g_int_equal, g_free, NULL);
    for (guint i = 0; i < config->warnings->len; i++) {
        const unsigned *line = &g_array_index(config->warnings, QnConfigWarning, i).line;
        g_hash_table_add(lines, g_memdup2(line, sizeof *line));
    }
    for (guint i = 0; i < boinc->warnings->len; i++) {
        const QnConfigWarning *warning = &g_array_index(boinc->warnings, QnConfigWarning, i);
        if (!g_hash_table_contains(lines, &warning->line))
            qn_app_config_warn(config, warning->line, warning->cure,
                               "%s; quern reads the file as meant", warning->problem);
    }
}

/* Both readings */

static void check_entries(QnAppConfig *config)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < config->entries->len; i++) {
        QnConfigEntry *entry = config->entries->pdata[i];
        if (!entry->app) {
            qn_app_config_warn(config, entry->line,
                               qn_app_config_text(config, "add <%s> with the app's short name",
                                                  entry->is_version ? "app_name" : "name"),
                               "this entry names no app, so it is ignored");
        } else if (!entry->is_version) {
            const QnConfigEntry *earlier = g_hash_table_lookup(seen, entry->app);
            if (earlier)
                qn_app_config_warn(config, entry->line, "merge the two into one <app>",
                                   "this second <app> for %.60s replaces the one of line %u%s",
                                   entry->app, earlier->line,
                                   earlier->max_concurrent.line && !entry->max_concurrent.line
                                       ? ", whose max_concurrent is lost"
                                       : "");
            g_hash_table_insert(seen, (void *)entry->app, entry);
        }
    }
}

QnAppConfig *qn_app_config_new(GBytes *file, const char *name, QnConfigReading reading,
                               GError **error)
{
    g_autoptr(QnAppConfig) config = config_new(name);
    if (!file)
        return g_steal_pointer(&config);
    if (reading == QN_READ_AS_BOINC)
        qn_app_config_read_as_boinc(config, file);
    else if (read_as_meant(config, file, name, error))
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

static gboolean has_plan_class(const QnAppVersion *version, const QnConfigEntry *entry)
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

/* Every <app> takes effect before any <app_version>. */
static QnVersionSettings settings_of(const QnAppConfig *config, const QnAppVersion *version,
                                     gboolean any_plan_class)
{
    QnVersionSettings settings = {.values = {.gpus = -1, .cpus = -1}};
    for (guint i = 0; i < config->entries->len; i++) {
        const QnConfigEntry *entry = config->entries->pdata[i];
        if (!entry->is_version && g_strcmp0(entry->app, version->app) == 0)
            apply(&settings, entry, version->on_gpu);
    }
    for (guint i = 0; i < config->entries->len; i++) {
        const QnConfigEntry *entry = config->entries->pdata[i];
        if (entry->is_version && g_strcmp0(entry->app, version->app) == 0 &&
            (any_plan_class || has_plan_class(version, entry)))
            apply(&settings, entry, version->on_gpu);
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

/* Warnings for the entries that apply to no app */

static void add_name(GPtrArray *names, const char *name)
{
    if (names->len < MAX_NAMES_SHOWN &&
        !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, (void *)name);
}

static char *join(GPtrArray *names)
{
    if (names->len == 0)
        return g_strdup("none");
    g_ptr_array_add(names, NULL);
    return g_strjoinv(", ", (char **)names->pdata);
}

static gboolean check_app(QnAppConfig *config, const QnConfigEntry *entry,
                          const QnAppVersion *versions, size_t count, gboolean all)
{
    const char *alike = NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(versions[i].app, entry->app))
            return TRUE;
        alike = g_ascii_strcasecmp(versions[i].app, entry->app) == 0 ? versions[i].app : alike;
        add_name(names, versions[i].app);
    }
    g_autofree char *known = join(names);
    if (alike)
        qn_app_config_warn(
            config, entry->app_line, qn_app_config_text(config, "write %s", alike),
            "'%.60s' is an unknown app, as letter case counts, so this entry is ignored",
            entry->app);
    else if (all)
        qn_app_config_warn(config, entry->app_line,
                           qn_app_config_text(config, "use a known app's short name: %s", known),
                           "'%.60s' is an unknown app, so this entry is ignored", entry->app);
    return FALSE;
}

static void check_version(QnAppConfig *config, const QnConfigEntry *entry,
                          const QnAppVersion *versions, size_t count)
{
    gboolean matched = FALSE;
    gboolean on_gpu = FALSE;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        if (!g_str_equal(versions[i].app, entry->app))
            continue;
        const gboolean matches = !entry->is_version || has_plan_class(&versions[i], entry);
        matched |= matches;
        on_gpu |= matches && versions[i].on_gpu;
        const char *name = versions[i].plan_class;
        add_name(names, !name   ? "see the task's properties in BOINC Manager"
                        : *name ? name
                                : "none");
    }
    g_autofree char *known = join(names);
    if (!matched && !entry->plan_class)
        qn_app_config_warn(
            config, entry->line,
            qn_app_config_text(config, "add <plan_class> with the app's plan class (%s)", known),
            "this <app_version> has no <plan_class>, so it matches no version of %.60s and is "
            "ignored",
            entry->app);
    else if (!matched)
        qn_app_config_warn(
            config, entry->plan_class_line,
            qn_app_config_text(config, "use the app's plan class exactly (%s)", known),
            "plan_class '%.60s' matches no version of %.60s, so this entry is ignored",
            entry->plan_class, entry->app);
    else if (!on_gpu && entry->gpus.line)
        qn_app_config_warn(
            config, entry->gpus.line,
            "remove it; <avg_ncpus> in an <app_version> sets the CPUs of such an app",
            "%.60s uses no GPU here, so this has no effect", entry->app);
}

void qn_app_config_check_apps(QnAppConfig *config, const char *const *known)
{
    const size_t count = g_strv_length((char **)known);
    g_autofree QnAppVersion *versions = g_new0(QnAppVersion, count);
    for (size_t i = 0; i < count; i++)
        versions[i].app = known[i];
    for (guint i = 0; i < config->entries->len; i++) {
        const QnConfigEntry *entry = config->entries->pdata[i];
        if (entry->app)
            check_app(config, entry, versions, count, TRUE);
    }
}

void qn_app_config_check_versions(QnAppConfig *config, const QnAppVersion *versions, size_t count,
                                  gboolean all)
{
    for (guint i = 0; i < config->entries->len; i++) {
        const QnConfigEntry *entry = config->entries->pdata[i];
        if (entry->app && check_app(config, entry, versions, count, all))
            check_version(config, entry, versions, count);
    }
}
