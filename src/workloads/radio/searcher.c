#include "workloads/radio/searcher.h"

QnSearcher *qn_searcher_new(QnStream *stream, const QnSearch *search, GError **error)
{
    g_autoptr(QnSearcher) searcher = g_new0(QnSearcher, 1);
    searcher->search = search;
    searcher->expected = g_array_new(FALSE, FALSE, sizeof(double));
    searcher->sizes = qn_sizes_choose(search, qn_device_info(qn_stream_device(stream)),
                                      qn_stream_room_bytes(stream));
    const QnSizes *sizes = &searcher->sizes;
    QnTools *tools = &searcher->tools;
    if (!qn_tools_open(tools, stream, error) ||
        !(searcher->feed = qn_feed_new(tools, search->observation, &sizes->feed, error)))
        return NULL;
    if (search->has_bursts &&
        !(searcher->boxcars =
              qn_boxcars_new(tools, &search->boxcars, sizes->feed.batch, sizes->segment, error)))
        return NULL;
    if (search->ffa &&
        (!(searcher->whole = qn_buffer_new(stream, qn_sizes_whole_bytes(search, sizes), error)) ||
         !(searcher->ffa = qn_ffa_new(tools, search->ffa, sizes->slots, sizes->area, error))))
        return NULL;
    return qn_searcher_check(searcher, search->observation->dms->len - 1, NULL, error)
               ? g_steal_pointer(&searcher)
               : NULL;
}

void qn_searcher_free(QnSearcher *searcher)
{
    if (!searcher)
        return;
    qn_ffa_free(searcher->ffa);
    qn_buffer_free(searcher->whole);
    qn_boxcars_free(searcher->boxcars);
    qn_feed_free(searcher->feed);
    qn_tools_clear(&searcher->tools);
    g_array_unref(searcher->expected);
    g_free(searcher);
}

static void take_burst(void *detections, QnDetection detection)
{
    qn_detections_add(detections, QN_BURSTS, detection);
}

static void take_period(void *detections, QnDetection detection)
{
    qn_detections_add(detections, QN_PERIODS, detection);
}

typedef struct {
    uint32_t first, count;
    uint32_t first_folded, folded;
} Batch;

static QnRow slot_of(const QnSearcher *searcher, uint32_t slot, uint32_t sample)
{
    return (QnRow){searcher->whole, slot * searcher->search->ffa->samples + sample};
}

/* Adds the segment to the series that are to be folded. */
static gboolean gather(QnSearcher *searcher, const Batch *batch, const QnSeriesSegment *segment,
                       GError **error)
{
    const QnSearch *search = searcher->search;
    const uint64_t done = segment->start / search->summed;
    for (uint32_t slot = 0; slot < batch->folded && done < search->ffa->samples; slot++) {
        QnRow from =
            qn_feed_row(searcher->feed, batch->first_folded + slot * search->every - batch->first);
        from.offset += (uint32_t)(segment->start - segment->origin);
        if (!qn_tools_copy(&searcher->tools, from, slot_of(searcher, slot, (uint32_t)done),
                           (uint32_t)MIN(searcher->sizes.segment / search->summed,
                                         search->ffa->samples - done),
                           search->summed, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean run_segments(QnSearcher *searcher, const Batch *batch, QnSink *sink, GError **error)
{
    const QnSearch *search = searcher->search;
    g_autofree uint64_t *samples = g_new0(uint64_t, batch->count);
    uint64_t longest = 0;
    for (uint32_t i = 0; i < batch->count; i++) {
        samples[i] = qn_trial_samples(search->observation, batch->first + i);
        longest = MAX(longest, samples[i]);
    }
    if (!qn_feed_choose(searcher->feed, batch->first, batch->count, error) ||
        (searcher->boxcars &&
         !qn_boxcars_choose(searcher->boxcars, batch->first, samples, batch->count, error)))
        return FALSE;
    for (uint64_t start = 0; start < longest; start += searcher->sizes.segment) {
        const QnSeriesSegment segment = {qn_feed_row(searcher->feed, 0).buffer,
                                         searcher->sizes.feed.pitch,
                                         start - MIN(start, searcher->sizes.lead),
                                         start,
                                         search->boxcars.least,
                                         search->boxcars.typical_power};
        if (!qn_feed_fill(searcher->feed, segment.origin, error) ||
            !gather(searcher, batch, &segment, error) ||
            (searcher->boxcars && !qn_boxcars_search(searcher->boxcars, &segment, sink, error)))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_searcher_run(QnSearcher *searcher, uint32_t first, uint32_t count,
                         QnDetections *detections, GError **error)
{
    const QnSearch *search = searcher->search;
    const uint32_t before = qn_search_folded_before(search, first);
    const Batch batch = {first, count, before * search->every,
                         qn_search_folded_before(search, first + count) - before};
    QnSink bursts = {take_burst, detections, 0};
    QnSink periods = {take_period, detections, 0};
    gboolean ok = run_segments(searcher, &batch, &bursts, error);
    for (uint32_t slot = 0; ok && slot < batch.folded; slot++)
        ok = qn_ffa_search(searcher->ffa, slot_of(searcher, slot, 0), search->least_snr, slot,
                           error);
    ok = ok && (!batch.folded || qn_ffa_collect(searcher->ffa, batch.folded, batch.first_folded,
                                                search->every, &periods, error));
    qn_top_count_dropped(detections->all[QN_BURSTS], bursts.dropped);
    qn_top_count_dropped(detections->all[QN_PERIODS], periods.dropped);
    return ok;
}
