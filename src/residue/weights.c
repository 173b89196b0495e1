#include "residue/weights.h"

#include <math.h>

#include "residue/primes.h"
#include "residue/roots.h"

/* As in kernels/carry_fitted.cl. */
enum {
    PHASE_BITS = 28,
    HALVINGS = 1 << (32 - PHASE_BITS),
    KINDS = 3,
};

typedef int32_t FittedFactors[KINDS][HALVINGS][QN_MOST_PRIMES];

void qn_weights_clear(QnWeights *weights)
{
    g_bytes_unref(weights->tables[0]);
    g_bytes_unref(weights->tables[1]);
}

/* Those of 2^p - 1 go by leg, then by row, then by word within a row. */
static size_t count_entries(const QnShape *shape)
{
    const uint32_t height = qn_tile_length(&shape->columns);
    const uint32_t legs = shape->columns.radix[0];
    return legs + height / legs + qn_shape_words(shape) / height;
}

static size_t row_weights_bytes(const QnShape *shape)
{
    return qn_root_bytes(shape->field) * qn_tile_length(&shape->columns);
}

size_t qn_weights_bytes(const QnShape *shape)
{
    if (qn_field_is_fermats(shape->field))
        return row_weights_bytes(shape) + 2 * sizeof(uint64_t);
    if (qn_field_is_fitted(shape->field))
        return sizeof(uint32_t) * count_entries(shape) +
               sizeof(FittedFactors) * 2 * shape->columns.radix[0];
    return (sizeof(uint32_t) + 2 * sizeof(double)) * count_entries(shape);
}

static uint32_t phase_of_entry(const QnShape *shape, const QnLayout *layout, size_t i,
                               gboolean *by_word)
{
    const uint64_t words = qn_shape_words(shape);
    const uint32_t height = qn_tile_length(&shape->columns);
    const uint32_t legs = shape->columns.radix[0];
    *by_word = i >= legs + height / legs;
    uint64_t word = i - legs - height / legs;
    if (!*by_word)
        word = i < legs ? i * (words / legs) : (i - legs) * (words / height);
    return qn_layout_phase(layout, word);
}

static uint32_t in_32_bits(uint32_t phase, uint32_t words, gboolean round_up)
{
    return (uint32_t)((((uint64_t)phase << 32) + (round_up ? words - 1 : 0)) / words);
}

/* As kernels/carry_mersenne.cl has them. */
static GBytes *make_phases(const QnShape *shape, const QnLayout *layout)
{
    const size_t count = count_entries(shape);
    const uint32_t legs = shape->columns.radix[0];
    uint32_t *phases = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        const uint32_t phase = phase_of_entry(shape, layout, i, &(gboolean){FALSE});
        phases[i] = i < legs ? phase / (layout->words / legs) * ((1U << 20) / legs + 1)
                             : in_32_bits(phase, layout->words, TRUE);
    }
    return g_bytes_new_take(phases, count * sizeof *phases);
}

/* They are those of doubled words, and the inverses include the transform's factor. */
static GBytes *make_real_weights(const QnShape *shape, const QnLayout *layout)
{
    const size_t count = count_entries(shape);
    const long double words = qn_shape_words(shape);
    double *weights = g_new(double, 2 * count);
    for (size_t i = 0; i < count; i++) {
        gboolean by_word = FALSE;
        const long double weight = exp2l(phase_of_entry(shape, layout, i, &by_word) / words);
        weights[2 * i] = (double)(by_word ? weight / 2 : weight);
        weights[2 * i + 1] = (double)((by_word ? 4 / words : 1) / weight);
    }
    return g_bytes_new_take(weights, 2 * count * sizeof *weights);
}

/* Fitted primes */

/* The sum of the phases of the index's digits in the stages from `first` up to `end`. */
static uint64_t phases_of_digits(const QnLayout *layout, const QnTile *tile, uint32_t first,
                                 uint32_t end, uint64_t index, uint64_t words_apart)
{
    uint64_t sum = 0;
    uint64_t span = qn_tile_length(tile);
    for (uint32_t stage = 0; stage < end; stage++) {
        span /= tile->radix[stage];
        if (stage >= first)
            sum += qn_layout_phase(layout, index / span % tile->radix[stage] * span * words_apart);
    }
    return sum;
}

/* A row's first digit and its last have one twist, and so one term. */
static uint64_t phases_of_column(const QnShape *shape, const QnLayout *layout, uint64_t column)
{
    const QnTile *rows = &shape->rows;
    const uint64_t point = column % qn_tile_length(rows);
    const uint64_t span = qn_tile_length(rows) / rows->radix[0];
    return qn_layout_phase(layout, 2 * (column - point)) +
           qn_layout_phase(layout,
                           2 * (point / span * span + point % rows->radix[rows->stages - 1])) +
           phases_of_digits(layout, rows, 1, rows->stages - 1, point, 2);
}

