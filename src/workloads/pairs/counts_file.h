/* counts_file.h: counts as the file of --save-counts. See docs/formats.md. */
#pragma once

#include "workloads/pairs/counts.h"

GBytes *qn_counts_save(const QnCounts *counts);

/* `path` may name one of `inputs`. Fails with QN_ERROR_INPUT, and names the file. */
QnCounts *qn_counts_load(GHashTable *inputs, const char *path, GError **error);
