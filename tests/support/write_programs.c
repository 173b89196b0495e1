/* For scripts/check-amd and check-intel: writes the programs that quern would build for an AMD card
 * at production sizes into the current folder, as LABEL.HASH.cl with the compiler's options in the
 * first line.
 *
 * PoCL holds the buffers. The calls that would build or launch a kernel are replaced below, so
 * every known-answer test fails, and only after its kernels have been written. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "residue/programs.h"
#include "residue/ring.h"
#include "stress/arena.h"
#include "stress/arithmetic.h"
#include "support/support.h"
#include "support/surveys.h"
#include "workloads/pairs/program.h"
#include "workloads/workloads.h"

extern const QnSource qn_cl_doctor_fill, qn_cl_buffer_fill, qn_cl_radio_group, qn_cl_radio_fold;

static char label[128];

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void (*pfn_notify)(cl_program, void *), void *user_data)
{
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
    g_autofree char *source = g_malloc0(size + 1);
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source, NULL);
    if (!options) /* VkFFT's own. */
        return CL_SUCCESS;
    g_autofree char *text = g_strdup_printf("// %s\n%s", options, source);
    g_autofree char *name = g_strdup_printf("%s.%08x.cl", label, g_str_hash(text));
    write_file(".", name, text, -1);
    return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    *errcode_ret = CL_SUCCESS;
    return (cl_kernel)label;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value)
{
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    return event ? clEnqueueMarkerWithWaitList(command_queue, 0, NULL, event) : CL_SUCCESS;
}

cl_int clReleaseKernel(cl_kernel kernel)
{
    return CL_SUCCESS;
}
/* NOLINTEND(misc-unused-parameters) */
#pragma GCC diagnostic pop

static void keep_written(QnKernel *kernel)
{
    g_assert_nonnull(kernel);
    qn_kernel_free(kernel);
}

/* A ring builds a pass only when it is first used. */
static void write_passes(Rig *rig, const QnShape *shape, gboolean with_pm1)
{
    const gboolean is_arc = qn_device_info(rig->device)->compiler == QN_VENDOR_OTHER;
    g_snprintf(label, sizeof label, "%s%s", is_arc ? "arc-" : "", qn_shape_name(shape).text);
    for (QnPass pass = 0; pass < (with_pm1 ? QN_PASSES : QN_PASS_TRIPLED_OUT); pass++) {
        const gboolean is_middle = pass == QN_PASS_MIDDLE_FORWARD || pass == QN_PASS_MIDDLE_INVERSE;
        if (pass != QN_PASS_LAPS && (!is_middle || shape->middle > 1))
            keep_written(qn_pass_build(rig->device, shape, pass, NULL));
    }
}

/* What a job falls back to. */
static void write_portable(Rig *rig, QnModulus modulus, gboolean integer, gboolean with_pm1)
{
    QnShape shape;
    g_assert_true(qn_plain_shape(qn_device_info(rig->device), &modulus, integer, &shape, NULL));
    write_passes(rig, &shape, with_pm1);
}

/* Of each kind of variant, the one that is tried first. */
static void write_job(Rig *rig, const QnWorkload *workload, const char *operand)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QnJob) job =
        qn_workload_bench_job(workload, (const char *const[]){operand, NULL}, &(QnArgs){0}, &error);
    g_assert_no_error(error);
    g_auto(QnVariants) variants = {0};
    workload->bench.variants(job, qn_device_info(rig->device), &variants, &error);
    g_assert_no_error(error);
    const QnFamily *family = variants.family;
    unsigned kinds = 0;
    for (guint i = 0; i < variants.names->len; i++) {
        const char *name = variants.names->pdata[i];
        const unsigned kind = 1U << (family->kind_of ? family->kind_of(name) : 0);
        if (kinds & kind)
            continue;
        kinds |= kind;
        QnShape shape;
        if (qn_shape_parse(name, &shape, NULL)) {
            write_passes(rig, &shape, FALSE);
            continue;
        }
        g_snprintf(label, sizeof label, "%s-%s", workload->name, operand);
        void *instance = family->open(variants.problem, rig->stream, name, NULL);
        if (instance)
            family->close(instance);
    }
}

