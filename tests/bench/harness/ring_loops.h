/* The timed loops of the shared-memory cases. They are inlined with their function arguments, so that the
 * bare ring and libdfh each get the code that a program written for it alone would get. */
#pragma once

#include "common/base/clock.h"
#include "tests/bench/harness/workload.h"

#define RING_LOOP static inline __attribute__((always_inline))

typedef void ring_add(void *producer, const uint8_t *message, size_t size);
typedef void ring_flush(void *producer);
typedef const uint8_t *ring_take(void *consumer, size_t *size);

/* Messages are numbered a group ahead: copying one straight after writing into it stalls the processor, and
 * that stall would hide the differences between rings. */
enum { RING_GROUP = 64 };

RING_LOOP void ring_add_range(void *producer, ring_add *add, size_t size, uint64_t first, uint64_t last)
{
    uint8_t group[RING_GROUP][MESSAGE_SIZE] = {{0}};
    for (uint64_t seq = first; seq <= last; seq += RING_GROUP) {
        uint64_t count = last - seq < RING_GROUP ? last - seq + 1 : RING_GROUP;
        for (uint64_t i = 0; i < count; i++) {
            message_set_seq(group[i], seq + i);
        }
        for (uint64_t i = 0; i < count; i++) {
            add(producer, group[i], size);
        }
    }
}

/* Flushes after each paced message; flat out, after each pipeline and at the end. */
RING_LOOP void ring_produce(const struct job *job, void *producer, ring_add *add, ring_flush *flush)
{
    if (job->size > MESSAGE_SIZE) {
        job_fail("--size is at most %d", MESSAGE_SIZE);
    }
    job_say("ready");
    job_await_signal(-1);
    struct pace pace = pace_start(job);
    if (job->rate > 0) {
        uint8_t message[MESSAGE_SIZE] = {0};
        for (uint64_t seq = 1; seq <= job->count; seq++) {
            pace_stamp(&pace, message, seq);
            add(producer, message, job->size);
            flush(producer);
        }
    } else {
        uint64_t step = job->pipeline > 0 ? job->pipeline : job->count;
        for (uint64_t done = 0; done < job->count; done += step) {
            ring_add_range(producer, add, job->size, done + 1,
                           job->count - done < step ? job->count : done + step);
            flush(producer);
        }
    }
    pace_report(&pace);
}

RING_LOOP void ring_consume(const struct job *job, void *consumer, ring_take *take)
{
    const uint64_t count = job->count;
    int64_t *latencies = latencies_create(job, count);
    job_say("ready");
    int64_t start_ns = clock_monotonic_ns();
    uint64_t received = 0;
    while (received < count) {
        size_t size;
        const uint8_t *message = take(consumer, &size);
        message_check(message, size, received + 1);
        if (latencies != NULL) {
            latencies[received] = clock_monotonic_ns() - message_sent_ns(message);
        }
        received++;
    }
    consumer_finish(job, start_ns, received, latencies);
}
