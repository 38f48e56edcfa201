/* Receives a session over TCP from its first message, checking every number. */
#include "common/base/clock.h"
#include "tests/bench/harness/link.h"

int main(int argc, char **argv)
{
    struct job job = job_parse("Receives and checks numbered messages over TCP.", argc, argv);
    const struct protocol *protocol = protocol_named(job.protocol);
    int64_t *latencies = latencies_create(&job, job.count);
    int64_t start_ns = clock_monotonic_ns();
    struct link *link = link_open(protocol, loopback_connect(job.port), 1, job.count);
    link->latencies = latencies;
    if (protocol->greet_as_sink != NULL) {
        protocol->greet_as_sink(link);
    }
    job_say("ready");
    while (link->next_seq <= job.count) {
        if (protocol->request_more != NULL) {
            protocol->request_more(link);
        }
        link_receive(link, 0);
    }
    consumer_finish(&job, start_ns, link->next_seq - 1, latencies);
}
