#include "device/variants.h"

#include <math.h>

#include "base/cache.h"
#include "base/error.h"
#include "base/units.h"

static const char CACHE_KIND[] = "choice";
static const double TRIAL_S = 0.1;
/* Once a variant of some kind works, no other of that kind is tried after this long, or if that was
 * so many times slower than the best. Most of the time goes on compiling. */
static const double TRIALS_S = 9;
static const double HOPELESS = 1.3;
/* A launch takes a core about 7 us, of which so much counts as if the device had taken it. */
static const double LAUNCH_S = 2.5e-6;
static const double MOST_FOR_LAUNCHES = 0.08; /* Of the device's time. */

enum {
    KINDS = 8,
};

void qn_variants_clear(QnVariants *variants)
{
    if (variants->problem && variants->family->free_problem)
        variants->family->free_problem(variants->problem);
    g_clear_pointer(&variants->names, g_ptr_array_unref);
    g_free(variants->fingerprint);
    *variants = (QnVariants){0};
}

gboolean qn_variant_time(QnQueue *queue, const QnFamily *family, void *instance, double seconds,
                         double *unit_s, GError **error)
{
    /* The shorter runs warm the device up and size the last. */
    for (uint64_t units = 2;;) {
        const double start_s = qn_now_s();
        if (!family->run(instance, units, error) || !qn_queue_finish(queue, error))
            return FALSE;
        const double took_s = fmax(qn_now_s() - start_s, 1e-6);
        *unit_s = took_s / (double)units;
        if (took_s > 0.7 * seconds)
            return TRUE;
        units = (uint64_t)ceil((double)units * fmin(seconds / took_s, 16));
    }
}

gboolean qn_variant_trial(QnQueue *queue, const QnVariants *variants, const char *name,
                          gboolean verify, double seconds, double *unit_s, GError **error)
{
    const QnFamily *family = variants->family;
    void *instance = family->open(variants->problem, queue, name, error);
    if (!instance)
        return FALSE;
    gboolean ok = !verify || family->verify(variants->problem, instance, error);
    g_array_unref(qn_queue_take_profile(queue));
    ok = ok && qn_variant_time(queue, family, instance, seconds, unit_s, error);
    family->close(instance);
    return ok;
}

/* *complete says that no trial failed, so the choice is worth remembering. */
static const char *find_fastest(QnQueue *queue, const QnVariants *variants, gboolean *complete,
                                GError **error)
{
    const QnRuntime *rt = qn_device_runtime(qn_queue_device(queue));
    double spent_s = 0;
    double kind_s[KINDS] = {0};
    const char *best = NULL;
    double best_s = INFINITY;
    g_autoptr(GError) failure = NULL;
    qn_log(rt, QN_LOG_INFO, "first use of this size on this device: timing its kernels");
    for (guint i = 0; i < variants->names->len; i++) {
        const char *name = variants->names->pdata[i];
        double *of_kind_s =
            &kind_s[variants->family->kind_of ? variants->family->kind_of(name) : 0];
        if (*of_kind_s > 0 && (spent_s > TRIALS_S || *of_kind_s > HOPELESS * best_s))
            continue;
        const double start_s = qn_now_s();
        double unit_s = 0;
        g_clear_error(&failure);
        if (qn_variant_trial(queue, variants, name, FALSE, TRIAL_S, &unit_s, &failure)) {
            qn_log(rt, QN_LOG_DETAIL, "%s takes %s", name, qn_format_duration(unit_s).text);
            if (variants->family->launches_of)
                unit_s += fmin(LAUNCH_S * variants->family->launches_of(name),
                               MOST_FOR_LAUNCHES * unit_s);
            best = unit_s < best_s ? name : best;
            best_s = fmin(unit_s, best_s);
            spent_s += *of_kind_s > 0 || i == 0 ? qn_now_s() - start_s : 0;
            *of_kind_s = *of_kind_s > 0 ? fmin(unit_s, *of_kind_s) : unit_s;
        } else if (qn_error_is(failure, QN_ERROR_HUNG) || qn_error_is(failure, QN_ERROR_STOPPED)) {
            best = NULL;
            break;
        } else {
            qn_log(rt, QN_LOG_WARNING, "not using %s: %s", name, failure->message);
            *complete = FALSE;
        }
    }
    if (!best)
        qn_fail_with(error, &failure);
    return best;
}

static char *choice_key(const QnDeviceInfo *device, const QnVariants *variants)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%s\n%s\n%s", device->id, device->driver, variants->fingerprint);
    for (guint i = 0; i < variants->names->len; i++)
        g_string_append_printf(key, "\n%s", (const char *)variants->names->pdata[i]);
    return g_string_free(key, FALSE);
}

static const char *recall(const QnRuntime *rt, const char *key, const GPtrArray *names)
{
    g_autoptr(GBytes) choice = qn_cache_get(rt, CACHE_KIND, key);
    for (guint i = 0; choice && i < names->len; i++) {
        g_autoptr(GBytes) name = g_bytes_new(names->pdata[i], strlen(names->pdata[i]));
        if (g_bytes_equal(name, choice))
            return names->pdata[i];
    }
    return NULL;
}

const char *qn_variants_choose(QnQueue *queue, const QnVariants *variants, GError **error)
{
    const QnDevice *device = qn_queue_device(queue);
    QnRuntime *rt = qn_device_runtime(device);
    g_assert(variants->names->len > 0);
    g_autofree char *key = choice_key(qn_device_info(device), variants);
    const char *name =
        variants->names->len == 1 ? variants->names->pdata[0] : recall(rt, key, variants->names);
    if (!name) {
        gboolean complete = TRUE;
        name = find_fastest(queue, variants, &complete, error);
        if (!name)
            return NULL;
        g_autoptr(GBytes) choice = g_bytes_new(name, strlen(name));
        if (complete)
            qn_cache_put(rt, CACHE_KIND, key, choice);
    }
    return name;
}

void *qn_variants_open_best(QnQueue *queue, const QnVariants *variants, GError **error)
{
    const char *name = qn_variants_choose(queue, variants, error);
    return name ? variants->family->open(variants->problem, queue, name, error) : NULL;
}
