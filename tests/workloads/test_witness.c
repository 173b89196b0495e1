/* A checked state that changes in the host's memory, before its checksum is taken, gives no wrong
 * result. Each seed of the sweep flips other bits. */
#include <signal.h>

#include "support/forgery.h"
#include "support/samples.h"

typedef struct {
    const char *name;
    const char *job;
    const char *pause; /* An option that stops the job at a checkpoint; or else */
    unsigned stall;    /* the unit at which it is killed. */
    const char *phase;
    const char *answer; /* In its JSON. The residues are Python's. */
} Case;

#define PRP "prp 1277 --proof-power 3"
#define PRP_ANSWER "\"res64\": \"076d5c08e15214ed\""
#define GFN "gfn -n 8 -b 278"
#define GFN_ANSWER "\"verdict\": \"prp\""
#define PM1 "pm1 2239 --b1 1000 --b2 30000"
#define PM1_ANSWER "4183719099359"

static const Case CASES[] = {
    {"prp", "prp 1277 --no-proof", "--iters 700", 0, "prp", PRP_ANSWER},
    {"prp-at-its-end", "prp 1277 --no-proof", "--iters 1277", 0, "prp", PRP_ANSWER},
    {"prp-of-type-4", "prp 1277 --no-proof --residue-type 4", "--iters 1277", 0, "prp",
     "\"res64\": \"5c6606b3bc17ad5f\""},
    {"prp-with-proof", PRP, "--iters 700", 0, "prp", PRP_ANSWER},
    {"prp-making-proof", PRP, NULL, 1280, "proof", PRP_ANSWER},
    {"prp-verifying", PRP, NULL, 1400, "verify", PRP_ANSWER},
    {"verify", "verify old.proof", NULL, 300, "verify", "\"valid\": true"},
    {"ll", "ll 1279", "--iters 700", 0, "ll", "\"status\": \"P\""},
    {"ll-at-its-end", "ll 1279", "--iters 1277", 0, "ll", "\"status\": \"P\""},
    {"gfn", GFN, "--iters 900", 0, "test", GFN_ANSWER},
    {"gfn-at-its-end", GFN, "--iters 2079", 0, "test", GFN_ANSWER},
    {"gfn-with-proof", GFN " --proof", "--iters 900", 0, "test", GFN_ANSWER},
    {"gfn-making-proof", GFN " --proof", NULL, 2084, "proof", GFN_ANSWER},
    {"gfn-verifying", GFN " --proof", NULL, 2100, "verify", GFN_ANSWER},
    {"gfn-prime", GFN " --prove-prime", NULL, 900, "prime", "\"verdict\": \"prime\""},
    {"pm1-stage-1", PM1, NULL, 900, "stage 1", PM1_ANSWER},
    {"pm1-stage-2", PM1, NULL, 2500, "stage 2", PM1_ANSWER},
};

enum {
    STAMP_BYTES = 4, /* A state may start with them, and no verdict depends on them. */
};

typedef enum {
    INPUT,
    WITNESS,
    STATE,
    UNITS,
    PARTS,
} Part;

static Scratch *stopped_in(const Case *job)
{
    Scratch *dir = scratch_new();
    unpack_fixture("inputs.tar.gz", "inputs", dir);
    if (job->pause) {
        quern_do(dir, "%s %s", job->job, job->pause);
    } else {
        g_autoptr(Quern) quern =
            quern_start(dir, "QUERN_INJECT=stall:%u %s --checkpoint-every 0.01 --slice 0.0001",
                        job->stall, job->job);
        quern_kill_after(quern, "stalls after");
    }
    return dir;
}

/* FALSE if the checkpoint has no such part. */
static gboolean flip_in(Forgery *forgery, Part part)
{
    if (part == UNITS) {
        const json_int_t done = get_int(forgery->header, "done");
        json_object_set_new(forgery->header, "done",
                            json_integer(done ^ 1 << g_test_rand_int_range(0, 4)));
        return TRUE;
    }
    GString *bytes = (GString *[]){forgery->input, forgery->witness, forgery->state}[part];
    const int skipped = part == STATE ? STAMP_BYTES : 0;
    if (bytes->len <= (size_t)skipped)
        return FALSE;
    const int bit = g_test_rand_int_range(8 * skipped, 8 * (int)bytes->len);
    g_test_message("bit %d of part %d", bit, part);
    ((unsigned char *)bytes->str)[bit / 8] ^= (unsigned char)(1 << bit % 8);
    return TRUE;
}

