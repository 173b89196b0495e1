#include "io/sources.h"

#include <zlib.h>

#include "base/error.h"
#include "base/parallel.h"

/* The wait for the sums of small files, which the first checkpoint then has. */
static const double MOMENT_S = 0.25;
static const double POLL_S = 0.002;
/* A sum reads the files a second time, and saves only the work done so far, and only if a file is
 * moved. So each second of work pays for this many bytes, which is a tenth of what a disk reads. */
static const double BYTES_A_SECOND = 20e6;

enum {
    PIECE_BYTES = 1 << 20,
    SMALL_BYTES = 256 << 20, /* These are summed in about a moment. */
    NO_SUM = -1,
};

typedef struct {
    char *path;
    char *stamp;
    int64_t sum; /* The file's CRC-32, or NO_SUM. */
    gboolean is_streamed;
} Source;

/* The background job has a list of its own, since it may outlive the QnSources. */
typedef struct {
    GArray *files;
    _Atomic gboolean is_cancelled;
} Summing;

struct QnSources {
    GArray *files;
    QnBackgroundJob *job;
    Summing *summing; /* It belongs to the background job. */
};

static void source_clear(void *data)
{
    Source *source = data;
    g_free(source->path);
    g_free(source->stamp);
}

static GArray *new_list(void)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(Source));
    g_array_set_clear_func(files, source_clear);
    return files;
}

static Source *source_at(const GArray *files, guint index)
{
    return &g_array_index(files, Source, index);
}

QnSources *qn_sources_new(void)
{
    QnSources *sources = g_new0(QnSources, 1);
    sources->files = new_list();
    return sources;
}

void qn_sources_free(QnSources *sources)
{
    if (sources->summing)
        sources->summing->is_cancelled = TRUE;
    qn_background_job_free(sources->job);
    g_array_unref(sources->files);
    g_free(sources);
}

/* Stamps */

void qn_sources_add(QnSources *sources, const char *path, gboolean is_streamed)
{
    char *stamp = qn_file_stamp(path);
    if (stamp)
        g_array_append_vals(sources->files, &(Source){g_strdup(path), stamp, NO_SUM, is_streamed},
                            1);
}

void qn_sources_keep_streamed(QnSources *sources)
{
    for (guint i = sources->files->len; i-- > 0;) {
        if (!source_at(sources->files, i)->is_streamed)
            g_array_remove_index(sources->files, i);
    }
}

gboolean qn_sources_are_unchanged(const QnSources *sources, GError **error)
{
    for (guint i = 0; i < sources->files->len; i++) {
        const Source *source = source_at(sources->files, i);
        g_autofree char *now = qn_file_stamp(source->path);
        if (g_strcmp0(now, source->stamp) != 0)
            return qn_fail(error, QN_ERROR_CHANGED, "%s was %s while the job was reading it",
                           source->path, now ? "changed or replaced" : "moved or deleted");
    }
    return TRUE;
}

void qn_sources_blame(const QnSources *sources, GError **error)
{
    g_autoptr(GError) change = NULL;
    if (qn_error_is(*error, QN_ERROR_STOPPED) || qn_sources_are_unchanged(sources, &change))
        return;
    g_clear_error(error);
    qn_fail_with(error, &change);
}

/* Sums */

static int64_t sum_of(const char *path, const _Atomic gboolean *is_cancelled)
{
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_READ | QN_OPEN_NO_WAIT);
    g_autofree Bytef *piece = g_malloc(PIECE_BYTES);
    for (uLong sum = 0; !*is_cancelled;) {
        const int64_t count = qn_fd_read(fd, piece, PIECE_BYTES);
        if (count <= 0)
            return count == 0 ? (int64_t)sum : NO_SUM;
        sum = crc32_z(sum, piece, (size_t)count);
    }
    return NO_SUM;
}

static void sum_files(void *data)
{
    Summing *summing = data;
    for (guint i = 0; i < summing->files->len; i++) {
        Source *source = source_at(summing->files, i);
        if (source->sum == NO_SUM)
            source->sum = sum_of(source->path, &summing->is_cancelled);
    }
}

