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

#define PLAIN (SIGHT == THETA_OR_R && !THETA_CUT) /* The separation alone decides the slot. */
/* Without a box or a line of sight, |b - a|^2 is a.a + b.b - 2 a.b: four operations, not six. */
#define EXPANDED (PLAIN && !PERIODIC)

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
    float angle;   /* Of what the cut in angle compares with 0. */
    float near2;   /* Pairs whose square seems less are below the window. */
    float3 origin; /* Twice the first tile's centre; or the axis that is the line of sight. */
} Errors;

/* What the distance to the guessed edge must exceed, for all edges to be further than `error`. */
INLINE float widened(const Setup *setup, float error)
{
    return error < setup->margin ? error : error * setup->spread;
}

INLINE Errors errors_of(const Setup *setup, const Pass *pass, global const Tile *a,
                        global const Tile *b)
{
    const float3 centre = vector_at(a->centre);
    const float reach = 1.01f * (length(vector_at(b->centre) - centre) + a->radius + b->radius);
    Errors errors;
    errors.length = 12 * ROUNDOFF * reach + TINY;
    errors.span = min(reach, pass->limit + 2 * errors.length);
    errors.square =
        TINY + (EXPANDED ? 14 * ROUNDOFF * reach * reach : 3 * errors.length * errors.span);
    errors.square = SIGHT == RP_PI ? errors.square : widened(setup, errors.square);
    errors.turning = 24 * ROUNDOFF * errors.span * (2 * length(centre) + reach);
    const float furthest = length(centre) + reach;
    const float radial = 20 * ROUNDOFF * furthest + errors.length;
    errors.angle = 2 * errors.square + radial * (2 * errors.span + radial) +
                   3 * radial * furthest * setup->theta_threshold;
    const float nearest = max(pass->nearest - 2 * errors.length, 0.0f);
    errors.near2 = nearest * nearest;
    const uint axis = setup->los_index;
    errors.origin = LOS == AXIS ? (float3)(axis == 0, axis == 1, axis == 2) : 2 * centre;
    return errors;
}

/* As rank_of, by a search. `places` is a power of two, and the edges left over are infinite. */
INLINE uint search_edges(local const float *edges, uint places, float q, float *clearance)
{
    uint bin = 0;
    UNROLL for (uint step = places / 2; step > 0; step /= 2)
    {
        bin += edges[bin + step] < q ? step : 0;
    }
    *clearance = min(fabs(q - edges[bin]), fabs(q - edges[bin + 1]));
    return bin + (edges[0] < q);
}

