/* The radio formats, cleaning and `quern dedisperse`, against sums made here and by the peers. */
#include <math.h>

#include "support/signals.h"
#include "workloads/radio/files/formats.h"
#include "workloads/radio/spans.h"

enum {
    SAMPLES = 3000,
};

/* Of values[time][channel]; `left_out` has a bit for each channel. */
static void assert_sums(const char *dir, const char *name, const float *values, size_t samples,
                        double dm, uint32_t left_out)
{
    gsize size = 0;
    g_autofree float *got = (float *)read_file(dir, name, &size);
    g_assert_cmpuint(size, ==, sizeof(float) * (samples - delay_of(dm, CHANNELS - 1)));
    g_autofree double *want = g_new0(double, samples);
    for (size_t c = 0; c < CHANNELS; c++) {
        const size_t delay = delay_of(dm, c);
        for (size_t t = 0; !(left_out >> c & 1) && t < size / sizeof(float); t++)
            want[t] += values[(t + delay) * CHANNELS + c];
    }
    g_assert_nonnull(got);
    for (size_t t = 0; t < size / sizeof(float); t++)
        g_assert_cmpfloat(got[t], ==, want[t]);
}

static float *as_floats(const uint8_t *spectra, size_t samples)
{
    float *values = g_new(float, samples *CHANNELS);
    for (size_t i = 0; i < samples * CHANNELS; i++)
        values[i] = spectra[i];
    return values;
}

/* Reads pieces that start within rows and pass the end. `values` has NaN for what is absent. */
static void assert_packed(const QnRecording *recording, const float *values, size_t samples)
{
    const size_t count = 1203;
    QnPacked packed = {.data = g_malloc(qn_packed_bytes(recording, count)),
                       .row_of = g_new(uint32_t, count),
                       .scales = g_new(float, qn_packed_most_rows(recording, count) *
                                                  qn_packed_row_floats(recording))};
    g_autofree float *got = g_new(float, count *CHANNELS);
    for (size_t first = 0; first < samples + count; first += 904) {
        g_assert_true(qn_recording_read_packed(recording, first, count, &packed, NULL));
        g_assert_cmpuint(packed.count, ==, MIN(count, samples - MIN(first, samples)));
        g_assert_cmpuint(packed.rows, <=, qn_packed_most_rows(recording, count));
        qn_packed_unpack(recording, &packed, count, got);
        for (size_t i = 0; i < count * CHANNELS; i++) {
            const size_t c =
                recording->mhz[0] > recording->mhz[1] ? i % CHANNELS : CHANNELS - 1 - i % CHANNELS;
            const float want =
                i / CHANNELS < packed.count ? values[(first + i / CHANNELS) * CHANNELS + c] : NAN;
            g_assert_true(isnan(want) ? isnan(got[i]) : got[i] == want);
        }
    }
    g_free(packed.data);
    g_free(packed.row_of);
    g_free(packed.scales);
}

static QnRecording *open_in(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autoptr(GError) error = NULL;
    QnRecording *recording = qn_recording_open(&(QnRuntime){0}, path, &error);
    g_assert_no_error(error);
    return recording;
}

static void test_peers(void)
{
    static const char *const rows[][3] = {{"pulses/FRB180417.fil", "0", "83bf366222c9394c"},
                                          {"pulses/FRB180417.fil", "475.284", "1de8432dd71fbece"},
                                          {"pulses/parkes_1bit.fil", "0", "7b035e66af67ccad"},
                                          {"pulses/parkes_1bit.fil", "56.77", "affe1fd0b3373e9c"},
                                          {"pulses/parkes_2bit.fil", "56.77", "45c604e677a40133"}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *fits = peers_file("pulses/FRB180417_3rows.fits");
    for (size_t i = 0; fits && i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = peers_file(rows[i][0]);
        quern_do(dir, "dedisperse %s --dm %s -o a.dat", path, rows[i][1]);
        g_autofree char *hash = sha256_of(dir, "a.dat");
        g_assert_cmpmem(hash, 16, rows[i][2], 16);
        if (i != 1)
            continue;
        quern_do(dir, "dedisperse %s --dm %s -o b.dat", fits, rows[i][1]);
        gsize size = 0;
        g_autofree char *series = read_file(dir, "a.dat", NULL);
        g_autofree char *start = read_file(dir, "b.dat", &size);
        g_assert_cmpmem(start, (int)size, series, sizeof(float) * (2367 - 494));
    }
}

static void test_dada(void)
{
    g_autofree char *path = peers_file("pulses/B2016+28.dada");
    if (!path)
        return;
    g_autoptr(QnRecording) recording = qn_recording_open(&(QnRuntime){0}, path, NULL);
    g_assert_cmpuint(recording->samples, ==, 16000);
    g_assert_true(recording->low_mhz == 312 && recording->high_mhz == 328 &&
                  recording->mjd_day == 56475);
    assert_close(recording->mjd_fraction * 86400, 3600 + 37 * 60 + 40 + 100, 1e-12);
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "dedisperse %s --dm 0 -o a.dat", path);
    g_autofree float *power = (float *)read_file(dir, "a.dat", NULL);
    assert_close(power[2], 105 * 105 + 60 * 60 + 85 * 85 + 15 * 15, 1e-4);
    double sum = 0;
    for (size_t t = 0; t < 16000; t++)
        sum += power[t];
    assert_close(sum, 328042 + 295054, 1e-4);
}

