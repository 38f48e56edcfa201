/* A `soup://` source: the connection, its heartbeats and time-outs, and reconnecting with back-off. */
#include <errno.h>
#include <sched.h>
#include <sys/socket.h>

#include "common/base/text.h"
#include "common/wire/tcp.h"
#include "slr/soup_intake.h"

enum {
    INPUT_SIZE = 4 * BLOCK_MAX_SPAN,
    READS_PER_TURN = 8,
    HEARTBEAT_TICKS = NS_PER_S / DAEMON_TICK_NS,
    FIRST_PAUSE_NS = 25 * NS_PER_MS,
    LONGEST_PAUSE_NS = 2 * NS_PER_S,
};
_Static_assert((int)INPUT_SIZE > SOUP_LARGEST_PACKET, "any packet fits");

static struct {
    struct receiver *receiver;
    struct intake intake;
    struct timer *retry;
    struct timer *resume;
    struct addrinfo *addresses;
    const struct addrinfo *next_address;
    struct error lookup_problem;
    int socket;
    struct watch *watch;
    bool is_connected;
    bool is_logged_in;
    bool is_stale;
    unsigned ticks;
    int64_t waiting_since_ns; /* on this connection */
    int64_t heard_ns;         /* from a session, on any connection */
    int64_t pause_ns;
    struct position retry_position; /* where the channel stood at the last retry */
    size_t input_size;
    uint8_t input[INPUT_SIZE];
} soup = {.socket = -1};

static const struct channel_config *config(void)
{
    return soup.receiver->config;
}

static void set_stale(bool is_stale)
{
    soup.is_stale = is_stale;
    receiver_set_stale(soup.receiver, is_stale ? "the source has fallen silent" : NULL);
}

/* The pause grows only while connections bring nothing new. */
static void hang_up(bool retries_at_once)
{
    watch_close(&soup.watch);
    file_close(&soup.socket);
    timer_stop(soup.resume);
    struct position reached = soup.receiver->writer.tail.next;
    if (position_is_before(soup.retry_position, reached)) {
        soup.pause_ns = FIRST_PAUSE_NS;
    }
    soup.retry_position = reached;
    timer_start(soup.retry, retries_at_once ? FIRST_PAUSE_NS : soup.pause_ns);
    soup.pause_ns = 2 * soup.pause_ns < LONGEST_PAUSE_NS ? 2 * soup.pause_ns : LONGEST_PAUSE_NS;
}

static void fail(const char *why)
{
    const struct writer *writer = &soup.receiver->writer;
    struct error error;
    error_format(&error, "%s: %s", address_print(&config()->source_address).text, why);
    /* Servers commonly go away between sessions. */
    bool is_expected =
        !soup.is_connected && writer->session.ordinal != 0 && !tail_is_in_session(&writer->tail);
    if (!is_expected) {
        receiver_raise(soup.receiver, "source_down", &error);
    }
    hang_up(!soup.is_connected && soup.next_address != NULL);
}

static bool send_packet(struct soup_packet packet)
{
    return send(soup.socket, packet.bytes, packet.size, MSG_NOSIGNAL) == (ssize_t)packet.size;
}

static void note_signs_of_life(void)
{
    soup.waiting_since_ns = clock_monotonic_ns();
    if (!soup.intake.is_accepted) {
        return;
    }
    soup.heard_ns = soup.waiting_since_ns;
    if (soup.is_stale) {
        set_stale(false);
    }
    if (!soup.is_logged_in) {
        soup.is_logged_in = true;
        receiver_count(soup.receiver, COUNTER_logins, 1);
        receiver_clear(soup.receiver, "source_down");
    }
}

/* Returns whether to read more. */
static bool take_input(void)
{
    size_t used;
    enum intake_verdict verdict = intake_take(&soup.intake, soup.input, soup.input_size, &used);
    soup.input_size -= used;
    memmove(soup.input, soup.input + used, soup.input_size);
    note_signs_of_life();
    switch (verdict) {
    case INTAKE_NEEDS_BYTES:
        watch_set(soup.watch, WATCH_READ);
        return true;
    case INTAKE_NEEDS_ROOM:
        watch_set(soup.watch, 0);
        timer_start(soup.resume, 0);
        return false;
    case INTAKE_FAILED:
        fail(soup.intake.problem.text);
        return false;
    default:
        send_packet(soup_bare(SOUP_LOGOUT));
        hang_up(verdict == INTAKE_LOG_IN_AGAIN);
        return false;
    }
}

