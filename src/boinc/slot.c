#include "boinc/slot.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "io/xml.h"

#define INIT_FILE "init_data.xml"
#define SHARED_FILE "boinc_mmap_file"

/* A channel is a flag that says it is full, and a string. Its reader clears the flag. */
enum {
    CHANNEL_BYTES = 1024,
    CONTROL = 0,
    HEARTBEAT = 4,
    STATUS = 5,
    CHANNELS = 8,
};

enum {
    MAX_INIT_BYTES = 4 << 20,
    MAX_LINK_BYTES = 4096,
    TICK_US = 100000,
    TICKS_A_REPORT = 10,
    PATIENCE_TICKS = 300, /* How long the client may send no heartbeat. */
    RETRY_S = 600,
    EXIT_ABORTED = 194,
};

/* What is left for a job's last phases, whose lengths are not known beforehand. */
static const double EPILOGUE_SHARE = 0.02;

typedef enum {
    RUNNING,
    SUSPENDED,
    QUIT,
    ABORTED,
} Request;

struct QnBoinc {
    QnRuntime *rt;
    char *gpu_type;
    int gpu_index;
    double checkpoint_s, earlier_cpu_s;
    pid_t client;

    _Atomic char *shared;
    GThread *thread;
    _Atomic gboolean leaving;
    _Atomic Request request;
    _Atomic gboolean was_suspended;
    _Atomic double fraction; /* Negative until it is known. */
    _Atomic double saved_cpu_s;
    gboolean checking;
};

gboolean qn_boinc_is_slot(gboolean expected)
{
    return g_file_test(INIT_FILE, G_FILE_TEST_EXISTS) &&
           (expected || g_file_test(SHARED_FILE, G_FILE_TEST_EXISTS));
}

char *qn_boinc_resolve(char *path)
{
    static const char opening[] = "<soft_link>";
    g_autoptr(GBytes) file =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? qn_file_read(path, MAX_LINK_BYTES, NULL) : NULL;
    g_autofree char *text =
        file ? g_strndup(g_bytes_get_data(file, NULL), g_bytes_get_size(file)) : NULL;
    const char *end = text && g_str_has_prefix(text, opening) ? strstr(text, "</soft_link>") : NULL;
    if (!end)
        return path;
    g_free(path);
    return g_strstrip(g_strndup(text + strlen(opening), (gsize)(end - text) - strlen(opening)));
}

static double number_in(const QnElement *root, const char *tag, double otherwise)
{
    const double number = g_ascii_strtod(qn_xml_text(root, tag), NULL);
    return *qn_xml_text(root, tag) && number >= 0 && number <= G_MAXINT ? number : otherwise;
}

