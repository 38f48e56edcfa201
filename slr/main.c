/* The source receiver: hides one source's transport and recovery, and is its channel's only writer. */
#include "common/base/memory.h"
#include "common/config/layout.h"
#include "slr/receiver.h"

enum { RETRY_NS = 5 * NS_PER_MS, ANSWER_TIMEOUT_MS = 250 };

static struct receiver receiver;
static const struct source *source; /* NULL until the ring is open */
static struct timer *retry;

static void open_channel(void *context)
{
    struct daemon *daemon = context;
    struct control_message reply =
        control_find_channel(&daemon->site, receiver.config->name, ANSWER_TIMEOUT_MS);
    struct path folder = layout_channel(&daemon->site, receiver.config->name);
    if (reply.type != CONTROL_DONE || !writer_open(&receiver.writer, folder.text, &reply.text)) {
        timer_start(retry, RETRY_NS);
        return;
    }
    source = receiver.config->source == SOURCE_FILE ? &file_source : &soup_source;
    struct error error;
    if (!source->start(&receiver, &error)) {
        daemon_fail(daemon, &error);
    }
}

static bool start(struct daemon *daemon, struct error *error)
{
    receiver.daemon = daemon;
    receiver.config = config_channel(daemon->config, daemon->process.name);
    if (receiver.config == NULL || receiver.config->source == SOURCE_APP) {
        return error_set(error, "there is no channel %s with a source to receive", daemon->process.name);
    }
    retry = timer_open(open_channel, daemon);
    timer_start(retry, 0);
    return true;
}

static void tick(void)
{
    if (source == NULL) {
        return;
    }
    if (writer_check(&receiver.writer)) {
        source->tick();
    } else {
        daemon_exit(receiver.daemon, EXIT_OK);
    }
}

int main(int argc, char **argv)
{
    static const struct counter_label counters[] = {SLR_COUNTERS(COUNTER_LABEL)};
    static const struct daemon_parts parts = {
        .role = ROLE_SLR,
        .summary = "Receives the source of channel NAME. Started by dfh run.",
        .counters = counters,
        .counter_count = COUNT_OF(counters),
        .start = start,
        .tick = tick,
    };
    int exit_code = daemon_main(&parts, argc, argv);
    if (receiver.writer.is_cut_off) {
        log_line("its ring has been deleted or retired; it starts again on the next");
    }
    return exit_code;
}
