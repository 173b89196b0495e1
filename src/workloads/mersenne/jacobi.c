#include "base/sealed.h"
#include "workloads/mersenne/ll.h"

gboolean qn_jacobi_holds(GBytes *residue, uint32_t p)
{
    g_auto(QnInt) x;
    g_auto(QnInt) modulus;
    mpz_inits(x, modulus, NULL);
    qn_mersenne_number(modulus, p);
    qn_residue_read(x, g_bytes_get_data(residue, NULL), p);
    mpz_mul(x, x, x);
    mpz_sub_ui(x, x, 4);
    qn_mersenne_reduce(x, p);
    /* The symbol is 0 for good once some s has been a multiple of a factor, as for p = 218453. */
    return mpz_sgn(x) != 0 && mpz_jacobi(x, modulus) != 1;
}

static void check_free(void *check)
{
    g_bytes_unref(((QnJacobi *)check)->residue);
    g_free(check);
}

static uint32_t checksum(GBytes *residue)
{
    return qn_crc32(g_bytes_get_data(residue, NULL), g_bytes_get_size(residue));
}

static void run_check(void *data)
{
    QnJacobi *check = data;
    const uint32_t sum = checksum(check->residue); /* Covers the host's memory meanwhile. */
    check->passed = qn_jacobi_holds(check->residue, check->p) && checksum(check->residue) == sum;
}

QnBackgroundJob *qn_jacobi_start(GBytes *residue, uint32_t p)
{
    const QnJacobi check = {g_bytes_ref(residue), p, FALSE};
    return qn_background_job_start(run_check, g_memdup2(&check, sizeof check), check_free);
}
