/* overlap.h: how much of a signal at one template another template takes. */
#pragma once

#include "workloads/waves/climb.h"

enum {
    QN_PROBES = 48,
};

/* The SFTs at which templates are compared first. */
typedef struct {
    const QnWavesGrid *grid;
    const QnSft *sfts[QN_PROBES];
    double segment_s;
} QnProbes;

/* Borrows `grid`. */
QnProbes qn_probes_of(const QnWavesGrid *grid);

/* A template, and its frequency at the detector in each probe. */
typedef struct {
    QnTemplate at;
    double hz[QN_PROBES];
} QnTrack;

QnTrack qn_track_of(const QnProbes *probes, const QnTemplate *at);

/* Whether `other` may take `share` of a signal on `signal`. It does while the two tracks stay
 * together. With `seeks_aliases`, every SFT is summed too, which takes far longer. */
gboolean qn_takes_share(const QnProbes *probes, const QnTrack *signal, const QnTrack *other,
                        double share, gboolean seeks_aliases);
