#include "run/workfile.h"

#include "base/error.h"
#include "base/files.h"
#include "base/order.h"
#include "run/line_index.h"

enum {
    MAX_FILE_BYTES = 4 << 20, /* Some 60,000 assignments. */
    USUAL_WORKERS = 16,       /* Beyond this number, the first missing file ends the search. */
    MOST_EDITS = 5,
};

/* What a finished line becomes while another program has the file open. No work line is shorter. */
static const char DONE[] = "#done";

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

/* A file that does not exist is empty. */
static GBytes *read_work_file(const char *path, GError **error)
{
    g_autoptr(GError) failure = NULL;
    GBytes *content = qn_file_read(path, MAX_FILE_BYTES, &failure);
    if (qn_error_is(failure, QN_ERROR_MISSING))
        return g_bytes_new(NULL, 0);
    if (!content)
        qn_fail_with(error, &failure);
    return content;
}

static QnIndexedFile *peek(const QnFolder *folder, unsigned file, GError **error)
{
    g_autofree char *path = qn_folder_file(folder, qn_work_file_name(file).text);
    g_autoptr(GBytes) content = read_work_file(path, error);
    return content ? qn_line_index_read(folder->lines, path, content, error) : NULL;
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
    const QnWorkLine *a = first;
    const QnWorkLine *b = second;
    return QN_ORDER(a->place.turn, b->place.turn);
}

