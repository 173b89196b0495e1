/* cluster.h: links between the ranks that an MPI launcher started. Use it from one thread. */
#pragma once

#include "task/run_options.h"

typedef struct QnCluster QnCluster;

typedef struct {
    unsigned rank, ranks;
    unsigned local_rank; /* The rank's number among the ranks on this host. */
} QnRank;

/* Leaves *cluster NULL unless the process is one of several ranks. Fails with QN_ERROR_UNSUPPORTED
 * if this build cannot reach the others. */
gboolean qn_cluster_join(QnCluster **cluster, QnRank *rank, GError **error);

QnLink qn_cluster_link(QnCluster *cluster, unsigned peer);

/* Waits for all ranks to leave too. If a rank has not left after `patience_s`, it ends all ranks
 * with `status`. Accepts NULL. */
void qn_cluster_leave(QnCluster *cluster, int status, double patience_s);
