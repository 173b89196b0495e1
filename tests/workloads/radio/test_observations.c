/* Observations that are not one whole file: lost rows, masks, padding, several files and pipes. */
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "support/signals.h"
#include "workloads/radio/host_series.h"

enum {
    ROW = 500, /* Spectra. */
    ROWS = 24,
    SAMPLES = ROW * ROWS,
};

/* Observations, opened as a command does it */

typedef struct {
    QnRuntime rt;
    GString *log;
    QnObservation *observation;
    GError *error;
} Opened;

static void opened_free(Opened *opened)
{
    qn_observation_free(opened->observation);
    g_string_free(opened->log, TRUE);
    g_clear_error(&opened->error);
    g_free(opened);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Opened, opened_free)

static void keep_line(void *log, QnLogLevel level, const char *message)
{
    (void)level;
    g_string_append_printf(log, "%s\n", message);
}

/* `names` has blanks between the files. The one trial is at DM 0. */
static Opened *open_with(const char *dir, const char *names, QnCleaning cleaning)
{
    Opened *opened = g_new0(Opened, 1);
    opened->log = g_string_new(NULL);
    opened->rt = (QnRuntime){.log = keep_line, .user = opened->log};
    opened->observation = qn_observation_new();
    opened->observation->cleaning = cleaning;
    g_auto(GStrv) paths = g_strsplit(names, " ", -1);
    for (char **path = paths; *path; path++) {
        g_autofree char *name = *path;
        *path = g_build_filename(dir, name, NULL);
    }
    QnSources *sources = qn_sources_new();
    if (qn_observation_open(opened->observation, &opened->rt, paths, sources, &opened->error))
        qn_observation_settle(opened->observation, &opened->rt, &(QnDmRequest){.is_given = TRUE},
                              &opened->error);
    qn_sources_free(sources);
    return opened;
}

static Opened *open_raw(const char *dir, const char *names)
{
    return open_with(dir, names, (QnCleaning){0});
}

static float *series_of(const Opened *opened, uint64_t first, size_t count)
{
    g_assert_no_error(opened->error);
    const QnExcerpt excerpt = qn_excerpt_of(opened->observation, 0, first, count);
    return qn_host_series(opened->observation, &excerpt, NULL);
}

static void assert_refused(const Opened *opened, const char *text)
{
    g_assert_nonnull(opened->error);
    assert_contains(opened->error->message, text);
}

/* `kept` has a bit for each row. Checks the reader of packed spectra. */
static void assert_rows(const Opened *opened, const uint8_t *spectra, uint32_t kept)
{
    g_assert_no_error(opened->error);
    const QnRecording *head = opened->observation->head;
    const size_t count = 1304;
    g_autofree uint8_t *data = g_malloc(qn_packed_bytes(head, count));
    g_autofree uint32_t *row_of = g_new(uint32_t, count);
    g_autofree float *scales =
        g_new(float, qn_packed_most_rows(head, count) * qn_packed_row_floats(head));
    g_autofree float *got = g_new(float, count *CHANNELS);
    QnPacked packed = {.data = data, .row_of = row_of, .scales = scales};
    const size_t end = (size_t)ROW * g_bit_storage(kept);
    for (size_t first = 0; first < SAMPLES + count; first += count) {
        g_assert_true(qn_recording_read_packed(head, first, count, &packed, NULL));
        g_assert_cmpuint(packed.count, ==, MIN(count, end - MIN(first, end)));
        g_assert_cmpuint(packed.rows, <=, qn_packed_most_rows(head, count));
        qn_packed_unpack(head, &packed, count, got);
        for (size_t i = 0, at = first * CHANNELS; i < count * CHANNELS; i++, at++)
            g_assert_true(kept >> at / CHANNELS / ROW & 1 ? got[i] == (float)spectra[at]
                                                          : isnan(got[i]));
    }
}

static double start_s(const Opened *opened)
{
    const QnRecording *head = opened->observation->head;
    return (head->mjd_day - 60000 + head->mjd_fraction) * 86400;
}

/* PSRFITS */

static const uint32_t ALL = (1 << ROWS) - 1;

