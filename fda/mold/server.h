/* The request server: admits requests, queues them, and sends their answers. Loop thread only. */
#pragma once

#include "fda/mold/answer.h"
#include "fda/mold/request_queue.h"

struct server {
    struct agent *agent;
    int socket;
    struct watch *watch;
    struct allowance allowance; /* of bytes, for all requesters together */
    struct request_queue queue;
    struct recall recall;
    uint8_t answer[MOLD_LARGEST_PACKET];
};

bool server_open(struct server *server, struct agent *agent, struct error *error);
void server_start(struct server *server); /* once the channel is attached */

/* Answers a bounded number of requests, and returns when it is due again. */
int64_t server_deliver(struct server *server, const struct progress *sent, int64_t now_ns);

void server_tick(struct server *server, int64_t now_ns);
