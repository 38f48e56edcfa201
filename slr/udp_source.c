/* A `mold://` or `iextp://` source: its sockets and timers, around the sequencer. */
#include <inttypes.h>
#include <sched.h>
#include <sys/param.h>

#include "slr/line.h"
#include "slr/sequencer/succession.h"

enum {
    ROUNDS_PER_TURN = 16,
    BACKLOG_ROUNDS = 1024,
    STALE_GAP_NS = 100 * NS_PER_MS,
    TICKS_PER_REJOIN = 8,
};

struct feed_line {
    struct line line;
    unsigned origin; /* LINE_A, LINE_B or FROM_SERVER */
    int64_t heard_ns;
};

static struct {
    struct receiver *receiver;
    enum dialect dialect;
    struct feed_line lines[LINE_COUNT + ADDRESS_LIST_LIMIT]; /* the feed's, then one for each server */
    size_t line_count;
    union endpoint servers[ADDRESS_LIST_LIMIT];
    struct timer *timer;
    int64_t timer_ns;
    int64_t started_ns;
    const char *staleness;
    unsigned ticks;
    struct succession succession;
} udp;

static const struct channel_config *config(void)
{
    return udp.receiver->config;
}

static size_t feed_line_count(void)
{
    return config()->udp.lines.count;
}

/* A request that cannot be sent is like one that is lost. */
static void send_request(size_t server, uint64_t seq, uint64_t end_seq)
{
    uint8_t request[REQUEST_CAPACITY];
    size_t size =
        packet_write_request(udp.dialect, &udp.succession.incumbent.upstream, seq, end_seq, request);
    const union endpoint *to = &udp.servers[server];
    sendto(udp.lines[feed_line_count() + server].line.socket, request, size, 0, &to->any, endpoint_size(to));
    receiver_count(udp.receiver, COUNTER_requests, 1);
}

static void take_arrival(struct feed_line *line, const struct arrival *arrival, int64_t now_ns)
{
    struct packet packet;
    if (!line_admits(&line->line, arrival->from)) {
        receiver_count(udp.receiver, COUNTER_foreign, 1);
        return;
    }
    if (!packet_read(udp.dialect, arrival->bytes, arrival->size, &packet)) {
        receiver_drop_malformed(udp.receiver,
                                udp.dialect == DIALECT_MOLD ? "it is not MoldUDP64" : "it is not IEX-TP");
        return;
    }
    packet.line = line->origin;
    packet.recv_ns = arrival->recv_ns;
    packet.taken_ns = arrival->recv_ns;
    packet.offset = 0;
    line->heard_ns = now_ns;
    if (line->origin == FROM_SERVER) {
        udp.succession.sequencer.requester.server = (size_t)(line - udp.lines) - feed_line_count();
    }
    if (!succession_take(&udp.succession, &packet, now_ns)) {
        receiver_count(udp.receiver, COUNTER_shed, 1);
    }
}

/* Returns how many packets it took. */
static size_t take_batch(struct feed_line *line)
{
    struct arrival arrivals[LINE_BATCH];
    size_t count = line_receive(&line->line, arrivals);
    int64_t now_ns = count > 0 ? clock_monotonic_ns() : 0;
    for (size_t i = 0; i < count; i++) {
        take_arrival(line, &arrivals[i], now_ns);
    }
    if (line->origin != FROM_SERVER) {
        receiver_count(udp.receiver, line_counters(line->origin) + COUNTER_a_packets, count);
    }
    return count;
}

/* Returns when the answer may change by itself. */
static int64_t judge_staleness(int64_t now_ns)
{
    const struct gap *gap = TAILQ_FIRST(&udp.succession.sequencer.gaps);
    int64_t gap_due_ns = gap != NULL ? gap->noticed_ns + STALE_GAP_NS : NEVER_NS;
    int64_t heard_ns = udp.succession.incumbent.heard_ns;
    int64_t silence_due_ns = MAX(heard_ns, udp.started_ns) + config()->stale_after_ns;
    const char *staleness = NULL;
    if (!tail_is_in_session(&udp.receiver->writer.tail)) {
        silence_due_ns = NEVER_NS;
    } else if (now_ns >= silence_due_ns || (heard_ns == 0 && udp.staleness != NULL)) {
        staleness = "the source has fallen silent";
    } else if (now_ns >= gap_due_ns) {
        staleness = "a gap is open";
    }
    if (staleness != udp.staleness) {
        udp.staleness = staleness;
        receiver_set_stale(udp.receiver, staleness);
    }
    return staleness == NULL ? MIN(gap_due_ns, silence_due_ns) : NEVER_NS;
}

static void advance(void)
{
    int64_t now_ns = clock_monotonic_ns();
    int64_t due_ns = succession_advance(&udp.succession, now_ns);
    sequencer_flush(&udp.succession.sequencer);
    int64_t stale_ns = judge_staleness(now_ns);
    due_ns = MIN(due_ns, stale_ns);
    /* A timer that fires early costs less than one that is set again for each packet. */
    if (due_ns < udp.timer_ns) {
        udp.timer_ns = due_ns;
        timer_start(udp.timer, due_ns - now_ns);
    }
}

/* Returns the size of the largest batch. */
static size_t take_round(void)
{
    size_t largest = 0;
    for (size_t i = 0; i < udp.line_count; i++) {
        size_t count = take_batch(&udp.lines[i]);
        largest = MAX(largest, count);
    }
    return largest;
}

