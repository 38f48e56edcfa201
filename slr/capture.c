/* libpcap is asked for a record only once that is whole. Each pcapng interface gets a reader of its own,
 * since one reader refuses interfaces that differ in link type or snap length, and sections that differ in
 * byte order.
 */
#include "slr/capture.h"

#include <inttypes.h>
#include <pcap/pcap.h>
#include <stdio_ext.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "slr/capture_packet.h"
#include "slr/capture_records.h"

enum {
    MAX_INTERFACES = 1024,
    /* Added to a datagram's offset where the head of the file is not enough to read its record. */
    NEEDS_WALK = 1,
};

struct interface {
    pcap_t *reader;
    const struct link_layer *link; /* NULL for a kind that we cannot decode */
};

/* What libpcap has yet to read. */
struct handout {
    const uint8_t *bytes;
    size_t size;
};

struct capture {
    struct capture_records records;
    uint64_t start_offset;
    bool has_met_packet;
    bool has_late_interface;
    bool has_known_link;
    bool is_bad;
    struct error badness;
    struct handout handout;
    uint64_t handed_offset; /* plain pcap has one reader, which saves time by reading ahead */
    uint8_t *section;       /* its header block */
    size_t section_size;
    size_t interface_count;
    struct interface interfaces[MAX_INTERFACES];
    struct reassembly reassembly;
};

struct capture *capture_open(int fd, uint64_t offset)
{
    struct capture *capture = memory_zeroed(sizeof *capture);
    capture_records_init(&capture->records, fd);
    capture->start_offset = offset;
    return capture;
}

static void close_interfaces(struct capture *capture)
{
    while (capture->interface_count > 0) {
        pcap_close(capture->interfaces[--capture->interface_count].reader);
    }
}

void capture_close(struct capture *capture)
{
    if (capture != NULL) {
        close_interfaces(capture);
        capture_records_fini(&capture->records);
        free(capture->section);
        free(capture);
    }
}

static ssize_t hand_out(void *cookie, char *to, size_t capacity)
{
    struct handout *handout = cookie;
    size_t size = MIN(capacity, handout->size);
    memcpy(to, handout->bytes, size);
    handout->bytes += size;
    handout->size -= size;
    return (ssize_t)size;
}

/* `head` is all that a capture of this interface alone would begin with. */
static bool add_interface(struct capture *capture, struct handout head, struct error *problem)
{
    if (capture->interface_count == MAX_INTERFACES) {
        return error_set(problem, "a section has more than %d interfaces", MAX_INTERFACES);
    }
    capture->handout = head;
    FILE *stream = fopencookie(&capture->handout, "r", (cookie_io_functions_t){.read = hand_out});
    REQUIRE(stream != NULL);
    __fsetlocking(stream, FSETLOCKING_BYCALLER);
    char reason[PCAP_ERRBUF_SIZE];
    pcap_t *reader = pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, reason);
    if (reader == NULL) {
        fclose(stream);
        return error_set(problem, "%s", reason);
    }
    const struct link_layer *link = link_layer_find(pcap_datalink(reader));
    capture->interfaces[capture->interface_count++] = (struct interface){reader, link};
    capture->has_known_link |= link != NULL;
    capture->has_late_interface |= capture->has_met_packet;
    return true;
}

/* Puts a block after the section's header, or with `at` 0 in its place. */
static struct handout copy_to_section(struct capture *capture, size_t at, const struct capture_record *block)
{
    capture->section = memory_resize(capture->section, at + block->size, 1);
    memcpy(capture->section + at, block->bytes, block->size);
    return (struct handout){capture->section, at + block->size};
}

static bool take_description(struct capture *capture, const struct capture_record *record,
                             struct error *problem)
{
    switch (record->kind) {
    case CAPTURE_RECORD_FILE_HEADER:
        return add_interface(capture, (struct handout){record->bytes, record->size}, problem);
    case CAPTURE_RECORD_SECTION:
        close_interfaces(capture);
        capture->section_size = copy_to_section(capture, 0, record).size;
        return true;
    case CAPTURE_RECORD_INTERFACE:
        return add_interface(capture, copy_to_section(capture, capture->section_size, record), problem);
    default:
        return true;
    }
}

