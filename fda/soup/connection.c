#include "fda/soup/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

#include "common/base/memory.h"
#include "common/wire/tcp.h"
#include "fda/gate.h"

enum { SENDS_PER_TURN = 4, HEARTBEAT_TICKS = NS_PER_S / DAEMON_TICK_NS };

/* After this many refusals one in so many is logged, since anyone who can connect can cause them. */
enum { LOGGED_REFUSALS = 100 };

static void count(const struct connection *connection, int counter, uint64_t amount)
{
    counter_add(connection->agent->monitor, counter, amount);
}

static void note_refusal(const struct connection *connection, int counter, const char *what, const char *why)
{
    count(connection, counter, 1);
    uint64_t total = counter_get(connection->agent->monitor, counter);
    if (total <= LOGGED_REFUSALS || total % LOGGED_REFUSALS == 0) {
        log_line("%s %s: %s", what, connection->peer.text, why);
    }
}

static bool is_logged_in(enum connection_state state)
{
    return state == CONNECTION_FINDING_START || state == CONNECTION_STREAMING;
}

static void enter(struct connection *connection, enum connection_state state)
{
    count(connection, COUNTER_connections, (uint64_t)is_logged_in(state) - is_logged_in(connection->state));
    connection->state = state;
    connection->ticks_since_heard = 0;
    if (!is_logged_in(state) && connection->cursor != NULL) {
        cursor_close(connection->cursor);
        connection->cursor = NULL;
    }
}

void connection_close(struct connection *connection, const char *why)
{
    if (why != NULL) {
        note_refusal(connection, COUNTER_dropped, "dropping", why);
    } else if (connection->state == CONNECTION_STREAMING) {
        log_line("%s has left", connection->peer.text);
    }
    enter(connection, CONNECTION_CLOSED);
    watch_close(&connection->watch);
    file_close(&connection->socket);
}

static void post(struct connection *connection, struct soup_packet *slot, struct soup_packet packet)
{
    *slot = packet;
    outbox_add(&connection->outbox, slot->bytes, slot->size);
}

static void reject(struct connection *connection, enum soup_rejection reason, const char *why)
{
    note_refusal(connection, COUNTER_rejections, "rejecting", why);
    post(connection, &connection->greeting, soup_rejected(reason));
    enter(connection, CONNECTION_SAYING_GOODBYE);
}

static void accept_login(struct connection *connection, uint64_t seq)
{
    const char *session = connection->cursor->session.name;
    log_line("%s logs in to session %s at number %" PRIu64, connection->peer.text, session, seq);
    count(connection, COUNTER_logins, 1);
    post(connection, &connection->greeting, soup_accepted(session, seq));
    enter(connection, CONNECTION_STREAMING);
}

static void post_messages(struct connection *connection, struct delivery *delivery)
{
    uint64_t total = 0;
    do {
        outbox_add(&connection->outbox, delivery->bytes, delivery->size);
        total += delivery->count;
    } while (!outbox_is_full(&connection->outbox) && cursor_more_messages(connection->cursor, delivery));
    connection->is_lending = true;
    count(connection, COUNTER_messages, total);
}

/* SoupBinTCP cannot say "hole". The customer is disconnected before it, and finds it from the number at which
 * its next login is accepted. */
static void meet_hole(struct connection *connection, const struct delivery *hole)
{
    bool disconnects = connection->state == CONNECTION_STREAMING;
    log_line("%s %s the hole from %" PRIu64 " to %" PRIu64 " (%s)", connection->peer.text,
             disconnects ? "is disconnected at" : "starts after", hole->first_seq,
             hole->first_seq + hole->count - 1, (const char *)hole->bytes);
    count(connection, COUNTER_holes, 1);
    if (disconnects) {
        enter(connection, CONNECTION_SAYING_GOODBYE);
    }
}

static void meet_failure(struct connection *connection)
{
    if (connection->state == CONNECTION_FINDING_START) {
        reject(connection, SOUP_BAD_SESSION, connection->cursor->problem.text);
    } else {
        log_line("%s is disconnected: %s", connection->peer.text, connection->cursor->problem.text);
        enter(connection, CONNECTION_SAYING_GOODBYE);
    }
}

/* Turns the cursor's next event into output. False if there was none. */
static bool take_from_cursor(struct connection *connection)
{
    struct cursor *cursor = connection->cursor;
    struct delivery delivery;
    enum cursor_event event = cursor_next(cursor, &delivery);
    if (connection->state == CONNECTION_FINDING_START) {
        if (event == CURSOR_MESSAGES || event == CURSOR_END) {
            accept_login(connection, delivery.first_seq);
        } else if (event == CURSOR_WAIT && cursor->session.ordinal != 0 && cursor_is_live(cursor)) {
            accept_login(connection, cursor_position(cursor).seq);
        }
    }
    if (event == CURSOR_MESSAGES) {
        post_messages(connection, &delivery);
    } else if (event == CURSOR_HOLE) {
        meet_hole(connection, &delivery);
    } else if (event == CURSOR_END) {
        post(connection, &connection->farewell, soup_bare(SOUP_END_OF_SESSION));
        enter(connection, CONNECTION_SAYING_GOODBYE);
    } else if (event == CURSOR_FAILED) {
        meet_failure(connection);
    }
    return event != CURSOR_WAIT;
}

