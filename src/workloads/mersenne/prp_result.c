/* prp_result.c: from the last residue to the result that PrimeNet takes. */
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/version.h"
#include "residue/digits.h"
#include "workloads/mersenne/prp.h"

enum {
    PORT_LINUX_64 = 8, /* PrimeNet's number for the platform. */
};

QnRes64 qn_res64(const mpz_t value)
{
    QnRes64 res64;
    g_snprintf(res64.text, sizeof res64.text, "%016" PRIx64, (uint64_t)mpz_getlimbn(value, 0));
    return res64;
}

static json_t *res2048(const mpz_t value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (mp_size_t limb = 2048 / GMP_NUMB_BITS - 1; limb >= 0; limb--)
        g_string_append_printf(text, "%016" PRIx64, (uint64_t)mpz_getlimbn(value, limb));
    return json_string(text->str);
}

/* The residue of type 1, 3^(M-1), is 3^(M+1) / 9: add the multiple of M that lets 9 divide it. */
static void fermat_residue(mpz_t residue, const mpz_t x, uint32_t p)
{
    g_auto(QnInt) modulus;
    mpz_init(modulus);
    qn_mersenne_number(modulus, p);
    mpz_set(residue, x);
    while (!mpz_divisible_ui_p(residue, 9))
        mpz_add(residue, residue, modulus);
    mpz_divexact_ui(residue, residue, 9);
}

static json_t *program(void)
{
    struct utsname system = {0};
    uname(&system);
    return json_pack("{ss ss si s{ss so}}", "name", "quern", "version", QN_VERSION, "port",
                     PORT_LINUX_64, "os", "os", "Linux", "architecture",
                     qn_json_text(system.machine));
}

void qn_prp_result(uint32_t p, const mpz_t x, uint32_t words, uint64_t failed_checks,
                   QnOutcome *outcome)
{
    g_auto(QnInt) residue;
    mpz_init(residue);
    fermat_residue(residue, x, p);
    const gboolean prime = mpz_cmp_ui(residue, 1) == 0;
    const QnRes64 res64 = qn_res64(residue);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *timestamp = g_date_time_format(now, "%Y-%m-%d %H:%M:%S");

    json_t *result = json_object();
    json_object_set_new(result, "status", json_string(prime ? "P" : "C"));
    json_object_set_new(result, "exponent", json_integer(p));
    json_object_set_new(result, "worktype", json_string("PRP-3"));
    json_object_set_new(result, "res64", json_string(res64.text));
    json_object_set_new(result, "res2048", res2048(residue));
    json_object_set_new(result, "residue-type", json_integer(1));
    json_object_set_new(result, "errors", json_pack("{sI}", "gerbicz", (json_int_t)failed_checks));
    json_object_set_new(result, "fft-type", json_string("FP64"));
    json_object_set_new(result, "fft-length", json_integer(words));
    json_object_set_new(result, "program", program());
    json_object_set_new(result, "timestamp", json_string(timestamp));
    outcome->result = result;
    outcome->summary = prime ? g_strdup_printf("2^%u - 1 is a probable prime", p)
                             : g_strdup_printf("2^%u - 1 is composite, res64 %s", p, res64.text);
}

void qn_prp_paused(uint32_t p, uint64_t iterations, const mpz_t x, uint32_t words,
                   QnOutcome *outcome)
{
    const QnRes64 res64 = qn_res64(x);
    outcome->result =
        json_pack("{sI sI ss sI}", "exponent", (json_int_t)p, "iterations", (json_int_t)iterations,
                  "res64", res64.text, "fft-length", (json_int_t)words);
    outcome->summary =
        g_strdup_printf("2^%u - 1 at iteration %" PRIu64 ": res64 %s", p, iterations, res64.text);
}
