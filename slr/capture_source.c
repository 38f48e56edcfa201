/* A `pcap:` source: plays a capture into the sequencer, on the capture's own clock. */
#include <xxhash.h>

#include "common/base/memory.h"
#include "common/feedfile/pace.h"
#include "slr/capture_flows.h"
#include "slr/sequencer/succession.h"
#include "slr/source_file.h"

enum {
    RECORDS_PER_STEP = 4096,
    TELLING_SIZE = 8 * 1024 * 1024, /* enough, since each record bears the time */
};

/* A capture's clock that goes back by less than this is two interfaces' disagreeing, and has not been set. */
#define CLOCK_JITTER_NS (10 * NS_PER_S)
#define LONGEST_STEP_NS (86400 * NS_PER_S)

static struct {
    struct receiver *receiver;
    struct flows flows;
    struct capture *capture; /* NULL while the file is put down */
    enum capture_state state;
    struct error problem;
    struct packet packet;
    bool has_packet; /* that has been read, and not yet taken */
    struct pace pace;
    int64_t record_ns; /* the latest record's time */
    int64_t now_ns;    /* the same, but never going back */
    bool has_other_flow;
    struct succession succession;
} source;

static void move_clock(int64_t time_ns)
{
    if (time_ns > source.record_ns && source.record_ns > 0) {
        int64_t step_ns = time_ns - source.record_ns;
        source.now_ns += step_ns < LONGEST_STEP_NS ? step_ns : LONGEST_STEP_NS;
    }
    if (time_ns > source.record_ns || source.record_ns - time_ns > CLOCK_JITTER_NS) {
        source.record_ns = time_ns;
    }
}

static unsigned line_of(const struct datagram *datagram)
{
    unsigned line = 0;
    while (line < source.flows.count && !endpoint_equal(&source.flows.lines[line], &datagram->to)) {
        line++;
    }
    return line;
}

static void leave_out(const struct datagram *datagram, bool is_of_feed)
{
    struct monitor *monitor = &source.receiver->daemon->monitor;
    counter_add(monitor, COUNTER_foreign, 1);
    if (is_of_feed && !source.flows.are_chosen && !source.has_other_flow) {
        struct error why;
        flows_describe_other(datagram, &source.packet, &why);
        receiver_raise(source.receiver, "source_flows", &why);
        source.has_other_flow = true;
    }
}

static void read_record(void)
{
    struct datagram datagram;
    struct packet *packet = &source.packet;
    source.state = capture_next(source.capture, &datagram, &source.problem);
    if (source.state == CAPTURE_SNAPPED && line_of(&datagram) < source.flows.count) {
        receiver_drop_malformed(source.receiver, "the capture's snap length has cut it short");
    }
    if (source.state != CAPTURE_DATAGRAM) {
        return;
    }
    bool is_valid = flows_read_packet(&datagram, packet);
    packet->line = line_of(&datagram);
    if (packet->line == source.flows.count) {
        leave_out(&datagram, is_valid);
        return;
    }
    receiver_count(source.receiver, line_counters(packet->line) + COUNTER_a_packets, 1);
    if (!is_valid) {
        receiver_drop_malformed(source.receiver, "it is neither MoldUDP64 nor IEX-TP");
        return;
    }
    packet->taken_ns = datagram.time_ns;
    packet->offset = datagram.offset;
    source.has_packet = true;
    move_clock(datagram.time_ns);
}

/* False while it has to wait for room or for sm. */
static bool take_packet(void)
{
    struct succession *succession = &source.succession;
    succession_catch_up(succession, source.now_ns);
    source.has_packet =
        succession_is_held_up(succession) || !succession_take(succession, &source.packet, source.now_ns);
    return !source.has_packet;
}

static void finish_reading(void)
{
    if (source.state == CAPTURE_UNREADABLE) {
        source_file_give_up(source.problem);
    } else if (!succession_finish(&source.succession, source.packet.offset,
                                  source.state == CAPTURE_END ? "" : source.problem.text)) {
        source_file_read_after(source.succession.naming_due_ns != 0 ? DAEMON_TICK_NS : 0);
    } else {
        if (source.state != CAPTURE_END) {
            source_file_report_damage(source.problem);
        }
        source_file_finish();
    }
}

static void read_on(void)
{
    int64_t clock_ns = clock_monotonic_ns();
    struct binary_file_limits limits = pace_allow(&source.pace, clock_ns);
    struct binary_file_batch batch = {.next_time_ns = SCHEMA_NO_TIME};
    source.packet.recv_ns = clock_wall_ns();
    succession_try_again(&source.succession);
    for (int i = 0; i < RECORDS_PER_STEP && !capture_has_ended(source.state) && batch.count < limits.count;
         i++) {
        if (!source.has_packet) {
            read_record();
        }
        if (source.has_packet && source.now_ns > limits.through_ns) {
            batch.next_time_ns = source.now_ns;
            break;
        }
        if (source.has_packet) {
            if (!take_packet()) {
                break;
            }
            batch.count += (uint32_t)(source.packet.end_seq - source.packet.seq);
        }
    }
    sequencer_flush(&source.succession.sequencer);
    bool lacks_sm = source.succession.naming_due_ns != 0;
    if (lacks_sm || source.succession.incumbent.state != INCUMBENT_NONE) {
        daemon_set_ready(source.receiver->daemon);
    }
    if (source_file_has_changed()) {
        return;
    }
    if (capture_has_ended(source.state)) {
        finish_reading();
    } else {
        int64_t wait_ns = pace_note(&source.pace, &batch, clock_ns);
        source_file_read_after(lacks_sm ? DAEMON_TICK_NS : wait_ns);
    }
}

static bool examine(int fd)
{
    struct error problem;
    enum flows_outcome outcome = flows_find(&source.flows, fd, source.receiver->config, &problem);
    if (outcome == FLOWS_UNREADABLE) {
        source_file_give_up(problem);
    } else if (outcome == FLOWS_REFUSED) {
        source_file_refuse(problem);
    }
    return outcome == FLOWS_FOUND;
}

static bool take_up(int fd)
{
    struct receiver *receiver = source.receiver;
    const struct writer *writer = &receiver->writer;
    receiver_clear(receiver, "source_damaged");
    receiver_clear(receiver, "source_flows");
    succession_init(&source.succession, receiver);
    source.succession.sequencer.line_count = source.flows.count;
    source.capture = capture_open(
        fd, receiver_can_continue(receiver, &writer->session) ? mark_offset(writer->tail.mark) : 0);
    source.state = CAPTURE_MORE;
    source.has_packet = false;
    source.has_other_flow = false;
    source.pace = (struct pace){.rate = receiver->config->rate, .speed = receiver->config->speed};
    source.record_ns = 0;
    source.now_ns = NS_PER_S;
    source_file_read_after(0);
    return true;
}

static void put_down(void)
{
    if (source.capture != NULL) {
        capture_close(source.capture);
        source.capture = NULL;
        succession_fini(&source.succession);
    }
}

static bool start(struct receiver *receiver, struct error *error)
{
    static const struct file_format format = {examine, take_up, read_on, put_down, TELLING_SIZE};
    const struct channel_config *config = receiver->config;
    source.receiver = receiver;
    uint64_t settings = XXH3_64bits_withSeed("pcap", strlen("pcap"), config->date);
    for (size_t line = 0; line < config->udp.lines.count; line++) {
        struct address_text flow = address_print(&config->udp.lines.items[line]);
        settings = XXH3_64bits_withSeed(flow.text, strlen(flow.text), settings);
    }
    return source_file_start(receiver, &format, settings, error);
}

const struct source capture_source = {start, source_file_tick};
