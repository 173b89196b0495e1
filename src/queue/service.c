/* The protocol of sd_notify(3) is one datagram, and stable. libsystemd would bring six libraries
 * with it, also to hosts that have no systemd. */
#include "queue/service.h"

#include <math.h>
#include <sys/socket.h>
#include <sys/un.h>

static uint64_t number_in(const char *variable)
{
    return g_getenv(variable) ? g_ascii_strtoull(g_getenv(variable), NULL, 10) : 0;
}

/* How often the watchdog is to be fed; infinite if this process has none. */
static double watchdog_interval_s(void)
{
    const uint64_t watched = number_in("WATCHDOG_PID");
    if (!number_in("WATCHDOG_USEC") || (watched && watched != (uint64_t)qn_process_id()))
        return INFINITY;
    return (double)number_in("WATCHDOG_USEC") / G_USEC_PER_SEC / 4;
}

void qn_service_report(QnService *service, QnRuntime *rt, unsigned running, unsigned waiting)
{
    const char *path = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || (*path != '/' && *path != '@') || strlen(path) >= sizeof address.sun_path)
        return;
    const double interval_s = watchdog_interval_s();
    g_autofree char *notice = g_strdup_printf("%s=1\nSTATUS=%u running, %u waiting\n%s",
                                              qn_stop_wanted(rt) ? "STOPPING" : "READY", running,
                                              waiting, isinf(interval_s) ? "" : "WATCHDOG=1\n");
    if (g_str_equal(notice, service->last) && qn_now_s() - service->last_s < interval_s)
        return;
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    address.sun_path[0] = *path == '@' ? '\0' : '/';
    g_auto(QnFd) fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (sendto(fd, notice, strlen(notice), MSG_NOSIGNAL, (const struct sockaddr *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path))) >= 0) {
        g_strlcpy(service->last, notice, sizeof service->last);
        service->last_s = qn_now_s();
    } else if (!service->warned && errno != EAGAIN) {
        qn_log(rt, QN_LOG_WARNING, "cannot reach systemd by NOTIFY_SOCKET: %s", g_strerror(errno));
        service->warned = TRUE;
    }
}
