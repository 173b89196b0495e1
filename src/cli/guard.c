#include "cli/guard.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define GOES_ON "; the same command goes on from the last checkpoint"
#define NO_ANSWER                                                                                  \
    "the device's driver has stopped answering. Look for its errors in dmesg, or run `quern "      \
    "doctor`"

static const double TICK_S = 0.25;
static const double STOP_LIMIT_S = 8.5;

enum {
    NO_STATUS = -1,
    WAKE_UP = SIGURG, /* Harmless if it comes from elsewhere. */
};

struct Guard {
    Session *session;
    gboolean outlives_hangup, saves_work;
    sigset_t signals;
    pthread_t thread;
    _Atomic int status;
    _Atomic gboolean leaving;
};

/* Takes nothing from the session's output, which the main thread may be changing. */
static void end_process(Guard *guard, int status, const char *message)
{
    Session *session = guard->session;
    if (guard->status != NO_STATUS)
        _exit(guard->status);
    console_error(&session->console, message);
    if (session->json && console_has_room(STDOUT_FILENO, 0)) {
        g_autoptr(json_t) output = qn_json_pack("{ss si}", "error", message, "status", status);
        g_autofree char *line = qn_json_line(output);
        dprintf(STDOUT_FILENO, "%s\n", line);
    }
    _exit(session->boinc ? qn_boinc_conclude(session->boinc, status, message) : status);
}

/* Waits a tick or for a signal, and returns the time passed. That is at most two ticks, so a
 * process that was suspended is not taken to have hung. */
static double take_signal(Guard *guard)
{
    Session *session = guard->session;
    const double start_s = qn_now_s();
    const struct timespec tick = {.tv_nsec = (long)(TICK_S * 1e9)};
    const int signal = sigtimedwait(&guard->signals, NULL, &tick);
    const gboolean counted = signal == SIGHUP && guard->outlives_hangup;
    session->hangups += counted;
    const gboolean is_childs = session->has_child;
    if (is_childs && signal > 0 && signal != WAKE_UP)
        session->child_signals |= 1U << signal;
    if (signal <= 0 || signal == WAKE_UP || counted || is_childs || session->signal)
        return MIN(qn_now_s() - start_s, 2 * TICK_S);
    session->signal = signal;
    qn_stop_request(&session->rt);
    qn_log(&session->rt, QN_LOG_INFO, "stopping%s",
           guard->saves_work ? ": checking and saving the work" : "");
    return 0;
}

static void *watch(void *data)
{
    Guard *guard = data;
    Session *session = guard->session;
    QnRuntime *rt = &session->rt;
    uint64_t calls_seen = 0;
    double in_call_s = 0;
    double stopping_s = 0;
    while (!guard->leaving) {
        const double passed_s = take_signal(guard);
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
    return NULL;
}

Guard *guard_start(Session *session, const Command *command)
{
    Guard *guard = g_new0(Guard, 1);
    guard->session = session;
    guard->outlives_hangup = command->outlives_hangup;
    guard->saves_work = command->workload || command == &run_command || command == &worker_command;
    guard->status = NO_STATUS;
    sigemptyset(&guard->signals);
    sigaddset(&guard->signals, SIGINT);
    sigaddset(&guard->signals, SIGTERM);
    sigaddset(&guard->signals, WAKE_UP);
    struct sigaction hangup;
    const gboolean nohup = sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
    if (command->outlives_hangup || !nohup)
        sigaddset(&guard->signals, SIGHUP);
    static const int passed_on[] = {SIGQUIT, SIGUSR1, SIGUSR2};
    for (size_t i = 0; command->has_child && i < G_N_ELEMENTS(passed_on); i++)
        sigaddset(&guard->signals, passed_on[i]);

    /* Blocked and never taken, these two leave the write that caused them to fail as any other. */
    sigset_t blocked = guard->signals;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    if (pthread_create(&guard->thread, NULL, watch, guard) != 0)
        end_process(guard, QN_STATUS_NO_DEVICE, "cannot start a thread; check `ulimit -u`");
    return guard;
}

void guard_set_status(Guard *guard, int status)
{
    guard->status = status;
}

void guard_stop(Guard *guard)
{
    guard->leaving = TRUE;
    pthread_kill(guard->thread, WAKE_UP);
    pthread_join(guard->thread, NULL);
    g_free(guard);
}
