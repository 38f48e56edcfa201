#include <netinet/ip.h>
#include <pcap/dlt.h>

#include "slr/capture_packet.h"
#include "tests/unit/slr/capture_fixture.h"

static struct capture_file begin(uint16_t link_type)
{
    struct capture_file file = {0};
    capture_file_begin(&file, link_type);
    return file;
}

static void assert_lines(struct capture_file file, const char *lines)
{
    capture_assert_reading(capture_read_all(file.content, 0), lines, CAPTURE_END, NULL);
    sample_free(&file.content);
}

static void every_link_type_leads_to_both_kinds_of_ip(void **state)
{
    (void)state;
    static const struct {
        uint16_t type;
        size_t size;
        uint8_t headers[2][32];
    } links[] = {
        {LINK_ETHERNET, 14, {{[12] = 8, 0}, {[12] = 0x86, 0xdd}}},
        {LINK_ETHERNET, 18, {{[12] = 0x81, 0, 0, 7, 8, 0}, {[12] = 0x91, 0, 0, 7, 0x86, 0xdd}}},
        {LINK_ETHERNET,
         22,
         {{[12] = 0x88, 0xa8, [16] = 0x81, [20] = 8}, {[12] = 0x81, [16] = 0x81, [20] = 0x86, 0xdd}}},
        {LINK_COOKED, 16, {{[14] = 8, 0}, {[14] = 0x86, 0xdd}}},
        {LINK_COOKED, 20, {{[14] = 0x81, [18] = 8}, {[14] = 0x81, [18] = 0x86, 0xdd}}},
        {LINK_COOKED_2, 20, {{8, 0}, {0x86, 0xdd}}},
        {LINK_RAW_IP, 0, {{0}, {0}}},
        {LINK_BSD_LOOPBACK, 4, {{2}, {[3] = 30}}},
    };
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        struct capture_file file = begin(links[i].type);
        struct sample v4 = {0};
        sample_add(&v4, links[i].headers[0], links[i].size);
        packet_add_ipv4(&v4, 12, 0, IP_DF);
        packet_add_udp(&v4, "four");
        capture_file_add(&file, v4);
        struct sample v6 = {0};
        sample_add(&v6, links[i].headers[1], links[i].size);
        packet_add_ipv6(&v6, 11, IPPROTO_UDP);
        packet_add_udp(&v6, "six");
        capture_file_add(&file, v6);
        assert_lines(file, "0 " FLOW_V4 " four\n0 " FLOW_V6 " six\n");
    }
}

static void options_extensions_and_trailers_are_passed_over(void **state)
{
    (void)state;
    struct capture_file file = begin(LINK_RAW_IP);
    struct sample v4 = {0};
    packet_add_ipv4(&v4, 8, 40, 0);
    packet_add_udp(&v4, "");
    sample_add(&v4, "a switch's time stamp", 21);
    capture_file_add(&file, v4);
    struct sample v6 = {0};
    packet_add_ipv6(&v6, 24 + 10, IPPROTO_HOPOPTS);
    sample_add(&v6, (uint8_t[24]){IPPROTO_DSTOPTS, 0, [8] = IPPROTO_UDP, 1}, 24);
    packet_add_udp(&v6, "hi");
    sample_add(&v6, "FCS!", 4);
    capture_file_add(&file, v6);
    assert_lines(file, "0 " FLOW_V4 " \n0 " FLOW_V6 " hi\n");
}

static void other_protocols_and_impossible_lengths_are_skipped(void **state)
{
    (void)state;
    static const struct {
        size_t offset;
        uint8_t value;
    } changes[] = {
        {13, 6},           /* ARP */
        {14, 0x55},        /* IP version 5 */
        {14, 0x44},        /* too short a header */
        {17, 30},          /* IP ends inside the UDP payload */
        {23, IPPROTO_TCP}, /* not UDP */
        {39, 7},           /* UDP ends inside its header */
        {39, 14},          /* UDP ends after IP */
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct capture_file file = begin(LINK_ETHERNET);
        struct sample packet = packet_of_text("hello");
        packet.bytes[changes[i].offset] = changes[i].value;
        capture_file_add(&file, packet);
        capture_file_add(&file, packet_of_text("next"));
        assert_lines(file, "skipped\n0 " FLOW_V4 " next\n");
    }
}

static void only_the_snap_length_makes_a_short_packet_snapped(void **state)
{
    (void)state;
    for (size_t size = 1; size < 47; size++) {
        struct capture_file file = begin(LINK_ETHERNET);
        struct sample runt = packet_of_text("hello");
        runt.size = size;
        capture_file_add(&file, runt);
        file.snap_size = size;
        capture_file_add(&file, packet_of_text("hello"));
        assert_lines(file, size < 42 ? "skipped\nsnapped ?\n" : "skipped\nsnapped 233.54.12.111:26477\n");
    }
}

static void a_snapped_trailer_does_no_harm(void **state)
{
    (void)state;
    struct capture_file file = begin(LINK_ETHERNET);
    struct sample packet = packet_of_text("hello");
    file.snap_size = packet.size;
    sample_add(&packet, "trailer", 7);
    capture_file_add(&file, packet);
    assert_lines(file, "0 " FLOW_V4 " hello\n");
}

