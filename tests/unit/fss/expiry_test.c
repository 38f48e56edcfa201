#include <fcntl.h>
#include <unistd.h>

#include "tests/unit/fss/store_fixture.h"

enum step { DECIDED, RECORDED, SWEPT, FORGOTTEN };

/* Lets the oldest `count` segments go as fss does, but only up to a step. */
static void expire_up_to(size_t count, enum step step)
{
    struct store *store = &stored.store;
    struct segment_list list = stored_segments();
    struct error error;
    if (count == list.count) {
        appender_abandon_segment(&stored.appender);
    }
    store_expire(store, count < list.count ? list.starts[count] : store->state.tail.next);
    assert_position(store->expiry.tail.next, count < list.count ? list.starts[count] : feed_next());
    if (step == RECORDED) {
        assert_true(expiry_write(store->folder.text, &store->expiry, &error));
    } else if (step >= SWEPT) {
        assert_true(store_sweep(store->folder.text, &store->expiry, state_segment(&store->state), &error));
    }
    if (step == FORGOTTEN) {
        assert_true(catalog_forget(store->catalog, store->channel, store->expiry.tail.next));
    }
}

static void expire_all(void)
{
    expire_up_to(stored_segments().count, FORGOTTEN);
}

static void assert_expired(size_t index)
{
    struct position at = feed_random_position_in(index);
    struct position horizon = stored.store.expiry.tail.next;
    struct session session = feed_session(at.session);
    struct control_message reply = stored_locate(at, 0);
    const struct block *block = &reply.notice.block;
    assert_int_equal(reply.type, CONTROL_NOTICE);
    assert_position(block_start(block), at);
    if (feed_block(index)->kind == BLOCK_START) {
        assert_memory_equal(&reply.notice.session, &session, sizeof session);
    } else if (feed_block(index)->kind == BLOCK_END) {
        assert_int_equal(block->kind, BLOCK_END);
    } else {
        assert_int_equal(block->first_seq + block->count,
                         at.session < horizon.session ? session.end_seq : horizon.seq);
        fixture_assert_contains(reply.notice.text, "expired");
    }
}

static void assert_all_is_expired_or_stored(void)
{
    for (size_t i = 0; i < feed.count; i++) {
        if (expiry_covers(&stored.store.expiry, block_start(feed_block(i)))) {
            assert_expired(i);
        } else {
            stored_find(i);
        }
    }
    struct ring_past expected = feed_past();
    struct ring_past past;
    store_describe_past(&stored.store, &past);
    assert_memory_equal(&past.tail, &expected.tail, sizeof past.tail);
    assert_memory_equal(past.sessions, expected.sessions, sizeof past.sessions);
    assert_true(past.acknowledged_seq <= past.tail.next.seq);
}

static void nothing_is_lost_or_used_again_wherever_expiry_is_cut_short(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 6; seed++) {
        stored_open(SMALL_RING, seed);
        for (int round = 0; round < 8; round++) {
            stored_add_random(40);
            stored_catch_up();
            uint32_t segments = (uint32_t)stored_segments().count;
            enum step step = random_below(&feed.random, FORGOTTEN + 1);
            expire_up_to(1 + random_below(&feed.random, segments), step);
            assert_all_is_expired_or_stored();

            struct position horizon = stored.store.expiry.tail.next;
            if (random_below(&feed.random, 2) == 0) {
                stored_delete_catalog();
            }
            stored_recover();

            assert_string_equal(stored.log, "");
            assert_int_equal(position_is_before(stored.store.expiry.tail.next, horizon), step == DECIDED);
            assert_all_is_expired_or_stored();
        }
    }
}

static void store_three_segments(void)
{
    stored_open(SMALL_RING, 1);
    feed_start("day");
    for (int i = 0; i < 3; i++) {
        feed_messages(10, 100);
        stored_catch_up();
        appender_seal_segment(&stored.appender);
    }
}

