/* cluster.h: links between the ranks that an MPI launcher started. Use it from one thread.
 *
 * The ranks that have one job are a team, and its lowest rank leads it. A task farm has as many
 * teams as it has jobs. */
#pragma once

#include "base/runtime.h"
#include "task/run_options.h"

typedef struct QnCluster QnCluster;

typedef struct {
    unsigned rank;
    unsigned local_rank; /* The rank's number among the ranks on this host. */
} QnRank;

/* Leaves *cluster NULL unless the process is one of several ranks, and this build has MPI. Fails
 * with QN_ERROR_UNSUPPORTED if its MPI cannot reach the other ranks. */
gboolean qn_cluster_join(const QnRuntime *rt, QnCluster **cluster, QnRank *rank, GError **error);

typedef struct {
    unsigned size;
    unsigned member; /* This rank's number in its team; 0 for the leader. */
    unsigned leader; /* The leader's rank. */
} QnTeam;

/* Teams this rank up with the ranks that give the same `job`. Every rank must call it, and waits
 * for the others. Later calls only return the team. */
QnTeam qn_cluster_team_up(QnCluster *cluster, const char *job);

QnLink qn_cluster_link(QnCluster *cluster, unsigned member);

/* Waits for all ranks to leave too. If a leader's team has not left after `patience_s`, it ends all
 * ranks with `status`. Accepts NULL. */
void qn_cluster_leave(QnCluster *cluster, int status, double patience_s);
