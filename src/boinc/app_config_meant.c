/* app_config_meant.c: app_config.xml, read for what its author plainly means. */
#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "boinc/app_config_private.h"
#include "io/xml.h"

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
    qn_app_config_warn(config, element->line, "<%.60s> means nothing here, and is ignored\f%s",
                       element->tag, qn_app_config_place_of(element->tag));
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
        qn_app_config_warn(config, element->line, "%s cannot be '%.60s', so it is ignored\fgive %s",
                           element->tag, text, wanted[kind]);
}

static void read_text(const QnElement *element, char **text)
{
    g_free(*text);
    *text = *element->text ? g_strdup(element->text) : NULL;
}

/* A field has one meaning wherever it stands in its entry. */
static void read_field(QnAppConfig *config, QnConfigEntry *entry, const QnElement *field)
{
    if (qn_xml_is(field, "name") || qn_xml_is(field, "app_name")) {
        read_text(field, &entry->app);
        entry->app_line = field->line;
    } else if (qn_xml_is(field, "max_concurrent")) {
        read_setting(config, field, COUNT, &entry->max_concurrent);
    } else if (qn_xml_is(field, "gpu_usage") || qn_xml_is(field, "ngpus")) {
        read_setting(config, field, GPUS, &entry->gpus);
    } else if (qn_xml_is(field, "cpu_usage") || qn_xml_is(field, "avg_ncpus")) {
        read_setting(config, field, CPUS, &entry->cpus);
    } else if (qn_xml_is(field, "cmdline")) {
        read_text(field, &entry->cmdline);
    } else if (qn_xml_is(field, "plan_class")) {
        read_text(field, &entry->plan_class);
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

gboolean qn_app_config_read_as_meant(QnAppConfig *config, GBytes *file, const char *name,
                                     GError **error)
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
