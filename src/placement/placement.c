#include "placement/placement.h"

#include <math.h>

#include "base/order.h"

enum {
    MAX_RESERVATIONS = 16, /* Later jobs get reservations as the first ones start. */
};

/* Nine ninths make a whole, however they are rounded. */
static const double SLACK = 1e-6;

typedef struct {
    double share;
    uint64_t vram;
    unsigned tasks;
    uint64_t shared_contexts;
} CardLoad;

/* What some jobs take together. */
typedef struct {
    double cpus;
    uint64_t ram;
    unsigned tasks;
    CardLoad cards[QN_MAX_CARDS];
    GArray *jobs; /* The indices (size_t) of the jobs. */
} Load;

typedef struct {
    size_t job;
    Load younger; /* The running jobs that came after the waiting one. */
} Reservation;

typedef struct {
    const QnMachine *machine;
    const QnDemand *jobs;
    gboolean as_boinc;
    Load load;
    Load suspended; /* The part of the load that will not end while it is held. */
    Reservation reservations[MAX_RESERVATIONS];
    size_t n_reservations;
} Pass;

typedef enum {
    AT_BEST, /* With nothing else on the cards, and no card set aside or hot. */
    AS_IT_IS,
} Outlook;

unsigned qn_cpus_at_percent(unsigned cpus, double percent)
{
    return MAX(1, (unsigned)(cpus * percent / 100));
}

static Load load_new(void)
{
    return (Load){.jobs = g_array_new(FALSE, FALSE, sizeof(size_t))};
}

