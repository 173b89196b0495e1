/* plateaus.c: a plateau has a corner. There the level changes at once, and for some strips, on one
 * side of an edge in frequency. A burst has none: its spectrum is smooth, and the edge that
 * dispersion gives it moves down the band. A step with a smooth spectrum has no corner either, but
 * leaves its bands apart for longer than any burst. */
#include "workloads/radio/clean/plateaus.h"

#include <math.h>

#include "workloads/radio/clean/robust.h"

static const float CORNER = 6; /* These two are in deviations. */
static const float MOVED = 4;
/* Each view of a corner shows at least this share of their mean. A sloping spectrum shows half. */
static const float ALIKE = 0.6F;
static const float RETURNED = 0.3F; /* A passing burst shows this share on its weaker side. */

/* A lasting step shows alike in each span between these lags, in strips. It is at least STEP times
 * the noise of the first. */
static const int STEP_LAGS[] = {1, 2, 5, 9, 13};
static const float STEP = 4;

enum {
    STEP_SPANS = G_N_ELEMENTS(STEP_LAGS) - 1,
    LASTING = 3,      /* The strips that are compared on each side of a change. */
    PASSAGE = 32,     /* The strips in which a burst is looked for, likewise. */
    WIDEST_SHARE = 8, /* Of the band, for each of the two pieces on each side of an edge. */
    SURVEYED = 512,   /* The corners of each size whose noise is measured. */
};

/* The map with its bunches summed into pieces. `means` is NaN where a piece has few samples. */
typedef struct {
    const QnLevelMap *map;
    uint32_t each, count; /* The bunches of a piece, and the pieces of a strip. */
    uint32_t stride;      /* In bunches, from one piece to the next, which may overlap it. */
    float *means;
    float sigma; /* Of a mean, if the noise is white. */
} Pieces;

static void cut(Pieces *pieces, uint32_t each)
{
    const QnLevelMap *map = pieces->map;
    const QnCleanPlan *plan = map->plan;
    const float whole =
        (float)plan->block / QN_STRIPS * (float)(each * plan->rows) / (float)plan->bunches;
    pieces->each = each;
    pieces->stride = MAX(each / 2, 1);
    pieces->count = (plan->bunches - each) / pieces->stride + 1;
    pieces->sigma = QN_CLEAN_SIGMA / sqrtf(whole);
    for (size_t strip = 0; strip < map->strips; strip++) {
        for (size_t piece = 0; piece < pieces->count; piece++) {
            const size_t first = strip * plan->bunches + piece * pieces->stride;
            float count = 0;
            float excess = 0;
            for (size_t i = first; i < first + each; i++) {
                count += map->counts[i];
                excess += map->excess[i];
            }
            pieces->means[strip * pieces->count + piece] =
                2 * count >= whole ? excess / count : NAN;
        }
    }
}

static float change_over(const Pieces *pieces, size_t strip, size_t lag, size_t piece)
{
    const float *mean = pieces->means + strip * pieces->count + piece;
    return mean[lag * pieces->count] - *(mean - lag * pieces->count);
}

static float change_at(const Pieces *pieces, size_t strip, size_t piece)
{
    float sum = 0;
    for (size_t lag = 1; lag <= LASTING; lag++)
        sum += change_over(pieces, strip, lag, piece);
    return sum / LASTING;
}

/* An edge lies between the second and the third of four adjoining pieces, from `first` on. The
 * inner two and the outer two each give a view of it at each lag. */
static float view_of(const Pieces *pieces, size_t strip, size_t first, size_t view)
{
    const size_t apart = pieces->each / pieces->stride;
    const size_t outer = view % 2;
    return change_over(pieces, strip, 1 + view / 2, first + (2 + outer) * apart) -
           change_over(pieces, strip, 1 + view / 2, first + (1 - outer) * apart);
}

static float corner_at(const Pieces *pieces, size_t strip, size_t first)
{
    float sum = 0;
    for (size_t view = 0; view < 2 * (size_t)LASTING; view++)
        sum += view_of(pieces, strip, first, view);
    return sum / (2 * LASTING);
}

