/* `quern explain`, on files of its own. The tasks that should run follow from BOINC's rules. */
#include "support/program.h"

#define APP(name, fields) "<app><name>" name "</name>" fields "</app>\n"
#define SHARE(gpus, cpus)                                                                          \
    "<gpu_versions><gpu_usage>" gpus "</gpu_usage><cpu_usage>" cpus "</cpu_usage></gpu_versions>"
#define LIMIT(n) "<max_concurrent>" n "</max_concurrent>"
#define ROOT(parts) "<app_config>\n" parts "</app_config>\n"

/* `want` has a character a task: its GPU's number, 'c' on the CPU, or '-' if it waits. */
static void assert_running(const Quern *quern, const char *want)
{
    assert_status(quern, 0);
    const json_t *jobs = json_object_get(quern->json, "jobs");
    g_autoptr(GString) got = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (json_is_integer(json_object_get(job, "device")))
            g_string_append_printf(got, "%d", (int)get_int(job, "device"));
        else
            g_string_append(got,
                            g_str_equal(qn_json_get_text(job, "state"), "running") ? "c" : "-");
    }
    g_assert_cmpstr(got->str, ==, want);
}

/* Some warning says `part`, or with NULL there is none. */
static void assert_warned(const Quern *quern, const char *part)
{
    g_autofree char *warnings = qn_json_line(json_object_get(quern->json, "warnings"));
    if (part)
        assert_contains(warnings, part);
    else
        g_assert_cmpstr(warnings, ==, "[]");
}

static void test_what_runs(void)
{
    static const char *const cases[][4] = {
        {"", "--queue a,a,b:cpu,rosetta", "0-cc", NULL},
        {APP("a", SHARE("0.2", "0.1")), "--queue a,a,a,a,a,a", "00000-", NULL},
        {APP("a", SHARE("0.4", "0.1")), "--queue a,a,a", "00-", "write 0.33"},
        {APP("other", SHARE("0.5", "1")), "--queue a", "0", NULL},
        {APP("A", SHARE("0.5", "1")), "--queue a,a", "0-", "letter case"},
        {APP("a", SHARE("0.5", "1")), "--queue a:cpu", "c", "uses no GPU"},
        {APP("a", LIMIT("1")), "--gpus 2 --queue a,a,b", "0--", "idles"},
        {APP("a", LIMIT("1")), "--gpus 2 --queue a,a,a", "0--", NULL},
        {APP("a", LIMIT("-1")), "--queue a,b:cpu", "-c", "starts no task"},
        {APP("a", SHARE("1.5", "1")), "--gpus 2 --queue a,b", "--", "not whole"},
        {APP("a", SHARE("0.5", "1")), "--cpu-percent 25% --queue a,a", "00", "April 2026"},
        {"", "--gpus 3 --exclude 0:* --exclude 1:a --queue a,a,b", "2-1", NULL},
        {"", "--exclude 0 --queue a", "-", "every GPU is excluded"},
        {"", "--exclude 1 --queue a", "0", "not there"},
        {"", "--gpus 0 --queue a", "-", "has none"},
        {"", "--ram 1G --task-ram 400M --queue a:cpu,a:cpu,a", "c-0", NULL},
        {"<app_version><app_name>m</app_name><plan_class>mt</plan_class><avg_ncpus>3</avg_ncpus>"
         "</app_version>",
         "--queue a,b:cpu,b:cpu,m:mt:cpu", "0--c", NULL},
        {"<app_version><app_name>a</app_name><plan_class>x</plan_class><ngpus>0.5</ngpus>"
         "</app_version>",
         "--queue a:y,a:y", "0-", "plan_class 'x'"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i][1]);
        g_autofree char *text = g_strdup_printf(ROOT("%s"), cases[i][0]);
        write_file(dir, "f.xml", text, -1);
        g_autoptr(Quern) quern = quern_run(dir, "explain f.xml --json --cpus 4 %s", cases[i][1]);
        assert_running(quern, cases[i][2]);
        assert_warned(quern, cases[i][3]);
    }
}

static void test_text(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "f.xml", ROOT(APP("a", SHARE("0,5", "1")) "<\033[2J\xFF/>\n"), -1);
    g_autoptr(Quern) quern =
        quern_run(dir, "OCL_ICD_VENDORS=/nonexistent explain f.xml --cpus 4 --queue a,a,a");
    assert_status(quern, 0);
    assert_contains(quern->out, "Would run: 1 of 3 tasks\n  1 x a (task 1) on GPU 0");
    assert_contains(quern->out, "2 x a (tasks 2-3), at 1 GPU + 1 CPU\n      GPU share:");
    assert_contains(quern->out, "Warning: f.xml, line 2");
    assert_contains(quern->out, "Cure:    write 0.5");
    assert_contains(quern->out, "There is one GPU");
    g_assert_null(strchr(quern->out, '\033'));
    g_assert_true(g_utf8_validate(quern->out, -1, NULL));
    assert_listing(dir, ".", "f.xml");
}

