/* `quern explain` against the tasks that the real BOINC client started. Its record is not part of
 * the project: QUERN_TEST_DATA names the folder that holds host/, and without it this is skipped.
 */
#include "support/program.h"

enum {
    CASE,
    CPUS,
    PERCENT,
    GPUS,
    EXCLUDE,
    RAM,
    TASK_RAM,
    QUEUE,
    RUNNING,
    USAGE,
    ARGS,
    COLUMNS
};

/* The weaknesses that the record lists, and what the client itself reports. Others have none. */
static const struct {
    int number;
    json_int_t line;
    const char *part;
} WARNINGS[] = {
    {3, 6, "April 2026"},     {4, 6, "April 2026"},       {5, 6, "April 2026"},
    {6, 5, "unlike shares"},  {7, 12, "unlike shares"},   {10, 5, "idles"},
    {11, 5, "unused"},        {13, 6, "April 2026"},      {23, 2, "plan_class"},
    {24, 5, "no cpu_usage"},  {25, 6, "cpu_usage is 0"},  {26, 3, "unknown app"},
    {27, 5, "decimal comma"}, {28, 15, "</app_config>"},  {29, 4, "<gpu_usage>"},
    {31, 10, "replaces"},     {33, 2, "max_concurrent"},  {34, 2, "two at a time"},
    {35, 5, "whole GPUs"},    {36, 5, "never run"},       {37, 4, "idles"},
    {38, 5, "rounding"},      {40, 1, "byte order mark"},
};

static Quern *explain(const char *dir, const char *folder, char **row)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *at = row[QUEUE]; *at; at++)
        g_string_append_printf(line, "%s%s", line->len ? "," : "--queue ",
                               *at == 'G'   ? "hsgamma_FGRPB1G"
                               : *at == 'W' ? "einstein_O2MDF"
                                            : "hsgamma_FGRP5");
    if (!g_str_equal(row[EXCLUDE], "-"))
        g_string_append_printf(line, " --exclude %s", row[EXCLUDE]);
    if (!g_str_has_suffix(row[CASE], "-none"))
        g_string_append_printf(line, " '%s/app_config/%s.xml'", folder, row[CASE]);
    return quern_run(
        dir, "explain --json --cpus %s --cpu-percent %s --gpus %s --ram %sM --task-ram %sM %s",
        row[CPUS], row[PERCENT], row[GPUS], row[RAM], row[TASK_RAM], line->str);
}

static void check_jobs(const json_t *jobs, char **row)
{
    g_auto(GStrv) running = g_strsplit(row[RUNNING], " ", -1);
    g_auto(GStrv) usages = g_strsplit(row[USAGE], " ", -1);
    unsigned seen[G_MAXUINT8] = {0};
    unsigned count = 0;
    g_assert_cmpuint(json_array_size(jobs), ==, strlen(row[QUEUE]));
    for (size_t i = 0; row[QUEUE][i]; i++) {
        const json_t *job = json_array_get(jobs, i);
        const char letter = row[QUEUE][i];
        g_autoptr(GString) name = g_string_new(NULL);
        g_string_printf(name, "%c%u", letter, ++seen[(int)letter]);
        g_assert_cmpint(get_int(job, "id"), ==, i + 1);
        if (g_str_equal(qn_json_get_text(job, "state"), "waiting")) {
            g_assert_true(json_is_null(json_object_get(job, "device")));
            g_assert_nonnull(strpbrk(qn_json_get_text(job, "reason"), "0123456789"));
            continue;
        }
        count++;
        if (!json_is_null(json_object_get(job, "device")))
            g_string_append_printf(name, "@%d", (int)get_int(job, "device"));
        g_assert_true(g_strv_contains((const char *const *)running, name->str));
        g_string_printf(name, "%c:%g/%g", letter,
                        json_number_value(json_object_get(job, "gpu_usage")),
                        json_number_value(json_object_get(job, "cpu_usage")));
        g_assert_true(g_strv_contains((const char *const *)usages, name->str));
        const char *args = qn_json_get_text(job, "cmdline");
        g_assert_cmpstr(args ? args : "-", ==, row[ARGS]);
        g_assert_true(json_is_null(json_object_get(job, "reason")));
    }
    g_assert_cmpuint(count, ==, g_strv_length(running));
}

static void check_warnings(const json_t *warnings, gint64 number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(WARNINGS); i++) {
        if (WARNINGS[i].number != number)
            continue;
        const json_t *first = json_array_get(warnings, 0);
        g_assert_cmpint(get_int(first, "line"), ==, WARNINGS[i].line);
        assert_contains(qn_json_get_text(first, "problem"), WARNINGS[i].part);
        g_assert_cmpstr(qn_json_get_text(first, "cure"), >, "");
        return;
    }
    g_assert_cmpuint(json_array_size(warnings), ==, 0);
}

static void test_recorded_cases(void)
{
    g_autofree char *folder = peers_file("host");
    if (!folder)
        return;
    g_autofree char *table = read_file(folder, "expected.tsv", NULL);
    g_assert_nonnull(table);
    g_autoptr(Scratch) dir = scratch_new();
    g_auto(GStrv) lines = g_strsplit(g_strstrip(table), "\n", -1);
    g_assert_cmpuint(g_strv_length(lines), ==, 1 + 40);
    for (char **line = lines + 1; *line; line++) {
        g_test_message("%s", *line);
        g_auto(GStrv) row = g_strsplit(*line, "\t", -1);
        g_assert_cmpuint(g_strv_length(row), >=, COLUMNS);
        g_autoptr(Quern) quern = explain(dir, folder, row);
        assert_status(quern, 0);
        check_jobs(json_object_get(quern->json, "jobs"), row);
        check_warnings(json_object_get(quern->json, "warnings"), g_ascii_strtoll(*line, NULL, 10));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/explain-peers/recorded-cases", test_recorded_cases);
    return g_test_run();
}
