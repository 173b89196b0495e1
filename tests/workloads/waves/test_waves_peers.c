/* `quern waves` against LALSuite. Without the peers' files in $QUERN_TEST_DATA/einstein, it is
 * skipped. */
#include <math.h>

#include "base/order.h"
#include "support/scans.h"
#include "workloads/waves/strain.h"
#include "workloads/waves/strength.h"
#include "workloads/waves/waves.h"

#define SFTS                                                                                       \
    "waves H-153_H1_1800SFT_iso-1167609618-330184.sft L-148_L1_1800SFT_iso-1167610231-344250.sft"
#define SOURCE SFTS " --ra 6.1237704rad --dec 1.0264578rad"
#define REFERENCE " --ref-time 1167782418"
#define KNOWN_NOISE " --sqrt-sn 1e-23,1.5e-23"

enum {
    FREQUENCIES = 201,
    TEMPLATES = 5 * FREQUENCIES,
};

/* Of twoF_grid.tsv. */
enum {
    JOINT = 2,
    OF_H1,
    OF_L1,
    BY_MEDIAN,
    WITH_32_TERMS,
    FIRST_SEGMENT = 8,
};

static void test_geometry(const char *dir)
{
    g_autoptr(GPtrArray) rows = read_rows(dir, "detector_geometry.tsv");
    double worst_s = 0;
    for (size_t i = 0; i < rows->len; i++) {
        const QnView view = qn_detector_view(qn_detector_named(*(char **)rows->pdata[i]),
                                             cell(rows, i, 1), cell(rows, i, 2), cell(rows, i, 3));
        worst_s = larger(worst_s, fabs(view.delay_s - cell(rows, i, 4)));
        g_assert_cmpfloat_with_epsilon(view.rate - 1, cell(rows, i, 5), 1e-9);
        g_assert_cmpfloat_with_epsilon(view.a, cell(rows, i, 6), 5e-5);
        g_assert_cmpfloat_with_epsilon(view.b, cell(rows, i, 7), 5e-5);
    }
    g_test_message("at most %.3g s from LALSuite's delays", worst_s);
    g_assert_cmpfloat_with_epsilon(worst_s, 0, 40e-6);
}

static void test_byte_orders(const char *dir)
{
    static const float last[] = {1, 0, 2, -1, 3, -2, 4, -3};
    for (int big = 0; big < 2; big++) {
        g_autofree char *path =
            g_build_filename(dir, big ? "v2_big_endian.sft" : "v2_little_endian.sft", NULL);
        g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(QnSftBlock));
        g_assert_true(qn_sft_index(&(QnRuntime){0}, path, blocks, NULL));
        g_assert_cmpuint(blocks->len, ==, 3);
        const QnSftBlock *block = &g_array_index(blocks, QnSftBlock, 2);
        float values[G_N_ELEMENTS(last)];
        g_assert_true(qn_sft_read(block, 1000, 4, values, NULL));
        g_assert_cmpstr(block->detector, ==, "H1");
        g_assert_cmpfloat(block->duration_s, ==, 60);
        for (size_t i = 0; i < G_N_ELEMENTS(last); i++)
            g_assert_cmpfloat(values[i], ==, last[i]);
    }
}

typedef struct {
    double worst, l2;
} Distance;

