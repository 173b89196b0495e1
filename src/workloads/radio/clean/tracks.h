/* tracks.h: tells whether an event in the sum over all channels is dispersed, by fitting a boxcar
 * that comes later in the lower bands. */
#pragma once

#include "workloads/radio/clean/surroundings.h"

/* The times [first, end) in the top band, and `sweep` samples later in the bottom band. */
typedef struct {
    int64_t first, end, sweep;
    double snr;
} QnTrack;

typedef struct QnTracks QnTracks;

/* `sigma` is the white noise's, in the sum over all channels. The baseline is taken off. */
QnTracks *qn_tracks_new(const QnSurroundings *around, double sigma);
void qn_tracks_free(QnTracks *tracks); /* Accepts NULL. */

/* Moves the ends to where the S/N is highest, or lowest if `sign` is -1. */
QnTrack qn_track_refine(const QnTracks *tracks, QnTrack track, int sign);

/* The best dispersed track that crosses the event, among those that fit clearly better than any
 * undispersed one. Its S/N is 0 if there is none. `noise` has, for each power of two, how many
 * times noisier than white noise the sums of that width are. */
QnTrack qn_track_through(QnTracks *tracks, QnTrack event, const double *noise);