static void load_clear(Load *load)
{
    g_array_unref(load->jobs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Load, load_clear)

static void pass_clear(Pass *pass)
{
    load_clear(&pass->load);
    load_clear(&pass->suspended);
    for (size_t i = 0; i < pass->n_reservations; i++)
        load_clear(&pass->reservations[i].younger);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

static double share_on(const QnDemand *job, size_t card)
{
    return job->tuned ? 1.0 / job->tuned[card] : fmin(job->gpus, 1);
}

gboolean qn_takes_card(const QnDemand *job, size_t card)
{
    return job->is_unbounded && share_on(job, card) == 1;
}

static size_t cards_needed(const QnDemand *job)
{
    return job->tuned ? 1 : (size_t)ceil(fmin(job->gpus, 1e6));
}

static uint64_t own_vram(const QnDemand *job, const QnCard *card)
{
    return job->vram + (job->has_own_context ? card->context : 0);
}

static void add_to_cards(const Pass *pass, Load *load, const QnDemand *job, QnCardSet cards)
{
    for (size_t i = 0; i < pass->machine->n_cards; i++) {
        CardLoad *card = &load->cards[i];
        if (cards & QN_CARD(i))
            *card = (CardLoad){card->share + share_on(job, i),
                               card->vram + own_vram(job, &pass->machine->cards[i]),
                               card->tasks + 1, card->shared_contexts | job->shared_context};
    }
}

static void add(const Pass *pass, Load *load, size_t index, QnCardSet cards)
{
    const QnDemand *job = &pass->jobs[index];
    load->cpus += job->cpus;
    load->ram += job->ram;
    load->tasks++;
    g_array_append_val(load->jobs, index);
    add_to_cards(pass, load, job, cards);
}

static QnVerdict bound(QnLimit limit, size_t card, double need, double used, double most)
{
    return (QnVerdict){.limit = limit, .card = card, .need = need, .used = used, .most = most};
}

/* The limits */

static QnVerdict either(QnVerdict first, QnVerdict second)
{
    return first.limit ? first : second;
}

static QnVerdict app_limit(const Pass *pass, const Load *load, const QnDemand *job)
{
    unsigned of_app = 0;
    for (guint i = 0; job->max_concurrent && i < load->jobs->len; i++) {
        if (g_str_equal(pass->jobs[g_array_index(load->jobs, size_t, i)].app, job->app))
            of_app++;
    }
    if (job->max_concurrent && of_app >= job->max_concurrent)
        return bound(QN_LIMIT_APP_TASKS, 0, 1, of_app, job->max_concurrent);
    return (QnVerdict){0};
}

static QnVerdict total_limit(const Pass *pass, const Load *load)
{
    if (pass->machine->max_tasks && load->tasks >= pass->machine->max_tasks)
        return bound(QN_LIMIT_TASKS, 0, 1, load->tasks, pass->machine->max_tasks);
    return (QnVerdict){0};
}

static QnVerdict count_limit(const Pass *pass, const Load *load, const QnDemand *job)
{
    return either(app_limit(pass, load, job), total_limit(pass, load));
}

/* A GPU is not left idle for want of a CPU: its tasks may go one over. BOINC lets the task that
 * fills the CPUs go over by any number. */
static QnVerdict cpu_limit(const Pass *pass, const Load *load, const QnDemand *job)
{
    if (job->cpus == 0 && !pass->as_boinc)
        return (QnVerdict){0};
    const unsigned cpus = pass->machine->cpus;
    const double slack = pass->as_boinc ? 0 : SLACK;
    const gboolean full = load->cpus + slack >= cpus;
    const gboolean far_over = load->cpus + job->cpus > cpus + 1 + slack;
    if ((full && cards_needed(job) == 0) || (far_over && (pass->as_boinc ? full : load->cpus > 0)))
        return bound(QN_LIMIT_CPUS, 0, job->cpus, load->cpus, cpus);
    return (QnVerdict){0};
}

static QnVerdict ram_limit(const Pass *pass, const Load *load, const QnDemand *job)
{
    const uint64_t ram = pass->machine->ram;
    if (ram && load->ram + job->ram > ram)
        return bound(QN_LIMIT_RAM, 0, (double)job->ram, (double)load->ram, (double)ram);
    return (QnVerdict){0};
}

static QnVerdict host_limit(const Pass *pass, const Load *load, const QnDemand *job)
{
    return either(cpu_limit(pass, load, job), ram_limit(pass, load, job));
}

static QnVerdict share_limit(const Pass *pass, const Load *load, const QnDemand *job, size_t i)
{
    const CardLoad *card = &load->cards[i];
    const unsigned max_tasks = pass->machine->max_per_card;
    if (max_tasks && card->tasks >= max_tasks)
        return bound(QN_LIMIT_CARD_TASKS, i, 1, card->tasks, max_tasks);
    if (card->share + share_on(job, i) > 1 + (pass->as_boinc ? 0 : SLACK))
        return bound(QN_LIMIT_SHARE, i, share_on(job, i), card->share, 1);
    return (QnVerdict){0};
}

static QnVerdict card_limit(const Pass *pass, const Load *load, const QnDemand *job, size_t i,
                            Outlook outlook)
{
    const QnCard *card = &pass->machine->cards[i];
    if (outlook == AS_IT_IS && card->is_hot)
        return bound(QN_LIMIT_HEAT, i, 0, 0, 0);
    if (outlook == AS_IT_IS && card->is_taken)
        return bound(QN_LIMIT_GUESTS, i, 0, 0, 0);
    const uint64_t contexts = load->cards[i].shared_contexts;
    const uint64_t need =
        own_vram(job, card) + (job->shared_context & ~contexts ? card->context : 0);
    const uint64_t used = load->cards[i].vram + __builtin_popcountll(contexts) * card->context +
                          (outlook == AS_IT_IS ? card->foreign + card->claimed : 0);
    if (need > 0 && used + need > card->capacity)
        return bound(QN_LIMIT_VRAM, i, (double)need, (double)used, (double)card->capacity);
    const gboolean has_guests = outlook == AS_IT_IS && card->guests && qn_takes_card(job, i);
    return either(share_limit(pass, load, job, i),
                  has_guests ? bound(QN_LIMIT_GUESTS, i, 0, card->guests, 0) : (QnVerdict){0});
}

/* Choosing cards */

static gboolean comes_nearer(const QnVerdict *verdict, const QnVerdict *nearest)
{
    if (verdict->limit != nearest->limit)
        return verdict->limit > nearest->limit;
    return verdict->most - verdict->used > nearest->most - nearest->used;
}

static gboolean is_better(const Pass *pass, const Load *load, size_t card, size_t than)
{
    const CardLoad *cards = load->cards;
    if (pass->as_boinc)
        return cards[card].tasks > 0 && cards[than].tasks == 0;
    return cards[card].share < cards[than].share - SLACK;
}

static QnCardSet best_of(const Pass *pass, const Load *load, QnCardSet open, size_t count)
{
    QnCardSet chosen = 0;
    for (; count > 0; count--) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < pass->machine->n_cards; i++) {
            if (open & ~chosen & QN_CARD(i) && (best == SIZE_MAX || is_better(pass, load, i, best)))
                best = i;
        }
        chosen |= best == SIZE_MAX ? 0 : QN_CARD(best);
    }
    return chosen;
}

