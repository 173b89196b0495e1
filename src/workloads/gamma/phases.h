/* phases.h: each photon's phase, as the output of a fold. */
#pragma once

#include "workloads/gamma/fold.h"

/* The form that a file's name asks for. */
gboolean qn_phases_choose_form(const char *path, QnPhasesForm *form, GError **error);
/* Does the part of the output that may fail, once the fold has its phases. */
gboolean qn_phases_prepare(const QnRuntime *rt, QnFold *fold, const char *events,
                           const QnPhotons *photons, GError **error);

/* Adds the file of phases, if one was asked for. A NULL `path` is stdout. */
void qn_phases_add_file(const QnFold *fold, const QnPhotons *photons, const char *path,
                        QnOutcome *outcome);
/* The photons are in the order of time, and rows count from 0. */
void qn_phases_add_arrays(const QnFold *fold, const QnPhotons *photons, QnOutcome *outcome);
