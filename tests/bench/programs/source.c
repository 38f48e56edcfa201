/* Sends numbered messages over TCP: flat out, in acknowledged pipelines, or singly at a set rate. */
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/bench/harness/link.h"

/* Frames that are laid out once, so that sending only fills in their numbers. */
struct batch {
    size_t frame_size;
    uint64_t capacity;
    uint8_t *first_message;
    uint8_t bytes[LINK_CHUNK_SIZE];
};

static void batch_init(struct batch *batch, const struct framing *framing)
{
    batch->frame_size = framing->head.size + MESSAGE_SIZE + framing->tail.size;
    batch->capacity = sizeof batch->bytes / batch->frame_size;
    batch->first_message = batch->bytes + framing->head.size;
    for (uint64_t i = 0; i < batch->capacity; i++) {
        uint8_t *frame = batch->bytes + i * batch->frame_size;
        memcpy(frame, framing->head.bytes, framing->head.size);
        memcpy(frame + framing->head.size + MESSAGE_SIZE, framing->tail.bytes, framing->tail.size);
    }
}

/* Answers pings and notices errors, rarely enough to cost nothing. */
static void tend(struct link *link)
{
    if (clock_monotonic_ns() - link->read_ns > LINK_TICK_MS * NS_PER_MS) {
        link_receive(link, MSG_DONTWAIT);
    }
}

static void send_range(struct link *link, struct batch *batch, uint64_t first, uint64_t last)
{
    const size_t frame_size = batch->frame_size;
    uint8_t *messages = batch->first_message;
    for (uint64_t seq = first; seq <= last; seq += batch->capacity) {
        uint64_t count = last - seq < batch->capacity ? last - seq + 1 : batch->capacity;
        for (uint64_t i = 0; i < count; i++) {
            message_set_seq(messages + i * frame_size, seq + i);
        }
        tend(link);
        link_send(link, batch->bytes, count * frame_size);
    }
}

static void send_pipelines(struct link *link, struct batch *batch, uint64_t depth)
{
    while (link->next_seq <= link->last_seq) {
        uint64_t last = link->last_seq - link->next_seq < depth ? link->last_seq : link->next_seq + depth - 1;
        link_send_literal(link, link->protocol->pipeline_start);
        send_range(link, batch, link->next_seq, last);
        link_send_literal(link, link->protocol->pipeline_end);
        while (link->next_seq <= last) {
            link_receive(link, 0);
        }
    }
}

static void send_paced(struct link *link, struct batch *batch, struct pace *pace)
{
    for (uint64_t seq = 1; seq <= link->last_seq; seq++) {
        tend(link);
        pace_stamp(pace, batch->first_message, seq);
        link_send(link, batch->bytes, batch->frame_size);
    }
}

/* A server takes one client, and refuses it if it comes back after the end of the session. */
static int reach_peer(const struct protocol *protocol, uint64_t port)
{
    if (!protocol->source_listens) {
        return loopback_connect(port);
    }
    int listener = loopback_listen(port);
    job_say("listening");
    int fd = loopback_accept(listener);
    close(listener);
    return fd;
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Sends numbered messages over TCP.", argc, argv);
    const struct protocol *protocol = protocol_named(job.protocol);
    static struct batch batch;
    batch_init(&batch, &protocol->published);
    struct link *link = link_open(protocol, reach_peer(protocol, job.port), 1, job.count);
    if (protocol->greet_as_source != NULL) {
        protocol->greet_as_source(link);
    }
    job_say("ready");
    while (!job_await_signal(LINK_TICK_MS)) {
        link_receive(link, MSG_DONTWAIT);
    }

    struct pace pace = pace_start(&job);
    if (job.rate > 0) {
        send_paced(link, &batch, &pace);
    } else if (job.pipeline > 0) {
        send_pipelines(link, &batch, job.pipeline);
    } else {
        send_range(link, &batch, 1, job.count);
    }
    link_send_literal(link, protocol->end_of_session);
    pace_report(&pace);
    job_linger();
}
