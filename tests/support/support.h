/* support.h: scratch folders, files and a device for tests. Every function asserts that it works.
 */
#pragma once

#include <gmp.h>

#include "base/error.h"
#include "base/json.h"
#include "device/stream.h"
#include "task/workload.h"

#define MIB (UINT64_C(1) << 20)
/* An assignment's id, as PrimeNet gives them. */
#define AID "0123456789ABCDEF0123456789ABCDEF"

#define assert_error_code(error, code)                                                             \
    G_STMT_START                                                                                   \
    {                                                                                              \
        if (!qn_error_is(error, code))                                                             \
            g_error("%s: wanted %s, got: %s", G_STRLOC, #code,                                     \
                    (error) ? (error)->message : "no error");                                      \
    }                                                                                              \
    G_STMT_END

#define assert_contains(text, part) assert_contains_at(G_STRLOC, text, part)
void assert_contains_at(const char *where, const char *text, const char *part);

/* To within `tolerance` times the value wanted. */
#define assert_close(got, want, tolerance) assert_close_at(G_STRLOC, got, want, tolerance)
void assert_close_at(const char *where, double got, double want, double tolerance);

/* Unlike fmax, it keeps a NaN. */
double larger(double a, double b);

/* A file or folder of the peers' data; or NULL, and the test is skipped. */
char *peers_file(const char *name);

typedef struct {
    const char *folder;
    void (*run)(const char *dir);
} PeersTest;

/* Runs a PeersTest in a scratch folder with links to the peers' files of its folder, if any. */
void with_peers_files(const void *test);

/* From operands, and options as `--NAME VALUE` or `NAME=VALUE`. It cuts and borrows the words. */
typedef QnArgs Args;
Args args_of(const QnWorkload *workload, char *const *words);
void args_clear(Args *args);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Args, args_clear)

/* `cards` is like "NAXIS=2;EXTNAME='EVENTS'". */
void add_fits_header(GString *file, const char *cards);

/* A new folder, removed with all in it when it goes out of scope. */
typedef char Scratch;
Scratch *scratch_new(void);
void scratch_free(Scratch *dir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* `size` may be -1 for a string. */
void write_file(const char *dir, const char *name, const char *data, gssize size);
/* Zeros that take no room follow the data, up to `file_bytes`. */
void write_sparse_file(const char *dir, const char *name, const char *data, size_t size,
                       size_t file_bytes);
/* NULL if there is no such file. `size` may be NULL. */
char *read_file(const char *dir, const char *name, gsize *size);
gboolean file_exists(const char *dir, const char *name);
void remove_file(const char *dir, const char *name);
void flip_bit(const char *dir, const char *name, size_t bit);
/* Gives the bytes of a sealed file the checksum that fits them. */
void mend_checksum(char *file, size_t size);
/* A new folder with all that `dir` has. */
Scratch *scratch_copy(const char *dir);
char *sha256_of(const char *dir, const char *name);
/* `want` is the names in a subfolder, sorted, with spaces between. */
void assert_listing(const char *dir, const char *name, const char *want);
/* `want` is NULL for a file that must not exist. */
void assert_file(const char *dir, const char *name, const char *want);

/* The `log` of a runtime whose `user` is a GString. */
void collect_log(void *log, QnLogLevel level, const char *message);

/* The best device, with a queue, and a runtime that collects its log. */
typedef struct {
    QnRuntime rt;
    GString *log;
    GPtrArray *devices;
    QnDevice *device;
    QnStream *stream;
} Rig;

Rig *rig_new(void);
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

/* Sets x to 2^p - 1. */
void oracle_mersenne(mpz_t x, uint64_t p);
/* x^(2^squarings) mod 2^p - 1, by GMP's general routines alone. */
void oracle_power(mpz_t x, uint32_t p, uint64_t squarings);
/* The res64 of 3^(2^iterations), or with 0 iterations of 3^(2^p - 2), mod 2^p - 1. */
char *oracle_res64(uint32_t p, uint64_t iterations);
