/* merge_bursts.c: a detection joins a candidate only if the candidate's own pulse could cause it.
 *
 * At a DM whose sweep differs by `smear` samples, the part of a pulse that lies a share x of the
 * way down the band comes x * smear earlier. That gives the flux that any boxcar at any DM collects
 * from the pulse, and so the boxcar's S/N. Each detection, from the best down, is compared with the
 * sum of what the candidates so far give its boxcar. If noise can make up the rest, the detection
 * joins the candidate that gives most; if not, it leads a new candidate. Detections are never
 * chained.
 *
 * A pulse's shape and spectrum are not known. Its shape is bounded by its boxcar with a rise and a
 * scattering tail. Its spectrum shows in its members, as a pulse in a part of the band fades more
 * slowly with the DM. */
#include <math.h>

#include "base/order.h"
#include "workloads/radio/merge.h"

static const double NOISE_MARGIN = 4.5;
static const double USUAL_NOISE = 2;   /* What noise has typically added to a listed boxcar. */
static const double LEAST_SHARE = 0.2; /* Of a member's score, the pulses give at least so much. */
static const double NEGLIGIBLE = 0.02; /* A pulse that gives a smaller share is left out. */

/* The rise and the tail are exponential. Heights are in the boxcar's, and times in its widths. */
static const double EDGE_HEIGHT = 0.5;
static const double RISE_TIME = 0.25;
static const double TAIL_TIME = 1.25;
static const double EDGE_TIMES = 10;       /* After so many of its times, an edge is over. */
static const double PEAK_HEIGHT = 1.8;     /* A scattered pulse starts so high. */
static const double LEAST_COMPONENT = 0.1; /* Of the flux; see is_component(). */

static const double SLACK = 1.35; /* The best width tried may be half as wide again as the pulse. */
static const double POWER_SLACK = 2; /* A smeared pulse of voltages is as spiky as their noise. */

/* The band may be so much narrower than the members show, before and after they have faded. */
static const double GROWTH[2] = {3, 1.5};
static const double NARROWEST = 16; /* With no evidence, a pulse may fill one part in so many. */
static const double FADED = 0.7;    /* A member with less of the leader's score is evidence. */

/* Of so few channels, the leader's boxcar may miss some, or the pulse may fill only one or two. */
static const double FEW_CHANNELS = 8;
static const double SHARPER = 3; /* In one channel, a pulse is free of the error of its trial DM. */

enum {
    NODE_BITS = 2,
    NODE_ROOM = 12,
    MOST_LEVELS = 32 / NODE_BITS,
};

typedef struct {
    double start, width;
    double sweep; /* The lag across the band at its DM. */
} Box;

/* What is known of a candidate's pulse. */
typedef struct {
    Box box;
    double height;   /* In deviations of a sample. */
    double density;  /* The most flux in a part of the band, over that of a flat spectrum. */
    double farthest; /* The largest smear of a member. */
    float bar;       /* The score below which detections beyond that member were dropped; or 0. */
    gboolean has_faded;
    guint leader, trial;
    guint asked_by; /* The detection that was last compared with the pulse. */
} Pulse;

/* The pulses near a detection are found in a tree over the detections in the order of time. Each
 * node lists the best pulses that reach it from within or from the two nodes beside it. So a
 * detection meets its nearest pulses and, at each scale, the brightest. */
typedef struct {
    guint count;
    guint pulses[NODE_ROOM];
} Node;

typedef struct {
    double middle;
    guint index;
} Moment;

typedef struct {
    const QnSearch *search;
    const QnTop *top;
    const QnCandidate *own;
    guint count;
    double channel_share; /* The most of a pulse's flux that one channel is taken to have. */
    Moment *moments;      /* In the order of time. */
    guint *ranks;         /* The place of each detection among the moments. */
    Node *levels[MOST_LEVELS];
    guint n_levels;
    Pulse *pulses;
    guint n_pulses;
} Merger;

/* The model of a pulse */

static double decay(double times)
{
    return times < EDGE_TIMES ? exp(-times) : 0;
}

/* The flux before the time u of a pulse of height and width 1 that starts at 0, and the integral of
 * that flux up to u. */
static double flux_before(double u, gboolean is_integral)
{
    const double rise = EDGE_HEIGHT * RISE_TIME;
    const double tail = EDGE_HEIGHT * TAIL_TIME;
    if (u <= 0)
        return rise * decay(-u / RISE_TIME) * (is_integral ? RISE_TIME : 1);
    if (u <= 1)
        return is_integral ? rise * (RISE_TIME + u) + u * u / 2 : rise + u;
    const double gone = 1 - decay((u - 1) / TAIL_TIME);
    return is_integral ? rise * (RISE_TIME + u) + u - 0.5 + tail * (u - 1 - TAIL_TIME * gone)
                       : rise + 1 + tail * gone;
}

