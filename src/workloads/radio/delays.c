#include "workloads/radio/delays.h"

#include <math.h>

/* The shares of a pulse's variance that summing, the phases and a group's one DM may add. */
static const double SUMMED_SHARE = 0.03;
static const double PHASE_SHARE = 0.047;
static const double GROUP_SHARE = 0.04;
static const double WORTH_SHARING = 0.6; /* A group must cost less than this share of its trials. */
/* With a shorter sweep, too many rows of a subband would have to start before the segment. */
static const double LEAST_SWEEP = 32;

enum {
    LEAST_SUBBAND = 8,
    MOST_SUBBAND = 32,     /* Its sums must fit in 16 bits. */
    SUMMED_ROWS = 1 << 14, /* Summing lengthens the least segment, so many rows rule it out. */
    JOINING_COST = 3,      /* Of a subband, in units of adding a byte. */
};

/* The square of the narrowest pulse's width in samples, after sampling and rounded delays. */
static double width_squared(const QnDelays *delays, double dm, double blur_s)
{
    const double smear = dm * delays->smear;
    const double pulse = fmax(QN_NARROWEST_PULSE_S, blur_s) / delays->observation->head->sample_s;
    return 2 + pulse * pulse + smear * smear;
}

/* Returns the typical sweep across a subband, for a unit of DM. */
static double find_lags(QnDelays *delays)
{
    double squares = 0;
    for (uint32_t row = 0; row < delays->rows; row++) {
        const uint32_t subband = row / delays->subband;
        delays->lags[row] = qn_lag(delays->observation, 1, qn_row_mhz(delays->observation, row));
        delays->subband_lags[subband] +=
            delays->lags[row] / MIN(delays->subband, delays->rows - subband * delays->subband);
    }
    for (uint32_t row = 0; row < delays->rows; row++)
        squares += pow(delays->lags[row] - delays->subband_lags[row / delays->subband], 2);
    return sqrt(12 * squares / delays->rows);
}

static uint32_t summed_at(const QnDelays *delays, uint32_t trial, uint32_t most)
{
    const double limit =
        SUMMED_SHARE * width_squared(delays, qn_trial_dm(delays->observation, trial), 0);
    uint32_t summed = 1;
    while (2 * summed <= most && 4.0 * summed * summed <= limit)
        summed *= 2;
    return summed;
}

/* The group that could start with `first`; it has that one trial unless sharing pays. */
static QnDmGroup group_from(const QnDelays *delays, uint32_t first, double spread, double blur_s)
{
    const QnObservation *observation = delays->observation;
    const double dm = qn_trial_dm(observation, first);
    const double squared = width_squared(delays, dm, blur_s);
    const double span = fmin(2 * sqrt(GROUP_SHARE * squared) / spread,
                             (QN_MOST_SHIFT - 4 * QN_MOST_SUMMED) / qn_sweep(observation));
    const QnDmGroup alone = {first, 1, summed_at(delays, first, delays->most_summed), 0, dm};
    QnDmGroup group = alone;
    group.phases = (uint32_t)fmin(ceil(group.summed / sqrt(PHASE_SHARE * squared)), QN_MOST_PHASES);
    while (first + group.count < observation->dms->len &&
           qn_trial_dm(observation, first + group.count) <= dm + span &&
           summed_at(delays, first + group.count, delays->most_summed) == group.summed)
        group.count++;
    group.dm = (dm + qn_trial_dm(observation, first + group.count - 1)) / 2;
    const double cost = (double)group.phases * delays->rows / group.count +
                        (double)JOINING_COST * delays->subbands / group.summed;
    return cost < WORTH_SHARING * delays->rows && dm * qn_sweep(observation) >= LEAST_SWEEP ? group
                                                                                            : alone;
}

