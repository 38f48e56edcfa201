/* MoldUDP64 for a customer: one stream, and perhaps a request server beside it. */
#include "common/base/memory.h"
#include "fda/mold/bookmark.h"
#include "fda/mold/counters.h"
#include "fda/mold/sender.h"
#include "fda/mold/server.h"

static struct {
    struct agent *agent;
    struct stream stream;
    struct sender sender;
    struct bookmark bookmark;
    struct server server;
} mold;

static bool has_server(void)
{
    return mold.agent->config->listen.port != 0;
}

static bool open_ports(struct agent *agent, struct error *error)
{
    mold.agent = agent;
    return sender_open(&mold.sender, agent, error) &&
           (!has_server() || server_open(&mold.server, agent, error));
}

static void start(void)
{
    bookmark_open(&mold.bookmark, mold.agent);
    stream_open(&mold.stream, mold.agent, &mold.bookmark.latest);
    if (has_server()) {
        server_start(&mold.server);
    }
}

static int64_t deliver(void)
{
    int64_t now_ns = clock_monotonic_ns();
    int64_t sender_due_ns = sender_deliver(&mold.sender, &mold.stream, now_ns);
    bookmark_move(&mold.bookmark, &mold.sender.sent);
    int64_t server_due_ns =
        has_server() ? server_deliver(&mold.server, &mold.sender.sent, now_ns) : DUE_NEVER;
    int64_t due_ns = MIN(sender_due_ns, server_due_ns);
    return due_ns > now_ns ? due_ns : DUE_NOW;
}

static void tick(void)
{
    int64_t now_ns = clock_monotonic_ns();
    if (has_server()) {
        server_tick(&mold.server, now_ns);
    }
    mold.agent->deliver();
    stream_tick(&mold.stream);
    sender_tick(&mold.sender, now_ns);
}

static void stop(void)
{
    bookmark_close(&mold.bookmark);
}

static const struct counter_label counters[] = {AGENT_COUNTERS(COUNTER_LABEL) MOLD_COUNTERS(COUNTER_LABEL)};

const struct protocol mold_protocol = {
    .counters = counters,
    .counter_count = COUNT_OF(counters),
    .open = open_ports,
    .start = start,
    .deliver = deliver,
    .tick = tick,
    .stop = stop,
};