/* The flux from `from` to `to` of that pulse, if its spectrum is flat. */
static double flat_flux(double from, double to, double smear)
{
    if (fabs(smear) < 1e-3)
        return flux_before(to, FALSE) - flux_before(from, FALSE);
    return (flux_before(to + smear, TRUE) - flux_before(to, TRUE) -
            flux_before(from + smear, TRUE) + flux_before(from, TRUE)) /
           smear;
}

/* The most flux that the same times can have from a pulse with any spectrum. */
static double most_flux(double from, double to, double smear)
{
    const double earliest = from + MIN(smear, 0);
    const double latest = to + MAX(smear, 0);
    const double within = flux_before(latest, FALSE) - flux_before(earliest, FALSE);
    const double highest = latest < 0     ? EDGE_HEIGHT * decay(-latest / RISE_TIME)
                           : earliest > 1 ? EDGE_HEIGHT * decay((earliest - 1) / TAIL_TIME)
                                          : 1;
    return MIN((to - from) * highest, within);
}

/* The members say nothing yet of the spectrum if the detection is at the next trial DM, or if they
 * are all about as bright as the leader and the list had no room for the weaker ones. */
static double density_for(const Pulse *pulse, const QnDetection *detection)
{
    const gboolean is_unknown = llabs((int64_t)detection->trial - pulse->trial) <= 1 ||
                                (!pulse->has_faded && pulse->bar > detection->score);
    return MAX(GROWTH[pulse->has_faded] * pulse->density, is_unknown ? NARROWEST : 0);
}

/* A pulse may have structure: a boxcar on the pulse, at the pulse's DM, that has a fair share of
 * its flux. A swell of the baseline has far more flux than a narrow burst on it. */
static gboolean is_component(const Pulse *pulse, const Box *box, double snr)
{
    const Box *whole = &pulse->box;
    const double flux = snr * sqrt(box->width);
    return box->start + box->width > whole->start && box->start < whole->start + whole->width &&
           fabs(box->sweep - whole->sweep) <= 2 * box->width &&
           flux >= LEAST_COMPONENT * pulse->height * whole->width &&
           flux <= pulse->height * whole->width;
}

/* The highest S/N that the pulse could give the boxcar. Times and fluxes are in the pulse's own. */
static double snr_from(const Merger *merger, const Pulse *pulse, const Box *box,
                       const QnDetection *detection)
{
    const double unit = 1 / pulse->box.width;
    const double smear = (box->sweep - pulse->box.sweep) * unit;
    const double from = (box->start - pulse->box.start) * unit;
    const double width = box->width * unit;
    if (from + width + MAX(smear, 0) < -EDGE_TIMES * RISE_TIME ||
        from + MIN(smear, 0) > 1 + EDGE_TIMES * TAIL_TIME)
        return 0;
    if (is_component(pulse, box, detection->snr))
        return detection->score;
    const gboolean sees_peak = width <= 0.25 && from + MIN(smear, 0) < 0.5;
    const double slack = merger->search->boxcars.order ? POWER_SLACK
                         : sees_peak                   ? PEAK_HEIGHT
                                                       : SLACK;
    const double to_snr = slack * pulse->height * pulse->box.width / sqrt(box->width);
    const double density = density_for(pulse, detection);
    /* The channels of a widely smeared pulse come apart, so a boxcar may hold one channel more. */
    const double channel = merger->channel_share * pulse->density;
    if (to_snr * (density * width + channel * fabs(smear)) <
        NEGLIGIBLE * detection->score * fabs(smear))
        return 0;
    const double most = most_flux(from, from + width, smear);
    const double flat =
        flat_flux(from, from + width, smear) / (1 + EDGE_HEIGHT * (RISE_TIME + TAIL_TIME));
    return to_snr * MIN(most, density * flat + channel * MIN(SHARPER * most, 1));
}

/* `share` of the member's S/N is from this pulse. */
static void learn(const Merger *merger, Pulse *pulse, const Box *box, const QnDetection *member,
                  double share)
{
    const double lag = fabs(box->sweep - pulse->box.sweep);
    const double flux = share * (member->score - USUAL_NOISE) * sqrt(box->width);
    const double density = flux / (pulse->height * pulse->box.width) * lag / box->width;
    const float best = merger->own[pulse->leader].best.score;
    pulse->density = fmax(pulse->density, density);
    if (lag > pulse->farthest) {
        const QnDetection *bar = qn_top_bar(merger->top, member->zone);
        pulse->farthest = lag;
        pulse->bar = bar ? bar->score : 0;
        pulse->has_faded = member->score < FADED * best;
    }
    /* A pulse that fills the widest boxcar may be longer still. */
    if (box->width == merger->search->boxcars.widest && pulse->box.width >= box->width &&
        lag <= box->width && member->score >= FADED * best) {
        const double end = fmax(pulse->box.start + pulse->box.width, box->start + box->width);
        pulse->box.start = fmin(pulse->box.start, box->start);
        pulse->box.width = end - pulse->box.start;
    }
}

/* The tree */

static guint shift_of(guint level)
{
    return NODE_BITS * (level + 1);
}

static guint last_node(const Merger *merger, guint level)
{
    return (guint)((uint64_t)(merger->count - 1) >> shift_of(level));
}

