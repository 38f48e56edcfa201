/* Publishes to or consumes from a channel through the public library, a call a message. */
#include <dfh.h>

#include "tests/bench/harness/ring_loops.h"

static inline void require(bool succeeded, const char *call)
{
    if (__builtin_expect(!succeeded, 0)) {
        job_fail("%s: %s", call, dfh_error());
    }
}

static inline void add(void *publisher, const uint8_t *message, size_t size)
{
    require(dfh_publish(publisher, message, size) == 0, "dfh_publish");
}

static inline void flush(void *publisher)
{
    require(dfh_flush(publisher) == 0, "dfh_flush");
}

static inline void flush_to_disk(void *publisher)
{
    require(dfh_sync(publisher) == 0, "dfh_sync");
}

static inline const uint8_t *take(void *consumer, size_t *size)
{
    struct dfh_message message;
    enum dfh_event event = dfh_next(consumer, &message, DFH_FOREVER);
    if (__builtin_expect(event != DFH_MESSAGE, 0)) {
        require(event != DFH_FAILED, "dfh_next");
        job_fail("dfh_next gave event %d in place of a message", event);
    }
    *size = message.size;
    return message.data;
}

static void produce(const struct job *job)
{
    struct dfh_publisher *publisher = dfh_publisher_open(job->config, job->channel);
    require(publisher != NULL, "dfh_publisher_open");
    if (job->pipeline > 0) {
        ring_produce(job, publisher, add, flush_to_disk);
    } else {
        ring_produce(job, publisher, add, flush);
    }
    require(dfh_publisher_close(publisher) == 0, "dfh_publisher_close");
}

static void consume(const struct job *job)
{
    struct dfh_consumer_options options = {.from = 1,
                                           .spin_ns = strcmp(job->wait, "spin") == 0 ? DFH_FOREVER : 0};
    struct dfh_consumer *consumer = dfh_consumer_open(job->config, job->channel, &options);
    require(consumer != NULL, "dfh_consumer_open");
    ring_consume(job, consumer, take);
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Publishes or consumes numbered messages through libdfh.", argc, argv);
    if (strcmp(job.role, "producer") == 0) {
        produce(&job);
    } else {
        consume(&job);
    }
    job_linger();
}
