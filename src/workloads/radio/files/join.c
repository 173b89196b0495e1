/* join.c: several filterbanks as one recording. */
#include <math.h>

#include "base/error.h"
#include "base/order.h"
#include "base/units.h"
#include "workloads/radio/files/formats.h"

/* A start is only so exact: an MJD in a double has steps of 0.6 us, and writers round it further.
 */
static const double START_SLACK_S = 2e-6;
static const double SAME_PLACE_DEGREES = 1 / 60.0;

static double seconds_after(const QnRecording *file, const QnRecording *other)
{
    return (file->mjd_day - other->mjd_day + (file->mjd_fraction - other->mjd_fraction)) * 86400;
}

static int by_start(const void *left, const void *right)
{
    const double seconds =
        seconds_after(*(const QnRecording *const *)left, *(const QnRecording *const *)right);
    return QN_ORDER(seconds, 0);
}

static double degrees_apart(const QnRecording *a, const QnRecording *b)
{
    const double along =
        remainder(15 * (qn_sexagesimal_units(a->ra) - qn_sexagesimal_units(b->ra)), 360);
    return hypot(along * cos(qn_sexagesimal_units(a->dec) * G_PI / 180),
                 qn_sexagesimal_units(a->dec) - qn_sexagesimal_units(b->dec));
}

static gboolean has_same_channels(const QnRecording *a, const QnRecording *b)
{
    gboolean is_same = a->channels == b->channels;
    for (uint32_t c = 0; is_same && c < a->channels; c++)
        is_same = fabs(a->mhz[c] - b->mhz[c]) <= a->channel_mhz / 100;
    return is_same;
}

/* Returns how two files differ, or NULL if they may be of one observation. */
static char *difference_of(const QnRecording *a, const QnRecording *b)
{
    if (!has_same_channels(a, b))
        return g_strdup_printf("bands, %u channels from %.9g to %.9g MHz and %u from %.9g to %.9g",
                               a->channels, a->mhz[0], a->mhz[a->channels - 1], b->channels,
                               b->mhz[0], b->mhz[b->channels - 1]);
    if (fabs(b->sample_s / a->sample_s - 1) > 1e-9)
        return g_strdup_printf("sample times, %.10g and %.10g s", a->sample_s, b->sample_s);
    if (a->beam != b->beam)
        return g_strdup_printf("beams, %d and %d", a->beam, b->beam);
    if (!g_str_equal(a->source, b->source))
        return g_strdup_printf("sources, '%s' and '%s'", a->source, b->source);
    if (degrees_apart(a, b) > SAME_PLACE_DEGREES)
        return g_strdup_printf("positions, %.3g degrees apart", degrees_apart(a, b));
    if (a->barycentric != b->barycentric)
        return g_strdup("frames, one topocentric and one barycentric");
    if (a->bits != b->bits || a->is_signed != b->is_signed ||
        a->polarisations != b->polarisations || a->summed != b->summed ||
        a->rows.spectra != b->rows.spectra)
        return g_strdup("formats, bits, polarisations or lengths of a row");
    return NULL;
}

static gboolean may_join(const QnRecording *first, const QnRecording *file, GError **error)
{
    if (file->is_pipe)
        return qn_fail(error, QN_ERROR_INPUT, "%s is a pipe, which must be the only input",
                       file->path);
    if (qn_sample_bits(file) % 8 != 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s cannot be joined to others, as its spectra do not fill whole bytes",
                       file->path);
    g_autofree char *difference = difference_of(first, file);
    return !difference ||
           qn_fail(error, QN_ERROR_INPUT,
                   "%s and %s are not one observation: they have different %s; give each a "
                   "command of its own",
                   first->path, file->path, difference);
}

/* Adds the gap between `last` and `file`, and takes its samples from `room`. */
static gboolean add_gap(const QnRuntime *rt, QnRecording *joined, const QnRecording *last,
                        const QnRecording *file, uint64_t *room, GError **error)
{
    const double sample_s = joined->sample_s;
    const double gap_s = seconds_after(file, joined) - (double)joined->samples * sample_s;
    if (seconds_after(file, last) == 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s and %s start at the same time, so they are one file twice, or copies, "
                       "or two beams; give only one",
                       last->path, file->path);
    if (gap_s < -(sample_s + START_SLACK_S))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s starts %s before %s ends; give each a command of its own", file->path,
                       qn_format_duration(-gap_s).text, last->path);
    const double gap = gap_s > START_SLACK_S ? round(gap_s / sample_s) : 0;
    if (gap > (double)*room)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s starts %s after %s ends, which makes the gaps longer than the data; "
                       "give each observation a command of its own",
                       file->path, qn_format_duration(gap_s).text, last->path);
    if (gap > 0)
        qn_log(rt, QN_LOG_WARNING, "%s starts %s after %s ends; the time between is absent data",
               file->path, qn_format_duration(gap_s).text, last->path);
    *room -= (uint64_t)gap;
    qn_stretch_add(joined, QN_LOST, (uint64_t)gap, NULL, 0);
    return TRUE;
}

QnRecording *qn_recordings_join(const QnRuntime *rt, GPtrArray *files, GError **error)
{
    g_ptr_array_sort(files, by_start);
    const QnRecording *first = files->pdata[0];
    g_autoptr(QnRecording) joined = g_memdup2(first, sizeof *first);
    joined->path = g_strdup(first->path);
    joined->mhz = g_memdup2(first->mhz, first->channels * sizeof *first->mhz);
    joined->stretches = NULL;
    joined->lost = 0;
    joined->files = files;
    joined->pipe = NULL;
    uint64_t room = 0;
    for (guint i = 0; i < files->len; i++) {
        if (!may_join(first, files->pdata[i], error))
            return NULL;
        room += ((const QnRecording *)files->pdata[i])->samples;
    }
    for (guint i = 0; i < files->len; i++) {
        const QnRecording *file = files->pdata[i];
        if (i > 0 && !add_gap(rt, joined, files->pdata[i - 1], file, &room, error))
            return NULL;
        for (uint64_t at = 0; at < file->samples;) {
            const QnStretch stretch = qn_stretch_around(file, at);
            qn_stretch_add(joined, stretch.kind, stretch.count, stretch.file, stretch.stored);
            at += stretch.count;
        }
    }
    return g_steal_pointer(&joined);
}
