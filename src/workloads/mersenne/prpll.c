#include "workloads/mersenne/prpll.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "workloads/mersenne/job.h"

static const char LOOKED[] = "prpll_looked"; /* In the phase's notes. */

enum {
    MAX_HEADER = 200,
    MAX_BLOCK = 10000,
};

/* Version 13 has the checksum after the line. */
static const char *const HEADERS[] = {
    "^OWL PRP 13 N=1\\*2\\^(?<p>\\d+)-1 k=(?<k>\\d+) block=(?<block>\\d+) "
    "res64=(?<res64>[\\da-f]{16}) err=(?<err>\\d+) time=[\\d.]+$",
    "^OWL PRP 12 (?<p>\\d+) (?<k>\\d+) (?<block>\\d+) (?<res64>[\\da-f]{16}) (?<err>\\d+) "
    "(?<crc>\\d+)$",
    "^OWL LL 13 N=1\\*2\\^(?<p>\\d+)-1 k=(?<k>\\d+) time=[\\d.]+$",
    "^OWL LL 1 E=(?<p>\\d+) k=(?<k>\\d+) CRC=(?<crc>\\d+)$",
};

void qn_owl_save_clear(QnOwlSave *save)
{
    g_free(save->path);
    g_bytes_unref(save->residue);
}

static size_t stored_size(uint32_t p)
{
    return sizeof(uint32_t) * (p / 32 + 1);
}

/* The rest of the file from `start`: its checksum, unless that is given, and a residue. */
static GBytes *read_residue(GBytes *file, size_t start, const uint64_t *given, uint32_t p,
                            GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    uint32_t sum = given ? (uint32_t)*given : 0;
    const size_t first = start + (given ? 0 : sizeof sum);
    if (size == first + stored_size(p) && !given)
        memcpy(&sum, data + start, sizeof sum);
    if (size == first + stored_size(p) && sum == qn_crc32(data + first, stored_size(p)))
        return g_bytes_new_from_bytes(file, first, qn_residue_size(p));
    qn_error_set(error, QN_ERROR_DAMAGED, "its %s is wrong",
                 size == first + stored_size(p) ? "checksum" : "length");
    return NULL;
}

/* 0 if the header has no such field. */
static uint64_t field(const GMatchInfo *match, const char *name, unsigned base)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text ? g_ascii_strtoull(text, NULL, base) : 0;
}

gboolean qn_owl_save_parse(GBytes *file, const char *kind, uint32_t p, QnOwlSave *save,
                           GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    const char *end = size ? memchr(data, '\n', MIN(size, MAX_HEADER)) : NULL;
    g_autofree char *line = end ? g_strndup(data, (gsize)(end - data)) : g_strdup("");
    for (size_t i = 0; i < G_N_ELEMENTS(HEADERS); i++) {
        g_autoptr(GRegex) header = g_regex_new(HEADERS[i], G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (!end || !strstr(HEADERS[i], kind) || !g_regex_match(header, line, 0, &match))
            continue;
        const uint64_t block = field(match, "block", 10);
        const uint64_t sum = field(match, "crc", 10);
        if (field(match, "p", 10) != p || block > MAX_BLOCK ||
            (block == 0) != g_str_equal(kind, "LL"))
            return qn_fail(error, QN_ERROR_DAMAGED,
                           "it is of another exponent, or of an odd block length");
        save->iteration = field(match, "k", 10);
        save->block = (uint32_t)block;
        save->res64 = field(match, "res64", 16);
        save->errors = MIN(field(match, "err", 10), G_MAXINT32);
        save->residue = read_residue(file, (size_t)(end + 1 - data),
                                     strstr(HEADERS[i], "crc") ? &sum : NULL, p, error);
        return save->residue != NULL;
    }
    return qn_fail(error, QN_ERROR_DAMAGED, "its first line is not that of a %s checkpoint", kind);
}

static void warn_of(const QnPhaseContext *ctx, const char *path, const GError *failure)
{
    qn_log(ctx->rt, QN_LOG_WARNING, "%s: not taking over %s: %s", ctx->job->id, path,
           failure->message);
}

static gboolean read_save(const QnPhaseContext *ctx, const char *kind, QnOwlSave *save,
                          GError **error)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    g_autoptr(GBytes) file = qn_file_read(save->path, MAX_HEADER + 2 * stored_size(p), error);
    return file && qn_owl_save_parse(file, kind, p, save, error);
}

