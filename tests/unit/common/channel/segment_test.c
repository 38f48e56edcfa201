#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/channel/segment.h"
#include "tests/unit/common/channel/feed.h"

enum { BLOCKS = 40 };

static struct segment_scan scan;
static uint64_t offsets[BLOCKS + 1];
static bool is_lost[BLOCKS];

/* It is several times as long as the scan's buffer. */
static int make_segment(uint64_t seed)
{
    feed_open(TRANSIENT, seed);
    feed_start("day");
    while (feed.count < BLOCKS) {
        feed_messages(1, random_below(&feed.random, feed.count % 3 == 0 ? 40 : MESSAGE_MAX_SIZE + 1));
    }
    int fd = memfd_create("segment", 0);
    feed_write_segment(fd, 0, BLOCKS, offsets);
    memset(is_lost, 0, sizeof is_lost);
    return fd;
}

static void assert_scan_finds_the_rest(int fd, uint64_t offset, uint64_t end_offset)
{
    segment_scan_init(&scan, fd, 1, offset, end_offset);
    for (size_t i = 0; i < BLOCKS; i++) {
        if (!is_lost[i] && offsets[i] >= offset && offsets[i + 1] <= end_offset) {
            feed_assert_block(segment_scan_next(&scan), i);
            assert_int_equal(scan.block_offset, offsets[i]);
        }
    }
    assert_null(segment_scan_next(&scan));
    assert_int_equal(scan.reader.failure, 0);
}

static void a_scan_keeps_within_its_offsets(void **state)
{
    (void)state;
    int fd = make_segment(1);
    assert_scan_finds_the_rest(fd, 0, UINT64_MAX);
    assert_scan_finds_the_rest(fd, offsets[5], offsets[30]);
    assert_scan_finds_the_rest(fd, offsets[5] + BLOCK_ALIGNMENT, offsets[30] - 1);
    assert_scan_finds_the_rest(fd, offsets[BLOCKS], UINT64_MAX);
    close(fd);
}

static void damage_costs_only_the_blocks_that_it_touches(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        int fd = make_segment(seed);
        for (size_t i = 0; i < BLOCKS; i++) {
            is_lost[i] = random_below(&feed.random, 4) == 0;
            uint32_t reach = sizeof(struct block) + random_below(&feed.random, 2) * feed_block(i)->size;
            if (is_lost[i]) {
                flip_byte(fd, offsets[i] + random_below(&feed.random, reach));
            }
        }
        assert_scan_finds_the_rest(fd, 0, UINT64_MAX);
        close(fd);
    }
}

static void a_cut_file_gives_its_whole_blocks(void **state)
{
    (void)state;
    int fd = make_segment(1);
    for (size_t i = BLOCKS; i-- > 0;) {
        is_lost[i] = true;
        uint64_t cut = offsets[i] + random_below(&feed.random, (uint32_t)block_span(feed_block(i)));
        assert_int_equal(ftruncate(fd, (off_t)cut), 0);
        assert_scan_finds_the_rest(fd, 0, UINT64_MAX);
    }
    assert_int_equal(ftruncate(fd, 3), 0);
    assert_scan_finds_the_rest(fd, 0, UINT64_MAX);
    close(fd);
}

static void trailing_zeros_are_no_blocks(void **state)
{
    (void)state;
    int fd = make_segment(1);
    assert_int_equal(ftruncate(fd, (off_t)offsets[BLOCKS] + 300000), 0);
    assert_scan_finds_the_rest(fd, 0, UINT64_MAX);
    close(fd);
}

static void a_block_is_sound_only_at_its_own_offset(void **state)
{
    (void)state;
    int fd = make_segment(1);
    const struct block *moved = feed_block(3);
    assert_true(segment_block_is_sound(moved, block_span(moved), offsets[3]));
    assert_true(block_span(feed_block(7)) > 2 * block_span(moved));

    /* In place of another block, and as a message's content. */
    assert_int_equal(pwrite(fd, moved, block_span(moved), (off_t)offsets[7]), block_span(moved));
    assert_int_equal(pwrite(fd, moved, block_span(moved), (off_t)(offsets[8] - block_span(moved))),
                     block_span(moved));

    is_lost[7] = true;
    assert_scan_finds_the_rest(fd, 0, UINT64_MAX);
    close(fd);
}

static void blocks_of_another_session_are_passed_over(void **state)
{
    (void)state;
    int fd = make_segment(1);
    segment_scan_init(&scan, fd, 2, 0, UINT64_MAX);
    assert_null(segment_scan_next(&scan));
    close(fd);
}

static void a_failed_read_is_told_from_the_end(void **state)
{
    (void)state;
    segment_scan_init(&scan, -1, 1, 0, UINT64_MAX);
    assert_null(segment_scan_next(&scan));
    assert_int_equal(scan.reader.failure, EBADF);
}

static void names_sort_as_their_positions_and_read_back(void **state)
{
    (void)state;
    static const struct position starts[] = {{1, 0},         {1, 9},  {1, 10},
                                             {1, SEQ_LIMIT}, {10, 0}, {UINT32_MAX, 1}};
    struct path before = {""};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        struct path path = segment_path(".", starts[i]);
        struct position start;
        assert_true(segment_parse_name(path.text + 2, &start));
        assert_position(start, starts[i]);
        assert_true(strcmp(before.text, path.text) < 0);
        before = path;
    }
}

static void other_names_are_no_segments(void **state)
{
    (void)state;
    static const char *const names[] = {
        "",
        "ring-in-use",
        "1-0.seg",
        "0000000001-",
        "0000000001-00000000000000000000.seg~",
        "0000000000-00000000000000000000.seg",
        "4294967296-00000000000000000000.seg",
        "0000000001-99999999999999999999.seg",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct position start;
        assert_false(segment_parse_name(names[i], &start));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FEED_TEST(a_scan_keeps_within_its_offsets),
        FEED_TEST(damage_costs_only_the_blocks_that_it_touches),
        FEED_TEST(a_cut_file_gives_its_whole_blocks),
        FEED_TEST(trailing_zeros_are_no_blocks),
        FEED_TEST(a_block_is_sound_only_at_its_own_offset),
        FEED_TEST(blocks_of_another_session_are_passed_over),
        FEED_TEST(a_failed_read_is_told_from_the_end),
        FEED_TEST(names_sort_as_their_positions_and_read_back),
        FEED_TEST(other_names_are_no_segments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
