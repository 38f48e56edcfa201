#include <fcntl.h>
#include <unistd.h>

#include "tests/unit/slr/capture_fixture.h"

enum { FORMAT_COUNT = 8, PCAPNG = 4, NAME_BLOCK = 4 };

typedef void packer(struct sample *file, struct sample content);

static void add_plain(struct sample *file, struct sample content)
{
    sample_add(file, content.bytes, content.size);
}

static packer *const PACKERS[] = {add_plain, add_gzip, add_zstd};

static struct capture_file begin(unsigned format)
{
    struct capture_file file = {
        .is_big_endian = format & 1, .has_nanoseconds = format & 2, .is_pcapng = format & PCAPNG};
    capture_file_begin(&file, LINK_ETHERNET);
    return file;
}

static void add_numbered(struct capture_file *file, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        file->time_ns += 1000000;
        capture_file_add(file, packet_of_text(path_format("number %zu", i).text));
    }
}

static void every_format_gives_the_same_datagrams(void **state)
{
    (void)state;
    for (unsigned i = 0; i < FORMAT_COUNT * COUNT_OF(PACKERS); i++) {
        struct capture_file file = begin(i % FORMAT_COUNT);
        file.time_ns = 1692711000123456789;
        capture_file_add(&file, packet_of_text("now"));
        file.time_ns = 2500000000000001000;
        capture_file_add(&file, packet_of_text("after 2038"));
        struct sample packed = {0};
        PACKERS[i / FORMAT_COUNT](&packed, file.content);
        struct path lines =
            path_format("1692711000123456%s " FLOW_V4 " now\n2500000000000001000 " FLOW_V4 " after 2038\n",
                        file.has_nanoseconds ? "789" : "000");
        capture_assert_reading(capture_read_all(packed, 0), lines.text, CAPTURE_END, NULL);
        sample_free(&packed);
        sample_free(&file.content);
    }
}

/* Two interfaces at the head, one later, and a second section, all unlike the first. */
static struct capture_file mixed_pcapng(void)
{
    struct capture_file file = begin(PCAPNG);
    capture_file_add_interface(&file, LINK_WIFI);
    add_numbered(&file, 2);
    capture_file_add_block(&file, NAME_BLOCK, (struct sample){(uint8_t[4]){0}, 4, 0});
    file.interface = 1;
    add_numbered(&file, 1);
    file.has_nanoseconds = true;
    file.snap_size = 100;
    capture_file_add_interface(&file, LINK_RAW_IP);
    file.interface = 2;
    struct sample raw = {0};
    packet_add_ipv6(&raw, 11, IPPROTO_UDP);
    packet_add_udp(&raw, "raw");
    capture_file_add(&file, raw);
    file.is_big_endian = true;
    capture_file_begin(&file, LINK_ETHERNET);
    add_numbered(&file, 2);
    return file;
}

static void interfaces_and_sections_may_differ_in_everything(void **state)
{
    (void)state;
    struct capture_file file = mixed_pcapng();
    capture_assert_reading(capture_read_all(file.content, 0),
                           "1000000 " FLOW_V4 " number 0\n"
                           "2000000 " FLOW_V4 " number 1\n"
                           "skipped\n"
                           "3000000 " FLOW_V6 " raw\n"
                           "4000000 " FLOW_V4 " number 0\n"
                           "5000000 " FLOW_V4 " number 1\n",
                           CAPTURE_END, NULL);
    sample_free(&file.content);
}

static void simple_packets_and_large_blocks_are_read(void **state)
{
    (void)state;
    struct random random = {1};
    struct capture_file file = begin(PCAPNG);
    struct sample body = {0};
    sample_add_random(&body, 700000, &random);
    capture_file_add_block(&file, NAME_BLOCK, body);
    struct sample packet = packet_of_text("simple");
    store_le32(body.bytes, (uint32_t)packet.size);
    body.size = 4;
    sample_add(&body, packet.bytes, packet.size);
    capture_file_add_block(&file, 3, body);
    capture_assert_reading(capture_read_all(file.content, 0), "0 " FLOW_V4 " simple\n", CAPTURE_END, NULL);
    sample_free(&packet);
    sample_free(&body);
    sample_free(&file.content);
}

/* At every `step`th datagram. */
static void assert_resumes(struct sample content, size_t step)
{
    for (size_t i = 0; i < COUNT_OF(PACKERS); i++) {
        struct sample packed = {0};
        PACKERS[i](&packed, content);
        struct capture_reading whole = capture_read_all(packed, 0);
        assert_true(whole.count > step);
        for (size_t first = 0; first < whole.count; first += step) {
            struct capture_reading rest = capture_read_all(packed, whole.marks[first].offset);
            assert_int_equal(rest.count, whole.count - first);
            for (size_t later = 0; later < rest.count; later++) {
                assert_int_equal(rest.marks[later].offset, whole.marks[first + later].offset);
            }
            capture_assert_reading(rest, (const char *)whole.lines.bytes + whole.marks[first].line_pos,
                                   CAPTURE_END, NULL);
        }
        capture_reading_free(&whole);
        sample_free(&packed);
    }
    sample_free(&content);
}