static void summing_free(void *data)
{
    g_array_unref(((Summing *)data)->files);
    g_free(data);
}

/* TRUE once the background job is over. */
static gboolean collect_sums(QnSources *sources)
{
    const Summing *summed = qn_background_job_result(sources->job);
    for (guint i = 0; summed && i < summed->files->len; i++)
        source_at(sources->files, i)->sum = source_at(summed->files, i)->sum;
    return summed != NULL;
}

static void start_summing(QnSources *sources)
{
    if (sources->job || sources->files->len == 0)
        return;
    sources->summing = g_new0(Summing, 1);
    sources->summing->files = new_list();
    for (guint i = 0; i < sources->files->len; i++) {
        const Source *source = source_at(sources->files, i);
        const Source copy = {.path = g_strdup(source->path), .sum = source->sum};
        g_array_append_val(sources->summing->files, copy);
    }
    sources->job = qn_background_job_start(sum_files, sources->summing, summing_free);
}

void qn_sources_start_summing(QnSources *sources, double worked_s)
{
    if (sources->job || sources->files->len == 0)
        return;
    uint64_t bytes = 0;
    for (guint i = 0; i < sources->files->len; i++) {
        const Source *source = source_at(sources->files, i);
        bytes += source->sum == NO_SUM ? qn_file_info(source->path).bytes : 0;
    }
    if (bytes > SMALL_BYTES && (double)bytes > BYTES_A_SECOND * worked_s)
        return;
    start_summing(sources);
    const double end_s = qn_now_s() + MOMENT_S;
    while (bytes <= SMALL_BYTES && !collect_sums(sources) && qn_now_s() < end_s)
        qn_sleep(POLL_S);
}

/* Checkpoints */

json_t *qn_sources_record(QnSources *sources)
{
    collect_sums(sources);
    json_t *record = sources->files->len ? json_object() : NULL;
    for (guint i = 0; i < sources->files->len; i++) {
        const Source *source = source_at(sources->files, i);
        json_object_set_new(record, source->stamp,
                            source->sum == NO_SUM ? json_null() : json_integer(source->sum));
    }
    return record;
}

/* The set of the record's sums. */
static GHashTable *sums_in(json_t *record)
{
    GHashTable *sums = g_hash_table_new(NULL, NULL);
    const char *stamp = NULL;
    json_t *sum = NULL;
    json_object_foreach(record, stamp, sum)
    {
        if (json_is_integer(sum))
            g_hash_table_add(sums, GUINT_TO_POINTER(json_integer_value(sum)));
    }
    return sums;
}

static gboolean await_sums(QnSources *sources, QnRuntime *rt, GError **error)
{
    start_summing(sources);
    if (!collect_sums(sources))
        qn_log(rt, QN_LOG_INFO, "reading the input whole, to see whether it fits the checkpoint");
    while (!collect_sums(sources)) {
        if (!qn_pause(rt, 10 * POLL_S, error))
            return FALSE;
    }
    return TRUE;
}

gboolean qn_sources_match(QnSources *sources, QnRuntime *rt, json_t *record, GError **error)
{
    for (guint i = 0; i < sources->files->len; i++) {
        Source *source = source_at(sources->files, i);
        const json_t *sum = json_object_get(record, source->stamp);
        source->sum = json_is_integer(sum) ? json_integer_value(sum) : source->sum;
    }
    g_autoptr(GHashTable) sums = sums_in(record);
    const gboolean has_sums = g_hash_table_size(sums) > 0;
    for (guint i = 0; i < sources->files->len; i++) {
        const Source *source = source_at(sources->files, i);
        if (json_object_get(record, source->stamp))
            continue;
        if (has_sums && !await_sums(sources, rt, error))
            return FALSE;
        if (source->sum == NO_SUM || !g_hash_table_contains(sums, GUINT_TO_POINTER(source->sum)))
            return qn_fail(error, QN_ERROR_DAMAGED, "%s %s since it was written", source->path,
                           has_sums ? "has changed" : "may have changed");
    }
    return TRUE;
}
