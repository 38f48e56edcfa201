#include "tests/unit/common/base/log_capture.h"
#include "tests/unit/fda/mold/mold_fixture.h"

#define STREAM_TEST(test) cmocka_unit_test_setup_teardown(test, enter, leave)

static struct stream stream;
static struct batch batch;
static int64_t now_ns;

static int enter(void **state)
{
    now_ns = START_NS;
    log_capture_start();
    return peers_enter(state);
}

static int leave(void **state)
{
    stream_close(&stream);
    log_capture_stop();
    return peers_leave(state);
}

static void open_day(struct ring_settings settings, uint64_t message_count)
{
    feed_open(settings, 1);
    feed_start("day");
    feed_messages(message_count, 30);
    customer_attach();
}

static void start_after(struct progress earlier)
{
    stream_close(&stream);
    stream_open(&stream, &customer.agent, &earlier);
}

static void start_new(void)
{
    start_after((struct progress){.next_seq = 0});
}

static size_t fill(void)
{
    stream_fill(&stream, &batch, now_ns);
    return batch.count;
}

/* One packet, exactly that long after the last. */
static void expect(int64_t pause_ns, const char *session, uint64_t seq, uint16_t count)
{
    if (pause_ns > 0) {
        assert_int_equal(stream_due_ns(&stream), now_ns + pause_ns);
        now_ns += pause_ns - 1;
        assert_int_equal(fill(), 0);
        now_ns++;
    }
    assert_true(stream_due_ns(&stream) <= now_ns);
    assert_int_equal(fill(), 1);
    struct mold_header header = header_of(&batch.packets[0]);
    assert_string_equal(header.session, session);
    assert_int_equal(header.seq, seq);
    assert_int_equal(header.count, count);
}

static void a_packet_closes_when_the_messages_run_out_and_silence_brings_heartbeats(void **state)
{
    (void)state;
    open_day(TRANSIENT, 2);
    feed_messages(3, 0);
    start_new();

    expect(0, "day", 1, 5);
    expect(NS_PER_S, "day", 6, 0);
    now_ns += NS_PER_S / 2;
    feed_messages(1, 30);
    expect(0, "day", 6, 1);
    expect(NS_PER_S, "day", 7, 0);
    expect(NS_PER_S, "day", 7, 0);
}

static void nothing_is_sent_before_the_first_session(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    customer_attach();
    start_new();

    assert_int_equal(fill(), 0);
    assert_int_equal(stream_due_ns(&stream), DUE_NEVER);
    feed_start("day");
    assert_int_equal(fill(), 0);
    expect(100 * NS_PER_MS, "day", 1, 0);
}

static void the_end_is_said_several_times_before_the_next_session(void **state)
{
    (void)state;
    open_day(TRANSIENT, 2);
    start_new();
    feed_end();
    feed_start("next");
    feed_messages(3, 30);
    feed_end();

    expect(0, "day", 1, 2);
    for (int i = 0; i < END_MARKERS; i++) {
        expect(i > 0 ? END_MARKER_INTERVAL_NS : 0, "day", 3, MOLD_END_OF_SESSION);
    }
    expect(0, "next", 1, 3);
    for (int i = 0; i < END_MARKERS + 2; i++) {
        int64_t pause_ns = i < END_MARKERS ? END_MARKER_INTERVAL_NS : NS_PER_S;
        expect(i > 0 ? pause_ns : 0, "next", 4, MOLD_END_OF_SESSION);
    }
}

static void numbers_jump_at_a_hole_and_no_heartbeat_runs_ahead(void **state)
{
    (void)state;
    open_day(TRANSIENT, 2);
    feed_hole(10);
    start_new();

    expect(0, "day", 1, 2);
    expect(NS_PER_S, "day", 3, 0);
    feed_messages(1, 30);
    expect(0, "day", 13, 1);
    feed_hole(5);
    feed_end();
    expect(0, "day", 19, MOLD_END_OF_SESSION);

    assert_int_equal(customer_count(COUNTER_holes), 2);
    fixture_assert_contains(log_capture_stop(), "the hole from 3 to 12 (skipped)");
    log_capture_start();
}

static void a_hole_of_unknown_length_does_not_reach_the_end_marker(void **state)
{
    (void)state;
    open_day(TRANSIENT, 2);
    feed_hole(SEQ_LIMIT - 3);
    feed_end();
    start_new();

    expect(0, "day", 1, 2);
    expect(0, "day", 3, MOLD_END_OF_SESSION);
}

static void a_backlog_keeps_to_the_bandwidth_after_one_burst(void **state)
{
    (void)state;
    open_day((struct ring_settings){LARGE_RING, "bytes", SOURCE_APP, OVERFLOW_HISTORY, false}, 1);
    for (int i = 0; i < 40; i++) {
        feed_messages(1900, 30);
    }
    customer.config.bandwidth = 1 << 20;
    start_new();

    uint64_t size = 0;
    for (; now_ns <= START_NS + NS_PER_S; now_ns += NS_PER_MS) {
        while (fill() > 0) {
            for (size_t i = 0; i < batch.count; i++) {
                size += batch.packets[i].size;
            }
        }
        uint64_t allowed = 64 * 1024 + (uint64_t)(now_ns - START_NS) * (1 << 20) / NS_PER_S;
        assert_in_range(size, allowed - 1, allowed + MOLD_USUAL_PACKET_SIZE);
    }
    stream_tick(&stream);
    assert_int_equal(customer_count(COUNTER_lag), feed_next().seq - stream.packed.next_seq);
}

