/* sentinels.h: the numbers with which catalogues mark a missing value, such as -99 and -999.9. */
#pragma once

#include <glib.h>

/* For a column that cannot hold such a number in earnest. */
gboolean qn_is_sentinel(double value);

enum {
    QN_SENTINEL_FAMILIES = 9,
};

/* A coordinate may equal a sentinel by chance, so it is judged by the other rows' values. A census
 * of one column starts as zeros, and threads may share it. */
typedef struct {
    gboolean of_redshifts;
    struct {
        _Atomic double mark;     /* One of the family's marks that some row has. */
        _Atomic size_t marked;   /* The rows that have any of the marks. */
        _Atomic size_t rounded;  /* The other rows near the marks with at most one decimal. */
        _Atomic gboolean is_met; /* Some other row is near the marks. */
    } families[QN_SENTINEL_FAMILIES];
} QnSentinelCensus;

void qn_census_add(QnSentinelCensus *census, double value);

/* How many rows have a sentinel that is far from all other values, or far more frequent than
 * rounding explains. Sets *mark to the sentinel, unless there are none. */
size_t qn_census_missing(const QnSentinelCensus *census, double *mark);
