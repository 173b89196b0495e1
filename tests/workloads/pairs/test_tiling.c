/* Checkpoints rely on which points each tile holds, so the fast sort must make the plain cuts. */
#include <math.h>

#include "base/parallel.h"
#include "support/support.h"
#include "workloads/pairs/halving.h"
#include "workloads/pairs/tiling.h"

typedef enum {
    UNIFORM,
    LATTICE,      /* All sides tie, and so do many coordinates. */
    FEW_PLACES,   /* Many copies of each point. */
    NEARLY_EQUAL, /* Points that single precision cannot tell apart, and one far from them. */
    KINDS,
} Kind;

static QnPoint *make_points(Kind kind, size_t count)
{
    QnPoint *points = g_new0(QnPoint, count);
    for (size_t i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            const double share = g_test_rand_double();
            const double places[] = {1000 * share - 300, floor(20 * share), floor(2 * share),
                                     i ? 5 + 1e-9 * share : -1e3};
            points[i].at[axis] = places[kind];
        }
        points[i].weight = g_test_rand_int_range(1, 4);
    }
    return points;
}

static void sort_plainly(QnPoint *points, size_t count, size_t leaf)
{
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_array_append_val(ends, count);
    for (size_t first = 0; first < count;) {
        const size_t end = g_array_index(ends, size_t, ends->len - 1);
        const size_t middle = first + qn_half_of(end - first, leaf);
        if (middle == first) {
            g_array_set_size(ends, ends->len - 1);
            first = end;
            continue;
        }
        qn_points_divide(points + first, end - first, middle - first);
        g_array_append_val(ends, middle);
    }
}

static void assert_same_leaves(QnPoint *got, QnPoint *want, size_t count, size_t leaf)
{
    for (size_t first = 0; first < count; first += leaf) {
        qsort(got + first, MIN(leaf, count - first), sizeof *got, qn_point_compare);
        qsort(want + first, MIN(leaf, count - first), sizeof *want, qn_point_compare);
    }
    g_assert_true(memcmp(got, want, count * sizeof *got) == 0);
}

static void assert_bounds(const QnPairsBounds *got, const QnPoint *points, size_t count)
{
    const QnPairsBounds want = qn_bounds_of(points, count);
    g_assert_cmpmem(got, sizeof *got, &want, sizeof want);
}

/* Small shares divide each cut into many pieces, whatever the number of cores. */
static void test_halving(void)
{
    static const size_t counts[] = {1, 33, 256, 257, 8192, 8193, 30011};
    for (size_t i = 0; i < G_N_ELEMENTS(counts) * KINDS; i++) {
        const size_t count = counts[i / KINDS];
        g_test_message("%zu points of kind %zu", count, i % KINDS);
        g_autofree QnPoint *got = make_points((Kind)(i % KINDS), count);
        g_autofree QnPoint *want = g_memdup2(got, count * sizeof *got);
        g_autofree void *room = g_malloc(count * QN_HALVING_BYTES);
        QnPairsBlock blocks[4];
        qn_halve_into_tiles(&(QnHalving){got, count, 32, 300, room, blocks});
        sort_plainly(want, count, 32);
        assert_same_leaves(got, want, count, 32);
    }
}

static void test_more_than_the_room(void)
{
    const size_t count = QN_HALVING_MOST_POINTS + 12345;
    g_autofree QnPoint *got = make_points(UNIFORM, count);
    g_autofree QnPoint *want = g_memdup2(got, count * sizeof *got);
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(int32_t));
    QnPairsMember member = {.catalogue = {.points = got, .count = count}};
    g_autoptr(GArray) blocks = qn_member_tile(&member, labels, QN_TILE_POINTS);
    g_assert_cmpuint(blocks->len, ==, count / QN_BLOCK_POINTS + 1);
    for (guint i = 0; i < blocks->len; i++) {
        const QnPairsBlock *block = &g_array_index(blocks, QnPairsBlock, i);
        g_assert_true(block->points == got + (size_t)i * QN_BLOCK_POINTS);
        assert_bounds(&block->bounds, block->points, block->count);
        for (uint32_t tile = 0; tile < qn_block_tiles(block); tile++)
            assert_bounds(&block->tiles[tile], block->points + tile * QN_TILE_POINTS,
                          qn_points_in_tile(block, tile));
    }
    sort_plainly(want, count, QN_TILE_POINTS);
    assert_same_leaves(got, want, count, QN_TILE_POINTS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tiling/halving", test_halving);
    g_test_add_func("/tiling/more-than-the-room", test_more_than_the_room);
    return g_test_run();
}
