/* tuner.h: how many jobs of a kind a card should hold, by measuring their total throughput at 1,
 * 2, ... jobs; and how long a job takes. The functions are pure. A zeroed tuner knows nothing. */
#pragma once

#include <glib.h>

enum {
    QN_MAX_TUNED = 12,
};

typedef struct {
    double work, seconds;
    unsigned jobs;
} QnTrial;

typedef struct {
    double rates[QN_MAX_TUNED]; /* Work a second, with 1, 2, ... tasks. */
    unsigned measured;          /* How many of the rates are known. */
    double seconds_per_work;    /* For one job as it has lately run; 0 if not known. */
    QnTrial steady, whole;      /* The two trials of the count that is being tried. */
} QnTuner;

/* The count to try next, or in the end the best. */
unsigned qn_tuner_count(const QnTuner *tuner);
gboolean qn_tuner_is_settled(const QnTuner *tuner);

/* Each of the next two functions returns TRUE if it has completed a trial, and ignores all counts
 * but the one that is being tried. */

/* For long jobs: `tasks` tasks, all in the middle of their jobs, did `work` in `seconds`. */
gboolean qn_tuner_add_steady(QnTuner *tuner, unsigned tasks, double work, double seconds);

/* For short jobs: a whole job took `seconds`, in which its part of the card's time was `card_s`. */
gboolean qn_tuner_add_job(QnTuner *tuner, double work, double seconds, double card_s);

void qn_tuner_learn_time(QnTuner *tuner, double work, double seconds);

/* "1 at a time: 100 %, 2: 187 %, 3: 186 %; keeping 2". Free with g_free. */
char *qn_tuner_figures(const QnTuner *tuner);
