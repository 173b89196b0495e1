/* The pages of `--plot` and `--plots`, and the numbers behind them, on signals made here. */
#include <math.h>
#include <unistd.h>
#include <zlib.h>

#include "support/queues.h"
#include "support/signals.h"
#include "workloads/radio/fold/cube.h"
#include "workloads/radio/plots/cutout.h"
#include "workloads/radio/plots/plots.h"
#include "workloads/radio/radio.h"

enum {
    SAMPLES = 20000,
    ROOM = 1000, /* For pulses that run on past the file's end. */
    BRIGHTEST = 63,
};

#define SKY "tstart:d=60000.25 src_raj:d=53431.97 src_dej:d=-3052.1 "

/* A prepared job, whose search has not run. */
typedef struct {
    QnRuntime rt;
    QnJob *job;
    QnSearch *search;
} Prepared;

static void prepared_free(Prepared *prepared)
{
    qn_job_free(prepared->job);
    g_string_free(prepared->rt.user, TRUE);
    g_free(prepared);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prepared, prepared_free)

/* Each @ of `command` stands for the folder. */
static Prepared *prepare(const QnWorkload *workload, const char *dir, const char *command)
{
    g_autoptr(GString) line = g_string_new(command);
    g_string_replace(g_string_append(line, " --clean none"), "@", dir, 0);
    g_auto(GStrv) words = g_strsplit(line->str, " ", -1);
    g_auto(Args) args = args_of(workload, words);
    Prepared *prepared = g_new0(Prepared, 1);
    prepared->rt = (QnRuntime){.log = collect_log, .user = g_string_new(NULL)};
    g_autoptr(GError) error = NULL;
    prepared->job = workload->parse(workload, &args, &error);
    g_assert_no_error(error);
    qn_job_prepare(prepared->job, &prepared->rt, &error);
    g_assert_no_error(error);
    prepared->search = &((QnRadioParams *)prepared->job->params)->search;
    return prepared;
}

static QnCutout *cut(const Prepared *prepared, uint32_t trial, uint64_t place, uint32_t width)
{
    const QnCandidate burst = {.best = {.snr = 20, .place = place, .trial = trial},
                               .start = (int64_t)place,
                               .width = width};
    g_autoptr(GError) error = NULL;
    QnCutout *cutout = qn_cutout_new(prepared->search->observation, &burst, &error);
    g_assert_no_error(error);
    return cutout;
}

/* The plane's greatest S/N. Its `x` is the DM, and its `error` the column's distance from the
 * burst's. */
static QnPlotPoint peak_of(const QnCutout *cutout)
{
    size_t best = 0;
    for (size_t i = 0; i < cutout->rows * cutout->shown.count; i++)
        best = cutout->plane[i] > cutout->plane[best] || isnan(cutout->plane[best]) ? i : best;
    const size_t row = best / cutout->shown.count;
    const size_t middle = cutout->boxcar.first + cutout->boxcar.count / 2 - cutout->shown.first;
    return (QnPlotPoint){cutout->dms[0] + (cutout->dms[1] - cutout->dms[0]) * ((double)row + 0.5) /
                                              (double)cutout->rows,
                         cutout->plane[best],
                         (double)(best % cutout->shown.count) - (double)middle};
}

static void write_burst(const char *dir, size_t start, size_t width, double dm, int amplitude)
{
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES + ROOM);
    add_pulse(spectra, start, width, dm, amplitude);
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", spectra, (size_t)SAMPLES * CHANNELS);
}

static void test_cutouts(void)
{
    static const struct {
        uint32_t start, width;
        int amplitude;
    } bursts[] = {{9000, 1, 60},   {9000, 3, 40}, {9000, 48, 10},
                  {9000, 1024, 2}, {0, 2, 50},    {SAMPLES - 150, 4, 50}};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(bursts); i++) {
        const uint32_t start = bursts[i].start;
        const uint32_t width = bursts[i].width;
        write_burst(dir, start, width, 300, bursts[i].amplitude);
        g_autoptr(Prepared) prepared = prepare(&qn_bursts_workload, dir, "@/a.fil --dm 300");
        g_autoptr(QnCutout) cutout = cut(prepared, 0, start, width);
        g_assert_cmpuint(cutout->bands, ==, CHANNELS);
        size_t held = 0;
        for (size_t channel = 0; channel < CHANNELS; channel++) {
            const gboolean is_held = start + width + delay_of(300, channel) <= SAMPLES;
            const double *band = cutout->by_band + (CHANNELS - 1 - channel) * cutout->columns;
            g_assert_cmpint(isnan(band[cutout->boxcar.first + cutout->boxcar.count - 1]) != 0, ==,
                            !is_held);
            g_assert_cmpint(isnan(band[cutout->boxcar.first - 1]) && is_held, ==,
                            start + delay_of(300, channel) == 0);
            held += is_held;
        }
        const double snr = bursts[i].amplitude / 10.0 * sqrt((double)(held * width));
        const QnPlotPoint peak = peak_of(cutout);
        g_test_message("width %u: S/N %.1f of %.1f at DM %.1f", width, peak.y, snr, peak.x);
        assert_close(qn_row_snr(cutout->pulse, cutout->columns, cutout->boxcar), snr, 0.2);
        assert_close(peak.y, snr, 0.2);
        g_assert_cmpfloat(fabs(peak.error), <=, 1);
        /* A unit of DM is 1.09 samples of sweep. */
        g_assert_cmpfloat(fabs(peak.x - 300), <=, 1.0 * width + 1);
    }
}

