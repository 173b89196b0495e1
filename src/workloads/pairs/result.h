/* result.h: counts and their estimate as JSON, and as the files that `quern pairs` and `quern
 * combine` write. None names a file, a device or a time, so equal counts give equal bytes. */
#pragma once

#include "task/workload.h"
#include "workloads/pairs/counts.h"

typedef enum {
    QN_FILE_TABLE,
    QN_FILE_PLOT,
    QN_FILE_COVARIANCE,
    QN_FILE_SAMPLES,
    QN_FILE_COUNTS,
    QN_RESULT_FILES, /* The files that follow need more than the counts. */
    QN_FILE_RR = QN_RESULT_FILES,
    QN_FILE_LABELS,
    QN_FILES,
} QnPairsFile;

extern const char *const qn_pairs_file_options[QN_FILES];

/* clang-format off */
#define QN_RESULT_OPTIONS                                                                          \
    {"output", "FILE", "write the table here and not to stdout; also -o", QN_TEXT},                \
    {"plot", "FILE", "draw the correlation, with error bars, as SVG", QN_TEXT},                    \
    {"covariance", "FILE", "write the jackknife's covariance matrix here", QN_TEXT},               \
    {"samples", "FILE", "write each patch's label and centre here, and the result without it",     \
     QN_TEXT},                                                                                     \
    {"save-counts", "FILE", "write all the counts here, for `quern combine`", QN_TEXT}
/* clang-format on */

/* Sets the outcome's result, and adds the table and each of the first QN_RESULT_FILES `paths` that
 * is not NULL. The summary names all QN_FILES paths. With `as_arrays`, arrays take the place of the
 * JSON's rows and matrices, and of a table on stdout. */
void qn_counts_report(const QnCounts *counts, char *const paths[QN_FILES], gboolean as_arrays,
                      QnOutcome *outcome);