static void flush(struct connection *connection)
{
    if (!outbox_is_empty(&connection->outbox)) {
        if (!outbox_send(&connection->outbox, connection->socket)) {
            connection_close(connection, NULL);
            return;
        }
        connection->ticks_since_sent = 0;
        connection->is_blocked = !outbox_is_empty(&connection->outbox);
        connection->is_lending &= connection->is_blocked;
        watch_set(connection->watch, WATCH_READ | (connection->is_blocked ? WATCH_WRITE : 0));
    }
    if (connection->state == CONNECTION_SAYING_GOODBYE && !connection->is_blocked) {
        shutdown(connection->socket, SHUT_WR);
        enter(connection, CONNECTION_LINGERING);
    }
}

bool connection_deliver(struct connection *connection)
{
    for (int sends = 0; sends < SENDS_PER_TURN; sends++) {
        bool may_have_more =
            connection->cursor != NULL && (connection->is_lending || take_from_cursor(connection));
        if (connection->is_blocked && connection->is_lending) {
            return false;
        }
        if (!connection->is_blocked && connection->state != CONNECTION_CLOSED) {
            flush(connection);
        }
        if (!may_have_more) {
            return false;
        }
    }
    return true;
}

static void on_checked(void *context, bool is_admitted)
{
    struct connection *connection = context;
    struct agent *agent = connection->agent;
    const struct soup_login *login = &connection->inbox.login;
    watch_set(connection->watch, WATCH_READ);
    if (is_admitted && counter_get(agent->monitor, COUNTER_connections) >= agent->config->max_connections) {
        connection_close(connection, "max_connections are logged in already");
    } else if (is_admitted) {
        enter(connection, CONNECTION_FINDING_START);
        connection->cursor = cursor_open(agent->attachment, login->start.session, login->start.seq);
    } else {
        reject(connection, SOUP_BAD_CREDENTIALS, "wrong user or password");
    }
    agent->deliver();
}

static void receive(struct connection *connection)
{
    uint8_t bytes[4096];
    ssize_t got = recv(connection->socket, bytes, sizeof bytes, 0);
    if (got < 0 && errno == EAGAIN) {
        return;
    }
    enum soup_request request =
        got > 0 ? soup_inbox_take(&connection->inbox, bytes, (size_t)got) : SOUP_ASKS_LOGOUT;
    if (connection->state != CONNECTION_AWAITING_LOGIN) {
        connection->ticks_since_heard = 0;
    }
    if (request == SOUP_ASKS_LOGIN) {
        /* Nothing closes it until the answer comes. */
        const struct soup_login *login = &connection->inbox.login;
        enter(connection, CONNECTION_CHECKING_PASSWORD);
        watch_set(connection->watch, 0);
        if (!gate_check(connection->agent->config, login->user, login->password, on_checked, connection)) {
            connection_close(connection, "too many logins are waiting to be checked");
        }
    } else if (request != SOUP_ASKS_NOTHING) {
        connection_close(connection, request == SOUP_SENT_GARBAGE ? "it does not speak SoupBinTCP" : NULL);
    }
}

static void on_ready(void *context, int ready)
{
    struct connection *connection = context;
    struct agent *agent = connection->agent;
    if ((ready & WATCH_WRITE) != 0) {
        connection->is_blocked = false;
    }
    if ((ready & WATCH_READ) != 0) {
        receive(connection);
    }
    agent->deliver();
}

void connection_tick(struct connection *connection)
{
    const struct customer_config *config = connection->agent->config;
    int64_t silence_ns = (int64_t)connection->ticks_since_heard++ * DAEMON_TICK_NS;
    if (connection->state == CONNECTION_AWAITING_LOGIN) {
        if (silence_ns >= config->login_timeout_ns) {
            connection_close(connection, "it did not log in in time");
        }
        return;
    }
    if (connection->state < CONNECTION_STREAMING || connection->state == CONNECTION_CLOSED) {
        return;
    }
    /* A stopped customer sends no heartbeats either, but its kernel shows that it is there. */
    if (connection->ticks_since_heard > 1 && tcp_is_stalled(connection->socket)) {
        connection->ticks_since_heard = 0;
    } else if (silence_ns >= config->timeout_ns) {
        connection_close(connection,
                         connection->state == CONNECTION_STREAMING ? "it has fallen silent" : NULL);
    }
    if (connection->state == CONNECTION_STREAMING && ++connection->ticks_since_sent >= HEARTBEAT_TICKS &&
        outbox_is_empty(&connection->outbox)) {
        post(connection, &connection->signal, soup_bare(SOUP_SERVER_HEARTBEAT));
    }
}

struct connection *connection_open(struct agent *agent, int socket, const struct address_text *peer)
{
    struct connection *connection = memory_zeroed(sizeof *connection);
    connection->agent = agent;
    connection->socket = socket;
    connection->peer = *peer;
    connection->watch = watch_open(socket, WATCH_READ, on_ready, connection);
    return connection;
}
