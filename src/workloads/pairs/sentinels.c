#include "workloads/pairs/sentinels.h"

#include <math.h>

enum {
    REDSHIFT_FAMILY = QN_SENTINEL_FAMILIES - 1,
    FAMILY_MARKS = 4,
    CHANCE_ROWS = 10, /* So many rows may have a mark by chance, among others that are near it. */
};

static const double NEAR = 0.1; /* As a share of a family's first mark. */

/* The marks of a family lie close together. A 0 ends a shorter family. */
static const double FAMILIES[QN_SENTINEL_FAMILIES][FAMILY_MARKS] = {
    {-99, -99.9, -99.99, -99.999},
    {-999, -999.9, -999.99, -999.999},
    {-9999, -9999.9, -9999.99},
    {-99999},
    {-999999},
    {-9999999},
    {-1e20},
    {-1e30},
    [REDSHIFT_FAMILY] = {9.99, 9.999, 9.9999},
};

static gboolean is_stored_as(double value, double number)
{
    return value == number || value == (float)number;
}

static gboolean is_near(double value, size_t family)
{
    return fabs(value - FAMILIES[family][0]) <= NEAR * fabs(FAMILIES[family][0]);
}

static gboolean is_mark(double value, size_t family)
{
    for (size_t i = 0; i < FAMILY_MARKS && FAMILIES[family][i] != 0; i++) {
        if (is_stored_as(value, FAMILIES[family][i]))
            return TRUE;
    }
    return FALSE;
}

/* The family of negative marks that the value is near, or -1. */
static int family_near(double value)
{
    for (int family = 0; family < REDSHIFT_FAMILY && value <= (1 - NEAR) * FAMILIES[family][0];
         family++) {
        if (is_near(value, family))
            return family;
    }
    return -1;
}

gboolean qn_is_sentinel(double value)
{
    const int family = family_near(value);
    return family >= 0 && is_mark(value, family);
}

/* Most rows write nothing, so threads seldom contend. */
void qn_census_add(QnSentinelCensus *census, double value)
{
    if (value >= 0 && !census->of_redshifts)
        return;
    const int family = census->of_redshifts && is_near(value, REDSHIFT_FAMILY) ? REDSHIFT_FAMILY
                                                                               : family_near(value);
    if (family < 0)
        return;
    if (is_mark(value, family)) {
        census->families[family].mark = value;
        census->families[family].marked++;
        return;
    }
    if (!census->families[family].is_met)
        census->families[family].is_met = TRUE;
    if (is_stored_as(value, round(10 * value) / 10))
        census->families[family].rounded++;
}

size_t qn_census_missing(const QnSentinelCensus *census, double *mark)
{
    for (size_t family = 0; family < QN_SENTINEL_FAMILIES; family++) {
        const size_t chance =
            census->families[family].is_met ? CHANCE_ROWS + census->families[family].rounded : 0;
        if (census->families[family].marked > chance) {
            *mark = census->families[family].mark;
            return census->families[family].marked;
        }
    }
    return 0;
}