/* The search's trial is off, and the plane shows the true DM: from bands, and from other series. */
static void test_plane_finds_the_dm(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_burst(dir, 9000, 3, 312, 60);
    const uint64_t place = 9000 + (delay_of(312, CHANNELS - 1) - delay_of(300, CHANNELS - 1)) / 2;
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    add_pulse(spectra, 9000, 3, 312, 60);
    for (int dm = 288; dm <= 324; dm += 12) {
        float series[SAMPLES - ROOM] = {0};
        for (size_t c = 0; c < CHANNELS; c++) {
            const uint8_t *first = spectra + delay_of(dm, c) * CHANNELS + c;
            for (size_t t = 0; t < G_N_ELEMENTS(series); t++)
                series[t] += (float)first[t * CHANNELS];
        }
        g_autofree char *name = g_strdup_printf("%d", dm);
        write_series(dir, name, series, G_N_ELEMENTS(series), 1e-3, dm);
    }
    const char *const commands[] = {"@/a.fil --dm 288:324:12",
                                    "@/288.dat @/300.dat @/312.dat @/324.dat"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Prepared) prepared = prepare(&qn_bursts_workload, dir, commands[i]);
        g_autoptr(QnCutout) cutout = cut(prepared, 1, place, 3);
        const QnPlotPoint *curve = (const QnPlotPoint *)cutout->by_dm->data;
        const QnPlotPoint *best = curve;
        for (size_t row = 0; row < cutout->rows; row++)
            best = curve[row].y > best->y ? &curve[row] : best;
        g_assert_cmpfloat(fabs(best->x - 312), <=, 1.5);
        /* Shifts by whole samples miss by 0.4 samples on average, which costs the bands 13 %. */
        assert_close(best->y, 6 * sqrt(3 * CHANNELS) * (i ? 1 : 0.87), 0.15);
        g_assert_cmpfloat(fabs(peak_of(cutout).x - 312), <=, i ? 6.5 : 1.5);
        g_assert_cmpfloat(fabs(peak_of(cutout).error), <=, 1);
    }
    g_autoptr(Prepared) alone = prepare(&qn_bursts_workload, dir, "@/312.dat");
    g_autoptr(QnCutout) cutout = cut(alone, 0, 9000, 3);
    g_assert_cmpuint(cutout->rows, ==, 0);
}

/* Neither a pulse nor an interpulse moves the baseline or the scale, however bright they are. */
static void test_rows(void)
{
    double rows[3][100];
    for (size_t i = 0; i < 100; i++) {
        rows[0][i] = 7 + (i % 2 ? 2 : -2) + (i < 4 || i >= 96 ? 1e4 : 0) + (i / 2 == 25 ? 500 : 0);
        rows[1][i] = i < 10 ? NAN : -3 + (i % 2 ? 0.5 : -0.5);
        rows[2][i] = 5;
    }
    qn_rows_standardise(*rows, 3, 100, (QnSlice){96, 8});
    assert_close(rows[0][20], -1, 0.01);
    assert_close(rows[0][21], 1, 0.01);
    assert_close(rows[0][1], 5001, 0.01);
    assert_close(rows[1][21], 1, 0.01);
    g_assert_true(isnan(rows[1][9]) && isnan(rows[2][50]));
    assert_close(qn_row_snr(rows[0], 100, (QnSlice){96, 8}), 5000 * sqrt(8), 0.01);
    const QnImage image = {.values = *rows, .columns = 100, .rows = 3};
    g_assert_cmpfloat(qn_image_shades(&image, "").high, ==, rows[0][1]);
}