static int by_time(const void *left, const void *right)
{
    const Moment *a = left;
    const Moment *b = right;
    return a->middle != b->middle ? QN_ORDER(a->middle, b->middle) : QN_ORDER(a->index, b->index);
}

static void plant_tree(Merger *merger)
{
    merger->moments = g_new(Moment, merger->count);
    merger->ranks = g_new(guint, merger->count);
    for (guint i = 0; i < merger->count; i++)
        merger->moments[i] = (Moment){(double)merger->own[i].first + merger->own[i].width / 2.0, i};
    qsort(merger->moments, merger->count, sizeof(Moment), by_time);
    for (guint rank = 0; rank < merger->count; rank++)
        merger->ranks[merger->moments[rank].index] = rank;
    do
        merger->levels[merger->n_levels] = g_new0(Node, last_node(merger, merger->n_levels) + 1);
    while (last_node(merger, merger->n_levels++) > 1);
}

/* Lists a new pulse up to the level whose three nodes hold every detection that it could cause. */
static void list_pulse(const Merger *merger, guint index)
{
    const Pulse *pulse = &merger->pulses[index];
    const double snr = merger->own[pulse->leader].best.snr;
    const double reach =
        snr * merger->channel_share > USUAL_NOISE ? INFINITY : pulse->box.width * snr * snr;
    const guint rank = merger->ranks[pulse->leader];
    for (guint level = 0; level < merger->n_levels; level++) {
        const guint middle = rank >> shift_of(level);
        const guint first = middle - MIN(middle, 1);
        const guint last = MIN(middle + 1, last_node(merger, level));
        for (Node *node = merger->levels[level] + first; node <= merger->levels[level] + last;
             node++) {
            if (node->count < NODE_ROOM)
                node->pulses[node->count++] = index;
        }
        const guint before = first << shift_of(level);
        const uint64_t after = (uint64_t)(last + 1) << shift_of(level);
        if ((before == 0 || merger->moments[before - 1].middle < pulse->box.start - reach) &&
            (after >= merger->count || merger->moments[after].middle > pulse->box.start + reach))
            break;
    }
}

/* Returns the pulse that the detection has joined, or NULL. */
static const Pulse *join(const Merger *merger, guint index, const Box *box)
{
    const QnDetection *detection = &merger->own[index].best;
    const double needed = fmax(detection->score - NOISE_MARGIN, LEAST_SHARE * detection->score);
    Pulse *cause = NULL;
    double most = 0;
    double sum = 0;
    for (guint level = 0; level < merger->n_levels && most < needed; level++) {
        const Node *node = &merger->levels[level][merger->ranks[index] >> shift_of(level)];
        for (guint i = 0; i < node->count; i++) {
            Pulse *pulse = &merger->pulses[node->pulses[i]];
            const double snr =
                pulse->asked_by == index ? 0 : snr_from(merger, pulse, box, detection);
            pulse->asked_by = index;
            sum += snr;
            cause = snr > most ? pulse : cause;
            most = MAX(most, snr);
        }
    }
    if (!cause || sum < needed)
        return NULL;
    learn(merger, cause, box, detection, most / sum);
    return cause;
}

static double channels_of(const QnObservation *observation)
{
    const QnRecording *head = observation->head;
    if (head->kind == QN_FILTERBANK)
        return observation->live->len;
    return head->kind == QN_SERIES && head->channel_mhz > 0
               ? (head->high_mhz - head->low_mhz) / head->channel_mhz + 1
               : INFINITY;
}

void qn_merge_bursts(const QnSearch *search, const QnTop *top, const QnCandidate *own, guint count,
                     guint *leaders)
{
    if (count == 0)
        return;
    const QnObservation *observation = search->observation;
    const double sweep = qn_sweep(observation);
    const double channels = channels_of(observation);
    Merger merger = {search,
                     top,
                     own,
                     count,
                     (1 + FEW_CHANNELS / channels) / channels,
                     .pulses = g_new0(Pulse, count)};
    plant_tree(&merger);
    for (guint i = 0; i < count; i++) {
        const Box box = {(double)own[i].first, own[i].width,
                         qn_trial_dm(observation, own[i].best.trial) * sweep};
        const Pulse *cause = join(&merger, i, &box);
        leaders[i] = cause ? cause->leader : i;
        if (cause)
            continue;
        const QnDetection *bar = qn_top_bar(top, own[i].best.zone);
        merger.pulses[merger.n_pulses] = (Pulse){.box = box,
                                                 .height = own[i].best.snr / sqrt(box.width),
                                                 .density = 1,
                                                 .bar = bar ? bar->score : 0,
                                                 .leader = i,
                                                 .trial = own[i].best.trial,
                                                 .asked_by = i};
        list_pulse(&merger, merger.n_pulses++);
    }
    for (guint level = 0; level < merger.n_levels; level++)
        g_free(merger.levels[level]);
    g_free(merger.moments);
    g_free(merger.ranks);
    g_free(merger.pulses);
}
