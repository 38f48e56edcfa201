/* What a channel's store holds, read from its files alone. So it needs neither fss nor the catalogue, and
 * works whether or not the set is running. */
#pragma once

#include "common/channel/block.h"

struct stocked_session {
    struct session session;
    bool has_ended;
    uint64_t first_seq; /* the first number that has not expired */
    uint64_t end_seq;   /* one past the last that was stored; SEQ_LIMIT if that is not known */
    uint64_t size;      /* on disk */
    uint64_t segment_count;
    uint64_t compacted_count;
    int64_t written_ns; /* when its last block was stored; 0 without segments */
};

struct stock {
    struct stocked_session *sessions; /* oldest first; the caller frees it */
    size_t count;
};

bool stock_take(struct stock *stock, const char *folder, struct error *error);
