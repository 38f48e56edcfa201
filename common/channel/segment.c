#include "common/channel/segment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* the same hashes, with the widest vectors that the processor has */
#endif

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "blocks are stored as they lie in memory");

#define NAME_FORMAT "%010" PRIu64 "-%020" PRIu64 ".seg"

struct path segment_path(const char *folder, struct position start)
{
    return path_format("%s/" NAME_FORMAT, folder, start.session, start.seq);
}

bool segment_parse_name(const char *name, struct position *start)
{
    char *rest;
    start->session = strtoull(name, &rest, 10);
    start->seq = *rest == '-' ? strtoull(rest + 1, NULL, 10) : 0;
    char expected[64];
    snprintf(expected, sizeof expected, NAME_FORMAT, start->session, start->seq);
    return strcmp(name, expected) == 0 && start->session > 0 && start->session <= UINT32_MAX;
}

uint32_t segment_checksum(const struct block *block, uint64_t offset)
{
    size_t skipped = sizeof block->checksum;
    return (uint32_t)(XXH3_64bits((const uint8_t *)block + skipped, sizeof *block + block->size - skipped) ^
                      offset);
}

void segment_scan_init(struct segment_scan *scan, int fd, uint64_t session, uint64_t offset,
                       uint64_t end_offset)
{
    scan->fd = fd;
    scan->session = session;
    scan->offset = offset > sizeof(struct segment_preamble) ? offset : sizeof(struct segment_preamble);
    scan->end_offset = end_offset;
    scan->failure = 0;
    scan->buffer_offset = scan->offset;
    scan->buffered = 0;
}

/* Returns how many bytes from scan->offset on are in the buffer: enough for any block, or all that is left.
 */
static size_t fill(struct segment_scan *scan)
{
    uint64_t buffer_end = scan->buffer_offset + scan->buffered;
    if (buffer_end < scan->offset + BLOCK_MAX_SPAN && buffer_end < scan->end_offset) {
        uint64_t left = scan->end_offset - scan->offset;
        size_t wanted = left < sizeof scan->buffer ? left : sizeof scan->buffer;
        ssize_t got = file_read_at(scan->fd, scan->buffer, wanted, scan->offset);
        scan->failure = got < 0 ? errno : 0;
        scan->buffer_offset = scan->offset;
        scan->buffered = got > 0 ? (size_t)got : 0;
        if (scan->buffered < wanted) {
            scan->end_offset = scan->offset + scan->buffered;
        }
    }
    return scan->buffer_offset + scan->buffered - scan->offset;
}

const struct block *segment_scan_next(struct segment_scan *scan)
{
    for (; scan->offset + sizeof(struct block) <= scan->end_offset; scan->offset += BLOCK_ALIGNMENT) {
        size_t available = fill(scan);
        const struct block *block =
            (const struct block *)((const uint8_t *)scan->buffer + (scan->offset - scan->buffer_offset));
        if (available >= sizeof *block && block->session == scan->session &&
            segment_block_is_sound(block, available, scan->offset)) {
            scan->block_offset = scan->offset;
            scan->offset += block_span(block);
            return block;
        }
    }
    return NULL;
}