static void test_depths(void)
{
    static const struct {
        uint32_t bits, ifs;
        const char *keys;
    } cases[] = {{1, 1, ""},  {2, 1, ""},  {4, 2, ""},
                 {8, 1, ""},  {8, 2, ""},  {8, 1, "signed:b=1"},
                 {16, 1, ""}, {32, 1, ""}, {8, 1, "fch1:d=1190 foff:d=10"}};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        const uint32_t bits = cases[k].bits;
        const size_t count = (size_t)SAMPLES * CHANNELS * cases[k].ifs;
        g_autofree uint8_t *data = g_malloc0(4 * count + 4);
        g_autofree float *values = g_new0(float, count);
        for (size_t i = 0; i < count; i++) {
            const uint32_t raw = (uint32_t)g_test_rand_int_range(0, 1 << MIN(bits, 16));
            const float value = *cases[k].keys == 's' ? (float)(int8_t)raw
                                : bits == 32          ? (float)raw / 4 - 99
                                                      : (float)raw;
            data[i * bits / 8] |= (uint8_t)(raw << i * bits % 8);
            if (bits > 8)
                memcpy(data + i * bits / 8, bits == 32 ? (const void *)&value : &raw, bits / 8);
            values[i / CHANNELS / cases[k].ifs * CHANNELS +
                   (*cases[k].keys == 'f' ? CHANNELS - 1 - i % CHANNELS : i % CHANNELS)] += value;
        }
        g_autofree char *keys =
            g_strdup_printf(BAND "nbits:i=%u nifs:i=%u %s", bits, cases[k].ifs, cases[k].keys);
        write_sigproc(dir, "a.fil", keys, data, count * bits / 8);
        quern_do(dir, "dedisperse a.fil --dm 333.3 -o a.dat");
        assert_sums(dir, "a.dat", values, SAMPLES, 333.3, 0);
        g_autoptr(QnRecording) recording = open_in(dir, "a.fil");
        assert_packed(recording, values, SAMPLES);
    }
}

static void add_floats(GString *file, size_t count, float first, float step)
{
    for (size_t i = 0; i < count; i++) {
        const float value = first + step * (float)i;
        for (int byte = 3; byte >= 0; byte--)
            g_string_append_c(file, ((const char *)&value)[byte]);
    }
}

/* Four bits, two polarisations, each row with scales of its own, and the last half filled with
 * zeros. */
