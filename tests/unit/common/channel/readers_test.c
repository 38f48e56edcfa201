#include <pthread.h>
#include <unistd.h>

#include "tests/unit/common/channel/feed.h"

static const struct readers *const readers = &feed.writer.readers;

/* Returns the descriptor that keeps the consumer alive. */
static int admit_at(uint64_t pos, uint32_t *slot)
{
    struct error error;
    int fd = readers_admit(readers, feed.folder.text, slot, &error);
    assert_true(fd >= 0);
    readers_advance(readers, *slot, pos);
    return fd;
}

/* Returns whether the writer was held back within two laps. */
static bool fills_up(void)
{
    for (uint64_t goal = feed.writer.head_pos + 2 * SMALL_RING; feed.writer.head_pos < goal;) {
        if (!writer_make_room(&feed.writer, 0)) {
            return true;
        }
        static const uint8_t message[1000];
        frame_put(writer_frames(&feed.writer), message, sizeof message);
        writer_publish(&feed.writer, FRAME_HEADER_SIZE + sizeof message, 1, 0);
    }
    return false;
}

static void assert_held_back_at(uint64_t pos)
{
    assert_true(fills_up());
    assert_true(ring_is_intact(&feed.writer.ring, pos));
    assert_true(feed.writer.head_pos + WRITER_MAX_ROOM + ring_zone_size(&feed.writer.ring) >
                pos + SMALL_RING);
}

static void open_session(struct ring_settings settings)
{
    feed_open(settings, 1);
    feed_start("day");
}

static void the_store_holds_the_writer_back_even_while_it_is_dead(void **state)
{
    (void)state;
    open_session(STORED);
    assert_held_back_at(0);

    uint64_t stored_pos = feed.writer.head_pos;
    readers_advance(readers, STORE_SLOT, stored_pos);
    assert_held_back_at(stored_pos);

    feed_restart_writer();
    assert_held_back_at(stored_pos);
}

static void the_slowest_consumer_holds_back_a_channel_that_waits(void **state)
{
    (void)state;
    open_session(WAITING);
    uint32_t fast, slow;
    int fast_fd = admit_at(0, &fast);
    int slow_fd = admit_at(0, &slow);
    assert_held_back_at(0);

    uint64_t fast_pos = feed.writer.head_pos;
    readers_advance(readers, fast, fast_pos);
    assert_held_back_at(0);
    readers_advance(readers, slow, NO_POS);
    assert_held_back_at(fast_pos);
    close(fast_fd);
    close(slow_fd);
}

static void a_dead_consumer_holds_nobody_back(void **state)
{
    (void)state;
    open_session(WAITING);
    uint32_t slot, successor;
    int fd = admit_at(0, &slot);
    assert_held_back_at(0);

    close(fd);
    assert_false(fills_up());

    struct error error;
    fd = readers_admit(readers, feed.folder.text, &successor, &error);
    assert_int_equal(successor, slot);
    assert_false(fills_up());
    close(fd);
}

static void other_channels_overwrite_what_a_consumer_has_not_read(void **state)
{
    (void)state;
    open_session(TRANSIENT);
    uint32_t slot;
    int fd = admit_at(0, &slot);
    assert_false(fills_up());
    close(fd);
}

static void await_waiting_writer(void)
{
    while (atomic_load(&readers->region->awaited_pos) == NO_POS) {
        clock_sleep_ns(NS_PER_MS);
    }
}

static void *store_everything(void *unused)
{
    await_waiting_writer();
    readers_advance(readers, STORE_SLOT, ring_head(&feed.writer.ring));
    return unused;
}

static void *retire(void *unused)
{
    await_waiting_writer();
    readers_retire(readers, feed.folder.text);
    return unused;
}

static bool wait_for_room_during(void *(*action)(void *))
{
    open_session(STORED);
    assert_true(fills_up());
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, action, NULL), 0);
    int64_t deadline_ns = clock_monotonic_ns() + DEADLINE_MS * NS_PER_MS;
    bool has_room = writer_make_room(&feed.writer, DEADLINE_MS * NS_PER_MS);
    pthread_join(thread, NULL);
    assert_true(clock_monotonic_ns() < deadline_ns);
    return has_room;
}

static void progress_wakes_a_waiting_writer(void **state)
{
    (void)state;
    assert_true(wait_for_room_during(store_everything));
}

static void retirement_wakes_a_waiting_writer(void **state)
{
    (void)state;
    assert_false(wait_for_room_during(retire));
    assert_true(feed.writer.is_cut_off);
}

static bool has_rung(int doorbell)
{
    char rings[64];
    return read(doorbell, rings, sizeof rings) > 0;
}

static int open_doorbell_of_store(void)
{
    struct error error;
    assert_true(doorbell_create(readers, feed.folder.text, STORE_SLOT, &error));
    return doorbell_open(feed.folder.text, STORE_SLOT);
}

static void the_store_is_woken_once_at_the_position_it_asked_for(void **state)
{
    (void)state;
    open_session(STORED);
    int doorbell = open_doorbell_of_store();
    atomic_store(&readers->region->store_wake_pos, feed.writer.head_pos + 1500);

    feed_messages(1, 1000);
    assert_false(has_rung(doorbell));
    feed_messages(1, 1000);
    assert_true(has_rung(doorbell));
    feed_messages(1, 1000);
    assert_false(has_rung(doorbell));
    close(doorbell);
}

static void a_sync_is_done_once_the_store_has_reached_the_head(void **state)
{
    (void)state;
    open_session(STORED);
    int doorbell = open_doorbell_of_store();
    feed_messages(3, 10);

    assert_false(writer_sync(&feed.writer, 0));
    assert_true(has_rung(doorbell));
    assert_int_equal(feed.writer.ring.header->sync_wanted_pos, feed.writer.head_pos);

    readers_set_synced(readers, feed.entries[1].pos, position_of(1, 1));
    assert_false(writer_sync(&feed.writer, 0));
    readers_set_synced(readers, feed.writer.head_pos, feed_next());
    assert_true(writer_sync(&feed.writer, 0));
    assert_position(readers_synced(readers), position_of(1, 4));
    close(doorbell);
}

static void a_consumer_past_the_last_slot_is_refused(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    int fds[READER_SLOTS];
    uint32_t slot;
    for (uint32_t i = 1; i < READER_SLOTS; i++) {
        fds[i] = admit_at(NO_POS, &slot);
        assert_int_equal(slot, i);
    }

    struct error error;
    assert_int_equal(readers_admit(readers, feed.folder.text, &slot, &error), -1);
    fixture_assert_contains(error.text, "511 consumers");
    for (uint32_t i = 1; i < READER_SLOTS; i++) {
        close(fds[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(the_store_holds_the_writer_back_even_while_it_is_dead),
        FEED_TEST(the_slowest_consumer_holds_back_a_channel_that_waits),
        FEED_TEST(a_dead_consumer_holds_nobody_back),
        FEED_TEST(other_channels_overwrite_what_a_consumer_has_not_read),
        FEED_TEST(progress_wakes_a_waiting_writer),
        FEED_TEST(retirement_wakes_a_waiting_writer),
        FEED_TEST(the_store_is_woken_once_at_the_position_it_asked_for),
        FEED_TEST(a_sync_is_done_once_the_store_has_reached_the_head),
        FEED_TEST(a_consumer_past_the_last_slot_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
