#include "common/channel/segment.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* the same hashes, with the widest vectors that the processor has */
#endif

#include "common/base/clock.h"
#include "common/channel/segment_chunks.h"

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

static bool has_magic(const struct compacted_label *label, struct segment_preamble preamble)
{
    return memcmp(label->preamble.magic, preamble.magic, sizeof preamble.magic) == 0;
}

bool segment_examine(int fd, struct segment_facts *facts)
{
    struct stat status;
    struct compacted_label label = {.plain_size = 0};
    if (fstat(fd, &status) != 0 || file_read_at(fd, &label, sizeof label, 0) < 0) {
        return false;
    }
    uint64_t size = (uint64_t)status.st_size;
    bool is_plain = has_magic(&label, SEGMENT_PREAMBLE);
    if (!is_plain && !has_magic(&label, COMPACTED_PREAMBLE) && size > sizeof label &&
        file_read_at(fd, &label, sizeof label, size - sizeof label) < 0) {
        return false;
    }
    bool is_compacted = has_magic(&label, COMPACTED_PREAMBLE);
    *facts = (struct segment_facts){
        .is_compacted = is_compacted,
        .version = is_plain || is_compacted ? label.preamble.version : SEGMENT_VERSION,
        .file_size = size,
        .plain_size = is_compacted ? label.plain_size : size,
        .written_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec,
    };
    return true;
}

void segment_reader_init(struct segment_reader *reader, int fd, uint64_t offset, uint64_t end_offset)
{
    *reader = (struct segment_reader){
        .fd = fd,
        .offset = MAX(offset, sizeof(struct segment_preamble)),
        .end_offset = end_offset,
    };
    struct segment_facts facts;
    if (!segment_examine(fd, &facts)) {
        reader->failure = errno;
    } else if (facts.is_compacted) {
        reader->chunks = chunks_open(fd, reader->offset);
    } else {
        reader->end_offset = MIN(end_offset, facts.file_size);
    }
}

void segment_reader_fini(struct segment_reader *reader)
{
    chunks_close(reader->chunks);
    reader->chunks = NULL;
}

uint64_t segment_reader_file_pos(const struct segment_reader *reader)
{
    return reader->chunks != NULL ? chunks_file_pos(reader->chunks) : reader->offset;
}

/* `bytes` are from reader->offset on. */
static bool is_sound_at(const struct segment_reader *reader, const uint8_t *bytes, size_t size, size_t at)
{
    return segment_block_is_sound((const struct block *)(bytes + at), size - at, reader->offset + at);
}

static size_t read_plain(struct segment_reader *reader, uint8_t *buffer, size_t capacity,
                         enum damage_policy policy)
{
    while (reader->failure == 0 && reader->offset + sizeof(struct block) <= reader->end_offset) {
        ssize_t got = file_read_at(reader->fd, buffer, MIN(reader->end_offset - reader->offset, capacity),
                                   reader->offset);
        if (got <= 0) {
            reader->failure = got < 0 ? errno : 0;
            break;
        }
        size_t size = (size_t)got;
        size_t at = 0;
        while (is_sound_at(reader, buffer, size, at)) {
            at += block_span((const struct block *)(buffer + at));
        }
        if (at > 0 || policy == STOP_AT_DAMAGE) {
            reader->offset += at;
            return at;
        }
        /* Near the end of a full buffer a sound block may be cut short. */
        size_t limit = size == capacity ? size - BLOCK_MAX_SPAN : size;
        while (at < limit && !is_sound_at(reader, buffer, size, at)) {
            at += BLOCK_ALIGNMENT;
        }
        reader->offset += at;
    }
    return 0;
}

size_t segment_read(struct segment_reader *reader, uint8_t *buffer, size_t capacity,
                    enum damage_policy policy)
{
    REQUIRE(capacity / 2 >= BLOCK_MAX_SPAN);
    return (reader->chunks != NULL ? chunks_read : read_plain)(reader, buffer, capacity, policy);
}

void segment_scan_init(struct segment_scan *scan, int fd, uint64_t session, uint64_t offset,
                       uint64_t end_offset)
{
    segment_scan_fini(scan);
    segment_reader_init(&scan->reader, fd, offset, end_offset);
    scan->session = session;
    scan->taken = 0;
    scan->buffered = 0;
}

void segment_scan_fini(struct segment_scan *scan)
{
    segment_reader_fini(&scan->reader);
}

const struct block *segment_scan_next(struct segment_scan *scan)
{
    uint8_t *buffer = (uint8_t *)scan->buffer;
    for (;;) {
        if (scan->taken == scan->buffered) {
            scan->taken = 0;
            scan->buffered = segment_read(&scan->reader, buffer, sizeof scan->buffer, SKIP_DAMAGE);
        }
        if (scan->buffered == 0) {
            return NULL;
        }
        const struct block *block = (const struct block *)(buffer + scan->taken);
        scan->block_offset = scan->reader.offset - scan->buffered + scan->taken;
        scan->taken += block_span(block);
        if (block->session == scan->session) {
            return block;
        }
    }
}