/* How many edges are at most q. *clearance is the distance to the edge that decides it. */
INLINE uint rank_of(const Setup *setup, local const float *edges, float q, float *clearance)
{
    if (GUESS == NO_GUESS)
        return search_edges(edges, MAX_EDGES, q, clearance);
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

/* The forms in which the inner loop holds the points of the first and the second tile. The fourth
 * component is the square of the offset, or for the cut in angle the distance from the observer. */
INLINE float4 second_form(float3 b, float3 centre)
{
    return (float4)(b, THETA_CUT ? sqrt(inner(centre + b, centre + b)) : inner(b, b));
}

INLINE float4 first_form(float3 a, float3 centre)
{
    return (float4)(EXPANDED ? -2 * a : a, second_form(a, centre).w);
}

INLINE float3 nearest_image(const Setup *setup, float3 s)
{
    const float3 box = (float3)(setup->box[0], setup->box[1], setup->box[2]);
    return s - box * rint(s * (1 / box));
}

INLINE float3 separation_of(const Setup *setup, float4 a, float4 b)
{
    return PERIODIC ? nearest_image(setup, b.xyz - a.xyz) : b.xyz - a.xyz;
}

/* Whether the pair is surely outside the window, by its separation alone. */
INLINE bool is_outside(const Setup *setup, const Errors *errors, float4 a, float4 b)
{
    const float3 s = separation_of(setup, a, b);
    const float q = inner(s, s);
    return q > errors->span * errors->span || (WINDOWS && q < errors->near2);
}

/* The part of s, which is from `a` to `b`, that lies along the line of sight. */
INLINE float projection_of(const Setup *setup, const Pass *pass, const Errors *errors, float3 a,
                           float3 b, float3 s, float *error)
{
    *error = errors->length;
    if (LOS == AXIS)
        return inner(s, errors->origin);
    const float3 l = errors->origin + (LOS == MIDPOINT                      ? a + b
                                       : setup->los_index != pass->reversed ? 2 * b
                                                                            : 2 * a);
    const float shrink = inverse_sqrt(inner(l, l));
    *error += errors->turning * shrink;
    return inner(s, l) * shrink;
}

/* The bin of |mu| or |pi|, which is sure unless an edge is within `error` of pi. */
INLINE uint side_of(const Setup *setup, local const float *edges, float q, float pi, float error,
                    bool *sure)
{
    if (MAX_SIDE_EDGES) {
        float clearance;
        const uint rank = search_edges(edges + MAX_EDGES, MAX_SIDE_EDGES, pi, &clearance);
        *sure = clearance > error;
        return rank - 1;
    }
    const float to_side = SIGHT == S_MU ? setup->sight_scale * inverse_sqrt(q) : setup->sight_scale;
    const float side = pi * to_side;
    const float last = setup->n_sides - (SIGHT == S_MU);
    *sure = fabs(side - rint(side)) > error * to_side;
    return (uint)(side < last ? side : last);
}

/* *sure is whether the ranks are the rule's. Each comparison that it rests on fails on a NaN, as
 * from a pair at one place. */
INLINE Ranks ranks_of(const Setup *setup, const Pass *pass, local const float *edges,
                      const Errors *errors, float4 a, float4 b, bool *sure)
{
    const float3 s = separation_of(setup, a, b);
    const float q = inner(s, s);
    Ranks ranks = {0, 0, false};
    float across = q;
    float across_error = errors->square;
    bool clear = true;
    if (SIGHT != THETA_OR_R) {
        float error;
        const float pi = projection_of(setup, pass, errors, a.xyz, b.xyz, s, &error);
        ranks.negative = (pi < 0) != pass->reversed;
        ranks.side = side_of(setup, edges, q, fabs(pi), error + 3 * errors->length, &clear);
        across -= pi * pi;
        across_error += error * (2 * errors->span + error);
    }
    float clearance;
    ranks.bin = rank_of(setup, edges, SIGHT == RP_PI ? across : q, &clearance);
    clear &= clearance > (SIGHT == RP_PI ? widened(setup, across_error) : errors->square);
    const bool far = q > errors->span * errors->span;
    bool cut = far;
    if (THETA_CUT) {
        /* With the distances r and r', s^2 - (r - r')^2 is r r' times the squared chord. */
        const float spare = q - (a.w - b.w) * (a.w - b.w) - setup->theta_threshold * a.w * b.w;
        clear &= fabs(spare) > errors->angle;
        cut |= spare < 0;
    }
    if (RP_CUT) {
        clear &= fabs(across - setup->rp_threshold) > across_error;
        cut |= across < setup->rp_threshold;
    }
    *sure = far || clear;
    ranks.bin = cut ? setup->n_bins + 1 : ranks.bin;
    return ranks;
}

/* The slot is the rule's if *clearance exceeds errors->square. */
INLINE uint slot_of(const Setup *setup, const Pass *pass, local const float *edges,
                    const Errors *errors, float4 a, float4 b, float *clearance)
{
    if (PLAIN) {
        const float3 s = separation_of(setup, a, b);
        const float q =
            EXPANDED ? a.x * b.x + (a.y * b.y + (a.z * b.z + (a.w + b.w))) : inner(s, s);
        return slot_from(setup, pass, (Ranks){rank_of(setup, edges, q, clearance), 0, false});
    }
    bool sure;
    const Ranks ranks = ranks_of(setup, pass, edges, errors, a, b, &sure);
    *clearance = sure ? INFINITY : 0;
    return slot_from(setup, pass, ranks);
}

/* Whether a box, or a point, is surely too far from another for the window, or too near. `apart` is
 * between the centres, and `extent` is the sum of both. */
INLINE bool out_of_reach(const Setup *setup, const Pass *pass, float3 apart, float3 extent,
                         float error)
{
    const float3 distance = fabs(PERIODIC ? nearest_image(setup, apart) : apart);
    const float3 gap = max(distance - extent - error, 0.0f);
    const float3 span = distance + extent + error;
    return inner(gap, gap) > pass->limit * pass->limit ||
           (WINDOWS && inner(span, span) < pass->nearest * pass->nearest);
}