typedef struct {
    uint32_t kept;           /* A bit for each row. */
    const double *times;     /* OFFS_SUB for each row, or NULL for the right ones. */
    const uint32_t *flagged; /* For each row, a bit for each channel of weight 0; or NULL. */
    const char *cards;       /* More for the table's header, each after a semicolon. */
} Fits;

static void add_backwards(GString *file, const void *number, size_t size)
{
    while (size-- > 0)
        g_string_append_c(file, ((const char *)number)[size]);
}

static void write_psrfits(const char *dir, const char *name, const uint8_t *spectra, Fits fits)
{
    g_autoptr(GString) file = g_string_new(NULL);
    g_autofree char *cards = g_strdup_printf(
        "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=16264;NAXIS2=%d;PCOUNT=0;GCOUNT=1;TFIELDS=4;"
        "TTYPE1='OFFS_SUB';TFORM1='D';TTYPE2='DAT_FREQ';TFORM2='32E';TTYPE3='DAT_WTS';TFORM3='32E';"
        "TTYPE4='DATA';TFORM4='16000B';EXTNAME='SUBINT';NPOL=1;TBIN=0.001;NBITS=8;NCHAN=32;"
        "NSBLK=500%s",
        __builtin_popcount(fits.kept), fits.cards ? fits.cards : "");
    add_fits_header(file, "SIMPLE=T;BITPIX=8;NAXIS=0;EXTEND=T;STT_IMJD=60000;TELESCOP='PKS'");
    add_fits_header(file, cards);
    for (size_t row = 0; row < ROWS; row++) {
        if (!(fits.kept >> row & 1))
            continue;
        add_backwards(file, &(double){fits.times ? fits.times[row] : 0.5 * (double)row + 0.25}, 8);
        for (size_t c = 0; c < CHANNELS; c++)
            add_backwards(file, &(float){1500 - 10 * (float)c}, 4);
        for (size_t c = 0; c < CHANNELS; c++)
            add_backwards(file, &(float){fits.flagged && fits.flagged[row] >> c & 1 ? 0 : 1}, 4);
        g_string_append_len(file, (const char *)spectra + row * ROW * CHANNELS,
                            (gssize)ROW * CHANNELS);
    }
    write_file(dir, name, file->str, (gssize)file->len);
}

static void assert_one_burst(const char *dir, const char *files, double sample)
{
    g_autoptr(Quern) quern = quern_run(dir, "bursts %s --dm 0:300:100 --snr 7 --json", files);
    assert_status(quern, 0);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "sample"), ==, sample);
    g_assert_cmpfloat(candidate_value(quern->json, 0, "dm"), ==, 200);
    g_assert_true(isnan(candidate_value(quern->json, 1, "snr")));
}

static void test_lost_rows(void)
{
    const uint32_t kept = ALL & ~(3 << 4 | 1 << 11);
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    add_pulse(spectra, 9000, 4, 200, 15);
    write_psrfits(dir, "a.sf", spectra, (Fits){.kept = kept});
    g_autoptr(Opened) opened = open_raw(dir, "a.sf");
    assert_rows(opened, spectra, kept);
    assert_contains(opened->log->str, "a.sf has lost 3 rows");
    assert_one_burst(dir, "a.sf", 9002);
    assert_one_burst(dir, "a.sf --clean none", 9002);
    quern_do(dir, "dedisperse a.sf --dm 100 -o a.dat");
    g_autoptr(Opened) series = open_raw(dir, "a.dat");
    const QnStretch padding = qn_stretch_around(series->observation->head, (size_t)11 * ROW);
    g_assert_true(padding.kind == QN_PADDING && padding.first == (size_t)11 * ROW);
    g_assert_cmpuint(padding.count, ==, ROW - delay_of(100, CHANNELS - 1));

    write_psrfits(dir, "late.sf", spectra, (Fits){.kept = ALL & ~7U});
    g_autoptr(Opened) late = open_raw(dir, "late.sf");
    assert_close(start_s(late), 1.5, 1e-9);
}

