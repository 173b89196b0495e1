/* sample.h: the first lines of a text table, cut by the delimiter that their rows have. */
#pragma once

#include "table/cells.h"

enum {
    QN_SAMPLE_MOST_LINES = 10000, /* With comments and empty ones. */
    QN_SAMPLE_MOST_BYTES = 1 << 20,
};

typedef struct {
    size_t index, start; /* In the file. */
    gboolean comment;
    char *text; /* Of a comment, without its sign. */
    /* For each cell: 'n' for a number, 's' for several, 't' for text, '-' for none. */
    char *pattern;
} QnSampleLine;

typedef struct {
    GArray *lines;         /* Of QnSampleLine: those that are not empty. */
    QnSampleLine end;      /* The place after them. */
    gboolean is_cut_short; /* By those limits. */
    char delimiter;
    char mark;         /* The decimal one. */
    const char *model; /* The commonest pattern with two numbers or more; or NULL. */
} QnSample;

/* `text` is whole lines. */
QnSample qn_sample_of(const char *text, size_t size);
void qn_sample_clear(QnSample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnSample, qn_sample_clear)

QnSampleLine *qn_sample_line(const QnSample *sample, size_t index);
void qn_sample_split(const QnSample *sample, const QnSampleLine *line, QnCells *row);
size_t qn_pattern_count(const char *pattern, char kind);