static gboolean is_sharp(const Pieces *pieces, size_t strip, size_t first, float corner)
{
    gboolean is_alike = TRUE;
    for (size_t view = 0; view < 2 * (size_t)LASTING; view++)
        is_alike = is_alike && view_of(pieces, strip, first, view) / corner >= ALIKE;
    return is_alike;
}

/* A wide burst that passes lights first one side of the edge alone, and then the other. */
static gboolean is_passing(const Pieces *pieces, size_t strip, size_t first)
{
    const size_t apart = pieces->each / pieces->stride;
    float contrasts[2 * PASSAGE];
    size_t count = 0;
    float lowest = INFINITY;
    float highest = -INFINITY;
    for (size_t at = strip - MIN(strip, PASSAGE);
         at + 1 < MIN(strip + PASSAGE, pieces->map->strips); at++) {
        float contrast = 0;
        for (size_t k = 0; k < 8; k++)
            contrast += pieces->means[(at + k / 4) * pieces->count + first + k % 4 * apart] *
                        (k % 4 < 2 ? -0.25F : 0.25F);
        lowest = fminf(lowest, contrast);
        highest = fmaxf(highest, contrast);
        if (!isnan(contrast))
            contrasts[count++] = contrast;
    }
    const float usual = qn_middle_value(contrasts, count);
    return fminf(highest - usual, usual - lowest) >
           RETURNED * fmaxf(highest - usual, usual - lowest);
}

/* The noise of the corners at `edges` edges from `first` on. Channels that wander all the time
 * raise it, and so are no plateau. */
static float corner_noise(const Pieces *pieces, size_t first, size_t edges)
{
    const size_t all = (pieces->map->strips - 2 * (size_t)LASTING) * edges;
    float taken[SURVEYED];
    size_t count = 0;
    for (size_t i = 0; i < all; i += all / SURVEYED + 1) {
        const float corner = corner_at(pieces, LASTING + i / edges, first + i % edges);
        if (!isnan(corner))
            taken[count++] = corner;
    }
    const float white = pieces->sigma * sqrtf(2.0F / LASTING);
    return white * (float)qn_excess_noise(taken, count, white * white);
}

/* The side that has changed less is taken as undisturbed. Returns the bands that differ from it. */
static uint32_t bands_moved(const Pieces *pieces, size_t strip, size_t first, float corner,
                            float noise)
{
    const QnCleanPlan *plan = pieces->map->plan;
    const size_t apart = pieces->each / pieces->stride;
    const float above = change_at(pieces, strip, first);
    const float below = change_at(pieces, strip, first + 3 * apart);
    const float calm = fabsf(above) < fabsf(below) ? above : below;
    uint32_t bands = 0;
    for (uint32_t piece = 0; piece < pieces->count; piece++) {
        const float change = fabsf(change_at(pieces, strip, piece) - calm);
        const gboolean is_near = piece >= first && piece <= first + 3 * apart;
        if (change > (is_near ? fabsf(corner) / 2
                              : fmaxf(MOVED * (float)G_SQRT2 * noise, fabsf(corner) / 2)))
            for (uint32_t k = 0; k < pieces->each; k++) {
                const uint32_t bunch = piece * pieces->stride + k;
                bands |= 1U << qn_band_of(plan, qn_bunch_start(plan, bunch)) |
                         1U << qn_band_of(plan, qn_bunch_start(plan, bunch + 1) - 1);
            }
    }
    return bands;
}

static void follow_edge(const Pieces *pieces, size_t first, float usual_noise, uint32_t *bands)
{
    float noise = 0;
    for (size_t strip = LASTING; strip + LASTING < pieces->map->strips; strip++) {
        const float corner = corner_at(pieces, strip, first);
        if (!(fabsf(corner) > CORNER * usual_noise && is_sharp(pieces, strip, first, corner)))
            continue;
        noise = noise > 0 ? noise : corner_noise(pieces, first, 1);
        if (fabsf(corner) > CORNER * noise && !is_passing(pieces, strip, first))
            bands[strip / QN_STRIPS] |= bands_moved(pieces, strip, first, corner, usual_noise);
    }
}

/* Lasting steps */

