#include "doctor/unit.h"

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "doctor/child.h"
#include "io/display.h"
#include "io/text.h"

enum {
    MAX_FILE_BYTES = 64 << 10,
};

/* The first folder that has a file of some name wins. */
static const char *const FOLDERS[] = {"/etc/systemd/system",           "/run/systemd/system",
                                      "/usr/local/lib/systemd/system", "/usr/lib/systemd/system",
                                      "/lib/systemd/system",           NULL};

static const char *const ALIASES[][2] = {
    {"ReadWriteDirectories", "ReadWritePaths"},       {"ReadOnlyDirectories", "ReadOnlyPaths"},
    {"InaccessibleDirectories", "InaccessiblePaths"}, {"MemoryLimit", "MemoryMax"},
    {"EnvironmentFiles", "EnvironmentFile"},
};

static QnUnit *unit_new(const char *name)
{
    QnUnit *unit = g_new0(QnUnit, 1);
    unit->name = g_strconcat(name, g_str_has_suffix(name, ".service") ? "" : ".service", NULL);
    unit->settings =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return unit;
}

void qn_unit_free(QnUnit *unit)
{
    if (!unit)
        return;
    g_free(unit->name);
    g_free(unit->source);
    g_hash_table_unref(unit->settings);
    g_free(unit);
}

/* Reading */

static void assign(QnUnit *unit, const char *line, gboolean is_shown)
{
    g_auto(GStrv) parts = g_strsplit(line, "=", 2);
    if (g_strv_length(parts) < 2)
        return;
    const char *key = g_strstrip(parts[0]);
    char *value = g_strstrip(parts[1]);
    /* systemctl prints these values for a setting that is not made. */
    if (is_shown &&
        (!*value || g_str_equal(value, "~") || g_str_equal(value, "infinity") || *value == '['))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(ALIASES); i++)
        key = g_str_equal(key, ALIASES[i][0]) ? ALIASES[i][1] : key;
    /* systemctl prints a limit's hard part, and then the soft part, which counts. */
    const gboolean is_soft =
        is_shown && g_str_has_prefix(key, "Limit") && g_str_has_suffix(key, "Soft");
    if (is_soft)
        parts[0][strlen(key) - strlen("Soft")] = '\0';
    if (!*value || is_soft || !g_hash_table_contains(unit->settings, key))
        g_hash_table_insert(unit->settings, g_strdup(key), g_ptr_array_new_with_free_func(g_free));
    const char *remark = is_shown ? strstr(value, " (ignore_errors=") : NULL;
    if (*value)
        g_ptr_array_add(g_hash_table_lookup(unit->settings, key),
                        remark ? g_strdup_printf("-%.*s", (int)(remark - value), value)
                               : g_strdup(value));
}

/* Adds a unit file or a drop-in, or with `is_shown` what `systemctl show` has printed. */
static gboolean add_text(QnUnit *unit, GBytes *file, const char *path, gboolean is_shown,
                         GError **error)
{
    g_autoptr(QnText) text = qn_text_new(file, path, error);
    g_autoptr(GString) line = g_string_new(NULL);
    gboolean is_of_service = is_shown;
    for (size_t i = 0; text && i < qn_text_lines(text); i++) {
        const char *piece = qn_text_line(text, i);
        if (*piece == '#' || *piece == ';')
            continue;
        g_string_append(line, piece);
        const gboolean goes_on = !is_shown && g_str_has_suffix(piece, "\\");
        if (goes_on)
            line->str[line->len - 1] = ' ';
        if (goes_on && i + 1 < qn_text_lines(text))
            continue;
        if (*line->str == '[')
            is_of_service = g_str_equal(line->str, "[Service]");
        else if (is_of_service || g_str_has_prefix(line->str, "Wants="))
            assign(unit, line->str, is_shown);
        g_string_truncate(line, 0);
    }
    return text != NULL;
}

static gboolean add_file(QnUnit *unit, const char *path, GError **error)
{
    g_autoptr(GBytes) file = qn_file_read(path, MAX_FILE_BYTES, error);
    g_autofree char *earlier = unit->source;
    unit->source = g_strjoin(", ", earlier ? earlier : path, earlier ? path : NULL, NULL);
    return file && add_text(unit, file, path, FALSE, error);
}

