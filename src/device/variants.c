#include "device/variants.h"

#include <math.h>

#include "base/cache.h"
#include "base/error.h"
#include "base/units.h"

static const char CACHE_KIND[] = "choice";
static const double TRIAL_S = 0.1;
/* Once a variant of some kind works, no other of its kind is tried after TRIALS_S, or if the kind
 * took HOPELESS times as long as the best. Most of the time goes on compiling. */
static const double TRIALS_S = 15;
static const double HOPELESS = 1.3;
/* What a launch takes of a core, on a fast host and on a slow one. */
static const double LAUNCH_S = 6e-6;
static const double SLOW_LAUNCH_S = 12e-6;
static const double MODEST_SHARE = 0.15;

enum {
    KINDS = 8,
    TIMINGS_ON_SHARED_CARD = 4, /* The best counts: another task's build can hold up any one. */
};

void qn_variants_clear(QnVariants *variants)
{
    if (variants->problem && variants->family->free_problem)
        variants->family->free_problem(variants->problem);
    g_clear_pointer(&variants->names, g_ptr_array_unref);
    g_clear_pointer(&variants->tiers, g_array_unref);
    g_free(variants->fingerprint);
    *variants = (QnVariants){0};
}

double qn_time_with_launches(double seconds, unsigned launches)
{
    const double slowed_s =
        fmax(CLAMP(LAUNCH_S * launches / MODEST_SHARE, seconds, 1.25 * seconds),
             CLAMP(SLOW_LAUNCH_S * launches / MODEST_SHARE, seconds, 1.05 * seconds));
    /* Of two variants with as many launches, the faster still wins. */
    return 0.9 * slowed_s + 0.1 * seconds;
}

/* How many of the names are in `tier` or an earlier one. */
static guint count_up_to(const QnVariants *variants, QnTier tier)
{
    guint count = 0;
    while (count < variants->names->len &&
           (!variants->tiers || g_array_index(variants->tiers, QnTier, count) <= tier))
        count++;
    return MAX(count, 1);
}

static double own_time_s(const QnStream *stream)
{
    return qn_now_s() - qn_stream_paused_s(stream);
}

gboolean qn_variant_time(QnStream *stream, const QnFamily *family, void *instance, double seconds,
                         double *unit_s, GError **error)
{
    /* The shorter runs warm the device up and size the last. */
    for (uint64_t units = 2;;) {
        const double start_s = own_time_s(stream);
        if (!family->run(instance, units, error) || !qn_stream_finish(stream, error))
            return FALSE;
        const double took_s = fmax(own_time_s(stream) - start_s, 1e-6);
        *unit_s = took_s / (double)units;
        if (took_s > 0.7 * seconds)
            return TRUE;
        units = (uint64_t)ceil((double)units * fmin(seconds / took_s, 16));
    }
}

gboolean qn_variant_trial(QnStream *stream, const QnVariants *variants, const char *name,
                          gboolean verify, double seconds, double *unit_s, GError **error)
{
    const QnFamily *family = variants->family;
    void *instance = family->open(variants->problem, stream, name, error);
    if (!instance)
        return FALSE;
    gboolean ok = !verify || family->verify(variants->problem, instance, error);
    g_array_unref(qn_stream_take_profile(stream));
    ok = ok && qn_variant_time(stream, family, instance, seconds, unit_s, error);
    family->close(instance);
    return ok;
}

static char *choice_key(const QnStream *stream, const QnVariants *variants, guint count)
{
    const QnDeviceInfo *device = qn_device_info(qn_stream_device(stream));
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s\n%s\n%s\n%u", device->id, device->driver, variants->fingerprint,
                    count);
    for (guint i = 0; i < variants->names->len; i++)
        g_string_append_printf(key, "\n%s", (const char *)variants->names->pdata[i]);
    return g_string_free(key, FALSE);
}

/* The remembered choice among the first `count` variants; or NULL. */
static const char *recall(const QnStream *stream, const QnVariants *variants, guint count)
{
    const GPtrArray *names = variants->names;
    g_autofree char *key = choice_key(stream, variants, count);
    g_autoptr(GBytes) choice =
        qn_cache_get(qn_device_runtime(qn_stream_device(stream)), CACHE_KIND, key);
    for (guint i = 0; choice && i < names->len; i++) {
        g_autoptr(GBytes) name = g_bytes_new(names->pdata[i], strlen(names->pdata[i]));
        if (g_bytes_equal(name, choice))
            return names->pdata[i];
    }
    return NULL;
}

typedef struct {
    double unit_s;
    double cost_s; /* The time to open the variant and time it once. */
} Timing;

