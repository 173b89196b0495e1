#include "cap/environment.h"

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
    if (info->vendor == QN_VENDOR_NVIDIA && info->uuid)
        return g_strconcat("GPU-", info->uuid, NULL);
    g_auto(GStrv) listed = g_strsplit(narrowed ? narrowed : "", ",", -1);
    return info->ordinal < g_strv_length(listed) ? g_strdup(listed[info->ordinal])
                                                 : g_strdup_printf("%u", info->ordinal);
}

/* Another vendor's cards are hidden. Where there are none, the variable just gives the numbers. */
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
    /* These two count within what ROCm has left, and HIP would else go by CUDA's variable. */
    g_autoptr(GString) within = g_string_new(NULL);
    g_autoptr(GString) ids = g_string_new(NULL);
    for (guint i = 0; i < cards->len; i++) {
        g_string_append_printf(within, "%s%u", i ? "," : "", i);
        g_string_append_printf(ids, "%s%s", i ? ";" : "",
                               ((const QnDeviceInfo *)cards->pdata[i])->id);
    }
    environment = g_environ_setenv(environment, "HIP_VISIBLE_DEVICES", within->str, TRUE);
    environment = g_environ_setenv(environment, "GPU_DEVICE_ORDINAL", within->str, TRUE);
    return g_environ_setenv(environment, QN_VISIBLE_DEVICES, ids->str, TRUE);
}
