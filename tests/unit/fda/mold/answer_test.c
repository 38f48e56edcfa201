#include "common/base/text.h"
#include "fda/mold/answer.h"
#include "tests/unit/fda/mold/mold_fixture.h"

#define ANSWER_TEST(test) cmocka_unit_test_setup_teardown(test, peers_enter, leave)

static struct recall recall;
static struct progress sent;
static uint8_t bytes[MOLD_LARGEST_PACKET];
static struct mold_packet packet = {.bytes = bytes};

static void stop(void)
{
    recall_fini(&recall);
    recall_init(&recall, NULL);
    peers_detach();
}

static int leave(void **state)
{
    stop();
    return peers_leave(state);
}

/* With all of the open session sent. */
static void start(void)
{
    customer_attach();
    recall_init(&recall, customer.agent.attachment);
    sent = (struct progress){feed_session(feed_next().session), feed_next().seq};
}

static enum answer_result ask_once(const char *session, uint64_t seq, uint16_t count)
{
    struct mold_header request = {.seq = seq, .count = count};
    text_copy(request.session, sizeof request.session, session);
    return answer_make(&recall, &sent, &request, customer.config.mold.packet_size, &packet);
}

static void await_epoch(void)
{
    for (uint64_t epoch = recall.epoch; recall.epoch == epoch;) {
        rax_serve();
        attachment_tend(recall.attachment);
        recall_tend(&recall);
    }
}

static enum answer_result ask(const char *session, uint64_t seq, uint16_t count)
{
    enum answer_result result;
    while ((result = ask_once(session, seq, count)) == ANSWER_LATER) {
        await_epoch();
    }
    return result;
}

static void assert_answer(enum answer_result result, uint64_t ordinal, uint64_t seq, uint16_t count)
{
    assert_int_equal(result, ANSWER_MADE);
    assert_int_equal(header_of(&packet).seq, seq);
    assert_int_equal(header_of(&packet).count, count);
    assert_packet_is_true(&packet, ordinal);
}

/* Messages of 30 bytes, 43 to a packet. All have left the ring. */
static void open_history(int block_count)
{
    feed_open(STORED, 1);
    feed_start("day");
    for (int i = 0; i < block_count; i++) {
        feed_messages(1900, 30);
    }
    feed_lap();
    start();
}

static void an_answer_stops_at_the_count_the_size_a_hole_and_what_was_sent(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    feed_messages(100, 30);
    feed_hole(10);
    feed_messages(1, MESSAGE_MAX_SIZE);
    feed_messages(20, 30);
    start();
    sent.next_seq = 120;

    assert_answer(ask("day", 5, 3), 1, 5, 3);
    assert_answer(ask("day", 1, UINT16_MAX), 1, 1, 43);
    assert_answer(ask("day", 99, 50), 1, 99, 2);
    assert_answer(ask("day", 111, 50), 1, 111, 1);
    assert_answer(ask("day", 115, 50), 1, 115, 5);
    assert_int_equal(ask("day", 101, 50), ANSWER_IN_HOLE);
    assert_int_equal(ask("day", 110, 50), ANSWER_IN_HOLE);
    assert_int_equal(ask("day", 0, 50), ANSWER_OUT_OF_RANGE);
    assert_int_equal(ask("day", 120, 1), ANSWER_OUT_OF_RANGE);
    assert_int_equal(ask("day", UINT64_MAX, 2), ANSWER_OUT_OF_RANGE);
}

static void earlier_sessions_are_answered_and_later_ones_are_not(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    for (int i = 1; i <= 3; i++) {
        feed_start(path_format("s%d", i).text);
        feed_messages(5, 30);
        feed_end();
    }
    feed_start("s4");
    start();

    sent = (struct progress){feed_session(2), 3};
    assert_answer(ask("s1", 2, 50), 1, 2, 4);
    assert_answer(ask("s2", 2, 50), 2, 2, 1);
    assert_int_equal(ask("s1", 6, 1), ANSWER_OUT_OF_RANGE);
    assert_int_equal(ask("s3", 1, 1), ANSWER_UNKNOWN_SESSION);
    assert_int_equal(ask("", 1, 1), ANSWER_UNKNOWN_SESSION);
    sent = (struct progress){.next_seq = 0};
    assert_int_equal(ask("", 1, 1), ANSWER_UNKNOWN_SESSION);
}

