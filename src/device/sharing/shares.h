/* shares.h: who gets how much of a card. A pure function of the claims on it, so that every process
 * comes to the same answer with no one in charge.
 *
 * Claims are served by age. A task's least is its own for as long as it runs, and what it holds
 * beyond its least is a loan. A younger task may pass a waiting task only if it cannot delay it. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t ticket; /* When the claim was made, in microseconds of the host's monotonic clock. */
    uint32_t place;  /* In the ledger. It settles ties. */
    uint32_t pid;
    uint64_t least, useful;
    uint64_t granted; /* 0 while it waits. */
    uint64_t used;    /* The part of the grant that surely shows in the driver's readings. */
    uint64_t budget;  /* The claim takes nothing that would bring all claims above this sum. */
    char name[36];
    /* The claim could lately have fitted but for other tasks. The memory of a task that has just
     * ended looks like another program's for a moment, and must not go to a younger task. */
    uint32_t reserves;
} QnClaim;

typedef enum {
    QN_SHARE_READY,
    QN_SHARE_LOANS,    /* It fits once others have given back their loans. */
    QN_SHARE_FULL,     /* It fits once other tasks have ended. */
    QN_SHARE_FOREIGN,  /* It fits only once other programs have freed memory. */
    QN_SHARE_RESERVED, /* It would delay an older task that waits. */
} QnShareState;

typedef struct {
    QnShareState state;
    uint64_t bytes;         /* If ready: what it may hold now. */
    gboolean recalled;      /* It holds more than `bytes`, and another task wants the rest. */
    uint64_t free_bytes;    /* What no claim holds. */
    const QnClaim *blocker; /* The largest borrower, or the older task; else NULL. */
} QnShare;

/* The share of claims[self]. `room` is the card's memory, less the reserve and what other programs
 * take. The last `unlent` bytes of the room, or of a budget, are never lent. */
QnShare qn_share_of(const QnClaim *claims, size_t count, size_t self, uint64_t room,
                    uint64_t unlent);
