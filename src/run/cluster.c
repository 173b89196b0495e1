/* No call here blocks while a job runs: a rank that waits in MPI spins a core and cannot stop. */
#include "run/cluster.h"

#include "base/error.h"
#include "base/runtime.h"

/* How many ranks the launcher says there are; 1 without a launcher. */
static unsigned launched_ranks(void)
{
    if (g_strcmp0(g_getenv("QUERN_MPI"), "off") == 0)
        return 1;
    const char *size = g_getenv("OMPI_COMM_WORLD_SIZE");
    size = size ? size : g_getenv("PMI_SIZE");
    size = size || !g_getenv("PMIX_RANK") ? size : g_getenv("SLURM_STEP_NUM_TASKS");
    guint64 ranks = 1;
    return size && g_ascii_string_to_unsigned(size, 10, 1, G_MAXINT, &ranks, NULL) ? (unsigned)ranks
                                                                                   : 1;
}

#ifndef QN_HAVE_MPI

gboolean qn_cluster_join(const QnRuntime *rt, QnCluster **cluster, QnRank *rank, GError **error)
{
    (void)error;
    *cluster = NULL;
    *rank = (QnRank){0};
    if (launched_ranks() > 1)
        qn_log(rt, QN_LOG_WARNING,
               "this quern was built without MPI, so each of the %u ranks does its job by itself. "
               "To divide one job, build quern with MPI, or use --device all on one host",
               launched_ranks());
    return TRUE;
}

QnTeam qn_cluster_team_up(QnCluster *cluster, const char *job)
{
    (void)cluster, (void)job;
    g_assert_not_reached();
}

QnLink qn_cluster_link(QnCluster *cluster, unsigned member)
{
    (void)cluster, (void)member;
    g_assert_not_reached();
}

void qn_cluster_leave(QnCluster *cluster, int status, double patience_s)
{
    (void)status, (void)patience_s;
    g_assert(!cluster);
}

#else

#include <mpi.h>

enum {
    TAG = 1,
    DIGEST_BYTES = 32,
    NUDGES = 64, /* A long message moves only while both ends call MPI. */
};

typedef struct {
    MPI_Request request;
    GBytes *message;
} Transfer;

typedef struct {
    int rank;
    GQueue sending; /* Of Transfer. */
    Transfer receiving;
} Peer;

struct QnCluster {
    unsigned rank, ranks;
    QnTeam team; /* This field and the next two are set by qn_cluster_team_up. */
    MPI_Comm of_team;
    Peer *peers;
};

static gboolean has_ended(MPI_Request *request)
{
    int ended = 0;
    for (int i = 0; i < NUDGES && !ended; i++)
        MPI_Test(request, &ended, MPI_STATUS_IGNORE);
    return ended;
}

static void retire_sent(Peer *peer)
{
    while (peer->sending.head && has_ended(&((Transfer *)peer->sending.head->data)->request)) {
        g_autofree Transfer *transfer = g_queue_pop_head(&peer->sending);
        g_bytes_unref(transfer->message);
    }
}

static void send_to(void *end, GBytes *message)
{
    Peer *peer = end;
    Transfer *transfer = g_new(Transfer, 1);
    transfer->message = g_bytes_ref(message);
    g_assert(g_bytes_get_size(message) <= G_MAXINT);
    /* The send is synchronous, so that a send that has ended has also been received. */
    MPI_Issend(g_bytes_get_data(message, NULL), (int)g_bytes_get_size(message), MPI_BYTE,
               peer->rank, TAG, MPI_COMM_WORLD, &transfer->request);
    g_queue_push_tail(&peer->sending, transfer);
    retire_sent(peer);
}

static GBytes *receive_from(void *end)
{
    Peer *peer = end;
    Transfer *transfer = &peer->receiving;
    retire_sent(peer);
    if (!transfer->message) {
        int waiting = 0;
        int size = 0;
        MPI_Status status;
        MPI_Iprobe(peer->rank, TAG, MPI_COMM_WORLD, &waiting, &status);
        if (!waiting)
            return NULL;
        MPI_Get_count(&status, MPI_BYTE, &size);
        void *data = g_malloc((gsize)size);
        transfer->message = g_bytes_new_take(data, (gsize)size);
        MPI_Irecv(data, size, MPI_BYTE, peer->rank, TAG, MPI_COMM_WORLD, &transfer->request);
    }
    return has_ended(&transfer->request) ? g_steal_pointer(&transfer->message) : NULL;
}

