#include "residue/state.h"

#include "base/error.h"

GBytes *qn_state_join(uint32_t number, GBytes *const *residues, size_t count)
{
    const size_t size = count ? g_bytes_get_size(residues[0]) : 0;
    char *data = g_malloc(sizeof number + count * size);
    memcpy(data, &number, sizeof number);
    for (size_t i = 0; i < count; i++)
        memcpy(data + sizeof number + i * size, g_bytes_get_data(residues[i], NULL), size);
    return g_bytes_new_take(data, sizeof number + count * size);
}

gboolean qn_state_split(GBytes *saved, QnModulus modulus, size_t least, size_t most, QnState *state,
                        GError **error)
{
    gsize size = 0;
    const char *data = saved ? g_bytes_get_data(saved, &size) : NULL;
    const size_t count = (size - MIN(size, sizeof state->number)) / qn_value_size(&modulus);
    if (!data || size != sizeof state->number + count * qn_value_size(&modulus) || count < least ||
        count > most)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's residues have the wrong size");
    *state = (QnState){.residues = data + sizeof state->number, .count = count};
    memcpy(&state->number, data, sizeof state->number);
    return TRUE;
}

gboolean qn_state_read(GBytes *saved, QnModulus modulus, mpz_t x, GError **error)
{
    QnState state;
    if (!qn_state_split(saved, modulus, 1, 1, &state, error))
        return FALSE;
    qn_value_read(&modulus, x, state.residues);
    return TRUE;
}