static void test_odd_row_times(void)
{
    const uint32_t kept = ALL & ~(1U << 7);
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    for (int kind = 0; kind < 9; kind++) {
        double times[ROWS];
        for (size_t row = 0; row < ROWS; row++) {
            const double right = 0.5 * (double)row + 0.25;
            /* The first six hide nothing, and the others show the lost row through their faults. */
            const double odd[] = {0,
                                  round(right),
                                  2 * right,
                                  NAN,
                                  right + (row > 9 ? 5e9 : 0),
                                  right * 1.04,
                                  round(right * 10) / 10,
                                  row == ROWS - 1 ? 0 : right,
                                  row == 3 ? 1e300 : right};
            times[row] = odd[kind];
        }
        write_psrfits(dir, "a.sf", spectra, (Fits){.kept = kind < 6 ? ALL : kept, .times = times});
        g_autoptr(Opened) opened = open_raw(dir, "a.sf");
        assert_rows(opened, spectra, kind < 6 ? ALL : kept);
        g_assert_cmpfloat(start_s(opened), ==, 0);
        g_assert_cmpint(strstr(opened->log->str, "cannot be right") != NULL, ==,
                        kind != 0 && kind != 5 && kind != 6);
    }
}

/* Each channel rises steadily, so that its level at any time is known. */
static uint8_t *rising_spectra(void)
{
    uint8_t *spectra = g_malloc((size_t)SAMPLES * CHANNELS);
    for (size_t i = 0; i < (size_t)SAMPLES * CHANNELS; i++)
        spectra[i] = (uint8_t)(10 + 3 * (i % CHANNELS) + i / CHANNELS / 1000);
    return spectra;
}

/* `absent` has a bit for each channel, for each row. Channel 0 counts for nothing. */
static void assert_filled(const Opened *opened, const uint8_t *spectra, const uint32_t *absent)
{
    g_autofree float *got = series_of(opened, 0, SAMPLES);
    for (size_t t = 0; t < SAMPLES; t++) {
        double want = 0;
        for (size_t c = 1; c < CHANNELS; c++)
            want += spectra[t * CHANNELS + c];
        g_assert_cmpfloat(fabs(got[t] - want), <=, 3 * __builtin_popcount(absent[t / ROW] >> 1));
    }
    g_autofree float *part = series_of(opened, 2777, 3000);
    g_assert_cmpmem(part, 3000 * sizeof *part, got + 2777, 3000 * sizeof *got);
    const char *told = strstr(opened->log->str, "level of its channel");
    g_assert_true(told && !strstr(told + 1, "level of its channel"));
    g_assert_null(strstr(opened->log->str, "NaN"));
}

static void test_weights(void)
{
    uint32_t flagged[ROWS] = {[3] = 1 << 30, [12] = 0x1E0, 0x1E0, 0x1E0, 0x1E0, 0x1E0, 0x1E0};
    for (size_t row = 0; row < ROWS; row++)
        flagged[row] |= 1;
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = rising_spectra();
    write_psrfits(dir, "a.sf", spectra, (Fits){.kept = ALL & ~(15U << 6), .flagged = flagged});
    flagged[6] = flagged[7] = flagged[8] = flagged[9] = UINT32_MAX;
    g_autoptr(Opened) opened = open_raw(dir, "a.sf");
    assert_filled(opened, spectra, flagged);
    g_autofree float *gap = series_of(opened, (size_t)6 * ROW, (size_t)4 * ROW);
    g_assert_cmpfloat(gap[0], ==, gap[4 * ROW - 1]);
}

/* Masks */

/* Channels count from the lowest: 31 is bad throughout, and so is interval 9. */
static GByteArray *mask_bytes(double mjd, double low_mhz, double interval_s)
{
    const double facts[] = {10, 4, mjd, interval_s, low_mhz, 10};
    const int32_t head[] = {CHANNELS, ROWS, ROW, 1, 31, 1, 9};
    const int32_t counts[ROWS] = {[2] = 2, [5] = CHANNELS, [20] = 1};
    const int32_t lists[] = {0, 4, 30};
    GByteArray *file = g_byte_array_append(g_byte_array_new(), (const guint8 *)facts, sizeof facts);
    g_byte_array_append(file, (const guint8 *)head, sizeof head);
    g_byte_array_append(file, (const guint8 *)counts, sizeof counts);
    return g_byte_array_append(file, (const guint8 *)lists, sizeof lists);
}

