#include "base/background_job.h"

#include <stdatomic.h>

struct QnErrand {
    void (*run)(void *data);
    void *data;
    GDestroyNotify free_data;
    _Atomic gboolean over;
};

static void errand_clear(void *box)
{
    const QnErrand *errand = box;
    errand->free_data(errand->data);
}

void qn_errand_free(QnErrand *errand)
{
    if (errand)
        g_atomic_rc_box_release_full(errand, errand_clear);
}

static void *run_errand(void *box)
{
    QnErrand *errand = box;
    errand->run(errand->data);
    errand->over = TRUE;
    qn_errand_free(errand);
    return NULL;
}

QnErrand *qn_errand_start(void (*run)(void *data), void *data, GDestroyNotify free_data)
{
    QnErrand *errand = g_atomic_rc_box_new0(QnErrand);
    errand->run = run;
    errand->data = data;
    errand->free_data = free_data;
    GThread *thread =
        g_thread_try_new("quern-errand", run_errand, g_atomic_rc_box_acquire(errand), NULL);
    if (thread)
        g_thread_unref(thread);
    else
        run_errand(errand);
    return errand;
}

void *qn_errand_result(const QnErrand *errand)
{
    return errand && errand->over ? errand->data : NULL;
}