static void test_psrfits(void)
{
    g_autoptr(GString) file = g_string_new(NULL);
    add_fits_header(
        file, "SIMPLE=T;BITPIX=8;NAXIS=0;EXTEND=T;OBS_MODE='SEARCH';STT_IMJD=60000;STT_SMJD=43200");
    add_fits_header(
        file,
        "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=32768;NAXIS2=3;PCOUNT=0;GCOUNT=1;TFIELDS=5;"
        "TTYPE1='DAT_FREQ';TFORM1='32E';TTYPE2='DAT_WTS';TFORM2='32E';TTYPE3='DAT_OFFS';TFORM3='"
        "64E';"
        "TTYPE4='DAT_SCL';TFORM4='64E';TTYPE5='DATA';TFORM5='32000B';EXTNAME='SUBINT';NPOL=2;"
        "POL_TYPE='AABB';TBIN=0.001;NBITS=4;NCHAN=32;NSBLK=1000;ZERO_OFF=7.5");
    g_autofree float *values = g_new0(float, (size_t)SAMPLES *CHANNELS);
    for (size_t t = 0; t < SAMPLES; t++) {
        const size_t row = t / 1000;
        if (t % 1000 == 0) {
            add_floats(file, CHANNELS, 1500, -10);
            add_floats(file, CHANNELS, 0, 0.25F);
            add_floats(file, (size_t)2 * CHANNELS, (float)row, 1);
            add_floats(file, (size_t)2 * CHANNELS, 1 + (float)row, 2);
        }
        for (size_t i = 0, byte = 0; i < (size_t)2 * CHANNELS; i++) {
            const size_t raw = t < 2500 ? (size_t)g_test_rand_int_range(1, 16) : 0;
            values[t * CHANNELS + i % CHANNELS] +=
                (((float)raw - 7.5F) * (float)(1 + row + 2 * i) + (float)(row + i)) *
                (float)(i % CHANNELS) / 4;
            byte = byte << 4 | raw;
            if (i % 2)
                g_string_append_c(file, (char)byte);
        }
    }
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "a.fits", file->str, (gssize)file->len);
    quern_do(dir, "dedisperse a.fits --dm 100 -o a.dat");
    assert_sums(dir, "a.dat", values, 2500, 100, 0);
    g_autofree char *inf = read_file(dir, "a.inf", NULL);
    assert_contains(inf, "\n Epoch of observation (MJD)             =  60000.500000000000000\n");
    write_file(dir, "a.fits", file->str, (gssize)file->len - 1);
    g_autoptr(Quern) cut = quern_run(dir, "dedisperse a.fits --dm 100 -o a.dat");
    assert_contains(cut->err, "a.fits should have 3000 samples and has 2000");
    assert_sums(dir, "a.dat", values, 2000, 100, 0);
    g_autoptr(QnRecording) recording = open_in(dir, "a.fits");
    for (size_t t = 0; t < SAMPLES; t++)
        values[t * CHANNELS] = NAN; /* Its weight is 0. */
    assert_packed(recording, values, 2000);

    static const char *const types[] = {"'IQUV'", "'stoke'", "'AA+BB'", "'INTEN'", "'XXYY'"};
    char *type = memmem(file->str, file->len, "'AABB'", 6);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        memcpy(memset(type, ' ', 8), types[i], strlen(types[i]));
        write_file(dir, "a.fits", file->str, (gssize)file->len);
        g_autoptr(QnRecording) other = open_in(dir, "a.fits");
        g_assert_true(other->is_power_known && other->summed == (i < 4 ? 1 : 2));
    }

    static const char *const odd[][3] = {{"TABLE", "F8.1", "SUBINT is not binary"},
                                         {"BINTABLE", "8B", "NSBLK is 2000000"}};
    for (size_t i = 0; i < G_N_ELEMENTS(odd); i++) {
        g_autofree char *cards = g_strdup_printf(
            "XTENSION='%s';BITPIX=8;NAXIS=2;NAXIS1=8;NAXIS2=0;PCOUNT=0;GCOUNT=1;TFIELDS=1;"
            "TTYPE1='DATA';TBCOL1=1;TFORM1='%s';EXTNAME='SUBINT';NCHAN=2;NSBLK=2000000",
            odd[i][0], odd[i][1]);
        add_fits_header(g_string_truncate(file, 2880), cards);
        write_file(dir, "a.fits", file->str, (gssize)file->len);
        quern_fails(2, odd[i][2], dir, "bursts a.fits");
    }
}

static void test_streaming(void)
{
    const size_t samples = 150000;
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(samples);
    g_autofree float *values = as_floats(spectra, samples);
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", spectra, samples * CHANNELS);
    static const char *const faults[] = {"", "QUERN_INJECT=corrupt:5", "QUERN_INJECT=corrupt:10"};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autoptr(Quern) quern =
            quern_run(dir, "%s dedisperse a.fil --dm 0:1000:100 -o x.dat --json --vram %s",
                      faults[i], i < 2 ? "1500K" : "1G");
        assert_status(quern, 0);
        g_assert_cmpint(get_int(quern->json, "rollbacks"), ==, i > 0);
        assert_sums(dir, "x_DM0.00.dat", values, samples, 0, 0);
        assert_sums(dir, "x_DM1000.00.dat", values, samples, 1000, 0);
        remove_file(dir, "x_DM1000.00.dat");
    }
    quern_do(dir, "dedisperse a.fil --dm 700 -o t.tim");
    quern_do(dir, "dedisperse t.tim -o t.dat");
    assert_sums(dir, "t.dat", values, samples, 700, 0);
    quern_do(dir, "dedisperse t.dat --dm 700 -o u.dat");
    assert_sums(dir, "u.dat", values, samples, 700, 0);
    assert_listing(dir, "checkpoints", "");
}

