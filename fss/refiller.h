/* Has what the store lost to a UDP source fetched again, one segment at a time. Loop thread only.
 *
 * A loss has a segment to itself, which the refilled one replaces in one step. The index is left as it is:
 * its one entry for that segment stays right, and a replay scans on from there. */
#pragma once

#include "fss/follower.h"

struct refiller {
    struct daemon *daemon;
    struct follower *const *followers;
    struct follower *follower; /* whose segment is in hand; NULL while none is */
    struct position segment;
};

/* Call before compactor_tick(), so that the compactor leaves such segments alone. */
void refiller_tick(struct refiller *refiller);
