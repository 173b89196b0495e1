/* Phases as 64-bit fractions of a turn (see turns.h), and what else the template scans share. */

#define ITEMS 256

/* From the two arguments of QN_ARG_U64. */
INLINE ulong wide(uint low, uint high)
{
    return (ulong)high << 32 | low;
}

/* From -1 to 1. */
INLINE float half_turns(ulong turns)
{
    return (float)(int)(turns >> 32) * 0x1p-31f;
}

/* exp(2 pi i turns), to about 10^-6. */
INLINE float2 phasor(ulong turns)
{
    const float angle = half_turns(turns) * M_PI_F;
    return (float2)(native_cos(angle), native_sin(angle));
}

INLINE float2 times(float2 a, float2 b)
{
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

INLINE float2 conjugate(float2 a)
{
    return (float2)(a.x, -a.y);
}

/* As QnScanDetection. */
typedef struct {
    float score;
    uint bin, row;
} Find;

/* A NaN ranks first, so that the host gets to see it. */
INLINE Find find_of(float score, uint bin, uint row)
{
    return (Find){isnan(score) ? INFINITY : score, bin, row};
}

/* The order of qn_detection_compare. */
INLINE bool beats(Find a, Find b)
{
    return a.score != b.score ? a.score > b.score : a.bin != b.bin ? a.bin < b.bin : a.row < b.row;
}
