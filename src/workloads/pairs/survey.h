/* survey.h: all that a count is made from: the rule, the catalogues in blocks, and the histograms
 * that are wanted of them. It does not change once arranged, so threads may share it. */
#pragma once

#include "base/json.h"
#include "workloads/pairs/factors.h"
#include "workloads/pairs/guess.h"
#include "workloads/pairs/points.h"
#include "workloads/pairs/rule.h"

enum {
    QN_TILE_POINTS = 256,
    QN_BLOCK_TILES = 32,
    QN_BLOCK_POINTS = QN_TILE_POINTS * QN_BLOCK_TILES,
    QN_MAX_TERMS = 9,
    QN_MAX_RANDOM_FILES = 256,
};

/* Points of one patch and, if the randoms are split, of one file. All its tiles but the last are
 * full. */
typedef struct {
    const QnCatalogue *catalogue;
    const QnPoint *points;
    uint32_t count;
    uint32_t patch; /* The index of the patch's label. */
    uint32_t file;
    double weight_scale;
    QnPairsBounds bounds;
    QnPairsBounds tiles[QN_BLOCK_TILES];
} QnPairsBlock;

uint32_t qn_block_tiles(const QnPairsBlock *block);
uint32_t qn_points_in_tile(const QnPairsBlock *block, uint32_t tile);

typedef enum {
    QN_DATA,
    QN_RANDOM,
    QN_DATA2,
    QN_RANDOM2,
    QN_SHIFTED, /* Randoms that a reconstruction has moved as it moved the data. */
    QN_SHIFTED2,
    QN_ROLES,
} QnPairsRole;

/* Sorted points that several surveys share (sorted.h), in a GLib box with a count of references. */
typedef struct {
    char *key;
    QnCatalogue catalogue;
    char *fingerprint;
    GArray *blocks; /* Their `catalogue` and `patch` are for the survey that sorted them. */
} QnSortedPoints;

void qn_sorted_points_release(void *sorted);

typedef struct {
    gboolean present;
    QnCatalogue catalogue;
    QnSortedPoints *sorted; /* If not NULL, it owns the catalogue's points. */
    /* For split randoms, where the points of each file end. Else `n_files` is 0. */
    uint32_t n_files;
    size_t file_ends[QN_MAX_RANDOM_FILES];
    /* Set by qn_survey_arrange. */
    uint32_t first_block, n_blocks;
    char *fingerprint;
} QnPairsMember;

/* Which pairs of two catalogues of split randoms a term has. */
typedef enum {
    QN_ALL_FILES,
    QN_WITHIN_FILES, /* The pairs of each file with the file of the same number. */
    QN_ACROSS_FILES, /* The other pairs. Only the survey's `joined_bins` are complete. */
} QnFileSpan;

/* One histogram. If `first` and `second` are the same, each pair counts once, and no point pairs
 * with itself. */
typedef struct {
    const char *name; /* dd, dr, rd, rr, ds, sd or ss. */
    QnPairsRole first, second;
    gboolean given;        /* It comes from a file, and is not counted. */
    gboolean mirrors_next; /* It is the next term with the sign changed, and is not counted. */
    QnFileSpan span;
    double reach; /* Blocks that are further apart are not counted. */
} QnPairsTerm;

typedef struct {
    QnPairsRule rule;
    QnPairFactors factors;
    QnPairsMember members[QN_ROLES];
    gboolean by_patch;      /* The points' labels matter. */
    gboolean patches_apart; /* The pairs within a patch are kept apart from those that leave it. */
    uint32_t joined_bins;   /* In so many bins from the first, split randoms count as one file. */
    GArray *labels;         /* The ascending int32_t labels of the patches that have a point. */
    GArray *centres;        /* If the patches were made, a QnPoint for each label; else NULL. */
    /* Set by qn_survey_arrange. */
    GArray *blocks;                  /* An array of QnPairsBlock. */
    QnPairsTerm terms[QN_MAX_TERMS]; /* A term across files follows the term within them. */
    uint32_t n_terms;
    QnPairsGuess guess;
    gboolean weighted; /* The tally has sums, for a catalogue's weights or for means. */
} QnSurvey;

QnSurvey *qn_survey_new(void);
void qn_survey_free(QnSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnSurvey, qn_survey_free)

/* Labels all points with `count` patches, fitted to the randoms if there are any. In a box
 * without randoms they are equal cuboids. */
void qn_survey_make_patches(QnSurvey *survey, uint32_t count);

/* These two need the rule and which members are present, and fail with QN_ERROR_INPUT: the first if
 * the tally would be too large with `patches` patches, the second if the labels become too many. */
gboolean qn_survey_check_counters(const QnSurvey *survey, uint32_t patches, GError **error);
gboolean qn_survey_add_labels(QnSurvey *survey, const QnPoint *points, size_t count,
                              GError **error);

/* Call once the rule is prepared and the catalogues are in, with the labels of all points or of
 * none added. Fails with QN_ERROR_INPUT. */
gboolean qn_survey_arrange(QnSurvey *survey, GError **error);

const char *qn_role_name(QnPairsRole role);
gboolean qn_role_is_data(QnPairsRole role);
gboolean qn_role_is_second(QnPairsRole role);

/* The points of one file of a member, borrowed. A member that is not split has one file. */
QnCatalogue qn_member_file(const QnPairsMember *member, uint32_t file);
/* The fingerprint of each file of split randoms, as a JSON array; NULL for any other member. */
json_t *qn_member_files_to_json(const QnPairsMember *member);

/* Whether the term has the pairs between these files of its first and second member. */
gboolean qn_term_spans(const QnPairsTerm *term, uint32_t first_file, uint32_t second_file);
const QnPairsBlock *qn_survey_block(const QnSurvey *survey, uint32_t index);
gboolean qn_term_is_weighted(const QnSurvey *survey, const QnPairsTerm *term);
/* The QnFactorKinds that multiply the weights of the term's pairs. */
uint32_t qn_term_factors(const QnSurvey *survey, const QnPairsTerm *term);

/* How often each pair counts: 2 within one catalogue if the rule is ordered, and else 1. */
uint32_t qn_term_orders(const QnSurvey *survey, const QnPairsTerm *term);
/* The pairs of a term, each as often as it counts. */
uint64_t qn_term_pairs(const QnSurvey *survey, const QnPairsTerm *term);
uint64_t qn_block_pairs(const QnPairsBlock *a, const QnPairsBlock *b);