static Opened *open_masked(const char *dir, const GByteArray *mask, size_t size)
{
    write_file(dir, "a.mask", (const char *)mask->data, (gssize)size);
    return open_with(dir, "a.fil",
                     (QnCleaning){.mask_path = g_build_filename(dir, "a.mask", NULL)});
}

static void test_mask(void)
{
    const uint32_t masked[ROWS] = {
        [2] = 1U << 31 | 1 << 27, [5] = UINT32_MAX, [9] = UINT32_MAX, [20] = 1 << 1};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = rising_spectra();
    g_autofree uint8_t *dirty = rising_spectra();
    for (size_t i = 0; i < (size_t)SAMPLES * CHANNELS; i++)
        dirty[i] = masked[i / CHANNELS / ROW] >> i % CHANNELS & 1 ? 255 : dirty[i];
    write_sigproc(dir, "a.fil", BAND "nbits:i=8 tstart:d=60000", dirty, (size_t)SAMPLES * CHANNELS);
    g_autoptr(GByteArray) mask = mask_bytes(60000, 1190, 0.5);
    for (size_t size = 60; size < mask->len; size += 7) {
        g_autoptr(Opened) cut = open_masked(dir, mask, size);
        assert_refused(cut, "a.mask: it is damaged or has been cut short");
    }
    g_autoptr(Opened) opened = open_masked(dir, mask, mask->len);
    assert_filled(opened, spectra, masked);

    g_autoptr(Quern) first = quern_run(dir, "dedisperse a.fil --dm 0 --mask a.mask -o a.dat");
    g_autofree char *written = read_file(dir, "a.dat", NULL);
    g_autofree float *want = series_of(opened, 0, SAMPLES);
    g_assert_cmpmem(written, SAMPLES * sizeof *want, want, SAMPLES * sizeof *want);
    mask->data[mask->len - 4] = 29;
    write_file(dir, "a.mask", (const char *)mask->data, mask->len);
    g_autoptr(Quern) second = quern_run(dir, "dedisperse a.fil --dm 0 --mask a.mask -o a.dat");
    g_autofree char *name = g_strndup(strstr(first->err, "dedisperse-"), 23);
    g_assert_true(strstr(second->err, "dedisperse-") && !strstr(second->err, name));
    quern_fails(2, "would overwrite", dir, "bursts a.fil --mask a.mask -o a.mask");
    quern_fails(2, "is a second", dir, "bursts a.fil --mask a.mask --mask a.mask");

    static const struct {
        double mjd, low_mhz, interval_s;
        const char *text;
    } others[] = {{60000.01, 1190, 0.5, "it starts at MJD 60000.01"},
                  {60000, 1200, 0.5, "it is for 32 channels from 1200 to 1510 MHz"},
                  {60000, 1190, 1, "it is for samples of 0.002 s"}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autoptr(GByteArray) other =
            mask_bytes(others[i].mjd, others[i].low_mhz, others[i].interval_s);
        g_autoptr(Opened) refused = open_masked(dir, other, other->len);
        assert_refused(refused, others[i].text);
    }
}

/* The cells are those that PRESTO's own reader gives. */
static void test_rfifinds_mask(void)
{
    char *path = peers_file("pulses/periodicity/dirty_rfifind.mask");
    if (!path)
        return;
    g_autofree char *dir = g_path_get_dirname(path);
    g_autoptr(Opened) opened = open_with(dir, "dirty.fil", (QnCleaning){.mask_path = path});
    g_assert_no_error(opened->error);
    const QnMask *mask = opened->observation->cleaning.mask;
    g_assert_cmpuint(qn_mask_spectra(mask), ==, 2400);
    for (uint64_t interval = 0; interval < 14; interval++) {
        uint8_t got[64] = {0};
        const uint8_t want[64] = {[7] = interval == 7, [12] = 1, [20] = interval == 1};
        qn_mask_mark(mask, interval * 2400, 2400, got);
        g_assert_cmpmem(got, sizeof got, want, sizeof want);
    }
}

/* Padding */

