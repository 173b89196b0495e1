/* `quern run` under its limits: what runs together, why the rest waits, and what it measures. */
#include <signal.h>

#include "cap/cap.h"
#include "support/queues.h"

static void let_them_go(const char *dir, Quern *run)
{
    write_file(dir, "go", "", -1);
    assert_status(quern_wait(run), 0);
}

/* BOINC would drop the first of these settings, and leave half of the card idle for the second. */
static void test_settings_are_read_again(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (int i = 0; i < 3; i++)
        add_job(dir, "--exec --app g -- " UNTIL_GO);
    add_job(dir, "--exec --app w --gpus 0.5 -- " UNTIL_GO);
    configure_app(dir, "g", "<max_concurrent>1</max_concurrent>" SHARE("0,5"));
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    await_states(dir, "rwwr");
    await_reason(dir, 2, "max_concurrent: g runs 1, and its limit is 1");
    quern_await(run, "app_config.xml:1:");

    write_file(dir, "app_config.xml", "<app_config><app></app_config>", -1);
    kill(run->pid, SIGHUP);
    quern_await(run, "the settings stay as they were");
    configure_app(dir, "g", SHARE("0.2"));
    kill(run->pid, SIGHUP);
    await_states(dir, "rrwr");
    await_reason(dir, 3, "GPU share: it needs 0.2, and 0.9 of device 0 is taken");
    let_them_go(dir, run);
}

static void test_tasks_share_a_worker_and_make_way(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    write_file(dir, "worktodo.txt", "PRP=216091\nPRP=216103\n", -1);
    configure_app(dir, "prp", SHARE("0.5"));
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    await_key(dir, 1, "done");
    await_key(dir, 2, "done");
    g_assert_cmpint(await_key(dir, 1, "pid"), ==, await_key(dir, 2, "pid"));
    configure_app(dir, "prp", SHARE("1"));
    kill(run->pid, SIGHUP);
    await_states(dir, "rw");
    g_assert_true(file_exists(dir, "checkpoints/prp-216103.ckpt"));
    stop_run(run);
}

static void test_options_limit(void)
{
    static const char *const cases[][3] = {
        {"--max-tasks 3", "rrrw", "--max-tasks: 3 run in all, and the limit is 3"},
        {"--max-per-gpu 1", "rrww", "runs 1, and the limit is 1"},
        {"--cpus 4 --cpu-percent 25", "rrww", "CPUs: it needs 1, with 2 in use and a limit of 1"},
        {"--ram 250M", "rrww", "host RAM: it needs 100 MiB, and 50 MiB of 250 MiB is left"},
        {"--exclude 0:other --exclude 1:sh", "rrrw", "0.9 of device 0 is taken"},
        {"--device 1", "rrrw", "0.9 of device 1 is taken"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        for (int job = 0; job < 4; job++)
            add_job(dir, "--exec --gpus 0.3 --cpus 1 --ram 100M -- " UNTIL_GO);
        g_autoptr(Quern) run = quern_start(dir, TWO_DEVICES "run --cpus 8 %s", cases[i][0]);
        await_states(dir, cases[i][1]);
        await_reason(dir, 4, cases[i][2]);
        let_them_go(dir, run);
    }
}

static void test_job_with_no_device_is_left(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec --gpus 2 -- true");
    quern_do(dir, TWO_DEVICES "add -- prp 127 --device 1");
    add_job(dir, "--exec -- true");
    add_job(dir, "--exec --vram 600M -- true");
    add_job(dir, "-- prp 9689");
    g_autoptr(Quern) one = quern_run(dir, TWO_DEVICES "QUERN_VRAM_BUDGET=30K run --device 0");
    assert_status(one, 3);
    assert_states(dir, "wwdww");
    await_reason(dir, 4, "needs 600 MiB");
    await_reason(dir, 5, "QUERN_VRAM_BUDGET allows 30 KiB");
    await_reason(dir, 1, "it needs 2, and there is 1");
    await_reason(dir, 2, "--device 1");
    g_autoptr(Quern) both = quern_run(dir, TWO_DEVICES "run");
    assert_status(both, 0);
    g_assert_cmpint(await_key(dir, 2, "device"), ==, 1);
}

static void test_large_job_does_not_starve(void)
{
    static const unsigned mib[] = {400, 800, 100, 100};
    g_autoptr(Scratch) dir = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(mib); i++)
        add_job(dir, "--exec --gpus 0.1 --vram %uM -- " UNTIL_GO, mib[i]);
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    await_states(dir, "rwrw");
    await_reason(dir, 2, "VRAM: it needs 800 MiB, and device 0 has 560 MiB of 960 MiB left");
    await_reason(dir, 4, "would delay job 2");
    quern_do(dir, "cancel 1");
    await_states(dir, "crrw");
    let_them_go(dir, run);
}

