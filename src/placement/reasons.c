/* reasons.c: a verdict of placement.h in words. */
#include <inttypes.h>

#include "base/units.h"
#include "placement/placement.h"

static const double ALL_OF_A_CARD = 0.9995; /* This share rounds to 1 at three digits. */

static QnFigure size(double bytes)
{
    return qn_format_size((uint64_t)CLAMP(bytes, 0, 0x1p63));
}

static char *too_few_cards(const QnMachine *machine, const QnDemand *job, const QnVerdict *verdict)
{
    unsigned barred = 0;
    unsigned set_aside = 0;
    for (size_t i = 0; i < machine->n_cards; i++) {
        if (!(job->allowed & QN_CARD(i)))
            barred++;
        else if (machine->cards[i].set_aside)
            set_aside++;
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "GPUs: it needs %g, and there %s %zu", verdict->need,
                    machine->n_cards == 1 ? "is" : "are", machine->n_cards);
    if (barred)
        g_string_append_printf(text, "; %u excluded", barred);
    if (set_aside)
        g_string_append_printf(text, "; %u set aside", set_aside);
    return g_string_free(text, FALSE);
}

static char *too_little_vram(const QnCard *card, const QnVerdict *verdict)
{
    if (verdict->for_good)
        return g_strdup_printf("VRAM: it needs %s, and the largest card, device %u, has %s to give",
                               size(verdict->need).text, card->number, size(verdict->most).text);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "VRAM: it needs %s, and device %u has %s of %s left",
                    size(verdict->need).text, card->number,
                    size(verdict->most - verdict->used).text, size(verdict->most).text);
    if (card->claimed_by_programs)
        g_string_append_printf(text, "; querns within this run's programs hold %s",
                               qn_format_size(card->claimed_by_programs).text);
    if (card->claimed > card->claimed_by_programs)
        g_string_append_printf(text, "; quern jobs from elsewhere hold %s",
                               qn_format_size(card->claimed - card->claimed_by_programs).text);
    if (card->foreign)
        g_string_append_printf(text, "; other programs hold %s",
                               qn_format_size(card->foreign).text);
    return g_string_free(text, FALSE);
}

static char *too_small_a_share(const QnMachine *machine, const QnDemand *job,
                               const QnVerdict *verdict)
{
    if (verdict->need > 1)
        return g_strdup_printf("GPU share: it needs %g whole GPUs, and %g of %g are in use",
                               verdict->need, verdict->used, verdict->most);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "GPU share: it needs %.3g", verdict->need);
    if (job->tuned)
        g_string_append_printf(text, " (%u at a time)", job->tuned[verdict->card]);
    if (verdict->used < ALL_OF_A_CARD)
        g_string_append_printf(text, ", and %.3g", verdict->used);
    else
        g_string_append(text, ", and all");
    g_string_append_printf(text, " of device %u is taken", machine->cards[verdict->card].number);
    if (verdict->need < 1 && verdict->used + verdict->need < 1.0005)
        g_string_append_printf(text, ", which adds up to %.17g", verdict->used + verdict->need);
    return g_string_free(text, FALSE);
}

static char *card_has_guests(const QnCard *card)
{
    if (card->is_taken)
        return g_strdup_printf("GPU share: a quern job from elsewhere has device %u to itself",
                               card->number);
    return g_strdup_printf(
        "GPU share: it needs a card to itself, and device %u has %u quern job%s from elsewhere",
        card->number, card->guests, card->guests == 1 ? "" : "s");
}

char *qn_prerequisites_reason(const QnPrerequisite *after, size_t count)
{
    static const char *const fates[] = {[QN_AWAITED_FAILED] = "has failed",
                                        [QN_AWAITED_CANCELLED] = "was cancelled",
                                        [QN_AWAITED_GONE] = "has left the queue undone"};
    for (size_t i = 0; i < count; i++) {
        if (after[i].state != QN_AWAITED_OPEN)
            return g_strdup_printf("--after: job %" PRId64 " %s", after[i].id,
                                   fates[after[i].state]);
    }
    if (count > 1)
        return g_strdup_printf("--after: job %" PRId64 " and %zu more are not done yet",
                               after[0].id, count - 1);
    return g_strdup_printf("--after: job %" PRId64 " is not done yet", after[0].id);
}

char *qn_verdict_reason(const QnMachine *machine, const QnDemand *jobs, size_t index,
                        const QnVerdict *verdict)
{
    const QnDemand *job = &jobs[index];
    switch (verdict->limit) {
    case QN_LIMIT_NONE:
        return g_strdup("it is about to start");
    case QN_LIMIT_CARDS:
        return too_few_cards(machine, job, verdict);
    case QN_LIMIT_HEAT:
        return g_strdup_printf("--max-temp: device %u went above %g C, and has not cooled to %g C",
                               machine->cards[verdict->card].number, machine->max_temp_c,
                               machine->max_temp_c - QN_COOLING_C);
    case QN_LIMIT_GUESTS:
        return card_has_guests(&machine->cards[verdict->card]);
    case QN_LIMIT_VRAM:
        return too_little_vram(&machine->cards[verdict->card], verdict);
    case QN_LIMIT_CARD_TASKS:
        return g_strdup_printf("tasks per GPU: device %u runs %g, and the limit is %g",
                               machine->cards[verdict->card].number, verdict->used, verdict->most);
    case QN_LIMIT_SHARE:
        return too_small_a_share(machine, job, verdict);
    case QN_LIMIT_APP_TASKS:
        return g_strdup_printf("max_concurrent: %s runs %g, and its limit is %g", job->app,
                               verdict->used, verdict->most);
    case QN_LIMIT_TASKS:
        return g_strdup_printf("%s: %g run in all, and the limit is %g",
                               machine->max_tasks_name ? machine->max_tasks_name
                                                       : "project_max_concurrent",
                               verdict->used, verdict->most);
    case QN_LIMIT_CPUS:
        return g_strdup_printf("CPUs: it needs %.3g, with %.3g in use and a limit of %g%s",
                               verdict->need, verdict->used, verdict->most,
                               job->gpus > 0 ? " (GPU tasks may go one over)" : "");
    case QN_LIMIT_RAM:
        return g_strdup_printf("host RAM: it needs %s, and %s of %s is left",
                               size(verdict->need).text, size(verdict->most - verdict->used).text,
                               size(verdict->most).text);
    case QN_LIMIT_RESERVED:
        return g_strdup_printf(
            "reserved: it fits, but would delay %s, which %s", jobs[verdict->older].name,
            jobs[verdict->older].priority > job->priority ? "has a higher priority"
                                                          : "comes before it");
    case QN_LIMIT_PAUSED:
        return g_strdup(job->is_paused ? QN_JOB_IS_PAUSED : QN_QUEUE_IS_PAUSED);
    case QN_LIMIT_AFTER:
        return qn_prerequisites_reason(job->after, job->n_after);
    }
    g_assert_not_reached();
}
