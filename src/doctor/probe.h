/* probe.h: the part of an examination that calls a driver, and so runs in a process of its own.
 *
 * It writes a line of JSON before each step and after it: {step, slow}, then {passed} or {failed}
 * with the words for that, and {call_failed}. {device} lists one, and {over} ends it. */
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
    double limit_s;     /* For a driver's answer. */
    uint64_t max_vram;  /* As for --vram; or 0. */
} QnExamination;

typedef struct {
    json_t *passed;  /* [{step, detail}] */
    json_t *devices; /* [{id, name, gpu, pci, driver, chosen}] */
    char *step;      /* At which it failed; or NULL. */
    char *symptom;
    gboolean crashed, hung;
    gboolean call_failed; /* The driver returned an error, rather than a wrong answer. */
} QnProbe;

void qn_probe_clear(QnProbe *probe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnProbe, qn_probe_clear)

/* The parent's side. Unless `library` is NULL, that is the only driver that the child has.
 * `without` is a variable that it is not to have, or NULL. Fails only with QN_ERROR_STOPPED. */
gboolean qn_probe_run(const QnExamination *how, const char *library, const char *without,
                      const char *what, const char *operand, QnProbe *probe, GError **error);
