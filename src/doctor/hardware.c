#include "doctor/host.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/os.h"

#define BUS "/sys/bus/pci/devices"

static const struct {
    const char *id, *name;
    unsigned makers;
} VENDORS[] = {
    {"0x10de", "NVIDIA", QN_BY_NVIDIA},
    {"0x1002", "AMD", QN_BY_ROCM | QN_BY_MESA},
    {"0x8086", "Intel", QN_BY_INTEL | QN_BY_MESA},
};

static gboolean starts_with(const char *folder, const char *name, const char *start)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, start);
}

static void gpu_clear(void *data)
{
    QnGpu *gpu = data;
    g_free(gpu->pci);
    g_free(gpu->module);
}

/* The PCI classes are those of displays, and of AMD's accelerators. */
GArray *qn_gpus_list(void)
{
    GArray *gpus = g_array_new(FALSE, FALSE, sizeof(QnGpu));
    g_array_set_clear_func(gpus, gpu_clear);
    g_autoptr(GDir) dir = g_dir_open(BUS, 0, NULL);
    for (const char *pci = dir ? g_dir_read_name(dir) : NULL; pci; pci = g_dir_read_name(dir)) {
        g_autofree char *folder = g_build_filename(BUS, pci, NULL);
        g_autofree char *link = g_build_filename(folder, "driver", NULL);
        for (size_t i = 0; i < G_N_ELEMENTS(VENDORS); i++) {
            if (!starts_with(folder, "vendor", VENDORS[i].id) ||
                !(starts_with(folder, "class", "0x03") ||
                  (VENDORS[i].makers & QN_BY_ROCM && starts_with(folder, "class", "0x12"))))
                continue;
            g_autofree char *driver = g_file_read_link(link, NULL);
            const QnGpu gpu = {g_strdup(pci), VENDORS[i].name, VENDORS[i].makers,
                               driver ? g_path_get_basename(driver) : NULL};
            g_array_append_val(gpus, gpu);
        }
    }
    return gpus;
}

char *qn_user_name(uid_t user)
{
    const struct passwd *entry = getpwuid(user);
    return entry ? g_strdup(entry->pw_name) : g_strdup_printf("%u", user);
}

char *qn_group_name(gid_t group)
{
    const struct group *entry = getgrgid(group);
    return entry ? g_strdup(entry->gr_name) : g_strdup_printf("%u", group);
}

gboolean qn_gpu_find_module_fault(QnFindings *findings, const QnGpu *gpu, QnFindingStatus status)
{
    const gboolean is_nvidia = gpu->makers == QN_BY_NVIDIA;
    if (gpu->module && !(is_nvidia && g_str_equal(gpu->module, "nouveau")))
        return FALSE;
    QnFinding *finding =
        qn_find(findings, "kernel-module", status, "the %s GPU at %s has %s", gpu->vendor, gpu->pci,
                gpu->module ? "the module nouveau, on which NVIDIA's OpenCL does not run"
                            : "no kernel module bound to it");
    qn_finding_explains(finding, gpu->makers, QN_IN_LISTING);
    if (is_nvidia)
        qn_finding_cure(finding, "sudo apt install linux-headers-$(uname -r) nvidia-driver  # then "
                                 "reboot; Secure Boot wants the module signed");
    else
        qn_finding_cure(finding, "sudo modprobe %s; sudo dmesg | grep -i firmware",
                        gpu->makers & QN_BY_ROCM ? "amdgpu" : "i915");
    return TRUE;
}

/* Nodes */

static char *nvidia_node(const QnGpu *gpu)
{
    static const char key[] = "Device Minor:";
    g_autofree char *path = g_strdup_printf("/proc/driver/nvidia/gpus/%s/information", gpu->pci);
    g_autofree char *text = NULL;
    const char *minor = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    return g_strdup_printf("/dev/nvidia%u",
                           minor ? (unsigned)g_ascii_strtoull(minor + strlen(key), NULL, 10) : 0);
}

