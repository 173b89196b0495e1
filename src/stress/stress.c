#include "stress/stress.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/units.h"
#include "os/os.h"
#include "stress/trials.h"
#include "task/grant.h"

static const double LONGEST_TRIAL_S = 3;
static const double SAMPLE_S = 0.25;
static const uint64_t LEAST_BYTES = 4 << 20;
static const uint64_t DESKTOP_BYTES = 256 << 20;
static const uint64_t CPU_BYTES = 1 << 30;

typedef struct {
    const QnStress *how;
    QnRuntime *rt;
    json_t *report;
    QnTelemetry *telemetry;
    QnGrant *grant;
    QnStream *stream;
    QnScoreKeeper score;
    QnArena *arena;
    double start_s, trial_s; /* trial_s is each test's share of a round. */
    double trial_end_s;      /* 0 until the test at hand has got going. */
    double sampled_s;
    double temperature_c, power_w; /* The highest of the round. */
    uint64_t trials;
    gboolean must_move; /* The run's loan is wanted, or it could have more. */
    gboolean failed, gave_out;
} Run;

static void close_stream(Run *run)
{
    g_clear_pointer(&run->arena, qn_arena_free);
    g_clear_pointer(&run->score.buffer, qn_buffer_free);
    g_clear_pointer(&run->stream, qn_stream_free);
}