/* Of a key of the candidates, or of their detectors, from the sum of some columns of the grid. */
static Distance distance(const char *dir, const Quern *quern, const char *key, size_t column,
                         size_t columns)
{
    g_autoptr(GPtrArray) rows = read_rows(dir, "twoF_grid.tsv");
    const json_t *list = json_object_get(quern->json, "candidates");
    g_assert_cmpuint(json_array_size(list), ==, TEMPLATES);
    Distance found = {0};
    double squares = 0;
    for (size_t rank = 0; rank < TEMPLATES; rank++) {
        const json_t *ours = json_array_get(list, rank);
        const size_t row = (size_t)(lround((get_number(ours, "freq") - 148.1233) / 1e-6) +
                                    lround(get_number(ours, "f1dot") / 1e-11 + 202) * FREQUENCIES);
        double theirs = 0;
        for (size_t i = 0; i < columns; i++)
            theirs += cell(rows, row, column + i);
        const double apart =
            get_number(key[1] == '1' ? json_object_get(ours, "detectors") : ours, key) - theirs;
        found.worst = larger(found.worst, fabs(apart));
        found.l2 += apart * apart;
        squares += theirs * theirs;
    }
    found.l2 = sqrt(found.l2 / squares);
    g_test_message("at most %.3f from column %zu in %s, and %.4f in L2", found.worst, column, key,
                   found.l2);
    return found;
}

static Quern *run_grid(const char *dir, const char *more)
{
    Quern *quern = quern_run(dir,
                             SOURCE REFERENCE " --freq 148.1233:148.1235:1e-6 --f1dot "
                                              "-2.02e-9:-1.98e-9:1e-11 --top 1005 --plain --json%s",
                             more);
    assert_status(quern, 0);
    return quern;
}

static void test_demodulation(const char *dir)
{
    g_autoptr(Quern) known = run_grid(dir, " --method demod" KNOWN_NOISE);
    g_assert_cmpfloat_with_epsilon(distance(dir, known, "scan_two_f", JOINT, 1).worst, 0, 0.15);
    g_assert_cmpfloat_with_epsilon(distance(dir, known, "two_f", JOINT, 1).worst, 0, 0.15);
    g_assert_cmpfloat_with_epsilon(distance(dir, known, "H1", OF_H1, 1).worst, 0, 0.15);
    g_assert_cmpfloat_with_epsilon(distance(dir, known, "L1", OF_L1, 1).worst, 0, 0.15);
    g_autoptr(Quern) measured = run_grid(dir, " --method demod");
    g_assert_cmpfloat_with_epsilon(distance(dir, measured, "scan_two_f", BY_MEDIAN, 1).worst, 0,
                                   0.15);
    g_autoptr(Quern) summed = run_grid(dir, " --method demod --segment 86400" KNOWN_NOISE);
    g_assert_cmpfloat_with_epsilon(distance(dir, summed, "scan_two_f", FIRST_SEGMENT, 4).worst, 0,
                                   0.15);
    g_assert_cmpfloat_with_epsilon(distance(dir, summed, "two_f", FIRST_SEGMENT, 4).worst, 0, 0.15);
}

static void test_resampling(const char *dir)
{
    g_autoptr(Quern) whole = run_grid(dir, " --method resamp" KNOWN_NOISE);
    g_assert_cmpfloat_with_epsilon(distance(dir, whole, "scan_two_f", WITH_32_TERMS, 1).l2, 0, 0.1);
    g_autoptr(Quern) summed = run_grid(dir, " --method resamp --segment 86400" KNOWN_NOISE);
    g_assert_cmpfloat_with_epsilon(distance(dir, summed, "scan_two_f", FIRST_SEGMENT, 4).l2, 0,
                                   0.1);
}

static void test_single_templates(const char *dir)
{
    g_autoptr(Quern) bent = quern_run(dir, SOURCE REFERENCE KNOWN_NOISE
                                      " --freq 148.1234 --f1dot -2e-9 --f2dot 1e-15 --json");
    g_assert_cmpfloat_with_epsilon(candidate_value(bent->json, 0, "scan_two_f"), 50.059, 0.15);
    g_autoptr(Quern) earlier = quern_run(
        dir, SOURCE KNOWN_NOISE " --ref-time 1157782418 --freq 148.1434 --f1dot -2e-9 --json");
    g_assert_cmpfloat_with_epsilon(candidate_value(earlier->json, 0, "scan_two_f"), 137.295, 0.15);
}

