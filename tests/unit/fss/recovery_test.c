#include <unistd.h>

#include "common/channel/segment.h"
#include "tests/unit/fss/store_fixture.h"

enum { BLOCKS = 150, MOST_BLOCKS = BLOCKS + 1, QUESTIONS = 200 };

static struct spot spots[MOST_BLOCKS];
static bool is_lost[MOST_BLOCKS];

/* The ring still holds all of it. */
static void open_random_store(uint64_t seed)
{
    stored_open(LARGE_RING, seed);
    stored_add_random(BLOCKS);
    assert_true(ring_is_intact(&feed.writer.ring, 0));
    for (size_t i = 0; i < feed.count; i++) {
        spots[i] = stored_find(i);
        is_lost[i] = false;
    }
}

static void open_short_store(void)
{
    stored_open(SMALL_RING, 1);
    feed_start("day");
    feed_messages(4, 100);
    feed_messages(4, 100);
    stored_catch_up();
}

static void flip_in(struct spot spot, uint64_t offset)
{
    int fd = stored_open_segment(spot.segment);
    flip_byte(fd, spot.offset + offset);
    close(fd);
}

static void cut_at(struct spot spot, uint64_t offset)
{
    int fd = stored_open_segment(spot.segment);
    assert_int_equal(ftruncate(fd, (off_t)(spot.offset + offset)), 0);
    close(fd);
}

static uint32_t random_offset_in(size_t index)
{
    return random_below(&feed.random,
                        sizeof(struct block) + random_below(&feed.random, 2) * feed_block(index)->size);
}

static void cut_inside(size_t index)
{
    cut_at(spots[index], random_offset_in(index));
    for (size_t i = index; i < feed.count && !position_is_before(spots[index].segment, spots[i].segment);
         i++) {
        is_lost[i] = true;
    }
}

static void assert_the_rest_is_kept(void)
{
    struct position end = TAIL_OF_NEW_CHANNEL.next;
    for (size_t i = 0; i < feed.count; i++) {
        if (!is_lost[i]) {
            assert_int_equal(stored_find(i).offset, spots[i].offset);
            end = block_end(feed_block(i));
        }
    }
    assert_position(stored.store.state.tail.next, end);
}

static void ask_questions(struct location answers[static QUESTIONS])
{
    feed.random.state = 0;
    for (size_t i = 0; i < QUESTIONS; i++) {
        int64_t since_ns = i % 2 == 0 ? 0 : feed_block(feed_find(feed_random_position()))->time_ns;
        struct control_message reply = stored_locate(feed_random_position(), since_ns);
        assert_int_equal(reply.type, CONTROL_DONE);
        answers[i] = reply.location;
    }
}

static void a_recovered_or_rebuilt_index_answers_as_the_original_did(void **state)
{
    (void)state;
    static struct location original[QUESTIONS], later[QUESTIONS];
    for (uint64_t seed = 1; seed <= 5; seed++) {
        stored_open(SMALL_RING, seed);
        stored_add_random(500);
        ask_questions(original);
        struct store_state reached = stored.store.state;

        for (int round = 0; round < 2; round++) {
            stored_recover();
            ask_questions(later);
            assert_memory_equal(later, original, sizeof original);
            assert_memory_equal(&stored.store.state, &reached, sizeof reached);
            stored_delete_catalog();
        }
    }
}

static void a_torn_tail_is_trimmed_and_stored_again(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        open_random_store(seed);
        size_t torn = feed.count - 1 - random_below(&feed.random, 20);
        for (size_t i = feed.count; i-- > torn;) {
            cut_inside(i);
        }

        stored_recover();

        assert_the_rest_is_kept();
        stored_catch_up();
        stored_assert_complete();
    }
}

static void damage_costs_only_the_blocks_that_it_touches(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        open_random_store(seed);
        for (size_t i = 0; i < feed.count; i++) {
            is_lost[i] = random_below(&feed.random, 6) == 0;
            if (is_lost[i]) {
                flip_in(spots[i], random_offset_in(i));
            }
        }
        cut_inside(random_below(&feed.random, (uint32_t)feed.count));
        if (seed % 2 == 0) {
            stored_delete_catalog();
        }

        stored_recover();

        assert_the_rest_is_kept();
    }
}

static void a_store_that_ends_short_of_what_was_synced_says_so(void **state)
{
    (void)state;
    open_short_store();
    cut_at(stored_find(2), 10);

    stored_recover();

    struct ring_past past;
    store_describe_past(&stored.store, &past);
    assert_position(past.tail.next, position_of(1, 5));
    assert_int_equal(past.tail.mark, feed_block(1)->mark);
    assert_int_equal(past.acknowledged_seq, 9);
    fixture_assert_contains(stored.log, "trimming 10 bytes");
}

