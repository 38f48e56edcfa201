/* One SoupBinTCP connection of a customer. It takes from its cursor only when its socket has taken all that
 * it had, so a stalled customer holds one buffer and no more. Loop thread only. */
#pragma once

#include "common/channel/cursor.h"
#include "common/config/address.h"
#include "common/wire/soup_inbox.h"
#include "fda/agent.h"
#include "fda/outbox.h"

#define SOUP_COUNTERS(X)                                                                     \
    X(connections, GAUGE, "connections", "Connections that are logged in")                   \
    X(logins, COUNTER, "logins", "Logins accepted")                                          \
    X(rejections, COUNTER, "logins", "Logins rejected")                                      \
    X(holes, COUNTER, "holes", "Holes at which a connection was closed or a login moved on") \
    X(dropped, COUNTER, "connections", "Connections dropped for garbage, silence or their number")

enum { BEFORE_SOUP_COUNTERS = AGENT_COUNTER_COUNT - 1, SOUP_COUNTERS(COUNTER_INDEX) };

enum connection_state {
    CONNECTION_AWAITING_LOGIN,
    CONNECTION_CHECKING_PASSWORD,
    CONNECTION_FINDING_START,
    CONNECTION_STREAMING,
    CONNECTION_SAYING_GOODBYE,
    CONNECTION_LINGERING, /* closing with input unread would reset it, and could cost the peer the last bytes
                           */
    CONNECTION_CLOSED,    /* its agent frees it */
};

struct connection {
    struct connection *next;
    struct agent *agent;
    enum connection_state state;
    int socket;
    struct watch *watch;
    struct cursor *cursor;
    bool is_lending; /* the outbox holds the cursor's bytes */
    bool is_blocked;
    unsigned ticks_since_sent;
    unsigned ticks_since_heard;
    struct soup_packet greeting;
    struct soup_packet signal; /* a heartbeat */
    struct soup_packet farewell;
    struct soup_inbox inbox;
    struct address_text peer;
    struct outbox outbox;
};

/* Takes over `socket`. */
struct connection *connection_open(struct agent *agent, int socket, const struct address_text *peer);

/* `why` is for the log; NULL where the peer left in the ordinary way. */
void connection_close(struct connection *connection, const char *why);

/* Sends a bounded amount. True if it has more that it could send now. */
bool connection_deliver(struct connection *connection);

void connection_tick(struct connection *connection);