/* A narrow range cannot make up for the step of a higher derivative, far from --ref-time. */
static void test_default_steps(const char *dir)
{
    static const char *const boxes[] = {"148.14335:148.14345 --f1dot -2.15e-9:-1.9e-9",
                                        "148.143:148.144 --f1dot -2e-9 --f2dot -1e-17:3e-17"};
    for (size_t i = 0; i < G_N_ELEMENTS(boxes); i++) {
        g_autoptr(Quern) quern =
            quern_run(dir, SOURCE KNOWN_NOISE " --ref-time 1157782418 --json --freq %s", boxes[i]);
        g_assert_cmpfloat(candidate_value(quern->json, 0, "two_f"), >, 0.8 * 0.8 * 137.295);
    }
}

/* Two ranks may swap only if their values are within the tolerance. */
static void assert_top_list(const char *dir, const char *words, const char *table)
{
    g_autoptr(Quern) quern = quern_run(dir,
                                       "%s" REFERENCE KNOWN_NOISE " --freq 148.1:148.14:1e-6 "
                                       "--f1dot -2.2e-9:-1.8e-9:2e-11 --top 25 --plain --json",
                                       words);
    assert_status(quern, 0);
    g_assert_cmpstr(json_string_value(json_object_get(quern->json, "method")), ==, "resamp");
    g_autoptr(GPtrArray) rows = read_rows(dir, table);
    for (size_t i = 0; i < rows->len; i++) {
        size_t rank = 0;
        while (fabs(candidate_value(quern->json, rank, "freq") - cell(rows, i, 0)) > 1e-8 ||
               fabs(candidate_value(quern->json, rank, "f1dot") - cell(rows, i, 1)) > 1e-13)
            rank++;
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, rank, "two_f"),
                                       cell(rows, i, 2), 0.15);
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, i, "two_f"), cell(rows, i, 2),
                                       0.15);
        if (rank != i)
            g_test_message("%s: rank %zu is ours %zu", table, i + 1, rank + 1);
    }
}

static void test_top_lists(const char *dir)
{
    assert_top_list(dir, SOURCE, "top20_signal.tsv");
    assert_top_list(dir, SFTS " --ra 1rad --dec 0.3rad", "top20_noise.tsv");
}

/* LALSuite's ComputeDetAMResponse, at 1 and 0.5 rad. */
static void test_more_detectors(void)
{
    static const double patterns[QN_DETECTORS][2] = {[QN_G1] = {0.49473994, -0.76339605},
                                                     [QN_H2] = {0.16113071, -0.46257565},
                                                     [QN_K1] = {0.21999510, 0.44324107}};
    for (const int *detector = (const int[]){QN_G1, QN_H2, QN_K1, -1}; *detector >= 0; detector++) {
        const QnView view = qn_detector_view(*detector, 1238166018, 1, 0.5);
        g_assert_cmpfloat_with_epsilon(view.a, patterns[*detector][0], 5e-5);
        g_assert_cmpfloat_with_epsilon(view.b, patterns[*detector][1], 5e-5);
    }
}

#define LINE "line_H1.sft line_L1.sft --ra 6.1237704rad --dec 1.0264578rad --ref-time 1238252418"

static void test_beside_a_line(const char *dir)
{
    for (int sums = 0; sums < 2; sums++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "waves " LINE " --freq 100.05:100.12 --f1dot -3e-9:0 --json %s",
                      sums ? "--segment 43200" : "");
        g_assert_true(json_is_true(json_object_get(quern->json, "significant")));
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "freq"), 100.1003, 2e-6);
        g_assert_cmpfloat_with_epsilon(candidate_value(quern->json, 0, "f1dot"), -1.3e-9, 3e-11);
        g_assert_cmpfloat(candidate_value(quern->json, 1, "log10_false_alarms"), >, -2);
    }
}

