/* holes.h: the regions where one catalogue has points and another has none, though neither chance
 * nor clustering would leave them empty. */
#pragma once

#include "workloads/pairs/rule.h"

typedef struct {
    double share;      /* Of the catalogue that has points there; 0 if there is no hole. */
    const char *place; /* Such as "on the sky". */
} QnHoles;

/* Finds how much of `filled` lies in the holes of `holed`, or beyond its edges. Both are fair
 * samples, as pointers to QnPoint. */
QnHoles qn_holes_find(const QnPairsRule *rule, const GPtrArray *holed, const GPtrArray *filled);
