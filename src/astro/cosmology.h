/* cosmology.h: distances in a flat universe of matter and a cosmological constant. */
#pragma once

/* Returns Mpc/h. Gives the same bits on every host. */
double qn_comoving_distance(double redshift, double omega_m);
