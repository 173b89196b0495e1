/* Fuzzes BOINC's files: app_config.xml, a data folder and a task's slot. */
#include "fuzz_input.h"
#include "fuzz_readers.h"
#include "hosts/boinc.h"
#include "queue/boinc/forecast.h"
#include "queue/boinc/options.h"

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
    if (!command_line_parse(&line, (int)g_strv_length(argv), argv, NULL))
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
