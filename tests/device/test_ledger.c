/* Processes that share a card through its ledger: races, waits, loans, deaths and damaged files. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "device/sharing/ledger.h"
#include "device/sharing/reservation.h"
#include "support/program.h"

enum {
    RACERS = 16,
};

/* An AMD card of 1 GiB, whose readings come from a folder of the test's. Its reserve is 64 MiB, and
 * loans leave 32 more. */
typedef struct {
    Scratch *dir;
    GString *log;
    QnRuntime rt;
    QnDeviceInfo info;
    QnTelemetry *telemetry;
} Card;

static void set_used(const Card *card, int mib)
{
    g_autofree char *bytes = g_strdup_printf("%" G_GUINT64_FORMAT, mib * MIB);
    write_file(card->dir, "sys/bus/pci/devices/pci/mem_info_vram_used", bytes, -1);
}

static void set_up(Card *card, const void *unused)
{
    (void)unused;
    card->dir = scratch_new();
    card->log = g_string_new(NULL);
    card->rt = (QnRuntime){.log = collect_log, .user = card->log, .ledger_dir = card->dir};
    card->info = (QnDeviceInfo){.vendor = QN_VENDOR_AMD, .id = "card", .pci = "pci"};
    card->telemetry = qn_telemetry_new_at(&card->info, card->dir);
    write_file(card->dir, "sys/bus/pci/devices/pci/mem_info_vram_total", "1073741824", -1);
    set_used(card, 0);
}

static void tear_down(Card *card, const void *unused)
{
    (void)unused;
    qn_telemetry_free(card->telemetry);
    g_string_free(card->log, TRUE);
    scratch_free(card->dir);
}

static QnReservation *new_reservation(Card *card, const char *name)
{
    return qn_reservation_new(&card->rt, &card->info, card->telemetry, name);
}

/* `want` is the MiB granted, or 0 and a part of the reason. */
static void assert_answer(QnReservation *reservation, int least, int useful, int want,
                          const char *reason)
{
    const QnAnswer answer = qn_reservation_ask(reservation, least * MIB, useful * MIB);
    g_autofree char *text = answer.reason;
    g_assert_cmpuint(qn_reservation_claim(reservation)->granted, ==, want * MIB);
    if (reason)
        assert_contains(text, reason);
}

static void test_other_programs(Card *card, const void *unused)
{
    (void)unused;
    g_autoptr(QnReservation) first = new_reservation(card, "first");
    g_autoptr(QnReservation) second = new_reservation(card, "second");
    set_used(card, 500);
    assert_answer(first, 461, 461, 0, "460 MiB is free; other programs hold 500 MiB");
    assert_answer(first, 300, 300, 300, NULL);
    /* Whether or not its buffers show in the readings yet, they count once. */
    assert_answer(second, 161, 161, 0, "160 MiB is free, and the most is held by first");
    set_used(card, 800);
    qn_reservation_set_used(first, 300 * MIB);
    assert_answer(second, 100, 999, 128, NULL);
    g_assert_false(qn_reservation_should_move(second));
    set_used(card, 300);
    g_assert_false(qn_reservation_should_move(second)); /* Not until the room has lasted. */
    assert_answer(second, 100, 999, 628, NULL);
    g_assert_cmpstr(card->log->str, ==, "");
}

/* A context is measured only once it has grown. The budget has a reserve of 32 MiB, and loans leave
 * 15 more. */
static void test_growing_context(Card *card, const void *unused)
{
    (void)unused;
    card->rt.vram_budget = 512 * MIB;
    g_autoptr(QnReservation) context = new_reservation(card, QN_CONTEXT_CLAIM);
    g_autoptr(QnReservation) borrower = new_reservation(card, "borrower");
    g_assert_true(qn_reservation_could_hold(borrower, 380 * MIB, 100 * MIB, NULL));
    g_assert_false(qn_reservation_could_hold(borrower, 381 * MIB, 100 * MIB, NULL));
    qn_reservation_occupy(context, 100 * MIB);
    assert_answer(borrower, 10, 999, 365, NULL);
    qn_reservation_occupy(context, 116 * MIB);
    g_assert_false(qn_reservation_should_move(borrower)); /* Not until that has lasted. */
    g_usleep(3100 * G_TIME_SPAN_MILLISECOND);
    qn_reservation_occupy(context, 116 * MIB);
    g_assert_true(qn_reservation_should_move(borrower));
    assert_answer(borrower, 10, 999, 349, NULL);
}

