#include "workloads/radio/plots/period_plane.h"

#include <math.h>

#include "workloads/radio/fold/fit.h"

/* The plane's half widths in turns, times the harmonics. */
static const QnOffset REACH = {5, 30};

enum {
    HALF = 24,
    CELLS = 2 * HALF + 1,
};

/* Returns a label with a power of ten, and turns *size into that unit. */
static char *label_for(const char *name, const char *unit, double *size)
{
    const double power = floor(log10(*size / 2));
    *size /= pow(10, power);
    return g_strdup_printf("%s (1e%.0f%s)", name, power, unit);
}

/* The S/N is that of a filter that matches the harmonics which stand out. The periods are those at
 * the middle of the data, at which they do not depend on the derivative. */
void qn_draw_period_plane(QnPicture *picture, const QnPageColumn *column, const QnCube *cube)
{
    g_autofree QnTones *tones = g_new(QnTones, 1);
    g_autofree double *snrs = g_new(double, (size_t)CELLS *CELLS);
    qn_cube_tones(cube, tones);
    const QnOffset reach = {REACH.r / MAX(tones->count, 2), REACH.z / MAX(tones->count, 2)};
    for (int row = 0; row < CELLS; row++) {
        for (int i = 0; i < CELLS; i++) {
            const QnOffset at = {reach.r * (HALF - i) / HALF, reach.z * (HALF - row) / HALF};
            snrs[row * CELLS + i] = qn_fourier_snr(tones->count, qn_tones_power(tones, at));
        }
    }
    const double unit = (HALF + 0.5) / HALF / pow(cube->rotation.freq, 2) / qn_cube_length_s(cube);
    double x = reach.r * unit;
    double y = reach.z * unit / qn_cube_length_s(cube);
    g_autofree char *x_label = label_for("change of period", " s", &x);
    g_autofree char *y_label = label_for("change of pdot", "", &y);
    const QnImage image = {snrs, CELLS, CELLS, {-x, x}, {-y, y}};
    QnShades shades = {"S/N", 0, 1, 0};
    for (int i = 0; i < CELLS * CELLS; i++)
        shades.high = shades.knee = fmax(shades.high, snrs[i]);
    qn_picture_plot(picture, column->lower,
                    &(QnPlot){.title = "Period plane",
                              .x_label = x_label,
                              .y_label = y_label,
                              .image = &image,
                              .shades = shades});
    g_autoptr(GArray) cut = qn_curve_of_steps(snrs + (size_t)HALF * CELLS, CELLS, image.x, FALSE);
    const QnSeries series = qn_series_of(cut, TRUE);
    qn_picture_plot(picture, column->upper,
                    &(QnPlot){.title = "S/N against period",
                              .y_label = "S/N",
                              .series = &series,
                              .n_series = 1,
                              .x = {-x, x},
                              .y = {0, 1.08 * shades.high}});
}
