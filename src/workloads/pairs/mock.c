#include "workloads/pairs/mock.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "base/random.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/points.h"

enum {
    MILLION = 1000000,
    PIECE_POINTS = 1 << 15,
};

static uint64_t next_bits(QnMock *mock)
{
    return qn_splitmix(mock->seed, mock->drawn++);
}

double qn_mock_uniform(QnMock *mock)
{
    return (double)(next_bits(mock) >> 11) * 0x1p-53;
}

static double cosine_of(double degrees)
{
    double sine = 0;
    double cosine = 0;
    qn_sincos_degrees(degrees, &sine, &cosine);
    return cosine;
}

static void draw_millionths(QnMock *mock, int64_t angles[2])
{
    do {
        for (int axis = 0; axis < 2; axis++)
            angles[axis] =
                mock->low[axis] + (int64_t)(next_bits(mock) % (uint64_t)mock->width[axis]);
    } while (qn_mock_uniform(mock) * mock->largest_cosine >=
             cosine_of((double)angles[1] / MILLION));
    angles[0] %= INT64_C(360) * MILLION;
}

void qn_mock_draw(QnMock *mock, double *ra, double *dec)
{
    int64_t angles[2];
    draw_millionths(mock, angles);
    *ra = (double)angles[0] / MILLION;
    *dec = (double)angles[1] / MILLION;
}

QnMock qn_mock_octant(uint64_t seed)
{
    return (QnMock){.seed = seed, .width = {90 * MILLION, 90 * MILLION}, .largest_cosine = 1};
}

/* As "%.6f" would, several times faster. */
static void append_millionths(GString *text, int64_t value, char after)
{
    char digits[32];
    char *at = digits + sizeof digits;
    *--at = after;
    int place = 0;
    for (int64_t rest = ABS(value); rest > 0 || place <= 6; rest /= 10) {
        *--at = (char)('0' + rest % 10);
        if (++place == 6)
            *--at = '.';
    }
    if (value < 0)
        *--at = '-';
    g_string_append_len(text, at, digits + sizeof digits - at);
}

static void append_point(QnMock *mock, GString *text)
{
    if (mock->box[0] > 0) {
        for (int axis = 0; axis < 3; axis++)
            append_millionths(text, (int64_t)(qn_mock_uniform(mock) * mock->box[axis] * MILLION),
                              axis < 2 ? ' ' : '\n');
        return;
    }
    const gboolean deep = mock->distances[1] > 0;
    int64_t angles[2];
    draw_millionths(mock, angles);
    append_millionths(text, angles[0], ' ');
    append_millionths(text, angles[1], deep ? ' ' : '\n');
    while (deep) { /* A distance is kept with a chance that grows as its square. */
        const double far = mock->distances[1];
        const double distance = far - (far - mock->distances[0]) * qn_mock_uniform(mock);
        if (qn_mock_uniform(mock) * far * far < distance * distance) {
            append_millionths(text, (int64_t)(distance * MILLION), '\n');
            return;
        }
    }
}

gboolean qn_mock_write(void *data, GString *piece)
{
    QnMock *mock = data;
    if (!mock->started)
        g_string_append_printf(piece, "%" PRIu64 "\n%s", mock->count,
                               mock->distances[1] > 0 ? "ra dec distance\n" : "");
    mock->started = TRUE;
    for (int i = 0; i < PIECE_POINTS && mock->count > 0; i++, mock->count--)
        append_point(mock, piece);
    return mock->count > 0;
}

static gboolean parse_range(const char *what, const char *text, double min, double max,
                            double range[2], GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, ":", -1);
    if (g_strv_length(ends) != 2)
        return qn_fail(error, QN_ERROR_INPUT, "%s: '%s' is not LO:HI", what, text);
    return qn_parse_number(what, ends[0], min, max, &range[0], error) &&
           qn_parse_number(what, ends[1], min, max, &range[1], error);
}

static gboolean parse_region(const char *text, QnMock *mock, GError **error)
{
    text = g_str_equal(text, "octant") ? "0:90,0:90" : text;
    g_auto(GStrv) axes = g_strsplit(g_str_equal(text, "sphere") ? "0:360,-90:90" : text, ",", -1);
    double ranges[2][2];
    if (g_strv_length(axes) != 2)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--region: '%s' is neither octant, sphere nor RA0:RA1,DEC0:DEC1", text);
    if (!parse_range("--region: RA", axes[0], -360, 360, ranges[0], error) ||
        !parse_range("--region: Dec", axes[1], -90, 90, ranges[1], error))
        return FALSE;
    for (int axis = 0; axis < 2; axis++) {
        mock->low[axis] = llround(ranges[axis][0] * MILLION);
        mock->width[axis] = llround(ranges[axis][1] * MILLION) - mock->low[axis];
    }
    const int64_t turn = INT64_C(360) * MILLION;
    mock->low[0] += mock->low[0] < 0 ? turn : 0;
    mock->width[0] += mock->width[0] < 0 ? turn : 0; /* It runs through 0. */
    if (mock->width[0] <= 0 || mock->width[0] > turn || mock->width[1] < 2)
        return qn_fail(error, QN_ERROR_INPUT,
                       "--region: '%s' is empty or overlaps itself; DEC1 must be above DEC0", text);
    mock->largest_cosine = cosine_of(CLAMP(0, ranges[1][0], ranges[1][1]));
    return TRUE;
}

gboolean qn_mock_parse(const QnArgs *args, QnMock *mock, GError **error)
{
    const char *region = qn_args_get(args, "region");
    const char *distance = qn_args_get(args, "distance");
    const char *box = qn_args_get(args, "box");
    *mock = qn_mock_octant(qn_args_value(args, "seed").count);
    if (box && (region || distance))
        return qn_fail(error, QN_ERROR_INPUT, "--box takes neither --region nor --distance");
    if (!qn_parse_uint("N", args->operands[0], 0, QN_MAX_POINTS, &mock->count, error) ||
        (region && !parse_region(region, mock, error)) ||
        (box && !qn_box_parse(box, mock->box, error)) ||
        (distance && !parse_range("--distance", distance, 0, 1e9, mock->distances, error)))
        return FALSE;
    if (distance && mock->distances[1] < mock->distances[0] + 1e-6)
        return qn_fail(error, QN_ERROR_INPUT, "--distance: in '%s', HI must be above LO", distance);
    return TRUE;
}
