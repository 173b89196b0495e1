/* Stored files whose checksum holds, and messages, whose content makes no sense. */
#include <fcntl.h>
#include <math.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/sealed.h"
#include "io/plot.h"
#include "queue/channel.h"
#include "run/journal.h"
#include "search/top.h"
#include "support/forgery.h"
#include "support/samples.h"
#include "workloads/gamma/gamma.h"

#define ARCHIVE "release-0.1.tar.gz"

/* A sample as it was stored in one of its phases. */
typedef struct {
    const char *workload;
    Scratch *dir;
    Forgery file;
} Stored;

static void stored_clear(Stored *stored)
{
    scratch_free(stored->dir);
    forgery_clear(&stored->file);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stored, stored_clear)

static Stored stored_in(const char *workload, const char *phase)
{
    Scratch *dir = sample_folder();
    g_autofree char *member = g_strconcat(workload, ".", phase, NULL);
    unpack_fixture(ARCHIVE, member, dir);
    return (Stored){workload, dir, forgery_read(dir)};
}

static Quern *resume(const Stored *stored, const char *options)
{
    forgery_write(&stored->file);
    return quern_run(stored->dir, "%s %s %s", stored->workload, sample_of(stored->workload)->words,
                     options);
}

static void assert_set_aside(const Stored *stored, const char *reason)
{
    g_autoptr(Quern) quern = resume(stored, "--json");
    g_autofree char *result = sample_result(quern, stored->dir);
    assert_answer(sample_of(stored->workload), result);
    assert_contains(strstr(quern->err, "not using"), reason);
}

/* In a sealed file, whose checksum it mends. */
static void replace(GString *file, const char *old, const char *fresh)
{
    const gssize at = strstr(file->str, old) - file->str;
    g_string_insert(g_string_erase(file, at, (gssize)strlen(old)), at, fresh);
    mend_checksum(file->str, file->len);
}

static void test_candidates(void)
{
    g_auto(Stored) stored = stored_in("waves", "refine");
    g_string_truncate(stored.file.state, 0);
    assert_set_aside(&stored, "wrong number of candidates");
    memset(stored.file.input->str + offsetof(QnDetection, trial), 0xFF, sizeof(uint32_t));
    assert_set_aside(&stored, "not this search's");
    g_string_truncate(stored.file.input, 0);
    assert_set_aside(&stored, "not this search's");
}

static void test_pulsar_without_phases(void)
{
    g_auto(Stored) stored = stored_in("gamma", "refine");
    const QnPulsar pulsar = {.h = 1e9, .model.of[QN_FREQ] = NAN, .harmonic = 1e99};
    memcpy(stored.file.state->str, &pulsar, sizeof pulsar);
    g_autoptr(Quern) quern = resume(&stored, "--plot p.svg");
    assert_status(quern, 0);
}

static void test_plot_beyond_doubles(void)
{
    const QnPlotPoint points[] = {{0, -1e308, NAN}, {1e-323, 1e308, NAN}};
    g_autoptr(GBytes) svg = qn_plot_svg(&(QnPlot){.title = "",
                                                  .x_label = "",
                                                  .y_label = "",
                                                  .series = &(QnSeries){NULL, points, 2, FALSE},
                                                  .n_series = 1});
    g_assert_cmpuint(g_bytes_get_size(svg), <, 2000);
}

