/* background_job.h: long work that cannot be interrupted, such as GMP's, in a thread of its own. */
#pragma once

#include <glib.h>

typedef struct QnErrand QnErrand;

/* Takes `data`. If no thread is to be had, it is over on return. */
QnErrand *qn_errand_start(void (*run)(void *data), void *data, GDestroyNotify free_data);
/* One that is not over goes on unheard. Accepts NULL. */
void qn_errand_free(QnErrand *errand);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnErrand, qn_errand_free)

/* Its data once it is over; until then, and for NULL, NULL. */
void *qn_errand_result(const QnErrand *errand);
