#include "slr/sequencer/packet.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/wire/mold.h"

/* IEX Transport Specification 1: the offsets in the header of an outbound segment, and in a gap request. */
enum {
    IEX_VERSION = 1,
    IEX_PROTOCOL = 2,
    IEX_CHANNEL = 4,
    IEX_SESSION = 8,
    IEX_PAYLOAD_SIZE = 12,
    IEX_COUNT = 14,
    IEX_FIRST_SEQ = 24,
    IEX_SEND_TIME = 32,
    IEX_HEADER_SIZE = 40,

    IEX_ASKS_FOR_MESSAGES = 1,
    IEX_RANGE_COUNT = 12,
    IEX_RANGE_FIRST = 16,
    IEX_RANGE_LAST = 24,
    IEX_REQUEST_SIZE = 32,
};

/* Inlined for each dialect, so that the loop need not ask which it is. */
static inline bool records_fill(const struct packet *packet, enum dialect dialect)
{
    const uint8_t *records = packet->records;
    size_t used = 0;
    uint64_t count = 0;
    size_t largest = 0;
    for (; used + RECORD_LENGTH_SIZE <= packet->size; count++) {
        size_t size = record_message_size(records + used, dialect);
        largest = size > largest ? size : largest;
        used += RECORD_LENGTH_SIZE + size;
    }
    return used == packet->size && count == packet->end_seq - packet->seq && largest <= MESSAGE_MAX_SIZE;
}

/* Making out a session's name costs as much as all the rest of a packet, and it seldom changes. */
static struct {
    uint8_t heading[MOLD_SESSION_SIZE]; /* as many bytes as say the same in IEX-TP */
    bool is_known;
    struct upstream upstream;
} latest[DIALECT_COUNT];
_Static_assert(IEX_PAYLOAD_SIZE - IEX_PROTOCOL == MOLD_SESSION_SIZE, "one size fits both");

static bool is_latest(enum dialect dialect, const uint8_t *heading)
{
    return latest[dialect].is_known && memcmp(latest[dialect].heading, heading, MOLD_SESSION_SIZE) == 0;
}

/* Returns it blank. */
static struct upstream *replace_latest(enum dialect dialect, const uint8_t *heading)
{
    memcpy(latest[dialect].heading, heading, MOLD_SESSION_SIZE);
    latest[dialect].is_known = true;
    return memset(&latest[dialect].upstream, 0, sizeof(struct upstream));
}

static bool read_mold(const uint8_t *bytes, size_t size, struct packet *packet)
{
    if (size < MOLD_HEADER_SIZE || !is_latest(DIALECT_MOLD, bytes)) {
        struct mold_header header;
        if (!mold_read_header(bytes, size, &header)) {
            return false;
        }
        memcpy(replace_latest(DIALECT_MOLD, bytes)->name, header.session, sizeof header.session);
    }
    packet->ends_session = mold_count(bytes) == MOLD_END_OF_SESSION;
    packet->seq = mold_seq(bytes);
    packet->end_seq = packet->seq + (packet->ends_session ? 0 : mold_count(bytes));
    packet->sent_ns = 0;
    packet->records = bytes + MOLD_HEADER_SIZE;
    packet->size = size - MOLD_HEADER_SIZE;
    return records_fill(packet, DIALECT_MOLD);
}

static bool read_iextp(const uint8_t *bytes, size_t size, struct packet *packet)
{
    if (size < IEX_HEADER_SIZE || bytes[0] != IEX_VERSION ||
        load_le16(bytes + IEX_PAYLOAD_SIZE) != size - IEX_HEADER_SIZE) {
        return false;
    }
    if (!is_latest(DIALECT_IEXTP, bytes + IEX_PROTOCOL)) {
        struct upstream *upstream = replace_latest(DIALECT_IEXTP, bytes + IEX_PROTOCOL);
        snprintf(upstream->name, sizeof upstream->name, "%" PRIu32, load_le32(bytes + IEX_SESSION));
        upstream->feed = (uint64_t)load_le16(bytes + IEX_PROTOCOL) << 32 | load_le32(bytes + IEX_CHANNEL);
    }
    packet->ends_session = false;
    packet->seq = load_le64(bytes + IEX_FIRST_SEQ);
    packet->end_seq = packet->seq + load_le16(bytes + IEX_COUNT);
    packet->sent_ns = (int64_t)load_le64(bytes + IEX_SEND_TIME);
    packet->records = bytes + IEX_HEADER_SIZE;
    packet->size = size - IEX_HEADER_SIZE;
    return records_fill(packet, DIALECT_IEXTP);
}

bool packet_read(enum dialect dialect, const uint8_t *bytes, size_t size, struct packet *packet)
{
    if (!(dialect == DIALECT_MOLD ? read_mold(bytes, size, packet) : read_iextp(bytes, size, packet))) {
        return false;
    }
    packet->dialect = dialect;
    packet->upstream = latest[dialect].upstream;
    return packet->seq > 0 && packet->seq < SEQ_LIMIT / 2;
}

enum dialect packet_guess_dialect(const uint8_t *bytes, size_t size)
{
    return size > 0 && bytes[0] == IEX_VERSION ? DIALECT_IEXTP : DIALECT_MOLD;
}

struct packet *packet_copy(const struct packet *packet)
{
    struct packet *copy = memory_resize(NULL, 1, packet_copy_size(packet));
    *copy = *packet;
    copy->records = memcpy(copy + 1, packet->records, packet->size);
    return copy;
}

size_t packet_write_request(enum dialect dialect, const struct upstream *upstream, uint64_t seq,
                            uint64_t end_seq, uint8_t request[static REQUEST_CAPACITY])
{
    if (dialect == DIALECT_MOLD) {
        struct mold_header header = {.seq = seq, .count = (uint16_t)(end_seq - seq)};
        text_copy(header.session, sizeof header.session, upstream->name);
        mold_write_header(request, &header);
        return MOLD_HEADER_SIZE;
    }
    request[0] = IEX_VERSION;
    request[1] = IEX_ASKS_FOR_MESSAGES;
    store_le16(request + IEX_PROTOCOL, (uint16_t)(upstream->feed >> 32));
    store_le32(request + IEX_CHANNEL, (uint32_t)upstream->feed);
    store_le32(request + IEX_SESSION, (uint32_t)strtoul(upstream->name, NULL, 10));
    store_le32(request + IEX_RANGE_COUNT, 1);
    store_le64(request + IEX_RANGE_FIRST, seq);
    store_le64(request + IEX_RANGE_LAST, end_seq - 1);
    return IEX_REQUEST_SIZE;
}
