/* What a customer's connections share. Loop thread only. */
#pragma once

#include "common/channel/attachment.h"
#include "common/daemon/daemon.h"

#define FDA_COUNTERS(X)                                                                      \
    X(connections, GAUGE, "connections", "Connections that are logged in")                   \
    X(lag, GAUGE, "messages", "Messages that the slowest connection has yet to be sent")     \
    X(replaying, GAUGE, "connections", "Connections that are being served from history")     \
    X(messages, COUNTER, "messages", "Messages sent")                                        \
    X(logins, COUNTER, "logins", "Logins accepted")                                          \
    X(rejections, COUNTER, "logins", "Logins rejected")                                      \
    X(holes, COUNTER, "holes", "Holes at which a connection was closed or a login moved on") \
    X(dropped, COUNTER, "connections", "Connections dropped for garbage, silence or their number")

enum { FDA_COUNTERS(COUNTER_INDEX) };

struct agent {
    struct monitor *monitor;
    const struct customer_config *config;
    struct attachment *attachment;
    struct connection *connections; /* newest first */
    size_t connection_count;
    void (*deliver)(void); /* call when a connection may have something to send */
};
