#include "workloads/radio/clean/reference.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/parallel.h"

static const float LARGEST_SAMPLE = 1e12F;

enum {
    RUN = 32,         /* The spectra that a thread cleans at a time; no strip is shorter. */
    KEPT_BLOCKS = 32, /* Blocks are kept beyond the need, since excerpts overlap by a sweep. */
};

static float power_at(const QnObservation *observation, const float *spectra, size_t time,
                      uint32_t row)
{
    const float power = spectra[time * observation->head->channels +
                                g_array_index(observation->live, uint32_t, row)];
    return fabsf(power) <= LARGEST_SAMPLE ? power : NAN;
}

/* The survey */

typedef struct {
    double sum;
    float lowest, second, last;
    uint32_t present, lows, runs;
    double of_4, of_16, of_64;
} Tally;

static void tally_sample(Tally *tally, float x)
{
    if (x < tally->lowest) {
        tally->second = tally->lowest;
        tally->lowest = x;
        tally->lows = tally->runs = 1;
    } else if (x == tally->lowest) {
        tally->lows++;
        tally->runs += x != tally->last ? 1 : 0;
    } else if (x < tally->second) {
        tally->second = x;
    }
    tally->last = x;
    if (!isnan(x)) {
        tally->sum += x;
        tally->present++;
    }
}

/* Dropped packets are a few runs of one value, far below all others. In data of few bits the lowest
 * value is as far off, but comes and goes all the time; in faint noise it is rare, but
 * alone, and nearly all others have the next value. */
static QnStrip strip_of(const Tally *tally, size_t length)
{
    const uint32_t others = tally->present - tally->lows;
    const double rest = (tally->sum - (double)tally->lows * tally->lowest) / MAX(others, 1);
    const double gap = tally->second - tally->lowest;
    const double spread = rest - tally->second;
    if (others > 0 && 32 * (size_t)tally->runs <= length && gap > spread &&
        (tally->lows >= 8 * tally->runs || 8 * spread > gap))
        return (QnStrip){.count = (float)others, .mean = (float)rest, .hole = tally->lowest};
    return (QnStrip){.count = (float)tally->present,
                     .mean = (float)(tally->sum / MAX(tally->present, 1)),
                     .hole = NAN};
}

static void offer_peak(QnStrip *strip, double sum, size_t time, uint32_t width)
{
    const float peak = (float)(sum * sum / width);
    if (peak > strip->peak) {
        strip->peak = peak;
        strip->peak_place = (uint32_t)time / width * 2 * width + width;
    }
}

static void measure_sample(QnStrip *strip, Tally *tally, size_t time, float x)
{
    tally->of_4 = time % 4 ? tally->of_4 : 0;
    tally->of_16 = time % 16 ? tally->of_16 : 0;
    tally->of_64 = time % 64 ? tally->of_64 : 0;
    if (!isnan(x) && x != strip->hole) {
        const float distance = x - strip->mean;
        strip->squares += distance * distance;
        strip->steps += isnan(tally->last) ? 0 : (x - tally->last) * (x - tally->last);
        offer_peak(strip, distance, time, 1);
        tally->last = x;
        tally->of_4 += distance;
        tally->of_16 += distance;
        tally->of_64 += distance;
    }
    if (time % 4 == 3) {
        offer_peak(strip, tally->of_4, time, 4);
        offer_peak(strip, tally->of_16, time, 16);
        offer_peak(strip, tally->of_64, time, 64);
    }
}

void qn_survey_strip(const QnObservation *observation, const float *spectra, QnStrip *strips)
{
    const uint32_t rows = observation->clean_plan.rows;
    const size_t length = observation->clean_plan.block / QN_STRIPS;
    g_autofree Tally *tallies = g_new(Tally, rows);
    for (uint32_t row = 0; row < rows; row++)
        tallies[row] = (Tally){.lowest = INFINITY, .second = INFINITY, .last = NAN};
    for (size_t t = 0; t < length; t++) {
        for (uint32_t row = 0; row < rows; row++)
            tally_sample(&tallies[row], power_at(observation, spectra, t, row));
    }
    for (uint32_t row = 0; row < rows; row++) {
        strips[row] = strip_of(&tallies[row], length);
        tallies[row].last = NAN;
    }
    for (size_t t = 0; t < length; t++) {
        for (uint32_t row = 0; row < rows; row++)
            measure_sample(&strips[row], &tallies[row], t, power_at(observation, spectra, t, row));
    }
}

