/* The feed delivery agent: serves one customer, in its protocol, from one attachment to its channel. */
#include <sys/param.h>

#include "fda/agent.h"

enum { ATTACH_TIMEOUT_NS = 250 * NS_PER_MS };

static const struct protocol *const protocols[] = {
    [PROTOCOL_SOUP] = &soup_protocol,
    [PROTOCOL_MOLD] = &mold_protocol,
};

static struct agent agent;

static struct {
    struct daemon_parts parts;
    struct daemon *daemon;
    const struct protocol *protocol;
    struct timer *again;
} fda;

static bool spin_until_news(int64_t due_ns)
{
    return attachment_poll(agent.attachment, MIN(agent.config->spin_ns, due_ns - clock_monotonic_ns()));
}

static void deliver(void)
{
    uint64_t sent_before = counter_get(agent.monitor, COUNTER_messages);
    attachment_tend(agent.attachment);
    int64_t due_ns = fda.protocol->deliver();
    bool may_spin = agent.config->spin_ns > 0 && counter_get(agent.monitor, COUNTER_messages) != sent_before;
    if (due_ns == DUE_NOW || (may_spin && spin_until_news(due_ns)) ||
        !attachment_may_sleep(agent.attachment)) {
        timer_start(fda.again, 0);
    } else if (due_ns != DUE_NEVER) {
        timer_start(fda.again, due_ns - clock_monotonic_ns());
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

static void tick(void)
{
    if (agent.attachment != NULL) {
        fda.protocol->tick();
    }
}

static void stop(void)
{
    if (agent.attachment != NULL && fda.protocol->stop != NULL) {
        fda.protocol->stop();
    }
    daemon_exit(fda.daemon, EXIT_OK);
}

static bool attach(struct error *error)
{
    const char *channel = agent.config->channel->name;
    agent.attachment = attachment_open(&fda.daemon->site, channel, ATTACH_SHARED, ATTACH_TIMEOUT_NS, error);
    if (agent.attachment == NULL) {
        return false;
    }
    watch_open(agent.attachment->events_fd, WATCH_READ, on_channel_ready, NULL);
    fda.protocol->start();
    timer_start(fda.again, 0);
    daemon_set_ready(fda.daemon);
    return true;
}

static bool start(struct daemon *daemon, struct error *error)
{
    fda.again = timer_open(on_again, NULL);
    daemon_await_channel(daemon, agent.config->channel->name, attach);
    return fda.protocol->open(&agent, error);
}

/* Comes before the counters are published, since each protocol has its own. */
static bool choose_protocol(struct daemon *daemon, struct error *error)
{
    fda.daemon = daemon;
    agent = (struct agent){.monitor = &daemon->monitor, .deliver = deliver};
    agent.config = config_customer(daemon->config, daemon->process.name);
    if (agent.config == NULL) {
        return error_set(error, "there is no customer %s", daemon->process.name);
    }
    fda.protocol = protocols[agent.config->protocol];
    fda.parts.counters = fda.protocol->counters;
    fda.parts.counter_count = fda.protocol->counter_count;
    return true;
}

int main(int argc, char **argv)
{
    fda.parts = (struct daemon_parts){
        .role = ROLE_FDA,
        .summary = "Delivers the feed to customer NAME. Started by dfh run.",
        .claim = choose_protocol,
        .start = start,
        .tick = tick,
        .stop = stop,
    };
    return daemon_main(&fda.parts, argc, argv);
}
