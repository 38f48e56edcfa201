/* What the store has lost to a source that cannot wait, and how fss has it fetched again. */
#pragma once

#include "common/channel/block.h"

#define LOSS_REASON "missing from the store"

static inline bool block_is_loss(const struct block *block)
{
    return block->kind == BLOCK_HOLE && block->size == sizeof LOSS_REASON &&
           memcmp(block_payload(block), LOSS_REASON, sizeof LOSS_REASON) == 0;
}

/* `dfh-slr --refill CONFIG CHANNEL SEGMENT ROOM` writes that segment again to its standard input,
 * with the lost messages in place of its holes. It writes at most ROOM bytes, and exits with one of these. */
#define REFILL_OPTION "--refill"

enum refill_outcome {
    REFILL_WHOLE = EXIT_OK,
    REFILL_FAILED = EXIT_FAILED,
    REFILL_PARTIAL = EXIT_INCOMPLETE, /* what it wrote is better than the segment, but still has a hole */
};
