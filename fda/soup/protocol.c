/* SoupBinTCP for a customer: its listeners, and the set of its connections. */
#include <errno.h>

#include "common/base/memory.h"
#include "common/wire/tcp.h"
#include "fda/gate.h"
#include "fda/soup/connection.h"

enum { MAX_LISTENERS = 4 };

/* Room beyond max_connections, for those that are not logged in. */
enum { SPARE_CONNECTIONS = 2 * GATE_QUEUE_LIMIT };

static struct {
    struct agent *agent;
    struct connection *connections; /* newest first */
    size_t connection_count;
    int listeners[MAX_LISTENERS];
    size_t listener_count;
} soup;

static void free_closed_connections(void)
{
    for (struct connection **link = &soup.connections; *link != NULL;) {
        struct connection *connection = *link;
        if (connection->state == CONNECTION_CLOSED) {
            *link = connection->next;
            soup.connection_count--;
            free(connection);
        } else {
            link = &connection->next;
        }
    }
}

static int64_t deliver(void)
{
    bool has_more = false;
    for (struct connection *connection = soup.connections; connection != NULL;
         connection = connection->next) {
        has_more |= connection_deliver(connection);
    }
    free_closed_connections();
    return has_more ? DUE_NOW : DUE_NEVER;
}

/* Those who never log in, or never leave, must not keep the customer out. */
static void make_way(void)
{
    struct connection *oldest = NULL;
    for (struct connection *connection = soup.connections; connection != NULL;
         connection = connection->next) {
        if (connection->state == CONNECTION_AWAITING_LOGIN || connection->state == CONNECTION_LINGERING) {
            oldest = connection;
        }
    }
    if (oldest != NULL) {
        connection_close(oldest, "too many connections are not logged in");
    }
    free_closed_connections();
}

static void on_listener_ready(void *context, int ready)
{
    (void)ready;
    struct address_text peer;
    int socket = tcp_accept(*(const int *)context, &peer);
    if (socket < 0) {
        return;
    }
    struct connection *connection = connection_open(soup.agent, socket, &peer);
    connection->next = soup.connections;
    soup.connections = connection;
    if (++soup.connection_count > soup.agent->config->max_connections + SPARE_CONNECTIONS) {
        make_way();
    }
}

static void tick(void)
{
    for (struct connection *connection = soup.connections; connection != NULL;
         connection = connection->next) {
        connection_tick(connection);
    }
    soup.agent->deliver();
    uint64_t worst_lag = 0;
    uint64_t replaying = 0;
    for (const struct connection *connection = soup.connections; connection != NULL;
         connection = connection->next) {
        const struct cursor *cursor = connection->cursor;
        if (cursor != NULL) {
            uint64_t lag = agent_lag(soup.agent, &cursor->session, cursor_position(cursor).seq);
            worst_lag = lag > worst_lag ? lag : worst_lag;
            replaying += !cursor_is_live(cursor);
        }
    }
    counter_set(soup.agent->monitor, COUNTER_lag, worst_lag);
    counter_set(soup.agent->monitor, COUNTER_replaying, replaying);
}

static void start(void)
{
    for (size_t i = 0; i < soup.listener_count; i++) {
        watch_open(soup.listeners[i], WATCH_READ, on_listener_ready, &soup.listeners[i]);
    }
}

/* A name such as localhost may also stand for an address that this machine does not have. */
static bool listen_everywhere(const struct address *address, struct error *error)
{
    struct addrinfo *found = tcp_resolve(address, error);
    if (found == NULL) {
        return false;
    }
    int failure = 0;
    for (const struct addrinfo *each = found; each != NULL && soup.listener_count < MAX_LISTENERS;
         each = each->ai_next) {
        soup.listeners[soup.listener_count] = tcp_listen(each);
        if (soup.listeners[soup.listener_count] >= 0) {
            soup.listener_count++;
        } else if (failure != EADDRINUSE) {
            failure = errno;
        }
    }
    freeaddrinfo(found);
    return (soup.listener_count > 0 && failure != EADDRINUSE) ||
           error_set(error, "cannot listen on %s: %s", address_print(address).text, strerror(failure));
}

static bool open_ports(struct agent *agent, struct error *error)
{
    soup.agent = agent;
    return listen_everywhere(&agent->config->listen, error);
}

static const struct counter_label counters[] = {AGENT_COUNTERS(COUNTER_LABEL) SOUP_COUNTERS(COUNTER_LABEL)};

const struct protocol soup_protocol = {
    .counters = counters,
    .counter_count = COUNT_OF(counters),
    .open = open_ports,
    .start = start,
    .deliver = deliver,
    .tick = tick,
};
