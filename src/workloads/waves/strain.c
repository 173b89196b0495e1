#include "workloads/waves/strain.h"

#include <math.h>

#include "base/error.h"
#include "base/files.h"

gboolean qn_is_strain(const char *path)
{
    static const char signature[] = "\211HDF\r\n\032\n";
    size_t file_bytes = 0;
    g_autoptr(GBytes) start = qn_file_info(path).kind == QN_FILE_PLAIN
                                  ? qn_file_read_start(path, strlen(signature), &file_bytes, NULL)
                                  : NULL;
    return start && g_bytes_get_size(start) == strlen(signature) &&
           memcmp(g_bytes_get_data(start, NULL), signature, strlen(signature)) == 0;
}

#ifndef QN_HAVE_HDF5

gboolean qn_strain_index(const QnRuntime *rt, const GPtrArray *paths, const QnWavesBox *box,
                         GArray *blocks, GError **error)
{
    (void)rt, (void)box, (void)blocks;
    return paths->len == 0 ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s is an HDF5 file, and this quern was built without libhdf5",
                   (const char *)paths->pdata[0]);
}

gboolean qn_strain_read(QnSftBlock *block, uint32_t first_bin, uint32_t bins, float *values,
                        GError **error)
{
    (void)block, (void)first_bin, (void)bins, (void)values, (void)error;
    g_assert_not_reached();
}

#else

#include <hdf5.h>

#include "base/parallel.h"
#include "base/random.h"
#include "workloads/waves/transform.h"

static const double USUAL_SWEEP = 0.5; /* In bins, within one SFT. */
static const double USED_SHARE = 0.75; /* The usual SFTs hold this much of the good seconds. */

enum {
    GOOD = 3, /* The bits of a second's quality that say it has data, and passes category 1. */
    USUAL_S = 1024,
    LEAST_SFTS = 4,
    MOST_RATE = 1 << 16,
    MOST_SECONDS = 1 << 24,
    MOST_SAMPLES = 1 << 27, /* In an SFT. */
};

static GMutex mutex; /* It is global, as the library's state is. */

/* Anything that the library has opened. */
typedef hid_t Handle;

static void handle_close(Handle handle)
{
    if (handle >= 0)
        H5Idec_ref(handle);
}

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Handle, handle_close, H5I_INVALID_HID)

/* The library must not print. A read-only file system may refuse its lock. */
static Handle open_file(const char *path)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    g_auto(Handle) access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, FALSE, TRUE);
    return H5Fopen(path, H5F_ACC_RDONLY, access);
}

/* The length of a dataset of one dimension, or -1. */
static int64_t length_of(Handle dataset)
{
    g_auto(Handle) space = H5Dget_space(dataset);
    return H5Sget_simple_extent_ndims(space) == 1 ? H5Sget_simple_extent_npoints(space) : -1;
}

static double number_of(Handle dataset, const char *name)
{
    g_auto(Handle) attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    g_auto(Handle) space = H5Aget_space(attribute);
    double value = NAN;
    return H5Sget_simple_extent_npoints(space) == 1 &&
                   H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) >= 0
               ? value
               : NAN;
}

static gboolean read_detector(Handle file, char name[3])
{
    g_auto(Handle) dataset = H5Dopen2(file, "meta/Detector", H5P_DEFAULT);
    g_auto(Handle) space = H5Dget_space(dataset);
    g_auto(Handle) type = H5Dget_type(dataset);
    if (H5Sget_simple_extent_npoints(space) != 1 || H5Tget_class(type) != H5T_STRING)
        return FALSE;
    char fixed[64] = "";
    char *text = NULL;
    const gboolean is_variable = H5Tis_variable_str(type) > 0;
    if ((!is_variable && H5Tget_size(type) >= sizeof fixed) ||
        H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, is_variable ? (void *)&text : fixed) <
            0)
        return FALSE;
    g_strlcpy(name, text ? text : fixed, 3);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_DIGITS, '?');
    H5free_memory(text);
    return TRUE;
}

/* Appends a block for each run of good seconds, whose `bins` is half of a second's samples. */
static gboolean find_runs(const char *path, GArray *runs, GError **error)
{
    QN_HOLD(&mutex);
    g_auto(Handle) file = open_file(path);
    if (file < 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s is damaged or cut short; fetch it again", path);
    g_auto(Handle) strain = H5Dopen2(file, "strain/Strain", H5P_DEFAULT);
    g_auto(Handle) quality = H5Dopen2(file, "quality/simple/DQmask", H5P_DEFAULT);
    QnSftBlock run = {.path = path, .is_strain = TRUE};
    const double start_s = number_of(strain, "Xstart");
    const double rate = 1 / number_of(strain, "Xspacing");
    const int64_t seconds = length_of(quality);
    if (!read_detector(file, run.detector) || seconds < 0 || isnan(start_s + rate))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s is not a file of open strain: it needs meta/Detector, "
                       "quality/simple/DQmask, and strain/Strain with Xstart and Xspacing",
                       path);
    if (!(start_s >= 0 && start_s + (double)seconds < INT32_MAX && rate >= 2 &&
          rate <= MOST_RATE) ||
        fmod(rate, 2) != 0 || seconds > MOST_SECONDS ||
        length_of(strain) != seconds * (int64_t)rate)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: its strain must have an even number of up to %d samples for each of up "
                       "to 2^24 seconds of DQmask, and a GPS start",
                       path, MOST_RATE);
    g_autofree uint32_t *bits = g_new0(uint32_t, seconds + 1);
    if (H5Dread(quality, H5T_NATIVE_UINT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, bits) < 0)
        return qn_fail(error, QN_ERROR_INPUT, "%s: its DQmask is damaged; fetch it again", path);
    run.bins = (uint32_t)rate / 2;
    for (int64_t first = 0, end = 0; first < seconds; first = ++end) {
        while ((bits[end] & GOOD) == GOOD)
            end++;
        run.gps_s = start_s + (double)first;
        run.duration_s = (double)(end - first);
        run.data_offset = (uint64_t)first * 2 * run.bins;
        if (end > first)
            g_array_append_val(runs, run);
    }
    return TRUE;
}

