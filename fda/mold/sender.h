/* Puts a stream's packets on the network. What the kernel does not take is tried again, so a full buffer or
 * a missing route delays the stream and drops nothing. */
#pragma once

#include "common/wire/udp.h"
#include "fda/mold/stream.h"

struct sender {
    struct agent *agent;
    int socket;
    union endpoint to;
    struct progress sent;
    size_t first_unsent;
    int failure; /* the errno of the last attempt, or 0 */
    int64_t failing_since_ns;
    int64_t retry_ns;
    struct batch batch;
};

bool sender_open(struct sender *sender, struct agent *agent, struct error *error);

/* Sends at most one batch, and returns when it is due again. */
int64_t sender_deliver(struct sender *sender, struct stream *stream, int64_t now_ns);

void sender_tick(struct sender *sender, int64_t now_ns);
