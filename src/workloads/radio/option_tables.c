/* option_tables.c: the options of the radio workloads, with their types, defaults and help. */
#include "search/options.h"
#include "workloads/radio/radio.h"

static const char *const CLEANINGS[] = {"none", "auto", NULL};   /* As FALSE and TRUE. */
static const char *const IFS[] = {"auto", "iquv", "aabb", NULL}; /* As QnIfs has them. */
static const char *const FRAMES[] = {"topocentric", "barycentric", "auto",
                                     NULL}; /* As QnFrameChoice. */
static const char *const HARMONICS[] = {"1", "2", "4", "8", "16", NULL};

#define DM_TYPE QN_RANGE(0, 1e5, 1e-6)
#define SNR_TYPE QN_REAL(1, 1e6), .preset = "6"
#define WIDTHS_HELP "the widths of burst to try, in samples (default: up to a second)"

/* clang-format off */
#define TOLERANCE_OPTION                                                                           \
    {"dm-tolerance", "F", "let the steps in DM widen a pulse by the factor F",                     \
     QN_REAL(1.001, 10), .preset = "1.1"}

#define DM_OPTIONS                                                                                 \
    {"dm", "LO:HI[:STEP]", "the DMs to search, in pc/cm^3 (default: 0:1000, in steps that suit)",  \
     DM_TYPE},                                                                                     \
    TOLERANCE_OPTION

#define CLEANING_OPTIONS(usual)                                                                    \
    {"clean", "HOW", "auto equalises channels and removes interference; none takes the data as is",\
     QN_CHOICE(CLEANINGS), .preset = (usual)},                                                     \
    {"mask", "CHANNELS", "leave out channels from 0, as 0-9,512 or a file; auto; or rfifind's",    \
     QN_TEXT},                                                                                     \
    {"ignore", "MHZ", "leave out channels by frequency: a list such as 1400-1420, or a file",      \
     QN_TEXT},                                                                                     \
    {"ifs", "WHAT", "what a filterbank's IFs are, if its header does not say: auto, iquv or aabb", \
     QN_CHOICE(IFS), .preset = "auto"},                                                            \
    {"zero-dm", NULL, "subtract each spectrum's mean", QN_FLAG},                                   \
    {"clip", "SIGMA", "replace spectra whose mean is so many deviations off, such as 6",           \
     QN_REAL(2, 1e6)}

#define FRAME_OPTIONS(usual)                                                                       \
    {"frame", "FRAME", "topocentric, barycentric, or auto for barycentric where the site is known",\
     QN_CHOICE(FRAMES), .preset = (usual)},                                                        \
    {"site", "SITE", "the telescope, by name or as X,Y,Z in metres (default: the header's)",       \
     QN_TEXT},                                                                                     \
    {"ra", "ANGLE", "the right ascension, such as 18:07:38.0 (default: the header's)",             \
     .parse = qn_right_ascension_option, .needs = "dec"},                                          \
    {"dec", "ANGLE", "the declination, such as -08:47:43.7", .parse = qn_declination_option,       \
     .needs = "ra"}

#define ZAP_OPTION                                                                                 \
    {"zap", "HZ",                                                                                  \
     "leave out frequencies, with their fractions and harmonics: 50,0.9-1.1, or a file", QN_TEXT}

#define PFD_OPTION                                                                                 \
    {"pfd", NULL, "with --plots, also write each fold in the form of prepfold's .pfd", QN_FLAG,    \
     .needs = "plots"}

#define FOLDING_OPTIONS                                                                            \
    {"output", "FILE", "write the candidates here as CSV, and not to stdout; also -o", QN_TEXT},   \
    {"fold", "N", "fold and refine the best N candidates (default: 10 with --plots)",              \
     QN_COUNT(1, QN_MOST_FOLDS)},                                                                  \
    {"plot", "FILE", "draw the best candidate, as SVG", QN_TEXT},                                  \
    PFD_OPTION
/* clang-format on */

const QnOption qn_dedisperse_options[] = {
    {"dm", "LO:HI[:STEP]", "the DM or DMs, in pc/cm^3; a time series has its own", DM_TYPE},
    TOLERANCE_OPTION,
    CLEANING_OPTIONS("none"),
    FRAME_OPTIONS("topocentric"),
    {"length", "N",
     "pad or cut each series to N samples; auto gives an even length that suits FFTs", QN_TEXT},
    {"output", "FILE",
     "write NAME.dat or NAME.tim, or for a range NAME_DM12.34.dat and so on; also -o", QN_TEXT},
    {0},
};

const QnOption qn_bursts_options[] = {
    DM_OPTIONS,
    {"widths", "W,W...", WIDTHS_HELP, QN_TEXT},
    {"snr", "X", "list bursts whose significance is at least X", SNR_TYPE},
    CLEANING_OPTIONS("auto"),
    FRAME_OPTIONS("topocentric"),
    {"output", "FILE",
     "write the candidates here as CSV, or as NAME.singlepulse or NAME.cand; also -o", QN_TEXT},
    {"plot", "FILE", "draw the best burst, as SVG", QN_TEXT},
    {"plots", "DIR", "draw an overview and the best 20 bursts, as SVG files in DIR", QN_TEXT},
    {0},
};

