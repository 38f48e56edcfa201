/* The subscription manager: creates channels, tells other processes when one is there, names its sessions and
 * admits its consumers. No message passes through it, so the feed flows while it restarts. */
#include "common/base/memory.h"
#include "common/config/layout.h"
#include "sm/channel.h"
#include "sm/naming.h"
#include "sm/roll.h"

#define SM_COUNTERS(X)                                                \
    X(channels, GAUGE, "channels", "Channels whose ring is in place") \
    X(admissions, COUNTER, "consumers", "Times that a consumer was admitted to a channel")

enum { SM_COUNTERS(COUNTER_INDEX) };
enum { RETRY_NS = 5 * NS_PER_MS };

static struct {
    struct daemon *daemon;
    struct channel *channels;
    struct timer *retry;
} sm;

static struct channel *find_channel(const char *name)
{
    struct channel *channel = sm.channels;
    while (channel != NULL && strcmp(channel->name, name) != 0) {
        channel = channel->next;
    }
    return channel;
}

static void take_stock(void)
{
    uint64_t in_place = 0;
    bool is_settled = true;
    const struct channel *failed = NULL;
    for (const struct channel *channel = sm.channels; channel != NULL; channel = channel->next) {
        in_place += channel_has_ring(channel);
        is_settled &= channel->state != CHANNEL_NEEDS_RING && channel->state != CHANNEL_NEEDS_STORE;
        failed = channel->state == CHANNEL_FAILED ? channel : failed;
    }
    counter_set(&sm.daemon->monitor, COUNTER_channels, in_place);
    if (!is_settled) {
        timer_start(sm.retry, RETRY_NS);
    } else if (failed != NULL) {
        struct error why;
        error_format(&why, "channel %s: %s", failed->name, failed->problem.text);
        daemon_set_failed(sm.daemon, &why);
    } else {
        daemon_set_ready(sm.daemon);
    }
}

static void tend_channels(void)
{
    for (struct channel *channel = sm.channels; channel != NULL; channel = channel->next) {
        channel_tend(channel);
    }
    take_stock();
}

static void retry(void *context)
{
    (void)context;
    tend_channels();
}

static void add_channel(void *daemon, const char *name)
{
    if (find_channel(name) == NULL) {
        struct channel *channel = channel_open(daemon, name, take_stock);
        channel->next = sm.channels;
        sm.channels = channel;
    }
}

static void apply_config(void)
{
    const struct config *config = sm.daemon->config;
    for (size_t i = 0; i < config->channel_count; i++) {
        add_channel(sm.daemon, config->channels[i].name);
    }
    /* A failure under the last settings says nothing about these. */
    for (struct channel *channel = sm.channels; channel != NULL; channel = channel->next) {
        channel->state = channel->state == CHANNEL_FAILED ? CHANNEL_NEEDS_RING : channel->state;
    }
    tend_channels();
}

static void reload(void)
{
    if (daemon_reload_config(sm.daemon)) {
        apply_config();
    }
}

static void admit(struct call *call, const struct channel *channel)
{
    struct control_message reply = control_request(CONTROL_DONE, channel->name);
    int region = readers_admit(&channel->readers, channel->folder.text, &reply.slot, &reply.text);
    if (region < 0) {
        error_prepend(&reply.text, "channel %s", channel->name);
        reply.type = CONTROL_LATER;
    }
    counter_add(&sm.daemon->monitor, COUNTER_admissions, region >= 0);
    call_answer(call, &reply, region);
    file_close(&region);
}

static void name_session(struct call *call, const struct channel_config *config)
{
    struct control_message reply = call->request;
    struct session *session = &reply.naming.session;
    session->started_ns = clock_wall_ns();
    if (config->roll_time != NULL && config->date == 0) {
        session->day.date = roll_date(config, session->started_ns);
        reply.naming.is_live = false;
    }
    bool named = naming_complete(&sm.daemon->site, config, &reply.naming, &reply.text);
    reply.type = named ? CONTROL_DONE : CONTROL_REFUSED;
    call_answer(call, &reply, -1);
}

static void serve(struct call *call)
{
    const struct channel_config *config = config_channel(sm.daemon->config, call->request.channel);
    struct error error;
    if (config == NULL) {
        error_format(&error, "there is no channel %s", call->request.channel);
        call_fail(call, CONTROL_REFUSED, &error);
        return;
    }
    /* The caller may have seen before the tick has that the ring is gone. */
    struct channel *channel = find_channel(config->name);
    if (channel_has_ring(channel)) {
        channel_tend(channel);
    }
    if (!channel_has_ring(channel)) {
        error_format(&error, "channel %s has no ring%s%s", channel->name,
                     channel->state == CHANNEL_FAILED ? ": " : " yet",
                     channel->state == CHANNEL_FAILED ? channel->problem.text : "");
        call_fail(call, channel->state == CHANNEL_FAILED ? CONTROL_FAILED : CONTROL_LATER, &error);
    } else if (call->request.type == CONTROL_ATTACH) {
        admit(call, channel);
    } else if (call->request.type == CONTROL_NAME_SESSION) {
        name_session(call, config);
    } else {
        call_done(call);
    }
}

static bool start(struct daemon *daemon, struct error *error)
{
    (void)error;
    sm.daemon = daemon;
    sm.retry = timer_open(retry, NULL);
    /* Rings of channels that are no longer configured are stored to their end, then removed. */
    layout_visit_channels(&daemon->site, add_channel, daemon);
    apply_config();
    return true;
}

int main(int argc, char **argv)
{
    static const struct counter_label counters[] = {SM_COUNTERS(COUNTER_LABEL)};
    static const struct daemon_parts parts = {
        .role = ROLE_SM,
        .summary = "Creates channels and admits their consumers. Started by dfh run.",
        .counters = counters,
        .counter_count = COUNT_OF(counters),
        .start = start,
        .serve = serve,
        .tick = tend_channels,
        .reload = reload,
    };
    return daemon_main(&parts, argc, argv);
}
