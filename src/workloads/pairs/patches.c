#include "workloads/pairs/patches.h"

#include <math.h>

#include "base/parallel.h"
#include "workloads/pairs/points.h"

enum {
    SAMPLE_POINTS = 1 << 16, /* About how many points the centres are fitted to. */
    ROUNDS = 16,
};

uint32_t qn_patch_index(const GArray *labels, int32_t label)
{
    const int32_t *sorted = (const int32_t *)(const void *)labels->data;
    uint32_t count = labels->len;
    uint32_t first = count ? (uint32_t)label - (uint32_t)sorted[0] : 0;
    if (first < count && sorted[first] == label) /* Labels mostly have no gaps. */
        return first;
    first = 0;
    for (; count > 1; count -= count / 2)
        first += sorted[first + count / 2 - 1] < label ? count / 2 : 0;
    return count == 1 && sorted[first] < label ? first + 1 : first;
}

gboolean qn_patches_collect(const QnPoint *points, size_t count, GArray *labels)
{
    for (size_t i = 0; i < count && labels->len <= QN_MAX_PATCHES; i++) {
        const int32_t label = points[i].patch;
        const uint32_t index = qn_patch_index(labels, label);
        if (index == labels->len || g_array_index(labels, int32_t, index) != label)
            g_array_insert_val(labels, index, label);
    }
    return labels->len <= QN_MAX_PATCHES;
}

static QnPoint place_of(const QnPoint *point, gboolean on_sky)
{
    const double *at = point->at;
    const double length = on_sky ? sqrt(at[0] * at[0] + at[1] * at[1] + at[2] * at[2]) : 1;
    const double scale = length > 0 ? 1 / length : 0;
    return (QnPoint){.at = {at[0] * scale, at[1] * scale, at[2] * scale}};
}

typedef struct {
    QnPoint *points;
    const GArray *centres;
    gboolean on_sky;
} Assignment;

static void assign_run(void *data, size_t first, size_t end)
{
    const Assignment *assignment = data;
    const QnPoint *centres = (const QnPoint *)(const void *)assignment->centres->data;
    for (QnPoint *point = assignment->points + first; point < assignment->points + end; point++) {
        const QnPoint place = place_of(point, assignment->on_sky);
        double least = INFINITY;
        int32_t nearest = 0;
        for (guint k = 0; k < assignment->centres->len; k++) {
            const double x = place.at[0] - centres[k].at[0];
            const double y = place.at[1] - centres[k].at[1];
            const double z = place.at[2] - centres[k].at[2];
            const double distance2 = x * x + y * y + z * z;
            nearest = distance2 < least ? (int32_t)k : nearest;
            least = MIN(distance2, least);
        }
        point->patch = nearest;
    }
}

void qn_patches_assign(QnCatalogue *catalogue, const GArray *centres, gboolean on_sky)
{
    Assignment assignment = {catalogue->points, centres, on_sky};
    qn_parallel_runs(catalogue->count, assign_run, &assignment);
}

/* The sample is picked by hash, so that row order plays no part. */
static GArray *take_sample(const QnCatalogue *catalogue, gboolean on_sky)
{
    GArray *sample = g_array_new(FALSE, FALSE, sizeof(QnPoint));
    const uint64_t below = UINT64_MAX / (catalogue->count / SAMPLE_POINTS + 1);
    for (size_t i = 0; i < catalogue->count; i++) {
        if (qn_point_hash(&catalogue->points[i], 0) > below)
            continue;
        const QnPoint place = place_of(&catalogue->points[i], on_sky);
        g_array_append_val(sample, place);
    }
    return sample;
}

/* Labels the points as `count` boxes with equal shares. */
static void start_with_boxes(const QnCatalogue *sample, uint32_t count)
{
    struct {
        uint32_t first, end;
    } pending[32] = {{0, count}};
    for (size_t n = 1; n > 0; n--) {
        const uint32_t first = pending[n - 1].first;
        const uint32_t end = pending[n - 1].end;
        const uint32_t middle = (first + end) / 2;
        const size_t from = sample->count * first / count;
        const size_t to = sample->count * end / count;
        if (middle == first) {
            for (size_t i = from; i < to; i++)
                sample->points[i].patch = (int32_t)first;
            continue;
        }
        qn_points_divide(sample->points + from, to - from, sample->count * middle / count - from);
        pending[n - 1].first = middle;
        pending[n].first = first;
        pending[n].end = middle;
        n += 2;
    }
}

/* A centre that has lost all its points stays where it was. */
static void move_centres(const QnCatalogue *sample, GArray *centres)
{
    g_autofree QnPoint *sums = g_new0(QnPoint, centres->len);
    for (const QnPoint *point = sample->points; point < sample->points + sample->count; point++) {
        for (int axis = 0; axis < 3; axis++)
            sums[point->patch].at[axis] += point->at[axis];
        sums[point->patch].weight++;
    }
    for (guint k = 0; k < centres->len; k++) {
        for (int axis = 0; axis < 3 && sums[k].weight > 0; axis++)
            g_array_index(centres, QnPoint, k).at[axis] = sums[k].at[axis] / sums[k].weight;
    }
}

GArray *qn_patches_find(const QnCatalogue *catalogue, uint32_t count, gboolean on_sky)
{
    g_autoptr(GArray) places = take_sample(catalogue, on_sky);
    QnCatalogue sample = {.points = (QnPoint *)(void *)places->data, .count = places->len};
    GArray *centres = g_array_new(FALSE, TRUE, sizeof(QnPoint));
    g_array_set_size(centres, MIN(count, places->len));
    if (centres->len == 0)
        return centres;
    /* The sample is sorted, so that sums are taken in one order, and copies of a point are told
     * apart. */
    g_array_sort(places, qn_point_compare);
    start_with_boxes(&sample, centres->len);
    move_centres(&sample, centres);
    for (int round = 0; round < ROUNDS; round++) {
        qn_patches_assign(&sample, centres, FALSE);
        move_centres(&sample, centres);
    }
    return centres;
}
