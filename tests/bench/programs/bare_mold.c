/* The least that receives a Mold session: a recvmmsg loop that checks every number and keeps nothing. */
#include "common/base/clock.h"
#include "tests/bench/harness/mold.h"

enum { BATCH_SIZE = 64 };

static void enlarge_buffer(int fd)
{
    const int size = 32 * 1024 * 1024; /* as dfh's */
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof size) != 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof size) != 0) {
        job_fail("cannot set the receive buffer: %m");
    }
}

int main(int argc, char **argv)
{
    struct job job = job_parse("Receives numbered messages over MoldUDP64.", argc, argv);
    int fd = udp_loopback_bind(job.port);
    enlarge_buffer(fd);
    static uint8_t packets[BATCH_SIZE][PACKET_MAX_SIZE];
    struct iovec places[BATCH_SIZE];
    struct mmsghdr headers[BATCH_SIZE];
    for (int i = 0; i < BATCH_SIZE; i++) {
        places[i] = (struct iovec){packets[i], PACKET_MAX_SIZE};
        headers[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &places[i], .msg_iovlen = 1}};
    }
    job_say("ready");

    int64_t start_ns = clock_monotonic_ns();
    uint64_t received = 0;
    for (uint64_t next_seq = 1; next_seq <= job.count;) {
        int count = recvmmsg(fd, headers, BATCH_SIZE, MSG_WAITFORONE, NULL);
        if (count < 0) {
            job_fail("cannot receive: %m");
        }
        for (int i = 0; i < count; i++) {
            if (packet_seq(packets[i]) >= next_seq) {
                next_seq = packet_check(packets[i], headers[i].msg_len);
                received += packet_count(packets[i]);
            }
        }
    }
    consumer_finish(&job, start_ns, received, NULL);
}
