/* Long chains of arithmetic whose end the host knows; arithmetic.c has them in plain C.
 *
 * Each step can be undone, or for reals nearly so, and so an error stays to the end. A real step
 * turns (x, y) along an ellipse by two fused multiply-adds, which OpenCL rounds exactly. An item
 * has CHAINS independent ones to keep its pipeline full, and there are LANES different items.
 * Groups of 256; -DKIND is 0 for floats, 1 for doubles and 2 for integers. */

#define LANES 64
#define CHAINS 8

#if KIND == 0
typedef float Number;
#define BITS_OF(x) as_uint(x)
#elif KIND == 1
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Number;
#define BITS_OF(x) (as_uint2(x).lo ^ as_uint2(x).hi)
#else
typedef uint Number;
#define BITS_OF(x) (x)
#endif

INLINE void turn(Number *x, Number *y, Number by)
{
#if KIND == 2
    *x += mul_hi(*y, by);
    *y = *y * by + *x;
#else
    *x = fma(by, *y, *x);
    *y = fma(-by, *x, *y);
#endif
}

/* `starts` has x, y and the factor of each chain of each lane. It takes 8 `laps` steps. */
KERNEL_OF(256)
void chains(global const Number *restrict starts, global const uint *restrict ends,
            global Score *restrict score, uint laps)
{
    const uint lane = get_local_id(0) % LANES;
    Number x[CHAINS];
    Number y[CHAINS];
    Number by[CHAINS];
    FOR_UNROLLED (i, 0, CHAINS) {
        global const Number *start = starts + 3 * (lane * CHAINS + i);
        x[i] = start[0];
        y[i] = start[1];
        by[i] = start[2];
    }
    for (uint lap = 0; lap < laps; lap++) {
        FOR_UNROLLED (i, 0, 8 * CHAINS)
            turn(&x[i % CHAINS], &y[i % CHAINS], by[i % CHAINS]);
    }
    uint digest = 0;
    FOR_UNROLLED (i, 0, CHAINS)
        digest = (digest * 0x9E3779B1u + BITS_OF(x[i])) * 0x9E3779B1u + BITS_OF(y[i]);
    if (digest != ends[lane])
        report(score, 1, digest ^ ends[lane], get_group_id(0), get_local_id(0), ends[lane], digest);
    count_group(score);
}
