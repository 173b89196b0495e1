/* compat.h: another program's command line, turned into one of quern's. A translation is reached as
 * `quern NAME`, or through a link of that name. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *words;   /* The new command line, from the program's name on. */
    GPtrArray *remarks; /* Warnings of what was left out. */
    char *help;         /* The help text, if help was asked for. */
    char *former_dir;   /* Where the other program has begun tests, if not in the work folder. */
} Translation;

void translation_clear(Translation *translation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

/* Both take a format and its values, as printf does. */
#define translation_add(to, ...) g_ptr_array_add((to)->words, g_strdup_printf(__VA_ARGS__))
#define translation_remark(to, ...) g_ptr_array_add((to)->remarks, g_strdup_printf(__VA_ARGS__))

typedef struct {
    const char *const *names; /* Ends with NULL. */
    const char *summary;
    /* `words` are the arguments after the name. Fails with QN_ERROR_INPUT. */
    gboolean (*translate)(char **words, Translation *translation, GError **error);
} Compat;

extern const Compat gpuowl_compat;
extern const Compat genefer_compat;
extern const Compat *const compat_commands[]; /* Ends with NULL. */

/* Copies a command line that is quern's own. The words end with NULL, also on failure. */
gboolean compat_translate(char **argv, Translation *translation, GError **error);
