/* learning.c: feeds the tuners with what the running jobs achieve, and keeps what they learn. */
#include "queue/supervisor/private.h"

static const int64_t FRESH_S = 30 * 86400; /* Older rates are measured again. */
static const double RELEARN_S = 600;
/* A job is judged by its steps alone if they take so many times as long as getting to them. */
static const double MOSTLY_STEPS = 10;

static int64_t seconds_since_1970(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

static QnLesson *lesson_for(Supervisor *sv, const Profile *profile, const QnDeviceInfo *info)
{
    for (guint i = 0; i < sv->lessons->len; i++) {
        QnLesson *lesson = sv->lessons->pdata[i];
        if (lesson->size_class == profile->size_class && g_str_equal(lesson->app, profile->app) &&
            g_str_equal(lesson->device_id, info->id))
            return lesson;
    }
    const QnLesson lesson = {.app = g_strdup(profile->app),
                             .size_class = profile->size_class,
                             .device_id = g_strdup(info->id)};
    g_ptr_array_add(sv->lessons, g_memdup2(&lesson, sizeof lesson));
    return sv->lessons->pdata[sv->lessons->len - 1];
}

void qn_learning_prepare(Supervisor *sv, Profile *profile)
{
    for (size_t i = 0; i < sv->machine.n_cards; i++) {
        const QnDeviceInfo *info = sv->cards[i].info;
        QnLesson *lesson = profile->lessons[i] = lesson_for(sv, profile, info);
        if (sv->how->retune || g_strcmp0(lesson->driver, info->driver) != 0 ||
            lesson->measured_at < seconds_since_1970() - FRESH_S) {
            lesson->tuner.measured = 0;
            lesson->measured_at = seconds_since_1970();
        }
        qn_entry_set(&lesson->driver, info->driver);
        lesson->device = info->index;
        profile->counts[i] = (uint8_t)qn_tuner_count(&lesson->tuner);
    }
}

/* A lesson that is lost only has to be learned again. */
static void keep_lesson(Supervisor *sv, Profile *profile, size_t card, gboolean trial_is_over)
{
    const QnLesson *lesson = profile->lessons[card];
    qn_store_save_lesson(sv->store, lesson, NULL);
    if (!trial_is_over)
        return;
    profile->counts[card] = (uint8_t)qn_tuner_count(&lesson->tuner);
    sv->changed = TRUE;
    g_autofree char *figures = qn_tuner_figures(&lesson->tuner);
    qn_log(sv->rt, QN_LOG_INFO, "throughput of %s on device %u: %s", profile->app,
           sv->cards[card].info->index, figures);
}

/* The card's jobs. *alike says that they are of one kind, are tuned, and have it to themselves. */
static GPtrArray *tenants_of(const Supervisor *sv, size_t card, gboolean *alike)
{
    GPtrArray *tenants = g_ptr_array_new();
    *alike = !sv->cards[card].has_company;
    for (guint i = 0; i < sv->running->len; i++) {
        Item *item = sv->running->pdata[i];
        if (!(item->stint.child->cards & QN_CARD(card)))
            continue;
        g_ptr_array_add(tenants, item);
        *alike &=
            item->profile == ((Item *)tenants->pdata[0])->profile && qn_item_is_tuned(sv, item);
    }
    return tenants;
}

void qn_learning_tick(Supervisor *sv, double passed_s)
{
    for (size_t card = 0; sv->running->len && card < sv->machine.n_cards; card++) {
        gboolean alike = FALSE;
        g_autoptr(GPtrArray) tenants = tenants_of(sv, card, &alike);
        for (guint i = 0; i < tenants->len; i++) {
            Stint *stint = &((Item *)tenants->pdata[i])->stint;
            stint->card_s += passed_s / tenants->len;
            stint->in_mixed_company |= !alike;
        }
    }
}

void qn_learning_from_job(Supervisor *sv, const Item *item)
{
    const Stint *stint = &item->stint;
    const gboolean has_worked = item->entry->kind == QN_KIND_PROGRAM || stint->pulse.total > 0;
    if (!has_worked || stint->pulse.first > 0)
        return;
    /* A program with no card has its time kept with the first. */
    const size_t card = stint->child->cards ? qn_first_card(stint->child->cards) : 0;
    QnTuner *tuner = &item->profile->lessons[card]->tuner;
    const double estimate = tuner->seconds_per_work;
    /* A task of a few steps shows only what it costs to start one. */
    const gboolean is_timed =
        stint->child->is_keeper || stint->pulse.unit_s > 0 || stint->pulse.is_epilogue;
    if (is_timed && (!stint->unusual || estimate == 0))
        qn_tuner_learn_time(tuner, item->entry->work, stint->seconds);
    const gboolean trial_is_over =
        !stint->unusual && !stint->in_mixed_company &&
        qn_tuner_add_job(tuner, item->entry->work, stint->seconds, stint->card_s);
    /* Short jobs are not to be slowed by a write each. */
    if (trial_is_over || (is_timed && (estimate == 0 || stint->seconds > 1)))
        keep_lesson(sv, item->profile, card, trial_is_over);
}

static gboolean is_in_full_swing(const QnPulse *pulse)
{
    return pulse->stage == QN_STAGE_STEPPING && !pulse->is_epilogue && pulse->unit_s > 0 &&
           (double)pulse->total * pulse->unit_s >= MOSTLY_STEPS * pulse->lead_in_s;
}

/* Work a second since the last call, or 0 if not all of them were stepping all that time. */
static double steady_rate(const GPtrArray *tenants)
{
    gboolean all_stepping = TRUE;
    for (guint i = 0; i < tenants->len; i++)
        all_stepping &= is_in_full_swing(&((const Item *)tenants->pdata[i])->stint.pulse);
    double rate = 0;
    gboolean steady = all_stepping;
    for (guint i = 0; i < tenants->len; i++) {
        Item *item = tenants->pdata[i];
        const QnPulse *now = &item->stint.pulse;
        const QnPulse *mark = &item->stint.mark;
        steady &= mark->stage == QN_STAGE_STEPPING && mark->stretches == now->stretches &&
                  mark->rollbacks == now->rollbacks && now->done > mark->done &&
                  item->stint.mark_company == tenants->len;
        if (steady)
            rate += item->entry->work * (double)(now->done - mark->done) / (double)now->total /
                    (now->stepped_at_s - mark->stepped_at_s);
        item->stint.mark = all_stepping ? *now : (QnPulse){0};
        item->stint.mark_company = tenants->len;
    }
    return steady ? rate : 0;
}

void qn_learning_measure(Supervisor *sv, double passed_s)
{
    for (size_t card = 0; sv->running->len && card < sv->machine.n_cards; card++) {
        gboolean alike = FALSE;
        g_autoptr(GPtrArray) tenants = tenants_of(sv, card, &alike);
        const double rate = steady_rate(tenants);
        if (rate <= 0)
            continue;
        Item *item = tenants->pdata[0];
        Stint *stint = &item->stint;
        QnTuner *tuner = &item->profile->lessons[card]->tuner;
        const gboolean relearn = stint->seconds >= stint->relearn_s;
        if (relearn) {
            qn_tuner_learn_time(tuner, item->entry->work,
                                (double)stint->pulse.total * stint->pulse.unit_s);
            stint->relearn_s = stint->seconds + RELEARN_S;
        }
        const gboolean trial_is_over =
            alike && qn_tuner_add_steady(tuner, tenants->len, rate * passed_s, passed_s);
        if (trial_is_over || relearn)
            keep_lesson(sv, item->profile, card, trial_is_over);
    }
}