static void resume(void *context)
{
    (void)context;
    take_input();
}

static void receive(void)
{
    for (int reads = 0; reads < READS_PER_TURN;) {
        size_t room = sizeof soup.input - soup.input_size;
        ssize_t got = recv(soup.socket, soup.input + soup.input_size, room, 0);
        if (got < 0 && errno == EAGAIN) {
            if (clock_monotonic_ns() - soup.waiting_since_ns >= config()->spin_ns) {
                return;
            }
            sched_yield();
            continue;
        }
        if (got <= 0) {
            fail(got == 0 ? "it closed the connection" : strerror(errno));
            return;
        }
        soup.input_size += (size_t)got;
        reads++;
        if (!take_input() || ((size_t)got < room && config()->spin_ns == 0)) {
            return;
        }
    }
}

static void log_in(void)
{
    struct soup_login login = {.start = intake_plan_login(&soup.intake)};
    struct error error;
    text_copy(login.user, sizeof login.user, config()->user);
    if (!config_read_password(config(), login.password, sizeof login.password, &error)) {
        fail(error.text);
    } else if (!send_packet(soup_login(&login))) {
        fail(strerror(errno)); /* which is why the connection failed, if it did */
    } else {
        soup.is_connected = true;
        soup.next_address = NULL;
        watch_set(soup.watch, WATCH_READ);
    }
}

static void on_ready(void *context, int ready)
{
    (void)context;
    (void)ready;
    if (soup.is_connected) {
        receive();
    } else {
        log_in();
    }
}

static void dial(void *context)
{
    (void)context;
    const struct addrinfo *address = soup.next_address;
    soup.is_connected = false;
    soup.is_logged_in = false;
    soup.input_size = 0;
    soup.waiting_since_ns = clock_monotonic_ns();
    if (address == NULL) {
        fail(soup.lookup_problem.text);
        return;
    }
    soup.next_address = address->ai_next;
    soup.socket = tcp_connect(address);
    if (soup.socket < 0) {
        fail(strerror(errno));
    } else {
        soup.watch = watch_open(soup.socket, WATCH_WRITE, on_ready, NULL);
    }
}

static void look_up(void *context)
{
    (void)context;
    if (soup.addresses != NULL) {
        freeaddrinfo(soup.addresses);
    }
    soup.addresses = tcp_resolve(&config()->source_address, &soup.lookup_problem);
    soup.next_address = soup.addresses;
}

static void reconnect(void *context)
{
    if (soup.next_address != NULL) {
        dial(context);
    } else {
        loop_offload(look_up, dial, context);
    }
}

static void tick(void)
{
    /* What came while this process was held up is no silence. */
    if (soup.socket >= 0 && soup.is_connected && !timer_is_started(soup.resume)) {
        receive();
    }
    int64_t now_ns = clock_monotonic_ns();
    if (!soup.is_stale && tail_is_in_session(&soup.receiver->writer.tail) &&
        now_ns - soup.heard_ns >= config()->stale_after_ns) {
        set_stale(true);
    }
    if (soup.socket >= 0 && now_ns - soup.waiting_since_ns >= config()->timeout_ns) {
        fail(soup.is_logged_in ? "it has been silent for longer than the timeout" : "it does not answer");
    } else if (soup.socket >= 0 && soup.is_logged_in && ++soup.ticks % HEARTBEAT_TICKS == 0) {
        send_packet(soup_bare(SOUP_CLIENT_HEARTBEAT));
    }
}

static bool start(struct receiver *receiver, struct error *error)
{
    (void)error;
    soup.receiver = receiver;
    soup.intake.receiver = receiver;
    soup.retry = timer_open(reconnect, NULL);
    soup.resume = timer_open(resume, NULL);
    soup.pause_ns = FIRST_PAUSE_NS;
    soup.heard_ns = clock_monotonic_ns();
    set_stale(atomic_load(&receiver->writer.ring.header->stale) != 0);
    reconnect(NULL);
    daemon_set_ready(receiver->daemon);
    return true;
}

const struct source soup_source = {start, tick};
