#include "queue/channel.h"

#include "base/parallel.h"

enum {
    MAX_MESSAGE_BYTES = 2 * QN_MAX_COMMAND_BYTES,
};

struct QnChannel {
    QnFd fd;
    GMutex mutex;
    GQueue unsent; /* Of GBytes. */
    gboolean closed;
    char *landing;
};

QnChannel *qn_channel_new(QnFd fd)
{
    QnChannel *channel = g_new0(QnChannel, 1);
    channel->fd = fd;
    channel->landing = g_malloc(MAX_MESSAGE_BYTES);
    g_mutex_init(&channel->mutex);
    return channel;
}

void qn_channel_free(QnChannel *channel)
{
    if (!channel)
        return;
    qn_fd_close(&channel->fd);
    g_queue_clear_full(&channel->unsent, (GDestroyNotify)g_bytes_unref);
    g_mutex_clear(&channel->mutex);
    g_free(channel->landing);
    g_free(channel);
}

QnFd qn_channel_fd(const QnChannel *channel)
{
    return channel->closed ? -1 : channel->fd;
}

gboolean qn_channel_flush(QnChannel *channel)
{
    QN_HOLD(&channel->mutex);
    for (GBytes *next = NULL; (next = g_queue_peek_head(&channel->unsent));) {
        if (!qn_link_send(channel->fd, g_bytes_get_data(next, NULL), g_bytes_get_size(next)))
            return FALSE;
        g_bytes_unref(g_queue_pop_head(&channel->unsent));
    }
    return TRUE;
}

void qn_channel_send(QnChannel *channel, const QnMessage *message)
{
    if (!qn_channel_flush(channel) && message->type == QN_MESSAGE_HEARTBEAT)
        return;
    GString *packet = g_string_new_len((const char *)message, sizeof *message);
    for (size_t i = 0; i < QN_ORDER_TEXTS; i++) {
        g_string_append(packet, message->texts[i] ? message->texts[i] : "");
        g_string_truncate(packet, MIN(packet->len, MAX_MESSAGE_BYTES - QN_ORDER_TEXTS + i));
        g_string_append_c(packet, '\0');
    }
    g_mutex_lock(&channel->mutex);
    g_queue_push_tail(&channel->unsent, g_string_free_to_bytes(packet));
    g_mutex_unlock(&channel->mutex);
    qn_channel_flush(channel);
}

/* A driver may have written over the sender's memory. These values are used as indices. */
static gboolean is_sound(const QnMessage *message)
{
    if (message->type == QN_MESSAGE_HEARTBEAT)
        return message->heartbeat.stage <= QN_STAGE_SUSPENDED;
    if (message->type == QN_MESSAGE_END)
        return message->end.kind <= QN_END_FAULT && message->end.code <= QN_LAST_ERROR_CODE;
    return message->type <= QN_MESSAGE_CONTINUE;
}

QnMessage *qn_channel_receive(QnChannel *channel)
{
    const int64_t size = qn_link_receive(channel->fd, channel->landing, MAX_MESSAGE_BYTES);
    if (size < (int64_t)sizeof(QnMessage) || !is_sound((const void *)channel->landing)) {
        channel->closed |= size >= 0;
        return NULL;
    }
    QnMessage *message = g_malloc0((size_t)size + QN_ORDER_TEXTS);
    memcpy(message, channel->landing, (size_t)size);
    const char *text = (const char *)(message + 1);
    for (size_t i = 0; i < QN_ORDER_TEXTS; i++, text += strlen(text) + 1)
        message->texts[i] = text;
    return message;
}

void qn_channel_await(const QnChannel *channel, double seconds)
{
    qn_links_await(&(QnFd){qn_channel_fd(channel)}, 1, seconds);
}

gboolean qn_channel_is_closed(const QnChannel *channel)
{
    return channel->closed;
}

void qn_channel_hang_up(QnChannel *channel)
{
    qn_link_hang_up(channel->fd);
}

void qn_channel_send_end(QnChannel *channel, int64_t job, QnEndKind kind, const GError *error)
{
    qn_channel_send(channel, &(QnMessage){.type = QN_MESSAGE_END,
                                          .job = job,
                                          .end = {kind, error ? (QnErrorCode)error->code : 0},
                                          .texts = {error ? error->message : NULL}});
}

void qn_channel_send_log(QnChannel *channel, int64_t job, QnLogLevel level, const char *text)
{
    qn_channel_send(
        channel, &(QnMessage){.type = QN_MESSAGE_LOG, .job = job, .level = level, .texts = {text}});
}
