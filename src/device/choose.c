/* choose.c: from what the user typed after --device to a device. */
#include "base/error.h"
#include "device/info.h"

const char *qn_device_type_name(QnDeviceType type)
{
    static const char *const names[] = {"gpu", "cpu", "other"};
    return names[type];
}

/* Takes an address as lspci, sysfs or nvidia-smi print it: the domain has 0, 4 or 8 digits. */
static gboolean is_pci_address(const char *pci, const char *wanted)
{
    const size_t length = strlen(wanted);
    if (length == strlen("00:00.0"))
        return g_str_has_prefix(pci, "0000:") && g_str_has_suffix(pci, wanted);
    if (length == strlen("00000000:00:00.0") && g_str_has_prefix(wanted, "0000"))
        wanted += 4;
    return g_str_equal(pci, wanted);
}

/* `wanted` is in lower case. */
static gboolean is_identified_by(const QnDeviceInfo *info, const char *wanted)
{
    guint64 index = 0;
    if (g_ascii_string_to_unsigned(wanted, 10, 0, G_MAXUINT, &index, NULL))
        return index == info->index;
    const char *uuid = g_str_has_prefix(wanted, "gpu-") ? wanted + strlen("gpu-") : wanted;
    return g_str_equal(wanted, qn_device_type_name(info->type)) ||
           g_ascii_strcasecmp(wanted, info->id) == 0 || g_strcmp0(uuid, info->uuid) == 0 ||
           (info->pci && is_pci_address(info->pci, wanted));
}

/* "4090" is part of a name, but a mistaken index such as "1" must not pick an H100, nor "gpu" a CPU
 * with those letters in its name. */
static gboolean is_named_by(const QnDeviceInfo *info, const char *wanted)
{
    const gboolean index = strlen(wanted) < 3 && !wanted[strspn(wanted, "0123456789")];
    if (index || g_str_equal(wanted, "gpu") || g_str_equal(wanted, "cpu"))
        return FALSE;
    g_autofree char *name = g_ascii_strdown(info->name, -1);
    return strstr(name, wanted) != NULL;
}

const QnDeviceInfo *qn_devices_choose(const GPtrArray *devices, const char *wanted, GError **error)
{
    if (!wanted)
        return devices->pdata[0];
    g_autofree char *lower = g_ascii_strdown(wanted, -1);
    for (guint i = 0; i < devices->len; i++) {
        if (is_identified_by(devices->pdata[i], lower))
            return devices->pdata[i];
    }
    g_autoptr(GString) known = g_string_new(NULL);
    for (guint i = 0; i < devices->len; i++) {
        const QnDeviceInfo *info = devices->pdata[i];
        if (is_named_by(info, lower))
            return info;
        g_string_append_printf(known, "%s%u (%s, %s)", i ? ", " : "", info->index,
                               qn_device_type_name(info->type), info->name);
    }
    qn_error_set(error, QN_ERROR_NO_DEVICE,
                 "--device: no device matches '%s'; this host has %s. If one is missing, `quern "
                 "doctor` finds the cause",
                 wanted, known->str);
    return NULL;
}

/* What drivers call a compute unit differs: NVIDIA's has about 128 lanes, AMD's 64, and Intel's
 * only 8. From RDNA on, which is gfx10, ROCm counts two of AMD's as one. */
static uint64_t rate_of(const QnDeviceInfo *info)
{
    const gboolean counts_pairs = info->compiler == QN_VENDOR_AMD && strstr(info->name, "gfx1");
    const uint64_t lanes = info->vendor == QN_VENDOR_NVIDIA || counts_pairs ? 128
                           : info->vendor == QN_VENDOR_AMD                  ? 64
                                                                            : 8;
    return lanes * info->compute_units * info->clock_mhz;
}

static int best_first(const void *left, const void *right)
{
    const QnDeviceInfo *a = *(QnDeviceInfo *const *)left;
    const QnDeviceInfo *b = *(QnDeviceInfo *const *)right;
    if (a->type != b->type)
        return (int)a->type - (int)b->type;
    if (a->shares_host_memory != b->shares_host_memory)
        return a->shares_host_memory ? 1 : -1;
    if (a->type == QN_DEVICE_GPU && a->has_generic_driver != b->has_generic_driver)
        return a->has_generic_driver ? 1 : -1;
    return (rate_of(a) < rate_of(b)) - (rate_of(a) > rate_of(b));
}

void qn_devices_rank(GPtrArray *devices)
{
    g_ptr_array_sort(devices, best_first);
    for (guint i = 0; i < devices->len; i++)
        ((QnDeviceInfo *)devices->pdata[i])->index = i;
}

static gboolean is_listed(const GPtrArray *chosen, const QnDeviceInfo *info)
{
    for (guint i = 0; i < chosen->len; i++) {
        const QnDeviceInfo *other = chosen->pdata[i];
        if (info->pci && g_strcmp0(info->pci, other->pci) == 0 &&
            !g_str_equal(info->platform, other->platform))
            return TRUE;
    }
    return FALSE;
}

GPtrArray *qn_devices_choose_all(const GPtrArray *devices, const char *wanted, GError **error)
{
    const gboolean all = !wanted || g_ascii_strcasecmp(wanted, "all") == 0;
    const QnDeviceInfo *first = qn_devices_choose(devices, all ? NULL : wanted, error);
    if (!first)
        return NULL;
    g_autofree char *lower = g_ascii_strdown(all ? qn_device_type_name(first->type) : wanted, -1);
    const gboolean by_name = !is_identified_by(first, lower);
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < devices->len; i++) {
        const QnDeviceInfo *info = devices->pdata[i];
        if ((by_name ? is_named_by(info, lower) : is_identified_by(info, lower)) &&
            !is_listed(chosen, info))
            g_ptr_array_add(chosen, (void *)info);
    }
    return chosen;
}

void qn_device_announce(const QnRuntime *rt, const QnDeviceInfo *info, gboolean wanted)
{
    if (!wanted && info->type == QN_DEVICE_CPU && info->index == 0)
        qn_log(rt, QN_LOG_INFO,
               "no GPU was found, so this runs on the CPU (%s), which is far slower; if there is "
               "one, `quern doctor` tells why",
               info->name);
    else
        qn_log(rt, QN_LOG_INFO, "device %u: %s, driver %s", info->index, info->name, info->driver);
}
