#include "workloads/mersenne/jacobi.h"

#include <stdatomic.h>

#include "base/sealed.h"

struct QnJacobi {
    GBytes *residue;
    uint32_t p;
    gboolean passed;
    _Atomic gboolean over;
};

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
    /* It is 0 for good once some s has been a multiple of a factor, as for p = 218453. */
    return mpz_sgn(x) != 0 && mpz_jacobi(x, modulus) != 1;
}

static void check_clear(void *check)
{
    g_bytes_unref(((QnJacobi *)check)->residue);
}

void qn_jacobi_free(QnJacobi *check)
{
    if (check)
        g_atomic_rc_box_release_full(check, check_clear);
}

static uint32_t checksum(GBytes *residue)
{
    return qn_crc32(g_bytes_get_data(residue, NULL), g_bytes_get_size(residue));
}

static void *run_check(void *data)
{
    QnJacobi *check = data;
    const uint32_t sum = checksum(check->residue); /* Covers the host's memory meanwhile. */
    check->passed = qn_jacobi_holds(check->residue, check->p) && checksum(check->residue) == sum;
    check->over = TRUE;
    qn_jacobi_free(check);
    return NULL;
}

QnJacobi *qn_jacobi_start(GBytes *residue, uint32_t p)
{
    QnJacobi *check = g_atomic_rc_box_new0(QnJacobi);
    check->residue = g_bytes_ref(residue);
    check->p = p;
    GThread *thread =
        g_thread_try_new("quern-jacobi", run_check, g_atomic_rc_box_acquire(check), NULL);
    if (thread)
        g_thread_unref(thread);
    else
        run_check(check);
    return check;
}

gboolean qn_jacobi_is_over(const QnJacobi *check)
{
    return check->over;
}

GBytes *qn_jacobi_passed(const QnJacobi *check)
{
    return check->passed ? check->residue : NULL;
}
