/* For the shell scripts: writes a.fits, beam.fil, H1.sft and L1.sft, each with a pulsar. With
 * the operand many-sfts it writes only 5000 SFTs of noise, from 99.9 to 101.1 Hz. */
#include "support/samples.h"
#include "support/sources.h"

static void write_noise(const char *detector, GRand *random)
{
    SftHead head = {detector, START_GPS_S, SFT_S, FIRST_BIN - 80, 2160, FALSE};
    g_autoptr(GString) file = g_string_new(NULL);
    g_autofree float *bins = g_new0(float, 2 * (size_t)head.bins);
    for (int i = 0; i < 2500; i++, head.gps_s += SFT_S * g_rand_int_range(random, 1, 3)) {
        for (int k = 0; k < 2 * head.bins; k++)
            bins[k] = (float)(2e-22 * normal_deviate(random));
        append_sft(file, &head, (const float complex *)bins);
    }
    g_autofree char *name = g_strconcat(detector, ".sft", NULL);
    write_file(".", name, file->str, (gssize)file->len);
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], "many-sfts")) {
        g_autoptr(GRand) random = g_rand_new_with_seed(1);
        write_noise("H1", random);
        write_noise("L1", random);
        return 0;
    }
    write_events(".", BARYCENTRED, &(Source){7000, 2e8, 0.5, 205.4321, -3e-13, 0, 0, 0, 0});
    write_sfts(".", (Recipe){"H1", 240, 1, 1, 0, FALSE});
    write_sfts(".", (Recipe){"L1", 240, 1, 1, 0, FALSE});
    write_beam(".");
    return 0;
}
