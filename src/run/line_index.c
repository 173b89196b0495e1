#include "run/line_index.h"

#include "base/parallel.h"
#include "workloads/workloads.h"

/* The ids of a line's own job and of its next job; 0 for none. */
struct QnLineJobs {
    GQuark own, next;
};

struct QnLineIndex {
    GMutex mutex;
    GHashTable *files; /* From a path to its QnIndexedFile. */
};

static QnJob *job_of(const char *line)
{
    return line && qn_line_is_work(line) ? qn_workloads_parse_line(line, &(QnArgs){0}, NULL) : NULL;
}

static char *rest_after(const QnJob *job, const char *line)
{
    return job && job->workload->lines.rest ? job->workload->lines.rest(line) : NULL;
}

char *qn_line_rest(const char *line)
{
    g_autoptr(QnJob) job = job_of(line);
    return rest_after(job, line);
}

QnJob *qn_line_next_job(const QnJob *job, const char *line)
{
    g_autofree char *rest = rest_after(job, line);
    return job_of(rest);
}

static struct QnLineJobs parse_line(const char *line)
{
    g_autoptr(QnJob) own = job_of(line);
    g_autoptr(QnJob) next = qn_line_next_job(own, line);
    return (struct QnLineJobs){own ? g_quark_from_string(own->id) : 0,
                               next ? g_quark_from_string(next->id) : 0};
}

/* Takes `text`. The lines at its start and its end that `old` has too are not parsed again. */
static QnIndexedFile *index_text(QnText *text, const QnIndexedFile *old)
{
    const size_t count = qn_text_lines(text);
    const size_t old_count = old ? qn_text_lines(old->text) : 0;
    QnIndexedFile *file = g_atomic_rc_box_new(QnIndexedFile);
    *file = (QnIndexedFile){text, g_new(struct QnLineJobs, count)};
    size_t first = 0;
    for (; first < MIN(count, old_count) && qn_text_same_line(text, first, old->text, first);
         first++)
        file->jobs[first] = old->jobs[first];
    size_t end = count;
    for (size_t old_end = old_count;
         MIN(end, old_end) > first && qn_text_same_line(text, end - 1, old->text, old_end - 1);)
        file->jobs[--end] = old->jobs[--old_end];
    for (size_t i = first; i < end; i++)
        file->jobs[i] = parse_line(qn_text_line(text, i));
    return file;
}

static void indexed_file_clear(void *data)
{
    QnIndexedFile *file = data;
    qn_text_free(file->text);
    g_free(file->jobs);
}

void qn_indexed_file_unref(QnIndexedFile *file)
{
    g_atomic_rc_box_release_full(file, indexed_file_clear);
}

QnLineIndex *qn_line_index_new(void)
{
    QnLineIndex *index = g_new(QnLineIndex, 1);
    g_mutex_init(&index->mutex);
    index->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                         (GDestroyNotify)qn_indexed_file_unref);
    return index;
}

void qn_line_index_free(QnLineIndex *index)
{
    g_hash_table_unref(index->files);
    g_mutex_clear(&index->mutex);
    g_free(index);
}

QnIndexedFile *qn_line_index_read(QnLineIndex *index, const char *path, GBytes *content,
                                  GError **error)
{
    QN_HOLD(&index->mutex);
    QnIndexedFile *file = g_hash_table_lookup(index->files, path);
    if (!file || !g_bytes_equal(qn_text_file(file->text), content)) {
        QnText *text = qn_text_new(content, path, error);
        if (!text)
            return NULL;
        file = index_text(text, file);
        g_hash_table_insert(index->files, g_strdup(path), file);
    }
    return g_atomic_rc_box_acquire(file);
}

size_t qn_indexed_file_find(const QnIndexedFile *file, const char *id, const char *preferred,
                            size_t *line)
{
    const GQuark job = g_quark_from_string(id);
    const size_t lines = qn_text_lines(file->text);
    size_t count = 0;
    gboolean has_preferred = FALSE;
    for (size_t i = 0; i < lines; i++) {
        if (file->jobs[i].own != job && file->jobs[i].next != job)
            continue;
        if (count++ == 0)
            *line = i;
        if (!has_preferred && g_strcmp0(qn_text_line(file->text, i), preferred) == 0) {
            has_preferred = TRUE;
            *line = i;
        }
    }
    return count;
}
