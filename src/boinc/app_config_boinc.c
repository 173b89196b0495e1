/* app_config_boinc.c: app_config.xml, read as the BOINC client does. After a fault that voids the
 * file, the reading goes on where it can, so that one run shows all that needs mending. */
#include "boinc/fields.h"
#include "io/text.h"

static gboolean is(const QnToken *token, const char *tag)
{
    return qn_token_is(token, "", tag, "");
}

static gboolean is_flag(const QnToken *token, const char *after, gboolean in_app)
{
    return qn_token_is(token, "", "report_results_immediately", after) ||
           (in_app && qn_token_is(token, "", "fraction_done_exact", after));
}

static void stray_text(QnWalk *walk, const QnToken *token, gboolean voids)
{
    g_autofree char *tidy = g_strstrip(qn_text_tidy(token->text, strlen(token->text)));
    const char *outcome = voids ? QN_VOIDS : "and BOINC passes over it";
    if (*tidy)
        qn_app_config_warn(walk->config, token->line,
                           "the text '%.40s' stands outside any setting, %s\fremove it, or make it "
                           "a comment: <!-- like this -->",
                           tidy, outcome);
    else if (voids && !walk->config->is_void)
        qn_app_config_warn(
            walk->config, token->line,
            "there is an invisible character here, such as a non-breaking space from "
            "a web page, " QN_VOIDS "\ftype the spaces of every line anew");
    walk->config->is_void |= voids;
}

static void unknown_tag(QnWalk *walk, const QnToken *token, const char *parent)
{
    const char *outcome = g_str_equal(parent, "app_config") ? "so BOINC ignores it" : QN_SILENTLY;
    if (token->text[0] != '/' && !qn_token_is(token, "", "plan_class", "/") &&
        !qn_token_is(token, "", "cmdline", "/"))
        qn_app_config_warn(walk->config, token->line, "<%.60s> is unknown directly in <%s>, %s\f%s",
                           token->text, parent, outcome, qn_app_config_place_of(token->text));
}

/* Drops a value below 0, or 0 itself. Returns whether it stays. */
static gboolean keep_positive(QnWalk *walk, const char *tag, QnSetting *setting)
{
    if (setting->line && setting->value < 0)
        qn_app_config_warn(walk->config, setting->line,
                           "%s is %g, below 0, so it counts as not given\fgive a number above 0",
                           tag, setting->value);
    else if (setting->line && setting->value == 0)
        qn_app_config_warn(
            walk->config, setting->line,
            "%s is 0, which BOINC takes as not given%s\fgive a number above 0, such "
            "as %s",
            tag,
            g_str_equal(tag, "cpu_usage") ? ", so it drops gpu_usage too without a message" : "",
            strstr(tag, "cpu") ? "0.01" : "0.5");
    if (setting->value <= 0)
        *setting = (QnSetting){0};
    return setting->line != 0;
}

/* Returns whether a value was dropped. Nothing is skipped in here, and only its own end ends it. */
static gboolean read_gpu_versions(QnWalk *walk, const QnToken *start, QnConfigEntry *app)
{
    gboolean dropped = FALSE;
    gboolean overrun = FALSE;
    for (const QnToken *token = NULL; (token = qn_walk_take(walk));) {
        const QnToken *next = qn_walk_peek(walk);
        if (is(token, "/gpu_versions"))
            return dropped;
        if (is(token, "gpu_usage") || is(token, "cpu_usage")) {
            QnSetting value = {0};
            if (qn_walk_number(walk, token, FALSE, &value) &&
                keep_positive(walk, token->text, &value))
                *(is(token, "gpu_usage") ? &app->gpus : &app->cpus) = value;
            else
                dropped = TRUE;
        } else if (is(token, "/app")) {
            qn_app_config_warn(walk->config, start->line,
                               "this <gpu_versions> is still open at the </app> of line %u, so "
                               "BOINC takes what follows as part of it\fclose it with "
                               "</gpu_versions>",
                               token->line);
            overrun = TRUE;
        } else if (overrun) {
            continue;
        } else if (token->is_tag) {
            unknown_tag(walk, token, "gpu_versions");
            walk->next += next && !next->is_tag;
        } else {
            stray_text(walk, token, FALSE);
        }
    }
    qn_walk_unclosed(walk, start);
    return TRUE;
}

