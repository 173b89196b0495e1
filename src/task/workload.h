/* workload.h: what a kind of job must supply for the loop to run it. See
 * docs/internals/workloads.md.
 *
 * A job is a series of phases. A phase is a count of units of work that can be stepped through,
 * checked and saved. The loop owns the loop, and answers any failure by closing the phase and
 * opening it again from the last state that passed its check. If a function of the phase fails with
 * QN_ERROR_DAMAGED, that state is unsound, and the loop goes back to the checkpoint before. */
#pragma once

#include "base/json.h"
#include "base/options.h"
#include "device/variants.h"
#include "io/sources.h"
#include "task/folder.h"

typedef struct QnWorkload QnWorkload;

/* What a queue can know of a job before it has a device. */
typedef struct {
    double work;   /* Jobs of one workload and size take times in proportion to this. */
    uint64_t size; /* What their speed, and their gain from sharing a card, depends on. */
    uint64_t host_bytes;
} QnForecast;

typedef struct {
    const QnWorkload *workload;
    char *id; /* Names the job's files: lower-case letters, digits and '-'. */
    /* All that the result depends on. A checkpoint with others is foreign. It holds no real
     * numbers, which are stored rounded. */
    json_t *inputs;
    json_t *labels;     /* Keys to add to the result, such as whose it is. */
    const char *notice; /* Static: what its user should know before its line is started. Or NULL. */
    void *params;       /* The workload's own. */
    gboolean pauses;    /* It ends at a plan's pause_at, with no result for the results file. */
    gboolean is_of_line;      /* Of a work file. */
    gboolean is_discreet;     /* What its checks remark on would give its result away. */
    gboolean is_copy;         /* For a worker in another process, which writes no file. */
    gboolean only_judges;     /* It makes no file, and so can do without a work folder. */
    gboolean needs_no_device; /* All its phases run on the host. */
    gboolean makes_proofs;    /* Its outputs are proofs or certificates. */
    QnSources *sources;       /* The files that it reads. */
    GPtrArray *outputs;       /* Those that it writes for its user (outputs.h). */
    QnForecast forecast;      /* Set by parse, or else by prepare. */
} QnJob;

/* Takes `inputs` and `params`. */
QnJob *qn_job_new(const QnWorkload *workload, const char *id, json_t *inputs, void *params);
void qn_job_free(QnJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnJob, qn_job_free)

/* Calls the workload's `prepare`, if any. Also fails with QN_ERROR_CHANGED. */
gboolean qn_job_prepare(QnJob *job, QnRuntime *rt, GError **error);

/* Names a job that reads files after a hash of all that its result depends on. `version` is that of
 * the workload's rules. */
void qn_job_name_by_hash(QnJob *job, int version, GChecksum *hash);
/* Adds the hash of the file that a job is about to its name and inputs. */
void qn_job_name_after_file(QnJob *job, const char *name, GBytes *file);

/* What the loop shows a phase. It outlives the phase's state. */
typedef struct {
    QnRuntime *rt;
    const QnJob *job;
    const QnDeviceInfo *device;
    const QnFolder *folder; /* NULL in a part worker, and for a job that is run without one. */
    GBytes *input;          /* The output of the phase before; NULL for the first. */
    QnStream *stream;       /* From open to close, if the plan asked for device memory. */
    json_t *notes;          /* The phase's own, to remember things across a reopening. Not saved. */
    /* Likewise, for what is no JSON. It is freed with the notes. */
    void *phase_cache;
    GDestroyNotify free_phase_cache;
    gboolean portable; /* Only such kernels are to be used: from the last try on, or by its wish. */
    uint64_t failed_checks; /* In the whole job. */
    double seconds;         /* Likewise, for `finish`. */
    double patience_s;      /* How long a full disk is waited for, before any work is given up. */
    gboolean detached;      /* Leave the job's files: they hold later work, or cannot be written. */
    char *side_prefix;
    json_t *side_files;
} QnPhaseContext;

/* The path for a file that the job keeps beside its checkpoints. They name it from now on, and it
 * is deleted with them. */
char *qn_side_file(QnPhaseContext *ctx, const char *name);
char *qn_side_path(const QnPhaseContext *ctx, const char *name); /* Just the path. */

