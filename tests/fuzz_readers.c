/* A libFuzzer target for all that reads what users write: work files, options, checkpoints,
 * catalogues, bins, radio files, par files, SFTs, BOINC's files and systemd's. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/sealed.h"
#include "base/text.h"
#include "base/units.h"
#include "fuzz_radio.h"
#include "fuzz_scans.h"
#include "health/doctor/unit.h"
#include "queue/boinc/forecast.h"
#include "queue/boinc/options.h"
#include "residue/ring.h"
#include "task/checkpoint.h"
#include "task/workfile.h"
#include "workloads/fermat/evidence.h"
#include "workloads/mersenne/proof.h"
#include "workloads/mersenne/prpll.h"
#include "workloads/pairs/bins.h"
#include "workloads/pairs/catalogue.h"
#include "workloads/pairs/guess.h"
#include "workloads/workloads.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_line(const char *line)
{
    g_assert(g_utf8_validate(line, -1, NULL));
    g_autoptr(GError) error = NULL;
    g_autoptr(QnJob) job = qn_workloads_parse_line(line, &(QnArgs){0}, &error);
    g_assert((job != NULL) != (error != NULL));
    qn_workfile_is_work(line);
    g_autofree char *rest = qn_workloads_lines.rest_of(line);
    g_autoptr(QnJob) next = rest ? qn_workloads_parse_line(rest, &(QnArgs){0}, NULL) : NULL;
    g_assert(!rest || (next && !g_str_has_prefix(next->id, "pm1")));
    uint64_t bytes = 0;
    qn_parse_size("size", line, &bytes, NULL);
    qn_faults_parse(&(QnFaults){0}, line, NULL);
    QnShape shape;
    if (qn_shape_parse(line, &shape, NULL))
        g_assert(qn_ring_bytes(&shape, 1) > qn_shape_words(&shape));
}

/* With a true checksum, or no input would get past it. */
static void read_checkpoint(const uint8_t *data, size_t size)
{
    g_autoptr(QnJob) job = qn_workloads_parse_line("PRP=7", &(QnArgs){0}, NULL);
    GString *text = g_string_new_len((const char *)data, (gssize)size);
    const uint32_t crc = qn_crc32(text->str, text->len);
    g_autoptr(GBytes) file =
        g_string_free_to_bytes(g_string_append_len(text, (const char *)&crc, sizeof crc));
    g_auto(QnCheckpoint) checkpoint = {0};
    qn_checkpoint_decode(job, file, &checkpoint, NULL);
}

static void read_table(const uint8_t *data, size_t size)
{
    g_auto(QnFd) fd = memfd_create("table", 0);
    if (!qn_fd_write(fd, (const char *)data, size))
        return;
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", fd);
    const QnOrigin origin = {
        .path = path, .weights = size % 2 ? "3" : NULL, .prefix = "", .suffix = ""};
    g_autoptr(GError) error = NULL;
    QnCatalogue catalogue;
    const gboolean ok = qn_catalogue_read(
        &(QnRuntime){0}, &origin, &(QnGeometry){.coordinates = QN_ON_SKY}, &catalogue, &error);
    g_assert(ok == (error == NULL));
    g_free(catalogue.points);
    g_auto(QnRule) rule = {0};
    if (qn_rule_parse(path, &(QnArgs){0}, &rule, NULL))
        g_assert(qn_guess_fit(&rule).spread >= 1);
}

static void explain(const char *file, const char *option, const char *value)
{
    g_autoptr(GHashTable) options = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(options, (void *)option, (void *)value);
    g_autoptr(GPtrArray) history = g_ptr_array_new();
    g_ptr_array_add(history, (void *)option);
    g_ptr_array_add(history, (void *)value);
    g_autoptr(GError) error = NULL;
    g_autoptr(QnClient) client =
        qn_client_from_args(&(QnArgs){(const char *[]){file, NULL}, options, history}, &error);
    g_assert((client != NULL) != (error != NULL));
    if (!client)
        return;
    g_autofree QnProspect *prospects = qn_forecast(client);
    qn_forecast_advise(client, prospects);
    for (guint i = 0; i < client->tasks->len; i++)
        g_assert((prospects[i].fate == QN_FATE_RUNS) == (prospects[i].reason == NULL));
}

static void read_boinc_files(GBytes *file)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnAppConfig) config = qn_app_config_new(file, "input", QN_READ_AS_MEANT, &error);
    g_assert((config != NULL) != (error != NULL));
    g_autofree char *dir = g_dir_make_tmp("quern-fuzz-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(dir, "client_state.xml", NULL);
    g_autoptr(GString) text =
        g_string_new_len(g_bytes_get_data(file, NULL), (gssize)g_bytes_get_size(file));
    g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE, 0600,
                             NULL);
    explain(path, "queue", "a,a,b,a:cpu,a");
    explain(NULL, "boinc-dir", dir);
    unlink(path);
    rmdir(dir);
}

static void read_unit(GBytes *file)
{
    g_autoptr(QnUnit) unit = qn_unit_new("input");
    qn_unit_add(unit, file, "input", g_bytes_get_size(file) % 2 == 1, NULL);
    qn_unit_limit(unit, "LimitAS");
    g_free(qn_unit_variable(unit, "HOME"));
    g_free(qn_unit_trial_command(unit, "quern"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new(data, size);
    g_autoptr(QnText) text = qn_text_new(file, "input", NULL);
    for (size_t i = 0; text && i < qn_text_lines(text); i++) {
        read_line(qn_text_line(text, i));
        g_autoptr(GBytes) rest = qn_text_replace_line(text, i, NULL);
        g_assert(g_bytes_get_size(rest) < size);
    }
    QnProof proof;
    g_auto(GStrv) factors = NULL;
    if (qn_proof_decode(file, &proof, &factors, NULL))
        g_assert(qn_proof_value(&proof, proof.power + 1) ==
                 (const char *)g_bytes_get_data(file, NULL) + size);
    g_auto(QnOwlSave) save = {0};
    qn_owl_save_parse(file, size % 2 ? "PRP" : "LL", 127, &save, NULL);
    g_auto(QnGfnProof) fermat_proof = {.depth = 0};
    g_auto(QnGfnCert) cert;
    qn_gfn_cert_init(&cert);
    qn_gfn_proof_decode(file, &fermat_proof, NULL);
    qn_gfn_cert_decode(file, &cert, NULL);
    read_checkpoint(data, size);
    read_table(data, size);
    read_boinc_files(file);
    read_unit(file);
    fuzz_radio(data, size);
    fuzz_scans(data, size);
    return 0;
}
