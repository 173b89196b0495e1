#include "base/error.h"
#include "base/sealed.h"
#include "workloads/fermat/fermat.h"

static const QnSealFormat FORMAT = {"Fermat parcel", 1};

void qn_parcel_clear(QnParcel *parcel)
{
    json_decref(parcel->facts);
    for (unsigned i = 0; i < parcel->count; i++)
        g_bytes_unref(parcel->residues[i]);
    *parcel = (QnParcel){0};
}

gboolean qn_parcel_read(const QnPhaseContext *ctx, GBytes *sealed, unsigned count, QnParcel *parcel,
                        GError **error)
{
    const size_t each = qn_value_size(qn_gfn_number(ctx));
    g_auto(QnSealed) opened = {0};
    const gboolean ok = !sealed || qn_unseal(&FORMAT, sealed, &opened, NULL);
    const size_t size = opened.body ? g_bytes_get_size(opened.body) : 0;
    if (!ok || size != count * each)
        return qn_fail(error, QN_ERROR_DAMAGED, "the checkpoint's residues have the wrong size");
    parcel->facts = json_incref(opened.header);
    for (size_t offset = 0; offset < size; offset += each)
        qn_parcel_add(parcel, g_bytes_new_from_bytes(opened.body, offset, each));
    return TRUE;
}

GBytes *qn_parcel_seal(const QnParcel *parcel)
{
    g_autoptr(json_t) facts = parcel->facts ? json_incref(parcel->facts) : json_object();
    return qn_seal(&FORMAT, facts, parcel->residues, parcel->count);
}

void qn_parcel_add(QnParcel *parcel, GBytes *residue)
{
    g_assert(parcel->count < QN_PARCEL_RESIDUES);
    parcel->residues[parcel->count++] = residue;
}

uint64_t qn_parcel_get(const QnParcel *parcel, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(parcel->facts, key));
}

void qn_parcel_set(QnParcel *parcel, const char *key, uint64_t value)
{
    parcel->facts = parcel->facts ? parcel->facts : json_object();
    json_object_set_new(parcel->facts, key, json_integer((json_int_t)value));
}

const void *qn_parcel_data(const QnParcel *parcel, unsigned index)
{
    g_assert(index < parcel->count);
    return g_bytes_get_data(parcel->residues[index], NULL);
}
