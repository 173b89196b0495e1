/* For the shell scripts: writes a.fits, beam.fil, H1.sft and L1.sft, each with a pulsar. */
#include "support/samples.h"
#include "support/sources.h"

int main(void)
{
    write_events(".", BARYCENTRED, &(Source){7000, 2e8, 0.5, 205.4321, -3e-13, 0, 0, 0, 0});
    write_sfts(".", (Recipe){"H1", 240, 1, 1, 0, FALSE});
    write_sfts(".", (Recipe){"L1", 240, 1, 1, 0, FALSE});
    write_beam(".");
    return 0;
}
