/* doctor.c: the walk over a host. Each driver is first tried alone, so that a crashing driver can
 * be named, and does not hide the others. */
#include "doctor/doctor.h"

#include "device/info.h"
#include "doctor/host.h"
#include "io/display.h"

typedef struct {
    const QnExamination *how;
    QnFindings *findings;
    GPtrArray *drivers;
    GArray *gpus;
    unsigned registered, present; /* Makers with a driver; and with a GPU that is not offered. */
    unsigned devices, working_gpus;
    gboolean any_fatal; /* Some driver takes down every program that loads it. */
} Walk;

static void walk_clear(Walk *walk)
{
    g_ptr_array_unref(walk->drivers);
    g_array_unref(walk->gpus);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

static gboolean is_gpu(const json_t *device)
{
    return json_is_true(json_object_get(device, "gpu"));
}

static unsigned count_gpus(const QnDriver *driver)
{
    unsigned count = 0;
    for (size_t i = 0; i < json_array_size(driver->probe.devices); i++)
        count += is_gpu(json_array_get(driver->probe.devices, i)) ? 1 : 0;
    return count;
}

static gboolean probe_drivers(Walk *walk, GError **error)
{
    for (guint i = 0; i < walk->drivers->len; i++) {
        QnDriver *driver = walk->drivers->pdata[i];
        if (!qn_probe_run(walk->how, driver->library, NULL, "driver", driver->library,
                          &driver->probe, error))
            return FALSE;
        walk->registered |= driver->maker;
        walk->devices += (unsigned)json_array_size(driver->probe.devices);
        walk->working_gpus += count_gpus(driver);
        walk->any_fatal |= driver->probe.crashed || driver->probe.hung;
    }
    return TRUE;
}

/* GPUs on the bus */

typedef struct {
    gboolean offered;
    gboolean has_sibling; /* The GPU's driver offers another GPU. */
    gboolean is_broken;   /* The GPU's driver fails in a way that no node explains. */
} Standing;

static Standing standing_of(const Walk *walk, const QnGpu *gpu)
{
    Standing standing = {0};
    for (guint i = 0; i < walk->drivers->len; i++) {
        const QnDriver *driver = walk->drivers->pdata[i];
        const gboolean is_its_driver = (driver->maker & gpu->makers) != 0;
        for (size_t k = 0; k < json_array_size(driver->probe.devices); k++) {
            const json_t *device = json_array_get(driver->probe.devices, k);
            const char *pci = qn_json_get_text(device, "pci");
            standing.offered |= pci ? g_str_equal(pci, gpu->pci) : is_its_driver && is_gpu(device);
            standing.has_sibling |= is_its_driver && is_gpu(device);
        }
        standing.is_broken |=
            is_its_driver && (driver->probe.hung || g_strcmp0(driver->probe.step, "library") == 0);
    }
    return standing;
}

static void find_missing_driver(Walk *walk, const QnGpu *gpu, QnFindingStatus status)
{
    const gboolean has_mesa = (walk->registered & gpu->makers) != 0;
    QnFinding *finding =
        qn_find(walk->findings, "gpu", status, "the %s GPU at %s has no OpenCL driver%s",
                gpu->vendor, gpu->pci, has_mesa ? " but Mesa's, which does not offer it" : "");
    qn_finding_cure(finding, "sudo apt install %s%s%s", qn_driver_package(gpu->makers),
                    has_mesa ? "  # or: export RUSTICL_ENABLE=" : "",
                    !has_mesa                  ? ""
                    : gpu->makers & QN_BY_ROCM ? "radeonsi"
                                               : "iris");
}

/* If another GPU works, a GPU that nobody has set up is no fault: most processors contain one. */
static void examine_gpu(Walk *walk, const QnGpu *gpu)
{
    const Standing standing = standing_of(walk, gpu);
    const unsigned own = gpu->makers & ~QN_BY_MESA;
    const QnFindingStatus status =
        walk->working_gpus && !(walk->registered & own) ? QN_FINDING_OK : QN_FINDING_WARNING;
    const char *state = standing.offered       ? "is offered by OpenCL"
                        : standing.has_sibling ? "is not offered, though another of its driver's is"
                        : g_strcmp0(gpu->module, "vfio-pci") == 0
                            ? "is set aside for a virtual machine"
                            : NULL;
    walk->present |= state ? 0 : gpu->makers;
    if (state)
        qn_find(walk->findings, "gpu", QN_FINDING_OK, "the %s GPU at %s %s", gpu->vendor, gpu->pci,
                state);
    if (state || standing.is_broken || qn_gpu_find_module_fault(walk->findings, gpu, status))
        return;
    if (status && walk->registered & gpu->makers &&
        qn_gpu_find_node_fault(walk->findings, gpu, walk->registered))
        return;
    if (!(walk->registered & own) &&
        !(status && qn_drivers_find_unregistered(walk->findings, gpu->makers & ~walk->registered)))
        find_missing_driver(walk, gpu, status);
}

/* Drivers */

static void cure_driver(QnFinding *finding, const QnDriver *driver)
{
    const char *package = qn_driver_package(driver->maker);
    g_autofree char *quoted = qn_shell_word(driver->origin);
    g_autofree char *removal = strchr(driver->origin, '/')
                                   ? g_strdup_printf("sudo mv %s %s.off", quoted, quoted)
                                   : g_strconcat("unset ", driver->origin, NULL);
    if (driver->maker == QN_BY_NVIDIA && g_strcmp0(driver->probe.step, "library") != 0)
        qn_finding_cure(finding,
                        "nvidia-smi  # if the module and the library differ in version, reboot");
    else if (package)
        qn_finding_cure(finding, "sudo apt install --reinstall %s  # or do without it: %s", package,
                        removal);
    else
        qn_finding_cure(finding, "%s", removal);
}

static void name_devices(Walk *walk, const QnDriver *driver)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(driver->probe.devices); i++) {
        const json_t *device = json_array_get(driver->probe.devices, i);
        g_string_append_printf(names, "%s%s (%s, driver %s)", i ? ", " : "",
                               qn_json_get_text(device, "name"), is_gpu(device) ? "GPU" : "no GPU",
                               qn_json_get_text(device, "driver"));
    }
    qn_findings_note(walk->findings, driver->library, "%s", names->str);
    qn_find(walk->findings, "driver", QN_FINDING_OK, "%s, of %s, offers %s", driver->library,
            driver->origin, names->str);
}

