#include "tests/unit/common/channel/ring_model.h"

size_t ring_model_first_held(uint64_t pos)
{
    uint64_t claimed_pos = atomic_load(&feed.writer.ring.header->claimed_pos);
    size_t index = feed.count;
    while (index > 0 && feed.entries[index - 1].pos >= pos &&
           feed.entries[index - 1].pos + feed.settings.capacity >= claimed_pos) {
        index--;
    }
    return index;
}

static void check_tail_and_sessions(const struct ring *ring)
{
    struct tail tail = ring_tail(ring);
    struct tail model = feed.count > 0 ? tail_after(feed_block(feed.count - 1)) : TAIL_OF_NEW_CHANNEL;
    assert_memory_equal(&tail, &model, sizeof tail);

    struct session session;
    uint64_t last = tail_session(&tail);
    assert_false(ring_session(ring, &tail, 0, &session));
    assert_false(ring_session(ring, &tail, last + 1, &session));
    /* The oldest entry is the one that a starting session takes over. */
    for (uint64_t ordinal = last; ordinal > 0 && last - ordinal < RING_SESSIONS - 1; ordinal--) {
        struct session expected = feed_session(ordinal);
        assert_true(ring_session(ring, &tail, ordinal, &session));
        assert_memory_equal(&session, &expected, sizeof session);
    }
}

static void check_oldest(const struct ring *ring, uint64_t zones)
{
    uint64_t newest = ring_head(ring) / ring_zone_size(ring);
    size_t first = ring_model_first_held(newest > zones ? (newest - zones) * ring_zone_size(ring) : 0);
    assert_position(ring_oldest(ring, zones),
                    first < feed.count ? block_start(feed_block(first)) : feed_next());
}

static void check_seeks(const struct ring *ring)
{
    uint64_t pos = NO_POS;
    size_t first = ring_model_first_held(0);
    for (size_t i = first; i < feed.count; i++) {
        assert_true(ring_seek(ring, feed_random_position_in(i), &pos));
        assert_int_equal(pos, feed.entries[i].pos);
        feed_assert_block((const struct block *)ring_at(ring, pos), i);
    }
    if (first > 0) {
        assert_false(ring_seek(ring, feed_random_position_in(first - 1), &pos));
        assert_false(
            ring_seek(ring, feed_random_position_in(random_below(&feed.random, (uint32_t)first)), &pos));
    }
    assert_true(ring_seek(ring, feed_next(), &pos));
    assert_int_equal(pos, ring_head(ring));
    assert_true(ring_seek(ring, position_of(feed_next().session + 1, 7), &pos));
    assert_int_equal(pos, ring_head(ring));
}

void ring_model_check(void)
{
    const struct ring *ring = &feed.writer.ring;
    check_tail_and_sessions(ring);
    check_oldest(ring, RING_ZONES);
    check_oldest(ring, random_below(&feed.random, RING_ZONES));
    check_seeks(ring);
}