static void test_no_settings(void)
{
    static const char *const files[] = {"", "/dev/null", "empty.xml"};
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "empty.xml", "", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(Quern) quern = quern_run(dir, "explain %s --json --queue a,a", files[i]);
        assert_running(quern, "0-");
        assert_warned(quern, NULL);
    }
}

static void write_repeated(const char *dir, const char *name, const char *element, int count)
{
    g_autofree char *folder = g_build_filename(dir, name, NULL);
    g_autoptr(GString) state = g_string_new("<client_state><project/>");
    for (int i = 0; i < count; i++)
        g_string_append(state, element);
    write_file(folder, "client_state.xml", g_string_append(state, "</client_state>")->str, -1);
}

static void test_like_tasks_are_listed_together(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) quern = quern_run(dir, "explain --gpus 1 --queue a,a,a,b,a,'\033[2J\nc\xFF'");
    assert_contains(quern->out, "Would run: 1 of 6 tasks\n  1 x a (task 1) on GPU 0");
    assert_contains(quern->out, "Would wait: 5 of 6 tasks\n  3 x a (tasks 2-3, 5), at");
    assert_contains(quern->out, "\n  1 x b (task 4), at");
    assert_contains(quern->out, "\n  1 x ?[2J?c\uFFFD (task 6), at");
}

static void test_bad_input(void)
{
    static const char *const cases[][2] = {
        {"", "takes one app_config.xml"},
        {"none.xml --queue a", "cannot read none.xml"},
        {". --queue a", "--boinc-dir"},
        {"--queue a,,b", "--queue: ''"},
        {"--queue a:cpu:gpu", "--queue: 'a:cpu:gpu'"},
        {"--queue a --cpus 0", "--cpus: 0"},
        {"--queue a --cpu-percent 101", "--cpu-percent: 101"},
        {"--queue a --gpus 65", "--gpus: 65"},
        {"--queue a --ram 8", "--ram: '8'"},
        {"--queue a --exclude a:0", "--exclude"},
        {"entities.xml", "entities.xml:2: entities"},
        {"deep.xml", "deep.xml:1: the elements are nested too deeply"},
        {"huge.xml", "too large"},
        {"--boinc-dir versions", "over 2000 app versions"},
        {"--boinc-dir none", "no client_state.xml in none"},
        {"--boinc-dir .", "client_state.xml:2: <p_ncpus>: 'four'"},
    };
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) deep = g_string_new(NULL);
    while (deep->len < 1000000)
        g_string_append(deep, "<a>");
    write_file(dir, "deep.xml", deep->str, -1);
    write_file(dir, "huge.xml", g_string_append(deep, deep->str)->str, -1);
    write_repeated(dir, "versions", "<app_version/>", 2001);
    write_file(dir, "entities.xml", "\n<!DOCTYPE a [<!ENTITY b '&b;&b;'>]>" ROOT("&b;"), -1);
    write_file(dir, "client_state.xml",
               "<client_state>\n<host_info><p_ncpus>four</p_ncpus></host_info></client_state>", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        quern_fails(2, cases[i][1], dir, "explain %s", cases[i][0]);
}

