/* Preloaded: GMP's Jacobi symbol never ends, as it does not within a stop at a large exponent. */
#include <gmp.h>
#include <stdio.h>
#include <unistd.h>

int mpz_jacobi(mpz_srcptr top, mpz_srcptr bottom)
{
    (void)top, (void)bottom;
    fputs("a symbol is asked for\n", stderr);
    for (;;)
        pause();
}
