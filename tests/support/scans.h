/* scans.h: what the tests of gamma and waves share. */
#pragma once

#include "search/scan.h"
#include "support/sources.h"

/* The rows of a table with tabs or commas, after its first line, as a GStrv each. */
GPtrArray *read_rows(const char *dir, const char *name);
double cell(const GPtrArray *rows, size_t row, size_t column);

/* The job of a command line, ready to run. A word that names a file of `dir` stands for it. */
QnJob *prepared_job(Rig *rig, const QnWorkload *workload, const char *dir, const char *words);

/* The best detections of an engine of `lines` lines, given the rows `each` at a time. */
GArray *scan_all(Rig *rig, const QnScan *scan, uint32_t lines, uint64_t each);

/* The list is exactly the first `count` detections of `all`. */
void assert_first_detections(const GArray *list, const GArray *all, guint count);

/* A damaged state is caught in either phase, and a killed job resumes; each to `want`'s result. The
 * command has --json. */
void assert_recovers(const char *dir, const char *command, uint64_t rows, const Quern *want);

/* These three are for a search that has run with --json. The first asserts that there is no doubt.
 * The second takes a candidate in doubt as well. The third asserts that the best candidate stands
 * out, and is announced as significant only if it returns NULL. */
gboolean is_significant(const Quern *quern);
gboolean stands_out(const Quern *quern);
const char *doubt_of(const Quern *quern);

typedef struct {
    double count, sum, squares;
} Moments;

void moments_add(Moments *moments, double value);
/* To within five standard errors, for values with that excess kurtosis. */
void assert_moments(const Moments *moments, double mean, double variance, double kurtosis);
