/* Fuzzes what the kernel tells in /proc and /sys of the host, its processes and its cards. */
#include "cap/cap.h"
#include "doctor/host.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "fuzz/fuzz_sandbox.h"
#include "os/os.h"
#include "queue/card_monitor.h"
#include "queue/exec_runner.h"

#define CARD "sys/bus/pci/devices/0000:03:00.0/"

static void read_as_doctor(void)
{
    g_auto(QnFindings) findings = qn_findings_new();
    qn_examine_limits(&findings);
    g_autoptr(GArray) gpus = qn_gpus_list();
    for (guint i = 0; i < gpus->len; i++)
        g_strfreev(qn_gpu_nodes(&g_array_index(gpus, QnGpu, i), QN_BY_ANY));
}

static void read_as_queue(void)
{
    QnRuntime rt = {.log = drop_message};
    qn_host_is_overloaded();
    qn_host_oom_kills();
    g_autoptr(QnFolder) folder = qn_folder_at(&rt, ".", NULL);
    qn_process_kill_marked(folder, "token");
    g_autoptr(GPtrArray) cards = qn_devices_discover(&rt, NULL);
    g_ptr_array_set_size(cards, 1);
    QnCardMonitor *monitor = qn_card_monitor_new(&rt, cards->pdata[0]);
    json_decref(qn_card_monitor_describe(monitor));
    qn_card_monitor_free(monitor);

    g_autoptr(GError) error = NULL;
    g_autoptr(QnCap) cap = qn_cap_new(&rt, cards, 1 << 20, "program", 0, &error);
    if (!answered(cap != NULL, &error))
        return;
    g_free(qn_cap_ask(cap).reason);
    g_autoptr(GArray) family = qn_process_descendants(1);
    for (int look = 0; look < 2 && answered(qn_cap_watch(cap, family, &error), &error); look++)
        g_usleep(10UL * G_USEC_PER_SEC);
}

/* Those of these files that are not empty. */
void fuzz_machine(GBytes *input)
{
    static const char *const paths[] = {
        "proc/2/stat",
        "proc/3/stat",
        "proc/2/environ",
        "proc/2/maps",
        "proc/2/comm",
        "proc/2/fdinfo/3",
        "proc/loadavg",
        "proc/vmstat",
        "proc/self/cgroup",
        "sys/fs/cgroup/a/memory.max",
        "sys/fs/cgroup/pids/pids.max",
        "proc/driver/nvidia/gpus/0000:03:00.0/information",
        CARD "vendor",
        CARD "class",
        CARD "mem_info_vram_total",
        CARD "mem_info_vram_used",
        CARD "gpu_busy_percent",
        CARD "hwmon/hwmon0/power1_input",
    };
    for (unsigned i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(GBytes) file = input_part(input, i);
        if (g_bytes_get_size(file))
            put_file(paths[i], g_steal_pointer(&file));
    }
    read_as_doctor();
    read_as_queue();
}
