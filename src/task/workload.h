/* workload.h: what a kind of job must supply for the loop to run it. See
 * docs/internals/workloads.md.
 *
 * A job is a series of phases. A phase is a count of units of work that can be stepped through,
 * checked and saved. The loop (loop.h) calls the phase's functions. It answers any failure by
 * closing the phase and opening it again from the last state that passed its check. A function of
 * the phase fails with QN_ERROR_DAMAGED if that state is itself unsound, and the loop then goes
 * back to the previous checkpoint. */
#pragma once

#include "base/json.h"
#include "base/options.h"
#include "device/variants.h"
#include "io/sources.h"
#include "task/folder.h"

typedef struct QnWorkload QnWorkload;
typedef struct QnPhase QnPhase;

/* What a queue can know of a job before it has a device. */
typedef struct {
    double work;   /* Jobs of one workload and size take times in proportion to this. */
    uint64_t size; /* Decides a job's speed, and its gain from sharing a card. */
    uint64_t host_bytes;
} QnForecast;

typedef struct {
    const QnWorkload *workload;
    const QnPhase *first_phase; /* The workload's first, unless `prepare` chooses another. */
    char *id;                   /* Names the job's files: lower-case letters, digits and '-'. */
    /* Everything that the result depends on. A checkpoint with other inputs is another job's. The
     * object holds no real numbers, because JSON stores them rounded. */
    json_t *inputs;
    json_t *labels;      /* Keys to add to the result, such as the user's name. */
    const char *notice;  /* A static warning to log before the job's work line starts, or NULL. */
    void *params;        /* The workload's own data. */
    QnSources *sources;  /* The files that the job reads. */
    GPtrArray *outputs;  /* The paths that the job writes for its user (outputs.h). */
    QnForecast forecast; /* Set by `parse`, or else by `prepare`. */

    gboolean pauses;          /* The job ends at its plan's pause_at, and records no result. */
    gboolean is_of_line;      /* The job comes from a work line. */
    gboolean is_discreet;     /* Log no remark of a check: it would give the result away. */
    gboolean is_copy;         /* The job is an MPI rank's copy, and writes no file. */
    gboolean only_judges;     /* The job only verifies a file, so it needs no work folder. */
    gboolean needs_no_device; /* All of the job's phases run on the host. */
    gboolean reads_a_pipe;    /* It cannot go back, so it has no checkpoint and is not divided. */
    gboolean makes_proofs;    /* The outputs may have the names of proofs and certificates. */
    gboolean wants_arrays;    /* The result goes to a program, which takes no table on stdout. */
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
/* Names a job NAME-HASH after the one file that it works on, and adds the hash to its inputs. */
void qn_job_name_after_file(QnJob *job, const char *name, GBytes *file);

/* What the loop gives to a phase. The context outlives the phase's state. */
typedef struct {
    QnRuntime *rt;
    const QnJob *job;
    const QnDeviceInfo *device;
    const QnFolder *folder; /* NULL in a part worker, and if the job has no work folder. */
    GBytes *input;          /* The previous phase's output; NULL for the first phase. */
    QnStream *stream;       /* From open to close, if the plan asked for device memory. */
    /* A phase remembers things across a reopening in `notes` or, if they are not JSON, in
     * `phase_cache`. Neither is saved, and the loop clears both when the phase ends. */
    json_t *notes;
    void *phase_cache;
    GDestroyNotify free_phase_cache;
    gboolean portable; /* Use only portable kernels. Set before the last retry, or by the phase. */
    uint64_t failed_checks; /* The count for the whole job. */
    double seconds;         /* The whole job's time so far. It is set for `finish`. */
    double patience_s;      /* How long to wait for a full disk before giving up any work. */
    gboolean detached; /* Touch no file of the job: they hold later work, or there is no folder. */
    char *side_prefix;
    json_t *side_files;
} QnPhaseContext;

/* Returns the path of a side file, and has the job's checkpoints list that file from now on. Side
 * files are deleted with the checkpoints. */
char *qn_side_file(QnPhaseContext *ctx, const char *name);
char *qn_side_path(const QnPhaseContext *ctx, const char *name); /* Does not list the file. */

typedef struct {
    uint64_t units;
    /* For a phase after the job's main work: the number that QUERN_INJECT gives its first unit. */
    uint64_t first_unit;
    uint64_t pause_at;    /* If not 0, the task ends at this unit and keeps its checkpoint. */
    uint64_t least_vram;  /* 0 for a phase that needs no device. */
    uint64_t later_vram;  /* A later phase's least. A job that can never have it does not start. */
    uint64_t useful_vram; /* More memory would not make the phase faster. */
    uint64_t host_bytes;
    double sure_rate; /* Units a second that the device does at its worst; 0 if not known. */
} QnPlan;

typedef struct {
    uint64_t units; /* How many to do now. */
    /* The rest is for a phase that sizes its check by how much the check will cover. */
    uint64_t units_left;
    double check_after_s;
    double unit_s; /* 0 until it has been measured. */
} QnStep;

/* What a check reports. The first three members are for a check that runs beside the steps. */
typedef struct {
    gboolean is_last;    /* Set by the loop: wait for the verdict, unless a stop is wanted. */
    gboolean is_pending; /* Nothing new has passed, and there is nothing to save. */
    uint64_t behind;     /* How many units were stepped after the state that has passed. */

    gboolean is_enough; /* The state that has passed makes the remaining units needless. */
    gboolean reopen;    /* The phase has changed its notes, and wants to be planned afresh. */
    char remark[96];    /* For the log. */
} QnChecked;

/* A file that a job makes. */
typedef struct {
    char *path; /* NULL for stdout, where it takes the summary's place. */
    GBytes *content;
} QnProduct;

/* Contiguous numbers of a result, for a job that wants arrays. */
typedef struct {
    char *name;
    const char *type; /* As NumPy names it, such as "<f8". */
    size_t rank;
    size_t shape[3];
    GBytes *content;
} QnResultArray;

/* What a finished phase gives. Either `next` or `result` is set. The loop frees the members. */
typedef struct {
    const QnPhase *next;
    GBytes *output;     /* The next phase's input. */
    gboolean goes_back; /* The next phase is being done again, which counts as a rollback. */
    GBytes *state;      /* If not NULL, the next phase starts from this state, at unit `done`. */
    uint64_t done;
    json_t *result;
    char *record;     /* If not NULL, the results file gets this text in the place of the JSON. */
    char *summary;    /* The result as one line for people. */
    GArray *products; /* QnProduct. If not NULL, the results file gets no line. */
    GArray *arrays;   /* QnResultArray; or NULL. */
    gboolean rejects; /* The result is a verdict of failure. Set it only with `products`. */
    gboolean line_goes_on; /* The rest of the job's work line is still wanted. */
} QnOutcome;

/* Has the result only printed: no file is written, and no line in results.txt. */
void qn_outcome_leave_no_record(QnOutcome *outcome);

/* Turns the outcome into the verdict on the proof at `path`. For a valid proof, first set the
 * result and the summary of the test that it proves. */
void qn_outcome_judge_proof(QnOutcome *outcome, const char *path, gboolean valid);
/* Adds a product. Takes `content`. */
void qn_outcome_add(QnOutcome *outcome, const char *path, GBytes *content);
/* Adds a copy of an array, whose shape ends at its first 0 after the first place. */
void qn_outcome_add_array(QnOutcome *outcome, const char *name, const char *type, const void *data,
                          const size_t shape[3]);
/* Adds a file's content to the arrays of an outcome or a report, as bytes. Takes `content`. */
void qn_arrays_add_bytes(GArray **arrays, const char *name, GBytes *content);

struct QnPhase {
    const char *name; /* Stored in checkpoints. */
    const char *unit; /* In the singular. */
    /* Makes no device call. */
    gboolean (*plan)(QnPhaseContext *ctx, QnPlan *plan, GError **error);
    /* Allocates, builds kernels and tests the kernels on a known answer. */
    void *(*open)(QnPhaseContext *ctx, GError **error);
    /* Optional, between open and load: may set *saved to a checked state from another program's
     * files, and raise *done to match, up to `last`. If it raises *done alone, the phase has found
     * later work that its next check is to cover, and `load` gets that *done. */
    gboolean (*adopt)(void *state, uint64_t last, uint64_t *done, GBytes **saved, GError **error);
    /* Called once after open. `saved` is NULL at the start; it may come from any device. */
    gboolean (*load)(void *state, GBytes *saved, uint64_t done, GError **error);
    /* May return before the device has finished. */
    gboolean (*step)(void *state, const QnStep *step, GError **error);
    /* Optional: how many more units would make a check cheapest. `check` must work at any unit. */
    uint64_t (*slack)(void *state);
    /* Covers all units since the last check. Fails with QN_ERROR_CHECK if they are wrong. */
    gboolean (*check)(void *state, QnChecked *checked, GError **error);
    /* Optional: whether a pending check has its verdict. The loop then calls `check`. */
    gboolean (*check_is_over)(void *state);
    /* Returns the state that has just passed its check. */
    GBytes *(*save)(void *state);
    /* Optional, after `save`: what `prove` needs to check the state again; or NULL. */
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
    /* A phase divides if it has `merge`. It then has no side files, and never asks to reopen.
     * `split` starts an empty state for units [first, end), before each part and in the place of
     * `load`. Without `split`, `load` gets no saved state and `first` as `done`. */
    gboolean (*split)(void *state, uint64_t first, uint64_t end, GError **error);
    /* Joins the saved states of two adjacent parts. The sum must not depend on where they meet. */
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
    /* Returns how many jobs like `job` it takes to fill the device. */
    unsigned (*jobs_at_once)(const QnJob *job, const QnDeviceInfo *device);
} QnListSupport;

/* For `quern bench` and `quern doctor`, if the workload has kernels of its own. */
typedef struct {
    gboolean (*variants)(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                         GError **error);
    QnJobParser *parse; /* NULL if the workload's own parser will do. */
    const char *unit;   /* NULL for the unit of the first phase. */
    /* The operand of each default job. The first job for a CPU is small: the doctor verifies it. */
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
    const QnPhase *const *phases; /* Ends with NULL. */
    gboolean needs_folder;        /* Its phases keep files of their own in the work folder. */
    QnLineSupport lines;
    QnListSupport list;
    QnBenchSupport bench;
};

/* The `merge` of a phase whose state is a record for each unit so far. */
GBytes *qn_merge_by_joining(QnPhaseContext *ctx, GBytes *earlier, GBytes *later, GError **error);

const QnPhase *qn_phase_named(const QnWorkload *workload, const char *name); /* Or NULL. */

/* Whether several devices can share a job: all its phases have `merge`. */
gboolean qn_workload_divides(const QnWorkload *workload);

/* Returns the job that `quern bench` makes of these operands, with the options of `given`. */
QnJob *qn_workload_bench_job(const QnWorkload *workload, const char *const *operands,
                             const QnArgs *given, GError **error);
