/* Segment files, which fss writes and which replay agents and cursors read.
 *
 * A segment holds part of one session: a preamble, that session's start block, then blocks as they lay in the
 * ring, each with a checksum. Numbers are little-endian. It may end in zeros. */
#pragma once

#include "common/base/files.h"
#include "common/channel/block.h"

enum { SEGMENT_VERSION = 1 };

struct segment_preamble {
    char magic[8];
    uint64_t version;
};

#define SEGMENT_PREAMBLE \
    ((struct segment_preamble){{'d', 'f', 'h', '-', 's', 'e', 'g', '\n'}, SEGMENT_VERSION})

/* A segment is named after the position at which it starts. */
struct path segment_path(const char *folder, struct position start);
bool segment_parse_name(const char *name, struct position *start);

/* It depends on the offset, so that bytes inside a message never pass for a block. */
uint32_t segment_checksum(const struct block *block, uint64_t offset);

static inline bool segment_block_is_sound(const struct block *block, size_t available, uint64_t offset)
{
    return block_is_whole(block, available) && block->checksum == segment_checksum(block, offset);
}

/* Goes through a segment's sound blocks, stepping over damage. */
struct segment_scan {
    int fd;
    uint64_t session;
    uint64_t offset; /* where to look next */
    uint64_t end_offset;
    uint64_t block_offset; /* of the block last returned */
    int failure;           /* errno, if the scan stopped because a read failed */
    uint64_t buffer_offset;
    size_t buffered;
    uint64_t buffer[4 * BLOCK_MAX_SPAN / sizeof(uint64_t)];
};

/* Borrows `fd`. An offset inside the preamble starts at the first block. */
void segment_scan_init(struct segment_scan *scan, int fd, uint64_t session, uint64_t offset,
                       uint64_t end_offset);

/* The block is borrowed until the next call. NULL at the end. */
const struct block *segment_scan_next(struct segment_scan *scan);