/* The task's need is not known until the ledger turns it away. It then keeps its place in line. */
static void test_two_folders_share_a_card(void)
{
    g_autoptr(Scratch) first = scratch_new();
    g_autoptr(Scratch) second = scratch_new();
    add_job(first, "--exec --gpus 0.1 --vram 800M -- " UNTIL_GO);
    g_autoptr(Quern) holder = quern_start(first, ONE_DEVICE "run");
    while (await_key(first, 1, "vram_bytes") == 0)
        continue;
    add_job(second, "-- prp 136279841");
    add_job(second, "-- prp 127");
    g_autoptr(Quern) waiter = quern_start(second, ONE_DEVICE "run");
    await_states(second, "wd");
    await_reason(second, 1, "quern jobs from elsewhere hold 800 MiB");
    g_autoptr(Quern) devices = quern_run(second, ONE_DEVICE "devices");
    g_autofree char *claim = g_strdup_printf("job 1 (pid %d) waits for", waiter->pid);
    assert_contains(devices->out, claim);
    quern_do(second, "cancel 1");
    assert_status(quern_wait(waiter), 0);
    let_them_go(first, holder);
}

static void test_card_to_itself(void)
{
    g_autoptr(Scratch) first = scratch_new();
    g_autoptr(Scratch) second = scratch_new();
    add_job(first,
            "--exec -- sh -c 'quern prp 127; touch begun; until test -e go; do sleep 0.02; done'");
    add_job(first, "--exec -- test -e %s/go", second);
    g_autoptr(Quern) holder = quern_start(first, TWO_DEVICES "run --device 0");
    await_file(first, "begun");
    add_job(second, "--exec -- " UNTIL_GO);
    g_autoptr(Quern) other = quern_start(second, TWO_DEVICES "run");
    await_states(second, "r");
    g_assert_cmpint(await_key(second, 1, "device"), ==, 1);
    g_autoptr(Quern) capped = quern_start(first, TWO_DEVICES "cap --device 0 1M -- true");
    quern_await(capped, "the most is held by job 1");
    stop_run(capped);

    /* The first folder's next program must not overtake this one, which lets it succeed. */
    quern_do(second, TWO_DEVICES "add --exec --device 0 -- touch go");
    await_reason(second, 2, "a quern job from elsewhere has device 0 to itself");
    let_them_go(first, holder);
    assert_status(quern_wait(other), 0);
}

/* The program's own quern must not stand in line behind the job that waits for the program. */
static void test_card_is_not_taken_from_a_program(void)
{
    g_autoptr(Scratch) first = scratch_new();
    g_autoptr(Scratch) second = scratch_new();
    quern_do(first, ONE_DEVICE
             "add --exec --gpus 0.5 -- sh -c 'touch begun; until test -e go; do sleep 0.02; done; "
             "timeout 20 quern cap 1M -- touch ended'");
    g_autoptr(Quern) guest =
        quern_start(first, ONE_DEVICE "cap 1M -- sh -c 'touch came; sleep 999'");
    g_autoptr(Quern) sharer = quern_start(first, ONE_DEVICE "run");
    await_file(first, "came");
    await_file(first, "begun");
    add_job(second, "--exec -- test -e %s/ended", first);
    g_autoptr(Quern) taker = quern_start(second, ONE_DEVICE "run");
    await_reason(second, 1, "it needs a card to itself, and device 0 has 2 quern jobs from");
    let_them_go(first, sharer);
    stop_run(guest);
    assert_status(quern_wait(taker), 0);
}

/* Job 1 waits for job 2's share, and so must not keep job 2's quern waiting in the ledger's line.
 */
static void test_place_in_line_spares_own_program(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(Quern) guest = quern_start(dir, ONE_DEVICE "cap 1M -- sh -c 'touch came; sleep 999'");
    await_file(dir, "came");
    add_job(dir, "--exec --gpus 1 -- true");
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    await_reason(dir, 1, "it needs a card to itself, and device 0 has 1 quern job from elsewhere");
    quern_do(dir, ONE_DEVICE "add --exec --gpus 0.5 -- timeout 20 quern cap 1M -- true");
    await_states(dir, "wd");
    stop_run(guest);
    assert_status(quern_wait(run), 0);
}

