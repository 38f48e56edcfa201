#include "slr/sequencer/assembler.h"

#include <stdlib.h>

/* A block has one receive time, so it takes only packets that came so close together. */
enum { BLOCK_SPREAD_NS = NS_PER_MS };

enum { PREFETCH_DISTANCE = 2048 };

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
    return mark_of(assembler->resume_offset, assembler->fingerprints.by_seq[1]);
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

static void take_fingerprints(struct assembler *assembler, const struct packet *packet)
{
    const uint8_t *record = packet->records;
    for (uint64_t seq = packet->seq; seq < packet->end_seq && seq < FINGERPRINTED_MESSAGES; seq++) {
        size_t size = packet_message_size(packet, record);
        if (seq >= assembler->next_seq) {
            assembler->fingerprints.by_seq[seq] = fingerprint_of(record + RECORD_LENGTH_SIZE, size);
        }
        record += RECORD_LENGTH_SIZE + size;
    }
}

/* Copies as many records from `record` on as the open block takes, and returns the first that is left. */
static const uint8_t *add_records(struct assembler *assembler, const struct packet *packet,
                                  const uint8_t *record)
{
    const enum dialect dialect = packet->dialect;
    const uint8_t *records_end = packet->records + packet->size;
    uint8_t *frames = writer_frames(&assembler->receiver->writer);
    size_t used = assembler->size;
    uint64_t count = 0;
    for (; record < records_end; count++) {
        size_t size = record_message_size(record, dialect);
        if (used + FRAME_HEADER_SIZE + size > BLOCK_MAX_PAYLOAD) {
            break;
        }
        /* The ring is far larger than any cache. */
        __builtin_prefetch(frames + used + PREFETCH_DISTANCE, 1);
        frame_put(frames + used, record + RECORD_LENGTH_SIZE, size);
        used += FRAME_HEADER_SIZE + size;
        record += RECORD_LENGTH_SIZE + size;
    }
    assembler->size = used;
    assembler->next_seq += count;
    return record;
}

void assembler_add(struct assembler *assembler, const struct packet *packet)
{
    if (assembler->next_seq < FINGERPRINTED_MESSAGES) {
        take_fingerprints(assembler, packet);
    }
    const uint8_t *record = packet->records;
    for (uint64_t seq = packet->seq; seq < assembler->next_seq && seq < packet->end_seq; seq++) {
        record += RECORD_LENGTH_SIZE + packet_message_size(packet, record);
    }
    if (assembler->size > 0 && llabs(packet->recv_ns - assembler->recv_ns) <= BLOCK_SPREAD_NS) {
        record = add_records(assembler, packet, record);
    }
    while (assembler->next_seq < packet->end_seq && assembler_make_room(assembler)) {
        assembler->recv_ns = packet->recv_ns;
        record = add_records(assembler, packet, record);
    }
}
