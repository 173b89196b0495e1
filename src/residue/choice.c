/* choice.c: the option --fft. */
#include "base/error.h"
#include "base/units.h"
#include "residue/engine.h"

enum {
    MAX_LENGTH = 96 << 20,
};

/* A length is written as a size is, but may be a bare number. */
static gboolean parse_length(const char *text, QnRingChoice *choice, GError **error)
{
    uint64_t words = 0;
    if ((!qn_parse_uint("", text, 1, MAX_LENGTH, &words, NULL) &&
         !qn_parse_size("", text, &words, NULL)) ||
        words > MAX_LENGTH)
        return qn_fail(error, QN_ERROR_INPUT,
                       "'%s' is neither a length up to %dM, such as 7680K, nor `integer`, nor a "
                       "shape from `quern bench`",
                       text, MAX_LENGTH >> 20);
    choice->min_words = (uint32_t)words;
    return TRUE;
}

static gboolean parse_fft(const char *fft, QnRingChoice *choice, GError **error)
{
    choice->has_shape = strchr(fft, ':') != NULL;
    choice->integer = g_ascii_strcasecmp(fft, "integer") == 0;
    return choice->integer || (choice->has_shape ? qn_shape_parse(fft, &choice->shape, error)
                                                 : parse_length(fft, choice, error));
}

static gboolean check_fft(QnOptionValue *value, const char *what, GError **error)
{
    if (parse_fft(value->text, &(QnRingChoice){.min_words = 0}, error))
        return TRUE;
    g_prefix_error(error, "%s: ", what);
    return FALSE;
}

const QnOption qn_fft_options[] = {
    {"fft", "LENGTH",
     "the transform: a least length such as 8M, `integer`, or a shape from `quern bench`",
     .parse = check_fft},
    {0},
};

gboolean qn_fft_option_parse(const QnArgs *args, QnRingChoice *choice, GError **error)
{
    const char *fft = qn_args_get(args, "fft");
    return !fft || (parse_fft(fft, choice, error) && qn_ring_choice_is_sound(choice, error));
}

gboolean qn_ring_choice_is_sound(const QnRingChoice *choice, GError **error)
{
    const QnModulus *modulus = &choice->modulus;
    const QnShape *shape = &choice->shape;
    if (!choice->has_shape || !modulus->base ||
        qn_layout_fit(modulus, shape, &(QnLayout){.words = 0}))
        return TRUE;
    if (!modulus->p || qn_field_is_fermats(shape->field))
        return qn_fail(error, QN_ERROR_INPUT,
                       "--fft: %s does not take this number; `quern bench` prints shapes that do",
                       qn_shape_name(shape).text);
    if (qn_shape_max_exponent(shape) == 0)
        return qn_fail(
            error, QN_ERROR_INPUT,
            "--fft: too few primes suit the length of %s; take another length, or fewer primes",
            qn_shape_name(shape).text);
    return qn_fail(error, QN_ERROR_INPUT, "--fft: %s has %s words, too %s for the exponent %u",
                   qn_shape_name(shape).text, qn_length_name(qn_shape_words(shape)).text,
                   modulus->p > qn_shape_max_exponent(shape) ? "few" : "many", modulus->p);
}
