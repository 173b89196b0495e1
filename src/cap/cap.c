#include "cap/cap.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "cap/page.h"
#include "device/device.h"
#include "os/os.h"

static const double EXCESS_S = 2; /* A reading may lag behind a release. */

typedef struct {
    const QnDeviceInfo *info;
    QnTelemetry *telemetry;
    QnReservation *reservation;
    double over_since_s; /* Or 0. */
} Card;

struct QnCap {
    QnRuntime *rt;
    uint64_t bytes;
    GArray *cards;
    char *library; /* NULL if there is none. */
    QnFd library_fd, page_fd;
    QnCapPage *page;
    GHashTable *seen; /* How often each pid has been seen to escape. */
    gboolean escaped;
};

static void card_clear(void *data)
{
    Card *card = data;
    qn_reservation_free(card->reservation);
    qn_telemetry_free(card->telemetry);
}

void qn_cap_free(QnCap *cap)
{
    if (!cap)
        return;
    g_array_unref(cap->cards);
    g_free(cap->library);
    if (cap->page)
        munmap(cap->page, sizeof *cap->page);
    qn_fd_close(&cap->library_fd);
    qn_fd_close(&cap->page_fd);
    g_hash_table_unref(cap->seen);
    g_free(cap);
}

/* Setting up the cap */

static char *path_of_fd(int fd)
{
    return g_strdup_printf("/proc/%d/fd/%d", getpid(), fd);
}

/* The library lies beside the program in a build, or else where it is installed. */
static void find_library(QnCap *cap)
{
    static const char *const folders[] = {".", QN_BIN_TO_CAP};
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "/");
    g_autofree char *path = NULL;
    for (size_t i = 0; cap->library_fd < 0 && i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *relative = g_build_filename(folders[i], QN_CAP_LIBRARY, NULL);
        g_free(path);
        path = g_canonicalize_filename(relative, folder);
        cap->library_fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (cap->library_fd < 0)
        qn_log(cap->rt, QN_LOG_WARNING,
               "the cap is not in force: cannot read %s: %s; install quern whole", path,
               g_strerror(errno));
    else /* LD_PRELOAD and OPENCL_LAYERS cannot quote these characters. */
        cap->library = strpbrk(path, " :$") ? path_of_fd(cap->library_fd) : g_strdup(path);
}

static gboolean make_page(QnCap *cap, GError **error)
{
    cap->page_fd = memfd_create("quern-cap", MFD_CLOEXEC);
    void *page =
        cap->page_fd >= 0 && ftruncate(cap->page_fd, sizeof *cap->page) == 0
            ? mmap(NULL, sizeof *cap->page, PROT_READ | PROT_WRITE, MAP_SHARED, cap->page_fd, 0)
            : MAP_FAILED;
    if (page == MAP_FAILED)
        return qn_fail(error, QN_ERROR_WRITE, "cannot make the cap's shared memory: %s",
                       g_strerror(errno));
    cap->page = page;
    cap->page->magic = QN_CAP_MAGIC;
    cap->page->limit = cap->bytes * cap->cards->len;
    return TRUE;
}

