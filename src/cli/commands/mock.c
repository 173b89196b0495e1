/* mock.c: `quern mock` writes a catalogue of uniform random points. */
#include <inttypes.h>

#include "cli/session.h"
#include "io/output.h"
#include "workloads/pairs/mock.h"

static const QnOption OPTIONS[] = {
    {"region", "WHERE",
     "the part of the sky: octant (default), sphere, or RA0:RA1,DEC0:DEC1 in degrees", QN_TEXT},
    {"distance", "LO:HI", "add a third column of distances, uniform in volume", QN_TEXT},
    {"box", "L", "write x, y and z in a box of side L or LX,LY,LZ, in place of the sky", QN_TEXT},
    {"seed", "N", "the generator's seed; data and randoms need different ones",
     QN_COUNT(0, UINT64_MAX), .preset = "1"},
    {"output", "FILE", "write the points here and not to stdout; also -o", QN_TEXT},
    {0},
};

static gboolean parse(const QnArgs *args, QnMock *mock, GError **error)
{
    const char *path = qn_args_get(args, "output");
    if (!args->operands[0] || args->operands[1])
        return qn_fail(error, QN_ERROR_INPUT, "mock takes the number of points, as in: %s",
                       mock_command.example);
    if (qn_args_get(args, "json") && (!path || qn_output_is_stdout(path)))
        return qn_fail(error, QN_ERROR_INPUT, "--json takes stdout, so name a file with -o");
    return qn_mock_parse(args, mock, error) && (!path || qn_output_check(path, error));
}

static gboolean check(const QnArgs *args, GError **error)
{
    return parse(args, &(QnMock){0}, error);
}

static gboolean run_mock(Session *session, GError **error)
{
    const char *path = qn_args_get(session->args, "output");
    QnMock mock;
    if (!parse(session->args, &mock, error))
        return FALSE;
    const uint64_t points = mock.count;
    g_autoptr(QnOutputLock) lock = session_claim_output(session, path, error);
    if (!lock || !qn_output_stream(&session->rt, path, qn_mock_write, &mock, error))
        return FALSE;
    json_object_set_new(session->output, "points", json_integer((json_int_t)points));
    if (path) {
        json_object_set_new(session->output, "file", qn_json_text(path));
        qn_log(&session->rt, QN_LOG_INFO, "%" PRIu64 " points are in %s", points, path);
    }
    return TRUE;
}

const Command mock_command = {
    .name = "mock",
    .operands = "N",
    .summary = "Write N uniform random points, as a catalogue for `quern pairs`",
    .example = "quern mock 100000 --region 120:180,0:45 --seed 2 -o random.txt",
    .queued = QUEUED_ON_HOST,
    .check = check,
    .options = OPTIONS,
    .run = run_mock,
};
