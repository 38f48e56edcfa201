/* Logs in to a stored session at seeded random numbers, and times each from connecting to its first message.
 */
#include "common/base/clock.h"
#include "tests/bench/harness/link.h"

int main(int argc, char **argv)
{
    struct job job = job_parse("Times Soup logins at random numbers.", argc, argv);
    int64_t *latencies = latencies_create(&job, job.logins);
    if (latencies == NULL || job.count == 0) {
        job_fail("--samples and --count are needed");
    }
    unsigned short seed[3] = {1, 2, 3};
    int64_t start_ns = clock_monotonic_ns();
    for (uint64_t i = 0; i < job.logins; i++) {
        uint64_t seq = 1 + (uint64_t)nrand48(seed) % job.count;
        int64_t login_ns = clock_monotonic_ns();
        struct link *link = link_open(&soup_protocol, loopback_connect(job.port), seq, job.count);
        soup_protocol.greet_as_sink(link);
        while (link->next_seq == seq) {
            link_receive(link, 0);
        }
        latencies[i] = link->read_ns - login_ns;
        link_close(link);
    }
    consumer_finish(&job, start_ns, job.logins, latencies);
}
