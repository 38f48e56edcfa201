/* The layouts are those of draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng. */
#include "slr/capture_records.h"

#include <sys/param.h>

#include "common/base/bytes.h"
#include "common/base/memory.h"
#include "common/feedfile/guess.h"

enum {
    WINDOW_SIZE = 256 * 1024, /* stays in the second-level cache; grows for a larger record */
    RECORD_MAX_SIZE = 16 * 1024 * 1024,
    MAGIC_SIZE = 4,
    PCAP_FILE_HEADER_SIZE = 24,
    PCAP_RECORD_HEADER_SIZE = 16,
    PCAP_CAPTURED_SIZE_OFFSET = 8,
    PCAP_CAPTURED_MAX_SIZE = 262144,
    BLOCK_MIN_SIZE = 12,
    BLOCK_SIZE_OFFSET = 4,
    BLOCK_BODY_OFFSET = 8,
};

enum block_type {
    BLOCK_INTERFACE = 1,
    BLOCK_OBSOLETE_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_ENHANCED_PACKET = 6,
    BLOCK_SECTION = 0x0a0d0d0a,
};

enum { BYTE_ORDER_MAGIC = 0x1a2b3c4d };

void capture_records_init(struct capture_records *records, int fd)
{
    *records = (struct capture_records){
        .stream = decompressor_open(fd), .window = memory_zeroed(WINDOW_SIZE), .capacity = WINDOW_SIZE};
}

void capture_records_fini(struct capture_records *records)
{
    decompressor_close(records->stream);
    free(records->window);
}

static size_t bytes_left(const struct capture_records *records)
{
    return records->size - records->used;
}

static uint32_t load_32(const struct capture_records *records, const uint8_t *bytes)
{
    return records->is_big_endian ? load_be32(bytes) : load_le32(bytes);
}

static uint16_t load_16(const struct capture_records *records, const uint8_t *bytes)
{
    return records->is_big_endian ? load_be16(bytes) : load_le16(bytes);
}

/* Leaves the format unknown while there are too few bytes, provided that they could begin a capture. */
static bool find_format(struct capture_records *records, struct error *problem)
{
    static const struct {
        const char *magic;
        bool is_pcapng;
        bool is_big_endian;
    } formats[] = {
        {"\xd4\xc3\xb2\xa1", false, false}, {"\x4d\x3c\xb2\xa1", false, false},
        {"\xa1\xb2\xc3\xd4", false, true},  {"\xa1\xb2\x3c\x4d", false, true},
        {"\n\r\r\n", true, false},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (memcmp(records->window, formats[i].magic, MIN(records->size, MAGIC_SIZE)) != 0) {
            continue;
        }
        if (records->size >= MAGIC_SIZE) {
            records->format = formats[i].is_pcapng ? CAPTURE_FORMAT_PCAPNG : CAPTURE_FORMAT_PCAP;
            records->is_big_endian = formats[i].is_big_endian;
        }
        return true;
    }
    error_format(problem, "not a pcap or pcapng capture");
    guess_content(records->window, records->size, problem);
    return false;
}

/* These set the record's kind and size. While its header is incomplete, the size is that of the header. */

static bool measure_pcap_file_header(const struct capture_records *records, struct capture_record *record,
                                     struct error *problem)
{
    record->kind = CAPTURE_RECORD_FILE_HEADER;
    record->size = PCAP_FILE_HEADER_SIZE;
    if (bytes_left(records) < record->size) {
        return true;
    }
    /* Versions from before 1998 have a record's two lengths the other way round. */
    unsigned major = load_16(records, record->bytes + MAGIC_SIZE);
    unsigned minor = load_16(records, record->bytes + MAGIC_SIZE + 2);
    return (major == 2 && minor == 4) || error_set(problem, "pcap version %u.%u is not 2.4", major, minor);
}

static bool measure_pcap_record(const struct capture_records *records, struct capture_record *record,
                                struct error *problem)
{
    record->kind = CAPTURE_RECORD_PACKET;
    record->size = PCAP_RECORD_HEADER_SIZE;
    if (bytes_left(records) < record->size) {
        return true;
    }
    uint32_t captured_size = load_32(records, record->bytes + PCAP_CAPTURED_SIZE_OFFSET);
    record->size += captured_size;
    return captured_size <= PCAP_CAPTURED_MAX_SIZE ||
           error_set(problem, "a record claims %u bytes, above the limit of %d", captured_size,
                     PCAP_CAPTURED_MAX_SIZE);
}

