/* Segment files, which fss writes and which replay agents and cursors read.
 *
 * A segment holds part of one session: a preamble, that session's start block, then blocks as they lay in the
 * ring, each with a checksum. Numbers are little-endian. It may end in zeros.
 *
 * Once closed it may be replaced by its compacted form (segment_chunks.h). A block keeps the offset that it
 * had in the plain form, so neither the index nor a reader need know which it has. */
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

struct segment_facts {
    bool is_compacted;
    uint64_t version;
    uint64_t file_size;
    uint64_t plain_size; /* what a compacted one says of this is unchecked */
    int64_t written_ns;  /* by the wall clock, when its last block was stored */
};

/* A wrong magic number is damage, which costs no more than any other. False, with errno, if a read fails. */
bool segment_examine(int fd, struct segment_facts *facts);

/* The one way to a segment's blocks, in either form. */
struct segment_reader {
    int fd;
    uint64_t offset; /* where to look next */
    uint64_t end_offset;
    int failure;                 /* errno, if it stopped because a read failed */
    struct chunk_reader *chunks; /* NULL for a plain segment */
};

enum { SEGMENT_RUN_SIZE = 4 * BLOCK_MAX_SPAN };
enum damage_policy { STOP_AT_DAMAGE, SKIP_DAMAGE };

/* Borrows `fd`. An offset inside the preamble starts at the first block. */
void segment_reader_init(struct segment_reader *reader, int fd, uint64_t offset, uint64_t end_offset);
void segment_reader_fini(struct segment_reader *reader); /* may be repeated */

/* Fills `buffer`, of at least two BLOCK_MAX_SPAN, with sound blocks that follow each other and end at the new
 * reader->offset. Returns their size: 0 at the end, or at damage that it may not skip. */
size_t segment_read(struct segment_reader *reader, uint8_t *buffer, size_t capacity,
                    enum damage_policy policy);

/* How far into the file itself it has come. */
uint64_t segment_reader_file_pos(const struct segment_reader *reader);

/* Goes through a segment's sound blocks one at a time, stepping over damage. */
struct segment_scan {
    struct segment_reader reader;
    uint64_t session;
    uint64_t block_offset; /* of the block last returned */
    size_t taken;
    size_t buffered;
    uint64_t buffer[SEGMENT_RUN_SIZE / sizeof(uint64_t)];
};

/* The scan is zeroed, or has been used before. */
void segment_scan_init(struct segment_scan *scan, int fd, uint64_t session, uint64_t offset,
                       uint64_t end_offset);
void segment_scan_fini(struct segment_scan *scan);

/* The block is borrowed until the next call. NULL at the end. */
const struct block *segment_scan_next(struct segment_scan *scan);
