/* options.c: the command line of `quern gamma`. */
#include "search/options.h"
#include "astro/angles.h"
#include "base/error.h"
#include "task/output_options.h"
#include "workloads/gamma/gamma.h"

static const char *const FILE_OPTIONS[QN_GAMMA_FILES] = {"output", "plot", "par-out"};
static const char *const OF_SEARCH[] = {"ra",       "dec",        "radius", "freq", "f1dot",
                                        "epoch",    "pb",         "a1",     "tasc", "window",
                                        "mismatch", "candidates", "par-out"};
static const double LARGEST_RADIUS_DEG = 5;
static const double FASTEST_ORBIT = 0.01; /* Over the speed of light. */

const QnOption qn_gamma_options[] = {
    {"weights", "COLUMN",
     "the column with each photon's chance of being the source's (default: 1 for all)"},
    {"min-weight", "W", "leave out photons with a weight below W"},
    {"ft2", "FILE", "the spacecraft's positions, needed if the photons' times are its own"},
    {"par", "FILE", "fold with this timing model, and do not search"},
    {"skip-keys", "KEY,KEY...", "fold without these keys of the par file"},
    {"ra", "ANGLE", "the right ascension to search, such as 00:30:27.4 or 7.614deg"},
    {"dec", "ANGLE", "the declination to search, such as +04:51:39.7 or 0.0848rad"},
    {"radius", "ANGLE",
     "search a circle around --ra and --dec, such as 3arcmin (default: that point)"},
    {"freq", "LO:HI", "the spin frequencies to search, in Hz at --epoch"},
    {"f1dot", "LO:HI", "the frequency derivatives to search, in Hz/s (default: 0)"},
    {"epoch", "MJD", "when --freq holds (default: the whole day nearest to the photons' middle)"},
    {"pb", "LO:HI", "search circular orbits of these periods, in days; needs --a1 and --tasc"},
    {"a1", "LO:HI", "the orbits' projected radii, in light-seconds"},
    {"tasc", "LO:HI", "the MJDs of the orbits' ascending node"},
    {"window", "S", "pair photons that are up to S/2 seconds apart (default: 524288)"},
    {"mismatch", "M",
     "the largest share of a signal that one parameter's steps may lose (default: 0.3)"},
    {"candidates", "N", "follow up and list the N best candidates (default: 10)"},
    {"output", "FILE",
     "write the candidates, or with --par each photon's phase, here as CSV; also -o"},
    {"par-out", "FILE", "write the best candidate's timing model here"},
    {"plot", "FILE", "draw the profile of the fold or the best candidate, as SVG"},
    {NULL, NULL, NULL},
};

static gboolean parse_fold(const QnArgs *args, QnGammaParams *params, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(OF_SEARCH); i++) {
        if (qn_args_get(args, OF_SEARCH[i]))
            return qn_fail(error, QN_ERROR_INPUT, "--%s is for a search, and --par folds; give one",
                           OF_SEARCH[i]);
    }
    const char *skipped = qn_args_get(args, "skip-keys");
    g_autofree char *keys = g_ascii_strup(skipped ? skipped : "", -1);
    params->skipped_keys = g_strsplit_set(keys, ", ", -1);
    params->wants_phases = qn_args_get(args, "output") != NULL;
    return TRUE;
}

static gboolean parse_sky(const QnArgs *args, QnGammaParams *params, GError **error)
{
    QnGammaBox *box = &params->box;
    const char *radius = qn_args_get(args, "radius");
    params->has_position = qn_args_get(args, "ra") || qn_args_get(args, "dec") || radius;
    if (!params->has_position)
        return TRUE;
    if (!qn_args_position(args, &box->centre.ra, &box->centre.dec, error) ||
        (radius && !qn_parse_angle("--radius", radius, QN_SEPARATION, &box->radius, error)))
        return FALSE;
    return box->radius * 180 / G_PI < LARGEST_RADIUS_DEG + 1e-9 ||
           qn_fail(error, QN_ERROR_INPUT, "--radius: %s is more than %g degrees", radius,
                   LARGEST_RADIUS_DEG);
}

static gboolean parse_orbit(const QnArgs *args, QnGammaBox *box, GError **error)
{
    const int given =
        !!qn_args_get(args, "pb") + !!qn_args_get(args, "a1") + !!qn_args_get(args, "tasc");
    if (given == 0)
        return TRUE;
    if (given < 3)
        return qn_fail(error, QN_ERROR_INPUT, "an orbit needs all of --pb, --a1 and --tasc");
    if (!qn_args_range(args, "--pb", 1e-3, 1e4, 0, &box->pb_days, error) ||
        !qn_args_range(args, "--a1", 0, 100, 0, &box->a1, error) ||
        !qn_args_range(args, "--tasc", QN_FIRST_MJD, QN_LAST_MJD, 0, &box->tasc_mjd, error))
        return FALSE;
    return 2 * G_PI * box->a1.high / (box->pb_days.low * QN_DAY_S) < FASTEST_ORBIT ||
           qn_fail(error, QN_ERROR_INPUT,
                   "--a1: %g light-seconds in %g days is over %g of the speed of light",
                   box->a1.high, box->pb_days.low, FASTEST_ORBIT);
}

static gboolean parse_search(const QnArgs *args, QnGammaParams *params, GError **error)
{
    QnGammaBox *box = &params->box;
    if (!qn_args_get(args, "freq"))
        return qn_fail(error, QN_ERROR_INPUT, "gamma needs --par or --freq, as in: %s",
                       qn_gamma_workload.example);
    if (qn_args_get(args, "skip-keys"))
        return qn_fail(error, QN_ERROR_INPUT, "--skip-keys needs --par");
    return parse_sky(args, params, error) && parse_orbit(args, box, error) &&
           qn_args_range(args, "--freq", QN_GAMMA_LOWEST_HZ, 5000, 0, &box->freq, error) &&
           qn_args_range(args, "--f1dot", -1e-8, 1e-8, 0, &box->f1dot, error) &&
           qn_args_number(args, "--epoch", QN_FIRST_MJD, QN_LAST_MJD, &params->source.epoch_mjd,
                          error) &&
           qn_args_number(args, "--window", 16, 0x1p24, &box->window_s, error) &&
           qn_args_number(args, "--mismatch", 1e-3, 1, &box->mismatch, error) &&
           qn_args_count(args, "--candidates", 1, 10000, &params->followed, error);
}

gboolean qn_gamma_parse_options(const QnArgs *args, QnGammaParams *params, GError **error)
{
    QnPhotonSource *source = &params->source;
    if (!args->operands[0] || args->operands[1])
        return qn_fail(error, QN_ERROR_INPUT, "gamma takes one file of events, as in: %s",
                       qn_gamma_workload.example);
    source->events = g_strdup(args->operands[0]);
    source->spacecraft = g_strdup(qn_args_get(args, "ft2"));
    source->weights = g_strdup(qn_args_get(args, "weights"));
    params->par_path = g_strdup(qn_args_get(args, "par"));
    if (!source->weights && qn_args_get(args, "min-weight"))
        return qn_fail(error, QN_ERROR_INPUT, "--min-weight needs --weights");
    const char *const inputs[] = {source->spacecraft, params->par_path};
    return qn_outputs_parse(args, FILE_OPTIONS, params->outputs, QN_GAMMA_FILES, inputs,
                            G_N_ELEMENTS(inputs), error) &&
           qn_args_number(args, "--min-weight", 0, 1, &source->least_weight, error) &&
           (params->par_path ? parse_fold : parse_search)(args, params, error);
}
