/* Fuzzes what users type: work lines, command lines and config.txt. */
#include "base/text.h"
#include "base/units.h"
#include "cli/front.h"
#include "cli/options.h"
#include "fuzz_input.h"
#include "fuzz_readers.h"
#include "residue/ring.h"
#include "task/workfile.h"
#include "workloads/workloads.h"

static void read_line(const char *line)
{
    g_assert(g_utf8_validate(line, -1, NULL));
    g_autoptr(GError) error = NULL;
    g_autoptr(QnJob) job = qn_workloads_parse_line(line, &(QnArgs){0}, &error);
    answered(job != NULL, &error);
    qn_workfile_is_work(line);
    g_autofree char *rest = qn_workloads_lines.rest_of(line);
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
        g_autoptr(GBytes) rest = qn_text_replace_line(text, i, NULL);
        g_assert(g_bytes_get_size(rest) < g_bytes_get_size(input));
    }
}

/* The benchmark of a workload with files makes up their data, which takes seconds. */
static gboolean is_slow_to_check(const CommandLine *line)
{
    const char *name = line->command.run == bench_command.run ? line->args.operands[0] : NULL;
    return name && qn_workload_named(name) && qn_workload_named(name)->prepare;
}

static void check_line(const CommandLine *line)
{
    const Command *command = &line->command;
    g_autoptr(GError) error = NULL;
    answered(read_task_options(&line->args, &(QnHost){0}, &error), &error);
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        if ((*workload)->check_options)
            answered((*workload)->check_options(&line->args, &error), &error);
    }
    if (command->check && !is_slow_to_check(line))
        answered(command->check(&line->args, &error), &error);
    if (command->workload) {
        g_autoptr(QnJob) job = command->workload->parse(&line->args, &error);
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
    answered(front_translate(argv, &translation, &error), &error);
    const GPtrArray *words = translation.words;
    g_auto(CommandLine) line;
    if (!answered(command_line_parse(&line, (int)words->len - 1, (char **)words->pdata, &error),
                  &error) ||
        !line.has_command)
        return;
    check_line(&line);
    if (line.command.run == add_command.run && !strstr(text, "--d") && !strstr(text, "bench"))
        run_command_line(&line);
}