/* Turns NAME@INSTANCE.service into NAME@.service. */
static char *template_of(const char *name)
{
    const char *at = strchr(name, '@');
    return at ? g_strdup_printf("%.*s@.service", (int)(at - name), name) : g_strdup(name);
}

/* Adds the drop-ins in the order of their names, whichever folder has them. */
static gboolean add_drop_ins(QnUnit *unit, const char *const *folders, GError **error)
{
    g_autofree char *template = template_of(unit->name);
    const char *const names[] = {unit->name, template, "service"};
    g_autoptr(GTree) files =
        g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, NULL, g_free, g_free);
    for (; *folders; folders++) {
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            g_autofree char *path = g_strdup_printf("%s/%s.d", *folders, names[i]);
            g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
            for (const char *name = dir ? g_dir_read_name(dir) : NULL; name;
                 name = g_dir_read_name(dir)) {
                if (g_str_has_suffix(name, ".conf") && !g_tree_lookup(files, name))
                    g_tree_insert(files, g_strdup(name), g_build_filename(path, name, NULL));
            }
        }
    }
    for (GTreeNode *node = g_tree_node_first(files); node; node = g_tree_node_next(node)) {
        if (!add_file(unit, g_tree_node_value(node), error))
            return FALSE;
    }
    return TRUE;
}

