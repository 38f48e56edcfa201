/* MoldUDP64 on loopback, written apart from the product's so that the baselines share nothing with it. */
#pragma once

#include <netinet/in.h>

#include "common/base/bytes.h"
#include "tests/bench/harness/workload.h"

enum {
    PACKET_SEQ_OFFSET = 10,
    PACKET_COUNT_OFFSET = 18,
    PACKET_HEADER_SIZE = 20,
    PACKET_BLOCK_SIZE = 2 + MESSAGE_SIZE,
    PACKET_MAX_MESSAGES = 1400 / PACKET_BLOCK_SIZE,
    PACKET_MAX_SIZE = 1500,
    PACKET_END_OF_SESSION = 65535, /* in place of a count */
};

struct sockaddr_in udp_loopback(uint64_t port);

/* A socket on that port, or on any with 0. */
int udp_loopback_bind(uint64_t port);

void udp_send_to(int fd, const uint8_t *packet, size_t size, struct sockaddr_in to);

/* A header alone is also a heartbeat, an end marker or a request. Both return the packet's size. */
size_t packet_put_header(uint8_t *packet, uint64_t seq, uint64_t count);
size_t packet_put_messages(uint8_t *packet, uint64_t seq, uint64_t count);

static inline uint64_t packet_seq(const uint8_t *packet)
{
    return load_be64(packet + PACKET_SEQ_OFFSET);
}

/* 0 for an end marker. */
static inline uint64_t packet_count(const uint8_t *packet)
{
    return load_be16(packet + PACKET_COUNT_OFFSET) % PACKET_END_OF_SESSION;
}

/* Checks the number in each message. Returns the number that follows the last. */
static inline uint64_t packet_check(const uint8_t *packet, size_t size)
{
    uint64_t seq = packet_seq(packet);
    if (size != PACKET_HEADER_SIZE + packet_count(packet) * PACKET_BLOCK_SIZE) {
        job_fail("a packet has %zu bytes, which does not fit its count", size);
    }
    for (size_t at = PACKET_HEADER_SIZE; at < size; at += PACKET_BLOCK_SIZE) {
        message_check(packet + at + 2, load_be16(packet + at), seq++);
    }
    return seq;
}