QnCap *qn_cap_new(QnRuntime *rt, const GPtrArray *cards, uint64_t bytes, const char *name,
                  uint64_t ticket, GError **error)
{
    g_autoptr(QnCap) cap = g_new(QnCap, 1);
    *cap = (QnCap){.rt = rt,
                   .bytes = bytes,
                   .cards = g_array_new(FALSE, FALSE, sizeof(Card)),
                   .library_fd = -1,
                   .page_fd = -1,
                   .seen = g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(cap->cards, card_clear);
    for (guint i = 0; i < cards->len; i++) {
        const QnDeviceInfo *info = cards->pdata[i];
        Card card = {.info = info, .telemetry = qn_telemetry_new(info)};
        card.reservation = qn_reservation_new(rt, info, card.telemetry, name);
        g_array_append_val(cap->cards, card);
        if (ticket)
            qn_reservation_set_ticket(card.reservation, ticket);
        if (!qn_reservation_could_hold(card.reservation, bytes, qn_context_estimate(info), error))
            return NULL;
    }
    find_library(cap);
    return make_page(cap, error) ? g_steal_pointer(&cap) : NULL;
}

QnAnswer qn_cap_ask(QnCap *cap)
{
    for (guint i = 0; i < cap->cards->len; i++) {
        const Card *card = &g_array_index(cap->cards, Card, i);
        const uint64_t context = qn_context_estimate(card->info);
        const QnAnswer answer =
            qn_reservation_ask(card->reservation, cap->bytes + context, cap->bytes + context);
        g_autofree char *reason = answer.reason;
        if (answer.state != QN_SHARE_READY)
            return (QnAnswer){answer.state, qn_reservation_describe_wait(
                                                card->reservation, cap->bytes, context, reason)};
    }
    return (QnAnswer){QN_SHARE_READY, NULL};
}

static const char *const LIBRARY_LISTS[] = {"LD_PRELOAD", "OPENCL_LAYERS"};

/* The path goes last, since the last layer is the first to be called. */
static char **add_to_list(char **environment, const char *variable, const char *path)
{
    const char *old = g_environ_getenv(environment, variable);
    if (old && strstr(old, path))
        return environment;
    g_autofree char *list = old && *old ? g_strconcat(old, ":", path, NULL) : g_strdup(path);
    return g_environ_setenv(environment, variable, list, TRUE);
}

char **qn_cap_environment(const QnCap *cap, char **environment)
{
    g_autofree char *bytes = g_strdup_printf("%" PRIu64, cap->bytes);
    g_autofree char *page = path_of_fd(cap->page_fd);
    environment = g_environ_setenv(environment, QN_CAP_BYTES, bytes, TRUE);
    environment = g_environ_setenv(environment, QN_CAP_PAGE, page, TRUE);
    if (!cap->library)
        return environment;
    for (size_t i = 0; i < G_N_ELEMENTS(LIBRARY_LISTS); i++)
        environment = add_to_list(environment, LIBRARY_LISTS[i], cap->library);
    return environment;
}

/* The library's path cannot be told from the others of a list, so the whole list is added. */
char **qn_cap_environment_like(char **model, char **environment)
{
    const char *bytes = g_environ_getenv(model, QN_CAP_BYTES);
    const char *page = g_environ_getenv(model, QN_CAP_PAGE);
    environment = g_environ_unsetenv(g_environ_unsetenv(environment, QN_CAP_BYTES), QN_CAP_PAGE);
    if (!bytes)
        return environment;
    environment = g_environ_setenv(environment, QN_CAP_BYTES, bytes, TRUE);
    environment = page ? g_environ_setenv(environment, QN_CAP_PAGE, page, TRUE) : environment;
    for (size_t i = 0; i < G_N_ELEMENTS(LIBRARY_LISTS); i++) {
        const char *list = g_environ_getenv(model, LIBRARY_LISTS[i]);
        environment = list ? add_to_list(environment, LIBRARY_LISTS[i], list) : environment;
    }
    return environment;
}

/* Telling a program its cards */

static gboolean has_vendor(const GPtrArray *devices, QnVendor vendor)
{
    for (guint i = 0; i < devices->len; i++) {
        const QnDeviceInfo *info = devices->pdata[i];
        if (info->type == QN_DEVICE_GPU && info->vendor == vendor)
            return TRUE;
    }
    return FALSE;
}

/* The driver's list is already narrowed by the variable, if this process has it. */
static char *name_in(const char *narrowed, const QnDeviceInfo *info)
{
    if (info->slice)
        return g_strdup(info->slice);
    if (info->vendor == QN_VENDOR_NVIDIA && info->uuid)
        return g_strconcat("GPU-", info->uuid, NULL);
    g_auto(GStrv) listed = g_strsplit(narrowed ? narrowed : "", ",", -1);
    return info->ordinal < g_strv_length(listed) ? g_strdup(listed[info->ordinal])
                                                 : g_strdup_printf("%u", info->ordinal);
}

/* Another vendor's cards are hidden. If the host has no card of `vendor`, the variable just gives
 * the numbers. */
static char **narrow(char **environment, const char *variable, QnVendor vendor,
                     const GPtrArray *cards, const GPtrArray *all)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < cards->len; i++) {
        const QnDeviceInfo *info = cards->pdata[i];
        if (info->vendor != vendor && has_vendor(all, vendor))
            continue;
        g_autofree char *name = name_in(g_environ_getenv(environment, variable), info);
        g_string_append_printf(list, "%s%s", list->len ? "," : "", name);
    }
    return g_environ_setenv(environment, variable, list->str, TRUE);
}

char **qn_environment_for_cards(char **environment, const GPtrArray *cards, const GPtrArray *all)
{
    environment = narrow(environment, "CUDA_VISIBLE_DEVICES", QN_VENDOR_NVIDIA, cards, all);
    environment = narrow(environment, "ROCR_VISIBLE_DEVICES", QN_VENDOR_AMD, cards, all);
    /* The next two variables count within what ROCm has left, and HIP would else go by CUDA's
     * variable. */
    g_autoptr(GString) within = g_string_new(NULL);
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; i < cards->len; i++) {
        g_string_append_printf(within, "%s%u", i ? "," : "", i);
        g_string_append_printf(ids, "%s%s", i ? ";" : "",
                               ((const QnDeviceInfo *)cards->pdata[i])->id);
    }
    environment = g_environ_setenv(environment, "HIP_VISIBLE_DEVICES", within->str, TRUE);
    environment = g_environ_setenv(environment, "GPU_DEVICE_ORDINAL", within->str, TRUE);
    return g_environ_setenv(environment, QN_VISIBLE_DEVICES,
                            ids->len ? ids->str : QN_NO_VISIBLE_DEVICE, TRUE);
}

