/* sealed.h: the container of every file that quern stores for itself. See docs/formats.md.
 *
 *     quern KIND VERSION\n   one line of JSON\n   any bytes   CRC-32 of all before, little-endian
 */
#pragma once

#include <stdint.h>

#include "base/json.h"

typedef struct {
    const char *kind;
    unsigned version; /* The version that is written, and the newest that is read. */
} QnSealFormat;

typedef struct {
    json_t *header;
    GBytes *body;
} QnSealed;

void qn_sealed_clear(QnSealed *sealed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnSealed, qn_sealed_clear)

uint32_t qn_crc32(const void *data, size_t size);

/* The body is the `parts` one after another; a NULL part is empty. */
GBytes *qn_seal(const QnSealFormat *format, const json_t *header, GBytes *const *parts,
                size_t n_parts);

/* Fails with QN_ERROR_DAMAGED, or with QN_ERROR_UNSUPPORTED for a sound file of a later version. */
gboolean qn_unseal(const QnSealFormat *format, GBytes *file, QnSealed *sealed, GError **error);

/* As qn_file_read, but a large file is QN_ERROR_DAMAGED, and takes no memory, if it is of another
 * kind or is above 16 GiB. */
GBytes *qn_sealed_read(const QnSealFormat *format, const char *path, GError **error);

/* Calls qn_sealed_read, and then qn_unseal. */
gboolean qn_unseal_file(const QnSealFormat *format, const char *path, QnSealed *sealed,
                        GError **error);