/* The few values that a masked row keeps are in the other rows' unit. */
static void test_masked_row(void)
{
    double rows[3][100];
    for (size_t i = 0; i < 100; i++) {
        rows[0][i] = rows[1][i] = i % 2 ? 2 : -2;
        rows[2][i] = i == 50 ? 6 : 1e-3 * rows[0][i];
    }
    qn_rows_standardise(*rows, 3, 100, (QnSlice){0, 8});
    assert_close(rows[2][50], 3, 0.01);
}

/* A pulsar of 250 samples at DM 100, in the top eight channels and the first quarter of the time.
 */
static uint8_t *write_pulsar(const char *dir)
{
    uint8_t *spectra = noisy_spectra(SAMPLES);
    for (size_t start = 50; start < SAMPLES / 4; start += 250) {
        for (size_t i = 0; i < 10 * 8; i++)
            spectra[(start + i / 8 + delay_of(100, i % 8)) * CHANNELS + i % 8] += 60;
    }
    write_sigproc(dir, "a.fil", BAND SKY "nbits:i=8", spectra, (size_t)SAMPLES * CHANNELS);
    return spectra;
}

static void test_cubes_share_a_reading(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = write_pulsar(dir);
    g_autoptr(Prepared) prepared =
        prepare(&qn_fold_workload, dir, "@/a.fil --dm 100 --period 0.25");
    const size_t periods[] = {250, 100};
    QnCube *cubes[2];
    for (size_t i = 0; i < 2; i++)
        cubes[i] = qn_cube_new(qn_cube_shape(prepared->search->observation, 0,
                                             (QnRotation){.freq = 1e3 / (double)periods[i]}, 50));
    g_assert_true(qn_cubes_add_piece(cubes, 2, 0, NULL));
    const size_t length = SAMPLES - delay_of(100, CHANNELS - 1);
    for (size_t i = 0; i < 2; i++) {
        g_autoptr(QnCube) cube = cubes[i];
        g_autoptr(QnCube) joined = qn_cube_join_parts(cube);
        double sums[25] = {0};
        double counts[25] = {0};
        double mean = 0;
        for (size_t t = 0; t < length; t++) {
            double value = 0;
            for (size_t c = 0; c < 8; c++)
                value += spectra[(t + delay_of(100, c)) * CHANNELS + c];
            sums[t % periods[i] * 25 / periods[i]] += value;
            counts[t % periods[i] * 25 / periods[i]]++;
            mean += value / (double)length;
        }
        double means[2][25];
        qn_cube_means(cube, (QnCubeBox){0, cube->parts, 0, cube->bands / 4}, 25, means[0]);
        qn_cube_means(joined, (QnCubeBox){0, 1, 0, cube->bands / 4}, 25, means[1]);
        for (size_t k = 0; k < 2 * 25; k++)
            g_assert_cmpfloat_with_epsilon(means[k / 25][k % 25],
                                           sums[k % 25] / counts[k % 25] - mean, 1e-6);
    }
}

static uint32_t word_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/* Decodes the bitmap of the panel `title`, and says where its brightest pixels are on
 * average, as shares of its first `share` of width and of its height from the top. */
static QnPlotPoint brightest_in(const char *page, const char *title, double share)
{
    g_autofree char *before = g_strndup(page, strstr(page, title) - page);
    char *text = g_strrstr(before, "base64,") + strlen("base64,");
    *strchr(text, '"') = '\0';
    gsize size = 0;
    const uint8_t *png = g_base64_decode_inplace(text, &size);
    g_assert_cmpmem(png, 8, "\x89PNG\r\n\x1A\n", 8);
    const size_t width = word_at(png + 16);
    const size_t height = word_at(png + 20);
    uLongf unpacked = (width + 1) * height;
    g_autofree uint8_t *rows = g_malloc0(unpacked);
    for (const uint8_t *chunk = png + 8; chunk < png + size; chunk += 12 + word_at(chunk)) {
        g_assert_cmpuint(crc32(0, chunk + 4, 4 + word_at(chunk)), ==,
                         word_at(chunk + 8 + word_at(chunk)));
        if (memcmp(chunk + 4, "IDAT", 4) == 0)
            g_assert_cmpint(uncompress(rows, &unpacked, chunk + 8, word_at(chunk)), ==, Z_OK);
    }
    g_assert_cmpuint(unpacked, ==, (width + 1) * height);
    double sums[3] = {0};
    for (size_t y = 0; y < height; y++) {
        uint8_t *row = rows + y * (width + 1) + 1;
        for (size_t x = 0; x < width; x++) {
            row[x] = (uint8_t)(row[x] + (row[-1] == 2 ? (row - width - 1)[x] : 0));
            if (row[x] < BRIGHTEST * 3 / 4 || row[x] > BRIGHTEST ||
                (double)x >= share * (double)width)
                continue;
            sums[0]++;
            sums[1] += ((double)x + 0.5) / (share * (double)width);
            sums[2] += ((double)y + 0.5) / (double)height;
        }
    }
    return (QnPlotPoint){sums[1] / sums[0], sums[2] / sums[0], NAN};
}

