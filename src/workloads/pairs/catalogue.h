/* catalogue.h: from a table's columns to points. */
#pragma once

#include "astro/angles.h"
#include "table/table.h"
#include "workloads/pairs/points.h"

typedef enum {
    QN_ON_SKY,      /* RA and Dec. */
    QN_AT_REDSHIFT, /* RA, Dec and a redshift. */
    QN_AT_DISTANCE, /* RA, Dec and a distance. */
    QN_IN_BOX,      /* x, y and z. */
} QnCoordinates;

typedef struct {
    QnCoordinates coordinates;
    QnAngleUnit unit; /* If it is unknown, the file's unit holds, or else degrees. */
    double omega_m;
    double distance_scale; /* Multiplies the third column. */
    double box[3];
} QnPairsGeometry;

/* Columns are names, or numbers from 1. */
typedef struct {
    char *path;
    char *columns; /* With commas between; NULL to go by their names. */
    char *weights; /* With '*' between; or NULL. */
    char *patch;   /* Or NULL. */
    /* For messages: "--random-" and "2" make --random-weights2. */
    const char *prefix, *suffix;
} QnPairsOrigin;

/* The review's records are QnPoint. Free the points also after a failure. */
gboolean qn_catalogue_read(const QnRuntime *rt, const QnPairsOrigin *origin,
                           const QnPairsGeometry *geometry, QnReview review, QnCatalogue *catalogue,
                           GError **error);