static void write_padded(const char *dir, const float *series, const char *const *pairs)
{
    write_series(dir, "a", series, SAMPLES, 1e-3, 0);
    g_autofree char *usual = read_file(dir, "a.inf", NULL);
    g_autoptr(GString) inf = g_string_new(usual);
    g_string_append(inf, " Any breaks in the data? (1 yes, 0 no)  =  1\r\n");
    for (int i = 0; pairs[i]; i++)
        g_string_append_printf(inf, " On/Off bin pair #%3d                   =  %s\r\n", i + 1,
                               pairs[i]);
    write_file(dir, "a.inf", inf->str, -1);
}

static void test_padding(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree float *series = g_new(float, SAMPLES);
    for (size_t t = 0; t < SAMPLES; t++)
        series[t] = (t >= 3000 && t < 3700) || t >= 11024 ? -50 : (float)t;
    series[2500] = 1e9F;
    write_padded(dir, series,
                 (const char *const[]){"0   , 2999", "3700, 11023", "11999, 11999", NULL});
    g_autoptr(Opened) raw = open_raw(dir, "a.dat");
    g_autofree float *stored = series_of(raw, 0, SAMPLES);
    g_assert_cmpmem(stored, SAMPLES * sizeof *stored, series, SAMPLES * sizeof *series);
    g_autoptr(Opened) cleaned = open_with(dir, "a.dat", (QnCleaning){.is_auto = TRUE});
    g_autofree float *got = series_of(cleaned, 0, SAMPLES);
    assert_close(got[3000], 3350, 1e-3);
    for (size_t t = 0; t < SAMPLES; t++)
        g_assert_cmpfloat(got[t], ==,
                          series[t] != -50 ? series[t]
                          : t < 3700       ? got[3000]
                                           : 10511.5);

    write_file(dir, "a.dat", (const char *)series, 3300 * sizeof *series);
    g_autoptr(Opened) cut = open_with(dir, "a.dat", (QnCleaning){.is_auto = TRUE});
    g_autofree float *last = series_of(cut, 3299, 1);
    assert_close(*last, 2487.5, 1e-3);

    write_padded(dir, series, (const char *const[]){"0, 2999", "2000, 11023", NULL});
    g_autoptr(Opened) odd = open_with(dir, "a.dat", (QnCleaning){.is_auto = TRUE});
    g_autofree float *kept = series_of(odd, 0, SAMPLES);
    g_assert_cmpmem(kept, SAMPLES * sizeof *kept, series, SAMPLES * sizeof *series);
    assert_contains(odd->log->str, "its on/off pair 2 is missing, or is not two samples in order");
}

/* Several files */

static void write_part(const char *dir, const char *name, const uint8_t *spectra, size_t first_row,
                       size_t rows, const char *more)
{
    g_autofree char *keys = g_strdup_printf(BAND "nbits:i=8 src_raj:d=235959.9 tstart:d=%.10f %s",
                                            59999.99995 + (double)first_row / 2 / 86400, more);
    write_sigproc(dir, name, keys, spectra + first_row * ROW * CHANNELS, rows * ROW * CHANNELS);
}

static void test_several_files(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    add_pulse(spectra, 3400, 4, 200, 15); /* It crosses from the first file to the second. */
    write_part(dir, "a.fil", spectra, 0, 7, "");
    write_part(dir, "b.fil", spectra, 7, 6, "src_raj:d=0.1");
    write_part(dir, "c_DM1.00.tim", spectra, 15, 9, "");
    g_autoptr(Opened) filterbanks = open_raw(dir, "c_DM1.00.tim a.fil b.fil");
    assert_rows(filterbanks, spectra, ALL & ~(3U << 13));
    assert_contains(filterbanks->log->str, "c_DM1.00.tim starts 1.00 s after");
    assert_one_burst(dir, "b.fil c_DM1.00.tim a.fil", 3402);
    quern_fails(2, "would overwrite", dir, "dedisperse a.fil c_DM1.00.tim --dm 0:1:1 -o c.tim");
    quern_do(dir, "fold b.fil a.fil --dm 0 --period 6");

    write_part(dir, "whole.fil", spectra, 0, 13, "");
    quern_do(dir, "dedisperse whole.fil --dm 200 -o whole.tim");
    quern_do(dir, "dedisperse b.fil a.fil --dm 200 -o joined.tim");
    g_autofree char *whole = sha256_of(dir, "whole.tim");
    g_autofree char *joined = sha256_of(dir, "joined.tim");
    g_assert_cmpstr(joined, ==, whole);

    write_psrfits(dir, "1.sf", spectra, (Fits){.kept = 0xF7});
    write_psrfits(dir, "2.sf", spectra, (Fits){.kept = 0xFF00, .cards = ";NSUBOFFS=8"});
    write_psrfits(dir, "3.sf", spectra,
                  (Fits){.kept = 0xFE0000, .times = (double[ROWS]){0}, .cards = ";NSUBOFFS=17"});
    g_autoptr(Opened) fits = open_raw(dir, "2.sf 3.sf 1.sf");
    assert_rows(fits, spectra, 0xFEFFF7);
    g_assert_cmpfloat(start_s(fits), ==, 0);
}

