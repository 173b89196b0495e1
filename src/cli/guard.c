#include "cli/guard.h"

#define GOES_ON "; the same command goes on from the last checkpoint"
#define NO_ANSWER                                                                                  \
    "the device's driver has stopped answering. Look for its errors in dmesg, or run `quern "      \
    "doctor`"

static const double TICK_S = 0.25;
static const double STOP_LIMIT_S = 8.5;

enum {
    NO_STATUS = -1,
};

struct Guard {
    Session *session;
    gboolean saves_work;
    QnSignals *signals;
    GThread *thread;
    _Atomic int status;
};

/* Takes nothing from the session's output, which the main thread may be changing. */
static void end_process(Guard *guard, int status, const char *message)
{
    Session *session = guard->session;
    if (guard->status != NO_STATUS)
        _Exit(guard->status);
    console_error(&session->console, message);
    if (session->json && qn_fd_has_room(QN_STDOUT)) {
        g_autoptr(json_t) output = qn_json_pack("{ss si}", "error", message, "status", status);
        g_autofree char *line = qn_json_line(output);
        g_autofree char *text = g_strconcat(line, "\n", NULL);
        qn_fd_write(QN_STDOUT, text, strlen(text));
    }
    _Exit(session->boinc ? qn_boinc_conclude(session->boinc, status, message) : status);
}

/* TRUE if the signal starts a stop. */
static gboolean take_signal(const Guard *guard, int signal)
{
    Session *session = guard->session;
    const gboolean is_reload = signal == QN_SIGNAL_HANGUP && session->command->outlives_hangup;
    const gboolean is_for_child = session->has_child;
    if (is_reload)
        session->hangups++;
    if (is_for_child)
        session->child_signals |= 1U << signal;
    if (is_reload || is_for_child || session->signal)
        return FALSE;
    session->signal = signal;
    qn_stop_request(&session->rt);
    qn_log(&session->rt, QN_LOG_INFO, "stopping%s",
           guard->saves_work ? ": checking and saving the work" : "");
    return TRUE;
}

static void *watch(void *data)
{
    Guard *guard = data;
    Session *session = guard->session;
    QnRuntime *rt = &session->rt;
    uint64_t calls_seen = 0;
    double in_call_s = 0;
    double stopping_s = 0;
    for (;;) {
        const double start_s = qn_now_s();
        const int signal = qn_signals_wait(guard->signals, TICK_S);
        if (signal < 0)
            return NULL;
        /* At most two ticks count, so that a suspended process is not taken for hung. */
        const double passed_s =
            signal && take_signal(guard, signal) ? 0 : MIN(qn_now_s() - start_s, 2 * TICK_S);
        const uint64_t ended = rt->driver_calls_ended;
        in_call_s =
            rt->driver_calls_begun != ended && ended == calls_seen ? in_call_s + passed_s : 0;
        calls_seen = ended;
        stopping_s += session->signal ? passed_s : 0;
        if (stopping_s >= STOP_LIMIT_S)
            end_process(guard, QN_STATUS_SIGNAL + session->signal,
                        guard->saves_work ? "stopped" GOES_ON : "stopped");
        const double stall_s = session->run_options.stall_timeout_s;
        if (in_call_s >
            (rt->builds_under_way ? qn_build_timeout_s(stall_s) : stall_s) + STOP_LIMIT_S)
            end_process(guard, QN_STATUS_DEVICE, guard->saves_work ? NO_ANSWER GOES_ON : NO_ANSWER);
    }
}

Guard *guard_start(Session *session)
{
    const Command *command = session->command;
    Guard *guard = g_new0(Guard, 1);
    guard->session = session;
    guard->saves_work = command->workload || command == &run_command || command == &worker_command;
    guard->status = NO_STATUS;
    guard->signals = qn_signals_take(command->outlives_hangup, command->has_child);
    guard->thread = qn_thread_start("quern", watch, guard);
    if (!guard->thread)
        end_process(guard, QN_STATUS_NO_DEVICE, "cannot start a thread; check `ulimit -u`");
    return guard;
}

void guard_set_status(Guard *guard, int status)
{
    guard->status = status;
}

void guard_stop(Guard *guard)
{
    qn_signals_end_waits(guard->signals);
    g_thread_join(guard->thread);
    g_free(guard->signals);
    g_free(guard);
}
