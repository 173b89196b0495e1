/* weights.c: the weights of the words, in the form in which each carry_*.cl reads them. */
#include <math.h>

#include "residue/primes.h"
#include "residue/roots.h"
#include "residue/tables.h"

/* As in kernels/carry_fitted.cl. */
enum {
    PHASE_BITS = 28,
    HALVINGS = 1 << (32 - PHASE_BITS),
    KINDS = 3,
};

typedef int32_t FittedFactors[KINDS][HALVINGS][QN_MOST_PRIMES];

/* As in kernels/carry_mersenne.cl. */
typedef struct {
    double weight, inverse;
    uint64_t phase;
} RealWeight;

typedef struct {
    double weights[QN_MAX_RADIX], inverses[QN_MAX_RADIX];
    uint32_t phases[QN_MAX_RADIX];
    uint32_t small_bits, big_words;
} RealFigures;

void qn_weights_clear(QnWeights *weights)
{
    g_bytes_unref(weights->table);
    g_bytes_unref(weights->figures);
}

size_t qn_weights_bytes(const QnShape *shape)
{
    const size_t height = qn_tile_length(&shape->columns);
    const size_t legs = shape->columns.radix[0];
    const size_t width = qn_shape_words(shape) / height;
    if (qn_field_is_fermats(shape->field))
        return qn_root_bytes(shape->field) * height;
    if (qn_field_is_fitted(shape->field))
        return sizeof(FittedFactors) * 2 * legs +
               sizeof(uint32_t) * (2 * legs + height / legs + width / 2);
    return sizeof(RealWeight) * (height / legs + width);
}

size_t qn_weights_local_bytes(const QnShape *shape)
{
    const QnTile *columns = &shape->columns;
    const size_t count = qn_tile_length(columns) / columns->radix[0] + 2 * columns->lanes;
    return shape->field == QN_FIELD_FP64 ? count * sizeof(RealWeight) : 0;
}

static uint32_t in_32_bits(uint32_t phase, uint32_t words, gboolean round_up)
{
    return (uint32_t)((((uint64_t)phase << 32) + (round_up ? words - 1 : 0)) / words);
}

static RealWeight real_weight(const QnLayout *layout, uint64_t word, long double factor,
                              long double inverse_factor)
{
    const uint32_t phase = qn_layout_phase(layout, word);
    const long double weight = exp2l((long double)phase / layout->words);
    return (RealWeight){(double)(factor * weight), (double)(inverse_factor / weight),
                        in_32_bits(phase, layout->words, TRUE)};
}

/* The weights by word are for doubled words, and their inverses undo the transform's factor. */
static QnWeights make_for_real(const QnShape *shape, const QnLayout *layout)
{
    const uint32_t words = layout->words;
    const uint32_t legs = shape->columns.radix[0];
    const uint32_t width = words / qn_tile_length(&shape->columns);
    const uint32_t rows = words / width / legs;
    RealFigures figures = {.small_bits = layout->modulus.p / words,
                           .big_words = in_32_bits(layout->modulus.p % words, words, FALSE)};
    for (uint64_t leg = 0; leg < legs; leg++) {
        const uint64_t word = leg * (words / legs);
        const RealWeight both = real_weight(layout, word, 1, 1);
        figures.weights[leg] = both.weight;
        figures.inverses[leg] = both.inverse;
        figures.phases[leg] =
            qn_layout_phase(layout, word) / (words / legs) * ((1U << 20) / legs + 1);
    }
    RealWeight *table = g_malloc(qn_weights_bytes(shape));
    for (uint64_t row = 0; row < rows; row++)
        table[row] = real_weight(layout, row * width, 1, 1);
    for (uint32_t word = 0; word < width; word++)
        table[rows + word] = real_weight(layout, word, 0.5L, 4.0L / words);
    return (QnWeights){g_bytes_new_take(table, qn_weights_bytes(shape)),
                       g_bytes_new(&figures, sizeof figures)};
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
static void fill_fitted_phases(const QnShape *shape, const QnLayout *layout, uint32_t *phases)
{
    const QnTile *columns = &shape->columns;
    const uint32_t width = layout->words / qn_tile_length(columns);
    const uint32_t by_row = 2 * columns->radix[0];
    const uint32_t by_column = by_row + qn_tile_length(columns) / columns->radix[0];
    const uint32_t count = by_column + width / 2;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t sum = i < by_row      ? phase_of_leg(shape, layout, i)
                             : i < by_column ? phases_of_digits(layout, columns, 1, columns->stages,
                                                                i - by_row, width)
                                             : phases_of_column(shape, layout, i - by_column);
        phases[i] = (uint32_t)(((sum << PHASE_BITS) + layout->words - 1) / layout->words);
    }
}

static void fill_fitted_factors(const QnShape *shape, const QnLayout *layout,
                                FittedFactors *factors)
{
    const uint32_t count = 2 * shape->columns.radix[0];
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
}

static QnWeights make_for_fitted(const QnShape *shape, const QnLayout *layout)
{
    const uint64_t big_words = layout->modulus.p % layout->words;
    const uint32_t figures[] = {layout->modulus.p / layout->words,
                                (uint32_t)((big_words << PHASE_BITS) / layout->words)};
    FittedFactors *table = g_malloc0(qn_weights_bytes(shape));
    fill_fitted_factors(shape, layout, table);
    fill_fitted_phases(shape, layout, (uint32_t *)(table + (size_t)2 * shape->columns.radix[0]));
    return (QnWeights){g_bytes_new_take(table, qn_weights_bytes(shape)),
                       g_bytes_new(figures, sizeof figures)};
}

static QnWeights make_for_fermat(const QnShape *shape, const QnLayout *layout)
{
    const uint32_t height = qn_tile_length(&shape->columns);
    g_autoptr(QnRoots) roots = qn_roots_new(shape, 2 * height);
    qn_roots_make_weights(roots, layout->words / 2);
    QnRootTable table = {g_malloc(qn_weights_bytes(shape)), height, 0};
    for (uint32_t row = 0; row < height; row++)
        qn_roots_put(roots, layout->negacyclic ? row : 0, 0, &table);
    const uint32_t shift = MAX(g_bit_storage(layout->radix), 7) - 7;
    const uint64_t figures[] = {layout->radix,
                                (uint64_t)(((unsigned __int128)1 << (shift + 68)) / layout->radix),
                                shift, layout->negacyclic};
    return (QnWeights){g_bytes_new_take(table.start, qn_weights_bytes(shape)),
                       g_bytes_new(figures, sizeof figures)};
}

QnWeights qn_weights_make(const QnShape *shape, const QnLayout *layout)
{
    if (shape->field == QN_FIELD_FP64)
        return make_for_real(shape, layout);
    return (qn_field_is_fitted(shape->field) ? make_for_fitted : make_for_fermat)(shape, layout);
}
