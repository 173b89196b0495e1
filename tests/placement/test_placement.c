/* Placement: cases that BOINC gets wrong, the reasons, and properties over random histories. */
#include "placement/placement.h"
#include "support/support.h"

enum {
    MOST_CARDS = 3,
    MOST_JOBS = 64,
    LONGEST_STEPS = 12,
    STEPS = 150,
    MOST_IDS = 2 * STEPS + 1,
    SHARE_UNITS = 120, /* Of a card. The checker counts in integers. */
};

static const QnCard CARDS[MOST_CARDS] = {{.number = 0, .capacity = 1000 * MIB},
                                         {.number = 1, .capacity = 1000 * MIB},
                                         {.number = 2, .capacity = 1000 * MIB}};

static QnDemand job_of(const char *app, double gpus, uint64_t vram_mib)
{
    return (QnDemand){
        .name = app, .app = app, .gpus = gpus, .vram = vram_mib * MIB, .allowed = QN_ANY_CARD};
}

static QnDemand running(QnDemand job, size_t card)
{
    job.running = TRUE;
    job.running_on = QN_CARD(card);
    return job;
}

/* `want` has a character a job: its first card, 'c' for none, or '-' if it waits. `reason` is part
 * of the last one's that waits. */
static void assert_placed(const QnMachine *machine, const QnDemand *jobs, const char *want,
                          const char *reason)
{
    QnVerdict verdicts[MOST_JOBS];
    char got[MOST_JOBS + 1] = "";
    g_autofree char *said = NULL;
    qn_place(machine, jobs, strlen(want), verdicts);
    for (size_t i = 0; i < strlen(want); i++) {
        const QnCardSet cards = verdicts[i].cards;
        got[i] = (char)(verdicts[i].limit ? '-' : cards ? '0' + g_bit_nth_lsf(cards, -1) : 'c');
        if (verdicts[i].limit) {
            g_free(said);
            said = qn_verdict_reason(machine, jobs, i, &verdicts[i]);
        }
    }
    g_assert_cmpstr(got, ==, want);
    if (reason)
        assert_contains(said, reason);
}

static void test_no_share_is_wasted(void)
{
    QnDemand g = job_of("G", 0.5, 0);
    g.max_concurrent = 1;
    const QnDemand w = job_of("W", 0.5, 0);
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 4}, (QnDemand[]){g, g, g, w, w}, "0--0-", NULL);
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 4}, (QnDemand[]){g, g}, "0-",
                  "max_concurrent: G runs 1, and its limit is 1");
    g.gpus = 1;
    g.max_concurrent = 2;
    assert_placed(&(QnMachine){CARDS, 3, .cpus = 8}, (QnDemand[]){g, g, g, job_of("W", 1, 0)},
                  "01-2", NULL);
    const QnDemand n = job_of("N", 0.1111111111111111, 0);
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 4}, (QnDemand[]){n, n, n, n, n, n, n, n, n, n},
                  "000000000-", "needs 0.111, and all of device 0 is taken");
}

static void test_cards_are_filled_evenly(void)
{
    const QnDemand half = job_of("A", 0.5, 0);
    assert_placed(&(QnMachine){CARDS, 2, .cpus = 1}, (QnDemand[]){half, half, half, half, half},
                  "0101-", "GPU share");
    QnDemand tuned = job_of("A", 1, 0);
    tuned.tuned = (const uint8_t[]){1, 3};
    assert_placed(&(QnMachine){CARDS, 2, .cpus = 1},
                  (QnDemand[]){tuned, tuned, tuned, tuned, tuned}, "0111-", "(1 at a time)");
}

static void test_each_limit_is_named(void)
{
    QnDemand job = job_of("A", 0.25, 0);
    job.cpus = 1;
    job.ram = 1500 * MIB;
    const QnDemand four[] = {job, job, job, job};
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 2}, four, "000-",
                  "with 3 in use and a limit of 2");
    assert_placed(&(QnMachine){CARDS, 1, 9, .ram = 4000 * MIB}, four, "00--",
                  "host RAM: it needs 1.46 GiB, and 1000 MiB of 3.91 GiB is left");
    QnDemand vast = job; /* As from a damaged store. 2^63 bytes stand for any more. */
    vast.ram = UINT64_MAX;
    assert_placed(&(QnMachine){CARDS, 1, 9, .ram = 4000 * MIB}, &vast, "-", "needs 8388608 TiB");
    assert_placed(&(QnMachine){CARDS, 2, 9, .max_tasks = 3}, four, "010-", "3 run in all");
    assert_placed(&(QnMachine){CARDS, 2, 9, .max_per_card = 1}, four, "01--", "the limit is 1");

    QnDemand wide = job_of("W", 0, 0);
    wide.cpus = 3;
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 4}, (QnDemand[]){wide, wide}, "c-", "CPUs");
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 1}, &wide, "c", NULL);

    const QnDemand two = job_of("T", 2, 0);
    assert_placed(&(QnMachine){CARDS, 3, .cpus = 9}, (QnDemand[]){two, two}, "0-",
                  "needs 2 whole GPUs, and 2 of 3 are in use");
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 9}, (QnDemand[]){two, job}, "-0",
                  "it needs 2, and there is 1");
    job.allowed = QN_CARD(1);
    const QnCard one_aside[] = {CARDS[0], {.number = 1, .set_aside = TRUE}};
    assert_placed(&(QnMachine){one_aside, 2, .cpus = 9}, &job, "-", "1 excluded; 1 set aside");
}

