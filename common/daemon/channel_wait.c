/* How a daemon that needs a channel waits for it. */
#include "common/daemon/daemon.h"

enum { ANSWER_TIMEOUT_MS = 250, RETRY_NS = 5 * NS_PER_MS, PATIENCE_NS = 2 * NS_PER_S };

static struct {
    struct daemon *daemon;
    const char *channel;
    bool (*open)(struct error *error);
    struct timer *retry;
    int64_t since_ns;
} waiting;

static void try_to_open(void *context)
{
    (void)context;
    struct daemon *daemon = waiting.daemon;
    struct control_message found = control_find_channel(&daemon->site, waiting.channel, ANSWER_TIMEOUT_MS);
    if (found.type == CONTROL_DONE && waiting.open(&found.text)) {
        alarm_clear(&daemon->monitor, "no_channel", daemon->process.name);
        return;
    }
    bool is_overdue = clock_monotonic_ns() - waiting.since_ns > PATIENCE_NS;
    if (is_overdue) {
        alarm_raise(&daemon->monitor, "no_channel", daemon->process.name, "%s", found.text.text);
    }
    /* It goes on trying, but a reload must not wait for that. */
    if (found.type == CONTROL_FAILED || (is_overdue && found.type != CONTROL_LATER)) {
        daemon_set_failed(daemon, &found.text);
    }
    timer_start(waiting.retry, is_overdue && found.type != CONTROL_LATER ? DAEMON_TICK_NS : RETRY_NS);
}

void daemon_await_channel(struct daemon *daemon, const char *channel, bool (*open)(struct error *error))
{
    waiting.daemon = daemon;
    waiting.channel = channel;
    waiting.open = open;
    waiting.retry = timer_open(try_to_open, NULL);
    waiting.since_ns = clock_monotonic_ns();
    timer_start(waiting.retry, 0);
}
