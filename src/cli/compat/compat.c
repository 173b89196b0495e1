#include "cli/compat/compat.h"

const Compat *const compat_commands[] = {&gpuowl_compat, &genefer_compat, NULL};

void translation_clear(Translation *translation)
{
    g_ptr_array_unref(translation->words);
    g_ptr_array_unref(translation->remarks);
    g_free(translation->help);
    g_free(translation->former_dir);
}

static const Compat *compat_named(const char *name)
{
    const Compat *const *compat = compat_commands;
    while (*compat && !(name && g_strv_contains((*compat)->names, name)))
        compat++;
    return *compat;
}

gboolean compat_translate(char **argv, Translation *translation, GError **error)
{
    *translation = (Translation){.words = g_ptr_array_new_with_free_func(g_free),
                                 .remarks = g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *program = g_path_get_basename(argv[0] ? argv[0] : "quern");
    char **words = argv[0] ? argv + 1 : argv;
    const Compat *compat = compat_named(program);
    if (!compat && (compat = compat_named(*words)))
        words++;
    translation_add(translation, "quern");
    const gboolean ok = !compat || compat->translate(words, translation, error);
    if (!ok)
        g_ptr_array_set_size(translation->words, 1);
    for (; *words; words++) {
        if (!compat || (!ok && g_str_equal(*words, "--json")))
            translation_add(translation, "%s", *words);
    }
    g_ptr_array_add(translation->words, NULL);
    return ok;
}
