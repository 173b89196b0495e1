#include "workloads/radio/plots/folder.h"

#include "base/error.h"
#include "base/files.h"
#include "io/output.h"
#include "io/plot.h"
#include "task/outputs.h"
#include "workloads/radio/fold/pfd.h"

static const char *const NOUNS[QN_SORTS] = {[QN_BURSTS] = "burst", [QN_PERIODS] = "period"};

size_t qn_most_pages(const QnPagesFolder *folder, QnSort sort)
{
    return sort == QN_BURSTS ? QN_BURST_PAGES : folder->periods;
}

char *qn_page_path(const char *folder, QnSort sort, int page, gboolean is_pfd)
{
    g_autofree char *name = page == QN_OVERVIEW ? g_strdup_printf("all-%ss.svg", NOUNS[sort])
                                                : g_strdup_printf("%s-%02d.%s", NOUNS[sort], page,
                                                                  is_pfd ? "pfd" : "svg");
    return g_build_filename(folder, name, NULL);
}

/* Whether the path is a plain file that quern drew. No input can pass for one. */
static gboolean is_drawn(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || qn_file_info(path).kind != QN_FILE_PLAIN)
        return FALSE;
    size_t bytes = 0;
    g_autoptr(GBytes) start = qn_file_read_start(path, QN_PFD_START_BYTES, &bytes, NULL);
    if (start && g_str_has_suffix(path, ".pfd"))
        return qn_pfd_is_own(start);
    return start && g_bytes_get_size(start) >= strlen(QN_PICTURE_START) &&
           memcmp(g_bytes_get_data(start, NULL), QN_PICTURE_START, strlen(QN_PICTURE_START)) == 0;
}

static gboolean may_be_replaced(const char *path, GError **error)
{
    const gboolean is_free = !g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !qn_file_info(path).kind;
    return is_free || is_drawn(path) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--plots: %s has the name of a page, but quern did not draw it; move it, or "
                   "choose another folder",
                   path);
}

static gboolean claim(const QnJob *job, const QnRuntime *rt, char *path, char *const *others,
                      size_t n_others, GError **error)
{
    for (size_t i = 0; i < n_others; i++) {
        if (others[i] && qn_output_is_same(path, others[i]))
            return qn_fail(error, QN_ERROR_INPUT,
                           "--plots would overwrite %s, which this command also writes", others[i]);
    }
    return may_be_replaced(path, error) && qn_outputs_check(job, rt, &path, 1, error);
}

static gboolean has_pfd(const QnPagesFolder *folder, QnSort sort, int page)
{
    return folder->has_pfd && sort == QN_PERIODS && page != QN_OVERVIEW;
}

gboolean qn_plots_folder_prepare(const QnJob *job, const QnSearch *search,
                                 const QnPagesFolder *folder, char *const *others, size_t n_others,
                                 GError **error)
{
    QnRuntime *rt = search->observation->rt;
    if (!folder->path || job->is_copy)
        return TRUE;
    if (!qn_outputs_make_folder(rt, "plots", folder->path, error))
        return FALSE;
    for (QnSort sort = 0; sort < QN_SORTS; sort++) {
        const gboolean is_sought = sort == QN_BURSTS ? search->has_bursts : folder->periods > 0;
        for (int page = QN_OVERVIEW; is_sought && page < (int)qn_most_pages(folder, sort); page++) {
            for (gboolean is_pfd = FALSE; is_pfd <= has_pfd(folder, sort, page); is_pfd++) {
                g_autofree char *path = qn_page_path(folder->path, sort, page, is_pfd);
                if (!claim(job, rt, path, others, n_others, error))
                    return FALSE;
            }
        }
        g_autofree char *overview = qn_page_path(folder->path, sort, QN_OVERVIEW, FALSE);
        if (!is_sought && is_drawn(overview))
            qn_log(rt, QN_LOG_WARNING,
                   "the pages of %ss in %s are an earlier run's; this run leaves them as they are",
                   NOUNS[sort], folder->path);
    }
    return TRUE;
}

gboolean qn_plots_folder_clear(QnRuntime *rt, const QnPagesFolder *folder, QnSort sort,
                               GError **error)
{
    for (int page = sort == QN_BURSTS ? QN_BURST_PAGES : QN_MOST_FOLDS; page-- > QN_OVERVIEW;) {
        for (gboolean is_pfd = FALSE; is_pfd <= (sort == QN_PERIODS); is_pfd++) {
            g_autofree char *path = qn_page_path(folder->path, sort, page, is_pfd);
            const gboolean is_wanted =
                page < (int)qn_most_pages(folder, sort) && is_pfd <= has_pfd(folder, sort, page);
            if ((is_wanted && !may_be_replaced(path, error)) ||
                (is_drawn(path) && !qn_file_remove(rt, path, error)))
                return FALSE;
        }
    }
    return qn_folder_make(rt, folder->path, error);
}
