/* devices.c: `quern devices` lists what --device can name. */
#include "base/units.h"
#include "cli/session.h"
#include "device/sharing/reservation.h"
#include "device/sharing/telemetry.h"

static json_t *describe(const QnDeviceInfo *info, const QnMemory *memory)
{
    return qn_json_pack("{si ss ss ss sI sI ss ss ss ss? sb}", "index", (int)info->index, "name",
                        info->name, "type", qn_device_type_name(info->type), "id", info->id,
                        "vram_bytes", (json_int_t)memory->total_bytes, "free_bytes",
                        (json_int_t)memory->free_bytes, "memory_source", memory->source, "platform",
                        info->platform, "driver", info->driver, "pci", info->pci, "fp64",
                        info->fp64);
}

static void print(Console *console, const QnDeviceInfo *info, const QnMemory *memory)
{
    g_autofree char *details =
        g_strdup_printf("id %s%s%s, driver %s", info->id, info->pci ? ", PCI " : "",
                        info->pci ? info->pci : "", info->driver);
    g_autofree char *free =
        g_str_equal(memory->source, "opencl")
            ? g_strdup("use not reported")
            : g_strconcat(qn_format_size(memory->free_bytes).text, " free", NULL);
    console_print(console, "%u  %s  %s, %s (%s)%s\n        %s", info->index,
                  qn_device_type_name(info->type), info->name,
                  qn_format_size(memory->total_bytes).text, free,
                  info->fp64 ? "" : ", no double precision", details);
}

static json_t *list_claims(Session *session, const QnDeviceInfo *info)
{
    unsigned unreadable = 0;
    g_autoptr(QnLedger) ledger = qn_ledger_new(session->rt.ledger_dir, info->id);
    g_autoptr(GArray) claims = qn_ledger_read(ledger, &unreadable);
    json_t *list = json_array();
    for (guint i = 0; i < claims->len; i++) {
        const QnClaim *claim = &g_array_index(claims, QnClaim, i);
        json_array_append_new(list, qn_json_pack("{ss sI sI sI}", "name", claim->name, "pid",
                                                 (json_int_t)claim->pid, "granted_bytes",
                                                 (json_int_t)claim->granted, "least_bytes",
                                                 (json_int_t)claim->least));
        if (!session->json && claim->granted == QN_UNKNOWN_BYTES)
            console_print(&session->console, "        %s (pid %u) has declared no memory",
                          claim->name, claim->pid);
        else if (!session->json)
            console_print(&session->console, "        %s (pid %u) %s %s", claim->name, claim->pid,
                          claim->granted ? "holds" : "waits for",
                          qn_format_size(MAX(claim->granted, claim->least)).text);
    }
    return list;
}

static gboolean list_devices(Session *session, GError **error)
{
    const GPtrArray *devices = session_devices(session, error);
    const char *wanted = qn_args_get(session->args, "device");
    const gboolean all = !wanted || g_ascii_strcasecmp(wanted, "all") == 0;
    g_autoptr(GPtrArray) chosen = devices ? qn_devices_choose_all(devices, wanted, error) : NULL;
    if (!chosen)
        return FALSE;
    json_t *list = json_array();
    json_object_set_new(session->output, "devices", list);
    for (guint i = 0; i < devices->len; i++) {
        const QnDeviceInfo *info = devices->pdata[i];
        if (!all && !g_ptr_array_find(chosen, info, NULL))
            continue;
        g_autoptr(QnTelemetry) telemetry = qn_telemetry_new(info);
        const QnMemory memory = qn_telemetry_memory(telemetry);
        json_t *device = describe(info, &memory);
        json_array_append_new(list, device);
        if (!session->json)
            print(&session->console, info, &memory);
        json_object_set_new(device, "claims", list_claims(session, info));
    }
    return TRUE;
}

const Command devices_command = {
    .name = "devices",
    .summary =
        "List the OpenCL devices and the jobs that hold their memory; the first is the default",
    .example = "quern devices --json",
    .queued = QUEUED_ON_HOST,
    .only_informs = TRUE,
    .run = list_devices,
};
