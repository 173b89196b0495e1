/* Loops within loops, from several threads that share a pool. */
#include "base/parallel.h"

enum {
    WIDTH = 5,
    DEPTH = 3,
    LEAVES = WIDTH * WIDTH * WIDTH,
    CALLERS = 4,
    ROUNDS = 300,
};

typedef struct {
    unsigned *visits; /* Not atomic: a loop's end must make its work visible. */
    size_t first;
    int depth;
} Node;

static void visit(void *data, size_t index)
{
    const Node *parent = data;
    Node node = {parent->visits, parent->first * WIDTH + index, parent->depth + 1};
    if (node.depth == DEPTH)
        node.visits[node.first]++;
    else
        qn_parallel_for(WIDTH, visit, &node);
}

static void *run_rounds(void *pool)
{
    unsigned visits[LEAVES] = {0};
    qn_thread_pool_use(pool);
    for (unsigned round = 1; round <= ROUNDS; round++) {
        qn_parallel_for(WIDTH, visit, &(Node){visits, 0, 0});
        for (size_t i = 0; i < LEAVES; i++)
            g_assert_cmpuint(visits[i], ==, round);
    }
    return NULL;
}

static void run_callers(QnThreadPool *pool)
{
    GThread *callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        callers[i] = qn_thread_start("caller", run_rounds, pool);
    for (size_t i = 0; i < CALLERS; i++)
        g_thread_join(callers[i]);
    g_clear_pointer(&pool, qn_thread_pool_free);
}

static void test_nested(void)
{
    run_callers(NULL);
    run_callers(qn_thread_pool_new(0));
    run_callers(qn_thread_pool_new(1e-4));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/parallel/nested", test_nested);
    return g_test_run();
}
