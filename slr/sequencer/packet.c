#include "slr/sequencer/packet.h"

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

static bool read_mold(const uint8_t *bytes, size_t size, struct packet *packet)
{
    struct mold_header header;
    if (!mold_read_header(bytes, size, &header)) {
        return false;
    }
    memcpy(packet->upstream.name, header.session, sizeof header.session);
    packet->ends_session = header.count == MOLD_END_OF_SESSION;
    packet->seq = header.seq;
    packet->end_seq = header.seq + (packet->ends_session ? 0 : header.count);
    packet->records = bytes + MOLD_HEADER_SIZE;
    packet->size = size - MOLD_HEADER_SIZE;
    return true;
}

/* This runs for each packet, where snprintf() would cost more than all the rest. */
static void print_decimal(char *text, uint32_t number)
{
    size_t length = 1;
    for (uint32_t rest = number / 10; rest > 0; rest /= 10) {
        length++;
    }
    for (; length > 0; length--, number /= 10) {
        text[length - 1] = (char)('0' + number % 10);
    }
}

static bool read_iextp(const uint8_t *bytes, size_t size, struct packet *packet)
{
    if (size < IEX_HEADER_SIZE || bytes[0] != IEX_VERSION ||
        load_le16(bytes + IEX_PAYLOAD_SIZE) != size - IEX_HEADER_SIZE) {
        return false;
    }
    print_decimal(packet->upstream.name, load_le32(bytes + IEX_SESSION));
    packet->upstream.feed = (uint64_t)load_le16(bytes + IEX_PROTOCOL) << 32 | load_le32(bytes + IEX_CHANNEL);
    packet->seq = load_le64(bytes + IEX_FIRST_SEQ);
    packet->end_seq = packet->seq + load_le16(bytes + IEX_COUNT);
    packet->sent_ns = (int64_t)load_le64(bytes + IEX_SEND_TIME);
    packet->records = bytes + IEX_HEADER_SIZE;
    packet->size = size - IEX_HEADER_SIZE;
    return true;
}

static bool records_fill(const struct packet *packet)
{
    size_t used = 0;
    for (uint64_t seq = packet->seq; seq < packet->end_seq; seq++) {
        if (used + RECORD_LENGTH_SIZE > packet->size) {
            return false;
        }
        size_t size = packet_message_size(packet, packet->records + used);
        if (size > MESSAGE_MAX_SIZE) {
            return false;
        }
        used += RECORD_LENGTH_SIZE + size;
    }
    return used == packet->size;
}

bool packet_read(enum dialect dialect, const uint8_t *bytes, size_t size, struct packet *packet)
{
    packet->upstream = (struct upstream){.feed = 0};
    packet->dialect = dialect;
    packet->ends_session = false;
    packet->sent_ns = 0;
    return (dialect == DIALECT_MOLD ? read_mold(bytes, size, packet) : read_iextp(bytes, size, packet)) &&
           packet->seq > 0 && packet->seq < SEQ_LIMIT / 2 && records_fill(packet);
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
