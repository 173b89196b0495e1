#include "support/support.h"

#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/sealed.h"

void assert_contains_at(const char *where, const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        g_error("%s: '%s' is not in: %s", where, part, text ? text : "(nothing)");
}

void assert_close_at(const char *where, double got, double want, double tolerance)
{
    if (!(fabs(got - want) <= tolerance * fabs(want)))
        g_error("%s: %.17g is not within %g of %.17g", where, got, tolerance, want);
}

double larger(double a, double b)
{
    return isnan(a) || a > b ? a : b;
}

char *peers_file(const char *name)
{
    const char *data = g_getenv("QUERN_TEST_DATA");
    g_autofree char *path = g_build_filename(data ? data : "/nowhere", name, NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return g_canonicalize_filename(path, NULL);
    g_test_skip("the peers' data is not here");
    return NULL;
}

void with_peers_files(const void *test)
{
    g_autofree char *folder = peers_file(((const PeersTest *)test)->folder);
    if (!folder)
        return;
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; (name = g_dir_read_name(names));) {
        g_autofree char *target = g_build_filename(folder, name, NULL);
        g_autofree char *link = g_build_filename(dir, name, NULL);
        g_assert_no_errno(symlink(target, link));
    }
    ((const PeersTest *)test)->run(dir);
}

Args args_of(const QnWorkload *workload, char *const *words)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const QnOption *option = workload->options; option->name; option++)
        g_ptr_array_add(known, (void *)option);
    const char **operands = g_new0(const char *, g_strv_length((char **)words) + 1);
    Args args = {.operands = operands};
    for (; *words; words++) {
        char *sign = strchr(*words, '=');
        if (g_str_has_prefix(*words, "--")) {
            const QnOption *option = qn_option_named(workload->options, *words + 2);
            qn_args_add(&args, option, option->placeholder ? *++words : "");
        } else if (sign && **words != '/') {
            *sign = '\0';
            qn_args_add(&args, qn_option_named(workload->options, *words), sign + 1);
        } else {
            *operands++ = *words;
        }
    }
    g_autoptr(GError) error = NULL;
    qn_args_parse(&args, known, &error);
    g_assert_no_error(error);
    return args;
}

void args_clear(Args *args)
{
    g_free((void *)args->operands);
    qn_args_clear(args);
}

void add_fits_header(GString *file, const char *cards)
{
    g_auto(GStrv) list = g_strsplit(cards, ";", -1);
    for (char **card = list; *card; card++) {
        const int name = (int)strcspn(*card, "=");
        g_string_append_printf(file,
                               (*card)[name + 1] == '\'' ? "%-8.*s= %-70s" : "%-8.*s= %20s%50s",
                               name, *card, *card + name + 1, "");
    }
    g_string_append(file, "END");
    while (file->len % 2880)
        g_string_append_c(file, ' ');
}

