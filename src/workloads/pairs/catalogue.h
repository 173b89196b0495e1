/* catalogue.h: from a table's columns to points. */
#pragma once

#include "astro/angles.h"
#include "base/lengths.h"
#include "table/table.h"
#include "workloads/pairs/points.h"

typedef enum {
    QN_ON_SKY,      /* RA and Dec. */
    QN_AT_REDSHIFT, /* RA, Dec and a redshift. */
    QN_AT_DISTANCE, /* RA, Dec and a distance; or x, y and z if the columns are so named. */
    QN_IN_BOX,      /* x, y and z. */
    QN_CARTESIAN,   /* x, y and z, with no box. */
} QnCoordinates;

static inline gboolean qn_coordinates_are_cartesian(QnCoordinates coordinates)
{
    return coordinates == QN_IN_BOX || coordinates == QN_CARTESIAN;
}

/* The checks that --allow turns off. */
typedef enum {
    QN_ALLOW_NAMES = 1 << 0,
    QN_ALLOW_UNITS = 1 << 1,
    QN_ALLOW_SENTINELS = 1 << 2,
    QN_ALLOW_BOX = 1 << 3,
    QN_ALLOW_SHARED = 1 << 4,
    QN_ALLOW_COVERAGE = 1 << 5,
    QN_ALLOW_FIELDS = 1 << 6,
    QN_ALLOW_PATCHES = 1 << 7,
} QnAllowance;

typedef struct {
    QnCoordinates coordinates;
    QnAngleUnit unit; /* If it is unknown, the file's unit holds, or else degrees. */
    double omega_m;
    double distance_scale;           /* Multiplies the third column, or x, y and z. */
    gboolean is_scaled;              /* The user gave the scale. */
    const QnLengthUnit *length_unit; /* Of the bins and the box; or NULL. */
    /* With no `length_unit`, all stated units must be one. The first reader to meet one stores it
     * here. The pointer may be NULL. */
    const QnLengthUnit *_Atomic *stated_unit;
    double top_edge; /* Of the bins. */
    double box[3];
    gboolean must_fill_box; /* No randoms say which part of the box the points are in. */
    unsigned allowed;       /* QnAllowance flags. */
} QnPairsGeometry;

/* Columns are names, or numbers from 1. */
typedef struct {
    char *path;
    char *columns; /* With commas between; NULL to go by their names. */
    char *weights; /* An expression, or columns with '*' between; or NULL. */
    char *where;   /* An expression, or NULL. */
    char *patch;   /* Or NULL. */
    char *bits;    /* Columns of 64-bit integers, with commas between; or NULL. */
    /* For messages: "--random-" and "2" make --random-weights2. */
    const char *prefix, *suffix;
} QnPairsOrigin;

/* The review's records are QnPoint. Free the points and bits also after a failure. */
gboolean qn_catalogue_read(const QnRuntime *rt, const QnPairsOrigin *origin,
                           const QnPairsGeometry *geometry, QnReview review, QnCatalogue *catalogue,
                           GError **error);
