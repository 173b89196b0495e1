/* spacecraft.h: where Fermi was, from an FT2 file. Functions fail with QN_ERROR_INPUT. */
#pragma once

#include "base/runtime.h"

typedef struct QnSpacecraft QnSpacecraft;

QnSpacecraft *qn_spacecraft_read(const QnRuntime *rt, const char *path, GError **error);
void qn_spacecraft_free(QnSpacecraft *spacecraft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnSpacecraft, qn_spacecraft_free)

/* The position from the Earth's centre, at a time in the file's own seconds. */
gboolean qn_spacecraft_at(const QnSpacecraft *spacecraft, double time_s, double position_m[3],
                          GError **error);
