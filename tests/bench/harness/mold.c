#include "tests/bench/harness/mold.h"

struct sockaddr_in udp_loopback(uint64_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int udp_loopback_bind(uint64_t port)
{
    struct sockaddr_in address = udp_loopback(port);
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        job_fail("cannot bind to UDP port %u: %m", (unsigned)port);
    }
    return fd;
}

void udp_send_to(int fd, const uint8_t *packet, size_t size, struct sockaddr_in to)
{
    if (sendto(fd, packet, size, 0, (struct sockaddr *)&to, sizeof to) < 0) {
        job_fail("cannot send: %m");
    }
}

size_t packet_put_header(uint8_t *packet, uint64_t seq, uint64_t count)
{
    static const char session[PACKET_SEQ_OFFSET] = "BENCHMARK1";
    memcpy(packet, session, sizeof session);
    store_be64(packet + PACKET_SEQ_OFFSET, seq);
    store_be16(packet + PACKET_COUNT_OFFSET, (uint16_t)count);
    return PACKET_HEADER_SIZE;
}

size_t packet_put_messages(uint8_t *packet, uint64_t seq, uint64_t count)
{
    size_t size = packet_put_header(packet, seq, count);
    for (uint64_t i = 0; i < count; i++, size += PACKET_BLOCK_SIZE) {
        store_be16(packet + size, MESSAGE_SIZE);
        message_set_seq(packet + size + 2, seq + i);
    }
    return size;
}
