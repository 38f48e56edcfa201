/* The requests that await an answer. Each requesting address has a queue and a rate of its own, and they take
 * turns. One that asks too fast is slowed before it is dropped, since a receiver takes long to ask again.
 * Reads no clock. */
#pragma once

#include "common/wire/mold.h"
#include "common/wire/udp.h"
#include "fda/mold/allowance.h"

enum {
    MOST_REQUESTERS = 256, /* at one moment */
    MOST_WAITING_REQUESTS = 256,
    REQUEST_LIFE_NS = NS_PER_S,
    REQUEST_BURST_NS = 10 * NS_PER_MS,
};

struct request {
    struct mold_header wanted;
    union endpoint from;
    union endpoint to; /* our address that was asked, without the port */
    int64_t recv_ns;
    uint64_t tried_epoch; /* it is passed over while this is the epoch */
};

struct requester {
    union endpoint host;
    struct allowance allowance;
    size_t count;
    struct request requests[MOST_WAITING_REQUESTS]; /* oldest first */
};

struct request_queue {
    uint64_t rate; /* set by the owner; the rest starts as zeros */
    size_t waiting_count;
    size_t turn;
    size_t requester_count;
    struct requester *requesters[MOST_REQUESTERS];
};

void request_queue_fini(struct request_queue *queue);

/* False if there is no room for it. */
bool request_queue_add(struct request_queue *queue, const struct request *request);

/* The request whose turn it is, which stays in the queue; NULL if none may be answered now. */
struct request *request_queue_next(struct request_queue *queue, uint64_t epoch, int64_t now_ns);

/* Takes out the request that request_queue_next() has just given, and charges its requester. */
void request_queue_finish(struct request_queue *queue, struct request *request, int64_t now_ns);

/* When request_queue_next() will give one; INT64_MAX if only a new epoch or request can bring that about. */
int64_t request_queue_due_ns(const struct request_queue *queue, uint64_t epoch);

/* Drops those that have outlived REQUEST_LIFE_NS, and returns how many. */
size_t request_queue_expire(struct request_queue *queue, int64_t now_ns);
