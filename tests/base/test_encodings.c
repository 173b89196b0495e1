/* The bytes that name a job and that store its candidates stay those of release 0.1, whatever
 * becomes of the structs. The fixtures of test_stored.c leave most members at 0, so the jobs here
 * give each a value of its own. */
#include "support/samples.h"
#include "support/sources.h"
#include "workloads/gamma/gamma.h"
#include "workloads/waves/waves.h"

/* Each name is what release 0.1 calls that job. `gamma --par` stores nothing under its name. */
static const struct {
    const char *name, *words;
} JOBS[] = {
    {"gamma-ba779d24e356",
     "gamma raw.fits --ft2 orbit.fits --weights W --ra 1rad --dec 0.5rad --radius 1e-7rad "
     "--freq 20:20.01 --f1dot -3e-13:2e-13 --epoch 56000 --pb 9:9.001 --a1 0.01:0.011 "
     "--tasc 56000.5:56000.6 --window 4096 --mismatch 0.25 --candidates 7"},
    {"gamma-d719b74ce4fd",
     "gamma raw.fits --ft2 orbit.fits --ra 1rad --dec 0.5rad --freq 0.01:0.02 "
     "--window 512 --good-time none"},
    {"waves-39572b16f64a",
     "waves H1.sft --ra 1rad --dec 0.5rad --ref-time 1000000000 --freq 100:100.01:1e-4 "
     "--f1dot -3e-9:-1e-9:1e-10 --f2dot -2e-17:4e-17:3e-17 --mismatch 0.125 --segment 20000 "
     "--sqrt-sn 2e-23 --method demod --top 5"},
    {"waves-0bce2fdecba5", "waves H1.sft --ra 1rad --dec 0.5rad --ref-time 1000000000 "
                           "--freq 100:100.01 --method resamp"},
    {"ffa-89eb77d0319a",
     "ffa beam.fil --dm 10:200:50 --range 0.24:0.26:100:110 --range 0.5:0.6:200:220 --snr 7 "
     "--duty 0.125 --median 3 --zap 49-51,60-61 --mask 2 --zero-dm --clip 5 --bursts "
     "--ffa-every 2 --widths 1,3,9 --bursts-snr 9 --clean none"},
    {"fold-d873d6a74f6f", "fold beam.fil --dm 100 --period 0.25 --bins 32"},
};

/* All values are integers or short binary fractions, so each machine writes the same. */
static void write_photons(const char *dir)
{
    double photons[200][2];
    for (size_t i = 0; i < G_N_ELEMENTS(photons); i++) {
        photons[i][0] = (double)(100 + 97 * i);
        photons[i][1] = (double)(1 + i % 8) / 8;
    }
    write_table(dir, "raw.fits", "TIME W", CLOCK "TIMEREF='LOCAL';TIMESYS='TT'", *photons,
                G_N_ELEMENTS(photons));
    double orbit[700][5];
    for (size_t i = 0; i < G_N_ELEMENTS(orbit); i++) {
        const double row[] = {30.0 * (double)i, 30.0 * (double)(i + 1), 2e6, 3e6, 6e6};
        memcpy(orbit[i], row, sizeof row);
    }
    write_table(dir, "orbit.fits", "START STOP SC_POSITION:3", "EXTNAME='SC_DATA'", *orbit,
                G_N_ELEMENTS(orbit));
}

static void test_job_names(void)
{
    g_autoptr(Scratch) dir = sample_folder();
    write_photons(dir);
    for (size_t i = 0; i < G_N_ELEMENTS(JOBS); i++) {
        g_autoptr(Quern) quern = quern_start(dir, "%s", JOBS[i].words);
        assert_contains(quern_wait(quern)->err, JOBS[i].name);
    }
}

/* Decodes the doubles 1, 2, ... `count`, and checks that they encode back to the same bytes. */
static void decode_counting(const QnEncoding *encoding, size_t count, void *record)
{
    g_autofree double *doubles = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        doubles[i] = (double)(i + 1);
    g_assert_cmpuint(qn_encoded_bytes(encoding), ==, count * sizeof(double));
    qn_decode(encoding, doubles, record);
    g_autoptr(GByteArray) again = g_byte_array_new();
    qn_encode(encoding, record, 1, again);
    g_assert_cmpmem(again->data, again->len, doubles, (int)(count * sizeof(double)));
}

