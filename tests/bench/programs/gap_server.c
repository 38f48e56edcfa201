/* A Mold feed that sends its first message at once and its last at the driver's line, and a request server
 * for those between, which answers each request with one packet. At a second line it reports. */
#include <inttypes.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/bench/harness/mold.h"

static uint8_t packet[PACKET_MAX_SIZE];

static void answer(int fd, uint64_t last_seq)
{
    struct sockaddr_in client = {0};
    socklen_t client_size = sizeof client;
    uint8_t request[PACKET_HEADER_SIZE];
    if (recvfrom(fd, request, sizeof request, MSG_TRUNC, (struct sockaddr *)&client, &client_size) !=
        sizeof request) {
        job_fail("a request does not have %zu bytes", sizeof request);
    }
    uint64_t seq = packet_seq(request);
    uint64_t wanted = load_be16(request + PACKET_COUNT_OFFSET);
    if (seq >= 1 && seq <= last_seq && wanted > 0) {
        uint64_t count = MIN(MIN(wanted, PACKET_MAX_MESSAGES), last_seq - seq + 1);
        udp_send_to(fd, packet, packet_put_messages(packet, seq, count), client);
    }
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Leaves a gap in a Mold feed, and answers requests for it.", argc, argv);
    int feed = udp_loopback_bind(0);
    int server = udp_loopback_bind(job.upstream);
    udp_send_to(feed, packet, packet_put_messages(packet, 1, 1), udp_loopback(job.port));
    job_say("ready");
    job_await_signal(-1);

    int64_t start_ns = clock_monotonic_ns();
    udp_send_to(feed, packet, packet_put_messages(packet, job.count, 1), udp_loopback(job.port));
    uint64_t requests = 0;
    struct pollfd inputs[] = {{.fd = server, .events = POLLIN}, {.fd = STDIN_FILENO, .events = POLLIN}};
    while (poll(inputs, 2, -1) > 0 && inputs[0].revents != 0) {
        answer(server, job.count);
        requests++;
    }
    job_say("{\"start_ns\": %" PRId64 ", \"requests\": %" PRIu64 "}", start_ns, requests);
    job_linger();
}
