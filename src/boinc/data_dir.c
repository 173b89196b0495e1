#include "boinc/data_dir.h"

#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "boinc/data_dir_private.h"
#include "io/text.h"

#define STATE_FILE "client_state.xml"

enum {
    MAX_FILE_BYTES = 64 << 20,
};

/* BOINC copies these elements from programs and servers as they are. */
static const char *const OPAQUE_TAGS[] = {"stderr_out",    "command_line",     "gui_urls",
                                          "code_sign_key", "project_specific", NULL};

void qn_data_file_clear(QnDataFile *file)
{
    g_free(file->path);
    qn_xml_free(file->xml);
    g_clear_error(&file->error);
}

static char *find_in_any_case(const char *parent, const char *name)
{
    g_autoptr(GDir) listing = g_dir_open(parent, 0, NULL);
    for (const char *each = NULL; listing && (each = g_dir_read_name(listing));) {
        if (g_ascii_strcasecmp(each, name) == 0)
            return g_build_filename(parent, each, NULL);
    }
    return NULL;
}

char *qn_data_dir_find(const QnDataDir *dir, const char *parent, const char *name)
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
        qn_client_warn(dir->client, near, 0,
                       "BOINC does not read a file of this name\frename it to exactly %s; Notepad "
                       "adds an ending, and Explorer hides it",
                       name);
    return NULL;
}

static gboolean parse(QnDataFile *file, GBytes *content, const char *root, GError **error)
{
    file->xml = qn_xml_new(content, file->path, OPAQUE_TAGS, error);
    if (!file->xml)
        return FALSE;
    const QnElement *top = qn_xml_top(file->xml);
    file->root = qn_xml_child(top, root);
    return file->root || (!top->child && !*top->text) ||
           qn_fail(error, QN_ERROR_INPUT, "%s:1: there is no <%s>; is this the right file?",
                   file->path, root);
}

gboolean qn_data_file_open(const QnDataDir *dir, const char *parent, const char *name,
                           const char *root, QnDataFile *file, GError **error)
{
    file->path = qn_data_dir_find(dir, parent, name);
    if (!file->path)
        return TRUE;
    g_autoptr(GBytes) content = qn_file_read(file->path, MAX_FILE_BYTES, error);
    if (!content || !parse(file, content, root, error))
        return FALSE;
    size_t mark = 0;
    if (file->root)
        qn_text_charset(g_bytes_get_data(content, NULL), g_bytes_get_size(content), &mark);
    if (mark && g_str_equal(root, "cc_config")) {
        qn_client_warn(
            dir->client, file->path, 1,
            "the file starts with a byte order mark, so BOINC ignores it as a whole\fsave "
            "it as ANSI, or as UTF-8 without a byte order mark");
        file->root = NULL;
    }
    return TRUE;
}

double qn_data_file_number(QnDataFile *file, const QnElement *parent, const char *tag, double min,
                           double max, double otherwise)
{
    const QnElement *element = qn_xml_child(parent, tag);
    if (!element || !*element->text || file->error)
        return otherwise;
    g_autofree char *what = g_strdup_printf("%s:%u: <%s>", file->path, element->line, tag);
    double value = 0;
    return qn_parse_number(what, element->text, min, max, &value, &file->error) ? value : otherwise;
}

gboolean qn_data_file_flag(const QnElement *parent, const char *tag)
{
    const QnElement *element = qn_xml_child(parent, tag);
    return element && !g_str_equal(element->text, "0");
}

gboolean qn_data_file_check(QnDataFile *file, GError **error)
{
    return !file->error || qn_fail_with(error, &file->error);
}

const char *qn_data_dir_folder_of(const QnDataDir *dir, const char *url)
{
    const char *scheme_end = strstr(url, "://");
    g_autofree char *name = g_strdup(scheme_end ? scheme_end + strlen("://") : url);
    for (size_t length = strlen(name); length > 0 && name[length - 1] == '/';)
        name[--length] = '\0';
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_", '_');
    return qn_client_text(dir->client, "%s", name);
}

const char *qn_data_dir_gpu_type(const QnDataDir *dir, const char *name)
{
    return qn_client_text(dir->client, "%s", g_str_equal(name, "CUDA") ? "NVIDIA" : name);
}

static gboolean read_state(QnDataDir *dir, GError **error)
{
    QnDataFile *state = &dir->state;
    state->path = qn_data_dir_find(dir, dir->path, STATE_FILE);
    if (!state->path)
        return qn_fail(error, QN_ERROR_MISSING,
                       "--boinc-dir: found no " STATE_FILE " in %s; name BOINC's data folder, such "
                       "as /var/lib/boinc-client or a copy of C:\\ProgramData\\BOINC",
                       dir->path);
    g_autoptr(GBytes) content = qn_file_read(state->path, MAX_FILE_BYTES, error);
    if (!content || !parse(state, content, "client_state", error))
        return FALSE;
    if (!state->root || !state->root->closed)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s:%u: <client_state> is missing or cut short; copy the file again",
                       state->path, state->root ? state->root->line : 1);
    const char *system = qn_xml_text(qn_xml_child(state->root, "host_info"), "os_name");
    dir->case_counts =
        g_str_has_prefix(system, "Linux") &&
        !memchr(g_bytes_get_data(content, NULL), '\r', MIN(g_bytes_get_size(content), 80));
    return TRUE;
}

gboolean qn_data_dir_read(QnClient *client, const char *dir, GError **error)
{
    QnDataDir data = {.client = client, .path = dir};
    client->knows_all_apps = TRUE;
    const gboolean ok = read_state(&data, error) && qn_data_dir_read_host(&data, error) &&
                        qn_data_dir_read_projects(&data, error) &&
                        qn_data_file_check(&data.state, error);
    qn_data_file_clear(&data.state);
    g_autofree char *misplaced = ok ? find_in_any_case(dir, QN_APP_CONFIG_FILE) : NULL;
    if (misplaced)
        qn_client_warn(client, misplaced, 0,
                       "BOINC does not look for this file here\fmove it into its project's folder, "
                       "under projects");
    return ok;
}
