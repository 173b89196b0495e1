#include "workloads/mersenne/compat/prpll.h"

#include "base/blake2.h"
#include "base/error.h"
#include "base/files.h"
#include "base/order.h"
#include "base/sealed.h"
#include "workloads/mersenne/job.h"

static const char LOOKED[] = "prpll_looked"; /* In the phase's notes. */

enum {
    MAX_HEADER = 200,
    MAX_BLOCK = 10000,
};

typedef enum {
    CRC_AFTER_LINE,
    CRC_IN_LINE,
    BLAKE2_IN_LINE, /* It covers the exponent, the iteration and the residue. */
    NO_CHECKSUM,    /* The res64 stands in for a checksum. */
} Checksum;

typedef struct {
    const char *kind;
    const char *line;
    Checksum checksum;
} Format;

#define SPACED_PRP "(?<p>\\d+) (?<k>\\d+) (?<block>\\d+) (?<res64>[\\da-f]{16})"

/* PRP 9 and 10 and the last LL are gpuOwl 6's, PRP 11 and 12 gpuOwl 7's, and the rest PRPLL's. */
static const Format FORMATS[] = {
    {"PRP",
     "^OWL PRP 13 N=1\\*2\\^(?<p>\\d+)-1 k=(?<k>\\d+) block=(?<block>\\d+) "
     "res64=(?<res64>[\\da-f]{16}) err=(?<err>\\d+) time=[\\d.]+$",
     CRC_AFTER_LINE},
    {"PRP", "^OWL PRP 12 " SPACED_PRP " (?<err>\\d+) (?<crc>\\d+)$", CRC_IN_LINE},
    {"PRP", "^OWL PRP (9|10|11) " SPACED_PRP "( (?<err>\\d+)( \\d+)*)?$", NO_CHECKSUM},
    {"LL", "^OWL LL 13 N=1\\*2\\^(?<p>\\d+)-1 k=(?<k>\\d+) time=[\\d.]+$", CRC_AFTER_LINE},
    {"LL", "^OWL LL 1 E=(?<p>\\d+) k=(?<k>\\d+) CRC=(?<crc>\\d+)$", CRC_IN_LINE},
    {"LL", "^OWL LL 1 (?<p>\\d+) (?<k>\\d+) 0 (?<blake2>[\\da-f]+)$", BLAKE2_IN_LINE},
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

/* What a file's first line says of the rest. */
typedef struct {
    Checksum checksum;
    uint64_t sum; /* The checksum, if it is in the line. */
    size_t bytes; /* The line's length. */
    uint32_t iteration;
} Header;

static uint64_t blake2_of(uint32_t p, uint32_t iteration, const char *words)
{
    g_autoptr(GString) hashed =
        g_string_new_len((const char *)(const uint32_t[]){p, iteration}, 2 * sizeof p);
    g_string_append_len(hashed, words, (gssize)stored_size(p));
    return qn_blake2b_64(hashed->str, hashed->len);
}

static GBytes *read_residue(GBytes *file, Header header, uint32_t p, GError **error)
{
    gsize size = 0;
    const char *data = g_bytes_get_data(file, &size);
    const size_t first = header.bytes + (header.checksum == CRC_AFTER_LINE ? sizeof(uint32_t) : 0);
    if (size != first + stored_size(p)) {
        qn_error_set(error, QN_ERROR_DAMAGED, "its length is wrong");
        return NULL;
    }
    memcpy(&header.sum, data + header.bytes, first - header.bytes);
    if (header.checksum == NO_CHECKSUM ||
        header.sum == (header.checksum == BLAKE2_IN_LINE
                           ? blake2_of(p, header.iteration, data + first)
                           : qn_crc32(data + first, stored_size(p))))
        return g_bytes_new_from_bytes(file, first, qn_residue_size(p));
    qn_error_set(error, QN_ERROR_DAMAGED, "its checksum is wrong");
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
    g_autofree char *line = end ? g_strndup(data, (gsize)(end - data)) : NULL;
    for (const Format *format = FORMATS; line && format < FORMATS + G_N_ELEMENTS(FORMATS);
         format++) {
        g_autoptr(GRegex) pattern = g_regex_new(format->line, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_str_equal(format->kind, kind) || !g_regex_match(pattern, line, 0, &match))
            continue;
        const uint64_t block = field(match, "block", 10);
        if (field(match, "p", 10) != p || block > MAX_BLOCK ||
            (block == 0) != g_str_equal(kind, "LL"))
            return qn_fail(error, QN_ERROR_DAMAGED,
                           "it is of another exponent, or of an odd block length");
        save->iteration = field(match, "k", 10);
        save->block = (uint32_t)block;
        save->res64 = field(match, "res64", 16);
        save->errors = MIN(field(match, "err", 10), G_MAXINT32);
        const Header header = {format->checksum,
                               field(match, "crc", 10) | field(match, "blake2", 16),
                               (size_t)(end + 1 - data), (uint32_t)save->iteration};
        save->residue = read_residue(file, header, p, error);
        return save->residue != NULL;
    }
    return qn_fail(error, QN_ERROR_DAMAGED, "its first line is not that of a %s checkpoint", kind);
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
    return QN_ORDER(((const QnOwlSave *)second)->iteration, ((const QnOwlSave *)first)->iteration);
}

/* A checkpoint's iteration, from its name or else its first line. UINT64_MAX if neither has it. */
static uint64_t iteration_of(const char *path, const char *name, const char *kind, uint32_t p)
{
    const char *dash = strchr(name, '-');
    if (dash && g_ascii_isdigit(dash[1]))
        return g_ascii_strtoull(dash + 1, NULL, 10);
    g_autoptr(GBytes) start = qn_file_read_start(path, MAX_HEADER, &(size_t){0}, NULL);
    g_auto(QnOwlSave) save = {.iteration = UINT64_MAX};
    if (start)
        qn_owl_save_parse(start, kind, p, &save, NULL);
    return save.iteration;
}

/* Adds a QnOwlSave, with only its path and iteration, for each matching name in the folder. */
static void add_saves(GArray *saves, const char *folder, const char *pattern, const char *kind,
                      uint32_t p)
{
    g_autoptr(GRegex) names = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        if (!g_regex_match(names, name, 0, NULL))
            continue;
        char *path =
            g_build_filename(g_str_has_prefix(folder, "./") ? folder + 2 : folder, name, NULL);
        const QnOwlSave save = {.path = path, .iteration = iteration_of(path, name, kind, p)};
        g_array_append_val(saves, save);
    }
}