static char *render_node(const QnGpu *gpu)
{
    g_autofree char *folder = g_build_filename(BUS, gpu->pci, "drm", NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    const char *name = dir ? g_dir_read_name(dir) : NULL;
    while (name && !g_str_has_prefix(name, "renderD"))
        name = g_dir_read_name(dir);
    return g_build_filename("/dev/dri", name ? name : "renderD128", NULL);
}

GStrv qn_gpu_nodes(const QnGpu *gpu, unsigned makers)
{
    g_autoptr(GStrvBuilder) nodes = g_strv_builder_new();
    g_autofree char *own = gpu->makers == QN_BY_NVIDIA ? nvidia_node(gpu) : render_node(gpu);
    if (gpu->makers == QN_BY_NVIDIA)
        g_strv_builder_add_many(nodes, "/dev/nvidiactl", "/dev/nvidia-uvm", NULL);
    if (gpu->makers & makers & QN_BY_ROCM)
        g_strv_builder_add(nodes, "/dev/kfd");
    g_strv_builder_add(nodes, own);
    return g_strv_builder_end(nodes);
}

static QnFinding *find_absent(QnFindings *findings, const QnGpu *gpu, const char *paths,
                              gboolean all)
{
    QnFinding *finding =
        qn_find(findings, "nodes", QN_FINDING_FAILED, "the %s GPU at %s needs %s, which %s",
                gpu->vendor, gpu->pci, paths,
                all ? "are not there. A container, or a service with PrivateDevices=, hides them"
                    : "is not there");
    if (gpu->makers == QN_BY_NVIDIA)
        return qn_finding_cure(
            finding, "sudo nvidia-smi -L && sudo nvidia-modprobe -u -c 0%s",
            all ? "  # for a container: --gpus all; for a service: quern doctor --unit NAME" : "");
    return qn_finding_cure(finding, all ? "quern doctor --unit NAME  # for a service; for a "
                                          "container: --device /dev/kfd --device /dev/dri"
                                        : "sudo dmesg | grep -i 'kfd\\|drm'  # for a container: "
                                          "--device /dev/kfd --device /dev/dri");
}

static gboolean mode_allows(const struct stat *node)
{
    const int shift = node->st_uid == geteuid()                                 ? 6
                      : node->st_gid == getegid() || group_member(node->st_gid) ? 3
                                                                                : 0;
    return (node->st_mode >> shift & 6) == 6;
}

static gboolean is_listed_in(gid_t group)
{
    const struct group *entry = getgrgid(group);
    g_autofree char *user = qn_user_name(geteuid());
    return entry && g_strv_contains((const char *const *)entry->gr_mem, user);
}

static QnFinding *find_denied(QnFindings *findings, const char *path, int cause)
{
    struct stat node = {0};
    stat(path, &node);
    g_autofree char *user = qn_user_name(geteuid());
    g_autofree char *group = qn_group_name(node.st_gid);
    const char *why = ". The user is not in that group";
    char *fix = NULL;
    if (cause == EPERM) {
        why = ". That is a cgroup's doing, as under DevicePolicy=, DeviceAllow= or ProtectClock=";
        fix = g_strdup("quern doctor --unit NAME");
    } else if (cause != EACCES) {
        why = ". The kernel's driver is not answering for it";
        fix = g_strdup("sudo dmesg | tail -n 50");
    } else if (mode_allows(&node)) {
        why = ". Its mode allows that, so SELinux, AppArmor or a nodev mount forbids it";
        fix = g_strdup_printf("sudo dmesg | grep -i 'avc\\|apparmor'; findmnt -T %s", path);
    } else if ((node.st_mode & 060) != 060 || node.st_gid == 0) {
        why = "";
        fix = g_strdup_printf(
            "sudo chgrp video %s && sudo chmod g+rw %s && sudo usermod -aG video %s", path, path,
            user);
    } else if (is_listed_in(node.st_gid)) {
        why = ". The user is in that group, but this process is not";
        fix = g_strdup_printf("newgrp %s  # or log in again, or restart the service", group);
    } else {
        fix = g_strdup_printf("sudo usermod -aG %s %s  # then log in again, or restart the service",
                              group, user);
    }
    QnFinding *finding = qn_find(findings, "nodes", QN_FINDING_FAILED,
                                 "%s may not open %s (mode %o, group %s): %s%s", user, path,
                                 node.st_mode & 0777, group, g_strerror(cause), why);
    finding->fix = fix;
    return finding;
}

gboolean qn_gpu_find_node_fault(QnFindings *findings, const QnGpu *gpu, unsigned makers)
{
    g_auto(GStrv) nodes = qn_gpu_nodes(gpu, makers);
    const char *failed = NULL;
    int cause = 0;
    guint absent = 0;
    for (char **node = nodes; *node; node++) {
        g_auto(QnFd) fd = open(*node, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0 && errno == ENOENT)
            absent++;
        if (fd < 0 && !failed) {
            cause = errno;
            failed = *node;
        }
    }
    if (!failed)
        return FALSE;
    const gboolean all = absent > 1 && absent == g_strv_length(nodes);
    g_autofree char *paths = all ? g_strjoinv(", ", nodes) : g_strdup(failed);
    qn_finding_explains(cause == ENOENT ? find_absent(findings, gpu, paths, all)
                                        : find_denied(findings, failed, cause),
                        gpu->makers, QN_IN_LISTING);
    return TRUE;
}