/* *exclusive is the worst outcome so far. After a refusal, no trial waits for the card again. */
static gboolean time_exclusively(QnStream *stream, const QnVariants *variants, const char *name,
                                 QnExclusiveTiming *exclusive, Timing *timing, GError **error)
{
    const QnFamily *family = variants->family;
    const double start_s = own_time_s(stream);
    void *instance = family->open(variants->problem, stream, name, error);
    if (!instance)
        return FALSE;
    const double opening_s = own_time_s(stream) - start_s;
    QnExclusiveTiming now = *exclusive;
    gboolean ok = now == QN_EXCLUSIVE_REFUSED || qn_exclusive_timing_begin(stream, &now, error);
    *exclusive = MAX(*exclusive, now);
    const double timing_from_s = qn_now_s();
    ok = ok && qn_variant_time(stream, family, instance, TRIAL_S, &timing->unit_s, error);
    timing->cost_s = opening_s + qn_now_s() - timing_from_s;
    for (int i = 1; ok && now != QN_EXCLUSIVE_ALONE && i < TIMINGS_ON_SHARED_CARD; i++) {
        double again_s = INFINITY;
        ok = qn_variant_time(stream, family, instance, TRIAL_S, &again_s, error);
        timing->unit_s = fmin(timing->unit_s, again_s);
    }
    qn_exclusive_timing_end(stream);
    family->close(instance);
    return ok;
}

/* The fastest of the first `count` variants or, if none works, the first later variant that does.
 * The choice is remembered unless a trial failed or was disturbed. */
static const char *find_fastest(QnStream *stream, const QnVariants *variants, guint count,
                                GError **error)
{
    QnRuntime *rt = qn_device_runtime(qn_stream_device(stream));
    double spent_s = 0;
    double kind_s[KINDS] = {0};
    const char *best = NULL;
    double best_s = INFINITY;
    gboolean complete = TRUE;
    QnExclusiveTiming exclusive = QN_EXCLUSIVE_ALONE;
    g_autoptr(GError) failure = NULL;
    qn_log(rt, QN_LOG_INFO, "timing the kernels for this size, once on this device");
    for (guint i = 0; i < variants->names->len && (i < count || !best); i++) {
        const char *chosen =
            exclusive == QN_EXCLUSIVE_ALONE ? NULL : recall(stream, variants, count);
        if (chosen) /* Another task has timed these while we waited. */
            return chosen;
        const char *name = variants->names->pdata[i];
        double *of_kind_s =
            &kind_s[variants->family->kind_of ? variants->family->kind_of(name) : 0];
        if (*of_kind_s > HOPELESS * best_s)
            continue;
        if (*of_kind_s > 0 && spent_s > TRIALS_S) {
            /* The time may have gone on waiting for the others' builds. */
            complete &= exclusive == QN_EXCLUSIVE_ALONE;
            continue;
        }
        Timing timing = {0};
        g_clear_error(&failure);
        if (time_exclusively(stream, variants, name, &exclusive, &timing, &failure)) {
            double unit_s = timing.unit_s;
            qn_log(rt, QN_LOG_DETAIL, "%s takes %s", name, qn_format_duration(unit_s).text);
            if (variants->family->launches_of)
                unit_s = qn_time_with_launches(unit_s, variants->family->launches_of(name));
            best = unit_s < best_s ? name : best;
            best_s = fmin(unit_s, best_s);
            spent_s += *of_kind_s > 0 || i == 0 ? timing.cost_s : 0;
            *of_kind_s = *of_kind_s > 0 ? fmin(unit_s, *of_kind_s) : unit_s;
        } else if (qn_error_ends_trials(failure)) {
            best = NULL;
            break;
        } else if (!qn_error_is(failure, QN_ERROR_NO_DEVICE)) {
            qn_log(rt, QN_LOG_WARNING, "not using %s: %s", name, failure->message);
            complete = FALSE;
        }
    }
    if (!best) {
        qn_fail_with(error, &failure);
    } else if (complete && exclusive != QN_EXCLUSIVE_REFUSED) {
        g_autofree char *key = choice_key(stream, variants, count);
        g_autoptr(GBytes) choice = g_bytes_new(best, strlen(best));
        qn_cache_put(rt, CACHE_KIND, key, choice);
    }
    return best;
}

const char *qn_variants_choose(QnStream *stream, const QnVariants *variants, GError **error)
{
    g_assert(variants->names->len > 0);
    const guint count = count_up_to(variants, QN_TIER_LATER);
    const char *name = count == 1 ? variants->names->pdata[0] : recall(stream, variants, count);
    return name ? name : find_fastest(stream, variants, count, error);
}

void *qn_variants_open_best(QnStream *stream, const QnVariants *variants, QnTier *tier,
                            GError **error)
{
    g_assert(variants->names->len > 0);
    const guint all = count_up_to(variants, QN_TIER_LATER);
    const char *name = recall(stream, variants, all);
    const guint count = name ? all : count_up_to(variants, *tier);
    *tier = count == all ? QN_TIER_LATER : *tier;
    name = name ? name : recall(stream, variants, count);
    if (!name && count == 1) { /* A single variant needs no timing. */
        g_autoptr(GError) failure = NULL;
        void *instance =
            variants->family->open(variants->problem, stream, variants->names->pdata[0], &failure);
        if (instance)
            return instance;
        if (variants->names->len == 1 || qn_error_ends_trials(failure)) {
            qn_fail_with(error, &failure);
            return NULL;
        }
    }
    name = name ? name : find_fastest(stream, variants, count, error);
    return name ? variants->family->open(variants->problem, stream, name, error) : NULL;
}
