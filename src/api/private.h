/* private.h: what the files that implement quern.h have in common. */
#pragma once

#include <quern.h>

#include "run/job.h"
#include "table/input.h"

/* context.c */

typedef struct {
    void (*run)(void *data);
    void (*announce)(void *data); /* Called after `run`, when the thread counts as idle again. */
    void *data;
} QnErrand;

/* Gives the errand to one of the context's threads. Fails with QN_ERROR_NO_FIT. */
gboolean qn_context_hand_over(QuernContext *context, QnErrand errand, GError **error);
/* Whether this process is a fork of the one in which the context has started its threads. */
gboolean qn_context_is_forked(const QuernContext *context);
const char *qn_context_cache_dir(const QuernContext *context);
gboolean qn_context_has_devices(QuernContext *context);
/* Returns handles for a job under `rt`, on the devices that `wanted` names. */
GPtrArray *qn_context_open_devices(QuernContext *context, QnRuntime *rt, const char *wanted,
                                   gboolean divides, GError **error);
/* Takes the handles back. After a hang, the context gives that device to no other job. */
void qn_context_close_devices(QuernContext *context, GPtrArray *handles);

/* commands.c */

const QnWorkload *qn_library_command(const char *name); /* Or NULL. */
GPtrArray *qn_library_options(const QnWorkload *workload);
char *qn_library_describe(void);

/* input.c */

struct QuernInput {
    QnInput *input;
    GError *flaw;
};

/* request.c: what a job is to do. */

typedef struct {
    const QnWorkload *workload;
    GPtrArray *known; /* The workload's options. */
    GPtrArray *operands;
    GStringChunk *texts;
    QnArgs args;
} QnRequest;

/* These functions fail with QN_ERROR_INPUT. Clear the request also after a failure. */
gboolean qn_request_init(QnRequest *request, const char *command, GError **error);
gboolean qn_request_set(QnRequest *request, const char *option, const char *value, GError **error);
gboolean qn_request_add_input(QnRequest *request, const char *name, QuernInput *input,
                              GError **error);
/* Makes `args` ready for a job. */
gboolean qn_request_complete(QnRequest *request, GError **error);
void qn_request_clear(QnRequest *request);

/* execute.c */

/* Runs a complete request in this thread. The caller sets the log of `rt`, and the progress of
 * `options`. A product that has no path becomes the array "text" of the report. */
gboolean qn_request_run(const QnRequest *request, QuernContext *context, QnRuntime *rt,
                        QnRunOptions options, QnReport *report, GError **error);