static void test_own_program_is_not_elsewhere(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, ONE_DEVICE
             "add --exec --gpus 0.5 -- quern cap 800M -- sh -c 'touch begun; sleep 999'");
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    await_file(dir, "begun");
    add_job(dir, "--exec --gpus 0.5 --vram 500M -- true");
    await_reason(dir, 2, "160 MiB of 960 MiB left; querns within this run's programs hold 800 MiB");
    stop_run(run);
}

static void test_no_cpus_and_no_gpus(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec --gpus 0 -- " UNTIL_GO);
    add_job(dir, "--exec --gpus 0 --cpus 0 -- quern devices");
    g_autoptr(Quern) run = quern_start(dir, "run --cpus 1");
    await_states(dir, "rf");
    g_autofree char *log = read_file(dir, "logs/2.log", NULL);
    assert_contains(log, "QUERN_VISIBLE_DEVICES=none hides every device");
    stop_run(run);
}

static void test_heat(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    g_autofree char *card = on_mock_card(dir);
    write_file(dir, "temperature", "80", -1);
    add_job(dir, "--exec --gpus 0.5 -- " UNTIL_GO);
    g_autoptr(Quern) run = quern_start(dir, "%s run --max-temp 80 --stall-timeout 1", card);
    await_states(dir, "r");
    write_file(dir, "temperature", "81", -1);
    quern_await(run, "device 0 is at 81 C, above --max-temp 80");
    add_job(dir, "--exec --gpus 0.5 -- true");
    add_job(dir, "--exec --gpus 0 -- true");
    write_file(dir, "temperature", "76", -1);
    await_states(dir, "pwd");
    write_file(dir, "go", "", -1);
    g_usleep(2200 * G_TIME_SPAN_MILLISECOND);
    assert_states(dir, "pwd");
    await_reason(dir, 1, "device 0 went above 80 C, and has not cooled to 75 C");
    await_reason(dir, 2, "--max-temp");
    write_file(dir, "temperature", "75", -1);
    assert_status(quern_wait(run), 0);
    g_assert_null(strstr(run->err, "restart"));

    add_job(dir, "--exec -- true");
    g_autoptr(Quern) blind = quern_run(dir, "run --max-temp 80");
    assert_contains(blind->err, "reports no temperature");
}

