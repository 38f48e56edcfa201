#include "tests/unit/slr/capture_fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/clock.h"

void packet_add_ethernet(struct sample *packet, uint16_t ethertype)
{
    uint8_t header[14] = {1, 0, 0x5e, 0x36, 0x0c, 0x6f, 2, 0, 0, 0, 0, 1};
    store_be16(header + 12, ethertype);
    sample_add(packet, header, sizeof header);
}

void packet_add_ipv4(struct sample *packet, size_t payload_size, size_t options_size, uint16_t fragment)
{
    uint8_t header[60] = {[8] = 64, IPPROTO_UDP, [12] = 10, 0, 0, 1, 233, 54, 12, 111};
    size_t size = 20 + options_size;
    header[0] = (uint8_t)(0x40 | size / 4);
    store_be16(header + 2, (uint16_t)(size + payload_size));
    store_be16(header + 6, fragment);
    sample_add(packet, header, size);
}

void packet_add_ipv6(struct sample *packet, size_t payload_size, uint8_t next_header)
{
    uint8_t header[40] = {0x60, [6] = next_header, 64, 0xfd, [23] = 1, 0xff, 0x15, [39] = 2};
    store_be16(header + 4, (uint16_t)payload_size);
    sample_add(packet, header, sizeof header);
}

void packet_add_udp(struct sample *packet, const char *text)
{
    uint8_t header[8] = {0};
    store_be16(header, 1000);
    store_be16(header + 2, 26477);
    store_be16(header + 4, (uint16_t)(sizeof header + strlen(text)));
    sample_add(packet, header, sizeof header);
    sample_add(packet, text, strlen(text));
}

struct sample packet_of_text(const char *text)
{
    struct sample packet = {0};
    packet_add_ethernet(&packet, 0x0800);
    packet_add_ipv4(&packet, 8 + strlen(text), 0, 0);
    packet_add_udp(&packet, text);
    return packet;
}

static void add_number(const struct capture_file *file, struct sample *to, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = (uint8_t)(value >> 8 * (file->is_big_endian ? size - 1 - i : i));
        sample_add(to, &byte, 1);
    }
}

void capture_file_add_block(struct capture_file *file, uint32_t type, struct sample body)
{
    size_t padding = -body.size % 4;
    add_number(file, &file->content, type, 4);
    add_number(file, &file->content, 12 + body.size + padding, 4);
    sample_add(&file->content, body.bytes, body.size);
    add_number(file, &file->content, 0, padding);
    add_number(file, &file->content, 12 + body.size + padding, 4);
}

void capture_file_add_interface(struct capture_file *file, uint16_t link_type)
{
    enum { RESOLUTION_OPTION = 9 };
    struct sample body = {0};
    add_number(file, &body, link_type, 2);
    add_number(file, &body, 0, 2);
    add_number(file, &body, file->snap_size, 4);
    add_number(file, &body, RESOLUTION_OPTION, 2);
    add_number(file, &body, 1, 2);
    add_number(file, &body, file->has_nanoseconds ? 9 : 6, 1);
    capture_file_add_block(file, 1, body);
    sample_free(&body);
}

void capture_file_begin(struct capture_file *file, uint16_t link_type)
{
    if (file->is_pcapng) {
        struct sample body = {0};
        add_number(file, &body, 0x1a2b3c4d, 4);
        add_number(file, &body, 1, 2);
        add_number(file, &body, 0, 2);
        add_number(file, &body, UINT64_MAX, 8);
        capture_file_add_block(file, 0x0a0d0d0a, body);
        sample_free(&body);
        capture_file_add_interface(file, link_type);
        file->interface = 0;
        return;
    }
    add_number(file, &file->content, file->has_nanoseconds ? 0xa1b23c4d : 0xa1b2c3d4, 4);
    add_number(file, &file->content, 2, 2);
    add_number(file, &file->content, 4, 2);
    add_number(file, &file->content, 0, 8);
    add_number(file, &file->content, file->snap_size, 4);
    add_number(file, &file->content, link_type, 4);
}