typedef struct {
    uint64_t units;
    uint64_t first_unit; /* If it follows the job's main work: where QUERN_INJECT counts on from. */
    uint64_t pause_at;   /* If not 0, the task ends here for now and keeps its checkpoint. */
    uint64_t least_vram; /* 0 for a phase that needs no device. */
    uint64_t later_vram; /* The least of a later phase, if a job that cannot have that should not
                            start. */
    uint64_t useful_vram; /* More would not make it faster. */
    uint64_t host_bytes;
} QnPlan;

typedef struct {
    uint64_t units; /* To do now. */
    /* For a phase that sizes its check by how much it will cover: */
    uint64_t units_left;
    double check_after_s;
    double unit_s; /* 0 until it has been measured. */
} QnStep;

typedef struct {
    /* For a check that runs on beside the steps: */
    gboolean
        is_last; /* Given to it: the phase is about to close, so it is to wait, but for a stop. */
    gboolean is_pending; /* Nothing new has passed, and there is nothing to save. */
    uint64_t behind;     /* What has passed is so many units old. */

    gboolean is_enough; /* The state that has passed makes the remaining units needless. */
    gboolean reopen;    /* The phase has changed its notes, and wants to be planned afresh. */
    char remark[96];    /* For the log. */
} QnChecked;

typedef struct QnPhase QnPhase;

/* A file that a job makes. */
typedef struct {
    char *path; /* NULL for stdout, where it takes the summary's place. */
    GBytes *content;
} QnProduct;

/* Either `next` or `result` is set. The loop frees the members. */
typedef struct {
    const QnPhase *next;
    GBytes *output;
    gboolean goes_back; /* That phase is to be done again, which counts as a rollback. */
    GBytes *state; /* If not NULL, the next phase goes on from this, with so many units done. */
    uint64_t done;
    json_t *result;
    char *record;     /* For the results file, if that is not to have the result as JSON. */
    char *summary;    /* The result as one line for people. */
    GArray *products; /* If there are any, they are the result's record, and no line is appended. */
    gboolean rejects; /* With products: it is a verdict of failure. */
    gboolean line_goes_on; /* What else its work line asks for is still wanted. */
} QnOutcome;

/* For a result that is only shown: it has products, but none. */
void qn_outcome_leave_no_record(QnOutcome *outcome);

/* Makes it the outcome of verifying the proof at `path`. If that is valid, the outcome has the
 * result and summary of the test that it proves. */
void qn_outcome_judge_proof(QnOutcome *outcome, const char *path, gboolean valid);
/* Takes `content`. */
void qn_outcome_add(QnOutcome *outcome, const char *path, GBytes *content);

struct QnPhase {
    const char *name; /* Stored in checkpoints. */
    const char *unit; /* In the singular. */
    /* Makes no device call. */
    gboolean (*plan)(QnPhaseContext *ctx, QnPlan *plan, GError **error);
    /* Allocates, builds kernels and tests those very kernels on a known answer. */
    void *(*open)(QnPhaseContext *ctx, GError **error);
    /* Optional, between open and load: may set *saved to a checked state from another program's
     * files, and raise *done to match, up to `last`. If it raises *done alone, the phase has found
     * later work that its next check is to cover, and `load` gets that *done. */
    gboolean (*adopt)(void *state, uint64_t last, uint64_t *done, GBytes **saved, GError **error);
    /* Called once after open. `saved` is NULL at the start; it may come from any device. */
    gboolean (*load)(void *state, GBytes *saved, uint64_t done, GError **error);
    /* May return before the device has finished. */
    gboolean (*step)(void *state, const QnStep *step, GError **error);
    /* Optional: how many more units would make a check cheapest. Any point must do, though. */
    uint64_t (*slack)(void *state);
    /* Covers all units since the last check. Fails with QN_ERROR_CHECK if they are wrong. */
    gboolean (*check)(void *state, QnChecked *checked, GError **error);
    /* Optional: whether a pending check has its verdict, which `check` is then called for. */
    gboolean (*check_is_over)(void *state);
    /* The state that has just passed. */
    GBytes *(*save)(void *state);
    /* Optional, after `save`: what `prove` needs to check that state again; or NULL. */
    GBytes *(*witness)(void *state, uint64_t done);
    /* Checks a saved state that has a witness, after `load` and before `finish`. Fails with
     * QN_ERROR_DAMAGED if the state has changed since its check. */
    gboolean (*prove)(void *state, GBytes *saved, GBytes *witness, uint64_t done, GError **error);
    /* Spoils the state in a way that the check covers (QUERN_INJECT=corrupt:N). */
    gboolean (*damage)(void *state, GError **error);
    void (*close)(void *state);
    /* Called on the closed phase's saved state, with `done` at the plan's end or pause. */
    gboolean (*finish)(QnPhaseContext *ctx, GBytes *saved, uint64_t done, QnOutcome *outcome,
                       GError **error);
    /* These two are for work that divides, and such a phase has no side files and never reopens.
     * In place of load, and again after each part: starts an empty state for units [first, end). */
    gboolean (*split)(void *state, uint64_t first, uint64_t end, GError **error);
    /* The saved state of two adjacent parts together. It must not depend on where they were cut. */
    GBytes *(*merge)(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error);
};

