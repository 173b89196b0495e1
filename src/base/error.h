/* error.h: quern's one GError domain, and the exit status that each code stands for. */
#pragma once

#include <glib.h>

typedef enum {
    QN_ERROR_INPUT,       /* Bad usage or input. */
    QN_ERROR_UNSUPPORTED, /* Valid input that this version cannot work on. */
    QN_ERROR_MISSING,     /* A file does not exist. */
    QN_ERROR_DAMAGED,     /* A stored file fails its checksum or belongs to something else. */
    QN_ERROR_BUSY,        /* Another process runs the same job. */
    QN_ERROR_NO_DEVICE,
    QN_ERROR_NO_FIT, /* The job needs more memory than it can get. */
    QN_ERROR_DEVICE, /* A device call failed. */
    QN_ERROR_CHECK,  /* The device computed something wrong. */
    QN_ERROR_HUNG,   /* The device stopped answering; it must not be used again. */
    QN_ERROR_WRITE,
    QN_ERROR_STOPPED, /* A stop was asked for. */
    QN_ERROR_CHANGED, /* An input file has changed while the job was reading it. */
    QN_ERROR_REFUSED, /* A kind of QN_ERROR_DEVICE: the driver gave no kernel, or no buffer. */
} QnErrorCode;

#define QN_LAST_ERROR_CODE QN_ERROR_REFUSED

typedef enum {
    QN_STATUS_DONE = 0,
    QN_STATUS_FAILED = 1,
    QN_STATUS_INPUT = 2,
    QN_STATUS_NO_DEVICE = 3,
    QN_STATUS_DEVICE = 4,
    QN_STATUS_WRITE = 5,
    QN_STATUS_SIGNAL = 128, /* Plus the signal's number. */
} QnStatus;

void qn_error_set(GError **error, QnErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Sets *error and is FALSE, for `return qn_fail(...)`. A macro, so that analysers see the value. */
#define qn_fail(...) (qn_error_set(__VA_ARGS__), FALSE)

/* Moves `cause` into *error and returns FALSE. */
static inline gboolean qn_fail_with(GError **error, GError **cause)
{
    g_propagate_error(error, g_steal_pointer(cause));
    return FALSE;
}

/* Makes a QN_ERROR_DEVICE a QN_ERROR_REFUSED. Accepts NULL. */
void qn_error_mark_refused(GError **error);

/* Accepts NULL. */
gboolean qn_error_is(const GError *error, QnErrorCode code);
/* Whether the device has hung or a stop is wanted, so that no other kernel may be tried. */
gboolean qn_error_ends_trials(const GError *error);
QnStatus qn_error_status(const GError *error);
