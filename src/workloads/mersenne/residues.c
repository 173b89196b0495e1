#include "workloads/mersenne/residues.h"

#include <inttypes.h>
#include <openssl/evp.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

GBytes *qn_residue_bytes(mpz_t x, uint32_t p)
{
    const QnModulus modulus = qn_mersenne(p);
    return qn_value_bytes(&modulus, x);
}

GBytes *qn_residue_of(unsigned small, uint32_t p)
{
    g_auto(QnInt) x;
    mpz_init_set_ui(x, small);
    return qn_residue_bytes(x, p);
}

void qn_residue_read(mpz_t x, const void *bytes, uint32_t p)
{
    const QnModulus modulus = qn_mersenne(p);
    qn_value_read(&modulus, x, bytes);
}

QnRes64 qn_res64(const mpz_t value)
{
    QnRes64 res64;
    g_snprintf(res64.text, sizeof res64.text, "%016" PRIx64, qn_mpz_get_u64(value));
    return res64;
}

QnRes64 qn_res64_of_bytes(GBytes *residue)
{
    uint64_t low = 0;
    memcpy(&low, g_bytes_get_data(residue, NULL), MIN(sizeof low, g_bytes_get_size(residue)));
    return qn_res64(QN_MPZ_U64(low));
}

QnDigest qn_residue_hash(const QnDigest *before, const void *bytes, uint32_t p)
{
    QnDigest digest = {{0}};
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex(context, EVP_sha3_256(), NULL) ||
        (before && !EVP_DigestUpdate(context, before->bytes, sizeof before->bytes)) ||
        !EVP_DigestUpdate(context, bytes, qn_residue_size(p)) ||
        !EVP_DigestFinal_ex(context, digest.bytes, NULL))
        g_error("OpenSSL has no SHA3-256");
    return digest;
}