static void test_files_that_differ(void)
{
    static const char *const cases[][2] = {{"fch1:d=1400", "different bands"},
                                           {"nchans:i=16", "different bands"},
                                           {"tsamp:d=2e-3", "different sample times"},
                                           {"ibeam:i=2", "different beams, 0 and 2"},
                                           {"source_name:s=other", "different sources"},
                                           {"src_dej:d=-500", "0.0833 degrees apart"},
                                           {"barycentric:i=1", "different frames"},
                                           {"nbits:i=4", "different formats"},
                                           {"tstart:d=59999.99995", "start at the same time"},
                                           {"tstart:d=59999.99996", "before"},
                                           {"tstart:d=60001", "gaps longer than the data"}};
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    write_part(dir, "a.fil", spectra, 0, 7, "");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_part(dir, "b.fil", spectra, 7, 6, cases[i][0]);
        g_autoptr(Opened) opened = open_raw(dir, "b.fil a.fil");
        assert_refused(opened, cases[i][1]);
        assert_refused(opened, "a.fil");
        assert_refused(opened, "b.fil");
    }
}

/* Pipes */

typedef struct {
    char *path;
    GByteArray *bytes;
    gboolean stays; /* The writer keeps the pipe open until it is `done`. */
    _Atomic gboolean done;
    GThread *thread;
} Writer;

static void *write_pipe(void *data)
{
    Writer *writer = data;
    g_auto(QnFd) fd = open(writer->path, O_WRONLY | O_CLOEXEC);
    for (size_t at = 0, size = 1; at < writer->bytes->len; at += size, size = size * 3 / 2 + 1)
        qn_fd_write(fd, writer->bytes->data + at, MIN(size, writer->bytes->len - at));
    while (writer->stays && !writer->done)
        qn_sleep(0.001);
    return NULL;
}

/* Takes `bytes`, which will come through the pipe "p". */
static Writer *writer_new(const char *dir, GByteArray *bytes, gboolean stays)
{
    Writer *writer = g_new(Writer, 1);
    *writer = (Writer){.path = g_build_filename(dir, "p", NULL), .bytes = bytes, .stays = stays};
    g_assert_cmpint(mkfifo(writer->path, 0600), ==, 0);
    writer->thread = g_thread_new("writer", write_pipe, writer);
    return writer;
}

static void writer_free(Writer *writer)
{
    writer->done = TRUE;
    g_thread_join(writer->thread);
    unlink(writer->path);
    g_free(writer->path);
    g_byte_array_unref(writer->bytes);
    g_free(writer);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_free)

static void test_pipe(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES + 1);
    G_GNUC_UNUSED g_autoptr(Writer) writer =
        writer_new(dir,
                   g_byte_array_append(sigproc_header(BAND "nbits:i=8 odd:i=3"), spectra,
                                       SAMPLES * CHANNELS + 5),
                   FALSE);
    g_autoptr(Opened) opened = open_raw(dir, "p");
    const QnRecording *head = opened->observation->head;
    g_assert_true(head->is_pipe && head->samples == QN_PIPE_SAMPLES);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_assert_true(qn_recording_hash(head, 256, hash, NULL));
    g_assert_false(qn_recording_spectra(head, 0, 1, (float[CHANNELS]){0}, NULL));
    assert_rows(opened, spectra, ALL);
    assert_contains(opened->log->str, "within a sample; using the 12000 whole ones");
    g_assert_false(qn_recording_read_packed(head, 0, 0, &(QnPacked){0}, &opened->error));
    assert_refused(opened, "cannot be read again from sample 0");
}

