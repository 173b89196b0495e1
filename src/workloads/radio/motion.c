#include "workloads/radio/motion.h"

#include <math.h>

#include "astro/sites.h"
#include "base/error.h"
#include "base/number.h"
#include "base/units.h"
#include "workloads/radio/files/formats.h"

static const double STEP_S = 20; /* A line between two steps is within 10 ns of the delay. */
static const double LONGEST_S = 10 * QN_DAY_S;
static const double EARTH_RADIUS_M[] = {6.3e6, 6.4e6};

enum {
    FIRST_UTC_MJD = 36934,
    AMBIGUOUS_ID = 9,
    MOST_SPACING_BITS = 20,
};

/* The position */

/* `units` is how many of the angle's hours or degrees make a turn. */
static double packed_of(double radians, double units)
{
    const double seconds = round(fabs(radians) / (2 * G_PI) * units * 3600e6) / 1e6;
    return copysign(floor(seconds / 3600) * 1e4 + fmod(floor(seconds / 60), 60) * 100 +
                        fmod(seconds, 60),
                    radians);
}

/* The site */

static gboolean is_on_earth(const double place_m[3])
{
    const double radius = sqrt(qn_dot(place_m, place_m));
    return radius > EARTH_RADIUS_M[0] && radius < EARTH_RADIUS_M[1];
}

static gboolean parse_site(const char *text, QnRecording *recording, GError **error)
{
    const QnSite *site = qn_site_named(text);
    g_auto(GStrv) parts = g_strsplit(text, ",", 4);
    gboolean is_place = g_strv_length(parts) == 3;
    for (int i = 0; is_place && i < 3; i++)
        is_place =
            qn_parse_number("", g_strstrip(parts[i]), -1e7, 1e7, &recording->site_m[i], NULL);
    if (!site && !(is_place && is_on_earth(recording->site_m)))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--site: '%s' is neither a known telescope, such as GBT or Parkes, nor a "
                       "place on the Earth as X,Y,Z in metres",
                       text);
    if (site) {
        recording->telescope_id = site->sigproc_id;
        qn_name_copy(recording->telescope, site->names[0]);
        memcpy(recording->site_m, site->fixed_m, sizeof site->fixed_m);
    }
    return TRUE;
}

/* The header's own place is the last resort, as some headers give none of a telescope's. */
static const double *place_of(const QnRecording *head, gboolean is_given)
{
    const QnSite *site = is_given ? NULL : qn_site_named(head->telescope);
    return site ? site->fixed_m : is_on_earth(head->site_m) ? head->site_m : NULL;
}

/* What barycentring lacks, and the cure; or NULL. */
static const char *lack_of(const QnRecording *head, gboolean has_site)
{
    const double mjd = head->mjd_day + head->mjd_fraction;
    if (!(mjd >= FIRST_UTC_MJD && mjd < QN_LAST_MJD))
        return "no start between the years 1960 and 2100";
    if (!qn_recording_has_position(head))
        return "no position; give --ra and --dec";
    return has_site ? NULL : "no telescope that quern knows; give --site";
}

static gboolean are_of_one_observation(const GPtrArray *recordings, GError **error)
{
    const QnRecording *head = recordings->pdata[0];
    for (guint i = 1; i < recordings->len; i++) {
        const QnRecording *other = recordings->pdata[i];
        const double days =
            other->mjd_day - head->mjd_day + other->mjd_fraction - head->mjd_fraction;
        if (other->barycentric != head->barycentric ||
            (!head->barycentric &&
             (fabs(days) > 60.0 / QN_DAY_S || other->ra != head->ra || other->dec != head->dec)))
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s and %s differ in their start, position or frame, and so cannot be "
                           "barycentred together; give each a command of its own",
                           head->path, other->path);
    }
    return TRUE;
}

/* The delay */

static double delay_at(const QnMotion *motion, double seconds)
{
    const QnTime tt = {motion->start_tt.mjd, motion->start_tt.seconds + seconds};
    const QnEarth earth = qn_earth_at(tt);
    const QnObserver observer = qn_observer_fixed_to(&earth, tt, motion->site_m);
    return qn_barycentre_delay(&observer, motion->direction);
}

