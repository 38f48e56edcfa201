/* The source receiver: hides one source's transport and recovery, and is its channel's only writer. */
#include "common/base/memory.h"
#include "common/channel/segment_loss.h"
#include "common/config/layout.h"
#include "slr/receiver.h"
#include "slr/refill.h"

static struct receiver receiver;
static const struct source *source; /* NULL until the ring is open */

static bool open_channel(struct error *error)
{
    struct path folder = layout_channel(&receiver.daemon->site, receiver.config->name);
    if (!writer_open(&receiver.writer, folder.text, error)) {
        return false;
    }
    static const struct source *const sources[] = {
        [SOURCE_FILE] = &file_source, [SOURCE_SOUP] = &soup_source,    [SOURCE_MOLD] = &udp_source,
        [SOURCE_IEXTP] = &udp_source, [SOURCE_PCAP] = &capture_source,
    };
    source = sources[receiver.config->source];
    if (!source->start(&receiver, error)) {
        daemon_fail(receiver.daemon, error);
    }
    return true;
}

static bool start(struct daemon *daemon, struct error *error)
{
    receiver.daemon = daemon;
    receiver.config = config_channel(daemon->config, daemon->process.name);
    if (receiver.config == NULL || receiver.config->source == SOURCE_APP) {
        return error_set(error, "there is no channel %s with a source to receive", daemon->process.name);
    }
    const struct channel_config *config = receiver.config;
    if (config->udp.lines.count < 2) {
        bool has_packets = source_is_udp(config->source) || config->source == SOURCE_PCAP;
        daemon->monitor.region->counter_count = has_packets ? COUNTER_b_packets : COUNTER_malformed;
    }
    daemon_await_channel(daemon, receiver.config->name, open_channel);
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
    if (argc == 2 + REFILL_OPERANDS && strcmp(argv[1], REFILL_OPTION) == 0) {
        return refill_main(argv + 2);
    }
    int exit_code = daemon_main(&parts, argc, argv);
    if (receiver.writer.is_cut_off) {
        log_line("its ring has been deleted or retired; it starts again on the next");
    }
    return exit_code;
}
