#include "base/encoding.h"

#include <stdint.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

const QnEncoding qn_u32_encoding = QN_ENCODING(uint32_t, {0, 4});
const QnEncoding qn_double_encoding = QN_ENCODING(double, {0, 8});

size_t qn_encoded_bytes(const QnEncoding *encoding)
{
    size_t bytes = 0;
    for (const QnEncodedMember *member = encoding->members; member->bytes; member++)
        bytes += member->bytes;
    return bytes;
}

void qn_encode(const QnEncoding *encoding, const void *structs, size_t count, GByteArray *out)
{
    for (size_t i = 0; i < count; i++) {
        const guint8 *start = (const guint8 *)structs + i * encoding->struct_bytes;
        for (const QnEncodedMember *member = encoding->members; member->bytes; member++)
            g_byte_array_append(out, start + member->offset, (guint)member->bytes);
    }
}

GBytes *qn_encode_array(const QnEncoding *encoding, const GArray *structs)
{
    GByteArray *out = g_byte_array_new();
    qn_encode(encoding, structs->data, structs->len, out);
    return g_byte_array_free_to_bytes(out);
}

void qn_hash_encoded(const QnEncoding *encoding, const void *structs, size_t count, GChecksum *hash)
{
    for (size_t i = 0; i < count; i++) {
        const guchar *start = (const guchar *)structs + i * encoding->struct_bytes;
        for (const QnEncodedMember *member = encoding->members; member->bytes; member++)
            g_checksum_update(hash, start + member->offset, (gssize)member->bytes);
    }
}

void qn_decode(const QnEncoding *encoding, const void *data, void *one_struct)
{
    const char *at = data;
    memset(one_struct, 0, encoding->struct_bytes);
    for (const QnEncodedMember *member = encoding->members; member->bytes; member++) {
        memcpy((char *)one_struct + member->offset, at, member->bytes);
        at += member->bytes;
    }
}

GArray *qn_decode_array(const QnEncoding *encoding, GBytes *bytes)
{
    gsize size = 0;
    const char *data = bytes ? g_bytes_get_data(bytes, &size) : "";
    const size_t each = qn_encoded_bytes(encoding);
    g_assert(each > 0);
    if (size % each != 0)
        return NULL;
    GArray *structs = g_array_new(FALSE, TRUE, (guint)encoding->struct_bytes);
    g_array_set_size(structs, (guint)(size / each));
    for (size_t i = 0; i < structs->len; i++)
        qn_decode(encoding, data + i * each, structs->data + i * encoding->struct_bytes);
    return structs;
}
