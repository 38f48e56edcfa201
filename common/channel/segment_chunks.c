#include "common/channel/segment_chunks.h"

#include <errno.h>
#include <xxhash.h>
#include <zstd.h>

#include "common/base/memory.h"

_Static_assert(ZSTD_COMPRESSBOUND(COLUMNS_CAPACITY) <= CHUNK_MAX_PACKED, "any run fits a chunk");

enum { SEARCH_SIZE = 4096 };

struct chunk_reader {
    uint64_t file_pos; /* where to look for the next chunk */
    ZSTD_DCtx *zstd;
    uint8_t packed[CHUNK_MAX_PACKED];
    struct columns columns;
};

static uint32_t header_checksum(const struct chunk *chunk, uint64_t file_pos)
{
    size_t skipped = sizeof chunk->checksum;
    return (uint32_t)(XXH3_64bits((const uint8_t *)chunk + skipped, sizeof *chunk - skipped) ^ file_pos);
}

void chunk_seal(struct chunk *chunk, const uint8_t *packed, uint64_t file_pos)
{
    chunk->packed_checksum = (uint32_t)XXH3_64bits(packed, chunk->packed_size);
    chunk->checksum = header_checksum(chunk, file_pos);
}

static bool header_is_sound(const struct chunk *chunk, uint64_t file_pos)
{
    return chunk->size > 0 && chunk->size <= COLUMNS_RUN_SIZE && chunk->packed_size <= CHUNK_MAX_PACKED &&
           chunk->checksum == header_checksum(chunk, file_pos);
}

struct chunk_reader *chunks_open(int fd, uint64_t offset)
{
    struct chunk_reader *chunks = memory_zeroed(sizeof *chunks);
    chunks->zstd = ZSTD_createDCtx();
    REQUIRE(chunks->zstd != NULL);
    uint64_t hint;
    struct chunk chunk;
    if (file_read_at(fd, &hint, sizeof hint, hint_file_pos(offset)) == sizeof hint &&
        file_read_at(fd, &chunk, sizeof chunk, hint) == sizeof chunk && header_is_sound(&chunk, hint) &&
        chunk.offset <= offset) {
        chunks->file_pos = hint;
    }
    return chunks;
}

void chunks_close(struct chunk_reader *chunks)
{
    if (chunks != NULL) {
        ZSTD_freeDCtx(chunks->zstd);
        free(chunks);
    }
}

uint64_t chunks_file_pos(const struct chunk_reader *chunks)
{
    return chunks->file_pos;
}

static size_t read_file(struct segment_reader *reader, size_t size, uint64_t file_pos)
{
    ssize_t got = file_read_at(reader->fd, reader->chunks->packed, size, file_pos);
    reader->failure = got < 0 ? errno : 0;
    return got > 0 ? (size_t)got : 0;
}

/* Moves on to the next sound header. False at the end of the file. */
static bool find_header(struct segment_reader *reader, struct chunk *chunk)
{
    struct chunk_reader *chunks = reader->chunks;
    for (size_t got; (got = read_file(reader, SEARCH_SIZE, chunks->file_pos)) >= sizeof *chunk;) {
        for (size_t at = 0; at + sizeof *chunk <= got; at += BLOCK_ALIGNMENT) {
            memcpy(chunk, chunks->packed + at, sizeof *chunk);
            if (header_is_sound(chunk, chunks->file_pos)) {
                return true;
            }
            chunks->file_pos += BLOCK_ALIGNMENT;
        }
    }
    return false;
}

static bool unpack(struct segment_reader *reader, const struct chunk *chunk, uint8_t *run)
{
    struct chunk_reader *chunks = reader->chunks;
    struct columns *columns = &chunks->columns;
    if (read_file(reader, chunk->packed_size, chunks->file_pos + sizeof *chunk) != chunk->packed_size ||
        (uint32_t)XXH3_64bits(chunks->packed, chunk->packed_size) != chunk->packed_checksum) {
        return false;
    }
    columns->size = ZSTD_decompressDCtx(chunks->zstd, columns->bytes, sizeof columns->bytes, chunks->packed,
                                        chunk->packed_size);
    return !ZSTD_isError(columns->size) && columns_to_run(columns, run, chunk->size);
}

/* Keeps the blocks of an unpacked chunk that lie within the reader's offsets, and returns their size. */
static size_t take_blocks(struct segment_reader *reader, const struct chunk *chunk, uint8_t *run)
{
    size_t start = 0;
    size_t end = 0;
    while (end < chunk->size) {
        size_t span = block_span((const struct block *)(run + end));
        if (chunk->offset + end + span > reader->end_offset) {
            reader->end_offset = chunk->offset + end;
            break;
        }
        start = chunk->offset + end < reader->offset ? end + span : start;
        end += span;
    }
    if (start > 0) {
        memmove(run, run + start, end - start);
    }
    reader->offset = chunk->offset + end;
    reader->end_offset = chunk->is_last ? reader->offset : reader->end_offset;
    return end - start;
}

size_t chunks_read(struct segment_reader *reader, uint8_t *buffer, size_t capacity, enum damage_policy policy)
{
    size_t size = 0;
    struct chunk chunk;
    while (size + COLUMNS_RUN_SIZE <= capacity && reader->offset < reader->end_offset &&
           reader->failure == 0 && find_header(reader, &chunk)) {
        bool may_skip = policy == SKIP_DAMAGE && size == 0;
        if (chunk.offset + chunk.size > reader->offset) {
            if ((may_skip || chunk.offset <= reader->offset) && unpack(reader, &chunk, buffer + size)) {
                size += take_blocks(reader, &chunk, buffer + size);
            } else if (!may_skip) {
                break;
            }
        }
        reader->chunks->file_pos += chunk_span(&chunk);
    }
    return size;
}