/* The two passes */

static uint32_t dither_of(uint64_t time, uint32_t row, uint32_t pass)
{
    uint32_t bits = (uint32_t)(time / 4) * 0x9E3779B1U + (2 * row + pass) * 0x85EBCA77U;
    bits = (bits ^ bits >> 15) * 0x2C1B3C6DU;
    bits = (bits ^ bits >> 12) * 0x297A2D39U;
    return (bits ^ bits >> 15) >> 8 * (time % 4) & 0xFF;
}

static uint8_t to_byte(float value, uint32_t dither)
{
    const float dithered = value + ((float)dither + 0.5F) / 256;
    return (uint8_t)CLAMP(dithered, 1, 255);
}

static uint32_t in_sum(uint8_t byte)
{
    return byte ? (uint32_t)byte << QN_COUNT_BITS | 1 : 0;
}

void qn_equalise_run(const QnObservation *observation, const float *spectra, const QnCell *cells,
                     const QnRun *run, uint32_t *sums)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    const uint32_t strip = (uint32_t)(run->first % plan->block) / (plan->block / QN_STRIPS);
    for (size_t band = 0; sums && band < plan->bands; band++)
        memset(sums + band * plan->block, 0, run->count * sizeof *sums);
    for (uint32_t row = 0; row < plan->rows; row++) {
        const QnCell cell = cells[row];
        uint8_t *bytes = run->bytes + row * run->count;
        for (size_t t = 0; t < run->count; t++) {
            const float x = power_at(observation, spectra, t, row);
            bytes[t] = cell.masked >> strip & 1 || isnan(x) || x == cell.hole
                           ? 0
                           : to_byte((x - cell.level) * cell.gain + QN_CLEAN_ZERO,
                                     dither_of(run->first + t, row, 0));
        }
        const size_t band = qn_band_of(plan, row);
        for (size_t t = 0; sums && t < run->count; t++)
            sums[band * plan->block + t] += in_sum(bytes[t]);
    }
}

void qn_correct_run(const QnCleanPlan *plan, const QnCorrection *correction, const QnRun *run)
{
    const size_t place = run->first % plan->stretch;
    for (uint32_t row = 0; row < plan->rows; row++) {
        const float restored = correction->restored[place / plan->block * plan->rows + row];
        const float *common =
            correction->common + (size_t)qn_band_of(plan, row) * plan->stretch + place;
        uint8_t *bytes = run->bytes + row * run->count;
        for (size_t t = 0; t < run->count; t++)
            bytes[t] = bytes[t] && !isnan(common[t])
                           ? to_byte((float)bytes[t] + (restored - common[t]),
                                     dither_of(run->first + t, row, 1))
                           : QN_CLEAN_ZERO;
    }
}

/* Checks */

gboolean qn_run_agrees(const QnCleanPlan *plan, const QnRun *want, const uint8_t *got,
                       const char *what, GError **error)
{
    /* A device may take a denormal number as 0, and then round the other way. */
    for (size_t i = 0; i < plan->rows * want->count; i++) {
        if (abs(got[i] - want->bytes[i]) > 1)
            return qn_fail(error, QN_ERROR_CHECK,
                           "the %s sample %" PRIu64 " of row %zu is %u, and %u on the host", what,
                           want->first + i % want->count, i / want->count, got[i], want->bytes[i]);
    }
    return TRUE;
}

/* Sums in single precision lose about a millionth of the values' size. */
static gboolean strip_agrees(const QnStrip *got, const QnStrip *want)
{
    const double sigma = sqrt(want->squares / fmax(want->count, 1));
    const double slack = 1e-2 * sigma + 1e-5 * fabsf(want->mean) + 1e-15;
    const double root = sqrt((double)want->count);
    return got->count == want->count && fabsf(got->mean - want->mean) <= slack &&
           fabsf(sqrtf(got->squares) - sqrtf(want->squares)) <= slack * root &&
           fabsf(sqrtf(got->steps) - sqrtf(want->steps)) <= slack * root &&
           fabsf(sqrtf(got->peak) - sqrtf(want->peak)) <= slack * root;
}