static void test_bsgl(const char *dir)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnJob) job = prepared_job(rig, &qn_waves_workload, dir, LINE " --freq 100.1");
    const QnOdds odds = qn_odds_of(&((QnWavesParams *)job->params)->grid);
    for (int of_line = 0; of_line < 2; of_line++) {
        g_autoptr(GPtrArray) rows =
            read_rows(dir, of_line ? "line_top_2F.tsv" : "line_top_bsgl.tsv");
        for (size_t i = 0; i < rows->len; i++) {
            const QnTwoF two_f = {cell(rows, i, 6),
                                  {[QN_H1] = cell(rows, i, 8), [QN_L1] = cell(rows, i, 9)}};
            g_assert_cmpfloat_with_epsilon(qn_log_bsgl(&odds, &two_f), cell(rows, i, 7), 1e-4);
            g_assert_cmpint(qn_line_in(&odds, &two_f), ==, of_line ? QN_H1 : -1);
        }
    }
}

/* ComputeFstatMCUpperLimit gives 5.24e-25 for a loudest 2F of 40 and no mismatch. */
static void test_upper_limit(const char *dir)
{
    g_autoptr(Rig) rig = rig_new();
    g_autoptr(QnJob) job =
        prepared_job(rig, &qn_waves_workload, dir, LINE " --freq 100.09:100.11:1e-7");
    assert_close(qn_upper_limit(&((QnWavesParams *)job->params)->grid, 40), 5.24e-25, 0.03);
}

#define BINARY                                                                                     \
    "waves orbit_H1.sft orbit_L1.sft --ra 4.2756992rad --dec -0.2729739rad --ref-time 1238166018 " \
    "--period 68023.7 --json"

static void test_orbits(const char *dir)
{
    g_autoptr(GPtrArray) rows = read_rows(dir, "orbit_2F.tsv");
    g_autoptr(Quern) quern = quern_run(
        dir, BINARY " --sqrt-sn 1e-23 --freq 100.21029:100.21031:5e-6 --asini 1.438:1.442:0.002 "
                    "--tp 1238186008:1238186028:10 --plain --method demod");
    double worst = 0;
    for (size_t i = 0; i < rows->len; i++) {
        size_t rank = 0;
        while (fabs(candidate_value(quern->json, rank, "freq") - cell(rows, i, 0)) > 1e-8 ||
               fabs(candidate_value(quern->json, rank, "asini") - cell(rows, i, 9)) > 1e-8 ||
               fabs(candidate_value(quern->json, rank, "tp") - cell(rows, i, 11)) > 1e-3)
            rank++;
        worst = larger(worst, fabs(candidate_value(quern->json, rank, "two_f") - cell(rows, i, 6)));
        worst = larger(worst,
                       fabs(candidate_value(quern->json, rank, "scan_two_f") - cell(rows, i, 6)));
    }
    g_test_message("at most %.3f from 2F in an orbit", worst);
    g_assert_cmpfloat_with_epsilon(worst, 0, 0.15);
    g_autoptr(Quern) blind = quern_run(
        dir, BINARY
        " --freq 100.21:100.211 --asini 1.43:1.46 --tp 1238185990:1238186060 --method resamp");
    g_assert_cmpfloat_with_epsilon(candidate_value(blind->json, 0, "asini"), 1.44, 5e-4);
    g_assert_cmpfloat_with_epsilon(candidate_value(blind->json, 0, "tp"), 1238186018, 2);
    assert_close(candidate_value(blind->json, 0, "h0"), 2e-24, 0.1);
    g_assert_cmpfloat(candidate_value(blind->json, 1, "log10_false_alarms"), >, -2);
}

#define STRAIN "H-H1_LOSC_4_V2-1126259446-32.hdf5"