static void write_pairs(Rig *rig, const char *name, const char *bins, const char *options)
{
    g_autoptr(QnSurvey) survey = survey_with_rule(bins, options);
    g_autoptr(GArray) shapes = qn_count_shapes(survey, qn_device_info(rig->device), TRUE);
    g_strlcpy(label, name, sizeof label);
    keep_written(qn_count_kernel_new(rig->device, survey, &g_array_index(shapes, QnCountShape, 0),
                                     "count_pairs", NULL));
}

static void write_health(Rig *rig)
{
    g_strlcpy(label, "health", sizeof label);
    QnScoreKeeper score = {0};
    g_assert_true(qn_score_open(&score, rig->stream, NULL));
    qn_arena_free(qn_arena_new(rig->stream, &score, NULL));
    for (QnChainKind kind = QN_CHAINS_FP32; kind <= QN_CHAINS_INTEGER; kind++)
        qn_chains_free(qn_chains_new(rig->stream, &score, kind, 1, 1, NULL));
    qn_buffer_free(score.buffer);
    const QnProgram fill = {(const QnSource *const[]){&qn_cl_doctor_fill, NULL}, "", 0};
    keep_written(qn_kernel_new(rig->device, &fill, "fill", 1, NULL));
}

/* The programs that no benchmark builds, and that have no options. */
static void write_plain(Rig *rig)
{
    g_strlcpy(label, "plain", sizeof label);
    const QnProgram fill = {(const QnSource *const[]){&qn_cl_buffer_fill, NULL}, "", 0};
    const QnProgram fold = {(const QnSource *const[]){&qn_cl_radio_group, &qn_cl_radio_fold, NULL},
                            "", 0};
    keep_written(qn_kernel_new(rig->device, &fill, "fill_bytes", 1, NULL));
    keep_written(qn_kernel_new(rig->device, &fold, "fold_rows", 1, NULL));
}

int main(void)
{
    g_autoptr(Rig) rig = rig_new();
    QnDeviceInfo *card = rig->devices->pdata[0];
    /* As ROCm has them for a Radeon VII. */
    card->type = QN_DEVICE_GPU;
    card->compiler = QN_VENDOR_AMD;
    card->compute_units = 60;
    card->max_items = 256;
    card->local_bytes = 64 << 10;
    for (const QnWorkload *const *workload = qn_workloads; *workload; workload++) {
        for (const char *const *operand = (*workload)->bench.on_gpu; operand && *operand; operand++)
            write_job(rig, *workload, *operand);
    }
    write_job(rig, qn_workload_named("bursts"), "small"); /* It alone is cleaned. */
    write_portable(rig, qn_mersenne(136279841), FALSE, TRUE);
    write_portable(rig, qn_mersenne(136279841), TRUE, TRUE);
    write_pairs(rig, "pairs-smu", "lin:0:200:40", "mode=smu");
    write_pairs(rig, "pairs-rppi", "log:0.1:100:200", "mode=rppi pi-max=100 box=1000");
    write_pairs(rig, "pairs-fine", "lin:0:200:200",
                "mode=smu mu-bins=100 signed= mean-separations= min-theta=0.05");
    write_health(rig);
    write_plain(rig);
    card->fp64 = FALSE;
    write_pairs(rig, "pairs-soft", "log:0.01:1:20", "");
    card->compiler = QN_VENDOR_OTHER; /* As Intel's Arc, which runs only portable kernels. */
    write_portable(rig, qn_mersenne(136279841), TRUE, TRUE);
    write_portable(rig, (QnModulus){0, 17, 120000000, 2}, TRUE, FALSE);
    write_portable(rig, (QnModulus){0, 22, 1053460, 2}, TRUE, FALSE);
    return 0;
}
