/* order.h: comparisons for sorting. */
#pragma once

/* -1, 0 or 1, as a is below, equal to or above b. */
#define QN_ORDER(a, b) ((a) < (b) ? -1 : (a) > (b) ? 1 : 0)

/* Sorts doubles, or structs by a double that is their first member, into rising order. */
static inline int qn_compare_doubles(const void *left, const void *right)
{
    return QN_ORDER(*(const double *)left, *(const double *)right);
}