static void a_heartbeat_behind_a_backlog_tells_only_what_was_sent(void **state)
{
    (void)state;
    open_day(TRANSIENT, 1);
    for (int i = 0; i < 3; i++) {
        feed_messages(1, 60000);
    }
    customer.config.bandwidth = 1024;
    start_new();

    assert_int_equal(fill(), 3);
    expect(NS_PER_S, "day", 4, 0);
}

static void a_stream_carries_on_where_another_stopped(void **state)
{
    (void)state;
    open_day(TRANSIENT, 10);
    feed_end();
    feed_start("next");

    start_after((struct progress){feed_session(1), 8});

    expect(0, "day", 8, 3);
    expect(0, "day", 11, MOLD_END_OF_SESSION);
}

static void a_place_in_another_session_is_not_used(void **state)
{
    (void)state;
    open_day(TRANSIENT, 10);
    struct progress namesake = {feed_session(1), 8};
    namesake.session.identity.low++;

    start_after(namesake);
    expect(0, "day", 1, 10);

    start_after((struct progress){{.ordinal = 1, .name = "gone"}, 8});
    expect(0, "day", 1, 10);
}

static void a_new_customer_may_start_at_the_present(void **state)
{
    (void)state;
    open_day(TRANSIENT, 10);
    customer.config.mold.start_at = START_AT_LIVE;
    start_new();
    feed_messages(2, 30);

    expect(0, "day", 11, 2);
}

static void a_channel_that_is_made_anew_raises_an_alarm_and_is_followed(void **state)
{
    (void)state;
    open_day(TRANSIENT, 10);
    start_new();
    expect(0, "day", 1, 10);

    while (feed.count > 0) {
        feed_forget_last();
    }
    feed_replace_ring(&(struct ring_past){.tail = TAIL_OF_NEW_CHANNEL});
    feed_start("anew");
    feed_messages(3, 30);
    while (customer.agent.attachment->generation == 1) {
        attachment_wait(customer.agent.attachment, 10);
    }

    assert_int_equal(fill(), 0);
    fixture_assert_contains(customer_alarm("channel_unreadable"), "created anew");
    expect(NS_PER_S, "anew", 1, 3);
    stream_tick(&stream);
    assert_string_equal(customer_alarm("channel_unreadable"), "");
}

/* What a receiver knows. */
struct listener {
    struct position next;
    unsigned end_markers;
};

static void hear(struct listener *listener, const struct mold_packet *packet)
{
    struct mold_header header = header_of(packet);
    if (strcmp(header.session, feed_session(listener->next.session).name) != 0) {
        assert_true(listener->end_markers >= END_MARKERS);
        *listener = (struct listener){.next = {listener->next.session + 1, 1}};
    }
    const struct block *block = NULL;
    while (header.count != 0 && (block = feed_block(feed_find(listener->next)))->kind == BLOCK_HOLE) {
        listener->next = block_end(block);
    }
    assert_int_equal(header.seq, listener->next.seq);
    if (header.count == MOLD_END_OF_SESSION) {
        assert_int_equal(header.seq, feed_session(listener->next.session).end_seq);
        listener->end_markers++;
    } else if (header.count > 0) {
        assert_packet_is_true(packet, listener->next.session);
        listener->next.seq += header.count;
    }
}

static void take_turn(struct listener *listener)
{
    rax_serve();
    attachment_tend(customer.agent.attachment);
    now_ns += random_below(&feed.random, 30 * NS_PER_MS);
    fill();
    for (size_t i = 0; i < batch.count; i++) {
        hear(listener, &batch.packets[i]);
    }
}

static void any_channel_comes_out_whole_and_in_order(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        feed_open(STORED, seed);
        customer_attach();
        customer.config.mold.packet_size = 64 + random_below(&feed.random, seed % 2 ? 2000 : 64000);
        rax.range_blocks = 20;
        start_new();
        struct listener listener = {.next = {1, 1}};
        for (int step = 0; step < 400; step++) {
            feed_random_block();
            if (random_below(&feed.random, 4) == 0) {
                take_turn(&listener);
            }
        }
        if (feed_next().seq != 0) {
            feed_end();
        }
        while (listener.next.session + 1 < feed_next().session || listener.end_markers == 0) {
            take_turn(&listener);
        }
        stream_close(&stream);
        peers_detach();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STREAM_TEST(a_packet_closes_when_the_messages_run_out_and_silence_brings_heartbeats),
        STREAM_TEST(nothing_is_sent_before_the_first_session),
        STREAM_TEST(the_end_is_said_several_times_before_the_next_session),
        STREAM_TEST(numbers_jump_at_a_hole_and_no_heartbeat_runs_ahead),
        STREAM_TEST(a_hole_of_unknown_length_does_not_reach_the_end_marker),
        STREAM_TEST(a_backlog_keeps_to_the_bandwidth_after_one_burst),
        STREAM_TEST(a_heartbeat_behind_a_backlog_tells_only_what_was_sent),
        STREAM_TEST(a_stream_carries_on_where_another_stopped),
        STREAM_TEST(a_place_in_another_session_is_not_used),
        STREAM_TEST(a_new_customer_may_start_at_the_present),
        STREAM_TEST(a_channel_that_is_made_anew_raises_an_alarm_and_is_followed),
        STREAM_TEST(any_channel_comes_out_whole_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
