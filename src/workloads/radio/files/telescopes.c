/* telescopes.c: gives a recording PRESTO's name and SIGPROC's number for its telescope. */
#include "astro/sites.h"
#include "workloads/radio/files/formats.h"

void qn_telescope_settle(QnRecording *recording)
{
    const QnSite *numbered = qn_site_of_sigproc(recording->telescope_id);
    const QnSite *site = numbered ? numbered : qn_site_named(recording->telescope);
    if (!site || site->sigproc_id == 0)
        return;
    recording->telescope_id = site->sigproc_id;
    qn_name_copy(recording->telescope, site->names[0]);
}
