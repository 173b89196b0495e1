/* forecast.h: which tasks a BOINC client would start, and why not the others. */
#pragma once

#include "boinc/client.h"

typedef enum {
    QN_FATE_RUNS,
    QN_FATE_HELD,        /* The task is not ready, or its settings can never be met. */
    QN_FATE_LIMITED,     /* The verdict names the limit. */
    QN_FATE_ROUNDED_OUT, /* The task's share would fit in exact arithmetic. */
    QN_FATE_PASSED_OVER, /* The task would fit beside the tasks that run. */
} QnFate;

typedef struct {
    QnFate fate;
    QnVerdict verdict;  /* Judged beside the running tasks. Its cards index client->gpus. */
    gboolean hoards;    /* The task waits, but was given a share of a GPU. */
    const char *reason; /* NULL if the task runs. The client owns the string. */
} QnProspect;

/* An array with a prospect for each task of a settled client. Free with g_free. */
QnProspect *qn_forecast(QnClient *client);

/* Adds a warning wherever the prospects leave a GPU idle, or depend on the client's version. */
void qn_forecast_advise(QnClient *client, const QnProspect *prospects);
