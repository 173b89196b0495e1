#include "base/error.h"
#include "base/sealed.h"
#include "workloads/fermat/fermat.h"

static const QnSealFormat FORMAT = {"Fermat parcel", 1};

void qn_gfn_state_clear(QnGfnState *gfn_state)
{
    json_decref(gfn_state->facts);
    for (unsigned i = 0; i < gfn_state->count; i++)
        g_bytes_unref(gfn_state->residues[i]);
    *gfn_state = (QnGfnState){0};
}

gboolean qn_gfn_state_read(const QnPhaseContext *ctx, GBytes *sealed, unsigned count,
                           QnGfnState *gfn_state, GError **error)
{
    const size_t each = qn_value_size(qn_gfn_number(ctx));
    g_auto(QnSealed) opened = {0};
    const gboolean ok = !sealed || qn_unseal(&FORMAT, sealed, &opened, NULL);
    const size_t size = opened.body ? g_bytes_get_size(opened.body) : 0;
    if (!ok || size != count * each)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's residues have the wrong size");
    gfn_state->facts = json_incref(opened.header);
    for (size_t offset = 0; offset < size; offset += each)
        qn_gfn_state_add(gfn_state, g_bytes_new_from_bytes(opened.body, offset, each));
    return TRUE;
}

GBytes *qn_gfn_state_seal(const QnGfnState *gfn_state)
{
    g_autoptr(json_t) facts = gfn_state->facts ? json_incref(gfn_state->facts) : json_object();
    return qn_seal(&FORMAT, facts, gfn_state->residues, gfn_state->count);
}

void qn_gfn_state_add(QnGfnState *gfn_state, GBytes *residue)
{
    g_assert(gfn_state->count < QN_GFN_STATE_RESIDUES);
    gfn_state->residues[gfn_state->count++] = residue;
}

uint64_t qn_gfn_state_get(const QnGfnState *gfn_state, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(gfn_state->facts, key));
}

void qn_gfn_state_set(QnGfnState *gfn_state, const char *key, uint64_t value)
{
    gfn_state->facts = gfn_state->facts ? gfn_state->facts : json_object();
    json_object_set_new(gfn_state->facts, key, json_integer((json_int_t)value));
}

const void *qn_gfn_state_data(const QnGfnState *gfn_state, unsigned index)
{
    g_assert(index < gfn_state->count);
    return g_bytes_get_data(gfn_state->residues[index], NULL);
}