static gboolean sums_agree(const QnCleanPlan *plan, const QnFirstPass *made)
{
    const QnRun *run = &made->run;
    gboolean agree = TRUE;
    for (uint32_t band = 0; band < plan->bands; band++) {
        for (size_t t = 0; t < run->count; t++) {
            uint32_t sum = 0;
            for (size_t row = qn_band_start(plan, band); row < qn_band_start(plan, band + 1); row++)
                sum += in_sum(run->bytes[row * run->count + t]);
            agree = agree && sum == made->sums[(size_t)band * plan->block + t];
        }
    }
    return agree;
}

gboolean qn_first_pass_agrees(const QnObservation *observation, const QnPacked *packed,
                              size_t place, const QnFirstPass *made, GError **error)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    const size_t length = plan->block / QN_STRIPS;
    g_autofree float *spectra = g_new(float, length * observation->head->channels);
    g_autofree QnStrip *strips = g_new(QnStrip, plan->rows);
    g_autofree uint8_t *bytes = g_malloc(made->run.count * plan->rows);
    QnPacked part = *packed;
    part.data += qn_packed_bytes(observation->head, place);
    part.row_of += place;
    qn_packed_unpack(observation->head, &part, length, spectra);
    qn_survey_strip(observation, spectra, strips);
    for (uint32_t row = 0, disputed = 0; row < plan->rows; row++) {
        const QnStrip *got = &made->strips[row];
        if (isnan(got->hole) != isnan(strips[row].hole))
            disputed++;
        else if (!strip_agrees(got, &strips[row]))
            disputed = UINT32_MAX;
        /* Rounding may decide whether a channel's lowest value is a hole, but not for many. */
        if (disputed > 1 + plan->rows / 16)
            return qn_fail(error, QN_ERROR_CHECK,
                           "its survey of row %u from sample %" PRIu64 " is not the host's", row,
                           made->run.first);
    }
    const QnRun want = {made->run.first, made->run.count, bytes};
    qn_equalise_run(observation, spectra, made->cells, &want, NULL);
    return qn_run_agrees(plan, &want, made->run.bytes, "equalised", error) &&
           (sums_agree(plan, made) ||
            qn_fail(error, QN_ERROR_CHECK, "its sums of bands from sample %" PRIu64 " are wrong",
                    want.first));
}

/* Reading */

typedef struct {
    QnObservation *observation;
    uint64_t start; /* The spectrum at which the threads' work starts. */
    QnStrip *strips;
    float *spectra; /* A whole block, in the first pass. */
    QnCorrection correction;
    uint64_t first, end; /* The spectra that `rows` has. */
    float *rows;
    GError *error;
} Reading;

static gboolean read_spectra(Reading *reading, uint64_t first, size_t count, float *out)
{
    const QnRecording *head = reading->observation->head;
    g_auto(QnPacked) packed = qn_packed_new(head, count, NULL);
    GError *error = NULL;
    if (qn_recording_read_packed(head, first, count, &packed, &error)) {
        qn_packed_unpack(head, &packed, count, out);
        return TRUE;
    }
    if (!g_atomic_pointer_compare_and_exchange(&reading->error, NULL, error))
        g_error_free(error);
    return FALSE;
}

static void survey_job(void *data, size_t strip)
{
    Reading *reading = data;
    const QnObservation *observation = reading->observation;
    const size_t length = observation->clean_plan.block / QN_STRIPS;
    float *spectra = reading->spectra + strip * length * observation->head->channels;
    if (read_spectra(reading, reading->start + strip * length, length, spectra))
        qn_survey_strip(observation, spectra,
                        reading->strips + strip * observation->clean_plan.rows);
}

