/* Decides which segment is compacted when, one at a time for all channels. Loop thread only.
 *
 * The work is done by a process, not a thread: at idle priority it may be kept waiting for long, and must
 * then hold nothing that fss needs, nor delay its restart. It writes a draft, which takes the segment's name
 * in one step. */
#pragma once

#include "fss/follower.h"

struct compactor {
    struct daemon *daemon;
    struct follower *const *followers;
    struct follower *follower; /* whose segment is in hand; NULL while none is */
    struct position segment;
    struct child *child;
    uint64_t compacted_size;
    bool is_installed;
    struct error problem;
    uint64_t bytes_stored; /* as of the last tick */
    int64_t resume_ns;
};

void compactor_tick(struct compactor *compactor);

/* Abandons the draft, and starts no other. */
void compactor_stop(struct compactor *compactor);