/* A variable is to blame only if the driver works without it. */
static gboolean find_harmful_variable(const Walk *walk, const QnDriver *driver, const char *symptom)
{
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES",
                                        "ROCR_VISIBLE_DEVICES",
                                        "GPU_DEVICE_ORDINAL",
                                        "HSA_OVERRIDE_GFX_VERSION",
                                        "POCL_DEVICES",
                                        "OPENCL_LAYERS",
                                        "LD_PRELOAD"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_auto(QnProbe) probe = {0};
        if (!g_getenv(names[i]) ||
            !qn_probe_run(walk->how, driver->library, names[i], "driver", driver->library, &probe,
                          NULL) ||
            probe.step)
            continue;
        qn_finding_cure(qn_find(walk->findings, "variable", QN_FINDING_FAILED,
                                "with %s='%s', %s; without, it works", names[i], g_getenv(names[i]),
                                symptom),
                        "unset %s", names[i]);
        return TRUE;
    }
    return FALSE;
}

static void examine_driver(Walk *walk, const QnDriver *driver)
{
    const QnProbe *probe = &driver->probe;
    if (!probe->step) {
        name_devices(walk, driver);
        return;
    }
    const gboolean is_absent =
        g_str_equal(probe->step, "library") && !probe->crashed && !probe->hung;
    const gboolean is_needed =
        (driver->maker & ((walk->present & ~QN_BY_MESA) | QN_BY_POCL | QN_BY_OTHER)) != 0;
    const gboolean is_idle = !is_needed && !is_absent && !probe->crashed && !probe->hung;
    g_autofree char *symptom = g_strdup_printf("%s, of %s, %s: %s", driver->library, driver->origin,
                                               is_idle     ? "has no hardware here"
                                               : is_absent ? "does not load"
                                                           : "fails",
                                               probe->symptom);
    qn_findings_note(walk->findings, driver->library, "no device");
    const gboolean is_missing = is_absent && strstr(probe->symptom, "No such file");
    if (!is_idle && !is_missing && !probe->hung &&
        (find_harmful_variable(walk, driver, symptom) ||
         qn_findings_blame(walk->findings, driver->maker, is_absent ? QN_IN_LOADING : QN_IN_LISTING,
                           symptom)))
        return;
    const gboolean is_harmless =
        walk->devices > 0 && !(driver->maker & walk->present) && !probe->crashed && !probe->hung;
    cure_driver(qn_find(walk->findings, is_absent ? "library" : "driver",
                        is_idle       ? QN_FINDING_OK
                        : is_harmless ? QN_FINDING_WARNING
                                      : QN_FINDING_FAILED,
                        "%s", symptom),
                driver);
}

