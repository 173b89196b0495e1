#include "cli/options.h"

#include "base/error.h"
#include "base/units.h"

enum {
    MAX_COUNT = 100000,
};

gboolean option_size(const QnArgs *args, const char *option, uint64_t *bytes, GError **error)
{
    const char *text = qn_args_get(args, option + strlen("--"));
    return !text || qn_parse_size(option, text, bytes, error);
}

gboolean option_count(const QnArgs *args, const char *option, unsigned *count, GError **error)
{
    return qn_args_count(args, option, 1, MAX_COUNT, count, error);
}

gboolean option_stall_timeout(const QnArgs *args, double *seconds, GError **error)
{
    return qn_args_number(args, "--stall-timeout", 1, 86400, seconds, error);
}

gboolean read_task_options(const QnArgs *args, QnRunOptions *run_options, GError **error)
{
    run_options->checkpoint_s = 300;
    run_options->slice_s = qn_args_get(args, "gentle") ? 0.015 : 0.05;
    run_options->stall_timeout_s = 120;
    return option_size(args, "--vram", &run_options->max_vram, error) &&
           qn_args_number(args, "--checkpoint-every", 0.01, 600, &run_options->checkpoint_s,
                          error) &&
           option_stall_timeout(args, &run_options->stall_timeout_s, error) &&
           qn_args_number(args, "--slice", 0.0001, 2, &run_options->slice_s, error);
}

char *program_path(const char *name, GError **error)
{
    char *path = g_find_program_in_path(name);
    if (!path && g_file_test(name, G_FILE_TEST_IS_REGULAR))
        qn_error_set(error, QN_ERROR_INPUT,
                     "the file '%s' cannot be run; it needs `chmod +x`, and ./ if it is here",
                     name);
    else if (!path)
        qn_error_set(error, QN_ERROR_INPUT,
                     "there is no program '%s' that may be run; give each argument as a word of "
                     "its own, or use sh -c",
                     name);
    return path;
}
