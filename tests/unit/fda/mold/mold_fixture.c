#include "tests/unit/fda/mold/mold_fixture.h"

struct customer customer;

void customer_attach(void)
{
    customer = (struct customer){
        .agent = {&customer.monitor, &customer.config, peers_attach(ATTACH_SHARED), NULL},
        .config = {.name = "acme", .bandwidth = 24 << 20, .mold.packet_size = MOLD_USUAL_PACKET_SIZE},
        .monitor.region = &customer.shown,
    };
}

const char *customer_alarm(const char *name)
{
    for (size_t i = 0; i < MONITOR_ALARMS; i++) {
        if (strcmp(customer.shown.alarms[i].name, name) == 0) {
            return customer.shown.alarms[i].text;
        }
    }
    return "";
}

const uint8_t *journal_frame(struct position at)
{
    size_t index = feed_find(at);
    if (index == feed.count || feed_block(index)->kind != BLOCK_MESSAGES) {
        return NULL;
    }
    const uint8_t *frame = block_payload(feed_block(index));
    for (uint64_t seq = feed_block(index)->first_seq; seq < at.seq; seq++) {
        frame += frame_size(frame);
    }
    return frame;
}

struct mold_header header_of(const struct mold_packet *packet)
{
    struct mold_header header;
    assert_true(mold_read_header(packet->bytes, packet->size, &header));
    return header;
}

void assert_packet_is_true(const struct mold_packet *packet, uint64_t ordinal)
{
    struct mold_header header = header_of(packet);
    assert_string_equal(header.session, feed_session(ordinal).name);
    assert_in_range(header.count, 1, MOLD_MAX_COUNT);
    assert_true(packet->size <= customer.config.mold.packet_size || header.count == 1);
    const uint8_t *at = packet->bytes + MOLD_HEADER_SIZE;
    for (uint64_t i = 0; i < header.count; i++) {
        const uint8_t *frame = journal_frame(position_of(ordinal, header.seq + i));
        REQUIRE(frame != NULL);
        size_t size = frame_message_size(frame);
        assert_int_equal(load_be16(at), size);
        assert_int_equal(memcmp(at + MOLD_LENGTH_SIZE, frame_message(frame), size), 0);
        at += MOLD_LENGTH_SIZE + size;
    }
    assert_int_equal(at - packet->bytes, packet->size);
}

bool packet_could_hold_more(const struct mold_packet *packet, uint64_t ordinal)
{
    struct mold_header header = header_of(packet);
    const uint8_t *next = journal_frame(position_of(ordinal, header.seq + header.count));
    return next != NULL &&
           packet->size + MOLD_LENGTH_SIZE + frame_message_size(next) <= customer.config.mold.packet_size;
}
