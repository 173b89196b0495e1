#include "workloads/radio/plots/plots.h"

#include "base/parallel.h"
#include "workloads/radio/fold/pfd.h"

typedef struct {
    const QnFindings *findings;
    const QnFolds *folds;
    const guint *ranks;
    GPtrArray *pages; /* GBytes, or NULL until it is drawn. */
} Drawing;

static void draw_pulsar(void *data, size_t page)
{
    const Drawing *drawing = data;
    const QnCube *cube = drawing->folds->cubes->pdata[page];
    drawing->pages->pdata[page] = qn_pulsar_page(
        cube, NULL, drawing->findings->detections ? drawing->findings : NULL, drawing->ranks[page]);
}

static gboolean draw(Drawing *drawing, GError **error)
{
    const QnFindings *findings = drawing->findings;
    if (findings->sort == QN_PERIODS)
        return qn_parallel_until_stopped(findings->search->observation->rt, drawing->pages->len,
                                         draw_pulsar, drawing, error);
    for (guint page = 0; page < drawing->pages->len; page++) {
        if (!(drawing->pages->pdata[page] = qn_burst_page(findings, drawing->ranks[page], error)))
            return FALSE;
    }
    return TRUE;
}

static void add_to_folder(const Drawing *drawing, const QnPagesFolder *folder, QnOutcome *outcome)
{
    const QnFindings *findings = drawing->findings;
    const GPtrArray *pages = drawing->pages;
    for (int page = findings->detections ? QN_OVERVIEW : 0; page < (int)pages->len; page++) {
        g_autofree char *path = qn_page_path(folder->path, findings->sort, page, FALSE);
        qn_outcome_add(outcome, path,
                       page == QN_OVERVIEW ? qn_overview_page(findings, drawing->ranks, pages->len)
                                           : g_bytes_ref(pages->pdata[page]));
    }
    for (guint page = 0; folder->has_pfd && findings->sort == QN_PERIODS && page < pages->len;
         page++) {
        g_autofree char *path = qn_page_path(folder->path, QN_PERIODS, (int)page, TRUE);
        qn_outcome_add(outcome, path, qn_pfd_of(drawing->folds->cubes->pdata[page]));
    }
}

gboolean qn_plots_add(const QnFindings *findings, const QnFolds *folds, const char *file,
                      const QnPagesFolder *folder, QnOutcome *outcome, GError **error)
{
    const QnObservation *observation = findings->search->observation;
    if (!file && !folder->path)
        return TRUE;
    const size_t wanted = folder->path ? qn_most_pages(folder, findings->sort) : 1;
    g_autoptr(GArray) ranks =
        qn_candidates_best(findings->candidates, observation->head->is_pipe ? 0 : wanted);
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    g_ptr_array_set_size(pages, (gint)ranks->len);
    Drawing drawing = {findings, folds, (const guint *)ranks->data, pages};
    if (!draw(&drawing, error) ||
        (folder->path && !qn_plots_folder_clear(observation->rt, folder, findings->sort, error)))
        return FALSE;
    if (file)
        qn_outcome_add(outcome, file,
                       pages->len ? g_bytes_ref(pages->pdata[0])
                                  : qn_overview_page(findings, NULL, 0));
    if (folder->path)
        add_to_folder(&drawing, folder, outcome);
    return TRUE;
}
