#include "support/sources.h"

#include <math.h>

#include "workloads/waves/data.h"

static const double SQRT_SN = 1e-23;

static void append_number(GString *file, uint64_t value, int size, gboolean is_big_endian)
{
    for (int i = 0; i < size; i++)
        g_string_append_c(file, (char)(value >> 8 * (is_big_endian ? size - 1 - i : i)));
}

static void append_double(GString *file, double value, gboolean is_big_endian)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    append_number(file, bits, 8, is_big_endian);
}

void write_table(const char *dir, const char *name, const char *columns, const char *keys,
                 const double *values, size_t rows)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    g_autoptr(GString) fields = g_string_new(NULL);
    size_t width = 0;
    for (int i = 0; names[i]; i++) {
        const int length = (int)strcspn(names[i], ":");
        const int count = names[i][length] ? atoi(names[i] + length + 1) : 1;
        g_string_append_printf(fields, "TTYPE%d='%.*s';TFORM%d='%dD';", i + 1, length, names[i],
                               i + 1, count);
        width += (size_t)count;
    }
    g_autofree char *header =
        g_strdup_printf("XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1=%zu;NAXIS2=%zu;PCOUNT=0;"
                        "GCOUNT=1;TFIELDS=%u;%s%s",
                        8 * width, rows, g_strv_length(names), fields->str, keys);
    g_autoptr(GString) file = g_string_new(NULL);
    add_fits_header(file, "SIMPLE=T;BITPIX=8;NAXIS=0");
    add_fits_header(file, header);
    for (size_t i = 0; i < rows * width; i++)
        append_double(file, values[i], TRUE);
    while (file->len % 2880)
        g_string_append_c(file, '\0');
    write_file(dir, name, file->str, (gssize)file->len);
}

void append_sft(GString *file, const SftHead *head, const float complex *bins)
{
    const gboolean big = head->is_big_endian;
    const size_t start = file->len;
    append_double(file, 2, big);
    append_number(file, (uint32_t)head->gps_s, 4, big);
    append_number(file, 0, 4, big);
    append_double(file, head->duration_s, big);
    append_number(file, (uint32_t)head->first_bin, 4, big);
    append_number(file, (uint32_t)head->bins, 4, big);
    append_number(file, 0, 8, big);
    append_number(g_string_append(file, head->detector), 0, 2, big);
    append_number(file, 8, 4, big);
    g_string_append_len(file, "made up", 8);
    for (size_t i = 0; i < 2 * (size_t)head->bins; i++) {
        uint32_t bits = 0;
        memcpy(&bits, (const float *)bins + i, sizeof bits);
        append_number(file, bits, 4, big);
    }
    uint64_t crc = UINT64_MAX;
    for (size_t i = start; i < file->len; i++) {
        crc ^= (uint8_t)file->str[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * 0xD800000000000000;
    }
    append_number(file, crc, 8, big);
    memcpy(file->str + start + 32, file->str + file->len - 8, 8);
    g_string_truncate(file, file->len - 8);
}

void write_events(const char *dir, const char *keys, const Source *source)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree double *rows = g_new0(double, 2 * source->photons);
    for (size_t i = 0; i < source->photons; i++) {
        long double t = g_rand_double_range(random, -0.5, 0.5) * source->span_s;
        if (g_rand_double(random) < source->pulsed_share) {
            const long double phase = t * (source->freq + t * source->f1dot / 2);
            const double peak = (i % 3 ? 0.1 : 0.45) + 0.02 * normal_deviate(random);
            t -= (phase - floorl(phase) - peak) / (source->freq + t * source->f1dot);
        } else if (source->other_freq > 0) {
            t -= fmodl(t, 1 / source->other_freq) -
                 0.1 * normal_deviate(random) / source->other_freq;
        }
        if (source->a1 > 0)
            t += source->a1 * sinl(2 * G_PI * (t - source->tasc_s) / source->pb_s);
        rows[2 * i] = (double)t;
        rows[2 * i + 1] = g_rand_double_range(random, 0.3, 1);
    }
    write_table(dir, "a.fits", "TIME W", keys, rows, source->photons);
}

/* By a Fourier sum over the time series. Returns its power. */
static double add_signal(const Recipe *recipe, const Wave *wave, int32_t gps_s,
                         double complex *bins)
{
    const double middle_s = gps_s + SFT_S / 2.0;
    const QnView view = qn_detector_view(qn_detector_named(recipe->detector), middle_s,
                                         1 + wave->ra, 0.5 + wave->dec);
    const double complex amplitude = recipe->signal * wave->factor * (view.a + 0.6 * I * view.b);
    for (int n = 0; n < BINS; n++) {
        const double share = (n + 0.5) / BINS;
        const double t = middle_s - START_GPS_S + view.delay_s + (share - 0.5) * SFT_S * view.rate;
        const double phase =
            (SIGNAL[0] + wave->hz) * t + SIGNAL[1] * t * t / 2 + SIGNAL[2] * t * t * t / 6;
        const double complex turn = cexp(-2 * G_PI * I * share);
        double complex term = amplitude / BINS * cexp(2 * G_PI * I * (phase - FIRST_BIN * share));
        for (int k = 0; k < BINS; k++, term *= turn)
            bins[k] += term;
    }
    return pow(cabs(amplitude), 2);
}

double write_sfts(const char *dir, Recipe recipe)
{
    return write_waves(dir, recipe, &(Wave){.factor = 1}, 1);
}

double write_waves(const char *dir, Recipe recipe, const Wave *waves, size_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)*recipe.detector);
    g_autoptr(GString) low = g_string_new(NULL);
    g_autoptr(GString) high = g_string_new(NULL);
    const int32_t cut = recipe.is_split ? 120 : BINS;
    double power = 0;
    for (int i = 0; i < recipe.sfts; i++) {
        const int32_t gps_s = START_GPS_S + i * SPACING_S + *recipe.detector;
        double complex white[BINS] = {[125] = recipe.line};
        float complex bins[BINS];
        for (size_t k = 0; recipe.signal > 0 && k < count; k++)
            power += add_signal(&recipe, &waves[k], gps_s, white);
        for (int k = 0; k < BINS; k++) {
            const double real = normal_deviate(random);
            white[k] += recipe.noise * (real + I * normal_deviate(random)) / G_SQRT2;
            bins[k] = (float complex)(white[k] * SQRT_SN * sqrt(SFT_S / 2.0));
        }
        append_sft(low, &(SftHead){recipe.detector, gps_s, SFT_S, FIRST_BIN, cut, FALSE}, bins);
        append_sft(high,
                   &(SftHead){recipe.detector, gps_s, SFT_S, FIRST_BIN + cut, BINS - cut, TRUE},
                   bins + cut);
    }
    g_autofree char *name = g_strconcat(recipe.detector, ".sft", NULL);
    g_autofree char *other = g_strconcat(recipe.detector, "-high.sft", NULL);
    write_file(dir, name, low->str, (gssize)low->len);
    if (recipe.is_split)
        write_file(dir, other, high->str, (gssize)high->len);
    return 2 * power;
}
