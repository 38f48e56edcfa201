/* libdfh: publish to and consume from the channels of a dfh process set on this machine.
 *
 * Link with -ldfh. A publisher or consumer belongs to one thread at a time; different ones are independent.
 * The library starts no thread, prints nothing and handles no signal. */
#ifndef DFH_H
#define DFH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define DFH_MAX_MESSAGE_SIZE 65000

/* Why the last call on this thread failed. */
const char *dfh_error(void);

/* ---- Publishing, to a channel with `source = app`. Each int is 0, or -1 on failure. ---- */

/* The fields belong to the library; they are here so that dfh_publish() can be inlined. */
struct dfh_publisher {
    uint8_t *next;
    uint8_t *end;
    uint32_t count;
};

/* `config` is the configuration file; NULL looks for it as `dfh` does. A channel has one publisher at a time,
 * and a new one continues the session where the last one stopped. NULL on failure. */
struct dfh_publisher *dfh_publisher_open(const char *config, const char *channel);

/* Flushes, and frees the publisher even if that fails. The session stays open. */
int dfh_publisher_close(struct dfh_publisher *publisher);

/* Adds a message to the open block, which consumers see once it is full or flushed. Waits while the store,
 * or with `overflow = wait` a consumer, is a whole ring behind. */
inline int dfh_publish(struct dfh_publisher *publisher, const void *message, size_t size);

struct dfh_bytes {
    const void *data;
    size_t size;
};

/* Publishes `count` messages and flushes. If one of them is not valid, none is published. */
int dfh_publish_block(struct dfh_publisher *publisher, const struct dfh_bytes *messages, size_t count);

/* Hands what was published to consumers. From here on it survives the death of any process. */
int dfh_flush(struct dfh_publisher *publisher);

/* Flushes, and returns once all that was published is on disk. Fails on a channel with `persist = off`. */
int dfh_sync(struct dfh_publisher *publisher);

/* Flushes and ends the session. The next message starts a new one, at number 1. */
int dfh_end_session(struct dfh_publisher *publisher);

/* The number that the next message will get: after a crash, where to carry on. */
uint64_t dfh_next_seq(const struct dfh_publisher *publisher);

/* ---- Consuming ---- */

struct dfh_consumer_options {
    const char *session; /* NULL: the current one, or the first if there is none yet */
    uint64_t from;       /* the first number wanted; 0: new messages only */
    int64_t spin_ns;     /* how long to poll before sleeping; 0: never poll; DFH_FOREVER: never sleep */
};

#define DFH_FOREVER (-1)

enum dfh_event {
    DFH_FAILED = -1,
    DFH_TIMEOUT = 0,
    DFH_MESSAGE,        /* one message, or a block of them */
    DFH_HOLE,           /* `count` messages from `seq` on cannot be had; `data` is the reason */
    DFH_END_OF_SESSION, /* `seq` is one past the last message; reading on waits for the next session */
    DFH_STALE,          /* the source is silent or a gap is open, so what comes from `seq` on is late */
    DFH_LIVE            /* that is over */
};

/* `data` is borrowed until the next call on the consumer. In a notice it is text, ending in NUL. */
struct dfh_message {
    const void *data;
    size_t size;
    uint64_t seq;
    uint64_t count;  /* messages left in a block; numbers in a hole; else 1 */
    int64_t recv_ns; /* when dfh took it in, since 1970 UTC */
};

/* The fields belong to the library; they are here so that dfh_next() can be inlined. */
struct dfh_consumer {
    const uint8_t *next;
    const uint8_t *end;
    uint64_t seq;
    int64_t recv_ns;
};

/* `options` may be NULL. NULL on failure. */
struct dfh_consumer *dfh_consumer_open(const char *config, const char *channel,
                                       const struct dfh_consumer_options *options);
void dfh_consumer_close(struct dfh_consumer *consumer);

/* The name of the session being read; "" before there is one. */
const char *dfh_session(const struct dfh_consumer *consumer);

/* Pulls the next message or notice. `timeout_ms` may be 0 or DFH_FOREVER. A signal ends the wait as
 * DFH_TIMEOUT. */
inline enum dfh_event dfh_next(struct dfh_consumer *consumer, struct dfh_message *message, int timeout_ms);

