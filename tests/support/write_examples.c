/* For test_docs.sh: writes made-up files under the names that the manual's commands use. */
#include <math.h>

#include "support/samples.h"
#include "support/sources.h"

enum {
    PHOTONS = 300,
    FIRST_GPS_S = 1167782418,
    SFT_BINS = 3 * SFT_S,
};

static void write_photons(GRand *random)
{
    double rows[PHOTONS][3];
    for (size_t i = 0; i < PHOTONS; i++) {
        rows[i][0] = g_rand_double_range(random, 0, 3e5);
        rows[i][1] = rows[i][2] = g_rand_double(random);
    }
    write_table(".", "events.fits", "TIME W PSRJ0030+0451", GEOCENTRIC, *rows, PHOTONS);
    write_table(".", "barycentred.fits", "TIME W X", BARYCENTRED, *rows, PHOTONS);
    write_table(".", "raw.fits", "TIME W X", CLOCK "TIMEREF='LOCAL';TIMESYS='TT'", *rows, PHOTONS);
    static double orbit[10001][5];
    for (size_t i = 0; i < G_N_ELEMENTS(orbit); i++) {
        const double time_s = 30.0 * (double)i;
        const double row[] = {time_s, time_s + 30, 7e6 * cos(time_s / 900), 7e6 * sin(time_s / 900),
                              0};
        memcpy(orbit[i], row, sizeof row);
    }
    write_table(".", "spacecraft.fits", "START STOP SC_POSITION:3", "EXTNAME='SC_DATA'", *orbit,
                G_N_ELEMENTS(orbit));
    write_file(".", "J0030.par", "RAJ 00:30:27\nDECJ 04:51:40\nF0 205.53\nPEPOCH 56000\n", -1);
}

static void write_noise_sfts(GRand *random, const char *detector)
{
    g_autoptr(GString) file = g_string_new(NULL);
    for (int i = 0; i < 8; i++) {
        static float complex bins[SFT_BINS];
        for (size_t k = 0; k < 2 * SFT_BINS; k++)
            ((float *)bins)[k] = (float)(2e-22 * normal_deviate(random));
        const SftHead head = {detector, FIRST_GPS_S + 12 * i * SFT_S, SFT_S, 147 * SFT_S, SFT_BINS,
                              FALSE};
        append_sft(file, &head, bins);
    }
    g_autofree char *name = g_strconcat(detector, ".sft", NULL);
    write_file(".", name, file->str, (gssize)file->len);
}

int main(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    write_photons(random);
    write_noise_sfts(random, "H1");
    write_noise_sfts(random, "L1");
    write_beam(".");
    static guint32 bits[1 << 21];
    for (size_t i = 0; i < G_N_ELEMENTS(bits); i++)
        bits[i] = g_rand_int(random);
    write_dada(".", "voltages.dada", "FREQ 1420\nBW 2.5\nTSAMP 0.4\nNBIT 1\nNDIM 2\nNPOL 1\n", bits,
               sizeof bits);
    static float series[1 << 18];
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++)
        series[i] = (float)normal_deviate(random);
    write_series(".", "beam_DM10", series, G_N_ELEMENTS(series), 5e-4, 10);
    return 0;
}
