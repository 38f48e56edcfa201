/* The messages, how they are paced, and how they are checked and timed: the same for every system. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "tests/bench/harness/job.h"

/* A message opens with its number and the time it was sent, in this machine's byte order. */
enum { MESSAGE_SIZE = 40, MESSAGE_SENT_OFFSET = 8 };

static inline void message_set_seq(uint8_t *message, uint64_t seq)
{
    memcpy(message, &seq, sizeof seq);
}

_Noreturn void message_reject(const uint8_t *message, size_t size, uint64_t expected);

/* Ends the program unless this is message number `expected`. */
static inline void message_check(const uint8_t *message, size_t size, uint64_t expected)
{
    if (__builtin_expect(size != MESSAGE_SIZE || memcmp(message, &expected, sizeof expected) != 0, 0)) {
        message_reject(message, size, expected);
    }
}

static inline int64_t message_sent_ns(const uint8_t *message)
{
    int64_t sent_ns;
    memcpy(&sent_ns, message + MESSAGE_SENT_OFFSET, sizeof sent_ns);
    return sent_ns;
}

/* A producer's clock. */
struct pace {
    int64_t start_ns;
    int64_t interval_ns;
    uint64_t late; /* messages that left after the next one was due */
};

struct pace pace_start(const struct job *job);

/* Yields the processor until message `seq` is due, then writes its number and the time into it. */
void pace_stamp(struct pace *pace, uint8_t *message, uint64_t seq);

void pace_report(const struct pace *pace);

/* Room for `count` latencies, already paged in; NULL if the job wants none. */
int64_t *latencies_create(const struct job *job, uint64_t count);

/* Reports a consumer's result. Its latencies are written when the driver asks, once all have finished. */
_Noreturn void consumer_finish(const struct job *job, int64_t start_ns, uint64_t received,
                               const int64_t *latencies);
