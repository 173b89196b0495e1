/* app_config.xml in its two readings. What is expected of BOINC's is how Debian's client 7.20.5
 * treats such files. */
#include "boinc/app_config.h"
#include "support/support.h"

#define ROOT(parts) "<app_config>\n" parts "</app_config>\n"
#define APP(fields) "<app><name>a</name>\n" fields "</app>\n"
#define USAGE(gpus, cpus) "<gpu_usage>" gpus "</gpu_usage>\n<cpu_usage>" cpus "</cpu_usage>\n"
#define GPU(fields) "<gpu_versions>\n" fields "</gpu_versions>\n"
#define HALF APP(GPU(USAGE("0.5", "1")))
#define VERSION(fields)                                                                            \
    "<app_version><app_name>a</app_name><plan_class>p</plan_class>\n" fields "</app_version>\n"
#define LIMIT(n) "<max_concurrent>" n "</max_concurrent>\n"

static QnAppConfig *read_bytes(const char *data, size_t size, QnConfigReading reading,
                               GError **error)
{
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    return qn_app_config_new(file, "f.xml", reading, error);
}

static QnAppConfig *read_text(const char *text, QnConfigReading reading)
{
    g_autoptr(GError) error = NULL;
    QnAppConfig *config = read_bytes(text, strlen(text), reading, &error);
    g_assert_no_error(error);
    return config;
}

static QnAppSettings under_boinc(const QnAppConfig *config)
{
    return qn_app_config_version_settings(config, &(QnAppVersion){"a", "p", TRUE}).values;
}

/* The first warning is on that line and says `part`. With line 0, there is none. */
static void assert_warning(const QnAppConfig *config, unsigned line, const char *part)
{
    const GArray *warnings = qn_app_config_warnings(config);
    g_assert_cmpint(warnings->len > 0, ==, line > 0);
    if (!line)
        return;
    const QnConfigWarning *warning = &g_array_index(warnings, QnConfigWarning, 0);
    g_assert_cmpuint(warning->line, ==, line);
    assert_contains(warning->problem, part);
    g_assert_true(warning->cure && *warning->cure);
}

static void test_one_meaning(void)
{
    static const struct {
        const char *text;
        double boinc_gpus; /* As meant, each gives 0.5. */
        unsigned line;
        const char *warning;
    } cases[] = {
        {ROOT(HALF), 0.5, 0, NULL},
        {"\n<?xml version=\"1.0\"?>\r\n<!-- caf\xE9 -- & <app> -->\r\n" ROOT(HALF), 0.5, 0, NULL},
        {ROOT(APP("<fraction_done_exact/>" GPU(USAGE(" .5 ", "1e0")))) "the end", 0.5, 0, NULL},
        {ROOT(APP(GPU(USAGE("<![CDATA[0.5]]>", "1<!-- x -->")))), 0.5, 0, NULL},
        {ROOT(VERSION("<ngpus>0.5</ngpus><cmdline/>") APP(GPU(USAGE("0.25", "1")))), 0.5, 0, NULL},
        {ROOT(APP(GPU("<gpu_usage>0.5</gpu_usage>\n"))), -1, 4, "no cpu_usage"},
        {ROOT(APP(GPU(USAGE("0.5", "0")))), -1, 5, "cpu_usage is 0"},
        {ROOT(APP(GPU(USAGE("0,5", "1")))), -1, 4, "decimal comma"},
        {ROOT(APP(USAGE("0.5", "1"))), -1, 3, "<gpu_usage>"},
        {"\xEF\xBB\xBF" ROOT(HALF), -1, 1, "byte order mark"},
        {"<app_config>\n" HALF, -1, 7, "without </app_config>"},
        {ROOT("two at a time\n" HALF), -1, 2, "two at a time"},
        {"hello\n" ROOT(HALF), -1, 1, "hello"},
        {"<!DOCTYPE app_config>\n" ROOT(HALF), -1, 1, "does not start"},
        {ROOT("\u00A0" HALF), -1, 2, "invisible"},
        {ROOT(APP("hello\n" GPU(USAGE("0.5", "1")))), -1, 3, "whole file"},
        {ROOT(APP("// hello\n" GPU(USAGE("0.5", "1")))), 0.5, 3, "passes over"},
        {ROOT(HALF "<report_results_immediately></report_results_immediately>"), -1, 8, "cannot"},
        {ROOT("") ROOT(HALF), -1, 3, "after </app_config>"},
        {ROOT(LIMIT("1") HALF), 0.5, 2, "<max_concurrent>"},
        {ROOT(APP(LIMIT("1")) HALF), 0.5, 5, "max_concurrent is lost"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].text);
        g_autoptr(QnAppConfig) boinc = read_text(cases[i].text, QN_READ_AS_BOINC);
        g_assert_cmpfloat(under_boinc(boinc).gpus, ==, cases[i].boinc_gpus);
        assert_warning(boinc, cases[i].line, cases[i].warning);
        g_autoptr(QnAppConfig) meant = read_text(cases[i].text, QN_READ_AS_MEANT);
        g_assert_cmpfloat(qn_app_config_settings(meant, "a").gpus, ==, 0.5);
        g_assert_cmpuint(qn_app_config_settings(meant, "a").max_concurrent, ==, 0);
        g_assert_cmpfloat(qn_app_config_settings(meant, "A").gpus, <, 0);
        assert_warning(meant, cases[i].line, cases[i].warning);
    }
}