gboolean qn_work_lines_add(const QnFolder *folder, unsigned file, GArray *lines, GError **error)
{
    g_autofree char *path = qn_folder_file(folder, qn_work_file_name(file).text);
    g_autoptr(GBytes) content = read_work_file(path, error);
    g_autoptr(QnText) text = content ? qn_text_new(content, path, error) : NULL;
    for (size_t i = 0, turn = 0; text && i < qn_text_lines(text); i++) {
        if (qn_line_is_work(qn_text_line(text, i)))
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

gboolean qn_workfile_has_job(const QnFolder *folder, const char *id, gboolean *has, GError **error)
{
    unsigned file = 0;
    do {
        g_autoptr(QnLock) lock = qn_lock_shared_file(folder, qn_work_file_name(file).text, error);
        g_autoptr(QnIndexedFile) indexed = lock ? peek(folder, file, error) : NULL;
        if (!indexed)
            return FALSE;
        *has = qn_indexed_file_find(indexed, id, NULL, &(size_t){0}) > 0;
    } while (!*has && (file = qn_work_file_after(folder, file)));
    return TRUE;
}

QnWorkOrigin qn_workfile_find(const QnFolder *folder, const char *id, const char *preferred)
{
    QnWorkOrigin best = {0};
    int best_rank = 0;
    unsigned file = 0;
    do {
        g_autoptr(QnIndexedFile) indexed = peek(folder, file, NULL);
        size_t index = 0;
        const size_t count = indexed     ? qn_indexed_file_find(indexed, id, preferred, &index)
                             : preferred ? 1
                                         : 0;
        const char *line = indexed && count ? qn_text_line(indexed->text, index) : preferred;
        /* The preferred line beats another line, which beats a guess at an unreadable file. */
        const int rank = !count ? 0 : !indexed ? 1 : g_strcmp0(line, preferred) != 0 ? 2 : 3;
        if (rank <= best_rank)
            continue;
        g_free(best.line);
        best = (QnWorkOrigin){.line = g_strdup(line), .file = file, .job_lines = count};
        best_rank = rank;
    } while ((file = qn_work_file_after(folder, file)));
    return best;
}

/* Sets *index to the origin's line. With a NULL `id`, the line is known by its text alone. */
static gboolean find_line(const QnIndexedFile *indexed, const char *id, const QnWorkOrigin *origin,
                          size_t *index)
{
    if (id)
        return qn_indexed_file_find(indexed, id, origin->line, index) >= origin->job_lines;
    for (*index = 0; *index < qn_text_lines(indexed->text); ++*index) {
        if (g_str_equal(qn_text_line(indexed->text, *index), origin->line))
            return TRUE;
    }
    return FALSE;
}

/* People edit the file with no lock, so it may have to be read more than once. */
static gboolean remove_line(const QnFolder *folder, const char *id, const QnWorkOrigin *origin,
                            GError **error)
{
    g_autofree char *path = qn_folder_file(folder, qn_work_file_name(origin->file).text);
    for (unsigned edits = 1;; edits++) {
        g_autoptr(QnIndexedFile) indexed = peek(folder, origin->file, error);
        size_t index = 0;
        if (!indexed || !find_line(indexed, id, origin, &index))
            return indexed != NULL;
        g_autofree char *rest =
            origin->goes_on ? qn_line_rest(qn_text_line(indexed->text, index)) : NULL;
        g_auto(QnEdit) edit = qn_text_edit_line(indexed->text, index, rest, DONE);
        g_autoptr(GError) failure = NULL;
        if (qn_file_edit(folder->rt, path, &edit, &failure))
            return TRUE;
        if (!qn_error_is(failure, QN_ERROR_CHANGED) || edits == MOST_EDITS)
            return qn_fail(error, QN_ERROR_WRITE, "%s", failure->message);
    }
}

gboolean qn_workfile_retire(const QnFolder *folder, const char *id, const QnWorkOrigin *origin,
                            GError **error)
{
    if (origin->job_lines == 0)
        return TRUE;
    g_autoptr(QnLock) lock =
        qn_lock_shared_file(folder, qn_work_file_name(origin->file).text, error);
    return lock && remove_line(folder, id, origin, error);
}

/* Lines of another folder */

/* Through a link or a second mount, the other folder's file may be a work file of this folder. */
static gboolean is_shared(const QnFolder *folder, const QnFolder *from, unsigned its_file)
{
    g_autofree char *path = qn_folder_file(from, qn_work_file_name(its_file).text);
    const QnFileInfo its = qn_file_info(path);
    unsigned file = 0;
    do {
        g_autofree char *own = qn_folder_file(folder, qn_work_file_name(file).text);
        if (qn_file_is_same(its, qn_file_info(own)))
            return TRUE;
    } while ((file = qn_work_file_after(folder, file)));
    return FALSE;
}

/* A line is appended before it is removed, and only if it is not there yet. So a crash neither
 * loses nor doubles it. */
gboolean qn_workfile_take_lines(const QnFolder *folder, const QnFolder *from, GError **error)
{
    g_autoptr(GArray) lines = qn_work_lines_peek(from, error);
    if (!lines || lines->len == 0)
        return lines != NULL;
    g_autofree char *path = qn_folder_file(folder, QN_WORK_FILE);
    g_autoptr(QnLock) lock = qn_lock_shared_file(folder, QN_WORK_FILE, error);
    g_autoptr(GBytes) start = lock ? qn_file_read_start(path, 4, &(size_t){0}, NULL) : NULL;
    if (start &&
        qn_text_charset(g_bytes_get_data(start, NULL), g_bytes_get_size(start), &(size_t){0}))
        return qn_fail(error, QN_ERROR_INPUT,
                       "the work lines of '%s' cannot be added to %s; save that file as UTF-8",
                       from->path, path);
    for (guint i = 0; lock && i < lines->len; i++) {
        const QnWorkLine *line = &g_array_index(lines, QnWorkLine, i);
        if (is_shared(folder, from, line->place.file))
            continue;
        if (!qn_file_append_once(folder->rt, path, line->text, &(QnFileMark){0}, error) ||
            !remove_line(from, NULL, &(QnWorkOrigin){.line = line->text, .file = line->place.file},
                         error))
            return FALSE;
        qn_log(folder->rt, QN_LOG_INFO, "a line of %s in '%s' has moved to %s",
               qn_work_file_name(line->place.file).text, from->path, path);
    }
    return lock != NULL;
}

/* Privacy */

void qn_workfile_shield(const QnFolder *folder, const char *name)
{
    g_autofree char *path = qn_folder_file(folder, name);
    gboolean has_changed = FALSE;
    unsigned mode = 0;
    unsigned file = 0;
    do {
        g_autofree char *model = qn_folder_file(folder, qn_work_file_name(file).text);
        has_changed |= qn_file_make_as_private(path, model, &mode);
    } while ((file = qn_work_file_after(folder, file)));
    if (has_changed)
        qn_log(folder->rt, QN_LOG_INFO, "%s is now as private as the work file, with the mode %o",
               path, mode);
}

void qn_workfile_shield_all(const QnFolder *folder)
{
    static const char *const names[] = {QN_LOG_FILE, QN_STORE_FILE, QN_STATE_FOLDER,
                                        QN_LOGS_FOLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        qn_workfile_shield(folder, names[i]);
}