static void test_counts_of_pm1(void)
{
    static const struct {
        const char *phase, *old, *fresh, *reason;
    } cases[] = {
        {"stage-2", "\"span\": 420", "\"span\": -4", "lacks the bounds"},
        {"stage-2", "\"span\": 420", "\"span\": 179934", "lacks the bounds"}, /* 6 x 29989. */
        {"stage-2", "\"pairs\": 2295", "\"pairs\": -1", "lacks the bounds"},
        {"stage-2", "\"squarings\": 1450", "\"squarings\": -2", "lacks the bounds"},
        {"stage-1", "\"squarings\": 1450", "\"squarings\": 2147483647", "lacks the bounds"},
        /* These two would miss the factor. */
        {"stage-1", "\"pairs\": 2295", "\"pairs\": 0", "lacks the bounds"},
        {"stage-1", "\"squarings\": 1450", "\"squarings\": 1449", "do not fit its B1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Stored) stored = stored_in("pm1", cases[i].phase);
        replace(stored.file.input, cases[i].old, cases[i].fresh);
        assert_set_aside(&stored, cases[i].reason);
    }
}

/* It has the four residues of three levels. */
static void test_proof_with_too_many_middles(void)
{
    g_auto(Stored) stored = stored_in("gfn", "proof");
    json_object_set_new(stored.file.header, "done", json_integer(1));
    assert_set_aside(&stored, "residues have the wrong size");
}

static void test_base_of_a_primality_proof(void)
{
    g_auto(Stored) stored = stored_in("gfn", "test");
    g_autoptr(json_t) facts = qn_json_pack("{si}", "base", -1);
    g_autoptr(GBytes) gfn_state = qn_seal(&(QnSealFormat){"Fermat parcel", 1}, facts, NULL, 0);
    g_string_append_len(g_string_truncate(stored.file.input, 0), g_bytes_get_data(gfn_state, NULL),
                        (gssize)g_bytes_get_size(gfn_state));
    json_object_update_new(stored.file.header,
                           qn_json_pack("{ss ss}", "job", "gfn-8-278-prime", "phase", "prime"));
    g_free(stored.file.path);
    stored.file.path = g_build_filename(stored.dir, "checkpoints/gfn-8-278-prime.ckpt", NULL);
    g_autoptr(Quern) quern = resume(&stored, "--no-proof --prove-prime");
    assert_status(quern, 0);
    assert_contains(quern->out, "is prime");
    assert_contains(quern->err, "base is above 255");
}

/* The side file has 4 blocks of 20480 samples, and the whole series 299896 samples in 15. */
static void test_series_without_checksums(void)
{
    g_auto(Stored) stored = stored_in("dedisperse", "dedisperse");
    g_autofree char *side = g_strdup_printf(
        "%.*sside.series", (int)(strlen(stored.file.path) - strlen("ckpt")), stored.file.path);
    gsize size = 0;
    g_free(read_file("/", side, &size));
    write_sparse_file("/", side, "", 0, size + sizeof(float) * (299896 - 4 * 20480));
    json_object_set_new(stored.file.header, "done", json_integer(15));
    g_string_truncate(stored.file.state, 0);
    g_autoptr(Quern) quern = resume(&stored, "--json");
    g_autofree char *result = sample_result(quern, stored.dir);
    assert_answer(sample_of("dedisperse"), result);
    assert_contains(quern->err, "its side file is lost or damaged");
}

static void test_messages(void)
{
    const QnMessage unsound[] = {
        {.type = QN_MESSAGE_CONTINUE + 1},
        {.type = QN_MESSAGE_HEARTBEAT, .heartbeat.stage = QN_STAGE_SUSPENDED + 1},
        {.type = QN_MESSAGE_END, .end = {QN_END_FAULT + 1, QN_ERROR_INPUT}},
        {.type = QN_MESSAGE_END, .end = {QN_END_ERROR, QN_LAST_ERROR_CODE + 1}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(unsound); i++) {
        int ends[2];
        g_assert_no_errno(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
        g_autoptr(QnChannel) worker = qn_channel_new(ends[0]);
        g_autoptr(QnChannel) supervisor = qn_channel_new(ends[1]);
        qn_channel_send(worker, &unsound[i]);
        g_assert_null(qn_channel_receive(supervisor));
        g_assert_true(qn_channel_is_closed(supervisor));
    }
}

static GString *unpacked(const char *dir, const char *member, const char *name)
{
    unpack_fixture(ARCHIVE, member, dir);
    gsize size = 0;
    g_autofree char *data = read_file(dir, name, &size);
    return g_string_new_len(data, (gssize)size);
}

static void test_receipt_stays_in_its_folder(void)
{
    static const char name[] = "checkpoints/prp-4423.done";
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) journal = unpacked(dir, "journal", name);
    replace(journal, "\"summary\"", "\"token\": \"../a\", \"summary\"");
    write_file(dir, name, journal->str, (gssize)journal->len);
    quern_do(dir, "prp 127");
    g_assert_false(file_exists(dir, "a.receipt"));
    g_assert_true(file_exists(dir, "checkpoints/prp-4423.done.bad"));
}

/* It must neither reach results.txt nor stand for a finished job. */
static void test_result_is_no_object(void)
{
    static const char name[] = "checkpoints/prp-4423.done";
    static const char *const changes[][2] = {{"\"result\": \"{", "\"result\": \""},
                                             {"4423, ", "18446744073709551615, "},
                                             {"\"result\": ", "\"result\": \"[]\", \"old\": "}};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        g_autoptr(Scratch) dir = scratch_new();
        g_autoptr(GString) journal = unpacked(dir, "journal", name);
        QnRuntime rt = {0};
        g_autoptr(QnFolder) folder = qn_folder_at(&rt, dir, NULL);
        g_auto(QnReport) report = {0};
        write_file(dir, "checkpoints/a.receipt", journal->str, (gssize)journal->len);
        g_assert_true(qn_receipt_read(folder, "a", &report));
        qn_report_clear(&report);

        replace(journal, changes[i][0], changes[i][1]);
        write_file(dir, "checkpoints/a.receipt", journal->str, (gssize)journal->len);
        g_assert_false(qn_receipt_read(folder, "a", &report));
        write_file(dir, name, journal->str, (gssize)journal->len);
        quern_do(dir, "prp 127 --iters 1");
        g_assert_true(file_exists(dir, "checkpoints/prp-4423.done.bad"));
        g_assert_false(file_exists(dir, "results.txt"));
    }
}

static void test_status_file(void)
{
    static const char name[] = "checkpoints/run-1fc9956d.board";
    g_autoptr(Scratch) dir = scratch_new();
    g_autoptr(GString) status_file = unpacked(dir, "queue", name);
    replace(status_file, "\"vram_bytes\": ", "\"vram_bytes\": -");
    write_file(dir, name, status_file->str, (gssize)status_file->len);
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_auto(QnFd) fd = open(path, O_RDWR | O_CLOEXEC);
    g_assert_no_errno(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}));
    g_autoptr(Quern) status = quern_run(dir, "status");
    assert_contains(status->out, " of 0 B");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/forged/candidates", test_candidates);
    g_test_add_func("/forged/pulsar-without-phases", test_pulsar_without_phases);
    g_test_add_func("/forged/plot-beyond-doubles", test_plot_beyond_doubles);
    g_test_add_func("/forged/counts-of-pm1", test_counts_of_pm1);
    g_test_add_func("/forged/too-many-middles", test_proof_with_too_many_middles);
    g_test_add_func("/forged/base", test_base_of_a_primality_proof);
    g_test_add_func("/forged/series-without-checksums", test_series_without_checksums);
    g_test_add_func("/forged/messages", test_messages);
    g_test_add_func("/forged/receipt", test_receipt_stays_in_its_folder);
    g_test_add_func("/forged/result", test_result_is_no_object);
    g_test_add_func("/forged/board", test_status_file);
    return g_test_run();
}