static void test_utf16(void)
{
    gsize size = 0;
    g_autofree char *text =
        g_convert("\uFEFF" ROOT(HALF), -1, "UTF-16LE", "UTF-8", NULL, &size, NULL);
    g_autoptr(QnAppConfig) boinc = read_bytes(text, size, QN_READ_AS_BOINC, NULL);
    g_assert_true(qn_app_config_is_void(boinc));
    assert_warning(boinc, 1, "UTF-16");
    g_autoptr(QnAppConfig) meant = read_bytes(text, size, QN_READ_AS_MEANT, NULL);
    g_assert_cmpfloat(qn_app_config_settings(meant, "a").gpus, ==, 0.5);
}

static void test_bad_values_are_named(void)
{
    static const char *const values[] = {"half", "-0.5", "0", "", "nan", "inf", "1e999", "1/2"};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_autofree char *text = g_strdup_printf(ROOT(APP(GPU(USAGE("%s", "1")))), values[i]);
        for (QnConfigReading reading = QN_READ_AS_MEANT; reading <= QN_READ_AS_BOINC; reading++) {
            g_autoptr(QnAppConfig) config = read_text(text, reading);
            g_assert_cmpfloat(under_boinc(config).gpus, <, 0);
            assert_warning(config, 4, "gpu_usage");
        }
    }
}

static void test_text_of_the_file_stays_text(void)
{
    g_autoptr(QnAppConfig) config = read_text(ROOT(APP(LIMIT("1\f%s%n"))), QN_READ_AS_BOINC);
    assert_warning(config, 3, "max_concurrent '1?%s%n' is not a plain whole number");
    const QnConfigWarning *warning =
        &g_array_index(qn_app_config_warnings(config), QnConfigWarning, 0);
    g_assert_cmpstr(warning->file, ==, "f.xml");
    g_assert_cmpstr(warning->cure, ==, "give a number such as 2");
}

static void test_counts(void)
{
    static const struct {
        const char *value;
        unsigned boinc, meant, line;
    } cases[] = {{"3", 3, 3, 0},   {"0", 0, 0, 0},   {"010", 8, 10, 3},
                 {"2.0", 0, 2, 3}, {"2.5", 0, 0, 3}, {"-1", 0, 0, 3}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strdup_printf(ROOT(APP(LIMIT("%s"))), cases[i].value);
        g_autoptr(QnAppConfig) boinc = read_text(text, QN_READ_AS_BOINC);
        g_assert_cmpuint(under_boinc(boinc).max_concurrent, ==, cases[i].boinc);
        assert_warning(boinc, cases[i].line, "max_concurrent");
        g_autoptr(QnAppConfig) meant = read_text(text, QN_READ_AS_MEANT);
        g_assert_cmpuint(qn_app_config_settings(meant, "a").max_concurrent, ==, cases[i].meant);
        assert_warning(meant, cases[i].line, "max_concurrent");
    }
    g_autoptr(QnAppConfig) cut = read_text(
        "<app_config><project_max_concurrent>2</project_max_concurrent>" HALF, QN_READ_AS_BOINC);
    g_assert_true(qn_app_config_is_void(cut));
    g_assert_cmpuint(qn_app_config_max_tasks(cut), ==, 2);
}

static void test_command_lines(void)
{
    g_autofree char *filler = g_strnfill(256, 'x');
    g_autofree char *too_long = g_strdup_printf(ROOT(VERSION("<cmdline>%s</cmdline>")), filler);
    const char *const cases[][3] = {
        {ROOT(VERSION("<cmdline>--a & b &lt;c</cmdline>")), "--a & b <c", "--a & b <c"},
        {ROOT(VERSION("<cmdline>a < b</cmdline>")), NULL, "a < b"},
        {too_long, NULL, filler},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(QnAppConfig) boinc = read_text(cases[i][0], QN_READ_AS_BOINC);
        g_assert_cmpstr(under_boinc(boinc).cmdline, ==, cases[i][1]);
        assert_warning(boinc, cases[i][1] ? 0 : 3, "<cmdline>");
        g_autoptr(QnAppConfig) meant = read_text(cases[i][0], QN_READ_AS_MEANT);
        g_assert_cmpstr(qn_app_config_settings(meant, "a").cmdline, ==, cases[i][2]);
    }
}

