/* channel.h: what a supervisor and a worker say to each other, over a link that keeps messages
 * whole. Both are the same program, so a message is a struct, with some strings after it. */
#pragma once

#include "base/error.h"
#include "base/runtime.h"
#include "queue/entry.h"

#define QN_HEARTBEAT_S 0.25

typedef struct {
    QnJobKind kind;
    uint64_t ticket;  /* The job's place in line for memory, or 0. */
    gboolean patient; /* The job is to wait for a full disk to have room. */
    uint64_t vram;    /* The fields from here on are for a program. */
    double silence_s;
    gboolean takes_cards; /* The program is to have its cards to itself. */
    gboolean joins_cards; /* It shares them, and its memory is not known. */
    gboolean has_environment;
} QnOrder;

/* The strings of an order. */
enum {
    QN_ORDER_TOKEN,
    QN_ORDER_COMMAND,
    QN_ORDER_MORE_WORDS, /* From app_config.xml, quoted. */
    QN_ORDER_PROGRAM,
    QN_ORDER_CARDS, /* The ids of a program's cards, one on each line. */
    QN_ORDER_TEXTS,
};

typedef enum {
    QN_STAGE_STARTING,
    QN_STAGE_WAITING, /* For memory. */
    QN_STAGE_STEPPING,
    QN_STAGE_CHECKING,
    QN_STAGE_RUNNING, /* A program, of which no more is known. */
    QN_STAGE_SUSPENDED,
} QnStage;

/* How a job stands. Its strings are its task's name, its unit, and what it waits for. */
typedef struct {
    QnStage stage;
    gboolean compiling;   /* A job of the worker compiles, which can hold this job up. */
    double idle_s;        /* The time since the job's last sign of life. */
    double timeout_s;     /* The limit of idle_s. */
    uint64_t first, done; /* Units when it began to step, and now. */
    uint64_t total;
    gboolean is_off_card; /* The rest of the job needs no device. */
    gboolean is_epilogue; /* The units belong to a phase after the job's main work. */
    uint64_t stretches;   /* Runs of steps, each of which ends in a check. */
    double lead_in_s;     /* The time before the job's first step. */
    double stepped_at_s;
    double unit_s, slowdown;
    uint64_t rollbacks;
    uint64_t least_vram, granted_vram;
    uint64_t host_bytes;  /* A task's plan, or a program's resident size. */
    gboolean often_waits; /* The task waits for its card between its launches, as searches do. */
} QnHeartbeat;

enum {
    QN_HEARTBEAT_TASK,
    QN_HEARTBEAT_UNIT,
    QN_HEARTBEAT_WAIT,
};

typedef enum {
    QN_END_DONE,    /* A task's receipt is there, unless its line has gone. */
    QN_END_ERROR,   /* QnEnd.code says which error. */
    QN_END_NO_ROOM, /* The memory is not to be had just now. */
    QN_END_FAILED,  /* The job failed for a reason of its own. */
    QN_END_FAULT,   /* The job failed, and a restart may help. */
} QnEndKind;

/* The message's string is the reason. */
typedef struct {
    QnEndKind kind;
    QnErrorCode code;
} QnEnd;

typedef enum {
    QN_MESSAGE_START,
    QN_MESSAGE_STOP,
    QN_MESSAGE_HEARTBEAT,
    QN_MESSAGE_LOG,
    QN_MESSAGE_END,
    QN_MESSAGE_SUSPEND, /* This message and the next are only for an exec runner. */
    QN_MESSAGE_CONTINUE,
} QnMessageType;

typedef struct {
    QnMessageType type;
    int64_t job;
    union {
        QnOrder order;
        QnHeartbeat heartbeat;
        QnLogLevel level;
        QnEnd end;
    };
    const char *texts[QN_ORDER_TEXTS]; /* Texts that are left NULL arrive empty. */
} QnMessage;

/* Messages that the other end has no room for yet are kept, except for heartbeats. Sending is safe
 * from several threads, and nothing here waits. */
typedef struct QnChannel QnChannel;

QnChannel *qn_channel_new(QnFd fd); /* Takes `fd`. */
void qn_channel_free(QnChannel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnChannel, qn_channel_free)

QnFd qn_channel_fd(const QnChannel *channel); /* -1 once the channel is closed. */

void qn_channel_send(QnChannel *channel, const QnMessage *message);
/* Tries the kept messages again. TRUE if none is left. */
gboolean qn_channel_flush(QnChannel *channel);

/* The next message, or NULL. Free it, strings and all, with g_free. A message that makes no sense
 * counts as the closing of the channel. */
QnMessage *qn_channel_receive(QnChannel *channel);
/* Sleeps until a message is there, for `seconds` at most. */
void qn_channel_await(const QnChannel *channel, double seconds);
gboolean qn_channel_is_closed(const QnChannel *channel);

/* Tells the other end that no more will come. */
void qn_channel_hang_up(QnChannel *channel);

/* A worker's report on how a job ended. `error` may be NULL. */
void qn_channel_send_end(QnChannel *channel, int64_t job, QnEndKind kind, const GError *error);
void qn_channel_send_log(QnChannel *channel, int64_t job, QnLogLevel level, const char *text);
