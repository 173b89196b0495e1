/* engine.h: the ring of a job, as each of its phases plans, opens and checks it. The job's
 * parameters start with a QnRingChoice. */
#pragma once

#include "residue/gerbicz.h"
#include "task/workload.h"

/* choice.c: a job's number, and what its user has said of the transform with --fft. */
typedef struct {
    QnModulus modulus;
    uint32_t min_words;
    gboolean integer;
    gboolean has_shape;
    QnShape shape;
} QnRingChoice;

/* The range of --iters depends on the number, so each workload parses the text itself. */
#define QN_ITERS_HELP "stop at iteration K, print its residue and keep the checkpoint"

extern const QnOption qn_fft_options[];

/* Reads --fft, and checks the choice if the modulus is known. */
gboolean qn_fft_option_parse(const QnArgs *args, QnRingChoice *choice, GError **error);
/* Checks that the user's shape takes the modulus. */
gboolean qn_ring_choice_is_sound(const QnRingChoice *choice, GError **error);

/* A phase's state starts with a QnEngine, so that the last four functions serve as the phase's. */
typedef struct {
    QnPhaseContext *ctx;
    QnModulus modulus;
    QnRing *ring;
    QnGerbicz *chain; /* Or NULL. */
    unsigned slots;
    double unit_s; /* As last measured; at first from two squarings. */
    double left_s; /* The time left in the phase, at the present pace. */
    QnTier tier;   /* The last tier that the ring was chosen from. */
} QnEngine;

/* For a phase that takes another base than its job's: call it before planning. */
void qn_engine_set_base(QnPhaseContext *ctx, uint32_t base);

gboolean qn_engine_variants(const QnJob *job, const QnDeviceInfo *device, QnVariants *variants,
                            GError **error);

/* Sets the plan's memory. The phase keeps `residues` residues on the host, beyond a check's own. */
gboolean qn_engine_plan(const QnPhaseContext *ctx, unsigned residues, QnPlan *plan, GError **error);

gboolean qn_engine_open(QnEngine *engine, QnPhaseContext *ctx, GError **error);
void qn_engine_clear(QnEngine *engine);

/* Planning and opening for a phase with slots (ring.h). It gets as many as the grant holds. */
typedef struct {
    unsigned least, useful;
} QnSlots;

gboolean qn_engine_plan_slots(const QnPhaseContext *ctx, unsigned residues, QnSlots slots,
                              QnPlan *plan, GError **error);
gboolean qn_engine_open_slots(QnEngine *engine, QnPhaseContext *ctx, QnSlots slots, GError **error);

uint32_t qn_engine_words(const QnEngine *engine);

/* The transform's length and field in one number, for saved states and results. */
uint32_t qn_engine_stamp(const QnEngine *engine);
uint32_t qn_stamp_words(uint32_t stamp);
const char *qn_stamp_field(uint32_t stamp);

typedef struct {
    char text[160];
} QnEngineName;

/* The engine's transform and memory, for the log. */
QnEngineName qn_engine_describe(const QnEngine *engine);

void qn_engine_note_pace(QnEngine *engine, const QnStep *step);

/* Writes a residue's bytes to a register, and reads a register as bytes. */
gboolean qn_engine_put(QnEngine *engine, unsigned reg, const void *residue, GError **error);
GBytes *qn_engine_get(QnEngine *engine, unsigned reg, GError **error);

/* For work outside a chain: fails with QN_ERROR_CHECK if the kernels have reported trouble. */
gboolean qn_engine_check_health(QnEngine *engine, QnChecked *checked, GError **error);

/* A chain of squarings under Gerbicz's check. */
gboolean qn_engine_start(QnEngine *engine, const mpz_t x, GError **error);
gboolean qn_engine_square(QnEngine *engine, const QnStep *step, uint64_t times, GError **error);
/* Returns the residue that has passed. */
GBytes *qn_engine_check(QnEngine *engine, QnChecked *checked, GError **error);

/* Checks x against a witness, and goes on from x. Fails with QN_ERROR_DAMAGED if they disagree in
 * the same way twice, which a passing fault of the device cannot cause. Call it when no squaring is
 * unchecked, and x is to be the chain's value. */
gboolean qn_engine_confirm(QnEngine *engine, const mpz_t x, const QnWitness *witness,
                           GError **error);

/* The saved state of a phase is a 32-bit number, little-endian, and then some residues. */
typedef struct {
    uint32_t number;
    const char *residues;
    size_t count;
} QnState;

GBytes *qn_state_join(uint32_t number, GBytes *const *residues, size_t count);
/* Fails with QN_ERROR_DAMAGED unless the state has from `least` to `most` residues. */
gboolean qn_state_split(GBytes *saved, QnModulus modulus, size_t least, size_t most, QnState *state,
                        GError **error);
/* Reads a state that has exactly one residue. */
gboolean qn_state_read(GBytes *saved, QnModulus modulus, mpz_t x, GError **error);

uint64_t qn_engine_slack(void *engine);
gboolean qn_engine_damage(void *engine, GError **error);
/* The witness is `done` and the QnBlocks, in 8 bytes each, and then b and d. It proves the first
 * residue of the saved state. */
GBytes *qn_engine_witness(void *data, uint64_t done);
gboolean qn_engine_prove(void *data, GBytes *saved, GBytes *witness, uint64_t done, GError **error);