Scratch *scratch_new(void)
{
    char *dir = g_dir_make_tmp("quern-test-XXXXXX", NULL);
    g_assert_nonnull(dir);
    return dir;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

void scratch_free(Scratch *dir)
{
    g_assert_no_errno(nftw(dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
    g_free(dir);
}

void write_file(const char *dir, const char *name, const char *data, gssize size)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_assert_no_errno(g_mkdir_with_parents(parent, 0777));
    g_assert_true(g_file_set_contents(path, data, size, NULL));
}

void write_sparse_file(const char *dir, const char *name, const char *data, size_t size,
                       size_t file_bytes)
{
    write_file(dir, name, data, (gssize)size);
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_assert_cmpint(truncate(path, (off_t)file_bytes), ==, 0);
}

char *read_file(const char *dir, const char *name, gsize *size)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    char *data = NULL;
    return g_file_get_contents(path, &data, size, NULL) ? data : NULL;
}

gboolean file_exists(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

void remove_file(const char *dir, const char *name)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_assert_no_errno(remove(path));
}

void flip_bit(const char *dir, const char *name, size_t bit)
{
    gsize size = 0;
    g_autofree char *data = read_file(dir, name, &size);
    g_assert(data && size > 0);
    ((unsigned char *)data)[bit / 8 % size] ^= (unsigned char)(1 << bit % 8);
    write_file(dir, name, data, (gssize)size);
}

void mend_checksum(char *file, size_t size)
{
    const uint32_t crc = qn_crc32(file, size - sizeof crc);
    memcpy(file + size - sizeof crc, &crc, sizeof crc);
}

Scratch *scratch_copy(const char *dir)
{
    Scratch *copy = scratch_new();
    int status = -1;
    g_spawn_sync(dir, (char *[]){"cp", "-R", ".", copy, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL,
                 NULL, NULL, NULL, &status, NULL);
    g_assert_cmpint(status, ==, 0);
    return copy;
}

char *sha256_of(const char *dir, const char *name)
{
    gsize size = 0;
    g_autofree char *data = read_file(dir, name, &size);
    g_assert_nonnull(data);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, data, (gssize)size);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void assert_listing(const char *dir, const char *name, const char *want)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *entry = g_dir_read_name(folder); entry; entry = g_dir_read_name(folder))
        g_ptr_array_add(names, g_strdup(entry));
    g_ptr_array_sort(names, by_name);
    g_ptr_array_add(names, NULL);
    g_autofree char *listing = g_strjoinv(" ", (char **)names->pdata);
    g_assert_cmpstr(listing, ==, want);
}

void assert_file(const char *dir, const char *name, const char *want)
{
    g_autofree char *content = read_file(dir, name, NULL);
    g_assert_cmpstr(content, ==, want);
}

void collect_log(void *log, QnLogLevel level, const char *message)
{
    (void)level;
    static GMutex mutex;
    g_mutex_lock(&mutex);
    g_string_append_printf(log, "%s\n", message);
    g_test_message("%s", message);
    g_mutex_unlock(&mutex);
}

Rig *rig_new(void)
{
    g_autoptr(GError) error = NULL;
    Rig *rig = g_new0(Rig, 1);
    rig->log = g_string_new(NULL);
    rig->rt.log = collect_log;
    rig->rt.user = rig->log;
    rig->devices = qn_devices_discover(&rig->rt, &error);
    g_assert_no_error(error);
    rig->device = qn_device_new(&rig->rt, rig->devices->pdata[0]);
    const QnStreamOptions options = {
        .grant_bytes = UINT64_C(4) << 30, .slice_s = 0.05, .timeout_s = 600};
    rig->stream = qn_stream_new(rig->device, &options, &error);
    g_assert_no_error(error);
    return rig;
}

void rig_free(Rig *rig)
{
    qn_stream_free(rig->stream);
    qn_device_free(rig->device);
    g_ptr_array_unref(rig->devices);
    g_string_free(rig->log, TRUE);
    g_free(rig);
}

void oracle_mersenne(mpz_t x, uint64_t p)
{
    mpz_ui_pow_ui(x, 2, p);
    mpz_sub_ui(x, x, 1);
}

static void power_mod_mersenne(mpz_t x, uint32_t p, uint64_t squarings, unsigned less)
{
    mpz_t modulus;
    mpz_t exponent;
    mpz_inits(modulus, exponent, NULL);
    oracle_mersenne(modulus, p);
    mpz_ui_pow_ui(exponent, 2, squarings);
    mpz_sub_ui(exponent, exponent, less);
    mpz_powm(x, x, exponent, modulus);
    mpz_clears(modulus, exponent, NULL);
}

void oracle_power(mpz_t x, uint32_t p, uint64_t squarings)
{
    power_mod_mersenne(x, p, squarings, 0);
}

char *oracle_res64(uint32_t p, uint64_t iterations)
{
    mpz_t x;
    mpz_init_set_ui(x, 3);
    power_mod_mersenne(x, p, iterations ? iterations : p, iterations ? 0 : 2);
    char *res64 = g_strdup_printf("%016" PRIx64, (uint64_t)mpz_get_ui(x));
    mpz_clear(x);
    return res64;
}
