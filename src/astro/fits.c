#include "base/error.h"

#ifdef QN_HAVE_CFITSIO

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "astro/fits.h"

enum {
    CARD_BYTES = 80,
    BLOCK_BYTES = 2880,
    MOST_CARDS = 100000,
};

gboolean qn_fits_fail(int status, GError **error)
{
    char reason[FLEN_STATUS];
    fits_get_errstatus(status, reason);
    const gboolean cut = status == END_OF_FILE || status == READ_ERROR;
    return qn_fail(error, QN_ERROR_INPUT, "CFITSIO says: %s%s", reason,
                   cut ? "; the file may have been cut short" : "");
}

static gboolean read_block(const QnFits *fits, uint64_t offset, char block[BLOCK_BYTES])
{
    if (offset > fits->size || fits->size - offset < BLOCK_BYTES)
        return FALSE;
    if (!fits->content)
        return pread(fits->fd, block, BLOCK_BYTES, (off_t)offset) == BLOCK_BYTES;
    memcpy(block, (const char *)fits->memory + offset, BLOCK_BYTES);
    return TRUE;
}

/* All else that may be wrong there is left to CFITSIO, such as zeros in a header's place. */
static gboolean header_is_short(const QnFits *fits, uint64_t start, GError **error)
{
    char block[BLOCK_BYTES];
    for (uint64_t at = 0; at < (uint64_t)MOST_CARDS * CARD_BYTES; at += BLOCK_BYTES) {
        if (!read_block(fits, start + at, block) || (at == 0 && !g_ascii_isupper(*block)))
            return TRUE;
        for (const char *card = block; card < block + BLOCK_BYTES; card += CARD_BYTES) {
            if (memcmp(card, "END", 3) == 0 && (card[3] == ' ' || card[3] == '\0'))
                return TRUE;
        }
    }
    return qn_fail(error, QN_ERROR_INPUT,
                   "a header has no END within %d cards; the file may be damaged", MOST_CARDS);
}

QnFits *qn_fits_open(const char *path, GBytes *content, GError **error)
{
    g_autoptr(QnFits) fits = g_new(QnFits, 1);
    *fits = (QnFits){.fd = content ? -1 : open(path, O_RDONLY | O_CLOEXEC), .content = content};
    struct stat info;
    if (content) {
        fits->memory = (void *)g_bytes_get_data(content, &fits->size);
    } else if (fits->fd >= 0 && fstat(fits->fd, &info) == 0) {
        fits->size = (size_t)info.st_size;
    } else {
        qn_error_set(error, QN_ERROR_INPUT, "%s", g_strerror(errno));
        return NULL;
    }
    if (!header_is_short(fits, 0, error))
        return NULL;
    /* CFITSIO gives names such as "-" and "http://..." a meaning, but not a plain path. */
    g_autofree char *plain = g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);
    int status = 0;
    if (content)
        fits_open_memfile(&fits->file, "unpacked", READONLY, &fits->memory, &fits->size, 0, NULL,
                          &status);
    else
        fits_open_diskfile(&fits->file, plain, READONLY, &status);
    return !status || qn_fits_fail(status, error) ? g_steal_pointer(&fits) : NULL;
}

void qn_fits_free(QnFits *fits)
{
    if (!fits)
        return;
    if (fits->file)
        fits_close_file(fits->file, &(int){0});
    qn_fd_close(&fits->fd);
    g_bytes_unref(fits->content);
    g_free(fits);
}

gboolean qn_fits_go_to_table(QnFits *fits, const char *extension, GError **error)
{
    int status = 0;
    int type = IMAGE_HDU;
    fits_movabs_hdu(fits->file, 1, &type, &status);
    for (int number = 1; !status; number++) {
        LONGLONG end = 0;
        if (!fits_get_hduaddrll(fits->file, NULL, NULL, &end, &status) &&
            !header_is_short(fits, (uint64_t)end, error))
            return FALSE;
        if (fits_movrel_hdu(fits->file, 1, &type, &status))
            break;
        char name[FLEN_VALUE] = "";
        fits_read_key(fits->file, TSTRING, "EXTNAME", name, NULL, &(int){0});
        g_autofree char *digits = g_strdup_printf("%d", number);
        if (type != IMAGE_HDU && (!extension || g_str_equal(extension, digits) ||
                                  g_ascii_strcasecmp(extension, name) == 0))
            return TRUE;
    }
    if (status != END_OF_FILE)
        return qn_fits_fail(status, error);
    return qn_fail(error, QN_ERROR_MISSING, "the file has no %stable", extension ? "such " : "");
}

uint64_t qn_fits_data_start(const QnFits *fits)
{
    LONGLONG start = 0;
    fits_get_hduaddrll(fits->file, NULL, &start, NULL, &(int){0});
    return (uint64_t)start;
}

#endif