static void test_limits_are_named(void)
{
    static const char *const cases[][2] = {
        {"<a b='/>'>", "nested too deeply, over 31"},
        {"<project/>", "over 1000 projects"},
        {"<!DOCTYPE a []>", "entities"},
        {"<host_info><p_ncpus>65537</p_ncpus></host_info>", "<p_ncpus>: 65537 is out of range"},
        {"<host_info><coprocs><coproc_ati><count>\n65 </count></coproc_ati></coprocs></host_info>",
         "<count>: 65 is out of range; use 0 to 64"},
    };
    static const char *const options[][2] = {
        {"<ncpus>65537</ncpus>", "<ncpus>: 65537 is out of range"},
        {"<coproc><count>65</count></coproc>", "<count>: 65 is out of range"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_repeated(dir, ".", cases[i][0], 1001);
        quern_fails(2, cases[i][1], dir, "explain --boinc-dir .");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        write_repeated(dir, ".", "", 0);
        g_autofree char *text =
            g_strdup_printf("<cc_config><options>%s</options></cc_config>", options[i][0]);
        write_file(dir, "cc_config.xml", text, -1);
        quern_fails(2, options[i][1], dir, "explain --boinc-dir .");
    }
}

/* Reading stops at the limit on elements, so three times as many cost only their bytes. */
static void test_memory_of_refusal_is_bounded(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_repeated(dir, "many", "<a/>", 2000000);
    write_repeated(dir, "more", "<a/>", 6000000);
    g_autoptr(Quern) many = quern_run(dir, "explain --boinc-dir many");
    g_autoptr(Quern) more = quern_run(dir, "explain --boinc-dir more");
    assert_status(more, 2);
    assert_contains(many->err, "over 2000000 elements");
    assert_contains(more->err, "over 2000000 elements");
    /* The further 16 MB are copied a few times. Their elements would take over 190 MB more. */
    g_assert_cmpint(more->peak_kib - many->peak_kib, <, 160 << 10);
}

/* Numbers at their limits pass, as do numbers of the same name elsewhere. */
static void test_ranges_are_exact(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_repeated(dir, ".",
                   "<host_info><p_ncpus>65536</p_ncpus><a><p_ncpus>65537</p_ncpus></a><coprocs>"
                   "<count>65</count><coproc_ati><count>64</count></coproc_ati></coprocs>"
                   "<a><b><count>65</count></b></a></host_info><p_ncpus>65537</p_ncpus>",
                   1);
    quern_do(dir, "explain --boinc-dir .");
}

/* What only looks like an open element adds no depth. */
static void test_depth_is_exact(void)
{
    static const char decoys[] = "<b c='>'/><b c=\"/>\"></b ><!-- <b> --><![CDATA[<b>]]><?b>a<b c"
                                 "<stderr_out><b></stderr_out>";
    for (int depth = 31; depth <= 32; depth++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(GString) nest = g_string_new("<b/>");
        for (int level = 2; level < depth; level++)
            g_string_append(g_string_prepend(g_string_prepend(nest, "<a>"), decoys), "</a>");
        write_repeated(dir, ".", nest->str, 2);
        g_autoptr(Quern) quern = quern_run(dir, "explain --boinc-dir .");
        assert_status(quern, depth == 31 ? 0 : 2);
    }
}

/* Data folders */

#define VERSION(app, plan, type)                                                                   \
    "<app_version><app_name>" app "</app_name><avg_ncpus>1.000000</avg_ncpus><plan_class>" plan    \
    "</plan_class>" type "</app_version>\n"
#define ON(type) "<coproc><type>" type "</type><count>1.000000</count></coproc>"
#define TASK(name, app, plan, time, more)                                                          \
    "<workunit><name>w" name "</name><app_name>" app "</app_name><rsc_memory_bound>1e9"            \
    "</rsc_memory_bound><command_line>a<b & c</command_line></workunit>\n<result><name>" name      \
    "</name><state>2</state><plan_class>" plan "</plan_class><wu_name>w" name "</wu_name>"         \
    "<received_time>" time "</received_time>" more "</result>\n"

/* In order of arrival: n1 n2 n3 i1 c1 c2 c3 d1 d2, a suspended task and one that is downloading. */
static const char *const STATE[] = {
    "<client_state>\n<host_info><p_ncpus>8</p_ncpus><m_nbytes>16e9</m_nbytes>\n",
    "<coprocs><coproc_cuda><count>2</count></coproc_cuda>\n",
    "<coproc_intel_gpu><count>1</count></coproc_intel_gpu></coprocs></host_info>\n",
    "<project><master_url>https://one.example/home/</master_url>\n",
    "<project_name>Caf\xE9 & Co</project_name></project>\n",
    VERSION("a", "nv", ON("NVIDIA")),
    VERSION("a", "intel", ON("intel_gpu")),
    VERSION("c", "", ""),
    TASK("n2", "a", "nv", "2", ""),
    TASK("n1", "a", "nv", "1", ""),
    TASK("n3", "a", "nv", "3", ""),
    TASK("i1", "a", "intel", "4", ""),
    TASK("c1", "c", "", "5", ""),
    TASK("c2", "c", "", "6", ""),
    TASK("c3", "c", "", "7", ""),
    TASK("over", "c", "", "0.5", "<state>5</state><stderr_out>\n<b>\x81 & ]]> <</stderr_out>"),
    "<project><master_url>http://two.example/</master_url></project>\n",
    VERSION("c", "", ""),
    TASK("d1", "c", "", "8", ""),
    TASK("d2", "c", "", "9", ""),
    TASK("held", "c", "", "10", "<suspended_via_gui/>"),
    TASK("coming", "c", "", "11", "<state>1</state>"),
    "<host_venue>work</host_venue>\n</client_state>\n",
    NULL,
};

#define ONE "projects/one.example_home/"
#define PREFERENCES(text) "<global_preferences>" text "</global_preferences>"
#define PERCENT(n) "<max_ncpus_pct>" n "</max_ncpus_pct>"
#define OPTIONS(text) "<cc_config><options>" text "</options></cc_config>"

static void write_as_windows(const char *dir, const char *name, const char *text)
{
    g_autoptr(GString) content = g_string_new(text);
    g_string_replace(content, "\n", "\r\n", 0);
    write_file(dir, name, content->str, -1);
}

static void test_data_folder(void)
{
    static const struct {
        const char *file, *text, *options, *running, *warning;
    } cases[] = {
        {"notes.txt", "", "", "01-0ccccc--", NULL},
        {"global_prefs.xml", PREFERENCES("<ram_max_used_busy_pct>10</ram_max_used_busy_pct>"), "",
         "01-0ccccc--", "computer is in use"},
        {ONE "app_config.xml", ROOT(APP("a", SHARE("0.5", "0.5")) APP("c", LIMIT("1"))), "",
         "0010c--cc--", NULL},
        {"Projects/ONE.example_home/App_Config.XML",
         ROOT("<project_max_concurrent>4</project_max_concurrent>"), "", "01-0c--cc--", NULL},
        {ONE "app_config.xml.txt", ROOT(APP("a", SHARE("0.5", "1"))), "", "01-0ccccc--", "rename"},
        {"app_config.xml", ROOT(""), "", "01-0ccccc--", "move it"},
        {ONE "app_config.xml", ROOT(APP("b", "")), "", "01-0ccccc--", "short name: a, c"},
        {"global_prefs.xml",
         PREFERENCES(PERCENT("100") "<venue name=\"work\">" PERCENT("50") "</venue>"), "",
         "01-0c------", NULL},
        {"global_prefs_override.xml", PREFERENCES(PERCENT("50")), "--cpu-percent 75", "01-0ccc----",
         NULL},
        {"global_prefs_override.xml",
         PREFERENCES("<ram_max_used_idle_pct>13</ram_max_used_idle_pct>"), "", "01---------", NULL},
        {"cc_config.xml", OPTIONS("<ncpus>4</ncpus><ignore_nvidia_dev>0</ignore_nvidia_dev>"), "",
         "12-0c------", NULL},
        {"cc_config.xml",
         OPTIONS("<exclude_gpu><url>http://one.example/home</url><device_num>0</device_num>"
                 "<type>NVIDIA</type></exclude_gpu>"),
         "", "1--0ccccc--", NULL},
        {"f.xml", ROOT(APP("c", LIMIT("1"))), "f.xml --project two --gpus 1", "0--0cccc---", NULL},
        {"notes.txt", "", "--queue a:nv,a:intel,a:intel", "00-", NULL},
    };
    g_autofree char *state = g_strjoinv("", (char **)STATE);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s: %s", cases[i].file, cases[i].text);
        g_autoptr(Scratch) dir = scratch_new();
        write_as_windows(dir, "client_state.xml", state);
        write_as_windows(dir, cases[i].file, cases[i].text);
        g_autoptr(Quern) quern =
            quern_run(dir, "explain --json --boinc-dir . %s", cases[i].options);
        assert_running(quern, cases[i].running);
        assert_warned(quern, cases[i].warning);
    }
}

