#include "tests/bench/harness/workload.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/mman.h>

#include "common/base/clock.h"
#include "common/base/files.h"

void message_reject(const uint8_t *message, size_t size, uint64_t expected)
{
    if (size != MESSAGE_SIZE) {
        job_fail("message %" PRIu64 " has %zu bytes, not %d", expected, size, MESSAGE_SIZE);
    }
    uint64_t seq;
    memcpy(&seq, message, sizeof seq);
    job_fail("message %" PRIu64 " arrived in place of %" PRIu64, seq, expected);
}

struct pace pace_start(const struct job *job)
{
    return (struct pace){.start_ns = clock_monotonic_ns(),
                         .interval_ns = job->rate > 0 ? NS_PER_S / (int64_t)job->rate : 0};
}

void pace_stamp(struct pace *pace, uint8_t *message, uint64_t seq)
{
    int64_t due_ns = pace->start_ns + (int64_t)seq * pace->interval_ns;
    int64_t now_ns = clock_monotonic_ns();
    while (now_ns < due_ns) {
        sched_yield();
        now_ns = clock_monotonic_ns();
    }
    pace->late += now_ns - due_ns > pace->interval_ns;
    message_set_seq(message, seq);
    memcpy(message + MESSAGE_SENT_OFFSET, &now_ns, sizeof now_ns);
}

void pace_report(const struct pace *pace)
{
    job_say("{\"start_ns\": %" PRId64 ", \"end_ns\": %" PRId64 ", \"late\": %" PRIu64 "}", pace->start_ns,
            clock_monotonic_ns(), pace->late);
}

int64_t *latencies_create(const struct job *job, uint64_t count)
{
    if (job->samples[0] == '\0') {
        return NULL;
    }
    void *memory = mmap(NULL, count * sizeof(int64_t), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) {
        job_fail("cannot hold %" PRIu64 " latencies: %m", count);
    }
    return memory;
}

void consumer_finish(const struct job *job, int64_t start_ns, uint64_t received, const int64_t *latencies)
{
    job_say("{\"start_ns\": %" PRId64 ", \"end_ns\": %" PRId64 ", \"received\": %" PRIu64 "}", start_ns,
            clock_monotonic_ns(), received);
    if (latencies != NULL) {
        job_await_signal(-1);
        struct error error;
        if (!file_replace(job->samples, latencies, received * sizeof *latencies, &error)) {
            job_fail("%s", error.text);
        }
        job_say("saved");
    }
    job_linger();
}
