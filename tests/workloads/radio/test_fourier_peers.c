/* `quern fourier` and its folds against PRESTO's accelsearch and prepfold, on the same series. */
#include <math.h>

#include "support/signals.h"

#define TABLE(name) "pulses/periodicity/" name ".csv"

enum {
    J1807_SAMPLES = 1 << 17,
};

static double number(const GPtrArray *rows, guint row, size_t column)
{
    return g_ascii_strtod(((char **)rows->pdata[row])[column], NULL);
}

static gboolean is_of(const GPtrArray *rows, guint row, const char *name)
{
    return g_str_equal(*(char **)rows->pdata[row], name);
}

static int64_t noise_at(uint64_t seed, uint64_t index)
{
    uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    bits ^= bits >> 31;
    int64_t sum = -1020;
    for (; bits; bits >>= 8)
        sum += (int64_t)(bits & 255);
    return sum;
}

static void add_train(float *series, size_t count, const char *train)
{
    g_auto(GStrv) words = g_strsplit(train, ":", -1);
    uint64_t terms[5];
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
        terms[i] = g_ascii_strtoull(words[i], NULL, 10);
    for (uint64_t i = 0; i < count; i++)
        series[i] +=
            (terms[2] + (terms[3] + terms[4] * i) * i) * i < terms[1] ? (float)terms[0] : 0;
}

/* Writes a.dat as the table's row has it. */
static void write_case(const char *dir, const GPtrArray *cases, const char *name)
{
    guint row = 0;
    while (!is_of(cases, row, name))
        row++;
    char **cells = cases->pdata[row];
    const size_t count = (size_t)number(cases, row, 1);
    const uint64_t seed = (uint64_t)number(cases, row, 3);
    const int red = (int)number(cases, row, 4);
    g_autofree float *series = g_new(float, count);
    int64_t walk = 0;
    for (size_t i = 0; i < count; i++) {
        walk += red ? noise_at(seed + (UINT64_C(1) << 32), i) : 0;
        series[i] = (float)(noise_at(seed, i) + (walk >> red));
    }
    g_auto(GStrv) trains = g_strsplit(cells[5], " ", -1);
    for (char **train = trains; *train; train++)
        add_train(series, count, *train);
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)series,
                                                        count * sizeof *series);
    g_assert_true(g_str_has_prefix(hash, cells[6]));
    write_series(dir, "a", series, count, number(cases, row, 2), 50);
}

static const json_t *row_at(const Quern *quern, size_t rank)
{
    return json_array_get(json_object_get(quern->json, "candidates"), rank);
}

/* The value in PRESTO's best row at that frequency; or NaN. */
static double presto_value(const char *table, const char *name, double r, size_t column)
{
    g_autoptr(GPtrArray) rows = peers_rows(table);
    double best = NAN;
    for (guint i = 0; i < rows->len; i++) {
        if (is_of(rows, i, name) && fabs(number(rows, i, 7) - r) < 0.5 &&
            strstr(((char **)rows->pdata[i])[1], "-zmax 200"))
            best = fmax(best, number(rows, i, column));
    }
    return best;
}

static void assert_as_prepfold(const char *name, const json_t *folded)
{
    g_autoptr(GPtrArray) rows = peers_rows(TABLE("prepfold"));
    for (guint i = 0; i < rows->len; i++) {
        for (size_t column = 2; is_of(rows, i, name) && column < 4; column++) {
            const double error =
                g_ascii_strtod(strstr(((char **)rows->pdata[i])[column], "+/-") + 3, NULL);
            const double got =
                column == 2 ? 1e3 * get_number(folded, "period_s") : get_number(folded, "pdot");
            g_assert_cmpfloat_with_epsilon(got, number(rows, i, column), 3 * error);
        }
    }
}

/* PRESTO's median is raised by a signal as broad as the case `broad`, whose exact sum is 73.3. */
static void assert_powers(const char *name, double r, const json_t *row)
{
    const double power = presto_value(TABLE("accelsearch_fft"), name, r, 5);
    g_test_message("case %s: sigma %.2f (PRESTO %.2f), power %.2f (%.2f)", name,
                   get_number(row, "sigma"), presto_value(TABLE("accelsearch"), name, r, 4),
                   get_number(row, "power"), power);
    if (g_str_equal(name, "broad"))
        assert_close(get_number(row, "power"), 73.3, 0.05);
    else if (!isnan(power))
        assert_close(get_number(row, "power"), power, 0.05);
    g_assert_false(get_number(row, "sigma") < presto_value(TABLE("accelsearch"), name, r, 4) - 1);
}