static char *read_page(const char *dir, const char *name)
{
    char *page = read_file(dir, name, NULL);
    g_assert_nonnull(page);
    g_autoptr(GMarkupParseContext) parser =
        g_markup_parse_context_new(&(GMarkupParser){0}, 0, NULL, NULL);
    g_assert_true(g_markup_parse_context_parse(parser, page, -1, NULL) &&
                  g_markup_parse_context_end_parse(parser, NULL));
    g_assert_cmpuint(strlen(page), <, 300000);
    g_assert_false(g_regex_match_simple("[\" >ML]-?(nan|inf)\\b", page, 0, 0));
    return page;
}

static void test_pulsar_pages(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_free(write_pulsar(dir));
    quern_do(dir, "fold a.fil --dm 100 --period 0.25 --plot fold.svg");
    quern_do(dir, "ffa a.fil --dm 100 --pmin 0.24 --pmax 0.27 --clean none --plot best.svg "
                  "--bursts --plots p");
    g_autofree char *best = read_page(dir, "best.svg");
    assert_file(dir, "p/period-00.svg", best);
    assert_contains(best, ">Sub-bands<");
    g_free(read_page(dir, "p/all-periods.svg"));
    g_free(read_page(dir, "p/burst-19.svg"));

    g_autofree char *page = read_page(dir, "fold.svg");
    const char *const facts[] = {"period of 0.25 s, DM 100,",
                                 ">a.fil<",
                                 ">60000.250000000<",
                                 ">05:34:31.97  -00:30:52.1<",
                                 ">topocentric, at 1500 MHz<",
                                 ">1185 to 1505 MHz<",
                                 ">S/N against DM<"};
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        assert_contains(page, facts[i]);
    const QnPlotPoint in_time = brightest_in(page, ">Sub-integrations<", 0.5);
    const QnPlotPoint in_band = brightest_in(page, ">Sub-bands<", 0.5);
    g_assert_cmpfloat_with_epsilon(in_time.x, 55.0 / 250, 0.01);
    g_assert_cmpfloat_with_epsilon(in_time.y, 7.0 / 8, 0.04);
    g_assert_cmpfloat_with_epsilon(in_band.x, 55.0 / 250, 0.01);
    g_assert_cmpfloat_with_epsilon(in_band.y, 1.0 / 8, 0.02);

    g_autofree char *burst = read_page(dir, "p/burst-00.svg");
    g_assert_cmpfloat_with_epsilon(brightest_in(burst, ">Dedispersed<", 1).y, 1.0 / 8, 0.04);
}

static void write_two_bursts(const char *dir)
{
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    add_pulse(spectra, 5000, 2, 100, 40);
    add_pulse(spectra, 15000, 2, 100, 20);
    write_sigproc(dir, "a.fil", BAND "source_name:s=</text>& nbits:i=8", spectra,
                  (size_t)SAMPLES * CHANNELS);
}

#define BURSTS "bursts a.fil --dm 100 --clean none "

static void test_folder(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_two_bursts(dir);
    quern_do(dir, BURSTS "--snr 8 --plots p/q -o p/q/a.csv");
    assert_listing(dir, "p/q", "a.csv all-bursts.svg burst-00.svg burst-01.svg");
    g_autofree char *second = read_page(dir, "p/q/burst-01.svg");
    assert_contains(second, "burst at 15.001 s, DM 100,");
    assert_contains(second, ">&lt;/text&gt;&amp;<");
    const QnPlotPoint knot = brightest_in(second, ">DM against the time", 1);
    g_assert_cmpfloat_with_epsilon(knot.x, 0.5, 0.01);
    g_assert_cmpfloat_with_epsilon(knot.y, 0.5, 0.02);

    write_file(dir, "p/q/burst-20.svg", second, -1);
    quern_do(dir, BURSTS "--snr 24 --plots p/q");
    assert_listing(dir, "p/q", "a.csv all-bursts.svg burst-00.svg burst-20.svg");
    quern_do(dir, BURSTS "--snr 99 --plots p/q --plot none.svg");
    assert_listing(dir, "p/q", "a.csv all-bursts.svg burst-20.svg");
    g_autofree char *overview = read_page(dir, "p/q/all-bursts.svg");
    assert_contains(overview, "No burst was found");
    assert_file(dir, "none.svg", overview);

    g_autoptr(Prepared) other =
        prepare(&qn_ffa_workload, dir, "@/a.fil --dm 100 --pmin 0.3 --pmax 0.4 --plots @/p/q");
    assert_contains(((GString *)other->rt.user)->str, "are an earlier run's");
}

