/* period_table.c: periodic candidates as a table. docs/radio.md and docs/fourier.md list the
 * columns. */
#include <math.h>

#include "table/results.h"
#include "workloads/radio/epoch.h"
#include "workloads/radio/radio.h"

enum {
    MOST_COLUMNS = 32,
};

/* A row, and with it the columns. */
typedef struct {
    QnResultColumn columns[MOST_COLUMNS];
    double values[MOST_COLUMNS];
    size_t count;
} Row;

static void put(Row *row, double value, QnResultType type, const char *name, const char *format,
                const char *heading)
{
    row->columns[row->count] = (QnResultColumn){name, type, format, heading, 0};
    row->values[row->count++] = value;
}

static void put_count(Row *row, double value, const char *name, const char *heading)
{
    put(row, value, QN_RESULT_INTEGER, name, "%.0f", heading);
}

static void put_real(Row *row, double value, const char *name, const char *format)
{
    put(row, value, QN_RESULT_REAL, name, format, NULL);
}

static void put_fraction(Row *row, const QnCandidate *found, guint rank)
{
    put_count(row, found->numerator, "harmonic.numerator", "hfrac_num");
    put_count(row, found->denominator, "harmonic.denominator", "hfrac_denom");
    put_count(row, found->numerator ? found->fundamental : rank, "harmonic.of", "fundamental_rank");
}

/* The headings are riptide's. */
static void put_ffa(Row *row, const QnCandidate *found, double dm, guint rank)
{
    put(row, found->period_s, QN_RESULT_REAL, "period_s", "%.12g", "period");
    put_real(row, dm, "dm", "%.7g");
    put(row, found->best.snr, QN_RESULT_SCORE, "snr", "%.2f", NULL);
    put_real(row, (double)found->width / found->bins, "ducy", "%.6f");
    put_real(row, 1 / found->period_s, "freq", "%.12g");
    put_count(row, found->members, "peaks", "npeaks");
    put_fraction(row, found, rank);
    put_count(row, found->width, "width", NULL);
    put_count(row, found->bins, "bins", NULL);
}

static void put_spin(Row *row, const QnCandidate *found, double dm)
{
    put_real(row, 1 / found->period_s, "freq", "%.12g");
    put_real(row, found->fdot, "fdot", "%.6g");
    put_real(row, found->period_s, "period_s", "%.12g");
    put_real(row, dm, "dm", "%.7g");
}

static void put_fourier(Row *row, const QnCandidate *found, double duration_s, guint rank)
{
    put(row, qn_candidate_sigma(found), QN_RESULT_SCORE, "sigma", "%.2f", NULL);
    put_count(row, found->harmonics, "harmonics", NULL);
    put(row, found->power, QN_RESULT_SCORE, "power", "%.2f", NULL);
    put_real(row, duration_s / found->period_s, "r", "%.4f");
    put_real(row, found->fdot * duration_s * duration_s, "z", "%.3f");
    put_real(row, qn_candidate_acceleration(found), "accel", "%.5g");
    put_count(row, found->members, "detections", NULL);
    put_fraction(row, found, rank);
}

/* `cube` is NULL for a candidate that was not folded. */
static void put_fold(Row *row, const QnCube *cube)
{
    put(row, cube ? 1 / cube->rotation.freq : NAN, QN_RESULT_REAL, "folded.period_s", "%.12g",
        "folded_period_s");
    put(row, cube ? qn_rotation_pdot(&cube->rotation) : NAN, QN_RESULT_REAL, "folded.pdot", "%.6g",
        "folded_pdot");
    put(row, cube ? cube->dm : NAN, QN_RESULT_REAL, "folded.dm", "%.7g", "folded_dm");
    put(row, cube ? qn_cube_snr(cube, 0, &(uint32_t){0}) : NAN, QN_RESULT_SCORE, "folded.snr",
        "%.2f", "folded_snr");
}

static Row row_of(const QnRadioParams *params, const QnCandidate *found, guint rank,
                  const QnCube *cube)
{
    static const QnResultColumn of_epoch[] = {QN_EPOCH_COLUMNS("start_mjd")};
    const QnSearch *search = &params->search;
    const double dm = qn_trial_dm(search->observation, found->best.trial);
    const double epoch[] = {QN_EPOCH_VALUES(search->observation, 0)};
    Row row = {0};
    put_count(&row, rank, "rank", NULL);
    if (search->ffa)
        put_ffa(&row, found, dm, rank);
    else
        put_spin(&row, found, dm);
    if (search->fourier)
        put_fourier(&row, found, qn_search_duration_s(search), rank);
    if (!params->listed)
        put_real(&row, found->mains_hz, "mains_hz", "%.6g");
    if (params->folds > 0)
        put_fold(&row, cube);
    for (size_t i = 0; i < G_N_ELEMENTS(of_epoch); i++)
        put(&row, epoch[i], of_epoch[i].type, of_epoch[i].name, of_epoch[i].format, NULL);
    return row;
}

json_t *qn_period_table(const QnRadioParams *params, const GArray *list, const QnFolds *folds,
                        QnOutcome *outcome)
{
    const Row heading = row_of(params, &(QnCandidate){.period_s = 1, .bins = 1}, 0, NULL);
    g_autoptr(QnResults) table = qn_results_new(heading.columns, heading.count);
    g_autofree const QnCube **cubes = g_new0(const QnCube *, list->len + 1);
    for (guint i = 0; folds->cubes && i < folds->cubes->len; i++)
        cubes[g_array_index(folds->ranks, guint, i)] = folds->cubes->pdata[i];
    for (guint i = 0; i < list->len; i++) {
        const Row row = row_of(params, &g_array_index(list, QnCandidate, i), i, cubes[i]);
        qn_results_add(table, row.values);
    }
    json_t *objects = qn_results_json(
        table, params->search.ffa
                   ? "period_s dm snr width bins peaks harmonic.of harmonic mains_hz folded"
                   : "freq fdot period_s z dm sigma harmonics power r accel detections harmonic.of "
                     "harmonic mains_hz folded");
    for (guint i = 0; i < list->len; i++) {
        json_t *object = json_array_get(objects, i);
        if (!g_array_index(list, QnCandidate, i).numerator)
            json_object_del(object, "harmonic");
        if (g_array_index(list, QnCandidate, i).mains_hz == 0)
            json_object_del(object, "mains_hz");
        if (!cubes[i])
            json_object_del(object, "folded");
    }
    qn_outcome_add(outcome, params->outputs[QN_RADIO_OUTPUT], qn_results_csv(table));
    return objects;
}
