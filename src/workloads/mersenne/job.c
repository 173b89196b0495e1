#include "workloads/mersenne/job.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/units.h"
#include "base/version.h"

enum {
    NAME_DIGITS = 8,
    MAX_LABEL_BYTES = 256,
    PORT_LINUX_64 = 8, /* PrimeNet's number for the platform. */
};

static const QnOption LABELS[] = {QN_LABEL_OPTIONS, {0}};

void qn_mersenne_params_free(void *data)
{
    QnMersenneParams *params = data;
    g_strfreev(params->factors);
    g_free(params->path);
    g_bytes_unref(params->file);
    g_free(params);
}

gboolean qn_exponent_operand(const QnWorkload *workload, const QnArgs *args, unsigned fewer,
                             QnAssignment *asked, GError **error)
{
    const char *exponent = args->operands[0];
    const char *iters = qn_args_get(args, "iters");
    if (!exponent || args->operands[1] || strpbrk(exponent, "^="))
        return qn_fail(error, QN_ERROR_INPUT, "%s takes one exponent, the P of 2^P - 1, as in: %s",
                       workload->name, workload->example);
    return qn_exponent_parse(g_ascii_toupper(*exponent) == 'M' ? exponent + 1 : exponent, &asked->p,
                             error) &&
           (!iters ||
            qn_parse_uint("--iters", iters, 1, asked->p - fewer, &asked->iterations, error));
}

gboolean qn_label_option(QnOptionValue *value, const char *what, GError **error)
{
    return strlen(value->text) <= MAX_LABEL_BYTES ||
           qn_fail(error, QN_ERROR_INPUT, "%s: the name has %zu bytes, and may have %d", what,
                   strlen(value->text), MAX_LABEL_BYTES);
}

QnJob *qn_mersenne_job_new(const QnWorkload *workload, const char *id, QnAssignment *asked,
                           const QnArgs *args, GError **error)
{
    const uint32_t p = asked->p;
    QnMersenneParams *params = g_new(QnMersenneParams, 1);
    *params = (QnMersenneParams){.ring.modulus = qn_mersenne(p),
                                 .p = p,
                                 .iterations = asked->iterations,
                                 .residue_type = asked->residue_type,
                                 .factors = g_steal_pointer(&asked->factors),
                                 .pm1 = asked->pm1};
    g_autoptr(QnJob) job =
        qn_job_new(workload, id, qn_json_pack("{sI}", "exponent", (json_int_t)p), params);
    job->pauses = asked->iterations && asked->work != QN_WORK_CERT;
    job->forecast =
        (QnForecast){(double)(params->iterations ? params->iterations : p) * p, p, p + p / 2};
    for (const QnOption *option = LABELS; option->name; option++) {
        if (qn_args_get(args, option->name))
            json_object_set_new(job->labels, option->name,
                                qn_json_text(qn_args_get(args, option->name)));
    }
    if (*asked->aid) {
        json_object_set_new(job->labels, "aid", qn_json_text(asked->aid));
        job->notice = "a work line has an assignment ID, but AutoPrimeNet and PrimeNet must list "
                      "the program name 'quern' before they accept its results, and do not yet; "
                      "keep the results and proof/ until they do";
    }
    return qn_fft_option_parse(args, &params->ring, error) ? g_steal_pointer(&job) : NULL;
}

/* gpuOwl 6 has its numbers in quotes. */
gboolean qn_mersenne_is_answer(const QnJob *job, const json_t *result, gboolean *line_goes_on)
{
    static const struct {
        const char *worktype, *workload;
    } kinds[] = {{"PRP-3", "prp"}, {"LL", "ll"}, {"Cert", "cert"}, {"P-1", "pm1"}, {"PM1", "pm1"}};
    const char *quoted = qn_json_get_text(result, "exponent");
    const double p = quoted ? g_ascii_strtod(quoted, NULL) : qn_json_get_number(result, "exponent");
    for (size_t i = 0; p == ((const QnMersenneParams *)job->params)->p && i < G_N_ELEMENTS(kinds);
         i++) {
        if (g_strcmp0(qn_json_get_text(result, "worktype"), kinds[i].worktype) == 0 &&
            g_str_equal(job->workload->name, kinds[i].workload)) {
            *line_goes_on = g_strcmp0(qn_json_get_text(result, "status"), "NF") == 0;
            return TRUE;
        }
    }
    return FALSE;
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
        json_array_append_new(factors, qn_json_text(*factor));
    return factors;
}

void qn_result_paused(uint32_t p, uint64_t iterations, const mpz_t x, uint32_t stamp,
                      QnOutcome *outcome)
{
    const QnRes64 res64 = qn_res64(x);
    outcome->result = qn_json_pack("{sI sI ss sI}", "exponent", (json_int_t)p, "iterations",
                                   (json_int_t)iterations, "res64", res64.text, "fft-length",
                                   (json_int_t)qn_stamp_words(stamp));
    outcome->summary =
        g_strdup_printf("2^%u - 1 at iteration %" PRIu64 ": res64 %s", p, iterations, res64.text);
}

void qn_result_sign(json_t *result, uint32_t stamp)
{
    g_autofree char *architecture = qn_host_architecture();
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *timestamp = g_date_time_format(now, "%Y-%m-%d %H:%M:%S");
    json_object_set_new(result, "fft-type", qn_json_text(qn_stamp_field(stamp)));
    json_object_set_new(result, "fft-length", json_integer(qn_stamp_words(stamp)));
    json_object_set_new(result, "program",
                        qn_json_pack("{ss ss si s{ss so}}", "name", "quern", "version", QN_VERSION,
                                     "port", PORT_LINUX_64, "os", "os", "Linux", "architecture",
                                     qn_json_text(architecture)));
    json_object_set_new(result, "timestamp", qn_json_text(timestamp));
}
