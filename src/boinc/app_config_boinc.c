/* app_config_boinc.c: app_config.xml, read as the BOINC client does. After a fault that voids the
 * file, the reading goes on where it can, so that one run shows all that needs mending. */
#include <errno.h>
#include <math.h>

#include "boinc/app_config_private.h"
#include "boinc/tokens.h"
#include "io/text.h"

#define SILENTLY "so BOINC drops it without a message"
#define VOIDS "so BOINC ignores the whole file"

enum {
    MAX_TEXT_BYTES = 255,
};

typedef struct {
    QnAppConfig *config;
    const GArray *tokens;
    guint next;
    gboolean end_explained; /* A warning says why the tokens end too soon. */
} Walk;

/* The next token, or NULL at the end. */
static const QnToken *peek(const Walk *walk)
{
    return walk->next < walk->tokens->len ? &g_array_index(walk->tokens, QnToken, walk->next)
                                          : NULL;
}

static const QnToken *take(Walk *walk)
{
    const QnToken *token = peek(walk);
    if (token)
        walk->next++;
    return token;
}

/* Voids the file, because the element that `start` opens has no end. */
static void void_as_unclosed(Walk *walk, const QnToken *start)
{
    if (!walk->end_explained)
        qn_app_config_warn(walk->config, start->line,
                           qn_app_config_text(walk->config, "close it with </%.60s>", start->text),
                           "BOINC finds no end to this <%.60s>, and ignores the whole file",
                           start->text);
    walk->config->is_void = walk->end_explained = TRUE;
}

/* Goes past the end of the element that `start` opens, which may use up the file. */
static void skip_element(Walk *walk, const QnToken *start)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    if (!strchr(start->text, '/'))
        g_ptr_array_add(open, (void *)start);
    while (open->len > 0) {
        const QnToken *inmost = open->pdata[open->len - 1];
        const QnToken *token = take(walk);
        if (!token) {
            void_as_unclosed(walk, inmost);
            return;
        }
        if (qn_token_is(token, "/", inmost->text, ""))
            g_ptr_array_set_size(open, (int)open->len - 1);
        else if (token->is_tag && !strchr(token->text, '/'))
            g_ptr_array_add(open, (void *)token);
    }
}

/* Single fields. Each reader takes the field that `start` opens. After a FALSE, the walk is
 * somewhere within or past the field, as BOINC would be. */

static gboolean take_end(Walk *walk, const QnToken *start)
{
    if (qn_token_is(take(walk), "/", start->text, ""))
        return TRUE;
    qn_app_config_warn(
        walk->config, start->line,
        qn_app_config_text(walk->config, "write <%s>VALUE</%s>", start->text, start->text),
        "the value of <%s> is not followed by </%s>, so BOINC drops it", start->text, start->text);
    return FALSE;
}

/* Takes the next token if it is a text. Otherwise the value is an empty text. */
static QnToken take_value(Walk *walk)
{
    const QnToken *token = peek(walk);
    return token && !token->is_tag ? *take(walk) : (QnToken){.text = ""};
}

static gboolean read_text(Walk *walk, const QnToken *start, const char **text)
{
    const QnToken value = take_value(walk);
    if (value.bytes > MAX_TEXT_BYTES) {
        qn_app_config_warn(walk->config, start->line,
                           qn_app_config_text(walk->config, "shorten it to %d", MAX_TEXT_BYTES),
                           "<%s> holds %zu bytes, " SILENTLY, start->text, value.bytes);
        return FALSE;
    }
    if (!take_end(walk, start))
        return FALSE;
    *text = *value.text ? g_string_chunk_insert(walk->config->strings, value.text) : NULL;
    return TRUE;
}

/* Whole numbers are read as in C, where 010 is 8. */
static gboolean parse(const char *text, gboolean whole, double *value)
{
    char *end = NULL;
    errno = 0;
    *value = whole ? (int)g_ascii_strtoll(text, &end, 0) : g_ascii_strtod(text, &end);
    return errno == 0 && !*end;
}

