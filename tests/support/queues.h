/* queues.h: fills a folder's queue and watches it, through the program as a user would. */
#pragma once

#include "support/program.h"

#define ONE_DEVICE "POCL_DEVICES=pthread POCL_MEMORY_LIMIT=1 "
#define TWO_DEVICES "'POCL_DEVICES=pthread pthread' POCL_MEMORY_LIMIT=1 POCL_MAX_PTHREAD_COUNT=1 "

/* A program that runs until the file "go" exists. */
#define UNTIL_GO "sh -c 'until test -e go; do sleep 0.02; done'"

/* Runs `quern add` with these words, and returns the id. */
json_int_t add_job(const char *dir, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Writes an app_config.xml with one app, and these tags in it. */
void configure_app(const char *dir, const char *app, const char *tags);
#define SHARE(gpus) "<gpu_versions><gpu_usage>" gpus "</gpu_usage></gpu_versions>"

json_t *read_status(const char *dir);
/* Of the job with that id, in a queue that has lost none. */
const json_t *job_in(const json_t *status, json_int_t id);

/* `want` has the first letter of each job's state. */
void assert_states(const char *dir, const char *want);
void await_states(const char *dir, const char *want);

/* These two wait for it, and the second returns the value. */
void await_reason(const char *dir, json_int_t id, const char *part);
json_int_t await_key(const char *dir, json_int_t id, const char *key);

void await_file(const char *dir, const char *name);

/* Stops a run with SIGTERM. */
void stop_run(Quern *run);

/* Waits until this process has no descendant left. Call adopt_orphans before starting any. */
void adopt_orphans(void);
void assert_no_process_is_left(void);
