/* setup.h: what the counting kernel is told about a survey, when it is compiled and when it runs.
 */
#pragma once

#include "workloads/pairs/tally.h"

/* Whether the tiles hold each point's direction from the observer. */
gboolean qn_count_needs_directions(const QnSurvey *survey);

/* The number of edges that the kernel holds in local memory. */
uint32_t qn_count_edge_places(const QnSurvey *survey);

/* The compiler's options for all that the survey decides. */
char *qn_count_survey_options(const QnSurvey *survey);

/* The kernel's Setup, with the tables that follow it. A whole number of 32-bit words. */
GBytes *qn_count_setup(const QnSurvey *survey);
