#include "workloads/fermat/evidence.h"

#include "base/error.h"
#include "base/sealed.h"

enum {
    VERSION = 1,
    HEADER_BYTES = 8,
    MAX_EXTRA_BITS = 1024, /* A power's bits beyond its span: 32 a level, and the blinding. */
};

static const uint32_t TRAILER_MASK = 0x5DC88853;

uint64_t qn_gfn_span(const QnModulus *number, unsigned depth)
{
    return ((qn_gfn_bits(number) - 1) >> depth) + 1;
}

/* Folds the exponent in half once for each level, weighting the upper half by the level's hash. */
void qn_gfn_proof_power(const QnGfnProof *proof, mpz_t power)
{
    const uint64_t span = qn_gfn_span(&proof->number, proof->depth);
    const size_t count = (size_t)1 << proof->depth;
    g_autofree QnInt *pieces = g_new(QnInt, count);
    mpz_init(pieces[0]);
    qn_gfn_exponent(&proof->number, pieces[0]);
    for (size_t half = count / 2; half > 0; half /= 2) {
        for (size_t i = 0; i < count; i += 2 * half) {
            mpz_init(pieces[i + half]);
            mpz_fdiv_q_2exp(pieces[i + half], pieces[i], half * span);
            mpz_fdiv_r_2exp(pieces[i], pieces[i], half * span);
            mpz_realloc2(pieces[i], half * span);
        }
    }
    for (unsigned level = 1; level <= proof->depth; level++) {
        const uint32_t hash = qn_gfn_hash32(&proof->number, proof->values[level]);
        for (size_t i = 0, half = count >> level; i < half; i++) {
            mpz_addmul_ui(pieces[i], pieces[i + half], hash);
            mpz_clear(pieces[i + half]);
        }
    }
    mpz_mul_ui(power, pieces[0], qn_gfn_hash32(&proof->number, proof->values[0]));
    mpz_clear(pieces[0]);
}

/* Writing */

static void put_number(GByteArray *file, uint32_t number)
{
    g_byte_array_append(file, (const guint8 *)&number, sizeof number);
}

static void put_residue(GByteArray *file, const QnModulus *number, const void *residue)
{
    put_number(file, qn_modulus_places(number));
    put_number(file, number->b);
    g_byte_array_append(file, residue, (guint)qn_value_size(number));
}

GBytes *qn_gfn_proof_encode(const QnGfnProof *proof)
{
    GByteArray *file = g_byte_array_new();
    put_number(file, VERSION);
    put_number(file, proof->depth);
    for (unsigned i = 0; i <= proof->depth; i++)
        put_residue(file, &proof->number, proof->values[i]);
    put_number(file, qn_crc32(file->data, file->len) ^ TRAILER_MASK);
    return g_byte_array_free_to_bytes(file);
}

GBytes *qn_gfn_cert_encode(const QnGfnCert *cert)
{
    GByteArray *file = g_byte_array_new();
    put_number(file, VERSION);
    put_number(file, (uint32_t)cert->span);
    put_residue(file, &cert->number, cert->value);
    const uint32_t trailer = qn_crc32(file->data, file->len) ^ TRAILER_MASK;
    size_t size = 0;
    g_autofree guint8 *power = g_malloc(mpz_sizeinbase(cert->power, 256));
    mpz_export(power, &size, 1, 1, 0, 0, cert->power);
    put_number(file, GUINT32_TO_BE((uint32_t)size));
    g_byte_array_append(file, power, (guint)size);
    put_number(file, trailer);
    return g_byte_array_free_to_bytes(file);
}

/* Reading */

uint32_t qn_gfn_number_at(GBytes *file, size_t offset)
{
    uint32_t number = 0;
    if (offset + sizeof number <= g_bytes_get_size(file))
        memcpy(&number, (const char *)g_bytes_get_data(file, NULL) + offset, sizeof number);
    return number;
}

gboolean qn_gfn_is_evidence(GBytes *start)
{
    return qn_gfn_number_at(start, 0) == VERSION;
}

static gboolean read_number(GBytes *file, const char *kind, QnModulus *number, GError **error)
{
    const uint32_t count = qn_gfn_number_at(file, HEADER_BYTES);
    g_autofree char *n = g_strdup_printf("%u", g_bit_storage(count) - 1);
    g_autofree char *b = g_strdup_printf("%u", qn_gfn_number_at(file, HEADER_BYTES + 4));
    return (qn_gfn_number_at(file, 0) == VERSION && (count & (count - 1)) == 0 &&
            qn_gfn_parse("", n, "", b, number, NULL)) ||
           qn_fail(error, QN_ERROR_INPUT, "it does not start as a %s of genefer's does", kind);
}

static gboolean has_size(size_t file_bytes, const char *kind, size_t size, GError **error)
{
    return file_bytes == size ||
           qn_fail(error, QN_ERROR_INPUT, "it has %zu bytes, and such a %s has %zu; %s", file_bytes,
                   kind, size, file_bytes < size ? "it may have been cut short" : "copy it again");
}

