/* settings.c: from app_config.xml and --exclude to what each job may have. */
#include "base/files.h"
#include "queue/supervisor/private.h"
#include "workloads/workloads.h"

typedef struct {
    QnCardSet cards;
    const char *app; /* NULL for all. */
} Exclusion;

void qn_profile_free(Profile *profile)
{
    g_free(profile->app);
    g_free(profile);
}

gboolean qn_settings_read(Supervisor *sv, GError **error)
{
    g_autofree char *path = qn_folder_file(sv->folder, QN_APP_CONFIG_FILE);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) file = qn_file_read(path, QN_APP_CONFIG_MAX_BYTES, &failure);
    if (!file && !qn_error_is(failure, QN_ERROR_MISSING))
        return qn_fail_with(error, &failure);
    QnAppConfig *config = qn_app_config_new(file, path, QN_READ_AS_MEANT, error);
    if (!config)
        return FALSE;
    qn_app_config_free(sv->config);
    sv->config = config;
    GHashTableIter iter;
    void *profile = NULL;
    for (g_hash_table_iter_init(&iter, sv->profiles);
         g_hash_table_iter_next(&iter, NULL, &profile);)
        ((Profile *)profile)->settings = qn_app_config_settings(config, ((Profile *)profile)->app);
    const unsigned in_file = qn_app_config_max_tasks(config);
    const unsigned in_option = sv->how->machine.max_tasks;
    const gboolean by_option = in_option && (!in_file || in_option < in_file);
    sv->machine.max_tasks = by_option ? in_option : in_file;
    sv->machine.max_tasks_name = by_option ? "--max-tasks" : NULL;
    sv->changed = TRUE;
    return TRUE;
}

void qn_settings_check_apps(Supervisor *sv)
{
    g_autoptr(GHashTable) apps = g_hash_table_new(g_str_hash, g_str_equal);
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++)
        g_hash_table_add(apps, (void *)(*workload)->name);
    g_autoptr(GPtrArray) entries = qn_store_list(sv->store, QN_LIST_APPS, NULL);
    for (guint i = 0; entries && i < entries->len; i++)
        g_hash_table_add(apps, ((QnEntry *)entries->pdata[i])->app);
    for (guint i = 0; sv->exclusions && i < sv->exclusions->len; i++) {
        const char *app = g_array_index(sv->exclusions, Exclusion, i).app;
        if (app && !g_hash_table_contains(apps, app))
            qn_log(sv->rt, QN_LOG_WARNING, "--exclude: no job so far is of the app '%s'", app);
    }
    g_autofree const char **known = (const char **)g_hash_table_get_keys_as_array(apps, NULL);
    qn_app_config_check_apps(sv->config, known);
    g_autofree char *path = qn_folder_file(sv->folder, QN_APP_CONFIG_FILE);
    const GArray *warnings = qn_app_config_warnings(sv->config);
    for (guint i = 0; i < warnings->len; i++) {
        const QnConfigWarning *warning = &g_array_index(warnings, QnConfigWarning, i);
        qn_log(sv->rt, QN_LOG_WARNING, "%s:%u: %s; %s", path, warning->line, warning->problem,
               warning->cure);
    }
}

/* A PCI address has colons of its own. */
gboolean qn_settings_parse_exclusions(Supervisor *sv, GError **error)
{
    sv->exclusions = g_array_new(FALSE, FALSE, sizeof(Exclusion));
    for (guint i = 0; i < sv->how->exclusions->len; i++) {
        const char *text = sv->how->exclusions->pdata[i];
        const char *colon = strrchr(text, ':');
        Exclusion exclusion = {0};
        if (!qn_cards_matching(sv, text, &exclusion.cards, NULL)) {
            g_autofree char *device =
                g_strndup(text, colon ? (size_t)(colon - text) : strlen(text));
            if (!*device || !qn_cards_matching(sv, device, &exclusion.cards, NULL))
                return qn_fail(error, QN_ERROR_INPUT,
                               "--exclude: no device matches '%s'; see `quern devices`", device);
            exclusion.app = colon && !g_str_equal(colon, ":*") ? colon + 1 : NULL;
        }
        g_array_append_val(sv->exclusions, exclusion);
    }
    return TRUE;
}

static Profile *new_profile(Supervisor *sv, const QnEntry *entry)
{
    const QnWorkload *workload = qn_workload_named(entry->app);
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .app = g_strdup(entry->app),
        .size_class = qn_entry_size_class(entry),
        .number = g_hash_table_size(sv->profiles),
        .goes_first = workload && workload->lines.goes_first,
        .settings = qn_app_config_settings(sv->config, entry->app),
    };
    for (guint i = 0; i < sv->exclusions->len; i++) {
        const Exclusion *exclusion = &g_array_index(sv->exclusions, Exclusion, i);
        if (!exclusion->app || g_str_equal(exclusion->app, entry->app))
            profile->excluded |= exclusion->cards;
    }
    qn_learning_prepare(sv, profile);
    return profile;
}

void qn_settings_apply(Supervisor *sv, Item *item)
{
    if (item->profile)
        return;
    const QnEntry *entry = item->entry;
    g_autofree char *key = g_strdup_printf("%d %s", qn_entry_size_class(entry), entry->app);
    item->profile = g_hash_table_lookup(sv->profiles, key);
    if (!item->profile) {
        item->profile = new_profile(sv, entry);
        g_hash_table_insert(sv->profiles, g_steal_pointer(&key), item->profile);
    }
    item->wanted = QN_ANY_CARD;
    if (entry->wanted)
        qn_cards_matching(sv, entry->wanted, &item->wanted, NULL);
}
