/* randoms.h: randoms that come in several files, which are joined or split. */
#pragma once

#include "workloads/pairs/catalogue.h"
#include "workloads/pairs/survey.h"

/* Reads the origin's file and then each of `more_paths`, which may be NULL, with the same options.
 * Refuses two files of the same points. If the member is split, it also refuses a file that covers
 * another part of space than the rest. Free the points also after a failure. */
gboolean qn_member_read(const QnRuntime *rt, const QnPairsOrigin *origin, char *const *more_paths,
                        const QnPairsGeometry *geometry, QnReview review, QnPairsMember *member,
                        GError **error);
