#include "tests/unit/slr/sequencer/venue.h"

#include "common/base/text.h"
#include "tests/unit/common/base/log_capture.h"

struct venue venue;

static void note_request(size_t server, uint64_t seq, uint64_t end_seq)
{
    assert_true(venue.request_count < MOST_REQUESTS && seq < end_seq);
    venue.requests[venue.request_count++] = (struct request){server, seq, end_seq, venue.now_ns};
}

/* `packet` is NULL for the timer. */
static void step(const struct packet *packet)
{
    log_capture_start();
    bool is_taken = packet == NULL || succession_take(&venue.succession, packet, venue.now_ns);
    venue.due_ns = succession_advance(&venue.succession, venue.now_ns);
    sequencer_flush(&venue.succession.sequencer);
    log_capture_stop();
    assert_true(is_taken);
}

static void stop_receiver(void)
{
    if (receiver.writer.ring.header != NULL) {
        succession_fini(&venue.succession);
        receiver_fixture_stop();
    }
}

void venue_restart_receiver(void)
{
    stop_receiver();
    receiver_fixture_start(&venue.config);
    succession_init(&venue.succession, &receiver);
    struct sequencer *sequencer = &venue.succession.sequencer;
    sequencer->line_count = (unsigned)venue.config.udp.lines.count;
    sequencer->requester.server_count = venue.config.udp.servers.count;
    sequencer->requester.rate = venue.config.udp.request_rate;
    sequencer->requester.send = note_request;
    step(NULL);
}

void venue_open(unsigned line_count, size_t server_count)
{
    stop_receiver();
    feed_open((struct ring_settings){4L * LARGE_RING, "bytes", SOURCE_MOLD, OVERFLOW_HISTORY, true}, 1);
    writer_close(&feed.writer);
    memset(&venue, 0, sizeof venue);
    venue.config = (struct channel_config){.name = FEED_CHANNEL, .source = SOURCE_MOLD};
    venue.config.udp.lines.count = line_count;
    venue.config.udp.servers.count = server_count;
    venue.config.udp.request_rate = 20000;
    venue.config.udp.gap_timeout_ns = 2 * NS_PER_S;
    venue.now_ns = 1000 * NS_PER_S;
    venue.session = "DAY";
    venue_restart_receiver();
}

int venue_leave(void **state)
{
    stop_receiver();
    return peers_leave(state);
}

static uint8_t records[BLOCK_MAX_SPAN];

static void send_records(uint64_t seq, uint64_t count, size_t size, bool ends_session)
{
    struct packet packet = {.seq = seq,
                            .end_seq = seq + count,
                            .ends_session = ends_session,
                            .sent_ns = venue.sent_ns,
                            .records = records,
                            .size = size,
                            .line = venue.line};
    text_copy(packet.upstream.name, sizeof packet.upstream.name, venue.session);
    step(&packet);
}

void venue_send(uint64_t seq, const char *letters)
{
    size_t count = strcspn(letters, "$");
    for (size_t i = 0; i < count; i++) {
        store_be16(records + 3 * i, 1);
        records[3 * i + 2] = (uint8_t)letters[i];
    }
    send_records(seq, count, 3 * count, letters[count] == '$');
}

void venue_send_numbered(uint64_t seq, uint64_t count, size_t size)
{
    size_t step_size = RECORD_LENGTH_SIZE + size;
    REQUIRE(count * step_size <= sizeof records);
    memset(records, 0, count * step_size);
    for (size_t i = 0; i < count; i++) {
        store_be16(records + i * step_size, (uint16_t)size);
        store_be64(records + i * step_size + RECORD_LENGTH_SIZE, seq + i);
    }
    send_records(seq, count, count * step_size, false);
}

void venue_wait_ms(int64_t ms)
{
    int64_t until_ns = venue.now_ns + ms * NS_PER_MS;
    for (int calls = 0; venue.due_ns <= until_ns; calls++) {
        assert_true(calls < 100000);
        venue.now_ns = venue.due_ns > venue.now_ns ? venue.due_ns : venue.now_ns;
        step(NULL);
    }
    venue.now_ns = until_ns;
}

uint64_t venue_counter(int counter)
{
    return counter_get(&receiver.daemon->monitor, counter);
}

uint64_t venue_check_numbered(void)
{
    const struct ring *ring = &receiver.writer.ring;
    uint64_t seq = 0;
    uint64_t missing = 0;
    for (uint64_t pos = 0; pos < ring_head(ring);) {
        const struct block *block = (const struct block *)ring_at(ring, pos);
        const uint8_t *frame = block_payload(block);
        assert_int_equal(block->session, 1);
        assert_int_equal(block->first_seq, seq);
        for (uint64_t i = 0; block->kind == BLOCK_MESSAGES && i < block->count; i++) {
            assert_int_equal(load_be64(frame_message(frame)), seq + i);
            frame += frame_size(frame);
        }
        missing += block->kind == BLOCK_HOLE ? block->count : 0;
        seq += block->count;
        pos += block_span(block);
    }
    return missing;
}
