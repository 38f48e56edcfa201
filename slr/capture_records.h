/* Finds where each record of a pcap or pcapng file begins and ends, and leaves its meaning to libpcap, which
 * can neither pause inside a record nor say where one lies. */
#pragma once

#include "common/feedfile/decompress.h"
#include "slr/capture.h"

enum capture_record_kind {
    CAPTURE_RECORD_FILE_HEADER, /* pcap */
    CAPTURE_RECORD_SECTION,     /* pcapng, like the next two */
    CAPTURE_RECORD_INTERFACE,
    CAPTURE_RECORD_OTHER,
    CAPTURE_RECORD_PACKET,
};

struct capture_record {
    enum capture_record_kind kind;
    uint64_t offset;
    const uint8_t *bytes; /* borrowed until the next call */
    size_t size;
    uint32_t interface; /* of a packet; its bytes say 0, so that each interface can have its own reader */
};

struct capture_records {
    struct decompressor *stream;
    enum { CAPTURE_FORMAT_NOT_KNOWN_YET, CAPTURE_FORMAT_PCAP, CAPTURE_FORMAT_PCAPNG } format;
    bool is_big_endian;
    uint64_t offset; /* of the next record, which begins at window[used] */
    uint8_t *window;
    size_t used;
    size_t size;
    size_t capacity;
};

void capture_records_init(struct capture_records *records, int fd);
void capture_records_fini(struct capture_records *records);

/* CAPTURE_DATAGRAM stands for a whole record of any kind. `problem` gets the reason without the offset. */
enum capture_state capture_records_next(struct capture_records *records, struct capture_record *record,
                                        struct error *problem);

/* Makes the record at `offset` the next, unless the file is compressed. Call it only after a record. */
void capture_records_try_jump(struct capture_records *records, uint64_t offset);
