/* A pair's slot in single precision, and whether rounding could have changed it.
 *
 * Positions are relative to the centre of the first tile, so every error is a small multiple of
 * ROUNDOFF times the reach: the distance between the centres plus both radii. The bounds hold
 * whether or not the compiler fuses multiplications and additions. */

#define ROUNDOFF 0x1p-24f
#define TINY 1e-30f /* Covers what underflows. */

#define NO_GUESS 0 /* Values of GUESS; see guess.h. */
#define ROOT 1
#define LOG 2
#define ARC 3

/* Without a box or a line of sight, |b - a|^2 is a.a + b.b - 2 a.b: four operations, not six. */
#define EXPANDED (SIGHT == THETA_OR_R && !PERIODIC)

#ifdef QN_NVIDIA
/* One instruction each, or none; the built-in functions add several for subnormal numbers. */
#define PTX_FUNCTION(name, instruction)                                                            \
    INLINE float name(float x)                                                                     \
    {                                                                                              \
        float y;                                                                                   \
        asm(instruction " %0, %1;" : "=f"(y) : "f"(x));                                            \
        return y;                                                                                  \
    }
PTX_FUNCTION(rough_sqrt, "sqrt.approx.ftz.f32")
PTX_FUNCTION(rough_log2, "lg2.approx.ftz.f32")
PTX_FUNCTION(inverse_sqrt, "rsqrt.approx.ftz.f32")
PTX_FUNCTION(saturate, "cvt.sat.f32.f32")
#else
#define rough_sqrt native_sqrt
#define rough_log2 native_log2
#define inverse_sqrt rsqrt

/* A NaN gives 0. */
INLINE float saturate(float x)
{
    const float positive = x > 0 ? x : 0;
    return positive < 1 ? positive : 1;
}
#endif

/* The host scales the guess to units of this number's last place, so that adding it leaves the
 * nearest integer in the low bits. Its own one bit overflows away in an offset in bytes, at no
 * cost. */
#define ROUNDER 2.0f

/* Bounds on the errors for one pair of tiles. */
typedef struct {
    float span;    /* Pairs that seem further apart are in no bin. */
    float length;  /* Of a separation. */
    float square;  /* Of its square; for the first axis alone, as `widened` gives it. */
    float turning; /* Of pi, from the direction of the line of sight, times that line's length. */
    float3 origin; /* Twice the first tile's centre. */
} Errors;

/* What the distance to the guessed edge must exceed, for all edges to be further than `error`. */
INLINE float widened(const Setup *setup, float error)
{
    return error < setup->margin ? error : error * setup->spread;
}

INLINE Errors errors_of(const Setup *setup, global const Tile *a, global const Tile *b)
{
    const float3 centre = vector_at(a->centre);
    const float reach = 1.01f * (length(vector_at(b->centre) - centre) + a->radius + b->radius);
    Errors errors;
    errors.length = 12 * ROUNDOFF * reach + TINY;
    errors.span = min(reach, setup->limit + 2 * errors.length);
    errors.square =
        TINY + (EXPANDED ? 14 * ROUNDOFF * reach * reach : 3 * errors.length * errors.span);
    errors.square = SIGHT == RP_PI ? errors.square : widened(setup, errors.square);
    errors.turning = 24 * ROUNDOFF * errors.span * (2 * length(centre) + reach);
    errors.origin = 2 * centre;
    return errors;
}