static void test_cleaning(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    for (size_t t = 0; t < SAMPLES; t++) {
        spectra[t * CHANNELS + 7] = 0;
        spectra[t * CHANNELS + 20] = (uint8_t)(t % 2 ? 60 : 140);
    }
    add_pulse(spectra, 1500, 3, 0, 80);
    g_autofree float *values = as_floats(spectra, SAMPLES);
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", spectra, (size_t)SAMPLES * CHANNELS);
    write_file(dir, "mask.txt", "\xEF\xBB\xBF# bad ones\r\n0 - 2, 31\r\n", -1);
    quern_do(dir,
             "dedisperse a.fil --dm 50 -o a.dat --mask mask.txt --mask auto --ignore 1398:1406");
    assert_sums(dir, "a.dat", values, SAMPLES, 50, 7 | 1U << 31 | 1 << 7 | 1 << 20 | 3 << 9);

    quern_do(dir, "dedisperse a.fil --dm 0 -o a.dat --clip 6 --mask 7,20");
    g_autofree float *clipped = (float *)read_file(dir, "a.dat", NULL);
    g_assert_cmpfloat(fabsf(clipped[1501] - 3000), <, 10);
    for (size_t t = 0; t < SAMPLES; t++) {
        float mean = 0;
        for (size_t c = 0; c < CHANNELS; c++)
            mean += values[t * CHANNELS + c] / CHANNELS;
        g_assert_true((t >= 1500 && t < 1503) ||
                      clipped[t] == mean * CHANNELS - values[t * CHANNELS + 20]);
        for (size_t c = 0; c < CHANNELS; c++)
            values[t * CHANNELS + c] -= mean;
    }
    quern_do(dir, "dedisperse a.fil --dm 50 -o a.dat --zero-dm");
    assert_sums(dir, "a.dat", values, SAMPLES, 50, 0);
}

static void test_lists(void)
{
    g_autoptr(GArray) spans = NULL;
    g_assert_true(qn_spans_parse("--zap", "40 - 30,5:7, 32-33,1e-1", 0, &spans, NULL));
    g_assert_true(qn_spans_parse("--zap", "10,6-8", 0.1, &spans, NULL));
    for (int value = 0; value < 50; value++)
        g_assert_cmpint(qn_spans_meet(spans, value, value), ==,
                        (value >= 5 && value <= 11) || (value >= 30 && value <= 40));
    g_assert_true(qn_spans_meet(spans, 0, 0.2));
    g_assert_false(qn_spans_meet(spans, 12, 29));

    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *path = g_build_filename(dir, "list", NULL);
    for (int by_line = 0; by_line < 2; by_line++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(GError) error = NULL;
        for (int i = 0; i <= 65536; i++)
            g_string_append(text, by_line ? "\r\n" : "1,");
        write_file(dir, "list", text->str, -1);
        g_assert_false(qn_spans_parse("--zap", path, 0, &spans, &error));
        assert_contains(error->message,
                        by_line ? "over 65536 lines" : "list:1: --zap takes at most 65536");
    }
}

/* PRESTO would take what follows a newline for the next field. */
static void test_odd_name(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_series(dir, "a", (const float[]){1, 2, 3}, 3, 1e-3, 0);
    quern_do(dir, "dedisperse a.dat -o 'b\n Number of bins = x\x1B.dat'");
    g_autofree char *inf = read_file(dir, "b\n Number of bins = x\x1B.inf", NULL);
    assert_contains(inf, "=  b? Number of bins = x?\n Telescope");
}