static void test_boinc_takes_what_is_not_xml(void)
{
    static const char *const cases[] = {
        ROOT(HALF "</app>"),
        ROOT("<app id=1><name>a</name>" GPU(USAGE("0.5", "1")) "</app>"),
        ROOT("<app><name>a</name><gpu_versions></app><app><name>b</name>" GPU(
            USAGE("0.5", "1")) "</app>"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(QnAppConfig) config = read_text(cases[i], QN_READ_AS_BOINC);
        g_assert_cmpfloat(under_boinc(config).gpus, ==, 0.5);
    }
}

static void test_files_with_no_clear_meaning(void)
{
    g_autoptr(GString) deep = g_string_new("<app_config>\n");
    for (int i = 0; i < 100000; i++)
        g_string_append(deep, "<a>");
    g_autofree char *huge = g_strnfill(QN_APP_CONFIG_MAX_BYTES + 1, 'x');
    const struct {
        const char *text, *message;
        QnErrorCode code;
    } cases[] = {
        {"<app_config>\n<app>\n<name>a</name>", "f.xml:2: <app> is never closed", QN_ERROR_INPUT},
        {ROOT("<app>\n<name>a</app>\n"), "f.xml:3: this end tag does not close the <name>",
         QN_ERROR_INPUT},
        {ROOT(HALF "<!-- soon\n"), "f.xml:8: the comment", QN_ERROR_INPUT},
        {"<cc_config/>", "f.xml:1: there is no <app_config>", QN_ERROR_INPUT},
        {"<!DOCTYPE a [<!ENTITY b \"c\">]>\n" ROOT("&b;"), "f.xml:1: entities",
         QN_ERROR_UNSUPPORTED},
        {deep->str, "f.xml:2: the elements are nested too deeply", QN_ERROR_UNSUPPORTED},
        {huge, "too large", QN_ERROR_INPUT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(read_bytes(cases[i].text, strlen(cases[i].text), QN_READ_AS_MEANT, &error));
        assert_error_code(error, cases[i].code);
        assert_contains(error->message, cases[i].message);
        g_autoptr(QnAppConfig) boinc = read_text(cases[i].text, QN_READ_AS_BOINC);
        g_assert_true(qn_app_config_is_void(boinc));
    }
}

static void test_names(void)
{
    static const struct {
        const char *known[2];
        const char *warning;
    } cases[] = {{{"a"}, NULL}, {{"A"}, "letter case"}, {{"b"}, "unknown app"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(QnAppConfig) config = read_text(ROOT(HALF), QN_READ_AS_MEANT);
        qn_app_config_check_apps(config, cases[i].known);
        assert_warning(config, cases[i].warning ? 2 : 0, cases[i].warning);
    }
    g_autoptr(QnAppConfig) config = read_text(ROOT(VERSION("")), QN_READ_AS_BOINC);
    qn_app_config_check_versions(config, &(QnAppVersion){"b", NULL, TRUE}, 1, FALSE);
    assert_warning(config, 0, NULL);
    qn_app_config_check_versions(config, &(QnAppVersion){"a", "q", TRUE}, 1, FALSE);
    assert_warning(config, 2, "plan_class 'p'");
}

static void test_nothing(void)
{
    for (QnConfigReading reading = QN_READ_AS_MEANT; reading <= QN_READ_AS_BOINC; reading++) {
        g_autoptr(QnAppConfig) none = qn_app_config_new(NULL, "f.xml", reading, NULL);
        g_assert_cmpfloat(qn_app_config_settings(none, "a").cpus, <, 0);
        g_autoptr(QnAppConfig) empty = read_text("", reading);
        assert_warning(empty, 0, NULL);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/app-config/one-meaning", test_one_meaning);
    g_test_add_func("/app-config/utf16", test_utf16);
    g_test_add_func("/app-config/bad-values", test_bad_values_are_named);
    g_test_add_func("/app-config/text-stays-text", test_text_of_the_file_stays_text);
    g_test_add_func("/app-config/counts", test_counts);
    g_test_add_func("/app-config/command-lines", test_command_lines);
    g_test_add_func("/app-config/not-xml", test_boinc_takes_what_is_not_xml);
    g_test_add_func("/app-config/no-clear-meaning", test_files_with_no_clear_meaning);
    g_test_add_func("/app-config/names", test_names);
    g_test_add_func("/app-config/nothing", test_nothing);
    return g_test_run();
}
