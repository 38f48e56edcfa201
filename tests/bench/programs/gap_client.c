/* A plain Mold client: it drops what comes ahead of a gap, and has one request out at a time. It never asks
 * twice, since loopback loses nothing at that pace. */
#include <sys/param.h>

#include "common/base/clock.h"
#include "tests/bench/harness/mold.h"

int main(int argc, char **argv)
{
    struct job job = job_parse("Fills a gap in a Mold feed, one request at a time.", argc, argv);
    int fd = udp_loopback_bind(job.port);
    job_say("ready");
    int64_t start_ns = clock_monotonic_ns();
    uint64_t next_seq = 1;
    uint64_t known_end = 1;
    while (next_seq <= job.count) {
        uint8_t packet[PACKET_MAX_SIZE];
        ssize_t size = recv(fd, packet, sizeof packet, 0);
        if (size < PACKET_HEADER_SIZE) {
            job_fail("cannot receive a packet: %m");
        }
        uint64_t end = packet_check(packet, (size_t)size);
        known_end = MAX(known_end, end);
        next_seq = packet_seq(packet) == next_seq ? end : next_seq;
        if (next_seq < known_end) {
            uint64_t wanted = MIN(known_end - next_seq, PACKET_END_OF_SESSION - 1);
            udp_send_to(fd, packet, packet_put_header(packet, next_seq, wanted), udp_loopback(job.upstream));
        }
    }
    consumer_finish(&job, start_ns, next_seq - 1, NULL);
}