static void test_repairs(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    const float series[] = {1, NAN, 2, INFINITY, 6};
    write_series(dir, "a", series, 5, 1e-3, 0);
    g_autoptr(Quern) quern = quern_run(dir, "dedisperse a.dat -o b.dat");
    assert_contains(quern->err, "a.dat has samples that are NaN");
    g_autofree char *got = read_file(dir, "b.dat", NULL);
    g_assert_cmpmem(got, sizeof series, ((float[]){1, 3, 2, 3, 6}), sizeof series);
    write_file(dir, "a.dat", (const char *)series, 6);
    g_autoptr(Quern) shorter = quern_run(dir, "dedisperse a.dat -o b.dat");
    assert_status(shorter, 0);
    assert_contains(shorter->err, "should have 5 samples and has 1, so it has been cut short");
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", (char[100]){0}, 100);
    g_autoptr(Quern) cut = quern_run(dir, "dedisperse a.fil --dm 0 -o b.dat");
    assert_status(cut, 0);
    assert_contains(cut->err, "using the 3 whole ones");
}

static void assert_inf(const char *dir, const char *name, const char *lines)
{
    g_autofree char *inf = read_file(dir, name, NULL);
    assert_contains(inf, lines);
}

static void test_length(void)
{
    const size_t samples = 65539; /* The next even length with no factor above 7 is 2 * 3^8 * 5. */
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(samples);
    write_sigproc(dir, "a.fil", BAND "nbits:i=8", spectra, samples * CHANNELS);
    quern_do(dir, "dedisperse a.fil --dm 100 -o plain.dat");
    gsize size = 0;
    g_autofree float *plain = (float *)read_file(dir, "plain.dat", &size);
    const size_t count = samples - delay_of(100, CHANNELS - 1);
    double level = 0;
    for (size_t t = count - 16384; t < count; t++)
        level += plain[t] / 16384.0;
    quern_do(dir, "QUERN_INJECT=corrupt:4 dedisperse a.fil --dm 0:100:100 -o x.dat --length auto");
    g_autofree float *padded = (float *)read_file(dir, "x_DM100.00.dat", &size);
    g_assert_cmpuint(size, ==, 65610 * sizeof *padded);
    g_assert_cmpmem(padded, (int)(count * sizeof *padded), plain, (int)(count * sizeof *plain));
    for (size_t t = count; t < 65610; t++)
        assert_close(padded[t], level, 1e-7);
    assert_inf(dir, "x_DM0.00.inf",
               "=  65610\n Width of each time series bin (sec)    =  0.001\n"
               " Any breaks in the data? (1 yes, 0 no)  =  1\n"
               " On/Off bin pair #  1                   =  0          , 65538\n"
               " On/Off bin pair #  2                   =  65609      , 65609\n Type");
    quern_do(dir, "dedisperse x_DM0.00.dat -o again.dat --length 70000");
    assert_inf(dir, "again.inf",
               "=  0          , 65538\n On/Off bin pair #  2                   =  69999 ");

    quern_do(dir, "dedisperse a.fil --dm 100 -o cut.dat --length 1000");
    g_autofree char *cut = read_file(dir, "cut.dat", &size);
    g_assert_cmpmem(cut, (int)size, plain, 1000 * sizeof *plain);
    assert_inf(dir, "cut.inf", "(1 yes, 0 no)  =  0\n Type");
    quern_fails(2, "over 4 times", dir, "dedisperse a.fil --dm 0 -o x.dat --length 300000");
}

/* PRESTO finds the site by its name, and the frequency of the times from the lowest channel's. */
static void test_site_and_frequency(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_sigproc(dir, "a.fil", BAND "nbits:i=8 telescope_id:i=4", (char[320]){0}, 320);
    write_dada(dir, "a.dada",
               "FREQ 1492\nBW 16\nTSAMP 0.0625\nNBIT 8\nNDIM 2\nNPOL 1\nTELESCOPE pks\n",
               (char[320]){0}, 320);
    static const char *const steps[][2] = {{"a.fil", "b.dat"},
                                           {"b.dat", "c.dat"},
                                           {"c.dat", "d.tim"},
                                           {"d.tim", "e.dat"},
                                           {"a.dada", "f.dat"}};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        quern_do(dir, "dedisperse %s --dm 0 -o %s", steps[i][0], steps[i][1]);
        g_autoptr(QnRecording) series = open_in(dir, steps[i][1]);
        g_assert_cmpint(series->telescope_id, ==, 4);
        g_assert_cmpfloat(qn_recording_top_mhz(series), ==, 1500);
    }
    assert_inf(dir, "b.inf", " Telescope used                         =  Parkes\n");
    assert_inf(dir, "f.inf", " Telescope used                         =  Parkes\n");
}

