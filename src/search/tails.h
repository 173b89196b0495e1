/* tails.h: how likely noise is to exceed a level. Chances are natural logarithms. */
#pragma once

#include <stdint.h>

/* For a sum of `terms` powers, each of which is exponential with a mean of 1. */
double qn_log_power_tail(uint32_t terms, double sum);
double qn_power_with_tail(uint32_t terms, double log_chance);

/* For a normal deviate. A chance of a half or more gives 0. */
double qn_log_normal_tail(double sigma);
double qn_sigma_with_tail(double log_chance);