static void the_catalogue_forgets_what_has_expired_and_no_more(void **state)
{
    (void)state;
    store_three_segments();
    feed_end();
    feed_start("next");
    feed_messages(10, 100);
    stored_catch_up();
    struct catalog *catalog = stored.store.catalog;
    struct index_entry entry;
    struct session session;

    expire_up_to(2, FORGOTTEN);
    assert_false(catalog_entry_before(catalog, FEED_CHANNEL, position_of(1, 20), &entry));
    assert_false(
        catalog_entry_older(catalog, FEED_CHANNEL, position_of(1, 1), feed_block(3)->time_ns, &entry));
    assert_true(catalog_segment_from(catalog, FEED_CHANNEL, position_of(1, 0), &entry));
    assert_position(entry.at, position_of(1, 21));
    assert_true(catalog_session(catalog, FEED_CHANNEL, 1, &session));

    expire_up_to(2, FORGOTTEN);
    assert_false(catalog_session(catalog, FEED_CHANNEL, 1, &session));
    assert_all_is_expired_or_stored();
}

static void a_time_after_what_has_expired_meets_no_hole(void **state)
{
    (void)state;
    store_three_segments();
    expire_up_to(2, FORGOTTEN);
    int64_t last_expired_ns = feed_block(2)->time_ns;
    assert_int_equal(stored_locate(position_of(1, 1), last_expired_ns).notice.block.kind, BLOCK_HOLE);
    struct control_message reply = stored_locate(position_of(1, 1), last_expired_ns + 1);
    assert_int_equal(reply.type, CONTROL_DONE);
    assert_position(reply.location.from, position_of(1, 21));

    expire_all();
    reply = stored_locate(position_of(1, 1), feed_block(3)->time_ns + 1);
    assert_int_equal(reply.type, CONTROL_RANGE);
    assert_position(reply.range.from, position_of(1, 31));

    feed_end();
    stored_catch_up();
    expire_all();
    reply = stored_locate(position_of(1, 1), feed_block(3)->time_ns + 1);
    assert_int_equal(reply.notice.block.kind, BLOCK_END);
    assert_int_equal(reply.notice.block.first_seq, 31);
}

static void a_source_resumes_where_expiry_ended_if_the_rest_is_lost(void **state)
{
    (void)state;
    store_three_segments();
    expire_up_to(2, FORGOTTEN);
    stored_delete_catalog();
    assert_int_equal(unlink(segment_path(stored.store.folder.text, position_of(1, 21)).text), 0);

    stored_recover();

    struct tail expected = tail_after(feed_block(2));
    assert_memory_equal(&stored.store.state.tail, &expected, sizeof expected);
    assert_string_equal(stored.store.state.session.name, "day");
}

static void only_the_latest_expired_sessions_are_known_by_name(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    for (int i = 1; i <= RING_SESSIONS + 1; i++) {
        feed_start(path_format("day%d", i).text);
        feed_messages(3, 10);
        feed_end();
    }
    stored_catch_up();
    expire_all();

    assert_int_equal(store_locate(&stored.store, &(struct replay){.session_name = "day1"}).type,
                     CONTROL_REFUSED);
    assert_int_equal(
        store_locate(&stored.store, &(struct replay){.session_name = "day2"}).notice.session.ordinal, 2);
    assert_int_equal(stored_locate(position_of(1, 2), 0).notice.block.count, SEQ_LIMIT - 2);
}

static void a_damaged_record_is_reported_and_costs_no_segment(void **state)
{
    (void)state;
    store_three_segments();
    expire_up_to(2, FORGOTTEN);
    int fd = open(expiry_path(stored.store.folder.text).text, O_RDWR);
    flip_byte(fd, 30);
    close(fd);

    stored_recover();

    fixture_assert_contains(stored.store.damage.text, "expired is damaged");
    assert_position(stored.store.state.tail.next, feed_next());
    stored_find(3);
}

static void a_record_of_a_later_format_is_refused(void **state)
{
    (void)state;
    store_three_segments();
    expire_all();
    int fd = open(expiry_path(stored.store.folder.text).text, O_RDWR);
    flip_byte(fd, 9);
    close(fd);

    struct error error;
    assert_false(stored_try_recovery(&error));
    fixture_assert_contains(error.text, "from a later dfh");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(nothing_is_lost_or_used_again_wherever_expiry_is_cut_short),
        STORE_TEST(the_catalogue_forgets_what_has_expired_and_no_more),
        STORE_TEST(a_time_after_what_has_expired_meets_no_hole),
        STORE_TEST(a_source_resumes_where_expiry_ended_if_the_rest_is_lost),
        STORE_TEST(only_the_latest_expired_sessions_are_known_by_name),
        STORE_TEST(a_damaged_record_is_reported_and_costs_no_segment),
        STORE_TEST(a_record_of_a_later_format_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
