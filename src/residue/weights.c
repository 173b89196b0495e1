#include "residue/weights.h"

#include <math.h>

#include "residue/roots.h"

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
    return (sizeof(uint32_t) + 2 * sizeof(double)) * count_entries(shape);
}

static uint32_t phase_of_entry(const QnShape *shape, uint32_t p, size_t i, gboolean *by_word)
{
    const uint64_t words = qn_shape_words(shape);
    const uint32_t height = qn_tile_length(&shape->columns);
    const uint32_t legs = shape->columns.radix[0];
    *by_word = i >= legs + height / legs;
    uint64_t word = i - legs - height / legs;
    if (!*by_word)
        word = i < legs ? i * (words / legs) : (i - legs) * (words / height);
    return (uint32_t)((words - p * word % words) % words);
}

static GBytes *make_phases(const QnShape *shape, uint32_t p)
{
    const size_t count = count_entries(shape);
    uint32_t *phases = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        phases[i] = phase_of_entry(shape, p, i, &(gboolean){FALSE});
    return g_bytes_new_take(phases, count * sizeof *phases);
}

/* The inverses include the transform's factor. */
static GBytes *make_real_weights(const QnShape *shape, uint32_t p)
{
    const size_t count = count_entries(shape);
    const long double words = qn_shape_words(shape);
    double *weights = g_new(double, 2 * count);
    for (size_t i = 0; i < count; i++) {
        gboolean by_word = FALSE;
        const long double weight = exp2l(phase_of_entry(shape, p, i, &by_word) / words);
        weights[2 * i] = (double)weight;
        weights[2 * i + 1] = (double)((by_word ? 2 / words : 1) / weight);
    }
    return g_bytes_new_take(weights, 2 * count * sizeof *weights);
}

static QnWeights make_for_integers(const QnShape *shape, uint32_t p)
{
    static const uint32_t orders[] = {61, 31}; /* Of 2, modulo each prime. */
    const uint32_t words = qn_shape_words(shape);
    const unsigned bits = g_bit_storage(words) - 1;
    const size_t count = count_entries(shape);
    uint32_t(*phases)[4] = g_malloc0_n(count, sizeof *phases);
    uint32_t scale[2];
    for (int prime = 0; prime < 2; prime++) {
        const uint32_t order = orders[prime];
        uint32_t root = 1; /* 2^root is the Nth root of 2. */
        while (root * (words % order) % order != 1)
            root++;
        scale[prime] = order - (bits - 1);
        for (size_t i = 0; i < count; i++) {
            const uint32_t phase = phase_of_entry(shape, p, i, &(gboolean){FALSE});
            phases[i][0] = phase << (32 - bits);
            phases[i][1 + prime] = phase % order * (order - root) % order;
        }
    }
    return (QnWeights){
        {g_bytes_new(scale, sizeof scale), g_bytes_new_take(phases, count * sizeof *phases)},
        {p / words, p % words << (32 - bits)}};
}

static QnWeights make_for_fermat(const QnShape *shape, const QnLayout *layout)
{
    const uint32_t height = qn_tile_length(&shape->columns);
    g_autoptr(QnRoots) roots = qn_roots_new(shape->field, 2 * height);
    qn_roots_make_weights(roots, layout->words / 2);
    QnRootTable table = {g_malloc(row_weights_bytes(shape)), height, 0};
    for (uint32_t row = 0; row < height; row++)
        qn_roots_put(roots, layout->negacyclic ? row : 0, &table);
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
    if (shape->field != QN_FIELD_FP64)
        return make_for_integers(shape, p);
    return (QnWeights){{make_real_weights(shape, p), make_phases(shape, p)},
                       {p / layout->words, p % layout->words}};
}