/* A suspended process mends nothing, and that must not keep a loan from coming back. */
static void test_recall_despite_damage(Card *card, const void *unused)
{
    (void)unused;
    g_autoptr(QnReservation) suspended = new_reservation(card, "suspended");
    g_autoptr(QnReservation) borrower = new_reservation(card, "borrower");
    g_autoptr(QnReservation) waiter = new_reservation(card, "waiter");
    assert_answer(suspended, 10, 10, 10, NULL);
    assert_answer(borrower, 10, 2000, 918, NULL);
    assert_answer(waiter, 100, 100, 0, "borrower (pid");
    g_autoptr(QnLedger) ledger = qn_ledger_new(card->dir, card->info.id);
    g_auto(QnFd) fd = open(qn_ledger_path(ledger), O_RDWR);
    g_assert_cmpint(write(fd, "blot", 4), ==, 4);
    g_assert_true(qn_reservation_should_move(borrower));
}

/* A context of 128 MiB outlives each small task. It must not keep a large one out for ever. */
static void test_lasting_context(Card *card, const void *unused)
{
    (void)unused;
    card->info.vram_bytes = 1024 * MIB;
    g_autoptr(QnDevice) device = qn_device_new(&card->rt, &card->info);
    qn_device_claim_context(device);
    g_usleep(10);
    g_autoptr(QnReservation) large = new_reservation(card, "large");
    assert_answer(large, 900, 900, 0, "held by a context");
    g_usleep(10);
    g_autoptr(QnReservation) small = qn_device_reservation_new(device, "small");
    assert_answer(small, 10, 10, 0, "reserved for large");
    qn_device_reset(device);
    assert_answer(large, 900, 900, 0, NULL);
    qn_device_withdraw(device);
    assert_answer(large, 900, 900, 900, NULL);
}

static char *ledger_path(const Card *card)
{
    g_autoptr(QnLedger) ledger = qn_ledger_new(card->dir, card->info.id);
    return g_strdup(qn_ledger_path(ledger));
}

static void test_damage(Card *card, const void *unused)
{
    (void)unused;
    g_autofree char *path = ledger_path(card);
    const mode_t mask = umask(077);
    g_autoptr(QnReservation) holder = new_reservation(card, "holder\033[2J");
    assert_answer(holder, 900, 900, 900, NULL);
    umask(mask);
    for (int round = 0; round < 30; round++) {
        g_auto(QnFd) fd = open(path, O_RDWR);
        const uint32_t noise = g_test_rand_int() | 1;
        if (round % 3 == 0)
            g_assert_no_errno(ftruncate(fd, g_test_rand_int_range(0, 128)));
        else if (round % 3 == 1)
            g_assert_cmpint(pwrite(fd, &noise, sizeof noise, g_test_rand_int_range(0, 124)), ==,
                            sizeof noise);
        g_autoptr(QnReservation) asker = new_reservation(card, "asker");
        assert_answer(asker, 100, 100, 0, NULL);
        if (round % 3 == 2)
            g_assert_no_errno(unlink(path));
        assert_answer(asker, 100, 100, 0, NULL);
        qn_reservation_set_used(holder, 0);
        assert_answer(asker, 100, 100, 0, "held by holder?[2J");
    }
    g_assert_cmpstr(card->log->str, ==, "");
}

/* As systemd does when the file's owner logs out. The newcomer makes a new file, with no claim. */
static void test_deleted(Card *card, const void *unused)
{
    (void)unused;
    g_autofree char *path = ledger_path(card);
    g_autoptr(QnReservation) holder = new_reservation(card, "holder");
    g_autoptr(QnLedger) watcher = qn_ledger_new(card->dir, card->info.id);
    assert_answer(holder, 900, 900, 900, NULL);
    g_array_unref(qn_ledger_read(watcher, &(unsigned){0}));
    g_assert_no_errno(unlink(path));
    g_autoptr(QnReservation) newcomer = new_reservation(card, "newcomer");
    assert_answer(newcomer, 100, 100, 0, "the ledger is changing");
    qn_reservation_set_used(holder, 0);
    assert_answer(newcomer, 100, 100, 0, "held by holder");
    assert_answer(newcomer, 60, 60, 60, NULL);
    g_autoptr(GArray) claims = qn_ledger_read(watcher, &(unsigned){0});
    g_assert_cmpuint(claims->len, ==, 2);
}