static void test_strain(const char *dir)
{
    g_autofree char *strain = g_build_filename(dir, STRAIN, NULL);
    g_autofree char *sfts = g_build_filename(dir, "strain_H1.sft", NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, strain);
    g_autoptr(GArray) ours = g_array_new(FALSE, FALSE, sizeof(QnSftBlock));
    g_autoptr(GArray) theirs = g_array_new(FALSE, FALSE, sizeof(QnSftBlock));
    g_autoptr(GError) error = NULL;
    if (!qn_strain_index(&(QnRuntime){0}, paths, &(QnWavesBox){0}, ours, &error)) {
        assert_contains(error->message, "built without libhdf5");
        g_test_skip("this build has no libhdf5");
        return;
    }
    g_assert_true(qn_sft_index(&(QnRuntime){0}, sfts, theirs, NULL));
    g_assert_cmpuint(ours->len, ==, theirs->len);
    for (guint i = 0; i < ours->len; i++) {
        QnSftBlock *own = &g_array_index(ours, QnSftBlock, i);
        const QnSftBlock *other = &g_array_index(theirs, QnSftBlock, i);
        g_assert_cmpfloat(own->gps_s, ==, other->gps_s);
        g_autofree float complex *bins = g_new0(float complex, 2 * (size_t)other->bins);
        g_assert_true(qn_strain_read(own, other->first_bin, other->bins, (float *)bins, NULL));
        g_assert_true(
            qn_sft_read(other, other->first_bin, other->bins, (float *)(bins + other->bins), NULL));
        g_autofree double *errors = g_new0(double, other->bins);
        for (size_t k = 0; k < other->bins; k++)
            errors[k] = cabs((double complex)bins[k] / bins[other->bins + k] - 1);
        qsort(errors, other->bins, sizeof *errors, qn_compare_doubles);
        g_test_message("at most %.2g from half of MakeSFTs' bins", errors[other->bins / 2]);
        g_assert_cmpfloat_with_epsilon(errors[other->bins / 2], 0, 1e-3);
    }
    g_array_index(theirs, QnSftBlock, 0).duration_s = 5; /* Strain is cut as the SFTs beside it. */
    g_assert_true(qn_strain_index(&(QnRuntime){0}, paths, &(QnWavesBox){0}, theirs, NULL));
    g_assert_cmpuint(theirs->len, ==, ours->len + 32 / 5);
    gsize size = 0;
    g_autofree char *whole = read_file(dir, STRAIN, &size);
    write_file(dir, "cut.hdf5", whole, (gssize)size / 2);
    write_file(dir, "bad.hdf5", whole, (gssize)size);
    flip_bit(dir, "bad.hdf5", 4 * size);
    quern_fails(2, "cut.hdf5 is damaged or cut short", dir,
                "waves cut.hdf5 --ra 1rad --dec 1rad --ref-time 1e9 --freq 100");
    quern_fails(2, "cannot be read", dir,
                "waves bad.hdf5 --ra 1rad --dec 1rad --ref-time 1e9 --freq 100");
    quern_fails(2, "no run of 60 s", dir,
                "waves " STRAIN " --ra 1rad --dec 1rad --ref-time 1e9 --freq 100 --sft-length 60");
}

#define ADD_MORE(path, run)                                                                        \
    g_test_add_data_func(path, &(PeersTest){"einstein/cw_more", run}, with_peers_files)
#define ADD(path, run)                                                                             \
    g_test_add_data_func(path, &(PeersTest){"einstein/cw", run}, with_peers_files)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("/waves-peers/geometry", test_geometry);
    ADD("/waves-peers/byte-orders", test_byte_orders);
    ADD("/waves-peers/demodulation", test_demodulation);
    ADD("/waves-peers/resampling", test_resampling);
    ADD("/waves-peers/single", test_single_templates);
    ADD("/waves-peers/default-steps", test_default_steps);
    ADD("/waves-peers/top-lists", test_top_lists);
    g_test_add_func("/waves-peers/more-detectors", test_more_detectors);
    ADD_MORE("/waves-peers/beside-a-line", test_beside_a_line);
    ADD_MORE("/waves-peers/bsgl", test_bsgl);
    ADD_MORE("/waves-peers/upper-limit", test_upper_limit);
    ADD_MORE("/waves-peers/orbits", test_orbits);
    ADD_MORE("/waves-peers/strain", test_strain);
    return g_test_run();
}
