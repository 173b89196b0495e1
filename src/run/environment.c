#include "run/environment.h"

#include "base/capped.h"
#include "base/units.h"

char *qn_environment_cache_dir(void)
{
    const char *cache = g_getenv("QUERN_CACHE_DIR");
    if (cache)
        return *cache ? g_strdup(cache) : NULL;
    return g_build_filename(g_get_user_cache_dir(), "quern", NULL);
}

static gboolean read_ledger_settings(QnRuntime *rt, GError **error)
{
    const char *ledger = g_getenv("QUERN_LEDGER_DIR");
    rt->ledger_dir = ledger && *ledger ? g_intern_string(ledger) : qn_folder_of_all_users();
    if (ledger)
        qn_folder_create_public(ledger);
    const char *budget = g_getenv("QUERN_VRAM_BUDGET");
    return !budget || !*budget ||
           qn_parse_size("QUERN_VRAM_BUDGET", budget, &rt->vram_budget, error);
}

gboolean qn_environment_read(QnRuntime *rt, QnRunOptions *options, GError **error)
{
    if (!read_ledger_settings(rt, error))
        return FALSE;
    /* Under `quern cap` the memory is claimed already. A second claim might wait for ever. */
    const char *capped = g_getenv(QN_CAP_BYTES);
    const uint64_t cap = capped ? g_ascii_strtoull(capped, NULL, 10) : 0;
    if (cap) {
        rt->ledger_dir = NULL;
        options->max_vram = MIN(options->max_vram ? options->max_vram : cap, cap);
    }
    const char *inject = g_getenv("QUERN_INJECT");
    if (!inject || !*inject)
        return TRUE;
    if (!qn_faults_parse(&rt->faults, inject, error))
        return FALSE;
    qn_log(rt, QN_LOG_WARNING, "QUERN_INJECT=%s: faults will be provoked on purpose", inject);
    return TRUE;
}