#define FRAGMENTED "it comes in three pieces"

/* Digits are the fragments of one datagram, `x` is the second of another, and `w` a whole datagram. */
static struct capture_file fragments(const char *order)
{
    struct capture_file file = begin(LINK_ETHERNET);
    struct sample udp = {0};
    packet_add_udp(&udp, FRAGMENTED "!");
    for (const char *step = order; *step != '\0'; step++) {
        if (*step == 'w') {
            capture_file_add(&file, packet_of_text("whole"));
            continue;
        }
        size_t index = *step == 'x' ? 1 : (size_t)(*step - '0');
        size_t size = index < 2 ? 16 : 1;
        struct sample packet = {0};
        packet_add_ethernet(&packet, 0x0800);
        packet_add_ipv4(&packet, size, 0, (uint16_t)(2 * index | (index < 2 ? IP_MF : 0)));
        packet.bytes[19] = *step == 'x';
        sample_add(&packet, udp.bytes + 16 * index, size);
        sample_add(&packet, "padding", 7);
        capture_file_add(&file, packet);
    }
    sample_free(&udp);
    return file;
}

static void fragments_are_joined_only_in_order_and_unbroken(void **state)
{
    (void)state;
    assert_lines(fragments("012"), "0 " FLOW_V4 " " FRAGMENTED "!\n");
    assert_lines(fragments("010x122"), "skipped\n0 " FLOW_V4 " " FRAGMENTED "!\nskipped\n");
    assert_lines(fragments("02"), "skipped\n");
    assert_lines(fragments("0x2"), "skipped\nskipped\n");
    assert_lines(fragments("01w2"), "0 " FLOW_V4 " whole\nskipped\n");
}

static void a_joined_datagram_is_resumed_from_its_first_fragment(void **state)
{
    (void)state;
    struct capture_file file = fragments("w012w");
    struct capture_reading whole = capture_read_all(file.content, 0);
    capture_assert_reading(capture_read_all(file.content, whole.marks[1].offset),
                           "0 " FLOW_V4 " " FRAGMENTED "!\n0 " FLOW_V4 " whole\n", CAPTURE_END, NULL);
    capture_reading_free(&whole);
    sample_free(&file.content);
}

static void fragments_cannot_pass_the_largest_datagram(void **state)
{
    (void)state;
    static const uint8_t zeros[40000];
    struct capture_file file = begin(LINK_RAW_IP);
    for (size_t i = 0; i < 2; i++) {
        struct sample packet = {0};
        packet_add_ipv4(&packet, sizeof zeros, 0, (uint16_t)(IP_MF | i * sizeof zeros / 8));
        sample_add(&packet, zeros, sizeof zeros);
        capture_file_add(&file, packet);
    }
    assert_lines(file, "skipped\n");
}

/* Each packet has memory of exactly its size, so that the sanitizer sees any read beyond it. */
static void a_mangled_packet_gives_only_bytes_of_its_own(void **state)
{
    (void)state;
    static struct reassembly reassembly;
    struct random random = {1};
    struct sample models[2] = {packet_of_text("some text")};
    packet_add_ethernet(&models[1], 0x8100);
    sample_add(&models[1], "\0\7\x86\xdd", 4);
    packet_add_ipv6(&models[1], 8 + 10, IPPROTO_HOPOPTS);
    sample_add(&models[1], (uint8_t[8]){IPPROTO_UDP}, 8);
    packet_add_udp(&models[1], "hi");
    size_t found = 0;
    for (size_t round = 0; round < 100000; round++) {
        struct sample model = models[round % 2];
        uint32_t size =
            round % 3 == 0 ? 1 + random_below(&random, (uint32_t)model.size) : (uint32_t)model.size;
        uint8_t *bytes = memcpy(memory_zeroed(size), model.bytes, size);
        bytes[random_below(&random, size)] = (uint8_t)random_next(&random);
        struct datagram datagram = {.offset = 0};
        reassembly.size = 0;
        if (packet_decode(link_layer_find(DLT_EN10MB), bytes, size, &reassembly, &datagram) ==
            CAPTURE_DATAGRAM) {
            assert_true(datagram.bytes > bytes && datagram.bytes + datagram.size <= bytes + size);
            found++;
        }
        free(bytes);
    }
    assert_in_range(found, 30000, 70000);
    sample_free(&models[0]);
    sample_free(&models[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_link_type_leads_to_both_kinds_of_ip),
        cmocka_unit_test(options_extensions_and_trailers_are_passed_over),
        cmocka_unit_test(other_protocols_and_impossible_lengths_are_skipped),
        cmocka_unit_test(only_the_snap_length_makes_a_short_packet_snapped),
        cmocka_unit_test(a_snapped_trailer_does_no_harm),
        cmocka_unit_test(fragments_are_joined_only_in_order_and_unbroken),
        cmocka_unit_test(a_joined_datagram_is_resumed_from_its_first_fragment),
        cmocka_unit_test(fragments_cannot_pass_the_largest_datagram),
        cmocka_unit_test(a_mangled_packet_gives_only_bytes_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
