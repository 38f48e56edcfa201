/* The hand-over between a reader that goes to sleep and a writer that publishes. */
#include <poll.h>

#include "tests/unit/common/channel/reading.h"

static struct reading wait_at_head(void)
{
    struct reading reading = reading_open(peers_attach(ATTACH_SINGLE), NULL, 0, feed_next());
    reading_catch_up(&reading);
    return reading;
}

static struct reading open_and_wait(void)
{
    feed_open(TRANSIENT, 1);
    feed_start("day");
    return wait_at_head();
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
}

static bool has_rung(const struct reading *reading)
{
    return is_readable(reading->attachment->doorbell_fd);
}

static void a_block_before_the_last_look_keeps_the_reader_awake(void **state)
{
    (void)state;
    struct reading reading = open_and_wait();
    assert_false(attachment_spin(reading.attachment, 0));

    feed_messages(1, 10);

    assert_false(has_rung(&reading));
    assert_true(attachment_spin(reading.attachment, 0));
    assert_false(attachment_may_sleep(reading.attachment));
}

static void a_block_after_the_last_look_rings_once(void **state)
{
    (void)state;
    struct reading reading = open_and_wait();
    for (int round = 0; round < 3; round++) {
        assert_true(attachment_may_sleep(reading.attachment));
        assert_false(has_rung(&reading));

        feed_messages(1, 10);
        assert_true(has_rung(&reading));
        assert_true(is_readable(reading.attachment->events_fd));

        doorbell_drain(reading.attachment->doorbell_fd);
        feed_messages(1, 10);
        assert_false(has_rung(&reading));
        reading_catch_up(&reading);
    }
}

static void only_those_who_sleep_are_rung(void **state)
{
    (void)state;
    struct reading first = open_and_wait();
    struct reading awake = wait_at_head();
    struct reading last = wait_at_head();
    assert_true(attachment_may_sleep(first.attachment));
    assert_true(attachment_may_sleep(last.attachment));

    feed_messages(1, 10);

    assert_true(has_rung(&first));
    assert_false(has_rung(&awake));
    assert_true(has_rung(&last));
}

static void a_new_writer_rings_for_one_that_died_before_ringing(void **state)
{
    (void)state;
    struct reading reading = open_and_wait();
    assert_true(attachment_may_sleep(reading.attachment));
    atomic_store(&feed.writer.readers.region->asleep[0], 0);
    feed_messages(1, 10);
    assert_false(has_rung(&reading));

    feed_restart_writer();

    assert_true(has_rung(&reading));
}

static void the_next_holder_of_a_slot_is_rung_at_its_own_doorbell(void **state)
{
    (void)state;
    struct reading reading = open_and_wait();
    uint32_t slot = reading.attachment->slot;
    assert_true(attachment_may_sleep(reading.attachment));
    feed_messages(1, 10);
    peers_detach();

    reading = wait_at_head();
    assert_int_equal(reading.attachment->slot, slot);
    assert_true(attachment_may_sleep(reading.attachment));
    feed_messages(1, 10);

    assert_true(has_rung(&reading));
}

static void retirement_and_staleness_ring(void **state)
{
    (void)state;
    struct reading reading = open_and_wait();
    assert_true(attachment_may_sleep(reading.attachment));
    writer_set_stale(&feed.writer, true);
    assert_true(has_rung(&reading));

    assert_true(attachment_may_sleep(reading.attachment));
    assert_false(has_rung(&reading));
    readers_retire(&feed.writer.readers, feed.folder.text);
    assert_true(has_rung(&reading));
}

static void assert_cannot_attach(const char *channel, int64_t timeout_ns, const char *cause)
{
    struct error error;
    assert_null(attachment_open(&feed.site, channel, ATTACH_SINGLE, timeout_ns, &error));
    fixture_assert_contains(error.text, cause);
}

static void a_failure_to_attach_says_why(void **state)
{
    (void)state;
    assert_cannot_attach("../feed", 0, "a name has");
    sm_refuse();
    assert_cannot_attach(FEED_CHANNEL, DEADLINE_MS * NS_PER_MS, "no such channel");
    folder_remove(feed.site.run_dir.text);
    assert_cannot_attach(FEED_CHANNEL, 0, "dfh is not running");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PEERS_TEST(a_block_before_the_last_look_keeps_the_reader_awake),
        PEERS_TEST(a_block_after_the_last_look_rings_once),
        PEERS_TEST(only_those_who_sleep_are_rung),
        PEERS_TEST(a_new_writer_rings_for_one_that_died_before_ringing),
        PEERS_TEST(the_next_holder_of_a_slot_is_rung_at_its_own_doorbell),
        PEERS_TEST(retirement_and_staleness_ring),
        PEERS_TEST(a_failure_to_attach_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
