/* The part of the libFuzzer target that reads par files, segment lists and SFTs. */
#include "fuzz_scans.h"

#include <math.h>
#include <sys/mman.h>

#include "base/files.h"
#include "workloads/gamma/par.h"
#include "workloads/waves/load.h"
#include "workloads/waves/segments.h"

static void read_par(GBytes *file)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnPar) par = qn_par_parse(file, "input", NULL, &error);
    g_assert((par != NULL) != (error != NULL));
    if (!par)
        return;
    const QnModel model = qn_par_model(par, 55000);
    const QnPhotons photons = {&(QnPhoton){.time_s = 1e7, .weight = 1}, 1, 55000, TRUE};
    double phase = 0;
    if (qn_model_is_precise(&model, &photons))
        qn_model_phases(&model, &photons, &phase);
    g_assert(phase >= 0 && phase <= 1);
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

static void read_sfts(const uint8_t *bytes, size_t size)
{
    g_autofree uint8_t *sealed = g_memdup2(bytes, size);
    seal_blocks(sealed, size);
    g_auto(QnFd) fd = memfd_create("sfts", 0);
    if (!qn_fd_write(fd, (const char *)sealed, size))
        return;
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
    const QnWavesBox box = {
        .dec = 1, .spins = {{64, 64, 0}}, .sqrt_sn = {1}, .n_sqrt_sn = size < 960};
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GError) error = NULL;
    QnWavesData data = {0};
    const gboolean ok =
        qn_waves_load(&(QnRuntime){0}, (char *[]){path, NULL}, &box, NULL, &data, hash, &error);
    g_assert(ok == (error == NULL));
    g_assert(!ok || isfinite(data.loudest));
    qn_waves_data_clear(&data);
}

void fuzz_scans(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    read_par(file);
    g_autoptr(GArray) stretches = qn_stretches_parse(file, "input", NULL);
    g_assert(!stretches || stretches->len > 0);
    read_sfts(data, size);
}
