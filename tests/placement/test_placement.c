/* Placement: cases that BOINC gets wrong, the reasons, and properties over random histories. */
#include "placement/placement.h"
#include "support/support.h"

enum {
    MOST_CARDS = 3,
    MOST_JOBS = 64,
    LONGEST_STEPS = 12,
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
                  "would delay large, which has waited longer");
    assert_placed(&(QnMachine){CARDS, 2, .cpus = 1},
                  (QnDemand[]){old, running(old, 1), large, small, small, small, small}, "01-0100",
                  NULL);
}

static void test_shrunken_limits(void)
{
    const QnDemand whole = running(job_of("A", 1, 0), 0);
    assert_placed(&(QnMachine){CARDS, 1, .cpus = 1}, (QnDemand[]){whole, whole}, "0-", "GPU share");
}

/* Random histories */

typedef struct {
    QnCard cards[MOST_CARDS];
    QnMachine machine;
    QnDemand jobs[MOST_JOBS];
    int steps_left[MOST_JOBS];
    int first_in_line[MOST_JOBS]; /* For so many steps. */
    size_t count;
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

/* By trying every set of cards. */
static gboolean fits(const World *world, size_t index, gboolean alone)
{
    QnDemand jobs[MOST_JOBS] = {{0}};
    double cpus = 0;
    for (size_t i = 0; i < world->count; i++) {
        jobs[i] = world->jobs[i];
        jobs[i].running &= !alone;
        cpus += jobs[i].running ? jobs[i].cpus : 0;
    }
    QnDemand *job = &jobs[index];
    if ((cpus >= world->machine.cpus && job->gpus == 0) ||
        (cpus > 0 && cpus + job->cpus > world->machine.cpus + 1))
        return FALSE;
    job->running = TRUE;
    for (job->running_on = 0; job->running_on < QN_CARD(world->machine.n_cards);
         job->running_on++) {
        if (within_limits(world, jobs, world->count))
            return TRUE;
    }
    return FALSE;
}

/* Returns how many wait for a reservation. */
static unsigned place_and_check(World *world)
{
    QnVerdict verdicts[MOST_JOBS];
    qn_place(&world->machine, world->jobs, world->count, verdicts);
    for (size_t i = 0; i < world->count; i++) {
        if (world->jobs[i].running || verdicts[i].limit) {
            g_assert_true(!world->jobs[i].running || !verdicts[i].limit);
            continue;
        }
        g_assert_true(fits(world, i, FALSE));
        world->jobs[i].running = TRUE;
        world->jobs[i].running_on = verdicts[i].cards;
        world->steps_left[i] = 1 + random_below(LONGEST_STEPS);
    }
    g_assert_true(within_limits(world, world->jobs, world->count));
    unsigned reserved = 0;
    gboolean first = TRUE;
    for (size_t i = 0; i < world->count; i++) {
        const gboolean waits = !world->jobs[i].running;
        if (waits && fits(world, i, FALSE)) {
            g_assert_cmpint(verdicts[i].limit, ==, QN_LIMIT_RESERVED);
            g_assert_true(verdicts[i].older < i && !world->jobs[verdicts[i].older].running);
            reserved++;
        }
        /* The oldest that can ever fit waits only for the jobs that are running already. */
        const gboolean is_first = first && waits && fits(world, i, TRUE);
        world->first_in_line[i] = is_first ? world->first_in_line[i] + 1 : 0;
        g_assert_cmpint(world->first_in_line[i], <=, LONGEST_STEPS);
        first &= !is_first;
    }
    return reserved;
}

/* Jobs end, are killed and so wait again, or are cancelled. */
static void step(World *world)
{
    size_t kept = 0;
    for (size_t i = 0; i < world->count; i++) {
        QnDemand job = world->jobs[i];
        if (job.running ? --world->steps_left[i] == 0 : !fits(world, i, TRUE) && !random_below(9))
            continue;
        if (job.running && random_below(40) == 0) {
            job.running = FALSE;
            memset(world->first_in_line, 0, sizeof world->first_in_line); /* It may be older. */
        }
        world->steps_left[kept] = world->steps_left[i];
        world->first_in_line[kept] = world->first_in_line[i];
        world->jobs[kept++] = job;
    }
    world->count = kept;
    for (int n = random_below(3); n > 0 && world->count < MOST_JOBS / 2; n--)
        arrive(world);
}

static void test_random_histories(void)
{
    unsigned reserved = 0;
    for (int history = 0; history < 400; history++) {
        World world = {.machine = {world.cards, 1 + random_below(MOST_CARDS), 1 + random_below(8),
                                   1000 * MIB, random_below(2) * 5, random_below(2) * 3, NULL}};
        for (size_t i = 0; i < MOST_CARDS; i++)
            world.cards[i] = (QnCard){.capacity = MIB * (500 + random_below(600)),
                                      .foreign = MIB * random_below(200),
                                      .context = MIB * random_below(100)};
        for (int time = 0; time < 150; time++) {
            step(&world);
            reserved += place_and_check(&world);
        }
    }
    g_assert_cmpuint(reserved, >, 1000);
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
    g_test_add_func("/placement/random-histories", test_random_histories);
    return g_test_run();
}
