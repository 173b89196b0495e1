/* gpuowl.c: the flags of gpuOwl and PRPLL, and their config.txt. See docs/gimps.md. */
#include "base/error.h"
#include "base/files.h"
#include "base/number.h"
#include "cli/compat/compat.h"
#include "io/text.h"
#include "workloads/mersenne/compat/prpll.h"
#include "workloads/mersenne/fields.h"
#include "workloads/mersenne/pm1/bounds.h"

enum {
    MAX_CONFIG_BYTES = 64 << 10,
};

typedef enum {
    NO_VALUE,
    VALUE,
    MAYBE_VALUE,
} Takes;

typedef struct {
    const char *names; /* With spaces between. The first is the main name. */
    Takes takes;
    const char *value; /* Its placeholder in the help; NULL if the flag has no meaning here. */
    const char *words; /* Its help, or else why it has no meaning here. */
} Flag;

static const char SELF_TUNED[] = "quern times its kernels on first use, and takes the fastest";
static const char TIMED[] = "checks and progress go by time; see --checkpoint-every";
static const char TIDY[] = "quern keeps two checkpoints, and deletes a job's files when it is done";

static const Flag FLAGS[] = {
    {"prp", VALUE, "P", "test 2^P - 1 (quern prp)"},
    {"ll", VALUE, "P", "do a Lucas-Lehmer test of 2^P - 1 (quern ll)"},
    {"pm1", VALUE, "P", "look for a factor of 2^P - 1 (quern pm1)"},
    {"verify", VALUE, "FILE", "verify a proof (quern verify)"},
    {"tune ctune ztune carryTune", MAYBE_VALUE, "", "check and time the kernels (quern bench prp)"},
    {"dir", VALUE, "DIR", "the work folder (--dir)"},
    {"pool", VALUE, "DIR", "a work folder that several runs share (--dir)"},
    {"device d uid pci", VALUE, "WHICH", "as `quern devices` lists them; 0 by default (--device)"},
    {"maxAlloc", VALUE, "SIZE", "at most this much device memory, as 4G or in MB (--vram)"},
    {"workers", VALUE, "N", "run at most N work lines at a time (--max-per-gpu)"},
    {"user", VALUE, "NAME", "your PrimeNet user name (--user)"},
    {"cpu", VALUE, "NAME", "this computer's PrimeNet name (--computer)"},
    {"proof", MAYBE_VALUE, "N", "the power of PRP proofs (--proof-power)"},
    {"iters", VALUE, "K", "with -prp or -ll, stop at iteration K (--iters)"},
    {"B1", VALUE, "N", "P-1's bound for stage 1 (--b1)"},
    {"B2", VALUE, "N", "P-1's bound for stage 2 (--b2)"},
    {"rB2", VALUE, "R", "P-1's bound for stage 2, as R times -B1"},
    {"fft", VALUE, "LENGTH", "the least length of the transform, such as 8M (--fft)"},
    {"version", NO_VALUE, "", "show the version"},
    {"h help", NO_VALUE, "", "show this help"},
    {"use carry od info dump binary", VALUE, NULL, SELF_TUNED},
    {"unsafeMath safeMath cache", NO_VALUE, NULL, SELF_TUNED},
    {"block log jacobi", VALUE, NULL, TIMED},
    {"save keep", VALUE, NULL, TIDY},
    {"noclean cleanup", NO_VALUE, NULL, TIDY},
    {"yield nospin cudaYield", NO_VALUE, NULL, "quern always sleeps while it waits for the card"},
    {"time", NO_VALUE, NULL, "`quern bench` times the kernels"},
    {"roe verbose v", MAYBE_VALUE, NULL, "quern.log has the details, and the round-off"},
    {"smallest", NO_VALUE, NULL, "lines are done in their order"},
    {"tmpDir", VALUE, NULL, "a proof's residues are kept in checkpoints/, which may be a link"},
    {"results", VALUE, NULL, "results go to results.txt, or results-N.txt for worktodo-N.txt"},
    {"autoverify", VALUE, NULL, "every proof is verified"},
    {"mprimeDir", VALUE, NULL, "quern does both stages of P-1 itself"},
    {"from", VALUE, NULL, "a test goes on from its furthest checkpoint that passes the check"},
    {"D", VALUE, NULL, "the span of P-1's stage 2 follows from its bounds"},
    {"maxBufs", VALUE, NULL, "P-1 takes the memory that is free; -maxAlloc limits that"},
};

