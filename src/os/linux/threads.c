/* threads.c: threads, with their signals, locales and clocks. */
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "os/os.h"

G_STATIC_ASSERT(QN_SIGNAL_HANGUP == SIGHUP && QN_SIGNAL_KILL == SIGKILL);

enum {
    WAKE_UP = SIGURG, /* Harmless if it comes from elsewhere. */
};

struct QnSignals {
    sigset_t taken;
    _Atomic pthread_t waiter; /* Or 0. */
    _Atomic gboolean is_over;
};

QnSignals *qn_signals_take(gboolean wants_hangups, gboolean for_child)
{
    QnSignals *signals = g_new0(QnSignals, 1);
    sigemptyset(&signals->taken);
    sigaddset(&signals->taken, SIGINT);
    sigaddset(&signals->taken, SIGTERM);
    sigaddset(&signals->taken, WAKE_UP);
    struct sigaction hangup;
    if (wants_hangups || sigaction(SIGHUP, NULL, &hangup) != 0 || hangup.sa_handler != SIG_IGN)
        sigaddset(&signals->taken, SIGHUP);
    static const int passed_on[] = {SIGQUIT, SIGUSR1, SIGUSR2};
    for (size_t i = 0; for_child && i < G_N_ELEMENTS(passed_on); i++)
        sigaddset(&signals->taken, passed_on[i]);

    /* Blocked and never taken, these two leave the write that caused them to fail as any other. */
    sigset_t blocked = signals->taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    return signals;
}

int qn_signals_wait(QnSignals *signals, double seconds)
{
    signals->waiter = pthread_self();
    if (signals->is_over)
        return -1;
    const struct timespec most = {(time_t)seconds, (long)(seconds * 1e9) % 1000000000};
    const int number = sigtimedwait(&signals->taken, NULL, &most);
    return number > 0 && number != WAKE_UP ? number : 0;
}

void qn_signals_end_waits(QnSignals *signals)
{
    signals->is_over = TRUE;
    if (signals->waiter)
        pthread_kill(signals->waiter, WAKE_UP);
}

void qn_process_die_of_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    raise(SIGINT);
}

/* The C library has one static object for "C", so newlocale neither fails nor allocates. */
QnLocale *qn_locale_use_c(void)
{
    return (QnLocale *)uselocale(newlocale(LC_ALL_MASK, "C", NULL));
}

void qn_locale_restore(QnLocale *former)
{
    uselocale((locale_t)former);
}

typedef struct {
    GThreadFunc run;
    void *data;
} Start;

static void *run_in_c_locale(void *data)
{
    const Start start = *(Start *)data;
    g_free(data);
    QN_USE_C_LOCALE();
    return start.run(start.data);
}

/* A thread's own faults stay unblocked, for the handlers of drivers and sanitizers. */
GThread *qn_thread_start(const char *name, GThreadFunc run, void *data)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        sigdelset(&blocked, faults[i]);
    Start *start = g_memdup2(&(Start){run, data}, sizeof *start);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    GThread *thread = g_thread_try_new(name, run_in_c_locale, start, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!thread)
        g_free(start);
    return thread;
}

void qn_thread_give_way(void)
{
#ifdef __x86_64__
    for (int i = 0; i < 32; i++)
        __builtin_ia32_pause();
#endif
    g_thread_yield();
}

void qn_sleep(double seconds)
{
    g_usleep((gulong)(seconds * G_USEC_PER_SEC));
}

QnCpuClock qn_cpu_clock_of_process(void)
{
    return CLOCK_PROCESS_CPUTIME_ID;
}

QnCpuClock qn_cpu_clock_of_thread(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

double qn_cpu_seconds(QnCpuClock clock)
{
    struct timespec used = {0};
    clock_gettime((clockid_t)clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}