static void assert_card_answer(QnReservation *reservation, gboolean is_granted)
{
    g_free(qn_reservation_ask_for_card(reservation).reason);
    g_assert_cmpuint(qn_reservation_claim(reservation)->granted, ==, is_granted ? 960 * MIB : 0);
}

/* Neither a desktop nor an idle context is in the way, and the smallest job is. */
static void test_whole_card(Card *card, const void *unused)
{
    (void)unused;
    set_used(card, 300);
    g_autoptr(QnReservation) context = new_reservation(card, QN_CONTEXT_CLAIM);
    qn_reservation_occupy(context, 100 * MIB);
    QnReservation *small = new_reservation(card, "small");
    assert_answer(small, 1, 1, 1, NULL);
    g_autoptr(QnReservation) whole = new_reservation(card, "whole");
    assert_card_answer(whole, FALSE);
    g_usleep(10);
    g_autoptr(QnReservation) late = new_reservation(card, "late");
    assert_answer(late, 1, 1, 0, "reserved for whole");
    qn_reservation_free(small);
    assert_card_answer(whole, TRUE);
    set_used(card, 0);
    assert_answer(late, 1, 1, 0, "held by whole");
}

static QnShareState join(QnReservation *reservation)
{
    const QnAnswer answer = qn_reservation_ask_to_join(reservation);
    g_free(answer.reason);
    return answer.state;
}

/* Whichever comes first keeps the other off the card. */
static void test_program_of_unknown_size(Card *card, const void *unused)
{
    (void)unused;
    QnReservation *first = new_reservation(card, "first");
    g_assert_cmpint(join(first), ==, QN_SHARE_READY);
    g_autoptr(QnReservation) whole = new_reservation(card, "whole");
    assert_card_answer(whole, FALSE);
    qn_reservation_free(first);
    assert_card_answer(whole, TRUE);
    g_autoptr(QnReservation) second = new_reservation(card, "second");
    g_assert_cmpint(join(second), ==, QN_SHARE_FULL);
}

/* Only loans leave the room: a job that needs it gets it. */
static void test_room_for_a_desktop(Card *card, const void *unused)
{
    (void)unused;
    g_autoptr(QnReservation) job = new_reservation(card, "job");
    write_file(card->dir, "sys/bus/pci/devices/pci/drm/card0/card0-DP-1/enabled", "disabled\n", -1);
    assert_answer(job, 10, 2000, 960 - 32, NULL);
    write_file(card->dir, "sys/bus/pci/devices/pci/drm/card0/card0-DP-2/enabled", "enabled\n", -1);
    g_autoptr(QnReservation) later = new_reservation(card, "later");
    g_clear_pointer(&job, qn_reservation_free);
    assert_answer(later, 10, 2000, 960 - 960 / 4, NULL);
    assert_answer(later, 900, 2000, 900, NULL);
}

/* The job's own buffers lower the host's figure, and must not lower its share. */
static void test_room_for_the_host(Card *card, const void *unused)
{
    (void)unused;
    card->info.shares_host_memory = TRUE;
    write_file(card->dir, "proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable:   409600 kB\n", -1);
    g_autoptr(QnReservation) job = new_reservation(card, "job");
    assert_answer(job, 10, 2000, 200, NULL);
    qn_reservation_set_used(job, 200 * MIB);
    write_file(card->dir, "proc/meminfo", "MemAvailable:   204800 kB\n", -1);
    g_autoptr(QnReservation) second = new_reservation(card, "second");
    assert_answer(second, 10, 2000, 10, NULL);
    g_assert_true(qn_reservation_should_move(job));
    assert_answer(second, 300, 2000, 300, NULL);
}

/* Whatever stands in the ledger's place, the task runs, warns, and writes to nothing else. */
static void test_unusable(Card *card, const void *unused)
{
    (void)unused;
    g_autofree char *path = ledger_path(card);
    g_autofree char *own = g_build_filename(card->dir, "own", NULL);
    write_file(card->dir, "own", "mine", -1);
    for (int kind = 0; kind < 5; kind++) {
        g_assert_no_errno(kind == 0   ? symlink(own, path)
                          : kind == 1 ? link(own, path)
                          : kind == 2 ? mkfifo(path, 0666)
                          : kind == 3 ? mkdir(path, 0777)
                                      : mknod(path, S_IFREG | 0666, 0) | chmod(path, 0666));
        g_auto(QnFd) fd = kind == 4 ? open(path, O_RDWR) : -1;
        g_assert_true(fd < 0 || fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0);
        card->rt.ledger_missed = FALSE;
        g_autoptr(QnReservation) reservation = new_reservation(card, "task");
        set_used(card, 100);
        assert_answer(reservation, 100, 2000, 828, NULL);
        assert_contains(card->log->str, "going by the driver's readings");
        g_string_truncate(card->log, 0);
        assert_file(card->dir, "own", "mine");
        g_assert_no_errno(remove(path));
    }
}

