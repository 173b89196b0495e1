#include "base/error.h"

#ifdef QN_HAVE_CFITSIO

#include <math.h>

#include "table/fits.h"

enum {
    CARD_BYTES = 80,
    MOST_CARDS = 100000,
    MOST_COLUMNS = 999,
};

GRecMutexLocker *qn_fits_lock(void)
{
    static GRecMutex mutex; /* It is global, as CFITSIO's state is. */
    return fits_is_reentrant() ? NULL : g_rec_mutex_locker_new(&mutex);
}

gboolean qn_fits_fail(int status, GError **error)
{
    char reason[FLEN_STATUS];
    fits_get_errstatus(status, reason);
    const gboolean cut = status == END_OF_FILE || status == READ_ERROR;
    return qn_fail(error, QN_ERROR_INPUT, "CFITSIO says: %s%s", reason,
                   cut ? "; the file may have been cut short" : "");
}

/* As for CFITSIO, a last block that is cut short counts only in memory, where it is padded. */
static gboolean read_block(const QnFits *fits, uint64_t offset, char block[QN_FITS_BLOCK_BYTES])
{
    if (offset >= fits->size)
        return FALSE;
    if (!fits->memory)
        return qn_fd_read_at(fits->fd, block, QN_FITS_BLOCK_BYTES, offset) == QN_FITS_BLOCK_BYTES;
    memcpy(block, (const char *)fits->memory + offset, QN_FITS_BLOCK_BYTES);
    return TRUE;
}

/* The card's count if the card has this key, or else -1. */
static double count_on(const char *card, const char *key)
{
    g_autofree char *start = g_strdup_printf("%-8s= ", key);
    g_autofree char *text = g_strndup(card, CARD_BYTES);
    text[strcspn(text, "/")] = '\0';
    gint64 count = -1;
    if (g_str_has_prefix(text, start))
        g_ascii_string_to_signed(g_strstrip(text + strlen(start)), 10, 0, G_MAXINT64, &count, NULL);
    return (double)count;
}

/* The standard fixes the places of these cards. CFITSIO 4.2 goes on without a card that it cannot
 * read, and lets sizes overflow. */
static gboolean table_has_sizes(const char block[QN_FITS_BLOCK_BYTES], GError **error)
{
    static const char *const keys[] = {"BITPIX", "NAXIS",  "NAXIS1", "NAXIS2",
                                       "PCOUNT", "GCOUNT", "TFIELDS"};
    double counts[G_N_ELEMENTS(keys)];
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        counts[i] = count_on(block + (i + 1) * CARD_BYTES, keys[i]);
        if (counts[i] < 0)
            return qn_fail(error, QN_ERROR_INPUT,
                           "card %zu of a table's header should give %s; the file may be damaged",
                           i + 2, keys[i]);
    }
    return (fmax(counts[2], 1) * fmax(counts[3], 1) + counts[4] < 0x1p60 &&
            counts[6] <= MOST_COLUMNS) ||
           qn_fail(error, QN_ERROR_INPUT,
                   "a table's header gives an absurd size; the file may be damaged");
}

/* CFITSIO is lenient about the form of a header's first card. */
static gboolean may_be_of_table(const char *card)
{
    g_autofree char *text = g_strndup(card, CARD_BYTES);
    return strstr(text, "TABLE") && !g_str_has_prefix(text, "SIMPLE  =") &&
           !g_str_has_prefix(text, "XTENSION= 'IMAGE");
}

/* Only without its quotes can a column's name be too long for CFITSIO 4.2, which then aborts. */
static gboolean has_endless_name(const char *card)
{
    const char *sign = memchr(card, '=', CARD_BYTES - 2);
    return memcmp(card, "TTYPE", strlen("TTYPE")) == 0 && sign &&
           !strchr("' ", sign[1] == ' ' ? sign[2] : sign[1]) &&
           memcmp(card + CARD_BYTES - 4, "    ", 4) != 0;
}

static gboolean cards_are_safe(const QnFits *fits, uint64_t start, GError **error)
{
    char block[QN_FITS_BLOCK_BYTES];
    for (uint64_t at = 0; at < (uint64_t)MOST_CARDS * CARD_BYTES; at += QN_FITS_BLOCK_BYTES) {
        if (!read_block(fits, start + at, block) || (at == 0 && !g_ascii_isupper(*block)))
            return TRUE;
        for (const char *card = block; card < block + QN_FITS_BLOCK_BYTES; card += CARD_BYTES) {
            if (has_endless_name(card))
                return qn_fail(error, QN_ERROR_INPUT,
                               "a column's name has no quotes; the file may be damaged");
            if (memcmp(card, "END", 3) == 0 && (card[3] == ' ' || card[3] == '\0'))
                return TRUE;
        }
    }
    return qn_fail(error, QN_ERROR_INPUT,
                   "a header has no END within %d cards; the file may be damaged", MOST_CARDS);
}

/* Any other fault of the header is left to CFITSIO, such as zeros in a header's place. */
static gboolean header_is_safe(const QnFits *fits, uint64_t start, GError **error)
{
    char block[QN_FITS_BLOCK_BYTES];
    return cards_are_safe(fits, start, error) &&
           (!read_block(fits, start, block) || !may_be_of_table(block) ||
            table_has_sizes(block, error));
}

/* Takes `content`. CFITSIO reads a whole block even where the file ends within one. */
static void *in_whole_blocks(GBytes *content, size_t *size)
{
    void *data = g_bytes_unref_to_data(content, size);
    char *padded = g_realloc(data, *size + QN_FITS_BLOCK_BYTES);
    memset(padded + *size, 0, QN_FITS_BLOCK_BYTES);
    return padded;
}

QnFits *qn_fits_open(const char *path, GBytes *content, GError **error)
{
    g_autoptr(QnFits) fits = g_new(QnFits, 1);
    *fits = (QnFits){.fd = content ? -1 : qn_file_open(path, QN_OPEN_READ)};
    if (content) {
        fits->memory = in_whole_blocks(content, &fits->size);
    } else if (fits->fd >= 0) {
        fits->size = qn_fd_info(fits->fd).bytes;
    } else {
        qn_error_set(error, QN_ERROR_INPUT, "%s", g_strerror(errno));
        return NULL;
    }
    if (!header_is_safe(fits, 0, error))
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
    QN_HOLD_CFITSIO();
    if (fits->file)
        fits_close_file(fits->file, &(int){0});
    qn_fd_close(&fits->fd);
    g_free(fits->memory);
    g_free(fits);
}

gboolean qn_fits_go_to_table(QnFits *fits, const char *extension, GError **error)
{
    int status = 0;
    int type = IMAGE_HDU;
    fits_movabs_hdu(fits->file, 1, &type, &status);
    for (int number = 1; !status; number++) {
        LONGLONG start = 0;
        LONGLONG end = 0;
        fits_get_hduaddrll(fits->file, NULL, &start, &end, &status);
        if (!status && (end < start || (uint64_t)end >= fits->size))
            status = END_OF_FILE;
        if (!status && !header_is_safe(fits, (uint64_t)end, error))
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
