/* reader.h: reads a recording ahead, in a thread of its own, into memory from which the device can
 * take it without a copy. */
#pragma once

#include "device/launch.h"
#include "workloads/radio/files/recording.h"

typedef struct QnReader QnReader;

/* A load is `spectra` spectra. */
void qn_reader_need(const QnRecording *recording, size_t spectra, QnNeed *need);

/* Borrows its arguments. */
QnReader *qn_reader_new(QnStream *stream, const QnRecording *recording, size_t spectra,
                        GError **error);
void qn_reader_free(QnReader *reader); /* Accepts NULL. */

/* Waits for the load from `first` on, which lasts until it is released. Do not ask for a load after
 * one that was short. Fails as qn_recording_read_packed does. */
const QnPacked *qn_reader_take(QnReader *reader, uint64_t first, GError **error);
void qn_reader_release(QnReader *reader);