static void sum_job(void *data, size_t index)
{
    const Reading *reading = data;
    const QnObservation *observation = reading->observation;
    const QnCleanPlan *plan = &observation->clean_plan;
    const QnBlock *block =
        qn_cleaner_block(observation->host_cleaner, reading->start / plan->block);
    g_autofree uint8_t *bytes = g_malloc((size_t)RUN * plan->rows);
    qn_equalise_run(observation, reading->spectra + index * RUN * observation->head->channels,
                    block->cells, &(QnRun){reading->start + index * RUN, RUN, bytes},
                    block->sums + index * RUN);
}

static gboolean run_jobs(Reading *reading, size_t count, void (*job)(void *, size_t),
                         GError **error)
{
    qn_parallel_for(count, job, reading);
    reading->observation->rt->signs_of_life++;
    return reading->error ? qn_fail_with(error, &reading->error)
                          : qn_may_go_on(reading->observation->rt, error);
}

static gboolean learn_blocks(QnObservation *observation, uint64_t stretch, GError **error)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    g_autofree QnStrip *strips = g_new(QnStrip, (size_t)QN_STRIPS * plan->rows);
    g_autofree float *spectra = g_new(float, (size_t)plan->block * observation->head->channels);
    Reading reading = {observation, .strips = strips, .spectra = spectra};
    uint64_t first = 0;
    uint64_t end = 0;
    qn_cleaner_needs(plan, stretch, &first, &end);
    for (uint64_t index = first; index < end; index++) {
        if (qn_cleaner_block(observation->host_cleaner, index)->index == index)
            continue;
        reading.start = index * plan->block;
        if (!run_jobs(&reading, QN_STRIPS, survey_job, error))
            return FALSE;
        qn_cleaner_judge(observation->host_cleaner, index, strips);
        qn_parallel_for(plan->block / RUN, sum_job, &reading);
        qn_cleaner_add_up(observation->host_cleaner, index);
    }
    return TRUE;
}

static void clean_job(void *data, size_t index)
{
    Reading *reading = data;
    const QnObservation *observation = reading->observation;
    const QnCleanPlan *plan = &observation->clean_plan;
    g_autofree uint8_t *bytes = g_malloc((size_t)RUN * plan->rows);
    g_autofree float *spectra = g_new(float, (size_t)RUN * observation->head->channels);
    const QnRun run = {reading->start + index * RUN, RUN, bytes};
    if (!read_spectra(reading, run.first, RUN, spectra))
        return;
    qn_equalise_run(observation, spectra,
                    qn_cleaner_block(observation->host_cleaner, run.first / plan->block)->cells,
                    &run, NULL);
    qn_correct_run(plan, &reading->correction, &run);
    for (size_t row = 0; row < plan->rows; row++) {
        for (uint64_t t = MAX(run.first, reading->first); t < MIN(run.first + RUN, reading->end);
             t++)
            reading->rows[row * (reading->end - reading->first) + t - reading->first] =
                (float)(bytes[row * RUN + t - run.first] - QN_CLEAN_ZERO);
    }
}

gboolean qn_clean_read(QnObservation *observation, uint64_t first, size_t count, float *rows,
                       GError **error)
{
    const QnCleanPlan *plan = &observation->clean_plan;
    if (!observation->host_cleaner)
        observation->host_cleaner = qn_cleaner_new(observation, KEPT_BLOCKS);
    g_autofree float *restored = g_new(float, (size_t)plan->stretch / plan->block * plan->rows);
    g_autofree float *common = g_new(float, (size_t)plan->bands * plan->stretch);
    Reading reading = {observation, .correction = {restored, common, 0}, .first = first,
                       .end = first + count, .rows = rows};
    const uint64_t end = MIN(first + count, observation->samples);
    if (end < first + count)
        memset(rows, 0, count * plan->rows * sizeof *rows);
    for (uint64_t stretch = first / plan->stretch; first < end && stretch * plan->stretch < end;
         stretch++) {
        if (!learn_blocks(observation, stretch, error))
            return FALSE;
        qn_cleaner_correct(observation->host_cleaner, stretch, &reading.correction);
        reading.start = MAX(first / RUN * RUN, stretch * plan->stretch);
        const uint64_t spectra = MIN(end, (stretch + 1) * plan->stretch) - reading.start;
        if (!run_jobs(&reading, (spectra + RUN - 1) / RUN, clean_job, error))
            return FALSE;
    }
    return TRUE;
}
