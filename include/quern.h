/* quern.h: runs quern's jobs inside a program, on files or on the program's own arrays.
 *
 * A job is a command of the program `quern`, with the same operands, options, checks and results.
 * The library never prints, exits or takes a signal. It writes only the files that a job's options
 * name, its cache of kernels, and its claims in the ledger. See docs/library.md.
 *
 * Threads may share a context and an input. A job belongs to one thread at a time, but any thread
 * may cancel it. Texts are copied. Each function that frees accepts NULL. */
#ifndef QUERN_H
#define QUERN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    QUERN_OK,
    QUERN_RUNNING,
    QUERN_BAD_INPUT,     /* An option, a file or an array is wrong. */
    QUERN_NO_DEVICE,     /* No device is there, or none has the memory. */
    QUERN_DEVICE_FAILED, /* The device has hung, or has failed its checks three times in a row. */
    QUERN_WRITE_FAILED,
    QUERN_CANCELLED,
    QUERN_FORKED, /* The context ran jobs before a fork, which no OpenCL driver survives. */
} QuernStatus;

/* Contexts */

/* A context keeps the devices, their kernels and some threads from one job to the next. */
typedef struct QuernContext QuernContext;

/* Starts no thread and touches no device; the first job does. */
QuernContext *quern_context_new(void);
/* Free the context's jobs first. */
void quern_context_free(QuernContext *context);

/* JSON with the version, and each command with its options and their help. The context owns it. */
const char *quern_describe(const QuernContext *context);

/* Arrays */

#define QUERN_MAX_RANK 3

typedef struct {
    const char *name;
    /* The byte order, the kind and the size, as NumPy writes them: "<f8", ">i4", "|u1". */
    const char *type;
    const void *data; /* The first element. It need not be aligned. */
    size_t rank;
    size_t shape[QUERN_MAX_RANK];
    ptrdiff_t strides[QUERN_MAX_RANK]; /* In bytes; they may be 0 or negative. */
    const char *unit;                  /* Such as "rad" or "Mpc/h"; or NULL. */
} QuernArray;

/* An input stands in for a file: its arrays are the columns, and its keys are the header. */
typedef struct QuernInput QuernInput;

/* `keys` has texts such as "tsamp=6.4e-5" and ends with NULL, or is NULL. The arrays' data are
 * borrowed, and must not change until the input is freed. A flaw fails the job that takes it. */
QuernInput *quern_input_new(const QuernArray *arrays, size_t count, const char *const *keys);
/* Free the input's jobs first. */
void quern_input_free(QuernInput *input);

/* Jobs */

typedef struct QuernJob QuernJob;

/* `command` is such as "pairs" or "ffa". This function and the next two never fail: the job keeps
 * the first mistake, and quern_job_wait reports it. */
QuernJob *quern_job_new(QuernContext *context, const char *command);
/* Gives an option, named without its dashes, its value as it would be typed. A flag's value is
 * NULL. If `option` is NULL, the value is the next operand. */
void quern_job_set(QuernJob *job, const char *option, const char *value);
/* Wherever the job is given `name` as a path, it reads the input. Messages use the name too. */
void quern_job_add_input(QuernJob *job, const char *name, QuernInput *input);

/* Starts the job in a thread of the context's, and returns at once. Later settings are ignored. */
void quern_job_start(QuernJob *job);

typedef struct {
    const char *phase; /* NULL until the job's first step. Both texts are static. */
    const char *unit;  /* In the singular, such as "iteration". */
    uint64_t done, total;
} QuernProgress;

/* Starts the job if need be, and waits for its end, for `seconds` at most, which may be 0 or
 * INFINITY. `progress` may be NULL. */
QuernStatus quern_job_wait(QuernJob *job, double seconds, QuernProgress *progress);
/* Asks the job to end, and returns at once. With a work folder, the job saves its work first. */
void quern_job_cancel(QuernJob *job);

/* Takes the oldest message of the job's log, or returns NULL. It lasts until the next call. */
const char *quern_job_next_message(QuernJob *job, int *is_warning);

/* These three are for a job that has ended, and what they return lasts as long as the job. */

/* One sentence with the cause and the likely cure; NULL unless the job has failed. */
const char *quern_job_error(const QuernJob *job);
/* What the command prints under --json, but with every digit; NULL if the job has failed. */
const char *quern_job_json(const QuernJob *job);
/* The arrays of the result, counted from 0; NULL after the last. Each is contiguous. */
const QuernArray *quern_job_array(const QuernJob *job, size_t index);

/* Cancels a job that is running, and waits for its end. */
void quern_job_free(QuernJob *job);

#ifdef __cplusplus
}
#endif

#endif
