/* The reorder buffer: copies of packets that cannot be published yet, lowest number first. */
#pragma once

#include "slr/sequencer/packet.h"

struct held {
    struct packet **heap;
    size_t count;
    size_t capacity;
    size_t bytes;
    uint64_t since_offset; /* no packet here lies earlier in its capture */
};

void held_add(struct held *held, const struct packet *packet);

static inline const struct packet *held_first(const struct held *held)
{
    return held->count > 0 ? held->heap[0] : NULL;
}

void held_drop_first(struct held *held);

/* Drops the packets that start at `seq` or later, and returns how many. */
size_t held_drop_from(struct held *held, uint64_t seq);