static void assert_counting(const double *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_assert_cmpfloat(members[i], ==, (double)(i + 1));
}

static void test_pulsar(void)
{
    QnPulsar pulsar;
    decode_counting(&qn_pulsar_encoding, 26, &pulsar);
    const QnModel *model = &pulsar.model;
    double members[26] = {
        pulsar.h,          model->of[QN_FREQ], model->of[QN_F1DOT], model->of[QN_RA],
        model->of[QN_DEC], model->of[QN_A1],   model->of[QN_TASC],  model->of[QN_ORBIT_HZ],
        model->phase,      [24] = pulsar.s,    pulsar.harmonic};
    memcpy(members + 9, model->higher, 10 * sizeof(double));
    memcpy(members + 19, model->spare, sizeof model->spare);
    assert_counting(members, G_N_ELEMENTS(members));
}

static void test_waves_candidate(void)
{
    QnWavesCandidate found;
    decode_counting(qn_waves_scanner.record, 8, &found);
    const double *detectors = found.two_f.of_detector;
    const double members[] = {found.two_f.joint,
                              detectors[qn_detector_named("H1")],
                              detectors[qn_detector_named("L1")],
                              detectors[qn_detector_named("V1")],
                              found.spin.of[0],
                              found.spin.of[1],
                              found.spin.of[2],
                              found.scanned};
    assert_counting(members, G_N_ELEMENTS(members));
}

static void test_find(void)
{
    const QnDetection detection = {.score = 1,
                                   .snr = -2,
                                   .place = 0x0807060504030201,
                                   .trial = 0x0C0B0A09,
                                   .zone = 0x0E0D,
                                   .detail = 0x100F};
    static const guint8 want[] = {0, 0, 0x80, 0x3F, 0, 0,  0,  0xC0, 1,  2,  3,  4,
                                  5, 6, 7,    8,    9, 10, 11, 12,   13, 14, 15, 16};
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    qn_encode(&qn_detection_encoding, &detection, 1, bytes);
    g_assert_cmpmem(bytes->data, bytes->len, want, sizeof want);
}

typedef struct {
    uint8_t added;
    uint32_t second;
    uint16_t first;
} Grown;

static const QnEncoding GROWN_ENCODING =
    QN_ENCODING(Grown, QN_MEMBER(Grown, first, 2), QN_MEMBER(Grown, second, 4));

/* Neither padding, nor a new member, nor a new order changes the bytes. */
static void test_grown_struct(void)
{
    static const guint8 stored[] = {1, 0, 2, 0, 0, 0, 3, 0, 4, 0, 0, 0};
    g_autoptr(GBytes) bytes = g_bytes_new_static(stored, sizeof stored);
    g_autoptr(GArray) structs = qn_decode_array(&GROWN_ENCODING, bytes);
    g_assert_cmpuint(structs->len, ==, 2);
    Grown *last = &g_array_index(structs, Grown, 1);
    g_assert_true(last->added == 0 && last->first == 3 && last->second == 4);

    last->added = 9;
    g_autoptr(GBytes) again = qn_encode_array(&GROWN_ENCODING, structs);
    g_assert_true(g_bytes_equal(again, bytes));
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    qn_hash_encoded(&GROWN_ENCODING, structs->data, structs->len, hash);
    g_autofree char *want = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_assert_cmpstr(g_checksum_get_string(hash), ==, want);

    g_autoptr(GBytes) cut = g_bytes_new_static(stored, sizeof stored - 1);
    g_assert_null(qn_decode_array(&GROWN_ENCODING, cut));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/encodings/job-names", test_job_names);
    g_test_add_func("/encodings/pulsar", test_pulsar);
    g_test_add_func("/encodings/waves-candidate", test_waves_candidate);
    g_test_add_func("/encodings/find", test_find);
    g_test_add_func("/encodings/grown-struct", test_grown_struct);
    return g_test_run();
}
