/* Keeps one channel's ring in being: adopts the one that is there, and replaces one that is missing, foreign
 * or out of date, once fss has stored all of it. Loop thread only. */
#pragma once

#include "common/channel/readers.h"
#include "common/daemon/daemon.h"

enum channel_state {
    CHANNEL_NEEDS_RING,
    CHANNEL_NEEDS_STORE, /* it has a ring, of which fss may not know */
    CHANNEL_READY,
    CHANNEL_FAILED, /* `problem` says why; it is tried again later */
    CHANNEL_GONE,   /* it is no longer configured, and its ring has been removed */
};

struct channel {
    struct channel *next;
    char name[NAME_SIZE];
    struct daemon *daemon;
    struct path folder;
    enum channel_state state;
    struct ring ring; /* while it needs a ring, the last one if there was any */
    struct readers readers;
    uint64_t seen_head_pos; /* and since when */
    int64_t seen_ns;
    uint64_t roll_digest; /* of the settings under which the next roll was planned */
    bool is_asking;
    struct error problem;
    void (*on_change)(void);
};

struct channel *channel_open(struct daemon *daemon, const char *name, void (*on_change)(void));

/* Takes the next step towards what daemon->config says. */
void channel_tend(struct channel *channel);

static inline bool channel_has_ring(const struct channel *channel)
{
    return channel->state == CHANNEL_NEEDS_STORE || channel->state == CHANNEL_READY;
}