static void examine_order(const Walk *walk)
{
    const QnDriver *first = walk->drivers->len ? walk->drivers->pdata[0] : NULL;
    if (first && g_str_equal(first->origin, "OCL_ICD_FILENAMES") && !first->probe.step &&
        !count_gpus(first) && walk->working_gpus)
        qn_finding_cure(
            qn_find(walk->findings, "order", QN_FINDING_WARNING,
                    "OCL_ICD_FILENAMES puts %s, which has no GPU, first. With Khronos' or CUDA's "
                    "loader, a program that takes platform 0 then runs on the CPU; quern does not",
                    first->library),
            "unset OCL_ICD_FILENAMES");
}

/* An .icd file that is unsound may be all that is wrong. */
static void explain_emptiness(const Walk *walk)
{
    if (qn_findings_have_failed(walk->findings))
        return;
    for (guint i = 0; i < walk->findings->list->len; i++) {
        QnFinding *finding = walk->findings->list->pdata[i];
        if (finding->status &&
            g_strv_contains((const char *const[]){"icd", "gpu", "kernel-module", NULL},
                            finding->check))
            finding->status = QN_FINDING_FAILED;
    }
    if (!qn_findings_have_failed(walk->findings) &&
        !qn_drivers_find_unregistered(walk->findings, QN_BY_POCL & ~walk->registered))
        qn_drivers_find_none(walk->findings);
}

/* Devices */

static void find_device_fault(const Walk *walk, const QnDriver *driver, const char *name,
                              const QnProbe *probe)
{
    const char *check = g_intern_string(probe->step);
    g_autofree char *symptom = g_strdup_printf("%s: %s", name, probe->symptom);
    if (g_str_equal(check, "grant") && !probe->crashed && !probe->hung)
        qn_finding_cure(qn_find(walk->findings, check, QN_FINDING_WARNING,
                                "not tried, for want of memory: %s", probe->symptom),
                        "quern devices  # shows who holds it");
    else if (probe->hung ||
             (!probe->crashed && !probe->call_failed) || /* A wrong answer is the device's own. */
             !qn_findings_blame(walk->findings, driver->maker, QN_IN_WORKING, symptom))
        qn_finding_cure(qn_find(walk->findings, check, QN_FINDING_FAILED, "%s", symptom),
                        "sudo dmesg | tail -n 50  # then try stock clocks with `quern stress`, a "
                        "reboot, or another version of the driver");
}

static gboolean examine_device(const Walk *walk, const QnDriver *driver, const json_t *device,
                               GError **error)
{
    const char *name = qn_json_get_text(device, "name");
    g_auto(QnProbe) probe;
    qn_log(walk->how->rt, QN_LOG_INFO,
           "trying %s; the first time, its kernels take a while to compile", name);
    if (!qn_probe_run(walk->how, driver->library, NULL, "device", qn_json_get_text(device, "id"),
                      &probe, error))
        return FALSE;
    for (size_t i = 0; i < json_array_size(probe.passed); i++) {
        const json_t *step = json_array_get(probe.passed, i);
        qn_find(walk->findings, g_intern_string(qn_json_get_text(step, "step")), QN_FINDING_OK,
                "%s%s%s", i ? "" : name, i ? "" : ": ", qn_json_get_text(step, "detail"));
    }
    if (probe.step)
        find_device_fault(walk, driver, name, &probe);
    return TRUE;
}

