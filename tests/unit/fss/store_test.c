#include "common/base/text.h"
#include "tests/unit/fss/store_fixture.h"

static struct control_message locate_named(const struct store *store, const char *name)
{
    struct replay request = {.since_ns = 0};
    text_copy(request.session_name, sizeof request.session_name, name);
    return store_locate(store, &request);
}

static void store_sessions(int count, int names)
{
    stored_open(SMALL_RING, 1);
    for (int i = 0; i < count; i++) {
        feed_start(path_format("day%d", i % names).text);
        feed_messages(1 + i, 10);
        feed_end();
    }
    stored_catch_up();
}

static void a_name_leads_to_the_last_session_that_has_it(void **state)
{
    (void)state;
    store_sessions(4, 2);
    assert_position(locate_named(&stored.store, "day0").location.from, position_of(3, 0));
    assert_position(locate_named(&stored.store, "day1").location.from, position_of(4, 0));
    assert_int_equal(locate_named(&stored.store, "day").type, CONTROL_REFUSED);
}

static void what_is_not_stored_yet_is_put_off(void **state)
{
    (void)state;
    stored_open(SMALL_RING, 1);
    assert_int_equal(stored_locate(position_of(1, 0), 0).type, CONTROL_LATER);
    feed_start("day");
    feed_messages(4, 10);
    stored_catch_up();
    feed_messages(4, 10);

    assert_int_equal(stored_locate(position_of(1, 4), 0).type, CONTROL_DONE);
    assert_int_equal(stored_locate(position_of(1, 5), 0).type, CONTROL_LATER);
    assert_int_equal(stored_locate(position_of(2, 0), 0).type, CONTROL_LATER);
}

static void check_skip(struct position from, int64_t since_ns)
{
    struct position reached = stored_locate(from, since_ns).location.from;
    assert_int_equal(reached.session, from.session);
    assert_true(reached.seq >= from.seq);
    size_t landed = feed_find(reached);
    for (size_t i = feed_find(from); i < landed; i++) {
        assert_true(feed_block(i)->time_ns < since_ns);
    }
    for (size_t i = landed; i < feed.count && feed_block(i)->session == from.session; i++) {
        assert_true(feed_block(i)->time_ns >= since_ns ||
                    feed.entries[i].pos - feed.entries[landed].pos < INDEX_SPACING);
    }
}

static void a_time_passes_over_most_older_messages_and_no_others(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        stored_open(SMALL_RING, seed);
        stored_add_random(500);
        for (size_t i = 0; i < feed.count; i++) {
            const struct block *block = feed_block(i);
            if (block->kind != BLOCK_START) {
                uint64_t seq = 1 + random_below(&feed.random, (uint32_t)block->first_seq);
                check_skip(position_of(block->session, seq), block->time_ns + random_below(&feed.random, 2));
            }
        }
    }
}

static void the_next_ring_is_told_the_tail_and_the_latest_sessions(void **state)
{
    (void)state;
    store_sessions(RING_SESSIONS + 3, RING_SESSIONS + 3);
    struct ring_past expected = feed_past();
    struct ring_past past;
    store_describe_past(&stored.store, &past);
    assert_memory_equal(&past, &expected, sizeof past);
}

static void channels_that_share_the_catalogue_keep_apart(void **state)
{
    (void)state;
    store_sessions(3, 3);
    static const char *const neighbours[] = {"fee", "feed2"};
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        struct store other = {.folder = layout_store(&feed.site, neighbours[i]),
                              .catalog = stored.store.catalog};
        text_copy(other.channel, sizeof other.channel, neighbours[i]);
        struct error error;
        struct index_entry entry;

        assert_true(store_recover(&other, &error));

        assert_position(other.state.tail.next, TAIL_OF_NEW_CHANNEL.next);
        assert_false(catalog_entry_before(other.catalog, other.channel, position_of(3, 1), &entry));
    }
    stored_assert_complete();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_name_leads_to_the_last_session_that_has_it),
        STORE_TEST(what_is_not_stored_yet_is_put_off),
        STORE_TEST(a_time_passes_over_most_older_messages_and_no_others),
        STORE_TEST(the_next_ring_is_told_the_tail_and_the_latest_sessions),
        STORE_TEST(channels_that_share_the_catalogue_keep_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
