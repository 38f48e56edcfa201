/* What every customer protocol is given, and what it must provide. Loop thread only. */
#pragma once

#include "common/channel/cursor.h"
#include "common/daemon/daemon.h"

/* A protocol's own counters follow these. */
#define AGENT_COUNTERS(X)                                                            \
    X(lag, GAUGE, "messages", "Messages that the slowest stream has yet to be sent") \
    X(replaying, GAUGE, "streams", "Streams that are being served from history")     \
    X(messages, COUNTER, "messages", "Messages sent")

enum { AGENT_COUNTERS(COUNTER_INDEX) AGENT_COUNTER_COUNT };

/* Times by the monotonic clock, for what is due. */
#define DUE_NOW INT64_C(0)
#define DUE_NEVER INT64_MAX

struct agent {
    struct monitor *monitor;
    const struct customer_config *config;
    struct attachment *attachment; /* NULL until the protocol's `start` */
    void (*deliver)(void);         /* call when there may be something to send */
};

struct protocol {
    const struct counter_label *counters;
    size_t counter_count;
    bool (*open)(struct agent *agent, struct error *error); /* takes its ports */
    void (*start)(void);                                    /* the channel is attached */

    /* Sends a bounded amount, and returns when it is due again if neither the channel nor a socket stirs. */
    int64_t (*deliver)(void);
    void (*tick)(void);
    void (*stop)(void); /* may be NULL */
};

extern const struct protocol soup_protocol;
extern const struct protocol mold_protocol;

/* How many messages of `session` lie from number `seq` on. */
uint64_t agent_lag(const struct agent *agent, const struct session *session, uint64_t seq);
