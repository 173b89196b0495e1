/* encoding.h: the bytes that stand for a struct in a stored file or in the hash that names a job.
 *
 * An encoding lists the struct's members in their stored order, each with its stored size. The
 * members follow one another without padding, little-endian. A struct may therefore gain members or
 * reorder them, but an encoding that a release has used must never change. */
#pragma once

#include <glib.h>
#include <stddef.h>

typedef struct {
    size_t offset, bytes;
} QnEncodedMember;

// clang-format off
/* A number or an array of numbers. It does not compile unless the member has that size. */
#define QN_MEMBER(Type, member, bytes) \
    {offsetof(Type, member), sizeof(char[sizeof(((Type *)0)->member) == (bytes) ? (bytes) : -1])}

/* The initialiser of an encoding at file scope. */
#define QN_ENCODING(Type, ...) {sizeof(Type), (const QnEncodedMember[]){__VA_ARGS__, {0, 0}}}
// clang-format on

typedef struct {
    size_t struct_bytes;
    const QnEncodedMember *members; /* The last member has no bytes. */
} QnEncoding;

/* The stored size of one struct. */
size_t qn_encoded_bytes(const QnEncoding *encoding);

void qn_encode(const QnEncoding *encoding, const void *structs, size_t count, GByteArray *out);
GBytes *qn_encode_array(const QnEncoding *encoding, const GArray *structs);
void qn_hash_encoded(const QnEncoding *encoding, const void *structs, size_t count,
                     GChecksum *hash);

/* Members that the encoding does not list become 0. */
void qn_decode(const QnEncoding *encoding, const void *data, void *one_struct);
/* Returns NULL unless the bytes are a whole number of structs. NULL bytes give an empty array. */
GArray *qn_decode_array(const QnEncoding *encoding, GBytes *bytes);

/* For arrays of plain numbers. */
extern const QnEncoding qn_u32_encoding, qn_double_encoding;
