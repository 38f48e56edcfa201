/* A sequenced datagram, MoldUDP64 or IEX-TP, in the one form that the sequencer knows. */
#pragma once

#include "common/channel/block.h"

enum dialect { DIALECT_MOLD, DIALECT_IEXTP, DIALECT_COUNT };

/* Where a packet came from. */
enum { LINE_A, LINE_B, LINE_COUNT, FROM_SERVER = LINE_COUNT };

enum { RECORD_LENGTH_SIZE = 2, REQUEST_CAPACITY = 32 };

struct packet {
    struct upstream upstream;
    uint64_t seq; /* of its first message; without messages, of the next to be sent */
    uint64_t end_seq;
    enum dialect dialect;
    bool ends_session;
    int64_t sent_ns;        /* by the sender's clock; 0 where the dialect has none */
    const uint8_t *records; /* each a length and a message */
    size_t size;

    /* Whoever received it fills these in. */
    unsigned line;
    int64_t recv_ns;
    int64_t taken_ns; /* off the wire, which in a capture was long before */
    uint64_t offset;  /* in a capture */
};

/* False unless all of the datagram is a well-formed packet. It borrows the bytes. One thread. */
bool packet_read(enum dialect dialect, const uint8_t *bytes, size_t size, struct packet *packet);

/* No packet is valid in both dialects, and its first byte tells which to try. */
enum dialect packet_guess_dialect(const uint8_t *bytes, size_t size);

static inline bool packet_has_messages(const struct packet *packet)
{
    return packet->end_seq > packet->seq;
}

static inline size_t record_message_size(const uint8_t *record, enum dialect dialect)
{
    return dialect == DIALECT_MOLD ? load_be16(record) : load_le16(record);
}

static inline size_t packet_message_size(const struct packet *packet, const uint8_t *record)
{
    return record_message_size(record, packet->dialect);
}

/* The copy and its records are one allocation, for free(). */
struct packet *packet_copy(const struct packet *packet);

static inline size_t packet_copy_size(const struct packet *packet)
{
    return sizeof *packet + packet->size;
}

/* Asks for fewer than 65,535 messages. Returns the size of the request. */
size_t packet_write_request(enum dialect dialect, const struct upstream *upstream, uint64_t seq,
                            uint64_t end_seq, uint8_t request[static REQUEST_CAPACITY]);
