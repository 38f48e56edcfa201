/* Sends a Mold session at a steady rate, or flat out. Packets leave in bursts of one system call each, which
 * the kernel cuts up (UDP_SEGMENT): sending them one by one costs more than receiving them. */
#include <netinet/udp.h>
#include <sched.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "tests/bench/harness/mold.h"

enum { BURST_MAX_PACKETS = 64, BURST_MAX_SIZE = 65000 };

static uint8_t burst[BURST_MAX_SIZE];

static size_t packet_size(const struct job *job)
{
    return PACKET_HEADER_SIZE + job->packing * PACKET_BLOCK_SIZE;
}

static void send_range(const struct job *job, int fd, uint64_t first_seq, uint64_t end_seq)
{
    size_t burst_size = MIN(BURST_MAX_PACKETS, BURST_MAX_SIZE / packet_size(job)) * packet_size(job);
    double interval_ns = job->rate > 0 ? (double)NS_PER_S / (double)job->rate : 0;
    struct pace pace = pace_start(job);
    for (uint64_t seq = first_seq; seq < end_seq;) {
        size_t size = 0;
        for (; size < burst_size && seq < end_seq; seq += job->packing) {
            size += packet_put_messages(burst + size, seq, job->packing);
        }
        int64_t due_ns = pace.start_ns + (int64_t)((double)(seq - first_seq) * interval_ns);
        while (clock_monotonic_ns() < due_ns) {
            sched_yield();
        }
        udp_send_to(fd, burst, size, udp_loopback(job->port));
    }
    if (end_seq > job->count) {
        udp_send_to(fd, burst, packet_put_header(burst, end_seq, PACKET_END_OF_SESSION),
                    udp_loopback(job->port));
    }
    pace_report(&pace);
}

int main(int argc, char **argv)
{
    struct job job =
        job_parse("Sends numbered messages over MoldUDP64, a pipeline at each line.", argc, argv);
    uint64_t step = job.pipeline > 0 ? job.pipeline : job.count;
    if (job.packing == 0 || job.packing > PACKET_MAX_MESSAGES || step % job.packing != 0 ||
        job.count % job.packing != 0) {
        job_fail("--packing must divide --count and --pipeline, and be at most %d", PACKET_MAX_MESSAGES);
    }
    int fd = udp_loopback_bind(0);
    int segment_size = (int)packet_size(&job);
    if (setsockopt(fd, SOL_UDP, UDP_SEGMENT, &segment_size, sizeof segment_size) != 0) {
        job_fail("cannot set UDP_SEGMENT: %m");
    }
    job_say("ready");
    for (uint64_t seq = 1; seq <= job.count; seq += step) {
        job_await_signal(-1);
        send_range(&job, fd, seq, MIN(seq + step, job.count + 1));
    }
    job_linger();
}
