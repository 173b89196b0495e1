/* pfd.h: a cube in the form of prepfold's .pfd files, which classifiers and PRESTO's tools read. */
#pragma once

#include "workloads/radio/fold/cube.h"

GBytes *qn_pfd_of(const QnCube *cube);

/* Whether the file's first QN_PFD_START_BYTES are those of one that quern has written. */
gboolean qn_pfd_is_own(GBytes *start);

enum {
    QN_PFD_START_BYTES = 1024,
};
