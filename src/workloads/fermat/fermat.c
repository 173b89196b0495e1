/* fermat.c: the workload's tables, and its jobs from a command, a list or a work line. */
#include "workloads/fermat/fermat.h"

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "task/outputs.h"

enum {
    DIGITS_FOR_A_UNIT = 4096, /* With fewer digits, a compute unit mostly waits. */
    MOST_AT_ONCE = 8,
};

static const struct {
    const char *option; /* The option that asks for the mode. */
    const char *ending; /* The end of its job's name. */
} MODES[] = {
    [QN_GFN_TEST] = {NULL, ""},
    [QN_GFN_TEST_AND_PROVE] = {"proof", "-proof"},
    [QN_GFN_PRIME] = {"prove-prime", "-prime"},
    [QN_GFN_MAKE_CERT] = {"make-cert", "-make-cert"},
    [QN_GFN_RUN_CERT] = {"run-cert", "-run-cert"},
    [QN_GFN_VERIFY] = {NULL, "-verify"},
};

static void free_params(void *data)
{
    QnGfnParams *params = data;
    g_free(params->stem);
    g_bytes_unref(params->file);
    mpz_clear(params->cert.power);
    g_free(params);
}

static void describe(QnJob *job)
{
    const QnGfnParams *params = job->params;
    const QnModulus *number = &params->ring.modulus;
    const uint64_t bits = qn_gfn_bits(number);
    const uint64_t squarings = params->iterations                 ? params->iterations
                               : params->mode >= QN_GFN_MAKE_CERT ? bits >> QN_GFN_DEPTH
                                                                  : bits;
    g_free(job->id);
    job->id = g_strdup_printf("gfn-%u-%u%s", number->n, number->b, MODES[params->mode].ending);
    json_object_update_new(job->inputs,
                           qn_json_pack("{si sI}", "n", number->n, "b", (json_int_t)number->b));
    job->forecast = (QnForecast){(double)squarings * qn_modulus_places(number),
                                 qn_modulus_places(number), 24 * qn_value_size(number)};
}

static gboolean decode(QnGfnParams *params, GError **error)
{
    const gboolean is_cert = params->mode == QN_GFN_RUN_CERT;
    if (is_cert ? !qn_gfn_cert_decode(params->file, &params->cert, error)
                : !qn_gfn_proof_decode(params->file, &params->proof, error))
        return FALSE;
    const QnModulus *number = is_cert ? &params->cert.number : &params->proof.number;
    QnModulus *wanted = &params->ring.modulus;
    if (params->mode != QN_GFN_VERIFY && (number->n != wanted->n || number->b != wanted->b))
        return qn_fail(error, QN_ERROR_INPUT, "it is for %s, not for %s", qn_gfn_name(number).text,
                       qn_gfn_name(wanted).text);
    *wanted = *number;
    return TRUE;
}

static gboolean read_file(QnJob *job, QnRuntime *rt, GError **error)
{
    QnGfnParams *params = job->params;
    const gboolean is_cert = params->mode == QN_GFN_RUN_CERT;
    g_autofree char *path = qn_gfn_path(rt, params, is_cert ? ".cert" : ".proof");
    size_t size = 0;
    g_autoptr(GBytes) start = qn_file_read_start(path, QN_GFN_START_BYTES, &size, error);
    const gboolean may_be_sound = start && qn_gfn_may_have_size(start, is_cert, size, error);
    params->file = may_be_sound ? qn_file_read(path, size, error) : NULL;
    if (!start || (may_be_sound && !params->file))
        return FALSE;
    if (!params->file || !decode(params, error)) {
        g_prefix_error(error, "%s: ", path);
        return FALSE;
    }
    describe(job);
    qn_job_name_after_file(job, job->id, params->file);
    return qn_ring_choice_is_sound(&params->ring, error);
}

/* Two more workloads serve the command `gfn`, as some modes start with other phases. */
static const QnWorkload PRIME_WORKLOAD = {
    .name = "gfn",
    .free_params = free_params,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&qn_gfn_prime_phase, NULL},
};

static const QnWorkload FILE_WORKLOAD = {
    .name = "gfn",
    .prepare = read_file,
    .free_params = free_params,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&qn_gfn_keys_phase, &qn_gfn_chain_phase, NULL},
};