static void test_case(const void *name)
{
    g_autoptr(GPtrArray) cases = peers_rows(TABLE("cases"));
    if (!cases)
        return;
    g_autoptr(GPtrArray) truth = peers_rows(TABLE("truth"));
    g_autoptr(Scratch) dir = scratch_new();
    const gboolean is_slow = g_str_equal(name, "slow_red_mains");
    write_case(dir, cases, name);
    g_autoptr(Quern) quern =
        quern_run(dir, "fourier a.dat --json --fold 1 %s", is_slow ? "" : "--harmonics 8");
    assert_status(quern, 0);
    size_t rank = 0;
    for (guint i = 0; i < truth->len; i++) {
        if (!is_of(truth, i, name))
            continue;
        const gboolean is_mains = fabs(number(truth, i, 6) - 50) < 0.1;
        size_t own = is_mains ? 0 : rank++;
        while (is_mains && row_at(quern, own) && !json_object_get(row_at(quern, own), "mains_hz"))
            own++;
        const json_t *row = row_at(quern, own);
        g_assert_cmpfloat_with_epsilon(get_number(row, "r"), number(truth, i, 3),
                                       1 / get_number(row, "harmonics"));
        g_assert_cmpfloat_with_epsilon(get_number(row, "z"), number(truth, i, 4),
                                       4 / get_number(row, "harmonics"));
        assert_powers(name, number(truth, i, 3), row);
        if (is_slow && !is_mains)
            g_assert_cmpfloat(get_number(row, "sigma"), >,
                              9.41 - 1); /* PRESTO's, with no search in z. */
    }
    if (rank > 0)
        assert_as_prepfold(name, json_object_get(row_at(quern, 0), "folded"));
    for (; row_at(quern, rank) && !json_object_get(row_at(quern, rank), "mains_hz"); rank++)
        g_assert_cmpfloat(get_number(row_at(quern, rank), "sigma"), <, 4);
}

static void assert_j1807_first(const char *dir, const char *file, const char *name, double z)
{
    g_autoptr(Quern) quern = quern_run(dir, "fourier %s --json", file);
    assert_status(quern, 0);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "r"), 131.17, 0.06);
    g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "z"), z, 0.25);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "sigma"), >,
                      presto_value(TABLE("accelsearch"), name, 131.17, 4) - 1);
    for (size_t rank = 1; row_at(quern, rank); rank++) {
        const json_t *row = row_at(quern, rank);
        g_assert_true(json_object_get(row, "harmonic") || json_object_get(row, "mains_hz") ||
                      get_number(row, "sigma") < 4);
    }
}

static void test_j1807(const char *dir)
{
    assert_j1807_first(dir, "GBT_J1807-0847.dat", "J1807", 0);
    g_autofree float *series = (float *)read_file(dir, "GBT_J1807-0847.dat", NULL);
    g_autofree float *bent = g_new(float, J1807_SAMPLES);
    for (int64_t i = 0; i < J1807_SAMPLES; i++)
        bent[i] = series[i + (3 * i * (i - J1807_SAMPLES) >> 25)];
    write_series(dir, "bent", bent, J1807_SAMPLES, 163.84e-6, 112.38);
    assert_j1807_first(dir, "bent.dat", "J1807_bent", 3);
    g_autoptr(Quern) fold = quern_run(dir, "fold GBT_J1807-0847.dat --period 0.163714 --json");
    assert_as_prepfold("J1807", json_object_get(fold->json, "best"));
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"noise", "isolated", "binary",
                                        "broad", "two",      "slow_red_mains"};
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_strconcat("/fourier-peers/", names[i], NULL);
        g_test_add_data_func(path, names[i], test_case);
    }
    g_test_add_data_func("/fourier-peers/j1807", &(const PeersTest){"pulses", test_j1807},
                         with_peers_files);
    return g_test_run();
}