QnDelays *qn_delays_new(const QnObservation *observation, const QnDmRequest *request)
{
    const uint32_t rows = observation->live->len;
    const gboolean may_share = request->may_share && qn_is_cleaned(observation);
    const uint32_t most_summed =
        may_share && request->may_sum ? CLAMP(SUMMED_ROWS / rows, 1, QN_MOST_SUMMED) : 1;
    const uint32_t subband =
        CLAMP(1U << (uint32_t)round(log2(rows) / 2) >> 1, LEAST_SUBBAND, MOST_SUBBAND);
    QnDelays *delays = g_new(QnDelays, 1);
    *delays = (QnDelays){.observation = observation,
                         .rows = rows,
                         .subband = subband,
                         .subbands = (rows + subband - 1) / subband,
                         .lags = g_new(double, rows),
                         .subband_lags = g_new0(double, rows / subband + 1),
                         .groups = g_array_new(FALSE, FALSE, sizeof(QnDmGroup))};
    if (request->step == 0 && observation->dms->len > 1)
        delays->smear = qn_sweep(observation) / (observation->head->channels - 1);
    delays->most_summed = summed_at(delays, observation->dms->len - 1, most_summed);
    const double spread = find_lags(delays);
    double phases = 0;
    double sharing = 0;
    QnDmGroup *last = NULL;
    for (uint32_t first = 0; first < observation->dms->len; first = last->first + last->count) {
        const QnDmGroup group = may_share ? group_from(delays, first, spread, request->blur_s)
                                          : (QnDmGroup){0, observation->dms->len, 1, 0, 0};
        phases += group.phases;
        delays->table_words +=
            group.phases ? (uint64_t)group.phases * rows + (uint64_t)group.count * delays->subbands
                         : (uint64_t)group.count * rows;
        sharing += group.phases ? group.count : 0;
        if (last && !last->phases && !group.phases && last->summed == group.summed)
            last->count++;
        else
            last = &g_array_index(g_array_append_val(delays->groups, group), QnDmGroup,
                                  delays->groups->len - 1);
    }
    delays->phases_a_trial = phases / fmax(sharing, 1);
    return delays;
}

void qn_delays_free(QnDelays *delays)
{
    if (!delays)
        return;
    g_free(delays->lags);
    g_free(delays->subband_lags);
    g_array_unref(delays->groups);
    g_free(delays);
}

const QnDmGroup *qn_group_of(const QnDelays *delays, uint32_t trial)
{
    const QnDmGroup *group = (const QnDmGroup *)delays->groups->data;
    for (guint count = delays->groups->len; count > 1; count -= count / 2)
        group += group[count / 2].first <= trial ? count / 2 : 0;
    return group;
}

/* How many phases later than at the group's DM the subband comes in a trial. */
static double phases_later(const QnDelays *delays, const QnDmGroup *group, uint32_t trial,
                           uint32_t subband)
{
    return floor((qn_trial_dm(delays->observation, trial) - group->dm) *
                     delays->subband_lags[subband] * group->phases / group->summed +
                 0.5);
}

/* A subband's sums start early enough for the group's first trial. */
static double sums_later(const QnDelays *delays, const QnDmGroup *group, uint32_t subband)
{
    return floor(phases_later(delays, group, group->first, subband) / group->phases);
}

uint32_t qn_subband_step(const QnDelays *delays, const QnDmGroup *group, uint32_t trial,
                         uint32_t subband)
{
    return (uint32_t)(phases_later(delays, group, trial, subband) -
                      sums_later(delays, group, subband) * group->phases);
}

static void subband_delays(const QnDelays *delays, const QnDmGroup *group, uint32_t subband,
                           uint32_t step, uint32_t *out, size_t stride)
{
    const double start = 0.5 + group->summed * (sums_later(delays, group, subband) +
                                                (double)(step % group->phases) / group->phases);
    const uint32_t end = MIN((subband + 1) * delays->subband, delays->rows);
    for (uint32_t row = subband * delays->subband; row < end; row++) {
        const double delay = start + group->dm * delays->lags[row];
        out[row * stride] = (uint32_t)MAX(delay, 0) + step / group->phases * group->summed;
    }
}

void qn_phase_delays(const QnDelays *delays, const QnDmGroup *group, uint32_t phase, uint32_t *out,
                     size_t stride)
{
    for (uint32_t subband = 0; subband < delays->subbands; subband++)
        subband_delays(delays, group, subband, phase, out, stride);
}

void qn_trial_delays(const QnDelays *delays, uint32_t trial, uint32_t *out, size_t stride)
{
    const QnObservation *observation = delays->observation;
    const QnDmGroup *group = qn_group_of(delays, trial);
    for (uint32_t row = 0; !group->phases && row < delays->rows; row++)
        out[row * stride] =
            qn_delay(observation, qn_trial_dm(observation, trial), qn_row_mhz(observation, row));
    for (uint32_t subband = 0; group->phases && subband < delays->subbands; subband++)
        subband_delays(delays, group, subband, qn_subband_step(delays, group, trial, subband), out,
                       stride);
}
