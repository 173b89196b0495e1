#include "workloads/radio/clean/recurrence.h"

#include <math.h>

enum {
    TRIED = 3,   /* The nearest pulses on each side, whose distances are tried as the period. */
    VISITED = 5, /* The other turns that are looked at, so that two may have no pulse. */
};

struct QnRecurrence {
    int64_t length, start; /* Of the history, and where the surroundings start in it. */
    double slowest;
    double sums[]; /* Running sums over the history, in deviations. */
};

typedef struct {
    int64_t first;
    double snr;
} Pulse;

QnRecurrence *qn_recurrence_new(const QnSurroundings *around, double sigma)
{
    const QnHistory *history = around->history;
    const size_t length = history->count * around->plan->block;
    QnRecurrence *recurrence = g_malloc(sizeof *recurrence + sizeof(double) * (length + 1));
    *recurrence = (QnRecurrence){(int64_t)length, (int64_t)length - (int64_t)around->length,
                                 around->plan->slowest};
    double *out = recurrence->sums;
    double total = *out++ = 0;
    for (size_t index = 0; index < history->count; index++) {
        for (size_t t = 0; t < around->plan->block; t++)
            *out++ = total += history->blocks[index]->excess[t] / sigma;
    }
    return recurrence;
}

void qn_recurrence_free(QnRecurrence *recurrence)
{
    g_free(recurrence);
}

static gboolean holds(const QnRecurrence *recurrence, int64_t first, int64_t width)
{
    return first >= width && first + 2 * width <= recurrence->length;
}

/* Against the boxcars beside it, so that red noise does not count. */
static double snr_at(const QnRecurrence *recurrence, int64_t first, int64_t width)
{
    if (!holds(recurrence, first, width))
        return 0;
    const double *sums = recurrence->sums + first;
    return (1.5 * (sums[width] - sums[0]) - (sums[2 * width] - sums[-width]) / 2) /
           sqrt((double)width);
}

static Pulse best_near(const QnRecurrence *recurrence, int64_t first, int64_t width)
{
    Pulse best = {first, 0};
    for (int64_t at = first - width; at <= first + width; at += MAX(width / 8, 1)) {
        const double snr = snr_at(recurrence, at, width);
        best = snr > best.snr ? (Pulse){at, snr} : best;
    }
    return best;
}

/* Goes out from the event in both directions, by turns. Each pulse corrects the period. */
static double snr_with_period(const QnRecurrence *recurrence, int64_t first, int64_t width,
                              double period, double least)
{
    double snrs[QN_RECURRENCES] = {0}; /* The highest, falling. */
    for (int step = 0, visited = 0; step < 2 * VISITED && visited < VISITED; step++) {
        const int turn = step % 2 ? step / 2 + 1 : -(step / 2 + 1);
        const int64_t expected = first + llround(turn * period);
        if (!holds(recurrence, expected, width))
            continue;
        visited++;
        Pulse pulse = best_near(recurrence, expected, width);
        if (pulse.snr >= least)
            period = (double)(pulse.first - first) / turn;
        for (size_t i = 0; i < QN_RECURRENCES; i++) {
            const double higher = fmax(snrs[i], pulse.snr);
            pulse.snr = fmin(snrs[i], pulse.snr);
            snrs[i] = higher;
        }
    }
    return snrs[QN_RECURRENCES - 1] >= least ? snrs[QN_RECURRENCES - 1] : 0;
}

double qn_recurring_snr(const QnRecurrence *recurrence, int64_t first, int64_t end, double least)
{
    const int64_t width = end - first;
    first += recurrence->start;
    double best = 0;
    for (int side = -1; side <= 1; side += 2) {
        int tried = 0;
        for (int64_t apart = 3 * width;
             tried < TRIED && (double)(apart - width) <= recurrence->slowest &&
             holds(recurrence, first + side * apart, width);
             apart += MAX(width / 2, 1)) {
            if (snr_at(recurrence, first + side * apart, width) < least)
                continue;
            apart = llabs(best_near(recurrence, first + side * apart, width).first - first);
            best = fmax(best, snr_with_period(recurrence, first, width, (double)apart, least));
            apart += width;
            tried++;
        }
    }
    return best;
}
