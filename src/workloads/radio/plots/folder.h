/* folder.h: the folder of --plots. Each sort of candidate has a fixed set of names there. */
#pragma once

#include "task/workload.h"
#include "workloads/radio/search.h"

/* The help of --plots and docs/radio.md give these numbers. */
enum {
    QN_BURST_PAGES = 20,
    QN_MOST_FOLDS = 1000,
    QN_OVERVIEW = -1, /* Stands in the place of a page's number. */
};

typedef struct {
    const char *path; /* NULL if no pages are wanted. */
    uint32_t periods; /* The most pages of periods. */
    gboolean has_pfd; /* Each of those has a .pfd file beside it. */
} QnPagesFolder;

size_t qn_most_pages(const QnPagesFolder *folder, QnSort sort);
char *qn_page_path(const char *folder, QnSort sort, int page, gboolean is_pfd);

/* Makes the folder, and adds the names of the search's pages to the job's outputs. Refuses a folder
 * in which a file that quern did not draw, or another output of the job, has one of those names.
 * It does nothing if the folder has no path, or for a job that is a copy. */
gboolean qn_plots_folder_prepare(const QnJob *job, const QnSearch *search,
                                 const QnPagesFolder *folder, char *const *others, size_t n_others,
                                 GError **error);

/* Removes an earlier run's pages of the sort. Refuses the same files as above. */
gboolean qn_plots_folder_clear(QnRuntime *rt, const QnPagesFolder *folder, QnSort sort,
                               GError **error);
