#include "astro/cosmology.h"

#include <glib.h>
#include <math.h>

static const double HUBBLE_DISTANCE = 2997.92458; /* c / (100 km/s), in Mpc. */

/* The upper half of the 16-point Gauss-Legendre rule. */
static const struct {
    double node, weight;
} RULE[] = {
    {0.09501250983763745, 0.18945061045506859}, {0.2816035507792589, 0.1826034150449236},
    {0.45801677765722737, 0.16915651939500262}, {0.6178762444026438, 0.14959598881657676},
    {0.755404408355003, 0.12462897125553403},   {0.8656312023878318, 0.09515851168249259},
    {0.9445750230732326, 0.062253523938647706}, {0.9894009349916499, 0.027152459411754037},
};

static double integrand(double u, double omega_m)
{
    const double cube = u * u * u;
    return 2 / sqrt(omega_m + (1 - omega_m) * cube * cube);
}

/* With u = 1 / sqrt(1 + z), dz / E(z) becomes smooth and bounded at any redshift. */
double qn_comoving_distance(double redshift, double omega_m)
{
    const double half_width = redshift / (1 + redshift + sqrt(1 + redshift)) / 2;
    const double middle = 1 - half_width;
    double sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(RULE); i++) {
        const double offset = half_width * RULE[i].node;
        sum += RULE[i].weight *
               (integrand(middle - offset, omega_m) + integrand(middle + offset, omega_m));
    }
    return HUBBLE_DISTANCE * half_width * sum;
}
