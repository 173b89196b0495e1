/* cap.c: `quern cap` runs another program within a grant, in the place of a shell's command. */
#include <signal.h>

#include "base/units.h"
#include "cap/cap.h"
#include "cap/environment.h"
#include "cli/child.h"
#include "os/os.h"
#include "task/grant.h"

static const double POLL_S = 0.05;
static const double LOOK_S = 0.5;

static gboolean read_operands(const Session *session, uint64_t *bytes, const char *const **words,
                              GError **error)
{
    const char *const *operands = session->args->operands;
    *words = operands + (operands[0] != NULL);
    const gboolean has_size =
        operands[0] && g_ascii_isdigit(operands[0][strspn(operands[0], "-.")]);
    if (has_size && !qn_parse_size("cap", operands[0], bytes, error))
        return FALSE;
    if (!has_size || !**words)
        return qn_fail(error, QN_ERROR_INPUT, "cap takes a size and a program, as in: %s",
                       cap_command.example);
    if (session->run_options.max_vram && *bytes > session->run_options.max_vram)
        return qn_fail(error, QN_ERROR_NO_FIT,
                       "cap: %s is more than the %s that --vram or an outer cap allows",
                       operands[0], qn_format_size(session->run_options.max_vram).text);
    g_autofree char *path = program_path(**words, error);
    return path != NULL;
}

static gboolean await_grant(QnRuntime *rt, QnCap *cap, const char *name, GError **error)
{
    for (QnMemoryWait memory_wait = qn_memory_wait_begin(rt, name);;) {
        const QnAnswer answer = qn_cap_ask(cap);
        g_autofree char *reason = answer.reason;
        if (answer.state == QN_SHARE_READY)
            return qn_not_stopped(rt, error);
        if (!qn_memory_wait_pause(&memory_wait, answer.state, reason, error))
            return FALSE;
    }
}

static gboolean await_program(CappedChild *child, QnCap *cap, GError **error)
{
    const double start_s = qn_now_s();
    gboolean told = FALSE;
    for (double looked_s = start_s; child_tend(child);) {
        if (!qn_pause(&child->session->rt, CLAMP((qn_now_s() - start_s) / 100, 0.002, POLL_S),
                      error))
            return FALSE;
        if (qn_now_s() - looked_s < LOOK_S)
            continue;
        looked_s = qn_now_s();
        if (!child->program && !told)
            qn_log(&child->session->rt, QN_LOG_INFO,
                   "the program has ended; the cap stays until what it has started ends too");
        told = !child->program;
        g_autoptr(GArray) family = qn_process_descendants(qn_process_id());
        if (!qn_cap_watch(cap, family, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean run(Session *session, GError **error)
{
    uint64_t bytes = 0;
    const char *const *words = NULL;
    /* Before OpenCL starts: some loaders cut up the variables that they read. */
    g_auto(GStrv) environment = g_get_environ();
    CappedChild child = child_new(session);
    const GPtrArray *devices =
        read_operands(session, &bytes, &words, error) ? session_devices(session, error) : NULL;
    const char *wanted = qn_args_get(session->args, "device");
    g_autoptr(GPtrArray) cards = devices ? qn_devices_choose_all(devices, wanted, error) : NULL;
    if (!cards)
        return FALSE;
    if (!wanted || g_ascii_strcasecmp(wanted, "all") != 0)
        g_ptr_array_set_size(cards, 1);
    g_autofree char *name = g_path_get_basename(*words);
    g_autoptr(QnCap) cap = qn_cap_new(&session->rt, cards, bytes, name, 0, error);
    if (!cap || !await_grant(&session->rt, cap, name, error))
        return FALSE;
    environment = qn_cap_environment(cap, qn_environment_for_cards(environment, cards, devices));
    if (!child_start(&child, words, environment, error))
        return FALSE;
    const gboolean ended = await_program(&child, cap, error);
    const QnExit end = child.end;
    child_end(&child);
    const QnCapOutcome outcome = qn_cap_conclude(cap);
    json_object_update_new(session->output,
                           qn_json_pack("{ss sI sb sI sI}", "device",
                                        ((const QnDeviceInfo *)cards->pdata[0])->name, "cap_bytes",
                                        (json_int_t)bytes, "in_force", outcome.in_force,
                                        "peak_vram_bytes", (json_int_t)outcome.peak_bytes,
                                        "refusals", (json_int_t)outcome.refusals));
    if (!ended) {
        g_prefix_error(error, "%s: ", name);
        return FALSE;
    }
    session->status = end.signal ? QN_STATUS_SIGNAL + end.signal : end.status;
    session->was_interrupted = end.signal == SIGINT;
    json_object_set_new(session->output, "status", json_integer(session->status));
    return TRUE;
}

const Command cap_command = {
    .name = "cap",
    .operands = "SIZE -- PROGRAM...",
    .summary = "Run an OpenCL program as if its card had SIZE of memory, which is kept for it",
    .example = "quern cap 4G -- clinfo",
    .own_operands = 1,
    .takes_command = TRUE,
    .has_child = TRUE,
    .run = run,
};
