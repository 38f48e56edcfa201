#include "ops/sim/packet.h"

#include "common/base/text.h"
#include "ops/sim/session.h"

/* An exchange holds no message back for longer than this to fill a packet. */
enum { LONGEST_HOLD_NS = NS_PER_MS };

void sim_packet_write_header(uint8_t *bytes, const char *session, uint64_t seq, uint16_t count)
{
    struct mold_header header = {.seq = seq, .count = count};
    text_copy(header.session, sizeof header.session, session);
    mold_write_header(bytes, &header);
}

void sim_packet_fill(struct sim_packet *packet, struct sim_reader *reader, struct sim_packing packing)
{
    struct mold_packet made = {.bytes = packet->bytes, .size = MOLD_HEADER_SIZE};
    int64_t deadline_ns = INT64_MAX;
    packet->seq = reader->seq;
    for (const uint8_t *frame; (frame = sim_reader_peek(reader)) != NULL;) {
        int64_t time_ns = packing.pauses_of != NULL ? sim_time_of(packing.pauses_of, frame) : SCHEMA_NO_TIME;
        if (time_ns > deadline_ns || mold_add_frames(&made, MOLD_USUAL_PACKET_SIZE, packing.count_limit,
                                                     frame, frame_size(frame)) == 0) {
            break;
        }
        if (deadline_ns == INT64_MAX && time_ns != SCHEMA_NO_TIME) {
            deadline_ns = time_ns + LONGEST_HOLD_NS;
        }
        sim_reader_skip(reader);
    }
    packet->count = made.count;
    packet->size = made.size;
    sim_packet_write_header(packet->bytes, packing.session, packet->seq, packet->count);
}