typedef struct {
    const Flag *flag;
    char *value;
    char *where; /* Such as "config.txt:3: -fft". */
} Given;

static void given_free(void *data)
{
    Given *given = data;
    g_free(given->value);
    g_free(given->where);
    g_free(given);
}

static const Flag *flag_named(const char *name)
{
    for (const Flag *flag = FLAGS; flag < FLAGS + G_N_ELEMENTS(FLAGS); flag++) {
        g_auto(GStrv) names = g_strsplit(flag->names, " ", -1);
        for (char **each = names; *each; each++) {
            if (g_str_equal(*each, name) ||
                (strlen(name) > 1 && g_ascii_strcasecmp(*each, name) == 0))
                return flag;
        }
    }
    return NULL;
}

/* Returns the last use of the flag, or NULL. */
static const Given *find(const GPtrArray *givens, const char *name)
{
    const Flag *flag = flag_named(name);
    for (guint i = givens->len; i-- > 0;) {
        if (((const Given *)givens->pdata[i])->flag == flag)
            return givens->pdata[i];
    }
    return NULL;
}

static const char *value_of(const GPtrArray *givens, const char *name)
{
    const Given *given = find(givens, name);
    return given ? given->value : NULL;
}

static gboolean is_value(const char *word)
{
    return word && (word[0] != '-' || g_ascii_isdigit(word[1]));
}

static void add_given(GPtrArray *givens, const Flag *flag, const char *value, const char *place,
                      const char *word)
{
    Given *given = g_new(Given, 1);
    *given = (Given){flag, g_strdup(value), g_strconcat(place, word, NULL)};
    g_ptr_array_add(givens, given);
}

/* Options of quern's own, with two dashes, go to `own`. */
static gboolean read_words(char **words, const char *place, GPtrArray *givens, GPtrArray *own,
                           GError **error)
{
    while (*words) {
        const char *word = *words++;
        const char *value = is_value(*words) ? *words : NULL;
        if (g_str_has_prefix(word, "--dir=")) {
            add_given(givens, flag_named("dir"), word + strlen("--dir="), place, "--dir");
            continue;
        }
        if (g_str_has_prefix(word, "--") && !g_str_equal(word, "--help") &&
            !g_str_equal(word, "--dir")) {
            g_ptr_array_add(own, g_strdup(word));
            if (value)
                g_ptr_array_add(own, g_strdup(*words++));
            continue;
        }
        const Flag *flag = *word == '-' ? flag_named(word + strspn(word, "-")) : NULL;
        if (!flag)
            return qn_fail(error, QN_ERROR_INPUT,
                           "%s'%s' is no flag of gpuOwl's; see `quern gpuowl -h`", place, word);
        if (flag->takes == VALUE && !value)
            return qn_fail(error, QN_ERROR_INPUT, "%s%s needs a value", place, word);
        add_given(givens, flag, value && flag->takes != NO_VALUE ? *words++ : NULL, place, word);
    }
    return TRUE;
}

/* Splits at spaces outside double quotes, up to a word that starts with #. */
static GStrv split_words(const char *line)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *at = line; *at && *at != '#'; at += strspn(at, " ")) {
        const gboolean quoted = *at == '"' && strchr(at + 1, '"');
        g_autofree char *word =
            quoted ? g_strndup(at + 1, strcspn(at + 1, "\"")) : g_strndup(at, strcspn(at, " "));
        g_strv_builder_add(words, word);
        at += strlen(word) + (quoted ? 2 : 0);
    }
    return g_strv_builder_end(words);
}

