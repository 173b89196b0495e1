#include "doctor/host.h"

#include <dlfcn.h>
#include <glob.h>

#include "base/files.h"
#include "io/display.h"
#include "io/text.h"

#define USUAL_FOLDER "/etc/OpenCL/vendors"
#define LIBRARY_FOLDERS "/usr/{lib/*-linux-gnu,lib64,lib,local/lib,local/nvidia/lib64}"

enum {
    MAX_ICD_BYTES = 4096,
};

static const struct {
    unsigned maker;
    const char *part; /* A part of the library's name. */
    const char *name, *package;
    const char *places;
} KNOWN[] = {
    {QN_BY_NVIDIA, "libnvidia-opencl", "nvidia", "nvidia-opencl-icd",
     LIBRARY_FOLDERS "/libnvidia-opencl.so.1"},
    {QN_BY_ROCM, "libamdocl", "amdocl64", "rocm-opencl-icd",
     "{/opt/rocm*/{,opencl/}lib,/opt/amdgpu-pro/lib{64,/*-linux-gnu}," LIBRARY_FOLDERS
     "}/libamdocl64.so*"},
    {QN_BY_INTEL, "libigdrcl", "intel", "intel-opencl-icd",
     LIBRARY_FOLDERS "/intel-opencl/libigdrcl.so"},
    {QN_BY_MESA, "libRusticlOpenCL", "rusticl", "mesa-opencl-icd",
     LIBRARY_FOLDERS "/libRusticlOpenCL.so.1"},
    {QN_BY_MESA, "libMesaOpenCL", "mesa", "mesa-opencl-icd", LIBRARY_FOLDERS "/libMesaOpenCL.so.1"},
    {QN_BY_POCL, "libpocl", "pocl", "pocl-opencl-icd", LIBRARY_FOLDERS "/libpocl.so.?"},
};

const char *qn_driver_package(unsigned maker)
{
    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN); i++) {
        if (KNOWN[i].maker & maker)
            return KNOWN[i].package;
    }
    return NULL;
}

static void driver_free(void *data)
{
    QnDriver *driver = data;
    g_free(driver->origin);
    g_free(driver->library);
    qn_probe_clear(&driver->probe);
    g_free(driver);
}

static void add_driver(GPtrArray *drivers, const char *origin, const char *library)
{
    for (guint i = 0; i < drivers->len; i++) {
        if (g_str_equal(((const QnDriver *)drivers->pdata[i])->library, library))
            return;
    }
    QnDriver *driver = g_new(QnDriver, 1);
    *driver =
        (QnDriver){.origin = g_strdup(origin), .library = g_strdup(library), .maker = QN_BY_OTHER};
    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN); i++)
        driver->maker = strstr(library, KNOWN[i].part) ? KNOWN[i].maker : driver->maker;
    g_ptr_array_add(drivers, driver);
}

/* The variable that replaces the usual folder, or NULL. */
static const char *folder_variable(void)
{
    static const char *const variables[] = {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (g_getenv(variables[i]) && *g_getenv(variables[i]))
            return variables[i];
    }
    return NULL;
}

static const char *folder(void)
{
    return folder_variable() ? g_getenv(folder_variable()) : USUAL_FOLDER;
}

/* A loader takes the file as it is, but for a last newline. */
static void read_icd(QnFindings *findings, const char *path, GPtrArray *drivers)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = qn_file_read(path, MAX_ICD_BYTES, &error);
    g_autoptr(QnText) text = file ? qn_text_new(file, path, &error) : NULL;
    g_autofree char *quoted = qn_shell_word(path);
    const char *library = text && qn_text_lines(text) ? qn_text_line(text, 0) : "";
    if (!*library) {
        const gboolean is_closed = !file && g_file_test(path, G_FILE_TEST_EXISTS);
        qn_finding_cure(
            qn_find(findings, "icd", QN_FINDING_WARNING, "%s%s", error ? error->message : path,
                    error ? "" : " names no library"),
            is_closed ? "sudo chmod a+r %s" : "sudo rm %s  # and install its driver again", quoted);
        return;
    }
    g_autofree char *whole = g_strndup(g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    if (g_str_has_prefix(whole, library) && strstr("\n", whole + strlen(library))) {
        add_driver(drivers, path, library);
        return;
    }
    g_autofree char *shown = g_strescape(whole, NULL);
    g_autofree char *name = qn_shell_word(library);
    qn_finding_cure(
        qn_find(findings, "icd", QN_FINDING_FAILED,
                "%s has \"%.200s\", and a loader takes all of that for the library's name", path,
                shown),
        "echo %s | sudo tee %s", name, quoted);
}