static void test_memory(void)
{
    const QnCard card = {.capacity = 1000 * MIB, .foreign = 300 * MIB, .context = 100 * MIB};
    const QnMachine machine = {&card, 1, .cpus = 1};
    QnDemand task = job_of("A", 0.1, 300);
    task.shared_context = 1;
    assert_placed(&machine, (QnDemand[]){task, task, task}, "00-",
                  "needs 300 MiB, and device 0 has 0 B of 1000 MiB left; other programs hold 300");
    QnDemand unlike = task;
    unlike.shared_context = 2;
    assert_placed(&machine, (QnDemand[]){task, unlike}, "0-", "needs 400 MiB");
    assert_placed(&machine, (QnDemand[]){job_of("B", 0.1, 1001), task}, "-0",
                  "needs 1001 MiB, and the largest card, device 0, has 1000 MiB");
    /* Only another program's end would let the first in, so nothing is kept for it. */
    assert_placed(&machine, (QnDemand[]){job_of("B", 0.1, 900), task, task}, "-00", NULL);
}

static void test_reservation(void)
{
    const QnMachine machine = {CARDS, 1, .cpus = 1};
    const QnDemand old = running(job_of("old", 0.1, 400), 0);
    const QnDemand large = job_of("large", 0.1, 800);
    const QnDemand small = job_of("small", 0.1, 150);
    assert_placed(&machine, (QnDemand[]){old, large, small, small}, "0-0-",
                  "would delay large, which comes before it");
    assert_placed(&(QnMachine){CARDS, 2, .cpus = 1},
                  (QnDemand[]){old, running(old, 1), large, small, small, small, small}, "01-0100",
                  NULL);
}

static void test_shrunken_limits(void)
{
    const QnDemand whole = running(job_of("A", 1, 0), 0);
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 1}, (QnDemand[]){whole, whole}, "0-", "GPU share");
}

static void test_priorities(void)
{
    const QnMachine machine = {CARDS, 1, .cpus = 1};
    const QnDemand old = running(job_of("old", 0.1, 400), 0);
    const QnDemand small = job_of("small", 0.1, 300);
    QnDemand large = job_of("large", 0.1, 800);
    large.priority = 1;
    assert_placed(&machine, (QnDemand[]){small, large}, "-0", "VRAM");
    QnVerdict verdicts[3];
    const QnDemand jobs[] = {old, small, large};
    qn_place(&machine, jobs, 3, verdicts);
    g_autofree char *reason = qn_verdict_reason(&machine, jobs, 1, &verdicts[1]);
    assert_contains(reason, "would delay large, which has a higher priority");
}

/* A saved job's share is about to be free, so the other job need not make way for a new limit. */
static void test_holds(void)
{
    const QnMachine machine = {CARDS, 1, .cpus = 1};
    QnDemand paused = running(job_of("paused", 1, 0), 0);
    paused.is_paused = TRUE;
    assert_placed(&machine, (QnDemand[]){paused, running(job_of("other", 1, 0), 0)}, "-0",
                  "it is paused");
    const QnCard cards[] = {{.number = 0, .is_hot = TRUE}, {.number = 1, .guests = 2}};
    QnDemand program = job_of("program", 1, 0);
    assert_placed(&(QnMachine){cards, 2, .cpus = 1}, &program, "1", NULL);
    assert_placed(&(QnMachine){cards, 1, .cpus = 1, .max_temp_c = 80}, &program, "-", "above 80 C");
    program.is_unbounded = TRUE;
    assert_placed(&(QnMachine){cards, 2, .cpus = 1}, &program, "-",
                  "device 1 has 2 quern jobs from elsewhere");
}

/* Random histories */

