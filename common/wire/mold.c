#include "common/wire/mold.h"

/* The specification pads on the right. Some senders pad on the left, or with zeros. */
static bool read_session(const uint8_t *field, char *session)
{
    size_t first = 0;
    size_t end = MOLD_SESSION_SIZE;
    while (end > 0 && (field[end - 1] == ' ' || field[end - 1] == '\0')) {
        end--;
    }
    while (first < end && field[first] == ' ') {
        first++;
    }
    memset(session, 0, MOLD_SESSION_SIZE + 1);
    for (size_t i = first; i < end; i++) {
        if (field[i] < ' ' || field[i] > '~') {
            return false;
        }
        session[i - first] = (char)field[i];
    }
    return true;
}

bool mold_read_header(const uint8_t *packet, size_t size, struct mold_header *header)
{
    if (size < MOLD_HEADER_SIZE) {
        return false;
    }
    header->seq = mold_seq(packet);
    header->count = mold_count(packet);
    return read_session(packet, header->session);
}

void mold_put_header(uint8_t *packet, const char *session, uint64_t seq, uint16_t count)
{
    memset(packet, ' ', MOLD_SESSION_SIZE);
    memcpy(packet, session, strnlen(session, MOLD_SESSION_SIZE));
    store_be64(packet + MOLD_SEQ_OFFSET, seq);
    store_be16(packet + MOLD_COUNT_OFFSET, count);
}

void mold_write_header(uint8_t *packet, const struct mold_header *header)
{
    mold_put_header(packet, header->session, header->seq, header->count);
}

size_t mold_add_frames(struct mold_packet *packet, size_t size_limit, uint16_t count_limit,
                       const uint8_t *frames, size_t size)
{
    size_t taken = 0;
    while (taken < size && packet->count < count_limit) {
        const uint8_t *frame = frames + taken;
        size_t message_size = frame_message_size(frame);
        size_t new_size = packet->size + MOLD_LENGTH_SIZE + message_size;
        if (new_size > size_limit && packet->count > 0) {
            break;
        }
        store_be16(packet->bytes + packet->size, (uint16_t)message_size);
        memcpy(packet->bytes + packet->size + MOLD_LENGTH_SIZE, frame_message(frame), message_size);
        packet->size = new_size;
        packet->count++;
        taken += frame_size(frame);
    }
    return taken;
}
