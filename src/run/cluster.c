/* No call here blocks while a job runs: a rank that waits in MPI spins a core and cannot stop. */
#include "run/cluster.h"

#include "base/error.h"
#include "base/runtime.h"

/* How many ranks the launcher says there are; 1 without a launcher. */
static unsigned launched_ranks(void)
{
    const char *size = g_getenv("OMPI_COMM_WORLD_SIZE");
    size = size ? size : g_getenv("PMI_SIZE");
    size = size || !g_getenv("PMIX_RANK") ? size : g_getenv("SLURM_STEP_NUM_TASKS");
    guint64 ranks = 1;
    return size && g_ascii_string_to_unsigned(size, 10, 1, G_MAXINT, &ranks, NULL) ? (unsigned)ranks
                                                                                   : 1;
}

#ifndef QN_HAVE_MPI

gboolean qn_cluster_join(QnCluster **cluster, QnRank *rank, GError **error)
{
    *cluster = NULL;
    *rank = (QnRank){.ranks = 1};
    return launched_ranks() == 1 ||
           qn_fail(error, QN_ERROR_UNSUPPORTED,
                   "this quern was built without MPI; install MPI's development package and build "
                   "it again, or use --device all on one host");
}

QnLink qn_cluster_link(QnCluster *cluster, unsigned peer)
{
    (void)cluster, (void)peer;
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
    Peer *peers;
    unsigned n_peers;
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

gboolean qn_cluster_join(QnCluster **cluster, QnRank *rank, GError **error)
{
    *cluster = NULL;
    *rank = (QnRank){.ranks = 1};
    const unsigned launched = launched_ranks();
    if (launched == 1)
        return TRUE;
    int threading = 0;
    int numbers[3] = {0}; /* As in QnRank. */
    MPI_Comm this_host = MPI_COMM_NULL;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &numbers[0]);
    MPI_Comm_size(MPI_COMM_WORLD, &numbers[1]);
    if (numbers[1] == 1) {
        MPI_Finalize();
        return qn_fail(error, QN_ERROR_UNSUPPORTED,
                       "the launcher started %u ranks, but quern's MPI library sees one; start it "
                       "with the mpirun of the MPI that it was built with",
                       launched);
    }
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &this_host);
    MPI_Comm_rank(this_host, &numbers[2]);
    MPI_Comm_free(&this_host);
    *rank = (QnRank){(unsigned)numbers[0], (unsigned)numbers[1], (unsigned)numbers[2]};
    *cluster = g_new(QnCluster, 1);
    **cluster = (QnCluster){g_new0(Peer, rank->ranks), rank->ranks};
    for (unsigned i = 0; i < rank->ranks; i++)
        (*cluster)->peers[i].rank = (int)i;
    return TRUE;
}

QnLink qn_cluster_link(QnCluster *cluster, unsigned peer)
{
    QnLink link = {send_to, receive_from, &cluster->peers[peer], ""};
    g_snprintf(link.name, sizeof link.name, "rank %u", peer);
    return link;
}

/* Throws away what still comes in. TRUE once this rank has no transfer under way. */
static gboolean drain(QnCluster *cluster)
{
    gboolean quiet = TRUE;
    for (Peer *peer = cluster->peers; peer < cluster->peers + cluster->n_peers; peer++) {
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
            entered = MPI_Ibarrier(MPI_COMM_WORLD, &barrier) == MPI_SUCCESS;
        if (quiet && entered && has_ended(&barrier))
            break;
        if (qn_now_s() - start_s > patience_s)
            MPI_Abort(MPI_COMM_WORLD, status);
    }
    MPI_Finalize();
    g_free(cluster->peers);
    g_free(cluster);
}

#endif
