#include "workloads/radio/plots/plots.h"

#include "workloads/radio/plots/folder.h"
#include "workloads/radio/plots/pages.h"

enum {
    MOST_PAGES = MAX(QN_BURST_PAGES, QN_PERIOD_PAGES),
    MOST_BINS = 1024, /* This bounds the memory of the cubes that are folded together. */
};

/* The candidates that get pages. */
typedef struct {
    size_t count;
    guint ranks[MOST_PAGES];
    GBytes *pages[MOST_PAGES];
} Chosen;

static void chosen_clear(Chosen *chosen)
{
    for (size_t i = 0; i < chosen->count; i++)
        g_clear_pointer(&chosen->pages[i], g_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chosen, chosen_clear)

/* The best `most` candidates that are not flagged. */
static Chosen choose(const GArray *candidates, size_t most)
{
    Chosen chosen = {0};
    for (guint rank = 0; rank < candidates->len && chosen.count < most; rank++) {
        if (!qn_candidate_is_flagged(&g_array_index(candidates, QnCandidate, rank)))
            chosen.ranks[chosen.count++] = rank;
    }
    return chosen;
}

static const QnCandidate *candidate_at(const QnFindings *findings, const Chosen *chosen,
                                       size_t page)
{
    return &g_array_index(findings->candidates, QnCandidate, chosen->ranks[page]);
}

/* Draws the page `first` and the later pages of the same trial, from one reading of the file. */
static gboolean draw_pulsars(const QnFindings *periods, Chosen *chosen, size_t first,
                             GError **error)
{
    QnObservation *observation = periods->search->observation;
    const uint32_t trial = candidate_at(periods, chosen, first)->best.trial;
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    size_t pages[MOST_PAGES] = {0};
    for (size_t page = first; page < chosen->count; page++) {
        const QnCandidate *pulsar = candidate_at(periods, chosen, page);
        if (pulsar->best.trial != trial)
            continue;
        pages[owned->len] = page;
        g_ptr_array_add(
            owned, qn_cube_new(observation, trial, pulsar->period_s, MIN(pulsar->bins, MOST_BINS)));
    }
    QnCube **cubes = (QnCube **)owned->pdata;
    for (uint64_t piece = 0; piece < qn_cube_pieces(cubes[0]); piece++) {
        if (!qn_not_stopped(observation->rt, error) ||
            !qn_cubes_add_piece(cubes, owned->len, piece, error))
            return FALSE;
    }
    for (guint i = 0; i < owned->len; i++)
        chosen->pages[pages[i]] = qn_pulsar_page(cubes[i], periods, chosen->ranks[pages[i]]);
    return TRUE;
}

static gboolean draw(const QnFindings *findings, Chosen *chosen, GError **error)
{
    for (size_t page = 0; page < chosen->count; page++) {
        if (findings->sort == QN_BURSTS)
            chosen->pages[page] = qn_burst_page(findings, chosen->ranks[page], error);
        else if (!chosen->pages[page])
            draw_pulsars(findings, chosen, page, error);
        if (!chosen->pages[page])
            return FALSE;
    }
    return TRUE;
}

gboolean qn_plots_add(const QnDetections *detections, QnSort sort, const GArray *candidates,
                      const char *file, const char *folder, QnOutcome *outcome, GError **error)
{
    if (!file && !folder)
        return TRUE;
    g_autoptr(GArray) sorted = qn_top_list(detections->all[sort]);
    const QnFindings findings = {detections->search, sort, candidates, sorted};
    const size_t wanted = folder ? qn_most_pages(sort) : 1;
    g_auto(Chosen) chosen =
        choose(candidates, findings.search->observation->head->is_pipe ? 0 : wanted);
    if (!draw(&findings, &chosen, error) ||
        (folder && !qn_plots_folder_clear(findings.search->observation->rt, folder, sort, error)))
        return FALSE;
    if (file)
        qn_outcome_add(outcome, file,
                       chosen.count ? g_bytes_ref(chosen.pages[0])
                                    : qn_overview_page(&findings, NULL, 0));
    for (int page = QN_OVERVIEW; folder && page < (int)chosen.count; page++) {
        g_autofree char *path = qn_page_path(folder, sort, page);
        qn_outcome_add(outcome, path,
                       page == QN_OVERVIEW ? qn_overview_page(&findings, chosen.ranks, chosen.count)
                                           : g_bytes_ref(chosen.pages[page]));
    }
    return TRUE;
}
