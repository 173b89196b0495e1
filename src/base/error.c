#include "base/error.h"

static GQuark domain(void)
{
    return g_quark_from_static_string("quern");
}

void qn_error_set(GError **error, QnErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(domain(), (int)code, format, args));
    va_end(args);
}

gboolean qn_error_is(const GError *error, QnErrorCode code)
{
    return g_error_matches(error, domain(), (int)code) ||
           (code == QN_ERROR_DEVICE && g_error_matches(error, domain(), QN_ERROR_REFUSED));
}

gboolean qn_error_ends_trials(const GError *error)
{
    return qn_error_is(error, QN_ERROR_HUNG) || qn_error_is(error, QN_ERROR_STOPPED);
}

void qn_error_mark_refused(GError **error)
{
    if (error && qn_error_is(*error, QN_ERROR_DEVICE))
        (*error)->code = QN_ERROR_REFUSED;
}

QnStatus qn_error_status(const GError *error)
{
    g_assert(error->domain == domain());
    switch ((QnErrorCode)error->code) {
    case QN_ERROR_INPUT:
    case QN_ERROR_UNSUPPORTED:
    case QN_ERROR_MISSING:
    case QN_ERROR_DAMAGED:
    case QN_ERROR_BUSY:
    case QN_ERROR_CHANGED:
        return QN_STATUS_INPUT;
    case QN_ERROR_NO_DEVICE:
    case QN_ERROR_NO_FIT:
        return QN_STATUS_NO_DEVICE;
    case QN_ERROR_DEVICE:
    case QN_ERROR_REFUSED:
    case QN_ERROR_CHECK:
    case QN_ERROR_HUNG:
        return QN_STATUS_DEVICE;
    case QN_ERROR_WRITE:
        return QN_STATUS_WRITE;
    case QN_ERROR_STOPPED:
        return QN_STATUS_SIGNAL;
    }
    g_assert_not_reached();
}