static double usual_length(const GArray *runs, const QnWavesBox *box)
{
    double length_s = USUAL_S;
    for (gboolean fits = FALSE; !fits && length_s > 1; length_s /= fits ? 1 : 2) {
        double good_s = 0;
        double sfts = 0;
        double sweep = 0;
        for (guint i = 0; i < runs->len; i++) {
            const QnSftBlock *run = &g_array_index(runs, QnSftBlock, i);
            good_s += run->duration_s;
            sfts += floor(run->duration_s / length_s);
            sweep = fmax(sweep, qn_fastest_sweep(box, run->gps_s - box->reference_gps_s));
        }
        fits = sfts >= LEAST_SFTS && sfts * length_s >= USED_SHARE * good_s &&
               sweep * length_s * length_s <= USUAL_SWEEP;
    }
    return length_s;
}

gboolean qn_strain_index(const QnRuntime *rt, const GPtrArray *paths, const QnWavesBox *box,
                         GArray *blocks, GError **error)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(QnSftBlock));
    for (guint i = 0; i < paths->len; i++) {
        if (!qn_not_stopped(rt, error) || !find_runs(paths->pdata[i], runs, error))
            return FALSE;
    }
    const guint before = blocks->len;
    const double of_sfts_s = before > 0 ? g_array_index(blocks, QnSftBlock, 0).duration_s : 0;
    const double given_s = box->sft_s ? box->sft_s : floor(of_sfts_s);
    const double length_s = given_s > 0 ? given_s : usual_length(runs, box);
    uint32_t number = 0;
    for (guint index = 0; index < runs->len; index++) {
        const QnSftBlock *run = &g_array_index(runs, QnSftBlock, index);
        if (2 * length_s * run->bins > MOST_SAMPLES)
            return qn_fail(error, QN_ERROR_INPUT,
                           "--sft-length: an SFT of %s may have 2^27 samples, which is %u s",
                           run->path, MOST_SAMPLES / 2 / run->bins);
        number = index > 0 && run->path == run[-1].path ? number : 0;
        for (uint32_t i = 0; (i + 1) * length_s <= run->duration_s; i++) {
            QnSftBlock block = *run;
            block.number = ++number;
            block.gps_s += i * length_s;
            block.duration_s = length_s;
            block.bins *= (uint32_t)length_s;
            block.data_offset += (uint64_t)i * 2 * block.bins;
            g_array_append_val(blocks, block);
        }
    }
    if (paths->len > 0 && blocks->len == before)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the strain has no run of %g s whose DQmask says that it has data and "
                       "passes category 1",
                       length_s);
    if (paths->len > 0)
        qn_log(rt, QN_LOG_INFO, "the strain gives %u SFTs of %g s", blocks->len - before, length_s);
    return TRUE;
}

static double *read_samples(const QnSftBlock *block, hsize_t count)
{
    QN_HOLD(&mutex);
    g_auto(Handle) file = open_file(block->path);
    g_auto(Handle) strain = H5Dopen2(file, "strain/Strain", H5P_DEFAULT);
    g_auto(Handle) whole = H5Dget_space(strain);
    g_auto(Handle) part = H5Screate_simple(1, &count, NULL);
    g_autofree double *samples = g_try_new(double, count);
    return samples && length_of(strain) > 0 &&
                   H5Sselect_hyperslab(whole, H5S_SELECT_SET, &(hsize_t){block->data_offset}, NULL,
                                       &count, NULL) >= 0 &&
                   H5Dread(strain, H5T_NATIVE_DOUBLE, part, whole, H5P_DEFAULT, samples) >= 0
               ? g_steal_pointer(&samples)
               : NULL;
}

gboolean qn_strain_read(QnSftBlock *block, uint32_t first_bin, uint32_t bins, float *values,
                        GError **error)
{
    const size_t count = 2 * (size_t)block->bins;
    g_autofree double *samples = read_samples(block, count);
    if (!samples)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s: the strain from GPS %.15g cannot be read; if the host has the memory "
                       "for it, the file is damaged",
                       block->path, block->gps_s);
    uint64_t hash = qn_splitmix((uint64_t)block->gps_s, count);
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(samples[i]) < 1e10))
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s: the strain at GPS %.15g is %g, though DQmask says that it has data",
                           block->path,
                           floor(block->gps_s + block->duration_s * (double)i / (double)count),
                           samples[i]);
        uint64_t bits = 0;
        memcpy(&bits, &samples[i], sizeof bits);
        hash += qn_splitmix(bits, i);
    }
    block->crc = hash;
    qn_strain_transform(samples, count, block->duration_s, first_bin, bins,
                        (float complex *)values);
    return TRUE;
}

#endif