gboolean qn_cluster_join(const QnRuntime *rt, QnCluster **cluster, QnRank *rank, GError **error)
{
    (void)rt;
    *cluster = NULL;
    *rank = (QnRank){0};
    const unsigned launched = launched_ranks();
    if (launched == 1)
        return TRUE;
    int threading = 0;
    int numbers[3] = {0}; /* The rank, the count of ranks, and the rank on this host. */
    MPI_Comm this_host = MPI_COMM_NULL;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &numbers[0]);
    MPI_Comm_size(MPI_COMM_WORLD, &numbers[1]);
    if (numbers[1] == 1) {
        MPI_Finalize();
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "the launcher started %u ranks, but quern's MPI library sees one; start it "
                       "with the mpirun of the MPI that it was built with, or set QUERN_MPI=off if "
                       "each rank has a job of its own",
                       launched);
    }
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &this_host);
    MPI_Comm_rank(this_host, &numbers[2]);
    MPI_Comm_free(&this_host);
    *rank = (QnRank){(unsigned)numbers[0], (unsigned)numbers[2]};
    *cluster = g_new(QnCluster, 1);
    **cluster = (QnCluster){.rank = rank->rank, .ranks = (unsigned)numbers[1]};
    return TRUE;
}

static void await(MPI_Request *request)
{
    while (!has_ended(request))
        qn_sleep(QN_LINK_POLL_S);
}

QnTeam qn_cluster_team_up(QnCluster *cluster, const char *job)
{
    QnTeam *team = &cluster->team;
    if (team->size)
        return *team;
    uint8_t own[DIGEST_BYTES];
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(hash, (const guchar *)job, -1);
    g_checksum_get_digest(hash, own, &(gsize){sizeof own});
    g_autofree uint8_t *all = g_malloc_n(cluster->ranks, sizeof own);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, MPI_COMM_WORLD, &request);
    await(&request);
    cluster->peers = g_new0(Peer, cluster->ranks);
    for (unsigned rank = 0; rank < cluster->ranks; rank++) {
        team->member = rank == cluster->rank ? team->size : team->member;
        if (memcmp(all + rank * sizeof own, own, sizeof own) == 0)
            cluster->peers[team->size++].rank = (int)rank;
    }
    team->leader = (unsigned)cluster->peers[0].rank;
    MPI_Comm_split(MPI_COMM_WORLD, (int)team->leader, 0, &cluster->of_team);
    return *team;
}

QnLink qn_cluster_link(QnCluster *cluster, unsigned member)
{
    QnLink link = {send_to, receive_from, &cluster->peers[member], ""};
    g_snprintf(link.name, sizeof link.name, "rank %d", cluster->peers[member].rank);
    return link;
}

/* Throws away what still comes in. TRUE once this rank has no transfer under way. */
static gboolean drain(QnCluster *cluster)
{
    gboolean quiet = TRUE;
    for (Peer *peer = cluster->peers; peer < cluster->peers + cluster->team.size; peer++) {
        g_bytes_unref(receive_from(peer));
        quiet = quiet && !peer->sending.head && !peer->receiving.message;
    }
    return quiet;
}

void qn_cluster_leave(QnCluster *cluster, int status, double patience_s)
{
    if (!cluster)
        return;
    const double start_s = qn_now_s();
    MPI_Request barrier = MPI_REQUEST_NULL;
    for (gboolean entered = FALSE;; qn_sleep(QN_LINK_POLL_S)) {
        const gboolean quiet = drain(cluster);
        if (quiet && !entered)
            entered = MPI_Ibarrier(cluster->of_team, &barrier) == MPI_SUCCESS;
        if (quiet && entered && has_ended(&barrier))
            break;
        /* Only the leader knows the status with which to end the other ranks. */
        if (cluster->team.member == 0 && qn_now_s() - start_s > patience_s)
            MPI_Abort(MPI_COMM_WORLD, status);
    }
    /* A launcher may end all ranks once one has ended, and other teams may still be at work. */
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    await(&barrier);
    MPI_Comm_free(&cluster->of_team);
    MPI_Finalize();
    g_free(cluster->peers);
    g_free(cluster);
}

#endif