static void refuse_number(Walk *walk, const QnToken *start, const char *text, gboolean whole)
{
    g_autofree char *dotted = g_strdelimit(g_strdup(text), ",", '.');
    double value = 0;
    if (!whole && parse(dotted, FALSE, &value))
        qn_app_config_warn(walk->config, start->line,
                           qn_app_config_text(walk->config, "write %.60s", dotted),
                           "%s '%.60s' has a decimal comma, " SILENTLY, start->text, text);
    else
        qn_app_config_warn(
            walk->config, start->line,
            qn_app_config_text(walk->config, "give a number such as %s", whole ? "2" : "1 or 0.5"),
            "%s '%.60s' is not a %s, so BOINC drops it", start->text, text,
            whole ? "plain whole number" : "number");
}

static gboolean read_number(Walk *walk, const QnToken *start, gboolean whole, QnSetting *setting)
{
    const char *text = take_value(walk).text;
    double value = 0;
    if (!parse(text, whole, &value)) {
        refuse_number(walk, start, text, whole);
        return FALSE;
    }
    if (!take_end(walk, start))
        return FALSE;
    if (!isfinite(value)) {
        qn_app_config_warn(walk->config, start->line, "give a number such as 1 or 0.5",
                           "%s '%.60s' is not finite; what BOINC makes of that is not modelled",
                           start->text, text);
        return TRUE;
    }
    if (whole && value != g_ascii_strtod(text, NULL))
        qn_app_config_warn(walk->config, start->line, "write a small number with no leading 0",
                           "BOINC reads %s '%.60s' as %.0f", start->text, text, value);
    *setting = (QnSetting){value, start->line};
    return TRUE;
}

static gboolean read_flag(Walk *walk, const QnToken *start)
{
    const QnToken *token = take(walk);
    double value = 0;
    if (token && !token->is_tag && parse(token->text, TRUE, &value))
        return take_end(walk, start);
    qn_app_config_warn(walk->config, start->line,
                       qn_app_config_text(walk->config, "write <%s/> alone", start->text),
                       "BOINC cannot read <%s> written in this way", start->text);
    return FALSE;
}

/* Entries */

static gboolean is(const QnToken *token, const char *tag)
{
    return qn_token_is(token, "", tag, "");
}

static gboolean is_flag(const QnToken *token, const char *after, gboolean in_app)
{
    return qn_token_is(token, "", "report_results_immediately", after) ||
           (in_app && qn_token_is(token, "", "fraction_done_exact", after));
}

static void stray_text(Walk *walk, const QnToken *token, gboolean voids)
{
    g_autofree char *tidy = g_strstrip(qn_text_tidy(token->text, strlen(token->text)));
    const char *outcome = voids ? VOIDS : "and BOINC passes over it";
    if (*tidy)
        qn_app_config_warn(walk->config, token->line,
                           "remove it, or make it a comment: <!-- like this -->",
                           "the text '%.40s' stands outside any setting, %s", tidy, outcome);
    else if (voids && !walk->config->is_void)
        qn_app_config_warn(walk->config, token->line, "type the spaces of every line anew",
                           "there is an invisible character here, such as a non-breaking space "
                           "from a web page, " VOIDS);
    walk->config->is_void |= voids;
}

static void unknown_tag(Walk *walk, const QnToken *token, const char *parent)
{
    const char *outcome = g_str_equal(parent, "app_config") ? "so BOINC ignores it" : SILENTLY;
    if (token->text[0] != '/' && !qn_token_is(token, "", "plan_class", "/") &&
        !qn_token_is(token, "", "cmdline", "/"))
        qn_app_config_warn(walk->config, token->line, qn_app_config_place_of(token->text),
                           "<%.60s> is unknown directly in <%s>, %s", token->text, parent, outcome);
}

/* Drops a value that is not above 0. Returns whether the setting stays. */
static gboolean keep_positive(Walk *walk, const char *tag, QnSetting *setting)
{
    if (setting->line && setting->value < 0)
        qn_app_config_warn(walk->config, setting->line, "give a number above 0",
                           "%s is %g, below 0, so it counts as not given", tag, setting->value);
    else if (setting->line && setting->value == 0)
        qn_app_config_warn(
            walk->config, setting->line,
            qn_app_config_text(walk->config, "give a number above 0, such as %s",
                               strstr(tag, "cpu") ? "0.01" : "0.5"),
            "%s is 0, which BOINC takes as not given%s", tag,
            g_str_equal(tag, "cpu_usage") ? ", so it drops gpu_usage too without a message" : "");
    if (setting->value <= 0)
        *setting = (QnSetting){0};
    return setting->line != 0;
}

