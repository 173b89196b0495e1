/* Fuzzes tables in text, FITS and .npy, plain and gzipped, as the workloads read them, and the
 * expressions on their columns. */
#include <math.h>
#include <zlib.h>

#include "fuzz/fuzz_input.h"
#include "fuzz/fuzz_readers.h"
#include "io/line_reader.h"
#include "table/fits_copy.h"
#include "workloads/gamma/photons.h"
#include "workloads/gamma/spacecraft.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/catalogue.h"
#include "workloads/pairs/guess.h"

#define PATH "table"

/* `variant` chooses among the kinds of coordinates and the ways to name columns. */
static void read_catalogue(size_t variant)
{
    const QnPairsOrigin origin = {.path = PATH,
                                  .columns = variant / 4 % 4 == 3 ? "2,ra" : NULL,
                                  .weights = variant / 16 % 2 ? "3*w" : NULL,
                                  .where = variant % 5 == 4     ? "$1 > 0 or ($2 & 1) == 0"
                                           : variant % 11 == 10 ? "$3 != 'a'"
                                                                : NULL,
                                  .bits = variant % 7 == 6 ? "3" : NULL,
                                  .patch = variant / 32 % 4 == 3 ? "3" : NULL,
                                  .prefix = "",
                                  .suffix = ""};
    const QnPairsGeometry geometry = {.coordinates = variant % 4,
                                      .must_fill_box = TRUE,
                                      .top_edge = 4,
                                      .omega_m = 0.3,
                                      .distance_scale = 1,
                                      .box = {9, 9, 9}};
    g_autoptr(GError) error = NULL;
    QnCatalogue catalogue;
    answered(
        qn_catalogue_read(&(QnRuntime){0}, &origin, &geometry, (QnReview){0}, &catalogue, &error),
        &error);
    g_free(catalogue.points);
    g_free(catalogue.bits);
}

/* A catalogue, or the edges of bins. */
void fuzz_tables(GBytes *input)
{
    put_file(PATH, g_bytes_ref(input));
    read_catalogue(g_bytes_get_size(input));
    g_autoptr(GError) error = NULL;
    g_auto(QnPairsRule) rule = {0};
    if (answered(qn_rule_parse(PATH, &(QnArgs){0}, &rule, &error), &error))
        g_assert(qn_guess_fit(&rule).spread >= 1);
    g_autoptr(QnLineReader) stream =
        starts_with(input, "\37\213") ? qn_line_reader_open(PATH, NULL) : NULL;
    if (stream) {
        g_autoptr(GBytes) whole = qn_line_reader_whole(stream, 1 << 20, &error);
        answered(whole != NULL, &error);
    }
}

static void put_gzipped(GBytes *bytes)
{
    g_autoptr(GBytes) content = bytes;
    gzFile file = gzopen(PATH, "wb0");
    gzfwrite(g_bytes_get_data(content, NULL), 1, g_bytes_get_size(content), file);
    g_assert_cmpint(gzclose(file), ==, Z_OK);
}

/* The input's first line is the header, and the rest is the data. */
void fuzz_npy(GBytes *input)
{
    size_t size = 0;
    const char *text = g_bytes_get_data(input, &size);
    const char *end = size ? memchr(text, '\n', size) : NULL;
    const guint32 length = GUINT32_TO_LE((guint32)(end ? (size_t)(end - text) + 1 : size));
    GString *file = g_string_new_len(size % 2 ? "\x93NUMPY\1\0" : "\x93NUMPY\3\0", 8);
    g_string_append_len(file, (const char *)&length, size % 2 ? 2 : 4);
    g_string_append_len(file, text, (gssize)size);
    if (size % 3)
        put_file(PATH, g_string_free_to_bytes(file));
    else
        put_gzipped(g_string_free_to_bytes(file));
    for (size_t variant = 0; variant < 4; variant++)
        read_catalogue(size / 6 * 4 + variant);
}

void fuzz_expressions(GBytes *input)
{
    static const double samples[] = {1, 0, -2.5, 7, NAN, INFINITY, 0x1p63};
    g_autofree char *text = g_strndup(g_bytes_get_data(input, NULL), g_bytes_get_size(input));
    g_autoptr(GError) error = NULL;
    g_autoptr(QnExpression) expression = qn_expression_parse(text ? text : "", &error);
    if (!answered(expression != NULL, &error))
        return;
    const guint count = g_strv_length((char **)qn_expression_columns(expression));
    qn_expression_compare_as_floats(expression, 0);
    g_autofree double *values = g_new(double, count);
    for (size_t round = 0; round < G_N_ELEMENTS(samples); round++) {
        for (guint i = 0; i < count; i++)
            values[i] = samples[(round + i) % G_N_ELEMENTS(samples)];
        answered(qn_expression_evaluate(expression, values, &(double){0}, &error), &error);
    }
}

static void copy_events(size_t rows)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnTable) table = qn_table_open_extension(PATH, "EVENTS", NULL);
    g_autofree double *values = g_new0(double, rows);
    g_autoptr(GBytes) copy =
        qn_fits_copy_with_column(table, rows % 2 ? "W" : "PULSE_PHASE", values, rows, &error);
    answered(copy != NULL, &error);
}

static void read_photons(QnPhotonSource *source)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GError) error = NULL;
    QnPhotons photons = {0};
    if (answered(qn_photons_read(&(QnRuntime){0}, source, &photons, hash, &error), &error)) {
        g_assert(photons.count > 0 && qn_photons_span_s(&photons) >= 0);
        copy_events(photons.rows);
    }
    g_free(photons.list);
}

/* A catalogue, events or the spacecraft's positions, as as_fits takes them or as a whole file. */
void fuzz_fits(GBytes *input)
{
    const size_t size = g_bytes_get_size(input);
    GBytes *file = size % 2880 ? as_fits(input) : g_bytes_ref(input);
    if (size % 3)
        put_file(PATH, file);
    else
        put_gzipped(file);
    read_catalogue(size);
    g_autoptr(GError) error = NULL;
    g_autoptr(QnSpacecraft) spacecraft =
        qn_spacecraft_read(&(QnRuntime){0}, PATH, &(QnClock){0}, &error);
    const gboolean has_positions = answered(spacecraft != NULL, &error);
    read_photons(&(QnPhotonSource){.events = PATH,
                                   .spacecraft = has_positions ? PATH : NULL,
                                   .weights = size % 2 ? "W" : NULL,
                                   .least_weight = 0.1});
}
