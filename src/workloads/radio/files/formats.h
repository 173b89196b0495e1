/* formats.h: each format's header. A reader gets a recording with its path and size, and leaves in
 * `samples` what the header claims, or 0. The caller names the file in errors. */
#pragma once

#include "base/units.h"
#include "workloads/radio/files/recording.h"
#include "workloads/radio/resampling.h"

gboolean qn_sigproc_read(const QnRuntime *rt, QnRecording *recording, GError **error);
gboolean qn_presto_read(const QnRuntime *rt, QnRecording *recording, GError **error);
gboolean qn_psrfits_read(QnRecording *recording, GError **error);
gboolean qn_dada_read(const QnRuntime *rt, QnRecording *recording, GError **error);
/* memory.c: the bytes of an array are those that a SIGPROC file of its samples would have. */
gboolean qn_memory_read(const QnRuntime *rt, QnRecording *recording, GError **error);
void qn_memory_bytes(const QnRecording *recording, uint64_t offset, size_t size, void *out);

/* These two count samples as the file stores them, without the rows that it has lost. */
gboolean qn_psrfits_spectra(const QnRecording *recording, uint64_t first, size_t count, float *out,
                            GError **error);
/* Fills `into` from its spectrum `place` on, and adds the rows of scales. */
gboolean qn_psrfits_read_packed(const QnRecording *recording, uint64_t first, size_t count,
                                QnPacked *into, size_t place, GError **error);
/* Leaves out the zeros that fill the last row. */
gboolean qn_psrfits_trim(QnRecording *recording, GError **error);
/* Reads OFFS_SUB, the middle of a row in seconds from the observation's start. */
gboolean qn_psrfits_row_time(const QnRecording *recording, uint64_t row, double *seconds,
                             GError **error);
/* row_times.c: moves the start and adds stretches, for the rows that the file has lost. Also fails
 * with QN_ERROR_STOPPED. */
gboolean qn_psrfits_place_rows(const QnRuntime *rt, QnRecording *recording, GError **error);

/* pipe.c: these functions also fail with QN_ERROR_STOPPED. */
gboolean qn_is_pipe(const char *path);
QnPipe *qn_pipe_open(QnRuntime *rt, const char *path, GError **error);
void qn_pipe_free(QnPipe *pipe); /* Accepts NULL. */
/* Returns at least the first `size` bytes, or all if there are fewer. They stay for the reads. */
const GByteArray *qn_pipe_peek(QnPipe *pipe, size_t size, GError **error);
/* Reads the next spectra, and sets *count to how many there were. */
gboolean qn_pipe_read(const QnRecording *recording, uint64_t first, size_t *count, uint8_t *out,
                      GError **error);

/* The headers for a series of floats that was made from the recording `from`. */
GBytes *qn_sigproc_header(const QnRecording *from, double dm);
/* The series has `length` samples, of which the first `samples` are not padding. Each of those is
 * made from `reach` more of the recording's samples than the one that the resampling gives it. */
typedef struct {
    double dm;
    uint64_t samples, length, reach;
    const QnResampling *resampling;
} QnSeriesShape;
GBytes *qn_presto_inf(const QnRecording *from, const char *dat_path, QnSeriesShape shape);
gboolean qn_presto_is_dat(const char *path);
char *qn_presto_inf_path(const char *dat_path);

/* What the readers share. */

/* Appends a stretch, unless it is empty, and lengthens the recording to its end. */
void qn_stretch_add(QnRecording *recording, QnStretchKind kind, uint64_t count,
                    const QnRecording *file, uint64_t stored);
void qn_warn_of_cut_sample(const QnRuntime *rt, const char *path, uint64_t whole);
/* The bits of one time, over all channels and polarisations. */
uint64_t qn_sample_bits(const QnRecording *recording);
/* Unpacks numbers of `bits` bits; 32 bits are a float. PSRFITS has the highest bits first. */
void qn_unpack(const uint8_t *data, size_t count, uint32_t bits, gboolean is_signed,
               gboolean highest_first, float *out);
/* Turns "hh:mm:ss.s" into the number hhmmss.s, and any other text into 0. */
double qn_sexagesimal_read(const char *text);
QnFigure qn_sexagesimal_write(double packed);
double qn_sexagesimal_units(double packed); /* The hours or degrees. */
void qn_mjd_read(const char *text, QnRecording *recording);
/* Copies a name, with '?' for each byte that is not printable ASCII. */
void qn_name_copy(char name[64], const char *text);
/* Gives a known telescope both its usual name and its number, from either. */
void qn_telescope_settle(QnRecording *recording);
/* Allocates `mhz`. */
gboolean qn_recording_set_channels(QnRecording *recording, int64_t count, GError **error);

/* Reads a text header, as .inf and PSRDADA files have, into a table from names in lower case to
 * values. A `separator` of ' ' stands for any blank, and # then starts a comment. The first value
 * of a name counts. */
GHashTable *qn_fields_read(GBytes *text, const char *path, char separator, GError **error);

/* The value of `name`, or else of a longer name that begins with `name` and a blank; or "". */
const char *qn_fields_text(GHashTable *fields, const char *name);

/* A missing field leaves *value as it is, and is an error if *value is NaN. */
gboolean qn_fields_number(GHashTable *fields, const char *name, double min, double max,
                          double *value, GError **error);
