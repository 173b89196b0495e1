#include "workloads/radio/files/mask.h"

#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"

enum {
    MOST_BYTES = 256 << 20,
};

/* The file starts with these. Counted lists of the wholly bad channels and intervals follow, then a
 * count for each interval, and then the list of each interval whose count is neither 0 nor all. */
typedef struct {
    double time_sigma, power_sigma, mjd, interval_s, low_mhz, channel_mhz;
    int32_t channels, intervals, spectra;
} Header;

static const size_t HEADER_BYTES = offsetof(Header, spectra) + sizeof(int32_t);

typedef struct {
    const uint32_t *items;
    size_t count;
} List;

struct QnMask {
    GBytes *file;
    Header header;
    gboolean is_falling; /* The mask counts channels from the lowest frequency up. */
    List always;         /* The channels that are masked throughout. */
    uint32_t *counts;    /* For each interval, how many channels are masked, */
    uint32_t *starts;    /* and where their list starts in `lists`. */
    const uint32_t *lists;
};

/* No text, even in UTF-16, has the zero bytes of a count of channels. */
static gboolean read_header(GBytes *file, Header *header)
{
    if (g_bytes_get_size(file) < HEADER_BYTES)
        return FALSE;
    memcpy(header, g_bytes_get_data(file, NULL), HEADER_BYTES);
    return header->channels >= 1 && header->channels <= QN_MAX_CHANNELS;
}

gboolean qn_is_mask_file(const char *path)
{
    if (qn_file_info(path).kind != QN_FILE_PLAIN)
        return FALSE;
    g_autoptr(GBytes) start = qn_file_read_start(path, HEADER_BYTES, &(size_t){0}, NULL);
    return start && read_header(start, &(Header){0});
}

void qn_mask_free(QnMask *mask)
{
    if (!mask)
        return;
    g_bytes_unref(mask->file);
    g_free(mask->counts);
    g_free(mask->starts);
    g_free(mask);
}

/* Takes `count` numbers from the front of `rest`. Each must be below `limit`. */
static gboolean take(List *rest, size_t count, uint32_t limit, List *list)
{
    if (count > rest->count)
        return FALSE;
    *list = (List){rest->items, count};
    *rest = (List){rest->items + count, rest->count - count};
    for (size_t i = 0; i < count; i++) {
        if (list->items[i] >= limit)
            return FALSE;
    }
    return TRUE;
}

static gboolean take_counted(List *rest, uint32_t limit, List *list)
{
    return take(rest, 1, limit + 1, list) && take(rest, list->items[0], limit, list);
}

static gboolean read_lists(QnMask *mask)
{
    const uint32_t channels = (uint32_t)mask->header.channels;
    const uint32_t intervals = (uint32_t)mask->header.intervals;
    List rest = {(const uint32_t *)g_bytes_get_data(mask->file, NULL) +
                     HEADER_BYTES / sizeof(uint32_t),
                 (g_bytes_get_size(mask->file) - HEADER_BYTES) / sizeof(uint32_t)};
    List whole;
    List counts;
    if (mask->header.intervals < 1 || mask->header.spectra < 1 ||
        !take_counted(&rest, channels, &mask->always) || !take_counted(&rest, intervals, &whole) ||
        !take(&rest, intervals, channels + 1, &counts))
        return FALSE;
    mask->lists = rest.items;
    mask->counts = g_memdup2(counts.items, intervals * sizeof(uint32_t));
    mask->starts = g_new(uint32_t, intervals);
    for (uint32_t i = 0; i < intervals; i++) {
        mask->starts[i] = (uint32_t)(rest.items - mask->lists);
        if (!take(&rest, mask->counts[i] % channels, channels, &(List){0}))
            return FALSE;
    }
    for (size_t i = 0; i < whole.count; i++)
        mask->counts[whole.items[i]] = channels;
    return TRUE;
}

static gboolean fits(const Header *header, const QnRecording *recording, GError **error)
{
    const double half = recording->channel_mhz / 2;
    const double high_mhz = header->low_mhz + fabs(header->channel_mhz) * (header->channels - 1);
    const double sample_s = header->interval_s / header->spectra;
    const double mjd = recording->mjd_day + recording->mjd_fraction;
    if ((uint32_t)header->channels != recording->channels ||
        !(fabs(header->low_mhz - recording->low_mhz) < half &&
          fabs(high_mhz - recording->high_mhz) < half))
        return qn_fail(error, QN_ERROR_INPUT,
                       "it is for %d channels from %g to %g MHz, and %s has %u from %g to %g",
                       header->channels, header->low_mhz, high_mhz, recording->path,
                       recording->channels, recording->low_mhz, recording->high_mhz);
    if (!(fabs(sample_s / recording->sample_s - 1) < 1e-5))
        return qn_fail(error, QN_ERROR_INPUT, "it is for samples of %g s, and %s has %g s",
                       sample_s, recording->path, recording->sample_s);
    if (!(fabs(header->mjd - mjd) * 86400 < header->interval_s / 4))
        return qn_fail(error, QN_ERROR_INPUT, "it starts at MJD %.13g, and %s at %.13g",
                       header->mjd, recording->path, mjd);
    return TRUE;
}

QnMask *qn_mask_read(const QnRuntime *rt, const char *path, const QnRecording *recording,
                     GError **error)
{
    g_autoptr(QnMask) mask = g_new0(QnMask, 1);
    g_autoptr(GError) misfit = NULL;
    const Header *header = &mask->header;
    if (!(mask->file = qn_file_read(path, MOST_BYTES, error)))
        return NULL;
    if (!read_header(mask->file, &mask->header) || !read_lists(mask))
        qn_error_set(&misfit, QN_ERROR_INPUT, "it is damaged or has been cut short");
    if (misfit || !fits(header, recording, &misfit)) {
        qn_error_set(error, QN_ERROR_INPUT, "--mask %s: %s; run rfifind on the files that you give",
                     path, misfit->message);
        return NULL;
    }
    mask->is_falling = recording->mhz[0] > recording->mhz[recording->channels - 1];
    if (!recording->is_pipe &&
        ((uint64_t)header->intervals + 1) * header->spectra <= recording->samples)
        qn_log(rt, QN_LOG_WARNING,
               "%s ends after %s; later, only its wholly bad channels are masked", path,
               qn_format_duration(header->intervals * header->interval_s).text);
    return g_steal_pointer(&mask);
}

uint32_t qn_mask_spectra(const QnMask *mask)
{
    return (uint32_t)mask->header.spectra;
}

static void mark_list(const QnMask *mask, List list, uint8_t *is_masked)
{
    const uint32_t channels = (uint32_t)mask->header.channels;
    if (list.count == channels)
        memset(is_masked, 1, channels);
    for (size_t i = 0; list.count < channels && i < list.count; i++)
        is_masked[mask->is_falling ? channels - 1 - list.items[i] : list.items[i]] = 1;
}

void qn_mask_mark(const QnMask *mask, uint64_t first, size_t count, uint8_t *is_masked)
{
    const uint64_t spectra = qn_mask_spectra(mask);
    const uint64_t end = count ? (first + count - 1) / spectra + 1 : 0;
    mark_list(mask, mask->always, is_masked);
    for (uint64_t i = first / spectra; i < MIN(end, (uint64_t)mask->header.intervals); i++)
        mark_list(mask, (List){mask->lists + mask->starts[i], mask->counts[i]}, is_masked);
}

void qn_mask_hash(const QnMask *mask, GChecksum *hash)
{
    g_checksum_update(hash, g_bytes_get_data(mask->file, NULL),
                      (gssize)g_bytes_get_size(mask->file));
}
