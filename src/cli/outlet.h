/* outlet.h: a stream that a thread of its own writes, so that a paused terminal or a pipe that no
 * one reads holds up no work. Safe from several threads. */
#pragma once

#include "os/os.h"

typedef struct Outlet Outlet;

/* While the outlet is jammed with over `most_bytes`, further text is dropped. */
Outlet *outlet_new(QnFd fd, size_t most_bytes);
/* Gives a jammed stream a last moment. What the stream has not taken by then is lost. */
void outlet_free(Outlet *outlet);

/* Whether earlier text is still waiting to be written. */
gboolean outlet_is_jammed(Outlet *outlet);
/* Waits a moment for the write, unless the outlet is jammed, so that two streams keep order. */
void outlet_put(Outlet *outlet, const char *text);
/* Waits until all is written. FALSE if a write has ever failed. */
gboolean outlet_drain(Outlet *outlet);
