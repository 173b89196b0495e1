/* ll.h: the Lucas-Lehmer test of 2^p - 1. */
#pragma once

#include "task/workload.h"

extern const QnWorkload qn_ll_workload;
extern const QnPhase qn_ll_phase;