/* What came while this process was held up is neither silence nor loss, so it is read first. */
static void on_timer(void *context)
{
    (void)context;
    udp.timer_ns = NEVER_NS;
    for (int round = 0; round < BACKLOG_ROUNDS && take_round() == LINE_BATCH; round++) {
    }
    advance();
}

static void poll_for_more(void)
{
    int64_t until_ns = clock_monotonic_ns() + config()->spin_ns;
    for (int rounds = 0; rounds < ROUNDS_PER_TURN && clock_monotonic_ns() < until_ns;) {
        if (take_round() > 0) {
            advance();
            until_ns = clock_monotonic_ns() + config()->spin_ns;
            rounds++;
        } else {
            sched_yield();
        }
    }
}

static void on_ready(void *context, int ready)
{
    (void)ready;
    bool has_backlog = take_batch(context) == LINE_BATCH;
    for (int round = 0; round < ROUNDS_PER_TURN && has_backlog; round++) {
        has_backlog = take_round() == LINE_BATCH;
    }
    const struct gap *gap = TAILQ_FIRST(&udp.succession.sequencer.gaps);
    if (gap != NULL && clock_monotonic_ns() >= udp.timer_ns) {
        on_timer(NULL);
    } else {
        advance();
    }
    if (config()->spin_ns > 0) {
        poll_for_more();
    }
}

static void count_kernel_drops(struct feed_line *line)
{
    uint32_t drops = line_take_kernel_drops(&line->line);
    if (drops > 0 && counter_get(&udp.receiver->daemon->monitor, COUNTER_kernel_drops) == 0) {
        log_line("the kernel has dropped %" PRIu32 " packets for want of room; receive_buffer gives it more",
                 drops);
    }
    receiver_count(udp.receiver, COUNTER_kernel_drops, drops);
    if (line->origin != FROM_SERVER) {
        receiver_count(udp.receiver, line_counters(line->origin) + COUNTER_a_kernel_drops, drops);
    }
}

/* With one line of two gone the feed is whole, and nothing else would tell the operator. */
static void watch_lines(void)
{
    bool tries_to_join = ++udp.ticks % TICKS_PER_REJOIN == 0;
    int64_t latest_ns = MAX(udp.lines[LINE_A].heard_ns, udp.lines[feed_line_count() - 1].heard_ns);
    struct error why = {""};
    for (size_t i = 0; i < feed_line_count(); i++) {
        const struct feed_line *line = &udp.lines[i];
        struct error ignored;
        if (tries_to_join && clock_monotonic_ns() - line->heard_ns > config()->stale_after_ns) {
            line_join(&line->line, &ignored);
        }
        if (latest_ns - line->heard_ns > config()->stale_after_ns) {
            error_format(&why, "line %c (%s) is silent, and the other is not", (int)('A' + i),
                         endpoint_print(&line->line.address).text);
        }
    }
    if (why.text[0] != '\0') {
        receiver_raise(udp.receiver, "line_down", &why);
    } else {
        receiver_clear(udp.receiver, "line_down");
    }
}

static void tick(void)
{
    for (size_t i = 0; i < udp.line_count; i++) {
        count_kernel_drops(&udp.lines[i]);
    }
    watch_lines();
    if (writer_has_lapped_store(&udp.receiver->writer)) {
        receiver_raise(udp.receiver, "store_overrun",
                       &(struct error){"the store is a whole ring behind, and this source cannot wait"});
    } else {
        receiver_clear(udp.receiver, "store_overrun");
    }
}

static bool open_lines(struct error *error)
{
    const struct udp_config *wanted = &config()->udp;
    udp.line_count = wanted->lines.count + wanted->servers.count;
    for (unsigned i = 0; i < udp.line_count; i++) {
        struct feed_line *line = &udp.lines[i];
        size_t server = i - wanted->lines.count;
        line->origin = i < wanted->lines.count ? i : FROM_SERVER;
        line->heard_ns = udp.started_ns;
        bool is_open = line->origin != FROM_SERVER
                           ? line_open(&line->line, wanted, i, error)
                           : endpoint_resolve(&wanted->servers.items[server], &udp.servers[server], error) &&
                                 line_open_for_answers(&line->line, &udp.servers[server], error);
        if (!is_open) {
            return error_wrap(error, "channel %s", config()->name);
        }
        watch_open(line->line.socket, WATCH_READ, on_ready, line);
    }
    return true;
}

static bool start(struct receiver *receiver, struct error *error)
{
    udp.receiver = receiver;
    udp.dialect = config()->source == SOURCE_MOLD ? DIALECT_MOLD : DIALECT_IEXTP;
    udp.started_ns = clock_monotonic_ns();
    udp.timer = timer_open(on_timer, NULL);
    udp.timer_ns = NEVER_NS;
    succession_init(&udp.succession, receiver);
    struct sequencer *sequencer = &udp.succession.sequencer;
    sequencer->line_count = (unsigned)feed_line_count();
    sequencer->requester.server_count = config()->udp.servers.count;
    sequencer->requester.rate = config()->udp.request_rate;
    sequencer->requester.send = send_request;
    udp.staleness = atomic_load(&receiver->writer.ring.header->stale) != 0 ? "as before" : NULL;
    if (!open_lines(error)) {
        return false;
    }
    advance();
    daemon_set_ready(receiver->daemon);
    return true;
}

const struct source udp_source = {start, tick};
