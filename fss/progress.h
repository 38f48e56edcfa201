/* How far a channel's store reaches, and the index entries that new blocks call for. Storing and recovery
 * both go through here, so a rebuilt index is the one that storing would have written. */
#pragma once

#include "common/channel/segment_loss.h"

struct store_state {
    struct tail tail;
    struct session session; /* of the last block; ordinal 0 in an empty store */
    uint64_t segment_seq;   /* with the session, names the last segment */
    uint64_t last_offset;   /* of the last block */
    uint64_t end_offset;
    uint64_t indexed_offset; /* of the segment's last index entry; 0 before its first */
    struct position
        acknowledged;      /* past the tail if damage took synced blocks off the end of an open session */
    uint32_t is_sealed;    /* the last segment takes no more */
    uint32_t ends_in_loss; /* the last block is a hole of the store's own */
};

#define STATE_OF_EMPTY_STORE ((struct store_state){.tail = TAIL_OF_NEW_CHANNEL})

struct index_entry {
    struct position at;
    int64_t time_ns;
    uint64_t segment_seq;
    uint64_t offset;
    uint64_t starts_segment;
    struct tail before; /* what is left to go by once all before this block has expired */
};

enum { INDEX_SPACING = 256 * 1024, PROGRESS_ENTRIES = 128 };

/* The entries are not yet in the catalogue. */
struct progress {
    struct store_state state;
    size_t entry_count;
    struct index_entry entries[PROGRESS_ENTRIES];
};

static inline struct position state_segment(const struct store_state *state)
{
    return (struct position){state->session.ordinal, state->segment_seq};
}

/* Takes note of the block at `offset` of the segment that starts at number `segment_seq`. */
void progress_note(struct progress *progress, const struct block *block, uint64_t segment_seq,
                   uint64_t offset);
