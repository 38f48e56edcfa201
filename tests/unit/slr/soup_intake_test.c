#include "slr/soup_intake.h"
#include "tests/unit/common/base/log_capture.h"
#include "tests/unit/common/schema/samples.h"
#include "tests/unit/slr/receiver_fixture.h"

static const struct channel_config config = {.name = FEED_CHANNEL, .source = SOURCE_SOUP};
static struct intake intake;
static struct sample wire; /* what the server has sent and the intake has not taken */

static void stop_receiver(void)
{
    sample_free(&wire);
    wire = (struct sample){NULL};
    receiver_fixture_stop();
}

static void restart_receiver(void)
{
    stop_receiver();
    receiver_fixture_start(&config);
    intake = (struct intake){.receiver = &receiver};
}

static void open_channel(uint64_t ring_size)
{
    feed_open((struct ring_settings){ring_size, "bytes", SOURCE_SOUP, OVERFLOW_HISTORY, true}, 1);
    writer_close(&feed.writer);
    restart_receiver();
}

static int leave(void **state)
{
    stop_receiver();
    return peers_leave(state);
}

#define INTAKE_TEST(test) cmocka_unit_test_setup_teardown(test, peers_enter, leave)

static void send_packet(struct soup_packet packet)
{
    sample_add(&wire, packet.bytes, packet.size);
}

static enum intake_verdict take(void)
{
    size_t used = SIZE_MAX;
    log_capture_start();
    enum intake_verdict verdict = intake_take(&intake, wire.bytes, wire.size, &used);
    log_capture_stop();
    assert_true(used <= wire.size);
    wire.size -= used;
    memmove(wire.bytes, wire.bytes + used, wire.size);
    return verdict;
}

/* A small letter is a message, '.' a heartbeat and '$' the end of the session. */
static enum intake_verdict play(const char *script)
{
    for (const char *step = script; *step != '\0'; step++) {
        if (*step == '.' || *step == '$') {
            send_packet(soup_bare(*step == '.' ? SOUP_SERVER_HEARTBEAT : SOUP_END_OF_SESSION));
        } else {
            sample_add_frame(&wire, step, 1);
        }
    }
    return take();
}

static void expect_login(const char *session, uint64_t seq)
{
    wire.size = 0;
    struct soup_start start = intake_plan_login(&intake);
    assert_string_equal(start.session, session);
    assert_int_equal(start.seq, seq);
}

static enum intake_verdict accept_and_play(const char *session, uint64_t seq, const char *script)
{
    send_packet(soup_accepted(session, seq));
    return play(script);
}

static void open_with(const char *script)
{
    open_channel(LARGE_RING);
    expect_login("", 1);
    assert_int_equal(accept_and_play("DAY", 1, script),
                     strchr(script, '$') != NULL ? INTAKE_SESSION_OVER : INTAKE_NEEDS_BYTES);
}

static void a_new_connection_or_process_resumes_at_the_next_number(void **state)
{
    (void)state;
    open_with("ab.c");
    expect_login("DAY", 4);
    accept_and_play("DAY", 4, "d");
    restart_receiver();
    expect_login("DAY", 5);
    assert_int_equal(accept_and_play("DAY", 5, ".e$"), INTAKE_SESSION_OVER);
    assert_channel("DAY:abcde$");
}

static void messages_that_come_again_are_dropped(void **state)
{
    (void)state;
    for (uint64_t seq = 1; seq <= 4; seq++) {
        open_with("abcd");
        expect_login("DAY", 5);
        accept_and_play("DAY", seq, &"abcdef"[seq - 1]);
        assert_channel("DAY:abcdef");
        assert_int_equal(counter_get(&receiver.daemon->monitor, COUNTER_duplicates), 5 - seq);
    }
}

static void skipped_numbers_become_a_hole(void **state)
{
    (void)state;
    open_channel(LARGE_RING);
    expect_login("", 1);
    accept_and_play("DAY", 3, "cd");
    expect_login("DAY", 5);
    accept_and_play("DAY", 8, "h");
    assert_channel("DAY:(1-2)cd(5-7)h");
    assert_int_equal(counter_get(&receiver.daemon->monitor, COUNTER_missing), 5);
}

static void other_messages_under_an_old_name_are_a_new_session(void **state)
{
    (void)state;
    open_with("abc");
    struct identity first = receiver.writer.session.identity;
    expect_login("DAY", 4);
    assert_int_equal(accept_and_play("DAY", 1, "xy"), INTAKE_NEEDS_BYTES);
    assert_channel("DAY:abc!DAY:xy");
    assert_false(identity_equal(receiver.writer.session.identity, first));
}