static uint32_t phase_of_leg(const QnShape *shape, const QnLayout *layout, uint64_t leg_and_half)
{
    return qn_layout_phase(layout, leg_and_half / 2 * (layout->words / shape->columns.radix[0]) +
                                       leg_and_half % 2);
}

/* Three terms that are rounded up are off by less than one phase is from the next. */
static GBytes *make_fitted_phases(const QnShape *shape, const QnLayout *layout)
{
    const QnTile *columns = &shape->columns;
    const uint32_t width = layout->words / qn_tile_length(columns);
    const uint32_t by_row = 2 * columns->radix[0];
    const uint32_t by_column = by_row + qn_tile_length(columns) / columns->radix[0];
    const uint32_t count = by_column + width / 2;
    uint32_t *phases = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t sum = i < by_row      ? phase_of_leg(shape, layout, i)
                             : i < by_column ? phases_of_digits(layout, columns, 1, columns->stages,
                                                                i - by_row, width)
                                             : phases_of_column(shape, layout, i - by_column);
        phases[i] = (uint32_t)(((sum << PHASE_BITS) + layout->words - 1) / layout->words);
    }
    return g_bytes_new_take(phases, count * sizeof *phases);
}

static GBytes *make_fitted_factors(const QnShape *shape, const QnLayout *layout)
{
    const uint32_t count = 2 * shape->columns.radix[0];
    FittedFactors *factors = g_new0(FittedFactors, count);
    uint32_t primes[QN_MOST_PRIMES] = {0};
    qn_fitted_primes(shape, primes);
    for (unsigned i = 0; i < qn_field_primes(shape->field); i++) {
        const uint64_t q = primes[i];
        const uint64_t root = qn_fitted_weight(layout->words, q);
        const uint64_t divisor = layout->words / 2 * qn_fitted_radix(primes, i, q) % q;
        for (uint32_t word = 0; word < count; word++) {
            uint64_t weight = qn_modular_power(root, phase_of_leg(shape, layout, word), q);
            uint64_t undoing = (qn_modular_inverse(weight * divisor, q) << 32) % q;
            for (unsigned halvings = 0; halvings < HALVINGS; halvings++) {
                const uint64_t kinds[KINDS] = {undoing, weight, (weight << 32) % q};
                for (unsigned kind = 0; kind < KINDS; kind++)
                    factors[word][kind][halvings][i] = qn_fitted_factor(kinds[kind], q);
                weight = weight * (q / 2 + 1) % q;
                undoing = 2 * undoing % q;
            }
        }
    }
    return g_bytes_new_take(factors, count * sizeof *factors);
}

static QnWeights make_for_fitted(const QnShape *shape, const QnLayout *layout)
{
    const uint64_t big_words = layout->modulus.p % layout->words;
    return (QnWeights){
        {make_fitted_factors(shape, layout), make_fitted_phases(shape, layout)},
        {layout->modulus.p / layout->words, (uint32_t)((big_words << PHASE_BITS) / layout->words)}};
}

static QnWeights make_for_fermat(const QnShape *shape, const QnLayout *layout)
{
    const uint32_t height = qn_tile_length(&shape->columns);
    g_autoptr(QnRoots) roots = qn_roots_new(shape, 2 * height);
    qn_roots_make_weights(roots, layout->words / 2);
    QnRootTable table = {g_malloc(row_weights_bytes(shape)), height, 0};
    for (uint32_t row = 0; row < height; row++)
        qn_roots_put(roots, layout->negacyclic ? row : 0, 0, &table);
    const uint32_t shift = MAX(g_bit_storage(layout->radix), 7) - 7;
    const uint64_t divisor[] = {layout->radix,
                                (uint64_t)(((unsigned __int128)1 << (shift + 68)) / layout->radix)};
    return (QnWeights){{g_bytes_new_take(table.start, row_weights_bytes(shape)),
                        g_bytes_new(divisor, sizeof divisor)},
                       {shift, layout->negacyclic}};
}

QnWeights qn_weights_make(const QnShape *shape, const QnLayout *layout)
{
    const uint32_t p = layout->modulus.p;
    if (!p)
        return make_for_fermat(shape, layout);
    if (qn_field_is_fitted(shape->field))
        return make_for_fitted(shape, layout);
    return (QnWeights){{make_real_weights(shape, layout), make_phases(shape, layout)},
                       {p / layout->words, in_32_bits(p % layout->words, layout->words, FALSE)}};
}