/* Each keeps what it holds in `held`, and checks the sum. Seats need no OpenCL, so forking is safe.
 */
static void race(Card *card, _Atomic uint64_t *held, int self)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_test_rand_int() + (guint32)self);
    for (int round = 0; round < 60; round++) {
        g_autoptr(QnReservation) reservation = new_reservation(card, "racer");
        const uint64_t least = g_rand_int_range(random, 1, 500) * MIB;
        for (char *reason = NULL;
             (reason = qn_reservation_ask(reservation, least, least << round % 3).reason);
             g_free(reason))
            g_usleep((gulong)g_rand_int_range(random, 0, 2000));
        held[self] = qn_reservation_claim(reservation)->granted;
        /* Read twice, since others come and go meanwhile: only what stayed counts. */
        uint64_t before[RACERS];
        uint64_t sum = 0;
        for (int i = 0; i < RACERS; i++)
            before[i] = held[i];
        for (int i = 0; i < RACERS; i++)
            sum += before[i] == held[i] ? before[i] : 0;
        g_assert_cmpuint(sum, <=, 960 * MIB);
        g_usleep((gulong)g_rand_int_range(random, 0, 2000));
        held[self] = 0;
    }
}

static void test_race(Card *card, const void *unused)
{
    (void)unused;
    _Atomic uint64_t *held = mmap(NULL, RACERS * sizeof *held, PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    g_assert_no_errno(chmod(card->dir, 01777));
    for (int i = 0; i < RACERS; i++) {
        if (fork() == 0) {
            if (getuid() == 0) /* Then each is another user. */
                g_assert_no_errno(setuid(60000 + i));
            umask(077);
            race(card, held, i);
            _exit(card->log->len > 0);
        }
    }
    for (int i = 0; i < RACERS; i++) {
        int status = -1;
        g_assert_cmpint(wait(&status), >, 0);
        g_assert_cmpint(status, ==, 0);
    }
    munmap(held, RACERS * sizeof *held);
}

/* The real program */

#define ONE_GIB "POCL_MEMORY_LIMIT=1 QUERN_LEDGER_DIR=ledger "
#define SMALL "QUERN_VRAM_BUDGET=3M QUERN_LEDGER_DIR=ledger "
#define PAIRS "pairs d d --allow shared --bins log:0.01:1:20"

static void test_sixteen(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 5000 --region sphere -o d");
    g_autoptr(Quern) alone =
        quern_run(dir, ONE_GIB PAIRS " --jackknife 400"); /* 236 MB is useful. */
    assert_status(alone, 0);
    write_file(dir, "totals", (const char *)(int64_t[2]){0}, 16);
    Quern *racers[RACERS];
    for (int i = 0; i < RACERS; i++)
        racers[i] = quern_start(dir, "%s " ONE_GIB PAIRS " --jackknife 400 --dir %d",
                                preload("counting_driver"), i);
    for (int i = 0; i < RACERS; i++) {
        g_autoptr(Quern) racer = quern_wait(racers[i]);
        assert_status(racer, 0);
        g_assert_cmpstr(racer->out, ==, alone->out);
    }
    g_autofree char *file = read_file(dir, "totals", NULL);
    int64_t totals[2];
    memcpy(totals, file, sizeof totals);
    g_test_message("at most %d MiB were allocated", (int)(totals[1] / MIB));
    g_assert_cmpint(totals[0], ==, 0);
    g_assert_cmpint(totals[1], <=, 960 * MIB);
    g_assert_cmpint(totals[1], >, 200 * MIB);
}

/* A test of days, whose 2 MiB leave room for no other. */
static Quern *start_holder(const char *dir)
{
    Quern *holder = quern_start(dir, SMALL "prp 1257787 --dir holder");
    quern_await(holder, "transform of");
    return holder;
}

static void test_waiting(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) holder = start_holder(dir);
    g_autoptr(Quern) stopped = quern_start(dir, SMALL "prp 1257787 --iters 5 --dir stopped");
    quern_await(stopped, "the most is held by prp-1257787 (pid ");
    g_autoptr(Quern) waiter = quern_start(dir, SMALL "prp 1257787 --iters 5 --json");
    quern_await(waiter, "waiting for 2.");
    g_autoptr(Quern) devices = quern_run(dir, SMALL "devices --json");
    const json_t *claims =
        json_object_get(json_array_get(json_object_get(devices->json, "devices"), 0), "claims");
    g_assert_cmpuint(json_array_size(claims), ==, 3);
    g_assert_cmpint(get_int(json_array_get(claims, 0), "pid"), ==, holder->pid);
    g_assert_cmpint(get_int(json_array_get(claims, 1), "granted_bytes"), ==, 0);

    /* A waiter that is suspended loses its turn, and a dead holder its grant. */
    kill(stopped->pid, SIGSTOP);
    kill(holder->pid, SIGKILL);
    quern_wait(holder);
    assert_res64(quern_wait(waiter), 1257787, 5);
    kill(stopped->pid, SIGTERM);
    kill(stopped->pid, SIGCONT);
    assert_status(quern_wait(stopped), 128 + SIGTERM);
}

