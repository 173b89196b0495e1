/* spacecraft.h: where a spacecraft was, from Fermi's FT2 file or from an orbit file such as NICER's
 * and RXTE's. Functions fail with QN_ERROR_INPUT. */
#pragma once

#include "workloads/gamma/clock.h"

typedef struct QnSpacecraft QnSpacecraft;

QnSpacecraft *qn_spacecraft_read(const QnRuntime *rt, const char *path, const QnClock *events,
                                 GError **error);
void qn_spacecraft_free(QnSpacecraft *spacecraft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnSpacecraft, qn_spacecraft_free)

/* The position from the Earth's centre, at a time as the file of the events has it. */
gboolean qn_spacecraft_at(const QnSpacecraft *spacecraft, double event_s, double position_m[3],
                          GError **error);
