#include <fcntl.h>
#include <unistd.h>

#include "tests/unit/common/channel/feed.h"

static struct ring open_as_reader(void)
{
    struct ring ring;
    struct error error;
    assert_true(ring_open(&ring, feed.folder.text, false, &error));
    return ring;
}

static void a_block_across_the_wrap_reads_as_one_piece(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    struct ring ring = open_as_reader();
    feed_start("day");
    while (ring_head(&ring) < SMALL_RING) {
        feed_messages(1, MESSAGE_MAX_SIZE);
    }

    uint64_t pos = feed.entries[feed.count - 1].pos;
    assert_in_range(pos, SMALL_RING - MESSAGE_MAX_SIZE, SMALL_RING - 1);
    feed_assert_block((const struct block *)ring_at(&ring, pos), feed.count - 1);
    assert_memory_equal(ring_at(&ring, pos) + (SMALL_RING - pos), ring.bytes, ring_head(&ring) - SMALL_RING);
    ring_close(&ring);
}

static void a_header_across_the_wrap_reads_as_one_piece(void **state)
{
    (void)state;
    for (size_t before_wrap = 0; before_wrap <= sizeof(struct block); before_wrap += BLOCK_ALIGNMENT) {
        feed_open(TRANSIENT, before_wrap);
        feed_start("day");
        while (feed.writer.head_pos + MESSAGE_MAX_SIZE < SMALL_RING) {
            feed_messages(1, 30000);
        }
        feed_messages(1, SMALL_RING - before_wrap - feed.writer.head_pos - sizeof(struct block) -
                             FRAME_HEADER_SIZE);
        feed_messages(3, 10);

        uint64_t pos = 0;
        assert_true(ring_seek(&feed.writer.ring, block_start(feed_block(feed.count - 1)), &pos));
        assert_int_equal(pos, SMALL_RING - before_wrap);
        feed_assert_block((const struct block *)ring_at(&feed.writer.ring, pos), feed.count - 1);
    }
}

static void a_copy_that_is_lapped_halfway_is_not_intact(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    struct ring ring = open_as_reader();
    feed_start("day");
    feed_messages(1, 2000);
    uint64_t pos = feed.entries[1].pos;
    uint8_t copy[2000];

    memcpy(copy, ring_at(&ring, pos), 1000);
    assert_true(ring_is_intact(&ring, pos));
    feed_lap();
    memcpy(copy + 1000, ring_at(&ring, pos) + 1000, 1000);

    assert_memory_not_equal(copy + 1000, (const uint8_t *)feed_block(1) + 1000, 1000);
    assert_false(ring_is_intact(&ring, pos));
    ring_close(&ring);
}

/* A source fills its block before it publishes it, so the bytes go before the head moves. */
static void bytes_stop_being_intact_before_the_writer_touches_them(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 2);
    size_t oldest = 0;
    for (int step = 0; step < 600; step++) {
        feed_random_block();
        assert_true(writer_make_room(&feed.writer, 0));
        memset(writer_frames(&feed.writer), 0xee, BLOCK_MAX_PAYLOAD);

        while (!ring_is_intact(&feed.writer.ring, feed.entries[oldest].pos)) {
            assert_true(feed.writer.head_pos - feed.entries[oldest].pos > SMALL_RING / 2);
            oldest++;
        }
        feed_assert_block((const struct block *)ring_at(&feed.writer.ring, feed.entries[oldest].pos), oldest);
    }
    assert_true(oldest > 300);
}

static void a_run_ends_at_the_last_whole_block_within_its_limit(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    for (int i = 0; i < 5; i++) {
        feed_messages(1, 30000);
    }
    const struct ring *ring = &feed.writer.ring;
    uint64_t head_pos = ring_head(ring);
    uint64_t fourth_pos = feed.entries[4].pos;

    assert_int_equal(ring_run_size(ring, 0, head_pos, SIZE_MAX), head_pos);
    assert_int_equal(ring_run_size(ring, 0, head_pos, fourth_pos), fourth_pos);
    assert_int_equal(ring_run_size(ring, 0, head_pos, fourth_pos - 1), feed.entries[3].pos);
    assert_int_equal(ring_run_size(ring, head_pos, head_pos, BLOCK_MAX_SPAN), 0);
}

static int open_ring_file(void)
{
    feed_open(TRANSIENT, 1);
    return open(path_format("%s/ring", feed.folder.text).text, O_RDWR);
}

/* Closes `fd`. */
static void assert_refused(int fd, const char *cause)
{
    struct ring ring;
    struct error error;
    file_close(&fd);
    assert_false(ring_open(&ring, feed.folder.text, false, &error));
    assert_null(ring.header);
    fixture_assert_contains(error.text, feed.folder.text);
    fixture_assert_contains(error.text, cause);
}

static void a_file_of_another_kind_version_or_boot_is_refused(void **state)
{
    (void)state;
    static const struct {
        size_t offset;
        const char *cause;
    } cases[] = {
        {offsetof(struct ring_header, magic), "not a ring"},
        {offsetof(struct ring_header, version), "another version"},
        {offsetof(struct ring_header, boot), "before the machine restarted"},
        {offsetof(struct ring_header, settings.capacity), "wrong size"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int fd = open_ring_file();
        flip_byte(fd, cases[i].offset);
        assert_refused(fd, cases[i].cause);
    }
}

static void a_truncated_or_missing_file_is_refused(void **state)
{
    (void)state;
    static const off_t sizes[] = {0, 100, RING_HEADER_SIZE, RING_HEADER_SIZE + SMALL_RING - 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int fd = open_ring_file();
        assert_int_equal(ftruncate(fd, sizes[i]), 0);
        assert_refused(fd, sizes[i] < RING_HEADER_SIZE ? "not a ring" : "wrong size");
    }
    folder_remove(feed.folder.text);
    assert_refused(-1, "No such file");
}

static void a_replaced_ring_stays_readable_to_those_who_have_it(void **state)
{
    (void)state;
    feed_open(TRANSIENT, 1);
    feed_start("day");
    feed_messages(5, 10);
    struct ring old = open_as_reader();
    assert_true(ring_is_in(&old, feed.folder.text));

    struct ring_past past = feed_past();
    feed_replace_ring(&past);

    assert_false(ring_is_in(&old, feed.folder.text));
    feed_assert_block((const struct block *)ring_at(&old, feed.entries[1].pos), 1);
    struct readers readers;
    struct error error;
    assert_false(readers_open(&readers, feed.folder.text, &old, true, &error));
    fixture_assert_contains(error.text, "being replaced");
    ring_close(&old);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(a_block_across_the_wrap_reads_as_one_piece),
        FEED_TEST(a_header_across_the_wrap_reads_as_one_piece),
        FEED_TEST(a_copy_that_is_lapped_halfway_is_not_intact),
        FEED_TEST(bytes_stop_being_intact_before_the_writer_touches_them),
        FEED_TEST(a_run_ends_at_the_last_whole_block_within_its_limit),
        FEED_TEST(a_file_of_another_kind_version_or_boot_is_refused),
        FEED_TEST(a_truncated_or_missing_file_is_refused),
        FEED_TEST(a_replaced_ring_stays_readable_to_those_who_have_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
