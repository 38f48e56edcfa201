/* The compacted form of a segment, and how it is read. Only fss and segment.c need this.
 *
 * The file is a label, a table of hints, chunks, and the label again. Each chunk is a run of blocks, turned
 * into columns and compressed with zstd. It stands alone and says where it belongs, so damage costs only the
 * chunks that it touches, and the labels and hints can be done without. */
#pragma once

#include "common/channel/segment.h"
#include "common/channel/segment_columns.h"

#define COMPACTED_PREAMBLE \
    ((struct segment_preamble){{'D', 'F', 'H', '+', 'Z', 'S', 'T', '\r'}, SEGMENT_VERSION})

struct compacted_label {
    struct segment_preamble preamble;
    uint64_t plain_size;
};

/* Hint N is a uint64_t: where in the file the first chunk lies that ends after offset N * HINT_SPACING. */
enum { HINT_SPACING = 256 * 1024 };

static inline uint64_t hint_file_pos(uint64_t offset)
{
    return sizeof(struct compacted_label) + offset / HINT_SPACING * sizeof(uint64_t);
}

/* The compressed bytes follow, padded to a multiple of BLOCK_ALIGNMENT. */
struct chunk {
    uint32_t checksum; /* of the rest of this header */
    uint32_t packed_checksum;
    uint32_t packed_size;
    uint32_t size;   /* of its blocks */
    uint64_t offset; /* of its first block */
    uint64_t is_last;
};
_Static_assert(sizeof(struct chunk) == 32, "chunks are stored");

enum { CHUNK_MAX_PACKED = COLUMNS_CAPACITY + 1024 };

static inline size_t chunk_span(const struct chunk *chunk)
{
    return (sizeof *chunk + chunk->packed_size + BLOCK_ALIGNMENT - 1) & ~(size_t)(BLOCK_ALIGNMENT - 1);
}

/* Sets both checksums, for a chunk at `file_pos`. */
void chunk_seal(struct chunk *chunk, const uint8_t *packed, uint64_t file_pos);

/* What segment.c does for a compacted segment. */
struct chunk_reader *chunks_open(int fd, uint64_t offset);
void chunks_close(struct chunk_reader *chunks); /* does nothing for NULL */
size_t chunks_read(struct segment_reader *reader, uint8_t *buffer, size_t capacity,
                   enum damage_policy policy);
uint64_t chunks_file_pos(const struct chunk_reader *chunks);
