#include "workloads/radio/fourier/targets.h"

#include <math.h>

#include "base/order.h"
#include "workloads/radio/mains.h"

static const double SAME_BINS = 1.1;

enum {
    MOST_SIGNALS = 4096,
    MOST_TARGETS = 32768,
    REACH = 16, /* In bins. A signal has a ridge in r and z, which is followed so far. */
};

typedef struct {
    const QnSearch *search;
    QnTargets targets;
    QnOffset places[MOST_SIGNALS];
    guint next[MOST_SIGNALS]; /* One more than the index of a signal in the same bucket; or 0. */
    GHashTable *buckets;      /* From r / REACH to such a number. */
    GHashTable *taken;        /* The pairs of signal and trial that have a target. */
} Chooser;

static guint last_in(const Chooser *chooser, int bucket)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(chooser->buckets, GINT_TO_POINTER(bucket)));
}

/* The best signal that lies at that place, or else the index of a new one. */
static guint signal_at(const Chooser *chooser, QnOffset at)
{
    guint best = chooser->targets.signals->len;
    for (int bucket = (int)(at.r / REACH) - 1; bucket <= (int)(at.r / REACH) + 1; bucket++) {
        for (guint i = last_in(chooser, bucket); i-- > 0; i = chooser->next[i]) {
            const QnOffset *place = &chooser->places[i];
            if (fabs(place->r - at.r) <= fmin(SAME_BINS + fabs(place->z - at.z) / 2, REACH))
                best = MIN(best, i);
        }
    }
    return best;
}

static void add_target(Chooser *chooser, QnDetection detection, guint signal)
{
    detection.zone = (uint16_t)signal;
    if (g_hash_table_add(chooser->taken, GUINT_TO_POINTER(detection.trial * MOST_SIGNALS + signal)))
        g_array_append_val(chooser->targets.list, detection);
}

static void add_signal(Chooser *chooser, QnDetection detection, QnOffset at)
{
    const guint index = chooser->targets.signals->len;
    const int bucket = (int)(at.r / REACH);
    g_array_set_size(chooser->targets.signals, index + 1);
    chooser->places[index] = at;
    chooser->next[index] = last_in(chooser, bucket);
    g_hash_table_insert(chooser->buckets, GINT_TO_POINTER(bucket), GUINT_TO_POINTER(index + 1));
    add_target(chooser, detection, index);
    detection.trial = 0;
    detection.score = 0;
    if (qn_mains_are_near(qn_fourier_hz(chooser->search->fourier, at)))
        add_target(chooser, detection, index);
}

static int by_trial(const void *left, const void *right)
{
    return QN_ORDER(((const QnDetection *)left)->trial, ((const QnDetection *)right)->trial);
}

/* The sort is stable, and a signal's best detection has come before its others. */
static void sort_by_trial(QnTargets *targets)
{
    g_autofree uint32_t *best_trials = g_new(uint32_t, targets->signals->len + 1);
    for (guint i = targets->list->len; i-- > 0;) {
        const QnDetection *target = &g_array_index(targets->list, QnDetection, i);
        best_trials[target->zone] = target->trial;
    }
    g_array_sort(targets->list, by_trial);
    for (guint i = targets->list->len; i-- > 0;) {
        const QnDetection *target = &g_array_index(targets->list, QnDetection, i);
        QnSignal *signal = &g_array_index(targets->signals, QnSignal, target->zone);
        if (target->trial == best_trials[target->zone])
            signal->best = signal->lowest = i;
        if (target->score == 0)
            signal->lowest = i;
    }
}

QnTargets qn_targets_of(const QnDetections *detections)
{
    g_autoptr(GArray) sorted = qn_top_list(detections->all[QN_PERIODS]);
    g_autoptr(GHashTable) buckets = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autofree Chooser *chooser = g_new0(Chooser, 1);
    QnTargets *targets = &chooser->targets;
    chooser->search = detections->search;
    chooser->buckets = buckets;
    chooser->taken = taken;
    *targets = (QnTargets){g_array_new(FALSE, FALSE, sizeof(QnDetection)),
                           g_array_new(FALSE, TRUE, sizeof(QnSignal)), 0};
    for (guint i = 0; i < sorted->len; i++) {
        const QnDetection *detection = &g_array_index(sorted, QnDetection, i);
        const QnOffset at = qn_fourier_fundamental(qn_fourier_point(detection));
        const guint signal = signal_at(chooser, at);
        if (signal == MOST_SIGNALS) {
            targets->dropped++;
            continue;
        }
        if (signal == targets->signals->len)
            add_signal(chooser, *detection, at);
        else if (detections->search->lists_every_dm && targets->list->len < MOST_TARGETS)
            add_target(chooser, *detection, signal);
        g_array_index(targets->signals, QnSignal, signal).members++;
    }
    sort_by_trial(targets);
    return *targets;
}

void qn_targets_clear(QnTargets *targets)
{
    g_clear_pointer(&targets->list, g_array_unref);
    g_clear_pointer(&targets->signals, g_array_unref);
}
