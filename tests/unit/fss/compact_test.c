#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/channel/segment_chunks.h"
#include "tests/unit/fss/store_fixture.h"

enum { BLOCKS = 600 };

static const struct position day = {1, 0};
static struct segment_scan scan;

static struct segment_facts facts_of(struct position segment)
{
    struct segment_facts facts;
    int fd = stored_open_segment(segment);
    assert_true(segment_examine(fd, &facts));
    close(fd);
    return facts;
}

/* One segment of some twenty chunks. The ring still holds all of it. */
static void store_day(uint64_t seed)
{
    stored_open(LARGE_RING, seed);
    feed_start("day");
    while (feed.count < BLOCKS - 1) {
        feed_messages(1 + random_below(&feed.random, 80), random_below(&feed.random, 100));
    }
    feed_end();
    stored_catch_up();
}

static void store_compacted_day(uint64_t seed)
{
    store_day(seed);
    assert_int_equal(stored_compact(day), COMPACT_DONE);
}

static uint64_t offset_of(size_t index)
{
    return sizeof(struct segment_preamble) +
           (index < feed.count ? feed.entries[index].pos : feed.writer.head_pos);
}

/* Checks each block that a scan finds, and returns the bytes of those that it does not. */
static uint64_t measure_loss(void)
{
    int fd = stored_open_segment(day);
    uint64_t lost = feed.writer.head_pos;
    segment_scan_init(&scan, fd, 1, 0, UINT64_MAX);
    for (const struct block *block; (block = segment_scan_next(&scan)) != NULL;) {
        size_t index = feed_find(block_start(block));
        feed_assert_block(block, index);
        assert_int_equal(scan.block_offset, offset_of(index));
        lost -= block_span(block);
    }
    assert_int_equal(scan.reader.failure, 0);
    close(fd);
    return lost;
}

static void every_block_is_found_by_the_old_index_and_by_a_rebuilt_one(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 4; seed++) {
        stored_open(SMALL_RING, seed);
        stored_add_random(300);
        stored_catch_up();

        stored_compact_closed();

        assert_true(facts_of(day).is_compacted);
        stored_assert_complete();
        stored_recover();
        assert_string_equal(stored.log, "");
        stored_delete_catalog();
        stored_recover();
        stored_add_random(20);
        stored_assert_complete();
    }
}

static void a_reader_keeps_within_its_offsets(void **state)
{
    (void)state;
    store_compacted_day(1);
    int fd = stored_open_segment(day);
    for (int round = 0; round < 50; round++) {
        size_t first = random_below(&feed.random, BLOCKS);
        size_t end = first + 1 + random_below(&feed.random, BLOCKS - (uint32_t)first);
        segment_scan_init(&scan, fd, 1, offset_of(first), offset_of(end));
        for (size_t i = first; i < end; i++) {
            feed_assert_block(segment_scan_next(&scan), i);
        }
        assert_null(segment_scan_next(&scan));
    }
    close(fd);
}

static void a_flipped_byte_costs_at_most_one_chunk(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        store_compacted_day(seed);
        uint64_t first_chunk_pos = hint_file_pos(facts_of(day).plain_size + HINT_SPACING);
        uint64_t reach = seed % 3 == 0 ? sizeof(struct chunk) : facts_of(day).file_size / 2;
        int fd = stored_open_segment(day);
        flip_byte(fd, first_chunk_pos + random_below(&feed.random, (uint32_t)reach));
        close(fd);

        assert_in_range(measure_loss(), 1, COLUMNS_RUN_SIZE);
    }
}

static void a_cursor_stops_at_a_damaged_chunk_and_never_passes_it(void **state)
{
    (void)state;
    store_compacted_day(1);
    int fd = stored_open_segment(day);
    flip_byte(fd, facts_of(day).file_size / 2);
    static alignas(BLOCK_ALIGNMENT) uint8_t buffer[SEGMENT_RUN_SIZE];
    struct segment_reader reader;
    segment_reader_init(&reader, fd, 0, UINT64_MAX);

    uint64_t offset = offset_of(0);
    for (size_t size; (size = segment_read(&reader, buffer, sizeof buffer, STOP_AT_DAMAGE)) > 0;) {
        offset += size;
        assert_int_equal(reader.offset, offset);
    }

    assert_in_range(offset, offset_of(BLOCKS / 3), offset_of(2 * BLOCKS / 3));
    assert_int_equal(segment_read(&reader, buffer, sizeof buffer, STOP_AT_DAMAGE), 0);
    segment_reader_fini(&reader);
    close(fd);
}

