#include "task/workfile.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

enum {
    MAX_FILE_BYTES = 4 << 20, /* Some 60,000 assignments. */
    USUAL_WORKERS = 16,       /* Beyond these, a gap ends the files. */
};

static QnFileName name_of(const char *stem, unsigned file)
{
    QnFileName name;
    g_snprintf(name.text, sizeof name.text, file ? "%s-%u.txt" : "%s.txt", stem, file - 1);
    return name;
}

QnFileName qn_work_file_name(unsigned file)
{
    return name_of("worktodo", file);
}

QnFileName qn_results_file_name(unsigned file)
{
    return name_of("results", file);
}

unsigned qn_work_file_after(const QnFolder *folder, unsigned file)
{
    for (;;) {
        file++;
        g_autofree char *path = qn_folder_file(folder, qn_work_file_name(file).text);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return file;
        if (file > USUAL_WORKERS)
            return 0;
    }
}

static QnText *peek(const QnFolder *folder, unsigned file, GError **error)
{
    g_autofree char *path = qn_folder_file(folder, qn_work_file_name(file).text);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) content = qn_file_read(path, MAX_FILE_BYTES, &failure);
    if (qn_error_is(failure, QN_ERROR_MISSING))
        content = g_bytes_new(NULL, 0);
    else if (!content)
        qn_fail_with(error, &failure);
    return content ? qn_text_new(content, path, error) : NULL;
}

gboolean qn_workfile_is_work(const char *line)
{
    const gboolean section = *line == '[' && g_str_has_suffix(line, "]");
    const gboolean empty_cells = !line[strspn(line, ", ")];
    return !empty_cells && !section && *line != '#' && *line != ';' &&
           !g_str_has_prefix(line, "//");
}

static void line_clear(void *line)
{
    g_free(((QnWorkLine *)line)->text);
}

GArray *qn_work_lines_new(void)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(QnWorkLine));
    g_array_set_clear_func(lines, line_clear);
    return lines;
}

static int by_turn(const void *first, const void *second)
{
    const size_t a = ((const QnWorkLine *)first)->place.turn;
    const size_t b = ((const QnWorkLine *)second)->place.turn;
    return (a > b) - (a < b);
}

gboolean qn_work_lines_add(const QnFolder *folder, unsigned file, GArray *lines, GError **error)
{
    g_autoptr(QnText) text = peek(folder, file, error);
    for (size_t i = 0, turn = 0; text && i < qn_text_lines(text); i++) {
        if (qn_workfile_is_work(qn_text_line(text, i)))
            g_array_append_vals(
                lines, &(QnWorkLine){{file, i + 1, turn++}, g_strdup(qn_text_line(text, i))}, 1);
    }
    g_array_sort(lines, by_turn);
    return text != NULL;
}

GArray *qn_work_lines_peek(const QnFolder *folder, GError **error)
{
    g_autoptr(GArray) lines = qn_work_lines_new();
    unsigned file = 0;
    do {
        if (!qn_work_lines_add(folder, file, lines, error))
            return NULL;
    } while ((file = qn_work_file_after(folder, file)));
    return g_steal_pointer(&lines);
}

/* Returns how many lines the job has, and sets *index as qn_workfile_find chooses. */
static size_t find_job(const QnFolder *folder, const QnText *text, const char *id,
                       const char *preferred, size_t *index)
{
    size_t count = 0;
    gboolean exact = FALSE;
    for (size_t i = 0; i < qn_text_lines(text); i++) {
        const char *line = qn_text_line(text, i);
        if (!qn_workfile_is_work(line) || !folder->rules->stands_for(line, id))
            continue;
        const gboolean first_exact = !exact && g_strcmp0(line, preferred) == 0;
        if (count++ == 0 || first_exact)
            *index = i;
        exact = exact || first_exact;
    }
    return count;
}

gboolean qn_workfile_has_job(const QnFolder *folder, const char *id, gboolean *has, GError **error)
{
    unsigned file = 0;
    do {
        g_autoptr(QnLock) lock = qn_lock_shared_file(folder, qn_work_file_name(file).text, error);
        g_autoptr(QnText) text = lock ? peek(folder, file, error) : NULL;
        if (!text)
            return FALSE;
        *has = find_job(folder, text, id, NULL, &(size_t){0}) > 0;
    } while (!*has && (file = qn_work_file_after(folder, file)));
    return TRUE;
}

QnWorkOrigin qn_workfile_find(const QnFolder *folder, const char *id, const char *preferred)
{
    QnWorkOrigin best = {0};
    int best_rank = 0;
    unsigned file = 0;
    do {
        g_autoptr(QnText) text = peek(folder, file, NULL);
        size_t index = 0;
        const size_t count =
            text ? find_job(folder, text, id, preferred, &index) : preferred != NULL;
        const char *line = text && count ? qn_text_line(text, index) : preferred;
        const int rank = !count ? 0 : !text ? 1 : 2 + (g_strcmp0(line, preferred) == 0);
        if (rank <= best_rank)
            continue;
        g_free(best.line);
        best = (QnWorkOrigin){.line = g_strdup(line), .file = file, .job_lines = count};
        best_rank = rank;
    } while ((file = qn_work_file_after(folder, file)));
    return best;
}

gboolean qn_workfile_retire(const QnFolder *folder, const char *id, const QnWorkOrigin *origin,
                            GError **error)
{
    if (origin->job_lines == 0)
        return TRUE;
    const QnFileName name = qn_work_file_name(origin->file);
    g_autofree char *path = qn_folder_file(folder, name.text);
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, name.text, error);
    g_autoptr(QnText) text = lock ? peek(folder, origin->file, error) : NULL;
    size_t index = 0;
    if (!text || find_job(folder, text, id, origin->line, &index) < origin->job_lines)
        return text != NULL;
    g_autofree char *rest =
        origin->goes_on ? folder->rules->rest_of(qn_text_line(text, index)) : NULL;
    /* People append lines with no lock. */
    g_autoptr(GBytes) changed = qn_text_replace_line(text, index, rest);
    return qn_file_replace_start(folder->rt, path, qn_text_bytes(text), changed, error);
}
