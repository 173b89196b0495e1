#include "workloads/pairs/box.h"

#include <math.h>

#include "base/parallel.h"

enum {
    MESH = 96,         /* About how many steps the mesh has along an axis. */
    DROPPED_BITS = 26, /* Of each weight, so that the sum over any catalogue fits in 63 bits. */
    /* A cell is averaged over separations that are spread evenly in it. */
    ALL_SEPARATIONS = 1 << 15,
    LEAST_SEPARATIONS = 8,
    MOST_SEPARATIONS = 1024,
    TAPS = 5,
};

gboolean qn_box_is_analytic(const QnSurvey *survey)
{
    return qn_rule_is_periodic(&survey->rule) && !survey->members[QN_RANDOM].present;
}

/* Patches */

/* The numbers of patches along the axes that give the patches the least surface. */
static void divide(const double box[3], uint32_t count, uint32_t along[3])
{
    double least = INFINITY;
    along[0] = along[1] = along[2] = 1;
    for (uint32_t x = count; x > 0; x--) {
        for (uint32_t y = count / x; y > 0 && count % x == 0; y--) {
            const uint32_t z = count / x / y;
            const double surface = x / box[0] + y / box[1] + z / box[2];
            if (x * y * z == count && surface < least * (1 - 1e-12)) {
                least = surface;
                memcpy(along, (uint32_t[]){x, y, z}, 3 * sizeof *along);
            }
        }
    }
}

static uint32_t place_of(const uint32_t along[3], uint32_t patch, int axis)
{
    for (int later = 2; later > axis; later--)
        patch /= along[later];
    return patch % along[axis];
}

GArray *qn_box_patches(const double box[3], uint32_t count)
{
    uint32_t along[3];
    divide(box, count, along);
    GArray *centres = g_array_new(FALSE, FALSE, sizeof(QnPoint));
    for (uint32_t patch = 0; patch < count; patch++) {
        QnPoint centre = {.patch = (int32_t)patch};
        for (int axis = 0; axis < 3; axis++)
            centre.at[axis] = (place_of(along, patch, axis) + 0.5) * box[axis] / along[axis];
        g_array_append_val(centres, centre);
    }
    return centres;
}

/* The weight in any cuboid */

/* A summed-area table: each node has the weight of the points that are below it on all three axes.
 * The patches' faces lie on the mesh. Lengths are in units of the box's sides. */
typedef struct {
    size_t steps[3], strides[3];
    int64_t *sums; /* NULL for an even density. */
    double total;
} Mesh;

static Mesh mesh_of(const QnCatalogue *catalogue, const double box[3], const uint32_t along[3])
{
    Mesh mesh = {0};
    size_t nodes = 1;
    for (int axis = 0; axis < 3; axis++) {
        mesh.steps[axis] = (size_t)along[axis] * MAX(MESH / along[axis], 1);
        mesh.strides[axis] = nodes;
        nodes *= mesh.steps[axis] + 1;
    }
    mesh.sums = g_new0(int64_t, nodes);
    const double scale = qn_catalogue_weight_scale(catalogue);
    for (size_t i = 0; i < catalogue->count; i++) {
        const QnPoint *point = &catalogue->points[i];
        size_t node = 0;
        for (int axis = 0; axis < 3; axis++) {
            const size_t step = (size_t)(point->at[axis] / box[axis] * (double)mesh.steps[axis]);
            node += MIN(step + 1, mesh.steps[axis]) * mesh.strides[axis];
        }
        mesh.sums[node] += qn_weight_value(qn_weight_of(point, scale)) >> DROPPED_BITS;
    }
    for (int axis = 0; axis < 3; axis++) {
        for (size_t node = 0; node < nodes; node++) {
            if (node / mesh.strides[axis] % (mesh.steps[axis] + 1) > 0)
                mesh.sums[node] += mesh.sums[node - mesh.strides[axis]];
        }
    }
    mesh.total = (double)mesh.sums[nodes - 1];
    return mesh;
}

/* An interval on one axis, as a sum of the table's planes: two for each end, which is interpolated,
 * and the last plane for each time that the interval passes a face of the box. */