/* Telling the IFs apart takes a look at the first spectra, which the reads must still give. */
static void test_pipe_of_stokes(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree uint8_t *spectra = noisy_spectra(SAMPLES);
    GByteArray *bytes = sigproc_header(BAND "nbits:i=8 nifs:i=4");
    for (size_t i = 0; i < (size_t)SAMPLES * 4 * CHANNELS; i++) {
        const uint8_t value = spectra[i / CHANNELS / 4 * CHANNELS + i % CHANNELS];
        g_byte_array_append(bytes, &(uint8_t){(uint8_t)(value + (i / CHANNELS % 4 ? 80 : 0))}, 1);
    }
    G_GNUC_UNUSED g_autoptr(Writer) writer = writer_new(dir, bytes, FALSE);
    g_autoptr(Opened) opened = open_raw(dir, "p");
    assert_rows(opened, spectra, ALL);
}

static void *stop_once_waiting(void *data)
{
    QnRuntime *rt = data;
    for (const uint64_t before = rt->signs_of_life; rt->signs_of_life < before + 3;)
        qn_sleep(0.001);
    qn_stop_request(rt);
    return NULL;
}

static void test_silent_pipe(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    G_GNUC_UNUSED g_autoptr(Writer) writer =
        writer_new(dir, sigproc_header(BAND "nbits:i=8"), TRUE);
    g_autoptr(Opened) opened = open_raw(dir, "p");
    GThread *stopper = g_thread_new("stopper", stop_once_waiting, &opened->rt);
    QnPacked packed = {.data = (uint8_t[CHANNELS]){0}, .row_of = (uint32_t[1]){0}};
    g_assert_true(
        qn_recording_read_packed(opened->observation->head, 0, 1, &packed, &opened->error));
    g_assert_cmpuint(packed.count, ==, 0);
    assert_contains(opened->log->str, "the stop ends it here");
    g_thread_join(stopper);
}

static void test_pipe_refusals(void)
{
    static const char *const cases[][3] = {
        {"", NULL, "nothing came through the pipe"},
        {"\37\213", NULL, "pass it through zcat"},
        {"SIMPLE  =      T", NULL, "only a SIGPROC filterbank can come through a pipe"},
        {"", "nchans:i=1 nbits:i=32 tsamp:d=1", "only a SIGPROC filterbank"}};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GByteArray *bytes = cases[i][1] ? sigproc_header(cases[i][1]) : g_byte_array_new();
        g_byte_array_append(bytes, (const guint8 *)cases[i][0], (guint)strlen(cases[i][0]));
        G_GNUC_UNUSED g_autoptr(Writer) writer = writer_new(dir, bytes, FALSE);
        g_autoptr(Opened) opened = open_raw(dir, "p");
        assert_refused(opened, cases[i][2]);
    }
    G_GNUC_UNUSED g_autoptr(Writer) writer =
        writer_new(dir, sigproc_header(BAND "nbits:i=8"), FALSE);
    quern_fails(2, "which a queued job cannot use", dir, "add -- bursts p");
    quern_fails(2, "which a queued job cannot use", dir, "add -- bursts -");
    quern_fails(2, "p is a pipe, and only bursts", dir, "ffa p --pmin 1 --pmax 2");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/observations/lost-rows", test_lost_rows);
    g_test_add_func("/observations/odd-row-times", test_odd_row_times);
    g_test_add_func("/observations/weights", test_weights);
    g_test_add_func("/observations/mask", test_mask);
    g_test_add_func("/observations/rfifinds-mask", test_rfifinds_mask);
    g_test_add_func("/observations/padding", test_padding);
    g_test_add_func("/observations/several-files", test_several_files);
    g_test_add_func("/observations/files-that-differ", test_files_that_differ);
    g_test_add_func("/observations/pipe", test_pipe);
    g_test_add_func("/observations/pipe-of-stokes", test_pipe_of_stokes);
    g_test_add_func("/observations/silent-pipe", test_silent_pipe);
    g_test_add_func("/observations/pipe-refusals", test_pipe_refusals);
    return g_test_run();
}
