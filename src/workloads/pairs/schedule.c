/* A large survey's block pairs are never stored, since they grow as the square of its size. */
#include "workloads/pairs/schedule.h"

#include "base/parallel.h"

enum {
    /* A band is this many blocks against all others. Each other block is then used this often in a
     * row, which spares transfers when the device holds only a part of the catalogues. */
    BAND_BLOCKS = 16,
    PROBES = 32, /* Pairs of tiles that a block pair's cost is judged by. */
    FEW_BLOCKS = 1024,
};

typedef struct {
    uint32_t term;
    uint32_t first_a, n_a;
    uint32_t first_b, n_b;
    uint64_t first_unit;
    uint64_t units, block_pairs, pruned;
    uint16_t *known; /* In a small survey, one more than the units of each index seen; else NULL. */
} Band;

G_STATIC_ASSERT(QN_BLOCK_POINTS *QN_BLOCK_POINTS / QN_UNIT_PAIRS + 2 <= UINT16_MAX);

static gboolean in_reach(const QnPairsRule *rule, const QnPairsBounds *a, const QnPairsBounds *b)
{
    return qn_bounds_gap2(a, b, rule->box) <= rule->limit * rule->limit;
}

gboolean qn_tile_reaches(const QnSurvey *survey, const QnBlockPair *block_pair, uint32_t tile)
{
    return in_reach(&survey->rule, &qn_survey_block(survey, block_pair->a)->tiles[tile],
                    &qn_survey_block(survey, block_pair->b)->bounds);
}

/* The units that a block pair is worth; 0 if the blocks are too far apart. */
static uint64_t units_of(const QnPairsRule *rule, double reach, const QnPairsBlock *a,
                         const QnPairsBlock *b)
{
    if (qn_bounds_gap2(&a->bounds, &b->bounds, rule->box) > reach * reach)
        return 0;
    uint64_t near = 0;
    for (uint32_t probe = 0; probe < PROBES; probe++)
        near += in_reach(rule, &a->tiles[probe * qn_block_tiles(a) / PROBES],
                         &b->tiles[(probe * 13 + 5) % PROBES * qn_block_tiles(b) / PROBES])
                    ? 1
                    : 0;
    /* Half a probe more, for the tiles that all of them missed. */
    return 1 + qn_block_pairs(a, b) * (2 * near + 1) / (2 * PROBES + 1) / QN_UNIT_PAIRS;
}

/* Moves on to the band's next block pair, and returns its units; 0 at the band's end. Adds the
 * pairs that it passes over to *pruned. */
static uint64_t next_in_band(const QnSurvey *survey, const Band *band, uint64_t *index,
                             QnBlockPair *block_pair, uint64_t *pruned)
{
    const QnPairsTerm *term = &survey->terms[band->term];
    while (*index < (uint64_t)band->n_b * BAND_BLOCKS) {
        const uint32_t a = band->first_a + (uint32_t)(*index % BAND_BLOCKS);
        const uint32_t b = band->first_b + (uint32_t)(*index / BAND_BLOCKS);
        ++*index;
        if (a >= band->first_a + band->n_a || (term->first == term->second && a > b))
            continue;
        const QnPairsBlock *first = qn_survey_block(survey, a);
        const QnPairsBlock *second = qn_survey_block(survey, b);
        if (!qn_term_spans(term, first->file, second->file))
            continue;
        uint16_t *known = band->known ? &band->known[*index - 1] : &(uint16_t){0};
        if (*known == 0)
            *known = (uint16_t)(1 + units_of(&survey->rule, term->reach, first, second));
        const uint64_t units = *known - 1;
        *block_pair = (QnBlockPair){0, band->term, a, b};
        if (units)
            return units;
        *pruned += qn_term_orders(survey, term) * qn_block_pairs(first, second);
    }
    return 0;
}

static void measure_band(void *data, size_t number)
{
    const QnPairsSchedule *schedule = data;
    Band band = g_array_index(schedule->bands, Band, number);
    QnBlockPair block_pair;
    uint64_t index = 0;
    for (uint64_t units = 0;
         (units = next_in_band(schedule->survey, &band, &index, &block_pair, &band.pruned));) {
        band.units += units;
        band.block_pairs++;
    }
    g_array_index(schedule->bands, Band, number) = band;
}

static void add_bands(QnPairsSchedule *schedule, uint32_t term)
{
    const QnSurvey *survey = schedule->survey;
    const QnPairsMember *first = &survey->members[survey->terms[term].first];
    const QnPairsMember *second = &survey->members[survey->terms[term].second];
    for (uint32_t at = 0; at < first->n_blocks; at += BAND_BLOCKS) {
        const uint32_t skipped = first == second ? at : 0;
        const Band band = {
            .term = term,
            .first_a = first->first_block + at,
            .n_a = MIN(BAND_BLOCKS, first->n_blocks - at),
            .first_b = second->first_block + skipped,
            .n_b = second->n_blocks - skipped,
            .known = survey->blocks->len <= FEW_BLOCKS
                         ? g_new0(uint16_t, (size_t)second->n_blocks * BAND_BLOCKS)
                         : NULL,
        };
        g_array_append_val(schedule->bands, band);
    }
}

QnPairsSchedule *qn_schedule_new(const QnSurvey *survey)
{
    QnPairsSchedule *schedule = g_new0(QnPairsSchedule, 1);
    schedule->survey = survey;
    schedule->bands = g_array_new(FALSE, FALSE, sizeof(Band));
    for (uint32_t term = 0; term < survey->n_terms; term++) {
        if (!survey->terms[term].given && !survey->terms[term].mirrors_next)
            add_bands(schedule, term);
    }
    qn_parallel_for(schedule->bands->len, measure_band, schedule);
    for (guint i = 0; i < schedule->bands->len; i++) {
        Band *band = &g_array_index(schedule->bands, Band, i);
        band->first_unit = schedule->units;
        schedule->units += band->units;
        schedule->block_pairs += band->block_pairs;
        schedule->pruned[band->term] += band->pruned;
    }
    return schedule;
}

void qn_schedule_free(QnPairsSchedule *schedule)
{
    if (!schedule)
        return;
    for (guint i = 0; i < schedule->bands->len; i++)
        g_free(g_array_index(schedule->bands, Band, i).known);
    g_array_unref(schedule->bands);
    g_free(schedule);
}

gboolean qn_cursor_next(QnPairsCursor *cursor, QnBlockPair *block_pair)
{
    const QnPairsSchedule *schedule = cursor->schedule;
    for (; cursor->band < schedule->bands->len; cursor->band++, cursor->index = 0) {
        uint64_t pruned = 0;
        const uint64_t units =
            next_in_band(schedule->survey, &g_array_index(schedule->bands, Band, cursor->band),
                         &cursor->index, block_pair, &pruned);
        block_pair->unit = cursor->unit;
        cursor->unit += units;
        if (units)
            return TRUE;
    }
    return FALSE;
}

QnPairsCursor qn_schedule_seek(const QnPairsSchedule *schedule, uint64_t unit)
{
    QnPairsCursor cursor = {.schedule = schedule};
    for (guint i = 0; i < schedule->bands->len; i++) {
        const Band *band = &g_array_index(schedule->bands, Band, i);
        if (band->first_unit <= unit)
            cursor = (QnPairsCursor){schedule, i, 0, band->first_unit};
    }
    QnBlockPair block_pair;
    while (cursor.unit < unit && qn_cursor_next(&cursor, &block_pair))
        continue;
    return cursor;
}