typedef struct {
    size_t nodes[TAPS];
    double factors[TAPS];
} Taps;

static Taps taps_of(const Mesh *mesh, int axis, const double ends[2])
{
    const size_t steps = mesh->steps[axis];
    Taps taps = {.nodes[TAPS - 1] = steps * mesh->strides[axis],
                 .factors[TAPS - 1] = floor(ends[1]) - floor(ends[0])};
    for (size_t end = 0; end < 2; end++) {
        const double place = (ends[end] - floor(ends[end])) * (double)steps;
        const size_t below = MIN((size_t)place, steps - 1);
        const double sign = end ? 1 : -1;
        taps.nodes[2 * end] = below * mesh->strides[axis];
        taps.nodes[2 * end + 1] = (below + 1) * mesh->strides[axis];
        taps.factors[2 * end] = sign * ((double)below + 1 - place);
        taps.factors[2 * end + 1] = sign * (place - (double)below);
    }
    return taps;
}

typedef struct {
    double ends[3][2];
} Cuboid;

/* The cuboid's share of all the weight. */
static double share_in(const Mesh *mesh, const Cuboid *cuboid)
{
    double volume = 1;
    for (int axis = 0; axis < 3; axis++)
        volume *= fmax(cuboid->ends[axis][1] - cuboid->ends[axis][0], 0);
    if (!mesh->sums || volume == 0)
        return volume;
    const Taps x = taps_of(mesh, 0, cuboid->ends[0]);
    const Taps y = taps_of(mesh, 1, cuboid->ends[1]);
    const Taps z = taps_of(mesh, 2, cuboid->ends[2]);
    double sum = 0;
    for (size_t k = 0; k < TAPS; k++) {
        for (size_t j = 0; j < TAPS && z.factors[k] != 0; j++) {
            const int64_t *line = mesh->sums + z.nodes[k] + y.nodes[j];
            for (size_t i = 0; i < TAPS && y.factors[j] != 0; i++)
                sum += z.factors[k] * y.factors[j] * x.factors[i] * (double)line[x.nodes[i]];
        }
    }
    return sum / mesh->total;
}

/* Cells */

/* A cell is a cylindrical shell in rppi mode, and else a part of a spherical one. */
static double power_of(const QnCounts *counts, double radius)
{
    return counts->mode == QN_PAIRS_RPPI ? radius * radius : radius * radius * radius;
}

/* For a power of 3 or 4, the integral of radius^power - least^power over mu from 0, where `least`
 * is the least radius that the cut in rp leaves at that mu. */
static double cone_integral(double radius, double mu, double min_rp, int power)
{
    if (radius <= min_rp)
        return 0;
    const double outer = radius * radius * radius * (power == 4 ? radius : 1);
    if (min_rp == 0)
        return outer * mu;
    const double least_sine = min_rp / radius;
    const double end = copysign(fmin(fabs(mu), sqrt(1 - least_sine * least_sine)), mu);
    const double sine = fmax(sqrt(1 - end * end), least_sine);
    const double cube = min_rp * min_rp * min_rp;
    if (power == 3)
        return outer * end - cube * end / sine;
    const double atanh_end = copysign(log((1 + fabs(end)) / sine), end);
    return outer * end - cube * min_rp * (end / (sine * sine) + atanh_end) / 2;
}

/* The volume that a cell's separations fill or, with an `order` of 1, the integral of the
 * separation over that volume. */
static double moment_of(const QnCounts *counts, double min_rp, size_t cell, int order)
{
    const double *edges = counts->edges + cell / counts->n_sight;
    const double *sight = counts->sight_edges + cell % counts->n_sight;
    const double turns = 2 * G_PI * (qn_counts_is_signed(counts) ? 1 : 2);
    double ends[2];
    for (size_t end = 0; end < 2; end++) {
        const double rp = fmax(edges[end], min_rp);
        ends[end] = counts->mode == QN_PAIRS_RPPI
                        ? rp * rp * (order ? rp : 1) * (sight[1] - sight[0]) / (2 + order)
                        : (cone_integral(edges[end], sight[1], min_rp, 3 + order) -
                           cone_integral(edges[end], sight[0], min_rp, 3 + order)) /
                              (3 + order);
    }
    return turns * (ends[1] - ends[0]);
}

