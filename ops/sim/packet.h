/* Packs messages from the tape into a MoldUDP64 packet. */
#pragma once

#include "common/schema/schema.h"
#include "common/wire/mold.h"
#include "ops/sim/tape.h"

struct sim_packet {
    uint64_t seq;
    uint16_t count; /* 0 if the tape had no more */
    size_t size;
    uint8_t bytes[MOLD_LARGEST_PACKET];
};

struct sim_packing {
    const char *session;
    uint16_t count_limit;
    const struct schema *pauses_of; /* if set, a pause in the messages' own times also ends the packet */
};

void sim_packet_fill(struct sim_packet *packet, struct sim_reader *reader, struct sim_packing packing);

/* Writes MOLD_HEADER_SIZE bytes. */
void sim_packet_write_header(uint8_t *bytes, const char *session, uint64_t seq, uint16_t count);
