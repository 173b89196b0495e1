#include "task/messages.h"

static const QnSealFormat FORMAT = {"message", 1};

enum {
    POLL_US = 1000,
};

void qn_message_send(const QnLink *link, json_t *header, GBytes *body)
{
    g_autoptr(GBytes) message = qn_seal(&FORMAT, header, &body, 1);
    json_decref(header);
    link->send(link->end, message);
}

gboolean qn_message_receive(const QnLink *link, QnSealed *message, GError **error)
{
    g_autoptr(GBytes) bytes = link->receive(link->end);
    if (!bytes || qn_unseal(&FORMAT, bytes, message, error))
        return TRUE;
    g_prefix_error(error, "a message from %s cannot be used: ", link->name);
    return FALSE;
}

void qn_message_wait(void)
{
    g_usleep(POLL_US);
}
