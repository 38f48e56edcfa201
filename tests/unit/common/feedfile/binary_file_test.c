#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/unit/common/feedfile/binary_file_fixture.h"

static const struct sample NOTHING;

static struct sample with_zero_prefixes(struct sample records)
{
    struct sample zeroed = {0};
    for (size_t at = 0; at < records.size; at += 2 + (size_t)load_be16(records.bytes + at)) {
        sample_add(&zeroed, "\0\0", 2);
        sample_add(&zeroed, records.bytes + at + 2, load_be16(records.bytes + at));
    }
    return zeroed;
}

/* Reads twenty good messages and then the tail, of which nothing may be delivered. */
static void assert_tail(const void *tail, size_t size, enum binary_file_state state, const char *text)
{
    struct sample file = sample_itch_file(20, 1);
    size_t good_size = file.size;
    sample_add(&file, tail, size);
    struct outcome outcome = read_sample(file, "itch50", 0);
    assert_int_equal(outcome.end_offset, good_size);
    if (text != NULL) {
        fixture_assert_contains(outcome.problem.text, path_format("offset %zu: ", good_size).text);
    }
    assert_outcome(outcome, sample_slice(file, 0, good_size), state, text);
    sample_free(&file);
}

static void assert_refused(const void *bytes, size_t size, const char *text)
{
    struct outcome outcome = read_sample((struct sample){(uint8_t *)bytes, size, 0}, "itch50", 0);
    fixture_assert_contains(outcome.problem.text, "offset ");
    assert_outcome(outcome, NOTHING, BINARY_FILE_BAD, text);
}

static void the_real_morning_is_read_byte_for_byte(void **state)
{
    (void)state;
    struct sample day = sample_real("itch/nasdaq_20191230_head.itch");
    struct outcome outcome = read_sample(day, "itch50", 0);
    assert_int_equal(outcome.count, 251837);
    assert_outcome(outcome, day, BINARY_FILE_END, NULL);
    sample_free(&day);
}

static void the_published_zero_prefix_file_is_read_in_full(void **state)
{
    (void)state;
    struct sample file = sample_real("itch/simulated_zero_prefix.itch");
    struct outcome outcome = read_sample(file, "itch50", 0);
    assert_int_equal(outcome.state, BINARY_FILE_END);
    assert_int_equal(outcome.count, 12012);
    struct sample zeroed = with_zero_prefixes(outcome.records);
    sample_assert_equal(zeroed, file);
    sample_free(&zeroed);
    sample_free(&outcome.records);
    sample_free(&file);
}

static void real_files_of_other_kinds_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"pcap/nasdaq_mold_20230822.pcap", "a packet capture"},
                                           {"pcap/iex_cut.pcap", "a packet capture"},
                                           {"pcap/iex_tops16.pcapng.gz", "a packet capture"},
                                           {"csv/broker_export.csv", "looks like text"},
                                           {"fix/FIX44.xml", "XML"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sample file = sample_real(cases[i][0]);
        assert_refused(file.bytes, file.size, cases[i][1]);
        sample_free(&file);
    }
}

static void other_content_is_refused_before_any_message(void **state)
{
    (void)state;
    static const uint8_t zeros[4096];
    assert_refused(zeros, sizeof zeros, "nothing but zeros");
    assert_refused(zeros, 3, "nothing but zeros");
    assert_refused("x", 1, "looks like text");
    assert_refused("symbol,bid\nSPY,1\n", 17, "offset 0: not a BinaryFILE of itch50 messages");
    assert_refused("<html>404</html>", 16, "HTML");
    assert_refused("PK\3\4\x14\0\0\0", 8, "zip");
    assert_refused("\0\2\0a\0\2\0b\0\2\0c", 12, "no message of a known type");
    assert_refused("\0\3zzz\0\3Azz", 10, "offset 5: not a BinaryFILE of itch50 messages: an ITCH message");
}

static void random_bytes_are_refused(void **state)
{
    (void)state;
    struct random random = {2};
    for (int round = 0; round < 1000; round++) {
        struct sample noise = {0};
        sample_add_random(&noise, 16 + random_below(&random, 8000), &random);
        noise.bytes[0] &= round % 2 == 0 ? 0x03 : 0xff; /* half begin with a plausible length */
        assert_refused(noise.bytes, noise.size, "not a BinaryFILE");
        sample_free(&noise);
    }
}