typedef struct {
    QnCard cards[MOST_CARDS];
    QnMachine machine;
    QnDemand jobs[MOST_JOBS];
    int steps_left[MOST_JOBS];
    int first_in_line[MOST_JOBS]; /* For so many steps. */
    size_t count;

    /* Jobs have ids from 1, in order of arrival. */
    gboolean is_steered;
    int ids[MOST_JOBS], last_id;
    int needs[MOST_IDS][2]; /* The ids of each id's prerequisites, or 0. */
    char fates[MOST_IDS];   /* 0 while it is open; else 'd', 'f' or 'c'. */
    QnPrerequisite after[MOST_JOBS][2];
    unsigned reserved, outranked, held, doomed; /* How often each case has come up. */
} World;

static int random_below(int end)
{
    return g_test_rand_int_range(0, end);
}

static void arrive(World *world)
{
    static const char *const apps[] = {"a", "b", "c"};
    static const double shares[] = {0, 0.1, 0.25, 0.25, 1.0 / 3, 0.5, 1, 2};
    const int app = random_below(3);
    QnDemand job = job_of(apps[app], shares[random_below(G_N_ELEMENTS(shares))], 0);
    job.max_concurrent = app == 0 ? 2 : 0;
    job.vram = job.gpus > 0 ? MIB * random_below(random_below(4) ? 300 : 1100) : 0;
    job.shared_context = job.gpus > 0 ? random_below(3) : 0;
    job.cpus = 0.25 * random_below(random_below(4) ? 5 : 17);
    job.ram = MIB * random_below(random_below(4) ? 200 : 1100);
    job.allowed = random_below(4) ? QN_ANY_CARD : (QnCardSet)random_below(8);
    const int id = world->ids[world->count] = ++world->last_id;
    if (world->is_steered) {
        job.priority = random_below(3) ? 0 : random_below(3) - 1;
        job.stays = random_below(2);
        for (int i = 0; i < 2 && id > 1 && random_below(4) == 0; i++)
            world->needs[id][i] = id - 1 - random_below(MIN(id - 1, 8));
    }
    world->first_in_line[world->count] = 0;
    world->jobs[world->count++] = job;
}

static gboolean card_holds(const World *world, const QnDemand *jobs, size_t count, size_t card)
{
    uint64_t vram = world->cards[card].foreign;
    long units = 0;
    unsigned tasks = 0;
    gboolean has_context[3] = {0};
    for (const QnDemand *job = jobs; job < jobs + count; job++) {
        if (!job->running || !(job->running_on & QN_CARD(card)))
            continue;
        vram += job->vram;
        units += (long)(MIN(job->gpus, 1) * SHARE_UNITS + 0.5);
        tasks++;
        has_context[job->shared_context] = TRUE;
    }
    vram += (has_context[1] + has_context[2]) * world->cards[card].context;
    return vram <= world->cards[card].capacity && units <= SHARE_UNITS &&
           (!world->machine.max_per_card || tasks <= world->machine.max_per_card);
}

/* All but the CPUs, whose rule is about the start. */
static gboolean within_limits(const World *world, const QnDemand *jobs, size_t count)
{
    uint64_t ram = 0;
    unsigned tasks = 0;
    unsigned limited = 0;
    for (const QnDemand *job = jobs; job < jobs + count; job++) {
        if (!job->running)
            continue;
        ram += job->ram;
        tasks++;
        limited += job->max_concurrent > 0;
        if (job->running_on & ~job->allowed ||
            __builtin_popcountll(job->running_on) != (job->gpus > 1 ? 2 : job->gpus > 0))
            return FALSE;
    }
    for (size_t card = 0; card < world->machine.n_cards; card++) {
        if (!card_holds(world, jobs, count, card))
            return FALSE;
    }
    return ram <= world->machine.ram && limited <= 2 &&
           (!world->machine.max_tasks || tasks <= world->machine.max_tasks);
}

static gboolean is_paused(const World *world, size_t index)
{
    return world->machine.is_paused || world->jobs[index].is_paused;
}

/* By trying every set of cards. A job `alone` has only the suspended programs beside it. */
static gboolean fits(const World *world, size_t index, gboolean alone)
{
    QnDemand jobs[MOST_JOBS] = {{0}};
    double cpus = 0;
    for (size_t i = 0; i < world->count; i++) {
        jobs[i] = world->jobs[i];
        jobs[i].running &= !alone || (jobs[i].stays && is_paused(world, i));
        cpus += jobs[i].running ? jobs[i].cpus : 0;
    }
    QnDemand *job = &jobs[index];
    if (job->cpus > 0 && ((cpus >= world->machine.cpus && job->gpus == 0) ||
                          (cpus > 0 && cpus + job->cpus > world->machine.cpus + 1)))
        return FALSE;
    job->running = TRUE;
    for (job->running_on = 0; job->running_on < QN_CARD(world->machine.n_cards);
         job->running_on++) {
        if (within_limits(world, jobs, world->count))
            return TRUE;
    }
    return FALSE;
}

