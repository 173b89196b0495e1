/* rows.h: a window of a filterbank on the device, unpacked and cleaned there, as a row of bytes for
 * each live channel. While the window only moves forward, the file is read once. */
#pragma once

#include "workloads/radio/observation.h"
#include "workloads/radio/tools.h"

enum {
    QN_MOST_GATHERED = 256,
};

typedef struct {
    uint64_t span; /* The most samples that are covered at a time. */
    uint32_t load; /* The blocks that go to the device together. */
} QnRowSizes;

/* Sample t of row r is byte r * pitch + t - origin. */
typedef struct {
    QnBuffer *buffer;
    uint32_t pitch;
    int64_t origin;
} QnRowWindow;

typedef struct QnRows QnRows;

void qn_rows_need(const QnObservation *observation, const QnRowSizes *sizes, QnNeed *need);

/* Borrows its arguments. */
QnRows *qn_rows_new(const QnTools *tools, const QnObservation *observation, const QnRowSizes *sizes,
                    GError **error);
void qn_rows_free(QnRows *rows); /* Accepts NULL. */

/* Has the window hold the samples [first, end); outside the file they are QN_CLEAN_ZERO. It
 * compares a random strip of some loads with plain C, and so may fail with QN_ERROR_CHECK. */
gboolean qn_rows_cover(QnRows *rows, int64_t first, int64_t end, GError **error);
QnRowWindow qn_rows_window(const QnRows *rows);

/* The recording's length. For a pipe it is a bound, until the end has been covered. */
uint64_t qn_rows_samples(const QnRows *rows);
/* How many values have survived the cleaning, in a stretch that is covered. */
uint64_t qn_rows_kept(const QnRows *rows, uint64_t stretch);

/* Reads `count` bytes of each row, from `first` plus the row's delay on. `delays` may be NULL. */
gboolean qn_rows_gather(QnRows *rows, int64_t first, const uint32_t *delays, uint32_t count,
                        uint8_t *out, GError **error);