static void test_started_task_comes_first(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *text = g_strjoinv("", (char **)STATE);
    g_autoptr(GString) state = g_string_new(text);
    g_string_replace(state, "</client_state>",
                     "<active_task_set><active_task><result_name>n3</result_name></active_task>"
                     "</active_task_set></client_state>",
                     1);
    write_file(dir, "client_state.xml", state->str, -1);
    g_autoptr(Quern) quern = quern_run(dir, "explain --json --boinc-dir .");
    assert_running(quern, "1-00ccccc--");

    write_file(dir, "client_state.xml", state->str,
               (gssize)(state->len - strlen("</client_state>\n")));
    quern_fails(2, "cut short", dir, "explain --boinc-dir .");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/explain/what-runs", test_what_runs);
    g_test_add_func("/explain/text", test_text);
    g_test_add_func("/explain/no-settings", test_no_settings);
    g_test_add_func("/explain/like-tasks", test_like_tasks_are_listed_together);
    g_test_add_func("/explain/bad-input", test_bad_input);
    g_test_add_func("/explain/limits", test_limits_are_named);
    g_test_add_func("/explain/bounded-refusal", test_memory_of_refusal_is_bounded);
    g_test_add_func("/explain/ranges", test_ranges_are_exact);
    g_test_add_func("/explain/depth", test_depth_is_exact);
    g_test_add_func("/explain/data-folder", test_data_folder);
    g_test_add_func("/explain/started-task", test_started_task_comes_first);
    return g_test_run();
}
