/* Counts the pairs of a cubic lattice in a periodic box, from an array in memory.
 *
 *     cc count_pairs.c $(pkg-config --cflags --libs quern) -o count_pairs
 */
#include <inttypes.h>
#include <math.h>
#include <quern.h>
#include <stdio.h>
#include <string.h>

enum {
    SIDE = 16,
    POINTS = SIDE * SIDE * SIDE,
};

static const QuernArray *find(const QuernJob *job, const char *name)
{
    const QuernArray *array = NULL;
    for (size_t i = 0; (array = quern_job_array(job, i)) && strcmp(array->name, name) != 0; i++)
        continue;
    return array;
}

int main(void)
{
    static int xyz[POINTS][3];
    for (int i = 0; i < POINTS; i++) {
        xyz[i][0] = i % SIDE;
        xyz[i][1] = i / SIDE % SIDE;
        xyz[i][2] = i / SIDE / SIDE;
    }
    const QuernArray positions = {.name = "position",
                                  .type = "<i4",
                                  .data = xyz,
                                  .rank = 2,
                                  .shape = {POINTS, 3},
                                  .strides = {sizeof xyz[0], sizeof xyz[0][0]}};
    QuernContext *context = quern_context_new();
    QuernInput *lattice = quern_input_new(&positions, 1, NULL);

    /* As on the command line: quern pairs lattice --box 16 --bins 0.5,1.2,1.5,1.8 */
    QuernJob *job = quern_job_new(context, "pairs");
    quern_job_add_input(job, "lattice", lattice);
    quern_job_set(job, NULL, "lattice");
    quern_job_set(job, "box", "16");
    quern_job_set(job, "bins", "0.5,1.2,1.5,1.8");

    const QuernStatus status = quern_job_wait(job, INFINITY, NULL);
    if (status == QUERN_OK) {
        const QuernArray *pairs = find(job, "dd_pairs");
        for (size_t bin = 0; bin < pairs->shape[0]; bin++)
            printf("%" PRIu64 " neighbours in shell %zu\n",
                   2 * ((const uint64_t *)pairs->data)[bin] / POINTS, bin + 1);
    } else {
        fprintf(stderr, "%s\n", quern_job_error(job));
    }
    quern_job_free(job);
    quern_input_free(lattice);
    quern_context_free(context);
    return status == QUERN_OK ? 0 : 1;
}
