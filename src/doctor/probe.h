/* probe.h: the part of an examination that calls a driver, and so runs in a process of its own.
 *
 * The child writes lines of JSON: {step, slow} before each step; {passed} or {failed}, with a text
 * and {call_failed}, after the step; {device} for each device; and {over} at its end. */
#pragma once

#include "base/json.h"
#include "base/runtime.h"
#include "task/run_options.h"

#define QN_PROBE_COMMAND "probe"

/* The child's side. `words` are "driver LIBRARY", "all [WANTED]" or "device ID". */
void qn_probe_serve(QnRuntime *rt, const QnRunOptions *run_options, const char *const *words,
                    int fd);

typedef struct {
    QnRuntime *rt;
    const char *wanted; /* As for --device; NULL for every GPU. */
    double limit_s;     /* How long a driver may take to answer. */
    uint64_t max_vram;  /* As for --vram; or 0. */
} QnExamination;

typedef struct {
    json_t *passed;  /* [{step, detail}] */
    json_t *devices; /* [{id, name, gpu, pci, driver, chosen}] */
    char *step;      /* The step that failed, or NULL. */
    char *symptom;
    gboolean crashed, hung;
    gboolean call_failed; /* The driver returned an error, rather than a wrong answer. */
} QnProbe;

void qn_probe_clear(QnProbe *probe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnProbe, qn_probe_clear)

/* The parent's side. Unless `library` is NULL, it is the child's only driver. `without` is a
 * variable to remove from the child's environment, or NULL. Fails only with QN_ERROR_STOPPED. */
gboolean qn_probe_run(const QnExamination *how, const char *library, const char *without,
                      const char *what, const char *operand, QnProbe *probe, GError **error);
