/* Preloaded into quern, this stands for a driver that blocks inside a call and never comes back. */
#include <unistd.h>

int clEnqueueCopyBuffer(void);

int clEnqueueCopyBuffer(void)
{
    for (;;)
        pause();
}
