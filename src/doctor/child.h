/* child.h: runs a program that may crash or hang, and collects what it prints. */
#pragma once

#include "base/runtime.h"

typedef struct {
    GString *out, *err;
    gboolean hung; /* The child was killed for its silence. */
    double silent_s;
    QnExit end;
} QnChildRun;

void qn_child_run_clear(QnChildRun *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnChildRun, qn_child_run_clear)

typedef struct {
    QnSpawn spawn;
    double limit_s; /* The longest silence on stdout. */
    /* Optional: another limit, which depends on what the child has printed so far. */
    double (*limit_after)(const char *out, double limit_s);
} QnChildOrder;

/* Fails with QN_ERROR_STOPPED, or with QN_ERROR_MISSING if the program cannot be started. */
gboolean qn_child_run(QnRuntime *rt, const QnChildOrder *order, QnChildRun *run, GError **error);