/* The id of the job's first prerequisite with one of these fates, in which '-' is none yet; or 0.
 */
static int prerequisite_with(const World *world, size_t index, const char *fates)
{
    for (int i = 0; i < 2; i++) {
        const int id = world->needs[world->ids[index]][i];
        if (id && strchr(fates, world->fates[id] ? world->fates[id] : '-'))
            return id;
    }
    return 0;
}

static gboolean may_run(const World *world, size_t index)
{
    return !is_paused(world, index) && !prerequisite_with(world, index, "-fc");
}

static gboolean comes_before(const World *world, size_t a, size_t b)
{
    const QnDemand *jobs = world->jobs;
    return jobs[a].priority != jobs[b].priority ? jobs[a].priority > jobs[b].priority : a < b;
}

static void list_prerequisites(World *world, size_t index)
{
    QnDemand *job = &world->jobs[index];
    job->after = world->after[index];
    job->n_after = 0;
    for (int i = 0; i < 2; i++) {
        const int id = world->needs[world->ids[index]][i];
        const char fate = world->fates[id];
        if (id && fate != 'd')
            world->after[index][job->n_after++] =
                (QnPrerequisite){.id = id,
                                 .state = !fate         ? QN_AWAITED_OPEN
                                          : fate == 'f' ? QN_AWAITED_FAILED
                                                        : QN_AWAITED_CANCELLED};
    }
}

/* A job that may not run has that as its reason, and fails if a prerequisite has, by its name. */
static void check_held(World *world, size_t index, const QnVerdict *verdict)
{
    const int culprit = prerequisite_with(world, index, "fc");
    g_autofree char *reason = qn_verdict_reason(&world->machine, world->jobs, index, verdict);
    g_autofree char *want =
        culprit ? g_strdup_printf("job %d %s", culprit,
                                  world->fates[culprit] == 'f' ? "has failed" : "was cancelled")
        : is_paused(world, index)
            ? g_strdup("is paused")
            : g_strdup_printf("--after: job %d ", prerequisite_with(world, index, "-"));
    assert_contains(reason, want);
    g_assert_cmpint(verdict->for_good, ==, culprit != 0);
    world->doomed += culprit != 0;
    world->held++;
}

/* The first in turn that can ever fit waits only for the jobs that are running already. */
static void check_waiting(World *world, const QnVerdict *verdicts)
{
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < world->count; i++) {
        if (world->jobs[i].running || !may_run(world, i))
            continue;
        if (fits(world, i, FALSE)) {
            const size_t older = verdicts[i].older;
            g_assert_cmpint(verdicts[i].limit, ==, QN_LIMIT_RESERVED);
            g_assert_true(comes_before(world, older, i) && !world->jobs[older].running);
            g_assert_true(may_run(world, older) && fits(world, older, TRUE));
            world->reserved++;
            world->outranked += older > i;
        }
        if (fits(world, i, TRUE) && (first == SIZE_MAX || comes_before(world, i, first)))
            first = i;
    }
    for (size_t i = 0; i < world->count; i++) {
        world->first_in_line[i] = i == first ? world->first_in_line[i] + 1 : 0;
        g_assert_cmpint(world->first_in_line[i], <=, LONGEST_STEPS);
    }
}

static void forget_the_line(World *world)
{
    memset(world->first_in_line, 0, sizeof world->first_in_line);
}

static void place_and_check(World *world)
{
    QnVerdict verdicts[MOST_JOBS];
    for (size_t i = 0; i < world->count; i++)
        list_prerequisites(world, i);
    qn_place(&world->machine, world->jobs, world->count, verdicts);
    for (int priority = 1; priority >= -1; priority--) {
        for (size_t i = 0; i < world->count; i++) {
            QnDemand *job = &world->jobs[i];
            if (job->priority != priority)
                continue;
            if (!may_run(world, i))
                check_held(world, i, &verdicts[i]);
            else if (job->running)
                g_assert_cmpint(verdicts[i].limit, ==, QN_LIMIT_NONE);
            if (job->running || verdicts[i].limit)
                continue;
            g_assert_true(may_run(world, i) && fits(world, i, FALSE));
            job->running = TRUE;
            job->running_on = verdicts[i].cards;
            world->steps_left[i] = 1 + random_below(LONGEST_STEPS);
            for (size_t k = 0; k < world->count; k++) /* A job with an earlier turn may go first. */
                world->first_in_line[k] = comes_before(world, i, k) ? 0 : world->first_in_line[k];
        }
    }
    g_assert_true(within_limits(world, world->jobs, world->count));
    check_waiting(world, verdicts);
    for (size_t i = 0; i < world->count; i++) {
        if (verdicts[i].limit == QN_LIMIT_AFTER && verdicts[i].for_good)
            world->fates[world->ids[i]] = 'f';
        if (verdicts[i].limit == QN_LIMIT_PAUSED && !world->jobs[i].stays)
            world->jobs[i].running = FALSE;
    }
}

