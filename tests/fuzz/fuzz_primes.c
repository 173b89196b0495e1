/* Fuzzes the files that other programs' prime tests leave: proofs, checkpoints and lists. */
#include "base/sealed.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "workloads/fermat/compat/genefer.h"
#include "workloads/fermat/evidence.h"
#include "workloads/mersenne/compat/prpll.h"
#include "workloads/mersenne/proof.h"

enum {
    EXPONENT = 127,
};

static void read_proof(GBytes *input)
{
    put_file("proof", g_bytes_ref(input));
    QnProof proof;
    g_auto(GStrv) factors = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = qn_proof_read("proof", &proof, &factors, &error);
    if (answered(file != NULL, &error))
        g_assert(qn_proof_value(&proof, proof.power + 1) ==
                 (const char *)g_bytes_get_data(file, NULL) + g_bytes_get_size(file));
}

GBytes *with_owl_checksum(GBytes *bytes, uint32_t p)
{
    const size_t stored = sizeof(uint32_t) * (p / 32 + 1);
    gsize size = 0;
    char *data = g_bytes_unref_to_data(bytes, &size);
    uint32_t crc = 0;
    if (size >= stored + sizeof crc && data[size - stored - 1] != '\n') {
        crc = qn_crc32(data + size - stored, stored);
        memcpy(data + size - stored - sizeof crc, &crc, sizeof crc);
    }
    return g_bytes_new_take(data, size);
}

/* A proof, or a checkpoint or kept residue of PRPLL's. */
void fuzz_gimps(GBytes *input)
{
    read_proof(input);
    g_autoptr(GBytes) file = with_owl_checksum(g_bytes_ref(input), EXPONENT);
    g_autoptr(GError) error = NULL;
    g_auto(QnOwlSave) save = {0};
    const char *kind = starts_with(file, "OWL L") ? "LL" : "PRP";
    answered(qn_owl_save_parse(file, kind, EXPONENT, &save, &error), &error);
    put_file("point", g_bytes_ref(file));
    g_autoptr(GBytes) point = qn_owl_point_read("point", EXPONENT, &error);
    answered(point != NULL, &error);
}

/* genefer's trailer covers a whole proof, and a certificate up to its power. */
GBytes *with_trailer(GBytes *bytes, gboolean is_cert)
{
    gsize size = 0;
    char *data = g_bytes_unref_to_data(bytes, &size);
    uint32_t start[QN_GFN_START_BYTES / sizeof(uint32_t)];
    if (size > sizeof start) {
        memcpy(start, data, sizeof start);
        const size_t covered = is_cert ? sizeof start + sizeof(uint32_t) * start[2] : size;
        const uint32_t trailer = qn_crc32(data, MIN(covered, size - sizeof trailer)) ^ 0x5DC88853;
        memcpy(data + size - sizeof trailer, &trailer, sizeof trailer);
    }
    return g_bytes_new_take(data, size);
}

static void read_evidence(GBytes *input, gboolean is_cert)
{
    g_autoptr(GBytes) file = with_trailer(g_bytes_ref(input), is_cert);
    const size_t size = g_bytes_get_size(file);
    g_autoptr(GBytes) start =
        g_bytes_new(g_bytes_get_data(file, NULL), MIN(size, QN_GFN_START_BYTES));
    g_autoptr(GError) error = NULL;
    QnGfnProof proof = {.depth = 0};
    QnGfnCert cert = {.span = 0};
    mpz_init(cert.power);
    const gboolean fits = answered(qn_gfn_may_have_size(start, is_cert, size, &error), &error);
    if (answered(is_cert ? qn_gfn_cert_decode(file, &cert, &error)
                         : qn_gfn_proof_decode(file, &proof, &error),
                 &error)) {
        g_assert(fits && qn_gfn_is_evidence(start));
        if (!is_cert)
            qn_gfn_proof_power(&proof, cert.power);
    }
    mpz_clear(cert.power);
}

static void read_context(GBytes *input)
{
    const QnModulus number = {.n = 5, .b = 30, .base = 2};
    g_autoptr(GBytes) file = with_trailer(g_bytes_ref(input), FALSE);
    g_autoptr(GError) error = NULL;
    QnGfnContext context;
    answered(qn_gfn_context_parse(file, &number, &context, &error), &error);
    g_bytes_unref(qn_gfn_point_decode(file, &number));
}

/* A proof, a certificate or a begun test; or else a list of candidates, results.txt and the value
 * of -n. */
void fuzz_genefer(GBytes *input)
{
    read_evidence(input, FALSE);
    read_evidence(input, TRUE);
    read_context(input);
    if (qn_gfn_is_evidence(input))
        return;
    put_file("list", input_part(input, 0));
    put_file("results.txt", input_part(input, 1));
    g_autofree char *n = input_text(input, 2);
    QnRuntime rt = {0};
    g_autoptr(QnFolder) folder = qn_folder_at(&rt, ".", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) left = qn_gfn_list_read("list", *n ? n : NULL, folder,
                                              g_bytes_get_size(input) % QN_GFN_VERIFY, &error);
    answered(left != NULL, &error);
}
