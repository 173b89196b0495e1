/* Preloaded into quern, this stands for a device that starts work-groups from the last to the
 * first. */
#include <stddef.h>
#include <stdint.h>

#include "mocks/preload.h"

typedef void *CreateProgram(void *context, uint32_t count, const char **sources,
                            const size_t *lengths, int32_t *status);
CreateProgram clCreateProgramWithSource;

/* quern passes one string, and no lengths. */
void *clCreateProgramWithSource(void *context, uint32_t count, const char **sources,
                                const size_t *lengths, int32_t *status)
{
    const char *both[] = {"#define get_group_id(d) (get_num_groups(d) - 1 - get_group_id(d))\n",
                          sources[0]};
    return NEXT(clCreateProgramWithSource)(context, count + 1, both, lengths, status);
}