static void unknown_types_pass_wherever_they_stand(void **state)
{
    (void)state;
    struct sample file = {0};
    sample_add_record(&file, "z new type", 10);
    assert_outcome(read_sample(file, "itch50", 0), file, BINARY_FILE_END, NULL);
    for (int i = 0; i < 30000; i++) {
        sample_add_record(&file, "z new type", 10);
    }
    assert_outcome(read_sample(file, "itch50", 0), file, BINARY_FILE_END, NULL);
    sample_free(&file);

    sample_add_record(&file, "\1 no letter", 11);
    sample_add_record(&file, "S0123456789O", 12);
    sample_add_record(&file, (uint8_t[1024]){0xff}, 1024);
    assert_outcome(read_sample(file, "itch50", 0), file, BINARY_FILE_END, NULL);
    sample_free(&file);
}

static void an_end_marker_ends_the_file_but_hides_nothing(void **state)
{
    (void)state;
    assert_outcome(read_sample(NOTHING, "itch50", 0), NOTHING, BINARY_FILE_END, NULL);
    assert_tail("\0\0", 2, BINARY_FILE_END, NULL);
    assert_tail("\0\0\0\0", 4, BINARY_FILE_BAD, "data follows the end marker");
    assert_tail("\0\0\0\14S0123456789O", 16, BINARY_FILE_BAD, "data follows the end marker");
    assert_tail("\0\0Done\n", 7, BINARY_FILE_BAD, "data follows the end marker");
    assert_tail("\0\0SHA256 0123456789abcdef\n", 26, BINARY_FILE_BAD, "data follows the end marker");
}

static void a_malformed_message_stops_the_file_at_its_offset(void **state)
{
    (void)state;
    assert_tail((uint8_t[200]){0, 35, 'A'}, 200, BINARY_FILE_BAD, "type A has 36 bytes, not 35");
    assert_tail("\0\43A", 3, BINARY_FILE_BAD, "type A has 36 bytes, not 35");
    assert_tail("hello\n", 6, BINARY_FILE_BAD, "unknown type 0x6c");
    assert_tail("\0\44Axy", 5, BINARY_FILE_CUT, "ends 5 bytes into a record of 38");
    assert_tail("\0", 1, BINARY_FILE_CUT, "inside the length");
}

static void zero_prefixes_may_come_and_go(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(30000, 3);
    struct sample file = with_zero_prefixes(records);
    assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_END, NULL);
    size_t third = whole_records_within(records, records.size / 3);
    memcpy(file.bytes, records.bytes, third);
    assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_END, NULL);
    store_be16(file.bytes, 0);
    sample_add(&file, "\0\0zzz", 5);
    assert_outcome(read_sample(file, "itch50", 0), records, BINARY_FILE_BAD, "unknown type 0x7a");
    sample_free(&file);
    sample_free(&records);
}

static void a_file_cut_anywhere_gives_its_whole_messages(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(12, 4);
    struct sample zeroed = with_zero_prefixes(records);
    for (size_t size = 0; size <= records.size; size++) {
        struct sample whole = sample_slice(records, 0, whole_records_within(records, size));
        enum binary_file_state expected = whole.size == size ? BINARY_FILE_END : BINARY_FILE_CUT;
        assert_outcome(read_sample(sample_slice(records, 0, size), "itch50", 0), whole, expected, NULL);
        expected = whole.size + 2 == size ? BINARY_FILE_END : expected; /* a lone zero is the end marker */
        assert_outcome(read_sample(sample_slice(zeroed, 0, size), "itch50", 0), whole, expected, NULL);
    }
    sample_free(&zeroed);
    sample_free(&records);
}

static void bytes_messages_run_from_empty_to_the_limit(void **state)
{
    (void)state;
    struct random random = {5};
    struct sample content = {0};
    sample_add_random(&content, MESSAGE_MAX_SIZE + 1, &random);
    struct sample file = {0};
    sample_add_record(&file, "", 0);
    for (int i = 0; i < 3000; i++) {
        sample_add_record(&file, content.bytes, i % 100 == 0 ? MESSAGE_MAX_SIZE : random_below(&random, 130));
    }
    sample_add_record(&file, "", 0);
    assert_outcome(read_sample(file, "bytes", 0), file, BINARY_FILE_END, NULL);
    size_t good_size = file.size;
    sample_add_record(&file, content.bytes, content.size);
    assert_outcome(read_sample(file, "bytes", 0), sample_slice(file, 0, good_size), BINARY_FILE_BAD,
                   "65001 bytes, above the limit of 65000");
    sample_free(&file);
    sample_free(&content);
}

static void any_limits_give_the_same_messages(void **state)
{
    (void)state;
    struct random random = {6};
    struct sample records = sample_itch_file(40000, 6);
    int fd = sample_to_file(records);
    for (uint32_t round = 0; round < 16; round++) {
        struct binary_file_limits limits = {LEAST_CAPACITY + random_below(&random, 64 << round), 1U << round,
                                            INT64_MAX - round % 2};
        struct binary_file *file = binary_file_open(fd, &itch50_schema, 0);
        assert_outcome(read_to_end(file, limits), records, BINARY_FILE_END, NULL);
        binary_file_close(file);
    }
    close(fd);
    sample_free(&records);
}

