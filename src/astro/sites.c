#include "astro/sites.h"

#include <glib.h>

/* The places are those of PINT's list of observatories. Programs disagree about SIGPROC's number 9,
 * so it is left out. */
static const QnSite SITES[] = {
    {{"Arecibo", "AO"}, 1, '3', {2390487.080, -5564731.357, 1994720.633}},
    {{"Ooty", "ORT"}, 2, 0, {1442712.95, 6087044.73, 1251052.35}},
    {{"Nancay", "NRT", "NCY", "NC", "NCYOBS", "NUPPI"},
     3,
     'f',
     {4324165.81, 165927.11, 4670132.83}},
    {{"Parkes", "PKS", "PK", "Murriyang"}, 4, '7', {-4554231.5, 2816759.1, -3454036.3}},
    {{"Jodrell", "JB", "Lovell", "JBDFB", "JBROACH", "JBAFB"},
     5,
     '8',
     {3822625.769, -154105.255, 5086486.256}},
    {{"GBT", "GB"}, 6, '1', {882589.289, -4924872.368, 3943729.418}},
    {{"GMRT", "uGMRT", "GM"}, 7, 'r', {1657059.36, 5797913.14, 2073026.71}},
    {{"Effelsberg", "EFF", "EF", "EFFIX"}, 8, 'g', {4033947.146, 486990.898, 4900431.067}},
    {{"SRT", "SR"}, 10, 'z', {4865182.766, 791922.689, 4035137.174}},
    {{"LOFAR", "LF"}, 11, 't', {3826577.462, 461022.624, 5064892.526}},
    {{"VLA", "JVLA", "VL"}, 12, '6', {-1601192.0, -5041981.4, 3554871.4}},
    {{"CHIME", "CH"}, 20, 'y', {-2059166.313, -3621302.972, 4814304.113}},
    {{"FAST", "FA"}, 21, 'k', {-1668557.0, 5506838.0, 2744934.0}},
    {{"MWA", "MW"}, 30, 'u', {-2559454.08, 5095372.14, -2849057.18}},
    {{"MeerKAT", "MK"}, 64, 'm', {5109360.133, 2006852.586, -3238948.127}},
    {{"K7", "KAT-7"}, 65, 0, {5109943.105, 2003650.736, -3239908.320}},
    {{"ATA", "AT"}, 0, 0, {-2524263.18, -4123529.78, 4147966.36}},
    {{"WSRT", "WS", "WT"}, 0, 'i', {3828445.659, 445223.6, 5064921.568}},
    {{"LWA1", "LW", "LWA"}, 0, 'x', {-1602196.6, -5042313.47, 3553971.51}},
    {{"Hobart", "HO"}, 0, '4', {-3950077.96, 2522377.31, -4311667.52}},
    {{"MOST", "MO"}, 0, 'e', {-4483311.64, 2648815.92, -3671909.31}},
    {{"GB140", "G1", "GB 140FT", "GB43m", "NRAO20"}, 0, 'a', {882872.57, -4924552.73, 3944154.92}},
    {{"JB42", "JB_42FT"}, 0, 0, {3822294.825, -153862.275, 5085987.071}},
    {{"JBMK2", "JB_MKII", "J2"}, 0, 'h', {3822846.76, -153802.28, 5086285.9}},
    {{"Nanshan", "UAO", "NS"}, 0, 0, {228310.702, 4631922.905, 4367064.059}},
    {{"Hartebeesthoek", "HART"}, 0, 0, {5085442.78, 2668263.483, -2768697.034}},
};

const QnSite *qn_site_named(const char *name)
{
    for (const QnSite *site = SITES; site < SITES + G_N_ELEMENTS(SITES); site++) {
        for (size_t i = 0; i < G_N_ELEMENTS(site->names) && site->names[i]; i++) {
            if (g_ascii_strcasecmp(site->names[i], name) == 0)
                return site;
        }
    }
    return NULL;
}

const QnSite *qn_site_of_sigproc(int32_t id)
{
    for (size_t i = 0; id != 0 && i < G_N_ELEMENTS(SITES); i++) {
        if (SITES[i].sigproc_id == id)
            return &SITES[i];
    }
    return NULL;
}

const QnSite *qn_site_of_tempo(const char *word)
{
    for (size_t i = 0; strlen(word) == 1 && i < G_N_ELEMENTS(SITES); i++) {
        if (SITES[i].tempo_code == g_ascii_tolower(*word))
            return &SITES[i];
    }
    return qn_site_named(word);
}
