#include "base/lengths.h"

#include <string.h>

static const QnLengthUnit UNITS[][2] = {
    {{"pc", 1, FALSE}, {"pc/h", 1, TRUE}},
    {{"kpc", 1e3, FALSE}, {"kpc/h", 1e3, TRUE}},
    {{"Mpc", 1e6, FALSE}, {"Mpc/h", 1e6, TRUE}},
    {{"Gpc", 1e9, FALSE}, {"Gpc/h", 1e9, TRUE}},
};

#define OVER_H "(little)?h(\\^|\\*\\*)?[({]?-1[)}]?"

const QnLengthUnit *qn_length_unit_named(const char *text)
{
    g_autofree char *lower = g_ascii_strdown(text ? text : "", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS) && strstr(lower, "pc"); i++) {
        const char *name = UNITS[i][0].name; /* A "c" before it stands for comoving. */
        g_autofree char *plain = g_strdup_printf("^c?%s$", name);
        g_autofree char *over_h = g_strdup_printf(
            "^(c?%s( ?/ ?(little)?h|[ .*]?" OVER_H ")|" OVER_H "[ .*]?c?%s)$", name, name);
        if (g_regex_match_simple(plain, text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return &UNITS[i][0];
        if (g_regex_match_simple(over_h, text, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return &UNITS[i][1];
    }
    return NULL;
}
