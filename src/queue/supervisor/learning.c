/* learning.c: feeds the tuners with what the running jobs achieve, and keeps what they learn. */
#include "queue/supervisor/private.h"

static const int64_t FRESH_S = 30 * 86400; /* Older rates are measured again. */
static const double RELEARN_S = 600;
/* A job is judged by its steps alone if they take this many times as long as its lead-in. */
static const double MOSTLY_STEPS = 10;

static int64_t seconds_since_1970(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

static QnThroughputRecord *record_for(Supervisor *sv, const Profile *profile,
                                      const QnDeviceInfo *info)
{
    for (guint i = 0; i < sv->throughput->len; i++) {
        QnThroughputRecord *record = sv->throughput->pdata[i];
        if (record->size_class == profile->size_class && g_str_equal(record->app, profile->app) &&
            g_str_equal(record->device_id, info->id))
            return record;
    }
    const QnThroughputRecord record = {.app = g_strdup(profile->app),
                                       .size_class = profile->size_class,
                                       .device_id = g_strdup(info->id)};
    g_ptr_array_add(sv->throughput, g_memdup2(&record, sizeof record));
    return sv->throughput->pdata[sv->throughput->len - 1];
}

void qn_learning_prepare(Supervisor *sv, Profile *profile)
{
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        const QnDeviceInfo *info = sv->cards[i].info;
        QnThroughputRecord *record = profile->throughput[i] = record_for(sv, profile, info);
        if (sv->how->retune || g_strcmp0(record->driver, info->driver) != 0 ||
            record->measured_at < seconds_since_1970() - FRESH_S) {
            record->tuner.measured = 0;
            record->measured_at = seconds_since_1970();
        }
        qn_entry_set(&record->driver, info->driver);
        record->device = info->index;
        profile->counts[i] = (uint8_t)qn_tuner_count(&record->tuner);
    }
}

/* A throughput record that is lost only has to be learned again. */
static void keep_record(Supervisor *sv, Profile *profile, size_t card, gboolean trial_is_over)
{
    const QnThroughputRecord *record = profile->throughput[card];
    qn_store_save_throughput(sv->store, record, NULL);
    if (!trial_is_over)
        return;
    profile->counts[card] = (uint8_t)qn_tuner_count(&record->tuner);
    sv->changed = TRUE;
    g_autofree char *figures = qn_tuner_figures(&record->tuner);
    qn_log(sv->rt, QN_LOG_INFO, "throughput of %s on device %u: %s", profile->app,
           sv->cards[card].info->index, figures);
}

/* The card's jobs. *alike says that they have one profile, are tuned, and have the card to
 * themselves. */
static GPtrArray *jobs_on(const Supervisor *sv, size_t card, gboolean *alike)
{
    GPtrArray *jobs = g_ptr_array_new();
    *alike = sv->limits[card].claimed == 0;
    for (guint i = 0; i < sv->running->len; i++) {
        Item *item = sv->running->pdata[i];
        if (!(item->attempt.child->cards & QN_CARD(card)))
            continue;
        g_ptr_array_add(jobs, item);
        *alike &= item->profile == ((Item *)jobs->pdata[0])->profile &&
                  qn_item_is_tuned(sv, item) && !item->attempt.held_for;
    }
    return jobs;
}

void qn_learning_tick(Supervisor *sv, double passed_s)
{
    for (size_t card = 0; sv->running->len && card < sv->machine.n_cards; card++) {
        gboolean alike = FALSE;
        g_autoptr(GPtrArray) jobs = jobs_on(sv, card, &alike);
        for (guint i = 0; i < jobs->len; i++) {
            Attempt *attempt = &((Item *)jobs->pdata[i])->attempt;
            attempt->card_s += passed_s / jobs->len;
            attempt->shares_with_other_kinds |= !alike;
        }
    }
}

