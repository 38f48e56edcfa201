/* MoldUDP64 1.00 packets. A request has the layout of a header. */
#pragma once

#include <stdbool.h>

#include "common/channel/frame.h"

enum {
    MOLD_SESSION_SIZE = 10,
    MOLD_SEQ_OFFSET = 10,
    MOLD_COUNT_OFFSET = 18,
    MOLD_HEADER_SIZE = 20,
    MOLD_LENGTH_SIZE = 2,
    MOLD_MAX_COUNT = 65534,
    MOLD_END_OF_SESSION = 65535, /* in place of a count; a heartbeat has 0 */
    MOLD_USUAL_PACKET_SIZE = MOLD_HEADER_SIZE + 1400,
    MOLD_LARGEST_PACKET = MOLD_HEADER_SIZE + MOLD_LENGTH_SIZE + MESSAGE_MAX_SIZE,
};

struct mold_header {
    char session[MOLD_SESSION_SIZE + 1]; /* without its padding */
    uint64_t seq;
    uint16_t count;
};

static inline uint64_t mold_seq(const uint8_t *packet)
{
    return load_be64(packet + MOLD_SEQ_OFFSET);
}

static inline uint16_t mold_count(const uint8_t *packet)
{
    return load_be16(packet + MOLD_COUNT_OFFSET);
}

/* False if the packet is too short, or its session is not printable text. */
bool mold_read_header(const uint8_t *packet, size_t size, struct mold_header *header);
void mold_write_header(uint8_t *packet, const struct mold_header *header);
void mold_put_header(uint8_t *packet, const char *session, uint64_t seq, uint16_t count);

/* A data packet in the making. Its header is left to the caller, who starts with size = MOLD_HEADER_SIZE. */
struct mold_packet {
    uint8_t *bytes; /* room for MOLD_LARGEST_PACKET */
    size_t size;
    uint16_t count;
};

/* Adds frames while the packet stays within size_limit and count_limit; an empty packet takes a message of
 * any size. Returns how many bytes of `frames` it took. */
size_t mold_add_frames(struct mold_packet *packet, size_t size_limit, uint16_t count_limit,
                       const uint8_t *frames, size_t size);
