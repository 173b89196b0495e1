/* fields.h: the separate fields of a survey on the sky, and whether each has its share of the
 * randoms. Where one has not, the estimator takes the difference for clustering. */
#pragma once

#include <glib.h>

typedef struct {
    double ra_deg, dec_deg;          /* Of its centre. */
    double data_share, random_share; /* Of all the weight. */
} QnSkyField;

typedef struct {
    /* What the uneven shares add to the correlation; 0 if chance or clustering explains them. */
    double bias;
    QnSkyField odd; /* If there is a bias, the field that is furthest from its share. */
} QnFieldBalance;

/* `data` and `randoms` are fair samples, as pointers to QnPoint. */
QnFieldBalance qn_sky_fields_weigh(const GPtrArray *data, const GPtrArray *randoms);
