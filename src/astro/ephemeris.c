#include "astro/ephemeris.h"

#include <math.h>

#include "base/parallel.h"

enum {
    NODES = 8, /* The nodes of Lagrange's polynomial. The Moon's pull needs this many. */
};

struct QnEphemeris {
    double epoch;
    double first_day; /* After the epoch. */
    size_t n_days;    /* 0 if ERFA is asked for each time. */
    QnEarth days[];
};

static void fill_day(void *data, size_t day)
{
    QnEphemeris *ephemeris = data;
    ephemeris->days[day] =
        qn_earth_at((QnTime){ephemeris->epoch, (ephemeris->first_day + (double)day) * QN_DAY_S});
}

QnEphemeris *qn_ephemeris_new(const QnRuntime *rt, double epoch, double first_s, double last_s,
                              size_t uses, GError **error)
{
    const size_t days = (size_t)(floor(last_s / QN_DAY_S) - floor(first_s / QN_DAY_S)) + NODES;
    const size_t n_days = uses > days ? days : 0;
    g_autoptr(QnEphemeris) ephemeris = g_malloc(sizeof(QnEphemeris) + n_days * sizeof(QnEarth));
    *ephemeris = (QnEphemeris){epoch, floor(first_s / QN_DAY_S) - (NODES / 2.0 - 1), n_days};
    if (n_days > 0 && !qn_parallel_until_stopped(rt, n_days, fill_day, ephemeris, error))
        return NULL;
    return g_steal_pointer(&ephemeris);
}

/* The weight of a node at `at`. The nodes are at 0, 1, and so on. */
static double share_of(int node, double at)
{
    double above = 1;
    double below = 1;
    for (int other = 0; other < NODES; other++) {
        above *= other == node ? 1 : at - other;
        below *= other == node ? 1 : node - other;
    }
    return above / below;
}

QnEarth qn_ephemeris_at(const QnEphemeris *ephemeris, double time_s)
{
    if (ephemeris->n_days == 0)
        return qn_earth_at((QnTime){ephemeris->epoch, time_s});
    const double start_day = floor(time_s / QN_DAY_S) - (NODES / 2.0 - 1);
    const size_t first = (size_t)(start_day - ephemeris->first_day);
    g_assert(first + NODES <= ephemeris->n_days);
    QnEarth earth = {0};
    for (int node = 0; node < NODES; node++) {
        const QnEarth *day = &ephemeris->days[first + node];
        const double share = share_of(node, time_s / QN_DAY_S - start_day);
        earth.centre.einstein_s += share * day->centre.einstein_s;
        for (int i = 0; i < 3; i++) {
            earth.centre.place[i] += share * day->centre.place[i];
            earth.centre.from_sun[i] += share * day->centre.from_sun[i];
            earth.velocity[i] += share * day->velocity[i];
        }
    }
    return earth;
}