/* Watching the program */

static gboolean has_shaken_hands(const QnCap *cap, pid_t pid)
{
    for (int slot = 0; slot < (int)MIN(cap->page->handshakes, QN_CAP_SLOTS); slot++) {
        if (qn_cap_slot_holder(cap->page_fd, slot) == pid)
            return TRUE;
    }
    return FALSE;
}

/* A layer comes a moment after its loader, and a handshake after a context, so only a second
 * sighting counts. */
static void suspect(QnCap *cap, pid_t pid, const char *how)
{
    const int sightings = GPOINTER_TO_INT(g_hash_table_lookup(cap->seen, GINT_TO_POINTER(pid))) + 1;
    g_hash_table_insert(cap->seen, GINT_TO_POINTER(pid), GINT_TO_POINTER(MIN(sightings, 3)));
    if (sightings != 2)
        return;
    g_autofree char *name = qn_process_file(pid, "comm", NULL);
    cap->escaped = TRUE;
    qn_log(cap->rt, QN_LOG_WARNING, "the cap is not in force for %s (pid %d), which %s",
           name ? g_strchomp(name) : "a process", pid, how);
}

static void look_for_escape(QnCap *cap, pid_t pid)
{
    g_autofree char *maps = has_shaken_hands(cap, pid) ? NULL : qn_process_file(pid, "maps", NULL);
    if (maps && strstr(maps, "/libOpenCL") && !strstr(maps, "/" QN_CAP_LIBRARY))
        suspect(
            cap, pid,
            "has loaded OpenCL without it; what starts it must keep LD_PRELOAD and OPENCL_LAYERS");
}

/* Each process has a context, whose size is a guess, and drivers round buffers up. A process that
 * keeps to the cap has no say in its kernels' private memory, which has been seen to take four
 * contexts' worth. What the driver cannot assign to the program counts twice: as its claim, and as
 * another program's. */
static gboolean read_card(QnCap *cap, Card *card, const GArray *family, GError **error)
{
    uint64_t used = 0;
    uint64_t allowed = cap->bytes + cap->bytes / 8;
    for (guint i = 0; i < family->len; i++) {
        const pid_t pid = g_array_index(family, QnProcess, i).pid;
        uint64_t bytes = 0;
        if (!qn_telemetry_process_memory(card->telemetry, pid, &bytes) || bytes == 0)
            continue;
        const gboolean is_capped = has_shaken_hands(cap, pid);
        if (!is_capped)
            suspect(cap, pid,
                    "takes the card's memory past it, as by CUDA; it will be ended if it takes too "
                    "much");
        used += bytes;
        allowed += MIN(bytes, (is_capped ? 8 : 2) * qn_context_estimate(card->info));
    }
    qn_reservation_set_used(card->reservation, used);
    if (used <= allowed || card->over_since_s == 0)
        card->over_since_s = used > allowed ? qn_now_s() : 0;
    if (used <= allowed || qn_now_s() - card->over_since_s < EXCESS_S)
        return TRUE;
    return qn_fail(error, QN_ERROR_NO_FIT,
                   "it was ended for taking %s of %s, by the driver's reading, under a cap of %s; "
                   "give it more",
                   qn_format_size(used).text, card->info->name, qn_format_size(cap->bytes).text);
}

gboolean qn_cap_watch(QnCap *cap, const GArray *family, GError **error)
{
    for (guint i = 0; cap->library && i < family->len; i++)
        look_for_escape(cap, g_array_index(family, QnProcess, i).pid);
    for (guint i = 0; i < cap->cards->len; i++) {
        if (!read_card(cap, &g_array_index(cap->cards, Card, i), family, error))
            return FALSE;
    }
    return TRUE;
}

QnCapOutcome qn_cap_conclude(const QnCap *cap)
{
    const QnCapOutcome outcome = {cap->page->handshakes > 0 && !cap->escaped, cap->page->peak,
                                  cap->page->refusals};
    if (cap->library && !cap->escaped && !outcome.in_force)
        qn_log(cap->rt, QN_LOG_WARNING,
               "the cap was not in force: no OpenCL call came through it. The program may use CUDA "
               "or no GPU, be static or set-user-ID, or have cleared its environment");
    if (outcome.refusals)
        qn_log(cap->rt, QN_LOG_INFO,
               "the cap of %s refused %" PRIu64 " allocation%s; the most in use was %s",
               qn_format_size(cap->bytes).text, outcome.refusals, outcome.refusals > 1 ? "s" : "",
               qn_format_size(outcome.peak_bytes).text);
    return outcome;
}
