/* The protocol of sd_notify(3) is one datagram, and stable. libsystemd would bring six libraries
 * with it, also to hosts that have no systemd. */
#include "queue/service.h"

#include <errno.h>
#include <math.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"

struct QnService {
    const QnRuntime *rt;
    QnFd socket;
    struct sockaddr_un address;
    socklen_t address_bytes;
    double every_s, last_s;
    char *last; /* The notice that was last sent. */
    gboolean warned;
};

static uint64_t number_in(const char *variable)
{
    return g_getenv(variable) ? g_ascii_strtoull(g_getenv(variable), NULL, 10) : 0;
}

QnService *qn_service_new(const QnRuntime *rt)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    QnService service = {.rt = rt, .address.sun_family = AF_UNIX, .every_s = INFINITY};
    if (!path || (*path != '/' && *path != '@') || strlen(path) >= sizeof service.address.sun_path)
        return NULL;
    g_strlcpy(service.address.sun_path, path, sizeof service.address.sun_path);
    service.address.sun_path[0] = *path == '@' ? '\0' : '/';
    service.address_bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    service.socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const uint64_t watched = number_in("WATCHDOG_PID");
    if (number_in("WATCHDOG_USEC") && (watched == 0 || watched == (uint64_t)getpid()))
        service.every_s = (double)number_in("WATCHDOG_USEC") / G_USEC_PER_SEC / 4;
    return g_memdup2(&service, sizeof service);
}

void qn_service_free(QnService *service)
{
    if (!service)
        return;
    qn_fd_close(&service->socket);
    g_free(service->last);
    g_free(service);
}

void qn_service_report(QnService *service, unsigned running, unsigned waiting, gboolean stopping)
{
    g_autofree char *notice =
        g_strdup_printf("%s=1\nSTATUS=%u running, %u waiting\n%s", stopping ? "STOPPING" : "READY",
                        running, waiting, isinf(service->every_s) ? "" : "WATCHDOG=1\n");
    if (g_strcmp0(notice, service->last) == 0 && qn_now_s() - service->last_s < service->every_s)
        return;
    if (sendto(service->socket, notice, strlen(notice), MSG_NOSIGNAL,
               (const struct sockaddr *)&service->address, service->address_bytes) < 0) {
        if (!service->warned && errno != EAGAIN)
            qn_log(service->rt, QN_LOG_WARNING, "cannot reach systemd by NOTIFY_SOCKET: %s",
                   g_strerror(errno));
        service->warned |= errno != EAGAIN;
        return;
    }
    g_free(service->last);
    service->last = g_steal_pointer(&notice);
    service->last_s = qn_now_s();
}