const QnOption qn_ffa_options[] = {
    {"pmin", "S", "the shortest period to search, in seconds", QN_TEXT},
    {"pmax", "S", "the longest period to search, in seconds", QN_TEXT},
    {"bmin", "N", "the fewest bins of a profile (default: 240, or the samples in a short period)",
     QN_TEXT},
    {"bmax", "N", "the most bins of a profile (default: a twelfth more than --bmin)", QN_TEXT},
    {"range", "P:P[:B:B]", "--pmin, --pmax, --bmin and --bmax in one; repeat it for several ranges",
     QN_TEXT},
    {"snr", "X", "list periods whose S/N is at least X", SNR_TYPE},
    {"duty", "D", "the widest pulse to try, as a share of the period", QN_REAL(1e-4, 0.5),
     .preset = "0.2"},
    {"median", "S",
     "take off a running median of S seconds (default: 4, and more for periods over 2 s)",
     QN_REAL(1e-6, 1e7)},
    ZAP_OPTION,
    DM_OPTIONS,
    CLEANING_OPTIONS("auto"),
    FRAME_OPTIONS("topocentric"),
    FOLDING_OPTIONS,
    {"plots", "DIR", "draw overviews, the folded periods and any 20 bursts, as SVG files in DIR",
     QN_TEXT},
    {"bursts", NULL, "also search for single pulses, from the same dedispersion", QN_FLAG},
    {"ffa-every", "N", "with --bursts, fold every Nth DM (default: as many as the bins resolve)",
     QN_COUNT(1, 1 << 20), .needs = "bursts"},
    {"widths", "W,W...", WIDTHS_HELP, QN_TEXT, .needs = "bursts"},
    {"bursts-snr", "X", "with --bursts, list those whose significance is at least X", SNR_TYPE,
     .needs = "bursts"},
    {"bursts-output", "FILE", "write the bursts here as CSV, or as NAME.singlepulse or NAME.cand",
     QN_TEXT, .needs = "bursts"},
    {"bursts-plot", "FILE", "with --bursts, draw the best burst, as SVG", QN_TEXT,
     .needs = "bursts"},
    {0},
};

const QnOption qn_fourier_options[] = {
    {"zmax", "Z", "the most bins that the highest harmonic may drift by; 0 for no acceleration",
     QN_COUNT(0, QN_FOURIER_MOST_Z), .preset = "200"},
    {"harmonics", "H", "sum the powers of up to 1, 2, 4, 8 or 16 harmonics", QN_CHOICE(HARMONICS),
     .preset = "16"},
    {"freq", "LO:HI", "the spin frequencies to search, in Hz", QN_RANGE(1e-4, 1e7, 0),
     .preset = "0.1:2000"},
    {"sigma", "X", "list candidates whose significance, among all trials, is at least X",
     QN_REAL(0.1, 100), .preset = "2"},
    ZAP_OPTION,
    DM_OPTIONS,
    CLEANING_OPTIONS("auto"),
    FRAME_OPTIONS("auto"),
    FOLDING_OPTIONS,
    {"plots", "DIR", "draw an overview and the folded candidates, as SVG files in DIR", QN_TEXT},
    {"accel", "DIR", "write accelsearch's ACCEL and .cand files for each DM, in DIR", QN_TEXT},
    {0},
};

const QnOption qn_fold_options[] = {
    {"period", "S", "the pulsar's period at the first sample, in seconds of the frame",
     QN_REAL(1e-7, 1e7)},
    {"pdot", "X", "the period's derivative", QN_REAL(-1, 1), .needs = "period"},
    {"par", "FILE", "fold with this timing model, at its DM unless --dm gives another", QN_TEXT},
    {"skip-keys", "KEY,KEY...", "fold without these keys of the par file", QN_TEXT, .needs = "par"},
    {"ephem", "FILE", "take the Earth's orbit from this JPL kernel (default: ERFA, to 30 us)",
     QN_TEXT, .needs = "par"},
    {"candidates", "FILE", "fold and refine the rows of a table, with --clean auto as the default",
     QN_TEXT},
    {"top", "N", "fold only the table's first N rows (default: 100)", QN_COUNT(1, QN_MOST_FOLDS),
     .needs = "candidates"},
    {"dm", "DM", "the pulsar's DM, in pc/cm^3; a time series has its own", DM_TYPE},
    {"bins", "N", "the bins of the profile (default: 256, or the samples in a short period)",
     QN_COUNT(2, QN_FFA_MOST_BINS)},
    CLEANING_OPTIONS("none"),
    FRAME_OPTIONS("topocentric"),
    {"output", "FILE",
     "write the profile or the candidates as CSV, or one fold as NAME.pfd; also -o", QN_TEXT},
    {"plot", "FILE", "draw the profile, also by time, frequency, DM and period, as SVG", QN_TEXT},
    {"plots", "DIR", "draw each of the candidates, as SVG files in DIR", QN_TEXT,
     .needs = "candidates"},
    PFD_OPTION,
    {0},
};