/* Returns whether a value was dropped. BOINC skips no element inside <gpu_versions>, and only
 * </gpu_versions> ends it. */
static gboolean read_gpu_versions(Walk *walk, const QnToken *start, QnConfigEntry *app)
{
    gboolean dropped = FALSE;
    gboolean overrun = FALSE;
    for (const QnToken *token = NULL; (token = take(walk));) {
        if (is(token, "/gpu_versions"))
            return dropped;
        if (is(token, "gpu_usage") || is(token, "cpu_usage")) {
            QnSetting value = {0};
            if (read_number(walk, token, FALSE, &value) && keep_positive(walk, token->text, &value))
                *(is(token, "gpu_usage") ? &app->gpus : &app->cpus) = value;
            else
                dropped = TRUE;
        } else if (is(token, "/app")) {
            qn_app_config_warn(walk->config, start->line, "close it with </gpu_versions>",
                               "this <gpu_versions> is still open at the </app> of line %u, so "
                               "BOINC takes what follows as part of it",
                               token->line);
            overrun = TRUE;
        } else if (overrun) {
            continue;
        } else if (token->is_tag) {
            unknown_tag(walk, token, "gpu_versions");
            take_value(walk);
        } else {
            stray_text(walk, token, FALSE);
        }
    }
    void_as_unclosed(walk, start);
    return TRUE;
}

static void require_both_usages(Walk *walk, QnConfigEntry *app, gboolean explained)
{
    if (!app->gpus.line == !app->cpus.line)
        return;
    const char *given = app->gpus.line ? "gpu_usage" : "cpu_usage";
    const char *missing = app->gpus.line ? "cpu_usage" : "gpu_usage";
    if (!explained)
        qn_app_config_warn(
            walk->config, MAX(app->gpus.line, app->cpus.line),
            qn_app_config_text(walk->config, "add <%s>1</%s> to <gpu_versions>", missing, missing),
            "%s has no %s beside it, " SILENTLY, given, missing);
    app->gpus = app->cpus = (QnSetting){0};
}

/* This function and the next return FALSE if BOINC goes on by skipping the element. */
static gboolean read_app_field(Walk *walk, const QnToken *token, QnConfigEntry *app)
{
    if (is(token, "name")) {
        app->app_line = token->line;
        return read_text(walk, token, &app->app);
    }
    if (is(token, "max_concurrent"))
        return read_number(walk, token, TRUE, &app->max_concurrent);
    if (is_flag(token, "", TRUE))
        return read_flag(walk, token);
    if (!is_flag(token, "/", TRUE))
        unknown_tag(walk, token, "app");
    return FALSE;
}

static gboolean read_version_field(Walk *walk, const QnToken *token, QnConfigEntry *version)
{
    if (is(token, "app_name")) {
        version->app_line = token->line;
        return read_text(walk, token, &version->app);
    }
    if (is(token, "plan_class")) {
        version->plan_class_line = token->line;
        return read_text(walk, token, &version->plan_class);
    }
    if (is(token, "cmdline"))
        return read_text(walk, token, &version->cmdline);
    if (is(token, "ngpus") || is(token, "avg_ncpus"))
        return read_number(walk, token, FALSE,
                           is(token, "ngpus") ? &version->gpus : &version->cpus);
    unknown_tag(walk, token, "app_version");
    return FALSE;
}