static int by_name(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

static void read_folder(QnFindings *findings, const char *path, GPtrArray *drivers)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) dir = g_dir_open(path, 0, &error);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        if (g_str_has_suffix(name, ".icd"))
            g_ptr_array_add(files, g_build_filename(path, name, NULL));
    }
    g_ptr_array_sort(files, by_name);
    for (guint i = 0; i < files->len; i++)
        read_icd(findings, files->pdata[i], drivers);
    g_autofree char *quoted = qn_shell_word(path);
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES))
        qn_finding_cure(
            qn_find(findings, "icd", QN_FINDING_FAILED, "this user may not read %s", path),
            "sudo chmod a+rx %s %s/..", quoted, quoted);
}

static void name_loader(QnFindings *findings)
{
    Dl_info place = {0};
    dladdr(qn_library_linked_function("clGetPlatformIDs"), &place);
    g_autofree char *path = qn_path_absolute(place.dli_fname ? place.dli_fname : "?");
    const char *filenames = g_getenv("OCL_ICD_FILENAMES");
    qn_findings_note(findings, "loader", "%s", path);
    qn_find(findings, "loader", QN_FINDING_OK, "%s, with the drivers of %s%s%s%s%s", path, folder(),
            folder_variable() ? " by " : "", folder_variable() ? folder_variable() : "",
            filenames && *filenames ? " and OCL_ICD_FILENAMES=" : "", filenames ? filenames : "");
}

GPtrArray *qn_drivers_list(QnFindings *findings)
{
    GPtrArray *drivers = g_ptr_array_new_with_free_func(driver_free);
    name_loader(findings);
    const char *filenames = g_getenv("OCL_ICD_FILENAMES");
    g_auto(GStrv) first = g_strsplit(filenames ? filenames : "", ":", -1);
    for (char **library = first; *library; library++) {
        if (**library)
            add_driver(drivers, "OCL_ICD_FILENAMES", *library);
    }
    /* Debian's loader also takes one file, or one library. */
    g_autofree char *usual = g_build_filename(USUAL_FOLDER, folder(), NULL);
    const gboolean is_usual = !strchr(folder(), '/') && g_file_test(usual, G_FILE_TEST_EXISTS);
    if (g_str_has_suffix(folder(), ".icd"))
        read_icd(findings, is_usual ? usual : folder(), drivers);
    else if (strstr(folder(), ".so") && !g_file_test(folder(), G_FILE_TEST_IS_DIR))
        add_driver(drivers, folder_variable(), folder());
    else
        read_folder(findings, folder(), drivers);
    return drivers;
}

static char *first_match(const char *pattern)
{
    glob_t found = {0};
    char *path = glob(pattern, GLOB_BRACE, NULL, &found) == 0 ? g_strdup(found.gl_pathv[0]) : NULL;
    globfree(&found);
    return path;
}

/* Whether the maker's driver is registered in the usual folder, which a variable hides. */
static gboolean is_hidden(unsigned maker)
{
    g_auto(QnFindings) others = qn_findings_new();
    g_autoptr(GPtrArray) usual = g_ptr_array_new_with_free_func(driver_free);
    read_folder(&others, USUAL_FOLDER, usual);
    for (guint i = 0; folder_variable() && i < usual->len; i++) {
        if (((const QnDriver *)usual->pdata[i])->maker == maker)
            return TRUE;
    }
    return FALSE;
}

gboolean qn_drivers_find_unregistered(QnFindings *findings, unsigned makers)
{
    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN); i++) {
        g_autofree char *library = KNOWN[i].maker & makers ? first_match(KNOWN[i].places) : NULL;
        if (!library)
            continue;
        QnFinding *finding =
            qn_find(findings, "icd", QN_FINDING_FAILED,
                    "%s is installed but not registered: no .icd file in %s%s%s names it", library,
                    folder(), folder_variable() ? ", the folder of " : "",
                    folder_variable() ? folder_variable() : "");
        g_autofree char *quoted = qn_shell_word(library);
        g_autofree char *unset =
            folder_variable() ? g_strconcat("unset ", folder_variable(), "\n", NULL) : g_strdup("");
        if (is_hidden(KNOWN[i].maker))
            qn_finding_cure(finding, "unset %s", folder_variable());
        else
            qn_finding_cure(finding,
                            "%ssudo mkdir -p " USUAL_FOLDER "\necho %s | sudo tee " USUAL_FOLDER
                            "/%s.icd",
                            unset, quoted, KNOWN[i].name);
        return TRUE;
    }
    return FALSE;
}

void qn_drivers_find_none(QnFindings *findings)
{
    qn_finding_cure(qn_find(findings, "icd", QN_FINDING_FAILED,
                            "no .icd file in %s names a driver that has a device here", folder()),
                    "sudo apt install %s  # to run on the CPU", qn_driver_package(QN_BY_POCL));
}