static void run_clear(Run *run)
{
    close_stream(run);
    qn_grant_free(run->grant);
    qn_telemetry_free(run->telemetry);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

/* Where the device's memory is the host's, taking all of it would bring the host down. */
static uint64_t useful_bytes(const Run *run)
{
    const QnDeviceInfo *info = qn_device_info(run->how->device);
    const gboolean is_cpu = info->type == QN_DEVICE_CPU;
    if (run->how->run_options->max_vram)
        return info->vram_bytes;
    if (is_cpu || info->shares_host_memory)
        return MIN(is_cpu ? CPU_BYTES : info->vram_bytes, qn_host_memory_bytes() / 4);
    /* Another program on the card is mostly a desktop, whose next window must still open. */
    const QnCardUsage card_usage = qn_reservation_card_usage(qn_grant_reservation(run->grant));
    const uint64_t left =
        card_usage.foreign + qn_device_context_bytes(run->how->device) + DESKTOP_BYTES;
    return card_usage.foreign < DESKTOP_BYTES / 8
               ? info->vram_bytes
               : card_usage.capacity - MIN(left, card_usage.capacity);
}

static gboolean open_stream(Run *run, GError **error)
{
    close_stream(run);
    run->must_move = FALSE;
    qn_reservation_lend_freely(qn_grant_reservation(run->grant));
    const QnPlan plan = {.least_vram = LEAST_BYTES, .useful_vram = useful_bytes(run)};
    return (run->stream = qn_grant_stream(run->grant, &plan, FALSE, error)) &&
           qn_score_open(&run->score, run->stream, error) &&
           (run->arena = qn_arena_new(run->stream, &run->score, error));
}

static gboolean goes_on(QnTrial *trial)
{
    Run *run = trial->user;
    const double now_s = qn_now_s();
    run->trial_end_s = run->trial_end_s > 0 ? run->trial_end_s : now_s + run->trial_s;
    run->must_move |= qn_grant_review(run->grant);
    if (now_s - run->sampled_s >= SAMPLE_S) {
        const QnSensors sensors = qn_telemetry_sensors(run->telemetry);
        run->temperature_c = fmax(run->temperature_c, sensors.temperature_c);
        run->power_w = fmax(run->power_w, sensors.power_w);
        run->sampled_s = now_s;
    }
    return now_s < run->trial_end_s && !run->must_move && !qn_stop_wanted(run->rt);
}

/* The report */

static void add_to(json_t *object, const char *key, json_int_t more)
{
    json_object_set_new(object, key,
                        json_integer(json_integer_value(json_object_get(object, key)) + more));
}

static json_t *hex(uint64_t value, int digits)
{
    return json_sprintf("0x%0*" PRIx64, digits, value);
}

static void note_errors(json_t *entry, const QnStressTest *test, const QnScore *found)
{
    add_to(entry, "errors", found->wrong);
    if (!test->is_of_memory)
        return;
    json_t *faults = json_array();
    for (size_t i = 0; i < QN_SCORE_KEPT; i++) {
        const uint32_t expected = found->records[i].expected;
        const uint32_t got = found->records[i].found;
        const uint64_t address =
            (uint64_t)found->records[i].place * QN_TILE_BYTES + sizeof got * found->records[i].word;
        if (got != expected)
            json_array_append_new(faults,
                                  qn_json_pack("{so so so so}", "address", hex(address, 10),
                                               "expected", hex(expected, 8), "found", hex(got, 8),
                                               "bits", hex(expected ^ got, 8)));
    }
    json_object_update_new(
        entry, qn_json_pack("{so so so so}", "faults", faults, "bits", hex(found->bits, 8), "from",
                            hex((uint64_t)found->first_place * QN_TILE_BYTES, 10), "to",
                            hex((found->last_place + UINT64_C(1)) * QN_TILE_BYTES - 1, 10)));
}

static json_t *entry_of(const Run *run, const QnStressTest *test)
{
    json_t *tests = json_object_get(run->report, "tests");
    for (size_t i = 0; i < json_array_size(tests); i++) {
        if (g_str_equal(qn_json_get_text(json_array_get(tests, i), "name"), test->name))
            return json_array_get(tests, i);
    }
    json_array_append_new(tests, qn_json_pack("{ss sb si si ss*}", "name", test->name, "memory",
                                              test->is_of_memory, "runs", 0, "errors", 0, "unit",
                                              test->unit));
    return json_array_get(tests, json_array_size(tests) - 1);
}

static void note_rate(json_t *entry, const QnStressTest *test, const QnTrial *trial, json_t *rates)
{
    if (*trial->detail)
        json_object_set_new(entry, "detail", qn_json_text(trial->detail));
    if (trial->seconds <= 0)
        return;
    const double rate = trial->work / trial->seconds / test->scale;
    json_object_set_new(rates, test->name, json_real(rate));
    json_object_set_new(entry, "rate", json_real(fmax(rate, qn_json_get_number(entry, "rate"))));
}

/* The rounds */

static gboolean run_test(Run *run, const QnStressTest *test, unsigned round, json_t *rates,
                         GError **error)
{
    QnTrial trial = {.stream = run->stream,
                     .arena = run->arena,
                     .score = &run->score,
                     .round = round,
                     .damaged =
                         qn_faults_reached(&run->rt->faults, QN_FAULT_CORRUPT, ++run->trials),
                     .goes_on = goes_on,
                     .user = run};
    if (qn_faults_reached(&run->rt->faults, QN_FAULT_STALL, run->trials))
        qn_stream_feign_stall(run->stream);
    run->trial_end_s = 0;
    g_autoptr(GError) failure = NULL;
    const gboolean ok = test->run(&trial, test->variant, &failure);
    /* A kernel that does not compile, or a buffer that is refused, says nothing of the clocks. */
    if (qn_error_is(failure, QN_ERROR_REFUSED))
        return qn_fail(error, QN_ERROR_DEVICE, "the test %s cannot start: %s; see `quern doctor`",
                       test->name, failure->message);
    run->gave_out = qn_error_is(failure, QN_ERROR_HUNG) || qn_error_is(failure, QN_ERROR_DEVICE);
    if (!ok && !run->gave_out && !qn_error_is(failure, QN_ERROR_CHECK))
        return qn_fail_with(error, &failure);
    json_t *entry = entry_of(run, test);
    add_to(entry, "runs", 1);
    note_rate(entry, test, &trial, rates);
    if (trial.found.wrong)
        note_errors(entry, test, &trial.found);
    if (failure) {
        add_to(entry, "errors", 1);
        json_object_set_new(entry, run->gave_out ? "crash" : "error",
                            qn_json_text(failure->message));
    }
    run->failed |= failure || trial.found.wrong;
    const json_int_t bytes = (json_int_t)qn_arena_bytes(run->arena);
    if (bytes > json_integer_value(json_object_get(run->report, "tested_bytes")))
        json_object_set_new(run->report, "tested_bytes", json_integer(bytes));
    json_object_set_new(run->report, "peak_vram_bytes",
                        json_integer((json_int_t)MAX(
                            qn_stream_peak_bytes(run->stream),
                            (uint64_t)qn_json_get_number(run->report, "peak_vram_bytes"))));
    return qn_not_stopped(run->rt, error);
}

/* A round that must move to another grant ends early: its tests build on each other's memory. */
static gboolean run_round(Run *run, unsigned round, gboolean *whole, GError **error)
{
    const QnDeviceInfo *info = qn_device_info(run->how->device);
    g_autoptr(json_t) rates = json_object();
    run->temperature_c = run->power_w = NAN;
    size_t next = 0;
    for (; next < QN_STRESS_TESTS && !run->must_move && !run->gave_out; next++) {
        const QnStressTest *test = &qn_stress_tests[next];
        if ((info->fp64 || !test->needs_fp64) && !run_test(run, test, round, rates, error))
            return FALSE;
    }
    *whole = next == QN_STRESS_TESTS;
    const QnCardUsage card_usage = qn_reservation_card_usage(qn_grant_reservation(run->grant));
    json_t *row = qn_json_pack("{sf sf sf sb sO}", "seconds", qn_now_s() - run->start_s,
                               "temperature_c", run->temperature_c, "power_w", run->power_w,
                               "shared", card_usage.holders > 1 || run->must_move, "rates", rates);
    json_array_append_new(json_object_get(run->report, "rounds"), row);
    run->how->round_done(run->how->user, run->report, row);
    return TRUE;
}

static gboolean run_rounds(Run *run, GError **error)
{
    const double total_s = run->how->seconds;
    gboolean any_whole = FALSE;
    double overhead_s = 0; /* What the last round took beyond its tests' shares. */
    for (unsigned round = 0; !run->failed; round++) {
        const double began_s = qn_now_s();
        const double left_s = run->start_s + total_s - began_s;
        if (any_whole && left_s < overhead_s / 2 + total_s / 50)
            break;
        if (run->must_move && !open_stream(run, error))
            return FALSE;
        const double rounds_left = fmax(1, ceil(left_s / (QN_STRESS_TESTS * LONGEST_TRIAL_S)));
        run->trial_s = fmax(left_s / rounds_left - overhead_s, 0) / (QN_STRESS_TESTS - 1);
        gboolean whole = FALSE;
        if (!run_round(run, round, &whole, error))
            return FALSE;
        any_whole |= whole;
        /* The first round also compiles. */
        overhead_s =
            round ? fmax(qn_now_s() - began_s - run->trial_s * (QN_STRESS_TESTS - 1), 0) : 0;
    }
    return TRUE;
}

gboolean qn_stress_run(const QnStress *how, json_t *report, GError **error)
{
    const QnDeviceInfo *info = qn_device_info(how->device);
    g_auto(Run) run = {.how = how,
                       .rt = qn_device_runtime(how->device),
                       .report = report,
                       .telemetry = qn_telemetry_new(info),
                       .grant = qn_grant_new(how->device, how->run_options, "stress")};
    const QnMemory memory = qn_telemetry_memory(run.telemetry);
    if (!open_stream(&run, error))
        return FALSE;
    json_object_update_new(report, qn_json_pack("{ss sI si s[] s[]}", "device", info->name,
                                                "free_bytes", (json_int_t)memory.free_bytes,
                                                "tested_bytes", 0, "tests", "rounds"));
    qn_log(run.rt, QN_LOG_INFO, "testing %s of the %s that are free, for %s",
           qn_format_size(qn_reservation_claim(qn_grant_reservation(run.grant))->granted).text,
           qn_format_size(memory.free_bytes).text,
           how->seconds > 0 ? qn_format_duration(how->seconds).text : "one round");
    run.start_s = qn_now_s();
    const gboolean ok = run_rounds(&run, error);
    json_object_set_new(report, "seconds", json_real(qn_now_s() - run.start_s));
    qn_stress_judge(report, ok);
    return ok;
}
