/* The feed delivery agent: serves one customer's connections from one attachment to its channel. */
#include <errno.h>

#include "common/base/memory.h"
#include "common/wire/tcp.h"
#include "fda/connection.h"
#include "fda/gate.h"

enum { MAX_LISTENERS = 4, ATTACH_TIMEOUT_NS = 250 * NS_PER_MS };

/* Room beyond max_connections, for those that are not logged in. */
enum { SPARE_CONNECTIONS = 2 * GATE_QUEUE_LIMIT };

static struct agent agent;

static struct {
    struct daemon *daemon;
    struct timer *again;
    int listeners[MAX_LISTENERS];
    size_t listener_count;
} fda;

static void free_closed_connections(void)
{
    for (struct connection **link = &agent.connections; *link != NULL;) {
        struct connection *connection = *link;
        if (connection->state == CONNECTION_CLOSED) {
            *link = connection->next;
            agent.connection_count--;
            free(connection);
        } else {
            link = &connection->next;
        }
    }
}

static void deliver(void)
{
    uint64_t sent_before = counter_get(agent.monitor, COUNTER_messages);
    bool has_more = false;
    attachment_tend(agent.attachment);
    for (struct connection *connection = agent.connections; connection != NULL;
         connection = connection->next) {
        has_more |= connection_deliver(connection);
    }
    free_closed_connections();
    bool may_spin = agent.config->spin_ns > 0 && counter_get(agent.monitor, COUNTER_messages) != sent_before;
    if (has_more || (may_spin && attachment_poll(agent.attachment, agent.config->spin_ns)) ||
        !attachment_may_sleep(agent.attachment)) {
        timer_start(fda.again, 0);
    }
}

static void on_again(void *context)
{
    (void)context;
    deliver();
}

static void on_channel_ready(void *context, int ready)
{
    (void)ready;
    on_again(context);
}

/* Those who never log in, or never leave, must not keep the customer out. */
static void make_way(void)
{
    struct connection *oldest = NULL;
    for (struct connection *connection = agent.connections; connection != NULL;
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
    struct connection *connection = connection_open(&agent, socket, &peer);
    connection->next = agent.connections;
    agent.connections = connection;
    if (++agent.connection_count > agent.config->max_connections + SPARE_CONNECTIONS) {
        make_way();
    }
}

static uint64_t lag_of(const struct cursor *cursor, const struct tail *tail)
{
    struct position at = cursor_position(cursor);
    struct session session = cursor->session;
    ring_session(&agent.attachment->ring, tail, at.session, &session);
    uint64_t end_seq = at.session == tail->next.session ? tail->next.seq : session.end_seq;
    return at.seq > 0 && end_seq > at.seq ? end_seq - at.seq : 0;
}

static void tick(void)
{
    if (agent.attachment == NULL) {
        return;
    }
    for (struct connection *connection = agent.connections; connection != NULL;
         connection = connection->next) {
        connection_tick(connection);
    }
    deliver();
    struct tail tail = ring_tail(&agent.attachment->ring);
    uint64_t worst_lag = 0;
    uint64_t replaying = 0;
    for (const struct connection *connection = agent.connections; connection != NULL;
         connection = connection->next) {
        if (connection->cursor != NULL) {
            uint64_t lag = lag_of(connection->cursor, &tail);
            worst_lag = lag > worst_lag ? lag : worst_lag;
            replaying += !cursor_is_live(connection->cursor);
        }
    }
    counter_set(agent.monitor, COUNTER_lag, worst_lag);
    counter_set(agent.monitor, COUNTER_replaying, replaying);
}

static bool attach(struct error *error)
{
    const char *channel = agent.config->channel->name;
    agent.attachment = attachment_open(&fda.daemon->site, channel, ATTACH_SHARED, ATTACH_TIMEOUT_NS, error);
    if (agent.attachment == NULL) {
        return false;
    }
    watch_open(agent.attachment->events_fd, WATCH_READ, on_channel_ready, NULL);
    for (size_t i = 0; i < fda.listener_count; i++) {
        watch_open(fda.listeners[i], WATCH_READ, on_listener_ready, &fda.listeners[i]);
    }
    daemon_set_ready(fda.daemon);
    return true;
}

/* A name such as localhost may also stand for an address that this machine does not have. */
static bool listen_everywhere(const struct address *address, struct error *error)
{
    struct addrinfo *found = tcp_resolve(address, error);
    if (found == NULL) {
        return false;
    }
    int failure = 0;
    for (const struct addrinfo *each = found; each != NULL && fda.listener_count < MAX_LISTENERS;
         each = each->ai_next) {
        fda.listeners[fda.listener_count] = tcp_listen(each);
        if (fda.listeners[fda.listener_count] >= 0) {
            fda.listener_count++;
        } else if (failure != EADDRINUSE) {
            failure = errno;
        }
    }
    freeaddrinfo(found);
    return (fda.listener_count > 0 && failure != EADDRINUSE) ||
           error_set(error, "cannot listen on %s: %s", address_print(address).text, strerror(failure));
}

static bool start(struct daemon *daemon, struct error *error)
{
    fda.daemon = daemon;
    agent = (struct agent){.monitor = &daemon->monitor, .deliver = deliver};
    agent.config = config_customer(daemon->config, daemon->process.name);
    if (agent.config == NULL) {
        return error_set(error, "there is no customer %s", daemon->process.name);
    }
    fda.again = timer_open(on_again, NULL);
    daemon_await_channel(daemon, agent.config->channel->name, attach);
    return listen_everywhere(&agent.config->listen, error);
}

int main(int argc, char **argv)
{
    static const struct counter_label counters[] = {FDA_COUNTERS(COUNTER_LABEL)};
    static const struct daemon_parts parts = {
        .role = ROLE_FDA,
        .summary = "Delivers the feed to customer NAME. Started by dfh run.",
        .counters = counters,
        .counter_count = COUNT_OF(counters),
        .start = start,
        .tick = tick,
    };
    return daemon_main(&parts, argc, argv);
}
