/* tools.h: the device code that radio's parts share: radio_group.cl and radio_series.cl. */
#pragma once

#include "device/launch.h"
#include "search/top.h"
#include "workloads/radio/files/recording.h"
#include "workloads/radio/resampling.h"

enum {
    QN_RADIO_ITEMS = QN_PORTABLE_ITEMS, /* Also the cells of a stratum. */
};

typedef struct {
    float score, snr;
    uint32_t place, detail;
} QnDeviceDetection;

extern const QnSource qn_cl_radio_group; /* It comes before every other source of a program. */

/* Appends -DWIDEST and -DWIDTHS. */
void qn_define_widths(GString *options, const uint32_t *widths, uint32_t count);

/* Floats of a buffer from `offset` on. */
typedef struct {
    QnBuffer *buffer;
    uint32_t offset;
} QnRow;

typedef struct {
    QnStream *stream;
    QnKernel *kernels[6];
} QnTools;

gboolean qn_tools_open(QnTools *tools, QnStream *stream, GError **error);
void qn_tools_clear(QnTools *tools);

gboolean qn_tools_make(const QnTools *tools, const QnRecipe *recipe, uint32_t first, uint32_t count,
                       QnRow to, GError **error);
gboolean qn_tools_copy(const QnTools *tools, QnRow from, QnRow to, uint32_t count, uint32_t summed,
                       GError **error);

/* `shifts` holds those of the resampling. */
gboolean qn_tools_resample(const QnTools *tools, const QnResampling *resampling, QnBuffer *shifts,
                           QnRow from, uint32_t to_offset, uint32_t count, GError **error);

/* Makes `count` sums of `summed` samples for each of `rows` trials, which `trials` lists from
 * `first_listed` on. The first row of `from` has `first_trial`. */
typedef struct {
    QnRow from, to;
    uint32_t from_pitch, to_pitch;
    QnBuffer *trials;
    uint32_t first_trial, first_listed, rows;
    uint32_t count, summed;
} QnListedSums;

gboolean qn_tools_sum_listed(const QnTools *tools, const QnListedSums *sums, GError **error);

/* Moves `count` bytes of each row to the row's start, from `by` on. All are multiples of 16. */
gboolean qn_tools_slide(const QnTools *tools, QnBuffer *buffer, uint32_t rows, uint64_t pitch,
                        uint64_t by, uint64_t count, GError **error);

/* A list of the best has a count for each stratum, then each one's best, and so on to `kept`. */
uint64_t qn_best_bytes(uint64_t strata, uint32_t kept);
gboolean qn_tools_keep_best(const QnTools *tools, QnBuffer *cells, uint32_t strata, QnBuffer *best,
                            uint32_t first_stratum, uint32_t kept, GError **error);

/* Where detections go. */
typedef struct {
    void (*take)(void *user, QnDetection detection);
    void *user;
    uint64_t dropped;
} QnSink;

/* Reads a list of the best from the device, as QnDetection whose `trial` is their stratum. Adds
 * what the list had no room for to the sink's `dropped`. */
GArray *qn_best_read(QnBuffer *best, uint32_t strata, uint32_t kept, QnSink *sink, GError **error);
