#include "tests/unit/common/channel/ring_model.h"

enum { SEEDS = 12, STEPS = 400 };

static void for_each_step_of_random_feeds(void (*check)(void))
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        feed_open(TRANSIENT, seed);
        for (int step = 0; step < STEPS; step++) {
            feed_random_block();
            check();
        }
        assert_true(feed.writer.head_pos > 4 * SMALL_RING);
    }
}

static void searches_agree_with_the_journal(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 0);
    ring_model_check();
    for_each_step_of_random_feeds(ring_model_check);
}

static void check_skip(void)
{
    struct position at = feed_random_position();
    size_t first = feed_find(at);
    size_t recent = feed.count - 1 - random_below(&feed.random, feed.count < 40 ? (uint32_t)feed.count : 40);
    int64_t time_ns = feed_block(recent)->time_ns + random_below(&feed.random, 2);

    struct position reached = ring_skip_older(&feed.writer.ring, at, time_ns);

    assert_int_equal(reached.session, at.session);
    assert_true(reached.seq >= at.seq);
    size_t landed = feed_find(reached);
    for (size_t i = first; i < landed; i++) {
        assert_true(feed_block(i)->time_ns < time_ns);
    }
    /* Of the older blocks that the ring holds, less than a zone is left to read. */
    for (size_t i = ring_model_first_held(feed.entries[landed].pos + ring_zone_size(&feed.writer.ring));
         i < feed.count && feed_block(i)->session == at.session; i++) {
        assert_true(feed_block(i)->time_ns >= time_ns);
    }
}

static void skipping_passes_older_messages_and_no_others(void **state)
{
    (void)state;
    for_each_step_of_random_feeds(check_skip);
}

static void check_loss_notice(const struct notice *notice, struct position at, struct position oldest)
{
    struct session session = feed_session(at.session);
    assert_position(block_start(&notice->block), at);
    if (at.seq == 0) {
        assert_int_equal(notice->block.kind, BLOCK_START);
        assert_memory_equal(&notice->session, &session, sizeof session);
    } else if (at.seq == session.end_seq) {
        assert_int_equal(notice->block.kind, BLOCK_END);
    } else {
        assert_int_equal(notice->block.kind, BLOCK_HOLE);
        assert_int_equal(block_end(&notice->block).seq,
                         at.session < oldest.session ? session.end_seq : oldest.seq);
        assert_string_equal(notice->text, "gone");
    }
}

static void check_loss(void)
{
    size_t held = ring_model_first_held(0);
    if (held == 0) {
        return;
    }
    struct position oldest = block_start(feed_block(held));
    struct position at = feed_random_position_in(random_below(&feed.random, (uint32_t)held));
    while (position_is_before(at, oldest)) {
        struct notice notice = ring_declare_loss(&feed.writer.ring, at, "gone");
        check_loss_notice(&notice, at, oldest);
        at = block_end(&notice.block);
    }
    assert_position(at, oldest);
}

static void declared_losses_lead_exactly_to_the_oldest_block(void **state)
{
    (void)state;
    for_each_step_of_random_feeds(check_loss);
}

static void a_forgotten_session_is_lost_to_an_unknown_length(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    for (int i = 0; i < RING_SESSIONS; i++) {
        feed_start("day");
        feed_messages(2, 8000);
        feed_end();
    }
    feed_start("last");
    const struct ring *ring = &feed.writer.ring;

    struct notice start = ring_declare_loss(ring, position_of(1, 0), "gone");
    struct notice hole = ring_declare_loss(ring, block_end(&start.block), "gone");
    struct notice end = ring_declare_loss(ring, block_end(&hole.block), "gone");

    assert_string_equal(start.session.name, "lost1");
    assert_position(block_end(&hole.block), position_of(1, SEQ_LIMIT));
    assert_position(block_end(&end.block), position_of(2, 0));
    assert_string_equal(ring_declare_loss(ring, position_of(2, 0), "gone").session.name, "day");
}

static void an_empty_ring_starts_where_its_past_ends(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    feed_messages(9, 10);
    struct ring_past past = feed_past();
    feed_replace_ring(&past);
    const struct ring *ring = &feed.writer.ring;

    for (int published = 0; published < 2; published++) {
        uint64_t pos = NO_POS;
        assert_position(ring_oldest(ring, RING_ZONES), position_of(1, 10));
        assert_false(ring_seek(ring, position_of(1, 9), &pos));
        assert_true(ring_seek(ring, position_of(1, 10), &pos));
        assert_int_equal(pos, 0);
        assert_int_equal(ring_declare_loss(ring, position_of(1, 4), "gone").block.count, 6);
        feed_messages(1, 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(searches_agree_with_the_journal),
        FEED_TEST(skipping_passes_older_messages_and_no_others),
        FEED_TEST(declared_losses_lead_exactly_to_the_oldest_block),
        FEED_TEST(a_forgotten_session_is_lost_to_an_unknown_length),
        FEED_TEST(an_empty_ring_starts_where_its_past_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