/* The mean of a band's distances at some lags on one side of a strip; NaN if it has none. */
static float side_mean(const float *at, int side, size_t span)
{
    float sum = 0;
    float count = 0;
    for (ptrdiff_t lag = STEP_LAGS[span]; lag < STEP_LAGS[span + 1]; lag++) {
        sum += isnan(at[side * lag]) ? 0 : at[side * lag];
        count += isnan(at[side * lag]) ? 0 : 1;
    }
    return count > 0 ? sum / count : NAN;
}

static float step_over(const float *at, size_t span)
{
    return side_mean(at, 1, span) - side_mean(at, -1, span);
}

/* Returns [band][strip]: by how much the band's mean lies above that of the middling band. */
static float *band_distances(const QnLevelMap *map)
{
    const QnCleanPlan *plan = map->plan;
    const float least = (float)plan->block / QN_STRIPS * (float)plan->rows / (float)plan->bands / 2;
    float *distances = g_new(float, plan->bands * map->strips);
    for (size_t strip = 0; strip < map->strips; strip++) {
        float counts[QN_MOST_BANDS];
        float excess[QN_MOST_BANDS];
        qn_level_map_bands(map, strip, counts, excess);
        float means[QN_MOST_BANDS];
        size_t count = 0;
        for (uint32_t band = 0; band < plan->bands; band++) {
            excess[band] = counts[band] >= least ? excess[band] / counts[band] : NAN;
            if (counts[band] >= least)
                means[count++] = excess[band];
        }
        const float middle = qn_middle_value(means, count);
        for (uint32_t band = 0; band < plan->bands; band++)
            distances[band * map->strips + strip] = excess[band] - middle;
    }
    return distances;
}

static void find_steps(const QnLevelMap *map, uint32_t band, const float *distances,
                       uint32_t *bands)
{
    const QnCleanPlan *plan = map->plan;
    const size_t reach = (size_t)STEP_LAGS[STEP_SPANS] - 1;
    g_autofree float *steps = g_new(float, map->strips);
    size_t count = 0;
    for (size_t strip = reach; strip + reach < map->strips; strip++) {
        steps[count] = step_over(distances + strip, 0);
        count += isnan(steps[count]) ? 0 : 1;
    }
    const double white =
        2.0 * QN_CLEAN_SIGMA * QN_CLEAN_SIGMA * QN_STRIPS * plan->bands / plan->block / plan->rows;
    const float noise = (float)(sqrt(white) * qn_excess_noise(steps, count, white));
    for (size_t strip = reach; strip + reach < map->strips; strip++) {
        const float far = step_over(distances + strip, STEP_SPANS - 1);
        gboolean is_step = fabsf(far) > STEP * noise;
        for (size_t span = 0; is_step && span + 1 < STEP_SPANS; span++)
            is_step = !(step_over(distances + strip, span) / far < ALIKE);
        bands[strip / QN_STRIPS] |= is_step ? 1U << band : 0;
    }
}

void qn_level_map_bands(const QnLevelMap *map, size_t strip, float *counts, float *excess)
{
    const QnCleanPlan *plan = map->plan;
    for (uint32_t band = 0; band < plan->bands; band++)
        counts[band] = excess[band] = 0;
    for (uint32_t bunch = 0; bunch < plan->bunches; bunch++) {
        const uint32_t band = qn_band_of(plan, qn_bunch_start(plan, bunch));
        counts[band] += map->counts[strip * plan->bunches + bunch];
        excess[band] += map->excess[strip * plan->bunches + bunch];
    }
}

void qn_plateaus_find(const QnLevelMap *map, uint32_t *bands)
{
    const QnCleanPlan *plan = map->plan;
    g_autofree float *means = g_new(float, map->strips * plan->bunches);
    Pieces pieces = {map, .means = means};
    memset(bands, 0, map->strips / QN_STRIPS * sizeof *bands);
    for (uint32_t each = 1; each * WIDEST_SHARE <= plan->bunches; each *= 2) {
        cut(&pieces, each);
        const size_t edges = pieces.count - 3 * each / pieces.stride;
        const float usual = corner_noise(&pieces, 0, edges);
        for (size_t first = 0; first < edges; first++)
            follow_edge(&pieces, first, usual, bands);
    }
    g_autofree float *distances = band_distances(map);
    for (uint32_t band = 0; band < plan->bands; band++)
        find_steps(map, band, distances + band * map->strips, bands);
}
