/* probe.h: the part of an examination that calls a driver, and so runs in a process of its own.
 *
 * It writes a line of JSON before each step and after it: {step, slow}, then {passed} or {failed}
 * with the words for that. {device} lists one, and {over} ends it. */
#pragma once

#include "base/json.h"
#include "base/runtime.h"
#include "task/host.h"

#define QN_PROBE_COMMAND "probe"

/* The child's side. `words` are "driver LIBRARY", "all [WANTED]" or "device ID". */
void qn_probe_serve(QnRuntime *rt, const QnHost *host, const char *const *words, int fd);

typedef struct {
    json_t *passed;  /* [{step, detail}] */
    json_t *devices; /* [{id, name, gpu, pci, driver, chosen}] */
    char *step;      /* At which it failed; or NULL. */
    char *symptom;
    gboolean crashed, hung;
} QnProbe;

void qn_probe_clear(QnProbe *probe);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnProbe, qn_probe_clear)

/* The parent's side. Unless `library` is NULL, that is the only driver that the child has.
 * `without` is a variable that it is not to have, or NULL. Fails only with QN_ERROR_STOPPED. */
gboolean qn_probe_run(QnRuntime *rt, const char *library, const char *without, const char *what,
                      const char *operand, double limit_s, QnProbe *probe, GError **error);
