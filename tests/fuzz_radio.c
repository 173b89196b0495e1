/* The part of the libFuzzer target that reads radio files. */
#include "fuzz_radio.h"

#include <unistd.h>

#include "workloads/radio/host_series.h"
#include "workloads/radio/radio.h"

/* CFITSIO is not under test, so the input only gives values to the keys that quern reads itself. */
static GString *as_psrfits(const uint8_t *data, size_t size)
{
    static const char *const keys[] = {"NCHAN", "NPOL",     "NBITS",    "NSBLK",
                                       "TBIN",  "ZERO_OFF", "NSUBOFFS", "SIGNINT"};
    static const char *const usual[] = {"2", "1", "8", "16", "0.001", "0", "0", "0"};
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) values =
        g_strsplit(g_strcanon(text, "0123456789.E-", ' '), " ", G_N_ELEMENTS(keys) + 1);
    g_auto(GStrv) cards = g_strsplit("SIMPLE  =                    T;BITPIX  =                    "
                                     "8;NAXIS   =                    0;END;"
                                     "XTENSION= 'BINTABLE';BITPIX  = 8;NAXIS   = 2;NAXIS1  = "
                                     "40;NAXIS2  = 9;PCOUNT  = 0;GCOUNT  = 1;TFIELDS = 2;"
                                     "TTYPE1  = 'DAT_FREQ';TFORM1  = '2E';TTYPE2  = 'DATA';TFORM2  "
                                     "= '32B';EXTNAME = 'SUBINT';;END",
                                     ";", -1);
    GString *file = g_string_new(NULL);
    for (char **card = cards; *card; card++) {
        for (size_t i = 0; !**card && i < G_N_ELEMENTS(keys); i++)
            g_string_append_printf(file, "%-8s= %-70.20s", keys[i],
                                   i < g_strv_length(values) && *values[i] ? values[i] : usual[i]);
        g_string_append_printf(file, "%-80s", *card);
        while (g_str_equal(*card, "END") && file->len % 2880)
            g_string_append_c(file, ' ');
    }
    g_string_append_len(file, "\x44\xAF\0\0\x44\xAA\0\0", 8);
    return g_string_append_len(file, (const char *)data, (gssize)size);
}

static void read_recording(const char *path)
{
    QnRuntime rt = {0};
    g_autoptr(GError) error = NULL;
    g_autoptr(QnObservation) observation = qn_observation_new();
    QnRecording *recording = qn_recording_open(&rt, path, &error);
    g_assert((recording != NULL) != (error != NULL));
    if (!recording || !qn_observation_add(observation, recording, NULL))
        return;
    observation->cleaning.clip = recording->kind == QN_VOLTAGES ? 0 : 3;
    observation->cleaning.masks_itself = recording->kind == QN_FILTERBANK && recording->samples % 2;
    if (!qn_observation_settle(observation, &rt, &(QnDmRequest){.step = 400}, NULL))
        return;
    const uint32_t trial = observation->dms->len - 1;
    const QnExcerpt excerpt =
        qn_excerpt_of(observation, trial, 0, qn_trial_samples(observation, trial));
    g_assert(excerpt.count > 0 && excerpt.count <= 8 * recording->file_bytes);
    g_free(qn_host_series(observation, &excerpt, NULL));
}

void fuzz_radio(const uint8_t *data, size_t size)
{
    g_autofree char *dir = g_dir_make_tmp("quern-fuzz-XXXXXX", NULL);
    g_autofree char *dat = g_build_filename(dir, "a.dat", NULL);
    g_autofree char *inf = g_build_filename(dir, "a.inf", NULL);
    g_autoptr(GString) fits = as_psrfits(data, size);
    const char *text = size ? (const char *)data : "";
    g_file_set_contents_full(inf, text, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    g_file_set_contents_full(dat, text, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    read_recording(dat);
    unlink(dat);
    g_file_set_contents_full(dat, fits->str, (gssize)fits->len, G_FILE_SET_CONTENTS_NONE, 0600,
                             NULL);
    read_recording(dat);
    g_autoptr(GArray) spans = NULL;
    qn_spans_parse("--mask", inf, 0, &spans, NULL);
    unlink(dat);
    unlink(inf);
    rmdir(dir);
}
