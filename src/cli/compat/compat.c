#include "cli/compat/compat.h"

const Front *const fronts[] = {&gpuowl_front, &genefer_front, NULL};

void translation_clear(Translation *translation)
{
    g_ptr_array_unref(translation->words);
    g_ptr_array_unref(translation->remarks);
    g_free(translation->help);
    g_free(translation->former_dir);
}

void translation_add(Translation *translation, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(translation->words, g_strdup_vprintf(format, args));
    va_end(args);
}

void translation_remark(Translation *translation, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(translation->remarks, g_strdup_vprintf(format, args));
    va_end(args);
}

static const Front *front_named(const char *name)
{
    const Front *const *front = fronts;
    while (*front && !(name && g_strv_contains((*front)->names, name)))
        front++;
    return *front;
}

gboolean front_translate(char **argv, Translation *translation, GError **error)
{
    *translation = (Translation){.words = g_ptr_array_new_with_free_func(g_free),
                                 .remarks = g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *program = g_path_get_basename(argv[0] ? argv[0] : "quern");
    char **words = argv + (argv[0] != NULL);
    const Front *front = front_named(program);
    if (!front && (front = front_named(*words)))
        words++;
    translation_add(translation, "quern");
    const gboolean ok = !front || front->translate(words, translation, error);
    if (!ok)
        g_ptr_array_set_size(translation->words, 1);
    for (; *words; words++) {
        if (!front || (!ok && g_str_equal(*words, "--json")))
            translation_add(translation, "%s", *words);
    }
    g_ptr_array_add(translation->words, NULL);
    return ok;
}