/* Puts the file's flags before the flags read so far, which therefore override them. */
static gboolean read_config(const char *folder, GPtrArray **givens, GPtrArray **own,
                            Translation *translation, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "config.txt", NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) file = qn_file_read(path, MAX_CONFIG_BYTES, &failure);
    g_autoptr(QnText) text = file ? qn_text_new(file, path, &failure) : NULL;
    if (!text)
        return qn_error_is(failure, QN_ERROR_MISSING) || qn_fail_with(error, &failure);
    g_autoptr(GPtrArray) flags = g_ptr_array_new_with_free_func(given_free);
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < qn_text_lines(text); i++) {
        const char *line = qn_text_line(text, i);
        g_autofree char *place = g_strdup_printf("%s:%zu: ", path, i + 1);
        g_auto(GStrv) words = split_words(line);
        if (*line == '!')
            translation_remark(translation, "%ssettings for one FFT have no meaning here: %s",
                               place, SELF_TUNED);
        else if (!read_words(words, place, flags, options, error))
            return FALSE;
    }
    g_ptr_array_extend_and_steal(flags, *givens);
    g_ptr_array_extend_and_steal(options, *own);
    *givens = g_steal_pointer(&flags);
    *own = g_steal_pointer(&options);
    return TRUE;
}

static char *help_text(void)
{
    GString *help = g_string_new("Usage: quern gpuowl [-FLAG [VALUE]]... [--OPTION]...\n"
                                 "Takes the flags of gpuOwl and PRPLL, also from config.txt. With "
                                 "no job among them, it works\n"
                                 "through worktodo.txt on one card (quern run). Any other flag of "
                                 "theirs is named in a warning.\n\nFlags:\n");
    for (const Flag *flag = FLAGS; flag->value; flag++) {
        g_auto(GStrv) names = g_strsplit(flag->names, " ", -1);
        g_autofree char *list = g_strjoinv(" -", names);
        g_autofree char *term = g_strconcat(list, " ", flag->value, NULL);
        g_string_append_printf(help, "  -%-30s %s\n", term, flag->words);
    }
    return g_string_free(
        g_string_append(help, "\nExample:\n  quern gpuowl -prp 1257787 -maxAlloc 4G"), FALSE);
}

/* Adds the command, and returns its name. */
static const char *add_command(const GPtrArray *givens, Translation *translation, GError **error)
{
    static const char *const jobs[] = {"prp", "ll", "pm1", "verify", "tune"};
    const Given *job = NULL;
    const char *command = "run";
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        const Given *given = find(givens, jobs[i]);
        if (given && job) {
            qn_error_set(error, QN_ERROR_INPUT,
                         "%s and %s are two jobs; give one, or use " QN_WORK_FILE, job->where,
                         given->where);
            return NULL;
        }
        job = given ? given : job;
        command = !given ? command : g_str_equal(jobs[i], "tune") ? "bench" : jobs[i];
    }
    translation_add(translation, "%s", command);
    const char *dir = value_of(givens, "dir");
    if (g_str_equal(command, "verify") && dir && !g_path_is_absolute(job->value))
        translation_add(translation, "%s/%s", dir, job->value);
    else if (job)
        translation_add(translation, "%s", g_str_equal(command, "bench") ? "prp" : job->value);
    return command;
}

static void leave_out(Translation *translation, const Given *given, const char *why)
{
    translation_remark(translation, "%s%s%s has no meaning here: %s", given->where,
                       given->value ? " " : "", given->value ? given->value : "", why);
}

/* `commands` names the commands that take the option. */
static void pass_on(const GPtrArray *givens, const char *name, const char *option,
                    const char *commands, const char *command, Translation *translation)
{
    const Given *given = find(givens, name);
    if (given && !strstr(commands, command))
        leave_out(translation, given, "it is for other kinds of job");
    else if (given && given->value)
        translation_add(translation, "--%s=%s", option, given->value);
}

static gboolean add_ratio(const GPtrArray *givens, const char *command, Translation *translation,
                          GError **error)
{
    const Given *given = find(givens, "rB2");
    if (!given)
        return TRUE;
    guint place = 0;
    guint place_of_b2 = 0; /* The later of -rB2 and -B2 counts. */
    g_ptr_array_find((GPtrArray *)givens, given, &place);
    g_ptr_array_find((GPtrArray *)givens, find(givens, "B2"), &place_of_b2);
    if (!find(givens, "B1") || place_of_b2 > place || !strstr("run pm1", command)) {
        leave_out(translation, given, "it is for P-1 with -B1 and no later -B2");
        return TRUE;
    }
    uint64_t b1 = 0;
    double ratio = 0;
    if (!qn_bound_parse(find(givens, "B1")->where, value_of(givens, "B1"), QN_MIN_B1, QN_MAX_B1,
                        &b1, error) ||
        !qn_parse_number(given->where, given->value, 1, 1e9, &ratio, error))
        return FALSE;
    translation_add(translation, "--b2=%.0f", ratio * (double)b1);
    return TRUE;
}