static const json_t *twin_of(const QnProbe *together, const json_t *device)
{
    for (size_t i = 0; i < json_array_size(together->devices); i++) {
        const json_t *other = json_array_get(together->devices, i);
        if (json_equal(json_object_get(other, "id"), json_object_get(device, "id")))
            return other;
    }
    return NULL;
}

/* If the drivers could not be probed together, each driver's best device is chosen. */
static gboolean is_chosen(const QnProbe *together, const json_t *device)
{
    return json_is_true(json_object_get(
        json_array_size(together->devices) ? twin_of(together, device) : device, "chosen"));
}

static void find_drivers_left_out(const Walk *walk, const QnProbe *together)
{
    for (guint i = 0; i < walk->drivers->len && !g_getenv(QN_VISIBLE_DEVICES); i++) {
        const QnDriver *driver = walk->drivers->pdata[i];
        const json_t *device = json_array_get(driver->probe.devices, 0);
        g_autofree char *quoted = qn_shell_word(driver->library);
        if (device && !twin_of(together, device))
            qn_finding_cure(qn_find(walk->findings, "loader", QN_FINDING_FAILED,
                                    "%s works alone, but this loader does not take it from %s, so "
                                    "programs do not get %s",
                                    driver->library, driver->origin,
                                    qn_json_get_text(device, "name")),
                            "echo %s | sudo tee /etc/OpenCL/vendors/added.icd", quoted);
    }
}

static gboolean examine_together(const Walk *walk, QnProbe *together, GError **error)
{
    if (walk->any_fatal)
        return TRUE;
    if (!qn_probe_run(walk->how, NULL, NULL, "all", walk->how->wanted, together, error))
        return FALSE;
    if (g_strcmp0(together->step, "choice") == 0)
        qn_finding_cure(qn_find(walk->findings, "choice", QN_FINDING_FAILED,
                                "no device matches '%s'", walk->how->wanted),
                        "quern devices");
    else if (together->step)
        qn_finding_cure(qn_find(walk->findings, "loader", QN_FINDING_FAILED,
                                "each driver works alone, but as programs get them, %s",
                                together->symptom),
                        "unset OCL_ICD_VENDORS OCL_ICD_FILENAMES QUERN_VISIBLE_DEVICES  # or take "
                        ".icd files away one by one");
    else
        find_drivers_left_out(walk, together);
    return TRUE;
}

static gboolean examine_devices(const Walk *walk, GError **error)
{
    g_auto(QnProbe) together = {0};
    if (!examine_together(walk, &together, error))
        return FALSE;
    g_autoptr(GHashTable) tried = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < walk->drivers->len; i++) {
        const QnDriver *driver = walk->drivers->pdata[i];
        for (size_t k = 0; k < json_array_size(driver->probe.devices); k++) {
            const json_t *device = json_array_get(driver->probe.devices, k);
            if (is_chosen(&together, device) &&
                g_hash_table_add(tried, (void *)qn_json_get_text(device, "id")) &&
                !examine_device(walk, driver, device, error))
                return FALSE;
        }
    }
    return TRUE;
}

gboolean qn_examine_host(const QnExamination *how, QnFindings *findings, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!qn_opencl_load(&failure)) {
        qn_finding_cure(qn_find(findings, "loader", QN_FINDING_FAILED, "%s", failure->message),
                        "sudo apt install " QN_LOADER_PACKAGE);
        return TRUE;
    }
    g_auto(Walk) walk = {.how = how,
                         .findings = findings,
                         .drivers = qn_drivers_list(findings),
                         .gpus = qn_gpus_list()};
    if (!probe_drivers(&walk, error))
        return FALSE;
    qn_examine_identity(findings);
    for (guint i = 0; i < walk.gpus->len; i++)
        examine_gpu(&walk, &g_array_index(walk.gpus, QnGpu, i));
    if (walk.gpus->len == 0)
        qn_find(findings, "gpu", QN_FINDING_OK, "the PCI bus shows none of NVIDIA, AMD or Intel");
    qn_examine_folders(findings, how->rt, walk.registered);
    qn_examine_limits(findings);
    for (guint i = 0; i < walk.drivers->len; i++)
        examine_driver(&walk, walk.drivers->pdata[i]);
    examine_order(&walk);
    if (walk.devices == 0)
        explain_emptiness(&walk);
    return walk.devices == 0 || examine_devices(&walk, error);
}
