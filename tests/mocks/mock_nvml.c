/* NVIDIA's management library, for the card of mock_driver.c. The file "taken" has the id of a
 * process and the MiB that it is to seem to take, and the file "temperature" has degrees. Only a
 * MIG slice, of 2 GiB, is known by a UUID. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
int nvmlDeviceGetTemperature(void *card, int sensor, uint32_t *celsius);

enum {
    LINE_BYTES = 64,
    NOT_FOUND = 6,
};

static const char SLICE[] = "slice";

static void read_line(const char *name, char *line)
{
    FILE *file = fopen(name, "re");
    if (file) {
        (void)!fgets(line, LINE_BYTES, file);
        fclose(file);
    }
}

int nvmlDeviceGetTemperature(void *card, int sensor, uint32_t *celsius)
{
    (void)card, (void)sensor;
    char line[LINE_BYTES] = "";
    read_line("temperature", line);
    *celsius = (uint32_t)strtoul(line, NULL, 10);
    return *line ? 0 : NOT_FOUND;
}

static Process taken(void)
{
    char line[LINE_BYTES] = "";
    read_line("taken", line);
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
    *card = (void *)SLICE;
    return strncmp(name, "MIG-", strlen("MIG-")) == 0 ? 0 : NOT_FOUND;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *name, void **card)
{
    *card = (void *)name;
    return 0;
}

int nvmlDeviceGetMemoryInfo_v2(void *card, Memory *memory)
{
    const uint64_t total = (card == SLICE ? 2UL : 8UL) << 30;
    *memory = (Memory){.total = total, .free = total - taken().bytes};
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *card, uint32_t *count, Process *processes)
{
    (void)card;
    *processes = taken();
    *count = processes->pid != 0;
    return 0;
}
