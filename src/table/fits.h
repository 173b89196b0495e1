/* fits.h: opens FITS files with CFITSIO, and checks each header first, since some damage makes
 * CFITSIO abort or search a file of any size. Only for builds with CFITSIO. Functions fail with
 * QN_ERROR_INPUT, and leave it to the caller to name the file. */
#pragma once

#include <fitsio.h>

#include "base/files.h"

/* CFITSIO is reentrant only if it was built to be. If it was not, QN_HOLD_CFITSIO() keeps other
 * threads out of it until the scope ends. Every call of CFITSIO, and of the functions below but
 * qn_fits_free, lies in such a scope. Scopes may be nested. */
GRecMutexLocker *qn_fits_lock(void);
#define QN_HOLD_CFITSIO() G_GNUC_UNUSED g_autoptr(GRecMutexLocker) held_cfitsio = qn_fits_lock()

enum {
    QN_FITS_BLOCK_BYTES = 2880,
};

typedef struct {
    fitsfile *file;
    size_t size;
    QnFd fd;
    void *memory; /* The content, if there is no `fd`. CFITSIO points to `memory` and `size`. */
} QnFits;

/* Opens at the primary header. Takes `content`, the unpacked file; NULL reads a plain file. */
QnFits *qn_fits_open(const char *path, GBytes *content, GError **error);
void qn_fits_free(QnFits *fits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnFits, qn_fits_free)

/* Moves to the table that `extension` names or numbers, or for NULL to the first. Fails with
 * QN_ERROR_MISSING if there is none. */
gboolean qn_fits_go_to_table(QnFits *fits, const char *extension, GError **error);

/* The offset of the data that follows the present header. */
uint64_t qn_fits_data_start(const QnFits *fits);

/* Sets the error from a status of CFITSIO's, and returns FALSE. */
gboolean qn_fits_fail(int status, GError **error);
