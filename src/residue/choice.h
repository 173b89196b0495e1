/* choice.h: a job's number, and what its user has said of the transform with --fft. */
#pragma once

#include "residue/layout.h"
#include "task/workload.h"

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

/* Reads --fft, and holds it against the modulus if that is known. The second is for when it is. */
gboolean qn_fft_option_parse(const QnArgs *args, QnRingChoice *choice, GError **error);
gboolean qn_ring_choice_is_sound(const QnRingChoice *choice, GError **error);
