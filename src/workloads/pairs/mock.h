/* mock.h: uniform random points from splitmix64, the same on every host. See docs/pairs.md. */
#pragma once

#include "task/workload.h"

typedef struct {
    uint64_t count; /* The points that are still to be written. */
    gboolean started;
    uint64_t seed, drawn;
    int64_t low[2], width[2]; /* The region's RA and Dec, in millionths of a degree. */
    double largest_cosine;    /* The largest cosine of Dec in the region. */
    double distances[2];      /* Zeros for none. */
    double box[3];            /* Zeros for the sky. */
} QnMock;

/* From the operand and options of `quern mock`. */
gboolean qn_mock_parse(const QnArgs *args, QnMock *mock, GError **error);

QnMock qn_mock_octant(uint64_t seed);

/* The next point on the sky, in degrees. */
void qn_mock_draw(QnMock *mock, double *ra, double *dec);

/* A random number in [0, 1). */
double qn_mock_uniform(QnMock *mock);

/* A QnProducer of the catalogue's text; `data` is a QnMock. */
gboolean qn_mock_write(void *data, GString *piece);
