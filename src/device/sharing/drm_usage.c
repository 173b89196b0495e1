#include "device/sharing/drm_usage.h"

/* With a newline before its first line too. Never NULL. */
static char *read_lines(const char *folder, const char *name, const char *leaf)
{
    g_autofree char *path = g_build_filename(folder, name, leaf, NULL);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strconcat("\n", text, NULL);
}

/* What follows `key` at the start of a line, or NULL. */
static const char *value_of(const char *lines, const char *key)
{
    g_autofree char *start = g_strconcat("\n", key, NULL);
    const char *found = strstr(lines, start);
    return found ? found + strlen(start) + strspn(found + strlen(start), " \t") : NULL;
}

static uint64_t number_of(const char *lines, const char *key)
{
    const char *value = value_of(lines, key);
    char *unit = NULL;
    const uint64_t number = g_ascii_strtoull(value ? value : "", &unit, 10);
    return number << (g_str_has_prefix(unit, " KiB")   ? 10
                      : g_str_has_prefix(unit, " MiB") ? 20
                                                       : 0);
}

/* Several descriptors may stand for one client of the driver's. */
static gboolean from_descriptors(const char *root, const char *pci, QnPid pid, uint64_t *bytes)
{
    /* amdgpu's older and newer key, i915's and xe's. */
    static const char *const keys[] = {
        "drm-memory-vram:", "drm-total-vram:", "drm-total-local0:", "drm-total-vram0:"};
    g_autofree char *folder = g_strdup_printf("%s/proc/%d/fdinfo", root, pid);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    g_autoptr(GHashTable) clients = g_hash_table_new(NULL, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        g_autofree char *lines = read_lines(folder, name, NULL);
        const char *card = value_of(lines, "drm-pdev:");
        size_t key = 0;
        while (key < G_N_ELEMENTS(keys) && !value_of(lines, keys[key]))
            key++;
        if (card && g_str_has_prefix(card, pci) && key < G_N_ELEMENTS(keys) &&
            g_hash_table_add(clients, GSIZE_TO_POINTER(number_of(lines, "drm-client-id:"))))
            *bytes += number_of(lines, keys[key]);
    }
    return g_hash_table_size(clients) > 0;
}

/* ROCm's own account, in which a card goes by a number. */
static gboolean from_kfd(const char *root, const char *pci, QnPid pid, uint64_t *bytes)
{
    g_autofree char *kfd = g_build_filename(root, "sys/class/kfd/kfd", NULL);
    g_autofree char *nodes = g_build_filename(kfd, "topology/nodes", NULL);
    g_autoptr(GDir) dir = g_dir_open(nodes, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        g_autofree char *properties = read_lines(nodes, name, "properties");
        const unsigned place = (unsigned)number_of(properties, "location_id ");
        g_autofree char *address =
            g_strdup_printf("%04x:%02x:%02x.%x", (unsigned)number_of(properties, "domain "),
                            place >> 8, place >> 3 & 31, place & 7);
        if (!g_str_equal(address, pci))
            continue;
        g_autofree char *id = read_lines(nodes, name, "gpu_id");
        g_autofree char *file = g_strdup_printf("proc/%d/vram_%s", pid, g_strstrip(id));
        g_autofree char *used = read_lines(kfd, file, NULL);
        *bytes = number_of(used, "");
        return used[1] != '\0';
    }
    return FALSE;
}

/* Some kernels show ROCm's memory in both. */
gboolean qn_drm_process_memory(const char *root, const char *pci, QnPid pid, uint64_t *bytes)
{
    uint64_t by_drm = 0;
    uint64_t by_kfd = 0;
    const gboolean drm_knows = from_descriptors(root, pci, pid, &by_drm);
    const gboolean kfd_knows = from_kfd(root, pci, pid, &by_kfd);
    *bytes = MAX(by_drm, by_kfd);
    return drm_knows || kfd_knows;
}
