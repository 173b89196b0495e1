/* Fuzzes BOINC's files: app_config.xml, a data folder and a task's slot. */
#include "boinc/forecast.h"
#include "boinc/options.h"
#include "boinc/slot.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "fuzz/fuzz_sandbox.h"

enum {
    CHANNELS = 8,
    CHANNEL_BYTES = 1024,
    HEARTBEAT = 4,
};

static void check_forecast(QnClient *client)
{
    g_autofree QnProspect *prospects = qn_forecast(client);
    for (guint i = 0; i < client->tasks->len; i++)
        g_assert((prospects[i].fate == QN_FATE_RUNS) == (prospects[i].reason == NULL));
}

/* With the words of the input's first part after those. */
static void explain(const char *first_words, GBytes *input)
{
    g_autoptr(GBytes) part = confined(input_part(input, 0));
    g_autofree char *more = input_text(part, 0);
    g_autofree char *words = g_strconcat("quern explain ", first_words, " ", more, NULL);
    g_auto(GStrv) argv = split_words(g_strchomp(words));
    g_auto(CommandLine) line;
    if (!command_line_parse(&line, argv, NULL) || !command_line_parse_values(&line, NULL))
        return;
    run_command_line(&line);
    g_autoptr(QnClient) client = qn_client_from_args(&line.args, NULL);
    if (client)
        check_forecast(client);
}

/* The options of `quern explain`, and the file. */
void fuzz_app_config(GBytes *input)
{
    g_autoptr(GBytes) file = input_part(input, 1);
    g_autoptr(GError) error = NULL;
    g_autoptr(QnAppConfig) config = qn_app_config_new(file, "input", QN_READ_AS_MEANT, &error);
    answered(config != NULL, &error);
    put_file("a.xml", g_bytes_ref(file));
    explain("a.xml", input);
}

static void read_slot(void)
{
    g_free(qn_boinc_resolve(g_strdup("link")));
    QnRuntime rt = {0};
    g_autoptr(GError) error = NULL;
    QnBoinc *boinc = qn_boinc_new(&rt, &error);
    g_autoptr(GPtrArray) devices = g_ptr_array_new();
    QnDeviceInfo card = {.vendor = QN_VENDOR_NVIDIA, .name = "card", .platform = "platform"};
    g_ptr_array_add(devices, &card);
    if (answered(boinc != NULL, &error))
        answered(qn_boinc_device(boinc, devices, &error) != NULL, &error);
    qn_boinc_free(boinc);
}

/* The options of `quern explain`, and then those of these files that are not empty. */
void fuzz_boinc(GBytes *input)
{
    static const char *const paths[] = {
        "client_state.xml",        "cc_config.xml",
        "global_prefs.xml",        "global_prefs_override.xml",
        "projects/p/app_info.xml", "projects/p/app_config.xml",
        "init_data.xml",           "link",
    };
    for (unsigned i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(GBytes) file = input_part(input, i + 1);
        if (g_bytes_get_size(file))
            put_file(paths[i], g_steal_pointer(&file));
    }
    explain("--boinc-dir .", input);
    read_slot();
}

/* The client's channels in shared memory, one in each part. */
void fuzz_slot(GBytes *input)
{
    static const char init[] = "<app_init_data></app_init_data>";
    put_file("init_data.xml", g_bytes_new_static(init, strlen(init)));
    char channels[CHANNELS][CHANNEL_BYTES] = {{0}};
    for (unsigned i = 0; i < CHANNELS; i++) {
        g_autoptr(GString) text = string_of(input_part(input, i));
        memcpy(channels[i], text->str, MIN(text->len, CHANNEL_BYTES));
    }
    channels[HEARTBEAT][0] |= 1;
    put_file("boinc_mmap_file", g_bytes_new(channels, sizeof channels));
    g_autoptr(GMappedFile) shared = g_mapped_file_new("boinc_mmap_file", FALSE, NULL);
    const volatile char *is_unread =
        g_mapped_file_get_contents(shared) + (size_t)HEARTBEAT * CHANNEL_BYTES;
    QnRuntime rt = {.log = drop_message};
    QnBoinc *boinc = qn_boinc_new(&rt, NULL);
    qn_boinc_progress(boinc, &(QnProgress){.done = 1, .total = 2});
    qn_boinc_start(boinc);
    while (*is_unread)
        g_thread_yield();
    qn_boinc_free(boinc);
}