static QnVerdict find_cards(const Pass *pass, const Load *load, const QnDemand *job,
                            QnCardSet allowed, Outlook outlook)
{
    const size_t needed = cards_needed(job);
    QnVerdict nearest = {0};
    QnCardSet open = 0;
    size_t n_allowed = 0;
    for (size_t i = 0; needed && i < pass->machine->n_cards; i++) {
        if (!(allowed & QN_CARD(i)) || (pass->machine->cards[i].set_aside && outlook == AS_IT_IS))
            continue;
        const QnVerdict verdict = card_limit(pass, load, job, i, outlook);
        n_allowed++;
        open |= verdict.limit ? 0 : QN_CARD(i);
        nearest = verdict.limit && comes_nearer(&verdict, &nearest) ? verdict : nearest;
    }
    const size_t n_open = (size_t)__builtin_popcountll(open);
    if (n_allowed < needed)
        return bound(QN_LIMIT_CARDS, 0, (double)needed, 0, (double)n_allowed);
    if (n_open >= needed)
        return (QnVerdict){.cards = best_of(pass, load, open, needed)};
    if (needed > 1 && nearest.limit == QN_LIMIT_SHARE)
        return bound(QN_LIMIT_SHARE, nearest.card, (double)needed, (double)(n_allowed - n_open),
                     (double)n_allowed);
    return nearest;
}

static QnVerdict try_job(const Pass *pass, const Load *load, const QnDemand *job, QnCardSet allowed,
                         Outlook outlook)
{
    const QnVerdict counts = count_limit(pass, load, job);
    if (counts.limit)
        return counts;
    const QnVerdict cards = find_cards(pass, load, job, allowed, outlook);
    const QnVerdict host = host_limit(pass, load, job);
    return cards.limit || !host.limit ? cards : host;
}

static QnVerdict try_alone(const Pass *pass, const QnDemand *job)
{
    GArray none = {0};
    QnVerdict verdict = try_job(pass, &(Load){.jobs = &none}, job, job->allowed, AT_BEST);
    verdict.for_good = verdict.limit != QN_LIMIT_NONE;
    return verdict;
}

/* Holds */

/* A job whose prerequisite has failed is to fail too, even if it is paused. */
static QnVerdict hold_on(const Pass *pass, const QnDemand *job)
{
    for (size_t i = 0; i < job->n_after; i++) {
        if (job->after[i].state != QN_AWAITED_OPEN)
            return (QnVerdict){.limit = QN_LIMIT_AFTER, .for_good = TRUE};
    }
    if (job->is_paused || pass->machine->is_paused)
        return (QnVerdict){.limit = QN_LIMIT_PAUSED};
    for (size_t i = 0; job->running && i < pass->machine->n_cards; i++) {
        if (job->running_on & QN_CARD(i) && pass->machine->cards[i].is_hot)
            return bound(QN_LIMIT_HEAT, i, 0, 0, 0);
    }
    return (QnVerdict){.limit = job->n_after ? QN_LIMIT_AFTER : QN_LIMIT_NONE};
}

static gboolean is_suspended(const Pass *pass, const QnDemand *job)
{
    return job->running && job->stays && hold_on(pass, job).limit;
}

/* Reservations */

