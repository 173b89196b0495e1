#include "stress/score.h"

#include "base/error.h"

static gboolean reset(QnScoreKeeper *keeper, GError **error)
{
    const QnScore blank = {.first_place = UINT32_MAX};
    keeper->groups = 0;
    return qn_buffer_write(keeper->buffer, 0, &blank, sizeof blank, error);
}

gboolean qn_score_open(QnScoreKeeper *keeper, QnStream *stream, GError **error)
{
    keeper->buffer = qn_buffer_new(stream, sizeof(QnScore), error);
    return keeper->buffer && reset(keeper, error);
}

gboolean qn_score_take(QnScoreKeeper *keeper, QnScore *score, GError **error)
{
    const uint32_t launched = keeper->groups;
    if (!qn_buffer_read(keeper->buffer, 0, score, sizeof *score, error) || !reset(keeper, error))
        return FALSE;
    return score->groups == launched ||
           qn_fail(error, QN_ERROR_CHECK, "%u work-groups were launched, and %u have run", launched,
                   score->groups);
}