/* Makes a job of the operands and options, and touches no device. It fails with QN_ERROR_INPUT, or
 * with QN_ERROR_UNSUPPORTED for work that is valid but beyond this version. */
typedef QnJob *QnJobParser(const QnWorkload *workload, const QnArgs *args, GError **error);

/* For a workload whose jobs can be lines of a work file. */
typedef struct {
    /* Fails as a QnJobParser does. For a line of another workload it returns NULL with no error. */
    QnJob *(*parse)(const char *line, const QnArgs *args, GError **error);
    const QnOption *options; /* The workload's command and `quern run` both take these. */
    /* Optional: refuses options that contradict each other, before any line is read. */
    gboolean (*check_options)(const QnArgs *args, GError **error);
    gboolean goes_first; /* Its lines run before the others, as they have a deadline. */
    /* Optional: what is left of a line when its job is done but has not settled it; or NULL. */
    char *(*rest)(const char *line);
    /* Optional: whether a result with the job's assignment ID, from any program, is of the job's
     * work. If so, it may set *line_goes_on, which means the same as in QnOutcome. */
    gboolean (*is_answer)(const QnJob *job, const json_t *result, gboolean *line_goes_on);
} QnLineSupport;

/* For a workload that takes --list. */
typedef struct {
    /* Returns an entry for each listed job that the folder has no result for. */
    GArray *(*read)(const QnArgs *args, const QnFolder *folder, GError **error);
    /* Returns the job of an entry. The job has no products. */
    QnJob *(*job)(const QnArgs *args, const GArray *list, guint index, GError **error);
    /* How many jobs like this one it takes to fill the device. */
    unsigned (*jobs_at_once)(const QnJob *job, const QnDeviceInfo *device);
} QnListSupport;

/* For `quern bench` and `quern doctor`, if the workload has kernels of its own. */
typedef struct {
    gboolean (*variants)(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                         GError **error);
    QnJobParser *parse; /* NULL if the workload's own parser will do. */
    const char *unit;   /* NULL for the unit of the first phase. */
    /* The operand of each default job. The first for a CPU is small, and the doctor verifies it. */
    const char *const *on_gpu, *const *on_cpu;
    /* For the doctor, if the workload has no variants but runs another's kernels in its own way. */
    gboolean (*known_answer)(QnStream *stream, GError **error);
} QnBenchSupport;

struct QnWorkload {
    const char *name; /* It is also the command, unless `parse` is NULL. */
    const char *operands;
    const char *summary;
    const char *example;
    const QnOption *options;        /* Only the command takes these. */
    const QnOption *kernel_options; /* `quern run` and `quern bench` take these too. */
    QnJobParser *parse;
    /* Optional: reads input files while the device starts, and sets the job's id and inputs. */
    gboolean (*prepare)(QnJob *job, QnRuntime *rt, GError **error);
    void (*free_params)(void *params);
    const QnPhase *const *phases; /* A job starts with the first. Ends with NULL. */
    gboolean needs_folder;        /* Its phases keep files of their own in the work folder. */
    QnLineSupport lines;
    QnListSupport list;
    QnBenchSupport bench;
};

const QnPhase *qn_phase_named(const QnWorkload *workload, const char *name); /* Or NULL. */

/* Whether several devices can share a job: all its phases split and merge. */
gboolean qn_workload_divides(const QnWorkload *workload);

/* The job that `quern bench` has for these operands, with the options of `given`. */
QnJob *qn_workload_bench_job(const QnWorkload *workload, const char *const *operands,
                             const QnArgs *given, GError **error);