/* Early versions of gpuOwl 6 kept P.owl in the work folder itself. */
static GArray *list_saves(const QnPhaseContext *ctx, const char *kind)
{
    const uint32_t p = qn_mersenne_params(ctx)->p;
    const gboolean is_ll = g_str_equal(kind, "LL");
    g_autofree char *of_prpll =
        g_strdup_printf("^%u-(\\d+|unverified)\\.%s$", p, is_ll ? "ll" : "prp");
    g_autofree char *of_gpuowl =
        g_strdup_printf("^%u(-old|-prev)?%s\\.owl$", p, is_ll ? "\\.ll" : "");
    GArray *saves = g_array_new(FALSE, FALSE, sizeof(QnOwlSave));
    g_array_set_clear_func(saves, (GDestroyNotify)qn_owl_save_clear);
    g_autoptr(GPtrArray) roots = qn_folder_list_former(ctx->folder);
    for (guint i = 0; i < roots->len; i++) {
        const char *root = roots->pdata[i];
        g_autofree char *plain = g_strdup_printf("%s/%u", root, p);
        g_autofree char *for_ll = g_strdup_printf("%s/ll-%u", root, p);
        add_saves(saves, is_ll ? for_ll : plain, of_prpll, kind, p);
        add_saves(saves, plain, of_gpuowl, kind, p);
        add_saves(saves, root, of_gpuowl, kind, p);
    }
    g_array_sort(saves, furthest_first);
    return saves;
}

gboolean qn_owl_has_files(const char *path)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        if (g_regex_match_simple("^((ll-)?\\d+|\\d+\\.owl|worktodo(-\\d+)?\\.txt)$", name,
                                 G_REGEX_RAW, 0))
            return TRUE;
    }
    return FALSE;
}

gboolean qn_owl_take_over(const QnEngine *engine, const char *kind, QnOwlCheck check, uint64_t last,
                          uint64_t *done, GBytes **saved, GError **error)
{
    QnPhaseContext *ctx = engine->ctx;
    g_autoptr(GArray) saves = json_object_get(ctx->notes, LOOKED) ? NULL : list_saves(ctx, kind);
    for (guint i = 0; saves && i < saves->len && !*saved; i++) {
        QnOwlSave *save = &g_array_index(saves, QnOwlSave, i);
        g_autoptr(GError) failure = NULL;
        /* Reading the file replaces an iteration that came from its name. */
        const gboolean is_wanted = save->iteration > *done &&
                                   read_save(ctx, kind, save, &failure) &&
                                   save->iteration > *done && save->iteration <= last;
        g_autoptr(GBytes) residue = is_wanted ? check(engine, save, &failure) : NULL;
        if (is_wanted && !residue && !qn_error_is(failure, QN_ERROR_DAMAGED))
            return qn_fail_with(error, &failure);
        if (failure)
            qn_log(ctx->rt, QN_LOG_WARNING, "%s: not taking over %s: %s", ctx->job->id, save->path,
                   failure->message);
        if (!residue)
            continue;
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

char *qn_owl_point_find(const QnPhaseContext *ctx, uint32_t iteration)
{
    g_autoptr(GPtrArray) roots = qn_folder_list_former(ctx->folder);
    for (guint i = 0; i < roots->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/%u/proof/%u", (const char *)roots->pdata[i],
                                                qn_mersenne_params(ctx)->p, iteration);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

GBytes *qn_owl_point_read(const char *path, uint32_t p, GError **error)
{
    g_autoptr(GBytes) file = qn_file_read(path, MAX_HEADER + 2 * stored_size(p), error);
    if (!file)
        return NULL;
    /* gpuOwl has the checksum after the residue, and PRPLL before it. */
    const char *data = g_bytes_get_data(file, NULL);
    const uint32_t sum =
        g_bytes_get_size(file) == stored_size(p) + sizeof sum ? qn_crc32(data, stored_size(p)) : 0;
    if (sum && memcmp(data + stored_size(p), &sum, sizeof sum) == 0)
        return g_bytes_new_from_bytes(file, 0, qn_residue_size(p));
    return read_residue(file, (Header){.checksum = CRC_AFTER_LINE}, p, error);
}
