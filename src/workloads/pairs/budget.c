#include "workloads/pairs/budget.h"

#include "workloads/pairs/pool.h"

enum {
    LEAST_WINDOW = 256,
    MOST_WINDOW = 1 << 18,
    GROUPS_PER_UNIT = 6, /* The groups that a compute unit is likely to run at once. */
};

typedef struct {
    uint64_t bytes; /* The size of one item. */
    uint64_t least, useful;
} Need;

/* Each need gets the same fraction of what it could use beyond its least. */
static uint32_t share_of(const Need *need, const QnPairsBudget *budget, uint64_t room)
{
    const uint64_t least = budget->least_bytes;
    const uint64_t spare = CLAMP(room, least, budget->useful_bytes) - least;
    return (uint32_t)(need->least +
                      (need->useful - need->least) * spare / MAX(budget->useful_bytes - least, 1));
}

QnPairsBudget qn_budget_for(const QnPairsSchedule *schedule, const QnDeviceInfo *device,
                            const QnCountShape *shape, uint64_t room)
{
    const QnSurvey *survey = schedule->survey;
    const uint64_t block = qn_pool_block_bytes(survey);
    const uint64_t blocks = MIN(survey->blocks->len, MAX(device->max_buffer_bytes / block, 2));
    const uint64_t histogram = qn_count_histogram_bytes(survey, shape);
    const uint64_t groups = MIN((uint64_t)device->compute_units * GROUPS_PER_UNIT,
                                device->max_buffer_bytes / histogram);
    const Need needs[] = {
        {block, MIN(blocks, 2), blocks},
        {sizeof(QnDeviceBlockPair), MIN(schedule->block_pairs, LEAST_WINDOW),
         MIN(schedule->block_pairs, MOST_WINDOW)},
        shape->in_local ? (Need){sizeof(uint32_t), 1, 1} : (Need){histogram, 1, groups},
    };
    g_autoptr(GBytes) setup = qn_count_setup(survey);
    const uint64_t fixed =
        g_bytes_get_size(setup) + 2 * qn_tally_bytes(survey) + sizeof(QnCountReport);
    QnPairsBudget budget = {.least_bytes = fixed, .useful_bytes = fixed};
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++) {
        budget.least_bytes += needs[i].bytes * needs[i].least;
        budget.useful_bytes += needs[i].bytes * needs[i].useful;
    }
    budget.places = share_of(&needs[0], &budget, room);
    budget.block_pairs = share_of(&needs[1], &budget, room);
    budget.scratch_bytes = needs[2].bytes * share_of(&needs[2], &budget, room);
    budget.groups = shape->in_local ? UINT32_MAX : share_of(&needs[2], &budget, room);
    return budget;
}
