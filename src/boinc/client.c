#include "boinc/client.h"

#include "base/error.h"
#include "base/files.h"
#include "io/display.h"
#include "io/xml.h"

static void project_free(void *project)
{
    qn_app_config_free(((QnProject *)project)->config);
    g_free(project);
}

QnClient *qn_client_new(void)
{
    QnClient *client = g_new(QnClient, 1);
    *client = (QnClient){
        .cpu_percent = 100,
        .gpus = g_array_new(FALSE, FALSE, sizeof(QnGpu)),
        .projects = g_ptr_array_new_with_free_func(project_free),
        .versions = g_ptr_array_new_with_free_func(g_free),
        .tasks = g_array_new(FALSE, FALSE, sizeof(QnBoincTask)),
        .exclusions = g_array_new(FALSE, FALSE, sizeof(QnExclusion)),
        .warnings = g_array_new(FALSE, FALSE, sizeof(QnConfigWarning)),
        .assumptions = g_ptr_array_new(),
        .strings = g_string_chunk_new(4096),
    };
    return client;
}

void qn_client_free(QnClient *client)
{
    if (!client)
        return;
    g_array_unref(client->gpus);
    g_ptr_array_unref(client->projects);
    g_ptr_array_unref(client->versions);
    g_array_unref(client->tasks);
    g_array_unref(client->exclusions);
    g_array_unref(client->warnings);
    g_ptr_array_unref(client->assumptions);
    g_string_chunk_free(client->strings);
    g_free(client);
}

const char *qn_client_text(QnClient *client, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = qn_text_keep_format(client->strings, format, args);
    va_end(args);
    return text;
}

void qn_client_warn(QnClient *client, const char *file, unsigned line, const char *cure,
                    const char *problem, ...)
{
    va_list args;
    va_start(args, problem);
    const QnConfigWarning warning = {qn_text_keep(client->strings, file), line,
                                     qn_text_keep_format(client->strings, problem, args),
                                     qn_text_keep(client->strings, cure)};
    va_end(args);
    g_array_append_val(client->warnings, warning);
}

void qn_client_assume(QnClient *client, const char *sentence)
{
    const char *kept = qn_client_text(client, "%s", sentence);
    if (!g_ptr_array_find(client->assumptions, kept, NULL))
        g_ptr_array_add(client->assumptions, (void *)kept);
}

QnProject *qn_client_add_project(QnClient *client, const char *name, const char *folder)
{
    QnProject *project = g_new(QnProject, 1);
    *project = (QnProject){.name = qn_client_text(client, "%s", name),
                           .folder = qn_client_text(client, "%s", folder),
                           .config = qn_app_config_new(NULL, "", QN_READ_AS_BOINC, NULL)};
    g_ptr_array_add(client->projects, project);
    return project;
}

QnVersion *qn_client_add_version(QnClient *client, const QnVersion *version, const char *where,
                                 GError **error)
{
    if (client->versions->len == QN_MAX_VERSIONS) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "%s: there are over %d app versions, which is more than quern explains", where,
                     QN_MAX_VERSIONS);
        return NULL;
    }
    QnVersion *copy = g_memdup2(version, sizeof *version);
    g_ptr_array_add(client->versions, copy);
    return copy;
}

void qn_client_set_gpus(QnClient *client, const char *type, const unsigned *numbers, size_t count)
{
    for (guint i = client->gpus->len; i-- > 0;) {
        if (g_str_equal(g_array_index(client->gpus, QnGpu, i).type, type))
            g_array_remove_index(client->gpus, i);
    }
    for (unsigned i = 0; i < count && client->gpus->len < QN_MAX_CARDS; i++) {
        const QnGpu gpu = {qn_client_text(client, "%s", type), numbers ? numbers[i] : i};
        g_array_append_vals(client->gpus, &gpu, 1);
    }
}

QnCardSet qn_client_gpus_of(const QnClient *client, const char *type)
{
    QnCardSet cards = 0;
    for (guint i = 0; i < client->gpus->len; i++)
        cards |= g_strcmp0(g_array_index(client->gpus, QnGpu, i).type, type) == 0 ? QN_CARD(i) : 0;
    return cards;
}

