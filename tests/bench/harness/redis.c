/* Redis pub/sub and Redis Streams, in RESP2. Message N of the stream has the id 0-N, so that a reader can ask
 * for pages ahead without waiting to learn where each one ends. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/bench/harness/link.h"

enum { PAGE_MESSAGES = 1000, PAGES_AHEAD = 8 };

/* Passes over the lines that give a reply its shape. An integer confirms a subscription. */
static size_t control(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t taken = line_size(bytes, size);
    if (taken > 0 && bytes[0] == '-') {
        job_fail("Redis said: %.*s", (int)taken, (const char *)bytes);
    }
    link->greeted |= taken > 0 && bytes[0] == ':';
    return taken;
}

static size_t parse_pubsub(struct link *link, const uint8_t *bytes, size_t size)
{
    const struct framing delivered = {LITERAL("*3\r\n$7\r\nmessage\r\n$1\r\nf\r\n$40\r\n"), LITERAL("\r\n")};
    return link_scan(link, bytes, size, delivered, control);
}

/* This saves Redis a write for each message. */
static void silence_replies(struct link *link)
{
    link_send_literal(link, (struct literal)LITERAL("CLIENT REPLY OFF\r\n"));
}

static void subscribe(struct link *link)
{
    link_send_literal(link, (struct literal)LITERAL("SUBSCRIBE f\r\n"));
    link_await_greeting(link);
}

const struct protocol redis_pubsub_protocol = {
    .name = "redis-pubsub",
    .parse = parse_pubsub,
    .greet_as_source = silence_replies,
    .published = {LITERAL("*3\r\n$7\r\nPUBLISH\r\n$1\r\nf\r\n$40\r\n"), LITERAL("\r\n")},
    .greet_as_sink = subscribe,
};

/* An id is a writer's acknowledgement. A reader, which has asked for pages, goes by the messages instead. */
static size_t stream_control(struct link *link, const uint8_t *bytes, size_t size)
{
    size_t taken = control(link, bytes, size);
    if (link->requested_seq == 0 && taken > 2 && memcmp(bytes, "0-", 2) == 0) {
        uint64_t seq = strtoull((const char *)bytes + 2, NULL, 10);
        if (seq != link->next_seq) {
            job_fail("Redis stored message %" PRIu64 " as %" PRIu64, link->next_seq, seq);
        }
        link->next_seq++;
    }
    return taken;
}

static size_t parse_stream(struct link *link, const uint8_t *bytes, size_t size)
{
    const struct framing fields = {LITERAL("*2\r\n$1\r\nm\r\n$40\r\n"), LITERAL("\r\n")};
    return link_scan(link, bytes, size, fields, stream_control);
}

static void request_pages(struct link *link)
{
    while (link->requested_seq < link->last_seq &&
           link->requested_seq < link->next_seq + (PAGES_AHEAD - 1) * PAGE_MESSAGES) {
        char request[80];
        int size = snprintf(request, sizeof request, "XRANGE f 0-%" PRIu64 " + COUNT %d\r\n",
                            link->requested_seq + 1, PAGE_MESSAGES);
        link_send(link, request, (size_t)size);
        link->requested_seq += PAGE_MESSAGES;
    }
}

/* A pipeline is a transaction: Redis then syncs once for all of it, not once for each read of its socket. */
const struct protocol redis_stream_protocol = {
    .name = "redis-stream",
    .parse = parse_stream,
    .published = {LITERAL("*5\r\n$4\r\nXADD\r\n$1\r\nf\r\n$3\r\n0-*\r\n$1\r\nm\r\n$40\r\n"), LITERAL("\r\n")},
    .pipeline_start = LITERAL("MULTI\r\n"),
    .pipeline_end = LITERAL("EXEC\r\n"),
    .request_more = request_pages,
};
