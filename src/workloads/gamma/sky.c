/* sky.c: the observer moves mostly in the ecliptic, so what counts is a direction's projection on
 * that plane. The points lie in rows of one latitude, which are far apart near the ecliptic. */
#include "workloads/gamma/sky.h"

#include <erfa.h>
#include <erfam.h>
#include <math.h>

#include "base/error.h"
#include "search/axis.h"
#include "workloads/gamma/metric.h"

enum {
    MOST_POINTS = 1 << 24,
    STRIPS = 1024, /* Strips of latitude, over which the spacing is integrated. */
};

static const double LEAST_RADIUS = 1e-12;

typedef struct {
    const QnSkyCircle *circle;
    const QnPhoton *list;
    double freq;
} Measuring;

/* The phase's derivatives by the direction's three components in the ecliptic's frame. */
static void direction_slopes(const void *user, size_t photon, double *slopes)
{
    const Measuring *measuring = user;
    for (int i = 0; i < 3; i++)
        slopes[i] = measuring->freq * qn_dot(measuring->circle->to_ecliptic[i],
                                             measuring->list[photon].observer.place);
}

static void measure(QnSkyCircle *circle, const QnPhotonPairs *pairs, double freq, double mismatch)
{
    double metric[9];
    qn_pairs_metric(pairs, direction_slopes, &(Measuring){circle, pairs->photons->list, freq}, 3,
                    metric);
    const double in_plane =
        (metric[0] + metric[4]) / 2 + hypot((metric[0] - metric[4]) / 2, metric[1]);
    circle->in_plane = sqrt(in_plane / mismatch) / 2;
    circle->across = sqrt(metric[8] / mismatch) / 2;
}

static double half_width(const QnSkyCircle *circle, double latitude)
{
    const double room =
        pow(sin(circle->radius / 2), 2) - pow(sin((latitude - circle->latitude) / 2), 2);
    const double share = fmax(room, 0) / (cos(latitude) * cos(circle->latitude));
    return share < 1 ? 2 * asin(sqrt(share)) : G_PI;
}

/* Adds a row's points and returns their count. If `points` is NULL, it only counts. */
static uint64_t add_row(QnSkyCircle *circle, double low, double middle, double high, GArray *points)
{
    const double widest_at = asin(CLAMP(sin(circle->latitude) / cos(circle->radius), -1, 1));
    const double half = half_width(circle, CLAMP(widest_at, low, high));
    const QnAxis row =
        qn_axis_over((QnRange){circle->longitude - half, circle->longitude + half, 0},
                     1 / (circle->in_plane * cos(CLAMP(0, low, high))));
    for (uint64_t i = 0; points && i < row.count; i++) {
        double ecliptic[3];
        double equatorial[3];
        QnSkyPoint point;
        eraS2c(qn_axis_at(&row, i), middle, ecliptic);
        eraTrxp(circle->to_ecliptic, ecliptic, equatorial);
        eraC2s(equatorial, &point.ra, &point.dec);
        point.ra = eraAnp(point.ra);
        g_array_append_val(points, point);
    }
    return row.count;
}

/* As add_row, for all rows. The count stops soon after MOST_POINTS. */
static uint64_t add_rows(QnSkyCircle *circle, GArray *points)
{
    const double low = fmax(circle->latitude - circle->radius, -G_PI / 2);
    const double strip = (fmin(circle->latitude + circle->radius, G_PI / 2) - low) / STRIPS;
    double rows_below[STRIPS + 1] = {0};
    for (int i = 0; i < STRIPS; i++) {
        const double latitude = low + (i + 0.5) * strip;
        rows_below[i + 1] = rows_below[i] + strip * (1e-6 + hypot(circle->in_plane * sin(latitude),
                                                                  circle->across * cos(latitude)));
    }
    const uint64_t halves = 2 * (uint64_t)ceil(rows_below[STRIPS]);
    double edges[3] = {0, 0, low};
    int at = 0;
    uint64_t count = 0;
    for (uint64_t half = 1; half <= halves && count <= MOST_POINTS; half++) {
        const double wanted = rows_below[STRIPS] * (double)half / (double)halves;
        while (at < STRIPS - 1 && rows_below[at + 1] < wanted)
            at++;
        edges[0] = edges[1];
        edges[1] = edges[2];
        edges[2] =
            low + strip * (at + (wanted - rows_below[at]) / (rows_below[at + 1] - rows_below[at]));
        if (half % 2 == 0)
            count += add_row(circle, edges[0], edges[1], edges[2], points);
    }
    return count;
}

gboolean qn_sky_circle_init(QnSkyCircle *circle, const QnPhotonPairs *pairs, QnSkyPoint centre,
                            double radius, double freq, double mismatch, GError **error)
{
    *circle = (QnSkyCircle){.centre = centre, .count = 1, .radius = radius};
    if (radius < LEAST_RADIUS)
        return TRUE;
    eraEcm06(ERFA_DJ00, 0, circle->to_ecliptic);
    eraEqec06(ERFA_DJ00, 0, centre.ra, centre.dec, &circle->longitude, &circle->latitude);
    measure(circle, pairs, freq, mismatch);
    circle->count = add_rows(circle, NULL);
    return circle->count <= MOST_POINTS ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--radius: the circle needs over %d points; make it or --window smaller",
                   MOST_POINTS);
}

GArray *qn_sky_circle_points(QnSkyCircle *circle)
{
    GArray *points = g_array_sized_new(FALSE, FALSE, sizeof(QnSkyPoint), (guint)circle->count);
    if (circle->radius < LEAST_RADIUS)
        g_array_append_val(points, circle->centre);
    else
        add_rows(circle, points);
    return points;
}