/* The trailer covers the first `covered` bytes. */
static gboolean checksum_holds(GBytes *file, size_t covered, GError **error)
{
    return qn_gfn_number_at(file, g_bytes_get_size(file) - 4) ==
               (qn_crc32(g_bytes_get_data(file, NULL), covered) ^ TRAILER_MASK) ||
           qn_fail(error, QN_ERROR_INPUT, "its checksum is wrong; copy it again");
}

static const void *residue_at(GBytes *file, size_t offset, const QnModulus *number, GError **error)
{
    const char *digits = (const char *)g_bytes_get_data(file, NULL) + offset + HEADER_BYTES;
    if (qn_gfn_number_at(file, offset) == qn_modulus_places(number) &&
        qn_gfn_number_at(file, offset + 4) == number->b && qn_gfn_is_sound(number, digits))
        return digits;
    qn_error_set(error, QN_ERROR_INPUT, "it holds something that is no residue of %s",
                 qn_gfn_name(number).text);
    return NULL;
}

gboolean qn_gfn_has_trailer(GBytes *file)
{
    return g_bytes_get_size(file) > 4 && checksum_holds(file, g_bytes_get_size(file) - 4, NULL);
}

GBytes *qn_gfn_point_decode(GBytes *file, const QnModulus *number)
{
    const size_t size = qn_value_size(number);
    const gboolean is_sound = g_bytes_get_size(file) == HEADER_BYTES + size + 4 &&
                              qn_gfn_has_trailer(file) && residue_at(file, 0, number, NULL);
    return is_sound ? g_bytes_new_from_bytes(file, HEADER_BYTES, size) : NULL;
}

static gboolean read_proof_start(GBytes *start, size_t file_bytes, QnGfnProof *proof,
                                 GError **error)
{
    if (!read_number(start, "proof", &proof->number, error))
        return FALSE;
    proof->depth = qn_gfn_number_at(start, 4);
    if (proof->depth < 1 || proof->depth > QN_GFN_MAX_DEPTH)
        return qn_fail(error, QN_ERROR_INPUT,
                       "it is no proof of a depth from 1 to %d; if it is a certificate, `quern gfn "
                       "--run-cert` takes it",
                       QN_GFN_MAX_DEPTH);
    const size_t each = HEADER_BYTES + qn_value_size(&proof->number);
    return has_size(file_bytes, "proof", HEADER_BYTES + (proof->depth + 1) * each + 4, error);
}

static gboolean read_cert_start(GBytes *start, size_t file_bytes, QnModulus *number, GError **error)
{
    if (!read_number(start, "certificate", number, error))
        return FALSE;
    const size_t power_bytes =
        (MIN(qn_gfn_number_at(start, 4), qn_gfn_bits(number)) + MAX_EXTRA_BITS + 7) / 8;
    const size_t most = 2 * (size_t)HEADER_BYTES + qn_value_size(number) + power_bytes + 8;
    return file_bytes <= most ||
           qn_fail(error, QN_ERROR_INPUT,
                   "it has %zu bytes, and such a certificate has at most %zu; it may be a proof",
                   file_bytes, most);
}

gboolean qn_gfn_may_have_size(GBytes *start, gboolean is_cert, size_t file_bytes, GError **error)
{
    QnGfnProof proof = {.depth = 0};
    return is_cert ? read_cert_start(start, file_bytes, &proof.number, error)
                   : read_proof_start(start, file_bytes, &proof, error);
}

gboolean qn_gfn_proof_decode(GBytes *file, QnGfnProof *proof, GError **error)
{
    if (!read_proof_start(file, g_bytes_get_size(file), proof, error))
        return FALSE;
    const size_t each = HEADER_BYTES + qn_value_size(&proof->number);
    gboolean ok = checksum_holds(file, g_bytes_get_size(file) - 4, error);
    for (unsigned i = 0; ok && i <= proof->depth; i++) {
        proof->values[i] = residue_at(file, HEADER_BYTES + i * each, &proof->number, error);
        ok = proof->values[i] != NULL;
    }
    return ok;
}

gboolean qn_gfn_cert_decode(GBytes *file, QnGfnCert *cert, GError **error)
{
    if (!read_cert_start(file, g_bytes_get_size(file), &cert->number, error))
        return FALSE;
    const size_t covered = 2 * (size_t)HEADER_BYTES + qn_value_size(&cert->number);
    const size_t size = GUINT32_FROM_BE(qn_gfn_number_at(file, covered));
    cert->span = qn_gfn_number_at(file, 4);
    if (!has_size(g_bytes_get_size(file), "certificate", covered + size + 8, error) ||
        !checksum_holds(file, covered, error))
        return FALSE;
    mpz_import(cert->power, size, 1, 1, 0, 0,
               (const char *)g_bytes_get_data(file, NULL) + covered + 4);
    if (cert->span < 1 || cert->span > qn_gfn_bits(&cert->number) ||
        mpz_sizeinbase(cert->power, 2) > cert->span + MAX_EXTRA_BITS)
        return qn_fail(error, QN_ERROR_INPUT, "it asks for a power that no proof leads to");
    cert->value = residue_at(file, HEADER_BYTES, &cert->number, error);
    return cert->value != NULL;
}