static void steer(World *world)
{
    if (random_below(world->machine.is_paused ? 3 : 60) == 0)
        world->machine.is_paused = !world->machine.is_paused;
    for (size_t i = 0; i < world->count; i++) {
        QnDemand *job = &world->jobs[i];
        if (random_below(job->is_paused ? 20 : 150) != 0)
            continue;
        job->is_paused = !job->is_paused;
        if (job->running)
            forget_the_line(world); /* It ends that much later. */
    }
}

/* The fate of a job that ends in this step, or 0. A suspended program gets no further. */
static char fate_of(World *world, size_t index)
{
    if (world->fates[world->ids[index]])
        return world->fates[world->ids[index]];
    if (!world->jobs[index].running)
        return !fits(world, index, TRUE) && !random_below(9) ? 'c' : 0;
    if (is_paused(world, index) || --world->steps_left[index] > 0)
        return 0;
    return random_below(8) ? 'd' : 'f';
}

/* Jobs end, are killed and so wait again, or are cancelled. */
static void step(World *world)
{
    for (size_t i = 0; i < world->count; i++)
        world->fates[world->ids[i]] = fate_of(world, i);
    size_t kept = 0;
    for (size_t i = 0; i < world->count; i++) {
        QnDemand job = world->jobs[i];
        if (world->fates[world->ids[i]])
            continue;
        if (job.running && random_below(40) == 0) {
            job.running = FALSE;
            forget_the_line(world); /* It may be older. */
        }
        world->steps_left[kept] = world->steps_left[i];
        world->first_in_line[kept] = world->first_in_line[i];
        world->ids[kept] = world->ids[i];
        world->jobs[kept++] = job;
    }
    world->count = kept;
    for (int n = random_below(3); n > 0 && world->count < MOST_JOBS / 2; n--)
        arrive(world);
    if (world->is_steered)
        steer(world);
}

/* `is_steered` adds priorities, pauses and prerequisites. */
static void test_random_histories(const void *is_steered)
{
    unsigned cases[4] = {0};
    for (int history = 0; history < (is_steered ? 150 : 400); history++) {
        World world = {.machine = {world.cards, 1 + random_below(MOST_CARDS), 1 + random_below(8),
                                   1000 * MIB, random_below(2) * 5, random_below(2) * 3,
                                   .max_tasks_name = NULL},
                       .is_steered = is_steered != NULL};
        for (size_t i = 0; i < MOST_CARDS; i++)
            world.cards[i] = (QnCard){.capacity = MIB * (500 + random_below(600)),
                                      .foreign = MIB * random_below(200),
                                      .context = MIB * random_below(100)};
        for (int time = 0; time < STEPS; time++) {
            step(&world);
            place_and_check(&world);
        }
        cases[0] += world.reserved;
        cases[1] += world.outranked;
        cases[2] += world.held;
        cases[3] += world.doomed;
    }
    for (size_t i = 0; i < (is_steered ? G_N_ELEMENTS(cases) : 1); i++)
        g_assert_cmpuint(cases[i], >, is_steered ? 200 : 1000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/placement/no-share-is-wasted", test_no_share_is_wasted);
    g_test_add_func("/placement/cards-are-filled-evenly", test_cards_are_filled_evenly);
    g_test_add_func("/placement/each-limit-is-named", test_each_limit_is_named);
    g_test_add_func("/placement/memory", test_memory);
    g_test_add_func("/placement/reservation", test_reservation);
    g_test_add_func("/placement/shrunken-limits", test_shrunken_limits);
    g_test_add_func("/placement/priorities", test_priorities);
    g_test_add_func("/placement/holds", test_holds);
    g_test_add_data_func("/placement/random-histories", NULL, test_random_histories);
    g_test_add_data_func("/placement/steered-histories", "", test_random_histories);
    return g_test_run();
}
