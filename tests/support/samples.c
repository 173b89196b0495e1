#include "support/samples.h"

#include "support/signals.h"

/* The primes are well known, the factor is that of test_pm1.c, and the counts and the series are
 * NumPy's. The rest was planted. */
static const Sample SAMPLES[] = {
    {"prp", "4423", "status: P", "exponent worktype res64", 2000},
    {"ll", "4423", "status: P", "exponent worktype res64", 2000},
    {"pm1", "2239 --b1 1000 --b2 30000", "factors: .4183719099359.", "exponent worktype", 1000},
    {"gfn", "-n 8 -b 278 --proof", "verdict: prp", "res64 old64 pkey proof", 1000},
    {"verify", "old.proof", "valid: true", "exponent", 300},
    {"pairs", "data.txt random.txt --bins lin:0.5:4.5:2", "dd: 675734, dr: 2249725, .* rr: 1869554",
     "bins lo hi w", 800},
    {"dedisperse", "beam.fil --dm 100 -o out.tim",
     "out.tim: d5eae2be84b95cc7e02bab029259db5401d6a4f861666e691b6de77a72ec6f01", "series", 9},
    {"bursts", "beam.fil --dm 0:200:50 --snr 8 --clean none", "dm: 100.0, [^}]*sample: 123456,",
     "dropped candidates time_s snr width", 3},
    {"ffa", "beam.fil --dm 0:200:50 --pmin 0.249 --pmax 0.251 --clean none",
     "dm: 100.0, [^}]*period_s: 0.2(5000|4999)", "trials dropped candidates snr width bins", 3},
    {"fourier", "beam.fil --dm 0:200:50 --zmax 2 --freq 2:20 --clean none",
     "candidates: ..[^}]*dm: 100.0, [^}]*freq: (4.000|3.999)",
     "dropped fdot period_s z sigma harmonics", 3},
    {"fold", "beam.fil --dm 100 --period 0.25", "snr: 2[0-9][.].*width: 5", "profile", 2},
    {"gamma",
     "a.fits --weights W --freq 205.4:205.5 --f1dot -3e-11:3e-11 --epoch 56000 --candidates 3",
     "candidates: ..[^}]*freq: 205.432(1|09)", "f1dot ra dec h", 4},
    {"waves",
     "H1.sft --ra 1rad --dec 0.5rad --ref-time 1000000000 --freq 99.995:100.025 "
     "--f1dot -3e-9:-1e-9:1e-10 --top 3",
     /* The noise gives f1dot an error of 1e-10. */
     "candidates: ..[^}]*}, f1dot: -(1.[7-9]|2.[0-2])[0-9]*e-9, [^}]*freq: 100.0(100|099)", "two_f",
     10},
};

enum {
    SPECTRA = 300000,
    BEAM_CHANNELS = 4,
    BURST = 123456,
    PERIOD = 250,
};

const Sample *sample_of(const char *workload)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES); i++) {
        if (g_str_equal(SAMPLES[i].workload, workload))
            return &SAMPLES[i];
    }
    g_error("add a job of %s to samples.c", workload);
}

void assert_answer(const Sample *sample, const char *result)
{
    if (!g_regex_match_simple(sample->answer, result, 0, 0))
        g_error("%s: '%s' is not in %s", sample->workload, sample->answer, result);
}

void unpack_fixture(const char *archive, const char *member, const char *dir)
{
    g_autofree char *path = g_build_filename(FIXTURES, archive, NULL);
    char *words[] = {"tar", "-xomf", path, "--strip-components=1", (char *)member, NULL};
    int status = -1;
    g_spawn_sync(dir, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, NULL);
    g_assert_cmpint(status, ==, 0);
}

/* All is in integers, so each machine writes the same. */
void write_beam(const char *dir)
{
    static const int delays[BEAM_CHANNELS] = {0, 27, 61, 104};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint8_t *spectra = g_malloc(SPECTRA * BEAM_CHANNELS);
    for (int i = 0; i < SPECTRA * BEAM_CHANNELS; i++) {
        const int time = i / BEAM_CHANNELS - delays[i % BEAM_CHANNELS];
        const guint32 bits = g_rand_int(random);
        spectra[i] = (uint8_t)(60 + 4 * __builtin_popcount(bits) + (time == BURST ? 90 : 0) +
                               (time >= 0 && time % PERIOD < 5 ? 2 : 0));
    }
    write_sigproc(dir, "beam.fil", "nchans:i=4 fch1:d=1500 foff:d=-100 tsamp:d=1e-3 nbits:i=8",
                  spectra, SPECTRA * BEAM_CHANNELS);
}

/* Within ten degrees, to a thousandth of one. */
static void write_points(const char *dir, const char *name, guint32 count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(count);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint32 i = 0; i < 2 * count; i++)
        g_string_append_printf(text, "%ue-3%c", g_rand_int(random) % 10000, i % 2 ? '\n' : ' ');
    write_file(dir, name, text->str, -1);
}

Scratch *sample_folder(void)
{
    Scratch *dir = scratch_new();
    unpack_fixture("inputs.tar.gz", "inputs", dir);
    write_beam(dir);
    write_points(dir, "data.txt", 3000);
    write_points(dir, "random.txt", 5000);
    return dir;
}

char *sample_result(const Quern *quern, const char *dir)
{
    static const char *const of_the_run[] = {
        "device",     "seconds", "peak_vram_bytes", "rollbacks",  "timestamp",
        "error-code", "workers", "errors",          "fft-length", "fft-type"};
    assert_status(quern, 0);
    g_autoptr(json_t) result = json_copy(quern->json);
    for (size_t i = 0; i < G_N_ELEMENTS(of_the_run); i++)
        json_object_del(result, of_the_run[i]);
    gsize size = 0;
    g_autofree char *file = read_file(dir, "out.tim", &size);
    if (file) {
        const char *data = (char *)memmem(file, size, "HEADER_END", 10) + 10;
        g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)data,
                                                            size - (data - file));
        json_object_set_new(result, "out.tim", qn_json_text(hash));
    }
    g_autofree char *text = json_dumps(result, JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    GString *bare = g_string_new(text);
    g_string_replace(bare, "\"./", "", 0);
    g_string_replace(bare, "\"", "", 0);
    return g_string_free(bare, FALSE);
}
