/* telescopes.c: the names that PRESTO knows telescopes by, and SIGPROC's numbers for them. */
#include "workloads/radio/files/formats.h"

/* Programs disagree about the number 9, so it is left out. */
static const struct {
    int32_t id;
    const char *names[4]; /* PRESTO's comes first. */
} TELESCOPES[] = {
    {1, {"Arecibo", "AO"}},
    {2, {"Ooty"}},
    {3, {"Nancay", "NRT", "NCY"}},
    {4, {"Parkes", "PKS", "PK", "Murriyang"}},
    {5, {"Jodrell", "JB", "Lovell"}},
    {6, {"GBT", "GB"}},
    {7, {"GMRT", "uGMRT"}},
    {8, {"Effelsberg", "EFF", "EF"}},
    {10, {"SRT"}},
    {11, {"LOFAR"}},
    {12, {"VLA", "JVLA"}},
    {20, {"CHIME"}},
    {21, {"FAST"}},
    {30, {"MWA"}},
    {64, {"MeerKAT", "MK"}},
    {65, {"K7", "KAT-7"}},
};

static gboolean is_named(const char *const names[4], const char *name)
{
    for (size_t i = 0; i < 4 && names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return TRUE;
    }
    return FALSE;
}

void qn_telescope_settle(QnRecording *recording)
{
    for (size_t i = 0; i < G_N_ELEMENTS(TELESCOPES); i++) {
        if (recording->telescope_id == TELESCOPES[i].id ||
            is_named(TELESCOPES[i].names, recording->telescope)) {
            recording->telescope_id = TELESCOPES[i].id;
            qn_name_copy(recording->telescope, TELESCOPES[i].names[0]);
        }
    }
}