/* A job that does not add to what keeps the older job out may overtake it. */
static gboolean would_delay(const Pass *pass, Reservation *reservation, size_t index,
                            QnCardSet cards)
{
    const QnDemand *job = &pass->jobs[index];
    const QnDemand *older = &pass->jobs[reservation->job];
    Load with = reservation->younger;
    add(pass, &with, index, cards);
    const gboolean delays =
        total_limit(pass, &with).limit ||
        (g_str_equal(job->app, older->app) && app_limit(pass, &with, older).limit) ||
        (job->cpus > 0 && cpu_limit(pass, &with, older).limit) ||
        (job->ram > 0 && ram_limit(pass, &with, older).limit) ||
        (cards & older->allowed && find_cards(pass, &with, older, older->allowed, AS_IT_IS).limit);
    g_array_set_size(with.jobs, with.jobs->len - 1);
    return delays;
}

static QnVerdict try_in_turn(Pass *pass, size_t index)
{
    const QnDemand *job = &pass->jobs[index];
    QnVerdict reserved = {0};
    for (QnCardSet allowed = job->allowed;;) {
        const QnVerdict verdict = try_job(pass, &pass->load, job, allowed, AS_IT_IS);
        if (verdict.limit)
            return reserved.limit ? reserved : verdict;
        size_t i = 0;
        while (i < pass->n_reservations &&
               !would_delay(pass, &pass->reservations[i], index, verdict.cards))
            i++;
        if (i == pass->n_reservations)
            return verdict;
        reserved = (QnVerdict){.limit = QN_LIMIT_RESERVED, .older = pass->reservations[i].job};
        if (!verdict.cards)
            return reserved;
        allowed &= ~verdict.cards;
    }
}

static gboolean are_alike(const QnDemand *a, const QnDemand *b)
{
    return a->vram == b->vram && a->ram == b->ram && a->gpus == b->gpus && a->tuned == b->tuned &&
           a->cpus == b->cpus && a->shared_context == b->shared_context &&
           a->has_own_context == b->has_own_context && a->allowed == b->allowed &&
           a->max_concurrent == b->max_concurrent && a->is_unbounded == b->is_unbounded &&
           g_str_equal(a->app, b->app);
}

/* Nothing is kept for a job that only the end of some other process, or of a pause, would let in.
 */
static void reserve(Pass *pass, size_t index, const QnVerdict *verdicts)
{
    const QnDemand *job = &pass->jobs[index];
    for (size_t i = 0; i < pass->n_reservations; i++) {
        if (are_alike(&pass->jobs[pass->reservations[i].job], job))
            return;
    }
    if (pass->n_reservations == MAX_RESERVATIONS ||
        try_job(pass, &pass->suspended, job, job->allowed, AS_IT_IS).limit)
        return;
    Reservation *reservation = &pass->reservations[pass->n_reservations++];
    *reservation = (Reservation){index, load_new()};
    for (guint i = 0; i < pass->load.jobs->len; i++) {
        const size_t running = g_array_index(pass->load.jobs, size_t, i);
        if (running > index || is_suspended(pass, &pass->jobs[running]))
            add(pass, &reservation->younger, running, verdicts[running].cards);
    }
}

/* The two passes */

/* Memory and CPUs are no reason to stop a job that has them. */
static QnVerdict review_running(const Pass *pass, const QnDemand *job)
{
    QnVerdict verdict = either(hold_on(pass, job), count_limit(pass, &pass->load, job));
    for (size_t i = 0; !verdict.limit && i < pass->machine->n_cards; i++) {
        if (job->running_on & QN_CARD(i))
            verdict = share_limit(pass, &pass->load, job, i);
    }
    verdict.cards = job->running_on;
    return verdict;
}

/* A job that is leaving takes its room until it has gone, but is no reason to stop another. */
static void review_all_running(Pass *pass, size_t count, QnVerdict *verdicts)
{
    const QnDemand *jobs = pass->jobs;
    for (int leaving = 0; leaving < 2; leaving++) {
        for (size_t i = 0; i < count; i++) {
            if (!jobs[i].running || (!jobs[i].stays && hold_on(pass, &jobs[i]).limit) != leaving)
                continue;
            verdicts[i] = review_running(pass, &jobs[i]);
            add(pass, &pass->load, i, verdicts[i].cards);
            if (is_suspended(pass, &jobs[i]))
                add(pass, &pass->suspended, i, verdicts[i].cards);
        }
    }
}