static void a_walk_through_history_with_repeats_and_skips_needs_one_replay(void **state)
{
    (void)state;
    open_history(40);

    for (uint64_t seq = 1; seq < 70000; seq += 43 + (seq % 100 == 0 ? 5000 : 0)) {
        assert_answer(ask("day", seq, 1000), 1, seq, 43);
        assert_answer(ask("day", seq, 1), 1, seq, 1);
    }

    assert_int_equal(rax.answers, 1);
}

static void many_walks_at_once_need_a_replay_for_many_answers(void **state)
{
    (void)state;
    enum { WALKS = 64, STEPS = 40, DISTANCE = 4000 };
    open_history(140);
    rax.range_blocks = 4;

    for (uint64_t step = 0; step < STEPS; step++) {
        for (uint64_t walk = WALKS; walk-- > 0;) {
            uint64_t seq = 1 + walk * DISTANCE + step * 43;
            assert_answer(ask("day", seq, 1000), 1, seq, 43);
        }
    }

    assert_in_range(rax.answers, 1, 2 * WALKS);
}

static void the_ring_is_answered_while_history_is_silent(void **state)
{
    (void)state;
    open_history(20);
    for (uint64_t i = 2 * RECALL_CURSORS; i > 0; i--) {
        assert_int_equal(ask_once("day", i * 1000, 1), ANSWER_LATER);
    }

    assert_answer(ask_once("day", sent.next_seq - 1, 1), 1, sent.next_seq - 1, 1);

    for (uint64_t epoch = recall.epoch; recall.epoch == epoch;) {
        recall_tick(&recall);
    }
    assert_answer(ask("day", 1, 1), 1, 1, 1);
}

static void cursors_at_rest_hold_no_writer_back_and_are_closed(void **state)
{
    (void)state;
    feed_open(WAITING, 1);
    feed_start("day");
    feed_messages(5, 30);
    start();
    assert_answer(ask("day", 1, 5), 1, 1, 5);

    feed_messages(5, 30);
    recall_tend(&recall);
    assert_true(attachment_may_sleep(recall.attachment));
    feed_lap();
    feed_lap();

    for (int i = 0; i < 100; i++) {
        recall_tick(&recall);
    }
    assert_null(recall.attachment->places);
}

static void ask_at_random(void)
{
    struct position at = feed_random_position();
    uint16_t count = (uint16_t)(1 + random_below(&feed.random, 12));
    enum answer_result result = ask(feed_session(at.session).name, at.seq, count);
    enum block_kind kind = feed_block(feed_find(at))->kind;
    if (kind != BLOCK_MESSAGES) {
        assert_int_equal(result, kind == BLOCK_HOLE ? ANSWER_IN_HOLE : ANSWER_OUT_OF_RANGE);
        return;
    }
    assert_in_range(packet.count, 1, count);
    assert_answer(result, at.session, at.seq, packet.count);
    assert_true(packet.count == count || !packet_could_hold_more(&packet, at.session));
}

static void any_request_gets_all_that_fits_and_only_the_truth(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        feed_open(STORED, seed);
        feed_start("s1");
        start();
        rax.range_blocks = 10;
        for (int step = 0; step < 600; step++) {
            do {
                feed_random_block();
            } while (feed_next().seq == 0);
            sent = (struct progress){feed_session(feed_next().session), feed_next().seq};
            ask_at_random();
            if (step % 50 == 0) {
                recall_tick(&recall);
            }
        }
        stop();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ANSWER_TEST(an_answer_stops_at_the_count_the_size_a_hole_and_what_was_sent),
        ANSWER_TEST(earlier_sessions_are_answered_and_later_ones_are_not),
        ANSWER_TEST(a_walk_through_history_with_repeats_and_skips_needs_one_replay),
        ANSWER_TEST(many_walks_at_once_need_a_replay_for_many_answers),
        ANSWER_TEST(the_ring_is_answered_while_history_is_silent),
        ANSWER_TEST(cursors_at_rest_hold_no_writer_back_and_are_closed),
        ANSWER_TEST(any_request_gets_all_that_fits_and_only_the_truth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