gboolean qn_client_read_config(QnClient *client, QnProject *project, const char *path,
                               GError **error)
{
    g_autoptr(GBytes) file = g_str_equal(path, "/dev/null")
                                 ? g_bytes_new(NULL, 0)
                                 : qn_file_read(path, QN_APP_CONFIG_MAX_BYTES, error);
    if (!file)
        return FALSE;
    /* BOINC takes much that is not XML, so only a file beyond the limits of XML is refused. */
    g_autoptr(GError) failure = NULL;
    qn_xml_free(qn_xml_new(file, path, NULL, &failure));
    if (qn_error_is(failure, QN_ERROR_UNSUPPORTED))
        return qn_fail_with(error, &failure);
    qn_app_config_free(project->config);
    project->config = qn_app_config_new(file, path, QN_READ_AS_BOINC, NULL);
    project->config_path = qn_client_text(client, "%s", path);
    return TRUE;
}

static QnAppVersion identity(const QnVersion *version)
{
    return (QnAppVersion){version->app, version->plan_class, version->gpu_type != NULL};
}

static void check_config(QnClient *client, const QnProject *project)
{
    g_autoptr(GArray) versions = g_array_new(FALSE, FALSE, sizeof(QnAppVersion));
    for (guint i = 0; i < client->versions->len; i++) {
        const QnVersion *version = client->versions->pdata[i];
        const QnAppVersion each = identity(version);
        if (version->project == project)
            g_array_append_vals(versions, &each, 1);
    }
    qn_app_config_check_versions(project->config, (const QnAppVersion *)versions->data,
                                 versions->len, client->knows_all_apps);
    const GArray *warnings = qn_app_config_warnings(project->config);
    g_array_append_vals(client->warnings, warnings->data, warnings->len);
}

static void apply_config(QnClient *client, QnVersion *version)
{
    const QnAppVersion which = identity(version);
    version->settings = qn_app_config_version_settings(version->project->config, &which);
    const QnAppSettings *values = &version->settings.values;
    version->gpus = values->gpus < 0 ? version->gpus : values->gpus;
    version->cpus = values->cpus < 0 ? version->cpus : values->cpus;
    if (values->cmdline)
        version->cmdline = qn_client_text(client, "%s", values->cmdline);
    version->allowed = qn_client_gpus_of(client, version->gpu_type);
}

static gboolean covers(const char *pattern, const char *name)
{
    return !*pattern || g_str_equal(pattern, name);
}

static void apply_exclusion(QnClient *client, const QnExclusion *exclusion)
{
    QnCardSet cards = 0;
    for (guint i = 0; i < client->gpus->len; i++) {
        const QnGpu *gpu = &g_array_index(client->gpus, QnGpu, i);
        if (covers(exclusion->type, gpu->type) &&
            (exclusion->number < 0 || (unsigned)exclusion->number == gpu->number))
            cards |= QN_CARD(i);
    }
    gboolean applies = FALSE;
    for (guint i = 0; i < client->versions->len; i++) {
        QnVersion *version = client->versions->pdata[i];
        if (!covers(exclusion->folder, version->project->folder) ||
            !covers(exclusion->app, version->app))
            continue;
        version->allowed &= ~cards;
        version->excluded |= cards;
        applies = TRUE;
    }
    if (!cards)
        qn_client_warn(client, exclusion->file, exclusion->line,
                       "GPUs are numbered from 0 within a type: NVIDIA, ATI or intel_gpu",
                       "an exclusion names a GPU that is not there, so it has no effect");
    else if (!applies && client->knows_all_apps)
        qn_client_warn(client, exclusion->file, exclusion->line,
                       "check the project's URL and the app's short name",
                       "an exclusion for %s%s%s matches no known app, so it has no effect",
                       *exclusion->app ? exclusion->app : "all apps",
                       *exclusion->folder ? " of " : "", exclusion->folder);
    else if (!applies && *exclusion->app)
        qn_client_assume(
            client, qn_client_text(client, "No task is of the excluded app %s.", exclusion->app));
}

void qn_client_settle(QnClient *client)
{
    for (guint i = 0; i < client->projects->len; i++)
        check_config(client, client->projects->pdata[i]);
    for (guint i = 0; i < client->versions->len; i++)
        apply_config(client, client->versions->pdata[i]);
    for (guint i = 0; i < client->exclusions->len; i++)
        apply_exclusion(client, &g_array_index(client->exclusions, QnExclusion, i));
}