static void a_restarted_count_that_begins_alike_is_read_again_from_one(void **state)
{
    (void)state;
    open_with("abc");
    expect_login("DAY", 4);
    assert_int_equal(accept_and_play("DAY", 1, "ayz"), INTAKE_LOG_IN_AGAIN);
    expect_login("DAY", 1);
    accept_and_play("DAY", 1, "ayz");
    assert_channel("DAY:abc!DAY:ayz");
}

static void a_server_that_has_less_is_asked_for_its_first_message(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"ab.", "cde", "DAY:abcde"}, {"xy.", "z", "DAY:abcd!DAY:xyz"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        open_with("abcd");
        expect_login("DAY", 5);
        assert_int_equal(accept_and_play("DAY", 3, "."), INTAKE_LOG_IN_AGAIN);
        expect_login("", 1);
        assert_int_equal(accept_and_play("DAY", 1, cases[i][0]), INTAKE_NEEDS_BYTES);
        play(cases[i][1]);
        assert_channel(cases[i][2]);
    }
}

static void a_session_that_the_server_has_left_is_cut_short(void **state)
{
    (void)state;
    open_with("abc");
    expect_login("DAY", 4);
    send_packet(soup_rejected(SOUP_BAD_SESSION));
    assert_int_equal(take(), INTAKE_LOG_IN_AGAIN);
    expect_login("", 1);
    accept_and_play("NEXT", 1, "x");
    assert_channel("DAY:abc!NEXT:x");
    expect_login("NEXT", 2);
}

static void another_session_is_not_entered_at_the_number_of_the_last(void **state)
{
    (void)state;
    open_with("abc");
    expect_login("DAY", 4);
    assert_int_equal(accept_and_play("NEXT", 4, "w"), INTAKE_LOG_IN_AGAIN);
    expect_login("", 1);
    accept_and_play("NEXT", 1, "tuvw");
    assert_channel("DAY:abc!NEXT:tuvw");
}

static void probe_first_message(void)
{
    expect_login("", 1);
    assert_int_equal(accept_and_play("DAY", 1, "abc"), INTAKE_SESSION_OVER);
    expect_login("", 3);
}

static void an_ended_session_is_known_by_its_first_and_last_messages(void **state)
{
    (void)state;
    open_with("abc$");
    for (int round = 0; round < 2; round++) {
        probe_first_message();
        assert_int_equal(accept_and_play("DAY", 3, "c$"), INTAKE_SESSION_OVER);
    }
    expect_login("", 1);
    accept_and_play("NEXT", 1, "x");
    assert_channel("DAY:abc$NEXT:x");
}

static void a_namesake_of_an_ended_session_is_told_by_how_it_goes_on(void **state)
{
    (void)state;
    static const struct {
        uint64_t seq;
        const char *script;
    } answers[] = {{3, "z"}, {3, "cd"}, {2, ".yz"}, {2, "$"}};
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        open_with("abc$");
        probe_first_message();
        assert_int_equal(accept_and_play("DAY", answers[i].seq, answers[i].script), INTAKE_LOG_IN_AGAIN);
        expect_login("DAY", 1);
        assert_channel("DAY:abc$DAY:");
    }
}

static void an_oversize_message_is_a_hole_of_one(void **state)
{
    (void)state;
    static uint8_t message[SOUP_LARGEST_PACKET - SOUP_HEADER_SIZE] = "m";
    open_with("a");
    sample_add_frame(&wire, message, MESSAGE_MAX_SIZE);
    sample_add_frame(&wire, message, MESSAGE_MAX_SIZE + 1);
    sample_add_frame(&wire, "b", 1);
    sample_add_frame(&wire, message, sizeof message);
    play("c");
    assert_channel("DAY:am(3-3)b(5-5)c");
}

static void a_full_ring_leaves_the_bytes_for_later(void **state)
{
    (void)state;
    static const uint8_t message[MESSAGE_MAX_SIZE];
    open_channel(SMALL_RING);
    expect_login("", 1);
    send_packet(soup_accepted("DAY", 1));
    for (int i = 0; i < 4; i++) {
        sample_add_frame(&wire, message, sizeof message);
    }

    assert_int_equal(take(), INTAKE_NEEDS_ROOM);
    assert_true(wire.size > 0);
    readers_advance(&receiver.writer.readers, STORE_SLOT, receiver.writer.head_pos);
    assert_int_equal(take(), INTAKE_NEEDS_BYTES);
    assert_position(receiver.writer.tail.next, position_of(1, 5));
}

static void assert_fails(const char *cause)
{
    assert_int_equal(take(), INTAKE_FAILED);
    fixture_assert_contains(intake.problem.text, cause);
    expect_login("DAY", 2);
}