static char *find_file(const char *name)
{
    for (const char *const *folder = FOLDERS; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* FALSE if systemd is not running, or does not know the unit. */
static gboolean ask_systemd(QnRuntime *rt, QnUnit *unit, double limit_s)
{
    const char *const words[] = {"systemctl", "show", "--no-pager", "--", unit->name, NULL};
    const QnChildOrder order = {{"systemctl", words, NULL, NULL}, limit_s, NULL};
    g_auto(QnChildRun) run;
    if (!qn_child_run(rt, &order, &run, NULL) || run.end.signal || run.end.status ||
        !strstr(run.out->str, "LoadState=loaded\n"))
        return FALSE;
    g_autoptr(GBytes) shown = g_bytes_new_static(run.out->str, run.out->len);
    unit->source = g_strdup("`systemctl show`");
    return add_text(unit, shown, unit->source, TRUE, NULL);
}

QnUnit *qn_unit_read(QnRuntime *rt, const char *name, double limit_s, GError **error)
{
    const gboolean is_file = strchr(name, '/') || (g_str_has_suffix(name, ".service") &&
                                                   g_file_test(name, G_FILE_TEST_IS_REGULAR));
    g_autofree char *base = g_path_get_basename(name);
    g_autoptr(QnUnit) unit = unit_new(base);
    if (!is_file && ask_systemd(rt, unit, limit_s))
        return g_steal_pointer(&unit);
    g_autofree char *path = is_file ? g_strdup(name) : find_file(unit->name);
    g_autofree char *template = template_of(unit->name);
    path = path ? path : find_file(template);
    if (!path) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "--unit: neither systemd nor its folders have %s; see `systemctl "
                     "list-unit-files`, or name a file",
                     unit->name);
        return NULL;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    const gboolean is_installed = g_strv_contains(FOLDERS, folder);
    if (!add_file(unit, path, error) ||
        !add_drop_ins(unit, is_installed ? FOLDERS : (const char *const[]){folder, NULL}, error))
        return NULL;
    if (g_hash_table_size(unit->settings) > (qn_unit_values(unit, "Wants") ? 1U : 0U))
        return g_steal_pointer(&unit);
    qn_error_set(error, QN_ERROR_INPUT,
                 "--unit: %s has no settings under [Service]; it may be masked, or no service",
                 path);
    return NULL;
}

/* Settings */

const GPtrArray *qn_unit_values(const QnUnit *unit, const char *key)
{
    return g_hash_table_lookup(unit->settings, key);
}

const char *qn_unit_text(const QnUnit *unit, const char *key)
{
    const GPtrArray *values = qn_unit_values(unit, key);
    return values && values->len ? values->pdata[values->len - 1] : "";
}

gboolean qn_unit_is_on(const QnUnit *unit, const char *key)
{
    g_autofree char *value = g_ascii_strdown(qn_unit_text(unit, key), -1);
    return !g_strv_contains((const char *const[]){"", "0", "no", "n", "false", "f", "off", NULL},
                            value);
}

GStrv qn_unit_words(const QnUnit *unit, const char *key)
{
    const GPtrArray *values = qn_unit_values(unit, key);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (guint i = 0; values && i < values->len; i++) {
        g_auto(GStrv) words = NULL;
        if (g_shell_parse_argv(values->pdata[i], NULL, &words, NULL))
            g_strv_builder_addv(all, (const char **)words);
    }
    return g_strv_builder_end(all);
}

uint64_t qn_unit_limit(const QnUnit *unit, const char *key)
{
    const char *text = qn_unit_text(unit, key);
    g_autofree char *soft = g_strndup(text, strcspn(text, ":"));
    uint64_t limit = UINT64_MAX;
    if (!qn_parse_uint(key, soft, 0, UINT64_MAX, &limit, NULL) &&
        !qn_parse_size(key, soft, &limit, NULL))
        return UINT64_MAX;
    return limit;
}

char *qn_unit_variable(const QnUnit *unit, const char *name)
{
    g_auto(GStrv) settings = qn_unit_words(unit, "Environment");
    const char *value = NULL;
    for (char **setting = settings; *setting; setting++) {
        if (g_str_has_prefix(*setting, name) && (*setting)[strlen(name)] == '=')
            value = *setting + strlen(name) + 1;
    }
    return g_strdup(value);
}

/* The trial */

static gboolean bears_on_opencl(const char *key)
{
    return g_regex_match_simple("^(User|Group|SupplementaryGroups|DynamicUser|WorkingDirectory|"
                                "Root(Directory|Image)|Environment(File)?|"
                                "(Protect|Private)[A-Za-z]+|ProcSubset|(ReadWrite|ReadOnly|"
                                "Inaccessible|Bind|BindReadOnly|NoExec|Exec)Paths|"
                                "TemporaryFileSystem|(State|Cache|Logs)Directory|Device(Policy|"
                                "Allow)|Limit(AS|DATA|FSIZE|NPROC|NOFILE|MEMLOCK)|"
                                "MemoryMax|TasksMax|MemoryDenyWriteExecute|NoNewPrivileges|"
                                "Restrict(AddressFamilies|Namespaces)|"
                                "SystemCall(Filter|ErrorNumber)|AppArmorProfile|SELinuxContext)$",
                                key, G_REGEX_RAW, 0);
}

/* `systemctl show` also prints every default. */
static gboolean is_default(const char *key, const char *value)
{
    return g_strv_contains((const char *const[]){"no", "default", "auto", "all", NULL}, value) ||
           (g_str_equal(key, "SystemCallErrorNumber") && g_ascii_isdigit(*value) &&
            strlen(value) > 3);
}

char *qn_unit_trial_command(const QnUnit *unit, const char *program)
{
    GString *line = g_string_new("sudo systemd-run --quiet --wait --pipe --collect");
    g_autoptr(GList) keys =
        g_list_sort(g_hash_table_get_keys(unit->settings), (GCompareFunc)strcmp);
    for (const GList *each = keys; each; each = each->next) {
        const char *key = each->data;
        const GPtrArray *values = qn_unit_values(unit, key);
        if (!bears_on_opencl(key))
            continue;
        for (guint i = 0; i < values->len; i++) {
            const char *value = values->pdata[i];
            /* systemctl marks a folder that may be missing in its own way. */
            g_autofree char *setting = *value == '!' ? g_strconcat(key, "=-", value + 1, NULL)
                                                     : g_strconcat(key, "=", value, NULL);
            g_autofree char *quoted = qn_shell_word(setting);
            if (!is_default(key, value) || values->len > 1)
                g_string_append_printf(line, " -p %s", quoted);
        }
    }
    g_autofree char *quoted = qn_shell_word(program);
    g_string_append_printf(line, " %s doctor", quoted);
    return g_string_free(line, FALSE);
}