static void test_unknown_keys(void)
{
    static const char *const cases[] = {
        "start_sample:i=7", "gain:d=1.5",  "flag:b=1", "BARE",
        "observer:s=me",    "note:s=a/b",  "note:s=",  "a:i=1 b:d=2",
        "BARE gain:i=4",    "note:s=four", "zero:d=0"};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    g_autofree float *values = as_floats(spectra, SAMPLES);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys =
            g_strconcat(BAND, i % 2 ? "" : cases[i / 2], " source_name:s=x nbits:i=8 ",
                        i % 2 ? cases[i / 2] : "", NULL);
        write_sigproc(dir, "a.fil", keys, spectra, (size_t)SAMPLES * CHANNELS);
        g_autoptr(QnRecording) recording = open_in(dir, "a.fil");
        g_assert_cmpstr(recording->source, ==, "x");
        assert_packed(recording, values, SAMPLES);
    }
    g_autoptr(Quern) quern = quern_run(dir, "dedisperse a.fil --dm 0 -o a.dat");
    assert_contains(quern->err, "a.fil: passing over the unknown key 'zero'");
}

/* The levels and deviations are those of the first two IFs, and then of the others. */
static void test_stokes(void)
{
    static const struct {
        const char *keys;
        double levels[3], deviations[3];
        const char *option, *told;
        int summed;
    } cases[] = {{"nbits:i=32", {100, 0, 0}, {8, 8, 8}, "", "look like the Stokes", 1},
                 {"nbits:i=32", {100, 30, 0}, {8, 8, 8}, "", "look like the Stokes", 1},
                 {"nbits:i=32", {100, 20, 0}, {10, 2, 3}, "", "look like AA, BB", 2},
                 {"nbits:i=8", {60, 128, 128}, {6, 6, 6}, "", "look like the Stokes", 1},
                 {"nbits:i=8", {60, 0, 0}, {6, 6, 6}, "", "look like the Stokes", 1},
                 {"nbits:i=8", {70, 128, 128}, {7, 13, 7}, "", "look like AA, BB", 2},
                 {"nbits:i=8", {128, 128, 128}, {16, 16, 16}, "", "do not show what they are", 2},
                 {"nbits:i=8", {128, 128, 128}, {16, 16, 16}, "--ifs iquv", "", 1},
                 {"nbits:i=32", {100, 0, 0}, {8, 8, 8}, "--ifs aabb", "", 2}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    const size_t count = (size_t)SAMPLES * 4 * CHANNELS;
    for (size_t k = 0; k < G_N_ELEMENTS(cases); k++) {
        const gboolean has_bytes = g_str_has_suffix(cases[k].keys, "8");
        g_autofree float *floats = g_new(float, count);
        g_autofree uint8_t *bytes = g_malloc(count);
        g_autofree float *values = g_new0(float, count / 4);
        for (size_t i = 0; i < count; i++) {
            const size_t kind = MIN(i / CHANNELS % 4, 2);
            const long value =
                lround(cases[k].levels[kind] + cases[k].deviations[kind] * normal_deviate(random));
            bytes[i] = (uint8_t)value;
            floats[i] = (float)(has_bytes ? bytes[i] : value);
            values[i / CHANNELS / 4 * CHANNELS + i % CHANNELS] +=
                kind < (size_t)cases[k].summed ? floats[i] : 0;
        }
        g_autofree char *keys = g_strconcat(BAND "nifs:i=4 ", cases[k].keys, NULL);
        write_sigproc(dir, "a.fil", keys, has_bytes ? (void *)bytes : floats,
                      count * (has_bytes ? 1 : 4));
        g_autoptr(Quern) quern =
            quern_run(dir, "dedisperse a.fil --dm 9 -o a.dat %s", cases[k].option);
        assert_contains(quern->err, cases[k].told);
        assert_sums(dir, "a.dat", values, SAMPLES, 9, 0);
    }
}

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"gain:d=1 :d=1", "bursts a.fil",
         "unknown key 'gain', and the size of its value at byte 100"},
        {"nchans:i=2000000000", "bursts a.fil", "gives 2000000000 channels"},
        {"nbits:i=7", "bursts a.fil", "gives 7 bits"},
        {"nifs:i=-3", "bursts a.fil", "gives -3 polarisations"},
        {"tsamp:d=nan", "bursts a.fil", "as the time of a sample"},
        {"foff:d=-100", "bursts a.fil", "puts channel 15 at 0 MHz"},
        {"foff:d=-1e-14", "bursts a.fil", "puts all channels at 1500 MHz"},
        {"nchans:i=65536 foff:d=1", "bursts a.fil", "it has no sample"},
        {"", "bursts cut.fil", "cut.fil: its header has no end"},
        {"", "bursts endless.fil", "its header has no end within 2 MiB"},
        {"", "bursts lone.dat", "there is no lone.inf"},
        {"", "bursts s.inf", "name the .dat"},
        {"", "bursts real.dada", "NDIM 1"},
        {"", "bursts none.fil", "none.fil"},
        {"", "bursts a.fil s.dat", "only time series, or the filterbanks of one observation"},
        {"", "fold s.dat s.dat --period 0.1", "takes one time series"},
        {"", "bursts a.fil --ifs iquv", "leaves no doubt"},
        {"", "bursts a.fil --dm 0:500", "allows DMs up to 9"},
        {"", "bursts a.fil --dm 5:1", "--dm: the lower end comes first, as in 1:5"},
        {"", "bursts a.fil --dm 1-5", "--dm: '1-5' is not a number, LO:HI or LO:HI:STEP"},
        {"", "bursts a.fil --mask lone.dat -o lone.dat", "would overwrite"},
        {"", "bursts s.dat --dm 0:10", "dedispersed already"},
        {"", "bursts a.fil --mask 32", "has the channels 0 to 31"},
        {"", "bursts a.fil --mask 0-31", "leave no channel"},
        {"", "bursts a.fil -o a.fil", "would overwrite"},
        {"", "bursts s.dat -o s.inf", "would overwrite"},
        {"", "dedisperse a.fil -o b.dat", "needs --dm"},
        {"", "dedisperse a.fil --dm 1 -o b.txt", "NAME.dat"},
        {"", "ffa s.dat", "--pmin and --pmax"},
        {"", "ffa s.dat --pmin 0.1 --pmax 1", "lower --pmax"},
        {"", "ffa s.dat --pmin 0.1 --pmax 0.2 --bmin 200", "lower --bmin"},
        {"", "fold s.dat --period 5", "longer than"},
    };
    static const float zeros[800];
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GByteArray) header = sigproc_header(BAND);
    write_file(dir, "cut.fil", (const char *)header->data, 60);
    g_autoptr(GString) endless = g_string_new(NULL);
    while (endless->len <= 2 << 20)
        g_string_append_len(endless, "\14\0\0\0HEADER_START", 16);
    write_file(dir, "endless.fil", endless->str, (gssize)endless->len);
    write_file(dir, "lone.dat", "12345678", -1);
    write_series(dir, "s", zeros, 800, 1e-3, 0);
    write_dada(dir, "real.dada", "NBIT 8\nNDIM 1\nNPOL 1\n", zeros, 100);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *keys = g_strconcat(BAND "nbits:i=8 ", cases[i][0], NULL);
        write_sigproc(dir, "a.fil", keys, zeros, sizeof zeros);
        quern_fails(2, cases[i][2], dir, "%s", cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/radio-files/peers", test_peers);
    g_test_add_func("/radio-files/dada", test_dada);
    g_test_add_func("/radio-files/depths", test_depths);
    g_test_add_func("/radio-files/psrfits", test_psrfits);
    g_test_add_func("/radio-files/streaming", test_streaming);
    g_test_add_func("/radio-files/cleaning", test_cleaning);
    g_test_add_func("/radio-files/lists", test_lists);
    g_test_add_func("/radio-files/odd-name", test_odd_name);
    g_test_add_func("/radio-files/repairs", test_repairs);
    g_test_add_func("/radio-files/unknown-keys", test_unknown_keys);
    g_test_add_func("/radio-files/length", test_length);
    g_test_add_func("/radio-files/site-and-frequency", test_site_and_frequency);
    g_test_add_func("/radio-files/stokes", test_stokes);
    g_test_add_func("/radio-files/refusals", test_refusals);
    return g_test_run();
}