static void test_sweep(const void *data)
{
    const Case *job = data;
    g_autoptr(Scratch) stopped = stopped_in(job);
    for (int flip = 0; flip < (g_test_slow() ? 50 : 1) * PARTS; flip++) {
        const Part part = flip % PARTS;
        g_autoptr(Scratch) dir = scratch_copy(stopped);
        g_auto(Forgery) forgery = forgery_read(dir);
        g_assert_cmpstr(get_text(forgery.header, "phase"), ==, job->phase);
        if (!flip_in(&forgery, part))
            continue;
        forgery_write(&forgery);
        g_autoptr(Quern) quern = quern_run(dir, "%s --json", job->job);
        assert_status(quern, 0);
        assert_contains(quern->out, job->answer);
        if (part == STATE && forgery.witness->len > 0)
            assert_contains(quern->err, "not using");
    }
}

/* The device is not blamed, and only the work since the checkpoint before is done again. */
static void test_the_one_before_is_used(const void *job)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "%s --iters 300", (const char *)job);
    quern_do(dir, "%s --iters 500", (const char *)job);
    /* A rollback stores the same state again, and must not push the one before out. */
    g_autoptr(Quern) faulty = quern_run(dir, "QUERN_INJECT=corrupt:always %s", (const char *)job);
    assert_status(faulty, 4);
    g_auto(Forgery) forgery = forgery_read(dir);
    forgery.state->str[20] ^= 4;
    forgery_write(&forgery);
    g_autoptr(Quern) quern = quern_run(dir, "%s --json", (const char *)job);
    assert_status(quern, 0);
    assert_contains(strstr(quern->err, ".ckpt.bad"), "resuming from iteration 300");
    g_assert_null(strstr(quern->err, "going back"));
    g_assert_true(strstr(quern->out, "\"status\": \"P\"") || strstr(quern->out, GFN_ANSWER));
}

/* A device that errs while it proves a checkpoint must not cost that checkpoint. */
static void test_erring_device_is_not_the_checkpoints_fault(void)
{
    g_autoptr(Scratch) stopped = scratch_new();
    quern_do(stopped, "prp 1279 --no-proof --iters 700");
    unsigned in_the_proving = 0;
    for (unsigned read = 1;; read++) {
        g_autoptr(Scratch) dir = scratch_copy(stopped);
        g_autoptr(Quern) quern = quern_run(dir, "%s SPOIL_READ=%u prp 1279 --iters 701 --json",
                                           preload("erring_driver"), read);
        if (!strstr(quern->err, "spoiling"))
            break;
        assert_res64(quern, 1279, 701);
        g_assert_null(strstr(quern->err, "not using checkpoints"));
        in_the_proving += strstr(quern->err, "check of a checkpoint came out in two ways") != NULL;
    }
    g_assert_cmpuint(in_the_proving, >=, 4);
}

/* The start value is 3, and the hash is Python's. */
static void test_certificate(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    char start[(4423 + 7) / 8] = {3};
    write_file(dir, "M4423.cert", start, sizeof start);
    write_file(dir, "worktodo.txt", "Cert=1,2,4423,-1,2000\n", -1);
    g_autoptr(Quern) run =
        quern_start(dir, "QUERN_INJECT=stall:1500 run --checkpoint-every 0.01 --slice 0.0001");
    quern_await(run, "stalls after");
    quern_signal_all(run, SIGKILL);
    quern_wait(run);
    g_auto(Forgery) forgery = forgery_read(dir);
    forgery.state->str[20] ^= 4;
    forgery_write(&forgery);
    g_autoptr(Quern) again = quern_run(dir, "run");
    assert_contains(again->err, "fails the Gerbicz check");
    assert_contains(again->out, "5e4effb2fb725121dcc58a63035b518865ede897c25035891b26601b0a27b8b6");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *name = g_strconcat("/witness/sweep/", CASES[i].name, NULL);
        g_test_add_data_func(name, &CASES[i], test_sweep);
    }
    g_test_add_data_func("/witness/one-before/prp", "prp 1279 --no-proof",
                         test_the_one_before_is_used);
    g_test_add_data_func("/witness/one-before/ll", "ll 1279", test_the_one_before_is_used);
    g_test_add_data_func("/witness/one-before/gfn", GFN, test_the_one_before_is_used);
    g_test_add_func("/witness/erring-device", test_erring_device_is_not_the_checkpoints_fault);
    g_test_add_func("/witness/certificate", test_certificate);
    return g_test_run();
}
