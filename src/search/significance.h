/* significance.h: when a search over templates announces a find. */
#pragma once

/* A candidate's false alarms are how many candidates as good the same search of noise would give.
 * The best candidate is significant if it has fewer than this, and nothing casts doubt on it. */
#define QN_FALSE_ALARMS 0.01