/* How many edges are at most q. *clearance is the distance to the edge that decides it. */
INLINE uint rank_of(const Setup *setup, local const float *edges, float q, float *clearance)
{
    if (GUESS == NO_GUESS) {
        uint bin = 0; /* MAX_EDGES is a power of two, and those left over are infinite. */
        UNROLL for (uint step = MAX_EDGES / 2; step > 0; step /= 2)
        {
            bin += edges[bin + step] < q ? step : 0;
        }
        *clearance = min(fabs(q - edges[bin]), fabs(q - edges[bin + 1]));
        return bin + (edges[0] < q);
    }
    /* Rounding may take q just outside the domain. At the low end, the NaN gives the first edge. */
    const float x = GUESS == LOG    ? rough_log2(q)
                    : GUESS == ROOT ? rough_sqrt(q)
                                    : rough_sqrt(q) - rough_sqrt(q < 4 ? 4 - q : 0);
    const float t = saturate(x * setup->scale + setup->offset);
    float sum = setup->terms[DEGREE - 1];
    FOR_UNROLLED (i, 2, DEGREE + 1) {
        sum = sum * t + setup->terms[DEGREE - i];
    }
    const uint edge = as_uint(sum * t + ROUNDER) - as_uint(ROUNDER);
    const float beyond = q - *(local const float *)((local const char *)edges + edge * 4U);
    *clearance = fabs(beyond);
    return edge + 1 - (as_uint(beyond) >> 31);
}

INLINE float inner(float3 u, float3 v)
{
    return u.x * v.x + u.y * v.y + u.z * v.z;
}

/* The forms in which the inner loop holds the points of the first and the second tile. */
INLINE float4 first_form(float3 a)
{
    return (float4)(EXPANDED ? -2 * a : a, inner(a, a));
}

INLINE float4 second_form(float3 b)
{
    return (float4)(b, inner(b, b));
}

INLINE float3 nearest_image(const Setup *setup, float3 s)
{
    const float3 box = (float3)(setup->box[0], setup->box[1], setup->box[2]);
    return s - box * rint(s * (1 / box));
}

/* For a pair with the separation s, whose square is q. *sure is whether its slot is the rule's. */
INLINE uint slot_with_sight(const Setup *setup, local const float *edges, const Errors *errors,
                            float3 s, float q, float3 sum, bool *sure)
{
    const float3 l = errors->origin + sum;
    const float shrink = PERIODIC ? 0 : inverse_sqrt(inner(l, l));
    const float pi = PERIODIC ? fabs(s.z) : fabs(inner(s, l)) * shrink;
    const float pi_error = errors->length + (PERIODIC ? 0 : errors->turning * shrink);
    const float to_column =
        SIGHT == S_MU ? setup->sight_scale * inverse_sqrt(q) : setup->sight_scale;
    const float column = pi * to_column;
    const float square_error =
        SIGHT == S_MU ? errors->square
                      : widened(setup, errors->square + pi_error * (2 * errors->span + pi_error));
    float clearance;
    const uint bin = rank_of(setup, edges, SIGHT == S_MU ? q : q - pi * pi, &clearance);
    const float last = setup->n_sight - (SIGHT == S_MU);
    const bool far = q > errors->span * errors->span;
    /* Each comparison fails on a NaN, as from a pair at one place. */
    *sure = far || (clearance > square_error &&
                    fabs(column - rint(column)) > (pi_error + 3 * errors->length) * to_column);
    return slot_from(setup, far ? setup->n_bins + 1 : bin, (uint)(column < last ? column : last));
}

/* The slot is the rule's if *clearance exceeds errors->square. */
INLINE uint slot_of(const Setup *setup, local const float *edges, const Errors *errors, float4 a,
                    float4 b, float *clearance)
{
    if (EXPANDED)
        return rank_of(setup, edges, a.x * b.x + (a.y * b.y + (a.z * b.z + (a.w + b.w))),
                       clearance);
    const float3 s = PERIODIC ? nearest_image(setup, b.xyz - a.xyz) : b.xyz - a.xyz;
    if (SIGHT == THETA_OR_R)
        return rank_of(setup, edges, inner(s, s), clearance);
    bool sure;
    const uint slot = slot_with_sight(setup, edges, errors, s, inner(s, s), a.xyz + b.xyz, &sure);
    *clearance = sure ? INFINITY : 0;
    return slot;
}

/* Whether a box, or a point, is surely too far from another. `apart` is between the centres, and
 * `extent` is the sum of both. */
INLINE bool out_of_reach(const Setup *setup, float3 apart, float3 extent, float error)
{
    const float3 gap =
        max(fabs(PERIODIC ? nearest_image(setup, apart) : apart) - extent - error, 0.0f);
    return inner(gap, gap) > setup->limit * setup->limit;
}
