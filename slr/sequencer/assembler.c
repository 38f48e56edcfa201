#include "slr/sequencer/assembler.h"

#include <stdlib.h>

/* A block has one receive time, so it takes only packets that came so close together. */
enum { BLOCK_SPREAD_NS = NS_PER_MS };

void assembler_init(struct assembler *assembler, struct receiver *receiver)
{
    const struct writer *writer = &receiver->writer;
    memset(assembler, 0, sizeof *assembler);
    assembler->receiver = receiver;
    assembler->next_seq = writer_next_seq(writer);
    assembler->resume_offset = mark_offset(writer->tail.mark);
    if (assembler->next_seq > 1) {
        assembler->fingerprints.by_seq[1] = writer->tail.mark & ((1U << FINGERPRINT_BITS) - 1);
    }
}

uint64_t assembler_mark(const struct assembler *assembler)
{
    return assembler->resume_offset << FINGERPRINT_BITS | assembler->fingerprints.by_seq[1];
}

void assembler_flush(struct assembler *assembler)
{
    struct receiver *receiver = assembler->receiver;
    if (assembler->size > 0) {
        receiver_publish(receiver, assembler->size, assembler->next_seq - receiver->writer.tail.next.seq,
                         assembler_mark(assembler), assembler->recv_ns);
        assembler->size = 0;
    }
}

bool assembler_make_room(struct assembler *assembler)
{
    assembler_flush(assembler);
    assembler->lacks_room = assembler->lacks_room || !receiver_make_room(assembler->receiver);
    return !assembler->lacks_room;
}

void assembler_add(struct assembler *assembler, const struct packet *packet)
{
    if (llabs(packet->recv_ns - assembler->recv_ns) > BLOCK_SPREAD_NS) {
        assembler_flush(assembler);
    }
    const uint8_t *record = packet->records;
    for (uint64_t seq = packet->seq; seq < packet->end_seq; seq++) {
        const uint8_t *message = record + RECORD_LENGTH_SIZE;
        size_t size = packet_message_size(packet, record);
        record = message + size;
        if (seq < assembler->next_seq) {
            continue;
        }
        if (assembler->size == 0 || assembler->size + FRAME_HEADER_SIZE + size > BLOCK_MAX_PAYLOAD) {
            if (!assembler_make_room(assembler)) {
                return;
            }
            assembler->recv_ns = packet->recv_ns;
        }
        if (seq < FINGERPRINTED_MESSAGES) {
            assembler->fingerprints.by_seq[seq] = fingerprint_of(message, size);
        }
        uint8_t *frame = writer_frames(&assembler->receiver->writer) + assembler->size;
        assembler->size += FRAME_HEADER_SIZE + size;
        assembler->next_seq = seq + 1;
        frame_put(frame, message, size);
    }
}
