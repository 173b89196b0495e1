#include "support/scans.h"

#include <math.h>

GPtrArray *read_rows(const char *dir, const char *name)
{
    g_autofree char *text = read_file(dir, name, NULL);
    g_assert_nonnull(text);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    char *rest = NULL;
    strtok_r(text, "\n", &rest);
    for (const char *line = NULL; (line = strtok_r(NULL, "\n", &rest));)
        g_ptr_array_add(rows, g_strsplit_set(line, "\t,", -1));
    g_assert_cmpuint(rows->len, >, 0);
    return rows;
}

double cell(const GPtrArray *rows, size_t row, size_t column)
{
    g_assert_cmpuint(row, <, rows->len);
    char **cells = rows->pdata[row];
    g_assert_cmpuint(column, <, g_strv_length(cells));
    return g_ascii_strtod(cells[column], NULL);
}

QnJob *prepared_job(Rig *rig, const QnWorkload *workload, const char *dir, const char *words)
{
    g_auto(GStrv) list = g_strsplit(words, " ", -1);
    for (char **word = list; *word; word++) {
        g_autofree char *name = *word;
        *word = file_exists(dir, name) ? g_build_filename(dir, name, NULL) : g_strdup(name);
    }
    g_auto(Args) args = args_of(workload, list);
    g_autoptr(GError) error = NULL;
    QnJob *job = workload->parse(workload, &args, &error);
    g_assert_no_error(error);
    workload->prepare(job, &rig->rt, &error);
    g_assert_no_error(error);
    return job;
}

GArray *scan_all(Rig *rig, const QnScan *scan, uint32_t lines, uint64_t each)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnTop) top = qn_top_new(scan->zones, scan->capacity);
    void *engine = scan->scanner->open(scan, rig->stream, lines, &error);
    for (uint64_t first = 0; !error && first < scan->rows; first += each)
        scan->scanner->run(engine, first, MIN(each, scan->rows - first), top, &error);
    g_assert_no_error(error);
    scan->scanner->close(engine);
    return qn_top_list(top);
}

void assert_first_detections(const GArray *list, const GArray *all, guint count)
{
    g_assert_cmpuint(list->len, ==, count);
    g_assert_cmpuint(all->len, >=, count);
    g_assert_true(memcmp(list->data, all->data, count * sizeof(QnDetection)) == 0);
}

void assert_recovers(const char *dir, const char *command, uint64_t rows, const Quern *want)
{
    for (int phase = 0; phase < 2; phase++) {
        g_autoptr(Quern) damaged =
            quern_run(dir, "QUERN_INJECT=corrupt:%u %s", phase ? (unsigned)rows + 1 : 1, command);
        assert_same_candidates(want, damaged);
        assert_contains(damaged->err, phase ? "differently the second time" : ", and the host ");
        g_assert_cmpint(get_int(damaged->json, "rollbacks"), ==, 1);
    }
    g_autofree char *mock = built_library("libailing_driver.so");
    if (!g_file_test(mock, G_FILE_TEST_EXISTS)) /* The loader would go on without it. */
        g_error("%s is missing; the mocks must lie beside the test programs", mock);
    write_file(dir, "slow", "", -1); /* Even the fastest device then has time for a checkpoint. */
    g_autoptr(Quern) killed =
        quern_start(dir, "%s QUERN_INJECT=stall:%u %s --checkpoint-every 0.01 --slice 0.0001",
                    preload("ailing_driver"), (unsigned)rows - 1, command);
    quern_kill_after(killed, "stalls after");
    g_autoptr(Quern) resumed = quern_run(dir, "%s", command);
    assert_same_candidates(want, resumed);
    assert_contains(resumed->err, "resuming from row");
    g_autoptr(Quern) failing = quern_run(dir, "QUERN_INJECT=corrupt:always %s -o never", command);
    assert_status(failing, 4);
    assert_file(dir, "never", NULL);
}

gboolean stands_out(const Quern *quern)
{
    assert_status(quern, 0);
    return json_is_true(json_object_get(quern->json, "significant")) ||
           json_is_string(json_object_get(quern->json, "doubt"));
}

gboolean is_significant(const Quern *quern)
{
    if (!stands_out(quern))
        return FALSE;
    g_assert_cmpstr(doubt_of(quern), ==, NULL);
    return TRUE;
}

const char *doubt_of(const Quern *quern)
{
    g_assert_true(stands_out(quern));
    g_assert_cmpfloat(candidate_value(quern->json, 0, "log10_false_alarms"), <, -2);
    const char *doubt = json_string_value(json_object_get(quern->json, "doubt"));
    g_assert_cmpint(json_is_true(json_object_get(quern->json, "significant")), ==, !doubt);
    return doubt;
}

void moments_add(Moments *moments, double value)
{
    moments->count++;
    moments->sum += value;
    moments->squares += value * value;
}

void assert_moments(const Moments *moments, double mean, double variance, double kurtosis)
{
    const double count = moments->count;
    const double found = moments->sum / count;
    const double spread = moments->squares / count - found * found;
    g_test_message("mean %.3f for %g, and variance %.3f for %g", found, mean, spread, variance);
    g_assert_cmpfloat_with_epsilon(found, mean, 5 * sqrt(variance / count));
    assert_close(spread, variance, 5 * sqrt((2 + kurtosis) / count));
}