static QnMotion *motion_new(const QnRecording *head, const double *site_m, double length_s)
{
    const size_t count = (size_t)(length_s / STEP_S) + 3;
    QnMotion *motion = g_malloc0(sizeof *motion + count * sizeof *motion->gains_s);
    const QnFrame frame = qn_frame_at(qn_sexagesimal_units(head->ra) * G_PI / 12,
                                      qn_sexagesimal_units(head->dec) * G_PI / 180);
    const double days = floor(head->mjd_fraction);
    const QnTime utc = {head->mjd_day + days, (head->mjd_fraction - days) * QN_DAY_S};
    memcpy(motion->site_m, site_m, sizeof motion->site_m);
    memcpy(motion->direction, frame.out, sizeof motion->direction);
    motion->start_tt = qn_tt_of_utc(utc);
    const double first_s = delay_at(motion, 0);
    const double span_s = fmax(length_s, 1);
    motion->start_delay_s = motion->start_tt.seconds - utc.seconds + first_s;
    motion->v_over_c = (first_s - delay_at(motion, span_s)) / span_s;
    motion->n_gains = count;
    for (size_t i = 1; i < count; i++)
        motion->gains_s[i] = delay_at(motion, (double)i * STEP_S) - first_s;
    return motion;
}

gboolean qn_motion_settle(const QnRuntime *rt, const QnFrameRequest *request, GPtrArray *recordings,
                          QnMotion **motion, GError **error)
{
    const QnRecording *head = recordings->pdata[0];
    double length_s = 0;
    for (guint i = 0; i < recordings->len; i++) {
        QnRecording *recording = recordings->pdata[i];
        if (request->site && !parse_site(request->site, recording, error))
            return FALSE;
        recording->ra = request->has_position ? packed_of(request->ra, 24) : recording->ra;
        recording->dec = request->has_position ? packed_of(request->dec, 360) : recording->dec;
        if (!recording->is_pipe)
            length_s = fmax(length_s, (double)recording->samples * recording->sample_s);
    }
    if (request->choice == QN_TOPOCENTRIC)
        return TRUE;
    const double *site_m = place_of(head, request->site != NULL);
    const char *lack = head->barycentric ? NULL : lack_of(head, site_m != NULL);
    if (!site_m && head->telescope_id == AMBIGUOUS_ID && !head->barycentric && !lack_of(head, TRUE))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s has the telescope_id 9, which stands for the ATA, Green Bank's 140-foot "
                       "dish or Effelsberg's LOFAR station; give --site ATA, GB140 or X,Y,Z, or "
                       "--frame topocentric",
                       head->path);
    if (lack && request->choice == QN_BARYCENTRIC)
        return qn_fail(error, QN_ERROR_INPUT, "%s cannot be barycentred, as it names %s",
                       head->path, lack);
    if (lack) {
        qn_log(rt, *head->telescope || head->telescope_id ? QN_LOG_WARNING : QN_LOG_INFO,
               "not barycentring %s, as it names %s", head->path, lack);
        return TRUE;
    }
    if (!are_of_one_observation(recordings, error))
        return FALSE;
    if (!head->barycentric && length_s > LONGEST_S)
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s lasts %s, and barycentring takes %s; give --frame topocentric",
                       head->path, qn_format_duration(length_s).text,
                       qn_format_duration(LONGEST_S).text);
    *motion = head->barycentric ? NULL : motion_new(head, site_m, length_s);
    return TRUE;
}

void qn_motion_hash(const QnMotion *motion, GChecksum *hash)
{
    for (int i = 0; motion && i < 3; i++) {
        const int64_t rounded[] = {llround(motion->site_m[i]), llround(1e10 * motion->direction[i]),
                                   llround(1e3 * motion->start_tt.seconds),
                                   llround(motion->start_tt.mjd)};
        g_checksum_update(hash, (const guchar *)rounded, sizeof rounded);
    }
}

double qn_motion_elapsed_s(const QnMotion *motion, double seconds)
{
    if (!motion)
        return seconds;
    const double step = floor(seconds / STEP_S);
    if (step < 0 || step + 1 >= (double)motion->n_gains)
        return seconds + delay_at(motion, seconds) - delay_at(motion, 0);
    const double *gains = motion->gains_s + (size_t)step;
    return seconds + gains[0] + (gains[1] - gains[0]) * (seconds / STEP_S - step);
}

double qn_motion_doppler(const QnMotion *motion)
{
    return motion ? 1 + motion->v_over_c : 1;
}

QnResampling *qn_motion_resampling(const QnMotion *motion, double sample_s, uint64_t samples)
{
    if (!motion)
        return NULL;
    const uint32_t bits = (uint32_t)CLAMP(floor(log2(STEP_S / sample_s)), 0, MOST_SPACING_BITS);
    const size_t count = (samples >> bits) + 2;
    QnResampling *resampling = g_malloc(sizeof *resampling + count * sizeof *resampling->shifts);
    *resampling = (QnResampling){bits, count};
    for (size_t i = 0; i < count; i++) {
        const double wanted_s = (double)(i << bits) * sample_s;
        double shift_s = 0;
        for (int round = 0; round < 3; round++)
            shift_s -= qn_motion_elapsed_s(motion, wanted_s + shift_s) - wanted_s;
        resampling->shifts[i] = llround(ldexp(shift_s / sample_s, QN_SHIFT_BITS));
    }
    return resampling;
}