static enum capture_record_kind kind_of_block(uint32_t type)
{
    switch (type) {
    case BLOCK_ENHANCED_PACKET:
    case BLOCK_SIMPLE_PACKET:
    case BLOCK_OBSOLETE_PACKET:
        return CAPTURE_RECORD_PACKET;
    case BLOCK_SECTION:
        return CAPTURE_RECORD_SECTION;
    case BLOCK_INTERFACE:
        return CAPTURE_RECORD_INTERFACE;
    default:
        return CAPTURE_RECORD_OTHER;
    }
}

static bool measure_block(struct capture_records *records, struct capture_record *record,
                          struct error *problem)
{
    record->size = BLOCK_MIN_SIZE;
    if (bytes_left(records) < record->size) {
        return true;
    }
    record->kind = kind_of_block(load_32(records, record->bytes));
    if (record->kind == CAPTURE_RECORD_SECTION) {
        records->is_big_endian = load_be32(record->bytes + BLOCK_BODY_OFFSET) == BYTE_ORDER_MAGIC;
        if (load_32(records, record->bytes + BLOCK_BODY_OFFSET) != BYTE_ORDER_MAGIC) {
            return error_set(problem, "a pcapng section header names no byte order");
        }
    }
    record->size = load_32(records, record->bytes + BLOCK_SIZE_OFFSET);
    if (record->size < BLOCK_MIN_SIZE || record->size > RECORD_MAX_SIZE || record->size % 4 != 0) {
        return error_set(problem, "a pcapng block claims the impossible size of %zu bytes", record->size);
    }
    return bytes_left(records) < record->size ||
           load_32(records, record->bytes + record->size - 4) == record->size ||
           error_set(problem, "a pcapng block of %zu bytes does not end with its size", record->size);
}

static bool measure(struct capture_records *records, struct capture_record *record, struct error *problem)
{
    if (records->format == CAPTURE_FORMAT_NOT_KNOWN_YET && !find_format(records, problem)) {
        return false;
    }
    if (records->format == CAPTURE_FORMAT_PCAPNG) {
        return measure_block(records, record, problem);
    }
    return records->offset == 0 ? measure_pcap_file_header(records, record, problem)
                                : measure_pcap_record(records, record, problem);
}

static uint32_t take_interface(const struct capture_records *records, uint8_t *block)
{
    uint8_t *field = block + BLOCK_BODY_OFFSET;
    uint32_t type = load_32(records, block);
    uint32_t interface = 0;
    if (type == BLOCK_ENHANCED_PACKET) {
        interface = load_32(records, field);
        store_le32(field, 0);
    } else if (type == BLOCK_OBSOLETE_PACKET) {
        interface = load_16(records, field);
        store_le16(field, 0);
    }
    return interface;
}

static enum capture_state report_cut(const struct capture_records *records, const char *cause,
                                     struct error *problem)
{
    size_t left = bytes_left(records);
    if (left == 0) {
        error_format(problem, "%s", cause);
    } else {
        error_format(problem, "the file ends %zu bytes into %s%s%s", left,
                     records->offset == 0 ? "its header" : "a record", cause[0] != '\0' ? "; " : "", cause);
    }
    return CAPTURE_CUT;
}

static enum capture_state fill_window(struct capture_records *records, size_t wanted, struct error *problem)
{
    records->size = bytes_left(records);
    memmove(records->window, records->window + records->used, records->size);
    records->used = 0;
    if (wanted > records->capacity) {
        records->capacity = wanted;
        records->window = memory_resize(records->window, wanted, 1);
    }
    size_t size = 0;
    struct error cause = {""};
    enum stream_state state = decompressor_read(records->stream, records->window + records->size,
                                                records->capacity - records->size, &size, &cause);
    records->size += size;
    if (state == STREAM_MORE) {
        return CAPTURE_MORE;
    }
    if (state == STREAM_END && records->size == 0) {
        return CAPTURE_END;
    }
    if (state == STREAM_END || state == STREAM_CUT) {
        return report_cut(records, cause.text, problem);
    }
    *problem = cause;
    return state == STREAM_DAMAGED ? CAPTURE_BAD : CAPTURE_UNREADABLE;
}

enum capture_state capture_records_next(struct capture_records *records, struct capture_record *record,
                                        struct error *problem)
{
    uint8_t *bytes = records->window + records->used;
    *record = (struct capture_record){.offset = records->offset, .bytes = bytes};
    if (!measure(records, record, problem)) {
        return CAPTURE_BAD;
    }
    if (bytes_left(records) < record->size) {
        return fill_window(records, record->size, problem);
    }
    if (records->format == CAPTURE_FORMAT_PCAPNG) {
        record->interface = take_interface(records, bytes);
    }
    records->used += record->size;
    records->offset += record->size;
    return CAPTURE_DATAGRAM;
}

void capture_records_try_jump(struct capture_records *records, uint64_t offset)
{
    if (decompressor_seek(records->stream, offset)) {
        records->offset = offset;
        records->used = 0;
        records->size = 0;
    }
}