static void reading_resumes_at_any_datagram(void **state)
{
    (void)state;
    assert_resumes(mixed_pcapng().content, 1);
    for (unsigned format = 0; format < FORMAT_COUNT; format++) {
        struct capture_file file = begin(format);
        add_numbered(&file, 12);
        assert_resumes(file.content, 1);
    }
    struct capture_file long_file = mixed_pcapng();
    add_numbered(&long_file, 8000);
    assert_resumes(long_file.content, 2600);
}

static void a_plain_file_jumps_to_the_offset_and_a_packed_one_goes_in_steps(void **state)
{
    (void)state;
    for (unsigned format = 0; format < FORMAT_COUNT; format += PCAPNG) {
        struct capture_file file = begin(format);
        add_numbered(&file, 40000);
        uint64_t offset = file.content.size;
        file.time_ns = 0;
        capture_file_add(&file, packet_of_text("last"));
        for (size_t i = 0; i < COUNT_OF(PACKERS); i++) {
            struct sample packed = {0};
            PACKERS[i](&packed, file.content);
            struct capture_reading reading = capture_read_all(packed, offset);
            assert_true(PACKERS[i] == add_plain ? reading.pauses == 2 : reading.pauses > 10);
            capture_assert_reading(reading, "0 " FLOW_V4 " last\n", CAPTURE_END, NULL);
            capture_assert_reading(capture_read_all(packed, 2 * offset), "", CAPTURE_CUT, "has shrunk");
            sample_free(&packed);
        }
        sample_free(&file.content);
    }
}

static void a_file_cut_anywhere_gives_its_whole_records(void **state)
{
    (void)state;
    for (unsigned format = 0; format < FORMAT_COUNT; format++) {
        struct capture_file file = begin(format);
        add_numbered(&file, 3);
        struct capture_reading whole = capture_read_all(file.content, 0);
        size_t count = 0;
        size_t boundary = 0;
        for (size_t size = 0; size < file.content.size; size++) {
            bool ends_section_header = file.is_pcapng && size == 28;
            count += count < 2 && size == whole.marks[count + 1].offset;
            boundary = size == whole.marks[count].offset || ends_section_header ? size : boundary;
            struct path lines = path_format("%.*s", (int)whole.marks[count].line_pos, whole.lines.bytes);
            struct path text =
                path_format("offset %zu: the file ends %zu bytes into", boundary, size - boundary);
            capture_assert_reading(capture_read_all(sample_slice(file.content, 0, size), 0), lines.text,
                                   size == boundary ? CAPTURE_END : CAPTURE_CUT,
                                   size == boundary ? NULL : text.text);
        }
        capture_reading_free(&whole);
        sample_free(&file.content);
    }
}

static void a_compressed_stream_cut_anywhere_never_looks_whole(void **state)
{
    (void)state;
    struct capture_file file = mixed_pcapng();
    struct capture_reading whole = capture_read_all(file.content, 0);
    for (size_t i = 1; i < COUNT_OF(PACKERS); i++) {
        struct sample packed = {0};
        PACKERS[i](&packed, file.content);
        for (size_t size = 4; size < packed.size; size++) {
            struct capture_reading cut = capture_read_all(sample_slice(packed, 0, size), 0);
            assert_true(size < packed.size - 1 || cut.count == whole.count);
            capture_assert_reading(cut, path_format("%.*s", (int)cut.lines.size, whole.lines.bytes).text,
                                   CAPTURE_CUT, "stream stops early");
        }
        sample_free(&packed);
    }
    capture_reading_free(&whole);
    sample_free(&file.content);
}

