/* Rearranges a run of blocks so that it compresses well, and back again.
 *
 * Messages of one length nearly always have one layout. So they are gathered into a table, as are the block
 * headers, and each table is written column by column: a field that changes slowly becomes a run of equal
 * bytes. No schema is needed. Checksums and padding come back as zeros. */
#pragma once

#include "common/channel/block.h"

enum {
    COLUMNS_RUN_SIZE = BLOCK_MAX_SPAN,
    /* A run, a byte for each of its messages, the counts, and room to copy past the end. */
    COLUMNS_CAPACITY = COLUMNS_RUN_SIZE + COLUMNS_RUN_SIZE / FRAME_HEADER_SIZE + 1024,
};

struct columns {
    uint8_t bytes[COLUMNS_CAPACITY];
    size_t size;
    uint8_t rows[COLUMNS_CAPACITY]; /* work space */
};

/* `run` is whole blocks, of at most COLUMNS_RUN_SIZE bytes. */
void columns_from_run(struct columns *columns, const uint8_t *run, size_t size);

/* False if the bytes do not make a run of exactly `size`. */
bool columns_to_run(struct columns *columns, uint8_t *run, size_t size);
