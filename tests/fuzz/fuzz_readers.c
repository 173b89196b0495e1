/* A libFuzzer target for quern's parsers, which scripts/fuzz builds and runs. FUZZ_READER names one
 * reader; without it, each input goes to all that are quick. */
#include "fuzz/fuzz_readers.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/files.h"
#include "fuzz/fuzz_sandbox.h"
#include "support/support.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    void (*read)(GBytes *input);
    gboolean only_by_name; /* It has threads or a device, so its runs are slow and do not repeat. */
} READERS[] = {
    {"lines", fuzz_lines, FALSE},
    {"commands", fuzz_commands, FALSE},
    {"settings", fuzz_settings, TRUE},
    {"gimps", fuzz_gimps, FALSE},
    {"genefer", fuzz_genefer, FALSE},
    {"sealed", fuzz_sealed_files, FALSE},
    {"states", fuzz_states, FALSE},
    {"prime-resumes", fuzz_prime_resumes, TRUE},
    {"search-resumes", fuzz_search_resumes, TRUE},
    {"journals", fuzz_journals, FALSE},
    {"messages", fuzz_messages, FALSE},
    {"status", fuzz_status, FALSE},
    {"supervisor", fuzz_supervisor, TRUE},
    {"orders", fuzz_orders, TRUE},
    {"cards", fuzz_cards, FALSE},
    {"drivers", fuzz_drivers, TRUE},
    {"machine", fuzz_machine, TRUE},
    {"tables", fuzz_tables, FALSE},
    {"fits", fuzz_fits, FALSE},
    {"npy", fuzz_npy, FALSE},
    {"expressions", fuzz_expressions, FALSE},
    {"radio", fuzz_radio, FALSE},
    {"psrfits", fuzz_psrfits, FALSE},
    {"par", fuzz_par, FALSE},
    {"spk", fuzz_spk, FALSE},
    {"sfts", fuzz_sfts, FALSE},
    {"app-config", fuzz_app_config, FALSE},
    {"boinc", fuzz_boinc, FALSE},
    {"slot", fuzz_slot, TRUE},
    {"units", fuzz_units, FALSE},
    {"doctor", fuzz_doctor, FALSE},
};

static gboolean is_wanted(size_t index)
{
    const char *name = g_getenv("FUZZ_READER");
    return name && *name ? g_str_equal(name, READERS[index].name) : !READERS[index].only_by_name;
}

/* GLib ends by a trap, for which libFuzzer would save no input. */
static void abort_on_trap(int signal)
{
    (void)signal;
    abort();
}

/* For a name that is none, it lists those that are. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    signal(SIGTRAP, abort_on_trap);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++) {
        if (is_wanted(i))
            return 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++)
        puts(READERS[i].name);
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new(data, size);
    g_auto(QnFd) home = open(".", O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < G_N_ELEMENTS(READERS); i++) {
        if (!is_wanted(i))
            continue;
        g_autoptr(Scratch) dir = scratch_new();
        g_assert_no_errno(chdir(dir));
        READERS[i].read(input);
        sandbox_clear();
        g_assert_no_errno(fchdir(home));
    }
    return 0;
}