static void require_both_usages(QnWalk *walk, QnConfigEntry *app, gboolean explained)
{
    if (!app->gpus.line == !app->cpus.line)
        return;
    if (!explained)
        qn_app_config_warn(
            walk->config, MAX(app->gpus.line, app->cpus.line),
            "%s has no %s beside it, " QN_SILENTLY "\fadd %s to <gpu_versions>",
            app->gpus.line ? "gpu_usage" : "cpu_usage", app->gpus.line ? "cpu_usage" : "gpu_usage",
            app->gpus.line ? "<cpu_usage>1</cpu_usage>" : "<gpu_usage>1</gpu_usage>");
    app->gpus = app->cpus = (QnSetting){0};
}

/* These two return FALSE if BOINC goes on by skipping the element. */
static gboolean read_app_field(QnWalk *walk, const QnToken *token, QnConfigEntry *app)
{
    if (is(token, "name")) {
        app->app_line = token->line;
        return qn_walk_text(walk, token, &app->app);
    }
    if (is(token, "max_concurrent"))
        return qn_walk_number(walk, token, TRUE, &app->max_concurrent);
    if (is_flag(token, "", TRUE))
        return qn_walk_flag(walk, token);
    if (!is_flag(token, "/", TRUE))
        unknown_tag(walk, token, "app");
    return FALSE;
}

static gboolean read_version_field(QnWalk *walk, const QnToken *token, QnConfigEntry *version)
{
    if (is(token, "app_name")) {
        version->app_line = token->line;
        return qn_walk_text(walk, token, &version->app);
    }
    if (is(token, "plan_class")) {
        version->plan_class_line = token->line;
        return qn_walk_text(walk, token, &version->plan_class);
    }
    if (is(token, "cmdline"))
        return qn_walk_text(walk, token, &version->cmdline);
    if (is(token, "ngpus") || is(token, "avg_ncpus"))
        return qn_walk_number(walk, token, FALSE,
                              is(token, "ngpus") ? &version->gpus : &version->cpus);
    unknown_tag(walk, token, "app_version");
    return FALSE;
}

/* Text in an <app> is skipped like a tag of that name, which has no end unless it has a slash. */
static void read_entry(QnWalk *walk, const QnToken *start)
{
    const gboolean is_version = is(start, "app_version");
    QnConfigEntry *entry = qn_app_config_add_entry(walk->config, is_version, start->line);
    gboolean explained = FALSE;
    const QnToken *token = NULL;
    while ((token = qn_walk_take(walk)) && !qn_token_is(token, "/", start->text, "")) {
        if (!token->is_tag)
            stray_text(walk, token, is_version || !strchr(token->text, '/'));
        else if (!is_version && is(token, "gpu_versions"))
            explained |= read_gpu_versions(walk, token, entry);
        else if (!(is_version ? read_version_field : read_app_field)(walk, token, entry))
            qn_walk_skip(walk, token);
    }
    if (!token)
        qn_walk_unclosed(walk, start);
    if (is_version) {
        keep_positive(walk, "ngpus", &entry->gpus);
        keep_positive(walk, "avg_ncpus", &entry->cpus);
    } else {
        require_both_usages(walk, entry, explained);
    }
    if (entry->max_concurrent.value < 0)
        qn_app_config_warn(
            walk->config, entry->max_concurrent.line,
            "max_concurrent is %.0f, so BOINC starts no task of this app\fgive 0 for "
            "no limit",
            entry->max_concurrent.value);
}

/* This limit holds even if a later fault voids the file. */
static gboolean read_project_limit(QnWalk *walk, const QnToken *token)
{
    QnSetting limit = {0};
    if (!qn_walk_number(walk, token, TRUE, &limit))
        return FALSE;
    if (limit.value < 0)
        qn_app_config_warn(walk->config, token->line,
                           "project_max_concurrent is %.0f, " QN_SILENTLY "\fgive 0 for no limit",
                           limit.value);
    if (limit.value > 0 && !walk->config->is_void)
        walk->config->max_tasks = (unsigned)limit.value;
    return TRUE;
}

