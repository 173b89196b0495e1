/* row_times.c: finds the rows that a PSRFITS file has lost, from the times of those that it has.
 * Many writers leave the times 0, round them, or leave junk in a row. So a time counts only if it
 * lies a whole number of rows after the last one that did, and only if most of the others do. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "workloads/radio/files/formats.h"

static const double SLACK = 0.25;       /* In rows. */
static const double LONGEST_S = 864000; /* No observation has a row that is later. */

enum {
    LOST_FOR_EACH = 3, /* A file may have lost so many rows for each that it holds. */
    ROWS_FOR_A_DOUBT = 10,
};

typedef struct {
    uint64_t row, lost; /* So many rows are missing before this stored row. */
} Gap;

static double row_s(const QnRecording *recording)
{
    return recording->rows.spectra * recording->sample_s;
}

static gboolean is_whole(double rows, double most)
{
    return fabs(rows - round(rows)) <= SLACK && round(rows) >= 0 && round(rows) <= most;
}

/* Counts in *doubts the rows whose time fits no place. */
static gboolean find_gaps(const QnRuntime *rt, const QnRecording *recording, uint64_t rows,
                          double first_s, GArray *gaps, uint64_t *doubts, GError **error)
{
    uint64_t room = LOST_FOR_EACH * rows;
    double expected_s = first_s;
    for (uint64_t row = 1; row < rows; row++) {
        double seconds = 0;
        if (!qn_psrfits_row_time(recording, row, &seconds, error) || !qn_not_stopped(rt, error))
            return FALSE;
        expected_s += row_s(recording);
        const double lost = (seconds - expected_s) / row_s(recording);
        if (!is_whole(lost, (double)room)) {
            ++*doubts;
            continue;
        }
        const Gap gap = {row, (uint64_t)llround(lost)};
        if (gap.lost > 0)
            g_array_append_val(gaps, gap);
        room -= gap.lost;
        expected_s = seconds;
    }
    return TRUE;
}

static void open_gaps(const QnRuntime *rt, QnRecording *recording, const GArray *gaps)
{
    const uint64_t spectra = recording->rows.spectra;
    const uint64_t held = recording->samples;
    uint64_t stored = 0;
    for (guint i = 0; i < gaps->len; i++) {
        const Gap *gap = &g_array_index(gaps, Gap, i);
        qn_stretch_add(recording, QN_OBSERVED, gap->row * spectra - stored, recording, stored);
        qn_stretch_add(recording, QN_LOST, gap->lost * spectra, NULL, 0);
        stored = gap->row * spectra;
    }
    qn_stretch_add(recording, QN_OBSERVED, held - stored, recording, stored);
    const uint64_t lost = recording->lost / spectra;
    qn_log(rt, QN_LOG_WARNING,
           "%s has lost %" PRIu64 " row%s (%s), as its OFFS_SUB shows; the others keep their times",
           recording->path, lost, lost > 1 ? "s" : "",
           qn_format_duration((double)lost * row_s(recording)).text);
}

gboolean qn_psrfits_place_rows(const QnRuntime *rt, QnRecording *recording, GError **error)
{
    const uint64_t rows = (recording->samples - 1) / recording->rows.spectra + 1;
    double first_s = 0;
    double last_s = 0;
    if (!qn_psrfits_row_time(recording, 0, &first_s, error) ||
        !qn_psrfits_row_time(recording, rows - 1, &last_s, error))
        return FALSE;
    g_autoptr(GArray) gaps = g_array_new(FALSE, FALSE, sizeof(Gap));
    uint64_t doubts = 0;
    const double lost = (last_s - first_s) / row_s(recording) - (double)(rows - 1);
    if ((first_s != 0 || last_s != 0) && !is_whole(lost, 0) &&
        !find_gaps(rt, recording, rows, first_s, gaps, &doubts, error))
        return FALSE;
    const gboolean is_trusted = doubts <= MAX(rows / ROWS_FOR_A_DOUBT, 1) && gaps->len <= rows / 2;
    if (doubts > 0 || !is_trusted)
        qn_log(rt, QN_LOG_WARNING,
               "%s: the OFFS_SUB of %" PRIu64 " of its rows cannot be right; taking each such row "
               "to follow the one before it",
               recording->path, doubts + (is_trusted ? 0 : gaps->len));
    if (is_trusted && gaps->len > 0)
        open_gaps(rt, recording, gaps);
    /* Some writers leave out NSUBOFFS, and others start OFFS_SUB anew in each file. */
    const double before = first_s / row_s(recording) - 0.5;
    const gboolean tells_start = is_trusted && is_whole(before, LONGEST_S / row_s(recording));
    recording->mjd_fraction +=
        (tells_start ? fmax(round(before), recording->rows.before) : recording->rows.before) *
        row_s(recording) / 86400;
    return TRUE;
}