static void test_recall(const void *options)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 3000000 --region 0:3,0:3 -o d");
    g_autoptr(Quern) borrower = quern_start(
        dir, "POCL_DEVICES='pthread pthread' " SMALL PAIRS " %s", (const char *)options);
    for (json_t *claim = NULL; !claim;) {
        g_autoptr(Quern) devices = quern_run(dir, SMALL "devices --json");
        claim = json_array_get(
            json_object_get(json_array_get(json_object_get(devices->json, "devices"), 0), "claims"),
            0);
        claim = claim && get_int(claim, "granted_bytes") == (json_int_t)(3 * MIB) ? claim : NULL;
    }
    g_autoptr(Quern) waiter = quern_run(dir, SMALL "prp 1257787 --iters 5 --json --dir waiter");
    assert_res64(waiter, 1257787, 5);
    quern_await(borrower, "KiB of device memory, as its share has changed");
    quern_await(borrower, "going on with 3 MiB");
    kill(borrower->pid, SIGTERM);
    assert_status(quern_wait(borrower), 128 + SIGTERM);
    g_assert_null(strstr(borrower->err, "warning"));
}

/* One of two cards is full, so its worker waits, and must still let the job end. */
static void test_waiting_worker(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 50 --region 0:3,0:3 -o d");
    g_autoptr(Quern) alone = quern_run(dir, PAIRS);
    g_autoptr(Quern) holder = start_holder(dir);
    kill(holder->pid, SIGSTOP);
    g_autoptr(Quern) both = quern_run(dir, "POCL_DEVICES='pthread pthread' " SMALL
                                           "QUERN_VRAM_BUDGET=2400K " PAIRS " --device all");
    assert_status(both, 0);
    g_assert_cmpstr(both->out, ==, alone->out);
    assert_contains(both->err, "waiting for");
    kill(holder->pid, SIGKILL);
    quern_wait(holder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/ledger/other-programs", Card, NULL, set_up, test_other_programs, tear_down);
    g_test_add("/ledger/growing-context", Card, NULL, set_up, test_growing_context, tear_down);
    g_test_add("/ledger/recall-despite-damage", Card, NULL, set_up, test_recall_despite_damage,
               tear_down);
    g_test_add("/ledger/lasting-context", Card, NULL, set_up, test_lasting_context, tear_down);
    g_test_add("/ledger/damage", Card, NULL, set_up, test_damage, tear_down);
    g_test_add("/ledger/deleted", Card, NULL, set_up, test_deleted, tear_down);
    g_test_add("/ledger/whole-card", Card, NULL, set_up, test_whole_card, tear_down);
    g_test_add("/ledger/unknown-size", Card, NULL, set_up, test_program_of_unknown_size, tear_down);
    g_test_add("/ledger/desktop", Card, NULL, set_up, test_room_for_a_desktop, tear_down);
    g_test_add("/ledger/host-memory", Card, NULL, set_up, test_room_for_the_host, tear_down);
    g_test_add("/ledger/unusable", Card, NULL, set_up, test_unusable, tear_down);
    g_test_add("/ledger/race", Card, NULL, set_up, test_race, tear_down);
    g_test_add_func("/ledger/sixteen", test_sixteen);
    g_test_add_func("/ledger/waiting", test_waiting);
    g_test_add_data_func("/ledger/recall", "", test_recall);
    g_test_add_data_func("/ledger/recall-from-a-worker", "--device all", test_recall);
    g_test_add_func("/ledger/waiting-worker", test_waiting_worker);
    return g_test_run();
}
