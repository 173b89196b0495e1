/* Fuzzes what users type: work lines, command lines, config.txt and variables. */
#include "base/units.h"
#include "cli/compat/compat.h"
#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "fuzz/fuzz_sandbox.h"
#include "io/text.h"
#include "residue/ring.h"
#include "run/line_index.h"
#include "run/workfile.h"
#include "workloads/workloads.h"

static void read_line(const char *line)
{
    g_assert(g_utf8_validate(line, -1, NULL));
    g_autoptr(GError) error = NULL;
    g_autoptr(QnJob) job = qn_workloads_parse_line(line, &(QnArgs){0}, &error);
    answered(job != NULL, &error);
    qn_line_is_work(line);
    g_autofree char *rest = qn_line_rest(line);
    g_autoptr(QnJob) next = rest ? qn_workloads_parse_line(rest, &(QnArgs){0}, NULL) : NULL;
    g_assert(!rest || (next && !g_str_has_prefix(next->id, "pm1")));
    qn_parse_size("size", line, &(uint64_t){0}, NULL);
    qn_faults_parse(&(QnFaults){0}, line, NULL);
    QnShape shape;
    if (qn_shape_parse(line, &shape, NULL))
        g_assert(qn_ring_bytes(&shape, 1) > qn_shape_words(&shape));
}

/* A work file. Its lines are also taken for sizes, faults and shapes. */
void fuzz_lines(GBytes *input)
{
    g_autoptr(QnText) text = qn_text_new(input, "input", NULL);
    for (size_t i = 0; text && i < qn_text_lines(text); i++) {
        read_line(qn_text_line(text, i));
        g_auto(QnEdit) edit = qn_text_edit_line(text, i, NULL, "#done");
        g_assert(g_bytes_get_size(edit.compact) < g_bytes_get_size(input));
        g_assert(g_bytes_get_size(edit.same_size) == g_bytes_get_size(input));
    }
}

/* These make up their data, which takes seconds. */
static gboolean is_large_benchmark(const CommandLine *line)
{
    static const char *const large[] = {"w1",     "w2",    "w2-jackknife", "w3",   "a",
                                        "b",      "usual", "filterbank",   "long", "voltages",
                                        "resamp", "demod", "segments",     NULL};
    const char *const *operands = line->args.operands;
    if (line->command.run != bench_command.run)
        return FALSE;
    g_autofree char *name = operands[0] && operands[1] ? g_ascii_strdown(operands[1], -1) : NULL;
    return name ? g_strv_contains(large, name) : !operands[0] || qn_workload_named(operands[0]);
}

static void check_line(const CommandLine *line)
{
    const Command *command = &line->command;
    g_autoptr(GError) error = NULL;
    qn_run_options_read(&(QnRunOptions){0}, &line->args);
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        if ((*workload)->lines.check_options)
            answered((*workload)->lines.check_options(&line->args, &error), &error);
    }
    if (command->check && !is_large_benchmark(line))
        answered(command->check(&line->args, &error), &error);
    if (command->workload) {
        g_autoptr(QnJob) job = command->workload->parse(command->workload, &line->args, &error);
        answered(job != NULL, &error);
    }
}

/* The words, config.txt, and a file "list" for them to name. Only `add` is run, as that is how it
 * reads its command; and not if it could look for devices or write to another folder. */
void fuzz_commands(GBytes *input)
{
    g_autoptr(GBytes) safe = confined(g_bytes_ref(input));
    g_autofree char *text = input_text(safe, 0);
    g_auto(GStrv) argv = split_words(text);
    put_file("config.txt", input_part(safe, 1));
    put_file("list", input_part(safe, 2));
    g_autoptr(GError) error = NULL;
    g_auto(Translation) translation;
    answered(compat_translate(argv, &translation, &error), &error);
    const GPtrArray *words = translation.words;
    g_auto(CommandLine) line;
    if (!answered(command_line_parse(&line, (char **)words->pdata, &error) &&
                      command_line_parse_values(&line, &error),
                  &error) ||
        !line.has_command)
        return;
    check_line(&line);
    if (line.command.run == add_command.run && !strstr(text, "--d") && !strstr(text, "bench"))
        run_command_line(&line);
}

static const char *const VARIABLES[] = {
    "QUERN_VRAM_BUDGET", "QUERN_INJECT",         "QUERN_CAP_BYTES",      "QUERN_LEDGER_DIR",
    "QUERN_CACHE_DIR",   QN_VISIBLE_DEVICES,     "NOTIFY_SOCKET",        "WATCHDOG_USEC",
    "WATCHDOG_PID",      "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "OPENCL_LAYERS",
    "OCL_ICD_FILENAMES", "OCL_ICD_VENDORS",      "POCL_CACHE_DIR",       "XDG_CACHE_HOME",
};

/* Those that `environment` lacks are unset. */
static void set_variables(char **environment)
{
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++) {
        const char *value = g_environ_getenv(environment, VARIABLES[i]);
        if (value)
            g_setenv(VARIABLES[i], value, TRUE);
        else
            g_unsetenv(VARIABLES[i]);
    }
}

static void stop_and_end_workers(void *unused)
{
    (void)unused;
    qn_stop_request(sandbox.rt);
    for (unsigned i = 0; i < sandbox.n_workers; i++)
        qn_fd_close(&sandbox.workers[i].channel);
}

/* The jobs and throughput records of a queue, a command that reads some of its words only as it
 * runs, a NAME=VALUE on each line, and a file that is both "list" and a job's log. */
void fuzz_settings(GBytes *input)
{
    static const char *const commands[] = {
        "run",   "cap",    "stress", "bench", "top",    "devices", "log",   "cancel",
        "retry", "doctor", "gfn",    "pause", "resume", "reorder", "clear", NULL};
    g_autoptr(GBytes) safe = without_paths(g_bytes_ref(input));
    g_autofree char *text = input_text(safe, 2);
    g_auto(GStrv) argv = split_words(text);
    if (!*argv)
        return;
    g_auto(CommandLine) line;
    if (!command_line_parse(&line, argv, NULL) || !command_line_parse_values(&line, NULL) ||
        !line.has_command || !g_strv_contains(commands, line.command.name) ||
        is_large_benchmark(&line) || qn_args_has(&line.args, "follow"))
        return;
    put_store(safe, FALSE);
    put_file("list", input_part(safe, 4));
    put_file("logs/1.log", input_part(safe, 4));
    g_autofree char *settings = input_text(safe, 3);
    g_auto(GStrv) environment = g_strsplit(settings, "\n", -1);
    g_auto(GStrv) before = g_get_environ();
    set_variables(environment);
    sandbox.on_poll = stop_and_end_workers;
    run_command_line(&line);
    set_variables(before);
}
