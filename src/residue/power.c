#include "residue/power.h"

void qn_power_close(void *state)
{
    QnPower *power = state;
    qn_engine_clear(&power->engine);
    mpz_clear(power->exponent);
    g_bytes_unref(power->residue);
    g_free(power);
}

void *qn_power_open(QnPhaseContext *ctx, size_t bytes, GError **error)
{
    QnPower *power = g_malloc0(bytes);
    mpz_init(power->exponent);
    if (qn_engine_open(&power->engine, ctx, error) &&
        qn_ring_test_scaling(power->engine.ring, error))
        return power;
    qn_power_close(power);
    return NULL;
}

gboolean qn_power_load(QnPower *power, const void *start, uint64_t units, GBytes *saved,
                       uint64_t done, GError **error)
{
    QnEngine *engine = &power->engine;
    g_auto(QnInt) x;
    mpz_init_set_ui(x, 1);
    if (start)
        qn_value_read(&engine->modulus, x, start);
    if ((done > 0 && !qn_state_read(saved, engine->modulus, x, error)) ||
        !qn_engine_start(engine, x, error))
        return FALSE;
    qn_gerbicz_follow(engine->chain, power->exponent, units - done);
    power->units = units;
    power->done = done;
    return TRUE;
}

gboolean qn_power_step(void *state, const QnStep *step, GError **error)
{
    ((QnPower *)state)->done += step->units;
    return qn_engine_square(state, step, step->units, error);
}

gboolean qn_power_check(void *state, QnChecked *checked, GError **error)
{
    QnPower *power = state;
    g_bytes_unref(power->residue);
    power->residue = qn_engine_check(&power->engine, checked, error);
    return power->residue != NULL;
}

GBytes *qn_power_save(void *state)
{
    const QnPower *power = state;
    return qn_state_join(qn_engine_stamp(&power->engine), &power->residue, 1);
}
