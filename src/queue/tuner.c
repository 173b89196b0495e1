#include "queue/tuner.h"

#include <math.h>

static const double WORTH_A_TASK = 1.02; /* A smaller gain is within the noise. */
static const double CLEARLY_WORSE = 0.97;
static const double TRIAL_S = 5;
static const double NEW_WEIGHT = 0.3; /* The latest job's weight in the time estimate. */

enum {
    FRUITLESS_TRIALS = 2,
};

static double best_rate(const QnTuner *tuner)
{
    double best = 0;
    for (unsigned i = 0; i < tuner->measured; i++)
        best = fmax(best, tuner->rates[i]);
    return best;
}

/* The fewest tasks that do about as well as any count. */
static unsigned best_count(const QnTuner *tuner)
{
    unsigned count = 1;
    while (count < tuner->measured && tuner->rates[count - 1] * WORTH_A_TASK < best_rate(tuner))
        count++;
    return count;
}

gboolean qn_tuner_is_settled(const QnTuner *tuner)
{
    const unsigned measured = tuner->measured;
    return measured == QN_MAX_TUNED || measured >= best_count(tuner) + FRUITLESS_TRIALS ||
           (measured > 0 && tuner->rates[measured - 1] < CLEARLY_WORSE * best_rate(tuner));
}

unsigned qn_tuner_count(const QnTuner *tuner)
{
    return qn_tuner_is_settled(tuner) ? best_count(tuner) : tuner->measured + 1;
}

static gboolean add_to(QnTuner *tuner, QnTrial *trial, double work, double seconds,
                       unsigned least_jobs)
{
    *trial = (QnTrial){trial->work + work, trial->seconds + seconds, trial->jobs + 1};
    if (trial->seconds < TRIAL_S || trial->jobs < least_jobs || trial->work <= 0)
        return FALSE;
    tuner->rates[tuner->measured++] = trial->work / trial->seconds;
    tuner->steady = tuner->whole = (QnTrial){0};
    return TRUE;
}

gboolean qn_tuner_add_steady(QnTuner *tuner, unsigned tasks, double work, double seconds)
{
    return !qn_tuner_is_settled(tuner) && tasks == qn_tuner_count(tuner) &&
           add_to(tuner, &tuner->steady, work, seconds, 0);
}

/* Between one job's end and the next one's start, the card holds one job fewer for a moment. */
gboolean qn_tuner_add_job(QnTuner *tuner, double work, double seconds, double card_s)
{
    const unsigned count = qn_tuner_count(tuner);
    return !qn_tuner_is_settled(tuner) && card_s > 0 && fabs(seconds / card_s - count) < 0.35 &&
           add_to(tuner, &tuner->whole, work, card_s, 2 * count + 1);
}

void qn_tuner_learn_time(QnTuner *tuner, double work, double seconds)
{
    const double weight = tuner->seconds_per_work > 0 ? NEW_WEIGHT : 1;
    tuner->seconds_per_work += weight * (seconds / work - tuner->seconds_per_work);
}

char *qn_tuner_figures(const QnTuner *tuner)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < tuner->measured; i++)
        g_string_append_printf(text, "%s%u%s: %.0f %%", i ? ", " : "", i + 1, i ? "" : " at a time",
                               100 * tuner->rates[i] / tuner->rates[0]);
    g_string_append_printf(text, "%s%s %u", tuner->measured ? "; " : "",
                           qn_tuner_is_settled(tuner) ? "keeping" : "trying",
                           qn_tuner_count(tuner));
    return g_string_free(text, FALSE);
}
