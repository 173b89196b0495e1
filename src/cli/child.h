/* child.h: a program that this process stands in for. It shares the terminal and the process group,
 * and each signal reaches it once, whether that was sent to this process or to the whole group. */
#pragma once

#include "cli/session.h"

typedef struct {
    Session *session;
    GPid program;     /* 0 once it has ended. */
    QnExit end;       /* How it has ended. */
    unsigned ignored; /* The signals that it is to ignore, as under nohup; as bits. */
    GPid signal_probe;
    QnFd probe_input;
    double probe_died_s; /* When the probe was last found dead; or 0. */
    GPid survivor;       /* A process that the program has left, as last seen; or 0. */
    int last_passed;     /* A signal that only the program has had so far; or 0. */
} CappedChild;

/* Call it before OpenCL starts, which may change what this process does with signals. */
CappedChild child_new(Session *session);

/* From now on the guard hands its signals over, and takes none for a stop. */
gboolean child_start(CappedChild *child, const char *const *words, char **environment,
                     GError **error);

/* Call it often. FALSE once the program and all that it has started have ended. */
gboolean child_tend(CappedChild *child);

/* Ends what is left of the program's processes. */
void child_end(CappedChild *child);