void capture_file_add(struct capture_file *file, struct sample packet)
{
    uint64_t unit_ns = file->has_nanoseconds ? 1 : NS_PER_US;
    uint64_t time_ns = (uint64_t)file->time_ns;
    size_t size = file->snap_size > 0 ? MIN(file->snap_size, packet.size) : packet.size;
    struct sample body = {0};
    if (file->is_pcapng) {
        add_number(file, &body, file->interface, 4);
        add_number(file, &body, time_ns / unit_ns >> 32, 4);
        add_number(file, &body, time_ns / unit_ns, 4);
    } else {
        add_number(file, &body, time_ns / NS_PER_S, 4);
        add_number(file, &body, time_ns % NS_PER_S / unit_ns, 4);
    }
    add_number(file, &body, size, 4);
    add_number(file, &body, packet.size, 4);
    sample_add(&body, packet.bytes, size);
    if (file->is_pcapng) {
        capture_file_add_block(file, 6, body);
    } else {
        sample_add(&file->content, body.bytes, body.size);
    }
    sample_free(&body);
    sample_free(&packet);
}

static void add_text(struct sample *lines, const char *text)
{
    sample_add(lines, text, strlen(text));
}

static void note_datagram(struct capture_reading *reading, const struct datagram *datagram)
{
    assert_true(datagram->time_ns >= 0);
    assert_true(reading->count == 0 || datagram->offset > reading->marks[reading->count - 1].offset);
    if (powerof2(reading->count)) {
        reading->marks = memory_resize(reading->marks, 2 * reading->count, sizeof *reading->marks);
    }
    reading->marks[reading->count++] = (struct capture_mark){datagram->offset, reading->lines.size};
    char head[200];
    snprintf(head, sizeof head, "%" PRId64 " %s %s ", datagram->time_ns, endpoint_print(&datagram->from).text,
             endpoint_print(&datagram->to).text);
    add_text(&reading->lines, head);
    sample_add(&reading->lines, datagram->bytes, datagram->size);
    add_text(&reading->lines, "\n");
}

struct capture_reading capture_read_all(struct sample content, uint64_t offset)
{
    int fd = sample_to_file(content);
    struct capture *capture = capture_open(fd, offset);
    struct capture_reading reading = {.state = CAPTURE_MORE};
    struct datagram datagram;
    add_text(&reading.lines, "");
    while (reading.state < CAPTURE_END) {
        reading.state = capture_next(capture, &datagram, &reading.problem);
        reading.pauses += reading.state == CAPTURE_MORE;
        assert_true(reading.pauses < 10000);
        if (reading.state == CAPTURE_DATAGRAM) {
            note_datagram(&reading, &datagram);
        } else if (reading.state == CAPTURE_SKIPPED) {
            add_text(&reading.lines, "skipped\n");
        } else if (reading.state == CAPTURE_SNAPPED) {
            add_text(&reading.lines, "snapped ");
            add_text(&reading.lines,
                     datagram.to.any.sa_family == AF_UNSPEC ? "?" : endpoint_print(&datagram.to).text);
            add_text(&reading.lines, "\n");
        }
    }
    struct error again = {""};
    assert_int_equal(capture_next(capture, &datagram, &again), reading.state);
    assert_string_equal(again.text, reading.problem.text);
    capture_close(capture);
    close(fd);
    return reading;
}

void capture_reading_free(struct capture_reading *reading)
{
    sample_free(&reading->lines);
    free(reading->marks);
}

void capture_assert_reading(struct capture_reading reading, const char *lines, enum capture_state state,
                            const char *text)
{
    if (reading.state != state) {
        fail_msg("state %d instead of %d: %s", reading.state, state, reading.problem.text);
    }
    if (text != NULL) {
        fixture_assert_contains(reading.problem.text, text);
    }
    assert_string_equal((const char *)reading.lines.bytes, lines);
    capture_reading_free(&reading);
}
