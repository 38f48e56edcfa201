#include <sys/param.h>

#include "tests/unit/common/feedfile/binary_file_fixture.h"

typedef void packer(struct sample *file, struct sample content);

static packer *const PACKERS[] = {add_gzip, add_zstd};

static void add_plain(struct sample *file, struct sample content)
{
    sample_add(file, content.bytes, content.size);
}

static void the_cut_download_gives_its_whole_messages_and_says_where_it_ends(void **state)
{
    (void)state;
    struct sample day = sample_real("itch/nasdaq_20191230_head.itch");
    struct sample cut = sample_real("itch/nasdaq_20191230_cut.itch.gz");
    struct outcome outcome = read_sample(cut, "itch50", 0);
    assert_int_equal(outcome.count, 251837);
    assert_outcome(outcome, day, BINARY_FILE_CUT,
                   "offset 7141658: the file ends 35 bytes into a record of 38 (its length included); "
                   "the gzip stream stops early, at byte 2961408 of the file");
    sample_free(&cut);
    sample_free(&day);
}

static void members_and_frames_may_split_a_file_anywhere(void **state)
{
    (void)state;
    struct random random = {1};
    struct sample records = sample_itch_file(30000, 1);
    for (uint32_t round = 0; round < 12; round++) {
        struct sample file = {0};
        for (size_t at = 0; at < records.size;) {
            size_t size = random_below(&random, 8) == 0 ? 0 : random_below(&random, 600 << round);
            size = MIN(size, records.size - at);
            PACKERS[round % 2](&file, sample_slice(records, at, at + size));
            at += size;
        }
        assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_END, NULL);
        sample_free(&file);
    }
    sample_free(&records);
}

/* Zeros between members move each byte of the second onto the edge between two reads of 128 KiB. */
static void a_gzip_member_may_straddle_two_reads(void **state)
{
    (void)state;
    static const uint8_t zeros[128 * 1024];
    struct sample records = sample_itch_file(6, 2);
    for (size_t before_edge = 0; before_edge < 200; before_edge++) {
        struct sample file = {0};
        add_gzip(&file, sample_slice(records, 0, 10));
        sample_add(&file, zeros, sizeof zeros - file.size - before_edge);
        add_gzip(&file, sample_slice(records, 10, 100));
        add_gzip(&file, sample_slice(records, 100, records.size));
        assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_END, NULL);
        sample_free(&file);
    }
    sample_free(&records);
}

static void a_skippable_frame_may_begin_a_zstd_file(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(100, 3);
    struct sample file = {0};
    sample_add(&file, "\x50\x2a\x4d\x18\4\0\0\0size", 12);
    add_zstd(&file, records);
    assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_END, NULL);
    sample_free(&file);
    sample_free(&records);
}

static void assert_cut_at(struct sample file, size_t size, struct sample records)
{
    struct outcome outcome = read_sample(sample_slice(file, 0, size), "itch50", 0);
    assert_outcome(outcome, sample_slice(records, 0, outcome.end_offset), BINARY_FILE_CUT,
                   "stream stops early");
}

static void a_stream_cut_anywhere_never_looks_whole(void **state)
{
    (void)state;
    struct random random = {4};
    struct sample small = sample_itch_file(10, 4);
    struct sample large = sample_itch_file(30000, 4);
    for (size_t i = 0; i < COUNT_OF(PACKERS); i++) {
        struct sample file = {0};
        PACKERS[i](&file, small);
        for (size_t size = 4; size < file.size; size++) {
            assert_cut_at(file, size, small);
        }
        file.size = 0;
        PACKERS[i](&file, large);
        for (int round = 0; round < 20; round++) {
            assert_cut_at(file, 4 + random_below(&random, (uint32_t)file.size - 4), large);
        }
        sample_free(&file);
    }
    sample_free(&large);
    sample_free(&small);
}

static void a_flipped_bit_never_gives_wrong_messages_and_a_clean_end(void **state)
{
    (void)state;
    struct random random = {5};
    struct sample records = sample_itch_file(300, 5);
    for (uint32_t round = 0; round < 400; round++) {
        struct sample file = {0};
        PACKERS[round % 2](&file, records);
        uint32_t bit = random_below(&random, 8 * (uint32_t)file.size);
        file.bytes[bit / 8] ^= 1U << bit % 8;
        struct outcome outcome = read_sample(file, "itch50", 0);
        if (outcome.state == BINARY_FILE_END) {
            sample_assert_equal(outcome.records, records);
        } else {
            fixture_assert_contains(outcome.problem.text, "offset ");
        }
        sample_free(&outcome.records);
        sample_free(&file);
    }
    sample_free(&records);
}

static void a_wrong_checksum_and_trailing_data_are_reported(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(100, 6);
    struct sample file = {0};
    for (size_t i = 0; i < COUNT_OF(PACKERS); i++) {
        file.size = 0;
        PACKERS[i](&file, records);
        sample_add(&file, "<html>time-out</html>", 21);
        assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_BAD, "stream is damaged");
    }
    file.size = 0;
    add_gzip(&file, records);
    file.bytes[file.size - 8] ^= 1;
    assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_BAD, "checksum is wrong");
    sample_free(&file);
    sample_free(&records);
}

static void resuming_at_any_record_gives_exactly_the_rest(void **state)
{
    (void)state;
    static packer *const packers[] = {add_plain, add_gzip, add_zstd};
    struct random random = {7};
    struct sample records = sample_itch_file(30000, 7);
    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        struct sample file = {0};
        packers[i](&file, records);
        for (int round = 0; round < 20; round++) {
            size_t near = round == 0 ? records.size : random_below(&random, (uint32_t)records.size);
            size_t offset = whole_records_within(records, near);
            struct outcome outcome = read_sample(file, "itch50", offset);
            assert_int_equal(outcome.end_offset, records.size);
            assert_outcome(outcome, sample_slice(records, offset, records.size), BINARY_FILE_END, NULL);
        }
        assert_outcome(read_sample(file, "itch50", records.size + 1), (struct sample){0}, BINARY_FILE_CUT,
                       "has shrunk");
        sample_free(&file);
    }
    sample_free(&records);
}

static void a_long_skip_is_spread_over_many_calls(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(30000, 8);
    struct sample frame = {0};
    add_zstd(&frame, records);
    struct sample file = {0};
    for (int i = 0; i < 20; i++) {
        add_plain(&file, frame);
    }
    struct outcome outcome = read_sample(file, "itch50", 19 * records.size);
    assert_true(outcome.empty_batches >= 4);
    assert_outcome(outcome, records, BINARY_FILE_END, NULL);
    sample_free(&file);
    sample_free(&frame);
    sample_free(&records);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cut_download_gives_its_whole_messages_and_says_where_it_ends),
        cmocka_unit_test(members_and_frames_may_split_a_file_anywhere),
        cmocka_unit_test(a_gzip_member_may_straddle_two_reads),
        cmocka_unit_test(a_skippable_frame_may_begin_a_zstd_file),
        cmocka_unit_test(a_stream_cut_anywhere_never_looks_whole),
        cmocka_unit_test(a_flipped_bit_never_gives_wrong_messages_and_a_clean_end),
        cmocka_unit_test(a_wrong_checksum_and_trailing_data_are_reported),
        cmocka_unit_test(resuming_at_any_record_gives_exactly_the_rest),
        cmocka_unit_test(a_long_skip_is_spread_over_many_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
