/* compat.h: another program's command line, turned into one of quern's. A front is reached as
 * `quern NAME`, or through a link of that name. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *words;   /* From the program's name on. */
    GPtrArray *remarks; /* Warnings of what was left out. */
    char *help;         /* If that is what was asked for. */
    char *former_dir;   /* Where the other program has begun tests, if not in the work folder. */
} Translation;

void translation_clear(Translation *translation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

void translation_add(Translation *translation, const char *format, ...) G_GNUC_PRINTF(2, 3);
void translation_remark(Translation *translation, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef struct {
    const char *const *names; /* Ends with NULL. */
    const char *summary;
    /* `words` are those after the name. It fails with QN_ERROR_INPUT. */
    gboolean (*translate)(char **words, Translation *translation, GError **error);
} Compat;

extern const Compat gpuowl_compat;
extern const Compat genefer_compat;
extern const Compat *const compat_commands[]; /* Ends with NULL. */

/* A command line that is for no front is copied. The words end with NULL, also on failure. */
gboolean compat_translate(char **argv, Translation *translation, GError **error);