static void a_damaged_label_and_damaged_hints_cost_nothing(void **state)
{
    (void)state;
    store_compacted_day(1);
    uint64_t first_chunk_pos = hint_file_pos(facts_of(day).plain_size + HINT_SPACING);
    int fd = stored_open_segment(day);
    for (uint64_t pos = 0; pos < first_chunk_pos; pos++) {
        flip_byte(fd, pos);
    }
    close(fd);

    stored_delete_catalog();
    stored_recover();

    stored_assert_complete();
}

static void a_cut_last_segment_is_left_alone_and_continued_in_another(void **state)
{
    (void)state;
    store_compacted_day(1);
    uint64_t cut = facts_of(day).file_size / 2;
    int fd = stored_open_segment(day);
    assert_int_equal(ftruncate(fd, (off_t)cut), 0);
    close(fd);

    stored_recover();
    stored_catch_up();

    assert_int_equal(facts_of(day).file_size, cut);
    assert_int_equal(stored_segments().count, 2);
    stored_assert_complete();
}

static void a_damaged_segment_is_not_compacted(void **state)
{
    (void)state;
    store_day(1);
    int fd = stored_open_segment(day);
    flip_byte(fd, offset_of(BLOCKS / 2));
    close(fd);

    assert_int_equal(stored_compact(day), COMPACT_FOUND_DAMAGE);
}

static void a_draft_that_cannot_be_written_is_a_failure(void **state)
{
    (void)state;
    store_day(1);
    int full = open("/dev/full", O_RDWR);
    struct error error;

    assert_int_equal(compact_segment(segment_path(stored.store.folder.text, day).text, full, &error),
                     COMPACT_FAILED);

    fixture_assert_contains(error.text, ".seg: No space left");
    close(full);
}

static void a_segment_keeps_its_age(void **state)
{
    (void)state;
    store_day(1);
    struct timespec times[] = {{1000, 0}, {1000, 0}};
    assert_int_equal(utimensat(AT_FDCWD, segment_path(stored.store.folder.text, day).text, times, 0), 0);

    stored_recover();
    assert_int_equal(stored_compact(day), COMPACT_DONE);

    assert_int_equal(facts_of(day).written_ns, 1000 * NS_PER_S);
}

static void the_headers_of_tiny_blocks_nearly_vanish(void **state)
{
    (void)state;
    enum { TINY_BLOCKS = 5000, RANDOM_BYTES = 3 * 10 };
    stored_open(LARGE_RING, 1);
    feed_start("day");
    while (feed.count < TINY_BLOCKS) {
        feed_messages(3, RANDOM_BYTES / 3);
    }
    feed_end();
    stored_catch_up();

    assert_int_equal(stored_compact(day), COMPACT_DONE);

    assert_int_equal(measure_loss(), 0);
    assert_true(facts_of(day).file_size < TINY_BLOCKS * (RANDOM_BYTES + sizeof(struct block) / 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(every_block_is_found_by_the_old_index_and_by_a_rebuilt_one),
        STORE_TEST(a_reader_keeps_within_its_offsets),
        STORE_TEST(a_flipped_byte_costs_at_most_one_chunk),
        STORE_TEST(a_cursor_stops_at_a_damaged_chunk_and_never_passes_it),
        STORE_TEST(a_damaged_label_and_damaged_hints_cost_nothing),
        STORE_TEST(a_cut_last_segment_is_left_alone_and_continued_in_another),
        STORE_TEST(a_damaged_segment_is_not_compacted),
        STORE_TEST(a_draft_that_cannot_be_written_is_a_failure),
        STORE_TEST(a_segment_keeps_its_age),
        STORE_TEST(the_headers_of_tiny_blocks_nearly_vanish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
