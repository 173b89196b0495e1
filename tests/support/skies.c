#include "support/skies.h"

#include <math.h>

enum {
    DEVIATES = 1 << 16,
    DIRT_EVERY = 32768, /* Each kind of event comes a fixed number of times in so many samples. */
};

Sky *sky_new(size_t samples, size_t channels, double sample_s)
{
    Sky *sky = g_new(Sky, 1);
    *sky = (Sky){samples,
                 channels,
                 sample_s,
                 g_new(float, samples *channels),
                 g_new(float, channels),
                 g_rand_new_with_seed(11)};
    g_autofree float *deviates = g_new(float, DEVIATES);
    for (size_t i = 0; i < DEVIATES; i += 2) {
        deviates[i] = (float)normal_deviate(sky->random);
        deviates[i + 1] = -deviates[i];
    }
    for (size_t i = 0; i < samples * channels; i++)
        sky->values[i] = deviates[g_rand_int(sky->random) % DEVIATES];
    for (size_t c = 0; c < channels; c++)
        sky->gains[c] = 1;
    return sky;
}

void sky_free(Sky *sky)
{
    g_free(sky->values);
    g_free(sky->gains);
    g_rand_free(sky->random);
    g_free(sky);
}

double sky_lag(const Sky *sky, double dm, size_t channel)
{
    const double mhz = 1500 - 256.0 * (double)channel / (double)sky->channels;
    return dm / 2.41e-4 * (pow(mhz, -2) - pow(1500, -2)) / sky->sample_s;
}

static void add_box(Sky *sky, size_t start, size_t width, size_t first, size_t end, double height)
{
    for (size_t t = start; t < MIN(start + width, sky->samples); t++) {
        for (size_t c = first; c < end; c++)
            sky->values[t * sky->channels + c] += (float)height;
    }
}

void sky_add_part_of_burst(Sky *sky, double start, size_t width, double dm, double snr,
                           size_t first, size_t end)
{
    for (size_t c = first; c < end; c++) {
        const long at = lround(start) + lround(sky_lag(sky, dm, c));
        add_box(sky, (size_t)MAX(at, 0), (size_t)CLAMP(at + (long)width, 0, (long)width), c, c + 1,
                snr / sqrt((double)((end - first) * width)));
    }
}

void sky_add_burst(Sky *sky, size_t start, size_t width, double dm, double snr)
{
    sky_add_part_of_burst(sky, (double)start, width, dm, snr, 0, sky->channels);
}

void sky_add_pulsar(Sky *sky, double period_s, double duty, double dm, double snr)
{
    const double period = period_s / sky->sample_s;
    const double turns = (double)sky->samples / period;
    for (int turn = 0; turn < turns; turn++)
        sky_add_burst(sky, (size_t)lround((turn + 0.4) * period), (size_t)lround(duty * period), dm,
                      snr / sqrt(turns * (1 - duty)));
}

static size_t some_time(Sky *sky)
{
    return (size_t)g_rand_int_range(sky->random, 0, (gint32)sky->samples);
}

static void add_events(Sky *sky, Dirt dirt)
{
    const size_t all = sky->channels;
    for (size_t i = 0; i < 12 * sky->samples / DIRT_EVERY; i++) {
        if (dirt & DIRT_SPIKES)
            add_box(sky, some_time(sky), 1 + i % 7, 0, i % 2 ? all : all / 3,
                    g_rand_double_range(sky->random, 2, 6));
        if (dirt & DIRT_SWELLS && i % 6 == 0)
            add_box(sky, some_time(sky), 256, 0, all, 0.2);
        if (dirt & DIRT_DROPS && i % 12 == 0) {
            add_box(sky, some_time(sky), 100, 0, all, NAN);
            add_box(sky, some_time(sky), 256, all / 4, all / 2, NAN);
        }
    }
    const size_t narrow[] = {all / 6, all / 6 + 1, 5 * all / 8};
    for (size_t i = 0; dirt & DIRT_NARROW && i < 3 * (sky->samples / 64); i++) {
        if (g_rand_double(sky->random) < 0.15)
            add_box(sky, i / 3 * 64, 64, narrow[i % 3], narrow[i % 3] + 1, 12);
    }
}

static void add_steps(Sky *sky, Dirt dirt)
{
    const size_t all = sky->channels;
    for (size_t i = 0; i < sky->samples / DIRT_EVERY; i++) {
        const size_t at = i * DIRT_EVERY + (size_t)g_rand_int_range(sky->random, 3000, 9000);
        const size_t first = (size_t)g_rand_int_range(sky->random, 0, (gint32)(3 * all / 4));
        if (dirt & DIRT_PLATEAUS)
            add_box(sky, at, 2000, first, first + all / 5, 1);
        for (size_t c = 0; dirt & DIRT_TILTS && c < all; c++)
            add_box(sky, at + 6000, sky->samples, c, c + 1,
                    (i % 2 ? -1.0 : 1.0) * (double)c / (double)all);
    }
}

void sky_add_dirt(Sky *sky, Dirt dirt)
{
    const size_t all = sky->channels;
    double walk = 0;
    for (size_t t = 0; t < sky->samples; t++) {
        /* It wanders by half a deviation, and does not run out of the bytes' range. */
        walk = 0.9999 * walk + 0.007 * normal_deviate(sky->random);
        const gboolean hums = fmod((double)t * sky->sample_s * 50.02, 1) < 0.25;
        add_box(sky, t, 1, 0, all,
                (dirt & DIRT_RED ? walk : 0) + (dirt & DIRT_MAINS && hums ? 0.15 : 0) +
                    (dirt & DIRT_BUZZ && hums ? 0.3 : 0));
        for (size_t c = all / 3; dirt & DIRT_HOT && c < all / 3 + 3; c++)
            sky->values[t * all + c] += (float)(sqrt(8) * normal_deviate(sky->random));
    }
    add_events(sky, dirt);
    add_steps(sky, dirt);
    for (size_t c = 0; dirt & DIRT_SLOPE && c < all; c++)
        sky->gains[c] = (float)(1.2 - 0.8 * (double)c / (double)all);
}

void sky_write(const Sky *sky, const char *dir, const char *name, unsigned bits)
{
    const size_t count = sky->samples * sky->channels;
    const double top = ldexp(1, (int)bits) - 1;
    const double level = bits < 8 ? top / 2 : 100;
    const double sigma = bits < 8 ? bits / 2.0 : 8;
    g_autofree uint8_t *data = g_malloc0(count * bits / 8);
    for (size_t i = 0; i < count; i++) {
        const float value = sky->values[i];
        const float power =
            isnan(value) ? 0 : (float)(level + sigma * value) * sky->gains[i % sky->channels];
        const uint32_t whole = (uint32_t)lround(CLAMP(power, 0, top));
        if (bits < 8)
            data[i * bits / 8] |= (uint8_t)(whole << i * bits % 8);
        else
            memcpy(data + i * bits / 8, bits == 32 ? (const void *)&power : &whole, bits / 8);
    }
    g_autofree char *keys =
        g_strdup_printf("nchans:i=%zu fch1:d=1500 foff:d=%.17g tsamp:d=%.17g nbits:i=%u",
                        sky->channels, -256.0 / (double)sky->channels, sky->sample_s, bits);
    write_sigproc(dir, name, keys, data, count * bits / 8);
}
