#include "workloads/mersenne/job.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/units.h"
#include "base/version.h"
#include "residue/digits.h"

enum {
    MAX_LENGTH = 96 << 20,
    NAME_DIGITS = 8,
    PORT_LINUX_64 = 8, /* PrimeNet's number for the platform. */
};

static const QnOption LABELS[] = {QN_LABEL_OPTIONS, {NULL, NULL, NULL}};

const QnOption qn_fft_options[] = {
    {"fft", "LENGTH", "use at least this many words (8M), or a shape from `quern bench`"},
    {NULL, NULL, NULL},
};

void qn_mersenne_params_free(void *data)
{
    QnMersenneParams *params = data;
    g_strfreev(params->factors);
    g_free(params->path);
    g_bytes_unref(params->file);
    g_free(params);
}

/* A length is written as a size is, but may be a bare number. */
static gboolean parse_length(const char *text, QnMersenneParams *params, GError **error)
{
    uint64_t words = 0;
    if ((!qn_parse_uint("", text, 1, MAX_LENGTH, &words, NULL) &&
         !qn_parse_size("", text, &words, NULL)) ||
        words > MAX_LENGTH)
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is neither a length up to %dM, such as 7680K, nor a shape from `quern "
                       "bench`",
                       text, MAX_LENGTH >> 20);
    params->min_words = (uint32_t)words;
    return TRUE;
}

static gboolean parse_fft(const QnArgs *args, QnMersenneParams *params, GError **error)
{
    const char *fft = qn_args_get(args, "fft");
    params->has_shape = fft && strchr(fft, ':');
    if (!fft || (params->has_shape ? qn_shape_parse(fft, &params->shape, error)
                                   : parse_length(fft, params, error)))
        return TRUE;
    g_prefix_error(error, "--fft: ");
    return FALSE;
}

gboolean qn_fft_option_check(const QnArgs *args, GError **error)
{
    return parse_fft(args, &(QnMersenneParams){0}, error);
}

gboolean qn_fft_option_parse(const QnArgs *args, QnMersenneParams *params, GError **error)
{
    return parse_fft(args, params, error) && qn_shape_takes_exponent(params, error);
}

gboolean qn_shape_takes_exponent(const QnMersenneParams *params, GError **error)
{
    const uint32_t words = params->has_shape ? qn_shape_words(&params->shape) : 0;
    if (words && params->p && !qn_digits_exponent(words, params->p))
        return qn_fail(error, QN_ERROR_INPUT, "--fft: %s has %s words, too %s for the exponent %u",
                       qn_shape_name(&params->shape).text, qn_length_name(words).text,
                       params->p > qn_digits_max_exponent(words) ? "few" : "many", params->p);
    return TRUE;
}

gboolean qn_exponent_operand(const QnWorkload *workload, const QnArgs *args, unsigned fewer,
                             uint32_t *p, uint64_t *iterations, GError **error)
{
    const char *exponent = args->operands[0];
    const char *iters = qn_args_get(args, "iters");
    if (!exponent || args->operands[1])
        return qn_fail(error, QN_ERROR_INPUT, "%s takes one exponent, as in: %s", workload->name,
                       workload->example);
    return qn_exponent_parse(exponent + (g_ascii_toupper(*exponent) == 'M'), p, error) &&
           (!iters || qn_parse_uint("--iters", iters, 1, *p - fewer, iterations, error));
}

QnJob *qn_mersenne_job_new(const QnWorkload *workload, const char *id,
                           const QnMersenneParams *params, const QnArgs *args, const char *aid,
                           GError **error)
{
    const uint32_t p = params->p;
    g_autoptr(QnJob) job = qn_job_new(workload, id, json_pack("{sI}", "exponent", (json_int_t)p),
                                      g_memdup2(params, sizeof *params));
    job->forecast =
        (QnForecast){(double)(params->iterations ? params->iterations : p) * p, p, p + p / 2};
    for (const QnOption *option = LABELS; option->name; option++) {
        if (qn_args_get(args, option->name))
            json_object_set_new(job->labels, option->name,
                                qn_json_text(qn_args_get(args, option->name)));
    }
    if (*aid) {
        json_object_set_new(job->labels, "aid", json_string(aid));
        job->notice = "a work line has an assignment ID, but AutoPrimeNet and PrimeNet must list "
                      "the program name 'quern' before they accept its results, and do not yet; "
                      "keep the results and proof/ until they do";
    }
    return qn_fft_option_parse(args, job->params, error) ? g_steal_pointer(&job) : NULL;
}

void qn_name_add_factors(GString *name, char **factors)
{
    if (!factors)
        return;
    g_autofree char *list = g_strjoinv(",", factors);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, list, -1);
    g_string_append_printf(name, "-cofactor-%.*s", NAME_DIGITS, hash);
}

json_t *qn_known_factors(const QnMersenneParams *params)
{
    json_t *factors = params->factors ? json_array() : NULL;
    for (char **factor = params->factors; factor && *factor; factor++)
        json_array_append_new(factors, json_string(*factor));
    return factors;
}

void qn_result_paused(uint32_t p, uint64_t iterations, const mpz_t x, uint32_t words,
                      QnOutcome *outcome)
{
    const QnRes64 res64 = qn_res64(x);
    outcome->result =
        json_pack("{sI sI ss sI}", "exponent", (json_int_t)p, "iterations", (json_int_t)iterations,
                  "res64", res64.text, "fft-length", (json_int_t)words);
    outcome->summary =
        g_strdup_printf("2^%u - 1 at iteration %" PRIu64 ": res64 %s", p, iterations, res64.text);
}

void qn_result_sign(json_t *result, uint32_t words)
{
    struct utsname system = {0};
    uname(&system);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *timestamp = g_date_time_format(now, "%Y-%m-%d %H:%M:%S");
    json_object_set_new(result, "fft-type", json_string("FP64"));
    json_object_set_new(result, "fft-length", json_integer(words));
    json_object_set_new(result, "program",
                        json_pack("{ss ss si s{ss so}}", "name", "quern", "version", QN_VERSION,
                                  "port", PORT_LINUX_64, "os", "os", "Linux", "architecture",
                                  qn_json_text(system.machine)));
    json_object_set_new(result, "timestamp", json_string(timestamp));
}
