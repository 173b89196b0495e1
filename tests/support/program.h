/* program.h: runs the `quern` on the PATH as a user would, and reads what it leaves behind. */
#pragma once

#include "support/support.h"

typedef struct {
    GPid pid;
    Scratch *streams;
    int status; /* The exit status, or minus the signal that killed it. */
    char *out;
    char *err;
    json_t *json; /* `out`, if that is one JSON object. */
    long peak_kib;
} Quern;

/* The path of one of the tests' own libraries or programs. */
char *built_library(const char *name);
/* The setting that preloads one, such as "stuck_driver". It lasts, and is not to be freed. */
const char *preload(const char *name);
/* Registers the mock driver in the subfolder "vendors". */
void add_mock_card(const char *dir);
/* Calls add_mock_card, and returns the settings under which quern finds only that card and the mock
 * of NVML. */
char *on_mock_card(const char *dir);

/* `format` gives the arguments as a shell would split them, after any NAME=VALUE settings. */
Quern *quern_start(const char *dir, const char *format, ...) G_GNUC_PRINTF(2, 3);
Quern *quern_wait(Quern *quern); /* Returns its argument. */
#define quern_run(...) quern_wait(quern_start(__VA_ARGS__))
/* For a step that only has to succeed. */
#define quern_do(...) quern_done_at(G_STRLOC, quern_run(__VA_ARGS__))
void quern_done_at(const char *where, Quern *quern);
/* For one that must end with `status`, say `text` on stderr and print nothing on stdout. */
#define quern_fails(status, text, ...)                                                             \
    quern_failed_at(G_STRLOC, quern_run(__VA_ARGS__), status, text)
void quern_failed_at(const char *where, Quern *quern, int status, const char *text);
/* Waits until the running program has said `text` on stderr. */
void quern_await(const Quern *quern, const char *text);
/* The same, but FALSE if it ends without. */
gboolean quern_says(const Quern *quern, const char *text);
/* Once it has said that, ends it with SIGKILL and waits for it. */
void quern_kill_after(Quern *quern, const char *text);
/* The pids of all its descendants, as GPid. */
GArray *quern_descendants(const Quern *quern);
/* Signals the program and those. */
void quern_signal_all(const Quern *quern, int signal);
void quern_free(Quern *quern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quern, quern_free)

#define assert_status(quern, want) assert_status_at(G_STRLOC, quern, want)
void assert_status_at(const char *where, const Quern *quern, int want);

/* The key must be there, with a value of that type; a text must not be empty. */
json_int_t get_int(const json_t *object, const char *key);
double get_number(const json_t *object, const char *key);
const char *get_text(const json_t *object, const char *key);

/* Of a bin in the object that `quern pairs` printed. A null is NaN. */
double bin_value(const Quern *quern, size_t bin, const char *key);

/* The objects in results.txt, which must all be whole lines. */
json_t *read_results(const char *dir);

/* The file holds the right result of each exponent, once and in order. The list ends with 0. */
void assert_results(const char *dir, const uint32_t *exponents);
/* The same in any order; the exponents ascend. */
void assert_results_in_any_order(const char *dir, const uint32_t *exponents);
#define EXPONENTS(...) ((const uint32_t[]){__VA_ARGS__, 0})

/* The run succeeded and printed the right res64 of a whole test (0 iterations) or a paused one. */
void assert_res64(const Quern *quern, uint32_t p, uint64_t iterations);

/* Of `quern doctor --json`: all that are not ok, such as "tmp failed, cache warning". Returns the
 * last. */
const json_t *assert_findings(const Quern *quern, const char *want);
