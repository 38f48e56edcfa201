/* A blocking loopback connection that speaks one protocol. Sources and sinks of every system are built on it,
 * so they all batch, read and check in the same way. */
#pragma once

#include "tests/bench/harness/workload.h"

enum { LINK_CHUNK_SIZE = 256 * 1024, LINK_TICK_MS = 250 };

/* Fixed bytes, which may hold NUL. */
struct literal {
    const char *bytes;
    size_t size;
};

#define LITERAL(text)            \
    {                            \
        (text), sizeof(text) - 1 \
    }

/* What stands before and after each message. */
struct framing {
    struct literal head;
    struct literal tail;
};

struct link;

/* Returns how many of the bytes it has used. */
typedef size_t link_parser(struct link *link, const uint8_t *bytes, size_t size);

struct protocol {
    const char *name;
    link_parser *parse;

    /* A source's side. */
    bool source_listens;
    void (*greet_as_source)(struct link *link); /* may be NULL */
    struct framing published;
    struct literal pipeline_start;
    struct literal pipeline_end;
    struct literal source_heartbeat;
    struct literal end_of_session;

    /* A sink's side. */
    void (*greet_as_sink)(struct link *link); /* may be NULL */
    void (*request_more)(struct link *link);  /* NULL where the server pushes */
    struct literal sink_heartbeat;
};

extern const struct protocol soup_protocol, nats_protocol, redis_pubsub_protocol, redis_stream_protocol;

const struct protocol *protocol_named(const char *name);

struct link {
    const struct protocol *protocol;
    int fd;
    struct literal heartbeat;
    int64_t heartbeat_ns; /* when the last one was sent */
    int64_t read_ns;      /* when the last read returned */
    bool greeted;
    uint64_t next_seq; /* the next message, or a source's next acknowledgement */
    uint64_t last_seq;
    uint64_t requested_seq;
    int64_t *latencies; /* by number, from 1; may be NULL */
    size_t held;
    uint8_t input[LINK_CHUNK_SIZE];
};

int loopback_listen(uint64_t port);
int loopback_accept(int listener);
int loopback_try_connect(uint64_t port); /* -1 if refused */
int loopback_connect(uint64_t port);

/* Takes over `fd`. The link is to carry the numbers from `first_seq` to `last_seq`. */
struct link *link_open(const struct protocol *protocol, int fd, uint64_t first_seq, uint64_t last_seq);
void link_close(struct link *link);

void link_send(struct link *link, const void *bytes, size_t size);
void link_send_literal(struct link *link, struct literal literal);

/* Reads once, for a tick at most, parses, and sends a heartbeat if one is due. `flags` are those of recv().
 * If the peer has gone, the first returns false and the second ends the program. */
bool link_try_receive(struct link *link, int flags);
void link_receive(struct link *link, int flags);

/* Receives until the parser has seen the peer's greeting. */
void link_await_greeting(struct link *link);

/* The size of the first line with its ending; 0 if it is not whole yet. */
static inline size_t line_size(const uint8_t *bytes, size_t size)
{
    const uint8_t *newline = memchr(bytes, '\n', size);
    return newline != NULL ? (size_t)(newline - bytes) + 1 : 0;
}

/* The body of every parser: checks the messages that come in `framing`, and gives whatever else comes to
 * `control`, which takes one whole packet or nothing. Inlined, so that the framing is compared as a constant.
 */
static inline __attribute__((always_inline)) size_t
link_scan(struct link *link, const uint8_t *bytes, size_t size, struct framing framing, link_parser *control)
{
    const size_t frame_size = framing.head.size + MESSAGE_SIZE + framing.tail.size;
    size_t used = 0;
    for (;;) {
        uint64_t seq = link->next_seq;
        while (size - used >= frame_size &&
               memcmp(bytes + used, framing.head.bytes, framing.head.size) == 0) {
            const uint8_t *message = bytes + used + framing.head.size;
            message_check(message, MESSAGE_SIZE, seq);
            if (link->latencies != NULL && seq <= link->last_seq) {
                link->latencies[seq - 1] = link->read_ns - message_sent_ns(message);
            }
            seq++;
            used += frame_size;
        }
        link->next_seq = seq;
        size_t left = size - used;
        bool partial = memcmp(bytes + used, framing.head.bytes,
                              left < framing.head.size ? left : framing.head.size) == 0;
        size_t taken = partial ? 0 : control(link, bytes + used, left);
        if (taken == 0) {
            return used;
        }
        used += taken;
    }
}