static void blocks_that_never_reached_the_catalogue_are_entered(void **state)
{
    (void)state;
    open_short_store();
    feed_end();
    feed_start("next");
    feed_messages(4, 100);
    appender_pass(&stored.appender, &feed.writer.ring, NO_POS);
    appender_pass(&stored.appender, &feed.writer.ring, NO_POS);

    stored_recover();

    stored_assert_complete();
    assert_null(strstr(stored.log, "rebuilding"));
}

static void a_catalogue_that_cannot_be_opened_is_rebuilt(void **state)
{
    (void)state;
    open_short_store();
    stored_delete_catalog();
    struct error error;
    struct path folder = layout_catalog(&feed.site);
    static const char garbage[8192] = "no database";
    assert_true(folder_create(folder.text, &error));
    assert_true(
        file_replace(path_format("%s/catalog-1.db", folder.text).text, garbage, sizeof garbage, &error));

    stored_recover();

    fixture_assert_contains(stored.log, "building a new one");
    stored_assert_complete();
}

static void a_session_whose_end_is_lost_is_of_unknown_length(void **state)
{
    (void)state;
    open_short_store();
    feed_end();
    feed_start("next");
    stored_catch_up();
    cut_at(stored_find(2), 0);
    stored_delete_catalog();

    stored_recover();

    assert_int_equal(stored_locate(position_of(1, 6), 0).location.end_seq, SEQ_LIMIT);
    assert_position(stored.store.state.tail.next, position_of(2, 1));
}

static void a_later_format_is_refused_and_left_alone(void **state)
{
    (void)state;
    open_short_store();
    stored_kill();
    int fd = stored_open_segment(position_of(1, 0));
    struct segment_preamble preamble = SEGMENT_PREAMBLE;
    preamble.version++;
    assert_true(file_write_all(fd, &preamble, sizeof preamble));
    off_t size = lseek(fd, 0, SEEK_END);

    for (int round = 0; round < 2; round++) {
        struct error error;
        assert_false(stored_try_recovery(&error));
        fixture_assert_contains(error.text, "from a later dfh");
        assert_int_equal(lseek(fd, 0, SEEK_END), size);
        stored_delete_catalog();
    }
    close(fd);
}

static void a_damaged_magic_number_costs_nothing(void **state)
{
    (void)state;
    open_short_store();
    flip_in((struct spot){{1, 0}, 0}, 2);
    stored_delete_catalog();
    stored_recover();
    stored_assert_complete();
}

static void a_loss_of_synced_messages_is_remembered_across_another_restart(void **state)
{
    (void)state;
    open_short_store();
    cut_at(stored_find(2), 10);

    stored_recover();
    stored_recover();

    struct ring_past past;
    store_describe_past(&stored.store, &past);
    assert_int_equal(past.acknowledged_seq, 9);
}

static void a_damaged_start_is_made_good_from_a_later_segment(void **state)
{
    (void)state;
    open_short_store();
    stored_roll_over();
    flip_in(stored_find(0), sizeof(struct block));
    stored_delete_catalog();

    stored_recover();

    struct session session = stored_locate(position_of(1, 1), 0).location.session;
    assert_string_equal(session.name, "day");
}

static void a_rebuild_keeps_what_the_catalogue_knew_of_a_damaged_start(void **state)
{
    (void)state;
    open_short_store();
    flip_in(stored_find(0), sizeof(struct block));
    cut_at(stored_find(2), 10);

    stored_recover();

    struct session session = stored_locate(position_of(1, 1), 0).location.session;
    assert_string_equal(session.name, "day");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_recovered_or_rebuilt_index_answers_as_the_original_did),
        STORE_TEST(a_torn_tail_is_trimmed_and_stored_again),
        STORE_TEST(damage_costs_only_the_blocks_that_it_touches),
        STORE_TEST(a_store_that_ends_short_of_what_was_synced_says_so),
        STORE_TEST(blocks_that_never_reached_the_catalogue_are_entered),
        STORE_TEST(a_catalogue_that_cannot_be_opened_is_rebuilt),
        STORE_TEST(a_session_whose_end_is_lost_is_of_unknown_length),
        STORE_TEST(a_later_format_is_refused_and_left_alone),
        STORE_TEST(a_damaged_magic_number_costs_nothing),
        STORE_TEST(a_loss_of_synced_messages_is_remembered_across_another_restart),
        STORE_TEST(a_damaged_start_is_made_good_from_a_later_segment),
        STORE_TEST(a_rebuild_keeps_what_the_catalogue_knew_of_a_damaged_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