/* The cube root by Newton's steps from above, since the C library's differs between hosts. */
static double cube_root(double value, double above)
{
    for (int step = 0; step < 24; step++)
        above = (2 * above + value / (above * above)) / 3;
    return above;
}

/* Separation number `index` of a cell, in units of the box's sides. Roberts's sequence spreads the
 * separations evenly in volume. FALSE if the cut in rp removes the separation. */
static gboolean separation_in(const QnCounts *counts, const QnPairsRule *rule, size_t cell,
                              size_t index, double separation[3])
{
    static const double strides[] = {0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
    double shares[3];
    for (int axis = 0; axis < 3; axis++)
        shares[axis] = fmod(0.5 + strides[axis] * (double)index, 1);
    const double *edges = counts->edges + cell / counts->n_sight;
    const double *sight = counts->sight_edges + cell % counts->n_sight;
    const double low = power_of(counts, edges[0]);
    const double power = low + shares[0] * (power_of(counts, edges[1]) - low);
    double along = sight[0] + shares[1] * (sight[1] - sight[0]);
    double across = sqrt(power);
    if (counts->mode != QN_PAIRS_RPPI) {
        const double radius = cube_root(power, edges[1]);
        across = radius * sqrt(1 - along * along);
        along *= radius;
    }
    double turn[2];
    qn_sincos_degrees(360 * shares[2], &turn[0], &turn[1]);
    const int axis = (int)rule->los - QN_LOS_X;
    separation[axis] = along / rule->box[axis];
    for (int other = 1; other < 3; other++)
        separation[(axis + other) % 3] = across * turn[other - 1] / rule->box[(axis + other) % 3];
    return across >= rule->min_rp;
}

/* The rows of the patches, for the pairs of a catalogue with an even density */

typedef struct {
    const QnPairsRule *rule;
    const QnCounts *counts;
    QnKindCounts *kind;
    uint32_t along[3];
    Mesh mesh;
    double sign; /* -1 if the catalogue has the second point of a pair. */
} Overlaps;

static Cuboid cuboid_of(const uint32_t along[3], uint32_t patch)
{
    Cuboid cuboid;
    for (int axis = 0; axis < 3; axis++) {
        for (int end = 0; end < 2; end++)
            cuboid.ends[axis][end] = (double)(place_of(along, patch, axis) + end) / along[axis];
    }
    return cuboid;
}

/* Adds the shares of the points that a step of `sign` times `separation` brings into the patch:
 * from anywhere to shares[0], and from within the patch to shares[1]. */
static void add_arrivals(const Overlaps *overlaps, const Cuboid *patch, const double separation[3],
                         double sign, double shares[2])
{
    Cuboid source = *patch;
    Cuboid inner = *patch;
    for (int axis = 0; axis < 3; axis++) {
        if (overlaps->along[axis] == 1)
            continue;
        const double step = sign * separation[axis];
        source.ends[axis][0] -= step;
        source.ends[axis][1] -= step;
        inner.ends[axis][step > 0] -= step;
    }
    shares[0] += share_in(&overlaps->mesh, &source);
    shares[1] += share_in(&overlaps->mesh, &inner);
}

static void fill_cell(void *data, size_t cell)
{
    const Overlaps *overlaps = data;
    const QnCounts *counts = overlaps->counts;
    const size_t cells = qn_counts_cells(counts);
    const size_t tries = CLAMP(ALL_SEPARATIONS / cells, LEAST_SEPARATIONS, MOST_SEPARATIONS) / 2;
    const gboolean is_directed = qn_counts_is_signed(counts) && counts->kinds[QN_RD].present;
    double separations[MOST_SEPARATIONS / 2][3] = {0};
    size_t count = 0;
    for (size_t i = 0; i < tries; i++)
        count += separation_in(counts, overlaps->rule, cell, cell * tries + i, separations[count])
                     ? 1
                     : 0;
    count = MAX(count, 1); /* A sliver that the cut leaves takes a separation from beside it. */
    const size_t steps = is_directed ? count : 2 * count;
    double *weights = overlaps->kind->weights + cell;
    for (uint32_t patch = 0; patch < counts->n_patches; patch++) {
        const Cuboid cuboid = cuboid_of(overlaps->along, patch);
        double shares[2] = {0, 0};
        for (size_t i = 0; i < steps; i++)
            add_arrivals(overlaps, &cuboid, separations[i % count],
                         i < count ? overlaps->sign : -overlaps->sign, shares);
        const double inner = shares[1] / (double)steps;
        const double across =
            share_in(&overlaps->mesh, &cuboid) + shares[0] / (double)steps - 2 * inner;
        weights[qn_counts_outside_row(patch) * cells] = *weights * (1 - inner - across);
        if (counts->patches_apart)
            weights[qn_counts_across_row(counts, patch) * cells] = *weights * across;
    }
}

/* `catalogue` is NULL for the pairs of an even density with itself. */
static void fill_patches(const QnPairsRule *rule, QnCounts *counts, QnPairKind kind,
                         const QnCatalogue *catalogue)
{
    Overlaps overlaps = {rule, counts, &counts->kinds[kind], .sign = kind == QN_RD ? -1 : 1};
    divide(rule->box, counts->n_patches, overlaps.along);
    if (catalogue)
        overlaps.mesh = mesh_of(catalogue, rule->box, overlaps.along);
    qn_parallel_for(qn_counts_cells(counts), fill_cell, &overlaps);
    const double even = 1.0 / counts->n_patches;
    for (uint32_t patch = 0; patch < counts->n_patches; patch++) {
        const Cuboid cuboid = cuboid_of(overlaps.along, patch);
        const double own = share_in(&overlaps.mesh, &cuboid);
        for (size_t bin = 0; bin < counts->n_bins; bin++) {
            double *norms = overlaps.kind->norms + bin;
            norms[(size_t)qn_counts_outside_row(patch) * counts->n_bins] =
                *norms * (1 - own) * (1 - even);
            if (counts->patches_apart)
                norms[(size_t)qn_counts_across_row(counts, patch) * counts->n_bins] =
                    *norms * (own * (1 - even) + (1 - own) * even);
        }
    }
    g_free(overlaps.mesh.sums);
}

void qn_box_add_kinds(const QnSurvey *survey, QnCounts *model)
{
    if (!qn_box_is_analytic(survey))
        return;
    const gboolean needs_dr = model->n_patches > 0 && !model->kinds[QN_DS].present;
    const QnKindCounts analytic = {
        .present = TRUE, .analytic = TRUE, .is_auto = model->kinds[QN_DD].is_auto};
    model->kinds[QN_RR] = analytic;
    if (needs_dr)
        model->kinds[QN_DR] = analytic;
    if (needs_dr && survey->members[QN_DATA2].present)
        model->kinds[QN_RD] = analytic;
}

void qn_box_fill_kinds(const QnSurvey *survey, QnCounts *counts)
{
    const QnPairsRule *rule = &survey->rule;
    const double norm = *counts->kinds[QN_DD].norms;
    const double volume = rule->box[0] * rule->box[1] * rule->box[2];
    for (QnPairKind name = QN_DR; name <= QN_RR; name++) {
        QnKindCounts *kind = &counts->kinds[name];
        if (!kind->analytic)
            continue;
        for (size_t cell = 0; cell < qn_counts_cells(counts); cell++) {
            kind->norms[cell / counts->n_sight] = norm;
            kind->weights[cell] = norm * (moment_of(counts, rule->min_rp, cell, 0) / volume);
            if (counts->has_means)
                kind->separations[cell] =
                    norm * (moment_of(counts, rule->min_rp, cell, 1) / volume);
        }
        const QnPairsMember *data = &survey->members[name == QN_DR ? QN_DATA : QN_DATA2];
        if (counts->n_patches > 0)
            fill_patches(rule, counts, name, name == QN_RR ? NULL : &data->catalogue);
    }
}