/* Text in an <app> is skipped like a tag of that name, which has no end unless it has a slash. */
static void read_entry(Walk *walk, const QnToken *start)
{
    const gboolean is_version = is(start, "app_version");
    QnConfigEntry *entry = qn_app_config_add_entry(walk->config, is_version, start->line);
    gboolean explained = FALSE;
    const QnToken *token = NULL;
    while ((token = take(walk)) && !qn_token_is(token, "/", start->text, "")) {
        if (!token->is_tag)
            stray_text(walk, token, is_version || !strchr(token->text, '/'));
        else if (!is_version && is(token, "gpu_versions"))
            explained |= read_gpu_versions(walk, token, entry);
        else if (!(is_version ? read_version_field : read_app_field)(walk, token, entry))
            skip_element(walk, token);
    }
    if (!token)
        void_as_unclosed(walk, start);
    if (is_version) {
        keep_positive(walk, "ngpus", &entry->gpus);
        keep_positive(walk, "avg_ncpus", &entry->cpus);
    } else {
        require_both_usages(walk, entry, explained);
    }
    if (entry->max_concurrent.value < 0)
        qn_app_config_warn(walk->config, entry->max_concurrent.line, "give 0 for no limit",
                           "max_concurrent is %.0f, so BOINC starts no task of this app",
                           entry->max_concurrent.value);
}

/* The project's limit holds even if a later fault voids the file. */
static gboolean read_project_limit(Walk *walk, const QnToken *token)
{
    QnSetting limit = {0};
    if (!read_number(walk, token, TRUE, &limit))
        return FALSE;
    if (limit.value < 0)
        qn_app_config_warn(walk->config, token->line, "give 0 for no limit",
                           "project_max_concurrent is %.0f, " SILENTLY, limit.value);
    if (limit.value > 0 && !walk->config->is_void)
        walk->config->max_tasks = (unsigned)limit.value;
    return TRUE;
}

static gboolean read_part(Walk *walk, const QnToken *token)
{
    if (!token->is_tag)
        stray_text(walk, token, TRUE);
    else if (is(token, "app") || is(token, "app_version"))
        read_entry(walk, token);
    else if (is(token, "project_max_concurrent"))
        return read_project_limit(walk, token);
    else if (is_flag(token, "", FALSE))
        return read_flag(walk, token);
    else if (!is_flag(token, "/", FALSE))
        unknown_tag(walk, token, "app_config");
    return !token->is_tag || is(token, "app") || is(token, "app_version");
}

/* Only comments and one <?xml?> may come before <app_config>. */
static gboolean find_root(Walk *walk)
{
    const QnToken *first = take(walk);
    if (first && first->is_tag && strstr(first->text, "?xml"))
        first = take(walk);
    const QnToken *root = first;
    while (root && !is(root, "app_config"))
        root = take(walk);
    if (root == first || (!root && is(first, "app_config/")))
        return root != NULL;
    if (root && !first->is_tag)
        stray_text(walk, first, TRUE);
    else
        qn_app_config_warn(walk->config, first->line,
                           root ? "remove what comes before <app_config>"
                                : "put the settings between <app_config> and </app_config>",
                           "the file does not start with <app_config>, " VOIDS);
    walk->config->is_void = TRUE;
    return root != NULL;
}

static void read_root(Walk *walk)
{
    const QnToken *token = NULL;
    while ((token = take(walk)) && !is(token, "/app_config")) {
        if (!read_part(walk, token))
            skip_element(walk, token);
    }
    if (!token && !walk->end_explained)
        qn_app_config_warn(walk->config, g_array_index(walk->tokens, QnToken, walk->next - 1).line,
                           "add </app_config> after this line",
                           "the file ends without </app_config>, so BOINC ignores it as a whole");
    walk->config->is_void |= !token;
    while ((token = take(walk)) && (!token->is_tag || token->text[0] == '/'))
        continue;
    if (token)
        qn_app_config_warn(walk->config, token->line,
                           "keep all settings inside a single <app_config>",
                           "<%.60s> comes after </app_config>, " SILENTLY, token->text);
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
    qn_app_config_warn(config, 1, "save it as ANSI, or as UTF-8 without a byte order mark",
                       "the file %s, so BOINC ignores it as a whole",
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
    Walk walk = {.config = config, .tokens = tokens, .end_explained = cut_line != 0};
    const gboolean has_root = find_root(&walk);
    if (has_root)
        read_root(&walk);
    if (cut_line && (config->is_void || !has_root)) {
        qn_app_config_warn(config, cut_line, "end a comment with -->, and a tag with >",
                           "a comment or tag starts here and never ends, " VOIDS);
        config->is_void = TRUE;
    }
}