static void place_waiting(Pass *pass, size_t index, QnVerdict *verdicts)
{
    QnVerdict *verdict = &verdicts[index];
    *verdict = try_alone(pass, &pass->jobs[index]);
    if (!verdict->limit)
        *verdict = try_in_turn(pass, index);
    if (verdict->limit) {
        reserve(pass, index, verdicts);
        return;
    }
    add(pass, &pass->load, index, verdict->cards);
    for (size_t k = 0; k < pass->n_reservations; k++)
        add(pass, &pass->reservations[k].younger, index, verdict->cards);
}

static void place_in_turn(const QnMachine *machine, const QnDemand *jobs, size_t count,
                          QnVerdict *verdicts)
{
    g_auto(Pass)
        pass = {.machine = machine, .jobs = jobs, .load = load_new(), .suspended = load_new()};
    review_all_running(&pass, count, verdicts);
    for (size_t i = 0, turn = 0, last = SIZE_MAX; i < count; i++) {
        const QnVerdict hold = hold_on(&pass, &jobs[i]);
        if (!jobs[i].running && hold.limit) {
            verdicts[i] = hold;
        } else if (!jobs[i].running) {
            /* Most of a long queue waits behind a job of its own kind, and for the same reason. */
            if (last != SIZE_MAX && verdicts[last].limit && are_alike(&jobs[last], &jobs[i]))
                verdicts[i] = verdicts[last];
            else
                place_waiting(&pass, i, verdicts);
            last = i;
        }
        verdicts[i].turn = turn;
        turn += hold.limit ? 0 : 1;
    }
}

typedef struct {
    int priority;
    size_t index;
} Turn;

static int by_priority(const void *first, const void *second)
{
    const Turn *a = first;
    const Turn *b = second;
    return a->priority != b->priority ? QN_ORDER(b->priority, a->priority)
                                      : QN_ORDER(a->index, b->index);
}

void qn_place(const QnMachine *machine, const QnDemand *jobs, size_t count, QnVerdict *verdicts)
{
    if (count == 0)
        return;
    g_autofree Turn *turns = g_new(Turn, count);
    for (size_t i = 0; i < count; i++)
        turns[i] = (Turn){jobs[i].priority, i};
    qsort(turns, count, sizeof *turns, by_priority);
    g_autofree QnDemand *in_turn = g_new(QnDemand, count);
    g_autofree QnVerdict *found = g_new0(QnVerdict, count);
    for (size_t i = 0; i < count; i++)
        in_turn[i] = jobs[turns[i].index];
    place_in_turn(machine, in_turn, count, found);
    for (size_t i = 0; i < count; i++) {
        found[i].older = turns[found[i].older].index;
        verdicts[turns[i].index] = found[i];
    }
}

/* Goes down BOINC's list, and starts either the tasks with a GPU or the tasks without one. */
static void start_as_boinc(Pass *pass, size_t count, gboolean on_gpu, QnVerdict *verdicts)
{
    for (size_t i = 0; i < count; i++) {
        if (verdicts[i].limit || (cards_needed(&pass->jobs[i]) > 0) != on_gpu)
            continue;
        const QnVerdict verdict = either(count_limit(pass, &pass->load, &pass->jobs[i]),
                                         host_limit(pass, &pass->load, &pass->jobs[i]));
        if (verdict.limit)
            verdicts[i] = verdict;
        else
            add(pass, &pass->load, i, verdicts[i].cards);
    }
}

void qn_place_as_boinc(const QnMachine *machine, const QnDemand *jobs, size_t count,
                       QnVerdict *verdicts)
{
    g_auto(Pass) pass = {.machine = machine,
                         .jobs = jobs,
                         .as_boinc = TRUE,
                         .load = load_new(),
                         .suspended = load_new()};
    g_auto(Load) handed_out = load_new();
    for (size_t i = 0; i < count; i++) {
        verdicts[i] = find_cards(&pass, &handed_out, &jobs[i], jobs[i].allowed, AT_BEST);
        verdicts[i].for_good = verdicts[i].limit == QN_LIMIT_CARDS;
        add_to_cards(&pass, &handed_out, &jobs[i], verdicts[i].cards);
    }
    start_as_boinc(&pass, count, TRUE, verdicts);
    start_as_boinc(&pass, count, FALSE, verdicts);
}
