/* Builds packets and capture files, and reads them back as lines of text that tests compare. */
#pragma once

#include "slr/capture.h"
#include "tests/unit/common/feedfile/binary_file_fixture.h"

/* As files name them. */
enum {
    LINK_BSD_LOOPBACK = 0,
    LINK_ETHERNET = 1,
    LINK_RAW_IP = 101,
    LINK_WIFI = 105,
    LINK_COOKED = 113,
    LINK_COOKED_2 = 276,
};

#define FLOW_V4 "10.0.0.1:1000 233.54.12.111:26477"
#define FLOW_V6 "[fd00::1]:1000 [ff15::2]:26477"

/* These add one layer to a packet. The IP headers are followed by `payload_size` bytes. */
void packet_add_ethernet(struct sample *packet, uint16_t ethertype);
void packet_add_ipv4(struct sample *packet, size_t payload_size, size_t options_size, uint16_t fragment);
void packet_add_ipv6(struct sample *packet, size_t payload_size, uint8_t next_header);
void packet_add_udp(struct sample *packet, const char *text);

/* All three layers, over IPv4. */
struct sample packet_of_text(const char *text);

struct capture_file {
    struct sample content;
    bool is_pcapng;
    bool is_big_endian;
    bool has_nanoseconds;
    uint32_t interface; /* of the packets to come */
    int64_t time_ns;    /* likewise */
    size_t snap_size;   /* likewise; 0 for none */
};

/* A pcap file's header, or a pcapng section with one interface. */
void capture_file_begin(struct capture_file *file, uint16_t link_type);
void capture_file_add_interface(struct capture_file *file, uint16_t link_type);
void capture_file_add_block(struct capture_file *file, uint32_t type, struct sample body);

/* Frees the packet. */
void capture_file_add(struct capture_file *file, struct sample packet);

struct capture_reading {
    enum capture_state state;
    struct error problem;
    struct sample lines; /* "TIME FROM TO TEXT" for each datagram, "skipped" or "snapped TO" for others */
    size_t count;        /* of datagrams */
    struct capture_mark {
        uint64_t offset;
        size_t line_pos;
    } * marks;     /* one for each */
    size_t pauses; /* how often CAPTURE_MORE came */
};

struct capture_reading capture_read_all(struct sample content, uint64_t offset);
void capture_reading_free(struct capture_reading *reading);

/* Frees the reading. `text` is part of the problem, or NULL. */
void capture_assert_reading(struct capture_reading reading, const char *lines, enum capture_state state,
                            const char *text);
