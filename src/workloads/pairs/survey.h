/* survey.h: all that a count is made from: the rule, the catalogues in blocks, and the histograms
 * that are wanted of them. It does not change once arranged, so threads may share it. */
#pragma once

#include "workloads/pairs/points.h"
#include "workloads/pairs/rule.h"

enum {
    QN_TILE_POINTS = 256,
    QN_BLOCK_TILES = 32,
    QN_BLOCK_POINTS = QN_TILE_POINTS * QN_BLOCK_TILES,
    QN_MAX_TERMS = 4,
};

/* Points of one patch. All its tiles but the last are full. */
typedef struct {
    const QnPoint *points;
    uint32_t count;
    uint32_t patch; /* The index of the patch's label. */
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
    QN_ROLES,
} QnPairsRole;

typedef struct {
    gboolean present;
    QnCatalogue catalogue;
    /* Set by qn_survey_arrange. */
    uint32_t first_block, n_blocks;
    char *fingerprint;
} QnPairsMember;

/* One histogram. If `first` and `second` are the same, each pair counts once, and no point pairs
 * with itself. */
typedef struct {
    const char *name; /* dd, dr, rd or rr. */
    QnPairsRole first, second;
    gboolean given; /* It comes from a file, and is not counted. */
} QnPairsTerm;

typedef struct {
    QnPairsRule rule;
    QnPairsMember members[QN_ROLES];
    gboolean by_patch; /* The points' labels matter. */
    GArray *labels;    /* The ascending int32_t labels of the patches that have a point. */
    /* Set by qn_survey_arrange. */
    GArray *blocks;                  /* An array of QnPairsBlock. */
    QnPairsTerm terms[QN_MAX_TERMS]; /* If there are randoms, rr is the last. */
    uint32_t n_terms;
    gboolean weighted;
} QnSurvey;

QnSurvey *qn_survey_new(void);
void qn_survey_free(QnSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnSurvey, qn_survey_free)

/* Labels all points with `count` patches, fitted to the randoms if there are any. */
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
const QnPairsBlock *qn_survey_block(const QnSurvey *survey, uint32_t index);
gboolean qn_term_is_weighted(const QnSurvey *survey, const QnPairsTerm *term);
uint64_t qn_term_pairs(const QnSurvey *survey, const QnPairsTerm *term);
uint64_t qn_block_pairs(const QnPairsBlock *a, const QnPairsBlock *b);