/* A file's name may hold U+FFFF, and XML may not. */
static void test_text_that_xml_forbids(void)
{
    g_autoptr(GBytes) svg = qn_plot_svg(&(QnPlot){.title = "a\xEF\xBF\xBF\xEF\xBF\xBEz"});
    g_autofree char *text = g_strndup(g_bytes_get_data(svg, NULL), g_bytes_get_size(svg));
    assert_contains(text, ">a\xEF\xBF\xBD\xEF\xBF\xBDz<");
}

static void test_refusals(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_two_bursts(dir);
    write_file(dir, "burst-07.svg", "<svg/>", -1);
    quern_fails(2, "burst-07.svg has the name of a page", dir, BURSTS "--plots .");
    assert_file(dir, "burst-07.svg", "<svg/>");
    remove_file(dir, "burst-07.svg");
    g_autofree char *link = g_build_filename(dir, "all-bursts.svg", NULL);
    g_assert_cmpint(symlink("a.fil", link), ==, 0);
    quern_fails(2, "all-bursts.svg has the name of a page", dir, BURSTS "--plots .");
    quern_fails(2, "would overwrite a.fil", dir, BURSTS "--plots a.fil");
    quern_fails(2, "would overwrite p", dir, BURSTS "--plots p -o p");
    quern_fails(2, "would overwrite p/burst-03.svg", dir, BURSTS "--plots p --plot p/burst-03.svg");
    quern_fails(2, "takes a folder", dir, BURSTS "--plots /dev/null");
    quern_fails(2, "own files", dir, BURSTS "--plots results.txt/p");
    g_assert_false(file_exists(dir, "results.txt"));
}

static void test_queued(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_two_bursts(dir);
    add_job(dir, "-- " BURSTS "--snr 8 --plots p");
    quern_fails(2, "all-bursts.svg", dir, "add -- " BURSTS "--snr 9 --plots p");
    quern_do(dir, "run");
    assert_listing(dir, "p", "all-bursts.svg burst-00.svg burst-01.svg");
}

static void test_stop(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_two_bursts(dir);
    g_autoptr(Prepared) prepared =
        prepare(&qn_ffa_workload, dir, "@/a.fil --dm 100 --pmin 0.3 --pmax 0.4 bursts=");
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(QnCandidate));
    g_array_append_vals(
        list, &(QnCandidate){.best.place = 5000, .width = 2, .period_s = 0.3, .bins = 64}, 1);
    write_file(dir, "burst-00.svg", QN_PICTURE_START, -1);
    qn_stop_request(&prepared->rt);
    for (QnSort sort = 0; sort < QN_SORTS; sort++) {
        g_autoptr(GError) error = NULL;
        QnOutcome outcome = {0};
        g_assert_false(qn_plots_add(&(QnFindings){prepared->search, sort, list, NULL},
                                    &(QnFolds){0}, NULL, &(QnPagesFolder){dir, 1, FALSE}, &outcome,
                                    &error));
        assert_error_code(error, QN_ERROR_STOPPED);
    }
    g_assert_true(file_exists(dir, "burst-00.svg"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/plots/cutouts", test_cutouts);
    g_test_add_func("/plots/plane-finds-the-dm", test_plane_finds_the_dm);
    g_test_add_func("/plots/rows", test_rows);
    g_test_add_func("/plots/masked-row", test_masked_row);
    g_test_add_func("/plots/cubes-share-a-reading", test_cubes_share_a_reading);
    g_test_add_func("/plots/pulsar-pages", test_pulsar_pages);
    g_test_add_func("/plots/folder", test_folder);
    g_test_add_func("/plots/text-that-xml-forbids", test_text_that_xml_forbids);
    g_test_add_func("/plots/refusals", test_refusals);
    g_test_add_func("/plots/queued", test_queued);
    g_test_add_func("/plots/stop", test_stop);
    return g_test_run();
}
