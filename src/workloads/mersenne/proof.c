#include "workloads/mersenne/proof.h"

#include <math.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "workloads/mersenne/fields.h"

enum {
    MAX_LINE_BYTES = 8 << 10,
    HEADER_LINES = 6,
    MAX_READ_POWER = 24,
};

const char *qn_proof_value(const QnProof *proof, unsigned index)
{
    return proof->values + index * qn_residue_size(proof->p);
}

uint64_t qn_proof_hash(QnDigest *chain, gboolean is_first, const void *value, uint32_t p)
{
    *chain = qn_residue_hash(is_first ? NULL : chain, value, p);
    uint64_t multiplier = 0;
    memcpy(&multiplier, chain->bytes, sizeof multiplier);
    return multiplier;
}

uint32_t qn_proof_span(uint32_t p, unsigned levels)
{
    return ((p - 1) >> levels) + 1;
}

uint32_t qn_proof_point(uint32_t p, unsigned level, uint32_t leaf)
{
    uint32_t point = qn_proof_span(p, level + 1);
    for (unsigned above = 0; above < level; above++)
        point += (leaf >> (level - 1 - above) & 1) * qn_proof_span(p, above + 1);
    return point;
}

/* Each half is rounded up, so the points of a level that is too fine would overtake each other. */
static gboolean points_ascend(uint32_t p, unsigned power)
{
    uint64_t finer = 0;
    for (unsigned levels = power; levels > 0; levels--) {
        finer += qn_proof_span(p, levels);
        if (finer >= qn_proof_span(p, levels - 1))
            return FALSE;
    }
    return TRUE;
}

unsigned qn_proof_max_power(uint32_t p)
{
    unsigned power = 1;
    while (power < QN_MAX_PROOF_POWER && points_ascend(p, power + 1))
        power++;
    return power;
}

unsigned qn_proof_default_power(uint32_t p)
{
    return (unsigned)fmax(0, 10 + floor(log2(p / 60e6) / 2));
}

GBytes *qn_proof_encode(const QnProof *proof, char *const *factors)
{
    GString *file = g_string_new(NULL);
    g_string_printf(file, "PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=%u\nNUMBER=M%u", proof->power,
                    proof->p);
    for (char *const *factor = factors; factor && *factor; factor++)
        g_string_append_printf(file, "/%s", *factor);
    g_string_append_c(file, '\n');
    g_string_append_len(file, proof->values,
                        (gssize)((proof->power + 1) * qn_residue_size(proof->p)));
    return g_string_free_to_bytes(file);
}

typedef struct {
    const char *at, *end;
    gboolean met_long_line;
} Reader;

/* Returns the rest of the next line, if the line starts with `key`; else NULL. */
static char *take_line(Reader *reader, const char *key)
{
    const size_t left = (size_t)(reader->end - reader->at);
    const char *newline = left ? memchr(reader->at, '\n', MIN(left, MAX_LINE_BYTES)) : NULL;
    if (left < strlen(key) || memcmp(reader->at, key, strlen(key)) != 0)
        return NULL;
    if (!newline && left >= MAX_LINE_BYTES)
        reader->met_long_line = TRUE;
    if (!newline)
        return NULL;
    char *value = g_strndup(reader->at + strlen(key), (size_t)(newline - reader->at) - strlen(key));
    reader->at = newline + 1;
    return value;
}

static gboolean read_number(const char *number, QnProof *proof, char ***factors, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(number, "/", 2);
    if (*number != 'M')
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "it is for %.40s, and this version verifies Mersenne numbers only", number);
    return qn_exponent_parse(parts[0] + 1, &proof->p, error) &&
           (!parts[1] ||
            qn_factors_parse(g_strdelimit(parts[1], "/", ','), proof->p, factors, error));
}

/* `start` is the whole or the start of a file of `file_bytes`. */
static gboolean decode(GBytes *start, size_t file_bytes, QnProof *proof, char ***factors,
                       GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(start, &size);
    Reader reader = {.at = data, .end = size ? data + size : data};
    g_autofree char *title = take_line(&reader, "PRP PROOF");
    g_autofree char *version = take_line(&reader, "VERSION=");
    g_autofree char *hash_bits = take_line(&reader, "HASHSIZE=");
    g_autofree char *power = take_line(&reader, "POWER=");
    g_autofree char *base = take_line(&reader, "BASE=");
    g_autofree char *number = take_line(&reader, "NUMBER=");
    if (title && *title == '\r')
        return qn_fail(error, QN_ERROR_INPUT,
                       "its line endings have been converted; copy it again, as a binary file");
    if (reader.met_long_line)
        return qn_fail(error, QN_ERROR_INPUT, "a line of its header is over the limit of %d bytes",
                       MAX_LINE_BYTES);
    if (!title || *title || !version || !hash_bits || !power || !number)
        return qn_fail(error, QN_ERROR_INPUT,
                       "it does not start as a proof of GIMPS's or genefer's does");
    if (!g_str_equal(version, "2") || !g_str_equal(hash_bits, "64") || strchr(power, 'x') ||
        (base && !g_str_equal(base, "3")))
        return qn_fail(
            error, QN_ERROR_UNSUPPORTED,
            "this version verifies only VERSION=2 with HASHSIZE=64, base 3 and one part");
    uint64_t levels = 0;
    if (!qn_parse_uint("POWER", power, 1, MAX_READ_POWER, &levels, error) ||
        !read_number(number, proof, factors, error))
        return FALSE;
    proof->power = (unsigned)levels;
    proof->values = reader.at;
    const size_t want = (levels + 1) * qn_residue_size(proof->p);
    const size_t have = file_bytes - (size_t)(reader.at - data);
    if (have != want)
        return qn_fail(error, QN_ERROR_INPUT,
                       "it has %zu bytes after its header and should have %zu; copy it again", have,
                       want);
    return TRUE;
}

GBytes *qn_proof_read(const char *path, QnProof *proof, char ***factors, GError **error)
{
    size_t size = 0;
    g_autoptr(GBytes) start =
        qn_file_read_start(path, (size_t)HEADER_LINES * MAX_LINE_BYTES, &size, error);
    if (!start)
        return NULL;
    g_auto(GStrv) announced = NULL;
    if (decode(start, size, proof, &announced, error)) {
        g_autoptr(GBytes) file = qn_file_read(path, size, error);
        if (!file || decode(file, g_bytes_get_size(file), proof, factors, error))
            return g_steal_pointer(&file);
    }
    g_prefix_error(error, "%s: ", path);
    return NULL;
}