/* OpenCL may give the slice's UUID, or none of use; a batch system gives its name. */
static void test_slice_keeps_its_name(void)
{
    static const char *const cases[][2] = {
        {"MOCK_DRIVER=slice", "MIG-01010101-0101-0101-0101-010101010101"},
        {"CUDA_VISIBLE_DEVICES=MIG-GPU-ab/1/0", "MIG-GPU-ab/1/0"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autofree char *card = on_mock_card(dir);
        g_autoptr(Quern) listed =
            quern_run(dir, "%s %s devices --json --device %s", card, cases[i][0], cases[i][1]);
        const json_t *device = json_array_get(json_object_get(listed->json, "devices"), 0);
        g_assert_cmpstr(get_text(device, "id"), ==, cases[i][1]);
        g_assert_cmpint(get_int(device, "vram_bytes"), ==, 2048 * MIB);
        add_job(dir, "--exec -- sh -c 'printf %%s $CUDA_VISIBLE_DEVICES'");
        quern_do(dir, "%s %s run", card, cases[i][0]);
        assert_file(dir, "logs/1.out", cases[i][1]);
    }
}

/* They start at one moment, and so in one worker. */
static void test_long_counts_part(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    quern_do(dir, "mock 150000 --region 0:0.5,0:0.5 -o d");
    for (int i = 1; i <= 2; i++)
        add_job(dir, "--gpus 0.5 -- pairs d d --allow shared --bins log:0.01:1.%d:20", i);
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    g_assert_cmpint(await_key(dir, 1, "pid"), ==, await_key(dir, 2, "pid"));
    quern_await(run, "moving to a worker of its own");
    quern_await(run, "resuming from");
    while (await_key(dir, 1, "pid") == await_key(dir, 2, "pid"))
        continue;
    stop_run(run);
}

/* These jobs take turns at a lock for half of their time, as they might at a card. */
static void test_count_is_measured(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    for (int i = 0; i < 60; i++)
        add_job(dir, "--exec -- sh -c 'sleep 0.25; flock card sleep 0.25'");
    g_autoptr(Quern) run = quern_start(dir, ONE_DEVICE "run");
    quern_await(run, "; trying 2");
    quern_await(run, "; trying 3");
    stop_run(run);
    g_autoptr(json_t) status = read_status(dir);
    const json_t *tuning = json_array_get(json_object_get(status, "tuning"), 0);
    g_assert_cmpuint(json_array_size(json_object_get(tuning, "throughput")), >=, 2);
    g_assert_cmpfloat(json_number_value(json_object_get(job_in(status, 60), "seconds_left")), >=,
                      0.5);

    g_autoptr(Quern) next = quern_start(dir, ONE_DEVICE "run");
    await_reason(dir, 60, "at a time)");
    g_autoptr(json_t) later = read_status(dir);
    g_assert_null(strstr(qn_json_get_text(job_in(later, 60), "reason"), "(1 at a time)"));
    stop_run(next);
    g_autoptr(Quern) afresh = quern_start(dir, ONE_DEVICE "run --retune");
    await_reason(dir, 60, "(1 at a time)");
    stop_run(afresh);
}

static void test_program_is_told_its_device(void)
{
    g_autoptr(Scratch) dir = scratch_new();
    add_job(dir, "--exec -- sh -c 'echo $QUERN_JOB $CUDA_VISIBLE_DEVICES; quern prp 127'");
    add_job(dir, "--exec --gpus 0 -- sh -c 'echo [${CUDA_VISIBLE_DEVICES-unset}]'");
    g_autoptr(Quern) run = quern_run(dir, TWO_DEVICES "run --device 1");
    assert_file(dir, "logs/2.out", "[]\n");
    assert_status(run, 0);
    assert_file(dir, "logs/1.out", "1 1\n2^127 - 1 is a probable prime\n");
    g_autofree char *log = read_file(dir, "logs/1.log", NULL);
    assert_contains(log, "\ndevice 1: ");
}

static void test_variables_for_mixed_vendors(void)
{
    QnDeviceInfo nvidia = {.vendor = QN_VENDOR_NVIDIA, .uuid = "0a-1b", .id = "0a-1b"};
    QnDeviceInfo amd = {.vendor = QN_VENDOR_AMD, .id = "0000:03:00.0", .ordinal = 1};
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_add(all, &nvidia);
    g_ptr_array_add(all, &amd);
    static const char *const want[][2] = {{"GPU-0a-1b", ""}, {"", "5"}};
    for (guint i = 0; i < G_N_ELEMENTS(want); i++) {
        g_autoptr(GPtrArray) cards = g_ptr_array_new();
        g_ptr_array_add(cards, all->pdata[i]);
        g_auto(GStrv) set = qn_environment_for_cards(
            g_environ_setenv(NULL, "ROCR_VISIBLE_DEVICES", "2,5", TRUE), cards, all);
        g_assert_cmpstr(g_environ_getenv(set, "CUDA_VISIBLE_DEVICES"), ==, want[i][0]);
        g_assert_cmpstr(g_environ_getenv(set, "ROCR_VISIBLE_DEVICES"), ==, want[i][1]);
        g_assert_cmpstr(g_environ_getenv(set, "HIP_VISIBLE_DEVICES"), ==, "0");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/limits/settings-are-read-again", test_settings_are_read_again);
    g_test_add_func("/limits/tasks-share-a-worker", test_tasks_share_a_worker_and_make_way);
    g_test_add_func("/limits/options", test_options_limit);
    g_test_add_func("/limits/job-with-no-device", test_job_with_no_device_is_left);
    g_test_add_func("/limits/large-job-does-not-starve", test_large_job_does_not_starve);
    g_test_add_func("/limits/two-folders-share-a-card", test_two_folders_share_a_card);
    g_test_add_func("/limits/card-to-itself", test_card_to_itself);
    g_test_add_func("/limits/card-with-a-program", test_card_is_not_taken_from_a_program);
    g_test_add_func("/limits/place-in-line", test_place_in_line_spares_own_program);
    g_test_add_func("/limits/own-program", test_own_program_is_not_elsewhere);
    g_test_add_func("/limits/no-cpus-and-no-gpus", test_no_cpus_and_no_gpus);
    g_test_add_func("/limits/heat", test_heat);
    g_test_add_func("/limits/slice-keeps-its-name", test_slice_keeps_its_name);
    g_test_add_func("/limits/long-counts-part", test_long_counts_part);
    g_test_add_func("/limits/count-is-measured", test_count_is_measured);
    g_test_add_func("/limits/program-is-told-its-device", test_program_is_told_its_device);
    g_test_add_func("/limits/variables-for-mixed-vendors", test_variables_for_mixed_vendors);
    return g_test_run();
}
