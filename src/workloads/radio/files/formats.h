/* formats.h: each format's header. A reader gets a recording with its path and size, and leaves in
 * `samples` what the header claims, or 0. The caller names the file in errors. */
#pragma once

#include "workloads/radio/files/recording.h"

gboolean qn_sigproc_read(const QnRuntime *rt, QnRecording *recording, GError **error);
gboolean qn_presto_read(QnRecording *recording, GError **error);
gboolean qn_psrfits_read(QnRecording *recording, GError **error);
gboolean qn_dada_read(QnRecording *recording, GError **error);

gboolean qn_psrfits_spectra(const QnRecording *recording, uint64_t first, size_t count, float *out,
                            GError **error);
/* Leaves out the zeros that fill the last row. */
gboolean qn_psrfits_trim(QnRecording *recording, GError **error);

/* For a series of floats that was made from `from`. */
GBytes *qn_sigproc_header(const QnRecording *from, double dm);
GBytes *qn_presto_inf(const QnRecording *from, const char *dat_path, double dm, uint64_t samples);
gboolean qn_presto_is_dat(const char *path);
char *qn_presto_inf_path(const char *dat_path);

/* What the readers share. */

/* Numbers of that many bits, of which 32 are a float. PSRFITS has the highest bits first. */
void qn_unpack(const uint8_t *data, size_t count, uint32_t bits, gboolean is_signed,
               gboolean highest_first, float *out);
/* Of one time, over all channels and polarisations. */
uint64_t qn_sample_bits(const QnRecording *recording);
/* "hh:mm:ss.s" as one number; 0 if it is none. */
double qn_sexagesimal_read(const char *text);
void qn_mjd_read(const char *text, QnRecording *recording);
/* Keeps what is plain ASCII. */
void qn_name_copy(char name[64], const char *text);
/* Allocates `mhz`. */
gboolean qn_recording_set_channels(QnRecording *recording, int64_t count, GError **error);
