/* NVIDIA's management library, for the card of mock_driver.c. The file "taken" has the id of a
 * process and the MiB that it is to seem to take. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint32_t version;
    uint64_t total, reserved, free, used;
} Memory;

typedef struct {
    uint32_t pid;
    uint64_t bytes;
    uint32_t instances[2];
} Process;

int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetHandleByUUID(const char *name, void **card);
int nvmlDeviceGetHandleByPciBusId_v2(const char *name, void **card);
int nvmlDeviceGetMemoryInfo_v2(void *card, Memory *memory);
int nvmlDeviceGetComputeRunningProcesses_v3(void *card, uint32_t *count, Process *processes);

static Process taken(void)
{
    char line[64] = "";
    FILE *file = fopen("taken", "re");
    if (file) {
        (void)!fgets(line, sizeof line, file);
        fclose(file);
    }
    char *rest = NULL;
    const uint32_t pid = (uint32_t)strtoul(line, &rest, 10);
    return (Process){.pid = pid, .bytes = strtoull(rest, NULL, 10) << 20};
}

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlShutdown(void)
{
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *name, void **card)
{
    return nvmlDeviceGetHandleByPciBusId_v2(name, card);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *name, void **card)
{
    *card = (void *)name;
    return 0;
}

int nvmlDeviceGetMemoryInfo_v2(void *card, Memory *memory)
{
    (void)card;
    *memory = (Memory){.total = 8UL << 30, .free = (8UL << 30) - taken().bytes};
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *card, uint32_t *count, Process *processes)
{
    (void)card;
    *processes = taken();
    *count = processes->pid != 0;
    return 0;
}
