/* A libFuzzer target for quern's parsers, which scripts/fuzz builds and runs. FUZZ_READER names one
 * reader; without it, each input goes to all. */
#include "fuzz_readers.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "support.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    void (*read)(GBytes *input);
} READERS[] = {
    {"lines", fuzz_lines},       {"commands", fuzz_commands},     {"gimps", fuzz_gimps},
    {"genefer", fuzz_genefer},   {"sealed", fuzz_sealed_files},   {"states", fuzz_states},
    {"journals", fuzz_journals}, {"messages", fuzz_messages},     {"status", fuzz_status},
    {"cards", fuzz_cards},       {"tables", fuzz_tables},         {"fits", fuzz_fits},
    {"radio", fuzz_radio},       {"psrfits", fuzz_psrfits},       {"par", fuzz_par},
    {"sfts", fuzz_sfts},         {"app-config", fuzz_app_config}, {"boinc", fuzz_boinc},
    {"units", fuzz_units},       {"doctor", fuzz_doctor},
};

static gboolean is_wanted(size_t index)
{
    const char *name = g_getenv("FUZZ_READER");
    return !name || !*name || g_str_equal(name, READERS[index].name);
}

/* For a name that is none, it lists those that are. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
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
        g_assert_no_errno(fchdir(home));
    }
    return 0;
}
