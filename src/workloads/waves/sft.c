#include "workloads/waves/sft.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/files.h"

enum {
    HEADER_BYTES = 48,
    CRC_AT = 32,
    BIN_BYTES = 8,
    PIECE_BYTES = 1 << 16,
    MOST_BINS = 1 << 26, /* Over 8 kHz of an SFT of two hours. */
    MOST_COMMENT_BYTES = 1 << 20,
};

/* CRC-64 with this reflected polynomial, from all ones, and with no final inversion. */
static const uint64_t POLYNOMIAL = 0xD800000000000000;

typedef struct {
    QnFd fd;
    uint64_t offset;        /* Where the next block starts. */
    uint64_t table[8][256]; /* For eight bytes at a time. */
    uint8_t piece[PIECE_BYTES];
} Reader;

static uint64_t number_at(const uint8_t *bytes, int size, gboolean is_big_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return value;
}

static double double_at(const uint8_t *bytes, gboolean is_big_endian)
{
    const uint64_t bits = number_at(bytes, 8, is_big_endian);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void fill_table(Reader *reader)
{
    for (uint64_t byte = 0; byte < 256; byte++) {
        uint64_t crc = byte;
        for (int bit = 0; bit < 64; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            reader->table[bit / 8][byte] = crc;
        }
    }
}

/* The size is a multiple of 8. */
static uint64_t add_to_crc(const Reader *reader, uint64_t crc, const uint8_t *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, sizeof word);
        word = GUINT64_FROM_LE(word) ^ crc;
        crc = 0;
        for (int i = 0; i < 8; i++)
            crc ^= reader->table[7 - i][word >> 8 * i & 0xFF];
    }
    return crc;
}

static gboolean read_exactly(QnFd fd, void *bytes, size_t size, uint64_t offset, GError **error)
{
    const int64_t got = qn_fd_read_at(fd, bytes, size, offset);
    return got == (int64_t)size ||
           qn_fail(error, QN_ERROR_INPUT, "%s",
                   got < 0 ? g_strerror(errno) : "the file has been cut short; fetch it again");
}

static gboolean is_version(double version)
{
    return version == 2 || version == 3;
}

static gboolean parse_header(const uint8_t *header, QnSftBlock *block, uint32_t *comment_bytes,
                             GError **error)
{
    const gboolean big = block->is_big_endian = is_version(double_at(header, TRUE));
    if (!is_version(double_at(header, big)))
        return qn_fail(error, QN_ERROR_INPUT,
                       "this is not an SFT of version 2 or 3, nor strain in HDF5");
    const uint64_t seconds = number_at(header + 8, 4, big);
    const uint64_t nanoseconds = number_at(header + 12, 4, big);
    block->gps_s = (double)seconds + 1e-9 * (double)nanoseconds;
    block->duration_s = double_at(header + 16, big);
    block->first_bin = (uint32_t)number_at(header + 24, 4, big);
    block->bins = (uint32_t)number_at(header + 28, 4, big);
    block->crc = number_at(header + CRC_AT, 8, big);
    for (int i = 0; i < 2; i++)
        block->detector[i] = (char)(g_ascii_isalnum(header[40 + i]) ? header[40 + i] : '?');
    *comment_bytes = (uint32_t)number_at(header + 44, 4, big);
    const char *wrong = seconds > INT32_MAX || nanoseconds >= 1000000000 ? "start"
                        : block->bins == 0 || (uint64_t)block->first_bin + block->bins > INT32_MAX
                            ? "band"
                        : *comment_bytes % 8 != 0 ? "comment's length"
                                                  : NULL;
    if (wrong)
        return qn_fail(error, QN_ERROR_INPUT, "the %s in its header makes no sense", wrong);
    if (!(block->duration_s >= 1 && block->duration_s <= 1e6))
        return qn_fail(error, QN_ERROR_INPUT, "it lasts %.10g s, and an SFT may last 1 to 10^6 s",
                       block->duration_s);
    if (*comment_bytes > MOST_COMMENT_BYTES)
        return qn_fail(error, QN_ERROR_INPUT, "its comment has %u bytes, and the limit is %d",
                       *comment_bytes, MOST_COMMENT_BYTES);
    return block->bins <= MOST_BINS ||
           qn_fail(error, QN_ERROR_INPUT,
                   "it has %u bins, and the limit is %d; cut its band into several files",
                   block->bins, MOST_BINS);
}