static gboolean read_part(QnWalk *walk, const QnToken *token)
{
    if (!token->is_tag)
        stray_text(walk, token, TRUE);
    else if (is(token, "app") || is(token, "app_version"))
        read_entry(walk, token);
    else if (is(token, "project_max_concurrent"))
        return read_project_limit(walk, token);
    else if (is_flag(token, "", FALSE))
        return qn_walk_flag(walk, token);
    else if (!is_flag(token, "/", FALSE))
        unknown_tag(walk, token, "app_config");
    return !token->is_tag || is(token, "app") || is(token, "app_version");
}

/* Only comments and one <?xml?> may come before it. */
static gboolean find_root(QnWalk *walk)
{
    const QnToken *first = qn_walk_take(walk);
    if (first && first->is_tag && strstr(first->text, "?xml"))
        first = qn_walk_take(walk);
    const QnToken *root = first;
    while (root && !is(root, "app_config"))
        root = qn_walk_take(walk);
    if (root == first || (!root && is(first, "app_config/")))
        return root != NULL;
    if (root && !first->is_tag)
        stray_text(walk, first, TRUE);
    else
        qn_app_config_warn(walk->config, first->line,
                           "the file does not start with <app_config>, " QN_VOIDS "\f%s",
                           root ? "remove what comes before <app_config>"
                                : "put the settings between <app_config> and </app_config>");
    walk->config->is_void = TRUE;
    return root != NULL;
}

static void read_root(QnWalk *walk)
{
    const QnToken *token = NULL;
    while ((token = qn_walk_take(walk)) && !is(token, "/app_config")) {
        if (!read_part(walk, token))
            qn_walk_skip(walk, token);
    }
    if (!token && !walk->end_explained)
        qn_app_config_warn(walk->config, g_array_index(walk->tokens, QnToken, walk->next - 1).line,
                           "the file ends without </app_config>, so BOINC ignores it as a whole"
                           "\fadd </app_config> after this line");
    walk->config->is_void |= !token;
    while ((token = qn_walk_take(walk)) && (!token->is_tag || token->text[0] == '/'))
        continue;
    if (token)
        qn_app_config_warn(walk->config, token->line,
                           "<%.60s> comes after </app_config>, " QN_SILENTLY
                           "\fkeep all settings inside a single <app_config>",
                           token->text);
}

static char *text_of(QnAppConfig *config, GBytes *file)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    size_t mark = 0;
    const char *charset = qn_text_charset(data, size, &mark);
    if (mark == 0 && (size < 2 || (data[0] && data[1])))
        return g_strndup(size ? data : "", size);
    config->is_void = TRUE;
    qn_app_config_warn(config, 1,
                       "the file %s, so BOINC ignores it as a whole\fsave it as ANSI, or as UTF-8 "
                       "without a byte order mark",
                       charset ? "is in UTF-16"
                       : mark  ? "starts with a byte order mark (BOM)"
                               : "is not plain text");
    g_autoptr(GBytes) decoded = mark ? qn_text_decode(file, "", NULL) : NULL;
    data = decoded ? g_bytes_get_data(decoded, &size) : NULL;
    return data ? g_utf8_make_valid(data, (gssize)size) : NULL;
}

void qn_app_config_read_as_boinc(QnAppConfig *config, GBytes *file)
{
    g_autofree char *text = text_of(config, file);
    unsigned cut_line = 0;
    g_autoptr(GArray) tokens = qn_tokens_scan(text ? text : "", &cut_line);
    QnWalk walk = {.config = config, .tokens = tokens, .end_explained = cut_line != 0};
    const gboolean has_root = find_root(&walk);
    if (has_root)
        read_root(&walk);
    if (cut_line && (config->is_void || !has_root)) {
        qn_app_config_warn(config, cut_line,
                           "a comment or tag starts here and never ends, " QN_VOIDS
                           "\fend a comment with -->, and a tag with >");
        config->is_void = TRUE;
    }
}
