#include "base/cache.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"

static const QnSealFormat FORMAT = {"cache entry", 1};

static char *entry_name(const char *kind, const char *key)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_strdup_printf("%.32s.%s", hash, kind);
}

GBytes *qn_cache_get(const QnRuntime *rt, const char *kind, const char *key)
{
    if (!rt->cache_dir)
        return NULL;
    g_autofree char *name = entry_name(kind, key);
    g_autofree char *path = g_build_filename(rt->cache_dir, name, NULL);
    g_auto(QnSealed) entry = {0};
    g_autoptr(GError) error = NULL;
    if (!qn_unseal_file(&FORMAT, path, &entry, &error)) {
        if (!qn_error_is(error, QN_ERROR_MISSING))
            qn_log(rt, QN_LOG_INFO, "making %s again: %s", path, error->message);
        return NULL;
    }
    if (g_strcmp0(qn_json_get_text(entry.header, "name"), name) != 0)
        return NULL;
    return g_bytes_ref(entry.body);
}

void qn_cache_put(QnRuntime *rt, const char *kind, const char *key, GBytes *content)
{
    if (!rt->cache_dir)
        return;
    g_autofree char *name = entry_name(kind, key);
    g_autofree char *path = g_build_filename(rt->cache_dir, name, NULL);
    g_autoptr(json_t) header = qn_json_pack("{ss}", "name", name);
    g_autoptr(GBytes) file = qn_seal(&FORMAT, header, &content, 1);
    g_autoptr(GError) error = NULL;
    /* If the entry is there all the same, another process has written it at the same time. */
    if ((!qn_folder_make(rt, rt->cache_dir, &error) || !qn_file_replace(rt, path, file, &error)) &&
        !(g_file_test(path, G_FILE_TEST_EXISTS) && qn_file_is_writable(rt->cache_dir)))
        qn_log(rt, QN_LOG_INFO,
               "the next start may be slow too, as QUERN_CACHE_DIR (%s) took no file",
               rt->cache_dir);
}