static gboolean add_resources(const GPtrArray *givens, Translation *translation, GError **error)
{
    const char *device = value_of(givens, "device");
    translation_add(translation, "--device=%s", device ? device : "0");
    const Given *memory = find(givens, "maxAlloc");
    if (memory) {
        const gboolean is_bare = !memory->value[strspn(memory->value, "0123456789.")];
        g_autofree char *size = g_strconcat(memory->value, is_bare ? "M" : "", NULL);
        if (!qn_parse_size(memory->where, size, &(uint64_t){0}, error))
            return FALSE;
        translation_add(translation, "--vram=%s", size);
    }
    const Given *fft = find(givens, "fft");
    if (fft && qn_parse_size("", fft->value, &(uint64_t){0}, NULL))
        translation_add(translation, "--fft=%s", fft->value);
    else if (fft)
        leave_out(translation, fft, SELF_TUNED);
    return TRUE;
}

static gboolean add_options(const GPtrArray *givens, const char *command, Translation *translation,
                            GError **error)
{
    for (guint i = 0; i < givens->len; i++) {
        const Given *given = givens->pdata[i];
        if (!given->flag->value)
            leave_out(translation, given, given->flag->words);
    }
    if (find(givens, "iters") && !strstr("prp ll", command))
        return qn_fail(error, QN_ERROR_INPUT,
                       "%s needs -prp or -ll; a signal stops other work and saves it",
                       find(givens, "iters")->where);
    pass_on(givens, "iters", "iters", "prp ll", command, translation);
    pass_on(givens, "workers", "max-per-gpu", "run", command, translation);
    pass_on(givens, "user", "user", "run prp ll pm1", command, translation);
    pass_on(givens, "cpu", "computer", "run prp ll pm1", command, translation);
    pass_on(givens, "proof", "proof-power", "run prp", command, translation);
    pass_on(givens, "B1", "b1", "run pm1", command, translation);
    pass_on(givens, "B2", "b2", "run pm1", command, translation);
    if (find(givens, "version"))
        translation_add(translation, "--version");
    return add_ratio(givens, command, translation, error) &&
           add_resources(givens, translation, error);
}

/* With a pool, PRPLL keeps its checkpoints and its present line in its own folder. */
static void note_former_dir(const char *dir, const char *pool, Translation *translation)
{
    g_autofree char *own = qn_path_absolute(dir);
    g_autofree char *shared = qn_path_absolute(pool);
    if (!g_str_equal(own, shared) && qn_owl_has_files(own))
        translation->former_dir = g_steal_pointer(&own);
}

static gboolean translate(char **words, Translation *translation, GError **error)
{
    g_autoptr(GPtrArray) givens = g_ptr_array_new_with_free_func(given_free);
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
    if (!read_words(words, "", givens, own, error))
        return FALSE;
    if (find(givens, "help")) {
        translation->help = help_text();
        return TRUE;
    }
    const char *dir = find(givens, "dir") ? value_of(givens, "dir") : ".";
    if (!read_config(dir, &givens, &own, translation, error))
        return FALSE;
    const char *pool = value_of(givens, "pool");
    if (pool && !read_config(pool, &givens, &own, translation, error))
        return FALSE;
    const char *command = add_command(givens, translation, error);
    if (!command || !add_options(givens, command, translation, error))
        return FALSE;
    const Given *moved = find(givens, "dir");
    if (moved && moved->value != dir)
        leave_out(translation, moved, "config.txt is read from the folder, and cannot name it");
    if (pool)
        note_former_dir(dir, pool, translation);
    translation_add(translation, "--dir=%s", pool ? pool : dir);
    g_ptr_array_extend_and_steal(translation->words, g_steal_pointer(&own));
    return TRUE;
}

const Compat gpuowl_compat = {
    .names = (const char *const[]){"gpuowl", "prpll", NULL},
    .summary = "Take the flags and config.txt of gpuOwl or PRPLL",
    .translate = translate,
};