static void damage_is_reported_with_its_offset_and_cause(void **state)
{
    (void)state;
    static const struct {
        unsigned format;
        size_t offset;
        uint8_t value;
        const char *problem;
    } cases[] = {
        {0, 0, '<', "offset 0: not a pcap or pcapng capture; it looks like an HTML or XML page"},
        {0, 6, 2, "offset 0: pcap version 2.2 is not 2.4"},
        {0, 20, LINK_WIFI, "offset 24: its link type is 802.11, not Ethernet"},
        {0, 35, 1, "offset 24: a record claims 16777266 bytes"},
        {PCAPNG, 8, 0, "offset 0: a pcapng section header names no byte order"},
        {PCAPNG, 12, 9, "offset 28: unsupported pcapng savefile version 9.0"},
        {PCAPNG, 60, 85, "offset 56: a pcapng block claims the impossible size of 85 bytes"},
        {PCAPNG, 60, 80, "offset 56: a pcapng block of 80 bytes does not end with its size"},
        {PCAPNG, 64, 1, "offset 56: a packet names interface 1, which is not described"},
        {PCAPNG, 76, 200, "offset 56: block of type 6 in pcapng dump file is too short"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct capture_file file = begin(cases[i].format);
        add_numbered(&file, 2);
        file.content.bytes[cases[i].offset] = cases[i].value;
        capture_assert_reading(capture_read_all(file.content, 0), "", CAPTURE_BAD, cases[i].problem);
        sample_free(&file.content);
    }
}

static void a_failed_read_is_not_blamed_on_the_file(void **state)
{
    (void)state;
    int fd = open(".", O_RDONLY | O_CLOEXEC);
    struct capture *capture = capture_open(fd, 0);
    struct datagram datagram;
    struct error problem;
    assert_int_equal(capture_next(capture, &datagram, &problem), CAPTURE_UNREADABLE);
    assert_string_equal(problem.text, "offset 0: cannot read the file: Is a directory");
    capture_close(capture);
    close(fd);
}

static void garbage_never_harms_what_lies_before_it(void **state)
{
    (void)state;
    struct random random = {2};
    for (unsigned round = 0; round < 3000; round++) {
        struct capture_file file = round % 2 == 0 ? mixed_pcapng() : begin(round / 2 % FORMAT_COUNT);
        add_numbered(&file, 4);
        struct capture_reading whole = capture_read_all(file.content, 0);
        uint32_t size = (uint32_t)file.content.size;
        uint32_t first = random_below(&random, size);
        for (int i = 0; i < 3; i++) {
            file.content.bytes[first + random_below(&random, size - first)] = (uint8_t)random_next(&random);
        }
        size_t sound_size = 0;
        for (size_t i = 0; i < whole.count && whole.marks[i].offset <= first; i++) {
            sound_size = whole.marks[i].line_pos;
        }
        struct capture_reading mangled = capture_read_all(file.content, 0);
        assert_true(mangled.state != CAPTURE_UNREADABLE && mangled.lines.size >= sound_size);
        assert_memory_equal(mangled.lines.bytes, whole.lines.bytes, sound_size);
        capture_reading_free(&mangled);
        capture_reading_free(&whole);
        sample_free(&file.content);
    }
}

/* The counts and first packets are as tshark gives them. */
static void the_real_captures_give_all_their_datagrams(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t count;
        enum capture_state end;
        const char *first;
    } captures[] = {
        {"pcap/nasdaq_mold_20230822.pcap", 100, CAPTURE_END,
         "1692711000000001000 206.200.127.138:49653 233.54.12.111:26477 000010059B"},
        {"pcap/iex_cut.pcap", 2, CAPTURE_CUT, "1514983023518791000 23.226.155.131:10377 233.215.21.3:10377 "},
        {"pcap/iex_tops16.pcapng.gz", 13022, CAPTURE_END,
         "1499697138433824000 26.90.130.110:58854 224.67.0.199:16642 "},
        {"pcap/iex_deep10.pcap.gz", 121314, CAPTURE_CUT,
         "1493132598746881000 26.90.130.110:16648 224.2.3.10:16648 "},
    };
    for (size_t i = 0; i < COUNT_OF(captures); i++) {
        struct sample content = sample_real(captures[i].name);
        struct capture_reading reading = capture_read_all(content, 0);
        assert_int_equal(reading.state, captures[i].end);
        assert_int_equal(reading.count, captures[i].count);
        assert_memory_equal(reading.lines.bytes, captures[i].first, strlen(captures[i].first));
        capture_reading_free(&reading);
        sample_free(&content);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_datagrams),
        cmocka_unit_test(interfaces_and_sections_may_differ_in_everything),
        cmocka_unit_test(simple_packets_and_large_blocks_are_read),
        cmocka_unit_test(reading_resumes_at_any_datagram),
        cmocka_unit_test(a_plain_file_jumps_to_the_offset_and_a_packed_one_goes_in_steps),
        cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_records),
        cmocka_unit_test(a_compressed_stream_cut_anywhere_never_looks_whole),
        cmocka_unit_test(damage_is_reported_with_its_offset_and_cause),
        cmocka_unit_test(a_failed_read_is_not_blamed_on_the_file),
        cmocka_unit_test(garbage_never_harms_what_lies_before_it),
        cmocka_unit_test(the_real_captures_give_all_their_datagrams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