static int furthest_first(const void *first, const void *second)
{
    const uint64_t a = ((const QnOwlSave *)first)->iteration;
    const uint64_t b = ((const QnOwlSave *)second)->iteration;
    return (a < b) - (a > b);
}

/* QnOwlSave with a path alone. A name has the iteration, but for that of the last unchecked one. */
static GArray *list_saves(const QnPhaseContext *ctx, const char *kind)
{
    const gboolean is_ll = g_str_equal(kind, "LL");
    g_autofree char *name = g_strdup_printf("%s%u", is_ll ? "ll-" : "", qn_mersenne_params(ctx)->p);
    g_autofree char *folder = qn_folder_file(ctx->folder, name);
    g_autofree char *pattern = g_strdup_printf("^%u-(\\d+|unverified)\\.%s$",
                                               qn_mersenne_params(ctx)->p, is_ll ? "ll" : "prp");
    GArray *saves = g_array_new(FALSE, FALSE, sizeof(QnOwlSave));
    g_array_set_clear_func(saves, (GDestroyNotify)qn_owl_save_clear);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *entry = dir ? g_dir_read_name(dir) : NULL; entry;
         entry = g_dir_read_name(dir)) {
        if (!g_regex_match_simple(pattern, entry, G_REGEX_RAW, 0))
            continue;
        const char *number = strchr(entry, '-') + 1;
        const QnOwlSave save = {.path = g_build_filename(folder, entry, NULL),
                                .iteration = g_ascii_isdigit(*number)
                                                 ? g_ascii_strtoull(number, NULL, 10)
                                                 : UINT64_MAX};
        g_array_append_val(saves, save);
    }
    g_array_sort(saves, furthest_first);
    return saves;
}

gboolean qn_owl_take_over(const QnEngine *engine, const char *kind, QnOwlCheck check, uint64_t last,
                          uint64_t *done, GBytes **saved, GError **error)
{
    QnPhaseContext *ctx = engine->ctx;
    g_autoptr(GArray) saves = json_object_get(ctx->notes, LOOKED) ? NULL : list_saves(ctx, kind);
    for (guint i = 0; saves && i < saves->len && !*saved; i++) {
        QnOwlSave *save = &g_array_index(saves, QnOwlSave, i);
        g_autoptr(GError) failure = NULL;
        if (save->iteration > *done && !read_save(ctx, kind, save, &failure))
            warn_of(ctx, save->path, failure);
        if (failure || save->iteration <= *done || save->iteration > last)
            continue;
        g_autoptr(GBytes) residue = check(engine, save, &failure);
        if (!residue && !qn_error_is(failure, QN_ERROR_DAMAGED))
            return qn_fail_with(error, &failure);
        if (!residue) {
            warn_of(ctx, save->path, failure);
            continue;
        }
        *saved = qn_state_join(qn_engine_stamp(engine), &residue, 1);
        *done = save->iteration;
        ctx->failed_checks = MAX(ctx->failed_checks, save->errors);
        qn_log(ctx->rt, QN_LOG_INFO, "%s: taking over from %s, which has passed the check%s",
               ctx->job->id, save->path,
               save->block ? "; keep its folder until the test ends, for the proof" : "");
    }
    json_object_set_new(ctx->notes, LOOKED, json_true());
    return TRUE;
}

char *qn_owl_point_path(const QnPhaseContext *ctx, uint32_t iteration)
{
    g_autofree char *name = g_strdup_printf("%u/proof/%u", qn_mersenne_params(ctx)->p, iteration);
    return qn_folder_file(ctx->folder, name);
}

GBytes *qn_owl_point_read(const char *path, uint32_t p, GError **error)
{
    g_autoptr(GBytes) file = qn_file_read(path, MAX_HEADER + 2 * stored_size(p), error);
    return file ? read_residue(file, 0, NULL, p, error) : NULL;
}
