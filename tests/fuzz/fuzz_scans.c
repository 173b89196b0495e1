/* Fuzzes the inputs of the template searches that are no tables: par files, JPL kernels, segments
 * and SFTs. */
#include <math.h>

#include "astro/reference.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "workloads/waves/load.h"

void fuzz_par(GBytes *input)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnPar) par = qn_par_parse(input, "input", NULL, &error);
    if (!answered(par != NULL, &error))
        return;
    QnTiming timing = qn_timing_of(par);
    const QnBarycentring data = {.name = "events", .was_done = !timing.has_position};
    if (!answered(qn_timing_anchor(&(QnRuntime){0}, &timing, &data, &error), &error))
        return;
    const QnObserver observer = {.place = {300, -400, 10}, .from_sun = {301, -400, 10}};
    const QnArrival arrival = {{55000, 1e7}, data.was_done ? NULL : &observer, 0};
    const double phase = qn_timing_phase(&timing, &arrival);
    g_assert(isnan(phase) || (phase >= 0 && phase < 1));
}

void fuzz_spk(GBytes *input)
{
    put_file("a.bsp", g_bytes_ref(input));
    g_autoptr(GError) error = NULL;
    g_autoptr(QnSpk) spk = qn_spk_open("a.bsp", &error);
    QnEarth earth;
    if (answered(spk != NULL, &error) && qn_spk_series(spk) >= 0 &&
        answered(qn_spk_earth_at(spk, (QnTime){55000, 1}, &earth, &error), &error))
        g_assert(isfinite(qn_dot(earth.centre.from_sun, earth.velocity)));
}

/* Gives each whole little-endian block a true CRC, or no input would get past the first. */
static void seal_blocks(uint8_t *block, size_t size)
{
    while (size >= 48) {
        uint32_t words[12];
        memcpy(words, block, sizeof words);
        const uint64_t length = sizeof words + words[11] + 8 * (uint64_t)words[7];
        if (length > size)
            return;
        uint64_t crc = UINT64_MAX;
        memset(block + 32, 0, sizeof crc);
        for (size_t bit = 0; bit < 8 * length; bit++)
            crc = crc >> 1 ^ ((crc ^ block[bit / 8] >> bit % 8) & 1) * 0xD800000000000000;
        memcpy(block + 32, &crc, sizeof crc);
        block += length;
        size -= length;
    }
}

/* SFTs, and perhaps a list of segments. */
void fuzz_sfts(GBytes *input)
{
    gsize size = 0;
    uint8_t *blocks = g_bytes_unref_to_data(input_part(input, 0), &size);
    seal_blocks(blocks, size);
    put_file("a.sft", g_bytes_new_take(blocks, size));
    g_autoptr(GBytes) list = input_part(input, 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) stretches = qn_stretches_parse(list, "input", &error);
    if (answered(stretches != NULL, &error))
        g_assert(stretches->len > 0);
    /* The seeds are of these two bands. */
    const double hz = size < 4096 ? 64 : 100.01;
    const QnWavesBox box = {.dec = 1,
                            .reference_gps_s = 1e9,
                            .spins = {{hz, hz, 0}},
                            .sqrt_sn = {1},
                            .n_sqrt_sn = size < 960};
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_MD5);
    QnWavesData data = {0};
    if (answered(qn_waves_load(&(QnRuntime){0}, (char *[]){"a.sft", NULL}, &box, stretches, &data,
                               hash, &error),
                 &error))
        g_assert(isfinite(data.loudest));
    qn_waves_data_clear(&data);
}