static void a_time_limit_holds_later_messages_back(void **state)
{
    (void)state;
    struct sample records = {0};
    sample_add_record(&records, "S\0\0\0\0\0\0\0\0\0\12O", 12);
    sample_add_record(&records, "z has no time", 13);
    sample_add_record(&records, "S\0\0\0\0\0\0\0\0\0\24C", 12);
    int fd = sample_to_file(records);
    struct binary_file *file = binary_file_open(fd, &itch50_schema, 0);
    static const struct {
        int64_t through_ns;
        uint32_t count;
        int64_t next_time_ns;
    } steps[] = {{9, 0, 10}, {10, 2, 20}, {19, 0, 20}, {20, 1, SCHEMA_NO_TIME}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        static uint8_t frames[LEAST_CAPACITY];
        struct binary_file_limits limits = {sizeof frames, UINT64_MAX, steps[i].through_ns};
        struct binary_file_batch batch;
        struct error problem;
        assert_int_equal(binary_file_read(file, limits, frames, &batch, &problem), BINARY_FILE_MORE);
        assert_int_equal(batch.count, steps[i].count);
        assert_int_equal(batch.next_time_ns, steps[i].next_time_ns);
    }
    binary_file_close(file);
    close(fd);
    sample_free(&records);
}

/* Reads one batch of a long file, and leaves the reader open. */
static struct binary_file *start_reading(int fd, uint64_t *offset)
{
    static uint8_t frames[LEAST_CAPACITY];
    struct binary_file *file = binary_file_open(fd, &itch50_schema, 0);
    struct binary_file_batch batch;
    struct error problem;
    assert_int_equal(binary_file_read(file, NO_LIMITS, frames, &batch, &problem), BINARY_FILE_MORE);
    *offset = batch.end_offset;
    return file;
}

static void a_file_truncated_under_the_reader_is_cut(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(40000, 7);
    int fd = sample_to_file(records);
    uint64_t offset = 0;
    struct binary_file *file = start_reading(fd, &offset);
    assert_int_equal(ftruncate(fd, 100), 0);
    struct outcome outcome = read_to_end(file, NO_LIMITS);
    assert_outcome(outcome, sample_slice(records, offset, outcome.end_offset), BINARY_FILE_CUT,
                   "shrunk to 100 bytes");
    binary_file_close(file);
    close(fd);
    sample_free(&records);
}

static void reading_goes_on_after_a_failed_read(void **state)
{
    (void)state;
    struct sample records = sample_itch_file(40000, 8);
    int good = sample_to_file(records);
    int folder = open("/", O_RDONLY | O_CLOEXEC);
    int fd = dup(good);
    uint64_t offset = 0;
    struct binary_file *file = start_reading(fd, &offset);
    assert_int_equal(dup2(folder, fd), fd);
    struct outcome failed = read_to_end(file, NO_LIMITS);
    assert_outcome(failed, sample_slice(records, offset, failed.end_offset), BINARY_FILE_UNREADABLE,
                   "cannot read the file: Is a directory");
    assert_int_equal(dup2(good, fd), fd);
    assert_outcome(read_to_end(file, NO_LIMITS), sample_slice(records, failed.end_offset, records.size),
                   BINARY_FILE_END, NULL);
    binary_file_close(file);
    close(fd);
    close(folder);
    close(good);
    sample_free(&records);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_real_morning_is_read_byte_for_byte),
        cmocka_unit_test(the_published_zero_prefix_file_is_read_in_full),
        cmocka_unit_test(real_files_of_other_kinds_are_refused),
        cmocka_unit_test(other_content_is_refused_before_any_message),
        cmocka_unit_test(random_bytes_are_refused),
        cmocka_unit_test(unknown_types_pass_wherever_they_stand),
        cmocka_unit_test(an_end_marker_ends_the_file_but_hides_nothing),
        cmocka_unit_test(a_malformed_message_stops_the_file_at_its_offset),
        cmocka_unit_test(zero_prefixes_may_come_and_go),
        cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_messages),
        cmocka_unit_test(bytes_messages_run_from_empty_to_the_limit),
        cmocka_unit_test(any_limits_give_the_same_messages),
        cmocka_unit_test(a_time_limit_holds_later_messages_back),
        cmocka_unit_test(a_file_truncated_under_the_reader_is_cut),
        cmocka_unit_test(reading_goes_on_after_a_failed_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
