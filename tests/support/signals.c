#include "support/signals.h"

#include <math.h>

double normal_deviate(GRand *random)
{
    const double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

static void add_text(GByteArray *out, const char *text, size_t size)
{
    g_byte_array_append(out, (const guint8 *)&(int32_t){(int32_t)size}, sizeof(int32_t));
    g_byte_array_append(out, (const guint8 *)text, (guint)size);
}

GByteArray *sigproc_header(const char *keys)
{
    GByteArray *out = g_byte_array_new();
    g_autofree char *all = g_strdup_printf("HEADER_START %s HEADER_END", keys);
    g_auto(GStrv) words = g_strsplit(all, " ", -1);
    for (char **word = words; *word; word++) {
        const char *type = strchr(*word, ':');
        if (**word)
            add_text(out, *word, strcspn(*word, ":"));
        if (type && type[1] == 's')
            add_text(out, type + 3, strlen(type + 3));
        else if (type && type[1] == 'd')
            g_byte_array_append(out, (const guint8 *)&(double){g_ascii_strtod(type + 3, NULL)}, 8);
        else if (type)
            g_byte_array_append(out, (const guint8 *)&(int32_t){atoi(type + 3)},
                                type[1] == 'b' ? 1 : 4);
    }
    return out;
}

void write_sigproc(const char *dir, const char *name, const char *keys, const void *data,
                   size_t size)
{
    g_autoptr(GByteArray) file = g_byte_array_append(sigproc_header(keys), data, (guint)size);
    write_file(dir, name, (const char *)file->data, file->len);
}

void write_series(const char *dir, const char *name, const float *series, size_t count,
                  double sample_s, double dm)
{
    g_autofree char *dat = g_strconcat(name, ".dat", NULL);
    g_autofree char *inf = g_strconcat(name, ".inf", NULL);
    g_autofree char *text = g_strdup_printf(" Barycentered?           (1=yes, 0=no)  =  0\n"
                                            " Number of bins in the time series      =  %zu\n"
                                            " Width of each time series bin (sec)    =  %.17g\n"
                                            " Dispersion measure (cm-3 pc)           =  %g\n"
                                            " Central freq of low channel (Mhz)      =  1200\n"
                                            " Number of channels                     =  301\n"
                                            " Channel bandwidth (Mhz)                =  1\n",
                                            count, sample_s, dm);
    write_file(dir, dat, (const char *)series, (gssize)(count * sizeof *series));
    write_file(dir, inf, text, -1);
}

void write_dada(const char *dir, const char *name, const char *lines, const void *data, size_t size)
{
    g_autofree char *file = g_malloc0(4096 + size);
    g_snprintf(file, 4096, "HDR_SIZE 4096 # bytes\n%s", lines);
    memcpy(file + 4096, data, size);
    write_file(dir, name, file, (gssize)(4096 + size));
}

size_t delay_of(double dm, size_t channel)
{
    return (size_t)floor(
        dm / 2.41e-4 * (pow(1500 - 10.0 * (double)channel, -2) - pow(1500, -2)) / 1e-3 + 0.5);
}

uint8_t *noisy_spectra(size_t samples)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    uint8_t *spectra = g_malloc(samples * CHANNELS);
    for (size_t i = 0; i < samples * CHANNELS; i++)
        spectra[i] = (uint8_t)lround(100 + 10 * normal_deviate(random));
    return spectra;
}

void add_pulse(uint8_t *spectra, size_t start, size_t width, double dm, int amplitude)
{
    for (size_t c = 0; c < CHANNELS; c++) {
        uint8_t *first = spectra + (start + delay_of(dm, c)) * CHANNELS + c;
        for (size_t t = 0; t < width; t++)
            first[t * CHANNELS] = (uint8_t)MIN(first[t * CHANNELS] + amplitude, 255);
    }
}

void assert_same_candidates(const Quern *quern, const Quern *other)
{
    assert_status(other, 0);
    g_assert_true(json_equal(json_object_get(quern->json, "candidates"),
                             json_object_get(other->json, "candidates")));
}

double candidate_value(const json_t *result, size_t rank, const char *key)
{
    const json_t *value =
        json_object_get(json_array_get(json_object_get(result, "candidates"), rank), key);
    return value ? json_number_value(value) : NAN;
}

gboolean is_on(double time, double r, double z, double duty)
{
    return fmod((r - z / 2 + z * time / 2) * time, 1) < duty;
}

GPtrArray *peers_rows(const char *name)
{
    g_autofree char *path = peers_file(name);
    if (!path)
        return NULL;
    g_autofree char *table = read_file("/", path, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strstrip(table), "\n", -1);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **line = lines + 1; *line; line++)
        g_ptr_array_add(rows, g_strsplit(g_strchomp(*line), ",", -1));
    return rows;
}
