/* app_config_names.c: warnings for the entries that apply to no app. */
#include "boinc/app_config_private.h"

enum {
    MAX_NAMES_SHOWN = 20,
};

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
        qn_app_config_warn(config, entry->app_line,
                           "'%.60s' is an unknown app, as letter case counts, so this entry is "
                           "ignored\fwrite %s",
                           entry->app, alike);
    else if (all)
        qn_app_config_warn(config, entry->app_line,
                           "'%.60s' is an unknown app, so this entry is ignored\fuse a known app's "
                           "short name: %s",
                           entry->app, known);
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
        const gboolean matches =
            !entry->is_version || qn_config_entry_has_plan_class(&versions[i], entry);
        matched |= matches;
        on_gpu |= matches && versions[i].on_gpu;
        const char *name = versions[i].plan_class;
        add_name(names, !name   ? "see the task's properties in BOINC Manager"
                        : *name ? name
                                : "none");
    }
    g_autofree char *known = join(names);
    if (!matched && !entry->plan_class)
        qn_app_config_warn(config, entry->line,
                           "this <app_version> has no <plan_class>, so it matches no version of "
                           "%.60s and is ignored\fadd <plan_class> with the app's plan class (%s)",
                           entry->app, known);
    else if (!matched)
        qn_app_config_warn(config, entry->plan_class_line,
                           "plan_class '%.60s' matches no version of %.60s, so this entry is "
                           "ignored\fuse the app's plan class exactly (%s)",
                           entry->plan_class, entry->app, known);
    else if (!on_gpu && entry->gpus.line)
        qn_app_config_warn(config, entry->gpus.line,
                           "%.60s uses no GPU here, so this has no effect\fremove it; <avg_ncpus> "
                           "in an <app_version> sets the CPUs of such an app",
                           entry->app);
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