void qn_learning_from_job(Supervisor *sv, const Item *item)
{
    const Attempt *attempt = &item->attempt;
    const gboolean has_worked =
        item->entry->kind == QN_KIND_PROGRAM || attempt->heartbeat.total > 0;
    if (!has_worked || attempt->heartbeat.first > 0)
        return;
    /* A program with no card has its time kept with the first card. */
    const size_t card = attempt->child->cards ? qn_first_card(attempt->child->cards) : 0;
    QnTuner *tuner = &item->profile->throughput[card]->tuner;
    const double estimate = tuner->seconds_per_work;
    /* A task of a few steps shows only what it costs to start a task. */
    const gboolean is_timed = attempt->child->is_exec_runner || attempt->heartbeat.unit_s > 0 ||
                              attempt->heartbeat.is_epilogue;
    if (is_timed && (!attempt->unusual || estimate == 0))
        qn_tuner_learn_time(tuner, item->entry->work, attempt->seconds);
    const gboolean trial_is_over =
        !attempt->unusual && !attempt->shares_with_other_kinds &&
        qn_tuner_add_job(tuner, item->entry->work, attempt->seconds, attempt->card_s);
    /* Short jobs are not to be slowed by a write each. */
    if (trial_is_over || (is_timed && (estimate == 0 || attempt->seconds > 1)))
        keep_record(sv, item->profile, card, trial_is_over);
}

static gboolean is_mostly_stepping(const QnHeartbeat *heartbeat)
{
    return heartbeat->stage == QN_STAGE_STEPPING && !heartbeat->is_epilogue &&
           heartbeat->unit_s > 0 &&
           (double)heartbeat->total * heartbeat->unit_s >= MOSTLY_STEPS * heartbeat->lead_in_s;
}

/* Work a second since the last call, or 0 unless all the jobs were stepping throughout. */
static double steady_rate(const GPtrArray *jobs)
{
    gboolean all_stepping = TRUE;
    for (guint i = 0; i < jobs->len; i++)
        all_stepping &= is_mostly_stepping(&((const Item *)jobs->pdata[i])->attempt.heartbeat);
    double rate = 0;
    gboolean steady = all_stepping;
    for (guint i = 0; i < jobs->len; i++) {
        Item *item = jobs->pdata[i];
        const QnHeartbeat *now = &item->attempt.heartbeat;
        const QnHeartbeat *mark = &item->attempt.mark;
        steady &= mark->stage == QN_STAGE_STEPPING && mark->stretches == now->stretches &&
                  mark->rollbacks == now->rollbacks && now->done > mark->done &&
                  item->attempt.mark_sharing == jobs->len;
        if (steady)
            rate += item->entry->work * (double)(now->done - mark->done) / (double)now->total /
                    (now->stepped_at_s - mark->stepped_at_s);
        item->attempt.mark = all_stepping ? *now : (QnHeartbeat){0};
        item->attempt.mark_sharing = jobs->len;
    }
    return steady ? rate : 0;
}

void qn_learning_measure(Supervisor *sv, double passed_s)
{
    for (size_t card = 0; sv->running->len && card < sv->machine.n_cards; card++) {
        gboolean alike = FALSE;
        g_autoptr(GPtrArray) jobs = jobs_on(sv, card, &alike);
        const double rate = steady_rate(jobs);
        if (rate <= 0)
            continue;
        Item *item = jobs->pdata[0];
        Attempt *attempt = &item->attempt;
        QnTuner *tuner = &item->profile->throughput[card]->tuner;
        const gboolean relearn = attempt->seconds >= attempt->relearn_s;
        if (relearn) {
            qn_tuner_learn_time(tuner, item->entry->work,
                                (double)attempt->heartbeat.total * attempt->heartbeat.unit_s);
            attempt->relearn_s = attempt->seconds + RELEARN_S;
        }
        const gboolean trial_is_over =
            alike && qn_tuner_add_steady(tuner, jobs->len, rate * passed_s, passed_s);
        if (trial_is_over || relearn)
            keep_record(sv, item->profile, card, trial_is_over);
    }
}