static gboolean read_block(const QnRuntime *rt, Reader *reader, QnSftBlock *block, GError **error)
{
    uint8_t header[HEADER_BYTES] = {0};
    uint32_t comment_bytes = 0;
    const int64_t got = qn_fd_read_at(reader->fd, header, sizeof header, reader->offset);
    const gboolean looks_right =
        is_version(double_at(header, TRUE)) || is_version(double_at(header, FALSE));
    if (got < HEADER_BYTES && (looks_right || block->number > 1))
        return read_exactly(reader->fd, header, sizeof header, reader->offset, error);
    if (!parse_header(header, block, &comment_bytes, error))
        return FALSE;
    block->data_offset = reader->offset + HEADER_BYTES + comment_bytes;
    reader->offset = block->data_offset + (uint64_t)BIN_BYTES * block->bins;
    memset(header + CRC_AT, 0, sizeof block->crc);
    uint64_t crc = add_to_crc(reader, UINT64_MAX, header, sizeof header);
    for (uint64_t left = comment_bytes + (uint64_t)BIN_BYTES * block->bins; left > 0;) {
        const size_t size = MIN(left, PIECE_BYTES);
        if (!qn_not_stopped(rt, error) ||
            !read_exactly(reader->fd, reader->piece, size, reader->offset - left, error))
            return FALSE;
        crc = add_to_crc(reader, crc, reader->piece, size);
        left -= size;
    }
    return crc == block->crc || qn_fail(error, QN_ERROR_INPUT,
                                        "its CRC is %016" PRIx64 " and should be %016" PRIx64
                                        ", so the file is damaged; fetch it again",
                                        crc, block->crc);
}

void qn_sft_prefix_error(const QnSftBlock *block, GError **error)
{
    g_prefix_error(error, "%s: block %u: ", block->path, block->number);
}

gboolean qn_sft_index(const QnRuntime *rt, const char *path, GArray *blocks, GError **error)
{
    const QnFileInfo info = qn_file_info(path);
    if (info.kind && info.kind != QN_FILE_PLAIN)
        return qn_fail(error, QN_ERROR_INPUT, "%s is not a plain file; name each file of SFTs",
                       path);
    g_auto(QnFd) fd = qn_file_open(path, QN_OPEN_READ);
    if (fd < 0)
        return !!qn_file_read_failed(path, error);
    g_autofree Reader *reader = g_new0(Reader, 1);
    reader->fd = fd;
    fill_table(reader);
    QnSftBlock block = {.path = path};
    do {
        block.number++;
        if (!read_block(rt, reader, &block, error)) {
            qn_sft_prefix_error(&block, error);
            return FALSE;
        }
        g_array_append_val(blocks, block);
    } while (reader->offset < info.bytes);
    return TRUE;
}

gboolean qn_sft_read(const QnSftBlock *block, uint32_t first_bin, uint32_t bins, float *values,
                     GError **error)
{
    const uint64_t offset =
        block->data_offset + (uint64_t)BIN_BYTES * (first_bin - block->first_bin);
    g_auto(QnFd) fd = qn_file_open(block->path, QN_OPEN_READ);
    if (fd < 0)
        return !!qn_file_read_failed(block->path, error);
    gboolean ok = read_exactly(fd, values, (size_t)BIN_BYTES * bins, offset, error);
    for (size_t i = 0; ok && i < 2 * (size_t)bins; i++) {
        const uint32_t bits = (uint32_t)number_at((uint8_t *)&values[i], 4, block->is_big_endian);
        memcpy(&values[i], &bits, sizeof bits);
        const size_t bin = first_bin + i / 2;
        ok = isfinite(values[i]) ||
             qn_fail(error, QN_ERROR_INPUT, "its bin at %.9g Hz is not finite",
                     (double)bin / block->duration_s);
    }
    if (!ok)
        qn_sft_prefix_error(block, error);
    return ok;
}