static void a_server_that_breaks_the_protocol_adds_nothing(void **state)
{
    (void)state;
    open_with("a");
    send_packet(soup_accepted("DAY", 9));
    assert_fails("second Login Accepted");
    sample_add_frame(&wire, "x", 1);
    assert_fails("before accepting");
    send_packet(soup_accepted("DAY", 0));
    assert_fails("malformed");
    send_packet(soup_accepted("DAY", UINT64_MAX));
    assert_fails("malformed");
    send_packet(soup_rejected(SOUP_BAD_CREDENTIALS));
    assert_fails("wrong user or password");
    sample_add(&wire, "SSH-2.0", 7);
    assert_fails("53 53 48");
    sample_add(&wire, "\0\0S", 3);
    assert_fails("00 00 53");
    assert_channel("DAY:a");
}

/* Sizes repeat, as in real feeds. */
static void make_stream(struct sample *stream, struct sample *frames, uint64_t count, struct random *random)
{
    struct soup_packet accepted = soup_accepted("DAY", 1);
    sample_add(stream, accepted.bytes, accepted.size);
    struct sample message = {NULL};
    size_t size = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t choice = random_below(random, 200);
        size = choice < 120 && size < 100 ? size
                                          : random_below(random, choice == 199 ? MESSAGE_MAX_SIZE + 1 : 40);
        message.size = 0;
        sample_add_random(&message, size + 1, random);
        sample_add_frame(stream, message.bytes, size);
        sample_add_frame(frames, message.bytes, size);
        if (choice % 50 == 0) {
            sample_add(stream, "\0\1H\0\3+hi", 8);
        }
    }
    sample_free(&message);
}

static void assert_published(struct sample frames)
{
    struct sample published = {NULL};
    const struct ring *ring = &receiver.writer.ring;
    for (uint64_t pos = 0; pos < ring_head(ring);) {
        const struct block *block = (const struct block *)ring_at(ring, pos);
        sample_add(&published, block_payload(block), block->kind == BLOCK_MESSAGES ? block->size : 0);
        pos += block_span(block);
    }
    sample_assert_equal(published, frames);
    sample_free(&published);
}

static void any_split_of_the_bytes_gives_the_same_messages(void **state)
{
    (void)state;
    enum { COUNT = 1500 };
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct random random = {seed};
        struct sample stream = {NULL}, frames = {NULL};
        make_stream(&stream, &frames, COUNT, &random);
        open_channel(LARGE_RING);
        expect_login("", 1);
        for (size_t sent = 0; sent < stream.size;) {
            size_t size = 1 + random_below(&random, wire.size > 100 ? 20000 : 8U << seed);
            size = size < stream.size - sent ? size : stream.size - sent;
            sample_add(&wire, stream.bytes + sent, size);
            sent += size;
            assert_int_equal(take(), INTAKE_NEEDS_BYTES);
        }
        assert_published(frames);
        assert_position(receiver.writer.tail.next, position_of(1, COUNT + 1));
        sample_free(&stream);
        sample_free(&frames);
    }
}

static void a_namesake_is_found_on_a_server_that_always_starts_at_one(void **state)
{
    (void)state;
    open_with("abc$");
    probe_first_message();
    assert_int_equal(accept_and_play("DAY", 1, "ayz"), INTAKE_LOG_IN_AGAIN);
    assert_channel("DAY:abc$DAY:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        INTAKE_TEST(a_new_connection_or_process_resumes_at_the_next_number),
        INTAKE_TEST(messages_that_come_again_are_dropped),
        INTAKE_TEST(skipped_numbers_become_a_hole),
        INTAKE_TEST(other_messages_under_an_old_name_are_a_new_session),
        INTAKE_TEST(a_restarted_count_that_begins_alike_is_read_again_from_one),
        INTAKE_TEST(a_server_that_has_less_is_asked_for_its_first_message),
        INTAKE_TEST(a_session_that_the_server_has_left_is_cut_short),
        INTAKE_TEST(another_session_is_not_entered_at_the_number_of_the_last),
        INTAKE_TEST(an_ended_session_is_known_by_its_first_and_last_messages),
        INTAKE_TEST(a_namesake_of_an_ended_session_is_told_by_how_it_goes_on),
        INTAKE_TEST(an_oversize_message_is_a_hole_of_one),
        INTAKE_TEST(a_full_ring_leaves_the_bytes_for_later),
        INTAKE_TEST(a_server_that_breaks_the_protocol_adds_nothing),
        INTAKE_TEST(any_split_of_the_bytes_gives_the_same_messages),
        INTAKE_TEST(a_namesake_is_found_on_a_server_that_always_starts_at_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
