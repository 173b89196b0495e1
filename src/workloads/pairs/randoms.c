#include "workloads/pairs/randoms.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"

/* Files of one survey differ by this many standard errors in under one case in 10^8. */
static const double MOST_SIGMAS = 7;

enum {
    LEAST_TO_JUDGE = 100, /* A file with fewer points tells too little of where it lies. */
};

/* Appends the points of `part`, and frees them. */
static gboolean join(QnCatalogue *catalogue, QnCatalogue *part, const char *path, GError **error)
{
    g_autofree QnPoint *more = g_steal_pointer(&part->points);
    const size_t count = catalogue->count + part->count;
    if (count > QN_MAX_POINTS)
        return qn_fail(error, QN_ERROR_INPUT, "with %s the randoms are over %" PRIu64 " points",
                       path, QN_MAX_POINTS);
    if (part->count == 0)
        return TRUE;
    QnPoint *points = g_try_realloc_n(catalogue->points, count, sizeof *points);
    if (!points)
        return qn_fail(error, QN_ERROR_INPUT,
                       "the host has no memory for the randoms up to %s; use fewer files", path);
    memcpy(points + catalogue->count, more, part->count * sizeof *points);
    catalogue->points = points;
    catalogue->count = count;
    return TRUE;
}

typedef struct {
    double mean[3];
    double variance[3]; /* Of the mean. */
} Centroid;

static Centroid centroid_of(const QnCatalogue *catalogue)
{
    Centroid centroid = {0};
    const double count = (double)catalogue->count;
    for (size_t i = 0; i < catalogue->count; i++) {
        for (int axis = 0; axis < 3; axis++)
            centroid.mean[axis] += catalogue->points[i].at[axis] / count;
    }
    for (size_t i = 0; i < catalogue->count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            const double offset = (catalogue->points[i].at[axis] - centroid.mean[axis]) / count;
            centroid.variance[axis] += offset * offset;
        }
    }
    return centroid;
}

/* Split files must each be a fair sample of the whole, or RR lacks the pairs between their fields.
 */
static gboolean check_cover(const QnPairsMember *member, const char *const *paths, GError **error)
{
    const QnCatalogue first = qn_member_file(member, 0);
    const Centroid a = centroid_of(&first);
    for (uint32_t file = 1; file < member->n_files; file++) {
        const QnCatalogue other = qn_member_file(member, file);
        const Centroid b = centroid_of(&other);
        for (int axis = 0; axis < 3 && MIN(first.count, other.count) >= LEAST_TO_JUDGE; axis++) {
            const double gap = fabs(a.mean[axis] - b.mean[axis]);
            const double sigma = sqrt(a.variance[axis] + b.variance[axis]);
            if (gap > MOST_SIGMAS * sigma + 1e-6 * fabs(a.mean[axis]))
                return qn_fail(
                    error, QN_ERROR_INPUT,
                    "--split-above: %s and %s cover different places (their centres are "
                    "%.0f standard errors apart); each file must sample the whole survey. "
                    "Count separate fields one by one, and add them with `quern combine`",
                    paths[0], paths[file], gap / sigma);
        }
    }
    return TRUE;
}

gboolean qn_member_read(const QnRuntime *rt, const QnPairsOrigin *origin, char *const *more_paths,
                        const QnPairsGeometry *geometry, QnReview review, QnPairsMember *member,
                        GError **error)
{
    if (!qn_catalogue_read(rt, origin, geometry, review, &member->catalogue, error))
        return FALSE;
    if (!more_paths || !more_paths[0])
        return TRUE;
    const char *paths[QN_MAX_RANDOM_FILES] = {origin->path};
    g_autoptr(GPtrArray) fingerprints = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(fingerprints, qn_catalogue_fingerprint(&member->catalogue));
    member->file_ends[0] = member->catalogue.count;
    for (size_t file = 1; more_paths[file - 1]; file++) {
        QnPairsOrigin next = *origin;
        paths[file] = next.path = more_paths[file - 1];
        QnCatalogue part = {0};
        if (!qn_catalogue_read(rt, &next, geometry, review, &part, error)) {
            g_free(part.points);
            return FALSE;
        }
        g_ptr_array_add(fingerprints, qn_catalogue_fingerprint(&part));
        if (!join(&member->catalogue, &part, next.path, error))
            return FALSE;
        member->file_ends[file] = member->catalogue.count;
        guint same = 0;
        g_ptr_array_find_with_equal_func(fingerprints, fingerprints->pdata[file], g_str_equal,
                                         &same);
        if (same < file && part.count > 0)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s and %s have the same points; name each file of randoms once",
                           paths[same], next.path);
    }
    return member->n_files == 0 || check_cover(member, paths, error);
}
