/* JPL kernels, on one that is made here. */
#include <math.h>

#include "astro/spk.h"
#include "base/error.h"
#include "support/support.h"

enum {
    TERMS = 4,
    RECORD_WORDS = 2 + 3 * TERMS,
    SEGMENT_WORDS = 2 * RECORD_WORDS + 4,
    HALF_S = 20 * QN_DAY_S,
};

static const double J2000_MJD = 51544.5;
static const double LIGHT_KM = 299792.458;

typedef struct {
    char kind[76];
    int32_t first_record;
    char gap[8], order[936];
    double next, previous, count;
    struct {
        double first_s, last_s;
        int32_t target, centre, frame, type, first_word, last_word;
    } summaries[25];
    char names[1024];
    struct {
        struct {
            double middle_s, half_s, terms[3][TERMS];
        } records[2];
        double start_s, step_s, words, count;
    } segments[3];
} Kernel;

/* In the record after J2000, the Earth and Moon have x = 1e8 + 1e6 T3, the Earth has y = 4000 T1
 * from them, and the Sun has z = 5e5. The record before J2000 holds zeros. */
static Kernel kernel_new(void)
{
    static const int32_t bodies[3][2] = {{3, 0}, {399, 3}, {10, 0}};
    Kernel kernel = {.kind = "DAF/SPK ",
                     .first_record = 2,
                     .order = "LTL-IEEE",
                     .count = 3,
                     .names = "DE-0430LE-0430"};
    for (int i = 0; i < 3; i++) {
        kernel.summaries[i] = (typeof(*kernel.summaries)){-2 * HALF_S,
                                                          2 * HALF_S,
                                                          bodies[i][0],
                                                          bodies[i][1],
                                                          1,
                                                          2,
                                                          385 + i * SEGMENT_WORDS,
                                                          384 + (i + 1) * SEGMENT_WORDS};
        kernel.segments[i] = (typeof(*kernel.segments)){
            {{.middle_s = -HALF_S, .half_s = HALF_S}, {.middle_s = HALF_S, .half_s = HALF_S}},
            -2 * HALF_S,
            2 * HALF_S,
            RECORD_WORDS,
            2};
    }
    kernel.segments[0].records[1].terms[0][0] = 1e8;
    kernel.segments[0].records[1].terms[0][3] = 1e6;
    kernel.segments[1].records[1].terms[1][1] = 4000;
    kernel.segments[2].records[1].terms[2][0] = 5e5;
    return kernel;
}

static QnSpk *open_kernel(const char *dir, const Kernel *kernel, size_t size, GError **error)
{
    g_autofree char *path = g_build_filename(dir, "a.bsp", NULL);
    write_file(dir, "a.bsp", (const char *)kernel, (gssize)size);
    return qn_spk_open(path, error);
}

static void test_positions(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const Kernel kernel = kernel_new();
    g_autoptr(QnSpk) spk = open_kernel(dir, &kernel, sizeof kernel, NULL);
    g_assert_cmpint(qn_spk_series(spk), ==, 430);
    g_assert_cmpint(qn_series_named("ephemerides/de440s.bsp"), ==, 440);
    const QnTime tt = {J2000_MJD, 1.31 * HALF_S};
    QnEarth earths[2];
    g_assert_true(qn_spk_earth_at(spk, tt, &earths[0], NULL));
    g_autoptr(QnEphemeris) daily =
        qn_spk_ephemeris(&(QnRuntime){0}, spk, tt.mjd, tt.seconds, tt.seconds, 1, NULL);
    earths[1] = qn_ephemeris_at(daily, tt.seconds);
    for (const QnEarth *earth = earths; earth < earths + 2; earth++) {
        const double x = (tt.seconds + qn_earth_at(tt).centre.einstein_s) / HALF_S - 1;
        assert_close(earth->centre.place[0] * LIGHT_KM, 1e8 + 1e6 * (4 * x * x * x - 3 * x), 1e-13);
        assert_close(earth->centre.place[1] * LIGHT_KM, 4000 * x, 1e-10);
        assert_close(earth->centre.from_sun[2] * LIGHT_KM, -5e5, 1e-13);
        assert_close(earth->velocity[0] * LIGHT_KM, 1e6 * (12 * x * x - 3) / HALF_S, 1e-10);
    }
    g_autoptr(GError) error = NULL;
    g_assert_false(qn_spk_earth_at(spk, (QnTime){J2000_MJD + 41, 0}, earths, &error));
    assert_contains(error->message, "no position of the Earth at MJD 5158");
}

static void test_damage(void)
{
    Kernel kernels[8];
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
        kernels[i] = kernel_new();
    kernels[1].next = 2;
    kernels[2].count = 26;
    kernels[3].summaries[1].type = 3;
    kernels[4].segments[0].words = 11;
    kernels[5].segments[0].step_s = 4 * HALF_S;
    kernels[6].segments[2].records[1].terms[0][1] = NAN;
    kernels[7].count = 2;
    static const char *const causes[] = {
        "cut short", "damaged", "damaged", "type 3",
        "damaged",   "damaged", "damaged", "no position of the Sun"};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(QnSpk) spk = open_kernel(dir, &kernels[i], sizeof(Kernel) - (i == 0), &error);
        g_assert_false(spk &&
                       qn_spk_earth_at(spk, (QnTime){J2000_MJD, 9999}, &(QnEarth){0}, &error));
        assert_error_code(error, QN_ERROR_INPUT);
        assert_contains(error->message, causes[i]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/spk/positions", test_positions);
    g_test_add_func("/spk/damage", test_damage);
    return g_test_run();
}
