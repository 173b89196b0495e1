/* cert.c: certifies another's proof for PrimeNet, by squaring a value that PrimeNet sends. The
 * saved state is the transform's length, the residue, and the start value. */
#include "base/error.h"
#include "base/files.h"
#include "workloads/mersenne/prp.h"

enum {
    NOW,
    START,
    RESIDUES,
};

static const char USED[] = "start"; /* The side file that the start value becomes at the end. */

typedef struct {
    QnEngine engine;
    GBytes *residues[RESIDUES];
} Cert;

static char *start_path(const QnPhaseContext *ctx)
{
    g_autofree char *name = g_strdup_printf("M%u.cert", qn_mersenne_params(ctx)->p);
    return qn_folder_file(ctx->folder, name);
}

static gboolean plan(QnPhaseContext *ctx, QnPlan *out, GError **error)
{
    out->units = qn_mersenne_params(ctx)->iterations;
    return qn_engine_plan(ctx, 4, out, error);
}

static void close_cert(void *state)
{
    Cert *cert = state;
    qn_engine_clear(&cert->engine);
    g_bytes_unref(cert->residues[NOW]);
    g_bytes_unref(cert->residues[START]);
    g_free(cert);
}

static void *open_cert(QnPhaseContext *ctx, GError **error)
{
    Cert *cert = g_new0(Cert, 1);
    if (qn_engine_open(&cert->engine, ctx, error))
        return cert;
    close_cert(cert);
    return NULL;
}

static GBytes *read_start(const QnPhaseContext *ctx, uint32_t p, GError **error)
{
    g_autofree char *used = qn_side_path(ctx, USED);
    g_autofree char *path =
        g_file_test(used, G_FILE_TEST_EXISTS) ? g_strdup(used) : start_path(ctx);
    g_autoptr(GBytes) start = qn_file_read(path, 2 * qn_residue_size(p), error);
    if (!start)
        g_prefix_error(error, "it needs its start value, which AutoPrimeNet fetches: ");
    else if (g_bytes_get_size(start) != qn_residue_size(p))
        qn_error_set(error, QN_ERROR_INPUT, "%s has %zu bytes and should have %zu; fetch it again",
                     path, g_bytes_get_size(start), qn_residue_size(p));
    return *error ? NULL : g_steal_pointer(&start);
}

/* Another certificate with no assignment ID could have the same name. */
static gboolean split_state(const QnPhaseContext *ctx, GBytes *saved, QnState *state,
                            GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    g_autoptr(GError) absent = NULL;
    g_autoptr(GBytes) start = read_start(ctx, p, &absent);
    if (!start && !qn_error_is(absent, QN_ERROR_MISSING))
        return qn_fail_with(error, &absent);
    if (!qn_state_split(saved, qn_mersenne(p), RESIDUES, RESIDUES, state, error))
        return FALSE;
    if (start && memcmp(g_bytes_get_data(start, NULL), state->residues + qn_residue_size(p),
                        qn_residue_size(p)) != 0)
        return qn_fail(error, QN_ERROR_INPUT,
                       "its checkpoint is of another start value than M%u.cert; delete %s/%s.ckpt*",
                       p, ctx->folder->state_path, ctx->job->id);
    return TRUE;
}

static gboolean load(void *data, GBytes *saved, uint64_t done, GError **error)
{
    Cert *cert = data;
    const uint32_t p = cert->engine.modulus.p;
    QnState state;
    if (done > 0 && !split_state(cert->engine.ctx, saved, &state, error))
        return FALSE;
    cert->residues[START] =
        done > 0 ? g_bytes_new(state.residues + qn_residue_size(p), qn_residue_size(p))
                 : read_start(cert->engine.ctx, p, error);
    if (!cert->residues[START])
        return FALSE;
    g_auto(QnInt) x;
    mpz_init(x);
    qn_residue_read(x, done > 0 ? state.residues : g_bytes_get_data(cert->residues[START], NULL),
                    p);
    if (mpz_sgn(x) == 0)
        return qn_fail(error, QN_ERROR_INPUT, "M%u.cert holds zero; fetch it again", p);
    return qn_engine_start(&cert->engine, x, error);
}

static gboolean step(void *state, const QnStep *request, GError **error)
{
    return qn_engine_square(state, request, request->units, error);
}

static gboolean check(void *state, QnChecked *checked, GError **error)
{
    Cert *cert = state;
    g_bytes_unref(cert->residues[NOW]);
    cert->residues[NOW] = qn_engine_check(&cert->engine, checked, error);
    return cert->residues[NOW] != NULL;
}

static GBytes *save(void *state)
{
    const Cert *cert = state;
    return qn_state_join(qn_engine_stamp(&cert->engine), cert->residues, RESIDUES);
}

/* The start value goes with the checkpoints: it must not be taken for a later certificate's. */
static gboolean finish(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    g_autofree char *path = start_path(ctx);
    g_autofree char *used = qn_side_file(ctx, USED);
    const gboolean is_to_move =
        g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(used, G_FILE_TEST_EXISTS);
    QnState state;
    if (!split_state(ctx, saved, &state, error) ||
        (is_to_move && !qn_file_rename(ctx->rt, path, used, error)))
        return FALSE;
    const QnDigest digest = qn_residue_hash(NULL, state.residues, p);
    g_autoptr(GString) hash = g_string_new(NULL);
    for (size_t i = sizeof digest.bytes; i-- > 0;)
        g_string_append_printf(hash, "%02x", digest.bytes[i]);
    outcome->result =
        qn_json_pack("{ss sI ss sI si ss s{sI}}", "worktype", "Cert", "exponent", (json_int_t)p,
                     "sha3-hash", hash->str, "squarings", (json_int_t)done, "shift-count", 0,
                     "error-code", "00000000", "errors", "gerbicz", (json_int_t)ctx->failed_checks);
    qn_result_sign(outcome->result, state.number);
    outcome->summary = g_strdup_printf("the certificate of 2^%u - 1 has the hash %s", p, hash->str);
    return TRUE;
}

static QnJob *parse_line(const char *line, const QnArgs *args, GError **error)
{
    g_auto(QnAssignment) assignment;
    if (!qn_assignment_parse(line, &assignment, error) || assignment.work != QN_WORK_CERT)
        return NULL;
    g_autofree char *aid = g_ascii_strdown(assignment.aid, -1);
    g_autofree char *id = g_strdup_printf("cert-%u-%u%s%.8s", assignment.p,
                                          (unsigned)assignment.iterations, *aid ? "-" : "", aid);
    return qn_mersenne_job_new(&qn_cert_workload, id, &assignment, args, error);
}

static const QnPhase PHASE = {
    .name = "cert",
    .unit = "iteration",
    .plan = plan,
    .open = open_cert,
    .load = load,
    .step = step,
    .slack = qn_engine_slack,
    .check = check,
    .save = save,
    .witness = qn_engine_witness,
    .prove = qn_engine_prove,
    .damage = qn_engine_damage,
    .close = close_cert,
    .finish = finish,
};

const QnWorkload qn_cert_workload = {
    .name = "cert",
    .lines.goes_first = TRUE,
    .lines.parse = parse_line,
    .lines.is_answer = qn_mersenne_is_answer,
    .free_params = qn_mersenne_params_free,
    .needs_folder = TRUE,
    .phases = (const QnPhase *const[]){&PHASE, NULL},
};