static QnJob *blank_job(QnGfnMode mode)
{
    QnGfnParams *params = g_new0(QnGfnParams, 1);
    params->mode = mode;
    mpz_init(params->cert.power);
    return qn_job_new(mode >= QN_GFN_MAKE_CERT ? &FILE_WORKLOAD
                      : mode == QN_GFN_PRIME   ? &PRIME_WORKLOAD
                                               : &qn_gfn_workload,
                      "gfn", json_object(), params);
}

QnJob *qn_gfn_verify_job(const char *path, const QnArgs *args, GError **error)
{
    g_autoptr(QnJob) job = blank_job(QN_GFN_VERIFY);
    QnGfnParams *params = job->params;
    params->stem = g_strdup(path);
    return qn_fft_option_parse(args, &params->ring, error) ? g_steal_pointer(&job) : NULL;
}

static QnJob *new_job(const QnModulus *number, QnGfnMode mode, const QnArgs *args, GError **error)
{
    g_autoptr(QnJob) job = blank_job(mode);
    QnGfnParams *params = job->params;
    const char *iters = qn_args_get(args, "iters");
    const char *dir = qn_args_get(args, "dir");
    g_autofree char *stem = qn_args_get(args, "stem")
                                ? g_strdup(qn_args_get(args, "stem"))
                                : g_strdup_printf("g%u_%u", number->n, number->b);
    params->ring.modulus = *number;
    params->hides_verdict = mode == QN_GFN_TEST_AND_PROVE && qn_args_get(args, "hide-verdict");
    params->stem =
        dir && !g_path_is_absolute(stem) ? g_build_filename(dir, stem, NULL) : g_strdup(stem);
    if (iters && mode > QN_GFN_TEST_AND_PROVE) {
        qn_error_set(error, QN_ERROR_INPUT, "--iters is for a test, not for --%s",
                     MODES[mode].option);
        return NULL;
    }
    if ((iters &&
         !qn_parse_uint("--iters", iters, 1, qn_gfn_bits(number), &params->iterations, error)) ||
        !qn_fft_option_parse(args, &params->ring, error))
        return NULL;
    job->makes_proofs = mode == QN_GFN_TEST_AND_PROVE || mode == QN_GFN_MAKE_CERT;
    g_autofree char *output =
        qn_gfn_path(NULL, params, mode == QN_GFN_MAKE_CERT ? ".cert" : ".proof");
    if (job->makes_proofs)
        qn_outputs_add(job->outputs, output);
    job->pauses = iters != NULL;
    job->is_discreet = params->hides_verdict;
    params->has_old_form = qn_args_has(args, "old-form");
    describe(job);
    return g_steal_pointer(&job);
}

static gboolean read_mode(const QnArgs *args, QnGfnMode *mode, GError **error)
{
    *mode = QN_GFN_TEST;
    for (QnGfnMode each = QN_GFN_TEST_AND_PROVE; each < QN_GFN_VERIFY; each++) {
        if (!qn_args_get(args, MODES[each].option) ||
            (each == QN_GFN_TEST_AND_PROVE && qn_args_get(args, "no-proof")))
            continue;
        if (*mode != QN_GFN_TEST)
            return qn_fail(error, QN_ERROR_INPUT, "--%s and --%s are two jobs; give one",
                           MODES[*mode].option, MODES[each].option);
        *mode = each;
    }
    return TRUE;
}

static QnJob *parse(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    const char *n = qn_args_get(args, "n");
    const char *b = qn_args_get(args, "b");
    QnModulus number;
    QnGfnMode mode = QN_GFN_TEST;
    if (qn_args_get(args, "list"))
        qn_error_set(
            error, QN_ERROR_INPUT,
            "--list is many jobs; to queue them, put lines such as GFN=12,1534 in " QN_WORK_FILE);
    else if (!n || !b)
        qn_error_set(error, QN_ERROR_INPUT, "gfn needs -n and -b, or --list, as in: %s",
                     workload->example);
    else if (qn_gfn_parse("-n", n, "-b", b, &number, error) && read_mode(args, &mode, error))
        return new_job(&number, mode, args, error);
    return NULL;
}

static QnJob *listed_job(const QnArgs *args, const GArray *list, guint index, GError **error)
{
    QnGfnMode mode = QN_GFN_TEST;
    return read_mode(args, &mode, error)
               ? new_job(&g_array_index(list, QnModulus, index), mode, args, error)
               : NULL;
}