/* The same, but DFH_MESSAGE gives a run of consecutive messages to take apart with dfh_block_next(). */
enum dfh_event dfh_next_block(struct dfh_consumer *consumer, struct dfh_message *block, int timeout_ms);

/* Takes the first message off a block. Returns 0 when none is left. */
inline int dfh_block_next(struct dfh_message *block, struct dfh_message *message);

/* Returns 0 to go on. */
typedef int dfh_callback(void *context, enum dfh_event event, const struct dfh_message *message);

/* Calls back with each message (or block) and notice. Returns 0 once the end of the session has been passed
 * to the callback, the callback's own result if that is not 0, or -1 on failure. */
int dfh_consume(struct dfh_consumer *consumer, dfh_callback *callback, void *context);
int dfh_consume_blocks(struct dfh_consumer *consumer, dfh_callback *callback, void *context);

/* ---- The inline paths. A message lies in a block as length + 1 (16 bits, big-endian), 'S', its bytes. ----
 */

int dfh_publish_in_new_block(struct dfh_publisher *publisher, const void *message, size_t size);
enum dfh_event dfh_next_from_new_block(struct dfh_consumer *consumer, struct dfh_message *notice,
                                       int timeout_ms);

inline int dfh_publish(struct dfh_publisher *publisher, const void *message, size_t size)
{
    uint8_t *frame = publisher->next;
    if (size - 1 >= DFH_MAX_MESSAGE_SIZE || size + 3 > (size_t)(publisher->end - frame)) {
        return dfh_publish_in_new_block(publisher, message, size);
    }
    publisher->next = frame + size + 3;
    publisher->count++;
    const uint8_t header[4] = {(uint8_t)((size + 1) >> 8), (uint8_t)(size + 1), 'S', 0};
    memcpy(frame, header, sizeof header); /* one store, whose last byte the message replaces */
    __builtin_prefetch(frame + 2048, 1);  /* the ring is far larger than a core's cache */
    if (size < 16 || size > 64) {
        memcpy(frame + 3, message, size);
        return 0;
    }
    /* Most messages are of this size, and four copies that may overlap cost less than a call. */
    size_t last = size - 16;
    size_t second = last < 16 ? last : 16;
    size_t third = last < 32 ? last : 32;
    const uint8_t *bytes = (const uint8_t *)message;
    __asm__("" : "+r"(bytes)); /* else a caller with a smaller buffer would be warned of this branch */
    memcpy(frame + 3, bytes, 16);
    memcpy(frame + 3 + second, bytes + second, 16);
    memcpy(frame + 3 + third, bytes + third, 16);
    memcpy(frame + 3 + last, bytes + last, 16);
    return 0;
}

/* Finding a message waits for the length before it, and a branch shortens that wait for short messages. */
inline size_t dfh_frame_length(const uint8_t *frame)
{
    size_t length = frame[1];
    if (__builtin_expect(frame[0] != 0, 0)) {
        length += (size_t)frame[0] << 8;
        __asm__("" : "+r"(length)); /* keeps it a branch */
    }
    return length;
}

inline int dfh_block_next(struct dfh_message *block, struct dfh_message *message)
{
    if (block->count == 0) {
        return 0;
    }
    const uint8_t *frame = (const uint8_t *)block->data;
    size_t length = dfh_frame_length(frame);
    struct dfh_message first = {frame + 3, length - 1, block->seq, 1, block->recv_ns};
    block->data = frame + length + 2;
    block->size -= length + 2;
    block->seq++;
    block->count--;
    *message = first;
    return 1;
}

inline enum dfh_event dfh_next(struct dfh_consumer *consumer, struct dfh_message *message, int timeout_ms)
{
    if (__builtin_expect(consumer->next == consumer->end, 0)) {
        /* A local, so that the caller's message can stay in registers. */
        struct dfh_message notice = {NULL, 0, 0, 0, 0};
        enum dfh_event event = dfh_next_from_new_block(consumer, &notice, timeout_ms);
        *message = notice;
        if (event != DFH_MESSAGE) {
            return event;
        }
    }
    const uint8_t *frame = consumer->next;
    size_t length = dfh_frame_length(frame);
    struct dfh_message next = {frame + 3, length - 1, consumer->seq, 1, consumer->recv_ns};
    __builtin_prefetch(frame + 1024);
    consumer->next = frame + length + 2;
    consumer->seq++;
    *message = next;
    return DFH_MESSAGE;
}

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
