/* genefer.c: genefer's flags. See docs/fermat.md. */
#include "base/error.h"
#include "cli/compat/compat.h"
#include "workloads/fermat/numbers.h"

static const char HELP[] =
    "Usage: quern genefer -n N -b B MODE [-f STEM] [-d DEVICE] [-boinc] [--OPTION]...\n"
    "Takes genefer's flags for B^(2^N) + 1, and writes its files and lines of results.txt.\n\n"
    "Modes:\n"
    "  -q    test the number\n"
    "  -p    test it, and write STEM.proof\n"
    "  -s    turn STEM.proof into STEM.cert\n"
    "  -c    work out the key of STEM.cert\n"
    "  -e    prove it prime or composite\n"
    "  -h    check and time the kernels\n\n"
    "Flags:\n"
    "  -n N       from 5 to 23\n"
    "  -b B       even, and at most 2000000000\n"
    "  -f STEM    the name of the proof and certificate (default: gN_B)\n"
    "  -d DEVICE  as `quern devices` lists them (default: the first)\n"
    "  -boinc     run as a BOINC task\n"
    "Options with two dashes are those of `quern gfn`.\n\n"
    "Example:\n  quern genefer -p -n 12 -b 1534";

static const struct {
    char letter;
    const char *words[2];
} MODES[] = {
    {'q', {NULL}},
    {'p', {"--proof", "--hide-verdict"}},
    {'s', {"--make-cert"}},
    {'c', {"--run-cert"}},
    {'e', {"--prove-prime"}},
    {'h', {NULL}},
};

static const struct {
    char letter;
    const char *option; /* NULL if the flag has no meaning here. */
} VALUES[] = {{'n', "n"}, {'b', "b"}, {'f', "stem"}, {'d', "device"}, {'t', NULL}, {'x', NULL}};

/* genefer 3 took the number as -q "1536^4096+1". */
static gboolean add_expression(const char *text, Translation *translation, GError **error)
{
    QnModulus number;
    if (!qn_gfn_parse_line(text, NULL, &number, error))
        return FALSE;
    translation_add(translation, "--n=%u", number.n);
    translation_add(translation, "--b=%u", number.b);
    translation_add(translation, "--old-form");
    return TRUE;
}

static gboolean set_mode(char letter, size_t index, char *mode, Translation *translation,
                         GError **error)
{
    if (*mode && *mode != letter)
        return qn_fail(error, QN_ERROR_INPUT, "-%c and -%c are two modes; give one", *mode, letter);
    *mode = letter;
    for (size_t i = 0; i < G_N_ELEMENTS(MODES[index].words) && MODES[index].words[i]; i++)
        translation_add(translation, "%s", MODES[index].words[i]);
    return TRUE;
}

/* Takes one flag from *words, with its value, which may be glued to it. */
static gboolean read_flag(char ***words, char *mode, Translation *translation, GError **error)
{
    const char *word = *(*words)++;
    const char *next = **words && ***words != '-' ? **words : NULL;
    word = g_str_equal(word, "--nthreads") ? "-t" : word; /* BOINC may append it. */
    if (g_str_has_prefix(word, "-q") && word[2])
        return set_mode('q', 0, mode, translation, error) &&
               add_expression(word + 2, translation, error);
    if (g_str_has_prefix(word, "--") || g_str_equal(word, "-boinc")) {
        translation_add(translation, "--%s", word + strspn(word, "-"));
        if (next && word[1] == '-')
            translation_add(translation, "%s", *(*words)++);
        return TRUE;
    }
    const char letter = word[0] == '-' ? word[1] : '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(VALUES); i++) {
        if (letter != VALUES[i].letter)
            continue;
        if (!word[2] && !next)
            return qn_fail(error, QN_ERROR_INPUT, "%s needs a value", word);
        const char *value = word[2] ? word + 2 : *(*words)++;
        if (VALUES[i].option)
            translation_add(translation, "--%s=%s", VALUES[i].option, value);
        else
            translation_remark(translation,
                               "-%c %s has no meaning here: it is for genefer's CPU build", letter,
                               value);
        return TRUE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(MODES); i++) {
        if (letter == MODES[i].letter && !word[2])
            return set_mode(letter, i, mode, translation, error) &&
                   (letter != 'q' || !next || add_expression(*(*words)++, translation, error));
    }
    if (g_ascii_strcasecmp(word, "-v") == 0)
        translation_add(translation, "--version");
    else
        translation_remark(translation, "'%s' is no flag of genefer's, and is left out", word);
    return TRUE;
}

static gboolean has_word(const Translation *translation, const char *word)
{
    return g_ptr_array_find_with_equal_func(translation->words, word, g_str_equal, NULL);
}

static gboolean translate(char **words, Translation *translation, GError **error)
{
    char mode = '\0';
    const gboolean has_flags = *words != NULL;
    translation_add(translation, "gfn");
    while (*words) {
        if (!read_flag(&words, &mode, translation, error))
            return FALSE;
    }
    const gboolean wants_help = has_word(translation, "--help");
    const char *note = "\n\nNothing was done, as no mode was given; -q tests the number.";
    if (wants_help || (!mode && !has_word(translation, "--version")))
        translation->help = g_strconcat(HELP, has_flags && !wants_help ? note : "", NULL);
    if (mode != 'h')
        return TRUE;
    g_ptr_array_insert(translation->words, 1, g_strdup("bench"));
    for (guint i = translation->words->len; i-- > 0;) {
        const char *word = translation->words->pdata[i];
        const gboolean names_number = g_regex_match_simple("^--(n|b|stem)=", word, G_REGEX_RAW, 0);
        if (names_number)
            translation_remark(translation,
                               "-h has its own numbers; `quern bench gfn N,B` takes another");
        if (names_number || g_str_equal(word, "--boinc"))
            g_ptr_array_remove_index(translation->words, i);
    }
    return TRUE;
}

const Compat genefer_compat = {
    .names = (const char *const[]){"genefer", "geneferg", NULL},
    .summary = "Take the flags of genefer",
    .translate = translate,
};