static GArray *parse_list(const QnArgs *args, const QnFolder *folder, GError **error)
{
    QnGfnMode mode = QN_GFN_TEST;
    if (qn_args_get(args, "b") || qn_args_get(args, "stem")) {
        qn_error_set(error, QN_ERROR_INPUT,
                     "--list names the numbers, so it goes with neither -b nor --stem");
        return NULL;
    }
    g_autoptr(GArray) list = read_mode(args, &mode, error)
                                 ? qn_gfn_list_read(qn_args_get(args, "list"),
                                                    qn_args_get(args, "n"), folder, mode, error)
                                 : NULL;
    /* --iters and --fft may suit one number and not another. */
    const gboolean may_misfit = qn_args_get(args, "iters") || qn_args_get(args, "fft");
    for (guint i = 0; list && may_misfit && i < list->len; i++) {
        qn_job_free(listed_job(args, list, i, error));
        g_prefix_error(error, "%s: ", qn_gfn_name(&g_array_index(list, QnModulus, i)).text);
        if (*error)
            return NULL;
    }
    return g_steal_pointer(&list);
}

static unsigned jobs_at_once(const QnJob *job, const QnDeviceInfo *device)
{
    const uint32_t n = ((const QnRingChoice *)job->params)->modulus.n;
    const uint32_t room = device->type == QN_DEVICE_GPU ? device->compute_units : 0;
    return CLAMP(room * DIGITS_FOR_A_UNIT >> n, 1, MOST_AT_ONCE);
}

static QnJob *parse_line(const char *line, const QnArgs *args, GError **error)
{
    QnModulus number;
    const char *fields =
        g_ascii_strncasecmp(line, "GFN", 3) == 0 ? line + 3 + strspn(line + 3, " ") : "";
    if (*fields != '=' || !qn_gfn_parse_line(fields + 1, NULL, &number, error))
        return NULL;
    return new_job(&number, QN_GFN_TEST, args, error);
}

static QnJob *parse_bench(const QnWorkload *workload, const QnArgs *args, GError **error)
{
    (void)workload;
    if (args->operands[1]) {
        qn_error_set(error, QN_ERROR_INPUT, "bench gfn takes one number as N,B, such as 12,1534");
        return NULL;
    }
    QnModulus number;
    return qn_gfn_parse_line(args->operands[0], NULL, &number, error)
               ? new_job(&number, QN_GFN_TEST, args, error)
               : NULL;
}

const QnWorkload qn_gfn_workload = {
    .name = "gfn",
    .summary = "Test whether the generalized Fermat number B^(2^N) + 1 is a probable prime",
    .example = "quern gfn -n 12 -b 1534 --proof",
    .options =
        (const QnOption[]){
            {"n", "N", "the N of B^(2^N) + 1, from 5 to 23", QN_TEXT},
            {"b", "B", "the base B, which is even and at most 2000000000", QN_TEXT},
            {"list", "FILE",
             "test each line, such as 1534^4096+1 or with -n just B, that has no result yet",
             QN_TEXT},
            {"iters", "K", QN_ITERS_HELP, QN_TEXT},
            {"proof", NULL, "also make and verify STEM.proof, which shows that the test was done",
             QN_FLAG},
            {"no-proof", NULL, "make no proof, which is the default", QN_FLAG},
            {"stem", "STEM",
             "name the proof STEM.proof and the certificate STEM.cert (default: gN_B)", QN_TEXT},
            {"hide-verdict", NULL, "with --proof, print the verdict only under --json", QN_FLAG},
            {"make-cert", NULL, "turn STEM.proof into the certificate STEM.cert, as a server does",
             QN_FLAG},
            {"run-cert", NULL, "work out the key of the certificate STEM.cert", QN_FLAG},
            {"prove-prime", NULL,
             "prove the number prime or composite, which takes a few tests' time", QN_FLAG},
            {"old-form", NULL,
             "also append a plain test's result to the file `out`, as genefer 3 did", QN_FLAG},
            {0},
        },
    .kernel_options = qn_fft_options,
    .parse = parse,
    .list.read = parse_list,
    .list.job = listed_job,
    .list.jobs_at_once = jobs_at_once,
    .lines.parse = parse_line,
    .free_params = free_params,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&qn_gfn_test_phase, &qn_gfn_middles_phase,
                                       &qn_gfn_keys_phase, &qn_gfn_chain_phase, NULL},
    .bench.parse = parse_bench,
    .bench.variants = qn_engine_variants,
    .bench.on_gpu =
        (const char *const[]){"16,550000000", "17,400000000", "18,80000000", "19,20000000",
                              "20,6000000", "21,3000000", "22,550000", "23,150000", NULL},
    .bench.on_cpu = (const char *const[]){"12,1534", "13,1000000000", NULL},
};
