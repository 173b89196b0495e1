/* options.c: the command line of `quern gamma`. */
#include "search/options.h"
#include "base/error.h"
#include "task/outputs.h"
#include "workloads/gamma/gamma.h"

static const char *const FILE_OPTIONS[QN_GAMMA_FILES] = {"output", "plot", "par-out"};
static const char *const OF_SEARCH[] = {"ra",     "dec",      "radius",     "freq",   "f1dot",
                                        "f2dot",  "epoch",    "pb",         "a1",     "tasc",
                                        "window", "mismatch", "candidates", "par-out"};
static const double FASTEST_ORBIT = 0.01; /* Over the speed of light. */

const QnOption qn_gamma_options[] = {
    QN_PHOTON_OPTIONS,
    QN_FOLD_OPTIONS,
    {"good-time", "auto|none", "whether the statistics allow for the gaps in the exposure",
     QN_CHOICE((const char *const[]){"auto", "none", NULL}), .preset = "auto"},
    {"ra", "ANGLE", "the right ascension to search, such as 00:30:27.4 or 7.614deg",
     .parse = qn_right_ascension_option},
    {"dec", "ANGLE", "the declination to search, such as +04:51:39.7 or 0.0848rad",
     .parse = qn_declination_option},
    {"radius", "ANGLE",
     "search a circle around --ra and --dec, such as 3arcmin (default: hold that point)",
     QN_SEPARATION_UP_TO(5)},
    {"freq", "LO:HI", "the spin frequencies to search, in Hz at --epoch",
     QN_RANGE(QN_GAMMA_LOWEST_HZ, 5000, 0)},
    {"f1dot", "LO:HI", "the frequency derivatives to search, in Hz/s",
     QN_RANGE(-QN_GAMMA_MOST_F1DOT, QN_GAMMA_MOST_F1DOT, 0), .preset = "0"},
    {"f2dot", "LO:HI", "the frequency's second derivatives to search, in Hz/s^2",
     QN_RANGE(-QN_GAMMA_MOST_F2DOT, QN_GAMMA_MOST_F2DOT, 0), .preset = "0"},
    {"epoch", "MJD", "when --freq holds (default: the whole day nearest to the photons' middle)",
     QN_REAL(QN_FIRST_MJD, QN_LAST_MJD)},
    {"pb", "LO:HI", "search circular orbits of these periods, in days; needs --a1 and --tasc",
     QN_RANGE(1e-3, 1e4, 0)},
    {"a1", "LO:HI", "the orbits' projected radii, in light-seconds", QN_RANGE(0, 100, 0)},
    {"tasc", "LO:HI", "the MJDs of the orbits' ascending node",
     QN_RANGE(QN_FIRST_MJD, QN_LAST_MJD, 0)},
    {"window", "S",
     "pair photons that are up to S/2 seconds apart (default: 524288, or less for a bright source)",
     QN_REAL(QN_GAMMA_SHORTEST_WINDOW_S, 0x1p24)},
    {"mismatch", "M", "the largest share of a signal that one parameter's steps may lose",
     QN_REAL(1e-3, 1), .preset = "0.3"},
    {"candidates", "N", "follow up and list the N best candidates", QN_COUNT(1, 10000),
     .preset = "10"},
    {"output", "FILE",
     "write the candidates as CSV, or with --par each photon's phase, as CSV or to NAME.fits; also "
     "-o",
     QN_TEXT},
    {"par-out", "FILE", "write the best candidate's timing model here", QN_TEXT},
    {"plot", "FILE", "draw the profile of the fold or the best candidate, as SVG", QN_TEXT},
    {0},
};

static gboolean suits_a_fold(const QnArgs *args, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(OF_SEARCH); i++) {
        if (qn_args_get(args, OF_SEARCH[i]))
            return qn_fail(error, QN_ERROR_INPUT, "--%s is for a search, and --par folds; give one",
                           OF_SEARCH[i]);
    }
    return TRUE;
}

static gboolean parse_orbit(const QnArgs *args, QnGammaBox *box, GError **error)
{
    if (!qn_args_has(args, "pb") && !qn_args_has(args, "a1") && !qn_args_has(args, "tasc"))
        return TRUE;
    if (!qn_args_has(args, "pb") || !qn_args_has(args, "a1") || !qn_args_has(args, "tasc"))
        return qn_fail(error, QN_ERROR_INPUT, "an orbit needs all of --pb, --a1 and --tasc");
    box->pb_days = qn_args_range(args, "pb");
    box->a1 = qn_args_range(args, "a1");
    box->tasc_mjd = qn_args_range(args, "tasc");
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
    params->has_position = qn_args_has(args, "ra") && qn_args_has(args, "dec");
    if (!params->has_position &&
        (qn_args_has(args, "ra") || qn_args_has(args, "dec") || qn_args_has(args, "radius")))
        return qn_fail(error, QN_ERROR_INPUT, "a position needs both --ra and --dec");
    *box = (QnGammaBox){
        .freq = qn_args_range(args, "freq"),
        .f1dot = qn_args_range(args, "f1dot"),
        .f2dot = qn_args_range(args, "f2dot"),
        .centre = {.ra = qn_args_number(args, "ra"), .dec = qn_args_number(args, "dec")},
        .radius = qn_args_number(args, "radius"),
        .window_s = qn_args_number(args, "window"),
        .mismatch = qn_args_number(args, "mismatch")};
    params->source.epoch_mjd = qn_args_number(args, "epoch");
    params->followed = qn_args_count(args, "candidates");
    return parse_orbit(args, box, error);
}

gboolean qn_gamma_parse_options(const QnArgs *args, QnGammaParams *params, GError **error)
{
    if (!args->operands[0] || args->operands[1])
        return qn_fail(error, QN_ERROR_INPUT, "gamma takes one file of events, as in: %s",
                       qn_gamma_workload.example);
    if (!qn_photon_source_parse(args, &params->source, error) ||
        !qn_fold_parse(args, &params->fold, error))
        return FALSE;
    params->heeds_good_time = qn_args_count(args, "good-time") == 0;
    const char *const inputs[] = {QN_PHOTON_SIDE_FILES(params->source), params->fold.par_path};
    return qn_outputs_parse(args, FILE_OPTIONS, params->outputs, QN_GAMMA_FILES, inputs,
                            G_N_ELEMENTS(inputs), error) &&
           (params->fold.par_path ? suits_a_fold(args, error) : parse_search(args, params, error));
}
