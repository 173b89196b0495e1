#include "workloads/mersenne/compat/progress.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#include "base/files.h"
#include "io/display.h"

enum {
    OWL_VALUES = 2880, /* The parts in which gpuOwl counts stage 2. */
};

static char *folder_of(const QnPhaseContext *ctx)
{
    g_autofree char *name = g_strdup_printf("quern-%u", qn_mersenne_params(ctx)->p);
    return qn_folder_file(ctx->folder, name);
}

/* Deletes every file that this module could have written, except the names in `kept`. */
static void clear_out(const QnPhaseContext *ctx, const char *const *kept)
{
    g_autofree char *folder = folder_of(ctx);
    g_autofree char *ours = g_strdup_printf(
        "^%u(-\\d+\\.(prp|ll)|(\\.ll|\\.p[12])?\\.owl)(\\.\\w{6})?$", qn_mersenne_params(ctx)->p);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name = dir ? g_dir_read_name(dir) : NULL; name; name = g_dir_read_name(dir)) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_regex_match_simple(ours, name, 0, 0) && !g_strv_contains(kept, name))
            g_unlink(path);
    }
}

static void put(const QnPhaseContext *ctx, const char *name, const char *line)
{
    g_autofree char *folder = folder_of(ctx);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    qn_folder_create(folder);
    g_file_set_contents_full(path, line, -1,
                             G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                             0666, NULL);
}

/* AutoPrimeNet takes gpuOwl's rate from gpuowl.log, where an old line would also outweigh the
 * checkpoint. */
static void add_to_log(const QnEngine *engine, const char *text)
{
    if (!json_object_get(engine->ctx->job->labels, "aid"))
        return;
    g_autofree char *path = qn_folder_file(engine->ctx->folder, "gpuowl.log");
    g_autofree char *prefix = g_strdup_printf("quern %u ", engine->modulus.p);
    g_autofree char *line = qn_log_line(prefix, text);
    qn_file_append_log(path, line);
}

void qn_progress_of_test(const QnEngine *engine, const char *kind, uint64_t iteration,
                         GBytes *residue)
{
    const QnPhaseContext *ctx = engine->ctx;
    if (!ctx->job->is_of_line)
        return;
    const uint32_t p = engine->modulus.p;
    const gboolean is_ll = g_str_equal(kind, "LL");
    const QnRes64 res64 = qn_res64_of_bytes(residue);
    g_autofree char *details =
        g_strdup_printf(" block=1000 res64=%s err=%" PRIu64, res64.text, ctx->failed_checks);
    g_autofree char *for_prpll =
        g_strdup_printf("OWL %s 13 N=1*2^%u-1 k=%" PRIu64 "%s time=%.6f\n", kind, p, iteration,
                        is_ll ? "" : details, (double)iteration * engine->unit_s);
    g_autofree char *for_gpuowl =
        is_ll ? g_strdup_printf("OWL LL 1 %u %" PRIu64 " 0 0\n", p, iteration)
              : g_strdup_printf("OWL PRP 9 %u %" PRIu64 " 1000 %s\n", p, iteration, res64.text);
    g_autofree char *prpll_name =
        g_strdup_printf("%u-%09" PRIu64 ".%s", p, iteration, is_ll ? "ll" : "prp");
    g_autofree char *gpuowl_name = g_strdup_printf("%u.%sowl", p, is_ll ? "ll." : "");
    put(ctx, prpll_name, for_prpll);
    put(ctx, gpuowl_name, for_gpuowl);
    clear_out(ctx, (const char *const[]){prpll_name, gpuowl_name, NULL});
    g_autofree char *text = g_strdup_printf("%s %04" PRIu64 " %.0f us/it", is_ll ? "LL" : "OK",
                                            iteration, 1e6 * engine->unit_s);
    add_to_log(engine, text);
}

void qn_progress_of_pm1(const QnEngine *engine, int stage, QnPm1Bounds bounds, uint64_t done,
                        uint64_t total)
{
    const QnPhaseContext *ctx = engine->ctx;
    if (!ctx->job->is_of_line)
        return;
    g_autofree char *name = g_strdup_printf("%u.p%d.owl", engine->modulus.p, stage);
    g_autofree char *line =
        stage == 1
            ? g_strdup_printf("OWL PM1 1 %u %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
                              engine->modulus.p, bounds.b1, done, total)
            : g_strdup_printf("OWL P2 1 %u %" PRIu64 " %" PRIu64 " %u %d %" PRIu64 "\n",
                              engine->modulus.p, bounds.b1, bounds.b2, qn_engine_words(engine),
                              OWL_VALUES, OWL_VALUES * done / total);
    put(ctx, name, line);
    clear_out(ctx, (const char *const[]){name, NULL});
    g_autofree char *size = g_strdup_printf("P1 B1=%" PRIu64 ", B2=%" PRIu64 "; %" PRIu64 " bits",
                                            bounds.b1, bounds.b2, total);
    g_autofree char *text =
        stage == 1 ? g_strdup_printf("P1 %04" PRIu64 " %.0f us/it", done, 1e6 * engine->unit_s)
                   : g_strdup_printf("P2 %" PRIu64 "/%d:", OWL_VALUES * done / total, OWL_VALUES);
    if (stage == 1)
        add_to_log(engine, size);
    add_to_log(engine, text);
}

void qn_progress_remove(const QnPhaseContext *ctx)
{
    g_autofree char *folder = folder_of(ctx);
    clear_out(ctx, (const char *const[]){NULL});
    g_rmdir(folder);
}
