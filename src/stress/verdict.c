/* verdict.c: what a stress test's figures mean for someone who sets a card's clocks. */
#include <math.h>

#include "base/units.h"
#include "stress/stress.h"

static const double WARM_S = 300;
static const double SLOWER = 0.9;
static const double HOT_C = 88;

G_GNUC_PRINTF(2, 3) static void advise(json_t *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    json_array_append_new(json_object_get(report, "advice"), json_vsprintf(format, args));
    va_end(args);
}

static void add_name(GString *names, const json_t *test)
{
    g_string_append_printf(names, "%s%s", names->len ? ", " : "", qn_json_get_text(test, "name"));
}

/* The last two rounds both count, as one may have met another program. */
static gboolean has_slowed(const json_t *rounds, const json_t *test)
{
    const size_t count = json_array_size(rounds);
    for (size_t back = 1; back <= 2; back++) {
        const json_t *round = json_array_get(rounds, count - back);
        const double rate =
            qn_json_get_number(json_object_get(round, "rates"), qn_json_get_text(test, "name"));
        if (count < 3 || rate == 0 || json_is_true(json_object_get(round, "shared")) ||
            rate > SLOWER * qn_json_get_number(test, "rate"))
            return FALSE;
    }
    return TRUE;
}

static void advise_on_pace(json_t *report)
{
    const json_t *rounds = json_object_get(report, "rounds");
    const json_t *tests = json_object_get(report, "tests");
    g_autoptr(GString) slowed = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        if (has_slowed(rounds, json_array_get(tests, i)))
            add_name(slowed, json_array_get(tests, i));
    }
    if (slowed->len)
        advise(
            report,
            "These ended over %.0f %% below their best rate: %s. The card may be at its limit of "
            "heat or power, or its memory may be repeating transfers; a lower clock can then be "
            "faster.",
            100 * (1 - SLOWER), slowed->str);
    double hottest = 0;
    for (size_t i = 0; i < json_array_size(rounds); i++)
        hottest = fmax(hottest, qn_json_get_number(json_array_get(rounds, i), "temperature_c"));
    if (hottest >= HOT_C)
        advise(report, "It reached %.0f C; check its fans and the air around it.", hottest);
}

static void advise_on_coverage(json_t *report)
{
    const double tested = qn_json_get_number(report, "tested_bytes");
    const double free_bytes = qn_json_get_number(report, "free_bytes");
    if (qn_json_get_number(report, "seconds") < 0.95 * WARM_S)
        advise(report,
               "A card takes about five minutes to get hot, so a shorter test says little.");
    else
        advise(report, "After a change of clocks, test for an hour, and then keep a step below the "
                       "highest that passed.");
    if (tested < 0.9 * free_bytes)
        advise(
            report,
            "Only %s of the %s that were free has been tested; --vram and other jobs decide that.",
            qn_format_size((uint64_t)tested).text, qn_format_size((uint64_t)free_bytes).text);
}

static void advise_on_failures(json_t *report, gboolean crashed, gboolean memory_failed)
{
    if (crashed)
        advise(report, "The device gave out. Go back to its stock clocks and voltage, and look for "
                       "its driver's errors in dmesg.");
    else if (memory_failed)
        advise(report,
               "Lower the memory clock first: bad memory fails the other tests too. If "
               "errors stay at stock clocks, and in the same bits, the memory is defective.");
    else
        advise(report, "The memory held, so lower the core clock or raise the voltage, and check "
                       "the power supply.");
    advise(report, "Do not trust what programs without checks have computed on it.");
}

void qn_stress_judge(json_t *report, gboolean complete)
{
    /* The names of the tests that failed. */
    g_autoptr(GString) memory = g_string_new(NULL);
    g_autoptr(GString) core = g_string_new(NULL);
    gboolean crashed = FALSE;
    const json_t *tests = json_object_get(report, "tests");
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        if (qn_json_get_number(test, "errors") > 0)
            add_name(json_is_true(json_object_get(test, "memory")) ? memory : core, test);
        crashed |= json_object_get(test, "crash") != NULL;
    }
    const gboolean failed = memory->len || core->len;
    const QnFigure time = qn_format_duration(qn_json_get_number(report, "seconds"));
    json_t *verdict =
        failed ? json_sprintf("UNSTABLE: errors within %s, in %s%s%s", time.text, memory->str,
                              memory->len && core->len ? ", " : "", core->str)
               : json_sprintf(
                     "%s: no error in %s, over %s of memory", complete ? "STABLE" : "UNFINISHED",
                     time.text,
                     qn_format_size((uint64_t)qn_json_get_number(report, "tested_bytes")).text);
    json_object_update_new(report, qn_json_pack("{sb so s[]}", "ok", complete && !failed, "verdict",
                                                verdict, "advice"));
    if (failed)
        advise_on_failures(report, crashed, memory->len > 0);
    else if (complete)
        advise_on_coverage(report);
    advise_on_pace(report);
}