static _Atomic char *map_channels(void)
{
    const size_t bytes = (size_t)CHANNELS * CHANNEL_BYTES;
    g_auto(QnFd) fd = qn_file_open(SHARED_FILE, QN_OPEN_READ | QN_OPEN_WRITE);
    if (qn_fd_info(fd).bytes < bytes)
        return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

QnBoinc *qn_boinc_new(QnRuntime *rt, GError **error)
{
    static const char *const opaque[] = {"project_preferences", "global_preferences", "host_info",
                                         "proxy_info", NULL};
    g_autoptr(GBytes) file = qn_file_read(INIT_FILE, MAX_INIT_BYTES, error);
    g_autoptr(QnXml) xml = file ? qn_xml_new(file, INIT_FILE, opaque, error) : NULL;
    const QnElement *root = xml ? qn_xml_child(qn_xml_top(xml), "app_init_data") : NULL;
    if (xml && !root)
        qn_error_set(error, QN_ERROR_INPUT, INIT_FILE " has no <app_init_data>");
    if (!root)
        return NULL;
    QnBoinc *boinc = g_new0(QnBoinc, 1);
    boinc->rt = rt;
    boinc->gpu_type = g_strdup(qn_xml_text(root, "gpu_type"));
    boinc->gpu_index =
        (int)number_in(root, "gpu_opencl_dev_index", number_in(root, "gpu_device_num", -1));
    boinc->checkpoint_s = number_in(root, "checkpoint_period", 0);
    boinc->saved_cpu_s = boinc->earlier_cpu_s = number_in(root, "wu_cpu_time", 0);
    boinc->client = (pid_t)number_in(root, "client_pid", 0);
    boinc->fraction = -1;
    boinc->shared = map_channels();
    return boinc;
}

void qn_boinc_free(QnBoinc *boinc)
{
    if (!boinc)
        return;
    boinc->leaving = TRUE;
    if (boinc->thread)
        g_thread_join(boinc->thread);
    if (boinc->shared)
        munmap((void *)boinc->shared, (size_t)CHANNELS * CHANNEL_BYTES);
    g_free(boinc->gpu_type);
    g_free(boinc);
}

double qn_boinc_checkpoint_s(const QnBoinc *boinc)
{
    return boinc->checkpoint_s;
}

/* The device */

/* The client has words of its own for three makers, and passes on OpenCL's for any other. */
static gboolean is_of_type(const QnDeviceInfo *info, const char *type)
{
    if (!*type)
        return info->type == QN_DEVICE_CPU;
    if (g_str_equal(type, "NVIDIA") || g_str_equal(type, "ATI"))
        return info->type == QN_DEVICE_GPU &&
               info->vendor == (*type == 'N' ? QN_VENDOR_NVIDIA : QN_VENDOR_AMD);
    if (g_str_equal(type, "intel_gpu"))
        return info->type == QN_DEVICE_GPU && strstr(info->name, "Intel");
    return g_strcmp0(info->maker, type) == 0;
}

const QnDeviceInfo *qn_boinc_device(const QnBoinc *boinc, const GPtrArray *devices, GError **error)
{
    for (guint i = 0; i < devices->len; i++) {
        const QnDeviceInfo *info = devices->pdata[i];
        int index = 0; /* Among the devices of its type and platform. */
        for (guint j = 0; j < devices->len; j++) {
            const QnDeviceInfo *other = devices->pdata[j];
            if (other->type == info->type && other->ordinal < info->ordinal &&
                g_str_equal(other->platform, info->platform))
                index++;
        }
        if (is_of_type(info, boinc->gpu_type) && (index == boinc->gpu_index || !*boinc->gpu_type))
            return info;
    }
    if (*boinc->gpu_type)
        qn_error_set(
            error, QN_ERROR_NO_DEVICE,
            "BOINC has given this task %s device %d, which OpenCL does not offer; check its driver",
            boinc->gpu_type, boinc->gpu_index);
    else
        qn_error_set(error, QN_ERROR_NO_DEVICE,
                     "BOINC has given this task no GPU, and OpenCL offers no CPU; add <coproc> to "
                     "app_info.xml");
    return NULL;
}

/* Talking to the client */

static char *receive(const QnBoinc *boinc, size_t channel)
{
    _Atomic char *flag = boinc->shared + channel * CHANNEL_BYTES;
    if (!*flag)
        return NULL;
    char *message = g_strndup((const char *)flag + 1, CHANNEL_BYTES - 1);
    *flag = 0;
    return message;
}

static double cpu_s(const QnBoinc *boinc)
{
    return boinc->earlier_cpu_s + qn_cpu_seconds(qn_cpu_clock_of_process());
}

static void report(const QnBoinc *boinc)
{
    _Atomic char *flag = boinc->shared + (size_t)STATUS * CHANNEL_BYTES;
    if (*flag || boinc->fraction < 0)
        return;
    g_snprintf((char *)flag + 1, CHANNEL_BYTES - 1,
               "<current_cpu_time>%e</current_cpu_time>\n<checkpoint_cpu_time>%e</"
               "checkpoint_cpu_time>\n<fraction_done>%e</fraction_done>\n",
               cpu_s(boinc), (double)boinc->saved_cpu_s, (double)boinc->fraction);
    *flag = 1;
}

/* A suspended task stops too, and so gives up its memory on the card. */
static void obey(QnBoinc *boinc, Request request, const char *why)
{
    if (boinc->request >= QUIT || request == boinc->request)
        return;
    qn_log(boinc->rt, QN_LOG_INFO, "BOINC: %s", why);
    boinc->was_suspended |= request == SUSPENDED;
    boinc->request = request;
    if (request != RUNNING)
        kill(getpid(), SIGTERM);
}

static void *talk_to_client(void *data)
{
    static const char *const orders[] = {[RUNNING] = "<resume/>",
                                         [SUSPENDED] = "<suspend/>",
                                         [QUIT] = "<quit/>",
                                         [ABORTED] = "<abort/>"};
    QnBoinc *boinc = data;
    for (unsigned tick = 0, silent = 0; !boinc->leaving; tick++, g_usleep(TICK_US)) {
        g_autofree char *order = receive(boinc, CONTROL);
        g_autofree char *heartbeat = receive(boinc, HEARTBEAT);
        for (Request request = RUNNING; order && request <= ABORTED; request++) {
            if (strstr(order, orders[request]))
                obey(boinc, request, orders[request]);
        }
        silent = heartbeat ? 0 : silent + 1;
        /* A client that is only busy misses heartbeats too, so its process has the last word. */
        if (boinc->client ? kill(boinc->client, 0) != 0 && errno == ESRCH : silent > PATIENCE_TICKS)
            obey(boinc, QUIT, "the client has gone");
        if (tick % TICKS_A_REPORT == 0)
            report(boinc);
    }
    return NULL;
}

void qn_boinc_start(QnBoinc *boinc)
{
    if (boinc->shared && !(boinc->thread = qn_thread_start("quern-boinc", talk_to_client, boinc)))
        g_error("cannot start the thread that talks to BOINC");
}

void qn_boinc_progress(QnBoinc *boinc, const QnProgress *progress)
{
    const double share = (double)progress->done / (double)MAX(progress->total, 1);
    boinc->fraction = (1 - EPILOGUE_SHARE) * (progress->first_unit ? 1 : share);
    if (boinc->checking && !progress->checking)
        boinc->saved_cpu_s = cpu_s(boinc);
    boinc->checking = progress->checking;
}

gboolean qn_boinc_await_resume(QnBoinc *boinc)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    boinc->saved_cpu_s = cpu_s(boinc);
    /* The guard has blocked both signals. A signal that this process sent itself too late must not
     * stop the next start. */
    for (siginfo_t sent = {0};;) {
        const gboolean was_suspended = boinc->request == SUSPENDED;
        if (sigtimedwait(&stops, &sent, &(struct timespec){.tv_nsec = 1000L * TICK_US}) > 0 &&
            sent.si_pid != getpid())
            return FALSE;
        if (!was_suspended)
            break;
    }
    return boinc->was_suspended && boinc->request == RUNNING;
}

void qn_boinc_note_finish(int status)
{
    g_autofree char *note = g_strdup_printf("%d\n", status);
    g_file_set_contents("boinc_finish_called", note, -1, NULL);
}

/* With status 0 and no note, the client starts the task again. */
int qn_boinc_conclude(QnBoinc *boinc, int status, const char *message)
{
    if (status >= QN_STATUS_SIGNAL)
        return boinc->request == ABORTED ? EXIT_ABORTED : 0;
    if (status != QN_STATUS_NO_DEVICE) {
        qn_boinc_note_finish(status);
        return status;
    }
    /* A card that is missing would else fail every task that the client has, in seconds. */
    g_autofree char *note = g_strdup_printf("%d\n%s\n", RETRY_S, message ? message : "");
    g_file_set_contents("boinc_temporary_exit", note, -1, NULL);
    return 0;
}
