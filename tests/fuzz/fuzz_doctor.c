/* Fuzzes what `quern doctor` reads: units, .icd files, a saved report and what its children print.
 */
#include "doctor/child.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"

gboolean __wrap_qn_child_run(QnRuntime *rt, const QnChildOrder *order, QnChildRun *run,
                             GError **error);

static GString *printed_to(const char *path)
{
    gsize size = 0;
    g_autofree char *text = read_file(".", path, &size);
    return g_string_new_len(text, (gssize)size);
}

/* The linker puts this in the place of qn_child_run. A child has printed what these files hold. */
gboolean __wrap_qn_child_run(QnRuntime *rt, const QnChildOrder *order, QnChildRun *run,
                             GError **error)
{
    (void)rt, (void)error;
    const gboolean tries_device = g_strv_contains(order->spawn.words, "device");
    *run = (QnChildRun){.out = printed_to(tries_device ? "device.out" : "out"),
                        .err = printed_to("err")};
    run->hung = run->err->len % 4 == 1;
    return TRUE;
}

static void examine(const char *words)
{
    g_setenv("OCL_ICD_VENDORS", "./vendors", TRUE);
    run_words(words);
}

/* A unit and a drop-in; or what `systemctl show` prints. */
void fuzz_units(GBytes *input)
{
    g_autofree char *text = input_text(input, 0);
    const gboolean is_shown = strstr(text, "LoadState=loaded\n") != NULL;
    put_file(is_shown ? "out" : "a.service", input_part(input, 0));
    put_file("a.service.d/b.conf", input_part(input, 1));
    examine("quern doctor --unit a.service");
}

/* These files. */
void fuzz_doctor(GBytes *input)
{
    static const char *const paths[] = {"vendors/a.icd", "out", "device.out", "err", "saved.json"};
    for (unsigned i = 0; i < G_N_ELEMENTS(paths); i++)
        put_file(paths[i], input_part(input, i));
    g_autoptr(GBytes) saved = input_part(input, G_N_ELEMENTS(paths) - 1);
    examine(g_bytes_get_size(saved) ? "quern doctor --compare saved.json" : "quern doctor --json");
}