static enum capture_state read_packet(struct capture *capture, const struct capture_record *record,
                                      struct datagram *datagram, struct error *problem)
{
    if (record->interface >= capture->interface_count) {
        error_format(problem, "a packet names interface %u, which is not described", record->interface);
        return CAPTURE_BAD;
    }
    const struct interface *interface = &capture->interfaces[record->interface];
    if (interface->link == NULL && capture->has_known_link) {
        return CAPTURE_SKIPPED;
    }
    if (interface->link == NULL) {
        error_format(problem, "its link type is %s, not Ethernet, Linux cooked, raw IP or BSD loopback",
                     pcap_datalink_val_to_description_or_dlt(pcap_datalink(interface->reader)));
        return CAPTURE_BAD;
    }
    struct pcap_pkthdr *header = NULL;
    const uint8_t *bytes = NULL;
    size_t handed = MAX(capture->handed_offset, record->offset) - record->offset;
    size_t ahead =
        capture->records.format == CAPTURE_FORMAT_PCAP ? capture->records.size - capture->records.used : 0;
    capture->handout = (struct handout){record->bytes + handed, record->size + ahead - handed};
    int result = pcap_next_ex(interface->reader, &header, &bytes);
    capture->handed_offset = record->offset + (size_t)(capture->handout.bytes - record->bytes);
    if (result != 1) {
        error_format(problem, "%s", pcap_geterr(interface->reader));
        return CAPTURE_BAD;
    }
    /* pcap's seconds are unsigned, though libpcap reads them as signed. tv_usec holds nanoseconds. */
    datagram->time_ns = (uint32_t)header->ts.tv_sec * NS_PER_S + (uint32_t)header->ts.tv_usec;
    datagram->offset = record->offset + (capture->has_late_interface ? NEEDS_WALK : 0);
    enum capture_state state =
        packet_decode(interface->link, bytes, header->caplen, &capture->reassembly, datagram);
    bool was_captured_whole = header->caplen >= header->len;
    return state == CAPTURE_SNAPPED && was_captured_whole ? CAPTURE_SKIPPED : state;
}

static bool needs_walk(const struct capture *capture)
{
    return capture->records.format == CAPTURE_FORMAT_PCAPNG && (capture->start_offset & NEEDS_WALK) != 0;
}

static bool is_before_start(const struct capture *capture, uint64_t offset)
{
    return offset + (needs_walk(capture) ? NEEDS_WALK : 0) < capture->start_offset;
}

/* Goes through the records at hand, up to the next packet that is wanted. */
static enum capture_state find_packet(struct capture *capture, struct capture_record *record,
                                      struct error *problem)
{
    for (;;) {
        enum capture_state state = capture_records_next(&capture->records, record, problem);
        if (state == CAPTURE_END && is_before_start(capture, record->offset)) {
            error_format(problem, "the file has shrunk to less than %" PRIu64 " bytes",
                         capture->start_offset);
            return CAPTURE_CUT;
        }
        if (state != CAPTURE_DATAGRAM) {
            return state;
        }
        if (record->kind != CAPTURE_RECORD_PACKET) {
            if (!take_description(capture, record, problem)) {
                return CAPTURE_BAD;
            }
            continue;
        }
        capture->has_met_packet = true;
        if (!is_before_start(capture, record->offset)) {
            return CAPTURE_DATAGRAM;
        }
        if (!needs_walk(capture)) {
            capture_records_try_jump(&capture->records, capture->start_offset);
        }
    }
}

enum capture_state capture_next(struct capture *capture, struct datagram *datagram, struct error *problem)
{
    if (capture->is_bad) {
        *problem = capture->badness;
        return CAPTURE_BAD;
    }
    struct capture_record record;
    enum capture_state state = find_packet(capture, &record, problem);
    if (state == CAPTURE_DATAGRAM) {
        state = read_packet(capture, &record, datagram, problem);
    }
    if (state == CAPTURE_CUT || state == CAPTURE_BAD || state == CAPTURE_UNREADABLE) {
        error_prepend(problem, "offset %" PRIu64, record.offset);
    }
    if (state == CAPTURE_BAD) {
        capture->is_bad = true;
        capture->badness = *problem;
    }
    return state;
}
