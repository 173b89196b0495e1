/* samples.h: a small job of each workload, with what is known of its answer. The checkpoints in
 * fixtures/ are of these jobs, so neither a job nor its inputs may change. */
#pragma once

#include "support/program.h"

typedef struct {
    const char *workload;
    const char *words;
    const char *answer; /* A pattern that the text of sample_result must match. */
    const char *keys;   /* Of --json, which the contract names. */
    unsigned middle;    /* A unit of work that is neither its first nor its last. */
} Sample;

/* Aborts if the workload has none. */
const Sample *sample_of(const char *workload);

void assert_answer(const Sample *sample, const char *result);

/* beam.fil: 300 s with a burst at sample 123456 and a pulsar of 0.25 s, both at DM 100. */
void write_beam(const char *dir);

/* A new folder with the input files of all samples. */
Scratch *sample_folder(void);

/* Takes what one folder of an archive in fixtures/ holds. */
void unpack_fixture(const char *archive, const char *member, const char *dir);

/* What a run with --json that must have succeeded says of the answer, and nothing of how it got
 * there; with the SHA-256 of the samples in any file "out.tim". It is JSON without quotes. */
char *sample_result(const Quern *quern, const char *dir);
